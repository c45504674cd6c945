"""Uploading files, and creating, listing, loading and deleting projects."""

from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

import chartchat
from chartchat import settings
from chartchat.cli.web import uploads
from chartchat.cli.web.endpoints import (
    PROJECT_PATH,
    Context,
    Json,
    Parameters,
    build_error_response,
    build_json_response,
    build_route,
)
from chartchat.cli.web.payloads import serialize_state
from chartchat.data.reading.importer import MAX_BYTES
from chartchat.errors import ChartChatError
from chartchat.projects.records import format_source_names
from chartchat.projects.store import Store
from chartchat.sample import SALES


class UploadIds(Parameters, frozen=True):
    uploads: tuple[str, ...]


async def receive_upload(request: Request) -> Response:
    name = uploads.sanitize_file_name(request.query_params.get("name", ""))
    try:
        if int(request.headers.get("content-length", 0)) > MAX_BYTES:
            raise uploads.UploadTooLargeError(name, MAX_BYTES)
        return build_json_response({"upload": await uploads.save_upload(name, request.stream(), MAX_BYTES)})
    except uploads.UploadTooLargeError as error:
        return build_error_response(str(error), HTTPStatus.CONTENT_TOO_LARGE)
    except (ChartChatError, ClientDisconnect) as error:
        return build_error_response(str(error))


def create_project(context: Context) -> Json:
    with uploads.claim_uploads(context.parse_parameters(UploadIds).uploads) as paths:
        return _open_files(context, paths)


def list_projects(_: Context) -> list[Json]:
    return [
        {
            "id": summary.id,
            "name": format_source_names(summary.sources),
            "updated": summary.updated,
            "chart_count": summary.charts,
            "last_request": summary.last_request,
        }
        for summary in Store(settings.get_store_directory()).list_projects()
    ]


def delete_project(context: Context) -> Json:
    project = context.project
    context.sessions.close_session(project.id)
    project.delete()
    uploads.delete_unused_uploads()
    return {"deleted": project.id}


def _open_files(context: Context, paths: Sequence[Path]) -> Json:
    sessions = context.sessions
    return {"id": sessions.jobs.run_job(lambda: chartchat.open(*paths, **sessions.options).id)}


ROUTES = [
    Route("/uploads", receive_upload, methods=["POST"]),
    build_route("POST", "/sample", lambda context: _open_files(context, [SALES])),
    build_route("POST", "/projects", create_project),
    build_route("GET", "/projects", list_projects),
    build_route("GET", PROJECT_PATH, lambda context: serialize_state(context.session)),
    build_route("DELETE", PROJECT_PATH, delete_project),
]
