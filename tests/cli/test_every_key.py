"""No key of the config is accepted and then ignored.

The keys come from the schema. A new flag, choice or number is tried with no help, and so is text
whose `x-expected` has a "such as". Other keys need a line in `SAMPLES`.
"""

import functools
import json
import re

from support.artifacts import write
from support.tiny import CONFIG, SOURCES, TOOLS, Tiny, merged

STATEMENTS = [{"Action": "s3:GetObject", "Resource": "*"}]
API = {
    "openapi": "3.0.0",
    "info": {"title": "a", "version": "1"},
    "servers": [{"url": "https://a.example"}],
    "paths": {"/a": {"get": {"operationId": "a", "description": "A.", "responses": {}}}},
}
FILES = {
    **{f"other-{name}": text + "\n" for name, text in SOURCES.items()},
    "agent/main.py": "",
    "agent/requirements.txt": "requests\n",
    "site/public/index.html": "",
    "tools/other.py": SOURCES["tools/handler.py"],
    "other.json": json.dumps([TOOLS[0] | {"name": "other"}]),
    "api.json": json.dumps(API),
}
# `NAME` stands for an entry of a dictionary.
SAMPLES = {
    "account": "123456789012",
    "auth.providers.NAME.client_id": "other",
    "auth.providers.NAME.client_secret.parameter": "other",
    "auth.providers.NAME.client_secret.secret": "other",
    "backend.agent_name": "other",
    "backend.base_image": "registry.example/python:3",
    "backend.constraints": ["requests<3"],
    "backend.entrypoint": "main.py",
    "backend.environment.NAME": "1",
    "backend.guardrail.version": "2",
    "backend.iam_statements": STATEMENTS,
    "backend.image": "123456789012.dkr.ecr.us-east-1.amazonaws.com/agent:1",
    "backend.model": "other.model",
    "backend.source": "other-agent",
    "backend.stores": ["words"],
    "bridge.source": "other-bridge",
    "frontend.build_command": "make",
    "frontend.environment.NAME": "1",
    "frontend.output": "public",
    "frontend.source": "other-site",
    "frontend.title": "Other",
    "gateway.targets.NAME.agent": "sums",
    "gateway.targets.NAME.api_key.header": "X-Other",
    "gateway.targets.NAME.api_key.prefix": "Bearer",
    "gateway.targets.NAME.api_key.provider": "other",
    "gateway.targets.NAME.api_key.query": "key",
    "gateway.targets.NAME.environment.NAME": "1",
    "gateway.targets.NAME.handler": "other.handler",
    "gateway.targets.NAME.iam_statements": STATEMENTS,
    "gateway.targets.NAME.mcp_url": "https://other.example/mcp",
    "gateway.targets.NAME.oauth.provider": "other",
    "gateway.targets.NAME.oauth.scopes": ["read"],
    "gateway.targets.NAME.openapi": "api.json",
    "gateway.targets.NAME.schema": "other.json",
    "gateway.targets.NAME.source": "other-tools",
    "gateway.targets.NAME.stores": ["words"],
    "region": "eu-west-1",
    **{f"roles.{use}": "ours" for use in ["agent", "bridge", "gateway", "scheduler", "tools"]},
    "stack_name_base": "other",
    "stores.NAME.partition_key": "other",
    "stores.NAME.sort_key": "other",
    "stores.NAME.type": "bucket",
    "tags.NAME": "1",
}
REMOTE = {"source": None, "mcp_url": "https://a.example/mcp"}
VPC = {"vpc_id": "vpc-11111111", "subnet_ids": ["subnet-11111111"]}
TABLE = {"type": "table", "partition_key": "id"}
PROVIDER = {"issuer": "https://a.example", "client_id": "a"}
# What the keys that start so need beside them.
COMPANIONS = {
    "auth.providers": {"auth.providers.NAME": PROVIDER | {"client_secret": {"secret": "a"}}},
    "auth.providers.NAME.client_secret": {"auth.providers.NAME": PROVIDER},
    "backend.direct_calls": {"backend": {"pattern": "strands", "source": None}},
    "backend.guardrail": {"backend.guardrail": {"id": "a", "version": "1"}},
    "backend.image": {"backend.source": None},
    "backend.network_mode": {"backend.vpc": VPC},
    "backend.pattern": {"backend": {"pattern": "strands", "source": None}},
    "backend.stores": {"stores.NAME.type": "bucket"},
    "backend.vpc": {"backend": {"network_mode": "VPC", "vpc": VPC}},
    "frontend.environment": {"frontend.build_command": "make"},
    "gateway.targets.NAME.agent": {
        "gateway.targets.NAME.source": None,
        "agents.sums": {"source": "agent", "protocol": "mcp"},
    },
    "gateway.targets.NAME.api_key": {"gateway.targets.NAME": REMOTE | {"api_key": {"provider": "a"}}},
    "gateway.targets.NAME.function_arn": {"gateway.targets.NAME": {"source": None, "schema": "other.json"}},
    "gateway.targets.NAME.mcp_url": {"gateway.targets.NAME.source": None},
    "gateway.targets.NAME.oauth": {"gateway.targets.NAME": REMOTE | {"oauth": {"provider": "a"}}},
    "gateway.targets.NAME.openapi": {"gateway.targets.NAME.source": None},
    "memory.per_thread": {"backend.use_long_term_memory": True},
    "gateway.targets.NAME.stores": {"stores.NAME.type": "bucket"},
    "roles.scheduler": {"bridge.keep_warm": True},
    "stores.NAME.partition_key": {"stores.NAME": TABLE},
    "stores.NAME.sort_key": {"stores.NAME": TABLE},
}
# These act on something other than the plan, and have tests of their own.
ELSEWHERE = ("environments", "local", "project_id", "release")
# `init` writes these ahead of the feature that they tune.
DORMANT = ["memory.per_thread"]


def leaves(schema, node, path=""):
    node = next(choice for choice in node.get("anyOf", [node]) if choice.get("type") != "null")
    if path.startswith(ELSEWHERE):
        return
    if "$ref" in node:
        yield from leaves(schema, schema["$defs"][node["$ref"].split("/")[-1]], path)
    elif "properties" in node:
        for name, child in node["properties"].items():
            yield from leaves(schema, child, f"{path}.{name}".lstrip("."))
    elif isinstance(node.get("additionalProperties"), dict):
        yield from leaves(schema, node["additionalProperties"], f"{path}.NAME")
    else:
        yield path, node


def values(key, node):
    """At least one of them is not the default."""
    if key in SAMPLES:
        return [SAMPLES[key]]
    if "enum" in node:
        return [value for value in node["enum"] if value is not None]
    if "boolean" in node["type"]:
        return [True, False]
    if "maximum" in node:
        return [node["maximum"], node["minimum"]]
    example = re.search(r"such as ([^\s,]+)", node.get("x-expected", ""))
    assert example, f"give `{key}` a line in SAMPLES"
    return [example[1]]


def with_keys(config, keys):
    for key, value in keys.items():
        names = key.replace("NAME", "words").split(".")
        config = merged(config, functools.reduce(lambda inner, name: {name: inner}, reversed(names), value))
    return config


def for_second_agent(keys):
    return {re.sub("^backend", "agents.NAME", key): value for key, value in keys.items()}


SAMPLES |= for_second_agent(SAMPLES)
COMPANIONS |= {
    key: for_second_agent(keys)
    for key, keys in for_second_agent(COMPANIONS).items()
    if key.startswith("agents")
}
BASE = CONFIG | {"agents": {"words": CONFIG["backend"]}}


def test_every_key_changes_the_plan_or_is_refused_or_draws_a_warning(tmp_path, emulator):
    project = Tiny(write(tmp_path, FILES), emulator)

    @functools.cache
    def planned(config):
        project.configure(config)
        return project.json("plan", "--offline", check=False)

    def plan(*keys):
        return planned(json.dumps(functools.reduce(with_keys, keys, BASE)))

    def has_effect(key, value, companions):
        after = plan(companions, {key: value})
        return "error" not in after and after | {"warnings": []} != plan(companions) | {"warnings": []}

    schema, ignored = json.loads(project.run("schema").stdout), []
    for key, node in leaves(schema, schema):
        prefix = max((prefix for prefix in COMPANIONS if key.startswith(prefix)), key=len, default=None)
        companions = COMPANIONS.get(prefix, {})
        tried = values(key, node)
        if not any(has_effect(key, value, companions) for value in tried):
            ignored.append((key, plan(companions, {key: tried[0]}).get("error")))
        elif key not in DORMANT and all(plan({key: value}) == plan() for value in tried):
            ignored.append((key, "without its companions"))
    assert not ignored, "\n".join(map(str, ignored))


def test_a_key_that_another_makes_void_draws_a_warning(project):
    project.change(backend={"deployment_type": "zip", "base_image": "registry.example/python:3"})
    assert "`backend.base_image` has no effect" in project.run("validate").stderr
