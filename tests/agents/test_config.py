"""What `agents` and `protocol` accept, and what they plan."""

import json

import pytest

from support.artifacts import write

OWN = {"pattern": "custom", "source": "agent"}
SERVER = OWN | {"protocol": "mcp"}
REFUSED = {
    "agents.default: is the name that `backend` goes by": {"agents": {"default": {}}},
    "agents.a.b: not an agent's name": {"agents": {"a.b": {}}},
    "agents.a_b: differs from another agent": {"agents": {"a-b": {}, "a_b": {}}},
    "set `agents.agent.agent_name`": {"agents": {"agent": {}}},
    "too many agents": {"agents": {f"a{number}": {} for number in range(21)}},
    "agents.a.protocol: needs your agent": {"agents": {"a": {"protocol": "a2a"}}},
    "agui, http, mcp, a2a": {"backend": {"protocol": "grpc"}},
    "agents.a.source: there is no folder": {"agents": {"a": {"source": "absent"}}},
    "agents.a.stores.0: there is no such store": {"agents": {"a": {"stores": ["absent"]}}},
    "use `agents.a.model`": {"agents": {"a": {"environment": {"MODEL_ID": "x"}}}},
    "agents.a.environment.PROMPT: AgentCore takes no line break": {
        "agents": {"a": {"image": "registry.example/a:1", "environment": {"PROMPT": "two\nlines"}}}
    },
    "set `agents.a.network_mode: VPC`": {"agents": {"a": {"vpc": {"vpc_id": "vpc-11111111"}}}},
    "agents.a.direct_calls: would leave no way": {"agents": {"a": SERVER | {"direct_calls": False}}},
    "set `agents.a.entrypoint`": {"agents": {"a": OWN | {"entrypoint": "absent.py"}}},
    "use one of sums": {"agents": {"sums": SERVER}, "gateway": {"targets": {"t": {"agent": "sum"}}}},
    "set `agents.a.protocol: mcp`": {"agents": {"a": OWN}, "gateway": {"targets": {"t": {"agent": "a"}}}},
    "in one way": {"agents": {"a": SERVER}, "gateway": {"targets": {"words": {"agent": "a"}}}},
    "the built-in page needs an agent that speaks AG-UI": {
        "backend": {"protocol": "http"},
        "frontend": {"source": None, "enabled": True},
    },
}


@pytest.mark.parametrize("expected", REFUSED)
def test_a_mistake_is_named_by_the_agents_own_key(project, expected):
    project.change(**REFUSED[expected])
    assert expected in project.refusal("validate")


def specs(project):
    changes = project.json("plan", "--offline")["changes"]
    return {it["id"]: {field["path"]: field["after"] for field in it["fields"]} for it in changes}


def test_an_agent_gets_only_what_its_own_section_asks_for(project):
    write(project.folder, {"other/agent.py": ""})
    billing = {"pattern": "custom", "source": "other", "stores": ["bills"], "model": "amazon.nova-lite-v1:0"}
    project.change(stores={"bills": {"type": "bucket"}}, agents={"Billing": billing})
    planned = {name: json.dumps(spec) for name, spec in specs(project).items()}
    for own in ["store.bills", "nova-lite"]:
        assert own in planned["agents.Billing.role"] and own not in planned["agent.role"]
    assert "STORE_BILLS" in planned["agents.Billing.runtime"]
    assert "STORE_BILLS" not in planned["agent.runtime"]


def test_without_an_agent_for_it_the_built_in_page_is_left_out(project):
    project.change(backend={"protocol": "a2a"}, frontend=None)
    planned = specs(project)
    assert planned["agent.runtime"]["protocol"] == "A2A"
    assert [name for name in planned if name.startswith("frontend")] == []


def test_a_functions_variables_are_measured_as_lambda_does(project):
    """Their names and values alone take 3,004 bytes, but each quote is escaped."""
    project.change(gateway={"targets": {"words": {"environment": {"JSON": '"' * 3000}}}})
    assert "takes 6011 bytes" in project.refusal("plan", "--offline")


def test_a_server_as_a_tool_opens_no_other_provider_to_the_deployer(project):
    project.change(
        account="111122223333", agents={"sums": SERVER}, gateway={"targets": {"sums": {"agent": "sums"}}}
    )
    statements = project.json("iam-policy")["policy"]["Statement"]
    for action in ["GetResourceOauth2Token", "GetOauth2CredentialProvider", "GetSecretValue"]:
        (statement,) = (it for it in statements if any(name.endswith(action) for name in it["Action"]))
        assert [arn for arn in statement["Resource"] if arn == "*" or "oauth2/*" in arn] == []
