"""Adding, refreshing, reverting and correcting a project's sources. Each operation is atomic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from chartchat import cancel
from chartchat.api import refresh_checks
from chartchat.api.concurrency import Baseline, retry_on_conflict
from chartchat.api.rebuild import RebuiltChart, rebuild_version
from chartchat.api.state import ProjectState, build_dataset
from chartchat.data import sources
from chartchat.data.dataset import Result, clear_caches
from chartchat.data.names import make_identifier
from chartchat.data.table import Correction, Source, Table
from chartchat.errors import ChartChatError, ClarificationRequired, ConcurrentUpdateError, DataError
from chartchat.projects.records import ProjectContents, RefreshHistory, Version, format_source_names
from chartchat.tools.workspace import Workspace, WorkspaceState

type Replacements = Mapping[int, Source]  # new sources, by the index of the source that each replaces


class SchemaMismatchError(DataError):
    """The newer data cannot be read, or no longer fits the project's charts."""


class AmbiguousFormatError(SchemaMismatchError, ClarificationRequired):
    """The newer data has an ambiguous format in a column that a chart draws."""


def add_sources(state: ProjectState, origins: Sequence[object]) -> list[Source]:
    """Read `origins` once, since a pipe cannot be read twice, and name their tables inside the write transaction."""
    read = sources.read_sources(origins, reserved_names=[table.name for table in state.contents.tables])
    with state.begin_write() as transaction:
        contents = transaction.get_contents()
        locations = {source.location for source in contents.sources if source.stamp}
        if duplicates := [source for source in read if source.location in locations]:
            raise DataError(f"{format_source_names(duplicates)} is in the project already. `refresh` reads it again.")
        for source in read:
            renamed = sources.deduplicate_table_names(source, [table.name for table in contents.tables])
            contents = contents.model_copy(update={"sources": (*contents.sources, renamed)})
        transaction.set_contents(contents)
    return list(contents.sources[len(contents.sources) - len(read) :])


def run_sql(state: ProjectState, sql: str, limit: int | None) -> Result:
    refresh_if_changed(state)
    workspace = Workspace(state.dataset, WorkspaceState())
    result = workspace.dataset.run_query(sql, limit=limit)
    workspace.reject_ambiguous_columns(sql)
    return result


@retry_on_conflict
def refresh_if_changed(state: ProjectState, *, strict: bool = False) -> list[str]:
    """Read each changed source again, and return notes for the user.

    A source whose new file looks damaged keeps its stored tables. That is a note, unless `strict` is set or a chart
    cannot be drawn from the new file: then it is a SchemaMismatchError.
    """
    baseline = _read_baseline(state)
    contents = baseline.contents
    stale = {index: source for index, source in enumerate(contents.sources) if _is_stale(contents, index)}
    if not stale:
        return []
    try:
        replacements = _reread_sources(contents, stale)
        update = _prepare_update(state, baseline, replacements)
    except DataError as error:
        error_type = AmbiguousFormatError if isinstance(error, AmbiguousFormatError) else SchemaMismatchError
        raise error_type(f"{format_source_names(stale.values())} has changed. {error}") from error
    warnings = {
        index: _describe_damage(state, stale[index], cause)
        for index in stale
        if (cause := refresh_checks.find_damage(stale[index], replacements[index]))
    }
    if warnings and strict:
        raise SchemaMismatchError(" ".join(warnings.values()))
    if not (accepted := {index: source for index, source in replacements.items() if index not in warnings}):
        return list(warnings.values())
    notes = _commit_update(state, baseline, _prepare_update(state, baseline, accepted) if warnings else update)
    return [f"{format_source_names(accepted.values())} had changed, so it was read again.", *warnings.values(), *notes]


@retry_on_conflict
def refresh_sources(state: ProjectState, replacement: str | Path | None) -> str:
    """Read every source again, or the file `replacement` in place of one, whatever its size and mtime."""
    baseline = _read_baseline(state)
    contents = baseline.contents
    if replacement is None:
        targets = {index: s for index, s in enumerate(contents.sources) if s.stamp or _is_remote(s)}
    else:
        replaced = _find_replaced_source(contents.sources, replacement)
        targets = {contents.sources.index(replaced): replaced}
    if not targets:
        raise DataError("This project's data came from no file. Name the file that replaces it.")
    clear_caches()
    replacements = _reread_sources(contents, targets, location=replacement, force=True)
    notes = _commit_update(state, baseline, _prepare_update(state, baseline, replacements))
    before, after = format_source_names(targets.values()), format_source_names(replacements.values())
    qualifier = "again" if before == after else f"in place of {before}"
    warnings = [
        f"Check {format_source_names([source])}: {cause}. `refresh {state.id} --revert` restores the earlier data."
        for index, source in replacements.items()
        if (cause := refresh_checks.find_damage(targets[index], source))
    ]
    return "\n".join([f"Read {after} {qualifier}: {_describe_row_counts(replacements)}.", *warnings, *notes])


@retry_on_conflict
def revert_refresh(state: ProjectState) -> str:
    """Restore the sources that the last refresh replaced. Reverting again restores the newer ones."""
    baseline = _read_baseline(state)
    contents = baseline.contents
    if not (previous := contents.refresh_history.previous_sources):
        reason = " A database is read in place, so no snapshot is kept." * any(map(_is_remote, contents.sources))
        raise DataError(f"There is no earlier data to restore: no refresh has replaced a stored table.{reason}")
    rejected_stamps = {
        index: contents.refresh_history.rejected_stamps.get(index, contents.sources[index].stamp)
        for index, source in previous.items()
        if source.location == contents.sources[index].location
    }
    update = _prepare_update(state, baseline, previous, rejected_stamps=rejected_stamps)
    notes = _commit_update(state, baseline, update)
    if any(source.corrections != contents.sources[index].corrections for index, source in previous.items()):
        notes.append("Corrections made since that refresh are undone too.")
    restored = f"Restored the earlier data of {format_source_names(previous.values())}"
    return "\n".join([f"{restored}: {_describe_row_counts(previous)}.", *notes])


@retry_on_conflict
def apply_correction(state: ProjectState, correction: Correction | None) -> str:
    if correction is None or not correction.model_dump(exclude_none=True, exclude={"table", "column"}):
        raise DataError("Say what to correct: the header row, cells, date order, decimal mark or kind.")
    baseline = _read_baseline(state)
    contents = baseline.contents
    matches = contents.sources
    if correction.table:
        table_name = build_dataset(contents).get_table(correction.table).name
        matches = tuple(source for source in matches if any(table.name == table_name for table in source.tables))
    if correction.column:
        matches = sources.find_sources_with_column(correction.column, matches)
    targets = {index: source for index, source in enumerate(contents.sources) if source in matches}
    replacements = _reread_sources(contents, targets, corrections=[correction])
    changed = [index for index, source in targets.items() if source.stamp != replacements[index].stamp]
    for index in changed if not (correction.header_row or correction.cells) else ():
        if cause := refresh_checks.find_damage(targets[index], replacements[index]):
            raise SchemaMismatchError(_describe_damage(state, targets[index], cause))
    update = _prepare_update(
        state, baseline, replacements, allow_type_changes=bool(correction.kind), is_revertible=bool(changed)
    )
    notes = _commit_update(state, baseline, update)
    if changed:
        notes.insert(0, f"{format_source_names(targets[index] for index in changed)} had changed.")
    settings = correction.model_dump(exclude_none=True)
    description = ", ".join(f"{name.replace('_', ' ')} {value!r}" for name, value in settings.items())
    return " ".join([f"Read the data again with {description}.", *notes])


@dataclass(frozen=True)
class _Update:
    """New contents on which every chart can be drawn, and the rebuilt chart of each head."""

    contents: ProjectContents
    rebuilt_heads: Sequence[tuple[Version, RebuiltChart]] = ()


def _prepare_update(
    state: ProjectState,
    baseline: Baseline,
    replacements: Replacements,
    *,
    allow_type_changes: bool = False,
    is_revertible: bool = True,
    rejected_stamps: Mapping[int, str] = {},
) -> _Update:
    """Return the contents with `replacements` applied. Raise SchemaMismatchError if a view or a head would break."""
    old = baseline.contents
    changed = {
        i: old.sources[i] for i, new in replacements.items() if not refresh_checks.has_same_data(old.sources[i], new)
    }
    snapshots = {index: source for index, source in changed.items() if is_revertible and not _is_remote(source)}
    history = RefreshHistory(
        previous_sources=snapshots or old.refresh_history.previous_sources,
        rejected_stamps={i: stamp for i, stamp in old.refresh_history.rejected_stamps.items() if i not in replacements}
        | dict(rejected_stamps),
    )
    new_sources = tuple(replacements.get(index, source) for index, source in enumerate(old.sources))
    new = old.model_copy(update={"sources": new_sources, "refresh_history": history})
    if not changed:
        return _Update(new)
    try:
        with_views = build_dataset(new.model_copy(update={"views": ()})).rebuild_views(old.views)
        views = tuple(with_views.get_table(view.name) for view in old.views)
        new = new.model_copy(update={"views": views, "data_revision": old.data_revision + 1})
        dataset = build_dataset(new)
        if not allow_type_changes and (degraded := refresh_checks.find_degraded_columns(build_dataset(old), dataset)):
            refresh_checks.check_column_types(
                [state.load_chart(head, old) for head in baseline.heads], degraded, dataset
            )
        return _Update(new, [(head, rebuild_version(head, dataset)) for head in baseline.heads])
    except ClarificationRequired as error:
        raise AmbiguousFormatError(f"{error} Until then, the project keeps its earlier data.", error.choices) from error
    except ChartChatError as error:
        cancel.raise_if_cancelled()
        missing = refresh_checks.format_missing_columns((table for table in old.tables if not table.sql), new.tables)
        cause = f"The charts cannot be redrawn: the data no longer has {missing}." if missing else error
        raise SchemaMismatchError(f"{cause} The project keeps its earlier data.") from error


def _commit_update(state: ProjectState, baseline: Baseline, update: _Update) -> list[str]:
    """Store `update` unless the contents or the heads changed since `baseline`. Return the charts' problems."""
    with state.begin_write() as transaction:
        if (transaction.get_contents(), tuple(transaction.list_heads())) != (baseline.contents, baseline.heads):
            raise ConcurrentUpdateError
        transaction.set_contents(update.contents)
        if update.contents.data_revision != baseline.contents.data_revision:
            transaction.set_draft(None)
    for head, rebuilt in update.rebuilt_heads:
        state.cache_chart(head, update.contents, rebuilt.chart)
    return [f"Chart {head.chart}: {problem}" for head, rebuilt in update.rebuilt_heads for problem in rebuilt.problems]


def _read_baseline(state: ProjectState) -> Baseline:
    with state.begin_read() as transaction:
        return Baseline.from_transaction(transaction)


def _is_stale(contents: ProjectContents, index: int) -> bool:
    source = contents.sources[index]
    rejected_stamp = contents.refresh_history.rejected_stamps.get(index)
    return sources.has_changed(source) and (
        not rejected_stamp or sources.has_changed(source.model_copy(update={"stamp": rejected_stamp}))
    )


def _reread_sources(
    contents: ProjectContents,
    targets: Mapping[int, Source],
    *,
    location: str | Path | None = None,
    corrections: Sequence[Correction] = (),
    force: bool = False,
) -> Replacements:
    replacements: dict[int, Source] = {}
    for index, source in targets.items():
        tables = [*contents.tables, *(table for new in replacements.values() for table in new.tables)]
        reserved_names = {table.name for table in tables} - {table.name for table in source.tables}
        replacements[index] = sources.reread_source(
            source,
            location=location,
            corrections=corrections,
            reserved_names=reserved_names,
            force=force,
        )
    return replacements


def _find_replaced_source(current_sources: Sequence[Source], replacement: str | Path) -> Source:
    """Return the source at the path `replacement`, or else the one whose columns are most similar to its own."""
    if len(current_sources) == 1:
        return current_sources[0]
    location = str(Path(replacement).expanduser().absolute())
    if same := next((source for source in current_sources if source.location == location), None):
        return same
    new_column_ids = _get_column_ids(sources.read_source(replacement))
    scores = [
        len(new_column_ids & _get_column_ids(source)) / len(new_column_ids | _get_column_ids(source))
        for source in current_sources
    ]
    best = [source for source, score in zip(current_sources, scores, strict=True) if score == max(scores)]
    if len(best) > 1:
        best = [source for source in best if Path(source.location).name == Path(replacement).name] or best
    if len(best) > 1:
        raise ClarificationRequired(
            f"The new data fits {format_source_names(best)} equally. Name it as the file that it replaces."
        )
    return best[0]


def _describe_damage(state: ProjectState, source: Source, cause: str) -> str:
    return (
        f"{format_source_names([source])} has changed, but {cause}. The project keeps its earlier data; "
        f"`refresh {state.id}` reads the file as it is."
    )


def _describe_row_counts(replacements: Replacements) -> str:
    return ", ".join(
        f"{_describe_table(table)} has {table.row_count:,} rows"
        for source in replacements.values()
        for table in source.tables
        if not table.long_of
    )


def _describe_table(table: Table) -> str:
    """A table keeps its name when its sheet is renamed, so the table "may" can have the title "June"."""
    is_renamed = table.title and make_identifier(table.title, ()) != table.name
    return f"{table.title} (the table {table.name})" if is_renamed else table.name


def _get_column_ids(source: Source) -> set[str]:
    return {column.id for table in source.tables for column in table.columns}


def _is_remote(source: Source) -> bool:
    return any(table.remote for table in source.tables)
