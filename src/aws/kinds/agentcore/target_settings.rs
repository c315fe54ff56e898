//! What a gateway target calls and how it signs in there, to and from the API's form.

use anyhow::bail;
use aws_sdk_bedrockagentcorecontrol::types::{
    self, ApiSchemaConfiguration, CredentialProvider, CredentialProviderConfiguration,
    CredentialProviderType, GatewayApiKeyCredentialProvider, IamCredentialProvider,
    McpLambdaTargetConfiguration, McpServerTargetConfiguration, McpTargetConfiguration as Mcp,
    OAuthCredentialProvider, TargetConfiguration,
};

use super::GatewayTool;
use crate::aws::kinds::prelude::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TargetBackend {
    Lambda {
        function_arn: String,
        tools: Vec<GatewayTool>,
    },
    McpServer {
        url: String,
    },
    OpenApi {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        document: String,
        /// Where a large document is instead.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        s3_uri: Option<String>,
    },
    /// Set outside corelift.
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TargetCredentials {
    None,
    /// The gateway's role. A target that is not a function names the service to sign for.
    Iam {
        service: Option<String>,
    },
    ApiKey {
        provider_arn: String,
        /// `HEADER` or `QUERY_PARAMETER`.
        location: String,
        parameter: String,
        prefix: Option<String>,
    },
    Oauth {
        provider_arn: String,
        scopes: Vec<String>,
    },
}

impl TargetBackend {
    pub(super) fn of(live: Option<&TargetConfiguration>) -> Self {
        match live.and_then(|live| live.as_mcp().ok()) {
            Some(Mcp::Lambda(lambda)) => {
                let tools = lambda
                    .tool_schema()
                    .and_then(|schema| schema.as_inline_payload().ok());
                let tools = tools
                    .into_iter()
                    .flatten()
                    .filter_map(GatewayTool::of)
                    .collect();
                Self::Lambda {
                    function_arn: lambda.lambda_arn.clone(),
                    tools,
                }
            }
            Some(Mcp::McpServer(server)) => Self::McpServer {
                url: server.endpoint.clone(),
            },
            Some(Mcp::OpenApiSchema(schema)) => Self::OpenApi {
                document: text(schema.as_inline_payload().ok()),
                s3_uri: schema.as_s3().ok().and_then(|place| place.uri.clone()),
            },
            _ => Self::Other,
        }
    }

    /// Keeps the other settings of the `live` target.
    pub(super) fn over(&self, live: Option<&TargetConfiguration>) -> Result<TargetConfiguration> {
        Ok(TargetConfiguration::Mcp(
            match (self, live.and_then(|live| live.as_mcp().ok())) {
                (
                    Self::Lambda {
                        function_arn,
                        tools,
                    },
                    _,
                ) => {
                    let schema = types::ToolSchema::InlinePayload(
                        tools
                            .iter()
                            .map(GatewayTool::definition)
                            .collect::<Result<_>>()?,
                    );
                    Mcp::Lambda(
                        McpLambdaTargetConfiguration::builder()
                            .lambda_arn(function_arn)
                            .tool_schema(schema)
                            .build()?,
                    )
                }
                (Self::McpServer { url }, Some(Mcp::McpServer(live))) => {
                    let mut server = live.clone();
                    server.endpoint.clone_from(url);
                    Mcp::McpServer(server)
                }
                (Self::McpServer { url }, _) => Mcp::McpServer(
                    McpServerTargetConfiguration::builder()
                        .endpoint(url)
                        .build()?,
                ),
                (
                    Self::OpenApi {
                        s3_uri: Some(uri), ..
                    },
                    _,
                ) => {
                    let place = types::S3Configuration::builder().uri(uri).build();
                    Mcp::OpenApiSchema(ApiSchemaConfiguration::S3(place))
                }
                (Self::OpenApi { document, .. }, _) => {
                    Mcp::OpenApiSchema(ApiSchemaConfiguration::InlinePayload(document.clone()))
                }
                (Self::Other, _) => bail!("corelift cannot make a target of this type"),
            },
        ))
    }
}

impl TargetCredentials {
    pub(super) fn of(live: Option<&CredentialProviderConfiguration>) -> Self {
        let Some(live) = live else { return Self::None };
        match live.credential_provider() {
            Some(CredentialProvider::ApiKeyCredentialProvider(key)) => Self::ApiKey {
                provider_arn: key.provider_arn.clone(),
                location: key
                    .credential_location()
                    .map_or("HEADER", |location| location.as_str())
                    .into(),
                parameter: text(key.credential_parameter_name()),
                prefix: key
                    .credential_prefix
                    .clone()
                    .filter(|prefix| !prefix.is_empty()),
            },
            Some(CredentialProvider::OauthCredentialProvider(oauth)) => Self::Oauth {
                provider_arn: oauth.provider_arn.clone(),
                scopes: oauth.scopes.clone(),
            },
            Some(CredentialProvider::IamCredentialProvider(iam)) => Self::Iam {
                service: Some(iam.service.clone()),
            },
            _ if live.credential_provider_type == CredentialProviderType::GatewayIamRole => {
                Self::Iam { service: None }
            }
            _ => Self::None,
        }
    }

    /// Keeps `live` credentials that agree with these, and with them their other settings.
    pub(super) fn over(
        &self,
        live: Option<&CredentialProviderConfiguration>,
    ) -> Result<Option<Vec<CredentialProviderConfiguration>>> {
        if let Some(live) = live.filter(|_| Self::of(live) == *self) {
            return Ok(Some(vec![live.clone()]));
        }
        let (kind, provider) = match self {
            Self::None => return Ok(None),
            Self::Iam { service } => {
                let iam = service
                    .as_ref()
                    .map(|service| IamCredentialProvider::builder().service(service).build());
                (
                    CredentialProviderType::GatewayIamRole,
                    iam.transpose()?
                        .map(CredentialProvider::IamCredentialProvider),
                )
            }
            Self::ApiKey {
                provider_arn,
                location,
                parameter,
                prefix,
            } => {
                let key = GatewayApiKeyCredentialProvider::builder()
                    .provider_arn(provider_arn)
                    .credential_location(location.as_str().into())
                    .credential_parameter_name(parameter)
                    .set_credential_prefix(prefix.clone());
                (
                    CredentialProviderType::ApiKey,
                    Some(CredentialProvider::ApiKeyCredentialProvider(key.build()?)),
                )
            }
            Self::Oauth {
                provider_arn,
                scopes,
            } => {
                let oauth = OAuthCredentialProvider::builder()
                    .provider_arn(provider_arn)
                    .set_scopes(Some(scopes.clone()));
                (
                    CredentialProviderType::Oauth,
                    Some(CredentialProvider::OauthCredentialProvider(oauth.build()?)),
                )
            }
        };
        let credentials = CredentialProviderConfiguration::builder().credential_provider_type(kind);
        Ok(Some(vec![
            credentials.set_credential_provider(provider).build()?,
        ]))
    }
}
