"""Forecast one regular series with ETS or the seasonal naive method, whichever back-tests better."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from chartchat import cancel
from chartchat.errors import InvalidRequestError

type Array = NDArray[np.float64]
type Method = Literal["ets", "seasonal_naive", "naive"]

INTERVAL_PERCENT = 80
MIN_HISTORY = 8
MIN_HISTORY_PER_STEP = 2  # periods of history for each period of the horizon
MAX_HISTORY = 400  # older periods barely move a smoothed state, and each one slows the fit
MAX_BACKTEST_ORIGINS = 5
MIN_TRAINING_LENGTH = 5
CALIBRATION_PRIOR_WEIGHT = 1.0  # the model's own interval counts as this many back-test origins
MAX_INTERVAL_SCALE = 3  # a back-test has too few errors to narrow an interval, so it only widens one
INSTALL_HINT = "Forecasts need statsmodels. Install it with: pip install 'chartchat[forecast]'"
_Z_SCORE = NormalDist().inv_cdf(0.5 + INTERVAL_PERCENT / 200)


@dataclass(frozen=True)
class Prediction:
    """Normal predictive distributions, one per step: of the values, or of their logarithms if `is_log`."""

    means: Array
    deviations: Array
    is_log: bool = False

    def compute_quantile(self, z_score: float) -> Array:
        values = self.means + z_score * self.deviations
        return np.exp(values) if self.is_log else values

    def standardize(self, actual: Array) -> Array:
        values = np.log(np.maximum(actual, np.exp(self.means) / 100)) if self.is_log else actual
        return (values - self.means) / np.maximum(self.deviations, 1e-12)


@dataclass(frozen=True)
class Backtest:
    """Errors of forecasts made from earlier origins, on periods that the method had not seen."""

    mean_absolute_error: float
    relative_error: float | None  # percent of the mean absolute actual value
    interval_scale: float  # the factor that makes the method's intervals fit these errors


@dataclass(frozen=True)
class SeriesForecast:
    method: Method
    values: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    backtest: Backtest
    alternative: Method
    alternative_backtest: Backtest


def get_max_horizon(history_length: int) -> int:
    """Return the most periods that can be forecast from `history_length` periods; 0 if the history is too short."""
    return history_length // MIN_HISTORY_PER_STEP if history_length >= MIN_HISTORY else 0


def forecast_series(
    history: Sequence[float], horizon: int, season_length: int, ceiling: float = math.inf
) -> SeriesForecast:
    """Forecast `horizon` periods after `history`, whose cycle has `season_length` periods (1 for none).

    No value exceeds `ceiling`, and none is negative unless one in `history` is.
    """
    values = np.array(history[-MAX_HISTORY:], dtype=float)
    scale = float(np.abs(values).mean()) or 1.0  # the optimizer converges best on values near 1
    naive: Method = "seasonal_naive" if 1 < season_length < len(values) else "naive"
    predictors: dict[Method, Callable[[Array, int, int], Prediction]] = {"ets": _predict_ets, naive: _predict_naive}
    backtests = {
        method: _run_backtest(predictor, values / scale, horizon, season_length, scale)
        for method, predictor in predictors.items()
    }
    method, alternative = sorted(backtests, key=lambda name: backtests[name].mean_absolute_error)
    prediction = predictors[method](values / scale, horizon, season_length)
    # The variance is itself estimated, from one residual for each period beyond the first cycle.
    residual_count = len(values) - (season_length if method == "seasonal_naive" else 1)
    t_score = float(special.stdtrit(max(residual_count, 2), 0.5 + INTERVAL_PERCENT / 200))
    z_score = t_score * backtests[method].interval_scale
    floor = 0.0 if values.min() >= 0 else -math.inf
    central, lower, upper = (
        tuple(np.clip(scale * prediction.compute_quantile(z), floor, ceiling).tolist()) for z in (0, -z_score, z_score)
    )
    return SeriesForecast(method, central, lower, upper, backtests[method], alternative, backtests[alternative])


def _run_backtest(
    predictor: Callable[[Array, int, int], Prediction], values: Array, horizon: int, season_length: int, scale: float
) -> Backtest:
    """Evaluate `predictor` on a rolling origin. Each origin selects and fits its model from earlier values only."""
    length = len(values)
    # Where the history allows it, every origin keeps enough cycles to see the season that the final model sees.
    cycles = next((count for count in (2, 1) if season_length > 1 and length > count * season_length), 0)
    first_origin = max(MIN_TRAINING_LENGTH, length // 2, cycles * season_length)
    first_origin = max(first_origin, length - max(3 * horizon, season_length + horizon, 2 * MAX_BACKTEST_ORIGINS))
    last_origin = max(first_origin, length - math.ceil(horizon / 2))
    origins = sorted({round(origin) for origin in np.linspace(first_origin, last_origin, MAX_BACKTEST_ORIGINS)})
    errors, actuals, z_scores = [], [], []
    for origin in origins:
        cancel.raise_if_cancelled()
        actual = values[origin : origin + horizon]
        prediction = predictor(values[:origin], len(actual), season_length)
        errors.append(np.abs(actual - prediction.compute_quantile(0)))
        actuals.append(np.abs(actual))
        z_scores.append(np.abs(prediction.standardize(actual)))
    error, level = float(np.concatenate(errors).mean()), float(np.concatenate(actuals).mean())
    observed_scale = float(np.quantile(np.concatenate(z_scores), INTERVAL_PERCENT / 100)) / _Z_SCORE
    weight = len(origins) / (len(origins) + CALIBRATION_PRIOR_WEIGHT)
    interval_scale = float(np.clip(observed_scale, 1, MAX_INTERVAL_SCALE)) ** weight
    return Backtest(error * scale, 100 * error / level if level else None, interval_scale)


def _predict_naive(values: Array, horizon: int, season_length: int) -> Prediction:
    """Repeat the last cycle, or the last value if there is no whole cycle."""
    lag = season_length if season_length <= len(values) else 1
    steps = np.arange(horizon)
    differences = values[lag:] - values[:-lag] if len(values) >= lag + 3 else np.diff(values)
    deviation = math.sqrt(np.mean(differences[-max(3 * lag, 24) :] ** 2))
    return Prediction(values[len(values) - lag + steps % lag], deviation * np.sqrt(1 + steps // lag))


def _predict_ets(values: Array, horizon: int, season_length: int) -> Prediction:
    """Fit additive ETS models to the values and to their logarithms, and predict with the one of least AICc."""
    if np.ptp(values) == 0:
        return Prediction(np.full(horizon, values[0]), np.zeros(horizon))
    has_cycles = season_length > 1 and len(values) >= max(2 * season_length, 10 + 2 * (season_length // 2))
    transforms = (False, True) if values.min() > 0.1 * np.median(values) > 0 else (False,)
    forms = product(transforms, (False, True), (1, season_length) if has_cycles else (1,))
    fits = [
        (*_fit_ets(values, is_log, has_trend, period), is_log)
        for is_log, has_trend, period in forms
        if not (is_log and has_trend and period == 1)  # on a short history, exponential growth runs away
    ]
    _, parameter_count, result, is_log = min(fits, key=lambda fit: fit[0])
    with warnings.catch_warnings(action="ignore"):
        prediction = result.get_prediction(len(values), len(values) + horizon - 1)
    # statsmodels divides the residual sum of squares by n, which understates the variance of a short series.
    correction = len(values) / max(len(values) - parameter_count, len(values) / 3)
    deviations = np.sqrt(correction * np.asarray(prediction.forecast_variance, dtype=float))
    return Prediction(np.asarray(prediction.predicted_mean, dtype=float), deviations, is_log)


def _fit_ets(values: Array, is_log: bool, has_trend: bool, season_length: int) -> tuple[float, int, Any]:
    """Return the AICc on the scale of `values`, the number of parameters, and the fitted model."""
    try:
        import pandas as pd  # type: ignore[import-untyped]
        from statsmodels.tsa.exponential_smoothing.ets import ETSModel
    except ImportError as error:
        raise InvalidRequestError(INSTALL_HINT) from error

    length, is_seasonal = len(values), season_length > 1
    with warnings.catch_warnings(action="ignore"):  # an unconverged fit simply loses on AICc
        result = ETSModel(
            pd.Series(np.log(values) if is_log else values),
            trend="add" if has_trend else None,
            damped_trend=has_trend,
            seasonal="add" if is_seasonal else None,
            seasonal_periods=season_length if is_seasonal else None,
            initialization_method="heuristic" if is_seasonal else "estimated",
        ).fit(disp=False)
    parameter_count = 2 + 3 * has_trend + season_length * is_seasonal
    log_likelihood = float(result.llf) - (float(np.log(values).sum()) if is_log else 0)
    spare = length - parameter_count - 2
    penalty = 2 * (parameter_count + 1) * length / spare if spare > 0 else math.inf
    aicc = penalty - 2 * log_likelihood
    return (math.inf if math.isnan(aicc) else aicc), parameter_count, result
