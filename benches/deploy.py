"""A first deploy and a destroy with AWS's waits simulated at full length, and their memory."""

import tempfile
from pathlib import Path

from measuring import Figure, figure, usage

from support.emulator import BINARY, Emulator
from support.project import Project

CONFIG = {"stack_name_base": "bench"}
# Each list is a chain of waits that AWS forces one after another, whoever deploys.
FORCED = {
    "deploy": [
        # An endpoint waits as long as a V1 runtime, and the page goes up only once the agent serves.
        ["iam_propagation", "runtime_v2", "runtime_v1", "amplify_job"],
        ["memory_create"],
        ["cognito_domain"],
        ["iam_propagation", "gateway", "gateway_target"],
    ],
    "destroy": [
        ["runtime_v1", "runtime_delete"],
        ["memory_delete"],
        ["gateway_target_delete", "gateway_delete"],
        ["cognito_domain_delete"],
    ],
}
FLAGS = {"deploy": ["--yes", "--no-verify"], "destroy": ["--yes"]}


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Emulator() as warming:
            Project(folder, CONFIG, warming).deploy()
            port = warming.port
        with Emulator(timing="aws", port=port) as emulator:
            waits = {
                wait["name"]: wait["seconds"]
                for wait in emulator.http.get("/_emulator/timing").json()["waits"]
            }
            for command, chains in FORCED.items():
                forced = max(sum(waits[wait] for wait in chain) for chain in chains)
                mark = emulator.mark()
                cost = usage([BINARY, command, *FLAGS[command]], folder, emulator.env, rounds=1)
                calls = emulator.requests(mark)
                throttled = sum(call["status"] == 429 or "Throttl" in str(call["error"]) for call in calls)
                figures += [
                    figure(
                        f"`{command}`, simulated waits",
                        cost.seconds / forced,
                        "x",
                        f"{forced:.0f} s that AWS forces",
                        1.05,
                    ),
                    figure(
                        f"`{command}`, calls over a rate quota", throttled, "calls", f"{len(calls)} in all", 0
                    ),
                    figure(f"`{command}`, memory", cost.mib, "MiB", "warm build cache", 100),
                ]
    return figures
