"""Ten agents against one: a first deploy with AWS's waits simulated, a plan, and an edit to one of them."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import Figure, figure
from release import SCALE, plan_trips

from releases.app import AGENT, App
from support.artifacts import write
from support.emulator import Emulator
from support.proxy import Proxy

COUNT = 10


def with_agents(folder: Path, emulator: Emulator, count: int) -> App:
    app = App(folder, emulator, scale=SCALE)
    names = [f"a{number}" for number in range(2, count + 1)]
    write(folder, {f"{name}/agent.py": AGENT.replace('"first"', f'"{name}"') for name in names})
    app.change(agents={name: app.config["backend"] | {"source": name} for name in names})
    return app


def first_deploy(folder: Path, count: int) -> float:
    with Emulator(timing="aws", time_scale=SCALE) as emulator:
        app = with_agents(folder, emulator, count)
        start = time.perf_counter()
        app.release()
        return time.perf_counter() - start


def plan_and_edit(folder: Path) -> list[Figure]:
    with Emulator() as emulator, Proxy(emulator.url) as proxy:
        app = with_agents(folder, emulator, COUNT)
        app.env |= proxy.env
        app.deploy()
        plan = plan_trips(f"Plan of {COUNT} agents", app, proxy)
        app.edit("a2/agent.py")
        steps = [change["kind"] for change in app.json("deploy", "--yes", "--no-verify")["changes"]]
    return [
        plan,
        figure("An edit to one of them: artifacts built", steps.count("code_object"), "", "that agent's", 1),
        figure("An edit to one of them: runtimes updated", steps.count("runtime"), "", "that agent's", 1),
    ]


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        # It also builds the bridge, so that neither of the timed deploys does.
        figures = plan_and_edit(Path(name, "plan"))
        with ThreadPoolExecutor() as pool:
            one, ten = pool.map(lambda count: first_deploy(Path(name, str(count)), count), [1, COUNT])
    against = f"{one:.0f} s for one"
    return [figure(f"First deploy of {COUNT} agents, checked", ten / one, "x", against, 1.2), *figures]
