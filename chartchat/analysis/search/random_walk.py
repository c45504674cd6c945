"""Test whether a random walk could have produced an apparent trend, level shift or cycle.

The statistic is Sargan and Bhargava's: the von Neumann ratio of a model's residuals, which is near 2 for white noise
and near 0 for a random walk. Its null distribution is simulated with a fixed seed, so results are reproducible.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from chartchat.analysis import stats
from chartchat.analysis.stats import Array

SIMULATIONS = 2000
MAX_SIMULATED_LENGTH = 200  # length times the ratio has converged by here
SIGNIFICANCE_LEVEL = 0.005
LENIENT_SIGNIFICANCE_LEVEL = 0.1  # for an interval, whose own test already allows for every position and length
MIN_TESTABLE_LENGTH = 15
MAX_DRIFT_P_VALUE = 0.001
MAX_JUMP_P_VALUE = 0.005
MAX_SEASON_P_VALUE = 0.001
MIN_NOISY_R_SQUARED = 0.3
CONCLUSIVE_R_SQUARED = 0.6
KPSS_CRITICAL_VALUE = 0.09  # about the 20% point for residuals around a line
MAX_WEIGHT_RATIO = 4  # with more uneven weights, thin periods are mostly sampling noise and the null does not apply


def can_explain_trend(values: Array, weights: Array) -> bool:
    """Return whether `values` neither revert to their trend line nor move steadily in one direction."""
    steps = np.diff(values)
    t_score = steps.mean() / max(steps.std(ddof=1) / np.sqrt(len(steps)), 1e-300)
    has_drift = stats.compute_t_test_p_value(t_score, len(steps) - 1) <= MAX_DRIFT_P_VALUE
    return not has_drift and _is_unit_root_plausible(values, weights, has_step=False)


def can_explain_weak_trend(values: Array) -> bool:
    """Return whether a random walk under measurement noise, which passes the ratio test, could give this trend.

    It could if the line explains little, or explains a moderate share and its residuals wander by the KPSS test.
    """
    ones = np.ones(len(values))
    line = stats.fit_least_squares(values, ones, np.arange(len(values), dtype=float))
    r_squared = line.compute_partial_r_squared(stats.fit_least_squares(values, ones))
    if not MIN_NOISY_R_SQUARED <= r_squared < CONCLUSIVE_R_SQUARED:
        return r_squared < MIN_NOISY_R_SQUARED
    kpss_statistic = np.sum(np.cumsum(values - line.fitted) ** 2) / (len(values) * line.residual_sum_of_squares)
    return bool(kpss_statistic > KPSS_CRITICAL_VALUE)


def can_explain_shift(values: Array, weights: Array, change_point: int) -> bool:
    """Return whether `values` neither revert to two levels nor make an outlying jump at `change_point`."""
    steps = np.diff(values)
    others = np.delete(steps, change_point - 1)
    t_score = steps[change_point - 1] / max(np.sqrt(np.mean(others**2)), 1e-300)
    has_jump = len(steps) * stats.compute_t_test_p_value(t_score, len(others)) <= MAX_JUMP_P_VALUE
    return not has_jump and _is_unit_root_plausible(values, weights, has_step=True)


def can_explain_interval(values: Array, weights: Array, interval: slice) -> bool:
    """Return whether `values` wander outside `interval` as much as a random walk does."""
    outside = np.delete(np.arange(len(values)), interval)
    if not can_explain_shift(values, weights, interval.start) or len(outside) < MIN_TESTABLE_LENGTH:
        return False
    return _is_unit_root_plausible(values[outside], weights[outside], has_step=False, level=LENIENT_SIGNIFICANCE_LEVEL)


def can_explain_season(values: Array, weights: Array, terms: Sequence[Array]) -> bool:
    """Return whether the seasonal `terms` explain neither the steps of `values` nor all of their wandering."""
    steps, ones = np.diff(values), np.ones(len(values) - 1)
    seasonal = stats.fit_least_squares(steps, ones, *map(np.diff, terms))
    if seasonal.compute_f_test_p_value(stats.fit_least_squares(steps, ones)) <= MAX_SEASON_P_VALUE:
        return False
    return _is_unit_root_plausible(
        values - stats.fit_least_squares(values, weights, *terms).fitted, weights, has_step=False
    )


def _is_unit_root_plausible(
    values: Array, weights: Array, *, has_step: bool, level: float = SIGNIFICANCE_LEVEL
) -> bool:
    if weights.max() > MAX_WEIGHT_RATIO * weights.min():
        return False
    critical_value = _simulate_critical_value(min(len(values), MAX_SIMULATED_LENGTH), has_step, level)
    return bool(_compute_scaled_ratios(values[None, :], has_step)[0] < critical_value)


@cache
def _simulate_critical_value(length: int, has_step: bool, level: float) -> float:
    walks = np.random.default_rng(0).normal(size=(SIMULATIONS, length)).cumsum(axis=1)
    return float(np.quantile(_compute_scaled_ratios(walks, has_step), 1 - level))


def _compute_scaled_ratios(series: Array, has_step: bool) -> Array:
    """Return, for each row, its length times its squared steps over the residuals of its best line or single step."""
    length = series.shape[1]
    centred = series - series.mean(axis=1, keepdims=True)
    if has_step:
        sizes = np.arange(1, length)
        explained = (centred.cumsum(axis=1)[:, :-1] ** 2 * length / (sizes * (length - sizes))).max(axis=1)
    else:
        time = np.arange(length) - (length - 1) / 2
        explained = (centred @ time) ** 2 / (time @ time)
    residual_squares = np.maximum((centred**2).sum(axis=1) - explained, 1e-300)
    return np.asarray(length * (np.diff(series, axis=1) ** 2).sum(axis=1) / residual_squares)
