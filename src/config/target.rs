//! An entry of `gateway.targets`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Statement, Variable};

/// Exactly one of `source`, `function_arn`, `mcp_url`, `openapi` and `agent`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    /// A folder of Python or Node code, deployed as a Lambda function.
    pub source: Option<String>,
    /// With `source`: the function to call, as `file.function`. Default `handler.handler`.
    #[schemars(pattern(r"^[\w./-]{1,100}\.\w+$"), extend("x-expected" = "file.function, such as handler.handler"))]
    pub handler: Option<String>,
    /// With `source`: the function's variables: text, `{secret: ID}` or `{parameter: NAME}`.
    pub environment: BTreeMap<String, Variable>,
    /// With `source`: the stores that it may use. Each one's name arrives as `STORE_<NAME>`.
    pub stores: Vec<String>,
    /// With `source`: how long a call may take. Default 60.
    #[schemars(range(min = 1, max = 900))]
    pub timeout_seconds: Option<i32>,
    /// With `source`: the function's memory, which also sets its share of a processor. Default 256.
    #[schemars(range(min = 128, max = 10240))]
    pub memory_mb: Option<i32>,
    /// With `source`: added to the policy of the function's role.
    pub iam_statements: Vec<Statement>,
    /// An existing Lambda function.
    #[schemars(pattern(
        r"^arn:aws[a-z-]*:lambda:[a-z0-9-]+:[0-9]{12}:function:[\w.-]+(:[\w$-]+)?$"
    ))]
    #[schemars(extend("x-expected" = "a function's ARN, such as arn:aws:lambda:us-east-1:111122223333:function:orders"))]
    pub function_arn: Option<String>,
    /// The file that describes a function's tools. Default `tools.json` in `source`.
    pub schema: Option<String>,
    /// A remote MCP server. Under `--local` it may be plain HTTP on this machine.
    #[schemars(pattern(
        r"^(https://\S+|http://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?(/[^\s#]*)?)$"
    ))]
    #[schemars(extend("x-expected" = "an https:// URL, as AgentCore demands, or for --local an http://localhost one"))]
    pub mcp_url: Option<String>,
    /// A file with an OpenAPI 3 description; each operation becomes a tool.
    pub openapi: Option<String>,
    /// The name of an MCP server under `agents`.
    pub agent: Option<String>,
    /// Send it the access token of the user who asks, in the header `X-User-Token`.
    pub pass_user: bool,
    pub api_key: Option<ApiKey>,
    pub oauth: Option<Oauth>,
}

impl Target {
    /// Whether corelift builds and deploys its function.
    pub fn is_built(&self) -> bool {
        let elsewhere = [
            &self.function_arn,
            &self.mcp_url,
            &self.openapi,
            &self.agent,
        ];
        elsewhere.into_iter().all(Option::is_none)
    }

    pub fn handler(&self) -> &str {
        self.handler.as_deref().unwrap_or("handler.handler")
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, extend("x-expected" = "the name or ARN of a credential provider in AgentCore Identity"))]
pub struct Provider(
    #[schemars(pattern(
        r"^(arn:aws[a-z-]*:[a-z-]+:[a-z0-9-]+:[0-9]{12}:token-vault/[\w-]+/\w+/)?[\w-]{1,128}$"
    ))]
    pub String,
);

/// With `mcp_url` or `openapi`: send an API key that AgentCore Identity holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApiKey {
    /// The API key provider's name or ARN.
    pub provider: Provider,
    /// The header to send it in. Default `X-API-Key`.
    #[schemars(pattern(r"^[\w-]{1,64}$"), extend("x-expected" = "a header's name"))]
    pub header: Option<String>,
    /// The query parameter to send it in, in place of a header.
    #[schemars(length(max = 64))]
    pub query: Option<String>,
    /// Text to put before the key, such as `Bearer`.
    #[schemars(length(max = 64))]
    pub prefix: Option<String>,
}

/// With `mcp_url` or `openapi`: send a token from an OAuth2 provider in AgentCore Identity.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Oauth {
    /// The OAuth2 provider's name or ARN.
    pub provider: Provider,
    /// The scopes to ask for.
    #[schemars(length(max = 100), inner(length(max = 64)))]
    pub scopes: Vec<String>,
}
