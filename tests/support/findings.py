"""Seeded tables of pure noise, and the same tables with one pattern planted."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

KINDS = ("trend", "seasonality", "shift", "outlier", "spell", "difference", "correlation", "dominance")
DISTRIBUTIONS = {
    "normal": lambda rng, n: rng.normal(100, 15, n),
    "uniform": lambda rng, n: rng.uniform(0, 50, n),
    "lognormal": lambda rng, n: rng.lognormal(3, 1.2, n),
    "exponential": lambda rng, n: rng.exponential(20, n),
    "pareto": lambda rng, n: 10 * (1 + rng.pareto(1.5, n)),
    "student": lambda rng, n: 50 + 5 * rng.standard_t(2, n),
    "counts": lambda rng, n: rng.poisson(2, n),
    "mostly zero": lambda rng, n: rng.exponential(50, n) * (rng.random(n) < 0.1),
}
MEASURES = ("amount", "score", "weight", "visits", "height", "fee", "stock", "rating")
GROUPINGS = ("site", "crew", "line", "tier", "zone")
START = date(2019, 1, 1)


@dataclass(frozen=True)
class PlantedPattern:
    """What a search should report: one of these kinds, about these columns, naming this."""

    kinds: tuple
    columns: tuple
    names: str = ""

    def is_among(self, findings):
        return any(
            found.kind in self.kinds and set(self.columns) <= set(found.columns) and self.names in found.text
            for found in findings
        )


def write_table(path, columns):
    rows = zip(*columns.values(), strict=True)
    path.write_text("\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def write_noise_table(path, seed):
    """From 30 to 20,000 rows of unrelated columns: skewed and heavy-tailed measures, and 2 to 150 even groups."""
    rng = np.random.default_rng(seed)
    row_count = int(rng.choice([30, 80, 200, 600, 2000, 6000, 20000]))
    columns = {"ref": [f"R{number:05}" for number in range(row_count)]}
    if rng.random() < 0.8:
        days = rng.integers(0, rng.choice([60, 400, 1100, 2500]), row_count) + rng.integers(0, 28)
        columns["opened"] = _convert_to_dates(days)
        if rng.random() < 0.4:
            columns["closed"] = _convert_to_dates(days + rng.exponential(6, row_count).astype(int))
    for name in GROUPINGS[: rng.integers(1, 6)]:
        columns[name] = _sample_groups(rng, name, int(rng.choice([2, 3, 5, 12, 40, 150])), row_count)
    for name in MEASURES[: rng.integers(1, 9)]:
        columns[name] = DISTRIBUTIONS[rng.choice(list(DISTRIBUTIONS))](rng, row_count).round(2)
    if rng.random() < 0.5:
        columns["churned"] = np.where(rng.random(row_count) < rng.choice([0.03, 0.2, 0.5]), "yes", "no")
    return write_table(path, columns)


def write_autocorrelated_table(path, seed, coefficients=(0, 0.3, 0.6, 0.8)):
    """One row a day, week or month, of unrelated series that each keep a share of their last swing."""
    rng = np.random.default_rng(seed)
    row_count, gap = [(36, 0), (60, 0), (144, 0), (104, 7), (90, 1), (365, 1), (1100, 1)][rng.integers(7)]
    monthly = [date(2010 + index // 12, index % 12 + 1, 1) for index in range(row_count)]
    columns = {"date": _convert_to_dates(gap * np.arange(row_count)) if gap else monthly}
    for name in MEASURES[: rng.integers(1, 5)]:
        coefficient, innovations = rng.choice(coefficients), rng.normal(0, 1, row_count)
        for index in range(1, row_count):
            innovations[index] += coefficient * innovations[index - 1]
        level = 100 * np.exp(0.2 * innovations / innovations.std())
        columns[name] = rng.poisson(level / 5) if rng.random() < 0.3 else level.round(2)
    return write_table(path, columns)


def write_random_walk_table(path, seed):
    return write_autocorrelated_table(path, seed, coefficients=(1,))


def write_planted_table(path, kind, seed):
    """A table with one pattern of this kind, in a measure, a row count, a rate or a wait, as the seed picks."""
    rng = np.random.default_rng(seed)
    row_count, span = int(rng.choice([600, 1500, 5000])), int(rng.choice([1095, 1460]))
    days, sites = rng.integers(0, span, row_count), _sample_groups(rng, "site", int(rng.choice([4, 6, 9])), row_count)
    other = rng.uniform(0, 30, row_count)
    target = "amount" if kind in ("outlier", "correlation") else ("amount", "wait", "rate", "rows")[seed % 4]
    months = np.array([day.month for day in _convert_to_dates(days)])
    signal = {
        "trend": days / span,
        "shift": days > rng.uniform(0.3, 0.7) * span,
        "seasonality": (1 + np.sin(2 * np.pi * (months + rng.integers(12)) / 12)) / 2,
        "outlier": 3 * ((days >= 485) & (days < 516)),
        "spell": 1.5 * ((days >= 486) & (days < 578)),
        "difference": sites == "site C",
        "dominance": sites == "site C",
        "correlation": 1 - other / 30,
    }[kind]
    target = "rows" if kind == "dominance" else "amount" if (kind, target) == ("difference", "rows") else target
    columns = {
        "opened": _convert_to_dates(days),
        "closed": _convert_to_dates(
            days + (rng.gamma(4, 2, row_count) * (1 + signal * (target == "wait"))).astype(int)
        ),
        "site": sites,
        "crew": _sample_groups(rng, "crew", 5, row_count),
        "status": np.where(rng.random(row_count) < 0.15 + 0.5 * signal * (target == "rate"), "Refused", "Granted"),
        "amount": (rng.lognormal(4, 0.35, row_count) * (1 + 0.7 * signal * (target == "amount"))).round(2),
        "weight": other.round(1),
    }
    is_kept = rng.random(row_count) < (0.25 + 0.75 * signal if target == "rows" else 1)
    source_columns = {"amount": ("amount",), "wait": ("opened", "closed"), "rate": ("status",), "rows": ()}[target]
    by = {"difference": "site", "dominance": "site", "correlation": "weight"}.get(kind, "opened")
    names = {"difference": "site C", "dominance": "site C", "outlier": "May 2020", "spell": "May 2020"}.get(kind, "")
    write_table(path, {name: np.array(values)[is_kept] for name, values in columns.items()})
    return path, PlantedPattern(("outlier" if kind == "spell" else kind,), (by, *source_columns), names)


def _convert_to_dates(days):
    return [START + timedelta(int(day)) for day in days]


def _sample_groups(rng, name, count, row_count):
    return np.array(
        [f"{name} {chr(65 + index % 26)}{'x' * (index // 26)}" for index in rng.integers(0, count, row_count)]
    )
