"""A stack that `dev` deployed in place becomes one with releases."""

from pathlib import Path

from support.artifacts import write
from support.dev import AGENT
from support.project import Project

OWN = {"pattern": "custom", "deployment_type": "zip"}
CONFIG = {
    "stack_name_base": "laptop",
    "backend": OWN | {"source": "agent"},
    "agents": {"billing": OWN | {"source": "billing"}, "sums": OWN | {"source": "sums", "protocol": "mcp"}},
    "gateway": {"targets": {"sums": {"agent": "sums"}}},
    "frontend": {"enabled": False},
}


def test_what_dev_served_is_the_first_release_of_every_agent(tmp_path):
    server = Path(__file__).with_name("server.py").read_text()
    files = {"agent/agent.py": AGENT, "billing/agent.py": AGENT, "sums/agent.py": server}
    project = Project(write(tmp_path, files), CONFIG)
    with project.dev():
        pass
    write(tmp_path, {"billing/agent.py": AGENT.replace("first", "second"), "late/agent.py": AGENT})
    project.configure(CONFIG | {"agents": CONFIG["agents"] | {"late": OWN | {"source": "late"}}})
    project.deploy()
    assert project.run("invoke", "--agent", "billing", "hi").stdout.strip() == "second"
    project.run("rollback", "--yes")
    assert project.run("invoke", "--agent", "billing", "hi").stdout.strip() == "first"
