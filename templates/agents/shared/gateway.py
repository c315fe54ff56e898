"""The stack's MCP gateway. Its address, token and tools are kept, so that a turn does not wait for them."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx
import jwt
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.types import PaginatedRequestParams, Tool

from shared import aws
from shared.caller import Caller
from shared.tools import model_accepts

# From this close to its expiry, AgentCore Identity is asked for the token again before each use.
RENEW_SECONDS = 120
# A list of tools that is older is fetched again, once the turn that used it has ended.
FRESH_SECONDS = 30
# The gateway passes it on to the targets with `pass_user`, and to no others.
USER_HEADER = "X-User-Token"

logger = logging.getLogger(__name__)


@dataclass
class Gateway:
    url: str = ""
    token: str = field(default="", repr=False)
    tools: list[Tool] = field(default_factory=list)
    listed_at: float = 0
    listing: asyncio.Task[None] | None = None


gateway = Gateway()


class GatewayAuth(httpx.Auth):
    """Gives each request a live token of the agent's own and, beside it, the user's."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def async_auth_flow(self, request: httpx.Request) -> AsyncGenerator[httpx.Request, httpx.Response]:
        if not gateway.token or _expires_soon(gateway.token):
            gateway.token = await asyncio.to_thread(self._fetch)
        request.headers.update({"Authorization": f"Bearer {gateway.token}", USER_HEADER: self._caller.token})
        response = yield request
        if response.status_code == httpx.codes.UNAUTHORIZED:
            gateway.token = await asyncio.to_thread(self._fetch)
            request.headers["Authorization"] = f"Bearer {gateway.token}"
            yield request

    def _fetch(self) -> str:
        if not self._caller.workload_token:
            raise PermissionError("the request has no workload access token, which the gateway's tools need")
        token: str = aws.client("bedrock-agentcore").get_resource_oauth2_token(
            workloadIdentityToken=self._caller.workload_token,
            resourceCredentialProviderName=aws.setting("GATEWAY_CREDENTIAL_PROVIDER_NAME"),
            oauth2Flow="M2M",
            scopes=[],
        )["accessToken"]
        return token


def _expires_soon(token: str) -> bool:
    expiry: float = jwt.decode(token, options={"verify_signature": False})["exp"]
    return expiry - time.time() < RENEW_SECONDS


@asynccontextmanager
async def gateway_tools(caller: Caller) -> AsyncIterator[list[Tool]]:
    """The tools for one turn: none if the agent runs without a gateway."""
    if not os.environ.get("GATEWAY_CREDENTIAL_PROVIDER_NAME"):
        yield []
        return
    if not gateway.listed_at:
        await _list_tools(caller)
    try:
        yield gateway.tools
    finally:
        if time.time() - gateway.listed_at > FRESH_SECONDS:
            gateway.listed_at = time.time()
            gateway.listing = asyncio.create_task(_list_tools_again(caller))


async def _list_tools_again(caller: Caller) -> None:
    try:
        await _list_tools(caller)
    except ConnectionError:
        logger.exception("Going on with the tools that the gateway had before")


async def _list_tools(caller: Caller) -> None:
    try:
        name = f"/{aws.setting('STACK_NAME')}/gateway_url"
        found = await asyncio.to_thread(lambda: aws.client("ssm").get_parameter(Name=name))
        url = found["Parameter"]["Value"]
        async with (
            httpx.AsyncClient(auth=GatewayAuth(caller), timeout=30) as http,
            streamable_http_client(url, http_client=http) as (read, write, _),
            ClientSession(read, write) as session,
        ):
            await session.initialize()
            page = await session.list_tools()
            tools = page.tools
            while page.nextCursor:
                page = await session.list_tools(params=PaginatedRequestParams(cursor=page.nextCursor))
                tools += page.tools
    except Exception as error:
        # The MCP client reports little more than a failed task.
        raise ConnectionError("could not list the gateway's tools") from error
    gateway.tools = [tool for tool in tools if model_accepts(tool.name, tool.inputSchema)]
    gateway.url, gateway.listed_at = url, time.time()
