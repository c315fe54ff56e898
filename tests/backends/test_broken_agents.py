"""What `deploy` and `verify` say about an agent that cannot start."""

import re

import pytest

from support.project import Project
from support.thread import failures

CONFIG = {"stack_name_base": "broken", "frontend": {"enabled": False}}


def test_a_crash_at_import_and_a_missing_dependency_are_named_and_nothing_is_lost(folder):
    project = Project(folder, CONFIG | {"backend": {"pattern": "custom", "source": "agents/echo"}})
    project.deploy()
    project.run("invoke", "one", "--thread", "t")
    code, requirements = folder / "agents/echo/agent.py", folder / "agents/echo/requirements.txt"
    sound_code, sound_requirements = code.read_text(), requirements.read_text()

    code.write_text(f"{{}}['colour']\n{sound_code}")
    crashed = project.deploy(check=False)
    assert crashed.returncode == 1
    assert re.search(r"agent\.py\", line 1\b.*KeyError: 'colour'", crashed.stdout + crashed.stderr, re.DOTALL)

    code.write_text(sound_code)
    requirements.write_text("")
    project.deploy("--no-verify")
    assert "No module named 'ag_ui'" in failures(project)["agent"]

    requirements.write_text(sound_requirements)
    project.deploy()
    assert project.run("invoke", "two", "--thread", "t").stdout.strip() == "You said: one / two"


def test_a_dependency_that_needs_a_newer_python_points_to_the_setting(folder):
    (folder / "agents/echo/requirements.txt").write_text("ag-ui-strands==0.1.1")  # FAST's own pin
    backend = {"pattern": "custom", "source": "agents/echo", "python_version": "3.11"}
    said = Project(folder, CONFIG | {"backend": backend}).refusal("deploy", "--yes")
    assert "does not run on Python 3.11" in said and "`backend.python_version`" in said


@pytest.mark.slow
def test_a_template_without_its_adapter_fails_verify(tmp_path):
    project = Project(tmp_path, CONFIG | {"backend": {"pattern": "strands", "source": "own/agent"}})
    project.run("init", tmp_path / "own")
    for file in (tmp_path / "own/agent").glob("requirements.*"):
        file.write_text(re.sub(r"(?m)^ag-ui-strands\b.*\n", "", file.read_text()))
    project.deploy("--no-verify")
    assert "No module named 'ag_ui_strands'" in failures(project)["agent"]
