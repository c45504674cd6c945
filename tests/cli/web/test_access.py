"""The token, the Host and Origin checks, and the limits on what the page can send."""

import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chartchat.cli.main import main
from chartchat.cli.web import app, uploads
from chartchat.cli.web.routes import projects
from support import shop
from support.web import ApiClient


def list_routes():
    """Return the method and a concrete path of every route."""
    *pages, mount = app.build_app(None).routes
    paths = [(route, route.path) for route in pages] + [(route, mount.path + route.path) for route in mount.routes]
    return [(min(route.methods), re.sub(r"\{.*?\}", "1", path)) for route, path in paths]


def test_every_route_needs_the_token_and_the_servers_own_host_and_origin(server, api, project):
    url = urlsplit(server.get_url())
    origin, token = f"http://{url.netloc}", url.path.strip("/")
    assert url.hostname == "127.0.0.1" and len(token) >= 22 and len(list_routes()) > 30
    attempts = [
        ("", {}),
        (f"/{token[:-1]}", {}),
        (f"/{token}", {"Host": f"other.example:{url.port}"}),
        (f"/{token}", {"Origin": "http://other.example"}),
        (f"/{token}", {"Origin": f"http://127.0.0.1:{url.port + 1}"}),
    ]
    revision = project.revision
    for method, path in list_routes():
        for prefix, headers in attempts:
            response = api.http.request(method, origin + prefix + path, headers=headers)
            assert response.status_code == 403 and token not in response.text, (method, path, headers)
    assert project.revision == revision
    assert api.http.get("api/projects", headers={"Origin": origin}).status_code == 200


def test_the_page_has_a_strict_policy_and_only_its_own_files(api):
    page = api.http.get("")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and not re.search(r"unsafe|\*|http", policy)
    assert "text/javascript" in api.http.get("static/main.js").headers["Content-Type"]
    assert {api.http.get(f"static/{name}").status_code for name in ("app.py", "..%2Fapp.py", "%2E%2E")} == {404}
    for script in app.STATIC_DIRECTORY.glob("*.js"):
        assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML", script.read_text(encoding="utf-8")), script


def test_the_browser_is_given_a_single_use_address(server, api, monkeypatch):
    commands = []
    start_process = subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda command, **_: commands.append(command) or start_process([sys.executable, "-SV"])
    )
    server.open_browser(7)
    launch_url, token_path = commands[0][-1], urlsplit(server.get_url()).path
    assert launch_url.endswith("#/7") and token_path.strip("/") not in launch_url
    assert api.http.get(launch_url).headers["Location"] == token_path
    assert api.http.get(launch_url).status_code == 403


def test_the_page_cannot_name_a_path_on_the_server(api, project, shop_file, tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in ("projects", "projects/1/sources", "projects/1/refresh"):
        for name in (str(shop_file), "../..", ""):
            assert "not known" in api.post(path, 400, uploads=[name])
    assert "cannot be saved" in api.get("projects/1/versions/1/download", 400, suffix=f"/../{shop_file}")
    upload_id = api.upload("../../escaped.csv", shop.SHOP)
    assert list(tmp_path.rglob("escaped.csv")) == [home / "uploads" / upload_id / "escaped.csv"]

    result = api.post("projects/1/turns", request=f"save it as {tmp_path / 'saved.csv'}")
    download = api.http.get(f"api/projects/1/files/{result['files'][0]}")
    assert "Avon,225" in download.text and download.headers["Content-Disposition"].endswith("''saved.csv")
    assert not list(tmp_path.rglob("saved.csv"))


@given(st.text())
def test_any_upload_name_is_one_path_component(name):
    sanitized = uploads.sanitize_file_name(name)
    assert Path(sanitized).name == sanitized not in ("", ".", "..") and not set(sanitized) & set("\\\0*")
    assert len(sanitized.encode()) <= uploads.MAX_NAME_BYTES


def test_an_oversized_or_unreadable_upload_is_refused_and_not_kept(api, home, monkeypatch):
    monkeypatch.setattr(projects, "MAX_BYTES", 100)
    for content in (b"x" * 101, iter([b"x" * 60] * 2)):  # with a declared length, and chunked
        assert "over the limit" in api.request("POST", "uploads", 413, params={"name": "big.csv"}, content=content)
    assert "empty.csv" in api.post("projects", 400, uploads=[api.upload("empty.csv", "")])
    assert list((home / "uploads").iterdir()) == []


@pytest.mark.parametrize(
    ("path", "content", "status", "cause"),
    [
        ("projects/1/turns", b"{", 400, "not valid"),
        ("projects/1/turns", b'{"request": " "}', 400, "empty"),
        ("projects/1/turns", b" " * 1_000_001, 413, "1,000,000 bytes"),
        ("projects/9/undo", b"{}", 400, "no project 9"),
        ("projects/1/pins", b'{"numbers": [4]}', 400, "no chart 4"),
        ("projects/1/corrections", b'{"kind": "colour"}', 400, "kind"),
        ("projects/1/edits", b'{"version": 1, "summary": "", "edits": [{"type": "SetStyle"}]}', 400, "SetStyle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(api, shop_file, path, content, status, cause):
    api.post("projects", uploads=[api.upload("shop.csv", shop.SHOP)])
    assert cause in api.request("POST", path, status, content=content)


def test_the_command_prints_its_address_and_stops_on_ctrl_c(shop_file):
    command = [Path(sys.executable).with_name("chart-chat"), "web", shop_file, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, _, fragment = process.stdout.readline().strip().partition("#")
            statuses = ApiClient(url).iter_statuses()
            assert (fragment, next(statuses)["activity"]) == ("/1", None)
        finally:
            process.send_signal(2)
        assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 0


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(SystemExit) as exited:
        main(["web", "--no-browser", "--port", port := str(listener.getsockname()[1])])
    assert exited.value.code == 1 and f"port {port}: Address already in use" in capsys.readouterr().err
