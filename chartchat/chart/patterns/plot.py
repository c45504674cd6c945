"""`Plot`: the result of a chart's query, with a field on each channel. It is all that a builder reads."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass, field
from typing import Any

from chartchat.chart import theme
from chartchat.chart.definition import ChartDefinition, ChartKind, Style
from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.names import make_identifier
from chartchat.data.result import Result
from chartchat.data.table import ColumnType
from chartchat.errors import InvalidRequestError
from chartchat.query import nodes
from chartchat.query.describe import QueryDescription, describe_measures
from chartchat.query.fields import OutputField
from chartchat.query.labels import capitalize_phrase
from chartchat.query.resolve import ResolvedQuery, resolve_query

type Row = dict[str, Any]

MAX_LISTED_ROWS = 5000  # a longer result stays in the database, which downsamples it
_PANEL_SIZES = {1: (720, 300), 2: (420, 220), 3: (270, 200), 4: (200, 140), 6: (150, 110)}  # by column count


@dataclass(eq=False)
class Plot:
    """`rows` are in display order, keyed by field id, and builders add layout columns to them.

    If the result has over MAX_LISTED_ROWS rows, `view_sql` selects it, `rows` holds only the first ones, and no column
    can be added.
    """

    definition: ChartDefinition
    kind: ChartKind
    resolved: ResolvedQuery  # with the caps on categories as limits
    description: QueryDescription  # without them
    result: Result
    rows: list[Row]
    column_types: dict[str, ColumnType]
    measures: tuple[OutputField, ...]
    x: OutputField | None = None
    color: OutputField | None = None  # a dimension, or a measure that shades the marks
    facet: OutputField | None = None
    detail: OutputField | None = None
    view_sql: str | None = None
    folded_measures: tuple[OutputField, ...] = ()  # the measures that `fold_measures` turned into series
    notes: list[str] = field(default_factory=list)
    unmatched_values: dict[object, str] = field(default_factory=dict)  # style values and annotations, with errors
    has_renamed_values: bool = False
    _distinct_values: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def dataset(self) -> Dataset:
        return self.resolved.prober.dataset

    @property
    def style(self) -> Style:
        return self.definition.style

    @property
    def theme(self) -> theme.Theme:
        return theme.get_theme(self.style.theme)

    @property
    def value(self) -> OutputField:
        """The first measure."""
        return self.measures[0]

    @property
    def is_grouped(self) -> bool:
        return any(map(nodes.is_aggregated, self.resolved.query.measures))

    @property
    def is_listed(self) -> bool:
        """Whether `rows` is the whole result."""
        return self.view_sql is None

    @property
    def series(self) -> OutputField | None:
        """The dimension on the colour channel, if it divides each x instead of naming it again."""
        return self.color if self.color and self.color.role == "dimension" and self.color != self.x else None

    @property
    def dimensions(self) -> tuple[OutputField, ...]:
        return tuple(dict.fromkeys(filter(None, (self.x, self.series, self.facet, self.detail))))

    @property
    def column_count(self) -> int:
        """The number of panels in a row of small multiples."""
        count = self.count_values(self.facet)
        return count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4 if count <= 16 else 6

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the plot, or of each panel."""
        width, height = _PANEL_SIZES[self.column_count] if self.facet else (theme.WIDTH, theme.HEIGHT)
        return self.style.width or width, self.style.height or height

    @property
    def has_negatives(self) -> bool:
        return any(number < 0 for measure in self.measures for number in self.get_extent(measure))

    def list_values(self, output: OutputField) -> list[Any]:
        """Return the distinct values of the dimension `output`, in the order in which they are drawn."""
        if output.id not in self._distinct_values:
            self._distinct_values[output.id] = self._sort_values(output)
        return self._distinct_values[output.id]

    def count_values(self, output: OutputField | None) -> int:
        return max(len(self.list_values(output)), 1) if output else 1

    def set_order(self, output: OutputField, values: Iterable[Any]) -> None:
        self._distinct_values[output.id] = list(dict.fromkeys(values))

    def list_numbers(self, output: OutputField) -> list[float]:
        return [row[output.id] for row in self.rows if isinstance(row[output.id], int | float)]

    def get_extent(self, output: OutputField) -> tuple[float, float]:
        """Return the minimum and maximum of the measure `output`, or zeros if it has no numbers."""
        numbers = self.list_numbers(output)
        if self.view_sql and numbers:
            column = quote_identifier(output.id)
            numbers = list(self.select_rows(f"min({column}), max({column})")[0])
        return min(numbers, default=0), max(numbers, default=0)

    def group_rows(self, *outputs: OutputField | None) -> dict[tuple[Any, ...], list[Row]]:
        """Return the rows for each combination of the `outputs` that are not None."""
        ids, groups = [output.id for output in outputs if output], defaultdict(list)
        for row in self.rows:
            groups[tuple(row[field_id] for field_id in ids)].append(row)
        return groups

    def add_column(self, name: str, values: Iterable[Any], column_type: ColumnType = "number") -> str:
        """Add a layout column with one of `values` for each row, and return its id."""
        if not self.is_listed:
            raise InvalidRequestError(
                f"This {self.kind} chart would have over {MAX_LISTED_ROWS:,} marks. Group or filter it first."
            )
        column_id = f"_{name}"
        for row, value in zip(self.rows, values, strict=True):
            row[column_id] = value
        self.column_types[column_id] = column_type
        return column_id

    def replace_rows(self, rows: list[Row], column_types: dict[str, ColumnType] | None = None) -> None:
        """Make `rows` the whole table. `column_types` replaces the columns too."""
        self.rows, self.view_sql, self.column_types = rows, None, column_types or self.column_types
        self._distinct_values.clear()

    def select_rows(self, outputs: str, clauses: str = "") -> list[tuple[Any, ...]]:
        """Return the SQL `outputs` over the whole result, which need not be listed."""
        sql = f"SELECT {outputs} FROM ({self.view_sql or self.resolved.sql}) AS _rows {clauses}"
        return self.dataset.run_query(sql, limit=None).rows

    def query_overall(self, measure: nodes.Expression, *dimensions: OutputField | None) -> list[tuple[Any, ...]]:
        """Return `measure` by `dimensions` over all rows that pass the filters, whatever the limits keep."""
        keys = tuple(output.expression for output in dimensions if output)
        query = nodes.Query(self.resolved.effective.source, keys, (measure,), self.resolved.effective.where)
        return resolve_query(query, self.dataset).run().rows

    def fold_measures(self) -> None:
        """Turn several measures into one, and their names into the series. With no x, the names are the x too."""
        measures = self.measures
        if len(measures) == 1:
            return
        query = replace(self.resolved.effective, measures=tuple(measure.expression for measure in measures))
        value = replace(
            measures[0],
            id=make_identifier("value", self.column_types),
            label=capitalize_phrase(describe_measures(query, self.resolved.table)),
            type="integer" if all(measure.type == "integer" for measure in measures) else "number",
            unit=measures[0].unit if len({measure.unit for measure in measures}) == 1 else None,
            additivity=max(measure.additivity for measure in measures),
        )
        names = make_label_field(make_identifier("measure", self.column_types), "Measure", [m.label for m in measures])
        dimensions = self.dimensions
        types = {output.id: output.type for output in (*dimensions, names, value)}
        view_sql = self.view_sql and _build_fold_sql(self.view_sql, dimensions, measures, names, value)
        orders = {output: self.list_values(output) for output in dimensions}
        rows = [
            {output.id: row[output.id] for output in dimensions} | {names.id: measure.label, value.id: row[measure.id]}
            for row in self.rows
            for measure in measures
        ]
        self.replace_rows(rows, types)
        for output, values in (orders | {names: list(names.order)}).items():
            self.set_order(output, values)
        self.view_sql, self.folded_measures, self.measures = view_sql, measures, (value,)
        self.x, self.color = self.x or names, names

    def _sort_values(self, output: OutputField) -> list[Any]:
        """The query orders its first dimension. Others run in their own order, or else by value on the x channel."""
        query = self.resolved.effective
        is_leading = self.is_grouped and query.dimensions[:1] == (output.expression,)
        is_ranked = any(limit.dimension in (None, output.expression) for limit in query.limits)
        if self.view_sql:
            values = [value for (value,) in self.select_rows(f"DISTINCT {quote_identifier(output.id)}")]
        else:
            values = list(dict.fromkeys(row[output.id] for row in self.rows))
        by_label = next((order for order in query.order_by if order.key == output.expression), None)
        by_value = next((order for order in query.order_by if order.key not in query.dimensions), None)
        has_other = any(limit.other_label and limit.dimension == output.expression for limit in query.limits)
        if self.is_listed and output == self.x and (is_leading or (by_value and not self.is_grouped)):
            return values
        if by_label or not self.is_listed or (output.is_ordered and not (by_value and output == self.x)):
            return sort_naturally(values, output, descending=bool(by_label and by_label.descending))
        if output != self.x and not is_ranked and not (by_value and is_leading):
            return sort_naturally(values, output)
        others = {limit.other_label for limit in query.limits if has_other}
        sign = 1 if by_value and not by_value.descending else -1
        totals = {key: self._summarize_rows(rows) for (key,), rows in self.group_rows(output).items()}
        return sorted(sort_naturally(values, output), key=lambda value: (value in others, sign * totals[value]))

    def _summarize_rows(self, rows: list[Row]) -> float:
        numbers = [row[self.value.id] for row in rows if isinstance(row[self.value.id], int | float)]
        return float(sum(numbers) / (1 if self.value.additivity == "additive" else len(numbers) or 1))


def make_label_field(field_id: str, label: str, order: Sequence[str] = ()) -> OutputField:
    """Return a text dimension that is not in the query, such as the names of its measures."""
    expression = nodes.Constant(label)
    return OutputField(
        field_id, "dimension", label, expression, "text", None, "non_additive", None, None, tuple(order), bool(order)
    )


def sort_naturally(values: Iterable[Any], output: OutputField, *, descending: bool = False) -> list[Any]:
    """Return `values` in the order of `output`'s labels, or else with "Room 9" before "Room 10". Blanks come last."""
    positions = {label: index for index, label in enumerate(output.order)}

    def make_key(value: Any) -> tuple[int, Any]:
        key = re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold()) if isinstance(value, str) else value
        return positions.get(value, len(positions)), key

    distinct = dict.fromkeys(values)
    present = sorted((value for value in distinct if value is not None), key=make_key, reverse=descending)
    return present + [None] * (None in distinct)


def _build_fold_sql(
    sql: str, dimensions: Sequence[OutputField], measures: Sequence[OutputField], names: OutputField, value: OutputField
) -> str:
    keys = "".join(f"{quote_identifier(output.id)}, " for output in dimensions)
    selects = (
        f"SELECT {keys}{quote_literal(measure.label)} AS {quote_identifier(names.id)}, "
        f"{quote_identifier(measure.id)} AS {quote_identifier(value.id)} FROM _wide"
        for measure in measures
    )
    return f"WITH _wide AS ({sql}) {' UNION ALL '.join(selects)}"
