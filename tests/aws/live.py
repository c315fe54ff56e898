"""Each kind of resource as boto3 sees it, so that no test takes corelift's word for the result."""

import json

from aws.stack import Stack

# What any write changes.
VOLATILE = {
    *("ResponseMetadata", "RevisionId", "LastModified", "Version", "VersionId", "VersionStages"),
    *("CreatedDate", "LastModifiedDate", "LastModificationDate", "LastChangedDate", "lastUpdatedTime"),
    *("updatedAt", "lastUpdatedAt", "updateTime", "lastEvaluatedAt", "lastSynchronizedAt"),
    *("agentRuntimeVersion", "activeJobId", "totalNumberOfJobs", "productionBranch", "corelift:content"),
}


def _pool(it):
    return {"UserPoolId": it["pool_id"]}


def _rest_api(aws, it):
    api = {"restApiId": it["id"]}
    return [
        aws.apigateway.get_rest_api(**api),
        aws.apigateway.get_resources(**api, embed=["methods"]),
        aws.apigateway.get_authorizers(**api),
        aws.apigateway.get_gateway_responses(**api, limit=100),
        aws.apigateway.get_stage(**api, stageName=it["stage"]).get("variables"),
    ]


def _role(aws, it):
    names = aws.iam.list_role_policies(RoleName=it["name"])["PolicyNames"]
    policies = [aws.iam.get_role_policy(RoleName=it["name"], PolicyName=name) for name in names]
    return [aws.iam.get_role(RoleName=it["name"]), policies]


def _site(aws, it):
    return aws.emulator.http.get(f"/_site/{it['app_id']}/{it['branch']}/").text


def _endpoint(aws, it):
    now = aws.agentcore.get_agent_runtime_endpoint(agentRuntimeId=it["runtime_id"], endpointName=it["name"])
    return now["status"]


def _alias(aws, it):
    now = getattr(aws, "lambda").get_alias(FunctionName=it["function_name"], Name="live")
    return now["FunctionVersion"] != "$LATEST"


DESCRIBE = {
    "alias": _alias,
    "amplify_app": lambda aws, it: aws.amplify.get_app(appId=it["id"]),
    "amplify_branch": lambda aws, it: aws.amplify.get_branch(appId=it["app_id"], branchName=it["name"]),
    "amplify_domain": lambda aws, it: aws.amplify.get_domain_association(
        appId=it["app_id"], domainName=it["name"]
    )["domainAssociation"]["subDomains"][-1],
    "app_client": lambda aws, it: aws.cognito.describe_user_pool_client(**_pool(it), ClientId=it["id"]),
    "client_secret_copy": lambda aws, it: [
        aws.secretsmanager.get_secret_value(SecretId=it["name"]),
        aws.secretsmanager.describe_secret(SecretId=it["name"]).get("Description"),
    ],
    "code_object": lambda aws, it: aws.s3.head_object(Bucket=it["bucket"], Key=it["key"])["ETag"],
    "function": lambda aws, it: getattr(aws, "lambda").get_function(FunctionName=it["name"])["Configuration"],
    "gateway": lambda aws, it: aws.agentcore.get_gateway(gatewayIdentifier=it["id"]),
    "gateway_target": lambda aws, it: aws.agentcore.get_gateway_target(
        gatewayIdentifier=it["gateway_id"], targetId=it["id"]
    ),
    "identity_provider": lambda aws, it: aws.cognito.describe_identity_provider(
        **_pool(it), ProviderName=it["name"]
    ),
    "image": lambda aws, it: aws.ecr.describe_images(
        repositoryName=it["repository"], imageIds=[{"imageTag": it["source_hash"]}]
    )["imageDetails"][0]["imageDigest"],
    "log_group": lambda aws, it: aws.logs.describe_log_groups(logGroupNamePrefix=it["name"])["logGroups"][0],
    "login_branding": lambda aws, it: aws.cognito.describe_managed_login_branding_by_client(
        **_pool(it), ClientId=it["client_id"]
    ),
    "memory": lambda aws, it: aws.agentcore.get_memory(memoryId=it["id"]),
    "oauth_provider": lambda aws, it: aws.agentcore.get_oauth2_credential_provider(name=it["name"]),
    "parameter": lambda aws, it: [
        aws.ssm.get_parameter(Name=it["name"]),
        [one for one in aws.ssm.describe_parameters()["Parameters"] if one["Name"] == it["name"]],
    ],
    "permission": lambda aws, it: json.loads(
        getattr(aws, "lambda").get_policy(FunctionName=it["function_name"])["Policy"]
    ),
    "repository": lambda aws, it: aws.ecr.describe_repositories(repositoryNames=[it["name"]]),
    "resource_server": lambda aws, it: aws.cognito.describe_resource_server(
        **_pool(it), Identifier=it["identifier"]
    ),
    "rest_api": _rest_api,
    "role": _role,
    "runtime": lambda aws, it: aws.agentcore.get_agent_runtime(agentRuntimeId=it["id"]),
    "runtime_endpoint": _endpoint,
    "runtime_policy": lambda aws, it: json.loads(
        aws.agentcore.get_resource_policy(resourceArn=it["resource_arn"])["policy"]
    ),
    "schedule": lambda aws, it: aws.scheduler.get_schedule(Name=it["name"]),
    "security_group": lambda aws, it: aws.ec2.describe_security_groups(GroupIds=[it["id"]]),
    "site_content": _site,
    "state_bucket": lambda aws, it: aws.s3.head_bucket(Bucket=it["name"]),
    "table": lambda aws, it: [
        aws.dynamodb.describe_table(TableName=it["name"]),
        aws.dynamodb.describe_time_to_live(TableName=it["name"]),
    ],
    "user": lambda aws, it: aws.cognito.admin_get_user(**_pool(it), Username=it["email"]),
    "user_group": lambda aws, it: aws.cognito.get_group(**_pool(it), GroupName=it["name"]),
    "user_pool": lambda aws, it: aws.cognito.describe_user_pool(UserPoolId=it["id"]),
    "user_pool_domain": lambda aws, it: aws.cognito.describe_user_pool_domain(Domain=it["prefix"]),
}


def _pairs(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


class Tagging:
    """A kind's tag calls: the service, its two operations, and how they name the resource."""

    def __init__(self, service, resource, read="list_tags_for_resource", write="tag_resource", field="tags"):
        self.service, self.resource, self.read, self.write, self.field = service, resource, read, write, field

    def get(self, aws, it):
        reply = getattr(getattr(aws, self.service), self.read)(**self.resource(it))
        tags = next((reply[name] for name in ("tags", "Tags", "TagList") if name in reply), {})
        return tags if isinstance(tags, dict) else {tag["Key"]: tag["Value"] for tag in tags}

    def add(self, aws, it, tags):
        as_list = self.service in ("dynamodb", "ecr", "iam", "secretsmanager", "ssm")
        write = getattr(getattr(aws, self.service), self.write)
        write(**self.resource(it), **{self.field: _pairs(tags) if as_list else tags})


class BucketTagging:
    def get(self, aws, it):
        return {tag["Key"]: tag["Value"] for tag in aws.s3.get_bucket_tagging(Bucket=it["name"])["TagSet"]}

    def add(self, aws, it, tags):
        aws.s3.put_bucket_tagging(Bucket=it["name"], Tagging={"TagSet": _pairs(self.get(aws, it) | tags)})


class GroupTagging:
    def get(self, aws, it):
        (group,) = aws.ec2.describe_security_groups(GroupIds=[it["id"]])["SecurityGroups"]
        return {tag["Key"]: tag["Value"] for tag in group["Tags"]}

    def add(self, aws, it, tags):
        aws.ec2.create_tags(Resources=[it["id"]], Tags=_pairs(tags))


def _by(parameter, field="arn"):
    return lambda it: {parameter: it[field]}


ARN = _by("resourceArn")
# Every kind that AWS can tag.
TAGGING = {
    **dict.fromkeys(("gateway", "memory", "oauth_provider", "runtime"), Tagging("agentcore", ARN)),
    "amplify_app": Tagging("amplify", ARN),
    "amplify_branch": Tagging(
        "amplify",
        lambda it: {
            "resourceArn": f"arn:aws:amplify:us-east-1:123456789012:apps/{it['app_id']}/branches/{it['name']}"
        },
    ),
    "client_secret_copy": Tagging("secretsmanager", _by("SecretId"), "describe_secret", field="Tags"),
    "function": Tagging("lambda", _by("Resource"), "list_tags", field="Tags"),
    "log_group": Tagging("logs", ARN),
    "parameter": Tagging(
        "ssm",
        lambda it: {"ResourceType": "Parameter", "ResourceId": it["name"]},
        write="add_tags_to_resource",
        field="Tags",
    ),
    "repository": Tagging("ecr", ARN),
    "rest_api": Tagging(
        "apigateway",
        lambda it: {"resourceArn": f"arn:aws:apigateway:us-east-1::/restapis/{it['id']}"},
        "get_tags",
    ),
    "role": Tagging("iam", _by("RoleName", "name"), "list_role_tags", "tag_role", "Tags"),
    "security_group": GroupTagging(),
    "state_bucket": BucketTagging(),
    "table": Tagging("dynamodb", _by("ResourceArn"), "list_tags_of_resource", field="Tags"),
    "user_pool": Tagging("cognito", _by("ResourceArn"), field="Tags"),
}


def _steady(value):
    """Without what any write changes, and with lists in one order."""
    if isinstance(value, dict):
        return {key: _steady(item) for key, item in sorted(value.items()) if key not in VOLATILE}
    return sorted(map(_steady, value), key=str) if isinstance(value, list) else value


def describe(aws: Stack, resources):
    """The settings and tags of each of `Stack.resources`, by id."""
    return {
        id: {
            "settings": _steady(DESCRIBE[it["kind"]](aws, it)),
            "tags": _steady(TAGGING[it["kind"]].get(aws, it)) if it["kind"] in TAGGING else None,
        }
        for id, it in resources.items()
    }
