"""Forecast the held-out end of the series in some files, and compare the errors with the seasonal naive method's.

Each dated table gives its main measure, its row count, and the main measure of its two largest groups.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import chartchat
from chartchat.analysis.subject import get_main_measure, get_main_table
from chartchat.chart.forecast import models
from chartchat.chart.forecast.series import compute_forecast
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.nodes import Aggregate, ColumnRef, InSet, Query
from chartchat.query.resolve import resolve_query

HORIZONS = {"year": 3, "quarter": 4, "month": 6, "day": 7}
SEASON_LENGTHS = {"year": 1, "quarter": 4, "month": 12, "day": 7}


def generate_series(path: Path) -> Iterator[tuple[str, str, list[float]]]:
    """Yield the title, time unit and whole-period values of each gapless series in the file at `path`."""
    dataset = chartchat.open(path).dataset
    table = get_main_table(dataset)
    if not table.semantics.time_column:
        return
    dimensions, main = (get_default_time_dimension(table.column(table.semantics.time_column)),), get_main_measure(table)
    measures = [main] if table.semantics.time_column in table.semantics.key else [main, Aggregate("count")]
    queries = [Query(table.name, dimensions, (measure,)) for measure in dict.fromkeys(measures)]
    for column in [c for c in table.columns if c.kind == "category" and 2 <= c.distinct <= 20][:1]:
        queries += [
            Query(table.name, dimensions, (main,), (InSet(ColumnRef(column.id), (value,)),))
            for value in column.values[:2]
        ]
    for query in queries:
        try:
            resolved = resolve_query(query, dataset)
            forecast = compute_forecast(resolved, 1)
        except chartchat.ChartChatError:
            continue
        history = forecast.series[0].history
        if forecast.unit in HORIZONS and max(history) - min(history) + 1 == len(history):
            yield f"{path.stem}: {resolved.description.title}", forecast.unit, list(history.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    ratios, hits = [], []
    with tempfile.TemporaryDirectory() as directory:
        os.environ["CHARTCHAT_HOME"] = directory
        for path in parser.parse_args().files:
            for title, unit, values in generate_series(path):
                horizon = min(HORIZONS[unit], len(values) // 3)
                history, actual = values[:-horizon], np.array(values[-horizon:])
                if not 0 < horizon <= models.get_max_horizon(len(history)):
                    continue
                forecast = models.forecast_series(history, horizon, SEASON_LENGTHS[unit])
                lag = SEASON_LENGTHS[unit] if SEASON_LENGTHS[unit] <= len(history) else 1
                naive_error = np.abs(actual - np.resize(history[-lag:], horizon)).mean()
                ratios.append((np.abs(actual - forecast.values).mean() + 1e-9) / (naive_error + 1e-9))
                is_inside = (forecast.lower <= actual) & (actual <= forecast.upper)
                hits += list(is_inside)
                print(f"{ratios[-1]:5.2f} {is_inside.sum()}/{horizon} {forecast.method:14} {title}", flush=True)
    print(f"{len(ratios)} series: the median error is {np.median(ratios):.2f} of the seasonal naive method's.")
    print(f"The {models.INTERVAL_PERCENT}% interval covers {sum(hits)} of {len(hits)} points ({np.mean(hits):.0%}).")


if __name__ == "__main__":
    main()
