//! From the config to what has to be built, and to the hashes that stand for it in the graph.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Project, Selection, in_words_of};
use crate::aws::Place;
use crate::build::{self, Builder, CodeSource, Packaging, Pin, Planned, Recipe};
use crate::config::{self, Agent, Backend, DeploymentType, Pattern, Protocol, Variable};
use crate::engine::step;
use crate::stack::{self, Code, Inputs, TargetInput, Workload, WorkloadId, WorkloadSettings};

pub struct Sources {
    pub(super) builder: Arc<Builder>,
    pub(super) inputs: Inputs,
    pub parts: BTreeMap<WorkloadId, Planned>,
    pub warnings: Vec<String>,
    agents: BTreeMap<WorkloadId, Recipe>,
}

/// Inputs for a graph whose artifacts do not matter, so that no source has to be there.
pub(super) fn unread(project: &Project, place: &Place) -> Inputs {
    let code = Code {
        hash: "0".repeat(64),
        ..Code::default()
    };
    let target = |(name, config)| {
        (
            name,
            TargetInput {
                config,
                ..TargetInput::default()
            },
        )
    };
    Inputs {
        mode: project.location.mode.clone(),
        arm64: machine(project).is_arm64(),
        code: built(project, place)
            .map(|workload| (workload.id, code.clone()))
            .collect(),
        targets: stack::targets(project.config()).map(target).collect(),
        external_secrets: BTreeMap::new(),
        slots: Default::default(),
    }
}

/// Every workload but an agent whose image is in this region's ECR, which runs from there.
fn built(project: &Project, place: &Place) -> impl Iterator<Item = Workload> {
    let registry = format!(".dkr.ecr.{}.amazonaws.com/", place.region);
    let is_local = project.location.mode.is_local();
    let workloads = stack::workloads(project.config()).into_iter();
    workloads.filter(move |workload| match &workload.settings {
        WorkloadSettings::Agent(backend) => {
            is_local
                || !backend
                    .image
                    .as_ref()
                    .is_some_and(|uri| uri.contains(&registry))
        }
        _ => true,
    })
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
            warnings: project.loaded.warnings.clone(),
            agents: BTreeMap::new(),
        };
        if !selection.skip_backend {
            for (name, input) in &mut sources.inputs.targets {
                let warnings = super::tools::describe(project, name, input, &sources.builder)?;
                sources.warnings.extend(warnings);
            }
        }
        for workload in built(project, place).filter(|it| !selection.skips(Some(&it.id))) {
            sources
                .add(project, &workload)
                .map_err(|error| in_words_of(&workload.id, error))?;
        }
        for agent in project
            .config()
            .agents()
            .filter(|_| !selection.skip_backend)
        {
            sources.warnings.extend(other_framework(project, agent));
            sources.warnings.extend(plain_secrets(agent));
        }
        Ok(sources)
    }

    /// Every folder whose files were read, those beside an agent's own included.
    pub fn folders(&self) -> Vec<PathBuf> {
        (self.parts.values().flat_map(|part| part.folders.clone())).collect()
    }

    /// What the name of each agent's base image points to now.
    pub(super) async fn newest_bases(&self) -> Result<BTreeMap<WorkloadId, Pin>> {
        let resolve = async |agent: &WorkloadId| {
            let pin = self.builder.resolve_base(&self.parts[agent].hash).await?;
            anyhow::Ok(pin.map(|pin| (agent.clone(), pin)))
        };
        let pins = futures::future::try_join_all(self.agents.keys().map(resolve)).await?;
        Ok(pins.into_iter().flatten().collect())
    }

    /// Makes an agent's build use this base, whatever its name points to now.
    pub(super) fn hold_base(&self, agent: &WorkloadId, held: Pin) -> Result<()> {
        let mut recipe = self.agents.get(agent).cloned();
        if let Some(
            Recipe::ReadyImage { pin, .. }
            | Recipe::Agent(build::AgentRecipe {
                packaging: Packaging::Image { pin, .. },
                ..
            }),
        ) = &mut recipe
        {
            *pin = Some(held);
        }
        recipe.map_or(Ok(()), |recipe| self.builder.plan(&recipe).map(drop))
    }

    fn add(&mut self, project: &Project, workload: &Workload) -> Result<()> {
        let recipe = recipe(project, workload, &self.inputs);
        let planned = self.builder.plan(&recipe)?;
        let runtime = planned
            .runtime
            .as_ref()
            .map(|runtime| match workload.settings {
                WorkloadSettings::Agent(_) => runtime.agentcore_name(),
                _ => runtime.lambda_name(),
            });
        let code = Code {
            hash: planned.hash.clone(),
            runtime: runtime.unwrap_or_default(),
            entry_point: planned.entry_point.clone(),
        };
        if workload.id.agent_name().is_some() {
            self.agents.insert(workload.id.clone(), recipe);
        }
        self.warnings.extend(planned.warnings.iter().cloned());
        self.inputs.code.insert(workload.id.clone(), code);
        self.parts.insert(workload.id.clone(), planned);
        Ok(())
    }
}

fn recipe(project: &Project, workload: &Workload, inputs: &Inputs) -> Recipe {
    let source = |template| source(project, &workload.source, template);
    match &workload.settings {
        WorkloadSettings::Agent(backend) => agent_recipe(project, backend),
        WorkloadSettings::Tool(target) => Recipe::Tool(build::ToolRecipe {
            source: source("tools"),
            target: machine(project),
            handler: target.handler().to_owned(),
            reads_secrets: target.environment.values().any(|it| it.text().is_none()),
            constraints: match &workload.id {
                WorkloadId::Tool(name) => inputs.targets[name].constraints.clone(),
                _ => BTreeMap::new(),
            },
        }),
        WorkloadSettings::Bridge => Recipe::Bridge(source("bridge")),
        WorkloadSettings::Site => Recipe::Site(build::SiteRecipe {
            source: source("frontend"),
            build_command: project.config().frontend.build_command.clone(),
            output: project.config().frontend.output.clone(),
            environment: project.config().frontend.environment.clone(),
        }),
    }
}

fn machine(project: &Project) -> build::BuildTarget {
    if project.location.mode.is_local() {
        build::BuildTarget::Host
    } else {
        build::BuildTarget::LinuxArm64
    }
}

pub(super) fn path(project: &Project, path: &str) -> PathBuf {
    config::resolve(&project.loaded.folder, path)
}

fn source(project: &Project, folder: &Option<String>, template: &'static str) -> CodeSource {
    let own = |folder: &str| CodeSource::Folder(path(project, folder));
    folder
        .as_deref()
        .map_or(CodeSource::Template(template), own)
}

pub fn agent_template(pattern: Pattern) -> &'static str {
    match pattern {
        Pattern::Strands | Pattern::Custom | Pattern::ClaudeSingle | Pattern::ClaudeMulti => {
            "agents/strands"
        }
        Pattern::LangGraph => "agents/langgraph",
        Pattern::Parlant => "agents/parlant",
    }
}

fn agent_recipe(project: &Project, backend: &Backend) -> Recipe {
    let target = machine(project);
    if let Some(name) = backend.image.clone() {
        return Recipe::ReadyImage {
            name,
            target,
            pin: None,
        };
    }
    Recipe::Agent(build::AgentRecipe {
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
        has_escaped_variables: backend.environment.values().any(Variable::needs_escaping),
    })
}

/// `source` wins over `pattern`, which surprises whoever changes only the pattern.
fn other_framework(project: &Project, agent: Agent) -> Option<String> {
    let backend = agent.settings;
    let folder = backend
        .source
        .as_ref()
        .filter(|_| backend.pattern != Pattern::Custom && agent.speaks(Protocol::Agui))?;
    let framework = agent_template(backend.pattern).strip_prefix("agents/")?;
    let requirements = config::tools::read(&path(project, folder).join("requirements.txt")).ok()?;
    (!requirements.to_lowercase().contains(framework)).then(|| {
        format!(
            "the agent in `{folder}` is deployed, and it does not use {framework}: remove \
             `{}` for the built-in `{}`, or set `{}: custom`",
            agent.key("source"),
            backend.pattern.name(),
            agent.key("pattern")
        )
    })
}

fn looks_sensitive(variable: &str) -> bool {
    const ENDINGS: [&str; 5] = ["SECRET", "PASSWORD", "PASSWD", "TOKEN", "KEY"];
    let is_sensitive = |word: &str| ENDINGS.iter().any(|ending| word.ends_with(ending));
    variable.to_uppercase().split('_').any(is_sensitive)
}

fn plain_secrets(agent: Agent) -> impl Iterator<Item = String> {
    let key = agent.key("environment");
    let variables = agent.settings.environment.iter();
    variables
        .filter(|(name, value)| matches!(value, Variable::Text(_)) && looks_sensitive(name))
        .map(move |(name, _)| {
            format!("`{key}.{name}` looks like a secret in plain text: write `{{secret: ID}}` in its place")
        })
}
