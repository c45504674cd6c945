"""Turns, completions, findings and the trace."""

import json
import secrets
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from chartchat.analysis.finding import Finding
from chartchat.api.turn import Turn
from chartchat.chart.definition import SetEncoding
from chartchat.cli.web.endpoints import PROJECT_PATH, Context, Json, Parameters, build_route
from chartchat.cli.web.payloads import run_project_job, serialize_drawing
from chartchat.cli.web.sessions import ProjectSession
from chartchat.errors import InvalidRequestError
from chartchat.projects.records import Call
from chartchat.query.edits import QueryEdit
from chartchat.redaction import mask_passwords


class TurnRequest(Parameters, frozen=True):
    request: str


class EditRequest(Parameters, frozen=True):
    """`version` is the chart version that the page displayed when it offered `edits`."""

    version: int
    edits: tuple[QueryEdit | SetEncoding, ...]
    summary: str


class CompletionRequest(Parameters, frozen=True):
    text: str


def run_turn(context: Context) -> Json:
    request, session = context.parse_parameters(TurnRequest).request, context.session

    def ask() -> Turn:
        # "Save it as NAME" must not name a path on the server, so its file becomes a download.
        with TemporaryDirectory(prefix="chartchat-") as directory:
            turn = session.project.ask(request, export_directory=Path(directory))
            session.pending_files |= {secrets.token_hex(8): (path.name, path.read_bytes()) for path in turn.paths}
        return turn

    return _run_turn_job(session, ask, request)


def apply_edits(context: Context) -> Json:
    edit_request, project = context.parse_parameters(EditRequest), context.project

    def edit_chart() -> Turn:
        if project.head().number != edit_request.version:
            raise InvalidRequestError("The chart has changed in the meantime. Try again.")
        return project.apply_edits(edit_request.edits, request=edit_request.summary)

    return _run_turn_job(context.session, edit_chart, edit_request.summary)


def complete_request(context: Context) -> list[Json]:
    text = context.parse_parameters(CompletionRequest).text
    return [completion._asdict() for completion in context.session.get_completion_index().complete_phrase(text)]


def adopt_finding(context: Context) -> Json:
    finding = _get_finding(context)
    return run_project_job(context.session, lambda: context.project.adopt(finding))


def get_trace(context: Context) -> Json:
    return {"calls": [_serialize_call(call) for call in context.project.trace()], "usage": str(context.project.usage)}


def _run_turn_job(session: ProjectSession, run: Callable[[], Turn], request: str) -> Json:
    def run_and_record() -> None:
        turn = run()
        number = session.project.turns()[-1].number
        session.steps_by_turn[number] = session.jobs.get_finished_steps()
        if turn.findings is not None:
            session.findings = number, turn.findings

    return run_project_job(session, run_and_record, mask_passwords(request))


def _get_finding(context: Context) -> Finding:
    index: int = context.request.path_params["index"]
    findings = context.session.findings
    if findings is None or index >= len(findings[1]):
        raise InvalidRequestError("That finding is no longer listed. Ask what is interesting again.")
    return findings[1][index]


def _serialize_call(call: Call) -> Json:
    tokens = f", {call.prompt_tokens:,} tokens in, {call.completion_tokens:,} out" if call.prompt_tokens else ""
    return {
        "name": call.name,
        "summary": f"{call.role}, {call.seconds:.2f} s{tokens}",
        "request": json.dumps(call.request, indent=2, ensure_ascii=False),
        "reply": call.reply,
        "error": call.error,
    }


ROUTES = [
    build_route("POST", PROJECT_PATH + "/turns", run_turn),
    build_route("POST", PROJECT_PATH + "/edits", apply_edits),
    build_route("GET", PROJECT_PATH + "/completions", complete_request),
    build_route("GET", PROJECT_PATH + "/trace", get_trace),
    build_route("GET", PROJECT_PATH + "/findings/{index:int}", lambda c: serialize_drawing(_get_finding(c).chart)),
    build_route("POST", PROJECT_PATH + "/findings/{index:int}", adopt_finding),
]
