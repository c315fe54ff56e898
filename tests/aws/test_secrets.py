"""No secret reaches the state, a plan, the output or the verbose log."""

import json

from aws.meddling import edit_runtime
from support.emulator import policy


def documents(stack):
    """The state, and all that is kept beside it."""
    keys = [it["Key"] for it in stack.s3.list_objects_v2(Bucket=stack.bucket)["Contents"]]
    read = (stack.s3.get_object(Bucket=stack.bucket, Key=key)["Body"].read() for key in keys)
    return b"".join(read).decode(errors="replace")


def test_no_secret_is_stored_or_shown(stack):
    secrets = ["first-k3y-value", "second-k3y-value", "stored-s3cret-value", "Us3r-passw0rd!"]
    stack.secretsmanager.create_secret(Name="payments", SecretString=secrets[2])
    role = stack.emulator.role("ci", "123456789012")
    everything = policy([{"Effect": "Allow", "Action": "*", "Resource": "*"}])
    stack.iam.put_role_policy(RoleName="ci", PolicyName="all", PolicyDocument=everything)
    stack.env |= stack.emulator.assume(role) | {"CORELIFT_PASSWORD": secrets[3]}
    secrets += [stack.env["AWS_SECRET_ACCESS_KEY"], stack.env["AWS_SESSION_TOKEN"]]
    seen = {}

    def run(*args):
        result = stack.run("-vv", *args)
        seen[len(seen), *args] = result.stdout + result.stderr

    # Retries are what the verbose log tells most about.
    stack.emulator.faults({"fault": "server_error", "writes": True, "probability": 0.1}, seed=1)
    for key in secrets[:2]:
        variables = {"environment": {"DATABASE_URL": key}}
        stack.configure(backend=variables, gateway={"targets": {"words": variables}})
        run("plan", "--json", "--out", "reviewed.json")
        seen[key, "plan file"] = (stack.folder / "reviewed.json").read_text()
        run("deploy", "--yes", "--no-verify")
        seen[key, "bucket"] = documents(stack)
    stack.emulator.faults()
    stack.configure(backend={"environment": {"PAYMENTS": {"secret": "payments"}}})
    run("plan", "--json")
    run("users", "add", "ada@example.com")
    run("status")
    run("outputs", "--json")

    resources = stack.resources()
    for it in (resources["auth.gateway_client"], resources["auth.operator_client"]):
        client = stack.cognito.describe_user_pool_client(UserPoolId=it["pool_id"], ClientId=it["id"])
        secrets.append(client["UserPoolClient"]["ClientSecret"])
    runtime = stack.agentcore.get_agent_runtime(agentRuntimeId=resources["agent.runtime"]["id"])
    assert runtime["environmentVariables"]["DATABASE_URL"] == secrets[1]
    run("destroy", "--yes")

    assert "trying again" in json.dumps(list(seen.values()))
    assert [(where, secret) for where, text in seen.items() for secret in secrets if secret in text] == []


def test_a_value_from_the_console_or_an_old_state_is_never_shown_and_not_kept(stack):
    stack.configure(backend={"environment": {"GITHUB_PAT": "from-the-config"}})
    stack.deploy()
    runtime = stack.resources()["agent.runtime"]
    live = stack.agentcore.get_agent_runtime(agentRuntimeId=runtime["id"])["environmentVariables"]
    state = json.loads(stack.state_text())
    assert runtime["environment"] == live | {"GITHUB_PAT": "(sensitive)"}

    state["format_version"] = 1
    state["resources"]["agent.runtime"]["spec"]["environment"] = live
    stack.s3.put_object(Bucket=stack.bucket, Key="state.json", Body=json.dumps(state))
    typed = dict.fromkeys(["ADDED", "GITHUB_PAT", "LTM_TOP_K"], "from-the-console")
    edit_runtime(stack, runtime, environmentVariables=live | typed)

    commands = [("plan",), ("plan", "--markdown"), ("plan", "--json"), ("status",), ("status", "--json")]
    shown = "".join(stack.run(*command).stdout for command in commands)
    assert all(f"environment.{name}" in shown for name in typed)
    shown += stack.deploy().stdout + documents(stack)
    assert "from-the-console" not in shown and "from-the-config" not in shown
