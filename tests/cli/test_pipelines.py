"""Saved plans, environments, and what a pipeline reads."""

import json
import shutil

import pytest

from support.emulator import environment
from support.project import Project
from support.tiny import routing

APPLY = ("deploy", "--yes", "--no-verify", "--plan", "reviewed.json")


def test_a_saved_plan_is_applied_on_another_machine(project, emulator, tmp_path):
    project.change(backend={"environment": {"API_KEY": "hunter2"}})
    reviewed = project.json("plan", "--out", "reviewed.json")
    text = (project.folder / "reviewed.json").read_text()
    assert json.loads(text)["format_version"] == 1 and "hunter2" not in text
    other = Project(
        shutil.copytree(project.folder, tmp_path / "other", copy_function=shutil.copy), None, emulator
    )
    (other.folder / "reviewed.json").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    applied = other.json(*APPLY, env={"CORELIFT_CACHE_DIR": str(tmp_path / "cache")})
    assert applied["changes"] == reviewed["changes"]
    assert project.changes() == {}
    assert "the state changed" in other.refusal(*APPLY)


def test_a_stale_plan_is_refused_with_what_changed(deployed, emulator):
    def refused(change=lambda: None, env=None):
        deployed.run("plan", "--out", "reviewed.json")
        change()
        mark = emulator.mark()
        said = deployed.refusal(*APPLY, env=env)
        assert emulator.writes(mark) == []
        return said

    assert "the config changed" in refused(lambda: deployed.change(log_retention_days=60))
    assert "the sources of the agent changed" in refused(lambda: deployed.edit("agent/agent.py"))
    assert "the state changed" in refused(deployed.deploy)
    assert "region us-east-1, not eu-west-1" in refused(env=environment(emulator.url, "eu-west-1"))
    assert "account 123456789012, not" in refused(env=environment(emulator.url, account="222222222222"))
    removed = refused(lambda: emulator.client("ssm").delete_parameter(Name="/shop/gateway_url"))
    assert "live resources changed (parameter.gateway_url)" in removed


def test_a_damaged_plan_file_is_refused_by_name(project, emulator):
    project.run("plan", "--out", "reviewed.json")
    file = project.folder / "reviewed.json"
    text, mark = file.read_text(), emulator.mark()
    for words, spoiled in {
        "is truncated": text[: len(text) // 2],
        "was edited": text.replace('"create"', '"update"', 1),
        "has format version 2, from a newer": text.replace('"format_version": 1', '"format_version": 2'),
        "is damaged": "PK\x03\x04",
    }.items():
        file.write_text(spoiled)
        assert f"reviewed.json {words}" in project.refusal(*APPLY)
    assert emulator.requests(mark) == []


def test_a_saved_destroy_plan_is_guarded_like_any_loss_of_data(deployed, emulator):
    plan = deployed.json("plan", "--destroy", "--out", "reviewed.json")
    assert {change["action"] for change in plan["changes"]} == {"delete"}
    assert "--allow-data-loss" in deployed.refusal(*APPLY)
    deployed.run(*APPLY, "--allow-data-loss")
    assert emulator.leftovers() == []


def test_the_detailed_exit_code_tells_changes_from_failures(project):
    def status(*flags):
        return project.run("plan", "--detailed-exitcode", *flags, check=False).returncode

    assert (status(), status("--destroy"), status("--no-such-flag")) == (2, 0, 1)
    project.deploy()
    assert (status(), status("--destroy"), status("--offline")) == (0, 2, 2)


def test_an_offline_plan_makes_no_call(deployed, emulator):
    resources, mark = deployed.state()["resources"], emulator.mark()
    assert set(deployed.changes("--offline")) == set(resources)
    deployed.run("validate")
    assert emulator.requests(mark) == []


def test_a_markdown_plan_keeps_a_users_text_inside_its_fence(deployed):
    hostile = "```\n# hi @all"
    condition = {"StringEquals": {"s3:prefix": hostile}}
    statement = {"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "*", "Condition": condition}
    deployed.change(backend={"iam_statements": [statement]}, memory={"enabled": False})
    (deployed.folder / f"agent/{hostile}.py").write_text("")
    before, overview, between, listing, after = deployed.run("plan", "--markdown").stdout.split("\n````")
    assert before.startswith("### Plan for shop") and "[!CAUTION]" in before
    assert "@all" in overview and "@all" in listing and "@all" not in before + between + after


def test_environments_are_stacks_of_their_own(project, emulator):
    overrides = {"prod": {"region": "eu-west-1", "memory": {"enabled": False}}, "pr-*": None}
    project.change(environments=overrides)
    project.deploy("--env", "prod")
    project.deploy("--env", "pr-7")
    prod, preview = (project.json("outputs", "--env", name) for name in ["prod", "pr-7"])
    assert (prod["stack"], prod["memory_id"], preview["stack"]) == ("shop-prod", None, "shop-pr-7")
    assert ":eu-west-1:" in prod["runtime_arn"] and preview["memory_id"]
    assert "not deployed" in project.refusal("outputs")
    project.destroy("--env", "pr-7")
    assert not [it for it in emulator.leftovers() if "pr-7" in it or "pr_7" in it]
    assert project.changes("--env", "prod") == {}
    assert "the known ones are pr-*, prod" in project.refusal("plan", "--env", "staging")


AGENT = {"agent.image", "agent.runtime", *routing()}
PAGE = {"frontend.code", "frontend.site"}


@pytest.mark.parametrize(
    ("flag", "broken", "applied"),
    [
        ("--skip-frontend", "site/index.html", AGENT),
        ("--skip-backend", "agent/agent.py", PAGE),
    ],
)
def test_a_skipped_part_stays_as_it_is_even_if_broken(deployed, flag, broken, applied):
    deployed.edit("agent/agent.py")
    deployed.edit("site/index.html")
    file = deployed.folder / broken
    away = file.rename(deployed.folder / "away")
    report = deployed.json("deploy", "--yes", "--no-verify", flag)
    assert {change["id"] for change in report["changes"]} == applied
    away.rename(file)
    assert set(deployed.changes()) == (AGENT | PAGE) - applied


def test_a_first_deploy_cannot_skip_the_backend(project, emulator):
    assert "without --skip-backend" in project.refusal("deploy", "--yes", "--skip-backend")
    assert emulator.writes() == []
    project.deploy("--skip-frontend")
    assert project.changes() == dict.fromkeys(PAGE, "create")
