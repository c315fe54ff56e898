"""Lists an account's resources with boto3, as someone checking up on corelift would."""

from collections.abc import Callable
from typing import Any

AGENTCORE = "bedrock-agentcore-control"
# A parameter that a test makes for a stack to read, and that is not listed.
TEAMS_OWN = "/team/acme-client-secret"

# Kind, service, list call, where the names are in a page, and any arguments that the call needs.
LISTS: list[tuple[str, str, str, str, dict[str, Any]]] = [
    ("amplify app", "amplify", "list_apps", "apps[].name", {}),
    ("rest api", "apigateway", "get_rest_apis", "items[].name", {}),
    ("runtime", AGENTCORE, "list_agent_runtimes", "agentRuntimes[].agentRuntimeName", {}),
    ("gateway", AGENTCORE, "list_gateways", "items[].name", {}),
    ("memory", AGENTCORE, "list_memories", "memories[].id", {}),
    ("oauth2 provider", AGENTCORE, "list_oauth2_credential_providers", "credentialProviders[].name", {}),
    ("workload identity", AGENTCORE, "list_workload_identities", "workloadIdentities[].name", {}),
    ("user pool", "cognito-idp", "list_user_pools", "UserPools[].Name", {"MaxResults": 60}),
    ("table", "dynamodb", "list_tables", "TableNames[]", {}),
    ("security group", "ec2", "describe_security_groups", "SecurityGroups[].GroupName", {}),
    ("repository", "ecr", "describe_repositories", "repositories[].repositoryName", {}),
    ("role", "iam", "list_roles", "Roles[].RoleName", {}),
    ("policy", "iam", "list_policies", "Policies[].PolicyName", {"Scope": "Local"}),
    ("function", "lambda", "list_functions", "Functions[].FunctionName", {}),
    ("log group", "logs", "describe_log_groups", "logGroups[].logGroupName", {}),
    ("bucket", "s3", "list_buckets", "Buckets[].Name", {}),
    ("schedule", "scheduler", "list_schedules", "Schedules[].Name", {}),
    ("secret", "secretsmanager", "list_secrets", "SecretList[].Name", {"IncludePlannedDeletion": True}),
    ("parameter", "ssm", "describe_parameters", "Parameters[].Name", {}),
]


def everything(client: Callable[[str], Any]) -> list[str]:
    return sorted(
        f"{kind}: {name}"
        for kind, service, call, names, arguments in LISTS
        for name in client(service).get_paginator(call).paginate(**arguments).search(names)
        if name not in (None, TEAMS_OWN)
    )
