"""Print benchmark results as a Markdown table: `run.py [NAME...]` calls `run_benchmarks` in each `bench_NAME.py`."""

import importlib
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path


def format_result(result):
    peer = (
        f"{result.peer}: {result.peer_seconds:.3f} s ({result.peer_seconds / result.seconds:.2f}×)"
        if result.peer_seconds
        else ""
    )
    memory = f"{result.megabytes:.0f} MB" if result.megabytes else ""
    verdict = {True: ": met", False: ": **missed**", None: ""}[result.is_target_met]
    cells = [
        result.feature,
        result.interface,
        result.size,
        f"{result.seconds:.3f} s",
        memory,
        peer,
        result.target + verdict,
    ]
    return "| " + " | ".join(cells) + " |"


def run_benchmark(name):
    with tempfile.TemporaryDirectory() as store_directory:
        os.environ["CHARTCHAT_HOME"] = store_directory
        for result in importlib.import_module(f"bench_{name}").run_benchmarks():
            print(format_result(result), flush=True)


def main():
    all_names = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    print("| Feature | Through | Size | Time | Memory | Peer (its time ÷ ours) | Target |\n" + "|---" * 7 + "|")
    sys.stdout.flush()
    for name in sys.argv[1:] or all_names:
        # A child's peak memory starts from its parent's, so each benchmark starts from this small process.
        child = multiprocessing.get_context("spawn").Process(target=run_benchmark, args=(name,))
        child.start()
        child.join()
        if child.exitcode:
            sys.exit(f"The benchmark {name} failed.")


if __name__ == "__main__":
    main()
