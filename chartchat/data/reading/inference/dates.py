"""Parse dates, months, quarters and timestamps, in Python for inference and in SQL for conversion."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from itertools import pairwise

from chartchat.data.engine import quote_literal
from chartchat.data.names import split_words, strip_accents
from chartchat.data.ordinals import MONTHS
from chartchat.data.reading.inference.value_format import ColumnHints, ValueFormat, build_match_sql
from chartchat.data.reading.notes import Note
from chartchat.data.table import Assumption, TimeGrain

# These patterns run on lower-case, unaccented text in Python and in DuckDB, so they keep to the syntax of both.
_N, _Y, _ANY_Y, _NAME = "([0-9]{1,2})", "([12][0-9]{3})", "([0-9]{4}|[0-9]{2})", "([a-z]{3,10})[.]?"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"(?:(?:t|,? +| at )([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:[.][0-9]+)?))? ?(am|pm)?)?"
_ZONE = " ?(z|utc|gmt|(?:utc|gmt)?[-+][0-9]{2}(?::?[0-9]{2})?)?"
_SUFFIX = (
    r"(?: (?:as of|as at|as on|effective|eff[.]?|posted|settled|value date|valuta) .*"
    r"| ?\([^()]{1,30}\)| ?[*†]+| [a-z]{1,2}[sd]?t)"
)
_TIME_PARTS = ("hour", "minute", "second", "half", "zone")
_CENTURY_PIVOT = 50
_DATE_WORDS = re.compile(r"\w*date|\w*datum|day|dt|fecha|dob|month|period|time|timestamp|created|updated|at|yyyymm\w*")
_PAST_WORDS = re.compile(
    r"\w*birth\w*|dob|born|bday|geb\w*|naissance|nacimiento|nascita|nascimento|death|died|hired?|join\w*|found\w+"
    r"|established|built|since|incorporat\w+|enrol\w+|married"
)
_FUTURE_WORDS = re.compile(r"matur\w+|expir\w+|due|until|retire\w*|redemption")
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class DatePattern:
    pattern: str
    order: str  # its capture groups, of y, m, d and q; empty if the column decides
    grain: TimeGrain = "day"

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern + (f"{_TIME}{_ZONE}{_SUFFIX}?" if self.grain == "day" else ""))


_ISO = DatePattern(f"([0-9]{{4}})[-/.]{_N}[-/.]{_N}", "ymd")
_PATTERNS = (
    _ISO,
    DatePattern(f"{_WEEKDAY}{_N}[-/]{_N}[-/]{_ANY_Y}", ""),
    DatePattern(f"{_N}[.] ?{_N}[.] ?([0-9]{{4}})", ""),
    DatePattern("([0-9]{2})[.]([0-9]{2})[.]([0-9]{2})", ""),
    DatePattern(f"{_WEEKDAY}{_N}(?:st|nd|rd|th|[.])?(?:[-/ ]| de )?{_NAME}(?:[-/ ]|, | de )?{_ANY_Y}", "dmy"),
    DatePattern(f"{_WEEKDAY}{_NAME}[-/ ]+{_N}(?:st|nd|rd|th)?(?:[-/ ]|, ?){_ANY_Y}", "mdy"),
    DatePattern(f"{_Y}[-/ ]{_NAME}[-/ ]{_N}", "ymd"),
    DatePattern(f"{_Y}年{_N}月{_N}日", "ymd"),
    DatePattern(f"{_Y}(?:[-/]|[- ]?m){_N}", "ym", "month"),
    DatePattern(f"{_Y}[- ]{_NAME}", "ym", "month"),
    DatePattern(f"{_NAME}(?:[-/ ]|, )?{_Y}", "my", "month"),
    DatePattern(f"{_NAME}(?:-| ?')([0-9]{{2}})", "my", "month"),
    DatePattern(f"{_N}[-/]{_Y}", "my", "month"),
    DatePattern(f"{_Y}[-/ ]?[qk]([1-4])", "yq", "quarter"),
    DatePattern(f"q([1-4])[-/ ]?'?{_ANY_Y}", "qy", "quarter"),
)
# Plain digits are dates only under a header that says so.
_COMPACT = (DatePattern(f"{_Y}([0-9]{{2}})([0-9]{{2}})", "ymd"), DatePattern(f"{_Y}([0-9]{{2}})", "ym", "month"))
_EPOCH_FORMATS = (
    ("[2-5][0-9]{4}", "date", "DATE '1899-12-30' + {}::INT", "spreadsheet day numbers"),
    (
        "[2-5][0-9]{4}(?:[.][0-9]+)?",
        "datetime",
        "make_timestamp(round(({}::DOUBLE - 25569) * 86400)::BIGINT * 1000000)",
        "spreadsheet day numbers",
    ),
    ("1[0-9]{9}", "datetime", "make_timestamp({}::BIGINT * 1000000)", "seconds since 1970, in UTC"),
    ("1[0-9]{12}", "datetime", "make_timestamp({}::BIGINT * 1000)", "milliseconds since 1970, in UTC"),
)


@dataclass(frozen=True)
class ParsedDate:
    pattern: DatePattern
    dates_by_order: dict[str, date]  # only the orders that give a valid date
    has_time: bool
    zone: str
    has_two_digit_year: bool
    has_suffix: bool  # a remark such as `as of 01/15/2024` follows the date


@lru_cache(maxsize=1 << 14)
def parse_date(text: str, date_patterns: tuple[DatePattern, ...] = _PATTERNS) -> ParsedDate | None:
    """Parse the trimmed cell `text` with the first of `date_patterns` that fits, or return None."""
    if not 5 <= len(text) <= 72 or not re.search("[0-9]{2}", text):
        return None
    normalized = strip_accents(text.lower())
    for date_pattern in date_patterns:
        if not (match := date_pattern.regex.fullmatch(normalized)):
            continue
        orders = [date_pattern.order] if date_pattern.order else list(_ORDER_NAMES)
        days = {order: day for order in orders if (day := _build_date(dict(zip(order, match.groups(), strict=False))))}
        hour, minute, _, _, zone = match.groups()[3:] or (None,) * 5
        if days and int(hour or 0) <= 24 and int(minute or 0) < 60:
            has_two_digit_year = all(len(part) < 4 or not part.isdigit() for part in match.groups("")[:3])
            has_suffix = date_pattern.grain == "day" and bool(normalized[match.end(match.lastindex or 0) :].strip())
            return ParsedDate(date_pattern, days, hour is not None, zone or "", has_two_digit_year, has_suffix)
    return None


def _build_date(parts: dict[str, str]) -> date | None:
    year, month = parts["y"], parts.get("m") or str(int(parts["q"]) * 3 - 2)
    if len(year) == 1:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < _CENTURY_PIVOT else 1900
    try:
        return date(century + int(year), MONTHS.get(month) or int(month), int(parts.get("d", 1)))
    except ValueError:
        return None


def infer_format(cells: Collection[str], hints: ColumnHints) -> ValueFormat | None:
    """Return the date format of the trimmed `cells`, or None if none is a date."""
    parsed_dates = {cell: parsed for cell in cells if (parsed := parse_date(cell))}
    if not parsed_dates and (hints.overrides.kind == "time" or is_date_name(hints.name)):
        parsed_dates = {cell: parsed for cell in cells if (parsed := parse_date(cell, _COMPACT))}
        if len(parsed_dates) < len(cells):
            return _infer_epoch_format(cells, hints)
    if not parsed_dates or are_year_spans(cells):
        return None
    grains = {parsed.pattern.grain for parsed in parsed_dates.values()}
    if len(grains) > 1 and "day" not in grains:
        return None
    grain = "day" if "day" in grains else grains.pop()
    parsed_dates = {cell: parsed for cell, parsed in parsed_dates.items() if parsed.pattern.grain == grain}
    unordered_dates = {cell: parsed for cell, parsed in parsed_dates.items() if not parsed.pattern.order}
    order, order_format = _infer_date_order(unordered_dates, hints)
    parsed_dates = {
        cell: parsed for cell, parsed in parsed_dates.items() if parsed.pattern.order or order in parsed.dates_by_order
    }
    has_time = any(parsed.has_time for parsed in parsed_dates.values())
    short_dates = [p.dates_by_order[p.pattern.order or order] for p in parsed_dates.values() if p.has_two_digit_year]
    last_year = _select_last_year(short_dates, hints.name)
    return replace(
        order_format,
        type="datetime" if has_time else "date",
        sql=_build_sql(parsed_dates.values(), order, hints, last_year, only_ambiguous=order_format.is_guess),
        parsed_cells=frozenset(parsed_dates),
        grain=None if grain == "day" else grain,
        notes=(*order_format.notes, *_build_notes(parsed_dates, short_dates, last_year)),
    )


def is_date_name(name: str) -> bool:
    words = split_words(name)
    return bool(words) and (words[0] == "date" or bool(_DATE_WORDS.fullmatch(words[-1])))


def are_year_spans(cells: Collection[str]) -> bool:
    """Return whether every YYYY-NN in `cells` is a span of consecutive years, such as 2010-11, rather than a month."""
    pairs = [match for cell in cells if (match := re.fullmatch(r"(\d{4})[-/](\d\d)", cell))]
    return bool(pairs) and all((int(pair[1]) + 1) % 100 == int(pair[2]) for pair in pairs)


def _infer_epoch_format(cells: Collection[str], hints: ColumnHints) -> ValueFormat | None:
    last = "".join(split_words(hints.name)[-1:])
    for pattern, column_type, sql, description in _EPOCH_FORMATS:
        # A time or a month of 30000 is more likely an amount than a day.
        plausible = (
            "1970" in description or hints.overrides.kind == "time" or last not in ("time", "day", "month", "period")
        )
        if plausible and all(re.fullmatch(pattern, cell) for cell in cells):
            return ValueFormat(
                "date" if column_type == "date" else "datetime",
                f"CASE WHEN {build_match_sql(hints.trimmed_sql, pattern)} THEN {sql.format(hints.trimmed_sql)} END",
                frozenset(cells),
                notes=(f"read as {description}.",),
            )
    return None


def _infer_date_order(parsed_dates: dict[str, ParsedDate], hints: ColumnHints) -> tuple[str, ValueFormat]:
    """Return the day/month order of `parsed_dates`, and a ValueFormat that holds only its notes or question."""
    base_format = ValueFormat("date", "")
    match_counts = {
        order: sum(order in parsed.dates_by_order for parsed in parsed_dates.values()) for order in _ORDER_NAMES
    }
    best = max(match_counts, key=match_counts.__getitem__)
    override = hints.overrides.date_order
    if override and (
        match_counts[override] == match_counts[best] or (match_counts[override] and hints.overrides.column)
    ):
        return override, base_format
    ambiguous = [
        cell
        for cell, parsed in parsed_dates.items()
        if len({parsed.dates_by_order.get(o) for o in ("dmy", "mdy")} - {None}) > 1
    ]
    if not ambiguous or best == "ymd":
        return best, replace(
            base_format, confirmed_convention=best if match_counts["dmy"] != match_counts["mdy"] else None
        )
    proven_orders = {
        fit.pop() for parsed in parsed_dates.values() if len(fit := parsed.dates_by_order.keys() & {"dmy", "mdy"}) == 1
    }
    if len(proven_orders) == 1:
        return best, replace(base_format, confirmed_convention=best)
    if proven_orders and override:
        return override, base_format
    if not proven_orders and (likely := _guess_date_order(parsed_dates, hints)):
        note = f"read {_ORDER_NAMES[likely]}, so {ambiguous[0]} is {_format_date(parsed_dates[ambiguous[0]], likely)}."
        return likely, replace(
            base_format,
            notes=(note if hints.confirmed_conventions & {likely} else Assumption(kind="date_order", text=note),),
        )
    first, second = (_format_date(parsed_dates[ambiguous[0]], order) for order in ("dmy", "mdy"))
    question = (
        f"In {hints.name}, is {ambiguous[0]} {first} or {second}? Say 'dates are day first' or 'dates are month first'."
    )
    return best, replace(base_format, question=question, is_guess=not proven_orders)


def _guess_date_order(parsed_dates: dict[str, ParsedDate], hints: ColumnHints) -> str | None:
    if len(confirmed_orders := hints.confirmed_conventions & {"dmy", "mdy"}) == 1:
        return next(iter(confirmed_orders))
    if all(re.match(r"\d+\.", cell) for cell in parsed_dates):
        return "dmy"
    # The first of each month for years on end is a monthly series, and not the first days of each January.
    for order in ("dmy", "mdy"):
        days = [parsed.dates_by_order[order] for parsed in parsed_dates.values() if order in parsed.dates_by_order]
        if {day.day for day in days} == {1} and len({day.year for day in days}) > 1 and len(days) > 4:
            return order
    return None


def _format_date(parsed: ParsedDate, order: str) -> str:
    day = parsed.dates_by_order[order]
    return f"{day.day} {day:%B %Y}"


def _select_last_year(short_dates: list[date], name: str) -> int:
    """Return the latest year that a two-digit year can mean in the column `name`, whose `short_dates` use the pivot."""
    today, words = date.today(), split_words(name)
    if any(map(_PAST_WORDS.fullmatch, words)):
        is_birth = not any(word.startswith(("hire", "join", "enrol")) for word in words)  # a start date may be planned
        is_later_this_year = any(day.year == today.year and day > today for day in short_dates)
        return today.year - is_later_this_year if is_birth else today.year + 1
    if any(map(_FUTURE_WORDS.fullmatch, words)):
        return 2079
    # 44, 48, 62 and 85 are one run across the pivot. With 99 and 01, the run would be across the century.
    years = sorted({day.year % 100 for day in short_dates})
    if years and years[0] < _CENTURY_PIVOT <= years[-1]:
        gaps = {earlier: later - earlier for earlier, later in pairwise([*years, years[0] + 100])}
        if gaps[max(year for year in years if year < _CENTURY_PIVOT)] < max(gaps.values()):
            return today.year
    return 1999 + _CENTURY_PIVOT


def _build_notes(parsed_dates: dict[str, ParsedDate], short_dates: list[date], last_year: int) -> list[Note]:
    notes: list[Note] = []
    zones = {parsed.zone for parsed in parsed_dates.values()}
    if len(zones) > 1:
        notes.append(Assumption(kind="time_zone", text="times in several zones were converted to UTC."))
    elif zones != {""}:
        notes.append(f"times are as written, in the zone {zones.pop().upper().replace('Z', 'UTC')}.")
    if short_dates:
        text = f"two-digit years were read as {last_year - 99} to {last_year}."
        is_obvious = all(1980 <= day.year <= min(date.today().year + 5, last_year) for day in short_dates)
        notes.append(text if is_obvious else Assumption(kind="century", text=text))
    if example := next((cell for cell, parsed in parsed_dates.items() if parsed.has_suffix), None):
        notes.append(
            Assumption(kind="date_suffix", text=f"only the leading date was read in cells such as {example!r}.")
        )
    return notes


def _build_sql(
    parsed_dates: Collection[ParsedDate], order: str, hints: ColumnHints, last_year: int, only_ambiguous: bool
) -> str:
    date_patterns = [
        date_pattern
        for date_pattern in (*_PATTERNS, *_COMPACT)
        if any(parsed.pattern is date_pattern for parsed in parsed_dates)
    ]
    has_time, zones = any(parsed.has_time for parsed in parsed_dates), {parsed.zone for parsed in parsed_dates}
    field, text = hints.field, f"strip_accents(lower({hints.trimmed_sql}))"
    expressions = [] if only_ambiguous else _build_fast_path_sql(field, date_patterns, order, has_time, zones)
    for date_pattern in date_patterns:
        parts = [*(date_pattern.order or order), *(_TIME_PARTS if date_pattern.grain == "day" else ())]
        value = _build_value_sql(parts, has_time, zones, last_year)
        if only_ambiguous and not date_pattern.order:
            value = f"CASE WHEN TRY_CAST(p.d AS INT) <= 12 THEN {value} END"
        parsed = f"regexp_extract({text}, {quote_literal(f'^{date_pattern.regex.pattern}$')}, {parts})"
        expressions.append(f"list_transform([{parsed}], lambda p: {value})[1]")
    return f"COALESCE({', '.join(expressions)})"


def _build_fast_path_sql(
    field: str, date_patterns: list[DatePattern], order: str, has_time: bool, zones: set[str]
) -> list[str]:
    """Return expressions that parse the common formats with DuckDB's casts, which are much faster than regex groups."""
    expressions = []
    if _ISO in date_patterns and not has_time:
        expressions.append(
            f"CASE WHEN strlen({field}) = 10 AND {field} LIKE '____-__-__' THEN TRY_CAST({field} AS DATE) END"
        )
    elif _ISO in date_patterns and zones in ({""}, {"z"}):
        pattern = "[0-9]{4}-[0-9-]{5}[T ][0-9:.]+" + "".join(zones).upper()
        expressions.append(f"CASE WHEN {build_match_sql(field, pattern)} THEN TRY_CAST({field} AS TIMESTAMP) END")
    if order != "ymd" and zones == {""} and any(not date_pattern.order for date_pattern in date_patterns):
        times = ("", " %H:%M", " %H:%M:%S") if has_time else ("",)
        formats = [f"%{order[0]}{separator}%{order[1]}{separator}%Y{time}" for separator in "/.-" for time in times]
        parsed = f"try_strptime({field}, {formats})::{'TIMESTAMP' if has_time else 'DATE'}"
        expressions.append(f"CASE WHEN regexp_matches({field}, '^[0-9]+[-/.][0-9]+[-/.][0-9]{{4}}') THEN {parsed} END")
    return expressions


def _build_value_sql(parts: list[str], has_time: bool, zones: set[str], last_year: int) -> str:
    """Return SQL for the date or timestamp in `p`, a struct with the fields `parts`."""
    century = f"CASE WHEN strlen(p.y) = 4 THEN 0 WHEN p.y::INT <= {last_year - 2000} THEN 2000 ELSE 1900 END"
    month = "p.q::INT * 3 - 2" if "q" in parts else f"COALESCE(TRY_CAST(p.m AS INT), (MAP {MONTHS})[p.m])"
    day = f"make_date({century} + p.y::INT, {month}, {'p.d::INT' if 'd' in parts else 1})"
    if "hour" not in parts:
        return f"TRY({day})"
    if not has_time:
        return f"CASE WHEN p.hour = '' THEN TRY({day}) END"
    hour = "CASE p.half WHEN '' THEN p.hour::INT ELSE p.hour::INT % 12 + 12 * (p.half = 'pm')::INT END"
    seconds = f"CASE p.hour WHEN '' THEN 0 ELSE ({hour}) * 3600 + p.minute::INT * 60 + ('0' || p.second)::DOUBLE END"
    timestamp = f"{day}::TIMESTAMP + to_microseconds((({seconds}) * 1e6)::BIGINT)"
    if len(zones) == 1:
        return f"CASE WHEN p.zone = {quote_literal(next(iter(zones)))} THEN TRY({timestamp}) END"
    digits = "rpad(regexp_replace(p.zone, '[^0-9]', '', 'g'), 4, '0')"
    minutes = f"({digits}[1:2]::INT * 60 + {digits}[3:4]::INT) * CASE WHEN contains(p.zone, '-') THEN -1 ELSE 1 END"
    return f"TRY({timestamp} - to_minutes({minutes}))"
