"""Whatever is changed, and wherever a deploy fails, the app serves after every write."""

import random

import pytest

from aws.stack import Stack
from changes.serving import Watch, assert_serves
from support.emulator import ACCOUNT, REGION

SECRETS = ["shop/one", "shop/two"]


def queue(random):
    arn = f"arn:aws:sqs:{REGION}:{ACCOUNT}:queue-{random.randrange(3)}"
    statement = {"Sid": "Queue", "Effect": "Allow", "Action": "sqs:SendMessage", "Resource": arn}
    return {"iam_statements": [statement], "environment": {"QUEUE_ARN": arn}}


def change_something(stack, random):
    def backend(**settings):
        stack.configure(backend=settings)

    is_zip = stack.config["backend"].get("deployment_type") == "zip"
    has_memory = stack.config.get("memory", {}).get("enabled", True)
    changes = [
        lambda: stack.project.edit("agent/agent.py"),
        lambda: backend(agent_name=random.choice([None, "second", "third"])),
        lambda: backend(deployment_type="docker" if is_zip else "zip"),
        lambda: backend(model=f"test.model-{random.randrange(3)}"),
        lambda: backend(environment={"KEY": {"secret": random.choice(SECRETS)}}),
        lambda: backend(**queue(random)),
        lambda: stack.configure(memory={"enabled": not has_memory}),
    ]
    for change in random.sample(changes, 3):
        change()


def arrange_failure(watch, runs, random):
    """The deploy is killed, or a later write is refused, or what it writes to ends in a failed state."""
    rule = random.choice([None, {"fault": "access_denied"}, {"fault": "fail_resource"}])
    watch.fail_at = watch.writes + random.randrange(2, 16)
    if rule:
        only_once = {"service": random.choice(["bedrock-agentcore-control", "lambda"]), "times": 1}
        watch.fail = lambda: watch.stack.emulator.faults(rule | only_once | {"writes": True})
    else:
        watch.fail = lambda: runs[-1].kill()


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 9))])
def test_the_app_serves_after_every_write(tmp_path, emulator, proxy, seed):
    chance = random.Random(seed)
    stack = Stack(tmp_path, emulator, backend={"model": "test.model-0", "use_long_term_memory": False})
    stack.env |= {"AWS_ENDPOINT_URL": proxy.url, "CORELIFT_LOCK_LEASE_SECONDS": "3600"}
    for name in SECRETS:
        stack.secretsmanager.create_secret(Name=name, SecretString="x")
    stack.deploy()
    assert_serves(stack)

    watch, runs = Watch(stack, proxy), []
    deploy = ("deploy", "--yes", "--no-verify", "--allow-data-loss")
    for _ in range(4):
        change_something(stack, chance)
        arrange_failure(watch, runs, chance)
        runs.append(stack.project.start(*deploy, env=stack.env))
        _, said = runs[-1].communicate(timeout=600)
        proxy.drain()
        emulator.faults()
        assert "panicked" not in said and not watch.faults, (stack.config, watch.faults, said)
    assert any(run.returncode for run in runs)

    watch.fail_at = None
    stack.run(*deploy)
    assert not watch.faults and stack.changes() == {}
    assert len(stack.agentcore.list_agent_runtimes()["agentRuntimes"]) == 1
    proxy.reset()
    stack.destroy()
    assert emulator.leftovers() == [f"secret: {name}" for name in SECRETS]
