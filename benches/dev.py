"""How fast `dev` starts and reloads the Strands starter."""

import random
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import boto3
import httpx
import psutil
from measuring import Figure, figure

from support.bridge import HTTP, User, run_input, sign_up
from support.dev import answer, descendants, free_port, save
from support.emulator import eventually
from support.project import Project
from support.tiny import Tiny

ROUNDS = 5
IDLE_SECONDS = 3
POLL_SECONDS = 0.01


def ask(user: User) -> None:
    reply = answer(user, thread=str(uuid4()))
    assert "scripted" in reply, reply


def settle(project: Project) -> None:
    """Waits until the process that `dev` keeps ready for the next thread has finished starting."""

    def used() -> float:
        with suppress(psutil.NoSuchProcess):
            return sum(sum(process.cpu_times()[:2]) for process in descendants(project))
        return -1

    def is_quiet() -> bool:
        before = used()
        time.sleep(0.5)
        return abs(used() - before) < 0.02

    eventually(is_quiet)


def idle_mib(project: Project) -> float:
    settle(project)
    time.sleep(IDLE_SECONDS)
    return float(psutil.Process(project.dev_process.pid).memory_info().rss / 2**20)


class BareAgent:
    """The deployed agent's own command, run directly. It still calls the emulator's model and tools."""

    def __init__(self, project: Project, url: str, user: User, folder: Path) -> None:
        running = next(
            each for each in descendants(project) if "corelift_launcher" in " ".join(each.cmdline())
        )
        root = Path(running.cwd()).parent
        shutil.copytree(root, folder, symlinks=True)

        def moved(text: str) -> str:
            return text.replace(str(root), str(folder))

        self.command, self.folder = [moved(word) for word in running.cmdline()], moved(running.cwd())
        self.environment = {name: moved(value) for name, value in running.environ().items()}
        # With this it would answer only the bridge.
        del self.environment["BRIDGE_KEY_SECRET"]
        session = boto3.Session("benchmark", "benchmark", region_name="us-east-1")
        name = project.outputs()["runtime_arn"].rsplit("/", 1)[1] + "-bare"
        session.client("bedrock-agentcore-control", endpoint_url=url).create_workload_identity(name=name)
        issued = session.client("bedrock-agentcore", endpoint_url=url).get_workload_access_token(
            workloadName=name
        )
        self.headers = {
            "Authorization": f"Bearer {user.token}",
            "WorkloadAccessToken": issued["workloadAccessToken"],
        }

    def seconds_to_answer(self) -> float:
        port = str(free_port())
        body = run_input(str(uuid4()), state={}, tools=[], context=[])
        environment = self.environment | {"PORT": port, "CORELIFT_PORT": port}
        start = time.perf_counter()
        with subprocess.Popen(
            self.command, cwd=self.folder, env=environment, stderr=subprocess.DEVNULL
        ) as agent:
            try:
                while agent.poll() is None:
                    with suppress(httpx.ConnectError):
                        reply = HTTP.post(
                            f"http://127.0.0.1:{port}/invocations", json=body, headers=self.headers
                        )
                        assert "RUN_FINISHED" in reply.text, reply.text
                        return time.perf_counter() - start
                    time.sleep(POLL_SECONDS)
                raise RuntimeError("the agent stopped while starting")
            finally:
                agent.kill()


def save_to_answer(project: Project, user: User) -> float:
    source = f"{(project.folder / 'agent/agent.py').read_text()}# {uuid4()}\n"
    start = time.perf_counter()
    save(project, {"agent/agent.py": source})
    ask(user)
    return time.perf_counter() - start


def start_to_answer(project: Project, user: User) -> tuple[float, float]:
    """The seconds, and the MiB that corelift's own process then holds when idle."""
    start = time.perf_counter()
    with project.dev():
        ask(user)
        elapsed = time.perf_counter() - start
        return elapsed, idle_mib(project)


def idle_after_shipping(mib: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        project = Tiny(Path(folder))
        (project.folder / "agent/data.bin").write_bytes(random.Random(0).randbytes(mib << 20))
        with project.dev():
            return idle_mib(project)


def growth_with_the_artifact() -> Figure:
    small, large = idle_after_shipping(1), idle_after_shipping(200)
    against = f"1 MiB: {large:.0f} MiB against {small:.0f} MiB"
    return figure("Idle process, after deploying an agent of 200 MiB", large / small, "x", against, 1.1)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "project"), None)
        project.run("init", "--name", "benchmark")
        alone, saves = [], []
        with project.dev() as url:
            user = sign_up(project, "bench@example.com")
            ask(user)
            after_first_deploy = idle_mib(project)
            bare = BareAgent(project, url, user, Path(folder, "bare"))
            for _ in range(ROUNDS):
                settle(project)
                alone.append(bare.seconds_to_answer())
                saves.append(save_to_answer(project, user))
        starts, sizes = zip(*(start_to_answer(project, user) for _ in range(ROUNDS)), strict=True)
    base = statistics.median(alone)

    def ratio(name: str, samples: Any, target: float) -> Figure:
        median = statistics.median(samples)
        against = f"the agent starting and answering by itself: {median:.2f} s against {base:.2f} s"
        return figure(name, median / base, "x", against, target)

    return [
        ratio("From saving a Python file to its answer", saves, 1.5),
        ratio("From a warm start to the first answer", starts, 2),
        figure("Idle process", max(sizes), "MiB", "resident, after a warm start and an answer", 100),
        figure("Idle process, first run", after_first_deploy, "MiB", "resident, after deploying all", 100),
        growth_with_the_artifact(),
    ]
