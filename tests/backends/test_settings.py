"""`backend.environment`, as the running agent sees it."""

import json

import pytest

from support.artifacts import write
from support.dev import AGENT
from support.emulator import client_of
from support.project import Project

TEXTS = {
    "QUOTES": 'it\'s "quoted" and `ticked`',
    "DOLLARS": "$HOME ${AWS_REGION} $(id) $$ {{braces}} %PATH%",
    "SPACES": "  two  words\t",
    "LINES": "first\nsecond\r\n\n",
    "BACKSLASHES": "C:\\new\\table\\",
    "NOT_ASCII": "Zürich 📅",
    "LOOKS_TYPED": "007",
    "EMPTY": "",
}
SECRET = 'p4ss "word" $1\nline two'
PARAMETER = "it's in ${SSM}"
REFERENCES = {"API_KEY": {"secret": "shop/api-key"}, "FLAVOUR": {"parameter": "/shop/flavour"}}
REPORTING_AGENT = AGENT.replace('WORDS = "first"', "WORDS = json.dumps(dict(os.environ))").replace(
    'print("answering", words)', ""
)


@pytest.mark.parametrize("deployment_type", ["docker", pytest.param("zip", marks=pytest.mark.slow)])
def test_texts_secrets_and_parameters_reach_the_agent_unchanged(tmp_path, deployment_type):
    backend = {
        "pattern": "custom",
        "source": "agent",
        "deployment_type": deployment_type,
        "tracing": False,
        "environment": TEXTS | REFERENCES,
    }
    config = {"stack_name_base": "settings", "backend": backend, "frontend": {"enabled": False}}
    project = Project(write(tmp_path, {"agent/agent.py": REPORTING_AGENT}), config)
    with project.dev() as url:
        assert "corelift secrets set" in project.dev_log.read_text()
        assert "could not read API_KEY" in project.refusal("invoke", "hi")

        client_of(url, "secretsmanager").create_secret(Name="shop/api-key", SecretString=SECRET)
        client_of(url, "ssm").put_parameter(Name="/shop/flavour", Value=PARAMETER, Type="SecureString")
        seen = json.loads(project.run("invoke", "hi").stdout)
        expected = TEXTS | {"API_KEY": SECRET, "FLAVOUR": PARAMETER}
        assert {name: seen.get(name) for name in expected} == expected

        runtime_id = project.outputs()["runtime_arn"].rpartition("/")[2]
        runtime = client_of(url, "bedrock-agentcore-control").get_agent_runtime(agentRuntimeId=runtime_id)
        assert not REFERENCES.keys() & runtime["environmentVariables"].keys()
        assert project.changes() == {}
