"""The bridge's speed and size, measured on the emulator."""

import io
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from measuring import Figure, figure

from support.agui import text
from support.bridge import HTTP, PuppetStack, User, run_input, said, sign_up
from support.emulator import Emulator

HOST = str(Path(__file__).with_name("bridge_host.cjs"))
AGENT_DELAY_SECONDS = 2
TOKENS_PER_SECOND = 50
IDLE_LIMIT_SECONDS = 30


def first_event(user: User) -> Figure:
    def seconds() -> float:
        body = run_input("first-event", forwardedProps={"delay": AGENT_DELAY_SECONDS})
        start = time.perf_counter()
        with user.stream("run", body) as frames:
            next(frames)
            elapsed = time.perf_counter() - start
            list(frames)
        return elapsed

    user.run("first-event")
    median = statistics.median(seconds() for _ in range(5))
    against = f"an agent that takes {AGENT_DELAY_SECONDS} s to answer"
    return figure(
        "Bridge: time to RUN_STARTED", median * 1000, "ms", against, AGENT_DELAY_SECONDS * 1000 / 20
    )


def round_trips(stack: PuppetStack, user: User) -> Figure:
    """The calls about the user's account, which go side by side with the read of the retention."""
    mark = stack.emulator.mark()
    user.run("round-trips")
    operations = [request["operation"] for request in stack.emulator.requests(mark)]
    # The first two writes of an item take the thread and store the question.
    stored = [n for n, operation in enumerate(operations) if operation == "PutItem"][1]
    name = "Bridge: calls that limits and the lock-out add before RUN_STARTED"
    return figure(name, operations[:stored].count("UpdateItem"), "calls", "a bridge without them", 1)


def writes(stack: PuppetStack, user: User, followed: bool) -> Figure:
    before = stack.writes()
    pause = {"sleep": 1 / TOKENS_PER_SECOND}
    script = [step for token in text("answer", *["word "] * 1000) for step in (token, pause)]
    with user.stream("run", run_input(f"writes-{followed}", script)) as frames:
        next(frames)
        if followed:
            user.connect(f"writes-{followed}")
        list(frames)
    name = "Bridge: table writes for one answer" + (" that a second device follows" if followed else "")
    return figure(
        name, stack.writes() - before, "writes", f"1,000 tokens at {TOKENS_PER_SECOND} a second", 50
    )


def silence(user: User) -> Figure:
    body = run_input("silence", [{"sleep": IDLE_LIMIT_SECONDS + 2}])
    headers = {"Authorization": f"Bearer {user.token}"}
    with HTTP.stream("POST", f"{user.url}/agent/default/run", json=body, headers=headers) as response:
        arrivals = [(time.perf_counter(), line) for line in response.iter_lines() if line]
    if "RUN_FINISHED" not in arrivals[-1][1]:
        raise RuntimeError(f"the silent run did not finish: {arrivals}")
    longest = max(later - earlier for (earlier, _), (later, _) in pairwise(arrivals))
    against = "API Gateway's shortest idle limit"
    return figure("Bridge: longest silence in a silent run", longest, "s", against, IDLE_LIMIT_SECONDS)


def deployed_zip(stack: PuppetStack) -> bytes:
    size = stack.functions.get_function_configuration(FunctionName=stack.function)["CodeSize"]
    s3 = stack.emulator.client("s3")
    (bucket,) = (each["Name"] for each in s3.list_buckets()["Buckets"])
    (key,) = (each["Key"] for each in s3.list_objects_v2(Bucket=bucket)["Contents"] if each["Size"] == size)
    return bytes(s3.get_object(Bucket=bucket, Key=key)["Body"].read())


class Bundle:
    """The deployed code, run in a process of its own so that only it is measured."""

    def __init__(self, stack: PuppetStack, folder: Path) -> None:
        zipped = deployed_zip(stack)
        zipfile.ZipFile(io.BytesIO(zipped)).extractall(folder)
        self.zipped_bytes = len(zipped)
        self.path = str(folder / "index.js")
        # Without NODE_* settings, some of which slow bare Node down and would flatter the ratio.
        settings = stack.emulator.env | stack.environment
        self.env = {name: value for name, value in settings.items() if not name.startswith("NODE_")}
        self.node = subprocess.check_output(
            [shutil.which("node") or "node", "-p", "process.execPath"], text=True
        ).strip()

    def seconds(self, *arguments: str) -> float:
        start = time.perf_counter()
        subprocess.run([self.node, *arguments], env=self.env, check=True)
        return time.perf_counter() - start

    def connect(self, user: User, thread: str) -> dict[str, float]:
        event = {
            "httpMethod": "POST",
            "path": "/copilotkit/agent/default/connect",
            "headers": {"Authorization": f"Bearer {user.token}"},
            "body": json.dumps(run_input(thread, messages=[])),
        }
        output = subprocess.check_output([self.node, HOST, self.path, json.dumps(event)], env=self.env)
        return dict(json.loads(output))


def start(bundle: Bundle) -> Figure:
    pairs = [(bundle.seconds("-e", ""), bundle.seconds(HOST, bundle.path)) for _ in range(15)]
    bare, loaded = (min(times) for times in zip(*pairs, strict=True))
    against = f"bare Node: {loaded * 1000:.0f} ms against {bare * 1000:.0f} ms"
    return figure("Bridge: start, with everything loaded", loaded / bare, "times", against, 6)


def replay(bundle: Bundle, user: User) -> list[Figure]:
    measured = []
    for turn in range(1, 501):
        answer = text(f"answer-{turn}", os.urandom(300).hex())
        user.run("long", answer, messages=[said(f"Question number {turn}")])
        if turn in (50, 500):
            measured.append(bundle.connect(user, "long"))
    short, long = measured
    if long["bytes"] < 9 * short["bytes"]:
        raise RuntimeError(f"the replays are not those of 50 and 500 turns: {measured}")
    times = f"50 turns: {long['ms']:.0f} ms against {short['ms']:.0f} ms"
    long_mib, short_mib = ((each["peakKib"] - each["loadedKib"]) / 1024 for each in (long, short))
    memory = f"50 turns: {long_mib:.0f} MiB against {short_mib:.0f} MiB over the loaded bridge"
    return [
        figure("Bridge: time to replay 500 turns", long["ms"] / short["ms"], "times", times, 10),
        figure("Bridge: memory to replay 500 turns", long_mib / short_mib, "times", memory, 10),
    ]


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, Emulator() as emulator:
        stack = PuppetStack(Path(folder) / "project", emulator)
        user = sign_up(stack.project, "bench@example.com")
        bundle = Bundle(stack, Path(folder) / "bundle")
        figures = [
            figure("Bridge: zipped bundle", bundle.zipped_bytes / 1e6, "MB", "the limit", 4),
            start(bundle),
            writes(stack, user, followed=False),
            writes(stack, user, followed=True),
            first_event(user),
            round_trips(stack, user),
        ]
        # A silent run costs next to no CPU, so it passes its time beside the replays.
        with ThreadPoolExecutor() as pool:
            silent = pool.submit(silence, user)
            return [*figures, *replay(bundle, user), silent.result()]
