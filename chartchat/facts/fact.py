"""A fact, and the facts that a grid offers for citing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import StatisticsError, correlation

from chartchat.facts.grid import Grid, Measure
from chartchat.query.number_format import POINTS_UNIT, format_number

MAX_LISTED_ROWS = 200
MAX_LISTED_MEASURES = 4
MAX_LISTED_SERIES = 6
MIN_CORRELATION_ROWS = 8


@dataclass(frozen=True)
class Fact:
    """`role` says what `value` is of its `measure`, such as "highest" or "total"; a plain cell has none."""

    value: float
    measure: str
    subject: tuple[str, ...] = ()
    unit: str = ""
    role: str = ""
    sql: str = ""
    period: tuple[date, date] | None = None  # the starts of the first and last period that it averages

    @property
    def text(self) -> str:
        """The formatted value. A change has no sign, because the sentence's verb carries it."""
        if self.role in ("correlation", "number"):
            return format_number(self.value, self.unit)
        is_change = self.role.endswith("change")
        return Measure(self.measure, self.unit).format_value(abs(self.value) if is_change else self.value)

    @property
    def name(self) -> str:
        return " / ".join(self.subject)


def list_key_facts(grid: Grid) -> list[Fact]:
    """Return the total, the extremes, and the first and last value with the change between, for each measure."""
    if len(grid.rows) < 2:
        return []
    facts = [fact for measure in grid.measures[:MAX_LISTED_MEASURES] for fact in _iter_measure_facts(grid, measure)]
    if (coefficient := compute_correlation(grid)) is not None and grid.time_axis is None:
        measures = " and ".join(measure.name for measure in grid.measures[:2])
        facts.append(Fact(coefficient, measures, role="correlation", sql=grid.sql))
    return [*facts, Fact(len(grid.rows), "rows of the result", role="number", sql=grid.sql)]


def list_cell_facts(grid: Grid) -> list[Fact]:
    return [
        Fact(value, measure.name, labels, measure.unit, sql=grid.sql)
        for labels, values in grid.rows[:MAX_LISTED_ROWS]
        for measure, value in zip(grid.measures, values, strict=True)
        if value is not None
    ]


def compute_correlation(grid: Grid) -> float | None:
    """Return the Pearson correlation of the first two measures, or None with under MIN_CORRELATION_ROWS rows."""
    pairs = [(v[0], v[1]) for _, v in grid.rows if len(v) > 1 and v[0] is not None and v[1] is not None]
    try:
        return correlation([x for x, _ in pairs], [y for _, y in pairs]) if len(pairs) >= MIN_CORRELATION_ROWS else None
    except StatisticsError:
        return None


def compute_trend(values: Sequence[float]) -> float:
    """Return the correlation of `values` with their index, or 0.0 if it is undefined."""
    try:
        return correlation(range(len(values)), values)
    except StatisticsError:
        return 0.0


def list_time_series(grid: Grid, measure: Measure) -> dict[tuple[str, ...], dict[str, float]]:
    """Return the total of `measure` over time under the key (), and the first few groups' own series."""
    series: dict[tuple[str, ...], dict[str, float]] = {(): grid.get_time_series(measure)}
    if grid.time_axis is not None and len(grid.axes) == 2:
        other_axis = 1 - grid.time_axis
        for label in grid.axes[other_axis].labels[:MAX_LISTED_SERIES]:
            series[label,] = grid.get_time_series(measure, {other_axis: {label}})
    return {group: values for group, values in series.items() if len(values) > 1}


def _iter_measure_facts(grid: Grid, measure: Measure) -> Iterator[Fact]:
    def build_fact(role: str, value: float, *subject: str, unit: str = measure.unit) -> Fact:
        return Fact(value, measure.name, subject, unit, role, grid.sql)

    if not (cells := grid.get_cells(measure)):
        return
    highest, lowest = max(cells, key=lambda cell: cell.value), min(cells, key=lambda cell: cell.value)
    total = sum(cell.value for cell in cells)
    if measure.additive:
        yield build_fact("total", total)
    yield build_fact("highest", highest.value, *highest.labels)
    yield build_fact("lowest", lowest.value, *lowest.labels)
    if measure.additive and lowest.value >= 0 and total and measure.unit != "%":
        yield build_fact("share of total", 100 * highest.value / total, *highest.labels, unit="%")
    for axis in range(len(grid.axes)) if len(grid.axes) > 1 and measure.additive else ():
        totals = grid.group_by_axis(axis, measure)
        for role, select in (("highest total", max), ("lowest total", min)):
            label = select(totals, key=totals.__getitem__)
            yield build_fact(role, totals[label], label)
    for group, series in list_time_series(grid, measure).items():
        (start, first), *_, (end, last) = series.items()
        yield build_fact("first", first, *group, start)
        yield build_fact("last", last, *group, end)
        if not group or measure.unit == "%" or first <= 0 or last < 0:
            yield build_fact("change", last - first, *group, unit=POINTS_UNIT if measure.unit == "%" else measure.unit)
        if first > 0 and last >= 0 and measure.unit != "%":
            yield build_fact("percent change", 100 * (last - first) / first, *group, unit="%")
