"""Time the first open of inputs with unusual shapes, each at two sizes that are ten times apart."""

import json
import random

import openpyxl
from bench_open import CHARTCHAT_SCRIPT, DUCKDB_SCRIPT, measure_script
from measure import CACHE_DIRECTORY, BenchmarkResult

DUCKDB_JSON_SCRIPT = DUCKDB_SCRIPT.replace("read_csv", "read_json")
REFUSAL_SCRIPT = CHARTCHAT_SCRIPT.replace(
    "    rows = chartchat.open(sys.argv[1]).tables[0].row_count",
    "    try: rows = chartchat.open(sys.argv[1])\n"
    "    except chartchat.ChartChatError as error: rows = 'limit' in str(error)",
)


def get_path(name):
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    return CACHE_DIRECTORY / name


def generate_sparse_workbook(last_row):
    workbook = openpyxl.Workbook()
    for row in (["Town", "Units"], ["Ayr", 5], ["Ely", 7], ["Rye", 9]):
        workbook.active.append(row)
    workbook.active[f"Z{last_row}"] = "x"
    workbook.save(path := get_path("sparse.xlsx"))
    return path


def generate_wide_csv(column_count):
    generator = random.Random(1)
    lines = [",".join(["name", *(f"metric_{index}" for index in range(column_count - 1))])]
    for row in range(200):
        lines.append(",".join([f"row {row}", *(f"{generator.uniform(0, 100):.2f}" for _ in range(column_count - 1))]))
    (path := get_path("wide.csv")).write_text("\n".join(lines) + "\n")
    return path


def generate_json(record_count, is_nested):
    generator, records = random.Random(1), []
    for index in range(record_count):
        customer = {"name": f"Customer {index % 5000}", "region": generator.choice(["North", "South", "East"])}
        amounts = {"units": generator.randint(1, 9), "revenue": round(generator.uniform(1, 500), 2)}
        record = {"id": index, "date": f"2024-{index % 12 + 1:02}-{index % 28 + 1:02}"}
        records.append(record | ({"customer": customer, "amounts": amounts} if is_nested else customer | amounts))
    (path := get_path("records.json")).write_text(
        json.dumps(records) if is_nested else "\n".join(map(json.dumps, records))
    )
    return path


def generate_oversized_json(size):
    """Return a sparse file of `size` bytes that starts like a JSON document."""
    with (path := get_path("oversized.json")).open("w") as file:
        file.write('[{"units": 1},')
        file.truncate(size)
    return path


def generate_long_label_csv(length):
    (path := get_path("label.csv")).write_text(f"Town,Units\nAyr,1\n{'word ' * (length // 5)},2\nEly,5\n")
    return path


def run_benchmarks():
    for last_row in (104_857, 1_048_576):
        seconds, memory, _ = measure_script(CHARTCHAT_SCRIPT, generate_sparse_workbook(last_row), 3)
        target = {"target": "0.5 s, 200 MB", "is_target_met": seconds < 0.5 and memory < 200}
        yield BenchmarkResult(
            "Open a workbook with a stray cell", "API", f"Z{last_row}", seconds, megabytes=memory, **target
        )
    for column_count in (200, 2000):
        seconds, memory, _ = measure_script(CHARTCHAT_SCRIPT, generate_wide_csv(column_count), 200)
        target = {"target": "2 s", "is_target_met": seconds < 2}
        yield BenchmarkResult(
            "Open 200 wide rows", "API", f"{column_count:,} columns", seconds, megabytes=memory, **target
        )
    for feature, is_nested in (("Open JSON Lines", False), ("Open nested JSON", True)):
        for record_count in (200_000, 2_000_000):
            path = generate_json(record_count, is_nested)
            peer_seconds = measure_script(DUCKDB_JSON_SCRIPT, path, record_count)[0]
            seconds, memory, _ = measure_script(CHARTCHAT_SCRIPT, path, record_count)
            is_met, size = seconds <= 2 * peer_seconds, f"{record_count:,} records"
            yield BenchmarkResult(
                feature, "API", size, seconds, "DuckDB copy", peer_seconds, "2 times the peer", is_met, memory
            )
    for size in (510_000_000, 5_100_000_000):
        seconds, memory, _ = measure_script(REFUSAL_SCRIPT, path := generate_oversized_json(size), True)
        path.unlink()
        target = {"target": "before reading it", "is_target_met": memory < 200}
        yield BenchmarkResult(
            "Refuse a JSON document", "API", f"{size // 10**6:,} MB", seconds, megabytes=memory, **target
        )
    short_seconds = measure_script(CHARTCHAT_SCRIPT, generate_long_label_csv(10), 3)[0]
    for length in (500_000, 5_000_000):
        seconds, memory, _ = measure_script(CHARTCHAT_SCRIPT, generate_long_label_csv(length), 3)
        size = f"{length:,} characters"
        yield BenchmarkResult(
            "Open a file with one long label", "API", size, seconds, "a short label", short_seconds, megabytes=memory
        )
