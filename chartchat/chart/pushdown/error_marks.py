"""Rewrites an errorbar or errorband over raw rows as transforms that compute its bounds, and a mark that draws them."""

from collections.abc import Sequence

from chartchat.chart.pushdown import boxplots, grouping, views
from chartchat.chart.pushdown.predicates import format_datum_access
from chartchat.chart.pushdown.views import Channel
from chartchat.chart.spec import Spec

_QUANTILE_BOUNDS = {"ci": ("ci0", "ci1"), "iqr": ("q1", "q3")}
_OPTIONS = ("center", "extent")


def expand_error_mark(view: Spec, panels: Sequence[Channel], extent: grouping.ExtentQuery, config: Spec) -> list[Spec]:
    """Rebind `view` to precomputed bounds, in place, and return the transforms that compute them."""
    mark = view["mark"] if isinstance(view["mark"], dict) else {"type": view["mark"]}
    options = {key: value for key, value in (config.get(mark["type"], {}) | mark).items() if key in _OPTIONS}
    center = options.get("center", "median" if options.get("extent") == "iqr" else "mean")
    interval = options.get("extent", "stderr" if center == "mean" else "iqr")
    channel = boxplots.get_value_channel(view)
    value = view["encoding"][channel]
    operations = _QUANTILE_BOUNDS.get(interval, (center, interval))
    others = {name: definition for name, definition in view["encoding"].items() if name != channel}
    statistics = [{"field": value["field"], "aggregate": op, "type": "quantitative"} for op in operations]
    summary = {"mark": "rule", "encoding": others | {channel: statistics[0], f"{channel}2": statistics[1]}}
    plan = grouping.plan_encoding(summary, panels, extent)
    first, second = (format_datum_access(binding.column) for binding in plan.bindings[-2:])
    plan.rewrite_encoding()
    name = grouping.sanitize_name(views.get_field_name(value))
    if interval in _QUANTILE_BOUNDS:
        bounds = {f"{op.upper()} of {name}": cell for op, cell in zip(operations, (first, second), strict=True)}
    else:
        bounds = {f"{center.title()} {sign} {interval} of {name}": f"{first} {sign} {second}" for sign in "-+"}
    lower, upper = bounds
    bound = {key: item for key, item in value.items() if key != "aggregate"} | {"field": lower}
    view["mark"] = {key: item for key, item in mark.items() if key not in _OPTIONS}
    view["mark"]["orient"] = "vertical" if channel == "y" else "horizontal"
    view["encoding"] = others | {channel: {"title": value["field"]} | bound, f"{channel}2": {"field": upper}}
    return [*plan.steps, *({"calculate": text, "as": field} for field, text in bounds.items())]
