"""What reaches stdout and stderr, with and without a terminal."""

import os
import pty
import re
import shlex
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
ESCAPE = "\x1b["


def commands(project):
    listing = project.run("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    return [name for name in re.findall(r"^  ([a-z-]+)", listing, re.MULTILINE) if name != "help"]


def at_a_terminal(project, *args, typed="", **env):
    """The exit status, and all that the terminal showed."""
    ours, theirs = pty.openpty()
    with project.start(
        *args, env={"TERM": "xterm"} | env, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with pytest.raises((OSError, EOFError)):
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
            raise EOFError
    os.close(ours)
    return process.returncode, shown.decode()


def test_every_command_has_an_example_and_a_place_in_the_manual(project):
    manual = (REPOSITORY / "docs/commands.md").read_text()
    names = commands(project)
    assert {"init", "deploy", "rollback", "emulator"} <= set(names)
    for name in names:
        text = project.run(name, "--help").stdout
        examples = re.findall(r"^  corelift (.+)", text.split("Examples:")[1], re.MULTILINE)
        assert examples and f"`{name}" in manual, name
        for example in examples:
            project.run(*shlex.split(example.split(">")[0]), "--help")
        for flag in re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", text, re.MULTILINE):
            assert flag in manual, (name, flag)


def test_json_is_one_document_on_success_and_on_failure(deployed):
    reporting = [
        ["validate"],
        ["plan"],
        ["outputs"],
        ["status"],
        ["logs"],
        ["token"],
        ["users", "list"],
        ["iam-policy"],
        ["unlock", "--yes"],
        ["deploy", "--yes", "--no-verify"],
        ["doctor"],
        ["destroy", "--yes"],
    ]
    for command in reporting:
        assert deployed.json(*command)["format_version"] == 1
    deployed.configure("stack_name_base: [")
    for command in [*reporting, ["verify"], ["plan", "--no-such-flag"]]:
        report = deployed.json(*command, check=False)
        assert report["format_version"] == 1 and report["error"]["message"], command


def test_a_failed_deploy_reports_its_failures_as_json(project):
    project.change(frontend={"build_command": "echo no such luck >&2; exit 3"})
    report = project.json("deploy", "--yes", check=False)
    (failure,) = report["failures"]
    assert (failure["id"], failure["verb"]) == ("frontend.code", "build")
    assert "no such luck" in str(failure["error"])


def test_a_closed_pipe_is_no_failure(project):
    for command in [["plan"], ["schema"], ["completions", "bash"], ["deploy", "--yes", "--no-verify"]]:
        reader, writer = os.pipe()
        os.close(reader)
        with project.start(*command, stdout=writer, stderr=writer) as process:
            os.close(writer)
        assert process.returncode == 0, command
    assert project.changes() == {}


def test_without_a_terminal_progress_is_plain_lines(project):
    result = project.deploy()
    assert ESCAPE not in result.stdout + result.stderr and "\r" not in result.stderr
    assert re.search(r"^  created auth\.pool \(\d+\.\ds\)$", result.stderr, re.MULTILINE)
    assert "waiting for memory, which on AWS usually takes 3m" in result.stderr
    assert "Where the time went" in result.stderr


def test_a_terminal_gets_a_question_and_colour(project, emulator):
    status, shown = at_a_terminal(project, "deploy", "--no-verify", typed="n\n")
    assert (status, emulator.writes()) == (1, [])
    assert "Apply these changes?" in shown and ESCAPE in shown
    assert ESCAPE not in at_a_terminal(project, "plan", NO_COLOR="1")[1]
    assert at_a_terminal(project, "deploy", "--no-verify", typed="y\n")[0] == 0
    assert project.changes() == {}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "powershell"])
def test_completions_know_the_flags(project, shell):
    assert "allow-data-loss" in project.run("completions", shell).stdout
