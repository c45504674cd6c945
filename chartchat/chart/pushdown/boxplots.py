"""Box plots from statistics computed in SQL.

The view stays a `boxplot`. Its rows become the outliers, the whiskers' ends, and enough copies of the quartiles
that Vega finds the same quartiles again.
"""

from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from chartchat.chart.pushdown import aggregates, grouping, transforms, views
from chartchat.chart.pushdown.grouping import ChannelBinding, EncodingPlan
from chartchat.chart.pushdown.relation import Relation
from chartchat.chart.pushdown.tables import MAX_ROWS, build_row_limit_error, serialize_cell
from chartchat.chart.pushdown.terms import (
    Term,
    UnsupportedError,
    build_binary,
    build_call,
    build_case,
    build_is_null,
    build_literal,
    build_not,
)
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Result

DOWNSAMPLED_NOTE = "Outliers that overlap are drawn once"
_MAX_EXACT_ROWS = 20_000
_PIXELS = 400
_QUARTILES = ("q1", "median", "q3")
_COLUMNS = ("__outlier", "__low", "__high", "__count", "__q1", "__median", "__q3")


@dataclass
class BoxStatistics:
    """`labels` holds the group's fields. `count` includes the values that are not drawn."""

    labels: dict[str, Any]
    quartiles: tuple[float, float, float]
    whiskers: tuple[float, float] = (0, 0)
    outliers: list[float] = field(default_factory=list)
    count: int = 0


@dataclass(frozen=True)
class BoxplotSummary:
    plan: EncodingPlan
    value: ChannelBinding
    boxes: list[BoxStatistics]
    result: Result
    is_downsampled: bool

    def build_rows(self) -> list[dict[str, Any]]:
        kept = set(self.plan.kept_fields)
        labels = [
            {name: serialize_cell(cell) for name, cell in box.labels.items() if name in kept} for box in self.boxes
        ]
        return [
            label | {self.value.column: value}
            for label, box in zip(labels, self.boxes, strict=True)
            for value in _build_equivalent_values(box)
        ]

    @property
    def is_exact(self) -> bool:
        """Whether `build_rows` reproduces the whiskers. An interpolated quartile can lie beyond its whisker."""
        return all(box.whiskers[0] <= box.quartiles[0] and box.quartiles[2] <= box.whiskers[1] for box in self.boxes)


def summarize_boxplot(view: Spec, relation: Relation, panels: list[views.Channel], config: Spec) -> BoxplotSummary:
    channel = get_value_channel(view)
    definition = view["encoding"][channel]
    value = ChannelBinding(channel, definition, views.get_field_name(definition))
    others = {name: other_definition for name, other_definition in view["encoding"].items() if name != channel}
    plan = _plan_groups({"mark": "boxplot", "encoding": others}, value, panels, relation)
    relation = transforms.push_all_transforms(relation, plan.steps)
    if not relation[value.column].is_number:
        raise UnsupportedError
    whisker_extent = get_whisker_extent(view, config)
    keys = list(dict.fromkeys(name for binding in plan.bindings for name in (binding.column, binding.end) if name))
    table = _build_statistics_relation(
        relation, value, keys, [name for name in plan.kept_fields if name not in keys], whisker_extent
    )
    result = table.fetch_rows(table.fields, MAX_ROWS)
    if result.truncated:
        raise build_row_limit_error(relation, None)
    boxes: dict[tuple[Any, ...], BoxStatistics] = {}
    is_downsampled = False
    for row in (dict(zip(result.columns, cells, strict=True)) for cells in result.rows):
        outlier, low, high, count, *quartiles = (row.pop(name) for name in _COLUMNS)
        box = boxes.setdefault(tuple(row[name] for name in keys), BoxStatistics(row, tuple(quartiles)))
        box.count += count
        if outlier is None:
            box.whiskers = low, high
        elif relation.size <= _MAX_EXACT_ROWS:
            box.outliers += [low] * count
        else:
            box.outliers.append(low if low < quartiles[0] else high)
            is_downsampled |= count > 1
    return BoxplotSummary(plan, value, list(boxes.values()), result, is_downsampled)


def get_whisker_extent(view: Spec, config: Spec) -> float | str:
    """Return the whiskers' maximum length in interquartile ranges, or "min-max"."""
    mark = view["mark"] if isinstance(view["mark"], dict) else {}
    extent: float | str = mark.get("extent", config.get("boxplot", {}).get("extent", 1.5))
    return extent


def get_value_channel(view: Spec) -> str:
    encoding = view["encoding"]
    continuous = [
        channel
        for channel in ("y", "x")
        if "field" in encoding.get(channel, {})
        and views.infer_type(channel, encoding[channel], view) == "quantitative"
        and not encoding[channel].get("bin")
    ]
    if not continuous:
        raise UnsupportedError
    is_horizontal = isinstance(view["mark"], dict) and view["mark"].get("orient") == "horizontal"
    return continuous[-1 if is_horizontal else 0]


def _plan_groups(view: Spec, value: ChannelBinding, panels: list[views.Channel], relation: Relation) -> EncodingPlan:
    """Plan one box for each combination of the other channels. A tooltip may show only fields that are
    already encoded.
    """
    tooltips = views.get_field_channels({"encoding": {"tooltip": view["encoding"].pop("tooltip", None)}})
    sorted_by = views.collect_referenced_fields(
        [definition.get("sort") for _, definition in views.get_field_channels(view)]
    )
    unsorted = {
        name: grouping.remove_sort(channel_definition) if isinstance(channel_definition, dict) else channel_definition
        for name, channel_definition in view["encoding"].items()
    }
    view = view | {"encoding": unsorted}
    plan = grouping.plan_encoding(view, panels, None)
    plan.kept_fields = list(dict.fromkeys(views.get_field_name(binding.definition) for binding in plan.bindings))
    shown_fields = {*plan.kept_fields, value.column}
    if plan.is_aggregated or value.column in plan.kept_fields or any(binding.bin for binding in plan.bindings):
        raise UnsupportedError
    if any("aggregate" in tooltip or views.get_field_name(tooltip) not in shown_fields for _, tooltip in tooltips):
        raise UnsupportedError
    plan.kept_fields += sorted(name for name in sorted_by - shown_fields if name in relation.fields)
    return plan


def _build_statistics_relation(
    relation: Relation, value: ChannelBinding, keys: list[str], carried: list[str], whisker_extent: float | str
) -> Relation:
    """Return, for each group, one row for the values between the whiskers and one for each outlier or pixel of
    outliers.
    """
    number = relation[value.column]
    relation = relation.add_filter(build_not(build_is_null(number.sql)))
    statistics = {f"__{op}": aggregates.compile_aggregate(op, number) for op in (*_QUARTILES, "min", "max")}
    relation = aggregates.join_group_aggregates(relation, [relation[name] for name in keys], statistics)
    number = relation[value.column]
    q1, q3, low, high = (relation[f"__{op}"].sql for op in ("q1", "q3", "min", "max"))
    position = number.sql
    if relation.size > _MAX_EXACT_ROWS:
        share = build_binary(exp.Div, build_binary(exp.Sub, position, low), build_binary(exp.Sub, high, low))
        if (value.definition.get("scale") or {}).get("type") in ("log", "symlog"):
            share = _compile_log_fraction(number, low, high)
        position = build_call("floor", build_binary(exp.Mul, share, _PIXELS))
    outlier = (
        exp.null()
        if isinstance(whisker_extent, str)
        else build_case([(_compile_outlier_test(number, q1, q3, whisker_extent), position)])
    )
    measures = {
        "__low": aggregates.compile_aggregate("min", number),
        "__high": aggregates.compile_aggregate("max", number),
    }
    measures |= {"__count": aggregates.COUNT}
    measures |= {name: aggregates.compile_aggregate("min", relation[name]) for name in (*_COLUMNS[-3:], *carried)}
    # Rounding could move a value across a fence.
    exact = {name: Term(term.sql, term.type, computed=False) for name, term in measures.items()}
    groups = {name: relation[name] for name in keys} | {"__outlier": Term(outlier, "number")}
    return aggregates.group_relation(relation, groups, exact)


def _compile_log_fraction(number: Term, low: exp.Expr, high: exp.Expr) -> exp.Expr:
    def compile_symlog(sql: exp.Expr) -> exp.Expr:
        return build_binary(
            exp.Mul,
            build_call("sign", sql),
            build_call(
                "ln", build_binary(exp.Add, build_literal(1), build_binary(exp.Mul, build_call("abs", sql), 1e6))
            ),
        )

    return build_binary(
        exp.Div,
        build_binary(exp.Sub, compile_symlog(number.sql), compile_symlog(low)),
        build_binary(exp.Sub, compile_symlog(high), compile_symlog(low)),
    )


def _compile_outlier_test(number: Term, q1: exp.Expr, q3: exp.Expr, whisker_extent: float) -> exp.Expr:
    margin = build_binary(exp.Mul, float(whisker_extent), build_binary(exp.Sub, q3, q1))
    below, above = build_binary(exp.Sub, q1, margin), build_binary(exp.Add, q3, margin)
    return build_binary(exp.Or, build_binary(exp.LT, number.sql, below), build_binary(exp.GT, number.sql, above))


def _build_equivalent_values(box: BoxStatistics) -> list[float]:
    """Return 4n + 1 values with the quartiles, whiskers and outliers of `box`: the quartiles are at n, 2n and 3n."""
    q1, median, q3 = box.quartiles
    below = [value for value in box.outliers if value < q1]
    above = [value for value in box.outliers if value > q3]
    n = max(len(below), len(above)) + 1
    middle = [*[q1] * (n - len(below)), *[median] * (2 * n - 1), *[q3] * (n - len(above))]
    return [*box.outliers, min(box.whiskers[0], q1), *middle, max(box.whiskers[1], q3)]
