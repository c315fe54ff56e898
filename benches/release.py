"""A release and a rollback with AWS's waits simulated, and a plan after many releases."""

import os
import tempfile
import time
from pathlib import Path

from measuring import Figure, figure

from releases.app import App, first_release
from support.emulator import Emulator
from support.proxy import Proxy

# Below 1 the run is shorter, and corelift's own time counts for more.
SCALE = float(os.environ.get("CORELIFT_BENCH_TIME_SCALE", "1"))
DELAY = 0.1
# A new version, its endpoint, and after the switch the endpoint of direct callers.
FORCED = ["runtime_v2", "runtime_v1", "runtime_v1"]


def until_answer(app: App, word: str, *command: str) -> float:
    """The seconds from a command's start until users get that agent."""
    start = time.perf_counter()
    with app.start(*command) as run:
        while app.ask("bench") != word:
            assert run.poll() in (None, 0), run.communicate()
            time.sleep(0.2)
        seconds = time.perf_counter() - start
        run.communicate()
    return seconds


def switches(folder: Path) -> list[Figure]:
    with Emulator(timing="aws", time_scale=SCALE) as emulator:
        app = first_release(folder, emulator, scale=SCALE)
        waits = {it["name"]: it["seconds"] for it in emulator.http.get("/_emulator/timing").json()["waits"]}
        forced = SCALE * sum(waits[wait] for wait in FORCED)
        app.name_agent("second")
        spent = app.json("deploy", "--yes")["time"]
        checks = sum(step["seconds"] for step in spent["longest_chain"] if step["verb"] == "check")
        rollback = until_answer(app, "first", "rollback", "--yes")
        app.release()
        app.name_agent("first")
        redeploy = until_answer(app, "first", "deploy", "--yes")
    return [
        figure(
            "A new agent, less its checks",
            (spent["seconds"] - checks) / forced,
            "x",
            f"{forced:.0f} s that AWS forces; the checks took {checks:.1f} s",
            1.1,
        ),
        figure(
            "Rollback, until users have the old agent",
            rollback / redeploy,
            "x",
            f"{redeploy:.0f} s to deploy the old sources",
            1 / 20,
        ),
    ]


def plan_trips(name: str, app: App, proxy: Proxy) -> Figure:
    proxy.reset()
    proxy.delay, start = DELAY, time.perf_counter()
    app.run("plan", "--detailed-exitcode")
    trips, proxy.delay = (time.perf_counter() - start) / DELAY, 0
    return figure(name, trips, "round trips", f"{len(proxy.exchanges)} requests", 8)


def plans(folder: Path) -> list[Figure]:
    figures = []
    with Emulator() as emulator, Proxy(emulator.url) as proxy:
        app = App(folder, emulator)
        app.env |= proxy.env
        for count in range(1, 13):
            app.name_all(f"release{count}")
            app.deploy()
            if count in (1, 6, 12):
                figures.append(plan_trips(f"Plan after release {count}", app, proxy))
    return figures


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        return switches(Path(name, "switches")) + plans(Path(name, "plans"))
