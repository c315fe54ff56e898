"""A plain HTTP agent that asks `expert` over A2A, with its own caller's token."""

import os

import boto3
import httpx
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers.proto_helpers import get_stream_response_text, new_text_message
from a2a.types import Role, SendMessageRequest
from bedrock_agentcore.runtime import BedrockAgentCoreApp

app = BedrockAgentCoreApp()


@app.entrypoint
async def answer(payload, context):
    if "ask" not in payload:
        return {"result": f"front heard {payload['prompt']}"}
    name = f"/{os.environ['STACK_NAME']}/agents/expert/url"
    url = boto3.client("ssm").get_parameter(Name=name)["Parameter"]["Value"]
    base, _, query = url.partition("?")
    headers = {"Authorization": context.request_headers["Authorization"]}
    async with httpx.AsyncClient(headers=headers, params=query, timeout=120) as http:
        card = await A2ACardResolver(http, base).get_agent_card()
        client = await create_client(card, ClientConfig(httpx_client=http))
        request = SendMessageRequest(message=new_text_message(payload["ask"], role=Role.ROLE_USER))
        return {"result": [get_stream_response_text(reply) async for reply in client.send_message(request)]}


app.run()
