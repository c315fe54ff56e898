import pytest

from support.tiny import Tiny


@pytest.fixture
def project(tmp_path, emulator):
    return Tiny(tmp_path / "shop", emulator)
