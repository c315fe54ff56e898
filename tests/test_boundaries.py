"""Holds the module boundaries of docs/architecture.md, which the compiler does not."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
MAY_USE = {
    "agui": set(),
    "aws": {"engine", "build", "document"},
    "build": {"document"},
    "cli": {"deploy", "operate", "local", "starter", "config", "stack", "engine", "agui"},
    "config": {"document"},
    "deploy": {"config", "stack", "engine", "aws", "build", "agui"},
    "document": set(),
    "emulator": {"document"},
    "engine": set(),
    "local": {"deploy", "config", "stack", "engine", "aws", "build", "emulator"},
    "operate": {"deploy", "starter", "config", "stack", "engine", "aws", "build", "agui"},
    "stack": {"config", "engine", "aws"},
    "starter": {"deploy", "config", "stack", "build"},
}
# What only some modules may touch.
RESERVED = {
    # `BinaryBytes` formats a size and draws nothing.
    r"\bindicatif::(?!BinaryBytes;)|\bconsole::(style|Term)|\bio::std(out|err|in)\(": {"cli"},
    r"\baws_sdk_\w+": {"aws"},
    r"\baws::(\{[^}]*)?calls\b": {"aws", "deploy", "operate", "local"},
    r"\bnix::|\bunix::|cfg\((not\()?(unix|windows)": set(),
}


def code(module):
    return "\n".join(path.read_text() for path in (SOURCE / module).rglob("*.rs"))


def test_every_module_has_its_rule():
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} == set(MAY_USE)


@pytest.mark.parametrize("module", MAY_USE)
def test_a_module_uses_only_what_it_may(module):
    text = code(module)
    paths = " ".join(re.findall(r"\bcrate::(\w+|\{[^;]*\})", text))
    assert set(re.findall(r"\w+", paths)) & set(MAY_USE) <= MAY_USE[module] | {module}
    for pattern, owners in RESERVED.items():
        assert module in owners or not re.search(pattern, text), pattern


def test_the_stack_is_pure():
    assert not re.search(r"\basync\b|\btokio\b|std::(fs|io|env|process|net)\b", code("stack"))
