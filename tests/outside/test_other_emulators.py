"""A stack's whole life on moto and on MiniStack, which others wrote from their own reading of AWS."""

import json
import re
from dataclasses import dataclass
from urllib.parse import unquote

import httpx
import pytest

from aws.meddling import CHANGE_MANAGED, meddle
from aws.stack import Stack
from support.other_emulators import Router, serve

AGENTCORE = "bedrock-agentcore-control"
NEITHER_HAS = "^amplify:|^bedrock:|ManagedLoginBranding|(?i:oauth2credentialprovider)|WorkloadIdentit"

# The calls by which each kind is created, updated and deleted.
LIFE = {
    "alias": "lambda CreateAlias UpdateAlias DeleteAlias",
    "app_client": "cognito-idp CreateUserPoolClient UpdateUserPoolClient DeleteUserPoolClient",
    "client_secret_copy": "secretsmanager CreateSecret PutSecretValue DeleteSecret",
    "code_object": "s3 PutObject DeleteObjects",
    "function": "lambda CreateFunction UpdateFunctionCode UpdateFunctionConfiguration DeleteFunction",
    "gateway": f"{AGENTCORE} CreateGateway UpdateGateway DeleteGateway",
    "gateway_target": f"{AGENTCORE} CreateGatewayTarget UpdateGatewayTarget DeleteGatewayTarget",
    "identity_provider": "cognito-idp CreateIdentityProvider DeleteIdentityProvider",
    "image": "ecr UploadLayerPart PutImage BatchDeleteImage",
    "log_group": "logs CreateLogGroup DeleteRetentionPolicy DeleteLogGroup",
    "memory": f"{AGENTCORE} CreateMemory UpdateMemory DeleteMemory",
    "parameter": "ssm PutParameter AddTagsToResource DeleteParameter",
    "permission": "lambda AddPermission RemovePermission",
    "repository": "ecr CreateRepository TagResource DeleteRepository",
    "resource_server": "cognito-idp CreateResourceServer UpdateResourceServer DeleteResourceServer",
    "rest_api": "apigateway CreateRestApi PutIntegration CreateDeployment DeleteRestApi",
    "role": "iam CreateRole UpdateAssumeRolePolicy DeleteRole",
    "runtime": f"{AGENTCORE} CreateAgentRuntime UpdateAgentRuntime DeleteAgentRuntime",
    "runtime_endpoint": f"{AGENTCORE} CreateAgentRuntimeEndpoint UpdateAgentRuntimeEndpoint"
    " DeleteAgentRuntimeEndpoint",
    "runtime_policy": f"{AGENTCORE} PutResourcePolicy",
    "schedule": "scheduler CreateSchedule UpdateSchedule DeleteSchedule",
    "security_group": "ec2 CreateSecurityGroup CreateTags DeleteSecurityGroup",
    "state_bucket": "s3 CreateBucket PutBucketTagging DeleteBucket",
    "table": "dynamodb CreateTable UpdateTimeToLive DeleteTable",
    "user": "cognito-idp AdminCreateUser",
    "user_group": "cognito-idp CreateGroup DeleteGroup",
    "user_pool": "cognito-idp CreateUserPool UpdateUserPool DeleteUserPool",
    "user_pool_domain": "cognito-idp CreateUserPoolDomain UpdateUserPoolDomain DeleteUserPoolDomain",
}
# No change of the config updates these, so they are changed behind corelift's back.
UPDATED_BY_REPAIR = {"client_secret_copy", "gateway", "permission", "resource_server"}
UPDATED_BY_REPAIR |= {"role", "schedule", "table", "user_pool", "user_pool_domain"}


class MendedMoto:
    """What a release cannot do without."""

    def __init__(self):
        self.policies = {}

    def __call__(self, call, ask):
        service, _, operation = call.name.partition(":")
        if service != AGENTCORE:
            return ask()
        # It has no resource policies, and gives a runtime no DEFAULT endpoint.
        if operation == "PutResourcePolicy":
            self.policies[call.path] = json.loads(call.body)
        if operation.endswith("ResourcePolicy"):
            return httpx.Response(200, json=self.policies.get(call.path, {}))
        if operation == "GetAgentRuntimeEndpoint" and "/DEFAULT" in call.path:
            return httpx.Response(200, json={"status": "READY", "liveVersion": "1000"})
        reply = ask()
        # An update gives a runtime another ARN, and never ends.
        body = re.sub(r"(:agent/[\w-]+):\d+", r"\1:1", reply.text)
        if not call.is_write:
            body = body.replace('"UPDATING"', '"READY"')
        if target := re.search(r'"targetVersion": ?("\d+")', body):
            body = re.sub(r'"liveVersion": ?"\d+"', f'"liveVersion": {target[1]}', body)
        return httpx.Response(reply.status_code, headers=reply.headers, content=body.encode())


class MendedMiniStack:
    """It has no tags in AgentCore, and a runtime that lacks them would be released again and again."""

    def __init__(self):
        self.tags = {}

    def __call__(self, call, ask):
        service, _, operation = call.name.partition(":")
        if service != AGENTCORE:
            return ask()
        if not call.path.startswith("/tags/"):
            reply = ask()
            if operation in ("CreateAgentRuntime", "CreateMemory") and reply.is_success:
                made = reply.json()
                self.tags[made.get("agentRuntimeArn") or made["memory"]["arn"]] = json.loads(call.body)[
                    "tags"
                ]
            return reply
        tags = self.tags.setdefault(unquote(call.path.removeprefix("/tags/")), {})
        if operation == "TagResource":
            tags |= json.loads(call.body)["tags"]
        for key in call.query.get("tagKeys", []):
            del tags[key]
        return httpx.Response(200, json={"tags": tags})


@dataclass
class Gaps:
    """Where an emulator falls short of AWS, each found by reading its source."""

    lacks: str
    canned: dict[str, dict]
    mended: type
    # Of the calls in `LIFE`.
    never_answers: set[str]
    # The fields of each kind that a plan can show straight after a deploy.
    forgets: dict[str, set[str]]


# Neither keeps an integration's `responseTransferMode`, so both also show that a plan does not need it.
GAPS = {
    "moto": Gaps(
        lacks=NEITHER_HAS,
        canned={
            "apigateway:TagResource": {},
            "apigateway:UntagResource": {},
            "cognito-idp:TagResource": {},
            "cognito-idp:UntagResource": {},
            "cognito-idp:UpdateResourceServer": {},
            "cognito-idp:DeleteResourceServer": {},
        },
        mended=MendedMoto,
        never_answers={
            "UpdateResourceServer",
            "DeleteResourceServer",
            "UpdateUserPoolDomain",
            "PutResourcePolicy",
        },
        forgets={
            "function": {"log_group"},
            "memory": {"strategies"},
            "rest_api": {"tags"},
            "user_pool": {"tags"},
        },
    ),
    "ministack": Gaps(
        lacks=f"{NEITHER_HAS}|Gateway(Target)?s? |gateway%2F",
        canned={},
        mended=MendedMiniStack,
        never_answers={*LIFE["gateway"].split()[1:], *LIFE["gateway_target"].split()[1:]},
        forgets={
            # CreateSecret does not name the version after its request token.
            "client_secret_copy": {"client_id"},
            # GetRestApi does not show later changes to the tags.
            "rest_api": {"tags"},
        },
    ),
}


def unexplained_changes(stack, gaps):
    found = []
    for id, change in stack.changes().items():
        # A value that is not known yet follows from another change, which is judged by itself.
        fields = {it["path"].split(".")[0] for it in change["fields"] if not it["known_after_apply"]}
        forgotten = gaps.forgets.get(change["kind"], set())
        if not (change["action"] == "update" and change["fields"] and fields <= forgotten):
            found.append(f"{change['action']} {id}: {sorted(fields)}")
    return "; ".join(found)


@pytest.mark.slow
@pytest.mark.parametrize("name", GAPS)
def test_each_kind_is_created_updated_and_deleted(name, tmp_path, emulator):
    gaps = GAPS[name]
    with (
        serve(name, tmp_path) as url,
        Router(url, emulator, gaps.lacks, gaps.canned, gaps.mended()) as router,
    ):
        stack = Stack(tmp_path / "project", router)
        before = router.leftovers()
        stack.deploy()
        assert unexplained_changes(stack, gaps) == ""
        kinds = {it["kind"] for it in stack.resources().values()}
        only_ours = {
            "amplify_app",
            "amplify_branch",
            "amplify_domain",
            "site_content",
            "login_branding",
            "oauth_provider",
        }
        assert kinds == only_ours | set(LIFE)

        stack.change_everything()
        meddle(stack, stack.resources(), {kind: CHANGE_MANAGED[kind] for kind in UPDATED_BY_REPAIR})
        stack.deploy()
        assert unexplained_changes(stack, gaps) == ""

        stack.destroy()
        assert router.leftovers() == before

    by_corelift = [call for call in router.answered if "aws-sdk-rust" in call.headers.get("user-agent", "")]
    # EC2 is called without an SDK.
    by_corelift += [call for call in router.answered if call.services == ["ec2"]]
    succeeded = {call.name for call in by_corelift if call.status < 300}
    lives = [life.split() for life in LIFE.values()]
    missing = {call for service, *calls in lives for call in calls if f"{service}:{call}" not in succeeded}
    assert missing == gaps.never_answers
