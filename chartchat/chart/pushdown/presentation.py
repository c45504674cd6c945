"""Formats a plotted table: the chart's titles as headers, named periods, and rows in drawing order."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, NamedTuple

from chartchat.chart.pushdown import time_units, views
from chartchat.chart.pushdown.boxplots import BoxplotSummary
from chartchat.chart.pushdown.grouping import ChannelBinding, EncodingPlan, get_default_title
from chartchat.chart.pushdown.tables import Row
from chartchat.data.dataset import Result
from chartchat.data.table import Table
from chartchat.query.resolve import ResolvedQuery

_READING_ORDER = (*views.FACETS, "x", "x2", "y", "y2", "xOffset", "yOffset", "theta", "color", "fill", "stroke")
_AXIS_ALIGNED_MARKS = ("bar", "line", "area", "trail")
_BOX_MEASURES = ("Median", "Lower whisker", "Lower quartile", "Upper quartile", "Upper whisker", "Count")
_PERIOD_NAMES: dict[tuple[str, ...], Callable[[Any], Any]] = {
    ("year",): lambda day: day.year,
    ("quarter",): lambda day: f"Q{(day.month + 2) // 3}",
    ("month",): lambda day: time_units.MONTHS[day.month - 1],
    ("month", "date"): lambda day: f"{day.day} {time_units.MONTHS[day.month - 1]}",
    ("date",): lambda day: day.day,
    ("day",): lambda day: time_units.DAYS[day.isoweekday() % 7],
    ("week",): lambda day: int(day.strftime("%U")),
}
_MAX_QUERY_TABLE_ROWS = 1_000_000


@dataclass(frozen=True)
class PlottedColumn:
    """The `channels` that draw a column, in the unit view at `layer_index` in depth-first order."""

    channels: frozenset[str]
    layer_index: int = 0


@dataclass(frozen=True)
class PlottedTable:
    """`labels` and `measures` name the columns of `result`, which is `truncated` if a line was downsampled."""

    result: Result
    labels: tuple[str, ...]
    measures: tuple[str, ...]
    columns: tuple[PlottedColumn, ...]


class _Column(NamedTuple):
    name: str
    values: list[Any]
    source: PlottedColumn = PlottedColumn(frozenset())


def format_mark_table(
    plan: EncodingPlan, rows: list[Row], result: Result, *, table: Table, from_pattern: bool, by_field: bool
) -> PlottedTable:
    """Return `rows` as a table. With `by_field`, measures are named by their own field and not by a shared axis."""
    bindings = _get_visible_bindings(plan, table)
    labels = [binding for binding in bindings if _is_label(binding, plan)]
    measures = [binding for binding in bindings if binding not in labels]
    if from_pattern and not plan.is_aggregated:
        measures = _drop_layout_measures(measures, plan, table)
    if by_field:
        measures = [binding for binding in measures if not _is_layout_coordinate(binding, plan)]
    bins = [binding.column for binding in labels if binding.bin]
    rows = _sort_rows([row for row in rows if all(row[name] is not None for name in bins)], plan, labels)
    measure_columns = []
    shares: list[_Column] = []
    for binding in measures:
        title = _get_field_title(binding, plan, table) if by_field else _get_title(binding, plan, table)
        if binding.definition.get("stack") == "normalize" and not shares:
            # The title of such an axis speaks of shares, and the column holds the amounts.
            title, shares = (
                _get_default_title(binding, table),
                [_Column("Share", _compute_shares(binding, labels, rows))],
            )
        measure_columns.append(_Column(title, [row[binding.column] for row in rows], _get_source(binding, plan)))
    return _build_plotted_table(_build_label_columns(labels, plan, rows, table), measure_columns + shares, result)


def format_boxplot_table(summary: BoxplotSummary, table: Table) -> PlottedTable:
    labels = _get_visible_bindings(summary.plan, table)
    rows = _sort_rows([box.labels | {"__box": box} for box in summary.boxes], summary.plan, labels)
    boxes = [row["__box"] for row in rows]
    cells = [(b.quartiles[1], b.whiskers[0], b.quartiles[0], b.quartiles[2], b.whiskers[1], b.count) for b in boxes]
    names = (f"Median {_get_title(summary.value, summary.plan, table)}", *_BOX_MEASURES[1:])
    measures = [_Column(name, [row[index] for row in cells]) for index, name in enumerate(names)]
    return _build_plotted_table(_build_label_columns(labels, summary.plan, rows, table), measures, summary.result)


def format_query_table(resolved: ResolvedQuery) -> PlottedTable:
    """Return the first rows of `resolved` as a table, with each period and range written as its label."""
    result, outputs = resolved.run(_MAX_QUERY_TABLE_ROWS), resolved.fields
    columns = [
        _Column(
            output.label,
            [output.format_value(row[index]) if output.role == "dimension" else row[index] for row in result.rows],
        )
        for index, output in enumerate(outputs)
    ]
    label_count = len(resolved.query.dimensions)
    return _build_plotted_table(columns[:label_count], columns[label_count:], result)


def join_layer_measures(main: PlottedTable, other: PlottedTable) -> PlottedTable:
    """Return `main` with the measures of `other` added, if both have one row for each of the same labels."""
    label_count = len(main.labels)
    keys = [row[:label_count] for row in main.result.rows]
    other_rows = {row[: len(other.labels)]: row for row in other.result.rows}
    if not label_count or other_rows.keys() != set(keys) or not len(keys) == len(other_rows) == len(other.result.rows):
        return main
    columns = _split_columns(main, main.result.rows)
    extra_measures = _split_columns(other, [other_rows[key] for key in keys])[len(other.labels) :]
    columns += [extra for extra in extra_measures if all(extra.values != known.values for known in columns)]
    return _build_plotted_table(columns[:label_count], columns[label_count:], main.result)


def _split_columns(table: PlottedTable, rows: list[tuple[Any, ...]]) -> list[_Column]:
    sources = enumerate(zip(table.result.columns, table.columns, strict=True))
    return [_Column(name, [row[index] for row in rows], source) for index, (name, source) in sources]


def _build_plotted_table(labels: list[_Column], measures: list[_Column], result: Result) -> PlottedTable:
    columns = [*labels, *measures]
    names: list[str] = []
    for column in columns:
        names.append(f"{column.name} ({len(names) + 1})" if column.name in names else column.name)
    table = replace(result, columns=tuple(names), rows=list(zip(*(column.values for column in columns), strict=True)))
    sources = tuple(column.source for column in columns)
    return PlottedTable(table, tuple(names[: len(labels)]), tuple(names[len(labels) :]), sources)


def _get_source(binding: ChannelBinding, plan: EncodingPlan) -> PlottedColumn:
    return PlottedColumn(frozenset(other.channel for other in plan.bindings if other.column == binding.column))


def _is_layout_coordinate(binding: ChannelBinding, plan: EncodingPlan) -> bool:
    channels = _get_source(binding, plan).channels
    only_positions_text = views.get_mark_type(plan.view) == "text" and channels.isdisjoint({"text", "tooltip"})
    return only_positions_text or channels <= {"xOffset", "yOffset"} or binding.column.startswith("_")


def _get_field_title(binding: ChannelBinding, plan: EncodingPlan, table: Table) -> str:
    tooltips = (
        item.definition for item in plan.bindings if item.channel == "tooltip" and item.column == binding.column
    )
    title = next((tooltip["title"] for tooltip in tooltips if isinstance(tooltip.get("title"), str)), None)
    return title or _get_default_title(binding, table)


def _get_visible_bindings(plan: EncodingPlan, table: Table) -> list[ChannelBinding]:
    """Return one binding for each visible field."""
    stored = {column.id for column in table.columns}
    bindings_by_column: dict[str, ChannelBinding] = {}
    for binding in sorted(plan.bindings, key=lambda binding: (*_READING_ORDER, binding.channel).index(binding.channel)):
        # Text that was made for a tooltip says again what other columns hold.
        is_tooltip_text = (
            binding.channel == "tooltip" and _get_type(binding, plan) == "nominal" and binding.column not in stored
        )
        is_label_text = (
            binding.channel == "text" and binding.column.startswith("_") and "shape" in plan.view["encoding"]
        )
        if binding.channel != "order" and not is_label_text and not is_tooltip_text:
            bindings_by_column.setdefault(binding.column, binding)
    return list(bindings_by_column.values())


def _drop_layout_measures(measures: list[ChannelBinding], plan: EncodingPlan, table: Table) -> list[ChannelBinding]:
    """Replace layout coordinates, such as a waterfall's, with the measures in the tooltip."""
    tooltip_measures = [
        binding
        for binding in plan.bindings
        if binding.channel == "tooltip" and _get_type(binding, plan) == "quantitative"
    ]
    if not tooltip_measures or not isinstance(plan.view["encoding"]["tooltip"], list):
        return measures
    stored = {column.id for column in table.columns if column.id[0] != "_"}
    stored -= {binding.column for binding in tooltip_measures}
    return [*(binding for binding in measures if binding.column in stored), *tooltip_measures]


def _get_type(binding: ChannelBinding, plan: EncodingPlan) -> str:
    return views.infer_type(binding.channel, binding.definition, plan.view)


def _is_label(binding: ChannelBinding, plan: EncodingPlan) -> bool:
    if binding.op:
        return False
    main = plan.get_binding(binding.channel.removesuffix("2")) or binding
    if plan.is_aggregated or _get_type(binding, plan) != "quantitative" or main.definition.get("bin"):
        return True
    x, y, mark = plan.get_binding("x"), plan.get_binding("y"), plan.view["mark"]
    if views.get_mark_type(plan.view) not in _AXIS_ALIGNED_MARKS or not (x and y):
        return False
    if any(_get_type(axis, plan) != "quantitative" or axis.definition.get("bin") for axis in (x, y)):
        return False
    return main is (y if isinstance(mark, dict) and mark.get("orient") == "horizontal" else x)


def _get_title(binding: ChannelBinding, plan: EncodingPlan, table: Table) -> str:
    """Return the title of `binding` on its guide or in the tooltip, or else the source column's name."""
    same = [other.definition for other in plan.bindings if other.column == binding.column]
    for definition in (binding.definition, *same):
        for container in (*(definition.get(guide) or {} for guide in views.GUIDES), definition):
            if (title := container.get("title")) and not isinstance(title, dict):
                return " ".join(title) if isinstance(title, list) else str(title)
    return _get_default_title(binding, table)


def _get_default_title(binding: ChannelBinding, table: Table) -> str:
    field = views.get_field_name(binding.definition)
    name = next((column.name for column in table.columns if column.id == field), field)
    return get_default_title(binding.definition | {"field": name}) if binding.op else name


def _build_label_columns(
    labels: list[ChannelBinding], plan: EncodingPlan, rows: list[Row], table: Table
) -> list[_Column]:
    columns = []
    for binding in labels:
        cells, source = [row[binding.column] for row in rows], _get_source(binding, plan)
        main = plan.get_binding(binding.channel.removesuffix("2")) or binding
        title = _get_title(main if main.definition.get("bin") else binding, plan, table)
        if "timeUnit" in binding.definition:
            parts = time_units.parse_time_unit(binding.definition["timeUnit"]).parts
            cells = [_format_period(cell, parts) if isinstance(cell, date) else cell for cell in cells]
        if binding.end:
            ends = _Column(
                f"{title} to", [row[binding.end] for row in rows], PlottedColumn(frozenset({f"{binding.channel}2"}))
            )
            columns += [_Column(f"{title} from", cells, source), ends]
        elif main.definition.get("bin") and plan.get_binding(f"{main.channel}2"):
            columns.append(_Column(f"{title} {'from' if binding is main else 'to'}", cells, source))
        else:
            columns.append(_Column(title, cells, source))
    return columns


def _format_period(start: date, parts: tuple[str, ...]) -> Any:
    """Return `start` as a date or, for a time unit with no year, as a name such as "Mar"."""
    if parts in _PERIOD_NAMES:
        return _PERIOD_NAMES[parts](start)
    if "year" in parts or not isinstance(start, datetime):
        return start
    days = tuple(part for part in parts if part not in time_units.PARTS[-4:])
    clock = start.strftime("%H:%M:%S" if "seconds" in parts else "%H:%M")
    return f"{_format_period(start.date(), days)} {clock}" if days else clock


def _compute_shares(value: ChannelBinding, labels: list[ChannelBinding], rows: list[Row]) -> list[float | None]:
    """Return each value as a fraction of its stack."""
    stack_fields = [
        binding.column for binding in labels if binding.channel in _READING_ORDER[: _READING_ORDER.index("theta")]
    ]
    stacks = [tuple(row[name] for name in stack_fields) for row in rows]
    totals: dict[tuple[Any, ...], float] = defaultdict(float)
    for stack, row in zip(stacks, rows, strict=True):
        totals[stack] += abs(row[value.column] or 0)
    values = [row[value.column] for row in rows]
    return [
        abs(cell) / totals[stack_key] if cell is not None and totals[stack_key] else None
        for stack_key, cell in zip(stacks, values, strict=True)
    ]


def _sort_rows(rows: list[Row], plan: EncodingPlan, labels: list[ChannelBinding]) -> list[Row]:
    """Sort by panel, then by axis, then by series. The rows of a scatter plot keep the source order."""
    sort_bindings = [binding for binding in labels if binding.channel != "tooltip"]
    if plan.get_binding("x") and plan.get_binding("y") and not any(binding.channel in ("x", "y") for binding in labels):
        sort_bindings = [binding for binding in sort_bindings if binding.channel in views.FACETS]
    if order := plan.get_binding("order"):
        positional = [binding for binding in sort_bindings if binding.channel in (*views.FACETS, "x", "y")]
        sort_bindings = [*positional, order, *(binding for binding in sort_bindings if binding not in positional)]
    first_seen = {binding.column: _index_first_occurrences(rows, binding.column) for binding in sort_bindings}
    for binding in reversed(sort_bindings):
        rows = _sort_rows_by_binding(rows, binding, first_seen[binding.column])
    return rows


def _index_first_occurrences(rows: list[Row], name: str) -> dict[Any, int]:
    return {value: index for index, value in enumerate(dict.fromkeys(row[name] for row in rows))}


def _sort_rows_by_binding(rows: list[Row], binding: ChannelBinding, seen: dict[Any, int]) -> list[Row]:
    """Sort stably by `binding`. As in Vega, ties keep their order of first occurrence."""
    name, sort = binding.column, binding.definition.get("sort", "ascending")
    domain = (binding.definition.get("scale") or {}).get("domain")
    explicit_order = (
        domain if isinstance(domain, list) and binding.definition.get("type") in ("nominal", "ordinal") else sort
    )
    if isinstance(explicit_order, list) or sort is None or binding.order:
        rows = sorted(rows, key=lambda row: seen[row[name]])
    if isinstance(explicit_order, list):
        return sorted(rows, key=lambda row: [*explicit_order, row[name]].index(row[name]))
    if sort is None:
        return rows
    sort_field, descending = (binding.order, binding.descending) if binding.order else (name, sort == "descending")
    return sorted(rows, key=lambda row: _get_sort_key(row[sort_field]), reverse=descending)


def _get_sort_key(value: Any) -> tuple[int, Any]:
    return (0, 0) if value is None else (2, value) if isinstance(value, str) else (1, value)
