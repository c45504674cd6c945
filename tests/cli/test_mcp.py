import base64
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from chartchat.cli.mcp.handler import ToolHandler
from chartchat.errors import InvalidRequestError
from chartchat.tools.registry import TOOLS
from support import shop


async def test_the_sdk_client_opens_draws_patches_and_receives_the_png(shop_file):
    command = str(Path(sys.executable).with_name("chart-chat"))
    server = StdioServerParameters(command=command, args=["mcp"], cwd=shop_file.parent, env=dict(os.environ))
    async with Client(server) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {*TOOLS, "open_data", "ask", "explore", "export"}
        assert (await client.call_tool("apply_pattern", shop.BAR)).is_error
        assert "takings" in (await client.call_tool("open_data", {"paths": ["shop.csv"]})).content[0].text
        drawn = await client.call_tool("apply_pattern", shop.BAR)
        patched = await client.call_tool(
            "edit_chart", {"patch": [{"op": "add", "path": "/background", "value": "pink"}]}
        )
        await client.call_tool("export", {"path": "out.svg"})
    assert base64.b64decode(patched.content[-1].data).startswith(b"\x89PNG")
    assert patched.content[-1].data != drawn.content[-1].data
    assert "pink" in (shop_file.parent / "out.svg").read_text()


def test_it_reads_and_writes_only_under_allowed_directories(tmp_path, shop_file):
    allowed = tmp_path / "allowed"
    (allowed / "parts").mkdir(parents=True)
    (allowed / "link.csv").symlink_to(shop_file)
    (allowed / "parts" / "one.parquet").symlink_to(shop_file)
    handler = ToolHandler([allowed])
    for path in (str(shop_file), "../shop.csv", "link.csv", "parts"):
        with pytest.raises(InvalidRequestError, match="outside"):
            handler.call_tool("open_data", {"paths": [path]})
    for path in ("*/*.parquet", "1"):
        with pytest.raises(InvalidRequestError, match="no file"):
            handler.call_tool("open_data", {"paths": [path]})
    handler.call_tool("open_data", {"paths": [str(shop.write(allowed))]})
    handler.call_tool("apply_pattern", shop.BAR)
    with pytest.raises(InvalidRequestError, match="outside"):
        handler.call_tool("export", {"path": "../out.png"})
    with pytest.raises(InvalidRequestError, match="outside"):
        handler.call_tool("export", {"path": "out.pptx", "template": "../brand.pptx"})
    assert "Saved out.png" in handler.call_tool("ask", {"request": "save it as ../out.png"})[0]
    assert (allowed / "out.png").exists() and not (tmp_path / "out.png").exists()


def test_a_view_lasts_from_one_call_to_the_next(shop_file):
    handler = ToolHandler([shop_file.parent])
    handler.call_tool("open_data", {"paths": ["shop.csv"]})
    handler.call_tool("create_view", {"name": "tea", "sql": "SELECT * FROM shop WHERE line = 'Tea'"})
    assert "175" in handler.call_tool("apply_pattern", shop.BAR | {"table": "tea"})[0]


def test_an_unknown_tool_gets_the_nearest_of_all_the_servers_tools(tmp_path):
    with pytest.raises(InvalidRequestError, match="Did you mean 'open_data'"):
        ToolHandler([tmp_path]).call_tool("open_date", {})
