"""Test which segments account for a difference beyond their size. Pure arithmetic on grouped sums."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from chartchat.analysis.stats import Array

type Effect = Literal["total", "rate", "mix"]
type SidePair = tuple[int, int]  # column indices of a baseline and a target

MIN_RATE_ROWS = 5  # on each side, for a segment's own rate to be tested
MIN_HISTORY_PAIRS = 3
MIN_VARIANCE_SHARE = 0.5  # of the overall row variance; a small segment's own estimate can be far too low
CENSUS_DISPERSION = 1e-3  # reported totals with no history have no sampling noise to allow for


@dataclass(frozen=True)
class Moments:
    """Sums for each segment (rows) and side (columns). A side is a period or a group.

    A total is `numerator`. An average or a rate is `numerator / denominator`.
    """

    numerator: Array
    denominator: Array
    row_count: Array
    sum_of_squares: Array
    magnitude: Array  # the sum of absolute values, which gives a signed measure a size

    def select_side(self, index: int) -> Moments:
        return Moments(*(getattr(self, field.name)[:, index] for field in fields(self)))

    def compute_complement(self) -> Moments:
        """Return, for each segment, the sums over all the other segments."""
        arrays = (getattr(self, field.name) for field in fields(self))
        return Moments(*(array.sum(axis=0) - array for array in arrays))


@dataclass(frozen=True)
class SegmentScores:
    """For each segment: the part of the difference beyond its size, its z-score, and whether it can be tested."""

    excess: Array
    z_score: Array
    is_testable: NDArray[np.bool_]


@dataclass(frozen=True)
class Dispersion:
    """The variance of z-scores in earlier periods: above 1 for clustered rows, below 1 for recurring amounts."""

    factor: float
    degrees_of_freedom: float

    def compute_p_value(self, z_score: float) -> float:
        """Return the one-sided p-value: only an excess in the direction of the difference is tested."""
        return float(special.stdtr(self.degrees_of_freedom, -abs(z_score) / math.sqrt(self.factor)))


def score_segments(
    moments: Moments, pair: SidePair, effect: Effect, baseline_weight: float = 1.0, min_rows: int = MIN_RATE_ROWS
) -> SegmentScores:
    """Score every segment against the rest. `baseline_weight` scales the baseline's totals, as for a mean of groups."""
    before, after = map(moments.select_side, pair)
    with np.errstate(divide="ignore", invalid="ignore"):
        if effect == "total":
            excess, z_score = _score_totals(before, after, baseline_weight)
            is_testable = before.row_count + after.row_count > 0
        else:
            excess, z_score = (_score_rates if effect == "rate" else _score_mix)(before, after)
            sides = (before, after, before.compute_complement(), after.compute_complement())
            counts = [side.row_count for side in sides]
            is_testable = (
                np.min(counts if effect == "rate" else [counts[0] + counts[1], *counts[2:]], axis=0) >= min_rows
            )
    is_testable &= np.isfinite(z_score) & np.isfinite(excess)
    return SegmentScores(np.where(is_testable, excess, 0), np.where(is_testable, z_score, 0), is_testable)


def estimate_dispersion(
    moments: Moments, history: Sequence[SidePair], effect: Effect, min_rows: int, is_census: bool
) -> Dispersion:
    """Estimate the dispersion from the `history` of earlier changes; without one, assume independent rows."""
    scores = [score_segments(moments, pair, effect, min_rows=min_rows) for pair in history]
    samples = [score.z_score[score.is_testable] for score in scores if score.is_testable.any()]
    if len(samples) < MIN_HISTORY_PAIRS:
        return Dispersion(CENSUS_DISPERSION if is_census else 1.0, 1000)
    squares = np.concatenate(samples) ** 2
    # Consecutive changes share a period, and each segment is scored against the others: not all are independent.
    degrees_of_freedom = max(2 / 3 * (len(squares) - len(samples)), 2)
    factor = float(squares.mean())
    # The mix score is the lesser of two z-scores, so its variance says little about sampling noise.
    return Dispersion(max(factor, 1.0 if effect == "mix" and not is_census else 1e-6), degrees_of_freedom)


def _score_totals(before: Moments, after: Moments, baseline_weight: float) -> tuple[Array, Array]:
    """Under the null hypothesis every segment changes in proportion, so a row falls on either side at random."""
    size = before.magnitude + after.magnitude
    share, target_share = size / size.sum(), after.magnitude.sum() / size.sum()
    imbalance = (1 - target_share) * after.numerator - target_share * before.numerator
    pooled = target_share * (1 - target_share) * (before.sum_of_squares + after.sum_of_squares)
    separate = (1 - target_share) ** 2 * after.sum_of_squares + target_share**2 * before.sum_of_squares
    variances = np.maximum(pooled, separate)  # with sides of unequal size, either alone can be far too low
    variance = (1 - share) ** 2 * variances + share**2 * (variances.sum() - variances)
    change = after.numerator - baseline_weight * before.numerator
    baseline_share = before.magnitude / before.magnitude.sum()
    excess = change - baseline_share * (change.sum() - change) / (1 - baseline_share)
    return excess, (imbalance - share * imbalance.sum()) / np.sqrt(variance)


def _score_rates(before: Moments, after: Moments) -> tuple[Array, Array]:
    """A difference in differences: the change in the segment's own rate less the change in that of the rest."""
    rest_before, rest_after = before.compute_complement(), after.compute_complement()
    contrast = (_get_rate(after) - _get_rate(before)) - (_get_rate(rest_after) - _get_rate(rest_before))
    rest_variance = _compute_row_variance(rest_before, rest_after)
    own_variance = np.maximum(_compute_row_variance(before, after), MIN_VARIANCE_SHARE * rest_variance)
    variance = own_variance * _sum_inverse_sizes(before, after) + rest_variance * _sum_inverse_sizes(
        rest_before, rest_after
    )
    mean_share = (_get_share(before) + _get_share(after)) / 2
    return mean_share * contrast, contrast / np.sqrt(np.maximum(variance, 1e-12 * contrast**2))


def _score_mix(before: Moments, after: Moments) -> tuple[Array, Array]:
    """A mix effect needs both a change in the segment's share and a level unlike that of the rest."""
    both = Moments(*(getattr(before, field.name) + getattr(after, field.name) for field in fields(before)))
    rest = both.compute_complement()
    shift, gap = _get_share(after) - _get_share(before), _get_rate(both) - _get_rate(rest)
    share = _get_share(both)
    shift_z = shift / np.sqrt(share * (1 - share) * (1 / before.row_count.sum() + 1 / after.row_count.sum()))
    gap_variance = sum(_compute_row_variance(part) * _sum_inverse_sizes(part) for part in (both, rest))
    gap_z = gap / np.sqrt(np.maximum(gap_variance, 1e-12 * gap**2))
    return shift * gap, np.sign(shift * gap) * np.minimum(np.abs(shift_z), np.abs(gap_z))


def _get_rate(side: Moments) -> Array:
    return side.numerator / side.denominator


def _get_share(side: Moments) -> Array:
    return np.asarray(side.denominator / side.denominator.sum())


def _compute_row_variance(*sides: Moments) -> Array:
    """Return the variance of one row's numerator about the mean of all `sides` together."""
    count, total, squares = (
        np.sum([getattr(side, name) for side in sides], axis=0) for name in ("row_count", "numerator", "sum_of_squares")
    )
    return np.asarray(np.maximum(squares - total**2 / count, 0) / np.maximum(count - 1, 1))


def _sum_inverse_sizes(*sides: Moments) -> Array:
    """Return the factor that turns a row's variance into the variance of the rates of `sides`, added up."""
    return np.asarray(np.sum([side.row_count / side.denominator**2 for side in sides], axis=0))
