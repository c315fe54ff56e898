"""The chart, the shared todos and the meeting picker, on each backend, with memory and without."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

AGENTS = Path(__file__).parents[2] / "templates" / "agents"

pytestmark = pytest.mark.parametrize(
    ("pattern", "memory"),
    [
        ("strands", True),
        pytest.param("strands", False, marks=pytest.mark.slow),
        pytest.param("langgraph", True, marks=pytest.mark.slow),
        pytest.param("langgraph", False, marks=pytest.mark.slow),
    ],
)

RECORD_DRAFTS = """canvas => {
    window.draftSizes = new Set();
    new MutationObserver(() => {
        if (canvas.ariaBusy === "true") draftSizes.add(canvas.querySelectorAll("li").length);
    }).observe(canvas, { subtree: true, childList: true, attributes: true });
}"""


def revenue_by(column):
    totals = Counter()
    with (AGENTS / "demo" / "sales.csv").open(newline="") as sales:
        for row in csv.DictReader(sales):
            totals[row[column]] += int(row["revenue"])
    return totals


def charted(app, title):
    rows = app.page.get_by_role("figure", name=title).get_by_role("row").all()
    return {
        row.get_by_role("rowheader").inner_text(): int(
            row.get_by_role("cell").first.inner_text().replace(",", "")
        )
        for row in rows
    }


def test_charts_show_the_csv(app):
    app.button("Chart revenue by region").click()
    app.expect_answer("Here is the revenue by region")
    assert charted(app, "Revenue by region") == revenue_by("region")
    rows = json.loads(app.result_seen_by_model("query_data"))["rows"]
    assert {row["label"]: row["value"] for row in rows} == revenue_by("region")

    app.ask("bar chart of revenue by quarter", "Here is the revenue by quarter")
    assert app.result_seen_by_model("barChart") == "Shown to the user."
    app.page.reload()
    app.wait_until("idle")
    assert charted(app, "Revenue by region") == revenue_by("region")
    assert charted(app, "Revenue by quarter") == revenue_by("quarter")


def test_todos_fill_while_streaming_and_hand_edits_reach_the_model(app):
    app.canvas.evaluate(RECORD_DRAFTS)
    app.ask("add three tasks", "I added three tasks")
    assert {1, 2} & set(app.page.evaluate("[...draftSizes]")), "the list arrived in one piece"
    expect(app.canvas).to_have_attribute("aria-busy", "false")
    _, second, third = app.todo_titles()

    app.titles.first.fill("Water the 🌵")
    app.canvas.get_by_role("checkbox", name=second).check()
    app.button(f"Delete {third}").click()
    app.canvas.get_by_label("New todo").fill("Buy milk")
    app.button("Add todo").click()
    app.page.reload()

    app.ask("what is on my list", "Water the 🌵")
    assert [(todo["title"], todo["status"]) for todo in app.todos_seen_by_model()] == [
        ("Water the 🌵", "pending"),
        (second, "completed"),
        ("Buy milk", "pending"),
    ]
    assert app.todo_titles() == ["Water the 🌵", second, "Buy milk"]


def test_the_agent_goes_on_with_the_picked_time_or_the_refusal(app):
    app.send("schedule a meeting")
    expect(app.picker.get_by_label("Minutes")).to_have_value("30")
    app.picker.get_by_label("Starts").fill("2099-03-02T09:30")
    app.button("Confirm").click()
    app.expect_answer("2099-03-02 at 09:30")
    picked = "The user picked Monday 2099-03-02 at 09:30 (Europe/Lisbon), for 30 minutes."
    assert app.result_seen_by_model("scheduleTime") == picked

    app.send("schedule a meeting")
    app.button("Decline").click()
    app.expect_answer("declined", after=1)
    assert app.result_seen_by_model("scheduleTime") == "The user declined to schedule the meeting."
    expect(app.page.get_by_role("region", name="Meeting")).to_contain_text(
        ["You picked Monday", "You declined"]
    )
