//! The bridge: its function, its table, and the REST API in front of it.

use anyhow::Result;

use super::agent::Surroundings;
use super::frontend::Site;
use super::gateway::MACHINE_SECRET;
use super::iam::{RoleRequest, allow};
use super::lambda::Lambda;

use super::{DEV_PORT, Stack, WorkloadId, address};
use crate::aws::{Permission, RestApi, Schedule, Table, TableProtection};
use crate::engine::reference::Handle;

/// The longest that Lambda and a streaming API allow.
const RUN_SECONDS: i32 = 900;
pub const ALLOWED_ORIGINS: &str = "ALLOWED_ORIGINS";
const BRIDGE: WorkloadId = WorkloadId::Bridge;
const TABLE_ACTIONS: [&str; 6] = [
    "dynamodb:GetItem",
    "dynamodb:PutItem",
    "dynamodb:UpdateItem",
    "dynamodb:DeleteItem",
    "dynamodb:Query",
    "dynamodb:BatchWriteItem",
];
/// For erasing a deleted thread.
const MEMORY_ACTIONS: [&str; 4] = [
    "bedrock-agentcore:ListEvents",
    "bedrock-agentcore:DeleteEvent",
    "bedrock-agentcore:ListMemoryRecords",
    "bedrock-agentcore:BatchDeleteMemoryRecords",
];

impl Stack<'_> {
    /// Gives the URL that a CopilotKit frontend takes.
    pub(super) fn bridge(&mut self, around: &Surroundings, site: Option<&Site>) -> Result<String> {
        let Surroundings {
            bucket,
            sign_in,
            memory,
            ..
        } = around;
        let (settings, limits) = (&self.config.bridge, &self.config.limits);
        let mut tags = self.tags();
        tags.insert(
            Table::RETENTION_TAG.into(),
            settings.retention_days.to_string(),
        );
        let table = Table {
            name: self.names.of("conversations"),
            partition_key: "pk".into(),
            sort_key: "sk".into(),
            ttl_attribute: "expiresAt".into(),
            retention_days: Some(settings.retention_days),
            protection: TableProtection::new(self.config.is_protected()),
            tags,
        };
        let table = self.add(BRIDGE.address().child("table"), table)?;
        let mut origins: Vec<String> = site.iter().map(|site| site.branch.get("origin")).collect();
        origins.extend(site.and_then(|site| site.domain_origin.clone()));
        origins.extend(settings.allowed_origins.iter().cloned());
        if origins.is_empty() {
            origins.push(format!("http://localhost:{DEV_PORT}"));
        }
        let mut environment = vec![
            ("TABLE_NAME", table.get("name")),
            (ALLOWED_ORIGINS, origins.join(",")),
            ("RETENTION_DAYS", settings.retention_days.to_string()),
            ("CONCURRENT_RUNS", limits.concurrent_runs.to_string()),
            ("RUNS_PER_DAY", limits.runs_per_day.to_string()),
            ("COPILOTKIT_TELEMETRY_DISABLED", "true".into()),
        ];
        let mut statements = vec![allow(&TABLE_ACTIONS, [table.get("arn")])];
        if let Some(memory) = memory {
            environment.push(("MEMORY_ID", memory.get("id")));
            statements.push(allow(&MEMORY_ACTIONS, [memory.get("arn")]));
        }
        if self.inputs.mode.borrowed().is_none() {
            // It signs its calls with this, so that the agent can refuse a user who comes directly.
            let name = self.names.path(MACHINE_SECRET);
            let arn = self
                .place
                .arn("secretsmanager", &format!("secret:{name}-??????"));
            environment.push(("BRIDGE_KEY_SECRET", name));
            statements.push(allow(&["secretsmanager:GetSecretValue"], [arn]));
        }
        environment.extend(sign_in.token_variables());
        environment.extend(self.bridge_routes()?);
        let lambda = Lambda {
            workload: &BRIDGE,
            handler: "index.handler",
            memory_mb: 1024,
            timeout_seconds: RUN_SECONDS,
            environment: environment
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .collect(),
            existing_role: self.config.roles.bridge.as_ref(),
            statements,
        };
        let function = self.lambda(bucket, lambda)?;
        let api = RestApi {
            name: self.names.of("bridge"),
            stage: "prod".into(),
            function_arn: function.get("arn"),
            user_pool_arn: sign_in.pool_arn.clone(),
            // A browser's token, a password sign-in's, and the operator's.
            scopes: vec![
                "openid".into(),
                "aws.cognito.signin.user.admin".into(),
                sign_in.operator_scope.clone(),
            ],
            // API Gateway's own errors can name only one origin, and hold nothing private.
            allowed_origin: match origins.as_slice() {
                [only] => only.clone(),
                _ => "*".into(),
            },
            timeout_seconds: RUN_SECONDS,
            requests_per_second: Some(limits.requests_per_second),
            tags: self.tags(),
        };
        let api = self.add(address::API, api)?;
        let permission = Permission {
            function_name: function.when_ready("name"),
            statement_id: "api-gateway".into(),
            principal: "apigateway.amazonaws.com".into(),
            source_arn: api.get("source_arn"),
        };
        self.add(
            BRIDGE.address().child("alias").child("permission"),
            permission,
        )?;
        if settings.keep_warm {
            self.keep_warm(&function)?;
        }
        let url = api.get("url") + "/copilotkit";
        self.output("bridge_url", url.clone());
        Ok(url)
    }

    fn keep_warm(&mut self, function: &Handle) -> Result<Handle> {
        let warmer = BRIDGE.address().child("warmer");
        let role = self.role(RoleRequest {
            owner: &warmer,
            existing: self.config.roles.scheduler.as_ref(),
            service: "scheduler",
            trust_condition: Some(self.only_for_this_account()),
            statements: vec![allow(&["lambda:InvokeFunction"], [function.get("arn")])],
        })?;
        let schedule = Schedule {
            name: self.names.of("keep-warm"),
            owner: self.names.owner.clone(),
            expression: "rate(5 minutes)".into(),
            function_arn: function.get("arn"),
            role_arn: role.arn,
            input: r#"{"warm":true}"#.into(),
        };
        self.add(warmer.child("schedule"), schedule)
    }
}
