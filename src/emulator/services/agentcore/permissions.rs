//! What IAM is asked for each operation, the actions that AWS takes on the caller's behalf included.

use super::identity::{DIRECTORY, Provider, VAULT, workloads};
use super::resources::variant;
use super::{PRINCIPAL, SERVICE, code_interpreter, memory};
use crate::emulator::{Call, Fields, Permission};

const IDENTITY_SERVICE: &str = "runtime-identity.bedrock-agentcore.amazonaws.com";

pub fn permissions(call: &Call) -> Vec<Permission> {
    let arn = |path: &str| call.arn(SERVICE, path);
    let need = |action: &str, path: &str| Permission::new(format!("{SERVICE}:{action}"), arn(path));
    let identity = |action: &str, name: &str| {
        [
            need(action, DIRECTORY),
            need(action, &workloads::path(name)),
        ]
    };
    let paths = subjects(call);
    let mut needed: Vec<Permission> = paths
        .iter()
        .map(|path| need(call.operation, path))
        .collect();
    if paths.is_empty() {
        needed.push(call.on(foreign_subject(call)));
    }
    if call.operation.starts_with("Create") && call.input.has("tags") {
        needed.extend(paths.iter().map(|path| need("TagResource", path)));
    }
    let role = call
        .optional("roleArn")
        .or(call.optional("memoryExecutionRoleArn"));
    needed.extend(role.map(|role| Permission::pass_role(role, PRINCIPAL)));
    let runtime = format!("runtime/{}", call.text("agentRuntimeId"));
    match call.operation {
        "CreateAgentRuntime" => {
            needed.push(need("CreateAgentRuntimeEndpoint", "runtime/*"));
            needed.extend(identity("CreateWorkloadIdentity", "*"));
            let role = format!(
                "arn:aws:iam::{}:role/aws-service-role/{IDENTITY_SERVICE}/AWSServiceRoleForBedrockAgentCoreRuntimeIdentity",
                call.scope.account
            );
            needed.push(
                Permission::new("iam:CreateServiceLinkedRole", role)
                    .when("iam:AWSServiceName", IDENTITY_SERVICE),
            );
        }
        "DeleteAgentRuntime" => {
            needed.push(need("DeleteAgentRuntimeEndpoint", &runtime));
            needed.extend(identity(
                "DeleteWorkloadIdentity",
                call.text("agentRuntimeId"),
            ));
        }
        "CreateGateway" => needed.extend(identity("CreateWorkloadIdentity", "*")),
        "DeleteGateway" => needed.extend(identity(
            "DeleteWorkloadIdentity",
            call.text("gatewayIdentifier"),
        )),
        "CreateOauth2CredentialProvider" | "CreateApiKeyCredentialProvider" => {
            needed.push(need("CreateTokenVault", VAULT))
        }
        "CreateGatewayTarget" | "UpdateGatewayTarget"
            if call.input["targetConfiguration"]["mcp"].has("mcpServer") =>
        {
            needed.extend(
                paths
                    .iter()
                    .map(|path| need("SynchronizeGatewayTargets", path)),
            );
            needed.extend(signing_in_to_server(call));
        }
        "InvokeAgentRuntime" if call.input.has("runtimeUserId") => {
            needed.push(Permission::new(
                format!("{SERVICE}:InvokeAgentRuntimeForUser"),
                foreign_subject(call),
            ));
        }
        _ => {}
    }
    needed
}

/// An MCP server's tools are fetched with the caller's right to the target's credential.
fn signing_in_to_server(call: &Call) -> Vec<Permission> {
    let provider = &call.input["credentialProviderConfigurations"][0]["credentialProvider"];
    let (action, folder, settings) = match variant(provider) {
        ("oauthCredentialProvider", settings) => ("GetResourceOauth2Token", "oauth2", settings),
        ("apiKeyCredentialProvider", settings) => ("GetResourceApiKey", "apikey", settings),
        _ => return Vec::new(),
    };
    let provider = settings.text("providerArn");
    let name = provider.rsplit('/').next().unwrap_or_default();
    let identity = call.arn(SERVICE, workloads::path(call.text("gatewayIdentifier")));
    let secret = format!("secret:bedrock-agentcore-identity!default/{folder}/{name}");
    vec![
        Permission::new(format!("{SERVICE}:GetWorkloadAccessToken"), identity),
        Permission::new(format!("{SERVICE}:{action}"), provider),
        Permission::new(
            "secretsmanager:GetSecretValue",
            call.arn("secretsmanager", secret),
        ),
    ]
}

/// The resources in the caller's own account that the operation is checked against. One that is
/// yet to be created has no id, and is checked as `*`.
fn subjects(call: &Call) -> Vec<String> {
    let operation = call.operation;
    let name = call
        .optional("name")
        .filter(|_| !operation.starts_with("Create"))
        .unwrap_or("*");
    let provider = |kind: Provider, name: &str| vec![VAULT.to_owned(), kind.path(name)];
    match operation {
        "CreateAgentRuntime" => vec!["runtime/*".into()],
        "CreateGateway" => vec!["gateway/*".into()],
        "CreateMemory" => vec!["memory/*".into()],
        "GetTokenVault" => vec![VAULT.into()],
        "GetResourceOauth2Token" => provider(
            Provider::Oauth2,
            call.text("resourceCredentialProviderName"),
        ),
        "GetResourceApiKey" => provider(
            Provider::ApiKey,
            call.text("resourceCredentialProviderName"),
        ),
        _ if operation.contains("Oauth2Credential") => provider(Provider::Oauth2, name),
        _ if operation.contains("ApiKeyCredential") => provider(Provider::ApiKey, name),
        _ if operation.contains("Workload") => vec![
            DIRECTORY.into(),
            workloads::path(call.optional("workloadName").unwrap_or(name)),
        ],
        _ if call.input.has("agentRuntimeId") => {
            let runtime = format!("runtime/{}", call.text("agentRuntimeId"));
            let endpoint = call
                .optional("endpointName")
                .map(|name| format!("{runtime}/runtime-endpoint/{name}"));
            [runtime].into_iter().chain(endpoint).collect()
        }
        _ if call.input.has("gatewayIdentifier") => {
            vec![format!("gateway/{}", call.text("gatewayIdentifier"))]
        }
        _ if call.input.has("memoryId") => vec![memory::path(call)],
        _ => Vec::new(),
    }
}

fn foreign_subject(call: &Call) -> String {
    let interpreter = call
        .optional("codeInterpreterIdentifier")
        .map(|id| code_interpreter::arn(&call.scope, id));
    interpreter.unwrap_or_else(|| {
        call.optional("resourceArn")
            .or(call.optional("agentRuntimeArn"))
            .unwrap_or("*")
            .to_owned()
    })
}
