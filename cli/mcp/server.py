"""The protocol side of the MCP server, on the official SDK."""

import asyncio
import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from chartchat import cancel
from chartchat.chart import render
from chartchat.cli.mcp.handler import Content, ToolHandler, list_tool_definitions
from chartchat.errors import ChartChatError

INSTRUCTIONS = "Call open_data, then apply_pattern to draw. Every number comes from the data: never type rows in."


def serve_stdio(directories: Sequence[Path]) -> None:
    render.start_worker()
    asyncio.run(_run_server(ToolHandler(directories)))


async def _run_server(handler: ToolHandler) -> None:
    call_lock = asyncio.Lock()  # each call depends on the project state after the previous one

    async def list_tools(*_: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=name, description=text, input_schema=schema)
            for name, text, schema in list_tool_definitions()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        token = cancel.Token()
        try:
            async with call_lock:
                with token.active():
                    return _build_tool_result(
                        await asyncio.to_thread(handler.call_tool, request.name, request.arguments or {})
                    )
        except ChartChatError as error:
            return _build_tool_result([str(error)], is_error=True)
        except asyncio.CancelledError:
            token.cancel()
            raise

    server = Server("chartchat", instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _build_tool_result(content: Content, *, is_error: bool = False) -> types.CallToolResult:
    blocks: list[types.ContentBlock] = [
        types.TextContent(text=part)
        if isinstance(part, str)
        else types.ImageContent(data=base64.b64encode(part).decode(), mime_type="image/png")
        for part in content
    ]
    return types.CallToolResult(content=blocks, is_error=is_error)
