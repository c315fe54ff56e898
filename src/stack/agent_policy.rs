//! What an agent's role may do.

use serde_json::{Value, json};

use super::Stack;
use super::gateway::MACHINE_SECRET;
use super::iam::{WORKLOAD_TOKEN_ACTIONS, allow, extra};
use super::providers::ProviderKind;
use crate::aws::SecretId;
use crate::config::{Agent, Backend};
use crate::engine::reference::Handle;

/// What the id of a cross-region inference profile starts with.
const PROFILE_PREFIXES: [&str; 8] = ["global", "us", "eu", "apac", "au", "jp", "ca", "us-gov"];

fn anything() -> [String; 1] {
    ["*".to_owned()]
}

impl Stack<'_> {
    /// `runtime` holds the names that the runtime may have.
    pub(super) fn agent_statements(
        &self,
        agent: Agent,
        runtime: &[String],
        memory: Option<&Handle>,
    ) -> Vec<Value> {
        let backend = agent.settings;
        let provider = self.gateway_provider_arn();
        let mut statements = self.write_logs(runtime);
        if backend.traces() {
            statements.extend(self.export_traces(runtime));
        }
        statements.extend(self.call_model(backend));
        statements.extend(self.apply_guardrail(backend));
        statements.extend(memory.map(|memory| use_memory(backend, memory)));
        statements.push(allow(&WORKLOAD_TOKEN_ACTIONS, self.identity_arns(runtime)));
        statements.extend(self.use_providers(runtime, ProviderKind::Oauth, &[provider]));
        statements.extend(self.read_settings(agent));
        statements.push(self.run_code());
        statements.extend(extra(&backend.iam_statements));
        statements
    }

    fn runtime_log_groups(&self, runtime: &[String]) -> Vec<String> {
        let groups = |name| format!("log-group:/aws/bedrock-agentcore/runtimes/{name}-*");
        let arn = |name| self.place.arn("logs", &groups(name));
        runtime.iter().map(arn).collect()
    }

    fn write_logs(&self, runtime: &[String]) -> Vec<Value> {
        let actions = [
            "logs:CreateLogGroup",
            "logs:CreateLogStream",
            "logs:DescribeLogStreams",
            "logs:PutLogEvents",
        ];
        vec![
            allow(&actions, self.runtime_log_groups(runtime)),
            allow(
                &["logs:DescribeLogGroups"],
                [self.place.arn("logs", "log-group:*")],
            ),
        ]
    }

    fn export_traces(&self, runtime: &[String]) -> Vec<Value> {
        let actions = [
            "xray:PutTraceSegments",
            "xray:PutTelemetryRecords",
            "xray:GetSamplingRules",
            "xray:GetSamplingTargets",
        ];
        let mut metrics = allow(&["cloudwatch:PutMetricData"], anything());
        metrics["Condition"] =
            json!({"StringEquals": {"cloudwatch:namespace": "bedrock-agentcore"}});
        // With this, AgentCore lets X-Ray deliver spans to the runtime's own log group.
        let spans = allow(
            &["logs:PutResourcePolicy"],
            self.runtime_log_groups(runtime),
        );
        vec![allow(&actions, anything()), metrics, spans]
    }

    fn call_model(&self, backend: &Backend) -> [Value; 2] {
        let actions = [
            "bedrock:InvokeModel",
            "bedrock:InvokeModelWithResponseStream",
        ];
        // An account's first call subscribes it to a Marketplace model, on the caller's permissions.
        let subscribe = [
            "aws-marketplace:Subscribe",
            "aws-marketplace:ViewSubscriptions",
        ];
        let mut subscribe = allow(&subscribe, anything());
        subscribe["Condition"] =
            json!({"StringEquals": {"aws:CalledViaLast": "bedrock.amazonaws.com"}});
        [allow(&actions, self.model_arns(backend)), subscribe]
    }

    fn apply_guardrail(&self, backend: &Backend) -> Option<Value> {
        let id = &backend.guardrail.as_ref()?.id;
        // A guardrail that works across regions does so through one of AWS's profiles.
        let (partition, account) = (&self.place.partition, &self.place.account);
        let profiles = format!("arn:{partition}:bedrock:*:{account}:guardrail-profile/*");
        let guardrail = self.arn_unless_given(id, "bedrock", "guardrail/");
        Some(allow(&["bedrock:ApplyGuardrail"], [guardrail, profiles]))
    }

    fn model_arns(&self, backend: &Backend) -> Vec<String> {
        // A profile sends calls to other regions, and a global one to no region; `*` covers both.
        let model = |region: &str, id: &str| {
            format!(
                "arn:{}:bedrock:{region}::foundation-model/{id}",
                self.place.partition
            )
        };
        let profile = |id: &str| {
            self.place
                .arn("bedrock", &format!("inference-profile/{id}"))
        };
        if backend.is_own_code() && backend.model.is_none() {
            return vec![profile("*"), model("*", "*")];
        }
        let named = backend.model();
        let id = named.rsplit('/').next().unwrap_or_default();
        let behind_profile = id
            .split_once('.')
            .filter(|(start, _)| PROFILE_PREFIXES.contains(start));
        match (named.starts_with("arn:"), behind_profile) {
            (true, Some((_, behind))) => vec![named.to_owned(), model("*", behind)],
            // Only AWS knows which model is behind an application's own profile.
            (true, None) if named.contains("inference-profile/") => {
                vec![named.to_owned(), model("*", "*")]
            }
            (true, None) => vec![named.to_owned()],
            (false, Some((_, behind))) => vec![profile(id), model("*", behind)],
            (false, None) => vec![model(&self.place.region, id)],
        }
    }

    fn read_settings(&self, agent: Agent) -> Vec<Value> {
        let parameters = SecretId::Parameter(self.names.path("*")).arns(self.place);
        let mut statements = vec![allow(&["ssm:GetParameter"], parameters)];
        if agent.settings.is_own_code() || self.only_for_the_bridge(agent) {
            let secret = SecretId::Secret(self.names.path(MACHINE_SECRET)).arns(self.place);
            statements.push(allow(&["secretsmanager:GetSecretValue"], secret));
        }
        statements
    }

    fn run_code(&self) -> Value {
        let actions = [
            "bedrock-agentcore:StartCodeInterpreterSession",
            "bedrock-agentcore:InvokeCodeInterpreter",
            "bedrock-agentcore:StopCodeInterpreterSession",
        ];
        let (partition, region) = (&self.place.partition, &self.place.region);
        let built_in = format!(
            "arn:{partition}:bedrock-agentcore:{region}:aws:code-interpreter/aws.codeinterpreter.v1"
        );
        allow(&actions, [built_in])
    }
}

fn use_memory(backend: &Backend, memory: &Handle) -> Value {
    let mut actions = vec![
        "bedrock-agentcore:CreateEvent",
        "bedrock-agentcore:ListEvents",
    ];
    if backend.use_long_term_memory {
        actions.push("bedrock-agentcore:RetrieveMemoryRecords");
    }
    // The frameworks' own session managers edit an event by deleting it.
    if backend.is_own_code() {
        actions.extend([
            "bedrock-agentcore:GetEvent",
            "bedrock-agentcore:DeleteEvent",
        ]);
    }
    allow(&actions, [memory.get("arn")])
}
