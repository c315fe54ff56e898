"""A plan as a person reviews it."""

import re
import shutil

from support.project import Project

READ = {"Effect": "Allow", "Action": ["sqs:ReceiveMessage", "sqs:DeleteMessage"], "Resource": "*"}


def test_a_first_plan_leads_with_its_parts_and_keeps_the_fields_for_verbose(project):
    plan = project.run("plan", "--offline").stdout
    parts = re.findall(r"^  ([a-z-]+) +\d+ to create$", plan.split("\n\n")[1], re.MULTILINE)
    assert parts[:5] == ["sign-in", "agent", "tools", "bridge", "page"]
    assert len(plan.splitlines()) < len(project.changes("--offline")) + 15
    assert "retention_days" not in plan and "retention_days" in project.run("plan", "--offline", "-v").stdout


def test_a_fresh_runner_names_the_files_and_the_actions_that_change(project, emulator, tmp_path):
    (project.folder / "agent/old.py").write_text("")
    project.change(backend={"iam_statements": [READ]})
    project.deploy()

    project.change(backend={"iam_statements": [READ | {"Action": ["sqs:ReceiveMessage", "sqs:SendMessage"]}]})
    project.edit("agent/agent.py")
    project.edit("tools/handler.py")
    (project.folder / "agent/old.py").rename(project.folder / "agent/new.py")
    fresh = Project(shutil.copytree(project.folder, tmp_path / "runner"), project.config, emulator)
    empty_cache = {"CORELIFT_CACHE_DIR": str(tmp_path / "cache")}
    for flags in ([], ["--markdown"]):
        plan = fresh.run("plan", *flags, env=empty_cache).stdout
        for line in (
            *("changed: agent.py", "added: new.py", "removed: old.py", "changed in words: handler.py"),
            *("+ sqs:SendMessage on *", "- sqs:DeleteMessage on *", "IAM actions: 1 added, 1 removed"),
        ):
            assert line in plan, plan
        assert re.search(r"sign-in +no change", plan)
        assert "sqs:ReceiveMessage" not in plan and not re.search(r"[0-9a-f]{64}", plan), plan
    assert fresh.json("plan")["changed_files"]["agent"] == {
        "added": ["new.py"],
        "changed": ["agent.py"],
        "removed": ["old.py"],
    }

    project.change(memory={"enabled": False})
    assert project.run("plan", "--markdown").stdout.split("\n\n")[1].startswith("> [!CAUTION]")


def test_no_value_steers_the_terminal(deployed, emulator):
    hostile = "\x9b2J\x1b]0;title\x07\x7f"
    (parameter, *_) = emulator.client("ssm").describe_parameters()["Parameters"]
    emulator.client("ssm").put_parameter(Name=parameter["Name"], Value=hostile, Overwrite=True)
    (deployed.folder / f"agent/{hostile}.py").write_text("")
    for command in (["plan"], ["plan", "--markdown"], ["plan", "--json"], ["status"], ["status", "--json"]):
        result = deployed.run(*command)
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", result.stdout + result.stderr), command
    assert r"\u009b2J" in deployed.run("plan").stdout
    fields = [field for change in deployed.json("plan")["changes"] for field in change["fields"]]
    assert hostile in [field["before"] for field in fields]
