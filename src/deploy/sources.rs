//! From the config to what has to be built, and to the hashes that stand for it in the graph.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Project, Selection};
use crate::aws::Place;
use crate::build::{self, Builder, Packaging, Pin, Planned, Recipe, Source, templates};
use crate::config::{self, DeploymentType, Pattern, Target, Variable};
use crate::engine::{looks_sensitive, step};
use crate::stack::{AgentCode, Code, Inputs, TargetInput};

const AGENT: &str = "agent";
const SAMPLE_TARGET: &str = "sample";
const DEFAULT_HANDLER: &str = "handler.handler";
const DEFAULT_SCHEMA: &str = "tools.json";

pub struct Sources {
    pub(super) builder: Arc<Builder>,
    pub(super) inputs: Inputs,
    /// By `agent`, `bridge`, `frontend` or `tool NAME`.
    pub parts: BTreeMap<String, Planned>,
    pub warnings: Vec<String>,
    agent: Option<Recipe>,
}

/// Inputs for a graph whose artifacts do not matter, so that no source has to be there.
pub(super) fn unread(project: &Project, place: &Place) -> Inputs {
    let (backend, local) = (&project.config().backend, project.location.local);
    let code = Code {
        hash: "0".repeat(64),
        runtime: String::new(),
    };
    let registry = format!(".dkr.ecr.{}.amazonaws.com/", place.region);
    let agent = match (&backend.image, backend.deployment_type) {
        (Some(uri), _) if !local && uri.contains(&registry) => {
            AgentCode::InEcr { uri: uri.clone() }
        }
        (_, DeploymentType::Docker) => AgentCode::Image {
            hash: code.hash.clone(),
        },
        (_, DeploymentType::Zip) => AgentCode::Zip {
            code: code.clone(),
            entry_point: Vec::new(),
        },
    };
    let sample = || [(SAMPLE_TARGET.to_owned(), Target::default())].into();
    let targets = project
        .config()
        .gateway
        .targets
        .clone()
        .unwrap_or_else(sample);
    let target = |(name, config): (String, Target)| {
        let is_built = [&config.function_arn, &config.mcp_url, &config.openapi]
            .iter()
            .all(|it| it.is_none());
        let handler = config.handler.clone().unwrap_or(DEFAULT_HANDLER.into());
        let code = is_built.then(|| (code.clone(), handler));
        (
            name,
            TargetInput {
                config,
                code,
                ..TargetInput::default()
            },
        )
    };
    Inputs {
        local,
        borrowed: (project.location.remote.as_ref()).map(|it| it.borrowed.clone()),
        arm64: machine(project).is_arm64(),
        agent,
        targets: targets.into_iter().map(target).collect(),
        site: code.hash.clone(),
        bridge: code,
    }
}

impl Sources {
    /// Hashes what `selection` does not skip, and builds nothing.
    pub fn read(project: &Project, place: &Place, selection: &Selection) -> Result<Self> {
        let endpoint = place.endpoints.url.clone();
        let builder = Builder::new(
            build::default_cache_dir()?,
            endpoint,
            Arc::new(step::report),
        );
        let mut sources = Self {
            builder: Arc::new(builder),
            inputs: unread(project, place),
            parts: BTreeMap::new(),
            warnings: Vec::new(),
            agent: None,
        };
        let config = project.config();
        if !selection.skip_backend {
            sources.read_agent(project)?;
            sources.read_targets(project)?;
            let bridge = source(project, &config.bridge.source, "bridge");
            sources.inputs.bridge = lambda_code(&sources.add("bridge", &Recipe::Bridge(bridge))?);
            sources.warnings.extend(plain_secrets(project));
        }
        if !selection.skip_frontend && config.frontend.is_enabled() {
            let site = Recipe::Site(build::Site {
                source: source(project, &config.frontend.source, "frontend"),
                build_command: config.frontend.build_command.clone(),
                output: config.frontend.output.clone(),
            });
            sources.inputs.site = sources.add("frontend", &site)?.hash;
        }
        Ok(sources)
    }

    /// Every folder whose files were read, those beside an agent's own included.
    pub fn folders(&self) -> Vec<PathBuf> {
        (self.parts.values().flat_map(|part| part.folders.clone())).collect()
    }

    /// What the name of the agent's base image points to now.
    pub(super) async fn newest_base(&self) -> Result<Option<Pin>> {
        match self.parts.get(AGENT) {
            Some(agent) => self.builder.resolve_base(&agent.hash).await,
            None => Ok(None),
        }
    }

    /// Makes the agent's build use this base, whatever its name points to now.
    pub(super) fn hold_base(&self, held: Pin) -> Result<()> {
        let mut recipe = self.agent.clone();
        if let Some(
            Recipe::ReadyImage { pin, .. }
            | Recipe::Agent(build::Agent {
                packaging: Packaging::Image { pin, .. },
                ..
            }),
        ) = &mut recipe
        {
            *pin = Some(held);
        }
        recipe.map_or(Ok(()), |recipe| self.builder.plan(&recipe).map(drop))
    }

    fn add(&mut self, part: &str, recipe: &Recipe) -> Result<Planned> {
        let planned = self.builder.plan(recipe)?;
        self.warnings.extend(planned.warnings.iter().cloned());
        self.parts.insert(part.to_owned(), planned.clone());
        Ok(planned)
    }

    fn read_agent(&mut self, project: &Project) -> Result<()> {
        if matches!(self.inputs.agent, AgentCode::InEcr { .. }) {
            return Ok(());
        }
        let recipe = agent_recipe(project);
        let planned = self.add(AGENT, &recipe)?;
        self.agent = Some(recipe);
        self.warnings.extend(other_framework(project));
        self.inputs.agent = match self.inputs.agent {
            AgentCode::Zip { .. } => AgentCode::Zip {
                code: Code {
                    runtime: planned
                        .runtime
                        .map(|it| it.agentcore_name())
                        .unwrap_or_default(),
                    hash: planned.hash,
                },
                entry_point: planned.entry_point,
            },
            _ => AgentCode::Image { hash: planned.hash },
        };
        Ok(())
    }

    fn read_targets(&mut self, project: &Project) -> Result<()> {
        let mut targets = std::mem::take(&mut self.inputs.targets);
        for (name, input) in &mut targets {
            if let Some((code, handler)) = &mut input.code {
                let recipe = Recipe::Tool(build::Tool {
                    source: source(project, &input.config.source, "tools"),
                    target: machine(project),
                    handler: handler.clone(),
                    python_version: None,
                });
                *code = lambda_code(&self.add(&format!("tool {name}"), &recipe)?);
            }
            describe_tools(project, name, input)?;
        }
        self.inputs.targets = targets;
        Ok(())
    }
}

fn machine(project: &Project) -> build::Target {
    match project.location.local {
        true => build::Target::Host,
        false => build::Target::LinuxArm64,
    }
}

fn path(project: &Project, path: &str) -> PathBuf {
    config::resolve(&project.loaded.folder, path)
}

fn source(project: &Project, folder: &Option<String>, template: &'static str) -> Source {
    let own = |folder: &str| Source::Folder(path(project, folder));
    folder.as_deref().map_or(Source::Template(template), own)
}

fn lambda_code(planned: &Planned) -> Code {
    Code {
        hash: planned.hash.clone(),
        runtime: planned
            .runtime
            .as_ref()
            .map(|it| it.lambda_name())
            .unwrap_or_default(),
    }
}

pub fn agent_template(pattern: Pattern) -> &'static str {
    match pattern {
        Pattern::Strands | Pattern::Custom => "agents/strands",
        Pattern::LangGraph => "agents/langgraph",
        Pattern::Parlant => "agents/parlant",
    }
}

fn agent_recipe(project: &Project) -> Recipe {
    let (backend, target) = (&project.config().backend, machine(project));
    if let Some(name) = backend.image.clone() {
        return Recipe::ReadyImage {
            name,
            target,
            pin: None,
        };
    }
    Recipe::Agent(build::Agent {
        source: source(project, &backend.source, agent_template(backend.pattern)),
        target,
        packaging: match backend.deployment_type {
            DeploymentType::Zip => Packaging::Zip,
            DeploymentType::Docker => Packaging::Image {
                base: backend.base_image.clone(),
                pin: None,
            },
        },
        entrypoint: backend.entrypoint.clone(),
        python_version: backend.python_version.clone(),
        constraints: backend.constraints.clone(),
        reads_secrets: backend.reads_secrets(),
    })
}

fn describe_tools(project: &Project, name: &str, input: &mut TargetInput) -> Result<()> {
    let Target {
        openapi,
        schema,
        source,
        mcp_url,
        ..
    } = &input.config;
    if let Some(file) = openapi {
        let file = path(project, file);
        let text = config::tools::read(&file)?;
        config::tools::check_openapi(&file, &text, name)?;
        input.openapi = Some(text);
    } else if mcp_url.is_none() {
        let beside_code = source
            .as_ref()
            .map(|it| path(project, it).join(DEFAULT_SCHEMA));
        let tools = match schema.as_ref().map(|it| path(project, it)).or(beside_code) {
            Some(file) => config::tools::tool_schema(&file, &config::tools::read(&file)?, name)?,
            None => {
                let bytes =
                    templates::file("tools/tools.json").context("no sample tool is built in")?;
                config::tools::tool_schema(Path::new(DEFAULT_SCHEMA), str::from_utf8(bytes)?, name)?
            }
        };
        input.tools = serde_json::from_value(tools)?;
    }
    Ok(())
}

/// `backend.source` wins over `backend.pattern`, which surprises whoever changes only the pattern.
fn other_framework(project: &Project) -> Option<String> {
    let backend = &project.config().backend;
    let folder = backend
        .source
        .as_ref()
        .filter(|_| backend.pattern != Pattern::Custom)?;
    let framework = agent_template(backend.pattern).strip_prefix("agents/")?;
    let requirements = config::tools::read(&path(project, folder).join("requirements.txt")).ok()?;
    (!requirements.to_lowercase().contains(framework)).then(|| {
        format!(
            "the agent in `{folder}` is deployed, and it does not use {framework}: remove \
             `backend.source` for the built-in `{}`, or set `backend.pattern: custom`",
            backend.pattern.name()
        )
    })
}

fn plain_secrets(project: &Project) -> impl Iterator<Item = String> {
    (project.config().backend.environment.iter())
        .filter(|(name, value)| matches!(value, Variable::Text(_)) && looks_sensitive(name))
        .map(|(name, _)| {
            format!("`backend.environment.{name}` looks like a secret in plain text: write `{{secret: ID}}` in its place")
        })
}
