"""Server-sent events with the progress of the running job and the project's revision, and the Stop button.

Both are polled. That batches the events of a fast turn, and it also sees writes by other processes.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from itertools import count

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from chartchat.cli.jobs import call_catching_errors
from chartchat.cli.web.endpoints import PROJECT_PATH, Context, Json, build_route
from chartchat.cli.web.payloads import serialize_drawing
from chartchat.cli.web.sessions import Activity, JobQueue

POLL_SECONDS = 0.15
REVISION_POLL_INTERVAL = 4  # in polls; reading the revision opens the store


def stream_status(context: Context) -> Response:
    has_project = "project_id" in context.request.path_params
    events = _iter_status_events(context, _get_jobs(context), lambda: context.project.revision if has_project else 0)
    return StreamingResponse(events, media_type="text/event-stream")


def stop_jobs(context: Context) -> Json:
    _get_jobs(context).cancel_jobs()
    return {}


def _get_jobs(context: Context) -> JobQueue:
    return context.session.jobs if "project_id" in context.request.path_params else context.sessions.jobs


async def _iter_status_events(
    context: Context, jobs: JobQueue, get_revision: Callable[[], int]
) -> AsyncIterator[bytes]:
    sent: tuple[int, Activity | None] | None = None
    for poll in count():
        if context.sessions.is_closed:
            return
        activity = jobs.activity
        if sent is None or sent[1] != activity or poll % REVISION_POLL_INTERVAL == 0:
            result = await run_in_threadpool(call_catching_errors, get_revision)
            revision = result if isinstance(result, int) else -1  # the page then reloads, and shows the error
            if sent != (revision, activity):
                sent = revision, activity
                status = {"revision": revision, "activity": await run_in_threadpool(_serialize_activity, activity)}
                yield b"data: " + msgspec.json.encode(status) + b"\n\n"
        await asyncio.sleep(POLL_SECONDS)


def _serialize_activity(activity: Activity | None) -> Json | None:
    if activity is None:
        return None
    return {
        "request": activity.request,
        "stage": activity.stage,
        "fraction": activity.fraction,
        "steps": [step._asdict() for step in activity.steps],
        "draft": activity.draft and serialize_drawing(activity.draft),
    }


ROUTES = [
    build_route("GET", "/events", stream_status),
    build_route("POST", "/stop", stop_jobs),
    build_route("GET", PROJECT_PATH + "/events", stream_status),
    build_route("POST", PROJECT_PATH + "/stop", stop_jobs),
]
