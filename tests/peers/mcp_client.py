"""Lists the tools of Tares' /mcp and calls one, with either generation of the official SDK. Prints JSON."""

import asyncio
import json
import os
import sys

import mcp
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


async def report(client: "mcp.Client | mcp.ClientSession", version: str, tool: str, arguments: str) -> None:
    tools = [listed.name for listed in (await client.list_tools()).tools]
    result = await client.call_tool(tool, json.loads(arguments))
    print(json.dumps({"version": version, "tools": tools, "text": result.content[0].text}))


async def main(url: str, tool: str, arguments: str) -> None:
    async with create_mcp_http_client({"Authorization": f"Bearer {os.environ['TARES_KEY']}"}) as http:
        transport = streamable_http_client(url, http_client=http)
        if hasattr(mcp, "Client"):
            async with mcp.Client(transport) as client:
                await report(client, client.protocol_version, tool, arguments)
        else:
            async with transport as (read, write, _), mcp.ClientSession(read, write) as session:
                await report(session, (await session.initialize()).protocolVersion, tool, arguments)


asyncio.run(main(*sys.argv[1:]))
