"""Parlant's side: finds a thread's session, posts a message, and follows that turn to its end."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import httpx
from ag_ui.core import AssistantMessage, Message, UserMessage
from httpx_sse import aconnect_sse

from shared.conversation import text_of
from shared.converse import MAX_THREAD_CHARACTERS, latest_that_fit
from shared.features import SharedState

Event = dict[str, Any]

# How long a turn may go without any event. Parlant gives one tool call two minutes.
SILENCE_SECONDS = 180
# A turn that fails says that it has completed, and only then reports the error.
LATE_ERROR_SECONDS = 1


@dataclass(frozen=True)
class StateVariable:
    """A variable of Parlant's that the adapter keeps in step with a key of the page's state."""

    shared: SharedState
    id: str


@dataclass(frozen=True)
class Assistant:
    """Parlant's ids for the agent and for the variables that the adapter fills."""

    agent_id: str
    state_variables: list[StateVariable]
    recalled_variable: str


@dataclass
class Session:
    id: str
    customer_id: str
    questions: list[str] = field(default_factory=list)
    stopping: asyncio.Task[None] | None = None


class Source:
    def __init__(self, client: httpx.AsyncClient, assistant: Assistant) -> None:
        self._client = client
        self.assistant = assistant
        self._sessions: dict[tuple[str, str], Session] = {}

    async def session(self, user: str, thread: str, earlier: list[Message]) -> Session:
        """The thread's session, holding what was said before this turn.

        Parlant's stores die with the process, but the thread does not. So a session that is
        missing, or that the thread has moved away from, is rebuilt from the thread's messages.
        """
        said = [
            each for each in earlier if isinstance(each, UserMessage | AssistantMessage) and text_of(each)
        ]
        # Parlant puts the whole session in each of its prompts.
        sizes = [len(text_of(message)) for message in said]
        said = [said[position] for position in latest_that_fit(sizes, MAX_THREAD_CHARACTERS)]
        questions = [text_of(message) for message in said if isinstance(message, UserMessage)]
        known = self._sessions.get((user, thread))
        if known and known.questions == questions and not known.stopping:
            return known
        if known:
            if known.stopping:
                await asyncio.wait([known.stopping])
            await self._call("DELETE", f"/sessions/{known.id}")
        session = await self._create(user, known.customer_id if known else None)
        await self._replay(session, said)
        self._sessions[user, thread] = session
        return session

    async def turn(self, session: Session, question: str) -> AsyncGenerator[Event, None]:
        """Asks, and gives that turn's events. A streamed message comes again each time that it has grown."""
        offset = (await self._say(session, "customer", question))["offset"] + 1
        previous: Event | None = None
        wait = SILENCE_SECONDS
        while events := await self._events(session, offset, wait):
            offset = events[-1]["offset"] + 1
            for event in events:
                # Until Parlant acknowledges the question, it is still winding up the turn before.
                if previous is None and _status(event) != "acknowledged":
                    continue
                yield event
                if _is_growing(event):
                    async for grown in self._growth(session, event):
                        yield grown
                if _status(event) in ("error", "cancelled"):
                    return
                if previous and _is_completion(event):
                    # A message that went out whole is followed by a `ready` of its own.
                    if _status(previous) == "ready":
                        return
                    wait = LATE_ERROR_SECONDS
                previous = event
        if wait == SILENCE_SECONDS:
            raise TimeoutError(f"Parlant was silent for {SILENCE_SECONDS} seconds")

    def stop(self, session: Session) -> None:
        """Ends a turn in progress. It has a task of its own, since the run's is being cancelled."""

        async def interrupt() -> None:
            # Only a newer message cancels a turn, and in manual mode it starts no other.
            await self._call("PATCH", f"/sessions/{session.id}", {"mode": "manual"})
            await self._say(session, "customer", "(stopped)")

        session.stopping = asyncio.create_task(interrupt())

    async def read_variable(self, session: Session, variable: str) -> Any:
        return (await self._call("GET", f"/context-variables/{variable}/{session.customer_id}"))["data"]

    async def set_variable(self, session: Session, variable: str, value: Any) -> None:
        await self._call("PUT", f"/context-variables/{variable}/{session.customer_id}", {"data": value})

    async def _create(self, user: str, customer_id: str | None) -> Session:
        # A variable has one value for each customer, and each thread has its own state.
        if customer_id is None:
            customer = {"id": str(uuid.uuid4()), "name": "User", "metadata": {"user": user}}
            customer_id = (await self._call("POST", "/customers", customer))["id"]
        session = {"agent_id": self.assistant.agent_id, "customer_id": customer_id}
        return Session((await self._call("POST", "/sessions", session))["id"], session["customer_id"])

    async def _replay(self, session: Session, said: list[UserMessage | AssistantMessage]) -> None:
        if not said:
            return
        # In manual mode Parlant stores a customer's message without answering it.
        await self._call("PATCH", f"/sessions/{session.id}", {"mode": "manual"})
        for message in said:
            source = "customer" if isinstance(message, UserMessage) else "human_agent_on_behalf_of_ai_agent"
            await self._say(session, source, text_of(message))
        await self._call("PATCH", f"/sessions/{session.id}", {"mode": "auto"})

    async def _say(self, session: Session, source: str, text: str) -> Event:
        if source == "customer":
            session.questions.append(text)
        message = {"kind": "message", "source": source, "message": text}
        stored: Event = await self._call("POST", f"/sessions/{session.id}/events", message)
        return stored

    async def _events(self, session: Session, offset: int, wait: int) -> list[Event]:
        query = {"min_offset": offset, "wait_for_data": wait}
        response = await self._client.get(f"/sessions/{session.id}/events", params=query)
        if response.status_code == httpx.codes.GATEWAY_TIMEOUT:
            return []
        events: list[Event] = response.raise_for_status().json()
        return events

    async def _growth(self, session: Session, message: Event) -> AsyncIterator[Event]:
        """The session's feed gives a message once, with its first chunks. The rest are on its own."""
        path = f"/sessions/{session.id}/events/{message['id']}"
        query = {"sse": True, "wait_for_data": SILENCE_SECONDS}
        async with aconnect_sse(self._client, "GET", path, params=query) as feed:
            async for frame in feed.aiter_sse():
                message = frame.json()
                yield message
        # If the message ends while the feed is sending a frame, Parlant closes it without the rest.
        if _is_growing(message):
            message = await self._call("GET", path)
            yield message
        if _is_growing(message):
            raise TimeoutError("Parlant stopped in the middle of a message")

    async def _call(self, method: str, path: str, body: Any = None) -> Any:
        response = (await self._client.request(method, path, json=body)).raise_for_status()
        return response.json() if response.content else None


def _status(event: Event) -> str | None:
    return event["data"]["status"] if event["kind"] == "status" else None


def _is_completion(event: Event) -> bool:
    return _status(event) == "ready" and (event["data"].get("data") or {}).get("stage") == "completed"


def _is_growing(event: Event) -> bool:
    chunks = event["data"].get("chunks") if event["kind"] == "message" else None
    return chunks is not None and None not in chunks
