from uuid import uuid4

import pytest

from support.agui import official_client  # noqa: F401
from support.bridge import PuppetStack, sign_up
from support.emulator import SHORT_PAUSES, Emulator


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with Emulator() as emulator:
        emulator.env |= SHORT_PAUSES
        yield PuppetStack(tmp_path_factory.mktemp("puppet"), emulator)


@pytest.fixture(scope="session")
def ada(stack):
    return sign_up(stack.project, "ada@example.com")


@pytest.fixture(scope="session")
def bob(stack):
    return sign_up(stack.project, "bob@example.com")


@pytest.fixture
def thread():
    return str(uuid4())


class Gate:
    """A step at which the puppet agent waits until the test opens it."""

    def __init__(self, path):
        self.step = {"wait_for": str(path)}
        self.open = path.touch


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()
