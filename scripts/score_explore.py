"""Count explore's false positives on noise tables, and its recall of planted patterns."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import chartchat
from support import findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=int, default=200, help="table count for each kind of noise")
    parser.add_argument("--planted", type=int, default=12, help="table count for each kind of finding")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["CHARTCHAT_HOME"] = directory
        missed_count, summaries = 0, []
        for write_table in (
            findings.write_noise_table,
            findings.write_autocorrelated_table,
            findings.write_random_walk_table,
        ):
            false_positive_count, name = (
                0,
                write_table.__name__.removeprefix("write_").removesuffix("_table").replace("_", " "),
            )
            for seed in range(options.seed, options.seed + options.noise):
                results = chartchat.open(write_table(Path(directory, f"{name} {seed}.csv"), seed)).explore()
                if claims := [finding.headline for finding in results if finding.kind != "overview"]:
                    false_positive_count += 1
                    print(f"{name} {seed}: {' '.join(claims)}", flush=True)
            summaries.append(f"{false_positive_count} of {options.noise} {name} tables got a claim.")
        for kind in findings.KINDS:
            for seed in range(options.seed, options.seed + options.planted):
                path, expected = findings.write_planted_table(Path(directory, f"{kind}{seed}.csv"), kind, seed)
                if not expected.is_among(results := chartchat.open(path).explore()):
                    missed_count += 1
                    print(
                        f"{kind} {seed}: missed {expected.columns}: "
                        f"{[finding.headline for finding in results]} {results.dropped}"
                    )
    planted_count = options.planted * len(findings.KINDS)
    print(*summaries, f"{planted_count - missed_count} of {planted_count} planted patterns were found.", sep="\n")


if __name__ == "__main__":
    main()
