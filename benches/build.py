"""What builds cost, measured on the emulator.

It needs Linux (for /proc), uv, tar and gzip, and downloads the agents' packages.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measuring import Figure, figure

from support.artifacts import SERVER, TINY_BRIDGE, DeployedImage, small_config, write
from support.emulator import BINARY, Emulator
from support.proxy import Proxy

IMAGE_AND_RUNTIME = {
    "InitiateLayerUpload",
    "UploadLayerPart",
    "CompleteLayerUpload",
    "PutImage",
    "UpdateAgentRuntime",
}
# The new agent's endpoint with its policy and logs, and the bridge version that names it.
SWITCH = {
    *("CreateAgentRuntimeEndpoint", "UpdateAgentRuntimeEndpoint", "PutResourcePolicy"),
    *("CreateLogGroup", "PutRetentionPolicy", "TagResource"),
    *("UpdateFunctionConfiguration", "PublishVersion", "UpdateAlias"),
}
PEER = (
    "uv pip install --quiet --target packages --python-platform aarch64-manylinux_2_28"
    " --python-version 3.13 --only-binary=:all: -r ../agent/requirements.txt"
    " && tar -cf - packages | gzip > packages.tar.gz"
)
ROUNDS = 3


def peak_mib(pid: int) -> float:
    """The most that this process alone has held so far, or 0 once it has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0)


def programs_started_by(pid: int) -> dict[int, str]:
    try:
        threads = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for thread in threads for child in thread.read_text().split()]
        return {child: Path(f"/proc/{child}/comm").read_text().strip() for child in children}
    except OSError:
        return {}


@dataclass
class Cost:
    seconds: float = 0
    """From the command's start until the image is built and the push begins."""
    mib: float = 0
    uv_mib: float = 0


class Stack:
    """A deployed stack in which only the agent takes time to build."""

    def __init__(self, folder: Path, emulator: Emulator) -> None:
        self.folder, self.emulator = folder, emulator
        self.env = {"CORELIFT_CACHE_DIR": str(folder / "cache")}
        write(folder / "bridge", TINY_BRIDGE)
        write(folder / "empty", {"agent.py": SERVER})
        self.deploy(source="empty")

    def deploy(self, env: dict[str, str] | None = None, **backend: str | None) -> Cost:
        write(self.folder, {"config.yaml": json.dumps(small_config(**backend))})
        mark, cost, start = self.emulator.mark(), Cost(), time.time()
        command = [BINARY, "deploy", "--yes", "--no-verify"]
        settings = self.emulator.env | (env or {}) | self.env
        with open(self.folder / "log", "w") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=settings, stdout=log, stderr=log)
            while process.poll() is None:
                cost.mib = max(cost.mib, peak_mib(process.pid))
                for child, name in programs_started_by(process.pid).items():
                    if name.startswith("uv"):
                        cost.uv_mib = max(cost.uv_mib, peak_mib(child))
                time.sleep(0.025)
        if process.returncode:
            raise RuntimeError((self.folder / "log").read_text())
        calls = self.emulator.requests(mark)
        pushes = (call["time"] for call in calls if call["operation"] == "BatchCheckLayerAvailability")
        cost.seconds = next(pushes, time.time()) - start
        return cost

    def built(self) -> set[Path]:
        return set(Path(self.env["CORELIFT_CACHE_DIR"]).glob("*/records/*"))


@contextmanager
def deployed() -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder, Emulator() as emulator:
        yield Stack(Path(folder), emulator)


def copy_template(stack: Stack) -> Path:
    command = [BINARY, "init", "new", "--pattern", "strands", "--name", "new"]
    subprocess.run(command, cwd=stack.folder, check=True, capture_output=True)
    return Path(shutil.move(stack.folder / "new/agent", stack.folder))


def cold_build() -> Figure:
    """Both sides download every package, into a cache of their own."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with deployed() as stack:
            copy_template(stack)
            ours.append(stack.deploy({"UV_CACHE_DIR": str(stack.folder / "uv")}, source="agent").seconds)
            peer = stack.folder / "peer"
            peer.mkdir()
            start = time.perf_counter()
            env = os.environ | {"UV_CACHE_DIR": str(peer / "uv")}
            subprocess.run(PEER, shell=True, cwd=peer, env=env, check=True)
            theirs.append(time.perf_counter() - start)
    against = f"uv, tar and gzip: {min(ours):.1f} s against {min(theirs):.1f} s"
    return figure("The Strands agent, cold", min(ours) / min(theirs), "x", against, 1)


def one_line_change(stack: Stack) -> list[Figure]:
    entry = copy_template(stack) / "agent.py"
    stack.deploy(source="agent")
    full = f"the full image, {sum(DeployedImage(stack.emulator).blobs.values()) / 1000:,.0f} KB"
    with Proxy(stack.emulator.url) as proxy:
        # The stack's URLs follow the endpoint, so this moves them before anything is counted.
        stack.deploy(proxy.env, source="agent")
        entry.write_text(f"{entry.read_text()}# changed\n")
        mark, built = stack.emulator.mark(), stack.built()
        proxy.reset()
        stack.deploy(proxy.env, source="agent")
        sent = sum(len(exchange.body) for exchange in proxy.exchanges if exchange.services == ["ecr"])
    written = {call["operation"] for call in stack.emulator.writes(mark) if call["service"] != "s3"}
    if not written >= IMAGE_AND_RUNTIME or not sent or stack.built() == built:
        raise RuntimeError(f"the change was not deployed: {written}")
    others = sorted(written - IMAGE_AND_RUNTIME - SWITCH)
    return [
        figure("Redeploy of one line: sent to ECR", sent / 1000, "KB", full, 100),
        figure("Redeploy of one line: layers built", len(stack.built() - built), "", "the code's", 1),
        figure(
            "Redeploy of one line: other writes",
            len(others),
            "operations",
            " ".join(["the image, the runtime, the switch and the state", *others]),
            0,
        ),
    ]


def swap(stack: Stack) -> Figure:
    for pattern in ["strands", "langgraph"]:
        stack.deploy(pattern=pattern, source=None)
    built = stack.built()
    # With no program to be found, a build would fail.
    cost = stack.deploy({"PATH": ""}, pattern="strands", source=None)
    against = f"a whole deploy of {cost.seconds:.2f} s"
    return figure("Swap back to a pattern: layers built", len(stack.built() - built), "", against, 0)


def member_edit(stack: Stack) -> list[Figure]:
    """A uv workspace in which the agent uses one of two members."""

    def project(name: str, more: str) -> str:
        return f"[project]\nname = '{name}'\nversion = '1'\n{more}"

    backend = "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'"
    uses = "dependencies = ['used']\n[tool.uv.sources]\nused = { workspace = true }"
    files = {
        "pyproject.toml": "[tool.uv.workspace]\nmembers = ['*']",
        "agent/agent.py": SERVER,
        "agent/pyproject.toml": project("agent", uses),
    }
    for name in ["used", "unused"]:
        files |= {f"{name}/pyproject.toml": project(name, backend), f"{name}/src/{name}/__init__.py": ""}
    workspace = write(stack.folder / "workspace", files)
    stack.deploy(source="workspace/agent")
    figures = []
    for name, layers, which in [("unused", 0, "none"), ("used", 1, "the dependencies'")]:
        built = stack.built()
        write(workspace, {f"{name}/src/{name}/__init__.py": "EDITED = True"})
        stack.deploy(source="workspace/agent")
        count = len(stack.built() - built)
        figures.append(
            figure(f"Edit to a workspace member that is {name}: layers built", count, "", which, layers)
        )
    return figures


def bytecode(stack: Stack) -> Figure:
    """The Strands agent's imports, with this machine's Python and packages."""
    folder = stack.folder / "bytecode"
    subprocess.run(
        [BINARY, "init", folder, "--pattern", "strands", "--name", "new"], check=True, capture_output=True
    )
    install = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--link-mode=copy"]
    subprocess.run([*install, "--target=.", "-r", "requirements.txt"], cwd=folder / "agent", check=True)

    def seconds(*arguments: str) -> float:
        began = time.perf_counter()
        command = [sys.executable, "-S", "-B", *arguments]
        subprocess.run(command, cwd=folder / "agent", env=stack.emulator.env, check=True)
        return time.perf_counter() - began

    without = min(seconds("-c", "import agent") for _ in range(ROUNDS))
    compiling = seconds("-m", "compileall", "-q", "-j0", "--invalidation-mode=unchecked-hash", ".")
    compiled = min(seconds("-c", "import agent") for _ in range(ROUNDS))
    size = sum(file.stat().st_size for file in folder.rglob("*.pyc")) / 1e6
    against = (
        f"with it: {without:.1f} s against {compiled:.1f} s; its {size:.0f} MB take {compiling:.0f} s to make"
    )
    return figure("The Strands agent's start, with no bytecode", without / compiled, "x", against, None)


def parlant(stack: Stack) -> Figure:
    cost = stack.deploy(pattern="parlant", source=None)
    size = sum(DeployedImage(stack.emulator).blobs.values()) / 2**20
    against = f"an image of {size:.0f} MiB; uv, a process of its own, took {cost.uv_mib:.0f} MiB"
    return figure("Build and push of Parlant: corelift's peak memory", cost.mib, "MiB", against, 150)


def many_files(stack: Stack) -> list[Figure]:
    def cheapest(count: int) -> Cost:
        files = {f"package{n // 50}/module{n}.py": os.urandom(2000).hex() for n in range(count)}
        folder = write(stack.folder / f"files-{count}", files)
        costs = []
        for attempt in range(ROUNDS):
            write(folder, {"agent.py": f"# {attempt}\n"})
            costs.append(stack.deploy(source=folder.name))
        return Cost(min(cost.seconds for cost in costs), min(cost.mib for cost in costs))

    few, many = cheapest(1_000), cheapest(10_000)
    times = f"1,000 files: {many.seconds:.2f} s against {few.seconds:.2f} s"
    memory = f"1,000 files: {many.mib:.0f} MiB against {few.mib:.0f} MiB"
    return [
        figure("Plan and build of 10,000 source files: time", many.seconds / few.seconds, "x", times, 11),
        figure("Deploy of 10,000 source files: memory", many.mib / few.mib, "x", memory, 11),
    ]


def measure() -> list[Figure]:
    figures = [cold_build()]
    with deployed() as stack:
        figures += [*one_line_change(stack), swap(stack), *member_edit(stack), bytecode(stack)]
        return [*figures, *many_files(stack), parlant(stack)]
