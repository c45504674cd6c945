"""Inlines into each view of a spec the query result that it draws, and no other data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from chartchat.chart.pushdown import (
    boxplot_rows,
    boxplots,
    downsampling,
    error_marks,
    evaluation,
    grouping,
    interaction,
    redaction,
    sorts,
    titles,
    transforms,
    utc,
    views,
)
from chartchat.chart.pushdown.downsampling import MAX_MARKS
from chartchat.chart.pushdown.evaluation import RowSource
from chartchat.chart.pushdown.predicates import format_datum_access
from chartchat.chart.pushdown.relation import Relation
from chartchat.chart.pushdown.row_table import RowTable
from chartchat.chart.pushdown.tables import (
    MAX_ROWS,
    Row,
    TableResolver,
    build_records,
    build_row_limit_error,
    fetch_all_rows,
)
from chartchat.chart.pushdown.terms import UnsupportedError
from chartchat.chart.pushdown.views import Channel
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Dataset, Result

_PART_FIELD = "__part"


@dataclass(frozen=True)
class InlinedSpec:
    """`spec` holds its own rows and is independent of the time zone. `notes` are also in its subtitle.

    `in_sql` is true if the database filtered or computed something, and Vega evaluated no transform on source rows.
    """

    spec: Spec
    notes: tuple[str, ...]
    in_sql: bool
    results: tuple[Result, ...]
    unmatched_places: tuple[str, ...] = ()  # the values that a map has no region for


@dataclass(frozen=True)
class _ViewContext:
    """What a view inherits. Views inside a facet share one table, so their rows are collected in `parts`."""

    layered: bool = False
    panels: tuple[Channel, ...] = ()
    independent_channels: frozenset[str] = frozenset()
    parts: list[list[Row]] | None = None
    size: Spec = field(default_factory=dict)


def inline_data(spec: Spec, dataset: Dataset, *, cache: bool = True) -> InlinedSpec:
    """Return `spec` with its query results inlined. Raise InvalidRequestError if one exceeds MAX_ROWS."""
    inlined = utc.convert_spec_to_utc(views.normalize_spec(spec))
    columns = {column.id for table in dataset.tables for column in table.columns}
    for view in views.walk_views(inlined):
        redaction.hoist_row_expressions(view, columns, inlined)
    inliner = _Inliner(TableResolver(inlined, dataset, cache))
    inliner.visit_view(inlined, None, _ViewContext())
    sorts.align_layer_sorts(inlined)
    redaction.rank_sort_fields(inlined, inliner.datasets)
    titles.finalize_titles(inlined, inliner.untitled)
    if inliner.datasets:
        inlined["datasets"] = inlined.get("datasets", {}) | inliner.datasets
    if extents := {param["name"]: param for param in inliner.tables.extent_params}:
        inlined["params"] = [*inlined.get("params", []), *extents.values()]
    notes = tuple(dict.fromkeys(inliner.notes))
    if notes:
        titles.add_subtitle(inlined, notes)
    return InlinedSpec(inlined, notes, inliner.computed and not inliner.fell_back, tuple(inliner.tables.results))


def iter_inlined_units(spec: Spec) -> Iterator[tuple[Spec, list[Row]]]:
    """Yield each unit view of an inlined `spec` with the rows of its dataset, before its own transforms."""

    def visit_view(view: Spec, rows: list[Row]) -> Iterator[tuple[Spec, list[Row]]]:
        if "data" in view:
            rows = spec.get("datasets", {}).get((view["data"] or {}).get("name"), [])
        if "mark" in view:
            yield view, rows
        for child in views.get_children(view):
            yield from visit_view(child, rows)

    return visit_view(spec, [])


class _Inliner:
    def __init__(self, tables: TableResolver) -> None:
        self.tables = tables
        self.config: Spec = tables.spec.get("config", {})
        self.datasets: dict[str, list[Row]] = {}
        self.notes: list[str] = []
        self.computed = self.fell_back = False
        self.untitled: list[Spec] = []
        self._selection_fields = interaction.get_selection_fields(tables.spec)

    def visit_view(self, view: Spec, source: RowSource | None, context: _ViewContext) -> None:
        if "data" in view:
            source, context = self._resolve_data(view), _ViewContext(context.layered, size=context.size)
        scales = {} if "layer" in view else view.get("resolve", {}).get("scale", {})
        independent = context.independent_channels | {name for name in scales if scales[name] == "independent"}
        size = context.size | {key: view[key] for key in ("width", "height") if key in view}
        context = replace(context, size=size, independent_channels=independent)
        if source is None:
            self._visit_children(view, None, context)
            return
        if context.layered and "transform" in view:
            grouping.pin_bin_extents(view, evaluation.get_extent_query(source))
        view.pop("data", None)
        own_steps = view.pop("transform", [])
        source, rest = evaluation.push_supported_steps(source, _group_by_panels(own_steps, context))
        view.update({"transform": own_steps[-len(rest) :]} if rest else {})
        if (rest or "mark" not in view) and self._try_shared_table(view, source, context):
            return
        view.pop("transform", None)
        static, dynamic = interaction.split_static_steps(rest, self.tables.spec)
        source = self._apply_steps(source, static)
        if "mark" in view:
            self._inline_unit(view, source, dynamic, context)
            return
        for child in (child for child in views.get_children(view) if dynamic and "data" not in child):
            child["transform"] = [*dynamic, *child.get("transform", [])]
        if "facet" in view:
            self._inline_facet(view, source, context)
        else:
            self._visit_children(view, source, context)

    def _resolve_data(self, view: Spec) -> RowSource | None:
        """Return the source that `view` names; None for a constant row, unless a lookup joins a table to it."""
        if relation := self.tables.get_relation(view["data"]):
            return relation
        steps = (step for child in views.walk_views(view, same_data=True) for step in child.get("transform", []))
        has_lookup = any(self.tables.get_relation(step.get("from", {}).get("data")) for step in steps)
        return (
            RowTable("lookup", (view["data"] or {}).get("values", []), frozenset(), self.tables) if has_lookup else None
        )

    def _apply_steps(self, source: RowSource, steps: list[Spec]) -> RowSource:
        result = evaluation.apply_steps(source, steps, self.tables)
        self._record_fallback(source, result)
        return result

    def _convert_to_rows(self, source: RowSource, cause: str | None) -> RowTable:
        table = evaluation.convert_to_rows(source, self.tables, cause)
        self._record_fallback(source, table)
        return table

    def _record_fallback(self, source: RowSource, result: RowSource) -> None:
        if isinstance(source, Relation) and isinstance(result, RowTable):
            self.computed |= not source.is_plain_scan
            self.fell_back |= source.keys is None

    def _visit_children(self, view: Spec, source: RowSource | None, context: _ViewContext) -> None:
        for child in views.get_children(view):
            self.visit_view(child, source, replace(context, layered="layer" in view))

    def _try_shared_table(self, view: Spec, source: RowSource, context: _ViewContext) -> bool:
        """Inline `source` for `view` and its children if it is small and wholly drawn. Return whether it was.

        Vega then evaluates their transforms on every render.
        """
        inner = list(views.walk_views(view, same_data=True))
        steps = [step for child in inner for step in child.get("transform", [])]
        drawn = redaction.get_drawn_fields(view)
        if drawn is None or isinstance(source, RowTable) or any("from" in step for step in steps):
            return False
        needs_sql = any(map(redaction.is_summarizing, inner)) or len(steps) > len(view.get("transform", []))
        names = self._get_required_fields(view, source, context)
        if (needs_sql and source.keys is None) or not set(names) <= drawn | self._get_inherited_fields(view, context):
            return False
        result = source.fetch_rows(names, MAX_MARKS)
        if result.truncated:
            return False
        self.fell_back |= bool(steps) and source.keys is None
        self._attach_rows(view, source, build_records(result, source), context)
        for parent in inner:
            for child in (child for child in views.get_children(parent) if "data" in child):
                self.visit_view(child, None, _ViewContext("layer" in parent, size=context.size))
        return True

    def _inline_facet(self, view: Spec, source: RowSource, context: _ViewContext) -> None:
        """Inline one table with a row for each panel, followed by the rows of each child view."""
        facets = views.get_field_channels(view)
        source = self._apply_steps(source, evaluation.materialize_facet_keys(view, evaluation.get_extent_query(source)))
        panels = {"encoding": dict(facets) | {"size": {"aggregate": "count"}}}
        try:
            plan = grouping.plan_encoding(panels, context.panels, evaluation.get_extent_query(source))
        except UnsupportedError:
            plan = evaluation.plan_on_rows(panels, context.panels, self._convert_to_rows(source, "facet"))
        listed = self._apply_steps(source, plan.steps)
        names = [name for name in plan.kept_fields if name != plan.bindings[-1].column]
        plan.rewrite_encoding()
        parts = context.parts if context.parts is not None else []
        parts.append(_fetch_records(listed, names, "facet"))
        self._visit_children(view, source, replace(context, panels=(*context.panels, *facets), parts=parts))
        if context.parts is None:
            rows = [row | {_PART_FIELD: number} for number, part in enumerate(parts) for row in part]
            view["data"] = {"name": self._register_dataset(rows, source)}

    def _inline_unit(self, view: Spec, source: RowSource, dynamic: list[Spec], context: _ViewContext) -> None:
        """Inline the rows of the unit `view`. `dynamic` transforms stay interactive if no more data is exposed."""
        keys = interaction.get_filter_keys(dynamic, self.tables.spec)
        is_row_level = all(
            redaction.is_row_preserving(step) or "filter" in step or "param" in step.get("from", {}) for step in dynamic
        )
        reads_only_keys = views.collect_referenced_fields(view) <= set(keys or ())
        if dynamic and is_row_level and (reads_only_keys or not redaction.is_summarizing(view)):
            view["transform"] = dynamic
            self._attach_rows(view, table := self._convert_to_rows(source, "filter"), table.rows, context)
            return
        if dynamic and keys is not None and grouping.can_roll_up(view):
            view["transform"] = dynamic
            context = replace(context, panels=(*context.panels, *(("detail", {"field": key}) for key in keys)))
        else:
            source = self._apply_steps(source, dynamic)
        grouping.pin_unaggregated_domains(view, evaluation.get_extent_query(source), self.config)
        if redaction.has_raw_error_mark(view):
            with suppress(UnsupportedError):
                steps = error_marks.expand_error_mark(
                    view, context.panels, evaluation.get_extent_query(source), self.config
                )
                source = self._apply_steps(source, steps)
        is_boxplot = views.get_mark_type(view) == "boxplot"
        if isinstance(source, Relation):
            with suppress(UnsupportedError):
                (self._inline_boxplot if is_boxplot else self._inline_marks)(view, source, context)
                return
        table = self._convert_to_rows(source, views.get_mark_type(view))
        if is_boxplot:
            table = boxplot_rows.redact_rows(view, table, context.panels, self.config)
        elif redaction.is_summarizing(view) or redaction.has_sort_field(view):
            plan = evaluation.plan_on_rows(view, context.panels, table, context.independent_channels)
            table = table.apply_transforms(plan.steps)
            self.untitled += plan.rewrite_encoding()
        self._attach_rows(view, table, table.rows, context)

    def _inline_marks(self, view: Spec, relation: Relation, context: _ViewContext) -> None:
        extent = evaluation.get_extent_query(relation)
        plan = grouping.plan_encoding(view, context.panels, extent, context.independent_channels)
        plotted = transforms.push_all_transforms(relation, plan.steps)
        names = [*(() if plan.is_aggregated else self._get_required_fields(view, relation, context)), *plan.kept_fields]
        # An aggregate is fetched whole, so that `query_plotted_table` finds it in the cache.
        result = plotted.fetch_rows(plotted.fields if plan.is_aggregated else names, MAX_MARKS)
        rows, downsampled = build_records(result, plotted, names), None
        if result.truncated:
            if "transform" not in view:
                downsampled = downsampling.downsample_view(plan, plotted, context.size, self.config)
            if downsampled:
                plotted, names = downsampled.relation, list(downsampled.fields) or names
                self.notes.append(downsampled.note)
            rows = _fetch_records(plotted, names, None)
        self.untitled += plan.rewrite_encoding()
        view.update(downsampled.view if downsampled else {})
        self._attach_rows(view, plotted, rows, context)

    def _inline_boxplot(self, view: Spec, relation: Relation, context: _ViewContext) -> None:
        summary = boxplots.summarize_boxplot(view, relation, list(context.panels), self.config)
        rows = summary.build_rows()
        is_smaller = len(rows) < sum(box.count for box in summary.boxes)
        if relation.size <= MAX_MARKS and not (summary.is_exact and is_smaller):
            raise UnsupportedError
        if len(rows) > MAX_ROWS:
            raise build_row_limit_error(relation, None)
        self.notes += [boxplots.DOWNSAMPLED_NOTE] if summary.is_downsampled else []
        self.computed = True
        self._attach_rows(view, relation, rows, context)

    def _get_inherited_fields(self, view: Spec, context: _ViewContext) -> set[str]:
        """Return the fields that the enclosing facets read, and the selections that `view` defines or tests."""
        selections = (self._selection_fields.get(name, ()) for name in interaction.get_param_names(view))
        lookups = (interaction.get_lookup_fields(self.tables.spec, name) for name in views.get_params(view))
        return views.collect_referenced_fields([item for _, item in context.panels]).union(*selections, *lookups)

    def _get_required_fields(self, view: Spec, relation: Relation, context: _ViewContext) -> list[str]:
        used = views.collect_referenced_fields(view) | self._get_inherited_fields(view, context)
        return [name for name in relation.fields if name in used or views.ANY_FIELD in used]

    def _attach_rows(self, view: Spec, source: RowSource, rows: list[Row], context: _ViewContext) -> None:
        self.computed |= isinstance(source, Relation) and not source.is_plain_scan
        rows = redaction.select_fields(rows, view, self._get_inherited_fields(view, context))
        times = _get_derived_time_fields(view, source, {name for row in rows[:50] for name in row})
        if context.parts is None:
            view["data"] = {"name": self._register_dataset(rows, source)}
            view["data"] |= {"format": {"parse": dict.fromkeys(times, "date")}} if times else {}
        else:
            parsed = [{"calculate": f"toDate({format_datum_access(name)})", "as": name} for name in times]
            part_filter = {"filter": f"datum.{_PART_FIELD} === {len(context.parts)}"}
            view["transform"] = [part_filter, *parsed, *view.get("transform", [])]
            context.parts.append(rows)

    def _register_dataset(self, rows: list[Row], source: RowSource) -> str:
        """Return the dataset name for `rows`. Equal rows share a name, which lets Vega-Lite merge scale domains."""
        name = next((name for name, known in self.datasets.items() if known == rows), None)
        if name is None:
            name = (
                f"{source.name if isinstance(source, RowTable) else source.source.table.name}-{len(self.datasets) + 1}"
            )
            self.datasets[name] = [dict(row) for row in rows] if isinstance(source, RowTable) else rows
        return name


def _group_by_panels(steps: list[Spec], context: _ViewContext) -> list[Spec]:
    fields = [definition["field"] for _, definition in context.panels]
    return [transforms.add_facet_grouping(step, fields) for step in steps]


def _fetch_records(source: RowSource, names: list[str], cause: str | None) -> list[Row]:
    if isinstance(source, RowTable):
        return [{name: row[name] for name in names if name in row} for row in source.rows]
    return build_records(fetch_all_rows(source, names, cause), source)


def _get_derived_time_fields(view: Spec, source: RowSource, names: set[str]) -> list[str]:
    """Return the computed temporal fields among `names` that expressions expect as dates and not as text."""
    if isinstance(source, RowTable):
        times = names & source.date_fields
    else:
        times = names & {name for name, term in source.fields.items() if term.is_time and term.computed}
    for child in views.walk_views(view, same_data=True) if times else ():
        for channel, definition in views.get_field_channels(child):
            if "timeUnit" not in definition and views.infer_type(channel, definition, child) in ("nominal", "ordinal"):
                times.discard(views.get_field_name(definition))
    return sorted(times)
