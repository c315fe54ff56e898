//! The gateway's targets, and the functions behind the ones that corelift deploys.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::agent::Surroundings;
use super::gateway::GatewayAccess;
use super::iam::{WORKLOAD_TOKEN_ACTIONS, allow, extra};
use super::lambda::Lambda;
use super::providers::ProviderKind;
use super::{ApiDescription, Stack, TargetInput, WorkloadId};
use crate::aws::{CodeObject, GatewayTarget, TOOL_LAUNCHER, TargetBackend, TargetCredentials};
use crate::config::Target;
use crate::engine::reference::Handle;
use crate::hint::problem;

const DESCRIPTION: &str = "openapi";

impl Stack<'_> {
    pub(super) fn targets(
        &mut self,
        access: &GatewayAccess,
        around: &Surroundings,
    ) -> Result<Vec<Handle>> {
        let mut targets = Vec::new();
        for (name, input) in &self.inputs.targets {
            let (workload, config) = (WorkloadId::Tool(name.clone()), &input.config);
            let backend = self.target_backend(&workload, input, around)?;
            let target = GatewayTarget {
                gateway_id: access.gateway.when_ready("id"),
                name: name.clone(),
                credentials: match (&backend, &config.agent) {
                    (TargetBackend::Lambda { .. }, _) => TargetCredentials::Iam { service: None },
                    (_, Some(_)) => TargetCredentials::Oauth {
                        provider_arn: self.gateway_provider_arn(),
                        scopes: access.scopes.clone(),
                    },
                    (_, None) => self.credentials(config),
                },
                backend,
                pass_user: config.pass_user,
                pass_session: config.agent.is_some(),
            };
            let target = self.add(workload.address().child("target"), target)?;
            // AWS tries the role's permissions, and lists a server's tools, when it creates a target.
            let slot = config
                .agent
                .as_ref()
                .and_then(|it| self.agents[it].slot.as_ref());
            let server = slot.map(|(_, endpoint)| endpoint);
            let provider = config.agent.as_ref().map(|_| &access.provider);
            for earlier in access.role.iter().chain(server).chain(provider) {
                self.graph.order(&target, earlier);
            }
            targets.push(target);
        }
        Ok(targets)
    }

    fn target_backend(
        &mut self,
        workload: &WorkloadId,
        input: &TargetInput,
        around: &Surroundings,
    ) -> Result<TargetBackend> {
        let (config, bucket) = (&input.config, &around.bucket);
        if let Some(agent) = &config.agent {
            let url = self.gateway_route(agent);
            return Ok(TargetBackend::McpServer { url });
        }
        let function_arn = match (&config.function_arn, &config.mcp_url) {
            _ if config.is_built() => {
                let links = self.links(workload, &config.stores, &config.environment)?;
                let mut environment = links.variables;
                if config.pass_user {
                    let variables = around.sign_in.token_variables();
                    environment.extend(variables.map(|(name, value)| (name.into(), value)));
                }
                let lambda = Lambda {
                    workload,
                    handler: TOOL_LAUNCHER,
                    memory_mb: config.memory_mb.unwrap_or(256),
                    timeout_seconds: config.timeout_seconds.unwrap_or(60),
                    environment,
                    existing_role: self.config.roles.tools.as_ref(),
                    statements: extra(&config.iam_statements)
                        .chain(links.statements)
                        .collect(),
                };
                self.lambda(bucket, lambda)?.when_ready("arn")
            }
            (Some(arn), _) => arn.clone(),
            (_, Some(url)) => return self.mcp_server(workload, url),
            _ => return self.open_api(workload, input, bucket),
        };
        Ok(TargetBackend::Lambda {
            function_arn,
            tools: input.tools.clone(),
        })
    }

    fn mcp_server(&self, workload: &WorkloadId, url: &str) -> Result<TargetBackend> {
        let url = match url.strip_prefix("http://") {
            None => url.to_owned(),
            // The API takes only `https`, so a local stack's gateway is told in the fragment.
            Some(rest) if self.inputs.mode.is_local() => format!("https://{rest}#plain-http"),
            Some(_) => {
                return Err(problem(
                    format!(
                        "the `mcp_url` of the {workload} is on this machine, which AWS cannot reach"
                    ),
                    "use --local, or give it an https:// URL in the environment that goes to AWS",
                ));
            }
        };
        Ok(TargetBackend::McpServer { url })
    }

    fn open_api(
        &mut self,
        workload: &WorkloadId,
        input: &TargetInput,
        bucket: &Handle,
    ) -> Result<TargetBackend> {
        let (document, s3_uri) = match input.openapi.clone() {
            None => Default::default(),
            Some(ApiDescription::Inline(document)) => (document, None),
            Some(ApiDescription::Stored { hash, extension }) => {
                let address = workload.address().child(DESCRIPTION);
                let object = CodeObject {
                    bucket: bucket.get("name"),
                    name: format!("{DESCRIPTION}/{}", workload.address().hyphenated()),
                    source_hash: hash,
                    extension: Some(extension.into()),
                };
                let object = self.add(address, object)?;
                let uri = format!("s3://{}/{}", object.get("bucket"), object.get("key"));
                (String::new(), Some(uri))
            }
        };
        Ok(TargetBackend::OpenApi { document, s3_uri })
    }

    fn credentials(&self, target: &Target) -> TargetCredentials {
        match (&target.api_key, &target.oauth) {
            (Some(key), _) => TargetCredentials::ApiKey {
                provider_arn: self.provider_arn(ProviderKind::ApiKey, &key.provider.0),
                location: if key.query.is_some() {
                    "QUERY_PARAMETER"
                } else {
                    "HEADER"
                }
                .into(),
                parameter: (key.query.clone().or(key.header.clone())).unwrap_or("X-API-Key".into()),
                prefix: key.prefix.clone(),
            },
            (_, Some(oauth)) => TargetCredentials::Oauth {
                provider_arn: self.provider_arn(ProviderKind::Oauth, &oauth.provider.0),
                scopes: oauth.scopes.clone(),
            },
            _ => TargetCredentials::None,
        }
    }

    /// The statements of the gateway's role.
    pub(super) fn reach_targets(&self) -> Vec<Value> {
        let targets = || self.inputs.targets.values().map(|input| &input.config);
        // One pattern for the stack's own functions: a hundred ARNs would not fit in a policy.
        let own = self
            .place
            .arn("lambda", &format!("function:{}", self.names.of("tool-*")));
        let existing = targets().filter_map(|target| target.function_arn.clone());
        let functions = [own].into_iter().chain(existing.unique());
        let mut statements = vec![allow(&["lambda:InvokeFunction"], functions)];
        let mut descriptions = self.inputs.targets.values().map(|input| &input.openapi);
        if descriptions.any(|it| matches!(it, Some(ApiDescription::Stored { .. }))) {
            let bucket = super::bucket(self.config, self.names, self.place).name;
            let objects = self.place.s3_arn(&format!("{bucket}/code/{DESCRIPTION}/*"));
            statements.push(allow(&["s3:GetObject"], [objects]));
        }
        let (mut keys, mut tokens) = (Vec::new(), Vec::new());
        for credentials in targets().map(|target| self.credentials(target)) {
            match credentials {
                TargetCredentials::ApiKey { provider_arn, .. } => keys.push(provider_arn),
                TargetCredentials::Oauth { provider_arn, .. } => tokens.push(provider_arn),
                _ => {}
            }
        }
        if targets().any(|target| target.agent.is_some()) {
            tokens.push(self.gateway_provider_arn());
        }
        let identity = std::slice::from_ref(&self.names.slug);
        if !(keys.is_empty() && tokens.is_empty()) {
            statements.push(allow(&WORKLOAD_TOKEN_ACTIONS, self.identity_arns(identity)));
        }
        for (kind, providers) in [(ProviderKind::ApiKey, keys), (ProviderKind::Oauth, tokens)] {
            let providers = providers.into_iter().unique().collect_vec();
            statements.extend(self.use_providers(identity, kind, &providers));
        }
        statements
    }
}
