"""A kill at any write of a release or a rollback leaves an agent and a bridge that belong together."""

import threading

import pytest

from recovery.crashes import copy, name_of
from releases.app import everywhere, first_release
from support.dev import free_port
from support.emulator import Emulator
from support.proxy import Proxy

UNCHECKED = ("--yes", "--no-verify")
# Each release's bridge has a setting of its own.
RUNS_PER_DAY = {"first": 2000, "second": 2002, "third": 2003}


class Sweep:
    """A copy of the account after each write of one run is what a kill there would leave."""

    def __init__(self, folder, command):
        self.command, self.folder, self.world = command, folder, folder / "world"
        self.cloud = Emulator(data_dir=self.world / "cloud", port=free_port())
        (self.world / "tmp").mkdir(parents=True)
        with self.cloud:
            self.app = first_release(folder / "project", self.cloud, "--no-verify")
            self.app.env |= {"TMPDIR": str(self.world / "tmp"), "CORELIFT_LOCK_LEASE_SECONDS": "3600"}
            self.check_out("second")
            self.app.run("deploy", *UNCHECKED)
            if command == "deploy":
                self.check_out("third")
        self.remains = self.remains_of_each_write()

    def check_out(self, word):
        self.checkout = word
        self.app.name_all(word)
        self.app.change(limits={"runs_per_day": RUNS_PER_DAY[word]})

    def remains_of_each_write(self):
        remains, one_at_a_time = [], threading.Lock()

        def keep(write):
            name = f"{name_of(write)} {write.path}"
            remains.append((name, copy(self.world, self.folder / str(len(remains)))))
            one_at_a_time.release()
            return True

        with (
            Emulator(data_dir=self.world / "cloud") as behind,
            Proxy(behind.url, port=self.cloud.port) as proxy,
        ):
            proxy.before, proxy.after = lambda _: one_at_a_time.acquire(), keep
            self.app.run(self.command, *UNCHECKED)
        return remains

    def serving(self):
        word = self.app.ask()
        alias = self.app.state()["resources"]["bridge.alias"]["outputs"]["arn"]
        bridge = self.cloud.client("lambda").get_function_configuration(FunctionName=alias)
        assert bridge["Environment"]["Variables"]["RUNS_PER_DAY"] == str(RUNS_PER_DAY[word])
        return word

    def check(self, remains):
        app, target = self.app, "third" if self.command == "deploy" else "first"
        copy(remains, self.world)
        with self.cloud:
            assert {self.serving(), app.call_tool(), app.open_page()} <= {"second", target}
            app.run("deploy", *UNCHECKED)
            assert (app.seen(), app.changes()) == (everywhere(self.checkout), {})
            assert app.json("status")["healthy"]
        copy(remains, self.world)
        with self.cloud:
            app.run("rollback", *UNCHECKED, "--to", 1)
            assert (app.seen(), self.serving(), app.live()) == (everywhere("first"), "first", 1)
        copy(remains, self.world)
        with self.cloud:
            app.destroy()
            assert self.cloud.leftovers() == []


@pytest.fixture(scope="module", params=["deploy", pytest.param("rollback", marks=pytest.mark.slow)])
def sweep(request, tmp_path_factory):
    return Sweep(tmp_path_factory.mktemp(request.param), request.param)


def test_a_kill_in_the_middle_of_the_switch_shows_in_status_and_a_plain_rollback_ends_it(sweep):
    remains = next(left for name, left in sweep.remains if "UpdateAlias" in name and "-bridge/" in name)
    copy(remains, sweep.world)
    with sweep.cloud:
        status = sweep.app.json("status")
        assert (status["healthy"], status["release"]["finished"]) == (False, False)
        sweep.serving()
        sweep.app.run("rollback", *UNCHECKED)
        assert sweep.app.seen() == everywhere("second" if sweep.command == "deploy" else "first")


@pytest.mark.slow
def test_a_kill_at_every_write(sweep):
    assert len(sweep.remains) > 10
    for number, (name, remains) in enumerate(sweep.remains, start=1):
        try:
            sweep.check(remains)
        except AssertionError as failure:
            raise AssertionError(f"after write {number}, {name}") from failure
