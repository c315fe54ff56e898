"""A stack that corelift 0.1.0 deployed, with its own copy of the bridge, moves to releases.

`account-0.1.0.tar.gz` is the emulator's data after that version's `deploy` of `old_app`, and its
`users add`. The stack's URLs hold the port. Never regenerate it.
"""

import shutil
from pathlib import Path

from releases.app import App, everywhere
from support.artifacts import write
from support.emulator import Emulator
from support.first_release import write_project

ACCOUNT = Path(__file__).with_name("account-0.1.0.tar.gz")
PORT = 21990


def old_app(folder, emulator):
    app = App(folder / "app", emulator, scale=0.05)
    write_project(folder / "written")
    shutil.rmtree(app.folder / "bridge")
    shutil.move(folder / "written/bridge", app.folder)
    app.change(bridge={"source": "bridge", "keep_warm": True})
    return app


def test_no_run_fails_and_even_the_first_bad_release_is_held_back(tmp_path):
    shutil.unpack_archive(ACCOUNT, tmp_path / "cloud", filter="data")
    with Emulator(data_dir=tmp_path / "cloud", port=PORT, timing="aws", time_scale=0.005) as emulator:
        app = old_app(tmp_path, emulator)
        app.sign_in()
        assert "replace" not in app.changes().values()
        with app.in_use() as seen:
            app.name_all("second")
            write(app.folder, {"agent/agent.py": "{}['colour']"})
            assert "KeyError" in app.refusal("deploy", "--yes")
            assert set(seen) == {everywhere("first")}
            app.name_agent("second")
            app.release()
        assert seen[-1] == everywhere("second")
        assert app.changes() == {}

        with app.in_use() as seen:
            assert "the page stays as it is" in app.run("rollback", "--yes").stdout
        assert seen[-1] == ("first", "first", "second")
        app.destroy()
        assert emulator.leftovers() == []
