"""Turn the result of a time series query into regular series, and forecast each of them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from chartchat.chart.forecast import models
from chartchat.chart.forecast.models import SeriesForecast
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import periods
from chartchat.query.coverage import find_partial_periods
from chartchat.query.fields import OutputField
from chartchat.query.nodes import TimeUnit
from chartchat.query.number_format import POINTS_UNIT, format_number
from chartchat.query.resolve import ResolvedQuery
from chartchat.query.value_types import get_period_step

MAX_SERIES = 6
MAX_MISSING_SHARE = 0.1  # of the periods; they are interpolated
METHOD_NAMES: dict[models.Method, str] = {
    "ets": "exponential smoothing (ETS)",
    "seasonal_naive": "the seasonal naive method",
    "naive": "the last value",
}
_SEASON_LENGTHS: dict[TimeUnit, int] = {"quarter": 4, "month": 12, "week": 52, "iso_week": 52, "day": 7, "hour": 24}
_forecast_cached = lru_cache(maxsize=64)(models.forecast_series)


@dataclass(frozen=True)
class ForecastSeries:
    """One line of a chart. `label` is empty for the only one; `group` holds the values of its other dimensions."""

    label: str
    group: tuple[Any, ...]
    measure: OutputField
    history: dict[int, float]  # by period index, without partial periods
    future_indexes: range
    forecast: SeriesForecast

    def format_error(self, backtest: models.Backtest) -> str:
        """Return the mean absolute error: in percent of the values, or in points for a percentage."""
        if self.measure.unit == "%":
            return format_number(backtest.mean_absolute_error, POINTS_UNIT, short=True)
        if backtest.relative_error is None or min(self.history.values()) < 0:
            return self.measure.format_value(backtest.mean_absolute_error, short=True)
        return format_number(round(backtest.relative_error, 1), "%")


@dataclass(frozen=True)
class ChartForecast:
    """`partial_indexes` are the incomplete first and last periods. Neither is history, and the last is forecast."""

    time_field: OutputField
    unit: TimeUnit
    series: tuple[ForecastSeries, ...]
    partial_indexes: tuple[int, ...]
    skipped_labels: tuple[str, ...]


def compute_forecast(resolved: ResolvedQuery, horizon: int) -> ChartForecast:
    """Forecast `horizon` periods of each series of `resolved`.

    Raise InvalidRequestError if it has no time axis, too many series or too short a history.
    """
    dimensions = [field for field in resolved.fields if field.role == "dimension"]
    position = next((index for index, field in enumerate(dimensions) if field.time_unit), None)
    if position is None or (unit := dimensions[position].time_unit) is None:
        raise InvalidRequestError("A forecast needs a chart over time, such as revenue by month.")
    dimension = resolved.query.dimensions[position]
    partial = find_partial_periods(dimension, resolved.query, resolved.prober)
    histories: dict[tuple[tuple[Any, ...], OutputField], dict[int, float]] = defaultdict(dict)
    for row in resolved.run().rows:
        index, group = (
            periods.get_period_index(row[position], unit),
            (*row[:position], *row[position + 1 : len(dimensions)]),
        )
        for measure, value in zip(resolved.fields[len(dimensions) :], row[len(dimensions) :], strict=True):
            if isinstance(value, int | float) and index not in partial:
                histories[group, measure][index] = float(value)
    if len(histories) > MAX_SERIES:
        raise ClarificationRequired(
            f"I can forecast up to {MAX_SERIES} lines at once, "
            f"and this chart has {len(histories)}. Keep fewer lines first."
        )
    step, name = get_period_step(dimension, resolved.table), periods.name_time_unit(unit)
    season_length = 52 if (unit, step) == ("day", 7) else _SEASON_LENGTHS.get(unit, 1) if step == 1 else 1
    last_index = max((max(history) for history in histories.values()), default=0)
    group_fields = [field for field in dimensions if field is not dimensions[position]]
    has_several_measures = len(resolved.fields) > len(dimensions) + 1
    series, errors = [], {}
    for (group, measure), history in histories.items():
        labels = [field.format_value(value) for field, value in zip(group_fields, group, strict=True)]
        label = " / ".join([*labels, *([measure.label] if has_several_measures else [])])
        try:
            values = _fill_missing_periods(history, last_index, step, name)
            _validate_horizon(len(values), horizon, name if step == 1 else "period")
        except InvalidRequestError as error:
            errors[label] = error
            continue
        future = range(last_index + step, last_index + step * horizon + 1, step)
        ceiling = 100 if measure.unit == "%" and min(values) >= 0 and max(values) <= 100 else np.inf
        forecast = _forecast_cached(values, horizon, season_length, ceiling)
        series.append(ForecastSeries(label, group, measure, dict(sorted(history.items())), future, forecast))
    if not series:
        raise next(iter(errors.values()), InvalidRequestError(f"There is no whole {name} to forecast from."))
    return ChartForecast(dimensions[position], unit, tuple(series), tuple(partial), tuple(errors))


def _fill_missing_periods(history: dict[int, float], last_index: int, step: int, unit_name: str) -> tuple[float, ...]:
    """Return the latest run of `history` that has few enough gaps, with each gap interpolated."""
    indexes = sorted(history)
    if indexes[-1] != last_index:
        raise InvalidRequestError("The series ends before the data does, so it cannot be forecast.")
    present_counts = range(len(indexes), 0, -1)
    first_index = next(
        index
        for index, count in zip(indexes, present_counts, strict=True)
        if count >= (1 - MAX_MISSING_SHARE) * ((last_index - index) // step + 1)
    )
    grid = range(first_index, last_index + 1, step)
    if len(grid) < models.MIN_HISTORY <= len(indexes):
        raise InvalidRequestError(f"Too many {unit_name}s have no value to forecast from. Use a longer period.")
    return tuple(np.interp(grid, indexes, [history[index] for index in indexes]).tolist())


def _validate_horizon(history_length: int, horizon: int, unit_name: str) -> None:
    max_horizon = models.get_max_horizon(history_length)
    history = f"{history_length} whole {unit_name}{'s' * (history_length != 1)}"
    if not max_horizon:
        raise InvalidRequestError(
            f"The history is too short to forecast: it has {history}, and I need at least {models.MIN_HISTORY}."
        )
    if horizon > max_horizon:
        raise HorizonTooLongError(
            f"The history is too short to forecast {horizon} {unit_name}s: {history} support at most {max_horizon}.",
            max_horizon,
        )


class HorizonTooLongError(InvalidRequestError):
    def __init__(self, message: str, max_horizon: int) -> None:
        super().__init__(message)
        self.max_horizon = max_horizon
