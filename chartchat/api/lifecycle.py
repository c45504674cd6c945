"""The lifecycle of a turn: it begins from the stored state, and commits once, at its end."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jsonpatch

from chartchat import cancel, events
from chartchat.agent.state import PendingTurn, TurnContext
from chartchat.api.concurrency import Baseline
from chartchat.api.definitions import merge_definitions
from chartchat.api.state import ProjectState, build_dataset
from chartchat.api.turn import Turn
from chartchat.errors import (
    BudgetExceededError,
    ChartChatError,
    ClarificationRequired,
    ConcurrentUpdateError,
    StoreError,
)
from chartchat.models.gateway import Gateway
from chartchat.projects.records import AppliedPatch, Call, PendingChartVersion, TurnRecord, Version
from chartchat.projects.store import ProjectTransaction
from chartchat.redaction import mask_passwords
from chartchat.tools.workspace import Workspace, WorkspaceState

MAX_REQUEST_CHARACTERS = 4000
MAX_HISTORY_TURNS = 20
CONFLICT_REPLY = "Another command changed the project during this turn, so it was run again."


@dataclass(kw_only=True)
class ProjectTurn(TurnContext):
    """A turn in progress, with the stored state that it began from."""

    baseline: Baseline
    is_resumed: bool = False  # its draft was loaded from the store
    export_directory: Path | None = None  # if set, the only directory that the request may write to


def sanitize_request(text: str) -> str:
    """Return `text` as it may be stored and sent to a model: stripped, without lone surrogates or passwords."""
    return mask_passwords(text.strip().encode(errors="replace").decode())


def begin_turn(state: ProjectState, request: str, notes: Sequence[str] = (), chart: int | None = None) -> ProjectTurn:
    """Begin a turn on chart number `chart`, by default the current one. `notes` are appended to its reply."""
    if len(request.strip()) > MAX_REQUEST_CHARACTERS:
        raise ChartChatError(
            f"The request has {len(request.strip()):,} characters; the limit is {MAX_REQUEST_CHARACTERS:,}."
        )
    if not (request := sanitize_request(request)):
        raise ChartChatError('The request is empty. Say what to draw, such as "revenue by region".')
    with state.begin_read() as transaction:
        baseline, history = Baseline.from_transaction(transaction), transaction.list_turns(MAX_HISTORY_TURNS)
        head = transaction.get_current_version() if chart is None else transaction.get_head(chart)
    request = _resolve_choice(request, history)
    start = head and PendingChartVersion(parent=head.number, spec=state.load_chart(head, baseline.contents).spec)
    work = WorkspaceState(start=start, user_texts=[*(turn.request for turn in history), request])
    return _build_turn(state, PendingTurn(request=request, work=work, notes=list(notes)), baseline, history)


def load_draft(state: ProjectState) -> ProjectTurn | None:
    """Return the turn whose draft `plan` or `execute` stored, if there is one."""
    with state.begin_read() as transaction:
        baseline, history = Baseline.from_transaction(transaction), transaction.list_turns(MAX_HISTORY_TURNS)
    if not baseline.draft:
        return None
    run = _build_turn(state, PendingTurn.model_validate_json(baseline.draft), baseline, history)
    run.is_resumed = True
    return run


def save_draft(state: ProjectState, run: ProjectTurn) -> None:
    with state.begin_write() as transaction:
        if Baseline.from_transaction(transaction) != run.baseline:
            raise ConcurrentUpdateError
        transaction.set_draft(run.draft.model_dump_json())


@contextmanager
def supervise_turn(run: TurnContext) -> Iterator[None]:
    """Record model and tool calls, and enforce `max_seconds`. A ChartChatError becomes the turn's status and reply."""

    def record_call(event: events.Event) -> None:
        if isinstance(event, events.ModelCalled | events.ToolCalled):
            run.draft.calls.append(Call.from_event(event))

    timeout_seconds, token = run.gateway.settings.max_seconds, cancel.Token()
    timeout_error = BudgetExceededError(
        f"This turn reached its limit of {timeout_seconds:g} seconds. Ask for less, or raise CHARTCHAT_MAX_SECONDS."
    )
    timer = threading.Timer(timeout_seconds, token.cancel, [timeout_error])
    timer.daemon = True
    timer.start()
    try:
        with token.active(), events.listening(record_call):
            yield
            cancel.raise_if_cancelled()
    except StoreError:
        raise
    except ChartChatError as error:
        end_with_error(run, error)
    finally:
        timer.cancel()
        run.draft.usage = run.gateway.usage


def end_with_error(run: TurnContext, error: ChartChatError) -> None:
    if isinstance(error, ClarificationRequired):
        run.draft.set_result("needs_input", str(error), error.choices)
    else:
        run.draft.set_result("failed", str(error))


def commit_turn(state: ProjectState, run: ProjectTurn, *, pin: bool = False) -> Turn:
    """Store the turn and, if its status is "done", its charts and views. Any stored draft is discarded.

    With `pin`, its charts are appended to the dashboard.
    Raise ConcurrentUpdateError, and store no chart, if another command changed what the turn was built on.
    """
    draft = run.draft
    status = draft.status or "failed"
    reply = "\n".join(dict.fromkeys(filter(None, [draft.reply, *draft.notes])))
    charts = run.workspace.charts if status == "done" else []
    with state.begin_write() as transaction:
        has_conflict = _has_conflict(transaction, run)
        if not has_conflict:
            if status in ("done", "answered"):
                _store_definitions(transaction, draft.work)
            versions = _store_results(transaction, run) if status == "done" else []
            if pin:
                transaction.set_pinned_charts([*transaction.get_layout().pinned_charts, *(v.chart for v in versions)])
            numbers = [version.number for version in versions]
            transaction.add_turn(draft.request, status, reply, numbers, draft.calls, draft.choices)
            transaction.set_draft(None)
        elif draft.usage.calls and not run.is_resumed:  # the model calls were paid for, so they stay in the trace
            transaction.add_turn(draft.request, "failed", CONFLICT_REPLY, [], draft.calls)
        contents = transaction.get_contents()
    if has_conflict:
        raise ConcurrentUpdateError
    is_current = contents.data_revision == run.baseline.contents.data_revision
    bound = [
        state.cache_chart(version, contents, chart) if is_current else state.load_chart(version)
        for version, chart in zip(versions, charts, strict=True)
    ]
    return Turn(draft.request, status, reply, tuple(bound), draft.usage, choices=draft.choices)


def _resolve_choice(request: str, history: Sequence[TurnRecord]) -> str:
    """Return the choice of the last turn that `request` selects by its number, or else `request`."""
    choices = history[-1].choices if history else ()
    match = re.fullmatch(r"([1-9])[.)]?", request)
    return choices[int(match[1]) - 1] if match and int(match[1]) <= len(choices) and request not in choices else request


def _build_turn(
    state: ProjectState, draft: PendingTurn, baseline: Baseline, history: Sequence[TurnRecord]
) -> ProjectTurn:
    workspace = Workspace(build_dataset(baseline.contents), draft.work)
    return ProjectTurn(
        draft,
        workspace,
        Gateway(state.settings, state.id, draft.usage),
        history,
        baseline=baseline,
        stored_overrides=baseline.contents.semantic_overrides,
    )


def _has_conflict(transaction: ProjectTransaction, run: ProjectTurn) -> bool:
    """Return whether the draft, the data, a view name or the head of an edited chart changed since the turn began."""
    current, work = Baseline.from_transaction(transaction), run.draft.work
    if run.is_resumed and current.draft != run.baseline.draft:
        return True
    edited = [pending for pending in work.versions if pending.edits]
    if run.draft.status != "done" or not (edited or work.views):
        return False
    existing_sql = {table.name: table.sql for table in current.contents.tables}
    charts = {transaction.get_version(pending.parent).chart for pending in edited if pending.parent}
    return (
        current.contents.data_revision != run.baseline.contents.data_revision
        or any(existing_sql.get(view.name, view.sql) != view.sql for view in work.views)
        or any(current.find_head(chart) != run.baseline.find_head(chart) for chart in charts)
    )


def _store_definitions(transaction: ProjectTransaction, work: WorkspaceState) -> None:
    if work.definitions or work.semantic_overrides:
        contents = merge_definitions(transaction.get_contents(), work.definitions)
        transaction.set_contents(contents.with_overrides(work.semantic_overrides))


def _store_results(transaction: ProjectTransaction, run: ProjectTurn) -> list[Version]:
    contents, work = transaction.get_contents(), run.draft.work
    existing_names = {table.name for table in contents.tables}
    if new_views := [view for view in work.views if view.name not in existing_names]:
        transaction.set_contents(contents.model_copy(update={"views": (*contents.views, *new_views)}))
    return [_store_version(transaction, pending, run.draft) for pending in work.versions]


def _store_version(transaction: ProjectTransaction, pending: PendingChartVersion, draft: PendingTurn) -> Version:
    if pending.parent and not pending.edits:
        return transaction.checkout_version(pending.parent)
    start = draft.work.start
    # The turn edited its parent as rebuilt on the current data. Version.patch must apply to the stored parent.
    if pending.parent and start and start.spec != (stored_spec := transaction.get_version(pending.parent).spec):
        rebuild = AppliedPatch(author="refit", patch=jsonpatch.make_patch(stored_spec, start.spec).patch)
        pending = pending.model_copy(update={"edits": (rebuild, *pending.edits)})
    return transaction.add_version(pending, draft.request)
