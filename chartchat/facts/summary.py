"""A true sentence or two about a grid, written by code."""

from collections.abc import Mapping, Sequence

from chartchat.facts.fact import compute_correlation, compute_trend
from chartchat.facts.grid import BLANK, Cell, Grid, Measure
from chartchat.query.labels import capitalize_phrase, join_phrases
from chartchat.query.number_format import format_number

MAX_RANKED_CELLS = 4
MAX_LISTED_ROWS = 12
MAX_SUMMARIZED_MEASURES = 3
MAX_NAMED_TIES = 3
MIN_TREND_CORRELATION = 0.6
NO_ROWS = "No rows match."
_BARE_LABELS = ("true", "false", "yes", "no", "y", "n", BLANK)


def summarize_grid(grid: Grid) -> str:
    """Return the main point of `grid`: its value, its extremes, its ranges or its course over time."""
    if grid.summary:
        return grid.summary
    measures = [measure for measure in grid.measures if grid.get_cells(measure)]
    if not grid.rows or (grid.measures and not measures and not grid.axes):
        return NO_ROWS
    if not measures or len(grid.rows) == 1:
        return list_rows(grid)
    if grid.is_partial and grid.is_raw and len(grid.rows) <= MAX_LISTED_ROWS:  # the top rows of a table
        return list_rows(grid)
    is_point_cloud = len(measures) > 1 and grid.time_axis is None and len(grid.rows) > MAX_LISTED_ROWS
    if not grid.axes or is_point_cloud or (grid.is_raw and (grid.time_axis is None or len(measures) > 1)):
        values = {measure: [cell.value for cell in grid.get_cells(measure)] for measure in measures[:2]}
        ranges = {measure: (min(numbers), max(numbers)) for measure, numbers in values.items()}
        return describe_ranges(
            f"{len(grid.rows):,} points{' shown' * grid.is_partial}", ranges, compute_correlation(grid)
        )
    return " ".join(_summarize_measure(grid, m, len(measures) > 1) for m in measures[:MAX_SUMMARIZED_MEASURES])


def answer_from_grid(grid: Grid) -> str:
    """Return every value of a short `grid`, since a question asked for them, or else its summary."""
    is_ranked = len(grid.axes) == len(grid.measures) == 1 and len(grid.rows) <= MAX_RANKED_CELLS
    is_listable = (grid.axes or grid.is_partial) and 1 < len(grid.rows) <= MAX_LISTED_ROWS and not grid.summary
    return list_rows(grid) if is_listable and (not is_ranked or grid.time_axis is not None) else summarize_grid(grid)


def list_rows(grid: Grid) -> str:
    """Return the first MAX_LISTED_ROWS rows of `grid` as a sentence."""
    names = [format_subject(grid, labels) for labels, _ in grid.rows]
    rows = [[(m, v) for m, v in zip(grid.measures, values, strict=True) if v is not None] for _, values in grid.rows]
    if not any(rows):
        distinct = list(dict.fromkeys(" / ".join(labels) for labels, _ in grid.rows))
        more = [f"{len(distinct) - MAX_LISTED_ROWS:,} more"] if len(distinct) > MAX_LISTED_ROWS else []
        return f"{' / '.join(axis.name for axis in grid.axes)}: {join_phrases([*distinct[:MAX_LISTED_ROWS], *more])}."
    if len(grid.measures) == 1 and len(rows) > 1:
        items = [
            m.format_value(v) + f" for {name}" * bool(name)
            for name, row in zip(names, rows, strict=True)
            for m, v in row
        ]
        return f"{capitalize_phrase(get_phrase(grid.measures[0].name))} is {join_phrases(items)}."
    clauses = [join_phrases([f"{get_phrase(m.name)} is {m.format_value(v)}" for m, v in row]) for row in rows]
    sentences = [
        f"For {name}, {text}." if name else f"{capitalize_phrase(text)}."
        for name, text in zip(names, clauses, strict=True)
        if text
    ]
    return " ".join(sentences)


def format_subject(grid: Grid, labels: Sequence[str]) -> str:
    """Return the `labels` of a row as one name. A label such as "4" or "Yes" is preceded by its axis's name."""
    parts = []
    for axis, label in zip(grid.axes, labels, strict=False):
        is_bare = not any(map(str.isalpha, label)) or label.casefold() in _BARE_LABELS
        parts.append(f"{axis.name} {label}" if is_bare and not axis.is_temporal else label)
    return " / ".join(parts)


def get_phrase(name: str) -> str:
    """Return a field's `name` as it is written in mid-sentence. A name with capitals of its own is kept."""
    words = name.partition(",")[0].split()
    has_own_capitals = any(letter.isupper() for letter in name[1:].partition(" ")[0]) or (
        len(words) > 1 and name.partition(",")[0].istitle()
    )
    return name if has_own_capitals else name[:1].lower() + name[1:]


def describe_ranges(points: str, ranges: Mapping[Measure, tuple[float, float]], correlation: float | None) -> str:
    """Return the minimum and maximum of each measure across `points`, such as "30 points", and their `correlation`."""
    spans = [
        f"{get_phrase(measure.name)} ranges from {measure.format_value(low)} to {measure.format_value(high)}"
        for measure, (low, high) in ranges.items()
    ]
    association = "" if correlation is None else f" Their correlation is {format_number(round(correlation, 2))}."
    return f"Across {points}, {join_phrases(spans)}.{association}" if spans else f"There are {points}."


def _summarize_measure(grid: Grid, measure: Measure, names_measure: bool) -> str:
    first, last = ("lowest", "highest") if grid.leading_extreme == "lowest" else ("highest", "lowest")
    cells = sorted(grid.get_cells(measure), key=lambda cell: cell.value, reverse=first == "highest")
    if cells[0].value == cells[-1].value:
        return capitalize_phrase(f"{measure.name} is {measure.format_value(cells[0].value)} throughout.")
    ranks_periods = (bool(grid.leading_extreme) and len(grid.axes) == 1) or any(axis.is_cycle for axis in grid.axes)
    if not ranks_periods and len(series := grid.get_time_series(measure)) > 1:
        return _describe_series(grid, measure, series)
    prefix = f"For {get_phrase(measure.name)}, " if names_measure else ""
    if len(cells) <= MAX_RANKED_CELLS and len(grid.axes) == 1 and not grid.is_raw:
        items = [f"{format_subject(grid, cell.labels)} ({measure.format_value(cell.value)})" for cell in cells]
        followers = items[sum(cell.value == cells[0].value for cell in cells) :]
        return f"{prefix}{_describe_extreme(grid, cells, first)}, followed by {join_phrases(followers)}."
    if len(grid.axes) > 1 and measure.additive and len(totals := grid.group_by_axis(0, measure)) > 1:
        extreme = (max if first == "highest" else min)(totals.values())
        leaders = [format_subject(grid, [label]) for label, total in totals.items() if total == extreme]
        if len(leaders) == 1:
            overall = f"{prefix}{leaders[0]} is {first} overall, at {measure.format_value(extreme)}."
            return f"{overall} {_describe_extreme(grid, cells, first + ' shown' * grid.is_partial)}."
    opposite = _describe_extreme(grid, cells[::-1], last + " shown" * grid.is_partial)
    return f"{prefix}{_describe_extreme(grid, cells, first)}; {opposite.replace('Several tie', 'several tie')}."


def _describe_extreme(grid: Grid, cells: Sequence[Cell], rank: str) -> str:
    """Return a clause that gives `rank` to the first of the sorted `cells`, and to those that tie with it."""
    tied = list(dict.fromkeys(format_subject(grid, cell.labels) for cell in cells if cell.value == cells[0].value))
    value = cells[0].measure.format_value(cells[0].value)
    if len(tied) > MAX_NAMED_TIES:
        return f"Several tie for {rank}, at {value}"
    return f"{join_phrases(tied)} {'are' if len(tied) > 1 else 'is'} {rank}, at {value}"


def _describe_series(grid: Grid, measure: Measure, series: dict[str, float]) -> str:
    (start, first), *_, (end, last) = series.items()
    subject = capitalize_phrase(measure.name)
    if len(grid.rows) > len(series) and (others := [get_phrase(a.name) for a in grid.axes if not a.is_temporal]):
        subject = f"Across every {join_phrases(others)}, {get_phrase(measure.name)}"
    first_text, last_text = measure.format_value(first), measure.format_value(last)
    # The endpoints of a series with no trend say nothing of its direction.
    has_trend = (last - first) * compute_trend(list(series.values())) > MIN_TREND_CORRELATION * abs(last - first)
    verb = "went" if first_text == last_text or not has_trend else "rose" if last > first else "fell"
    preposition = "on" if start.count(" ") > 1 else "in"
    text = f"{subject} {verb} from {first_text} {preposition} {start} to {last_text} {preposition} {end}."
    extremes = [
        f"{rank} {preposition} {label} ({measure.format_value(series[label])})"
        for rank, select in (("highest", max), ("lowest", min))
        if series[label := select(series, key=series.__getitem__)] not in (first, last)
    ]
    return f"{text} It was {' and '.join(extremes)}." if extremes else text
