"""docs/tutorial.md, followed from top to bottom."""

import contextlib
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.artifacts import write
from support.chat_page import PASSWORD
from support.dev import save
from support.project import Project

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
STEP = re.compile(
    r"^(?:(?P<verb>Create|Add to|Change) `(?P<path>[^`]+)`:\n\n)?```(?P<kind>\w+)\n(?P<body>.*?)^```|Ctrl-C",
    re.MULTILINE | re.DOTALL,
)


class Reader:
    def __init__(self, folder, running):
        self.project = Project(folder, None)
        self.running = running
        self.url = None

    def edit(self, verb, path, body):
        text = "" if verb == "Create" else (self.project.folder / path).read_text()
        if verb == "Change":
            old, new = (line[1:] for line in body.splitlines())
            assert text.count(old) == 1, (path, old)
            text = text.replace(old, new)
        else:
            text += body
        if self.url and not path.startswith("checks/"):
            save(self.project, {path: text})
        else:
            write(self.project.folder, {path: text})

    def enter(self, line, shown):
        program, *args = shlex.split(line, comments=True)
        if program == "cd":
            self.project = Project(self.project.folder / args[0], None)
        elif program != "corelift":
            subprocess.run([program, *args], cwd=self.project.folder, check=True)
        elif args == ["dev"]:
            self.url = self.running.enter_context(self.project.dev())
        else:
            # `Project` adds the flag itself.
            assert args[0] == "init" or "--local" in args, line
            done = self.project.run(*(arg for arg in args if arg != "--local"), check=False)
            printed = " ".join((done.stdout + done.stderr).split())
            assert done.returncode == line.endswith("# fails"), (line, printed)
            assert all(words in printed for words in shown), (line, printed)


def use_the_page(app):
    app.sign_in()
    expect(app.canvas).to_have_count(0)
    assert app.chat.bounding_box()["width"] > 1000
    app.button("Where is order 7?").click()
    app.expect_answer("Here is order 7.")
    expect(app.page.get_by_role("region", name="Order 7")).to_contain_text("shipped")
    app.send("refund order 7")
    app.button("Approve").click()
    app.expect_answer("Order 7 was refunded.", after=1)


@pytest.mark.slow
def test_the_tutorial_works_as_written(tmp_path, open_app):
    with contextlib.ExitStack() as running:
        reader = Reader(tmp_path, running)
        for step in STEP.finditer(TUTORIAL):
            if step["verb"]:
                reader.edit(step["verb"], step["path"], step["body"])
            elif step["kind"]:
                assert step["kind"] == "console", step[0]
                for command in re.split(r"(?m)^\$ ", step["body"])[1:]:
                    line, *shown = command.splitlines()
                    reader.enter(line, shown)
            else:
                reader.project.add_user("ada@example.com", PASSWORD)
                use_the_page(open_app(reader.url, "ada@example.com"))
                running.close()
                reader.url = None
    assert [each["live"] for each in reader.project.json("releases")["releases"]] == [False, True]
