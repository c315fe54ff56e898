"""Export and erasure of one user, as their threads grow."""

import os
import tempfile
import uuid
from pathlib import Path

from measuring import Figure, Usage, figure, usage

from support.agui import text
from support.bridge import PuppetStack, sign_up
from support.emulator import BINARY, Emulator

SIZES = (100, 1000)
DELETE_EVENT_QUOTA = 20


def costs(stack: PuppetStack, threads: int) -> tuple[Usage, Usage, int]:
    """Of the export and the erasure, and the most events deleted in any second."""
    email = f"user-{threads}@example.com"
    user = sign_up(stack.project, email)
    user.run("model", text("answer", os.urandom(10_000).hex()))
    items = [item for item in stack.table() if user.claims["sub"] in item["pk"]["S"]]
    for thread in (str(uuid.uuid4()) for _ in range(threads - 1)):
        for item in items:
            named = {
                name: {"S": item[name]["S"].replace("model", thread)}
                for name in ("pk", "sk", "threadId")
                if name in item
            }
            stack.dynamodb.put_item(TableName=stack.environment["TABLE_NAME"], Item=item | named)
        stack.remember(user, thread, f"My number is {thread}")
    # With the pauses that real quotas get.
    folder, env = stack.project.folder, stack.emulator.env | {"CORELIFT_TIMEOUT_SCALE": "1"}
    export = usage([BINARY, "users", "export", email], folder, env, rounds=1)
    mark = stack.emulator.mark()
    erasure = usage([BINARY, "users", "remove", email, "--yes"], folder, env, rounds=1)
    if user.claims["sub"] in str(stack.table()) or stack.remembered(user) != ([], []):
        raise RuntimeError("the user was not erased")
    times = [each["time"] for each in stack.emulator.requests(mark) if each["operation"] == "DeleteEvent"]
    return export, erasure, max(sum(start <= time < start + 1 for time in times) for start in times)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, Emulator() as emulator:
        stack = PuppetStack(Path(folder), emulator)
        few, many = (costs(stack, threads) for threads in SIZES)
    peaks = [
        figure(
            f"`users {command}` of {SIZES[1]:,} threads, memory",
            large.mib / small.mib,
            "x",
            f"{small.mib:.0f} MiB for {SIZES[0]}",
            1.25,
        )
        for command, small, large in [("export", few[0], many[0]), ("remove", few[1], many[1])]
    ]
    rate = figure("`users remove`, events deleted", many[2], "a second", "Memory's quota", DELETE_EVENT_QUOTA)
    return [*peaks, rate]
