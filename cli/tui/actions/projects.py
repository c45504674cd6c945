"""Starting, reopening and adding to a project, and the first screen."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from textwrap import shorten
from typing import TYPE_CHECKING

import chartchat
from chartchat import cancel
from chartchat.cli import completion, views
from chartchat.cli.tui.actions import arguments
from chartchat.cli.tui.outcome import Offer, Offers, Outcome, PickerOptions
from chartchat.cli.tui.session import Session
from chartchat.errors import ChartChatError

if TYPE_CHECKING:
    from chartchat.data.table import Table

MAX_RECENT_PROJECTS = 5
MAX_LISTED_TABLES, MAX_LISTED_NOTES = 3, 2
MAX_LINE_LENGTH = 100  # approximate, for a table's column names or a note
PICK_HINT = "Press a number, or ↑ ↓ and Enter."
BUILTIN_HINT = "builtin draws, filters, sorts and restyles from plain English, offline. /model adds a model."


def start_session(session: Session, targets: Sequence[str]) -> Outcome:
    """Open `targets`. If there are none or opening fails, offer the file picker, the sample and recent projects."""
    try:
        if targets:
            return _open_project(session, targets)
        outcome = Outcome("Charts from a spreadsheet and a sentence. Where shall we start?")
    except ChartChatError as error:
        outcome = Outcome(str(error), "failed")
    projects = _list_project_offers()
    start_offers = [Offer("Pick a file…", "/new"), Offer("Try the sample: two years of a shop's orders", "/sample")]
    more = [Offer("Another project…", "/open")] * (len(projects) > MAX_RECENT_PROJECTS)
    return replace(outcome, offers=Offers([*start_offers, *projects[:MAX_RECENT_PROJECTS], *more], PICK_HINT))


def create_project(session: Session, text: str) -> Outcome:
    return (
        _open_project(session, arguments.parse_sources(text)) if text else _build_file_picker("Start a project", "/new")
    )


def open_sample(session: Session, _: str) -> Outcome:
    from chartchat.sample import SALES

    return _open_project(session, [str(SALES)])


def reopen_project(session: Session, text: str) -> Outcome:
    if text:
        return _open_project(session, [str(arguments.parse_number(text, "project"))])
    if not (projects := _list_project_offers()):
        raise ChartChatError("There are no projects yet. /new picks a file.")

    def search_projects(typed: str) -> list[Offer]:
        return [offer for offer in projects if typed.casefold() in f"{offer.label} {offer.detail}".casefold()]

    return Outcome(picker=PickerOptions("Open a project", "Type to narrow the list.", search_projects))


def add_sources(session: Session, text: str) -> Outcome:
    project = session.project
    if not text:
        return _build_file_picker("Add a file", "/add")
    return _summarize_tables([table for table in project.add(*arguments.parse_sources(text)) if not table.long_of])


def refresh_sources(session: Session, text: str) -> Outcome:
    text, revert = arguments.extract_flag(text, "revert")
    return Outcome(session.project.refresh(arguments.parse_path(text) if text else None, revert=revert))


def define_term(session: Session, text: str) -> Outcome:
    project = session.project
    text, removed = arguments.extract_option(text, "remove", greedy=True)
    if removed:
        project.remove_definition(removed)
    if text:
        return Outcome(project.define(text))
    return Outcome("\n".join(map(str, project.definitions)) or "There are no definitions.")


def suggest_requests(session: Session, _: str) -> Outcome:
    from chartchat.agent.builtin import list_suggestions

    requests = [*list_suggestions(session.project.dataset), "What's interesting here?"]
    return Outcome(offers=Offers([Offer(request, request) for request in requests], f"{PICK_HINT} Or type your own."))


def _open_project(session: Session, targets: Sequence[str]) -> Outcome:
    from chartchat.chart import render

    if "-" in targets:
        raise ChartChatError("The keyboard is on stdin here, so - cannot be the data. Name a file.")
    render.start_worker()
    project = chartchat.open(*targets, **session.options)
    cancel.raise_if_cancelled()
    session.set_project(project)
    if past := project.turns():
        return Outcome(past_turns=past)
    summary = _summarize_tables(project.tables)
    aside = "\n".join(filter(None, [summary.footnote, "" if project.settings.has_model else BUILTIN_HINT]))
    return replace(suggest_requests(session, ""), reply=summary.reply, footnote=aside, past_turns=())


def _summarize_tables(tables: Sequence[Table]) -> Outcome:
    """Summarize `tables` with a bounded number of names and notes. Questions about columns are always included."""
    lines = []
    for table in tables[:MAX_LISTED_TABLES]:
        ends = accumulate(len(column.name) + 2 for column in table.columns)
        names = [
            column.name[:MAX_LINE_LENGTH]
            for column in table.columns[: max(sum(end <= MAX_LINE_LENGTH for end in ends), 1)]
        ]
        rest = f" and {len(table.columns) - len(names):,} more" * (len(table.columns) > len(names))
        lines.append(f"Read {table.name}: {table.row_count:,} rows of {', '.join(names)}{rest}.")
    lines += dict.fromkeys(column.question for table in tables for column in table.columns if column.question)
    notes = [shorten(note, MAX_LINE_LENGTH, placeholder=" …") for table in tables for note in table.notes]
    unlisted = {"table": len(tables) - MAX_LISTED_TABLES, "note": len(notes) - MAX_LISTED_NOTES}
    if more := " and ".join(f"{n} more {noun}{'s' * (n > 1)}" for noun, n in unlisted.items() if n > 0):
        notes[MAX_LISTED_NOTES:] = [f"The Data tab (F4) has {more}."]
    return Outcome("\n".join(lines), footnote="\n".join(notes))


def _list_project_offers() -> list[Offer]:
    from chartchat import settings
    from chartchat.projects.records import format_source_names
    from chartchat.projects.store import Store

    return [
        Offer(
            f"Project {p.id}: {format_source_names(p.sources)}, {views.format_timestamp(p.updated)}",
            f"/open {p.id}",
            p.last_request[:80],
        )
        for p in Store(settings.get_store_directory()).list_projects()
    ]


def _build_file_picker(title: str, command: str) -> Outcome:
    def search_paths(typed: str) -> list[Offer]:
        matches = [
            Offer(c.text, "" if c.description else f"{command} {c.text}") for c in completion.complete_path(typed)
        ]
        if not typed or typed.endswith(os.sep):
            return [*matches, Offer(f"{os.path.normpath(typed + os.pardir)}{os.sep}", "")]
        return matches or [Offer(typed, f"{command} {typed}")]

    return Outcome(picker=PickerOptions(title, "Type part of a name, a path or a database address.", search_paths))
