"""What holds for every service: input is held to the API model, lists page, and nothing is faked."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.emulator import ACCOUNT, refusal

AGENTCORE = "bedrock-agentcore-control"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/any"


def raw(emulator, service, method="POST", path="/", region="us-east-1", headers=None, **options):
    credential = f"testing/20260101/{region}/{service}/aws4_request"
    signed = {"Authorization": f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders=host, Signature=0"}
    return emulator.http.request(method, path, headers=signed | (headers or {}), **options)


BROKEN_INPUTS = [
    (
        AGENTCORE,
        "create_memory",
        {"name": "has-hyphen", "eventExpiryDuration": 30},
        "ValidationException",
        "Value 'has-hyphen' at 'name' failed to satisfy constraint: Member must satisfy regular expression",
    ),
    (
        AGENTCORE,
        "create_gateway",
        {"name": "g", "roleArn": ROLE, "authorizerType": "jwt"},
        "ValidationException",
        "at 'authorizerType' failed to satisfy constraint: Member must satisfy enum value set",
    ),
    (
        AGENTCORE,
        "list_agent_runtimes",
        {"maxResults": 101},
        "ValidationException",
        "less than or equal to 100",
    ),
    ("cognito-idp", "list_user_pools", {}, "InvalidParameterException", "'maxResults' failed"),
    ("ecr", "create_repository", {"repositoryName": "Upper"}, "InvalidParameterException", "pattern"),
    ("amplify", "create_app", {"name": "x" * 256}, "BadRequestException", "less than or equal to 255"),
    ("dynamodb", "describe_table", {"TableName": ""}, "ValidationException", "greater than or equal to 1"),
    ("iam", "get_role", {"RoleName": "r" * 65}, "ValidationError", "less than or equal to 64"),
    ("iam", "get_role", {"RoleName": "rôle"}, "ValidationError", "pattern"),
    (
        "iam",
        "tag_role",
        {"RoleName": "r", "Tags": [{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "1,2"}]},
        "ValidationError",
        "'tags.2.member.value'",
    ),
    ("logs", "create_log_group", {"logGroupName": "a b"}, "InvalidParameterException", "pattern"),
    ("ssm", "get_parameters", {"Names": ["a"] * 11}, "ValidationException", "less than or equal to 10"),
    ("s3", "list_buckets", {"MaxBuckets": 10_001}, "InvalidArgument", "less than or equal to 10000"),
    ("ec2", "describe_vpcs", {"MaxResults": 1}, "InvalidParameterValue", "greater than or equal to 5"),
]


def test_input_that_breaks_the_model_is_refused_in_the_services_own_words(emulator):
    for service, operation, arguments, code, words in BROKEN_INPUTS:
        refused = refusal(getattr(emulator.client(service), operation), **arguments)
        assert (refused.code, refused.status) == (code, 400), refused
        assert words in refused.message
    assert emulator.leftovers() == []


def test_all_broken_constraints_are_reported_at_once_without_quoting_a_secret(emulator):
    create = emulator.client("cognito-idp").admin_set_user_password
    refused = refusal(create, UserPoolId="no id", Username="ada", Password="hunter2" * 37)
    assert refused.message.startswith("2 validation errors detected")
    assert "hunter2" not in refused.message


def test_a_union_takes_exactly_one_member(emulator):
    body = {"name": "m", "eventExpiryDuration": 30, "memoryStrategies": [{}]}
    reply = raw(emulator, "bedrock-agentcore", path="/memories/create", json=body)
    assert reply.headers["x-amzn-errortype"] == "ValidationException"
    assert "exactly one member" in reply.json()["message"]


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"Name": 5}', b"\xff\xfe", b"[" * 100_000], ids=range(5))
def test_a_malformed_body_is_a_client_error(emulator, body):
    reply = raw(emulator, "ssm", headers={"X-Amz-Target": "AmazonSSM.GetParameter"}, content=body)
    assert (reply.status_code, reply.json()["__type"]) == (400, "SerializationException")


def test_a_body_past_the_services_limit_is_refused(emulator):
    target = {"X-Amz-Target": "AmazonSSM.GetParameter"}
    assert raw(emulator, "ssm", headers=target, content=b" " * (6 * 2**20 + 1)).status_code == 413


def test_what_the_emulator_lacks_is_an_error(emulator):
    emulator.client("s3").create_bucket(Bucket="plain")
    for call, arguments in [
        (emulator.client("iam").create_user, {"UserName": "ada"}),
        (emulator.client("ssm").list_documents, {}),
        (emulator.client("lambda").list_layers, {}),
        (emulator.client("s3").put_bucket_policy, {"Bucket": "plain", "Policy": "{}"}),
        (emulator.client("s3").copy_object, {"Bucket": "plain", "Key": "a", "CopySource": "plain/b"}),
        (emulator.client("sqs").list_queues, {}),
    ]:
        refused = refusal(call, **arguments)
        assert (refused.code, refused.status) == ("NotImplemented", 501)
        assert "does not support" in refused.message


def test_a_call_needs_a_signature_with_a_region(emulator):
    target = {"X-Amz-Target": "AWSCognitoIdentityProviderService.ListUserPools"}
    unsigned = emulator.http.post("/", headers=target, json={"MaxResults": 1})
    assert unsigned.json()["__type"] == "MissingAuthenticationTokenException"
    misplaced = raw(emulator, "cognito-idp", region="..", headers=target, json={"MaxResults": 1})
    assert misplaced.json()["__type"] == "InvalidSignatureException"


def test_accounts_and_regions_are_apart_but_roles_span_regions(emulator):
    emulator.role("worker", "lambda.amazonaws.com")
    emulator.client("logs").create_log_group(logGroupName="app")
    assert emulator.leftovers() == ["log group: app", "role: worker"]
    assert emulator.leftovers(region="eu-west-1") == ["role: worker"]
    assert emulator.leftovers(account="111122223333") == []


def test_lists_come_in_pages_that_survive_deletion(emulator):
    ssm = emulator.client("ssm")
    names = [f"/app/p{number:02}" for number in range(25)]
    for name in names:
        ssm.put_parameter(Name=name, Value="v", Type="String")
    pages = []
    for page in ssm.get_paginator("get_parameters_by_path").paginate(Path="/app"):
        pages.append([parameter["Name"] for parameter in page["Parameters"]])
        ssm.delete_parameters(Names=pages[-1])
    assert pages == [names[:10], names[10:20], names[20:]]
    assert refusal(ssm.describe_parameters, NextToken="made-up").code == "InvalidNextToken"


def test_the_model_tables_are_botocores():
    generator = Path(__file__).parents[2] / "src/emulator/core/model/generate.py"
    subprocess.run([sys.executable, generator, "--check"], check=True)
