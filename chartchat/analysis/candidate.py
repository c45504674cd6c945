"""A pattern that a search found, before it is ranked and drawn, and the chart definitions that candidates use."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass

from chartchat.analysis.finding import FindingKind, Sentences
from chartchat.analysis.quantity import Quantity
from chartchat.analysis.table import AnalysisTable
from chartchat.chart.definition import ChartDefinition, Encoding, Style
from chartchat.data.table import Column, Scalar
from chartchat.facts import Fact
from chartchat.query.nodes import ColumnRef, Expression, IsNull, Limit, Not, Predicate, Query

MAX_P_VALUE = 0.02  # no test with a larger p-value can pass the control of false discoveries
MAX_BARS = 12


@dataclass(frozen=True)
class Candidate:
    """`p_value` already allows for every group or change point that was tried.

    `effect_size` and `coverage`, the share of rows concerned, run from 0 to 1. Candidates with one `topic` are
    duplicates, and so is one whose `claim` is among another's `implied_claims`. `stated_facts` are the figures in the
    text that the chart does not plot.
    """

    kind: FindingKind
    table: AnalysisTable
    quantities: tuple[Quantity, ...]
    group_by: tuple[Column, ...]
    definition: ChartDefinition
    headline: str
    sentences: Sentences
    topic: tuple[object, ...] = ()
    stated_facts: tuple[Fact, ...] = ()
    p_value: float = 1.0
    effect_size: float = 0.0
    coverage: float = 1.0
    claim: tuple[object, ...] = ()
    implied_claims: tuple[tuple[object, ...], ...] = ()
    filtered_groups: tuple[str, ...] = ()  # the groups that the chart is filtered to, and so does not label

    @property
    def columns(self) -> tuple[Column, ...]:
        sources = (column for quantity in self.quantities for column in quantity.sources)
        return tuple(dict.fromkeys([*self.group_by, *sources]))


def build_query(
    table: AnalysisTable, dimensions: Sequence[Expression], measure: Expression, *filters: Predicate
) -> Query:
    return Query(table.source.name, tuple(dimensions), (measure,), (*table.filters, *filters))


def build_bar_chart(
    table: AnalysisTable,
    column: Column,
    measure: Expression,
    *filters: Predicate,
    highlight: Sequence[Scalar] = (),
    from_top: bool = True,
    max_bars: int = MAX_BARS,
) -> ChartDefinition:
    """Return labelled horizontal bars of `measure` by `column`, without blanks, cut to `max_bars` from one end."""
    dimension = ColumnRef(column.id)
    query = build_query(table, (dimension,), measure, *filters, *([Not(IsNull(dimension))] if column.missing else []))
    if column.distinct > max_bars:
        limit = (
            Limit(dimension, top=max_bars, keep_ties=False)
            if from_top
            else Limit(dimension, bottom=max_bars, keep_ties=False)
        )
        query = replace(query, limits=(limit,))
    return ChartDefinition(query, Encoding("bar", horizontal=True), Style(labels=True, highlight=tuple(highlight)))
