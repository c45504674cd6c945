"""Runs the app under uvicorn on a loopback port, in a thread, so that the terminal chat can host it too."""

import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import Any

import uvicorn

from chartchat.cli.web.app import build_app
from chartchat.cli.web.security import AccessGuard
from chartchat.cli.web.sessions import SessionRegistry
from chartchat.errors import ChartChatError

LOOPBACK_ADDRESS = "127.0.0.1"
SHUTDOWN_TIMEOUT_SECONDS = 2


class WebServer:
    """Serves until `close`. `options` are settings, as for `chartchat.open`. If `port` is 0, any free one is used."""

    def __init__(self, options: Mapping[str, Any], port: int = 0) -> None:
        try:
            listener = socket.create_server((LOOPBACK_ADDRESS, port))
        except OSError as error:
            cause = (error.strerror or str(error)).partition(" (")[0]
            raise ChartChatError(
                f"Cannot listen on port {port}: {cause}. Choose another, or leave --port out."
            ) from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each response waits for a delayed ACK
        port = listener.getsockname()[1]
        self._origin = f"http://{LOOPBACK_ADDRESS}:{port}"
        self._sessions = SessionRegistry(options)
        self._guard = AccessGuard(build_app(self._sessions), port)
        config = uvicorn.Config(
            self._guard,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            log_config=None,
            log_level="critical",  # an access log would hold the token
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="web server", daemon=True)
        self._thread.start()

    def get_url(self, project_id: int | None = None) -> str:
        """Return the address of the start page, or of the project `project_id`."""
        return f"{self._origin}/{self._guard.token}/{_format_fragment(project_id)}"

    def open_browser(self, project_id: int | None = None) -> None:
        """Open the user's browser from a process without a terminal, so that a text browser cannot take this one."""
        url = f"{self._origin}/{self._guard.issue_launch_ticket()}{_format_fragment(project_id)}"
        command, null = [sys.executable, "-I", "-m", "webbrowser", "-t", url], subprocess.DEVNULL
        launcher = subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True)
        threading.Thread(target=launcher.wait, daemon=True).start()

    def wait_until_closed(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._sessions.close()
        self._server.should_exit = True
        self._thread.join(SHUTDOWN_TIMEOUT_SECONDS + 1)


def _format_fragment(project_id: int | None) -> str:
    return f"#/{project_id}" if project_id else ""
