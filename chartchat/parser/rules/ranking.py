"""Rules for limits and sort orders."""

from copy import replace

from chartchat.parser.compose import Scored, rule, with_features
from chartchat.parser.phrases import ROWS, Entity, Quantity, Ranking, Sort
from chartchat.query.nodes import Aggregate, Expression

_MAX_LIMIT = 1000


@rule("RANKING", "EXTREME", weight=0.2)
def read_extreme(extreme: str) -> Ranking:
    return Ranking(extreme)


@rule("RANKING", "FREQUENCY_EXTREME", weight=0.6)
def read_frequency_extreme(frequency_extreme: str) -> Ranking:
    return Ranking(frequency_extreme, measure=Aggregate("count"))


@rule("RANKING", "SUPERLATIVE", weight=0.3)
def read_superlative(superlative: Ranking) -> Ranking:
    return superlative


@rule("RANKING", "RANKING NUMBER", "NUMBER RANKING", weight=1.2)
def attach_count(ranking: Ranking, number: Quantity) -> Ranking | None:
    is_percent = number.unit == "percent" and 0 < number.value < 100
    if ranking.count or not (is_percent or (number.is_count and number.value <= _MAX_LIMIT)):
        return None
    return replace(ranking, count=int(number.value), is_percent=is_percent)


@rule("RANKING", "ORDINAL RANKING", weight=1.5)
def attach_ordinal(ordinal: int, ranking: Ranking) -> Ranking | None:
    return replace(ranking, count=1, skip=ordinal - 1) if ranking.count is None and 0 < ordinal <= _MAX_LIMIT else None


@rule("RANKING", "first|which? NUMBER", weight=-1.0)
def read_bare_count(number: Quantity, first: str = "") -> Ranking | None:
    return Ranking("top" if first else None, int(number.value)) if number.is_count and 1 < number.value <= 100 else None


@rule(
    "OTHER",
    "other",
    "combine? other as|into|in|under|together other?",
    "combine other",
    "other combined",
    "combine other combined",
    weight=0.5,
)
def read_other_bucket() -> str:
    return "Other"


@rule("SORT_KEY", "MEASURE|GROUP")
def read_sort_expression(measure: Expression | None = None, group: Expression | None = None) -> Scored | None:
    return with_features(Sort(measure or group), sort_by_group=group is not None)


@rule("SORT_KEY", "label", weight=0.4)
def read_label_key() -> Sort:
    return Sort("label")


@rule("SORT_KEY", "plotted_value", "AXIS", weight=0.5)
def read_value_key(axis: str = "y") -> Sort:
    return Sort("label" if axis == "x" else None)


@rule("SORT_KEY", "count_of ENTITY", "count of? ENTITY?", "ENTITY count", weight=0.6)
def read_count_key(entity: Entity = ROWS) -> Sort:
    return Sort(entity.count)


@rule("ORDER", "in|from? DIRECTION 'order?", weight=0.3)
def read_direction(direction: str) -> Sort:
    return Sort(None, direction == "descending")


@rule("ORDER", "in? DIRECTION? LABEL_ORDER", weight=0.6)
def read_label_order(label_order: str, direction: str = "") -> Sort:
    return Sort("label", (direction or label_order) == "descending")


@rule("ORDER", "EXTREME first", "EXTREME on|at top", "SUPERLATIVE first", weight=1.5)
def read_leading_extreme(extreme: str = "", superlative: Ranking | None = None) -> Sort:
    return (
        Sort(superlative.measure, superlative.direction == "max")
        if superlative
        else Sort(None, extreme not in ("min", "worst"))
    )


@rule("ORDER", "from? first:SUPERLATIVE to second:SUPERLATIVE", weight=2.0)
def read_superlative_order(first: Ranking, second: Ranking) -> Sort | None:
    return read_leading_extreme(superlative=first) if first.measure == second.measure else None


@rule("SORT", "ORDER", "sort|sort_verb by? ORDER", weight=0.3)
def read_order(order: Sort) -> Sort:
    return order


@rule("SORT", "sort", weight=-0.6)
def read_bare_sort(sort: str) -> Sort | None:
    return Sort() if not sort.startswith("order") else None


@rule(
    "SORT",
    "sort results|bars? by? SORT_KEY ,? ORDER",
    "sort_verb by SORT_KEY ORDER",
    "sort|sort_verb? ORDER by|of SORT_KEY",
    "sort results|bars? by SORT_KEY",
    "ORDER sort by SORT_KEY",
    weight=1.6,
)
def read_keyed_order(sort_key: Sort, order: Sort | None = None) -> Sort:
    return Sort(order.key or sort_key.key, order.descending) if order else sort_key


@rule("SORT", "sort_verb SORT_KEY ORDER", weight=0.5)
def read_displayed_order(sort_key: Sort, order: Sort) -> Sort:
    return read_keyed_order(sort_key, order)
