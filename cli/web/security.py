"""Access control for every request: the token in the path, the Host and Origin headers, and the content policy."""

import secrets
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN_BYTES = 16
RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class AccessGuard:
    """ASGI middleware that serves `app` under `/TOKEN/` only.

    The token is in the path and not in a cookie, because a browser sends a cookie to every port of a host.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.token = secrets.token_urlsafe(TOKEN_BYTES)
        self._app = app
        self._allowed_hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self._launch_tickets: set[str] = set()

    def issue_launch_ticket(self) -> str:
        """Return a path segment that redirects to the token once. It is safe in a command line that others can read."""
        self._launch_tickets.add(ticket := secrets.token_urlsafe(TOKEN_BYTES))
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        responder = self._intercept_request(scope) or self._app
        await responder({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)

    def _intercept_request(self, scope: Scope) -> Response | None:
        """Return the refusal or redirect for the request in `scope`, or None if it may reach the app."""
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._allowed_hosts:  # DNS rebinding: another site has pointed its name at this address
            return _build_refusal("This server answers only at 127.0.0.1 and localhost.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _build_refusal("This server answers only its own page.")
        segment, slash, _ = scope["path"].removeprefix("/").partition("/")
        if segment in self._launch_tickets:
            self._launch_tickets.remove(segment)
        elif not secrets.compare_digest(segment.encode(errors="replace"), self.token.encode()):
            return _build_refusal("Open the whole address that `chart-chat web` printed. It changes on each start.")
        elif slash:
            return None
        return RedirectResponse(f"/{self.token}/", HTTPStatus.SEE_OTHER)


def _build_refusal(message: str) -> Response:
    return JSONResponse({"error": message}, HTTPStatus.FORBIDDEN)
