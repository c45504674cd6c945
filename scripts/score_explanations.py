"""Count the planted drivers that an explanation names first, and the drivers that it names where none was planted."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import chartchat
from support.drivers import DRIVER_KINDS, write_driver_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="how many tables with a driver, and how many without")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    counts: Counter[str | None] = Counter()
    failures: Counter[str | None] = Counter()
    for seed in range(options.seed, options.seed + options.tables):
        for kind in (DRIVER_KINDS[seed % len(DRIVER_KINDS)], None):
            with tempfile.TemporaryDirectory() as directory:
                os.environ["CHARTCHAT_HOME"] = directory
                case = write_driver_table(Path(directory, "orders.parquet"), kind, seed)
                explanation = case.explain(chartchat.open(case.path).dataset)
            counts[kind] += 1
            if not case.is_named_first(explanation) if kind else explanation.drivers:
                failures[kind] += 1
                print(f"{kind} {seed} ({case.measure}, {case.expected}): {explanation.text}", flush=True)
    for kind in DRIVER_KINDS:
        print(f"{kind}: the first driver named is right in {counts[kind] - failures[kind]} of {counts[kind]} tables.")
    print(f"none: a driver is named in {failures[None]} of {counts[None]} tables.")


if __name__ == "__main__":
    main()
