"""A user's records in the strategies that the team added to the memory."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from support.tiny import Tiny

ADA, BOB = "ada@example.com", "bob@example.com"


@pytest.mark.parametrize("namespace", ["/notes/{sessionId}/{actorId}", "/people/{actorId}_notes/"])
def test_they_are_exported_and_erased_wherever_the_namespace_has_the_user(tmp_path, emulator, namespace):
    project = Tiny(tmp_path, emulator, admin_user_email=None, frontend={"enabled": False})
    project.deploy()
    memory = {"memoryId": project.outputs()["memory_id"]}
    strategy = {"semanticMemoryStrategy": {"name": "notes", "namespaceTemplates": [namespace]}}
    emulator.client("bedrock-agentcore-control").update_memory(
        **memory, memoryStrategies={"addMemoryStrategies": [strategy]}
    )
    data = emulator.client("bedrock-agentcore")
    for email in (ADA, BOB):
        project.add_user(email, "Correct-horse-1")
    for user in project.json("users", "list")["users"]:
        said = {"role": "USER", "content": {"text": f"I am {user['email']}"}}
        data.create_event(
            **memory,
            actorId=user["sub"],
            sessionId="thread",
            eventTimestamp=datetime.now(UTC) - timedelta(hours=1),
            payload=[{"conversational": said}],
        )

    export = json.loads(project.run("users", "export", ADA).stdout)
    assert [record["text"] for record in export["memory_records"]] == [f"I am {ADA}"]
    project.run("users", "remove", ADA, "--yes", env={"CORELIFT_TIMEOUT_SCALE": "0.02"})
    left = data.list_memory_records(**memory, namespacePath="/")["memoryRecordSummaries"]
    assert [record["content"]["text"] for record in left] == [f"I am {BOB}"]
