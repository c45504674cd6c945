"""Test one series for a trend, a level shift and seasonality."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from chartchat.analysis import stats, wording
from chartchat.analysis.candidate import MAX_P_VALUE, Candidate
from chartchat.analysis.finding import Sentences
from chartchat.analysis.search import random_walk, series_outliers
from chartchat.analysis.search.series import Series
from chartchat.analysis.search.series_facts import (
    build_candidate,
    build_change_facts,
    build_fact,
    build_reference_line_chart,
    compute_relative_change,
    compute_weighted_mean,
    describe_excess,
    suggest_explanation,
)
from chartchat.analysis.stats import Array
from chartchat.chart.definition import ChartDefinition, Encoding, TrendLine
from chartchat.chart.forecast.models import MIN_HISTORY
from chartchat.facts import Fact
from chartchat.query.nodes import ColumnRef, TimeBucket, TimePart, TimePartName, TimeUnit
from chartchat.query.periods import MONTH_NAMES, WEEKDAY_NAMES, get_period_start

MIN_PERIODS = 6
MIN_RELATIVE_CHANGE = 0.08
MAX_STEP_ERROR_RATIO = 0.8  # a step has one more parameter than a line, so it must leave this much less error
SEASONAL_ADJUSTMENT_P_VALUE = 1e-3
SEASON_NAMES = {"day": WEEKDAY_NAMES, "month": MONTH_NAMES, "quarter": ("Q1", "Q2", "Q3", "Q4")}
SEASON_PARTS: dict[str, TimePartName] = {"day": "weekday", "month": "month_of_year", "quarter": "quarter_of_year"}


def find_series_patterns(series: Series, *, outliers: bool = True) -> Iterator[Candidate | None]:
    if (
        len(series.indexes) < MIN_PERIODS
        or np.ptp(series.robust_values) < 1e-9 * np.abs(series.robust_values).max() + 1e-300
    ):
        return
    y, weights = series.robust_values, series.weights
    time = np.array(series.indexes, dtype=float) - series.indexes[0]
    time /= time[-1]
    season, season_p, r_squared = _fit_seasonal_terms(series, time)
    if season_p <= MAX_P_VALUE and random_walk.can_explain_season(y, weights, season):
        season_p = 1.0
    yield _build_seasonality_candidate(series, season_p, r_squared) if season else None
    season = season if season_p < SEASONAL_ADJUSTMENT_P_VALUE else []
    level = stats.fit_least_squares(y, weights, *season)
    change_point = stats.find_change_point(y - level.fitted, weights, max(3, len(y) // 10))
    after = (time >= time[change_point]).astype(float)
    line, step = (stats.fit_least_squares(y, weights, term, *season) for term in (time, after))
    is_step = step.residual_sum_of_squares < MAX_STEP_ERROR_RATIO * line.residual_sum_of_squares
    if outliers and (
        interval := series_outliers.detect_anomalous_interval(
            series,
            season,
            level,
            MAX_STEP_ERROR_RATIO * min(line.residual_sum_of_squares, step.residual_sum_of_squares),
        )
    ):
        yield interval
        return
    # A random walk drifts and settles at new levels too, so a trend or a shift must also reject that explanation.
    adjusted = y - level.fitted
    if is_step:
        p_value = len(y) * stats.compute_prais_winsten_p_value(
            y, weights, season, [after], series.sampling_variance, is_data_selected=True
        )
        is_walk = p_value <= MAX_P_VALUE and random_walk.can_explain_shift(adjusted, weights, change_point)
        yield (
            None
            if is_walk
            else _build_shift_candidate(series, change_point, p_value, step.compute_partial_r_squared(level))
        )
    else:
        p_value = stats.compute_prais_winsten_p_value(y, weights, season, [time], series.sampling_variance)
        is_walk = p_value <= MAX_P_VALUE and (
            random_walk.can_explain_trend(adjusted, weights)
            or (series.is_sparse and random_walk.can_explain_weak_trend(adjusted))
        )
        yield None if is_walk else _build_trend_candidate(series, time, p_value, line.compute_partial_r_squared(level))
    if outliers:
        yield series_outliers.detect_outlier_period(series, step if is_step else line)


def _fit_seasonal_terms(series: Series, time: Array) -> tuple[list[Array], float, float]:
    """Return the terms, p-value and partial R² of the better of a sinusoid and seasonal dummies, beyond any drift."""
    unit, count = series.periods.unit, len(series.indexes)
    cycle = {"day": 7, "month": 12, "quarter": 4}.get(unit, 0)
    if not cycle or count < max(2 * cycle - 2, 3 * cycle if cycle < 12 else 0):
        return [], 1.0, 0.0
    if count < 3 * cycle and (series.values == 0).mean() > 0.5:  # two rare values can fall in one month by chance
        return [], 1.0, 0.0
    y, weights, seasons = series.robust_values, series.weights, _get_season_indices(series)
    change_point = stats.find_change_point(y, weights, 3)
    drift = [time, time**2, (time >= time[change_point]).astype(float)] if count >= 3 * cycle else [time]
    base = stats.fit_least_squares(y, weights, *drift)
    wave = [np.sin(2 * np.pi * seasons / cycle), np.cos(2 * np.pi * seasons / cycle)]
    levels = [(seasons == season_index).astype(float) for season_index in np.unique(seasons)[1:]]
    fits = [(stats.fit_least_squares(y, weights, *drift, *terms), terms) for terms in (wave, levels)]
    best, terms = min(fits, key=lambda pair: pair[0].compute_f_test_p_value(base))
    is_step = (
        stats.fit_least_squares(y, weights, (time >= time[change_point]).astype(float)).residual_sum_of_squares
        < best.residual_sum_of_squares
    )
    return (
        terms,
        1.0 if is_step else 2 * stats.compute_prais_winsten_p_value(y, weights, drift, terms, series.sampling_variance),
        best.compute_partial_r_squared(base),
    )


def _get_season_indices(series: Series) -> Array:
    return _compute_seasons(series.indexes, series.periods.unit)


def _compute_seasons(indexes: Sequence[int], unit: TimeUnit) -> Array:
    """Return the position of each period in its cycle: Monday, January and the first quarter are 0."""
    offset = get_period_start(0, unit).weekday() if unit == "day" else 0
    return np.array([(index + offset) % len(SEASON_NAMES[unit]) for index in indexes], dtype=float)


def _build_seasonality_candidate(series: Series, p_value: float, r_squared: float) -> Candidate | None:
    seasons, unit = _get_season_indices(series), series.periods.unit
    typical = {
        int(season_index): compute_weighted_mean(series, seasons == season_index) for season_index in np.unique(seasons)
    }
    semantics = series.table.source.semantics
    if series.is_sum and semantics.time_column not in semantics.key:  # a period without events has a total of zero
        all_seasons = _compute_seasons(range(series.indexes[0], series.indexes[-1] + 1), unit)
        typical = {
            key: mean * float((seasons == key).sum() / (all_seasons == key).sum()) for key, mean in typical.items()
        }
    high, low = max(typical, key=typical.__getitem__), min(typical, key=typical.__getitem__)
    if (
        p_value > MAX_P_VALUE
        or r_squared < 0.3
        or compute_relative_change(typical[low], typical[high]) < MIN_RELATIVE_CHANGE
    ):
        return None
    names = SEASON_NAMES[unit]
    swing = wording.build_gap_fact(typical[high], typical[low], series.quantity.unit, is_ratio_scale=False)
    (cycle, on), format_value = ("weekly", "on") if unit == "day" else ("yearly", "in"), series.quantity.format_value
    sentences = Sentences(
        f"This chart follows {series.name} through the {'week' if unit == 'day' else 'year'}.",
        f"It averages {format_value(typical[high])} {on} {names[high]} and "
        f"{format_value(typical[low])} {on} {names[low]}.",
        "The lines show the same shape coming back." if series.is_sum else "Pooled cycles show their common shape.",
        f"Expect a swing of about {wording.format_fact(swing)} between {names[low]} and {names[high]} "
        f"every {'week' if unit == 'day' else 'year'}, with no change in the underlying level.",
        f"Plan for the {names[high]} peak, and judge {names[low]} against the {names[low]} before, "
        f"not against the {unit} before.",
    )
    stated = tuple(
        build_fact(series, typical[season_index], "mean", names[season_index]) for season_index in (high, low)
    )
    date = ColumnRef(series.periods.column.id)
    season = TimePart(date, SEASON_PARTS[unit])
    if not series.is_sum:
        chart = ChartDefinition(series.build_query(season), Encoding("bar"))
    elif unit != "day" and len({start.year for start in series.starts}) <= 6:
        year = TimeBucket(date, "year")
        chart = ChartDefinition(series.build_query(season, year), Encoding("line", x=season, color=year))
    else:
        chart = series.build_line_chart()
    headline = f"{series.name} follows a {cycle} cycle, high {on} {names[high]} and low {on} {names[low]}."
    return build_candidate("seasonality", series, chart, headline, sentences, stated, p_value, 0.4 + 0.6 * r_squared)


def _build_trend_candidate(series: Series, time: Array, p_value: float, r_squared: float) -> Candidate | None:
    count, labels, unit = len(time), series.labels, series.periods.unit
    cycle = {"day": 7, "month": 12, "quarter": 4}.get(unit, 1)
    is_smooth = r_squared > 0.8 and (
        series.row_counts.max() == 1 or (unit == "year" and series.row_counts[[0, -1]].min() >= 10)
    )
    span = 1 if is_smooth else cycle if count >= 2 * cycle > 2 else min(max(count // 4, 1), 5)
    first, last = compute_weighted_mean(series, slice(span)), compute_weighted_mean(series, slice(-span, None))
    slope = np.polyfit(time, series.robust_values, 1, w=np.sqrt(series.weights))[0]
    if (
        p_value > MAX_P_VALUE
        or r_squared < 0.15
        or compute_relative_change(first, last) < MIN_RELATIVE_CHANGE
        or slope * (last - first) <= 0
    ):
        return None
    format_value = series.quantity.format_value
    ends = _get_endpoint_labels(series, span)
    if span == 1:
        on = "on" if unit == "day" else "in"
        fact = f"It went from {format_value(first)} {on} {labels[0]} to {format_value(last)} {on} {labels[-1]}."
    else:
        spans = f"over the first {span} {unit}s", f"over the last {span}"
        early, late = (f"in {end}" for end in ends) if ends else spans
        fact = f"It averaged {format_value(first)}{series.per_period_suffix} {early} and {format_value(last)} {late}."
    sentences = Sentences(
        f"This chart follows {series.name} by {unit} of {wording.format_column_name(series.periods.column)}."
        if series.periods.has_event_dates
        else f"This chart follows {series.name} over time.",
        fact,
        "A line shows the path, and the fitted line its general direction.",
        _describe_pace(series, last - first, span),
        f"Ask “forecast {series.name.removeprefix('the ')}” to see where this leads."
        if series.indexes[-1] == series.periods.indexes[-1] and count >= MIN_HISTORY
        else f"Find out what changed between {labels[0]} and {labels[-1]}, including how the data was recorded.",
    )
    stated = build_change_facts(series, (first, last), span, count - span)
    stated += (Fact(span, f"{unit}s in each average", unit=f"{unit}s", role="number"),)
    headline = f"{series.name} trends {'upward' if last > first else 'downward'} from {labels[0]} to {labels[-1]}."
    if ends:
        gap = stated[2]
        size = (
            f"{wording.format_fact(gap).removesuffix('×')}-fold"
            if gap.role == "ratio"
            else f"by {wording.format_fact(gap)}"
        )
        headline = f"{series.name} {'rose' if last > first else 'fell'} {size} from {ends[0]} to {ends[1]}."
    effect_size = math.tanh(3 * compute_relative_change(first, last)) * (0.6 + 0.4 * r_squared)
    return build_candidate(
        "trend", series, series.build_line_chart(TrendLine()), headline, sentences, stated, p_value, effect_size
    )


def _describe_pace(series: Series, change: float, span: int) -> str:
    """State the pace of a `change` between the first and last `span` periods, and the bias of the overall mean."""
    unit, format_value = series.periods.unit, series.quantity.format_value
    period_count = np.mean(series.indexes[-span:]) - np.mean(series.indexes[:span])
    per_year = {"month": 12, "quarter": 4}.get(unit, 0)
    factor, pace_unit = (
        (per_year, "year")
        if per_year and period_count >= per_year
        else (7, "week")
        if unit == "day" and period_count >= 14
        else (1, unit)
    )
    gap = wording.build_gap_fact(float(change * factor / period_count), 0, series.quantity.unit, is_ratio_scale=False)
    overall = format_value(compute_weighted_mean(series, slice(None)))
    return (
        f"That is a {'rise' if change > 0 else 'fall'} of about {wording.format_fact(gap)} "
        f"with each {pace_unit}, so the overall "
        f"average of {overall}{series.per_period_suffix} "
        f"{'understates' if change > 0 else 'overstates'} the recent level."
    )


def _get_endpoint_labels(series: Series, span: int) -> tuple[str, str] | None:
    """Return the labels of the first and last `span` periods, if each is one period or one calendar year."""
    starts, labels = series.starts, series.labels
    if span == 1:
        return labels[0], labels[-1]
    is_year = span == {"month": 12, "quarter": 4}.get(series.periods.unit)
    is_whole = starts[0].year == starts[span - 1].year and starts[-span].year == starts[-1].year
    return (str(starts[0].year), str(starts[-1].year)) if is_year and is_whole else None


def _build_shift_candidate(series: Series, change_point: int, p_value: float, r_squared: float) -> Candidate | None:
    before, after = (
        compute_weighted_mean(series, slice(change_point)),
        compute_weighted_mean(series, slice(change_point, None)),
    )
    agrees = (series.robust_values[change_point:].mean() - series.robust_values[:change_point].mean()) * (
        after - before
    ) > 0
    if (
        p_value > MAX_P_VALUE
        or r_squared < 0.25
        or compute_relative_change(before, after) < MIN_RELATIVE_CHANGE
        or not agrees
    ):
        return None
    when, format_value, unit = series.labels[change_point], series.quantity.format_value, series.periods.unit
    sentences = Sentences(
        f"This chart follows {series.name} by {unit}.",
        f"It averaged {format_value(before)}{series.per_period_suffix} until "
        f"then and {format_value(after)} afterwards.",
        "A line shows where the level changes, against a rule at the earlier average.",
        describe_excess(series, slice(change_point, None), before, f"since {when}"),
        suggest_explanation(
            series, change_point, f"Find out what changed around {when}, including how the data was recorded."
        ),
    )
    headline = f"{series.name} moved to a {'higher' if after > before else 'lower'} level around {when}."
    chart = build_reference_line_chart(series, before, "Earlier average")
    effect_size = math.tanh(3 * compute_relative_change(before, after)) * (0.6 + 0.4 * r_squared)
    stated = build_change_facts(series, (before, after), change_point, change_point)
    return build_candidate("shift", series, chart, headline, sentences, stated, p_value, effect_size)
