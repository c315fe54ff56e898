"""One customer, from sign-up through an approved action and the limits to erasure."""

import json

import httpx
import pytest
import yaml
from playwright.sync_api import expect

from support.chat_page import PASSWORD
from support.project import Project

pytestmark = pytest.mark.slow

EMAIL = "grace@example.com"
SECRET = "quillfeather"


@pytest.fixture
def served(tmp_path):
    project = Project(tmp_path, None)
    project.run("init", ".")
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    config["auth"] = {"sign_up": True}
    config["limits"] = {"runs_per_day": 6}
    config["frontend"]["title"] = "Help & <care>"
    config["backend"] |= {"use_long_term_memory": True, "guardrail": {"id": "gr1a2b3c4d5e", "version": 1}}
    project.configure(config)
    agent = tmp_path / "agent/agent.py"
    agent.write_text(agent.read_text().replace("list[str] = []", 'list[str] = ["sample___text_analysis"]'))
    with project.dev() as url:
        yield project, url


def sign_up(app):
    app.page.goto(app.url)
    expect(app.page.get_by_role("heading")).to_have_text("Help & <care>")
    app.button("Sign in").click()
    app.page.get_by_role("link", name="Sign up").click()
    for field, value in {"username": EMAIL, "password": PASSWORD, "confirmation": PASSWORD}.items():
        app.page.locator(f"[name={field}]").fill(value)
    app.button("Sign up").click()
    expect(app.page.get_by_label("Code")).to_be_visible()
    app.page.get_by_label("Code").fill(httpx.get(f"{app.url}/_emulator/mail").json()["messages"][-1]["code"])
    app.button("Confirm account").click()
    app.wait_until("idle")


def files_that_hold(project, words):
    """Of all that the emulated services store. Mail that was sent is the customer's own."""
    found = set()
    for file in (project.folder / ".corelift").rglob("*.json*"):
        text = file.read_text(errors="replace")
        if file.suffix == ".jsonl" and "tables" in file.parts:
            # A table's file is a log, in which a row's last entry stands.
            rows = map(json.dumps, dict(map(json.loads, text.splitlines())).values())
            text = " ".join(row for row in rows if '"sent_at"' not in row)
        if any(word in text for word in words):
            found.add(file)
    return found


def test_a_customer_joins_approves_is_limited_and_is_erased(served, open_app):
    project, url = served
    app = open_app(url, EMAIL)
    sign_up(app)
    app.ask(f"remember that my cat is {SECRET}", "")

    approval = app.page.get_by_role("form", name="Approval")
    call = app.page.locator("summary", has_text="text_analysis")
    app.send("analyze this text: refund me")
    expect(approval.get_by_label("Arguments")).to_contain_text('"text": "refund me"')
    app.page.reload()
    expect(call).to_contain_text("Waiting for you")
    app.button("Approve").dblclick()
    app.expect_answer("Here is the analysis", after=1)
    app.send("analyze this text: and again")
    app.button("Deny").click()
    expect(call).to_contain_text(["Done", "Denied"])

    app.send("tell me about the forbidden topic")
    expect(app.marks).to_have_attribute("data-mark", "blocked")
    app.send("one too many")
    expect(app.alert).to_contain_text("6")
    expect(app.page.get_by_text("Not sent yet")).to_be_visible()
    app.button("Discard").click()
    expect(app.alert).to_be_hidden()

    assert len(files_that_hold(project, [EMAIL, SECRET])) >= 3
    project.run("users", "remove", EMAIL, "--yes")
    app.page.reload()
    expect(app.alert.first).to_be_visible()
    expect(app.questions).to_have_count(0)
    assert files_that_hold(project, [EMAIL, SECRET]) == set()
