import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from chartchat.analysis import stats

SEEDS = st.integers(0, 10_000)


@given(SEEDS)
def test_the_tests_of_a_line_agree_with_scipy(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 25))
    ones, expected = np.ones(25), scipy_stats.linregress(x, y)
    assert stats.fit_least_squares(y, ones, x).compute_f_test_p_value(
        stats.fit_least_squares(y, ones)
    ) == pytest.approx(expected.pvalue)
    assert stats.compute_correlation_p_value(expected.rvalue, 25) == pytest.approx(expected.pvalue)


@given(st.lists(st.floats(1e-9, 1), min_size=1, max_size=20))
def test_the_fdr_threshold_matches_benjamini_hochberg(p_values):
    limit = stats.compute_fdr_threshold(p_values, len(p_values), 0.0213)
    assert [p <= limit for p in p_values] == list(scipy_stats.false_discovery_control(p_values) <= 0.0213)


@given(SEEDS)
def test_change_point_and_interval_match_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    values, weights, indices = rng.normal(size=15), rng.uniform(1, 5, 15), np.arange(15)

    def error(start, stop):
        return stats.fit_least_squares(
            values, weights, ((start <= indices) & (indices < stop)).astype(float)
        ).residual_sum_of_squares

    assert stats.find_change_point(values, weights, 3) == min(range(3, 13), key=lambda cut: error(cut, 15))
    runs = [(start, start + width) for width in range(2, 6) for start in range(2, 14 - width)]
    assert stats.find_anomalous_interval(values, weights, 5) == slice(*min(runs, key=lambda run: error(*run)))


def test_autocorrelated_noise_is_rarely_a_significant_trend():
    rng, time, ones = np.random.default_rng(1), np.linspace(0, 1, 60), np.ones(60)
    series = rng.normal(size=(60, 200))
    for index in range(1, 60):
        series[index] += 0.7 * series[index - 1]
    unadjusted = [
        stats.fit_least_squares(y, ones, time).compute_f_test_p_value(stats.fit_least_squares(y, ones)) < 0.02
        for y in series.T
    ]
    adjusted = [stats.compute_prais_winsten_p_value(y, ones, [], [time]) < 0.02 for y in series.T]
    assert sum(adjusted) <= 10 < 40 <= sum(unadjusted)


def test_steady_compound_growth_is_still_a_trend():
    time = np.linspace(0, 1, 60)
    assert stats.compute_prais_winsten_p_value(np.exp(2 * time), np.ones(60), [], [time]) < 1e-6
