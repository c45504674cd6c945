"""The facts of a chart or of a model's SQL, which replies and titles are verified against."""

import re
from collections.abc import Sequence
from dataclasses import replace

from chartchat import facts
from chartchat.chart import patterns
from chartchat.chart.chart import Chart
from chartchat.chart.plot_facts import extract_plot_facts
from chartchat.data.dataset import Dataset
from chartchat.data.result import Result
from chartchat.facts.grid import Grid

MAX_LABEL_WORDS = 3  # a snake_case name this short, such as top_10_share, labels a column and claims nothing
_AGGREGATE_PREFIX = re.compile("^(Sum|Mean|Average|Median|Min|Max) of ")  # these keep the unit of their column


def extract_chart_facts(chart: Chart) -> facts.Facts:
    """Return the facts of every layer and panel. A custom chart has no totals: nothing says that its values add up."""
    if chart.definition:
        return extract_plot_facts(patterns.build_chart(chart.definition, chart.dataset).plot)
    return _extract_layer_facts(chart)


def extract_sql_facts(dataset: Dataset, sql: str, user_texts: Sequence[str]) -> facts.Facts:
    """Return the facts of `sql`. Its column aliases are a model's own text, so one that makes a claim is replaced."""
    result = dataset.run_query(sql)
    neutral_names = tuple(f"column {number}" for number in range(1, len(result.columns) + 1))
    anonymous, known_names = facts.from_result(replace(result, columns=neutral_names)), list_known_names(dataset)
    if len({name.replace("_", " ") for name in result.columns}) < len(result.columns):
        return anonymous
    readable = {}
    for name, neutral_name in zip(result.columns, neutral_names, strict=True):
        words = name.replace("_", " ").strip()
        is_phrase = " " in name or len(words.split()) > MAX_LABEL_WORDS
        makes_claim = is_phrase and anonymous.verify(words, quoted=user_texts, names=known_names)
        readable[name] = neutral_name if makes_claim or not words else words
    units = {readable[name]: unit for name, unit in dataset.infer_units(result).items()}
    return facts.from_result(replace(result, columns=tuple(readable.values())), units=units)


def describe_chart(chart: Chart) -> str:
    """Return the reading of the query of `chart`, or the title of a custom chart."""
    if chart.definition:
        return patterns.build_chart(chart.definition, chart.dataset).plot.description.reading
    return chart.title.strip() or "A chart"


def list_known_names(dataset: Dataset) -> list[str]:
    """Return the names of the tables and columns, and their frequent values. A text may use them and claim nothing."""
    columns = [column for table in dataset.tables for column in table.columns]
    values = [value for column in columns if column.type == "text" for value in column.values]
    tables = [name for table in dataset.tables for name in (table.name, table.title)]
    return [*map(str, values), *tables, *(c.name for c in columns), *(c.id for c in columns)]


def list_absent_labels(dataset: Dataset, known: facts.Facts) -> tuple[str, ...]:
    """Return the other values of the columns that `known` groups by: the groups that its results left out."""
    labels = {label for grid in known.grids for axis in grid.axes for label in axis.labels}
    value_sets = (
        {*map(str, column.values)} for table in dataset.tables for column in table.columns if column.type == "text"
    )
    return tuple(
        sorted({value for values in value_sets if values & labels for value in values - labels if len(value) > 3})
    )


def _extract_layer_facts(chart: Chart) -> facts.Facts:
    """Return one grid for each set of layers that have the same labels, so that their measures can be compared."""
    units = {column.name: column.unit for table in chart.dataset.tables for column in table.columns if column.unit}
    merged: list[Grid] = []
    for table in chart.layer_tables:
        result, labels = _merge_bin_edges(table.result, table.labels)
        layer_units = {name: units.get(_AGGREGATE_PREFIX.sub("", name), "") for name in table.measures}
        (grid,) = facts.from_result(result, labels, table.measures, units=layer_units).grids
        keys = [key for key, _ in grid.rows]
        index = next((i for i, other in enumerate(merged) if [key for key, _ in other.rows] == keys), None)
        if index is None or (grid.is_raw and grid.sql != merged[index].sql):
            merged.append(grid)
            continue
        other = merged[index]
        added = [position for position, measure in enumerate(grid.measures) if measure not in other.measures]
        rows = [
            (key, (*old, *(new[i] for i in added))) for (key, old), (_, new) in zip(other.rows, grid.rows, strict=True)
        ]
        merged[index] = replace(other, measures=(*other.measures, *(grid.measures[i] for i in added)), rows=rows)
    return facts.Facts(tuple(merged))


def _merge_bin_edges(result: Result, labels: tuple[str, ...]) -> tuple[Result, list[str]]:
    """Return `result` and `labels` with a bin's two edges, "Age from" and "Age to", as one label for the range."""
    start = next((name for name in labels if name.endswith(" from") and f"{name[:-4]}to" in labels), None)
    if start is None:
        return result, list(labels)
    name, end = start.removesuffix(" from"), f"{start[:-4]}to"
    low, high = result.columns.index(start), result.columns.index(end)
    rows = [(*row, f"{facts.say(row[low])}–{facts.say(row[high])}") for row in result.rows if row[low] is not None]
    kept = [name if label == start else label for label in labels if label != end]
    return replace(result, columns=(*result.columns, name), rows=rows), kept
