"""Test one series for an outlying period, or a short interval of them."""

import math
from dataclasses import replace

import numpy as np

from chartchat.analysis import stats
from chartchat.analysis.candidate import MAX_P_VALUE, Candidate
from chartchat.analysis.finding import Sentences
from chartchat.analysis.search import random_walk
from chartchat.analysis.search.series import Series
from chartchat.analysis.search.series_facts import (
    build_candidate,
    build_fact,
    build_reference_line_chart,
    compute_relative_change,
    compute_weighted_mean,
    describe_excess,
    suggest_explanation,
)
from chartchat.analysis.stats import Array, LeastSquaresFit

MIN_PERIODS = 8
MAX_INTERVAL_LENGTH = 30
MIN_RELATIVE_CHANGE = 0.2


def detect_anomalous_interval(
    series: Series, season: list[Array], level: LeastSquaresFit, max_error: float
) -> Candidate | None:
    """Find consecutive periods at another level, after which the series returns. The fit must beat `max_error`."""
    y, weights, count = series.robust_values, series.weights, len(series.indexes)
    if count < MIN_PERIODS:
        return None
    max_length = min(count // 3, MAX_INTERVAL_LENGTH)
    interval = stats.find_anomalous_interval(y - level.fitted, weights, max_length)
    inside = np.zeros(count, dtype=bool)
    inside[interval] = True
    residuals, term = y - level.fitted, inside.astype(float)
    relative_residuals = (residuals[inside] - residuals[~inside].mean()) / (
        residuals[inside].mean() - residuals[~inside].mean() or math.inf
    )
    model, during, baseline = (
        stats.fit_least_squares(y, weights, term, *season),
        compute_weighted_mean(series, inside),
        compute_weighted_mean(series, ~inside),
    )
    agrees = ((series.values[inside] - baseline) * residuals[inside].mean() > 0).all()
    if (
        model.residual_sum_of_squares > max_error
        or relative_residuals.min() < 0.4
        or compute_relative_change(baseline, during) < MIN_RELATIVE_CHANGE
        or not agrees
    ):
        return None
    p_value = (
        count
        * (max_length - 1)
        * stats.compute_prais_winsten_p_value(
            y, weights, season, [term], series.sampling_variance, is_data_selected=True
        )
    )
    if series.is_sparse:  # a few stray rows can fall side by side
        p_value = max(p_value, 2 * count * (max_length - 1) / math.comb(count, int(inside.sum())))
    if p_value > MAX_P_VALUE or model.compute_partial_r_squared(level) < 0.4:
        return None
    if random_walk.can_explain_interval(residuals, weights, interval):
        return None
    unit, format_value, labels, starts = (
        series.periods.unit,
        series.quantity.format_value,
        series.labels[interval],
        series.starts[interval],
    )
    sentences = Sentences(
        f"This chart follows {series.name} by {unit}.",
        f"It averaged {format_value(during)}{series.per_period_suffix} then, "
        f"and {format_value(baseline)} at other times.",
        "A line shows when it left its usual level, and when it came back.",
        describe_excess(series, interval, baseline, f"over those {len(labels)} {unit}s"),
        suggest_explanation(series, interval.start, f"Find out what was different from {labels[0]} to {labels[-1]}."),
    )
    headline = f"{series.name} was unusually {'high' if during > baseline else 'low'} from {labels[0]} to {labels[-1]}."
    stated = (
        replace(build_fact(series, during, "mean"), period=(starts[0], starts[-1])),
        build_fact(series, baseline, "rest"),
    )
    chart, effect_size = (
        build_reference_line_chart(series, baseline, "Usual level"),
        0.9 * math.tanh(2 * compute_relative_change(baseline, during)),
    )
    return build_candidate("outlier", series, chart, headline, sentences, stated, p_value, effect_size)


def detect_outlier_period(series: Series, model: LeastSquaresFit) -> Candidate | None:
    """Test the largest residual of `model` against the others. The null has heavier tails if rows are sparse."""
    count, is_sparse = len(series.indexes), series.is_sparse
    is_unreliable = is_sparse and (series.quantity.kind == "rate" or (series.group and np.ptp(series.row_counts) > 0))
    if count < MIN_PERIODS or is_unreliable:
        return None
    if is_sparse:
        values = np.log(series.values) if series.values.min() > 0 else series.values
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 3, mode="reflect"), 7)
        residuals = values - np.median(np.delete(windows, 3, axis=1), axis=1)
        if series.values.min() > 0:  # logarithms would make too much of a value near zero
            residuals = np.where(residuals < 0, np.expm1(np.minimum(residuals, 0)), residuals)
    elif series.is_sum and series.robust_values.min() > 0 and model.fitted.min() > 0:
        residuals = np.sqrt(series.robust_values) - np.sqrt(model.fitted)
    else:
        residuals = (series.robust_values - model.fitted) * np.sqrt(series.weights)
    index = int(np.argmax(np.abs(residuals)))
    others = np.delete(residuals, index)
    # Where most periods have one value, such as zero, compare only with the periods that differ from it.
    if is_sparse and (others == 0).mean() > 0.25:
        others = others[others != 0]
    if len(others) < MIN_PERIODS - 1:
        return None
    floor = (
        0 if is_sparse or series.is_sum or series.row_counts.max() == 1 else 0.8 * series.quantity.standard_deviation
    )
    score = (residuals[index] - others.mean()) / max(others.std(ddof=3), floor, 1e-9 * abs(residuals[index]) + 1e-300)
    p_value = count * stats.compute_t_test_p_value(score, min(len(others) - 3, 6 if is_sparse else 20))
    value, baseline = float(series.values[index]), float(np.median(series.values))
    is_extreme = value == (series.values.max() if score > 0 else series.values.min())
    at_edge = index in (0, count - 1) and ((series.is_sum and score < 0) or series.row_counts.max() == 1 or is_sparse)
    if (
        p_value > MAX_P_VALUE
        or not is_extreme
        or at_edge
        or compute_relative_change(baseline, value) < MIN_RELATIVE_CHANGE
    ):
        return None
    when, unit, format_value = series.labels[index], series.periods.unit, series.quantity.format_value
    on, fallback = "on" if unit == "day" else "in", f"Check {when} for a one-off event or an entry error."
    sentences = Sentences(
        f"This chart follows {series.name} by {unit}.",
        f"It was {format_value(value)} {on} {when}; a typical {unit} has {format_value(baseline)}.",
        "On a line, one odd period is seen at once.",
        describe_excess(series, slice(index, index + 1), baseline, f"for that {unit}"),
        suggest_explanation(series, index, fallback) if index else fallback,
    )
    headline = f"{series.name} was unusually {'high' if score > 0 else 'low'} {on} {when}."
    chart = series.build_line_chart(highlight=("max" if score > 0 else "min",))
    stated = (build_fact(series, baseline, "median"),)
    return build_candidate(
        "outlier",
        series,
        chart,
        headline,
        sentences,
        stated,
        p_value,
        0.85 * math.tanh(2 * compute_relative_change(baseline, value)),
    )
