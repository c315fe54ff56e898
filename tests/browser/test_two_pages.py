"""Two devices, stale tabs and no network: the server is the record, and nothing typed is lost."""

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_a_deleted_conversation_stays_deleted(app, visit):
    app.ask("remember that my code is 4711", "")
    stale = visit()
    stale.sign_in(app.page.url)
    app.threads.hover()
    app.button("Delete remember that my code is 4711").click()
    app.button("Delete").click()
    expect(app.threads).to_have_count(0)

    app.page.go_back()
    stale.box.fill("are you there")
    stale.box.press("Enter")
    for page in (app, stale):
        page.wait_until("gone")
        expect(page.alert).to_contain_text("This conversation was deleted")
        expect(page.page.locator("body")).not_to_contain_text("4711")
    expect(stale.questions).to_contain_text(["are you there"])
    app.button("Start a new one").click()
    app.ask("hello", "scripted")
    assert "4711" not in str(app.model_request())


def test_two_devices_share_todos_turns_and_the_first_answer(app, visit):
    app.add_todo("Before any message")
    other = visit()
    other.sign_in(app.page.url)
    expect(other.titles).to_have_count(1)

    other.page.context.set_offline(True)
    other.canvas.get_by_label("New todo").fill("Made offline")
    other.button("Add todo").click()
    app.ask("add three tasks", "I added")
    other.page.context.set_offline(False)
    expect(other.titles).to_have_count(5)
    other.ask("hello", "scripted")
    assert len(app.todos_seen_by_model()) == 5

    app.send("schedule a meeting")
    expect(app.questions).to_contain_text(["add three tasks", "hello", "schedule a meeting"])
    expect(app.titles).to_have_count(5)
    expect(app.picker).to_be_visible()
    other.page.reload()
    expect(other.picker).to_be_visible()
    other.page.context.set_offline(True)
    app.button("Decline").click()
    app.wait_until("idle")
    other.button("Confirm").click()
    other.page.context.set_offline(False)
    expect(other.answers.last).to_contain_text("declined")
    expect(other.page.get_by_role("region", name="Meeting")).to_contain_text("You declined")
    assert "declined" in app.result_seen_by_model("scheduleTime")


@pytest.mark.slow
def test_unsent_words_outlast_a_reload_a_switch_and_a_new_sign_in(app):
    app.ask("first", "scripted")
    app.page.route("**/prod/**", lambda route: route.abort())
    app.send("sent while down")
    expect(app.page.get_by_text("Not sent yet")).to_be_visible()
    app.box.fill("half a thought")
    app.button("New conversation").click()
    expect(app.box).to_be_empty()
    app.page.go_back()
    app.page.reload()
    expect(app.questions).to_contain_text(["sent while down"])

    app.page.evaluate(
        "Object.keys(localStorage).forEach(key => /^oidc/.test(key) && localStorage.removeItem(key))"
    )
    app.page.unroute("**/prod/**")
    app.page.context.clear_cookies()
    app.page.reload()
    app.sign_in(app.page.url)
    app.expect_answer("scripted", after=1)
    assert app.questions.all_text_contents() == ["You: first", "You: sent while down"]
    expect(app.box).to_have_value("half a thought")
