"""Seeded tables of orders whose last month differs from the one before through one planted driver, or through none."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from chartchat.analysis.explanation import explain_difference
from chartchat.chart.definition import ChartDefinition
from chartchat.query.nodes import Aggregate, ColumnRef, InSet, Query, Rate

DRIVER_KINDS = ("segment", "pair", "mix")
DIMENSIONS = ("region", "channel", "product", "tier", "team", "campaign")
MEASURES = {
    "total": Aggregate("sum", ColumnRef("revenue")),
    "count": Aggregate("count"),
    "mean": Aggregate("mean", ColumnRef("revenue")),
    "rate": Rate(InSet(ColumnRef("returned"), ("yes",))),
}


@dataclass(frozen=True)
class DriverCase:
    """`expected` maps each column of the planted segment to its value; it is empty if nothing was planted."""

    path: object
    measure: str
    expected: dict
    is_mix: bool = False

    def explain(self, dataset):
        query = Query(dataset.tables[0].name, (), (MEASURES[self.measure],))
        return explain_difference(dataset, ChartDefinition(query), {"period": "2025-04"})

    def is_named_first(self, explanation):
        if not explanation.drivers:
            return False
        driver = explanation.drivers[0]
        named = {column.id: value for column, value in zip(driver.segment.columns, driver.segment.values, strict=True)}
        return named == self.expected and (driver.effect == "mix") == self.is_mix


def write_driver_table(path, kind, seed):
    """Write 2 to 14 months up to April 2025 as Parquet, with 3 to 6 dimensions and a month-to-month swing.

    `kind` is one of DRIVER_KINDS, or None for a change that is the same in every segment.
    """
    rng = np.random.default_rng([seed, len(kind or "")])
    month_count, rows_per_month = int(rng.choice([2, 5, 9, 14])), int(rng.choice([2000, 4000, 8000]))
    measure = str(rng.choice(["mean", "rate"] if kind == "mix" else list(MEASURES)))
    swings = rng.lognormal(0, 0.06, month_count)
    if kind is None:
        swings[-1] *= rng.choice([0.7, 0.85, 1, 1.2])
    elif measure in ("total", "count"):  # the planted driver, not the swing, must make the change
        swings[-1] = swings[-2] * rng.uniform(0.99, 1.01)
    months = np.repeat(np.arange(month_count), (rows_per_month * swings).astype(int))
    row_count, is_target = len(months), months == month_count - 1
    names = list(rng.permutation(DIMENSIONS)[: rng.integers(3, 7)])
    # The first two dimensions, which hold any driver, have few segments.
    sizes = [int(rng.integers(3, 6) if index < 2 else rng.choice([2, 4, 8, 20])) for index in range(len(names))]
    codes = [rng.choice(size, row_count, p=rng.dirichlet(np.full(size, 12))) for size in sizes]
    in_segment = (codes[0] == 0) & ((codes[1] == 0) if kind == "pair" else True)
    level = np.prod([rng.lognormal(0, 0.12, size)[code] for size, code in zip(sizes, codes, strict=True)], axis=0)
    is_kept = np.ones(row_count, dtype=bool)
    if kind == "mix":
        level *= np.where(in_segment, 2.5, 1)
        is_kept = ~(is_target & (in_segment == rng.choice([True, False]))) | (rng.random(row_count) < 0.4)
    elif kind and measure in ("total", "count") and (measure == "count" or rng.random() < 0.5):
        is_kept = ~(is_target & in_segment) | (rng.random(row_count) < rng.uniform(0.15, 0.4))
    elif kind:
        level *= np.where(is_target & in_segment, 2.6 if measure == "rate" else rng.choice([0.3, 2.2]), 1)
    elif measure in ("mean", "rate"):
        level *= np.where(is_target, rng.choice([0.9, 1, 1.1]), 1)
    starts = [
        date(2025 + (index - month_count + 4) // 12, (index - month_count + 4) % 12 + 1, 1)
        for index in range(month_count)
    ]
    days = rng.integers(0, np.array([28 if start.month == 2 else 30 for start in starts])[months])
    columns = {"date": np.array(starts, dtype="datetime64[D]")[months] + days.astype("timedelta64[D]")}
    for name in sorted(names):
        columns[name] = np.char.add(f"{name} ", np.array(list("ABCDEFGHIJKLMNOPQRST"))[codes[names.index(name)]])
    columns["revenue"] = (level * rng.lognormal(4, rng.choice([0.3, 0.6, 0.9]), row_count)).round(2)
    if measure == "rate":
        columns["returned"] = np.where(rng.random(row_count) < 0.2 * level, "yes", "no")
    pq.write_table(pa.table({str(name): values[is_kept] for name, values in columns.items()}), path)
    planted = names[: 2 if kind == "pair" else 1] if kind else []
    return DriverCase(path, measure, {str(name): f"{name} A" for name in planted}, kind == "mix")
