"""The GitHub workflows: the one that `init` writes, and corelift's own."""

import os
import re
import shlex
import shutil
import subprocess
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path

import pytest
import yaml

from support.artifacts import wheel
from support.emulator import ACCOUNT, BINARY
from support.project import Project
from support.tiny import Tiny

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def workflow(bench, tmp_path):
    bench().run("init", str(tmp_path / "new"), "--name", "new", "--ci", "github")
    return tmp_path / "new/.github/workflows/corelift.yml"


@pytest.mark.slow
def test_actionlint_accepts_each(workflow):
    ours = [REPOSITORY / ".github/workflows" / name for name in ("release.yml", "tests.yml")]
    subprocess.run(["actionlint", workflow, *ours], check=True)


def step(workflow, name):
    jobs = yaml.safe_load(workflow.read_text())["jobs"].values()
    return next(step["run"] for job in jobs for step in job["steps"] if step.get("name") == name)


def test_the_workflow_installs_only_the_wheel_that_is_pinned(workflow, tmp_path):
    files = {
        "corelift-1.0.data/scripts/corelift": "#!/bin/sh\necho pinned\n",
        "corelift-1.0.dist-info/entry_points.txt": "",
    }
    wheel(tmp_path, "corelift", files=files)
    (file,) = tmp_path.glob("*.whl")
    installed = tmp_path / ".cargo/bin/corelift"

    def install(url):
        env = os.environ | {"CORELIFT_WHEEL": url, "HOME": str(tmp_path), "RUNNER_TEMP": str(tmp_path)}
        command = ["bash", "-ec", step(workflow, "Install corelift")]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    assert "DO NOT MATCH THE HASHES" in install(f"{file.as_uri()}#sha256={'0' * 64}").stderr
    assert "Hashes are required" in install(file.as_uri()).stderr
    assert not installed.exists()
    install(f"{file.as_uri()}#sha256={sha256(file.read_bytes()).hexdigest()}").check_returncode()
    assert subprocess.check_output([installed]) == b"pinned\n"


def test_each_job_works_under_the_policy_that_the_workflow_names(workflow, tmp_path, emulator):
    environments = yaml.safe_load((tmp_path / "new/config.yaml").read_text())["environments"]
    project = Tiny(tmp_path / "shop", emulator, environments=environments)
    roles = {}
    for variable, flags in re.findall(
        r"(AWS_\w+_ROLE) .*`corelift iam-policy ([^`]+)`", workflow.read_text()
    ):
        policy = project.json("iam-policy", *shlex.split(flags))["policy"]
        roles[variable] = emulator.assume(emulator.role(variable, ACCOUNT, policy["Statement"]))

    def run(name, role, **variables):
        # On an emulator of its own, a deploy builds for ARM64, which this machine may not run.
        script = re.sub(r"corelift (deploy|rollback)", r"corelift \1 --no-verify", step(workflow, name))
        files = {name: str(tmp_path / name) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
        env = emulator.env | roles.get(role, {}) | files | {"RUNNER_TEMP": str(tmp_path)} | variables
        command = ["bash", "-eo", "pipefail", "-c", f'corelift() {{ "{BINARY}" "$@"; }}\n{script}']
        return subprocess.run(command, cwd=project.folder, env=env, stdout=subprocess.PIPE, check=True).stdout

    assert b"shop-prod" in run("Plan without credentials", None)
    run("Deploy the preview", "AWS_PREVIEW_ROLE", NUMBER="123")
    run("Link to it", "AWS_PREVIEW_ROLE", NUMBER="123")
    assert (tmp_path / "GITHUB_OUTPUT").read_text().startswith("url=http")
    run("Destroy the preview", "AWS_PREVIEW_ROLE", NUMBER="123")

    run("Deploy to staging", "AWS_STAGING_ROLE")
    project.edit("site/index.html")
    run("Deploy to staging", "AWS_STAGING_ROLE")
    run("Roll back", "AWS_STAGING_ROLE", STACK="staging", RELEASE="")
    assert [
        it["number"] for it in project.json("releases", "--env", "staging")["releases"] if it["live"]
    ] == [1]

    run("Plan for prod", "AWS_PLAN_ROLE")
    run("Deploy that plan", "AWS_DEPLOY_ROLE")
    assert b"No changes" in run("Plan", "AWS_PLAN_ROLE")
    for role in ("AWS_PREVIEW_ROLE", "AWS_STAGING_ROLE"):
        assert "AccessDenied" in project.refusal("plan", "--env", "prod", env=roles[role])


def test_a_trust_policy_admits_its_own_job_in_old_and_new_repositories(workflow, tmp_path, emulator):
    project = Project(tmp_path / "new", None, emulator)

    def admits(subject, *flags):
        (statement,) = project.json("iam-policy", "--trust", "acme/shop", *flags)["policy"]["Statement"]
        patterns = statement["Condition"]["StringLike"]["token.actions.githubusercontent.com:sub"]
        return any(fnmatchcase(f"repo:{subject}", pattern) for pattern in patterns)

    jobs = yaml.safe_load(workflow.read_text())["jobs"]
    for name in ("acme/shop", "acme@12/shop@34"):
        assert admits(f"{name}:environment:{jobs['prod']['environment']}", "--env", "prod")
        assert admits(f"{name}:environment:{jobs['remove-preview']['environment']}", "--env", "pr-*")
        assert admits(f"{name}:pull_request", "--env", "prod", "--read-only")
        assert not admits(f"{name}:pull_request", "--env", "prod")
    assert not admits("acme@12/shop-fork@56:environment:prod", "--env", "prod")
    assert "OWNER/REPO" in project.refusal("iam-policy", "--env", "prod", "--trust", "acme/*")


@pytest.mark.slow
def test_the_workflow_runs_the_projects_own_tests(workflow, tmp_path):
    folder = tmp_path / "new"
    shutil.rmtree(folder / "frontend")
    command = ["bash", "-ec", step(workflow, "Run the project's own tests")]
    assert subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.count(b" passed") == 2
    shutil.rmtree(folder / "agent")
    (folder / "tools/handler.py").write_text("TOOLS = handler = None")
    assert subprocess.run(command, cwd=folder, capture_output=True).returncode != 0
