"""An MCP server, by the official SDK."""

import os

from mcp.server.mcpserver import MCPServer

server = MCPServer("calculator")


@server.tool()
def add(left: int, right: int) -> int:
    """Adds two numbers."""
    return left + right


@server.tool()
def process() -> int:
    """Tells one session from another."""
    return os.getpid()


server.run("streamable-http", host="0.0.0.0", stateless_http="STATEFUL" not in os.environ)
