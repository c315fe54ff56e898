"""status, logs, doctor, users and token."""

import json
import signal
import time

import jwt

from support.emulator import ACCOUNT

PASSWORD = "Correct-horse-1"


def test_status_shows_health_drift_versions_and_links(deployed, emulator):
    status = deployed.json("status")
    assert status["healthy"] and status["versions"]["agent.runtime"] == "1"
    assert status["versions"]["agent.image"].startswith("sha256:")
    emulator.client("ssm").delete_parameter(Name="/shop/gateway_url")
    function = deployed.state()["resources"]["bridge.function"]["outputs"]["name"]
    emulator.client("lambda").update_function_configuration(FunctionName=function, MemorySize=128)
    deployed.change(backend={"tracing": True})
    mark, status = emulator.mark(), deployed.json("status")
    resources = {resource["id"]: resource for resource in status["resources"]}
    assert not status["healthy"] and "cloudwatch" in status["traces_url"]
    assert resources["parameter.gateway_url"]["health"] == "missing"
    assert [(it["path"], it["before"]) for it in resources["bridge.function"]["drift"]] == [
        ("memory_mb", 128),
        ("publish", False),
    ]
    assert function in resources["bridge.function"]["console_url"]
    assert "Not as deployed: bridge.function, parameter.gateway_url" in deployed.run("status").stdout
    assert emulator.writes(mark) == []


def log(project, writer, *lines):
    """`lines` are pairs of seconds ago and a message."""
    logs = project.emulator.client("logs")
    stream = {
        "logGroupName": project.state()["resources"][f"{writer}.logs"]["outputs"]["name"],
        "logStreamName": str(time.time_ns()),
    }
    logs.create_log_stream(**stream)
    events = [{"timestamp": int((time.time() - ago) * 1000), "message": text} for ago, text in lines]
    logs.put_log_events(**stream, logEvents=events)


def test_logs_are_merged_by_time_and_filtered(deployed):
    log(deployed, "agent", (7200, "ancient"), (50, "one"), (20, "four ERROR"))
    log(deployed, "bridge", (40, "two\n"), (10, "five \x1b[2J"))
    log(deployed, "tool.words", (30, "three ERROR"))

    def first_words(*args):
        return " ".join(line["message"].split()[0] for line in deployed.json("logs", *args)["lines"])

    assert first_words() == "one two three four five"
    assert first_words("agent", "--since", "3h") == "ancient one four"
    assert first_words("--filter", "ERROR") == "three four"
    assert first_words("tools") == "three"
    text = deployed.run("logs", "bridge").stdout
    assert [line.split()[1:] for line in text.splitlines()] == [["bridge", "two"], ["bridge", "five"]]
    assert "30m" in deployed.refusal("logs", "--since", "yesterday")


def test_following_prints_each_line_once_until_interrupted(deployed):
    log(deployed, "agent", (1, "early"))
    with deployed.start("logs", "--follow", "--json") as process:
        try:
            assert json.loads(process.stdout.readline())["message"] == "early"
            log(deployed, "bridge", (0, "late"))
            assert json.loads(process.stdout.readline())["message"] == "late"
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def checks(project, env=None):
    return {check["name"]: check for check in project.json("doctor", check=False, env=env)["checks"]}


def test_doctor_passes_a_good_setup_and_warns_about_traces(project):
    project.change(backend={"tracing": True})
    found = checks(project)
    assert "Transaction Search is off" in found.pop("traces")["error"]["message"]
    assert {check["status"] for check in found.values()} == {"ok"}
    assert {"python", "node", "region", "credentials", "model access", "permissions"} <= set(found)
    project.run("doctor")


def test_doctor_examines_an_account_before_there_is_a_config(project):
    (project.folder / "config.yaml").unlink()
    found = checks(project)
    assert (found["config"]["status"], found["credentials"]["status"]) == ("warning", "ok")


def test_the_policy_is_printed_without_credentials(project):
    result = project.run("iam-policy", env={"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""})
    assert "any account" in result.stderr
    assert (
        result.stdout.count("arn:aws:iam::*:role/shop-")
        == project.run("iam-policy").stdout.count(f"{ACCOUNT}:role/shop-")
        > 0
    )


def test_doctor_names_each_fault_with_its_fix(project, emulator, tmp_path):
    policy = json.loads(project.run("iam-policy").stdout)
    for statement in policy["Statement"]:
        statement["Action"] = [action for action in statement["Action"] if action != "ecr:PutImage"]
    checking = {"Effect": "Allow", "Action": ["iam:SimulatePrincipalPolicy", "iam:GetRole"], "Resource": "*"}
    role = emulator.assume(emulator.role("ci", ACCOUNT, [*policy["Statement"], checking]))
    for name, env, words in [
        ("node", {"PATH": str(tmp_path)}, "not found"),
        ("region", {"AWS_REGION": "af-south-1"}, "not available"),
        ("credentials", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no AWS credentials"),
        ("permissions", role, "denied: ecr:PutImage"),
    ]:
        check = checks(project, env)[name]
        assert check["status"] == "failed" and check["error"]["hints"], check
        assert words in check["error"]["message"]
        assert name in project.refusal("doctor", env=env)


def test_users_are_added_listed_and_removed(deployed):
    deployed.add_user("Ada@Example.com", PASSWORD)
    assert "Invited" in deployed.run("users", "add", "bob@example.com").stdout
    users = {user["email"]: user["status"] for user in deployed.json("users", "list")["users"]}
    assert (users["ada@example.com"], users["bob@example.com"]) == ("CONFIRMED", "FORCE_CHANGE_PASSWORD")
    assert "--yes" in deployed.refusal("users", "remove", "bob@example.com")
    deployed.run("users", "remove", "bob@example.com", "--yes")
    assert "no user bob@example.com" in deployed.refusal("users", "remove", "bob@example.com")
    assert "email address" in deployed.refusal("users", "add", "bob")
    assert (
        "password"
        in deployed.refusal("users", "add", "eve@example.com", env={"CORELIFT_PASSWORD": "weak"}).lower()
    )
    assert [line.split()[0] for line in deployed.run("users", "list").stdout.splitlines()] == [
        "ada@example.com",
        "admin@example.com",
    ]


def test_a_token_is_the_operators_or_a_users(deployed):
    deployed.add_user("ada@example.com", PASSWORD)
    tokens = [deployed.run("token").stdout.strip(), deployed.token("ada@example.com", PASSWORD)]
    operator, user = (jwt.decode(token, options={"verify_signature": False}) for token in tokens)
    assert operator["scope"].endswith("/operate")
    assert (user["token_use"], user["client_id"]) == ("access", deployed.outputs()["web_client_id"])
    assert "CORELIFT_PASSWORD" in deployed.refusal("token", "--user", "ada@example.com")
    wrong = deployed.refusal("token", "--user", "ada@example.com", env={"CORELIFT_PASSWORD": "Wrong-horse-1"})
    assert "password" in wrong and "Wrong-horse-1" not in wrong
