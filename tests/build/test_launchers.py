"""What a launcher does before the agent runs, above all for sessions restored from one snapshot."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

LAUNCHERS = Path(__file__).parents[2] / "src/build/launchers"

# C's fork copies the process as a snapshot does. Python's own would seed `random` again.
PYTHON_AGENT = """
import ctypes, json, os, random
from random import getrandbits

saved = random.getstate()
random.seed(1)
seeded = random.random()
random.setstate(saved)
child = ctypes.PyDLL(None).fork()
if child:
    os.waitpid(child, 0)
print(json.dumps([seeded, getrandbits(64), random.random(), random.sample(range(10**9), 2)]), flush=True)
"""
# Stands for generators whose state was in the snapshot.
FROZEN_NODE = """
const crypto = require("node:crypto");
crypto.randomUUID = crypto.webcrypto.randomUUID = () => "repeated";
crypto.randomBytes = (size) => Buffer.alloc(size);
crypto.randomFillSync = crypto.webcrypto.getRandomValues = (target) => target;
"""
NODE_AGENT = """
import { randomBytes, randomFillSync, randomUUID, getRandomValues } from "node:crypto";
const filled = [randomBytes(16), randomFillSync(Buffer.alloc(16)), getRandomValues(Buffer.alloc(16))];
console.log(JSON.stringify([randomUUID(), Math.random(), crypto.randomUUID(), ...filled]));
"""


def launch(folder, command, launcher, entry, source):
    (folder / launcher).write_text((LAUNCHERS / launcher).read_text().replace("{entrypoint}", entry))
    (folder / entry).write_text(source)
    done = subprocess.run([*command, folder / launcher], check=True, capture_output=True, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_python_sessions_differ_and_a_seed_of_ones_own_still_repeats(tmp_path):
    first, second = launch(tmp_path, [sys.executable], "corelift_launcher.py", "agent.py", PYTHON_AGENT)
    assert first[0] == second[0] == 0.13436424411240122
    assert [one for one, other in zip(first[1:], second[1:], strict=True) if one == other] == []


def test_node_sessions_differ(tmp_path):
    (tmp_path / "frozen.cjs").write_text(FROZEN_NODE)
    node = ["node", "--random-seed=1", "--require", tmp_path / "frozen.cjs"]
    first, second = (launch(tmp_path, node, "corelift_launcher.js", "agent.mjs", NODE_AGENT)[0] for _ in "ab")
    assert [one for one, other in zip(first, second, strict=True) if one == other] == []
    assert uuid.UUID(first[0]).version == 4 and 0 <= first[1] < 1


def test_node_gets_its_line_breaks_back(tmp_path, monkeypatch):
    monkeypatch.setenv("CORELIFT_ESCAPED", "PROMPT")
    monkeypatch.setenv("PROMPT", json.dumps("two\nlines"))
    agent = "console.log(JSON.stringify(process.env.PROMPT));"
    assert launch(tmp_path, ["node"], "corelift_launcher.js", "agent.mjs", agent) == ["two\nlines"]
