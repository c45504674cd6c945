"""Vega-Lite predicates as Vega expressions, with every date in UTC."""

import json
import re
from datetime import datetime
from typing import Any

from chartchat.chart.pushdown import time_units
from chartchat.chart.pushdown.terms import UnsupportedError
from chartchat.chart.pushdown.time_units import MILLISECONDS_PER_DAY, TimeUnit

_OPERATORS = {"equal": "===", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
# Weighted by these, the parts of a time add up to a number that sorts as the time does.
_WEIGHTS = {
    "year": 372 * MILLISECONDS_PER_DAY,
    "quarter": 93 * MILLISECONDS_PER_DAY,
    "month": 31 * MILLISECONDS_PER_DAY,
    "date": MILLISECONDS_PER_DAY,
    "day": MILLISECONDS_PER_DAY,
}
_WEIGHTS |= {"hours": 3_600_000, "minutes": 60_000, "seconds": 1000, "milliseconds": 1}


def format_datum_access(name: str) -> str:
    return f"datum[{json.dumps(name)}]"


def build_position_test(longitude: str, latitude: str) -> str:
    """Return an expression that holds if the fields `longitude` and `latitude` are a position on Earth."""
    x, y = map(format_datum_access, (longitude, latitude))
    return f"isValid({x}) && isValid({y}) && {x} >= -180 && {x} <= 360 && abs({y}) <= 90"


def unescape_field(field: str) -> str:
    """Return the field name in the reference `field`, without its backslash escapes."""
    return re.sub(r"\\(.)", r"\1", field)


def predicate_to_expression(predicate: Any) -> str:
    """Return `predicate` as one expression. Raise UnsupportedError for a selection."""
    if isinstance(predicate, str):
        return predicate
    if "not" in predicate:
        return f"!({predicate_to_expression(predicate['not'])})"
    for connective, operator in (("and", " && "), ("or", " || ")):
        if connective in predicate:
            return operator.join(
                f"({predicate_to_expression(inner)})" for inner in predicate[connective]
            ) or json.dumps(connective == "and")
    if "field" not in predicate:
        raise UnsupportedError
    return _compile_field_predicate(predicate)


def normalize_predicate(predicate: Any) -> Any:
    """The predicate with each test of a date, which Vega-Lite would make in local time, as an expression.

    Vega-Lite's `valid` holds for numbers only. Here it means "not missing" for text and dates too.
    """
    if not isinstance(predicate, dict):
        return predicate
    if "field" in predicate and (_is_temporal_predicate(predicate) or "valid" in predicate):
        return _compile_field_predicate(predicate)
    inner = {
        connective: [normalize_predicate(part) for part in predicate[connective]]
        for connective in ("and", "or")
        if connective in predicate
    }
    return predicate | inner | ({"not": normalize_predicate(predicate["not"])} if "not" in predicate else {})


def build_index_expression(field: str, unit: TimeUnit | None, values: list[Any]) -> str:
    """Return an expression for the index of a time in `values`, or `len(values)` if it is absent."""
    operand, items = _compile_temporal_operands(format_datum_access(unescape_field(field)), unit, values)
    index = f"indexof([{', '.join(items)}], {operand})"
    return f"{index} < 0 ? {len(values)} : {index}"


def _get_operands(predicate: dict[str, Any]) -> list[Any]:
    operands: Any = next((predicate[key] for key in ("oneOf", "range", *_OPERATORS) if key in predicate), [])
    if "range" in predicate and isinstance(operands, dict):
        return [{"expr": f"({operands['expr']})[{end}]"} for end in (0, 1)]
    return operands if isinstance(operands, list) else [operands]


def _is_temporal_predicate(predicate: dict[str, Any]) -> bool:
    return "timeUnit" in predicate or any(map(time_units.is_datetime_object, _get_operands(predicate)))


def _compile_field_predicate(predicate: dict[str, Any]) -> str:
    operand, values = format_datum_access(unescape_field(predicate["field"])), _get_operands(predicate)
    if "valid" in predicate:
        return (
            f"{'' if predicate['valid'] else '!'}(isValid({operand}) && (!isNumber({operand}) || isFinite({operand})))"
        )
    if _is_temporal_predicate(predicate):
        unit = time_units.parse_time_unit(predicate["timeUnit"]) if "timeUnit" in predicate else None
        operand, texts = _compile_temporal_operands(operand, unit, values)
    else:
        texts = [f"({value['expr']})" if isinstance(value, dict) else json.dumps(value) for value in values]
    if "oneOf" in predicate:
        return f"indexof([{', '.join(texts)}], {operand}) !== -1"
    if "range" in predicate:
        if all(type(value) in (int, float) for value in values) and not _is_temporal_predicate(predicate):
            return f"inrange({operand}, [{', '.join(texts)}])"
        bounds = zip((">=", "<="), texts, values, strict=True)
        return (
            " && ".join(f"{operand} {operator} {text}" for operator, text, value in bounds if value is not None)
            or "true"
        )
    return next(f"{operand} {operator} {texts[0]}" for key, operator in _OPERATORS.items() if key in predicate)


def _compile_temporal_operands(operand: str, unit: TimeUnit | None, values: list[Any]) -> tuple[str, list[str]]:
    """Return numeric expressions, on one scale, for `operand` and for each of `values`."""
    datetimes = [time_units.parse_datetime(value, unit) for value in values]
    parts = [] if unit is None or unit.binned else [part for part in unit.parts if part in _WEIGHTS]
    parts = [part for part in parts if (part, True) not in (("quarter", "month" in parts), ("day", "date" in parts))]
    if parts and not any(map(_is_expr, values)):
        return _compile_date_part_keys(operand, parts, datetimes)
    if parts:
        part_expressions = {part: f"utc{part}({operand})" for part in parts}
        month = part_expressions.get(
            "month", f"3 * {part_expressions['quarter']} - 3" if "quarter" in part_expressions else "0"
        )
        day = part_expressions.get("date", f"{part_expressions['day']} + 1" if "day" in part_expressions else "1")
        clock = ", ".join(part_expressions.get(part, "0") for part in time_units.PARTS[-4:])
        operand = f"utc({part_expressions.get('year', time_units.BASE_YEAR)}, {month}, {day}, {clock})"
    texts = [
        str(time_units.convert_to_epoch_ms(time))
        if time
        else f"time({value['expr'] if _is_expr(value) else json.dumps(value)})"
        for value, time in zip(values, datetimes, strict=True)
    ]
    return f"time({operand})", texts


def _is_expr(value: Any) -> bool:
    return isinstance(value, dict) and "expr" in value


def _compile_date_part_keys(operand: str, parts: list[str], datetimes: list[datetime | None]) -> tuple[str, list[str]]:
    """Return sortable keys such as `utcyear(d) * 12 + utcmonth(d)`, which are cheaper in SQL than truncation."""
    min_weight = _WEIGHTS[parts[-1]]
    terms = [
        f"utc{part}({operand})" + (f" * {_WEIGHTS[part] // min_weight}" if part != parts[-1] else "") for part in parts
    ]
    # Vega counts dates and quarters from 1, and gives a period with no year the base year.
    offset = sum(_WEIGHTS[part] for part in parts if part in ("date", "quarter"))
    offset -= 0 if "year" in parts else time_units.BASE_YEAR * _WEIGHTS["year"]

    def compute_key(time: datetime) -> str:
        days = (time.year * 12 + time.month - 1) * 31 + time.day - 1
        quotient, remainder = divmod(
            days * MILLISECONDS_PER_DAY + time_units.convert_to_epoch_ms(time) % MILLISECONDS_PER_DAY + offset,
            min_weight,
        )
        return str(quotient + 0.5 if remainder else quotient)

    return " + ".join(terms), [compute_key(time) if time else "NaN" for time in datetimes]
