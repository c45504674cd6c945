"""Slash commands that select, edit and export charts and their versions."""

import json
from typing import TYPE_CHECKING

from chartchat.cli.serialization import list_chart_warnings
from chartchat.cli.tui.actions import arguments
from chartchat.cli.tui.outcome import Offer, Offers, Outcome
from chartchat.cli.tui.session import Session
from chartchat.errors import ChartChatError, InvalidRequestError

if TYPE_CHECKING:
    from chartchat.chart.chart import Chart


def undo_version(session: Session, _: str) -> Outcome:
    return _describe_current_version(session.project.undo())


def redo_version(session: Session, _: str) -> Outcome:
    return _describe_current_version(session.project.redo())


def select_version(session: Session, text: str) -> Outcome:
    project = session.project
    if text:
        return _describe_current_version(project.checkout(arguments.parse_number(text, "version")))
    versions, current = project.history(), project.get().version
    numbers = [version.number for version in versions]
    offers = []
    for previous, version in zip([None, *numbers], versions, strict=False):
        branch = f", from v{version.parent}" if version.parent != previous else ""
        label = f"{version.summary} (v{version.number}{branch})"
        offers.append(Offer(label, f"/history {version.number}", chart=project.at(version.number)))
    hint = "↑ ↓ show each. Enter goes there, and a change branches from it."
    return Outcome(offers=Offers(offers, hint, numbers.index(current)))


def select_chart(session: Session, text: str) -> Outcome:
    project = session.project
    if text:
        return _describe_current_version(project.select(arguments.parse_number(text, "chart")))
    current, all_charts = project.get().number, project.charts
    offers = [Offer(chart.title or "Untitled", f"/charts {chart.number}", chart=chart) for chart in all_charts]
    initial_index = [chart.number for chart in all_charts].index(current)
    return Outcome(offers=Offers(offers, "↑ ↓ show each. Enter switches to it.", initial_index))


def delete_chart(session: Session, text: str) -> Outcome:
    project = session.project
    return Outcome(project.delete_chart(arguments.parse_number(text, "chart") if text else project.head().chart))


def export_charts(session: Session, text: str) -> Outcome:
    text, export_all = arguments.extract_flag(text, "all")
    text, size = arguments.extract_option(text, "size")
    text, template = arguments.extract_option(text, "template")
    if size not in (None, "slide"):
        raise ChartChatError(f"There is no size {size!r}. The one choice is --size slide.")
    project = session.project
    path = (
        arguments.parse_path(text)
        if text
        else arguments.find_unused_path("charts" if export_all else project.get().title, ".png")
    )
    charts = project.charts if export_all else [project.get()]
    written = project.export(
        path, charts, size="slide" if size else None, template=arguments.parse_path(template) if template else None
    )
    return Outcome(f"Wrote {', '.join(map(str, written))}.", footnote="\n".join(list_chart_warnings(charts)))


def open_spec_in_editor(session: Session, _: str) -> Outcome:
    chart = session.project.get()
    if session.rejected_edit and session.rejected_edit[0] == chart.version:
        return Outcome(editor_text=session.rejected_edit[1])
    return Outcome(editor_text=json.dumps(chart.spec, indent=2, ensure_ascii=False) + "\n")


def apply_edited_spec(session: Session, text: str) -> Outcome:
    """Apply the difference between the current spec and `text`, the editor's output, as a JSON Patch."""
    import jsonpatch

    project, session.rejected_edit = session.project, None
    chart = project.get()
    try:
        patch = jsonpatch.make_patch(chart.spec, json.loads(text)).patch if text.strip() else []
        return _describe_current_version(project.edit(patch)) if patch else Outcome("The spec is unchanged.")
    except (json.JSONDecodeError, InvalidRequestError) as error:
        session.rejected_edit = chart.version, text
        cause = str(error) if isinstance(error, InvalidRequestError) else f"That is not JSON. {error}."
        return Outcome(cause, "failed", "/edit reopens your text. Empty it to start again.")


def open_browser(session: Session, _: str) -> Outcome:
    from chartchat.cli.web.server import WebServer

    server = session.web_server = session.web_server or WebServer(session.options)
    project_id = session.active_project.id if session.active_project else None
    server.open_browser(project_id)
    return Outcome(f"The web app follows this project while the chat is open:\n{server.get_url(project_id)}")


def _describe_current_version(chart: Chart) -> Outcome:
    return Outcome(f"Chart {chart.number}, version {chart.version}: {chart.title}", "done")
