import pytest

from aws.stack import Stack
from support.proxy import Proxy


@pytest.fixture
def deployed(tmp_path, emulator):
    stack = Stack(tmp_path, emulator)
    stack.deploy()
    return stack


@pytest.fixture
def proxy(emulator):
    with Proxy(emulator.url) as running:
        yield running
