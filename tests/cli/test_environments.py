"""An environment can take away what the base gives."""

import pytest

from support.tiny import Tiny

BASE = """
stack_name_base: shop
tags: { team: search, cost: "42" }
backend:
  pattern: custom
  source: agent
  tracing: false
  environment: { DEBUG: "1" }
  network_mode: VPC
  vpc: { vpc_id: vpc-0a1b2c3d, subnet_ids: [subnet-0a1b2c3d] }
gateway: { targets: { words: { source: tools, environment: { LEVEL: debug } } } }
bridge: { source: bridge }
frontend: { source: site }
environments:
  prod:
"""


@pytest.fixture
def planned(tmp_path, emulator):
    """Gives each `resource field` of `prod`, which has these overrides."""
    project = Tiny(tmp_path, emulator)

    def plan(overrides):
        project.configure(f"{BASE}    {overrides}\n")
        changes = project.json("plan", "--offline", "--env", "prod")["changes"]
        return {f"{change['id']} {field['path']}" for change in changes for field in change["fields"]}

    return plan


def test_null_removes_and_braces_empty(planned):
    inherited = planned("protect: false")
    for overrides, gone, kept in [
        ("tags: { team: null }", "bucket tags.team", "bucket tags.cost"),
        ("tags: {}", "bucket tags.cost", "bucket name"),
        ("tags: ~", "bucket tags.cost", "bucket name"),
        ("backend: { environment: { DEBUG: null } }", "agent.runtime environment.DEBUG", "bucket name"),
        ("backend: { environment: {} }", "agent.runtime environment.DEBUG", "bucket name"),
        ("backend: { network_mode: null, vpc: null }", "agent.security_group name", "bucket name"),
        ("gateway: { targets: {} }", "tool.words.target name", "gateway name"),
        ("gateway: { targets: null }", "tool.words.target name", "gateway name"),
        (
            "gateway: { targets: { words: { environment: { LEVEL: null } } } }",
            "tool.words.function environment.LEVEL",
            "tool.words.target name",
        ),
    ]:
        fields = planned(overrides)
        assert gone in inherited - fields and kept in fields, overrides


def test_a_section_with_nothing_in_it_removes_nothing(planned):
    assert planned("backend:") == planned("backend: {}") == planned("tags:") == planned("protect: false")


def test_a_vpc_without_its_mode_is_refused_at_its_line(project):
    project.change(backend={"vpc": {"vpc_id": "vpc-0a1b2c3d", "subnet_ids": ["subnet-0a1b2c3d"]}})
    said = project.refusal("validate")
    assert "backend.vpc: would be ignored" in said and "network_mode: VPC" in said
