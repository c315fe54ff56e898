"""An app with several agents: the choice, and a thread that stays with its agent."""

import json

import pytest
from playwright.sync_api import expect

from support.artifacts import write
from support.axe_core import serious_faults
from support.chat_page import PASSWORD
from support.dev import AGENT, save
from support.project import Project

EMAIL = "ada@example.com"
OWN_AGENT = {"pattern": "custom", "source": "agent"}
CONFIG = {
    "stack_name_base": "desks",
    "memory": {"enabled": False},
    "backend": OWN_AGENT,
    "agents": {"order_desk": OWN_AGENT | {"environment": {"ENDING": " from the order desk"}}},
}


@pytest.fixture
def served(tmp_path):
    project = Project(tmp_path, CONFIG)
    write(tmp_path, {"agent/agent.py": AGENT})
    with project.dev() as url:
        project.add_user(EMAIL, PASSWORD)
        yield project, url


@pytest.mark.slow
def test_a_thread_stays_with_the_agent_that_was_chosen(served, open_app, axe):
    project, url = served
    app = open_app(url, EMAIL)
    app.sign_in()
    choice = app.page.get_by_role("group", name="Agent")
    expect(choice.get_by_role("radio", name="Default")).to_be_checked()
    choice.get_by_role("radio", name="Default").press("ArrowRight")
    expect(choice.get_by_role("radio", name="Order desk")).to_be_checked()
    assert serious_faults(app.page, axe) == []
    app.ask("hello", "first from the order desk")
    expect(choice).to_have_count(0)
    expect(app.page.get_by_role("banner")).to_contain_text("with Order desk")
    address = app.page.url

    app.button("New conversation").click()
    choice.get_by_role("radio", name="Default").check()
    app.ask("good day", "first")
    expect(app.answers).not_to_contain_text("order desk")
    expect(app.threads).to_contain_text(["with Default", "with Order desk"])
    assert serious_faults(app.page, axe) == []

    app.page.goto(address)
    app.page.reload()
    app.ask("again", "first from the order desk")
    phone = open_app(url, EMAIL, viewport={"width": 390, "height": 844})
    phone.sign_in(address)
    expect(phone.page.get_by_role("banner")).to_contain_text("with Order desk")
    phone.ask("and again", "first from the order desk")
    listed = project.json("threads", "list", "--user", EMAIL)["threads"]
    assert [thread["agent"] for thread in listed] == ["order_desk", "default"]

    save(project, {"config.yaml": json.dumps(CONFIG | {"agents": {}})})
    phone.page.reload()
    expect(phone.answers).to_have_count(3)
    phone.send("anyone there?")
    expect(phone.alert).to_contain_text('There is no agent "order_desk"')
