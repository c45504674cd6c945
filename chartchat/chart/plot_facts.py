"""The facts of a chart that has a definition. They come from its query's output fields, never from its layout."""

from collections import defaultdict
from dataclasses import replace

from chartchat.chart.definition import ReferenceLine
from chartchat.chart.patterns.formats import get_value_format
from chartchat.chart.patterns.plot import Plot
from chartchat.data.engine import quote_identifier
from chartchat.facts import Facts
from chartchat.facts.grid import Grid, Measure
from chartchat.facts.queries import MAX_FACT_ROWS, build_field_grid, extract_query_facts
from chartchat.facts.summary import describe_ranges, get_phrase, summarize_grid
from chartchat.query import nodes
from chartchat.query.labels import capitalize_phrase
from chartchat.query.resolve import resolve_query

_SHARE = Measure("Share", "%")


def extract_plot_facts(plot: Plot) -> Facts:
    if plot.kind in ("box", "density") and not plot.is_grouped:
        facts = _extract_distribution_facts(plot)
    elif plot.kind in ("likert", "wordcloud"):  # these kinds tabulate their own rows
        value = replace(plot.value, id="share", label="Share", unit="%") if plot.kind == "likert" else plot.value
        fields = (*plot.dimensions, value)
        rows = [tuple(row[output.id] for output in fields) for row in plot.rows]
        facts = Facts((replace(build_field_grid(fields, rows, is_whole=False), sql=plot.result.sql),))
    elif plot.is_listed and not plot.result.truncated:
        facts = extract_query_facts(plot.resolved, plot.result)
    elif plot.is_grouped and not plot.resolved.run(MAX_FACT_ROWS).truncated:
        facts = extract_query_facts(plot.resolved)
    else:
        facts = _extract_range_facts(plot)
    grid = facts.grids[0]
    if plot.definition.encoding.stack == "percent" and plot.kind != "likert" and grid.axes and grid.measures:
        grid = _add_shares(plot, grid)
    elif plot.kind == "histogram" and len(grid.axes) == len(grid.measures) == 1:
        grid = replace(grid, summary=_describe_modal_bin(grid))
    elif "%" in get_value_format(plot).specifier and len(grid.measures) == 1:  # fractions that are drawn as percents
        percents = [(labels, (value and 100 * value,)) for labels, (value,) in grid.rows]
        grid = replace(grid, measures=(replace(grid.measures[0], unit="%"),), rows=percents, summary="")
    lines = [str(item.value) for item in plot.definition.annotations if isinstance(item, ReferenceLine)]
    context = " ".join([plot.description.reading, *plot.resolved.notes, *plot.notes, *lines])
    return Facts((grid,), context=context)


def _extract_distribution_facts(plot: Plot) -> Facts:
    """Return the order statistics of the plotted measure, for each group."""
    query, name = plot.resolved.effective, get_phrase(plot.value.label)
    operand = query.measures[0]
    statistics = {
        f"Median {name}": nodes.Aggregate("median", operand),
        "Lower quartile": nodes.Aggregate("quantile", operand, quantile=0.25),
        "Upper quartile": nodes.Aggregate("quantile", operand, quantile=0.75),
        "Minimum": nodes.Aggregate("min", operand),
        "Maximum": nodes.Aggregate("max", operand),
        "Count": nodes.Aggregate("count", operand),
    }
    groups = tuple(output.expression for output in plot.dimensions)
    measures = tuple(nodes.Labeled(aggregate, label) for label, aggregate in statistics.items())
    source = query.source
    if query.limits:  # they select rows, so that the statistics must be of the limited result
        source, ids = query, {output.expression: nodes.ColumnRef(output.id) for output in plot.resolved.fields}
        groups = tuple(ids.get(group, group) for group in groups)
        measures = tuple(nodes.substitute_node(measure, operand, ids[operand]) for measure in measures)
    summary_query = nodes.Query(source, groups, measures, () if query.limits else query.where)
    (grid,) = extract_query_facts(resolve_query(summary_query, plot.dataset)).grids
    medians = replace(grid, measures=grid.measures[:1], rows=[(labels, values[:1]) for labels, values in grid.rows])
    if len(grid.rows) > 1:
        return Facts((replace(grid, summary=f"By median, {summarize_grid(medians)}"),))
    values = [cell.measure.format_value(cell.value) for m in grid.measures[:3] for cell in grid.get_cells(m)]
    summary = (
        f"Median {name} is {values[0]}, and the middle half is between {values[1]} and {values[2]}." if values else ""
    )
    return Facts((replace(grid, summary=summary),))


def _extract_range_facts(plot: Plot) -> Facts:
    """Return the size and the ranges of a result that is too long to fetch."""
    outputs = [output for output in plot.resolved.fields if output.role == "measure" and output.number_format][:2]
    columns = [quote_identifier(output.id) for output in outputs]
    selected = ["count(*)", *(f"{function}({column})" for column in columns for function in ("min", "max"))]
    selected += [f"corr({', '.join(columns)})"] if len(columns) == 2 else []
    complete = " AND ".join(f"{column} IS NOT NULL" for column in columns) or "TRUE"
    sql = f"SELECT {', '.join(selected)} FROM ({plot.resolved.sql}) AS _rows WHERE {complete}"
    (row,) = plot.dataset.run_query(sql).rows
    measures = [Measure(output.label, output.unit or "") for output in outputs]
    bounds = [replace(m, name=f"{end} {get_phrase(m.name)}") for m in measures for end in ("Minimum", "Maximum")]
    names = (Measure("Points"), *bounds, Measure("Correlation"))[: len(row)]
    ranges = {measure: (row[1 + 2 * index], row[2 + 2 * index]) for index, measure in enumerate(measures)}
    summary = describe_ranges(f"{row[0]:,} points", ranges, row[5] if len(row) > 5 else None) if row[0] else ""
    return Facts((Grid((), names, [((), row)], sql, summary=summary),))


def _add_shares(plot: Plot, grid: Grid) -> Grid:
    """Return `grid` with each value's share of its stack as the first measure, since that is what is drawn."""
    if len(grid.measures) > 1:  # the measures are the segments of each stack
        shares = tuple(replace(_SHARE, name=f"Share of {get_phrase(measure.name)}") for measure in grid.measures)
        sums = [sum(abs(value or 0) for value in values) or 1 for _, values in grid.rows]
        rows = [
            (key, (*(100 * abs(v or 0) / total for v in values), *values))
            for (key, values), total in zip(grid.rows, sums, strict=True)
        ]
        return replace(grid, measures=(*shares, *grid.measures), rows=rows)
    series_axis = next((i for i, axis in enumerate(grid.axes) if plot.series and axis.name == plot.series.label), 0)
    stacks = [labels[:series_axis] + labels[series_axis + 1 :] for labels, _ in grid.rows]
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    for stack, (_, (value,)) in zip(stacks, grid.rows, strict=True):
        totals[stack] += abs(value or 0)
    rows = [
        (labels, (100 * abs(value) / totals[stack] if value is not None and totals[stack] else None, value))
        for stack, (labels, (value,)) in zip(stacks, grid.rows, strict=True)
    ]
    # A value that is highlighted among shares is a rate, which the summary compares across the stacks.
    highlighted = [row for row in rows if row[0][series_axis] in map(str, plot.style.highlight)]
    summarized = [(labels, values[:1]) for labels, values in (highlighted if len(highlighted) > 1 else rows)]
    summary = summarize_grid(replace(grid, measures=(_SHARE,), rows=summarized))
    return replace(grid, measures=(_SHARE, *grid.measures), rows=rows, summary=summary)


def _describe_modal_bin(grid: Grid) -> str:
    cells = grid.get_cells(grid.measures[0])
    modes = [cell for cell in cells if cell.value == max(other.value for other in cells)]
    if len(modes) != 1:
        return ""
    name, count = get_phrase(grid.axes[0].name), modes[0].measure.format_value(modes[0].value)
    noun = get_phrase(grid.measures[0].name).removeprefix("number of ")
    amount = f"{count} {noun}" if noun.endswith("s") else f"a {noun} of {count}"
    return capitalize_phrase(f"the most common range of {name} is {modes[0].labels[0]}, with {amount}.")
