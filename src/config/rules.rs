//! The checks that a schema cannot make: keys that depend on each other, names, and paths.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::target::Target;
use super::{Config, DeploymentType, NetworkMode, Pattern, Statement};
use super::{conform::join, resolve};

/// AWS allows 50 tags, and corelift adds its own.
const MAX_TAGS: usize = 45;
const MAX_TARGETS: usize = 100;
/// Leaves room for `___` and a tool's name in the 64 characters that Bedrock allows.
const MAX_TARGET_NAME: usize = 40;
/// Each with the key to use in its place, where there is one.
const OWN_VARIABLES: [(&str, &str); 13] = [
    ("MODEL_ID", "backend.model"),
    ("MODEL_MAX_TOKENS", "backend.max_tokens"),
    ("MODEL_GUARDRAIL_ID", "backend.guardrail"),
    ("MODEL_GUARDRAIL_VERSION", "backend.guardrail"),
    ("DIRECT_CALLS", "backend.direct_calls"),
    ("BRIDGE_KEY_SECRET", "backend.direct_calls"),
    ("MEMORY_ID", "memory.enabled"),
    ("STACK_NAME", "stack_name_base"),
    ("USE_LONG_TERM_MEMORY", "backend.use_long_term_memory"),
    ("LTM_TOP_K", "backend.ltm_top_k"),
    ("LTM_RELEVANCE_SCORE", "backend.ltm_relevance_score"),
    ("AGENT_OBSERVABILITY_ENABLED", "backend.tracing"),
    ("GATEWAY_CREDENTIAL_PROVIDER_NAME", "gateway.targets"),
];
const PLATFORM_VARIABLES: [&str; 5] = [
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];

pub struct Finding {
    pub key: String,
    pub message: String,
    pub hint: String,
}

/// Without `folder`, paths are not looked at: a stack can be destroyed after its sources are gone.
pub fn check(config: &Config, folder: Option<&Path>) -> Vec<Finding> {
    let mut rules = Rules {
        folder,
        findings: Vec::new(),
    };
    rules.refuse(
        config.stack_name_base.is_empty(),
        "stack_name_base",
        "is missing",
        "name the stack, as in `stack_name_base: my-app`",
    );
    rules.tags(&config.tags);
    rules.backend(config);
    rules.own_data(config);
    rules.folder("bridge.source", &config.bridge.source);
    for (index, file) in config.release.checks.iter().enumerate() {
        rules.file(&format!("release.checks.{index}"), &Some(file.clone()));
    }
    rules.file("local.model_script", &config.local.model_script);
    rules.local_model(config);
    if config.frontend.is_enabled() {
        rules.folder("frontend.source", &config.frontend.source);
    }
    if let Some(targets) = &config.gateway.targets {
        rules.targets(targets, config.roles.tools.is_some());
    }
    rules.findings
}

pub fn only(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|character| character.is_ascii_alphanumeric() || punctuation.contains(character))
}

pub(super) struct Rules<'a> {
    folder: Option<&'a Path>,
    findings: Vec<Finding>,
}

impl Rules<'_> {
    pub fn refuse(&mut self, broken: bool, key: &str, message: &str, hint: &str) {
        self.findings.extend(broken.then(|| Finding {
            key: key.to_owned(),
            message: message.to_owned(),
            hint: hint.to_owned(),
        }));
    }

    fn folder(&mut self, key: &str, path: &Option<String>) {
        self.path(key, path, "folder", Path::is_dir);
    }

    fn file(&mut self, key: &str, path: &Option<String>) {
        self.path(key, path, "file", Path::is_file);
    }

    fn path(&mut self, key: &str, path: &Option<String>, what: &str, exists: fn(&Path) -> bool) {
        if let (Some(folder), Some(path)) = (self.folder, path) {
            let path = resolve(folder, path);
            let message = format!("there is no {what} {}", path.display());
            let hint = "correct the path, which starts at the config file's folder";
            self.refuse(!exists(&path), key, &message, hint);
        }
    }

    fn tags(&mut self, tags: &BTreeMap<String, String>) {
        let hint = format!("keep at most {MAX_TAGS}");
        self.refuse(tags.len() > MAX_TAGS, "tags", "too many tags", &hint);
        let mut seen = HashSet::new();
        for (name, value) in tags {
            let (key, lower) = (join("tags", name), name.to_lowercase());
            self.refuse(
                !only(name, "._:/=+-") || !(1..=128).contains(&name.len()),
                &key,
                "not a tag name that every service takes",
                "use up to 128 letters, digits and ._:/=+-",
            );
            self.refuse(
                !only(value, " ._:/=+@-") || value.len() > 256,
                &key,
                "not a tag value that every service takes",
                "use up to 256 letters, digits, spaces and ._:/=+@-",
            );
            self.refuse(
                lower.starts_with("aws:") || lower.starts_with("corelift:"),
                &key,
                "tags that start with `aws:` or `corelift:` are reserved",
                "choose another name",
            );
            let message = "differs from another tag only in letter case, which IAM refuses";
            self.refuse(!seen.insert(lower), &key, message, "keep one of the two");
        }
    }

    fn backend(&mut self, config: &Config) {
        let backend = &config.backend;
        self.folder("backend.source", &backend.source);
        self.refuse(
            backend.pattern == Pattern::Custom && !backend.is_own_code(),
            "backend.pattern",
            "`custom` needs your agent",
            "set `backend.source` to its folder, or `backend.image` to its image",
        );
        self.refuse(
            backend.image.is_some() && backend.source.is_some(),
            "backend.image",
            "cannot be used with `backend.source`",
            "keep one of the two",
        );
        self.refuse(
            backend.image.is_some() && backend.deployment_type == DeploymentType::Zip,
            "backend.deployment_type",
            "`backend.image` is not a zip",
            "use `docker`",
        );
        self.refuse(
            backend.image.is_some() && backend.reads_secrets(),
            "backend.environment",
            "corelift cannot add the code that fetches secrets to a finished image",
            "pass the secret's name as text, allow the read in `backend.iam_statements`, and \
             fetch it in the agent",
        );
        self.refuse(
            backend.use_long_term_memory && !config.memory.enabled,
            "backend.use_long_term_memory",
            "needs memory, which `memory.enabled` turns off",
            "turn both on, or both off",
        );
        if let Some(guardrail) = &backend.guardrail {
            let hint = "`aws bedrock list-guardrails --guardrail-identifier ID` lists a guardrail's versions";
            for (key, value) in [("id", &guardrail.id), ("version", &guardrail.version)] {
                let key = join("backend.guardrail", key);
                self.refuse(value.is_empty(), &key, "is missing", hint);
            }
            self.refuse(
                backend.pattern == Pattern::Parlant,
                "backend.guardrail",
                "the Parlant agent cannot apply a guardrail",
                "use another pattern, or Parlant's own moderation",
            );
        }
        if backend.network_mode == NetworkMode::Vpc {
            let (message, hint) = (
                "is needed for `network_mode: VPC`",
                "set it, or use `PUBLIC`",
            );
            self.refuse(
                backend.vpc.vpc_id.is_none(),
                "backend.vpc.vpc_id",
                message,
                hint,
            );
            self.refuse(
                backend.vpc.subnet_ids.is_empty(),
                "backend.vpc.subnet_ids",
                message,
                hint,
            );
        }
        let has_own_role = config.roles.agent.is_some();
        self.statements(
            "backend.iam_statements",
            &backend.iam_statements,
            has_own_role,
        );
        for name in backend.environment.keys() {
            self.agent_variable_name(&join("backend.environment", name), name);
        }
    }

    pub fn agent_variable_name(&mut self, key: &str, name: &str) {
        self.variable_name(key, name);
        if let Some((_, instead)) = OWN_VARIABLES.iter().find(|(own, _)| *own == name) {
            let hint = format!("use `{instead}`");
            self.refuse(true, key, "corelift sets this variable", &hint);
        }
    }

    fn local_model(&mut self, config: &Config) {
        let Some(model) = &config.local.model else {
            return;
        };
        let hint = "as in `{url: http://localhost:11434/v1, name: qwen3}`";
        for (key, value) in [("url", &model.url), ("name", &model.name)] {
            self.refuse(
                value.is_empty(),
                &join("local.model", key),
                "is missing",
                hint,
            );
        }
        for (other, is_set) in [
            ("bedrock", config.local.bedrock),
            ("model_script", config.local.model_script.is_some()),
        ] {
            let message = format!("cannot be used with `local.{other}`");
            self.refuse(is_set, "local.model", &message, "keep one of the two");
        }
    }

    fn variable_name(&mut self, key: &str, name: &str) {
        let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
        self.refuse(
            !(starts_well && only(name, "_") && name.len() <= 100),
            key,
            "not a variable's name",
            "use up to 100 letters, digits and underscores, starting with a letter",
        );
        let is_reserved = PLATFORM_VARIABLES.contains(&name);
        self.refuse(is_reserved, key, "AWS sets this variable", "remove it");
    }

    fn statements(&mut self, key: &str, statements: &[Statement], has_own_role: bool) {
        self.refuse(
            has_own_role && !statements.is_empty(),
            key,
            "corelift never changes a role named under `roles`",
            "add the statements to that role yourself",
        );
        for (index, statement) in statements.iter().enumerate() {
            let key = join(key, &index.to_string());
            let hint = "a statement needs `Action` and `Resource`";
            self.refuse(
                statement.action.is_empty(),
                &join(&key, "Action"),
                "is missing",
                hint,
            );
            self.refuse(
                statement.resource.is_empty(),
                &join(&key, "Resource"),
                "is missing",
                hint,
            );
        }
    }

    fn targets(&mut self, targets: &BTreeMap<String, Target>, has_own_role: bool) {
        let hint = format!("a gateway takes at most {MAX_TARGETS}");
        self.refuse(
            targets.len() > MAX_TARGETS,
            "gateway.targets",
            "too many targets",
            &hint,
        );
        let mut seen = HashSet::new();
        for (name, target) in targets {
            let key = join("gateway.targets", name);
            let has_empty_word = name.split('-').any(str::is_empty);
            self.refuse(
                !only(name, "-") || has_empty_word || name.len() > MAX_TARGET_NAME,
                &key,
                "not a target's name",
                &format!(
                    "use up to {MAX_TARGET_NAME} letters and digits, with single hyphens between"
                ),
            );
            let message = "differs from another target only in letter case";
            self.refuse(
                !seen.insert(name.to_lowercase()),
                &key,
                message,
                "rename it",
            );
            self.target(&key, target);
            self.statements(
                &join(&key, "iam_statements"),
                &target.iam_statements,
                has_own_role,
            );
        }
    }

    fn target(&mut self, path: &str, target: &Target) {
        let key = |name: &str| join(path, name);
        let kinds = [
            &target.source,
            &target.function_arn,
            &target.mcp_url,
            &target.openapi,
        ];
        self.refuse(
            kinds.into_iter().flatten().count() != 1,
            path,
            "must say where its tools are, in one way",
            "set exactly one of `source`, `function_arn`, `mcp_url` and `openapi`",
        );
        self.folder(&key("source"), &target.source);
        self.file(&key("schema"), &target.schema);
        self.file(&key("openapi"), &target.openapi);
        self.refuse(
            target.function_arn.is_some() && target.schema.is_none(),
            &key("schema"),
            "is needed for `function_arn`",
            "name the file that describes the function's tools",
        );
        let is_built = target.source.is_some();
        let is_remote = target.mcp_url.is_some() || target.openapi.is_some();
        for (name, misplaced, home) in [
            ("handler", target.handler.is_some() && !is_built, "`source`"),
            (
                "environment",
                !target.environment.is_empty() && !is_built,
                "`source`",
            ),
            ("stores", !target.stores.is_empty() && !is_built, "`source`"),
            (
                "timeout_seconds",
                target.timeout_seconds.is_some() && !is_built,
                "`source`",
            ),
            (
                "memory_mb",
                target.memory_mb.is_some() && !is_built,
                "`source`",
            ),
            (
                "iam_statements",
                !target.iam_statements.is_empty() && !is_built,
                "`source`",
            ),
            (
                "schema",
                target.schema.is_some() && is_remote,
                "`source` or `function_arn`",
            ),
            (
                "api_key",
                target.api_key.is_some() && !is_remote,
                "`mcp_url` or `openapi`",
            ),
            (
                "oauth",
                target.oauth.is_some() && !is_remote,
                "`mcp_url` or `openapi`",
            ),
        ] {
            self.refuse(
                misplaced,
                &key(name),
                &format!("only goes with {home}"),
                "remove it",
            );
        }
        for name in target.environment.keys() {
            let key = join(&key("environment"), name);
            self.variable_name(&key, name);
            self.refuse(
                name.len() == 1,
                &key,
                "Lambda refuses one-letter names",
                "lengthen it",
            );
        }
        self.credentials(path, target);
    }

    fn credentials(&mut self, path: &str, target: &Target) {
        let key = |name: &str| join(path, name);
        let (api_key, oauth) = (target.api_key.as_ref(), target.oauth.as_ref());
        let keep_one = "keep one of the two";
        let has_both = api_key.is_some() && oauth.is_some();
        self.refuse(
            has_both,
            &key("oauth"),
            "cannot be used with `api_key`",
            keep_one,
        );
        let is_sent_twice = api_key.is_some_and(|it| it.header.is_some() && it.query.is_some());
        self.refuse(
            is_sent_twice,
            &key("api_key.query"),
            "cannot be used with `header`",
            keep_one,
        );
        for (name, provider) in [
            ("api_key.provider", api_key.map(|it| &it.provider)),
            ("oauth.provider", oauth.map(|it| &it.provider)),
        ] {
            let hint = "name the credential provider in AgentCore Identity that holds the secret";
            self.refuse(
                provider.is_some_and(|it| it.0.is_empty()),
                &key(name),
                "is missing",
                hint,
            );
        }
    }
}
