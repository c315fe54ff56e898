import contextlib
import threading

import pytest

from aws.stack import Stack
from recovery.crashes import name_of
from support.proxy import Proxy


@pytest.fixture
def proxy(emulator):
    with Proxy(emulator.url) as running:
        yield running


@pytest.fixture
def hold_reply(proxy):
    """Keeps the reply to an operation back; gives a function that lets it go."""
    arrived, released = threading.Event(), threading.Event()

    def hold(operation, then, containing=b""):
        def is_held(write):
            return name_of(write) == operation and containing in write.body

        proxy.after = lambda write: not is_held(write) or arrived.set() or released.wait()
        run = then()
        assert arrived.wait(300)
        return run, released.set

    yield hold
    released.set()


@pytest.fixture
def stack(tmp_path, emulator):
    return Stack(tmp_path / "project", emulator)


@pytest.fixture
def start(stack, tmp_path):
    """Starts a command on a machine of its own, as far as the lock can tell, and ends it with the test."""
    with contextlib.ExitStack() as cleanup:

        def start(*command, machine="first", lease=600, env=None):
            (tmp_path / machine).mkdir(exist_ok=True)
            settings = {
                "TMPDIR": str(tmp_path / machine),
                "CORELIFT_LOCK_LEASE_SECONDS": str(lease),
                # A run that a test holds in a wait must not give up.
                "CORELIFT_TIMEOUT_SCALE": "1",
            }
            run = cleanup.enter_context(stack.project.start(*command, env=(env or {}) | settings))
            cleanup.callback(run.kill)
            return run

        yield start
