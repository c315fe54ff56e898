"""What somebody in the console might do to each kind of resource."""

import io
import json
import zipfile
from contextlib import suppress

import httpx

from support.emulator import policy

ELSEWHERE = "https://elsewhere.example.com"


def _resend(client, operation, current, **changes):
    """For the calls that reset whatever they are not sent."""
    model = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[operation])
    kept = {key: value for key, value in current.items() if key in model.input_shape.members}
    getattr(client, operation)(**(kept | changes))


def _zip(name, text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        entry = zipfile.ZipInfo(name)
        entry.external_attr = 0o644 << 16
        archive.writestr(entry, text)
    return buffer.getvalue()


def _lambda(aws):
    return getattr(aws, "lambda")


def _pool(it):
    return {"UserPoolId": it["pool_id"]}


def edit_pool(aws, it, **changes):
    now = aws.cognito.describe_user_pool(UserPoolId=it["id"])["UserPool"]
    now["AdminCreateUserConfig"].pop("UnusedAccountValidityDays", None)
    _resend(aws.cognito, "update_user_pool", now, UserPoolId=it["id"], **changes)


def edit_client(aws, it, **changes):
    now = aws.cognito.describe_user_pool_client(**_pool(it), ClientId=it["id"])["UserPoolClient"]
    _resend(aws.cognito, "update_user_pool_client", now, **changes)


def edit_server(aws, it, **changes):
    now = aws.cognito.describe_resource_server(**_pool(it), Identifier=it["identifier"])["ResourceServer"]
    _resend(aws.cognito, "update_resource_server", now, **changes)


def edit_runtime(aws, it, **changes):
    _resend(
        aws.agentcore,
        "update_agent_runtime",
        aws.agentcore.get_agent_runtime(agentRuntimeId=it["id"]),
        **changes,
    )


def edit_gateway(aws, it, **changes):
    gateway = {"gatewayIdentifier": it["id"]}
    _resend(aws.agentcore, "update_gateway", aws.agentcore.get_gateway(**gateway), **gateway, **changes)


def edit_target(aws, it, **changes):
    target = {"gatewayIdentifier": it["gateway_id"], "targetId": it["id"]}
    _resend(
        aws.agentcore,
        "update_gateway_target",
        aws.agentcore.get_gateway_target(**target),
        **target,
        **changes,
    )


def edit_schedule(aws, it, **changes):
    _resend(aws.scheduler, "update_schedule", aws.scheduler.get_schedule(Name=it["name"]), **changes)


def _edit_identity_provider(aws, it, **details):
    provider = _pool(it) | {"ProviderName": it["name"]}
    now = aws.cognito.describe_identity_provider(**provider)["IdentityProvider"]
    aws.cognito.update_identity_provider(**provider, ProviderDetails=now["ProviderDetails"] | details)


def _catch_all(aws, it):
    resources = aws.apigateway.get_resources(restApiId=it["id"])["items"]
    (id,) = (resource["id"] for resource in resources if resource["path"] != "/")
    return {"restApiId": it["id"], "resourceId": id, "httpMethod": "ANY"}


def _open_api(aws, it):
    aws.apigateway.delete_method(**_catch_all(aws, it))
    aws.apigateway.put_method(**_catch_all(aws, it), authorizationType="NONE")
    aws.apigateway.delete_gateway_response(restApiId=it["id"], responseType="DEFAULT_4XX")


def _change_function(aws, it):
    _lambda(aws).update_function_configuration(
        FunctionName=it["name"], Timeout=7, Environment={"Variables": {"OTHER": "x"}}
    )
    _lambda(aws).update_function_code(FunctionName=it["name"], ZipFile=_zip("index.js", "0"))


def _change_role(aws, it):
    anything = [{"Effect": "Allow", "Action": "*", "Resource": "*"}]
    aws.iam.put_role_policy(RoleName=it["name"], PolicyName="corelift", PolicyDocument=policy(anything))
    trust = it["trust"]["Statement"] + [
        {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
    ]
    aws.iam.update_assume_role_policy(RoleName=it["name"], PolicyDocument=policy(trust))


def _change_permission(aws, it):
    statement = {"FunctionName": it["function_name"], "StatementId": it["statement_id"]}
    _lambda(aws).remove_permission(**statement)
    _lambda(aws).add_permission(**statement, Action="lambda:InvokeFunction", Principal="sns.amazonaws.com")


def _change_provider(aws, it):
    custom = {
        "oauthDiscovery": {"discoveryUrl": it["discovery_url"]},
        "clientId": "other",
        "clientSecret": "x",
    }
    aws.agentcore.update_oauth2_credential_provider(
        name=it["name"],
        credentialProviderVendor="CustomOauth2",
        oauth2ProviderConfigInput={"customOauth2ProviderConfig": custom},
    )


def _change_memory(aws, it):
    strategy = aws.agentcore.get_memory(memoryId=it["id"])["memory"]["strategies"][0]
    moved = {"memoryStrategyId": strategy["strategyId"], "namespaceTemplates": ["/all/{actorId}"]}
    aws.agentcore.update_memory(
        memoryId=it["id"], eventExpiryDuration=7, memoryStrategies={"modifyMemoryStrategies": [moved]}
    )


def _change_target(aws, it):
    tools = [{"name": "other", "description": "Another.", "inputSchema": {"type": "object"}}]
    backend = {"lambdaArn": it["backend"]["function_arn"], "toolSchema": {"inlinePayload": tools}}
    edit_target(aws, it, targetConfiguration={"mcp": {"lambda": backend}})


def _upload_site(aws, it):
    branch = {"appId": it["app_id"], "branchName": it["branch"]}
    job = aws.amplify.create_deployment(**branch)
    httpx.put(job["zipUploadUrl"], content=_zip("index.html", "defaced"), trust_env=False).raise_for_status()
    aws.amplify.start_deployment(**branch, jobId=job["jobId"])


def edit_runtime_policy(aws, it, change):
    owner = {"resourceArn": it["resource_arn"]}
    statements = json.loads(aws.agentcore.get_resource_policy(**owner)["policy"])["Statement"]
    aws.agentcore.put_resource_policy(**owner, policy=policy(change(statements)))


def _deny_only_in_a_vpc(statements):
    condition = {"Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}
    return [one | condition if one["Sid"] == "CoreliftDeny" else one for one in statements]


def _deny_the_agent_card(statements):
    ours = {"Sid": "Ours", "Effect": "Deny", "Action": "bedrock-agentcore:GetAgentCard"}
    return [*statements, statements[0] | ours]


def _authorizer(it):
    jwt = {"discoveryUrl": it["authorizer"]["discovery_url"], "allowedClients": ["other"]}
    return {"authorizerConfiguration": {"customJWTAuthorizer": jwt}}


# Changes to settings that corelift manages, besides tags.
CHANGE_MANAGED = {
    "alias": lambda aws, it: _lambda(aws).update_alias(
        FunctionName=it["function_name"], Name="live", FunctionVersion="$LATEST"
    ),
    "amplify_app": lambda aws, it: aws.amplify.update_app(
        appId=it["id"],
        customRules=[
            rule
            for rule in aws.amplify.get_app(appId=it["id"])["app"]["customRules"]
            if rule["status"] != "200"
        ],
    ),
    "amplify_domain": lambda aws, it: aws.amplify.update_domain_association(
        appId=it["app_id"], domainName=it["name"], subDomainSettings=[{"prefix": "www", "branchName": "main"}]
    ),
    "app_client": lambda aws, it: edit_client(aws, it, ExplicitAuthFlows=["ALLOW_ADMIN_USER_PASSWORD_AUTH"]),
    "client_secret_copy": lambda aws, it: aws.secretsmanager.put_secret_value(
        SecretId=it["name"], SecretString="x"
    ),
    "code_object": lambda aws, it: aws.s3.put_object(Bucket=it["bucket"], Key=it["key"], Body=b"x"),
    "function": _change_function,
    "gateway": lambda aws, it: edit_gateway(aws, it, **_authorizer(it)),
    "gateway_target": _change_target,
    "identity_provider": lambda aws, it: _edit_identity_provider(
        aws, it, client_id="other", client_secret="x"
    ),
    "log_group": lambda aws, it: aws.logs.put_retention_policy(logGroupName=it["name"], retentionInDays=1),
    "memory": _change_memory,
    "oauth_provider": _change_provider,
    "parameter": lambda aws, it: aws.ssm.put_parameter(Name=it["name"], Value=ELSEWHERE, Overwrite=True),
    "permission": _change_permission,
    "resource_server": lambda aws, it: edit_server(
        aws, it, Scopes=[{"ScopeName": name, "ScopeDescription": "x"} for name in it["scopes"]]
    ),
    "rest_api": _open_api,
    "role": _change_role,
    "runtime": lambda aws, it: edit_runtime(aws, it, environmentVariables={"OTHER": "x"}, **_authorizer(it)),
    "runtime_policy": lambda aws, it: edit_runtime_policy(aws, it, _deny_only_in_a_vpc),
    "schedule": lambda aws, it: edit_schedule(aws, it, ScheduleExpression="rate(1 day)"),
    "site_content": _upload_site,
    "table": lambda aws, it: aws.dynamodb.update_time_to_live(
        TableName=it["name"], TimeToLiveSpecification={"Enabled": False, "AttributeName": it["ttl_attribute"]}
    ),
    "user_pool": lambda aws, it: edit_pool(
        aws, it, AdminCreateUserConfig={"AllowAdminCreateUserOnly": False}
    ),
    "user_pool_domain": lambda aws, it: aws.cognito.update_user_pool_domain(
        **_pool(it), Domain=it["prefix"], ManagedLoginVersion=1
    ),
}


def _tune_app(aws, it):
    rules = aws.amplify.get_app(appId=it["id"])["app"]["customRules"]
    redirect = {"source": "/old", "target": "/new", "status": "301"}
    aws.amplify.update_app(appId=it["id"], description="ours", customRules=[redirect, *rules])


def _tune_role(aws, it):
    statements = [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}]
    aws.iam.put_role_policy(RoleName=it["name"], PolicyName="ours", PolicyDocument=policy(statements))


# Changes to settings that are the team's own.
CHANGE_UNMANAGED = {
    "amplify_app": _tune_app,
    "app_client": lambda aws, it: edit_client(aws, it, AccessTokenValidity=2, AuthSessionValidity=9),
    "client_secret_copy": lambda aws, it: aws.secretsmanager.update_secret(
        SecretId=it["name"], Description="ours"
    ),
    "function": lambda aws, it: _lambda(aws).update_function_configuration(
        FunctionName=it["name"],
        Description="ours",
        LoggingConfig={"LogGroup": it["log_group"], "LogFormat": "JSON"},
    ),
    "gateway": lambda aws, it: edit_gateway(aws, it, description="ours", exceptionLevel="DEBUG"),
    "gateway_target": lambda aws, it: edit_target(
        aws, it, description="ours", metadataConfiguration={"allowedRequestHeaders": ["x-tenant"]}
    ),
    "identity_provider": lambda aws, it: _edit_identity_provider(aws, it, authorize_scopes="openid email"),
    "memory": lambda aws, it: aws.agentcore.update_memory(
        memoryId=it["id"],
        description="ours",
        memoryStrategies={"addMemoryStrategies": [{"summaryMemoryStrategy": {"name": "ours"}}]},
    ),
    "parameter": lambda aws, it: aws.ssm.put_parameter(
        Name=it["name"], Value=it["value"], Description="ours", Overwrite=True
    ),
    "permission": lambda aws, it: _lambda(aws).add_permission(
        FunctionName=it["function_name"],
        StatementId="ours",
        Action="lambda:InvokeFunction",
        Principal="sns.amazonaws.com",
    ),
    "resource_server": lambda aws, it: edit_server(aws, it, Name="ours"),
    "rest_api": lambda aws, it: aws.apigateway.update_rest_api(
        restApiId=it["id"], patchOperations=[{"op": "replace", "path": "/description", "value": "ours"}]
    ),
    "role": _tune_role,
    "runtime": lambda aws, it: edit_runtime(
        aws,
        it,
        description="ours",
        lifecycleConfiguration={"idleRuntimeSessionTimeout": 120, "maxLifetime": 600},
    ),
    "runtime_policy": lambda aws, it: edit_runtime_policy(aws, it, _deny_the_agent_card),
    "schedule": lambda aws, it: edit_schedule(
        aws, it, State="DISABLED", ScheduleExpressionTimezone="Europe/Paris"
    ),
    "user_group": lambda aws, it: aws.cognito.update_group(**_pool(it), GroupName=it["name"], Precedence=1),
    "user_pool": lambda aws, it: edit_pool(aws, it, Policies={"PasswordPolicy": {"MinimumLength": 20}}),
}


def _delete_role(aws, it):
    aws.iam.delete_role_policy(RoleName=it["name"], PolicyName="corelift")
    aws.iam.delete_role(RoleName=it["name"])


def _delete_gateway(aws, it):
    for target in aws.agentcore.list_gateway_targets(gatewayIdentifier=it["id"])["items"]:
        aws.agentcore.delete_gateway_target(gatewayIdentifier=it["id"], targetId=target["targetId"])
    aws.agentcore.delete_gateway(gatewayIdentifier=it["id"])


def _delete_pool(aws, it):
    domain = aws.cognito.describe_user_pool(UserPoolId=it["id"])["UserPool"]["Domain"]
    aws.cognito.delete_user_pool_domain(UserPoolId=it["id"], Domain=domain)
    aws.cognito.delete_user_pool(UserPoolId=it["id"])


def _delete_runtime_policy(aws, it):
    # It may have gone with its runtime.
    with suppress(aws.agentcore.exceptions.ResourceNotFoundException):
        aws.agentcore.delete_resource_policy(resourceArn=it["resource_arn"])


def _delete_bucket(aws, it):
    for stored in aws.s3.list_objects_v2(Bucket=it["name"])["Contents"]:
        aws.s3.delete_object(Bucket=it["name"], Key=stored["Key"])
    aws.s3.delete_bucket(Bucket=it["name"])


# A site's content goes only with its branch, and a removed user is not invited again.
DELETE = {
    "alias": lambda aws, it: _lambda(aws).delete_alias(FunctionName=it["function_name"], Name="live"),
    "amplify_app": lambda aws, it: aws.amplify.delete_app(appId=it["id"]),
    "amplify_branch": lambda aws, it: aws.amplify.delete_branch(appId=it["app_id"], branchName=it["name"]),
    "amplify_domain": lambda aws, it: aws.amplify.delete_domain_association(
        appId=it["app_id"], domainName=it["name"]
    ),
    "app_client": lambda aws, it: aws.cognito.delete_user_pool_client(**_pool(it), ClientId=it["id"]),
    "client_secret_copy": lambda aws, it: aws.secretsmanager.delete_secret(SecretId=it["name"]),
    "code_object": lambda aws, it: aws.s3.delete_object(Bucket=it["bucket"], Key=it["key"]),
    "function": lambda aws, it: _lambda(aws).delete_function(FunctionName=it["name"]),
    "gateway": _delete_gateway,
    "gateway_target": lambda aws, it: aws.agentcore.delete_gateway_target(
        gatewayIdentifier=it["gateway_id"], targetId=it["id"]
    ),
    "identity_provider": lambda aws, it: aws.cognito.delete_identity_provider(
        **_pool(it), ProviderName=it["name"]
    ),
    "image": lambda aws, it: aws.ecr.batch_delete_image(
        repositoryName=it["repository"], imageIds=[{"imageDigest": it["digest"]}]
    ),
    "log_group": lambda aws, it: aws.logs.delete_log_group(logGroupName=it["name"]),
    "login_branding": lambda aws, it: aws.cognito.delete_managed_login_branding(
        **_pool(it), ManagedLoginBrandingId=it["id"]
    ),
    "memory": lambda aws, it: aws.agentcore.delete_memory(memoryId=it["id"]),
    "oauth_provider": lambda aws, it: aws.agentcore.delete_oauth2_credential_provider(name=it["name"]),
    "parameter": lambda aws, it: aws.ssm.delete_parameter(Name=it["name"]),
    "permission": lambda aws, it: _lambda(aws).remove_permission(
        FunctionName=it["function_name"], StatementId=it["statement_id"]
    ),
    "repository": lambda aws, it: aws.ecr.delete_repository(repositoryName=it["name"], force=True),
    "resource_server": lambda aws, it: aws.cognito.delete_resource_server(
        **_pool(it), Identifier=it["identifier"]
    ),
    "rest_api": lambda aws, it: aws.apigateway.delete_rest_api(restApiId=it["id"]),
    "role": _delete_role,
    "runtime_endpoint": lambda aws, it: aws.agentcore.delete_agent_runtime_endpoint(
        agentRuntimeId=it["runtime_id"], endpointName=it["name"]
    ),
    "runtime": lambda aws, it: aws.agentcore.delete_agent_runtime(agentRuntimeId=it["id"]),
    "runtime_policy": _delete_runtime_policy,
    "schedule": lambda aws, it: aws.scheduler.delete_schedule(Name=it["name"]),
    "security_group": lambda aws, it: aws.ec2.delete_security_group(GroupId=it["id"]),
    "state_bucket": _delete_bucket,
    "table": lambda aws, it: aws.dynamodb.delete_table(TableName=it["name"]),
    "user_group": lambda aws, it: aws.cognito.delete_group(**_pool(it), GroupName=it["name"]),
    "user_pool": _delete_pool,
    "user_pool_domain": lambda aws, it: aws.cognito.delete_user_pool_domain(**_pool(it), Domain=it["prefix"]),
}


def meddle(aws, resources, table):
    """Applies the table to each resource of a kind in it, and gives their ids."""
    chosen = {id: it for id, it in resources.items() if it["kind"] in table}
    # Roles come last, as the other changes need them as they are. Children go before their parents.
    order = {"runtime_policy": -2, "permission": -2, "runtime_endpoint": -1, "role": 1}
    for it in sorted(chosen.values(), key=lambda it: order.get(it["kind"], 0)):
        table[it["kind"]](aws, it)
    return set(chosen)
