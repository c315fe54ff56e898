//! The checks of `backend` and `agents`.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Rules, only};
use crate::config::conform::join;
use crate::config::{
    Agent, Config, DEFAULT_AGENT, DeploymentType, NetworkMode, Pattern, Protocol, Variable,
};

/// The bridge finds them in its variables, for which Lambda has 4 KB.
const MAX_AGENTS: usize = 20;
const MAX_NAME: usize = 24;
/// Each with the agent's key to use in its place.
const AGENT_VARIABLES: [(&str, &str); 10] = [
    ("MODEL_ID", "model"),
    ("MODEL_MAX_TOKENS", "max_tokens"),
    ("MODEL_GUARDRAIL_ID", "guardrail"),
    ("MODEL_GUARDRAIL_VERSION", "guardrail"),
    ("DIRECT_CALLS", "direct_calls"),
    ("BRIDGE_KEY_SECRET", "direct_calls"),
    ("USE_LONG_TERM_MEMORY", "use_long_term_memory"),
    ("LTM_TOP_K", "ltm_top_k"),
    ("LTM_RELEVANCE_SCORE", "ltm_relevance_score"),
    ("AGENT_OBSERVABILITY_ENABLED", "tracing"),
];
/// Each with the stack's key to use in its place.
const STACK_VARIABLES: [(&str, &str); 3] = [
    ("MEMORY_ID", "memory.enabled"),
    ("STACK_NAME", "stack_name_base"),
    ("GATEWAY_CREDENTIAL_PROVIDER_NAME", "gateway.targets"),
];

/// What AWS's names keep of a name.
fn simplified(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

impl Rules<'_> {
    pub(super) fn agents(&mut self, config: &Config) {
        if config.agents.len() > MAX_AGENTS {
            let hint = format!("keep at most {MAX_AGENTS} in one stack");
            return self.refuse(true, "agents", "too many agents", &hint);
        }
        if !self.agent_names(config) {
            return;
        }
        self.runtime_names(config);
        for agent in config.agents() {
            self.agent_code(agent);
            if agent.settings.image.is_some() {
                self.plain_variables(&agent.key("environment"), &agent.settings.environment);
                self.plain_variables("local.environment", &config.local.environment);
            }
            self.agent_protocol(agent, config);
            self.agent_model(agent, config);
            self.agent_network(agent);
            let (settings, has_own_role) = (agent.settings, config.roles.agent.is_some());
            self.statements(
                &agent.key("iam_statements"),
                &settings.iam_statements,
                has_own_role,
            );
            for (name, value) in &settings.environment {
                let key = join(&agent.key("environment"), name);
                self.agent_variable(&key, name, value, &agent.section());
            }
        }
        let frontend = &config.frontend;
        self.refuse(
            frontend.is_enabled() && frontend.source.is_none() && !config.has_chat_agent(),
            "frontend.enabled",
            "the built-in page needs an agent that speaks AG-UI",
            "set `frontend.source` to a page of your own, or remove it",
        );
    }

    /// Says whether all are good.
    fn agent_names(&mut self, config: &Config) -> bool {
        let (before, mut seen) = (self.findings.len(), HashSet::new());
        for name in config.agents.keys() {
            let key = join("agents", name);
            let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
            let has_empty_word = name.split(['-', '_']).any(str::is_empty);
            self.refuse(
                !starts_well || !only(name, "-_") || has_empty_word || name.len() > MAX_NAME,
                &key,
                "not an agent's name",
                &format!("use up to {MAX_NAME} letters and digits, with single hyphens or underscores between, starting with a letter"),
            );
            let is_reserved = name.eq_ignore_ascii_case(DEFAULT_AGENT);
            self.refuse(
                is_reserved,
                &key,
                "is the name that `backend` goes by",
                "rename it",
            );
            let message = "differs from another agent only in letter case or in `-` and `_`";
            self.refuse(!seen.insert(simplified(name)), &key, message, "rename it");
        }
        self.findings.len() == before
    }

    fn runtime_names(&mut self, config: &Config) {
        let mut owners = HashMap::new();
        for agent in config.agents() {
            if let Some(other) = owners.insert(simplified(agent.runtime_name()), agent.section()) {
                let message = format!("would give its runtime the name of that of `{other}`");
                let hint = format!("set `{}` to a name of its own", agent.key("agent_name"));
                self.refuse(true, &agent.section(), &message, &hint);
            }
        }
    }

    fn agent_code(&mut self, agent: Agent) {
        let settings = agent.settings;
        let (source, image) = (agent.key("source"), agent.key("image"));
        self.folder(&source, &settings.source);
        let name_code = format!("set `{source}` to its folder, or `{image}` to its image");
        if !settings.is_own_code() && settings.pattern == Pattern::Custom {
            self.refuse(
                true,
                &agent.key("pattern"),
                "`custom` needs your agent",
                &name_code,
            );
        } else if !settings.is_own_code() && !agent.speaks(Protocol::Agui) {
            let message = "needs your agent, as the built-in ones speak AG-UI";
            self.refuse(true, &agent.key("protocol"), message, &name_code);
        }
        if settings.image.is_none() {
            return;
        }
        self.refuse(
            settings.source.is_some(),
            &image,
            &format!("cannot be used with `{source}`"),
            "keep one of the two",
        );
        self.refuse(
            settings.deployment_type == DeploymentType::Zip,
            &agent.key("deployment_type"),
            &format!("`{image}` is not a zip"),
            "use `docker`",
        );
        self.refuse(
            settings.reads_secrets(),
            &agent.key("environment"),
            "corelift cannot add the code that fetches secrets to a finished image",
            &format!(
                "pass the secret's name as text, allow the read in `{}`, and fetch it in the agent",
                agent.key("iam_statements")
            ),
        );
    }

    /// For an agent that has no launcher.
    fn plain_variables(&mut self, path: &str, environment: &BTreeMap<String, Variable>) {
        for (name, value) in environment {
            self.refuse(
                value.needs_escaping(),
                &join(path, name),
                "AgentCore takes no line break or tab in a variable, and corelift cannot add the code that restores them to a finished image",
                "write it on one line, or after `>-`; or keep it in a file in the image",
            );
        }
    }

    fn agent_protocol(&mut self, agent: Agent, config: &Config) {
        let has_other_way_in = agent.speaks(Protocol::Agui) || config.is_target(agent);
        self.refuse(
            agent.settings.direct_calls == Some(false) && !has_other_way_in,
            &agent.key("direct_calls"),
            "would leave no way to call this agent, as the bridge serves only AG-UI",
            "remove it; to shut some users out, check the token's groups in the agent",
        );
    }

    fn agent_model(&mut self, agent: Agent, config: &Config) {
        self.refuse(
            agent.settings.use_long_term_memory && !config.memory.enabled,
            &agent.key("use_long_term_memory"),
            "needs memory, which `memory.enabled` turns off",
            "turn both on, or both off",
        );
        let Some(guardrail) = &agent.settings.guardrail else {
            return;
        };
        let key = agent.key("guardrail");
        let hint =
            "`aws bedrock list-guardrails --guardrail-identifier ID` lists a guardrail's versions";
        for (name, value) in [("id", &guardrail.id), ("version", &guardrail.version)] {
            self.refuse(value.is_empty(), &join(&key, name), "is missing", hint);
        }
        self.refuse(
            agent.settings.pattern == Pattern::Parlant,
            &key,
            "the Parlant agent cannot apply a guardrail",
            "use another pattern, or Parlant's own moderation",
        );
    }

    fn agent_network(&mut self, agent: Agent) {
        let (vpc, is_private) = (
            &agent.settings.vpc,
            agent.settings.network_mode == NetworkMode::Vpc,
        );
        for (key, is_missing) in [
            ("vpc.vpc_id", vpc.vpc_id.is_none()),
            ("vpc.subnet_ids", vpc.subnet_ids.is_empty()),
        ] {
            self.refuse(
                is_private && is_missing,
                &agent.key(key),
                "is needed for `network_mode: VPC`",
                "set it, or use `PUBLIC`",
            );
        }
    }

    /// `section` is where the agent's own keys are.
    pub(super) fn agent_variable(
        &mut self,
        key: &str,
        name: &str,
        value: &Variable,
        section: &str,
    ) {
        self.variable_name(key, name);
        let text = value.text().unwrap_or_default();
        self.refuse(
            text.contains('\0'),
            key,
            "no variable can hold a NUL character",
            "remove it",
        );
        let of_agent = AGENT_VARIABLES.map(|(own, instead)| (own, join(section, instead)));
        let of_stack = STACK_VARIABLES.map(|(own, instead)| (own, instead.to_owned()));
        if let Some((_, instead)) = of_agent
            .into_iter()
            .chain(of_stack)
            .find(|(own, _)| *own == name)
        {
            let hint = format!("use `{instead}`");
            self.refuse(true, key, "corelift sets this variable", &hint);
        }
    }
}
