"""Kills a run at a chosen write, and tries both ways out from what it left."""

import contextlib
import shutil
import signal
import threading
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from aws.stack import Stack
from recovery.census import census
from support.dev import free_port
from support.emulator import Emulator
from support.proxy import Proxy

DEPLOY = ("deploy", "--yes", "--no-verify")
DESTROY = ("destroy", "--yes")
SAVE = "s3:PutObject state.json"


class Point(NamedTuple):
    """Steps run at once, so a write is known by its name and its count among writes of that name."""

    side: str
    write: str
    nth: int


def name_of(write):
    if write.operation is None:
        return "PUT upload"
    key = write.path.rsplit("/", 1)[1]
    return f"{write.name} {key}" if key in ("state.json", "lock.json") else write.name


class Scenario:
    """One command, run again and again from the same start.

    All that a run leaves is in `world`: the emulator's data, and the temporary files of its machine.
    The proxy and the emulator take turns on one port, because a stack's URLs hold it.
    """

    def __init__(self, folder: Path, name: str):
        self.command = DESTROY if name == "destroy" else DEPLOY
        self.folder, self.world = folder, folder / "world"
        self.cloud = Emulator(data_dir=self.world / "cloud", port=free_port())
        (self.world / "tmp").mkdir(parents=True)
        with self.cloud:
            self.stack = Stack(folder / "project", self.cloud)
            # The lease is never renewed, which would add writes to a slow run.
            self.stack.env |= {"TMPDIR": str(self.world / "tmp"), "CORELIFT_LOCK_LEASE_SECONDS": "3600"}
            if name != "deploy":
                self.stack.deploy()
            if name == "update":
                self.stack.change_everything()
            if name == "replace":
                self.stack.configure(backend={"deployment_type": "zip"})
        self.start = copy(self.world, folder / "start")
        with self.cloud:
            self.stack.deploy()
            self.whole = census(self.stack)

    @contextlib.contextmanager
    def proxied(self):
        copy(self.start, self.world)
        with (
            Emulator(data_dir=self.world / "cloud") as behind,
            Proxy(behind.url, port=self.cloud.port) as proxy,
        ):
            yield proxy
            proxy.drain()

    def points(self):
        with self.proxied() as proxy:
            self.stack.run(*self.command)
        counts = Counter(name_of(write) for write in proxy.writes)
        return [
            Point(side, write, nth + 1)
            for write, count in sorted(counts.items())
            for nth in range(count)
            for side in ("before", "after")
        ]

    def kill_at(self, point):
        """Gives what the run left, or None if it ended without making that write."""
        seen, counting = Counter(), threading.Lock()

        def goes_on(write):
            with counting:
                seen[name_of(write)] += 1
                is_fatal = (name_of(write), seen[name_of(write)]) == (point.write, point.nth)
            if is_fatal:
                run.kill()
            return not is_fatal

        with self.proxied() as proxy:
            setattr(proxy, point.side, goes_on)
            with counting:
                run = self.stack.project.start(*self.command, env=self.stack.env)
            _, stderr = run.communicate(timeout=300)
        assert run.returncode in (0, -signal.SIGKILL), stderr
        return copy(self.world, self.folder / "killed") if run.returncode else None

    def remains_at_every_write(self):
        """What a kill would leave on each side of each write, copied from one run.

        Writes pass one at a time, so the copy taken after one is also the one before the next.
        """
        remains, one_at_a_time = {"before the first write": self.start}, threading.Lock()

        def keep(write):
            number = len(remains)
            remains[f"after write {number}, {name_of(write)}"] = copy(self.world, self.folder / str(number))
            one_at_a_time.release()
            return True

        with self.proxied() as proxy:
            proxy.before, proxy.after = lambda _: one_at_a_time.acquire(), keep
            self.stack.run(*self.command)
        assert len(remains) == len(proxy.writes) + 1
        return remains

    def check_both_ways_out(self, remains):
        copy(remains, self.world)
        with self.cloud:
            self.stack.deploy()
            found, whole = Counter(census(self.stack)), Counter(self.whole)
            assert found == whole, f"extra: {list(found - whole)}, missing: {list(whole - found)}"
            assert not (changes := self.stack.changes()), changes
        copy(remains, self.world)
        with self.cloud:
            self.stack.destroy()
            assert not (leftovers := self.cloud.leftovers()), leftovers


def copy(source, target):
    """Leaves out the files of uploads that have not arrived, which may go at any moment."""
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns(".tmp*"))
