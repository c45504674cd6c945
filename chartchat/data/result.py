"""Engine-independent query results, and their cache."""

import math
import sys
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from chartchat import cancel

type Row = tuple[Any, ...]
BATCH_ROWS = 2048
_PRIMITIVE_TYPES = {int, str, bool, date, type(None)}


@dataclass(frozen=True)
class Result:
    """Values are int, finite float, str, bool, date, naive datetime or None. `truncated` is set if rows were
    omitted.
    """

    columns: tuple[str, ...]
    rows: list[Row]
    sql: str
    truncated: bool = False


def collect_result(columns: Sequence[str], source: Iterable[Row], sql: str, limit: int | None) -> Result:
    """Read up to `limit` rows of `source`, and one more to determine `truncated`."""
    limited_rows = islice(source, None if limit is None else limit + 1)
    rows: list[Row] = []
    while batch := list(islice(limited_rows, BATCH_ROWS)):
        cancel.raise_if_cancelled()
        rows += zip(*map(_normalize_column, zip(*batch, strict=True)), strict=True)
    return Result(tuple(columns), rows[:limit], sql, limit is not None and len(rows) > limit)


def _normalize_column(values: Sequence[Any]) -> Sequence[Any]:
    types = set(map(type, values))
    if types <= _PRIMITIVE_TYPES or (types == {float} and math.isfinite(sum(values))):
        return values
    return [_normalize_value(value) for value in values]


def _normalize_value(value: Any) -> Any:
    if type(value) in _PRIMITIVE_TYPES:
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    return str(value)


class ResultCache:
    """A thread-safe LRU cache of results with a capacity in bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity_bytes = capacity
        self._size_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Result, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Result | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return _copy_result(self._entries[key][0])

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size_bytes = 0

    def put(self, key: Hashable, result: Result) -> None:
        size = _estimate_size_bytes(result)
        with self._lock:
            if key in self._entries or size > self._capacity_bytes // 4:
                return
            self._entries[key] = (_copy_result(result), size)
            self._size_bytes += size
            while self._size_bytes > self._capacity_bytes:
                self._size_bytes -= self._entries.popitem(last=False)[1][1]


def _copy_result(result: Result) -> Result:
    """Return `result` with its own row list, because callers may sort it in place."""
    return Result(result.columns, list(result.rows), result.sql, result.truncated)


def _estimate_size_bytes(result: Result) -> int:
    step = len(result.rows) // 100 + 1
    sampled = sum(sys.getsizeof(row) + sum(map(sys.getsizeof, row)) for row in result.rows[::step])
    return 1000 + 2 * len(result.sql) + sampled * step
