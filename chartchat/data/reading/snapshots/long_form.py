"""Unpivot a table whose periods are columns into its long form."""

import re
from pathlib import Path

from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.names import strip_accents
from chartchat.data.ordinals import MONTHS
from chartchat.data.reading.grid import Heading
from chartchat.data.reading.inference import dates
from chartchat.data.reading.inference.cells import is_null_marker
from chartchat.data.reading.raw_table import RawTable, build_parquet_relation
from chartchat.data.table import Column, Table

_YEAR = r"(?:18|19|20|21)\d\d"
_SPAN = rf"(?:FY ?)?{_YEAR}[-/–]\d\d(?:\d\d)?|FY ?\d\d(?:\d\d)?"
_NUMBERED = re.compile(r"(\D*)(\d+)")
_INDICATOR = re.compile(r"(?:indicator|series|measure|metric|variable)(?: name)?", re.IGNORECASE)
_KEY_FIELDS = ("kind", "grain", "order", "question", "name_from_cells", "wholes", "assumptions")
_PERIOD_NAMES = {"year": "Year", "quarter": "Quarter", "month": "Month", "day": "Date"}

type Series = dict[str, dict[str, Column]]  # by what is measured, then by period


def build_long_form(table: Table, title_measure: Heading) -> RawTable | None:
    """Return `table` with one row per row and period and one column per measure, or None. Empty cells give no row."""
    detected = _group_period_columns(table)
    if detected is None:
        return None
    grain, series = detected
    periods = list(dict.fromkeys(period for columns in series.values() for period in columns))
    keys = [column for column in table.columns if column.kind != "measure" and column.id != table.level]
    keys = [column for column in keys if not column.name.endswith("(unread)") and not _is_blank_period(column)]
    # A corner cell that says Year names the header row, and not the labels under it.
    period = _PERIOD_NAMES[grain]
    names = ["Category" if key.name == period and key.kind == "category" else key.name for key in keys]
    long_form = RawTable(
        f"{table.title} (long)", [Heading(name) for name in (*names, "Period" if period in names else period)], ""
    )
    select = [quote_identifier(column.id) for column in keys]
    long_form.types = {index: column.type for index, column in enumerate(keys)}
    select.append(f"unnest([{', '.join(map(quote_literal, periods))}])")
    if not all(re.fullmatch(_YEAR, period) or (grain != "year" and dates.parse_date(period)) for period in periods):
        long_form.types[len(keys)], long_form.orders[len(keys)] = "text", tuple(periods)
    for stem, columns in series.items():
        units = {column.unit for column in columns.values()} - {None}
        long_form.types[len(select)] = "integer" if {c.type for c in columns.values()} == {"integer"} else "number"
        name = stem or _get_indicator_name(keys) or title_measure.name
        name = "Value" if not name or name in (heading.name for heading in long_form.headings) else name
        # A title may be reworded in next month's file, and the charts must still find their column.
        if not stem and not any(column.id == "value" for column in keys) and len(series) == 1:
            long_form.ids[len(select)] = "value"
        unit = units.pop() if len(units) == 1 else None if stem or units else title_measure.unit
        long_form.headings.append(Heading(name, unit, is_from_cells=_is_name_from_cells(name, stem, columns)))
        select.append(
            f"unnest([{', '.join(quote_identifier(columns[p].id) if p in columns else 'NULL' for p in periods)}])"
        )
    present = " OR ".join(f"c{index} IS NOT NULL" for index in range(len(keys) + 1, len(select)))
    if table.level:
        long_form.types[len(select)], long_form.has_level_column = "integer", True
        long_form.headings.append(Heading(table.column(table.level).name))
        select.append(quote_identifier(table.level))
    fields = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(select))
    long_form.relation = (
        f"(FROM (SELECT {fields} FROM {build_parquet_relation(Path(table.path or ''))}) WHERE {present})"
    )
    long_form.notes.append(f"The long form of {table.name}: one row for each of its rows and {len(periods)} periods.")
    return long_form


def copy_column_metadata(long: Table, wide: Table) -> Table:
    """Return `long` with the kinds, orders, questions and assumptions of `wide` and its columns."""
    keys = {column.name: column for column in wide.columns if column.kind != "measure"}
    measures = [column for column in wide.columns if column.kind == "measure" and _split_period_name(column.name)]
    by_kind = {assumption.kind: assumption for column in reversed(measures) for assumption in column.assumptions}
    measure_update = {
        "question": next((column.question for column in measures if column.question), None),
        "assumptions": tuple(by_kind.values()),
    }
    columns = []
    for column in long.columns:
        if (key := keys.get(column.name)) and key.type == column.type:
            columns.append(column.model_copy(update={name: getattr(key, name) for name in _KEY_FIELDS}))
        else:
            columns.append(column.model_copy(update=measure_update) if column.kind == "measure" else column)
    inherited = {name: getattr(wide, name) for name in ("name_from_cells", "assumptions", "part_of")}
    return long.model_copy(update={"columns": tuple(columns), "long_of": wide.name, **inherited})


def _is_name_from_cells(name: str, stem: str, columns: dict[str, Column]) -> bool:
    """Without a `stem` from the header, `name` is from a title or an indicator column."""
    return any(column.name_from_cells for column in columns.values()) if stem else name != "Value"


def _get_indicator_name(keys: list[Column]) -> str:
    """Return the constant value of a column such as `Series name` among `keys`, or ""."""
    named = (key for key in keys if _INDICATOR.fullmatch(key.name) and key.distinct == 1 and key.type == "text")
    return next((str(key.values[0]) for key in named), "")


def _is_blank_period(column: Column) -> bool:
    """Return whether `column` is named for a period and holds only null markers or footnote flags."""
    flags = (is_null_marker(text) or (len(text) < 3 and text.isalpha()) for text in map(str, column.values))
    return bool(_split_period_name(re.sub(r" \(\d+\)$", "", column.name))) and all(flags)


def _group_period_columns(table: Table) -> tuple[str, Series] | None:
    """Return the most common period grain in the measure names of `table`, and those columns by measure and period."""
    by_grain: dict[str, Series] = {}
    # metric_1998 is not a year beside metric_7.
    numbered = (_NUMBERED.fullmatch(column.name) for column in table.columns)
    counter_stems = {
        match[1]
        for match in numbered
        if match and not re.fullmatch(_YEAR, match[2]) and (match[1] or len(match[2]) > 2)
    }
    for column in table.columns:
        if (match := _NUMBERED.fullmatch(column.name)) and match[1] in counter_stems:
            continue
        if column.kind == "measure" and (parts := _split_period_name(column.name)):
            stem, period, grain = parts
            by_grain.setdefault(grain, {}).setdefault(stem, {})[period] = column
    if not by_grain:
        return None
    grain = max(by_grain, key=lambda grain: max(map(len, by_grain[grain].values())))
    # Among other months, 2011-12 is December.
    for stem, columns in by_grain.get("year", {}).items() if grain == "month" else ():
        by_grain[grain].get(stem, {}).update({period: c for period, c in columns.items() if dates.parse_date(period)})
    longest = max(by_grain[grain].values(), key=len)
    series = {stem: columns for stem, columns in by_grain[grain].items() if len(columns.keys() & longest.keys()) > 1}
    return (grain, series) if series else None


def _split_period_name(name: str) -> tuple[str, str, str] | None:
    """Split a column `name` such as `Sales / 2020`, `2023 votes` or `Jan` into measure, period and grain."""
    name = re.sub(
        r" \[YR\d+\]$|(?<=\d) ?(?:\*+|\([a-zA-Z]\)|\[[a-z]\]|\[note \d+\]|[eprEPR年¹²³⁴⁵⁶⁷⁸⁹]| \d/)$", "", name
    )
    parts = name.split(" / ")
    if len(parts) > 1 and (grain := _get_period_grain(joined := " ".join(parts[:2]))):
        return " / ".join(parts[2:]), joined, grain
    for index, part in enumerate(parts):
        if grain := _get_period_grain(part):
            return " / ".join(parts[:index] + parts[index + 1 :]), part, grain
    period = rf"{_YEAR}(?:[-_ ]?Q[1-4])?|Q[1-4](?: {_YEAR})?|[A-Za-z]{{3,9}}(?: {_YEAR})?"
    for pattern in (
        rf"(?P<period>{period})[ _]+(?P<stem>\D+)",
        rf"(?P<stem>\D*?)(?:[ _(]+|(?=\d))(?P<period>{period})\)?",
    ):
        if (match := re.fullmatch(pattern, name)) and (grain := _get_period_grain(match["period"])):
            return match["stem"] if len(match["stem"]) > 2 else "", match["period"], grain
    return None


def _get_period_grain(text: str) -> str | None:
    if re.fullmatch(_YEAR, text) or (
        re.fullmatch(_SPAN, text) and (dates.are_year_spans([text]) or not dates.parse_date(text))
    ):
        return "year"
    if parsed := dates.parse_date(text):
        return None if parsed.has_suffix else parsed.pattern.grain
    if re.fullmatch(r"(?i)(?:q|qtr ?|quarter )[1-4]", text):
        return "quarter"
    return "month" if strip_accents(text.lower()).rstrip(".") in MONTHS else None
