"""Calendar arithmetic. Each period of a unit has an integer index, and the next period has the next index."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from chartchat.errors import InvalidRequestError
from chartchat.query.nodes import AbsolutePeriod, Offset, RelativePeriod, TimePartName, TimeUnit

MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS_PER_UNIT: dict[TimeUnit, int] = {"decade": 120, "year": 12, "quarter": 3, "month": 1}
_SECONDS_PER_MEAN_MONTH = 2_629_800
SECONDS_PER_UNIT: dict[TimeUnit, int] = {
    **{unit: months * _SECONDS_PER_MEAN_MONTH for unit, months in MONTHS_PER_UNIT.items()},
    "week": 604_800, "iso_week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1,
}  # fmt: skip
_PERIOD_TEXT = re.compile(r"(\d{4})(?:-?Q([1-4])|-(\d\d?)(?:-(\d\d?)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d))?)?)?)?)?", re.I)
_UNITS_BY_PRECISION: tuple[TimeUnit, ...] = ("year", "month", "day", "hour", "minute", "second")
_ISO_LENGTHS: dict[TimeUnit, int] = dict(zip(_UNITS_BY_PRECISION, (4, 7, 10, 13, 16, 19), strict=True))
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True)
class TimeRange:
    """The half-open interval from `start` to `end`."""

    start: datetime
    end: datetime

    def get_first_index(self, unit: TimeUnit) -> int:
        return get_period_index(self.start, unit)

    def get_last_index(self, unit: TimeUnit) -> int:
        return get_period_index(self.end - _SECOND, unit)

    def intersect(self, other: TimeRange) -> TimeRange:
        return TimeRange(max(self.start, other.start), min(self.end, other.end))

    @property
    def is_bounded(self) -> bool:
        return datetime.min < self.start and self.end < datetime.max

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()


def to_datetime(value: date | int | float | str) -> datetime:
    """Return the start of `value`: a date, ISO text, or a year as a number."""
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    return datetime(min(max(int(value), 1), 9998), 1, 1)


def get_epoch(unit: TimeUnit) -> datetime:
    """Return the start of period 0 of a `unit` of fixed length."""
    return datetime(1970, 1, {"week": 4, "iso_week": 5}.get(unit, 1))


def get_period_index(moment: date | int, unit: TimeUnit) -> int:
    exact = to_datetime(moment)
    if unit in MONTHS_PER_UNIT:
        return (exact.year * 12 + exact.month - 1) // MONTHS_PER_UNIT[unit]
    return (exact - get_epoch(unit)) // timedelta(seconds=SECONDS_PER_UNIT[unit])


def get_period_start(index: int, unit: TimeUnit) -> datetime:
    """Return the start of period `index`, clamped to the years 1 to 9999."""
    try:
        if unit in MONTHS_PER_UNIT:
            year, month = divmod(index * MONTHS_PER_UNIT[unit], 12)
            return datetime(year, month + 1, 1)
        return get_epoch(unit) + timedelta(seconds=index * SECONDS_PER_UNIT[unit])
    except OverflowError, ValueError:
        return datetime.max if index > get_period_index(2000, unit) else datetime.min


def shift_datetime(moment: datetime, offset: Offset) -> datetime:
    """Return `moment` moved by `offset`. A day that the target month lacks becomes its last day."""
    if offset.unit not in MONTHS_PER_UNIT:
        return moment + timedelta(seconds=offset.count * SECONDS_PER_UNIT[offset.unit])
    index = get_period_index(moment, "month") + offset.count * MONTHS_PER_UNIT[offset.unit]
    start, last_day = get_period_start(index, "month"), get_period_start(index + 1, "month") - timedelta(days=1)
    return moment.replace(year=start.year, month=start.month, day=min(moment.day, last_day.day))


def parse_period(text: str) -> tuple[int, TimeUnit]:
    """Return the index and unit of a period written as in AbsolutePeriod."""
    if match := _PERIOD_TEXT.fullmatch(text.strip()):
        year, quarter, *rest = match.groups()
        if quarter:
            return int(year) * 4 + int(quarter) - 1, "quarter"
        parts = [int(part) for part in rest if part]
        month, day, hour, minute, second = parts + [1, 1, 0, 0, 0][len(parts) :]
        unit = _UNITS_BY_PRECISION[len(parts)]
        try:
            return get_period_index(datetime(int(year), month, day, hour, minute, second), unit), unit
        except ValueError:
            pass
    raise InvalidRequestError(f"{text!r} is not a date. Write it as 2024, 2024-Q1, 2024-03 or 2024-03-31.")


def get_period_range(period: AbsolutePeriod) -> TimeRange:
    start = datetime.min if period.first is None else get_period_start(*parse_period(period.first))
    if period.last is None:
        return TimeRange(start, datetime.max)
    index, unit = parse_period(period.last)
    return TimeRange(start, get_period_start(index + 1, unit))


def get_aligned_unit(time_range: TimeRange) -> TimeUnit:
    """Return the coarsest unit, up to a year, on whose boundaries `time_range` starts and ends."""
    bounds = [bound for bound in (time_range.start, time_range.end) if bound not in (datetime.min, datetime.max)]
    units: tuple[TimeUnit, ...] = ("year", "quarter", "month", "day", "hour", "minute")
    aligned = (u for u in units if all(get_period_start(get_period_index(bound, u), u) == bound for bound in bounds))
    return next(aligned, "second")


def make_absolute_period(time_range: TimeRange) -> AbsolutePeriod:
    unit = get_aligned_unit(time_range)

    def format_iso(index: int) -> str:
        if unit == "quarter":
            return f"{index // 4:04}-Q{index % 4 + 1}"
        return get_period_start(index, unit).isoformat()[: _ISO_LENGTHS[unit]]

    return AbsolutePeriod(format_iso(time_range.get_first_index(unit)), format_iso(time_range.get_last_index(unit)))


def get_index_range(first_index: int, last_index: int, unit: TimeUnit) -> TimeRange:
    return TimeRange(get_period_start(first_index, unit), get_period_start(last_index + 1, unit))


def resolve_relative_period(period: RelativePeriod, data_end: datetime, is_latest_complete: bool) -> AbsolutePeriod:
    """Return `period` counted back from `data_end`, the exclusive end of the data."""
    if period.count < 1:
        raise InvalidRequestError(f"A period must span at least 1 {name_time_unit(period.unit)}, not {period.count}.")
    steps_back = period.offset + (period.complete and not is_latest_complete)
    last_index = get_period_index(data_end - _SECOND, period.unit) - steps_back
    time_range = get_index_range(last_index - period.count + 1, last_index, period.unit)
    if period.to_date and not period.complete:
        time_range = TimeRange(time_range.start, shift_datetime(data_end, Offset(-steps_back, period.unit)))
    return make_absolute_period(time_range)


def name_time_unit(unit: TimeUnit) -> str:
    return unit.removeprefix("iso_")


def format_period(index: int, unit: TimeUnit) -> str:
    """Return the period as an axis writes it, such as "Q1 2024" or "5 Mar 2024"."""
    start = get_period_start(index, unit)
    month = f"{MONTH_NAMES[start.month - 1][:3]} {start.year}"
    match unit:
        case "decade":
            return f"{start.year}s"
        case "year":
            return str(start.year)
        case "quarter":
            return f"Q{index % 4 + 1} {start.year}"
        case "month":
            return month
        case "hour" | "minute" | "second":
            return f"{start.day} {month} {start.time().isoformat('seconds' if unit == 'second' else 'minutes')}"
    return f"{start.day} {month}"


def format_period_span(first_index: int, last_index: int, unit: TimeUnit) -> str:
    return " to ".join(dict.fromkeys(format_period(index, unit) for index in (first_index, last_index)))


def format_time_range(time_range: TimeRange) -> str:
    """Return a bounded `time_range` in the coarsest unit that states it exactly."""
    unit = get_aligned_unit(time_range)
    first_index, last_index = time_range.get_first_index(unit), time_range.get_last_index(unit)
    if unit == "quarter" and first_index != last_index:
        return format_period_span(first_index * 3, last_index * 3 + 2, "month")
    return format_period_span(first_index, last_index, unit)


def format_time_part(value: int, part: TimePartName) -> str:
    match part:
        case "weekday" if 1 <= value <= 7:
            return WEEKDAY_NAMES[value - 1]
        case "month_of_year" if 1 <= value <= 12:
            return MONTH_NAMES[value - 1]
        case "quarter_of_year":
            return f"Q{value}"
        case "hour_of_day":
            return f"{value:02}:00"
        case "minute_of_day":
            return f"{value // 60:02}:{value % 60:02}"
    return str(value)
