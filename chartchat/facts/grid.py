"""A query result as labelled cells, from which every fact is computed."""

import calendar
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property
from typing import Any, Literal

from chartchat.data.result import Result
from chartchat.query.number_format import format_number, format_scaled_number, split_scale

BLANK = "(blank)"
MAX_LABEL_CHARACTERS = 80
_MONTH_NAMES = {name for names in (calendar.month_name, calendar.month_abbr) for name in names if name}
_PERIOD = re.compile(r"(FY ?)?(1[5-9]|2[01])\d\d([-/–]\d{2,4}| ?Q[1-4])?|Q[1-4]( \d{4})?")

type Scope = Mapping[int, Collection[str]]  # the selected labels by axis index; an absent axis is unrestricted


@dataclass(frozen=True)
class Measure:
    """A numeric column. `additive` says whether its cells may be summed."""

    name: str
    unit: str = ""
    additive: bool = False

    def format_value(self, value: float) -> str:
        unit, scale = split_scale(self.unit, self.name)
        if scale:
            return format_scaled_number(value, unit, scale)
        is_year = "year" in self.name.casefold() and not self.unit and value in range(1500, 2200)
        return str(int(value)) if is_year else format_number(value, self.unit)


@dataclass(frozen=True)
class Axis:
    """A label column. If it `is_ordered`, `labels` run from first to last. `dates` maps the labels that are dates."""

    name: str
    labels: tuple[str, ...]
    is_ordered: bool = False
    is_temporal: bool = False
    dates: Mapping[str, date] = field(default_factory=dict)

    @property
    def is_cycle(self) -> bool:
        """Whether the labels are months of no particular year, which have no first and last."""
        return all(label in _MONTH_NAMES or label == BLANK for label in self.labels)


@dataclass(frozen=True)
class Cell:
    labels: tuple[str, ...]
    measure: Measure
    value: float


@dataclass(frozen=True)
class Grid:
    """`is_partial` says that groups were left out, so that the lowest shown may not be the lowest of all.

    `summary` replaces the generated one, for a result whose extremes are not its point. `leading_extreme` is the end
    that the request asked for.
    """

    axes: tuple[Axis, ...]
    measures: tuple[Measure, ...]
    rows: Sequence[tuple[tuple[str, ...], tuple[float | None, ...]]]
    sql: str = ""
    is_partial: bool = False
    summary: str = ""
    leading_extreme: Literal["highest", "lowest", ""] = ""

    @cached_property
    def time_axis(self) -> int | None:
        return next((index for index, axis in enumerate(self.axes) if axis.is_temporal), None)

    @cached_property
    def is_raw(self) -> bool:
        """Whether the rows are single records, as in a scatter plot, rather than one for each group."""
        return len({labels for labels, _ in self.rows}) < len(self.rows)

    def get_cells(self, measure: Measure, scope: Scope | None = None) -> list[Cell]:
        """Return the non-null cells of `measure` whose labels are in `scope`."""
        column, constraints = self.measures.index(measure), (scope or {}).items()
        rows = self.rows
        for axis, selected in constraints:
            if len(selected) == 1:
                rows = min(rows, self._rows_by_label.get((axis, *selected), ()), key=len)
        return [
            Cell(labels, measure, value)
            for labels, values in rows
            if (value := values[column]) is not None and all(labels[axis] in selected for axis, selected in constraints)
        ]

    def get_value(self, measure: Measure, scope: Scope) -> float | None:
        """Return the one value in `scope`, or the sum of several if `measure` is additive."""
        values = [cell.value for cell in self.get_cells(measure, scope)]
        return sum(values) if len(values) == 1 or (values and measure.additive) else None

    def group_by_axis(self, axis: int, measure: Measure, scope: Scope | None = None) -> dict[str, float]:
        """Return the value for each label of `axis`, in order; nothing if that would sum a non-additive `measure`."""
        groups: dict[str, list[float]] = {}
        for cell in self.get_cells(
            measure, {other: labels for other, labels in (scope or {}).items() if other != axis}
        ):
            groups.setdefault(cell.labels[axis], []).append(cell.value)
        if not measure.additive and any(len(values) > 1 for values in groups.values()):
            return {}
        return {label: sum(groups[label]) for label in self.axes[axis].labels if label in groups}

    def get_time_series(self, measure: Measure, scope: Scope | None = None) -> dict[str, float]:
        """Return the values along the time axis, first to last, without the rows that have no date."""
        series = {} if self.time_axis is None else self.group_by_axis(self.time_axis, measure, scope)
        return {label: value for label, value in series.items() if label != BLANK}

    @cached_property
    def _rows_by_label(self) -> dict[tuple[Any, ...], list[tuple[tuple[str, ...], tuple[float | None, ...]]]]:
        index: dict[tuple[Any, ...], list[tuple[tuple[str, ...], tuple[float | None, ...]]]] = {}
        for row in self.rows:
            for key in enumerate(row[0]):
                index.setdefault(key, []).append(row)
        return index


def build_grid(result: Result, labels: Sequence[str], measures: Sequence[Measure], is_partial: bool) -> Grid:
    """Return `result` as a grid whose axes are the columns named in `labels`."""
    columns = {name: [row[index] for row in result.rows] for index, name in enumerate(result.columns)}
    axes = [build_axis(name, columns[name]) for name in labels]
    numbers = [[value if is_number(value) else None for value in columns[measure.name]] for measure in measures]
    rows = [
        (tuple(texts[index] for _, texts in axes), tuple(values[index] for values in numbers))
        for index in range(len(result.rows))
    ]
    return Grid(tuple(axis for axis, _ in axes), tuple(measures), rows, result.sql, is_partial or result.truncated)


def build_axis(name: str, values: Sequence[Any]) -> tuple[Axis, list[str]]:
    """Return the axis of a column, and the label of each of its `values`."""
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    has_dates = bool(distinct) and all(isinstance(value, date) for value in distinct)
    is_sortable = has_dates or (bool(distinct) and all(map(is_number, distinct)))
    texts = format_dates(distinct) if has_dates else {value: format_label(value) for value in distinct}
    labels = list(dict.fromkeys(texts[value] for value in (sorted(distinct) if is_sortable else distinct)))
    is_temporal = has_dates or (bool(labels) and all(x in _MONTH_NAMES or _PERIOD.fullmatch(x) for x in labels))
    if is_temporal and not is_sortable:
        labels.sort(key=_get_calendar_order)
    dates = {text: day for day, text in texts.items()} if has_dates else {}
    labels += [BLANK] if None in values and BLANK not in labels else []
    axis = Axis(name, tuple(labels), is_sortable or is_temporal, is_temporal, dates)
    return axis, [BLANK if value is None else texts[value] for value in values]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def format_dates(days: Collection[date]) -> dict[date, str]:
    """Return each of `days` at the coarsest grain that they all share: "2024", "Q1 2024", "Mar 2024", "5 Mar 2024"."""
    if any(isinstance(day, datetime) and day.time() != time() for day in days):
        clock = "%H:%M:%S" if any(getattr(day, "second", 0) for day in days) else "%H:%M"
        return {day: f"{day.day} {day:%b %Y} {day:{clock}}" for day in days}
    if len(days) < 2 or any(day.day != 1 for day in days):
        return {day: f"{day.day} {day:%b %Y}" for day in days}
    if all(day.month == 1 for day in days):
        return {day: str(day.year) for day in days}
    if len(days) > 2 and all(day.month % 3 == 1 for day in days):
        return {day: f"Q{day.month // 3 + 1} {day.year}" for day in days}
    return {day: f"{day:%b %Y}" for day in days}


def format_label(value: object) -> str:
    """Return `value` as one line of at most MAX_LABEL_CHARACTERS."""
    if isinstance(value, float):
        return f"{value:.10g}"
    text = " ".join(str(value)[: 4 * MAX_LABEL_CHARACTERS].split())
    return text[: MAX_LABEL_CHARACTERS - 1] + "…" if len(text) > MAX_LABEL_CHARACTERS else text or BLANK


def _get_calendar_order(label: str) -> tuple[list[str], int | str]:
    position = list(calendar.month_abbr).index(label[:3]) if label in _MONTH_NAMES else label
    return re.findall(r"\d{4}", label)[:1] or [str(isinstance(position, int))], position
