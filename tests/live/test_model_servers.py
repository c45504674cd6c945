"""Whole turns through a real LiteLLM proxy, a real llama.cpp server, and a server that is slow to start replying."""

import json
import os
import shutil
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest

import chartchat
from chartchat.models.provider import OFFLINE_ENVIRONMENT
from support import llama, shop
from support.model_server import API_KEY, ModelServer, RawResponse
from support.servers import find_free_port

pytestmark = pytest.mark.live


@contextmanager
def run_server(command, health_path, tmp_path):
    """Run a server on a free loopback port, and yield its address once `health` answers."""
    port, log = find_free_port(), tmp_path / "server.log"
    address = f"http://127.0.0.1:{port}"
    with log.open("w") as file:
        arguments = [*command, "--host", "127.0.0.1", "--port", str(port)]
        server = subprocess.Popen(
            arguments, stdout=file, stderr=file, cwd=tmp_path, env=os.environ | OFFLINE_ENVIRONMENT
        )
    try:
        while True:
            assert server.poll() is None, log.read_text()
            with suppress(OSError), urllib.request.urlopen(address + health_path):
                break
            time.sleep(0.3)
        yield address
    finally:
        server.kill()
        server.wait()


def test_a_turn_through_a_litellm_proxy_is_routed_by_its_tags(monkeypatch, tmp_path, shop_file):
    program = os.environ.get("LITELLM_PROXY")
    assert program, "Set LITELLM_PROXY to a `litellm` command that has the proxy extra, as `make test-live` does."
    with ModelServer(monkeypatch, shop.DRAW) as planner, ModelServer(monkeypatch, shop.verdict()) as replanner:
        routes = [
            {"model": server.model, "api_base": server.url, "api_key": API_KEY, "tags": [f"role:{role}"]}
            for role, server in {"planner": planner, "replanner": replanner}.items()
        ]
        config = {
            "model_list": [{"model_name": "house", "litellm_params": route} for route in routes],
            "router_settings": {"enable_tag_filtering": True},
            "general_settings": {"master_key": "sk-proxy-0123456789"},
        }
        (tmp_path / "proxy.yaml").write_text(json.dumps(config))
        with run_server([program, "--config", "proxy.yaml"], "/health/liveliness", tmp_path) as address:
            monkeypatch.setenv("LITELLM_PROXY_API_KEY", "sk-proxy-0123456789")
            project = chartchat.open(shop_file, model="litellm_proxy/house", api_base=address, vision=True)
            turn = project.ask("takings by town")
    assert turn.status == "done", turn.reply
    assert shop.plotted(turn.chart) == shop.BY_TOWN
    assert (len(planner.requests), len(replanner.requests)) == (1, 1)
    assert "data:image/png" in json.dumps(replanner.requests)


def test_llama_cpp_enforces_the_response_schema(monkeypatch, tmp_path, shop_file):
    assert shutil.which("llama-server"), "This test needs llama.cpp's llama-server on the PATH."
    command = ["llama-server", "--model", llama.write_model(tmp_path / "tiny.gguf"), "--threads", "1"]
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with run_server(command, "/health", tmp_path) as address:
        turn = chartchat.open(shop_file, model="openai/tiny", api_base=f"{address}/v1").ask("takings by town")
    assert (turn.status, turn.usage.calls) == ("done", 1), turn.reply
    assert turn.usage.prompt_tokens > 500
    assert turn.chart.png().startswith(b"\x89PNG")


def test_a_first_token_after_a_minute_is_waited_for(monkeypatch, shop_file):
    with ModelServer(monkeypatch, RawResponse(text=json.dumps(shop.DRAW), delay=60), shop.verdict()) as server:
        turn = chartchat.open(shop_file, model=server.model).ask("takings by town")
    assert (turn.status, len(server.requests)) == ("done", 2)
