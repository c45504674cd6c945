"""Adapts plain functions to Starlette routes: each runs in a worker thread, and returns a JSON value or a response."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from chartchat.api.project import Project
from chartchat.chart.chart import Chart
from chartchat.cli.jobs import call_catching_errors
from chartchat.cli.web.sessions import ProjectSession, SessionRegistry
from chartchat.errors import ChartChatError, InvalidRequestError

MAX_BODY_BYTES = 1_000_000
PROJECT_PATH = "/projects/{project_id:int}"
VERSION_PATH = PROJECT_PATH + "/versions/{version:int}"

type Json = dict[str, Any]


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Base of the types that a request's body or query string is validated against."""


@dataclass(frozen=True)
class Context:
    """One request, with the project and the chart version that its path names."""

    request: Request
    body: bytes

    @property
    def sessions(self) -> SessionRegistry:
        registry: SessionRegistry = self.request.app.state.sessions
        return registry

    @cached_property
    def session(self) -> ProjectSession:
        return self.sessions.get_session(self.request.path_params["project_id"])

    @property
    def project(self) -> Project:
        return self.session.project

    @cached_property
    def chart(self) -> Chart:
        return self.project.at(self.request.path_params["version"])

    def parse_parameters[T](self, parameter_type: type[T]) -> T:
        """Return the query string of a GET, or else the JSON body, validated as `parameter_type`."""
        try:
            if self.request.method == "GET":
                return msgspec.convert(dict(self.request.query_params), parameter_type, strict=False)
            return msgspec.json.decode(self.body, type=parameter_type)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise InvalidRequestError(f"The request is not valid: {error}.") from error


def build_route(method: str, path: str, handler: Callable[[Context], Any]) -> Route:
    async def respond(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                message = f"The request is over {MAX_BODY_BYTES:,} bytes."
                return build_error_response(message, HTTPStatus.CONTENT_TOO_LARGE)

        def call_handler() -> Response:
            result = handler(Context(request, bytes(body)))
            return result if isinstance(result, Response) else build_json_response(result)

        response = await run_in_threadpool(call_catching_errors, call_handler)
        return build_error_response(str(response)) if isinstance(response, ChartChatError) else response

    return Route(path, respond, methods=[method])


def build_json_response(value: object, status: HTTPStatus = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def build_error_response(message: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> Response:
    return build_json_response({"error": message}, status)


def build_download_response(name: str, content: bytes) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, media_type="application/octet-stream", headers=headers)
