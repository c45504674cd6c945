"""The steps of an explanation as query expressions. The last step is a remainder, so the steps add up exactly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from chartchat.analysis.explanation.comparison import Comparison
from chartchat.analysis.explanation.metric import coalesce_zero, get_row_value, is_census, restrict_total
from chartchat.chart.definition import ChartDefinition, Encoding, Style
from chartchat.data.profile import MAX_EXACT_DISTINCT
from chartchat.data.semantics.vocabulary import make_word_set, split_singular_words
from chartchat.data.table import Column
from chartchat.query import nodes
from chartchat.query.labels import capitalize_phrase, describe_rows
from chartchat.query.nodes import Aggregate, Arithmetic, ColumnRef, Constant, Expression, Labeled, Predicate, Query
from chartchat.query.number_format import POINTS_UNIT

MIN_STEP_SHARE_FOR_TOTALS = 0.12  # of the larger total; beside their totals, smaller steps would be slivers
MAX_QUANTITY_RATIO = 5000  # of the largest quantity to the most frequent
_QUANTITY_WORDS = make_word_set("quantity qty unit volume")
_NOT_SOLD_WORDS = make_word_set("returned rejected received stock hand target forecast")
_REVENUE_WORDS = make_word_set("revenue sale turnover taking amount total spend value")
_PRODUCT_WORDS = make_word_set("product item sku article model")


@dataclass(frozen=True)
class Step:
    label: str
    expression: Expression


@dataclass(frozen=True)
class Block:
    """A named set of rows. The blocks of one waterfall are disjoint."""

    label: str
    condition: Predicate | None


def get_side_values(comparison: Comparison, condition: Predicate | None = None) -> tuple[Expression, Expression]:
    """Return the measure on the baseline and on the target, over the rows that meet `condition`."""
    before, after = (
        comparison.metric.restrict(side.condition, condition) for side in (comparison.baseline, comparison.target)
    )
    return (
        before
        if comparison.baseline_weight == 1
        else Arithmetic(before, "/", Constant(round(1 / comparison.baseline_weight)))
    ), after


def get_side_shares(comparison: Comparison, condition: Predicate | None) -> tuple[Expression, Expression]:
    """Return the fraction of a ratio's denominator, or of a total, that meets `condition` on each side."""
    size = comparison.metric.denominator or comparison.metric.numerator
    before, after = (
        Arithmetic(restrict_total(size, side.condition, condition), "/", restrict_total(size, side.condition))
        for side in (comparison.baseline, comparison.target)
    )
    return before, after


def get_difference(comparison: Comparison, condition: Predicate | None = None) -> Expression:
    before, after = get_side_values(comparison, condition)
    return Arithmetic(after, "-", before)


def build_segment_steps(comparison: Comparison, blocks: Sequence[Block], rest: Block) -> list[Step]:
    """Return a step for each block and the `rest`, and for a ratio the mix effect (Kitagawa's decomposition)."""
    if not comparison.metric.is_ratio:
        return _append_remainder(
            comparison, [Step(b.label, get_difference(comparison, b.condition)) for b in blocks], rest.label
        )
    steps = []
    for block in (*blocks, rest):
        mean_share = Arithmetic(reduce(_add, get_side_shares(comparison, block.condition)), "/", Constant(2))
        steps.append(
            Step(
                f"Within {block.label}",
                coalesce_zero(Arithmetic(mean_share, "*", get_difference(comparison, block.condition))),
            )
        )
    return _append_remainder(comparison, steps, "Mix")


def build_price_volume_steps(comparison: Comparison) -> list[Step]:
    """Split a difference in revenue into volume, product mix and price. Return no steps if there are no quantities."""
    table, revenue = comparison.table, comparison.metric.numerator
    quantity = _find_quantity(comparison)
    if quantity is None:
        return []
    sides = comparison.baseline.condition, comparison.target.condition
    revenues, quantities = ([restrict_total(total, side) for side in sides] for total in (revenue, quantity))
    old_price, new_price = (Arithmetic(amount, "/", count) for amount, count in zip(revenues, quantities, strict=True))
    old_quantity = Arithmetic(quantities[0], "*", Constant(comparison.baseline_weight))
    volume = Step("Volume", Arithmetic(Arithmetic(quantities[1], "-", old_quantity), "*", old_price))
    products = [
        column
        for column in table.columns
        if column.kind != "measure"
        and column.distinct > 1
        and not _PRODUCT_WORDS.isdisjoint(split_singular_words(column.name))
    ]
    if not products:
        return _append_remainder(comparison, [volume], "Average price")
    product = ColumnRef(max(products, key=lambda column: column.distinct).id)
    # Each product's price change, at the target's quantity. A product that one side lacks has none, and counts as mix.
    price = Aggregate("sum", Arithmetic(quantities[1], "*", Arithmetic(new_price, "-", old_price)), per=(product,))
    return _append_remainder(comparison, [volume, Step("Price", coalesce_zero(price))], "Product mix")


def build_count_size_steps(comparison: Comparison) -> list[Step]:
    """Split a difference in a sum over events into the row count and the average row; else return no steps."""
    metric, table = comparison.metric, comparison.table
    if (
        metric.is_ratio
        or get_row_value(metric.numerator, table) is None
        or table.semantics.time_column in table.semantics.key
        or is_census(table)
    ):
        return []
    old_count, new_count = (
        restrict_total(Aggregate("count"), side.condition) for side in (comparison.baseline, comparison.target)
    )
    old_average = Arithmetic(metric.restrict(comparison.baseline.condition), "/", old_count)
    added_rows = Arithmetic(new_count, "-", Arithmetic(old_count, "*", Constant(comparison.baseline_weight)))
    step = Step(f"the number of {describe_rows(table)}", Arithmetic(added_rows, "*", old_average))
    return _append_remainder(comparison, [step], f"{metric.name} per {table.semantics.entity or 'row'}")


def build_waterfall(
    comparison: Comparison, steps: Sequence[Step], values: Sequence[float], totals: Sequence[float]
) -> ChartDefinition:
    """Return the chart of `steps`, whose `values` lead from the first of `totals` to the second."""
    metric, baseline, target = comparison.metric, comparison.baseline, comparison.target
    has_totals = max(map(abs, values)) >= MIN_STEP_SHARE_FOR_TOTALS * max(map(abs, totals))
    unit = POINTS_UNIT if metric.unit == "%" and not has_totals else metric.unit
    if has_totals:
        before, after = get_side_values(comparison)
        steps = [Step(baseline.label, before), *steps, Step(target.label, after)]
    measures = tuple(Labeled(step.expression, capitalize_phrase(step.label), unit) for step in steps)
    sides = f"{baseline.label} to {target.label}" if comparison.timeline else f"{target.label} against {baseline.label}"
    y_title = metric.name if has_totals else f"{'change' if comparison.timeline else 'difference'} in {metric.name}"
    style = Style(title=f"{capitalize_phrase(metric.name)}: {sides}", y_title=capitalize_phrase(y_title))
    return ChartDefinition(Query(comparison.source, (), measures, comparison.where), Encoding("waterfall"), style)


def _add(left: Expression, right: Expression) -> Expression:
    return Arithmetic(left, "+", right)


def _append_remainder(comparison: Comparison, steps: list[Step], label: str) -> list[Step]:
    explained = reduce(_add, (step.expression for step in steps))
    return [*steps, Step(label, Arithmetic(get_difference(comparison), "-", explained))]


def _has_comparable_units(column: Column) -> bool:
    """Return False if some quantities are in a far smaller unit, as fuel in thousandths of a gallon is beside items."""
    typical = column.values[0] if column.values and column.distinct <= MAX_EXACT_DISTINCT else None
    return (
        not isinstance(typical, int | float)
        or not isinstance(column.high, int | float)
        or column.high <= MAX_QUANTITY_RATIO * max(typical, 1)
    )


def _find_quantity(comparison: Comparison) -> Aggregate | None:
    """Return the total quantity sold, if the metric is revenue and the table has quantities or unit prices."""
    table, revenue = comparison.table, comparison.metric.numerator
    if (
        comparison.metric.is_ratio
        or not isinstance(revenue, Aggregate)
        or revenue.function != "sum"
        or revenue.operand is None
    ):
        return None
    columns = [table.column(column_id) for column_id in nodes.get_column_ids(revenue.operand)]
    is_product = {column.semantics.quantity for column in columns} == {"unit_price", "count"}
    is_revenue = (
        len(columns) == 1
        and columns[0].semantics.additivity == "additive"
        and columns[0].semantics.quantity != "count"
        and not _REVENUE_WORDS.isdisjoint(split_singular_words(columns[0].name))
    )
    if not (is_product or is_revenue):
        return None
    for column in table.columns:
        words, semantics = split_singular_words(column.name), column.semantics
        is_quantity = (
            semantics.quantity == "count" and semantics.additivity == "additive" and not semantics.additive_within
        )
        if (
            is_quantity
            and _has_comparable_units(column)
            and not _QUANTITY_WORDS.isdisjoint(words)
            and _NOT_SOLD_WORDS.isdisjoint(words)
        ):
            return Aggregate("sum", ColumnRef(column.id), revenue.where)
    prices = (
        c for c in table.columns if c.semantics.quantity == "unit_price" and "price" in split_singular_words(c.name)
    )
    price = next(prices, None)
    return (
        Aggregate("sum", Arithmetic(revenue.operand, "/", ColumnRef(price.id)), revenue.where, verbatim=True)
        if price
        else None
    )
