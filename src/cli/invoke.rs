//! `corelift invoke`

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::app::App;
use super::prompt;
use super::view::failure::Reported;
use super::view::printable;
use crate::agui::{Checker, Conversation, Event, Input, text_delta};
use crate::config::{DEFAULT_AGENT, Protocol};
use crate::deploy::{Deployed, DeployedAgent, Login};
use crate::hint::{problem, with_hint};
use crate::operate::direct::DirectAgent;

#[derive(Debug, clap::Args)]
#[command(group(clap::ArgGroup::new("turn").required(true).args(["prompt", "payload", "approve", "deny", "answer"])))]
pub struct Args {
    /// What to say to the agent; for an MCP server, a tool's name and then its JSON arguments
    prompt: Option<String>,
    /// The agent to talk to [default: `backend`]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Post this to an `http` agent, in place of a prompt
    #[arg(long, value_name = "JSON", value_parser = parse_json)]
    payload: Option<Value>,
    /// Approve what the agent asked to do in --thread
    #[arg(long, requires = "thread")]
    approve: bool,
    /// Deny it
    #[arg(long, requires = "thread")]
    deny: bool,
    /// Answer any other interrupt in --thread with this value
    #[arg(long, requires = "thread", value_name = "JSON", value_parser = parse_json)]
    answer: Option<Value>,
    /// The conversation to start or continue [default: a new one]
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// Speak as this user, whose password is in CORELIFT_PASSWORD [default: the operator]
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
}

fn parse_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut conversation = Conversation::default();
    let result = converse(app, args, &mut conversation).await;
    if let (Err(error), true) = (&result, app.out.is_json())
        && conversation.failure().is_none()
    {
        let message = crate::hint::explain(error).sentence();
        app.out
            .result(json!({"type": "RUN_ERROR", "message": message}))?;
    }
    result.map_err(Reported::already)
}

async fn converse(app: &App, args: Args, conversation: &mut Conversation) -> Result<()> {
    ensure!(
        args.prompt.as_ref().is_none_or(|it| !it.trim().is_empty()),
        "the prompt is empty: give the agent something to answer"
    );
    let login = prompt::login(args.user.clone())?;
    let deployed = app.deployed().await?;
    let agent = deployed.agent(args.agent.as_deref().unwrap_or(DEFAULT_AGENT))?;
    let protocol = agent.protocol;
    ensure!(
        args.payload.is_none() || protocol == Protocol::Http,
        "--payload is for an `http` agent, and this one's protocol is `{}`",
        protocol.name()
    );
    let call = Invocation {
        thread: args
            .thread
            .clone()
            .unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
        deployed,
        agent,
        login,
    };
    if protocol == Protocol::Agui {
        through_bridge(app, &call, args, conversation).await
    } else {
        directly(app, &call, args).await
    }
}

struct Invocation {
    deployed: Deployed,
    agent: DeployedAgent,
    login: Option<Login>,
    thread: String,
}

impl Invocation {
    async fn direct(&self) -> Result<DirectAgent> {
        self.deployed
            .direct(&self.agent, self.login.as_ref(), &self.thread)
            .await
    }

    /// Those that reach the same conversation again.
    fn flags(&self) -> String {
        format!(
            "--thread {}{}",
            shell_words::quote(&self.thread),
            self.agent_flag()
        )
    }

    fn agent_flag(&self) -> String {
        match self.agent.name.as_str() {
            DEFAULT_AGENT => String::new(),
            name => format!(" --agent {name}"),
        }
    }

    fn with_logs_hint(&self, error: anyhow::Error) -> anyhow::Error {
        let (agent, flags) = (self.agent_flag(), self.deployed.session.project.flags());
        with_hint(
            error,
            format!("`corelift logs agent{agent}{flags}` shows more"),
        )
    }
}

async fn directly(app: &App, call: &Invocation, args: Args) -> Result<()> {
    let agent = call.direct().await?;
    let mut has_shown = false;
    let show = &mut |message: &Value, text: &str| {
        if app.out.is_json() {
            return app.out.result(message);
        }
        has_shown |= !text.is_empty();
        app.out.fragment(&printable(text))
    };
    let answer = match (args.prompt, args.payload) {
        (Some(prompt), _) => agent.say(&prompt, show).await,
        (_, Some(payload)) => agent.post(&payload, show).await,
        _ => bail!("only an AG-UI agent can be answered with --approve, --deny or --answer"),
    };
    if has_shown {
        app.out.result("")?;
    }
    let answer = answer.map_err(|error| call.with_logs_hint(error))?;
    if !has_shown {
        app.out.text(printable(&answer))?;
    }
    if call.agent.protocol != Protocol::Mcp {
        app.out.note(format!("Continue with {}", call.flags()));
    }
    Ok(())
}

async fn through_bridge(
    app: &App,
    call: &Invocation,
    args: Args,
    conversation: &mut Conversation,
) -> Result<()> {
    let bridge = call.deployed.bridge(call.login.as_ref()).await?;
    let (bridge, thread) = (bridge.to(&call.agent.name), &call.thread);
    let history = match args.thread {
        Some(_) => bridge.history(thread).await?,
        None => Conversation::default(),
    };
    // Only what is new: the bridge adds the thread's messages and state.
    let input = match args.prompt {
        Some(prompt) => Input::new(thread).say(&prompt),
        None => {
            let payload = args.answer.unwrap_or(json!({"approved": args.approve}));
            answering(&history, thread, &payload)?
        }
    };
    let mut events = bridge.run(&input).await?;
    let mut checker = Checker::default();
    let mut mid_line = false;
    while let Some(event) = events.next().await? {
        checker.check(&event)?;
        conversation.apply(&event);
        if app.out.is_json() {
            app.out.result(&event)?
        } else {
            show(app, &event, &mut mid_line)?
        }
    }
    checker.finish()?;
    if let Some(reason) = conversation.failure() {
        let error = call.with_logs_hint(anyhow!("the agent failed: {reason}"));
        return match call.direct().await {
            Ok(agent) => agent.diagnosed(Err(error)).await,
            Err(_) => Err(error),
        };
    }
    for tool in conversation.pending_calls() {
        app.out.note(format!(
            "The agent waits for `{}`, which only the web app can answer.",
            printable(&tool)
        ));
    }
    for interrupt in conversation.interrupts() {
        let question = interrupt["message"]
            .as_str()
            .or(interrupt["reason"].as_str());
        let call = conversation
            .held_call(interrupt)
            .map(|call| format!("\n  {call}"));
        let (question, call) = (question.unwrap_or_default(), call.unwrap_or_default());
        app.out
            .note(printable(&format!("The agent asks: {question}{call}")));
    }
    let flags = call.flags();
    app.out.note(if conversation.interrupts().is_empty() {
        format!("Continue with {flags}")
    } else {
        format!("Answer with {flags} and --approve, --deny or --answer JSON")
    });
    Ok(())
}

/// The run that gives each of the thread's open interrupts this answer.
fn answering(history: &Conversation, thread: &str, payload: &Value) -> Result<Input> {
    if history.interrupts().is_empty() {
        return Err(problem(
            format!("nothing in thread `{thread}` waits for an answer"),
            "it may have been answered already, or be another user's: see --user",
        ));
    }
    let answer =
        |it: &Value| json!({"interruptId": it["id"], "status": "resolved", "payload": payload});
    let mut input = Input::new(thread);
    input.resume = history.interrupts().iter().map(answer).collect();
    Ok(input)
}

fn show(app: &App, event: &Event, mid_line: &mut bool) -> Result<()> {
    if let Some(delta) = text_delta(event) {
        *mid_line |= !delta.is_empty();
        return app.out.fragment(&printable(delta));
    }
    let tool = event["toolCallName"].as_str();
    let ends_text = matches!(
        event["type"].as_str(),
        Some("TEXT_MESSAGE_END" | "RUN_FINISHED" | "RUN_ERROR")
    );
    if (ends_text || tool.is_some()) && std::mem::take(mid_line) {
        app.out.result("")?;
    }
    if let Some(tool) = tool {
        app.out.note(format!("[calls {}]", printable(tool)));
    }
    Ok(())
}
