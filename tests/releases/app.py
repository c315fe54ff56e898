"""A small app that really runs, in which every part says which release it belongs to."""

import json
import re
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from support.artifacts import write
from support.bridge import PASSWORD, User, events_of
from support.emulator import eventually
from support.tiny import Tiny

AGENT = Path(__file__).with_name("agent.py").read_text()
EMAIL = "ada@example.com"
MODELS = ["us.anthropic.claude-sonnet-4-6", "us.anthropic.claude-haiku-4-5-20251001-v1:0"]
CONFIG = {
    "admin_user_email": None,
    "backend": {"deployment_type": "zip", "model": MODELS[0]},
    "memory": {"enabled": False},
    "bridge": None,
}


class Seen(NamedTuple):
    agent: str
    tool: str
    page: str


def everywhere(word):
    return Seen(word, word, word)


def answer(frames):
    events = events_of(frames)
    assert events[-1]["type"] == "RUN_FINISHED", events[-1]
    return "".join(event.get("delta", "") for event in events)


class App(Tiny):
    def __init__(self, folder, emulator, scale=0.02):
        super().__init__(folder, emulator, **CONFIG)
        self.env = {"CORELIFT_TIMEOUT_SCALE": str(scale)}
        self.name_all("first")

    def start(self, *args, env=None, **options):
        return super().start(*args, env=self.env | (env or {}), **options)

    def name_agent(self, word):
        write(self.folder, {"agent/agent.py": AGENT.replace('"first"', f'"{word}"')})

    def name_all(self, word):
        self.name_agent(word)
        for script in self.folder.glob("site/*.js"):
            script.unlink()
        files = {
            "tools/handler.py": f"def handler(event, context):\n    print('called')\n    return {word!r}\n",
            "site/index.html": f'<script src="{word}.js"></script>\n',
            f"site/{word}.js": f"// {word}\n",
        }
        write(self.folder, files)

    def release(self, *flags, check=True):
        return self.run("deploy", "--yes", *flags, check=check)

    def releases(self):
        return self.json("releases")["releases"]

    def live(self):
        (release,) = (it for it in self.releases() if it["live"])
        return release["number"]

    def sign_in(self):
        self.urls = self.outputs()
        self.user = User(self.urls["bridge_url"], self.token(EMAIL, PASSWORD))

    def ask(self, thread=None, **fields):
        return answer(self.user.run(thread or str(uuid4()), **fields))

    def call_tool(self):
        """Whatever the gateway would call."""
        control = self.emulator.client("bedrock-agentcore-control")
        gateway = {"gatewayIdentifier": control.list_gateways()["items"][0]["gatewayId"]}
        (summary,) = (it for it in control.list_gateway_targets(**gateway)["items"] if it["name"] == "words")
        target = control.get_gateway_target(**gateway, targetId=summary["targetId"])
        arn = target["targetConfiguration"]["mcp"]["lambda"]["lambdaArn"]
        reply = self.emulator.client("lambda").invoke(FunctionName=arn)
        assert "FunctionError" not in reply, reply["Payload"].read()
        return json.load(reply["Payload"])

    def fetch(self, path):
        return self.emulator.http.get(f"{self.urls['app_url']}/{path}")

    def open_page(self):
        (script,) = re.findall(r'src="(.+?)"', self.fetch("").text)
        return self.fetch(script).raise_for_status().text.removeprefix("// ").strip()

    def seen(self, thread=None):
        return Seen(self.ask(thread), self.call_tool(), self.open_page())

    @contextmanager
    def in_use(self):
        """A user keeps at one thread, the tool and the page. Gives all that they saw, and no failure."""
        seen, failures, done, thread = [], [], threading.Event(), str(uuid4())

        def use():
            while not done.wait(0.1):
                try:
                    seen.append(self.seen(thread))
                except Exception as failure:
                    failures.append(failure)

        user = threading.Thread(target=use)
        user.start()
        try:
            eventually(lambda: seen or failures)
            yield seen
            # The first may have begun before the change ended.
            before = len(seen)
            eventually(lambda: len(seen) > before + 1 or failures)
        finally:
            done.set()
            user.join()
        assert failures == []


def first_release(folder, emulator, *flags, **options):
    app = App(folder, emulator, **options)
    app.release(*flags)
    app.add_user(EMAIL, PASSWORD)
    app.sign_in()
    return app
