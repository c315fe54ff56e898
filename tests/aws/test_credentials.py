"""Secrets that a team keeps or rotates itself, and roles that AWS refuses."""

import json

from aws.rotation import rotate
from aws.stack import failure
from support.emulator import ACCOUNT, REGION


def providers_secret(stack):
    provider = stack.agentcore.get_oauth2_credential_provider(
        name=stack.resources()["gateway.provider"]["name"]
    )
    stored = stack.secretsmanager.get_secret_value(SecretId=provider["clientSecretArn"]["secretArn"])
    return json.loads(stored["SecretString"])["client_secret"]


def test_a_rotated_secret_replaces_no_client_and_reaches_the_agent(deployed):
    rotate(deployed, "auth.operator_client")
    assert deployed.changes() == {}
    assert deployed.run("token").stdout.count(".") == 2

    rotate(deployed, "auth.gateway_client")
    assert set(deployed.changes()) == {"secret.machine_client_secret", "gateway.provider"}
    deployed.deploy()
    assert deployed.changes() == {}
    reply = deployed.emulator.http.post(
        deployed.resources()["auth.domain"]["url"] + "/oauth2/token",
        auth=(deployed.resources()["auth.gateway_client"]["id"], providers_secret(deployed)),
        data={"grant_type": "client_credentials"},
    )
    assert "access_token" in reply.json()

    secret = rotate(deployed, "auth.gateway_client")
    copy = deployed.resources()["secret.machine_client_secret"]["name"]
    deployed.secretsmanager.put_secret_value(SecretId=copy, SecretString=secret)
    deployed.deploy()
    assert providers_secret(deployed) == secret
    assert secret not in deployed.state_text()


def test_a_providers_own_secret_is_granted_to_the_gateway_and_the_deployer(stack):
    secret = stack.secretsmanager.create_secret(Name="team/search", SecretString='{"key": "k"}')["ARN"]
    stack.agentcore.create_api_key_credential_provider(
        name="search",
        apiKeySecretSource="EXTERNAL",
        apiKeySecretConfig={"secretId": secret, "jsonKey": "key"},
    )
    server = {"mcp_url": "https://127.0.0.1:1/mcp", "api_key": {"provider": "search"}}
    stack.configure(gateway={"targets": {"search": server}})
    assert secret in json.dumps(stack.changes()["gateway.role"])
    assert secret in stack.run("iam-policy").stdout


def test_a_role_that_is_refused_for_good_is_named(stack):
    role = stack.emulator.role("for-something-else", "ec2.amazonaws.com")
    stack.configure(roles={"tools": role})
    stack.env["CORELIFT_TIMEOUT_SCALE"] = "0.005"
    said = failure(stack.deploy(check=False))
    assert f"AWS keeps refusing the role {role}" in said and "trust policy" in said


def test_what_aws_does_not_offer_is_refused_before_any_write(stack):
    mark = stack.emulator.mark()
    stack.configure(memory={"enabled": False}, backend={"use_long_term_memory": False})
    assert "frontend.enabled: false" in failure(stack.deploy("--region", "eu-south-2", check=False))
    stack.configure(backend={"deployment_type": "zip", "python_version": "3.11"})
    assert "retired Python 3.11" in failure(stack.deploy(check=False))
    assert stack.emulator.writes(mark) == []


def test_a_long_policy_is_printed_as_documents_that_iam_takes(stack):
    targets = {
        f"server{number}": {"mcp_url": "https://127.0.0.1:1/mcp", kind: {"provider": f"provider{number}"}}
        for number, kind in enumerate(["api_key", "oauth"] * 5)
    }
    boundary = f"arn:aws:iam::{ACCOUNT}:policy/boundary"
    stack.configure(gateway={"targets": targets}, permissions_boundary=boundary, region=REGION)
    report = json.loads(stack.run("iam-policy", "--json").stdout)
    result = stack.run("iam-policy")
    assert f"--part {len(report['policies'])}" in result.stderr

    parts = [
        stack.run("iam-policy", "--part", number + 1).stdout for number in range(len(report["policies"]))
    ]
    assert result.stdout == "".join(parts)
    for number, part in enumerate(parts):
        assert len("".join(part.split())) <= 6144
        stack.iam.create_policy(PolicyName=f"deploy-{number}", PolicyDocument=part)
    statements = [statement for part in parts for statement in json.loads(part)["Statement"]]
    assert sorted(statements, key=str) == sorted(report["policy"]["Statement"], key=str)
