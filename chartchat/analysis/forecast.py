"""Add a forecast to a time series chart, and state its values, its method and its back-test error."""

import math
from collections.abc import Mapping
from copy import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from chartchat import events
from chartchat.analysis.result import Analysis, parse_arguments
from chartchat.analysis.subject import build_default_query, has_levels
from chartchat.chart.definition import ChartDefinition, Encoding, Forecast
from chartchat.chart.forecast.models import INTERVAL_PERCENT
from chartchat.chart.forecast.series import (
    METHOD_NAMES,
    ChartForecast,
    ForecastSeries,
    HorizonTooLongError,
    compute_forecast,
)
from chartchat.data.dataset import Dataset
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import nodes, periods
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.edits import ReplaceDimension, apply_query_edit
from chartchat.query.labels import describe_expression, join_phrases
from chartchat.query.nodes import Query, TimeBucket, TimeUnit
from chartchat.query.resolve import ResolvedQuery, get_source_table, resolve_query
from chartchat.query.value_types import find_time_dimension, get_period_step, get_time_operand, infer_type

DEFAULT_HORIZONS: dict[TimeUnit, int] = {
    "year": 3,
    "quarter": 4,
    "month": 6,
    "week": 8,
    "iso_week": 8,
    "day": 14,
    "hour": 24,
}
MAX_CONVERTED_HORIZON = 31  # "the next 6 months" on a daily chart is drawn by month, and "the next 2 weeks" by day
UNRELIABLE_ERROR_PERCENT = 30


class ForecastRequest(BaseModel):
    """A `horizon` in `unit`, which defaults to the chart's; or the last period to forecast, as ISO text."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    horizon: PositiveInt | None = None
    unit: TimeUnit | None = None
    until: str | None = None


def forecast_chart(dataset: Dataset, definition: ChartDefinition | None, arguments: Mapping[str, Any]) -> Analysis:
    """Return `definition`, or the main measure over time, with the forecast that a ForecastRequest asks for."""
    request = parse_arguments(ForecastRequest, arguments)
    definition = _convert_to_time_series(definition or ChartDefinition(build_default_query(dataset)), dataset, request)
    resolved = resolve_query(definition.query, dataset)
    events.emit_event(events.Progress("Fitting the forecast"))
    horizon = _count_periods(resolved, request)
    try:
        forecast = compute_forecast(resolved, horizon)
    except HorizonTooLongError as error:
        if request.horizon or request.unit or request.until:
            name = describe_expression(resolved.effective.measures[0], resolved.table)
            unit = periods.name_time_unit(_get_unit(resolved))
            raise ClarificationRequired(
                str(error), (f"forecast {name} for the next {error.max_horizon} {unit}s",)
            ) from error
        horizon = error.max_horizon
        forecast = compute_forecast(resolved, horizon)
    annotations = (*(item for item in definition.annotations if not isinstance(item, Forecast)), Forecast(horizon))
    return Analysis(_describe_forecast(forecast, resolved), (replace(definition, annotations=annotations),))


def _convert_to_time_series(definition: ChartDefinition, dataset: Dataset, request: ForecastRequest) -> ChartDefinition:
    """Return `definition` as a line over a time dimension whose unit suits `request`."""
    query, table = definition.query, get_source_table(definition.query.source, dataset)
    dimension = find_time_dimension(query.dimensions, table)
    if dimension is None or not nodes.is_aggregated(query.measures[0]):
        if dimension is None and not table.semantics.time_column:
            raise InvalidRequestError("This data has no dates, so there is nothing to forecast.")
        dimension = dimension or get_default_time_dimension(table.column(table.semantics.time_column or ""))
        plain = map(nodes.strip_windows, query.measures)
        measures = tuple(item if nodes.is_aggregated(item) else nodes.Aggregate("mean", item) for item in plain)
        query = Query(query.source, (dimension,), measures, query.where)
        definition = ChartDefinition(query)
    date, unit = get_time_operand(dimension), infer_type(dimension, table).time_unit or "year"
    if request.unit and infer_type(date, table).is_date:
        finest = infer_type(date, table).time_unit or "day"
        seconds = periods.SECONDS_PER_UNIT
        converted = (request.horizon or 1) * seconds[request.unit] / seconds[unit]
        is_finer = seconds[finest] <= seconds[request.unit] < seconds[unit]
        if is_finer or converted > MAX_CONVERTED_HORIZON * (2 if unit == "month" else 1):
            new_unit = "month" if request.unit == "year" and seconds[unit] < seconds["month"] else request.unit
            query = apply_query_edit(
                query, ReplaceDimension(TimeBucket(date, new_unit), query.dimensions.index(dimension))
            )
    return replace(definition, query=replace(query, order_by=()), encoding=Encoding("line"))


def _get_unit(resolved: ResolvedQuery) -> TimeUnit:
    return next(field.time_unit for field in resolved.fields if field.time_unit)


def _count_periods(resolved: ResolvedQuery, request: ForecastRequest) -> int:
    """Return the horizon of `request` in steps of the chart's time dimension."""
    unit, dimension = _get_unit(resolved), find_time_dimension(resolved.query.dimensions, resolved.table)
    assert dimension is not None
    step = get_period_step(dimension, resolved.table)
    if request.until:
        span = resolved.prober.get_data_span(get_time_operand(dimension), unit)
        last_index = periods.get_period_range(nodes.AbsolutePeriod(request.until, request.until)).get_last_index(unit)
        count = last_index - (span.get_complete_indexes(unit).stop - 1) if span else 0
        if count < 1:
            raise InvalidRequestError(
                f"The data already covers {periods.format_period(*periods.parse_period(request.until))}."
            )
        return math.ceil(count / step)
    if request.unit is None:
        return request.horizon or DEFAULT_HORIZONS.get(unit, 6)
    ratio = periods.SECONDS_PER_UNIT[request.unit] / periods.SECONDS_PER_UNIT[unit]
    return max(round((request.horizon or 1) * ratio / step), 1)


def _describe_forecast(forecast: ChartForecast, resolved: ResolvedQuery) -> str:
    unit, first = forecast.unit, forecast.series[0]
    span = periods.format_period_span(first.future_indexes[0], first.future_indexes[-1], unit)
    if len(forecast.series) == 1:
        name = describe_expression(first.measure.expression, resolved.table)
        sentences = [
            f"The forecast of {name} is {_describe_values(first, unit)}.",
            *([] if has_levels(first.measure.expression, resolved.table) else _describe_total(first, span)),
            _describe_method(first),
        ]
    else:
        lines = [
            f"{series.label}: {_describe_point(series, -1, unit)}, by {METHOD_NAMES[series.forecast.method]}, "
            f"whose back-test error was {series.format_error(series.forecast.backtest)}."
            for series in forecast.series
        ]
        sentences = [f"The forecast covers {span}.", *lines]
    if any((series.forecast.backtest.relative_error or 0) >= UNRELIABLE_ERROR_PERCENT for series in forecast.series):
        sentences.append("An error that large makes this only a rough guide.")
    if first.future_indexes[0] in forecast.partial_indexes:
        partial = periods.format_period(first.future_indexes[0], unit)
        sentences.append(
            f"{'The week of ' * ('week' in unit)}{partial} is incomplete, so it is left out and forecast instead."
        )
    if forecast.skipped_labels:
        sentences.append(f"There is too little recent history to forecast {join_phrases(forecast.skipped_labels)}.")
    if filters := resolved.description.filters:
        sentences.append(f"This covers the rows where {' and '.join(filters)}.")
    return " ".join(sentences)


def _describe_point(series: ForecastSeries, position: int, unit: TimeUnit) -> str:
    value, lower, upper = (
        series.measure.format_value(_round_estimate(values[position]), short=True)
        for values in (series.forecast.values, series.forecast.lower, series.forecast.upper)
    )
    period = periods.format_period(series.future_indexes[position], unit)
    return f"{value} for {'the week of ' * ('week' in unit)}{period} ({INTERVAL_PERCENT}% interval {lower} to {upper})"


def _describe_values(series: ForecastSeries, unit: TimeUnit) -> str:
    return " and ".join(dict.fromkeys(_describe_point(series, position, unit) for position in (0, -1)))


def _describe_total(series: ForecastSeries, span: str) -> list[str]:
    is_flow = series.measure.additivity == "additive" and not isinstance(series.measure.expression, nodes.Window)
    if not is_flow or len(series.future_indexes) < 2:
        return []
    return [
        f"That makes {series.measure.format_value(_round_estimate(sum(series.forecast.values)), short=True)} "
        f"for {span}."
    ]


def _describe_method(series: ForecastSeries) -> str:
    forecast = series.forecast
    return (
        f"It uses {METHOD_NAMES[forecast.method]}, "
        f"which was off by {series.format_error(forecast.backtest)} on average "
        f"in a back-test, against {series.format_error(forecast.alternative_backtest)} "
        f"for {METHOD_NAMES[forecast.alternative]}."
    )


def _round_estimate(value: float) -> float:
    return float(f"{value:.3g}")
