"""An MCP server on the official Python SDK, 1.x or 2.x. It prints its URL, and then a line for each restart."""

import socket
from importlib.metadata import version

import uvicorn

if version("mcp").startswith("1."):
    from mcp.server.fastmcp import FastMCP as Server
else:
    from mcp.server.mcpserver import MCPServer as Server

server = Server("ops", log_level="WARNING")


@server.tool()
def restart(service: str) -> str:
    """Restarts a service."""
    print(f"restart {service}", flush=True)
    return f"restarted {service}"


@server.tool()
def rollback(service: str) -> str:
    """Rolls a service back, which never works here."""
    raise RuntimeError(f"{service} has no earlier release")


listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning")).run([listener])
