"""The statistical tests behind findings. They work on sums that SQL computed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

type Array = NDArray[np.float64]
PRIOR_DEGREES_OF_FREEDOM = 30


def compute_normal_tail(z: float) -> float:
    return float(special.ndtr(-z))


def compute_t_test_p_value(t: float, degrees_of_freedom: float) -> float:
    return float(2 * special.stdtr(degrees_of_freedom, -abs(t))) if degrees_of_freedom > 0 else 1.0


def compute_pearson3_tail(z: float, skewness: float) -> float:
    """Return the one-sided tail probability of `z`: by a gamma distribution on the skewed side, else by the normal."""
    z, skewness = abs(z), skewness if z > 0 else -skewness
    if skewness < 0.01:
        return compute_normal_tail(z)
    shape = 4 / skewness**2
    return float(special.gammaincc(shape, shape + z * math.sqrt(shape)))


def compute_chi_squared_tail(statistic: float, degrees_of_freedom: float) -> float:
    return float(special.chdtrc(degrees_of_freedom, statistic))


def compute_binomial_tail(successes: int, trials: int, probability: float) -> float:
    """Return the one-sided tail probability of `successes`, on its own side of the expected count."""
    above = successes > trials * probability
    return float(
        special.bdtrc(successes - 1, trials, probability) if above else special.bdtr(successes, trials, probability)
    )


def compute_correlation_p_value(r: float, sample_size: int) -> float:
    return compute_t_test_p_value(r * math.sqrt(max(sample_size - 2, 0) / max(1 - r * r, 1e-12)), sample_size - 2)


def compute_pareto_outlier_p_value(largest: Sequence[float]) -> float:
    """Return the p-value of the gap after the first of the `largest` values, in descending order, under a Pareto tail.

    Under that null, the log spacings times their ranks are independent and exponential (Rényi's representation).
    """
    spacings = -np.diff(np.log(largest)) * np.arange(1, len(largest))
    others = spacings[1:].sum()
    return float((1 + spacings[0] / others) ** -(len(spacings) - 1)) if others > 0 else 1.0


def compute_fdr_threshold(p_values: Sequence[float], test_count: int, rate: float) -> float:
    """Return the Benjamini-Hochberg threshold at `rate`, or -1. Tests beyond `p_values` count as not significant."""
    return max((p for rank, p in enumerate(sorted(p_values), 1) if p <= rate * rank / test_count), default=-1.0)


@dataclass(frozen=True)
class LeastSquaresFit:
    fitted: Array
    residual_sum_of_squares: float
    degrees_of_freedom: int

    def compute_f_test_p_value(self, restricted: LeastSquaresFit) -> float:
        """Return the p-value of the F-test of the terms that `restricted` lacks."""
        extra = restricted.degrees_of_freedom - self.degrees_of_freedom
        if (
            self.degrees_of_freedom < 2
            or extra < 1
            or restricted.residual_sum_of_squares <= self.residual_sum_of_squares
        ):
            return 1.0
        f_statistic = (
            (restricted.residual_sum_of_squares - self.residual_sum_of_squares)
            / extra
            / max(self.residual_sum_of_squares / self.degrees_of_freedom, 1e-300)
        )
        return float(special.fdtrc(extra, self.degrees_of_freedom, f_statistic))

    def compute_partial_r_squared(self, restricted: LeastSquaresFit) -> float:
        return (
            1 - self.residual_sum_of_squares / restricted.residual_sum_of_squares
            if restricted.residual_sum_of_squares > 0
            else 0.0
        )


def fit_least_squares(values: Array, weights: Array, *terms: Array) -> LeastSquaresFit:
    return _solve_least_squares(values, weights, [np.ones(len(values)), *terms])


def _solve_least_squares(values: Array, weights: Array, columns: Sequence[Array]) -> LeastSquaresFit:
    design, root = np.column_stack(columns), np.sqrt(weights)
    coefficients, _, rank, _ = np.linalg.lstsq(design * root[:, None], values * root, rcond=None)
    fitted = design @ coefficients
    return LeastSquaresFit(fitted, float(weights @ (values - fitted) ** 2), len(values) - int(rank))


def compute_prais_winsten_p_value(
    values: Array,
    weights: Array,
    base: Sequence[Array],
    extra: Sequence[Array],
    sampling_variance: float = 0,
    is_data_selected: bool = False,
) -> float:
    """Return the p-value of the F-test of the `extra` terms beyond `base`, allowing for AR(1) errors.

    An ordinary F-test takes autocorrelation for a trend or a step. The Prais-Winsten transform removes it, and near a
    unit root amounts to testing first differences. Residuals no larger than `sampling_variance` need no transform.
    Terms that were chosen to fit (`is_data_selected`) absorb autocorrelation, so it is also estimated without them.
    """
    full, restricted, root = (
        fit_least_squares(values, weights, *base, *extra),
        fit_least_squares(values, weights, *base),
        np.sqrt(weights),
    )
    if full.residual_sum_of_squares < 1.5 * sampling_variance * full.degrees_of_freedom:
        # A known variance is more precise than one estimated from the few residuals of a short series.
        added = max(restricted.degrees_of_freedom - full.degrees_of_freedom, 1)
        f_statistic = (
            max(restricted.residual_sum_of_squares - full.residual_sum_of_squares, 0)
            / added
            / max(sampling_variance, full.residual_sum_of_squares / full.degrees_of_freedom)
        )
        return min(
            full.compute_f_test_p_value(restricted),
            float(special.fdtrc(added, full.degrees_of_freedom + PRIOR_DEGREES_OF_FREEDOM, f_statistic)),
        )
    autocorrelation, restricted_autocorrelation = (
        _estimate_autocorrelation(root * (values - f.fitted), len(values) - f.degrees_of_freedom)
        for f in (full, restricted)
    )
    if is_data_selected:
        autocorrelation = max(autocorrelation, (autocorrelation + restricted_autocorrelation) / 2)
    if not autocorrelation:
        return full.compute_f_test_p_value(restricted)

    def whiten_column(column: Array) -> Array:
        return np.append(column[0] * math.sqrt(1 - autocorrelation**2), column[1:] - autocorrelation * column[:-1])

    transformed_full, transformed_restricted = (
        _solve_least_squares(
            whiten_column(values), weights, [whiten_column(term) for term in (np.ones(len(values)), *terms)]
        )
        for terms in ([*base, *extra], base)
    )
    return transformed_full.compute_f_test_p_value(transformed_restricted)


def _estimate_autocorrelation(residuals: Array, parameter_count: int) -> float:
    """Return the bias-corrected AR(1) coefficient of `residuals`: 0.0 if negligible, 0.999 near a unit root.

    Measurement noise attenuates the lag-1 estimate, but not the ratio of lag 2 to lag 1.
    """
    count, parameter_count = len(residuals), min(parameter_count, 3)
    lag_1, lag_2 = (float(residuals[lag:] @ residuals[:-lag] / (residuals @ residuals or 1)) for lag in (1, 2))
    if lag_1 < 0.5 / count**0.5:
        return 0.0
    estimate = max(lag_1, lag_2 / lag_1) if lag_2 > 1.5 / count**0.5 else lag_1
    corrected = estimate + (parameter_count + (parameter_count + 4) * estimate) / count
    return corrected if corrected < 1 - 1.5 / count**0.5 else 0.999


def find_anomalous_interval(values: Array, weights: Array, max_length: int) -> slice:
    """Return the interior interval of 2 to `max_length` values whose own mean most reduces the squared error."""
    centred = values - np.average(values, weights=weights)
    mass, sums = np.cumsum(weights)[:-2], np.cumsum(weights * centred)[:-2]
    candidates = []
    for width in range(2, max_length + 1):
        inside = mass[1 + width :] - mass[1:-width]
        gain = (sums[1 + width :] - sums[1:-width]) ** 2 / (inside * (weights.sum() - inside))
        candidates.append((gain.max(), 2 + int(gain.argmax()), width))
    _, start, width = max(candidates)
    return slice(start, start + width)


def find_change_point(values: Array, weights: Array, min_segment_length: int) -> int:
    """Return the index of the least-squares level shift, with at least `min_segment_length` values on each side."""
    centred = values - np.average(values, weights=weights)
    before, sums = np.cumsum(weights)[:-1], np.cumsum(weights * centred)[:-1]
    gain = sums**2 / (before * (weights.sum() - before))
    return min_segment_length + int(np.argmax(gain[min_segment_length - 1 : len(values) - min_segment_length]))
