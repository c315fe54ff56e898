"""From no corelift to the first local answer: by the wheel, against building from source.

`benches/run` times the build, and makes the wheel from it. Both ways then have the same binary, so
the first answer is timed once and counts for both.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import Figure, figure

from support.project import without_aws

EMPTIED = ["CORELIFT_CACHE_DIR", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "UV_TOOL_DIR"]


def measure() -> list[Figure]:
    if "CORELIFT_WHEEL" not in os.environ:
        sys.exit("`install` needs a wheel: leave out CORELIFT_BIN, or set CORELIFT_WHEEL too")
    wheel = Path(os.environ["CORELIFT_WHEEL"]).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = without_aws() | {variable: str(folder / variable) for variable in EMPTIED}
        env |= {"UV_TOOL_BIN_DIR": str(folder / "bin"), "CORELIFT_PORT": "0"}
        (folder / "app").mkdir()

        def seconds(*command: str | Path) -> float:
            start = time.perf_counter()
            done = subprocess.run(command, cwd=folder / "app", env=env, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(done.stderr[-3000:])
            return time.perf_counter() - start

        installing = seconds("uv", "tool", "install", "--no-index", wheel)
        steps = [["init", "--name", "new"], ["deploy", "--local", "--yes"], ["invoke", "--local", "Hello"]]
        answering = sum(seconds(folder / "bin/corelift", *step) for step in steps)

    by_wheel, parts = installing + answering, f"{installing:.1f} s of it to install"
    figures = [
        figure("The wheel", wheel.stat().st_size / 1e6, "MB", "", 25),
        figure("From the wheel to the first local answer", round(by_wheel), "s", parts, None),
    ]
    if building := os.environ.get("CORELIFT_BUILD_SECONDS"):
        by_source = float(building) + answering
        against = f"{by_source:.0f} s from source"
        figures.append(figure("The same, against a cold build", by_wheel / by_source, "x", against, 0.1))
    return figures
