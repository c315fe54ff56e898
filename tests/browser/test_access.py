"""The page by keyboard, with a hasty mouse, on a phone, and as axe-core judges it."""

import json

import pytest
from playwright.sync_api import expect

from support.axe_core import serious_faults

PHONE = {"width": 390, "height": 844}
LAPTOP = {"width": 1280, "height": 800}

# The words that are drawn on more than one line.
BROKEN_WORDS = """cells => cells.flatMap(({ lastChild: text }) =>
    [...text.data.matchAll(/\\w+/g)].filter((word) => {
        const range = new Range();
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(([word]) => word))"""


def fill_with_one_of_everything(app):
    app.ask("add three tasks", "I added")
    app.canvas.get_by_role("checkbox").first.check()
    app.canvas.get_by_role("button", name="Delete").last.click()
    app.ask("chart revenue by region", "Here is the revenue")
    data = [{"label": "Telecommunications infrastructure", "value": 1234567890}, {"label": "B", "value": -1}]
    app.ask(f"call barChart with {json.dumps({'title': 'Bars', 'data': data})}", "Shown")
    app.ask("show some markdown", "KeyError")
    app.page.locator("summary").first.click()
    app.send("schedule a meeting")
    app.picker.get_by_label("Minutes").fill("99999999")


@pytest.mark.slow
def test_everything_can_be_read_in_both_themes_and_on_a_phone(visit, axe):
    app = visit(viewport=LAPTOP)
    app.page.goto(app.url)
    expect(app.button("Sign in")).to_be_visible()
    assert serious_faults(app.page, axe) == []
    app.sign_in()
    assert serious_faults(app.page, axe) == []
    fill_with_one_of_everything(app)
    assert serious_faults(app.page, axe) == []

    answer = app.answers.filter(has_text="KeyError")
    sizes = answer.locator("h1, h2, h3, p").evaluate_all(
        "all => all.map(it => getComputedStyle(it).fontSize)"
    )
    assert sizes[:4] == sorted(set(sizes), reverse=True)
    assert answer.locator("hr").bounding_box()["width"] > 300
    expect(answer.get_by_role("listitem").first).to_have_css("list-style-type", "none")
    assert answer.locator("pre").evaluate("box => box.scrollHeight - box.clientHeight") == 0

    for screen in (LAPTOP, PHONE):
        app.page.set_viewport_size(screen)
        assert app.page.get_by_role("rowheader").evaluate_all(BROKEN_WORDS) == []
    assert serious_faults(app.page, axe) == []
    for pane in ("Todos", "Conversations"):
        app.page.locator(".topbar").get_by_role("button", name=pane).click()
        assert serious_faults(app.page, axe) == []


def test_the_keyboard_reaches_everything_and_keeps_its_place(app):
    press = app.page.keyboard.press
    app.ask("add three tasks", "I added")
    press("Tab")
    expect(app.button("New conversation")).to_be_focused()
    press("Enter")
    expect(app.box).to_be_focused()

    app.button("Schedule a meeting").press("Enter")
    expect(app.box).to_be_focused()
    app.button("Decline").press("Enter")
    app.expect_answer("declined")
    expect(app.box).to_be_focused()
    app.send("tell me a long story")
    expect(app.answers.last).to_contain_text("Once upon")
    press("Escape")
    app.wait_until("idle")
    expect(app.answers.last).not_to_contain_text("The end.")

    newer, older = (app.threads.nth(row).get_by_role("button").first for row in (0, 1))
    newer.press("ArrowDown")
    expect(older).to_be_focused()
    expect(newer).to_have_attribute("tabindex", "-1")
    app.button("Delete add three tasks").press("Enter")
    press("Escape")
    expect(older).to_be_focused()
    press("Enter")
    expect(app.box).to_be_focused()

    app.wait_until("idle")
    app.canvas.get_by_role("button", name="Delete").first.press("Enter")
    expect(app.button("Undo")).to_be_focused()
    press("Enter")
    expect(app.titles).to_have_count(3)
    expect(app.canvas.get_by_label("New todo")).to_be_focused()


def test_a_double_click_acts_once(app):
    app.box.fill("add three tasks")
    app.button("Send").dblclick(delay=50)
    app.expect_answer("I added")
    _, *others = app.todo_titles()
    app.canvas.get_by_role("button", name="Delete").first.dblclick(delay=50)
    assert app.todo_titles() == others
