"""What the starter page sends for one message, in Chromium, as its thread grows."""

import shutil
import tempfile
from pathlib import Path

from measuring import Figure, figure
from playwright.sync_api import expect, sync_playwright

from support.bridge import PUPPET_AGENT, User
from support.chat_page import PASSWORD, ChatPage
from support.project import Project

TURNS = (5, 500)
EMAIL = "bench@example.com"
PATIENCE_MS = 120_000


def request_bytes(app: ChatPage, user: User, turns: int) -> int:
    thread = f"turns-{turns:04}"
    for _ in range(turns - 1):
        user.run(thread)
    app.page.goto(f"{app.url}/#thread={thread}")
    expect(app.answers).to_have_count(turns - 1)
    with app.page.expect_request(lambda request: "/run" in request.url and request.method == "POST") as sent:
        app.ask("One more question", "Hello.")
    return len(sent.value.url) + len(sent.value.post_data_buffer or b"")


def measure() -> list[Figure]:
    expect.set_options(timeout=PATIENCE_MS)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        shutil.copytree(PUPPET_AGENT, Path(folder) / "agent")
        backend = {"pattern": "custom", "source": "agent", "deployment_type": "zip"}
        project = Project(Path(folder), {"stack_name_base": "page", "backend": backend})
        with project.dev() as url:
            project.add_user(EMAIL, PASSWORD)
            user = User(project.outputs()["bridge_url"], project.token(EMAIL, PASSWORD))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            app = ChatPage(browser.new_page(), url, EMAIL)
            app.sign_in()
            short, long = (request_bytes(app, user, turns) for turns in TURNS)
    against = f"turn {TURNS[0]}: {long:,} bytes against {short:,}"
    return [figure(f"Page: size of the request at turn {TURNS[1]}", long / short, "times", against, 1)]
