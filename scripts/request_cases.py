"""Load request cases, and judge a chart definition against a case's expected rows without drawing it.

A case is a JSON line with `data` (files beside the case file), `turns` and `expect`. `expect` may hold `status`,
`rows` (alternative tables, with labels first and the measure last), `histogram`, `marks` and `reply` (patterns).
"""

import json
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any

import chartchat
from chartchat.chart.definition import ChartDefinition
from chartchat.data.dataset import Dataset
from chartchat.errors import ChartChatError
from chartchat.query.nodes import Query, TimePart
from chartchat.query.periods import format_time_part
from chartchat.query.resolve import resolve_query

_MAX_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Case:
    id: str
    paths: tuple[Path, ...]
    turns: list[str]
    expect: dict[str, Any]
    directory: Path

    @property
    def dataset(self) -> Dataset:
        return _open_dataset(self.paths)

    @property
    def expects_question(self) -> bool:
        return "needs_input" in self.expect.get("status", ()) and "done" not in self.expect["status"]


@cache
def _open_dataset(paths: tuple[Path, ...]) -> Dataset:
    return chartchat.open(*paths).dataset


def load_cases(path: Path) -> list[Case]:
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        Case(
            record["id"],
            tuple((path.parent / name).resolve() for name in record["data"]),
            record["turns"],
            record["expect"],
            path.parent,
        )
        for record in records
    ]


def _normalize_cell(value: object) -> float | str | None:
    text = str(value).strip()
    if text in ("", "None", "nan"):
        return None
    try:
        return float(f"{float(text) * (1 + 1e-9):.5g}")
    except ValueError:
        return text.casefold()


def _list_drawn_tables(definition: ChartDefinition, rows: list[tuple[Any, ...]]) -> list[list[tuple[Any, ...]]]:
    """Return the tables that a chart of `rows` shows: each measure alone, all of them as series, and any medians."""
    count = len(definition.query.dimensions)
    if definition.encoding.kind in ("scatter", "bubble") and len(definition.query.measures) > 1:
        return [
            [(*row[:count], row[count + first], row[count + 1 - first]) for row in rows if None not in row[count:]]
            for first in (0, 1)
        ]
    if definition.encoding.kind == "box":
        groups = defaultdict(list)
        for row in rows:
            groups[row[:count]] += [row[-1]] * (row[-1] is not None)
        return [[(*key, statistics.median(values)) for key, values in groups.items() if values]]
    series = [
        [(*row[:count], row[index]) for row in rows] for index in range(count, count + len(definition.query.measures))
    ]
    return [[row for table in series for row in table]]


def _matches_table(drawn: list[tuple[Any, ...]], expected: list[list[Any]]) -> bool:
    expected_rows = Counter(tuple(map(_normalize_cell, row)) for row in expected if _normalize_cell(row[-1]))
    drawn_rows = [tuple(map(_normalize_cell, row)) for row in drawn if _normalize_cell(row[-1])]
    if not drawn_rows or len(drawn_rows) != expected_rows.total():
        return False
    label_indices = permutations(range(len(drawn_rows[0]) - 1), len(expected[0]) - 1)
    return any(
        Counter((*(row[i] for i in indices), row[-1]) for row in drawn_rows) == expected_rows
        for indices in label_indices
    )


def _format_answer(query: Query, rows: list[tuple[Any, ...]]) -> str:
    """Return the labels and numbers that a reply would state, each number at several precisions."""
    parts = []
    for row in rows if len(rows) <= 8 else rows[:1]:
        for index, value in enumerate(row):
            dimension = query.dimensions[index] if index < len(query.dimensions) else None
            if isinstance(dimension, TimePart) and value is not None:
                parts.append(format_time_part(value, dimension.part))
            elif isinstance(value, date):
                parts += [value.isoformat(), f"{value.day} {value:%b %Y}", f"{value:%B %Y}"]
            elif isinstance(value, int | float):
                parts += [
                    f"{value:.{digits}f}%"
                    for digits in (0, 1, 2, 3)
                    if digits or abs(value) >= 10 or value == int(value)
                ]
            else:
                parts.append(str(value))
    return " ; ".join(parts)


def is_expected_result(case: Case, definition: ChartDefinition, is_answer: bool) -> bool:
    """Return whether `definition` computes what `case` expects. Raise ChartChatError if it cannot be run."""
    expect, query, kind = case.expect, definition.query, definition.encoding.kind
    if ("answered" if is_answer else "done") not in expect.get("status", ["done"]):
        return False
    if (
        "marks" in expect
        and (expect["marks"] == ["symbol"]) != (kind in ("scatter", "bubble"))
        and "symbol" not in expect["marks"][1:]
    ):
        return False
    rows = resolve_query(query, case.dataset).run(_MAX_ROWS).rows
    if "histogram" in expect:
        return (
            len(query.dimensions) == 1
            and sum(row[-1] or 0 for row in rows) == expect["histogram"]["count"]
            and len(rows) <= 60
            and not isinstance(rows[0][0], str)
        )
    if "rows" in expect:
        tables = (
            json.loads((case.directory / item).read_text()) if isinstance(item, str) else item
            for item in expect["rows"] + expect.get("also", {}).get("rows", [])
        )
        drawn = _list_drawn_tables(definition, rows)
        return any(_matches_table(table, expected) for expected in tables for table in drawn)
    return all(re.search(pattern, _format_answer(query, rows), re.IGNORECASE) for pattern in expect.get("reply", ()))


def is_right(case: Case, definition: ChartDefinition, is_answer: bool) -> bool:
    try:
        return is_expected_result(case, definition, is_answer)
    except ChartChatError:
        return False
