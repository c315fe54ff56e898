"""A deployed bridge in front of the puppet agent, and a user's client for any bridge."""

import json
import shutil
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import httpx
import jwt

from support.project import Project

PASSWORD = "Correct-horse-42"
PUPPET_AGENT = Path(__file__).with_name("puppet_agent")
HTTP = httpx.Client(timeout=90, trust_env=False)


class Frame(NamedTuple):
    id: str | None
    event: dict


def events_of(frames):
    return [frame.event for frame in frames]


def said(content):
    return {"id": str(uuid4()), "role": "user", "content": content}


def run_input(thread, script=None, **fields):
    props = {} if script is None else {"script": script}
    return {
        "threadId": thread,
        "runId": str(uuid4()),
        "messages": [said("hi")],
        "forwardedProps": props,
    } | fields


def parse_frames(lines):
    frame_id = None
    for line in lines:
        if line.startswith("id: "):
            frame_id = line[4:]
        elif line.startswith("data: "):
            yield Frame(frame_id, json.loads(line[6:]))
            frame_id = None


class User:
    def __init__(self, bridge_url, token, agent="default"):
        self.url = bridge_url
        self.agent = agent
        self.token = token
        self.claims = jwt.decode(token, options={"verify_signature": False})

    def request(self, method, path, headers=None, **options):
        return HTTP.request(method, self.url + path, headers=self._headers(headers), **options)

    @contextmanager
    def stream(self, route, body, headers=None):
        """The frames as they come. Leaving the block cuts the connection."""
        url = f"{self.url}/agent/{self.agent}/{route}"
        with HTTP.stream("POST", url, json=body, headers=self._headers(headers)) as response:
            assert response.status_code == 200, response.read()
            yield parse_frames(response.iter_lines())

    def run(self, thread, script=None, headers=None, **fields):
        with self.stream("run", run_input(thread, script, **fields), headers) as frames:
            return list(frames)

    def connect(self, thread, after=None):
        headers = {"Last-Event-ID": after} if after else None
        with self.stream("connect", run_input(thread, messages=[]), headers) as frames:
            return list(frames)

    def messages(self, thread):
        return self.connect(thread)[1].event["messages"]

    def stop(self, thread):
        return self.request("POST", f"/agent/{self.agent}/stop/{thread}").json()["stopped"]

    def threads(self):
        return self.request("GET", "/threads").json()["threads"]

    def _headers(self, extra):
        return {"Authorization": f"Bearer {self.token}", **(extra or {})}


def sign_up(project, email):
    project.add_user(email, PASSWORD)
    return User(project.outputs()["bridge_url"], project.token(email, PASSWORD))


class PuppetStack:
    def __init__(self, folder, emulator):
        shutil.copytree(PUPPET_AGENT, folder / "agent")
        config = {
            "stack_name_base": "puppet",
            "admin_user_email": None,
            "backend": {
                "pattern": "custom",
                "source": "agent",
                "deployment_type": "zip",
                "use_long_term_memory": True,
            },
            "memory": {"per_thread": True},
            "frontend": {"enabled": False},
            "gateway": {"targets": {}},
            "bridge": {"retention_days": 7, "keep_warm": True, "allowed_origins": ["https://app.example"]},
        }
        self.emulator, self.config = emulator, config
        self._writes = self._counted_up_to = 0
        self.project = Project(folder, config, emulator)
        self.project.deploy("--no-verify")
        self.functions = emulator.client("lambda")
        self.dynamodb = emulator.client("dynamodb")
        self.memory = emulator.client("bedrock-agentcore")
        (function,) = self.functions.list_functions()["Functions"]
        self.function = function["FunctionName"]
        self.environment = function["Environment"]["Variables"]

    def redeploy(self, **sections):
        """Deploys the first config with these keys of its sections changed."""
        changed = {name: self.config.get(name, {}) | keys for name, keys in sections.items()}
        self.project.configure(self.config | changed)
        self.project.deploy("--allow-data-loss")

    def remember(self, user, thread, words, minutes_ago=60):
        """Writes a turn to Memory, as a starter agent does."""
        self.memory.create_event(
            memoryId=self.environment["MEMORY_ID"],
            actorId=user.claims["sub"],
            sessionId=thread,
            eventTimestamp=datetime.now(UTC) - timedelta(minutes=minutes_ago),
            payload=[{"conversational": {"role": "USER", "content": {"text": words}}}],
        )

    def remembered(self, user):
        """The words of the user's events, and of their long-term records."""
        memory, actor = {"memoryId": self.environment["MEMORY_ID"]}, user.claims["sub"]
        sessions = self.memory.list_sessions(**memory, actorId=actor)["sessionSummaries"]
        events = [
            event["payload"][0]["conversational"]["content"]["text"]
            for session in sessions
            for event in self.memory.list_events(**memory, actorId=actor, sessionId=session["sessionId"])[
                "events"
            ]
        ]
        records = [
            record["content"]["text"]
            for root in ("/facts", "/preferences")
            for record in self.memory.list_memory_records(**memory, namespacePath=f"{root}/{actor}")[
                "memoryRecordSummaries"
            ]
        ]
        return sorted(events), sorted(records)

    def table(self):
        pages = self.dynamodb.get_paginator("scan").paginate(TableName=self.environment["TABLE_NAME"])
        return [item for page in pages for item in page["Items"]]

    def kill_bridge(self):
        HTTP.post(f"{self.emulator.url}/_emulator/lambda/kill").raise_for_status()

    def with_claims(self, token, **claims):
        """The token, signed by the pool again with these claims changed."""
        answer = HTTP.post(f"{self.emulator.url}/_emulator/tokens", json={"token": token, "claims": claims})
        return answer.raise_for_status().json()["token"]

    def items(self, user, thread):
        """What the table holds of a thread, besides its head."""
        pages = self.dynamodb.get_paginator("query").paginate(
            TableName=self.environment["TABLE_NAME"],
            KeyConditionExpression="pk = :pk",
            ExpressionAttributeValues={":pk": {"S": f"thread#{user.claims['sub']}#{thread}"}},
        )
        return [item for page in pages for item in page["Items"]]

    def writes(self):
        """A running count of the table's writes, which goes on when the emulator's log drops old calls."""
        for request in self.emulator.requests(self._counted_up_to):
            self._writes += request["service"] == "dynamodb" and request["writes"]
            self._counted_up_to = request["sequence"]
        return self._writes

    def log(self):
        pages = self.emulator.client("logs").get_paginator("filter_log_events")
        events = pages.paginate(logGroupName=f"/aws/lambda/{self.function}").search("events[].message")
        return "\n".join(events)

    def invoke(self, payload):
        """Calls the function itself, with no API Gateway in front."""
        return self.functions.invoke(FunctionName=self.function, Payload=json.dumps(payload))[
            "Payload"
        ].read()
