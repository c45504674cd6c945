"""The time that `builtin` takes to plan a request, on the sample and on a table of 400 columns."""

import csv
import random
import statistics
from functools import partial
from itertools import product

from measure import CACHE_DIRECTORY, BenchmarkResult, measure_median_seconds

import chartchat
from chartchat.agent.builtin import plan_request
from chartchat.sample import SALES

REQUESTS = [
    "total revenue by region",
    "monthly revenue for West in 2024",
    "top 3 products in each region by profit",
    "what percent of revenue comes from the West?",
    "average daily revenue by channel, excluding wholesale",
    "Could you show the number of orders with profit over 50 by region, sorted from high to low?",
    "revenue by warehouse",
]
QUALIFIERS = "gross net planned actual domestic foreign early late north south prior peak base total new old".split()  # noqa: SIM905
NOUNS = "revenue cost profit margin tax fee units hours weight volume score rate count balance price".split()  # noqa: SIM905


def generate_wide_file(column_count):
    """Return the path of the sample with numeric columns of similar names added, up to `column_count`."""
    path, rng = CACHE_DIRECTORY / f"wide-{column_count}.csv", random.Random(0)
    with SALES.open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    names = [" ".join(words) for words in product(("east", "central"), QUALIFIERS, NOUNS)][: column_count - len(header)]
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header + names, *(row + [rng.randint(0, 999) for _ in names] for row in rows)])
    return path


def run_benchmarks():
    for path, limit in ((SALES, 0.03), (generate_wide_file(400), 0.2)):
        dataset = chartchat.open(path).dataset
        seconds = statistics.median(
            measure_median_seconds(partial(plan_request, text, dataset, None)) for text in REQUESTS
        )
        size = f"{len(dataset.tables[0].columns)} columns"
        target = f"under {limit * 1000:.0f} ms"
        yield BenchmarkResult("Parse a request", "builtin", size, seconds, target=target, is_target_met=seconds < limit)
