"""An A2A server, by the official SDK."""

from a2a.helpers.proto_helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor
from bedrock_agentcore.runtime.a2a import serve_a2a


class Expert(AgentExecutor):
    async def execute(self, context, event_queue):
        await event_queue.enqueue_event(new_text_message(f"first opinion on {context.get_user_input()}"))

    async def cancel(self, context, event_queue):
        raise NotImplementedError


serve_a2a(Expert())
