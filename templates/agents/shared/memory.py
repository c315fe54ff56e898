"""AgentCore Memory for one user's thread.

A turn is stored as plain conversation, not in a framework's own format. So a thread carries on
after a change of `backend.pattern`, and the long-term strategies read what people really said.
"""

import asyncio
import hashlib
import logging
import os
import re
from datetime import UTC, datetime

from ag_ui.core import AssistantMessage, Message, UserMessage

from shared import aws

SESSION_ID = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_-]{0,99}")
NAMESPACES = ("/facts/{actor}", "/preferences/{actor}")
# The service's limits.
MAX_TEXT_BYTES = 100_000
MAX_QUERY_CHARACTERS = 10_000
MAX_EVENTS = 100

logger = logging.getLogger(__name__)


class Memory:
    def __init__(self, memory_id: str, actor: str, thread: str) -> None:
        self._memory_id = memory_id
        self._actor = actor
        session = thread if SESSION_ID.fullmatch(thread) else hashlib.sha256(thread.encode()).hexdigest()
        self._thread = {"memoryId": memory_id, "actorId": actor, "sessionId": session}

    async def history(self) -> list[Message]:
        """The thread's latest turns, oldest first."""
        return await asyncio.to_thread(self._history)

    async def save_turn(self, question: str, answer: str) -> None:
        """The user already has the answer, so a failure here is for the log only."""
        try:
            await asyncio.to_thread(self._save_turn, question, answer)
        except Exception:
            logger.exception("The turn was not saved to Memory")

    async def recall(self, question: str) -> list[str]:
        """What long-term memory has learnt about this user, in any thread, that bears on the question."""
        if os.environ.get("USE_LONG_TERM_MEMORY", "").lower() != "true" or not question.strip():
            return []
        searches = (asyncio.to_thread(self._search, namespace, question) for namespace in NAMESPACES)
        try:
            return [record for records in await asyncio.gather(*searches) for record in records]
        except Exception:
            logger.exception("Answering without long-term memory")
            return []

    def _history(self) -> list[Message]:
        listed = aws.client("bedrock-agentcore").list_events(
            **self._thread, includePayloads=True, maxResults=MAX_EVENTS
        )
        messages: list[Message] = []
        for event in sorted(listed["events"], key=lambda event: event["eventTimestamp"]):
            for index, item in enumerate(event["payload"]):
                said = item.get("conversational", {})
                message_id = f"{event['eventId']}-{index}"
                if said.get("role") == "USER":
                    messages.append(UserMessage(id=message_id, content=said["content"]["text"]))
                elif said.get("role") == "ASSISTANT":
                    messages.append(AssistantMessage(id=message_id, content=said["content"]["text"]))
        return messages

    def _save_turn(self, question: str, answer: str) -> None:
        payload = [
            {"conversational": {"role": role, "content": {"text": _clipped(text)}}}
            for role, text in (("USER", question), ("ASSISTANT", answer))
            if text.strip()
        ]
        if payload:
            aws.client("bedrock-agentcore").create_event(
                **self._thread, eventTimestamp=datetime.now(UTC), payload=payload
            )

    def _search(self, namespace: str, question: str) -> list[str]:
        top_k = int(os.environ.get("LTM_TOP_K", "10"))
        least_score = float(os.environ.get("LTM_RELEVANCE_SCORE", "0.3"))
        found = aws.client("bedrock-agentcore").retrieve_memory_records(
            memoryId=self._memory_id,
            # All that is under it: each thread's records may have a namespace of their own.
            namespacePath=namespace.format(actor=self._actor),
            searchCriteria={"searchQuery": question[:MAX_QUERY_CHARACTERS], "topK": top_k},
            maxResults=top_k,
        )
        records = found["memoryRecordSummaries"]
        return [record["content"]["text"] for record in records if record.get("score", 1) >= least_score]


def open_memory(actor: str, thread: str) -> Memory | None:
    """Memory is used only when the stack has one."""
    memory_id = os.environ.get("MEMORY_ID")
    return Memory(memory_id, actor, thread) if memory_id else None


def _clipped(text: str) -> str:
    return text.encode()[:MAX_TEXT_BYTES].decode(errors="ignore")
