"""The deployed web app as a user works it, and what the model behind it received."""

import json
import re

import httpx
from playwright.sync_api import expect

PASSWORD = "Correct-horse-7"


class ChatPage:
    def __init__(self, page, url, email):
        self.page = page
        self.url = url
        self.email = email
        self.chat = page.get_by_role("region", name="Chat", include_hidden=True)
        self.box = page.get_by_role("textbox", name="Message")
        self.questions = page.get_by_test_id("copilot-user-message")
        self.answers = page.get_by_test_id("copilot-assistant-message")
        self.alert = page.get_by_role("alert")
        self.marks = page.locator(".mark")
        self.canvas = page.get_by_role("region", name="Todos")
        self.titles = self.canvas.get_by_role("textbox", name="Title")
        self.picker = page.get_by_role("form", name="Pick a time")
        self.threads = page.get_by_role("navigation", name="Conversations").get_by_role("listitem")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def sign_in(self, address=None, phase="idle"):
        self.page.goto(address or self.url)
        self.button("Sign in").click()
        self.page.locator("[name=username]").fill(self.email)
        self.page.locator("[name=password]").fill(PASSWORD)
        self.page.keyboard.press("Enter")
        self.wait_until(phase)

    def new_tab(self, address=None):
        tab = ChatPage(self.page.context.new_page(), self.url, self.email)
        tab.page.goto(address or self.url)
        return tab

    def wait_until(self, phase):
        expect(self.chat).to_have_attribute("data-phase", phase)

    def send(self, text):
        self.wait_until("idle")
        self.box.fill(text)
        self.box.press("Enter")
        expect(self.box).to_be_empty()

    def ask(self, text, answer):
        """Sends `text` and waits for a run that ends well, with a new reply that holds `answer`."""
        self.wait_until("idle")
        earlier = self.answers.count()
        self.send(text)
        self.expect_answer(answer, after=earlier)

    def expect_answer(self, answer, after=0):
        expect(self.answers.nth(after).or_(self.alert).first).to_be_visible()
        self.wait_until("idle")
        assert self.alert.all_inner_texts() == []
        expect(self.answers.last).to_contain_text(answer)

    def add_todo(self, title):
        """Returns once the server has it."""
        self.canvas.get_by_label("New todo").fill(title)
        with self.page.expect_response(lambda reply: title in (reply.request.post_data or "")):
            self.button("Add todo").click()

    def todo_titles(self):
        return [title.input_value() for title in self.titles.all()]

    def model_request(self):
        """The latest Converse request."""
        return httpx.get(f"{self.url}/_emulator/model-requests").raise_for_status().json()[-1]

    def todos_seen_by_model(self):
        blocks = [block for message in self.model_request()["messages"] for block in message["content"]]
        prompt = "\n".join(block.get("text", "") for block in blocks)
        return json.loads(re.search(r"Current todos: (.*)", prompt)[1])

    def result_seen_by_model(self, tool):
        """The text of the result of the latest call to `tool`."""
        blocks = [block for message in self.model_request()["messages"] for block in message["content"]]
        call = [b["toolUse"] for b in blocks if b.get("toolUse", {}).get("name") == tool][-1]
        (result,) = [
            b["toolResult"] for b in blocks if b.get("toolResult", {}).get("toolUseId") == call["toolUseId"]
        ]
        return "".join(part.get("text") or json.dumps(part["json"]) for part in result["content"])
