//! Talks to an HTTP, MCP or A2A agent at its own URL, and tells when an agent speaks another
//! protocol than its config says.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use crate::agui::{Mcp, NotPlain, OnMessage, RuntimeClient};
use crate::config::{Protocol, agent_section};
use crate::deploy::{Deployed, DeployedAgent, Login};
use crate::hint::{explain, problem, with_hint};

pub const PROMPT: &str = "Say hello in one short sentence.";
/// How AgentCore says that the agent answered, and with which status.
const AGENT_STATUS: &str = "Received error (";
/// How the emulator says that an agent took another protocol's port.
const OTHER_PORT: &str = "it asks for port ";

pub struct DirectAgent {
    agent: DeployedAgent,
    client: RuntimeClient,
    mcp: OnceCell<Mcp>,
}

impl Deployed {
    /// The agent as its callers have it.
    pub async fn direct(
        &self,
        agent: &DeployedAgent,
        login: Option<&Login>,
        thread: &str,
    ) -> Result<DirectAgent> {
        // AgentCore shares a session between users, and a session keeps the code that it started with.
        let user = login.map(|it| it.email.to_lowercase());
        let session = Sha256::digest(json!([user, thread, self.state.releases.live]).to_string());
        let (url, token) = (
            self.url(&agent.id().output("agent_url"))?,
            self.token(login).await?,
        );
        DirectAgent::new(agent, url, &token, &hex::encode(session), thread)
    }
}

impl DirectAgent {
    pub fn new(
        agent: &DeployedAgent,
        url: &str,
        token: &str,
        session: &str,
        thread: &str,
    ) -> Result<Self> {
        Ok(Self {
            agent: agent.clone(),
            client: RuntimeClient::new(url, token, session, thread)?,
            mcp: OnceCell::new(),
        })
    }

    /// Gives the answer's text. To an MCP server, `prompt` is a tool's name and its JSON arguments.
    pub async fn say(&self, prompt: &str, on_message: OnMessage<'_>) -> Result<String> {
        let client = &self.client;
        let answer = match self.agent.protocol {
            Protocol::Mcp => self.call_tool(prompt, on_message).await,
            Protocol::A2a => {
                async { client.send(&client.card().await?, prompt, on_message).await }.await
            }
            Protocol::Http | Protocol::Agui => {
                client.post(&client.plain_request(prompt), on_message).await
            }
        };
        self.diagnosed(answer).await
    }

    /// For an HTTP agent that has a request of its own.
    pub async fn post(&self, payload: &Value, on_message: OnMessage<'_>) -> Result<String> {
        self.diagnosed(self.client.post(payload, on_message).await)
            .await
    }

    /// Says what it saw. No tool is called, as it may have side effects.
    pub async fn check(&self) -> Result<String> {
        let (client, ignore) = (&self.client, &mut |_: &Value, _: &str| anyhow::Ok(()));
        let seen = async {
            anyhow::Ok(match self.agent.protocol {
                Protocol::Mcp => listing(self.mcp().await?.tools().await?.len()),
                Protocol::A2a => {
                    let card = client.card().await?;
                    let answer = client.send(&card, PROMPT, ignore).await?;
                    format!("has the card of `{}`, and answered: {answer}", card.name)
                }
                Protocol::Http | Protocol::Agui => {
                    format!(
                        "answered: {}",
                        client.post(&client.plain_request(PROMPT), ignore).await?
                    )
                }
            })
        };
        let error = match seen.await {
            Ok(seen) => return Ok(seen),
            Err(error) => error,
        };
        match (self.spoken_instead(&error).await, agent_status(&error)) {
            // The protocol leaves the request's form to the agent.
            (None, Some(status @ (400 | 422))) if self.agent.protocol == Protocol::Http => {
                Ok(format!(
                    "runs, and refused the check's `prompt` with {status}, so no answer was seen"
                ))
            }
            (spoken, _) => Err(self.hinted(error, spoken)),
        }
    }

    /// Adds to a failure the protocol that the agent does speak, if that can be told.
    pub async fn diagnosed<T>(&self, outcome: Result<T>) -> Result<T> {
        let error = match outcome {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let spoken = self.spoken_instead(&error).await;
        Err(self.hinted(error, spoken))
    }

    async fn mcp(&self) -> Result<&Mcp> {
        self.mcp.get_or_try_init(|| self.client.mcp()).await
    }

    async fn call_tool(&self, prompt: &str, on_message: OnMessage<'_>) -> Result<String> {
        let prompt = prompt.trim();
        let (name, arguments) = prompt
            .split_once(char::is_whitespace)
            .unwrap_or((prompt, "{}"));
        let mcp = self.mcp().await?;
        let tools = mcp.tools().await?;
        if tools.iter().all(|tool| tool.name != name) {
            let known = tools.iter().map(|tool| &tool.name).join(", ");
            bail!(problem(
                format!("the agent is an MCP server, and has no tool `{name}`"),
                format!(
                    r#"give a tool's name and then its arguments, as in `TOOL {{"key": 1}}`; its tools are {known}"#
                ),
            ));
        }
        let arguments = serde_json::from_str(arguments)
            .ok()
            .filter(Value::is_object);
        let arguments =
            arguments.with_context(|| format!("what follows `{name}` is not a JSON object"))?;
        let text = mcp.call(name, arguments).await?;
        on_message(&json!({"tool": name, "result": text}), &text)?;
        Ok(text)
    }

    /// The values of `protocol` that fit the agent. HTTP and AG-UI share a port and a path, so an
    /// agent that fails in one is asked in the other.
    async fn spoken_instead(&self, error: &anyhow::Error) -> Option<&'static str> {
        let said = explain(error).sentence();
        let client = &self.client;
        match (
            number_after(&said, OTHER_PORT),
            error.downcast_ref::<NotPlain>(),
            self.agent.protocol,
        ) {
            (Some(8000), ..) => Some("`mcp`"),
            (Some(9000), ..) => Some("`a2a`"),
            (Some(_), ..) => Some("`agui` or `http`"),
            (_, Some(NotPlain::Agui), _) => Some("`agui`"),
            (_, Some(NotPlain::JsonRpc), _) => Some("`mcp` or `a2a`"),
            (.., Protocol::Http)
                if agent_status(error).is_some() || said.starts_with("the agent failed") =>
            {
                client.starts_agui_run(PROMPT).await.then_some("`agui`")
            }
            (.., Protocol::Agui) if agent_status(error).is_some() => {
                let request = client.plain_request(PROMPT);
                let answer = client.post(&request, &mut |_, _| Ok(())).await;
                answer.is_ok().then_some("`http`")
            }
            _ => None,
        }
    }

    fn hinted(&self, error: anyhow::Error, spoken: Option<&str>) -> anyhow::Error {
        let key = format!("{}.protocol", agent_section(&self.agent.name));
        let configured = self.agent.protocol.name();
        if let Some(spoken) = spoken {
            let error = error.context(format!(
                "the agent does not speak `{configured}` (WRONG_PROTOCOL)"
            ));
            return with_hint(error, format!("set `{key}` to {spoken}"));
        }
        // AWS does not say which port an agent took, only that its own gave no answer.
        let contract = match self.agent.protocol {
            Protocol::Http | Protocol::Agui => "/invocations on port 8080",
            Protocol::Mcp => "/mcp on port 8000",
            Protocol::A2a => "/ on port 9000",
        };
        let said = explain(&error).sentence();
        let is_unreached = said.contains("CloudWatch logs")
            && agent_status(&error).is_none_or(|it| it == 404 || it > 500);
        if is_unreached {
            with_hint(
                error,
                format!("`{key}` is `{configured}`, so the agent must serve {contract}"),
            )
        } else {
            error
        }
    }
}

pub fn listing(tools: usize) -> String {
    format!("lists {tools} tool{}", if tools == 1 { "" } else { "s" })
}

fn agent_status(error: &anyhow::Error) -> Option<u16> {
    number_after(&explain(error).sentence(), AGENT_STATUS)
}

fn number_after(text: &str, start: &str) -> Option<u16> {
    let (_, rest) = text.split_once(start)?;
    rest.split(|it: char| !it.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
