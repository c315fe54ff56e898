//! The checks of `gateway.targets`.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{Rules, only};
use crate::config::conform::join;
use crate::config::{Config, Protocol, Target};

const MAX_TARGETS: usize = 100;
/// Leaves room for `___` and a tool's name in the 64 characters that Bedrock allows.
const MAX_TARGET_NAME: usize = 40;

impl Rules<'_> {
    pub(super) fn targets(&mut self, targets: &BTreeMap<String, Target>, config: &Config) {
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
            if let Some(agent) = &target.agent {
                self.agent_as_target(&join(&key, "agent"), agent, config);
            }
            self.statements(
                &join(&key, "iam_statements"),
                &target.iam_statements,
                config.roles.tools.is_some(),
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
            &target.agent,
        ];
        self.refuse(
            kinds.into_iter().flatten().count() != 1,
            path,
            "must say where its tools are, in one way",
            "set exactly one of `source`, `function_arn`, `mcp_url`, `openapi` and `agent`",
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
                target.schema.is_some() && (is_remote || target.agent.is_some()),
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

    fn agent_as_target(&mut self, key: &str, name: &str, config: &Config) {
        let Some(agent) = config.agents().find(|agent| agent.name == name) else {
            let servers = config.agents().filter(|agent| agent.speaks(Protocol::Mcp));
            let hint = match servers.map(|agent| agent.name).join(", ") {
                none if none.is_empty() => {
                    "declare it under `agents`, with `protocol: mcp`".to_owned()
                }
                known => format!("declare it under `agents`, or use one of {known}"),
            };
            return self.refuse(true, key, "there is no such agent", &hint);
        };
        self.refuse(
            !agent.speaks(Protocol::Mcp),
            key,
            "a gateway takes its tools only from an MCP server",
            &format!("set `{}: mcp`, if it is one", agent.key("protocol")),
        );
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
