"""Python agents: dependencies, layouts and the launcher."""

import json
import os
import re
import subprocess
import sys

import pytest

from support.artifacts import ARM64, SERVER, deployed_zip, launch, machine_of, runtime, write

THIS_PYTHON = f"3.{sys.version_info.minor}"
PROJECT = "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.11'\ndependencies = ['plain']\n"


def test_packages_are_arm64_pruned_and_free_of_this_machine(bench, emulator):
    files = {
        "agent.py": SERVER,
        "requirements.txt": "native==1.0\r\nplain\r\n".encode("utf-16"),
        ".coreliftignore": "site-packages/plain/manual\n__init__.py\n",
    }
    project = bench(files, deployment_type="zip", python_version="3.12", constraints=["plain<2"])
    project.deploy()
    archive = deployed_zip(emulator)
    contents = {name: archive.read(name) for name in archive.namelist()}
    assert runtime(emulator)["agentRuntimeArtifact"]["codeConfiguration"]["runtime"] == "PYTHON_3_12"
    assert b"'1.0'" in contents["plain/__init__.py"]
    assert "plain/manual/page.txt" not in contents
    assert {name: machine_of(data) for name, data in contents.items() if machine_of(data)} == {
        "native/fast.so": ARM64
    }
    assert contents["bin/plain"].startswith(b"#!/usr/bin/env python3\n")
    assert not [name for name, data in contents.items() if os.fsencode(project.folder.parent) in data]


def test_a_lock_beside_pyproject_decides_the_versions(bench, emulator):
    project = bench({"agent.py": SERVER, "pyproject.toml": PROJECT}, deployment_type="zip")
    command = ["uv", "lock", "--quiet", "--python", sys.executable, "--upgrade-package", "plain==1.0"]
    subprocess.run(command, cwd=project.agent, env=os.environ | project.env, check=True)
    assert "not locked" not in project.deploy().stderr
    archive = deployed_zip(emulator)
    assert b"'1.0'" in archive.read("plain/__init__.py")
    assert "uv.lock" not in archive.namelist()


@pytest.mark.slow
@pytest.mark.parametrize("lock", ["requirements.txt", "uv.lock"])
def test_a_package_in_a_subfolder_is_built(bench, emulator, lock):
    library = "[project]\nname = 'Shop_Lib'\nversion = '1'\n[build-system]\nrequires = ['hatchling']\n"
    files = {
        "agent.py": SERVER,
        "lib/pyproject.toml": library + "build-backend = 'hatchling.build'",
        "lib/src/shop_lib/__init__.py": "TEA = 3",
    }
    project = bench(files, deployment_type="zip")
    project.env = {}
    if lock == "uv.lock":
        sources = "[tool.uv.sources]\nshop-lib = { path = 'lib', editable = true }"
        write(project.agent, {"pyproject.toml": PROJECT.replace("plain", "shop-lib") + sources})
        subprocess.run(["uv", "lock", "--quiet", "--python", sys.executable], cwd=project.agent, check=True)
    else:
        write(project.agent, {lock: "-e ./lib"})
    for price in ["TEA = 3", "TEA = 4"]:
        write(project.agent, {"lib/src/shop_lib/__init__.py": price})
        project.deploy()
        assert deployed_zip(emulator).read("shop_lib/__init__.py").decode() == price


def test_a_fast_agent_gets_its_sibling_folders(bench, emulator, tmp_path):
    files = {
        "strands_agent.py": "from tools.code import run\nfrom utils.auth import USER\nprint(USER, run)\n",
        "tools/code.py": "import requests\nfrom agentcore_tools.interpreter import run\n",
        "requirements.txt": "plain==1.0\n",
        "Dockerfile": "FROM scratch\nCOPY patterns/utils/ utils/\n",
    }
    project = bench(files, source="patterns/strands-single-agent", deployment_type="zip")
    siblings = {
        "patterns/utils/auth.py": "USER = 'ada'",
        "tools/interpreter.py": "run = 7",
        "gateway/x.py": "",
    }
    write(project.folder, siblings)
    project.deploy()
    assert launch(emulator, tmp_path / "run").stdout == "ada 7\n"
    assert "gateway/x.py" not in deployed_zip(emulator).namelist()
    write(project.folder, {"patterns/utils/auth.py": "USER = 'grace'"})
    assert project.changes()


def test_an_entry_point_inside_a_package_runs_as_main(bench, emulator, tmp_path):
    files = {
        "src/shop/__init__.py": "",
        "src/shop/prices.py": "TEA = 3",
        "src/shop/serve.py": "from .prices import TEA\nprint(__name__, TEA)",
    }
    bench(files, deployment_type="zip", entrypoint=".\\src\\shop\\serve.py").deploy()
    result = launch(emulator, tmp_path / "run", AGENT_OBSERVABILITY_ENABLED="true")
    assert result.stdout == "__main__ 3\n"
    assert "no traces" in result.stderr


def test_the_launcher_fetches_secrets(bench, emulator, tmp_path):
    value = "two\nlines, 'quotes' and $HOME"
    emulator.client("secretsmanager").create_secret(Name="shop/key", SecretString=value)
    emulator.client("ssm").put_parameter(Name="/shop/pin", Value="1234", Type="SecureString")
    project = bench(
        {"agent.py": "import json, os\nprint(json.dumps([os.environ['KEY'], os.environ['PIN']]))"},
        deployment_type="zip",
        environment={"KEY": {"secret": "shop/key"}, "PIN": {"parameter": "/shop/pin"}},
    )
    project.env = {"CORELIFT_CACHE_DIR": project.env["CORELIFT_CACHE_DIR"]}
    project.deploy()
    env = runtime(emulator)["environmentVariables"] | emulator.env
    assert json.loads(launch(emulator, tmp_path / "run", **env).stdout) == [value, "1234"]

    emulator.client("ssm").delete_parameter(Name="/shop/pin")
    result = launch(emulator, tmp_path / "run", **env)
    assert result.returncode == 1
    assert "could not read PIN" in result.stderr
    assert "quotes" not in result.stderr


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "x86only==1.0"}, ["no wheel for Linux ARM64", "x86only"]),
        ({"requirements.txt": "mislabelled==1.0"}, ["mislabelled/fast.so is for x86"]),
        ({"requirements.txt": "plain==9.0"}, ["could not install", "plain==9.0"]),
    ],
)
def test_a_failed_build_leaves_the_running_agent_alone(bench, emulator, files, expected):
    project = bench()
    project.deploy()
    write(project.agent, files)
    said = project.refusal()
    assert all(words in said for words in expected), said
    assert runtime(emulator)["agentRuntimeVersion"] == "1"


def test_a_tool_gets_its_dependencies_and_lambdas_size_limit(bench, emulator):
    project = bench()
    schema = [{"name": "count", "description": "Counts.", "inputSchema": {"type": "object"}}]
    files = {"handler.py": "", "requirements.txt": "native==1.0", "tools.json": json.dumps(schema)}
    tool = write(project.folder / "tool", files)
    project.configure(gateway={"targets": {"counter": {"source": "tool"}}})
    with open(tool / "model.bin", "wb") as file:
        file.truncate(251 << 20)
    said = project.refusal()
    assert re.search(r"251.0\d MiB unpacked, and Lambda takes 250.00 MiB", said)
    assert "model.bin" in said

    (tool / "model.bin").unlink()
    project.deploy()
    functions = emulator.client("lambda").list_functions()["Functions"]
    (function,) = [function for function in functions if function["Runtime"] == "python3.13"]
    assert function["Architectures"] == ["arm64"]


@pytest.mark.slow
def test_an_agent_over_agentcores_limit_is_not_uploaded(bench, emulator):
    project = bench(deployment_type="zip")
    with open(project.agent / "model.bin", "wb") as file:
        file.truncate(751 << 20)
    assert "unpacked, and AgentCore takes 750.00 MiB" in project.refusal()
    assert emulator.client("bedrock-agentcore-control").list_agent_runtimes()["agentRuntimes"] == []


def test_uv_is_installed_when_there_is_none(bench, emulator, bare_machine):
    project = bench({"agent.py": SERVER, "requirements.txt": "plain==1.0"}, deployment_type="zip")
    project.deploy(**bare_machine)
    assert "plain/__init__.py" in deployed_zip(emulator).namelist()
    assert list(project.cache.glob("*/tools/uv-*"))


def test_local_mode_uses_the_named_python_or_says_how_to_get_it(bench, bare_machine, tmp_path):
    absent = "3.10"
    project = bench(emulator=None, python_version=absent, deployment_type="zip")
    project.env |= bare_machine | {"HOME": str(tmp_path)}
    said = project.refusal()
    assert f"Python {absent} was not found" in said
    assert f"uv python install {absent}" in said
    project.configure(backend={"python_version": THIS_PYTHON})
    assert f"PYTHON_{THIS_PYTHON.replace('.', '_')}" in project.run("plan", "--json").stdout
