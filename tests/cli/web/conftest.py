from contextlib import closing

import pytest

import chartchat
from chartchat.cli.web.server import WebServer
from support import shop
from support.web import ApiClient


@pytest.fixture
def server():
    with closing(WebServer({})) as running:
        yield running


@pytest.fixture
def api(server):
    client = ApiClient(server.get_url())
    with closing(client.http):
        yield client


@pytest.fixture
def project(shop_file):
    """Project 1, with a chart of the takings by town."""
    opened = chartchat.open(shop_file)
    opened.use_tool("apply_pattern", shop.BAR)
    return opened
