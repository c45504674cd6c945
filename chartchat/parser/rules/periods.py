"""Rules for dates and times. A PERIOD is a predicate on the TIME placeholder, and a DATE is a date column."""

from chartchat.parser.compose import Scored, rule, with_features
from chartchat.parser.lexicon import is_function_word
from chartchat.parser.literals import format_date
from chartchat.parser.phrases import TIME, ParseContext, Phrase, Quantity
from chartchat.parser.schema import ColumnInfo
from chartchat.query.nodes import (
    AbsolutePeriod,
    And,
    ColumnRef,
    Comparison,
    Constant,
    Expression,
    InPeriod,
    InSet,
    Or,
    Predicate,
    RelativePeriod,
    TimePart,
    TimePartName,
    substitute_node,
)
from chartchat.query.periods import SECONDS_PER_UNIT, get_index_range, make_absolute_period, parse_period

_CYCLE_LENGTHS = {"month_of_year": 12, "weekday": 7}


def make_period(first: str | None, last: str | None) -> InPeriod:
    return InPeriod(TIME, AbsolutePeriod(first, last))


def _make_cycle(part: TimePartName, values: list[int] | range) -> InSet:
    return InSet(TimePart(TIME, part), tuple(values))


def _get_latest_date(context: ParseContext) -> str:
    column = context.schema.time_column
    return str(column.column.high) if column and column.is_date else f"{column.column.high if column else 2000}-12-31"


def _get_latest_year(context: ParseContext, month: int, day: int = 1) -> int:
    """Return the last year in which the data reaches `month` and `day`."""
    latest = _get_latest_date(context)
    return (
        int(latest.partition("-")[0]) - (latest.partition("-")[2] < f"{month:02}-{day:02}")
        if latest[0].isdigit()
        else 2000
    )


def get_absolute_period(context: ParseContext, period: Predicate, year: str | None = None) -> AbsolutePeriod | None:
    """Return `period` as dates. Months with no year are placed in `year`, or else at their latest occurrence."""
    match period:
        case InPeriod(_, AbsolutePeriod() as absolute):
            return absolute
        case InSet(TimePart(_, "month_of_year"), (int(first), *_) as months):
            last = int(months[-1])
            last_year = int(year or _get_latest_year(context, first) + (last < first))
            return AbsolutePeriod(f"{last_year - (last < first)}-{first:02}", f"{last_year}-{last:02}")
    return None


@rule("DATE", "COLUMN")
def read_date_column(column: ColumnInfo) -> ColumnRef | None:
    return column.reference if column.is_time else None


@rule("TIME_COLUMN", "DATE", "by DATE", weight=-0.3)
def select_time_column(date: ColumnRef) -> ColumnRef:
    return date


@rule("PERIOD", "YEAR", "UNIT YEAR", weight=0.5)
def read_year(context: ParseContext, year: int, unit: str = "year") -> Scored | None:
    if unit != "year":
        return None
    years = [
        int(str(bound)[:4])
        for info in context.schema.time_columns
        for bound in (info.column.low, info.column.high)
        if bound and str(bound)[:4].isdigit()
    ]
    is_near = bool(years) and min(years) - 10 <= int(year) <= max(years) + 10
    return with_features(make_period(str(year), str(year)), period_outside_data=not is_near)


@rule("PERIOD", "MONTH")
def read_month(context: ParseContext, month: str) -> Scored | None:
    is_modal_verb = month == "5" and "May" not in context.request
    return with_features(_make_cycle("month_of_year", [int(month)]), period_modal_verb=is_modal_verb)


@rule("PERIOD", "MONTH_RANGE")
def read_month_range(month_range: str) -> InSet:
    first, last = map(int, month_range.split())
    return _make_cycle("month_of_year", [(month - 1) % 12 + 1 for month in range(first, last + 1)])


@rule("PERIOD", "SEASON", weight=-1.5)
def read_season(season: str) -> InSet:
    return read_month_range(season)


@rule("PERIOD", "WEEKDAYS")
def read_weekdays(weekdays: str) -> InSet:
    return _make_cycle("weekday", [int(day) for day in weekdays.split()])


@rule("PERIOD", "PERIOD of|,|'in? YEAR", "YEAR PERIOD", weight=2.0)
def place_months_in_year(context: ParseContext, period: Predicate, year: int) -> InPeriod | None:
    absolute = get_absolute_period(context, period, str(year)) if isinstance(period, InSet) else None
    if not isinstance(period, InSet) or not absolute or not absolute.first or not absolute.last:
        return None
    first, last = parse_period(absolute.first)[0], parse_period(absolute.last)[0]
    is_contiguous = last - first + 1 == len(period.values)
    return InPeriod(TIME, make_absolute_period(get_index_range(first, last, "month"))) if is_contiguous else None


@rule("MONTH_PERIOD", "MONTH YEAR?")
def read_range_end(month: str, year: int | None = None) -> Predicate:
    """The end of a range such as "Jan-Mar 2024", whose hyphen is no token."""
    text = f"{year}-{int(month):02}"
    return make_period(text, text) if year else _make_cycle("month_of_year", [int(month)])


@rule("PERIOD", "MONTH DAY", "DAY of? MONTH", "MONTH DAY ,? YEAR", "DAY of? MONTH ,? YEAR", weight=1.5)
def read_day(context: ParseContext, month: str, day: int, year: int | None = None) -> InPeriod | None:
    text = format_date(year or _get_latest_year(context, int(month), day), int(month), day)
    return make_period(text, text) if text else None


@rule("PERIOD", "last NUMBER? UNIT", weight=1.0)
def read_recent_period(last: str, unit: str, number: Quantity | None = None) -> InPeriod | None:
    if unit not in SECONDS_PER_UNIT or (number and not (number.is_count and number.value < 1e4)):
        return None
    if number or last in ("latest", "most", "final") or unit == "day":
        return InPeriod(TIME, RelativePeriod(unit, int(number.value) if number else 1))
    if last in ("past", "trailing") and unit == "year":
        return InPeriod(TIME, RelativePeriod("month", 12))
    return InPeriod(TIME, RelativePeriod(unit, complete=True))


@rule("PERIOD", "this UNIT", weight=0.9)
def read_current_period(this: str, unit: str) -> InPeriod | None:
    return InPeriod(TIME, RelativePeriod(unit)) if unit in SECONDS_PER_UNIT and this != "last" else None


@rule("PERIOD", "latest", weight=-1.0)
def read_latest_date(context: ParseContext) -> InPeriod | None:
    column = context.schema.time_column
    if not column or not context.schema.is_panel:
        return None
    return InPeriod(TIME, RelativePeriod("day" if column.column.grain in ("time", None) else column.column.grain))


@rule("PERIOD", "TO_DATE", weight=0.5)
def read_period_to_date(to_date: str) -> InPeriod:
    return InPeriod(TIME, RelativePeriod(to_date, to_date=True))  # type: ignore[arg-type]


@rule("PERIOD", "same UNIT last 'year", "same period|time last 'year", weight=2.0)
def read_period_year_earlier(unit: str = "year") -> InPeriod | None:
    if unit == "year":
        return InPeriod(TIME, RelativePeriod("year", offset=1, to_date=True))
    offset = {"quarter": 4, "month": 12, "week": 52}.get(unit)
    return InPeriod(TIME, RelativePeriod(unit, offset=offset, complete=True)) if offset else None  # type: ignore[arg-type]


@rule(
    "PERIOD",
    "between first:PERIOD and|to second:PERIOD",
    "first:PERIOD link:to second:PERIOD",
    "first:MONTH second:MONTH_PERIOD",
    weight=1.0,
)
def join_period_range(context: ParseContext, first: Predicate | str, second: Predicate) -> Predicate | None:
    first = _make_cycle("month_of_year", [int(first)]) if isinstance(first, str) else first
    if isinstance(first, InSet) and isinstance(second, InSet):
        if not isinstance(first.operand, TimePart) or first.operand != second.operand:
            return None
        start, length = int(first.values[0]), _CYCLE_LENGTHS.get(first.operand.part, 24)
        steps = range((int(second.values[-1]) - start) % length + 1)
        return _make_cycle(first.operand.part, [(start + step - 1) % length + 1 for step in steps])
    end = get_absolute_period(context, second)
    start_period = get_absolute_period(context, first, end.last[:4]) if end and end.last else None
    if not (end and end.last and start_period and start_period.first and start_period.last and end.first):
        return None
    start_text = start_period.first
    if isinstance(first, InSet) and start_text > end.last:
        start_text = f"{int(start_text[:4]) - 1}{start_text[4:]}"
    return make_period(start_text, end.last) if start_text[:4] <= end.last[:4] else None


@rule("PERIOD", "first:PERIOD ,|and|or second:PERIOD", "first:PERIOD , and|or second:PERIOD", weight=0.3)
def join_period_list(first: Predicate, second: Predicate) -> Predicate | None:
    if isinstance(first, InSet) and isinstance(second, InSet) and first.operand == second.operand:
        return InSet(first.operand, tuple(dict.fromkeys(first.values + second.values)))
    if isinstance(first, InPeriod) and isinstance(second, InPeriod | Or):
        return Or((first, *(second.operands if isinstance(second, Or) else (second,))))
    return None


@rule("PERIOD", "COMPARE PERIOD", "PERIOD compare:ONWARD", "from PERIOD compare:ONWARD", weight=1.0)
def open_period(context: ParseContext, compare: str, period: Predicate) -> InPeriod | None:
    absolute = get_absolute_period(context, period)
    if not absolute or not absolute.first or not absolute.last or compare == "=":
        return None
    if (
        {"over", "within", "above"} & {token.text for token in context.tokens}
        and not {"after", "since", "before", "until"} & {token.text for token in context.tokens}
        and compare in (">", "<=")
    ):
        return None  # "over 2024" and "within 2024" mean during it
    index, unit = parse_period(absolute.first if compare in ("<", ">=") else absolute.last)
    index += {">": 1, "<": -1}.get(compare, 0)
    bound = make_absolute_period(get_index_range(index, index, unit))
    return make_period(bound.first, None) if compare[0] == ">" else make_period(None, bound.last)


@rule("PERIOD", "from PERIOD on", weight=1.0)
def open_period_onward(context: ParseContext, children: tuple[Phrase, ...], period: Predicate) -> InPeriod | None:
    is_final = context.get_word(children[-1].end) in ("", ",", ".", "?", "by")
    return open_period(context, ">=", period) if is_final else None


@rule("PERIOD", "as_of PERIOD", "'by PERIOD", weight=0.3)
def read_period_end(
    context: ParseContext, children: tuple[Phrase, ...], period: Predicate, as_of: str = ""
) -> InPeriod | None:
    """A table of period totals is read at the date, and a table of events up to it."""
    absolute = get_absolute_period(context, period)
    is_modifier = not as_of and not is_function_word(context.get_word(children[-1].end) or ".")  # "by 2015 sales"
    if not absolute or absolute.first != absolute.last or is_modifier:
        return None
    return InPeriod(TIME, absolute) if context.schema.is_panel else make_period(None, absolute.last)


@rule("CLOCK", "NAMED_HOUR")
def read_named_hour(named_hour: str) -> int:
    return 60 * int(named_hour)


def compare_clock_time(operator: str, minutes: int) -> Predicate:
    """Return the times of day from `minutes` on if `operator` is ">" or ">=", and else those before it."""
    is_whole_hour = minutes % 60 == 0
    part = TimePart(TIME, "hour_of_day" if is_whole_hour else "minute_of_day")
    return Comparison(part, ">=" if operator[0] == ">" else "<", Constant(minutes // 60 if is_whole_hour else minutes))


@rule("PERIOD", "COMPARE CLOCK", "CLOCK compare:ONWARD", weight=1.0)
def open_clock_range(compare: str, clock: int) -> Predicate | None:
    return None if compare == "=" else compare_clock_time(compare, clock)


@rule("PERIOD", "between first:CLOCK and|to second:CLOCK", "first:CLOCK to second:CLOCK", weight=1.5)
def join_clock_range(first: int, second: int) -> Predicate:
    bounds = compare_clock_time(">=", first), compare_clock_time("<", second or 1440)
    return And(bounds) if first < (second or 1440) else Or(bounds)


@rule("PERIOD", "DAY_PART", weight=-0.5)
def read_day_part(day_part: str) -> Predicate:
    first, second = (60 * int(hour) for hour in day_part.split())
    return join_clock_range(first, second)


@rule("CONDITION", "PERIOD")
def filter_by_period(period: Predicate) -> Predicate:
    return period


@rule("CONDITION", "DATE is|in? PERIOD", weight=0.7)
def filter_date_by_period(date: Expression, period: Predicate) -> Predicate:
    return substitute_node(period, TIME, date)
