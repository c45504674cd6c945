"""The flat slots in which a model or an MCP client describes a chart. Providers reject recursive schemas."""

from typing import Literal

from pydantic import model_validator

from chartchat.chart.definition import ChartKind
from chartchat.data.table import FrozenModel, Scalar

Aggregate = Literal["sum", "mean", "median", "min", "max", "count", "distinct", "none"]
TimeUnit = Literal[
    "year", "quarter", "month", "week", "day", "hour",
    "quarter_of_year", "month_of_year", "day_of_month", "weekday", "hour_of_day",
]  # fmt: skip
Operator = Literal[
    "in", "not_in", ">", ">=", "<", "<=", "between", "not_between",
    "contains", "not_contains", "starts_with", "ends_with", "missing", "not_missing",
]  # fmt: skip
Sort = Literal["value_desc", "value_asc", "label_asc", "label_desc", "natural"]


class Filter(FrozenModel):
    """Keeps rows, or with `aggregate` whole groups. A date is "2024", "2024-03" or "2024-03-31": that whole period."""

    column: str | None = None  # None only with the aggregate "count"
    op: Operator = "in"
    values: tuple[Scalar, ...] = ()
    part: Literal["quarter", "month", "weekday"] | None = None  # compare this part of a date; Monday is 1
    aggregate: Aggregate | None = None
    sql: str | None = None  # a whole condition, in place of the other fields

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_sql(cls, value: object) -> object:
        return {"sql": value} if isinstance(value, str) else value


class AnnotationSlot(FrozenModel):
    """`at` and `to` are categories, periods or numbers. A callout's may also be max, min, first or last."""

    type: Literal["callout", "event", "shade", "band", "target", "difference", "forecast"]
    at: Scalar  # a target's column, or the number of periods of a forecast
    to: Scalar | None = None
    label: str | None = None
    series: Scalar | None = None


class Slots(FrozenModel):
    """A column is an id, a name or a SQL expression.

    `x` is what the rows are grouped by and `y` what is measured, whichever way the bars lie.

    A histogram or density has `x` alone. A scatter or bubble measures both `x` and `y`. A heatmap is `x` by `color`,
    shaded by `y`. A slope or dumbbell compares the two ends of `color` for each `x`. A Likert chart counts the
    answers in `color` (and `also`) for each `x`, if any. A slot left as None gets the pattern's own choice.
    """

    kind: ChartKind = "bar"
    table: str | None = None
    x: str | None = None
    y: str | None = None  # None counts rows
    aggregate: Aggregate | None = None  # of y; "none" draws each row as it is
    per: str | None = None  # draw total y divided by the total of this column
    also: tuple[str, ...] = ()  # more measures, one series each; the line of a bar_line
    also_aggregate: Aggregate | None = None  # when it differs from `aggregate`
    x_aggregate: Aggregate | None = None  # a scatter of groups; "count" needs no x
    detail: str | None = None  # what each point of a scatter stands for
    time_unit: TimeUnit | None = None
    bin: bool | float | None = None  # group a numeric x into ranges; a number is their width
    color: str | None = None
    color_unit: TimeUnit | None = None  # for a date in `color` or `facet`
    size: str | None = None
    facet: str | None = None  # small multiples
    stack: Literal["stacked", "grouped", "percent", "diverging"] | None = None
    filters: tuple[Filter, ...] = ()
    top: int | None = None
    bottom: int | None = None
    show_all: bool = False  # lift the limit on categories
    sort: Sort | None = None
    sort_by: str | None = None  # order bars by this other column, in the direction of `sort`
    horizontal: bool | None = None
    share: bool = False  # percent of the total
    running_total: bool = False
    rolling: int | None = None  # mean of this many periods, ending at each
    labels: bool | None = None
    reference: float | Literal["mean", "median"] | None = None
    reference_label: str | None = None
    trend: bool = False
    highlight: tuple[Scalar, ...] = ()  # values of x or color; "max" and "min" pick the extreme
    mark_color: str | None = None  # a colour name or #hex, for every mark or for the highlighted ones
    colors: tuple[tuple[str, str], ...] = ()  # (value, colour); "positive" and "negative" colour by sign
    color_by_meaning: bool = False  # good values green, bad ones red
    title: str | None = None
    subtitle: str | None = None
    x_title: str | None = None
    y_title: str | None = None
    number_format: str | None = None  # a d3 format, or "percent", "currency", "integer", "short"
    log: bool = False
    width: int | None = None
    height: int | None = None
    theme: str | None = None
    legend: Literal["top", "bottom", "left", "right", "none"] | None = None
    legend_title: str | None = None
    gridlines: Literal["both", "horizontal", "vertical", "none"] | None = None
    y_min: float | None = None
    y_max: float | None = None
    x_min: float | None = None
    x_max: float | None = None
    label_angle: int | None = None
    text_scale: float | None = None
    title_scale: float | None = None
    font: str | None = None
    line_width: float | None = None
    line_shape: Literal["smooth", "step", "dashed", "dotted"] | None = None
    points: bool | None = None
    renames: tuple[tuple[str, str], ...] = ()
    footnote: str | None = None
    annotations: tuple[AnnotationSlot, ...] = ()


class PatternCall(Slots):
    """A kind of chart starts afresh from the slots given. "change" sets only those slots on the current chart.

    In a change, a filter replaces earlier filters on its column and joins the rest; `clear` resets the named slots.
    """

    pattern: ChartKind | Literal["change"]
    clear: tuple[str, ...] = ()
    flip: bool = False  # turn the chart the other way, whichever way it lies now
