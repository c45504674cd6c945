"""Find the segment that accounts for the latest change in the main measure."""

import math
from collections.abc import Iterator

from chartchat.analysis.candidate import Candidate, build_query
from chartchat.analysis.explanation import explain_comparison
from chartchat.analysis.explanation.comparison import ExplanationRequest, build_comparison
from chartchat.analysis.explanation.metric import build_metric
from chartchat.analysis.finding import Sentences
from chartchat.analysis.search.series import build_period_index
from chartchat.analysis.table import AnalysisTable
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.facts import Fact
from chartchat.query import periods
from chartchat.query.resolve import resolve_query

MIN_RELATIVE_CHANGE = 0.03


def find_candidates(table: AnalysisTable) -> Iterator[Candidate | None]:
    index = build_period_index(table, table.time_columns[0]) if table.time_columns else None
    if index is None or len(index.indexes) < 2 or not table.dimensions or table.indicator_column:
        return
    main = table.main_quantity
    quantity = (
        main
        if main and (main.is_additive or main.is_stock or main.is_money or table.is_panel)
        else table.count_quantity
    )
    if quantity.kind == "count" and table.is_panel:
        return
    measure = quantity.build_measure(is_sum=quantity.is_additive or quantity.is_stock)
    last = periods.make_absolute_period(periods.get_index_range(index.indexes[-1], index.indexes[-1], index.unit))
    request = ExplanationRequest(period=last.first, unit=index.unit)
    try:
        resolved = resolve_query(build_query(table, (index.dimension,), measure), table.dataset)
        comparison = build_comparison(resolved, build_metric(measure, table.source), request)
        explanation = explain_comparison(comparison, request)
    except InvalidRequestError, ClarificationRequired:
        return
    totals = explanation.totals
    size = abs(totals.difference) / max(abs(totals.before or 0), abs(totals.after or 0), 1e-300)
    if not explanation.drivers or size < MIN_RELATIVE_CHANGE:
        yield None
        return
    driver, target = explanation.drivers[0], comparison.target.label
    movement, contribution, *others = explanation.summary
    segment, name = driver.segment.describe(table.source), comparison.metric.name
    subject = f"a shift in the share of {segment}" if driver.effect == "mix" else segment
    noun = "rise" if totals.difference > 0 else "fall"
    sentences = Sentences(
        f"This chart splits the change in {name} from {comparison.baseline.label} to {target} into its parts.",
        f"{movement} {contribution}",
        "The steps of a waterfall add up to the change.",
        " ".join(others) or f"Without {segment} there would be little to explain.",
        f"Ask “{explanation.choices[0]}” to look closer."
        if explanation.choices
        else f"Find out what happened to {segment} in {target}.",
    )
    stated = tuple(
        Fact(value or 0, name, (side.label,), comparison.metric.unit or "")
        for side, value in ((comparison.baseline, totals.before), (comparison.target, totals.after))
    )
    yield Candidate(
        "change",
        table,
        (quantity,),
        (index.column, *driver.segment.columns),
        explanation.definitions[0],
        f"The {noun} in {name} in {target} comes "
        f"{'mainly' if driver.excess / totals.difference > 0.5 else 'partly'} from {subject}.",
        sentences,
        topic=("change",),
        stated_facts=stated,
        p_value=driver.p_value,
        effect_size=0.55 + 0.4 * math.tanh(4 * size),
    )
