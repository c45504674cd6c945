"""Find correlated measures, other than those that are correlated by definition."""

from collections.abc import Iterator
from statistics import median

from chartchat.analysis import stats, wording
from chartchat.analysis.candidate import MAX_P_VALUE, Candidate, build_query
from chartchat.analysis.finding import Sentences
from chartchat.analysis.quantity import Quantity
from chartchat.analysis.search.moments import MIN_CORRELATION_ROWS
from chartchat.analysis.table import AnalysisTable
from chartchat.chart.definition import ChartDefinition, Encoding, TrendLine
from chartchat.data.engine import quote_identifier
from chartchat.data.semantics.vocabulary import make_word_set, split_singular_words
from chartchat.facts import Fact
from chartchat.query.labels import capitalize_phrase
from chartchat.query.nodes import Between, Bins, Query
from chartchat.query.number_format import format_number

MAX_TESTED_PAIRS = 6
MIN_CORRELATION = 0.25
DUPLICATE_CORRELATION = 0.985
MAX_SCATTER_POINTS = 3000
MAX_FORMULA_COLUMNS = 20
MAX_STRATA = 12
MAX_STRATIFIERS = 4
MIN_WITHIN_GROUP_RATIO = 0.25
MIN_AUTOCORRELATION = 0.25
TOTAL_WORDS = make_word_set("total all overall sum gross")

type CorrelatedPair = tuple[float, Quantity, Quantity]


def find_candidates(table: AnalysisTable) -> Iterator[Candidate | None]:
    by_id = {quantity.id: quantity for quantity in table.quantities}
    pairs = [(r, by_id[a], by_id[b]) for (a, b), r in table.correlations.items()]
    amounts = [r for r, a, b in pairs if a.is_additive and b.is_additive]
    has_size_factor = len(amounts) >= 6 and median(amounts) > 0.4
    strong = [
        (r, a, b)
        for r, a, b in pairs
        if abs(r) >= MIN_CORRELATION and not _is_trivial_correlation(r, a, b, has_size_factor)
    ]
    strong = sorted(strong, key=lambda pair: -abs(pair[0]))[:MAX_TESTED_PAIRS]
    strong = _drop_confounded_pairs(table, strong)
    yield from (_test_correlation(table, r, a, b) for r, a, b in strong)
    yield from [None] * (len(pairs) - len(strong))


def _drop_confounded_pairs(table: AnalysisTable, pairs: list[CorrelatedPair]) -> list[CorrelatedPair]:
    """Return `pairs` without those whose correlation vanishes or reverses within the groups of a dimension."""
    stratifiers = [
        column
        for column in table.dimensions
        if column.distinct <= min(MAX_STRATA, table.row_count / MIN_CORRELATION_ROWS)
    ]
    for column in stratifiers[:MAX_STRATIFIERS]:
        if not pairs:
            break
        fields = [f"corr({a.winsorized_sql}, {b.winsorized_sql})" for _, a, b in pairs]
        rows = table.select_rows(["count(*)", *fields], [quote_identifier(column.id)]).rows
        group_correlations = [
            [(row[1], r) for row in rows if (r := row[index + 2]) and abs(r) <= 1] for index in range(len(pairs))
        ]
        pooled = [
            sum(n * r for n, r in correlations) / sum(n for n, _ in correlations) if correlations else None
            for correlations in group_correlations
        ]
        pairs = [
            pair for pair, r in zip(pairs, pooled, strict=True) if r is None or r / pair[0] >= MIN_WITHIN_GROUP_RATIO
        ]
    return pairs


def _is_trivial_correlation(r: float, a: Quantity, b: Quantity, has_size_factor: bool) -> bool:
    """Return whether `a` and `b` are copies, variants of one measure, or two amounts that both reflect size."""
    if a.kind != b.kind:
        return False
    has_total = not TOTAL_WORDS.isdisjoint(split_singular_words(f"{a.name} {b.name}"))
    by_size = a.is_additive and b.is_additive and r > 0 and (has_size_factor or has_total or r > 0.95)
    are_related = wording.are_names_related(a.sources[0].name, b.sources[0].name)
    are_both_money = r > 0 and a.is_money and b.is_money
    return (
        abs(r) >= DUPLICATE_CORRELATION
        or by_size
        or are_both_money
        or are_related
        or bool(set(a.sources) & set(b.sources))
    )


def _test_correlation(table: AnalysisTable, winsorized_r: float, a: Quantity, b: Quantity) -> Candidate | None:
    result = table.select_rows([f"corr({a.sql}, {b.sql})", f"count({a.sql} + {b.sql})"])
    r, count = result.rows[0]
    # Skewed measures give chance correlations more often than the t-test allows for.
    p_value = stats.compute_correlation_p_value(winsorized_r, int(count / (1 + abs(a.skewness * b.skewness) / 4)))
    if (
        p_value > MAX_P_VALUE
        or count < 2 * MIN_CORRELATION_ROWS - 4
        or not r
        or r * winsorized_r <= 0
        or not 0.2 <= abs(r) < 0.9999
    ):
        return None
    p_value = max(p_value, _test_first_differences(table, a, b, winsorized_r, count))
    if p_value > MAX_P_VALUE or _has_formula_column(table, a, b) or _are_both_trending(table, a, b):
        return None
    x, y = (b, a) if a.kind == "duration" or (a == table.main_quantity and b.kind != "duration") else (a, b)
    strength = "strong" if abs(r) >= 0.7 else "moderate" if abs(r) >= 0.4 else "weak"
    is_scatter = count <= MAX_SCATTER_POINTS
    sentences = Sentences(
        f"This chart sets {y.name} against {x.name}.",
        f"The correlation is {format_number(round(r, 2))} across {count:,} {table.row_noun}, a {strength} link.",
        "Each point is a row, and the line shows the general tendency."
        if is_scatter
        else "With so many rows, an average for each range is easier to read than a cloud of points.",
        _describe_quartile_gap(table, x, y),
        f"Check what else differs between {table.row_noun} with low and high {x.name}: "
        f"the link does not show that one affects the other.",
    )
    stated = (Fact(r, f"{x.name} and {y.name}", role="correlation", sql=result.sql), Fact(count, "rows", role="number"))
    headline = (
        f"{capitalize_phrase(table.row_noun)} with {_describe_direction(x, 1)} "
        f"tend to have {_describe_direction(y, r)}."
    )
    points = Query(table.source.name, (), (x.value, y.value), table.filters)
    chart = (
        ChartDefinition(points, Encoding("scatter"), annotations=(TrendLine(),))
        if is_scatter
        else _build_binned_chart(table, x, y)
    )
    topic = ("correlation", frozenset((table.get_correlation_group(a), table.get_correlation_group(b))))
    effect_size, coverage = 0.9 * abs(winsorized_r) ** 0.5 * _compute_novelty_weight(r, a, b), count / table.row_count
    return Candidate(
        "correlation", table, (x, y), (), chart, headline, sentences, topic, stated, p_value, effect_size, coverage
    )


def _compute_novelty_weight(r: float, a: Quantity, b: Quantity) -> float:
    """Return a low weight for an expected correlation: of two durations or counts, or of an amount and a factor."""
    if r > 0 and all(q.kind == "duration" or q.sources[0].semantics.quantity == "duration" for q in (a, b)):
        return 0.15
    if r > 0 and all(q.is_additive and q.sources[0].semantics.quantity == "count" for q in (a, b)):
        return 0.3
    for amount, other in ((a, b), (b, a)):
        is_factor = other.kind == "duration" or other.sources[0].semantics.quantity in (
            "count",
            "unit_price",
            "duration",
        )
        if r > 0 and amount.is_money and is_factor and (other.kind != "duration" or r > 0.7):
            return 0.15
    return 0.6 if r > 0.8 else 1


def _describe_quartile_gap(table: AnalysisTable, x: Quantity, y: Quantity) -> str:
    quartiles = table.compute_aggregates(["quantile_cont(v0, 0.25)", "quantile_cont(v0, 0.75)"], [x.sql])
    tests = (f"v0 {operator} {float(bound):.17e}" for operator, bound in zip(("<=", ">="), quartiles, strict=True))
    low, high = table.compute_aggregates([f"avg(CASE WHEN {test} THEN v1 END)" for test in tests], [x.sql, y.sql])
    if low is None or high is None or quartiles[0] == quartiles[1]:
        return f"Most {table.row_noun} have the same {x.name}, so the link rests on the minority that do not."
    return (
        f"{capitalize_phrase(y.average_label)} is {y.format_value(low)} where "
        f"{x.name} is {x.format_value(quartiles[0])} or less, "
        f"and {y.format_value(high)} where it is {x.format_value(quartiles[1])} or more."
    )


def _describe_direction(quantity: Quantity, sign: float) -> str:
    if quantity.kind == "duration":
        return f"a {'longer' if sign > 0 else 'shorter'} {quantity.duration_label}"
    return f"{'higher' if sign > 0 else 'lower'} {quantity.name}"


def _build_binned_chart(table: AnalysisTable, x: Quantity, y: Quantity) -> ChartDefinition:
    """Return the mean of `y` by ranges of `x`, without the outer ranges, whose few rows would give only noise."""
    measure = y.build_measure(is_sum=False)
    if x.kind == "measure" and x.sources[0].distinct <= 20:
        return ChartDefinition(build_query(table, (x.value,), measure), Encoding("bar"))
    low, high = float(f"{x.low:.3g}"), float(f"{x.high:.3g}")
    filters = [Between(x.value, low, high)] if low != high else []
    return ChartDefinition(build_query(table, (Bins(x.value),), measure, *filters), Encoding("bar"))


def _has_formula_column(table: AnalysisTable, a: Quantity, b: Quantity) -> bool:
    """Return whether a third measure, not a copy of either, is the sum, difference, product or ratio of `a` and `b`."""
    thirds = [q for q in table.quantities if q.kind == "measure" and q not in (a, b)]
    thirds = sorted(thirds, key=lambda q: -abs(table.get_correlation(q, a)) - abs(table.get_correlation(q, b)))[
        :MAX_FORMULA_COLUMNS
    ]
    thirds = [
        q for q in thirds if 0.1 < max(abs(table.get_correlation(q, a)), abs(table.get_correlation(q, b))) < 0.999
    ]
    forms = ("v0 + v1", "v0 - v1", "v0 * v1", "v0 / v1", "v1 / v0")
    tests = [f"corr({form}, v{index + 2})" for index in range(len(thirds)) for form in forms]
    return any(abs(r or 0) > 0.9995 for r in table.compute_aggregates(tests, [q.sql for q in (a, b, *thirds)]))


def _are_both_trending(table: AnalysisTable, a: Quantity, b: Quantity) -> bool:
    """Return whether `a` and `b` both follow time, which correlates any two series."""
    if not table.time_columns:
        return False
    time_column = table.time_columns[0]
    time_sql = (
        quote_identifier(time_column.id)
        if time_column.type == "integer"
        else f"epoch({quote_identifier(time_column.id)})"
    )
    return all(abs(r or 0) > 0.7 for r in table.compute_aggregates([f"corr({time_sql}, {q.sql})" for q in (a, b)]))


def _test_first_differences(table: AnalysisTable, a: Quantity, b: Quantity, r: float, count: int) -> float:
    """Return the p-value of the correlation of first differences if both series are autocorrelated, else 0."""
    if not table.time_columns or table.time_columns[0].distinct < 0.9 * table.row_count:
        return 0.0
    order = f"OVER (ORDER BY {quote_identifier(table.time_columns[0].id)})"
    lagged = [sql for q in (a, b) for sql in (q.winsorized_sql, f"lag({q.winsorized_sql}) {order}")]
    *autocorrelations, difference_r = table.compute_aggregates(
        ["corr(v0, v1)", "corr(v2, v3)", "corr(v0 - v1, v2 - v3)"], lagged
    )
    if not all((share or 0) > MIN_AUTOCORRELATION for share in autocorrelations):
        return 0.0
    return stats.compute_correlation_p_value(difference_r, count - 1) if difference_r and difference_r * r > 0 else 1.0
