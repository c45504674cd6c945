"""Vega-Lite's time units and date-time values. A stored date has no zone, and is taken as UTC throughout."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlglot import exp

from chartchat.chart.pushdown.terms import (
    SQL,
    Term,
    UnsupportedError,
    build_binary,
    build_call,
    build_cast,
    build_literal,
)

EPOCH = datetime(1970, 1, 1)
MILLISECONDS_PER_DAY = 86_400_000  # milliseconds
BASE_YEAR = 2012  # where Vega puts a period with no year: a leap year that starts on a Sunday
PARTS = ("year", "quarter", "month", "week", "day", "dayofyear", "date", "hours", "minutes", "seconds", "milliseconds")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
DAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")

_PART = re.compile("|".join(sorted(PARTS, key=len, reverse=True)))
_CLOCK = {"hours": "hour", "minutes": "minute", "seconds": "second"}
_FUNCTIONS = {"year": "year", "quarter": "quarter", "month": "month", "date": "day", "day": "dayofweek", **_CLOCK}
_FUNCTIONS |= {"dayofyear": "dayofyear"}
_LENGTHS = {"quarter": (3, "month"), "week": (7, "day"), "date": (1, "day"), "dayofyear": (1, "day")}
_TEXT_FORMATS = (
    "%Y",
    "%Y-%m",
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %Y",
    "%B %Y",
)


@dataclass(frozen=True)
class TimeUnit:
    """If `binned`, the field already holds the start of each period. With no `parts`, Vega derives them from
    `maxbins`.
    """

    parts: tuple[str, ...]
    step: int = 1
    binned: bool = False


def parse_time_unit(time_unit: str | dict[str, Any]) -> TimeUnit:
    options: dict[str, Any] = {"unit": time_unit} if isinstance(time_unit, str) else time_unit
    name = options.get("unit", "")
    matches = _PART.findall(name)
    binned = name.startswith("binned") or bool(options.get("binned"))
    return TimeUnit(tuple(part for part in PARTS if part in matches), options.get("step", 1), binned)


def is_datetime_object(value: Any) -> bool:
    """Return whether `value` is a Vega-Lite DateTime, such as {"year": 2024, "month": "Mar"}."""
    return isinstance(value, dict) and bool(value.keys() & PARTS) and value.keys() <= {*PARTS, "utc"}


def parse_datetime(value: Any, unit: TimeUnit | None = None) -> datetime | None:
    """Return the time that `value` denotes in a filter, domain or sort, or None if it cannot be parsed."""
    single = unit.parts[0] if unit and len(unit.parts) == 1 else None
    try:
        if is_datetime_object(value):
            return _parse_datetime_object(value)
        if isinstance(value, str):
            return parse_datetime_text(value) or (_parse_datetime_object({single: value}) if single else None)
        if type(value) in (int, float):
            return (
                _parse_datetime_object({single: value}) if single and value < 10_000 else convert_from_epoch_ms(value)
            )
    except ValueError, OverflowError:
        pass
    return None


def parse_datetime_text(text: str) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC).replace(tzinfo=None) if parsed.tzinfo else parsed
    except ValueError:
        pass
    for layout in (day + clock for day in _TEXT_FORMATS for clock in ("", " %H:%M", " %H:%M:%S")):
        try:
            return datetime.strptime(text.replace(",", ""), layout)
        except ValueError:
            continue
    return None


def build_datetime(year: int, month: int = 0, day: int = 1, *clock: float) -> datetime:
    """As JavaScript's Date.UTC: months count from 0, and a part that is too large carries over."""
    spans = dict(zip(("hours", "minutes", "seconds", "milliseconds"), clock, strict=False))
    return datetime(year + month // 12, month % 12 + 1, 1) + timedelta(days=day - 1, **spans)


def convert_from_epoch_ms(count: float) -> datetime:
    return EPOCH + timedelta(milliseconds=count)


def convert_to_epoch_ms(time: datetime) -> int:
    return (time - EPOCH) // timedelta(milliseconds=1)


def _parse_datetime_object(parts: dict[str, Any]) -> datetime:
    month = (
        _parse_named_number(parts["month"], MONTHS, 1) - 1
        if "month" in parts
        else (int(parts.get("quarter", 1)) - 1) * 3
    )
    weekday = _parse_named_number(parts["day"], DAYS, 0) % 7 if parts.keys() - {"utc"} == {"day"} else 0
    clock = (int(parts.get(name, 0)) for name in PARTS[-4:])
    return build_datetime(int(parts.get("year", BASE_YEAR)), month, int(parts.get("date", weekday + 1)), *clock)


def _parse_named_number(value: Any, names: tuple[str, ...], first: int) -> int:
    return names.index(value[:3].title()) + first if isinstance(value, str) and not value.isdigit() else int(value)


def compile_date_part(time: Term, name: str) -> SQL:
    """Return the part `name` of `time`. Months and quarters count from 1, and weekdays from 0 on Sunday."""
    if name not in _FUNCTIONS or not time.is_time:
        raise UnsupportedError
    return build_call(_FUNCTIONS[name], build_cast(time.sql, "TIMESTAMP") if name in _CLOCK else time.sql)


def compile_period_start(time: Term, unit: TimeUnit) -> Term:
    """Return the start of the period of `unit` that contains `time`."""
    parts = unit.parts
    if not (time.is_time and parts):
        raise UnsupportedError
    day = time.sql if time.type == "date" else build_cast(time.sql, "DATE")
    if unit.step == 1 and parts == ("year", "week"):
        return Term(
            build_binary(exp.Sub, day, build_cast(compile_date_part(time, "day"), "INT")), "date", time.null_kind
        )
    if unit.step == 1 and parts == ("year", "month", "date"):
        return Term(day, "date", time.null_kind)
    if "dayofyear" in parts or ("day" in parts and not set(parts) <= {"day", *_CLOCK}):
        raise UnsupportedError
    # Grouping by the parts is several times faster than grouping by a truncated date.
    grouping = tuple(compile_date_part(time, name) for name in parts)
    values = dict(zip(parts, grouping, strict=True))
    if unit.step > 1:
        values[parts[-1]] = _floor_to_step(grouping[-1], unit.step, int(parts[-1] in ("quarter", "month", "date")))
    start = _compile_date(values)
    for name in (name for name in _CLOCK if name in values):
        start = build_binary(
            exp.Add,
            build_cast(start, "TIMESTAMP"),
            build_binary(exp.Mul, values[name], _build_interval(1, _CLOCK[name])),
        )
    return Term(start, "datetime" if values.keys() & _CLOCK else "date", time.null_kind, grouping)


def compile_period_end(start: Term, unit: TimeUnit) -> Term:
    last = unit.parts[-1]
    count, name = _LENGTHS.get(last, (1, _CLOCK.get(last, last)))
    end = build_binary(exp.Add, start.sql, _build_interval(count * unit.step, name))
    return Term(build_cast(end, "DATE") if start.type == "date" else end, start.type, start.null_kind, start.grouping)


def _compile_date(values: dict[str, SQL]) -> SQL:
    month, day = values.get("month", build_literal(1)), values.get("date", build_literal(1))
    if "quarter" in values and "month" not in values:
        month = build_binary(exp.Sub, build_binary(exp.Mul, values["quarter"], 3), 2)
    if "day" in values:
        day = build_binary(exp.Add, values["day"], 1)
    return build_call("make_date", values.get("year", build_literal(BASE_YEAR)), month, day)


def _floor_to_step(value: SQL, step: int, first: int) -> SQL:
    return build_binary(exp.Sub, value, build_binary(exp.Mod, build_binary(exp.Sub, value, first), step))


def _build_interval(count: int, name: str) -> SQL:
    return exp.Interval(this=exp.Literal.string(str(count)), unit=exp.var(name.upper()))
