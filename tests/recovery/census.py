"""Everything in an account, children included, in a form that two equal stacks share."""

import re

# The parts of names that services draw at random.
RANDOM_TAIL = re.compile(
    r"(?<=^memory: )(\w+)-\w{10}|(?<=identity: )(.+)-\w{10}$|(?<=/runtimes/)(\w+)-\w{10}"
)
# A crash may leave a release or a slot more, which later ones replace.
OF_A_RELEASE = re.compile(r"-slot_\d$|^object: releases/")


def census(stack):
    """Sorted `kind: name` lines, so that a duplicate shows as a line too many."""
    lines = [RANDOM_TAIL.sub(r"\1\2\3", line) for line in stack.emulator.leftovers()]
    for children in (_of_pools, _of_agentcore, _of_apis, _of_apps, _of_stores):
        lines += (f"{kind}: {name}" for kind, names in children(stack) for name in names)
    return sorted(line for line in lines if not OF_A_RELEASE.search(line))


def _of_pools(aws):
    for pool in aws.cognito.list_user_pools(MaxResults=60)["UserPools"]:
        of = {"UserPoolId": pool["Id"]}
        yield (
            "client",
            [it["ClientName"] for it in aws.cognito.list_user_pool_clients(**of)["UserPoolClients"]],
        )
        yield "user", [it["UserStatus"] for it in aws.cognito.list_users(**of)["Users"]]
        yield (
            "group",
            [it["GroupName"].replace(pool["Id"], "") for it in aws.cognito.list_groups(**of)["Groups"]],
        )
        yield (
            "provider",
            [it["ProviderName"] for it in aws.cognito.list_identity_providers(**of)["Providers"]],
        )
        yield "domain", [aws.cognito.describe_user_pool(**of)["UserPool"].get("Domain")]


def _of_agentcore(aws):
    runtimes = aws.agentcore.list_agent_runtimes()["agentRuntimes"]
    yield "runtime status", [it["status"] for it in runtimes]
    for gateway in aws.agentcore.list_gateways()["items"]:
        targets = aws.agentcore.list_gateway_targets(gatewayIdentifier=gateway["gatewayId"])["items"]
        yield "target", [f"{it['name']} {it['status']}" for it in targets]
    for summary in aws.agentcore.list_memories()["memories"]:
        memory = aws.agentcore.get_memory(memoryId=summary["id"])["memory"]
        yield "strategy", [it["name"] for it in memory.get("strategies", [])]


def _of_apis(aws):
    for api in aws.apigateway.get_rest_apis()["items"]:
        of = {"restApiId": api["id"]}
        yield "authorizer", [it["name"] for it in aws.apigateway.get_authorizers(**of)["items"]]
        for resource in aws.apigateway.get_resources(**of)["items"]:
            yield "route", [f"{method} {resource['path']}" for method in resource.get("resourceMethods", {})]
        # Only a deployment makes a change live, and this error's header is part of one.
        for stage in aws.apigateway.get_stages(**of)["item"]:
            refusal = aws.emulator.http.get(f"/_api/{api['id']}/{stage['stageName']}/copilotkit/info")
            is_open = refusal.headers.get("access-control-allow-origin") == "*"
            yield "stage", [f"{refusal.status_code} for {'any' if is_open else 'one'} origin"]


def _of_apps(aws):
    for app in aws.amplify.list_apps()["apps"]:
        for branch in aws.amplify.list_branches(appId=app["appId"])["branches"]:
            yield "page", [repr(aws.emulator.http.get(f"/_site/{app['appId']}/{branch['branchName']}/").text)]


def _of_stores(aws):
    for function in getattr(aws, "lambda").list_functions()["Functions"]:
        yield "code", [f"{function['FunctionName']} {function['CodeSha256']}"]
    for repository in aws.ecr.describe_repositories()["repositories"]:
        images = aws.ecr.describe_images(repositoryName=repository["repositoryName"])["imageDetails"]
        yield "image", [it["imageDigest"] for it in images]
    for bucket in aws.s3.list_buckets()["Buckets"]:
        keys = [it["Key"] for it in aws.s3.list_objects_v2(Bucket=bucket["Name"]).get("Contents", [])]
        # A deploy with nothing to change writes nothing, so a dead run's lock stays for the next to take.
        # Each run keeps a copy of the state.
        yield "object", [key for key in keys if key != "lock.json" and not key.startswith("states/")]
