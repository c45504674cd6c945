"""Rank the options of a choice by one metric, draw the ranking and recommend. A model may only add a comment."""

import math
import re
from copy import replace
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from chartchat import events
from chartchat.analysis import charts
from chartchat.analysis.question import BEST_WORDS, WORST_WORDS, RankingEnd, build_ranking_query, infer_ranking_end
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition, Encoding, Style
from chartchat.chart.fact_extraction import extract_chart_facts, list_known_names
from chartchat.data.dataset import Dataset
from chartchat.data.names import split_words
from chartchat.errors import ClarificationRequired
from chartchat.facts import Fact, Facts
from chartchat.query import nodes
from chartchat.query.fields import OutputField
from chartchat.query.labels import describe_expression
from chartchat.query.nodes import Aggregate, Limit, Query
from chartchat.query.number_format import POINTS_UNIT, format_number
from chartchat.query.resolve import ResolvedQuery, resolve_query

if TYPE_CHECKING:
    from chartchat.models.gateway import Gateway

MAX_BARS = 15
MIN_DECISIVE_MARGIN = 0.02  # margins are fractions of the larger value
MIN_UNTESTED_MARGIN = 0.05  # where the variance is unknown, as for a ratio or a single row
ALWAYS_DECISIVE_MARGIN = 0.25
CRITICAL_Z_SCORE = 1.645
ADVICE_PATTERN = re.compile(
    r"\b(should|recommend\w*|instead|rather|choose|pick|prefer\w*|must|go with)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Decision:
    """`choice` is the option recommended, or None where it is too close to call."""

    text: str
    chart: Chart = field(repr=False)
    choice: str | None
    facts: Facts = field(repr=False)


class Direction(BaseModel):
    end: Literal["highest", "lowest", "unclear"]


class Comment(BaseModel):
    text: str


def decide(dataset: Dataset, question: str, planned: Query | None = None, gateway: Gateway | None = None) -> Decision:
    """Answer `question`. `planned` is a model's reading of it as a query; without one, the parser reads it."""
    events.emit_event(events.Progress("Computing the metric"))
    query = build_ranking_query(dataset, question, planned)
    resolved = resolve_query(query, dataset)
    option, measure = resolved.fields
    name = describe_expression(measure.expression, resolved.table)
    end = infer_ranking_end(question, measure.expression, resolved.table) or _ask_direction(question, name, gateway)
    rows = sorted(
        (row for row in resolved.run().rows if row[1] is not None), key=lambda row: row[1], reverse=end == "highest"
    )
    if len(rows) < 2:
        raise ClarificationRequired("Fewer than two options have a figure to compare. Which should be compared?")
    if len(rows) > MAX_BARS:
        limit = Limit(top=MAX_BARS, keep_ties=False) if end == "highest" else Limit(bottom=MAX_BARS, keep_ties=False)
        query = replace(query, limits=(limit,))
    style = Style(labels=True, highlight=("max" if end == "highest" else "min",))
    chart = charts.build_chart(ChartDefinition(query, Encoding("bar"), style), dataset)
    first, second = (option.format_value(label) for label, _ in rows[:2])
    first_value, second_value = (measure.format_value(value) for _, value in rows[:2])
    margin, margin_facts = _describe_margin(rows[0][1], rows[1][1], measure, resolved.sql)
    is_close = _is_margin_inconclusive(resolved, dict(rows[:2]))
    if is_close:
        verdict = (
            f"It is too close to call between {first} ({first_value}) and {second} ({second_value}): "
            f"the margin is {margin}."
        )
        caveat = "That margin could easily reverse, so decide on other grounds."
    else:
        verdict = (
            f"The figures point to {first}: its {name} is {end}, at {first_value}, "
            f"against {second_value} for {second}, a gap of {margin}."
        )
        caveat = "This weighs one measure only; name another to test the choice."
    text = " ".join(
        [verdict, f"The chart shows: {resolved.description.reading}.", *(f"{note}." for note in resolved.notes)]
    )
    decision = Decision(
        text, chart, None if is_close else first, extract_chart_facts(chart) + Facts(stated=margin_facts)
    )
    comment = _request_comment(decision, question, gateway) if gateway else ""
    return replace(decision, text=f"{text} {comment or caveat}")


def _describe_margin(first: float, second: float, measure: OutputField, sql: str) -> tuple[str, tuple[Fact, ...]]:
    gap, unit = abs(first - second), POINTS_UNIT if measure.unit == "%" else measure.unit or ""
    facts = [Fact(gap, measure.label, unit=unit, role="margin in", sql=sql)]
    if gap and min(first, second) > 0 and measure.unit != "%":
        facts.append(Fact(100 * gap / second, measure.label, unit="%", role="margin in", sql=sql))
    return format_number(gap, unit) + "".join(f" ({fact.text})" for fact in facts[1:]), tuple(facts)


def _is_margin_inconclusive(resolved: ResolvedQuery, values: dict[Any, float]) -> bool:
    """Return whether the gap between the two options in `values` is slight, or within their standard error."""
    first, second = values.values()
    gap, measure = abs(first - second), resolved.query.measures[0]
    relative_gap = gap / (max(abs(first), abs(second)) or 1)
    # A few rows can put any distance between two means or rates, but totals that far apart are facts.
    is_mean = isinstance(measure, nodes.Rate) or (isinstance(measure, Aggregate) and measure.function == "mean")
    if relative_gap < MIN_DECISIVE_MARGIN or (relative_gap > ALWAYS_DECISIVE_MARGIN and not is_mean):
        return relative_gap < MIN_DECISIVE_MARGIN
    variance = _estimate_variance(resolved, values)
    return gap < CRITICAL_Z_SCORE * math.sqrt(variance) if variance else relative_gap < MIN_UNTESTED_MARGIN


def _estimate_variance(resolved: ResolvedQuery, values: dict[Any, float]) -> float:
    """Return the sampling variance of the difference between the two `values`, or 0 if it is unknown."""
    query = resolved.query
    match query.measures[0]:
        case Aggregate("count" | "distinct", per=()):
            return sum(values.values())
        case Aggregate("sum" | "mean" as function, operand, where, per=()):
            is_sum = function == "sum"
        case nodes.Rate(condition, None, where):
            is_sum, operand = False, nodes.Conditional(condition, nodes.Constant(100), nodes.Constant(0))
        case _:
            return 0.0
    moments = (Aggregate("count", operand, where), Aggregate("variance", operand, where))
    rows = resolved.prober.fetch_rows(query.dimensions, moments, query.where)
    return float(
        sum(
            variance * (count if is_sum else 1 / count)
            for option, count, variance in rows
            if option in values and variance
        )
    )


def _ask_direction(question: str, metric: str, gateway: Gateway | None) -> RankingEnd:
    if gateway:
        from chartchat.analysis.stages.runner import call_stage

        end = call_stage(gateway, "direction", Direction, role="writer", question=question, metric=metric).end
        if end != "unclear":
            return end
    raise ClarificationRequired(f"Should the choice be the one with the highest {metric}, or the lowest?")


def _request_comment(decision: Decision, question: str, gateway: Gateway) -> str:
    """Return a model's comment if it passes verification and advises on no other option; otherwise an empty string."""
    from chartchat.analysis.stages.runner import call_stage
    from chartchat.models.gateway import ResponseRejectedError

    private, dataset = gateway.settings.private, decision.chart.dataset
    other_labels = [label for label in decision.facts.grids[0].axes[0].labels if label != decision.choice]

    def validate_comment(comment: Comment) -> str | None:
        errors = decision.facts.verify(comment.text, quoted=[question], names=list_known_names(dataset))
        for sentence in re.split(r"(?<=[.!?])\s", decision.facts.fill(comment.text)):
            advises = ADVICE_PATTERN.search(sentence) or (WORST_WORDS | BEST_WORDS).intersection(split_words(sentence))
            if advises and any(set(split_words(label)) <= set(split_words(sentence)) for label in other_labels):
                errors.append("It advises on an option that the figures do not single out.")
        return ("Use no figures, ranks or option names." if private else " ".join(errors)) if errors else None

    context = {} if private else {"verdict": decision.text, "facts": decision.facts.listing()}
    metric = decision.facts.grids[0].measures[0].name
    try:
        comment = call_stage(
            gateway, "comment", Comment, validate_comment, role="writer", question=question, metric=metric, **context
        )
    except ResponseRejectedError:
        return ""
    return decision.facts.fill(comment.text).strip()
