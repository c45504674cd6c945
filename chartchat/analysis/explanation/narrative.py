"""The sentences of an explanation. They state contributions, never causes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from chartchat.analysis.explanation.comparison import Comparison
from chartchat.analysis.explanation.search import Driver
from chartchat.analysis.wording import format_percent
from chartchat.query import periods
from chartchat.query.labels import capitalize_phrase, describe_rows, join_phrases
from chartchat.query.number_format import POINTS_UNIT, format_number

MIN_HISTORY_FOR_VARIATION = 4
MIN_USUAL_SHARE = 0.25  # of the other changes must be at least as large, for a change to be usual
MAX_RESIDUAL_SHARE = 1 / 3  # a change is attributed to the calendar if no more than this is left after allowing for it
CAVEAT = "This shows where the difference arose, not what caused it."


@dataclass(frozen=True)
class SideValues:
    """A figure on the baseline and on the target. Either is None for an average over no rows."""

    before: float | None
    after: float | None

    @property
    def difference(self) -> float:
        return (self.after or 0) - (self.before or 0)


@dataclass(frozen=True)
class BlockFigures:
    """A block's measure, and its fraction of the total or of a ratio's denominator. `step` is its waterfall step."""

    label: str
    values: SideValues
    shares: SideValues
    step: float


@dataclass(frozen=True)
class Narrator:
    comparison: Comparison
    totals: SideValues

    @property
    def noun(self) -> str:
        return "gap" if self.comparison.timeline is None else "rise" if self.totals.difference > 0 else "fall"

    def format_value(self, value: float | None) -> str:
        return "none" if value is None else format_number(value, self.comparison.metric.unit, short=True)

    def format_amount(self, difference: float, *, signed: bool = False) -> str:
        unit = self.comparison.metric.unit
        sign = ("+" if difference >= 0 else "−") if signed else ""
        return sign + format_number(abs(difference), POINTS_UNIT if unit == "%" else unit, short=True)

    def describe_move(self, values: SideValues) -> str:
        """Return a verb phrase such as "fell by 120 (8%)" or "is 120 (8%) lower"."""
        difference = values.difference
        if math.isclose(values.before or 0, values.after or 0, rel_tol=1e-9):
            return "did not change" if self.comparison.timeline else "is the same"
        amount = self.format_amount(difference)
        if self.comparison.metric.unit != "%" and (values.before or 0) > 0 and (values.after or 0) >= 0:
            amount += f" ({format_percent(abs(difference) / (values.before or 1))})"
        if self.comparison.timeline is None:
            return f"is {amount} {'higher' if difference > 0 else 'lower'}"
        return f"{'rose' if difference > 0 else 'fell'} by {amount}"

    def describe_difference(self, expected_direction: str | None) -> str:
        comparison, totals = self.comparison, self.totals
        name, before, after = (
            capitalize_phrase(comparison.metric.name),
            *map(self.format_value, (totals.before, totals.after)),
        )
        is_contrary = expected_direction == ("down" if totals.difference > 0 else "up") and totals.difference != 0
        move = self.describe_move(totals)
        if comparison.timeline is None:
            link = "than" if totals.difference else "as"
            opening = (
                f"{comparison.target.label} is not {'lower' if expected_direction == 'down' else 'higher'}. "
                * is_contrary
            )
            return (
                f"{opening}{name} {move} for {comparison.target.label} ({after}) {link} "
                f"for {comparison.baseline.label} ({before})."
            )
        if is_contrary:
            move = f"did not {'fall' if expected_direction == 'down' else 'rise'}: it {move}"
        preposition = "on" if comparison.timeline.unit == "day" else "in"
        return (
            f"{name} {move}, from {before} {preposition} {comparison.baseline.label} to "
            f"{after} {preposition} {comparison.target.label}."
        )

    def describe_partial_period(self, whole: SideValues) -> str:
        """Introduce a like-for-like comparison. `whole` holds the two periods as a chart shows them."""
        timeline = self.comparison.timeline
        assert timeline and timeline.covered
        unit, covered = timeline.unit, timeline.covered
        name = periods.format_period(covered.get_first_index(unit), unit)
        name = f"The week of {name}" if "week" in unit else name
        is_end = covered.end == timeline.span.time_range.end
        edge = covered.get_last_index(timeline.span.unit) if is_end else covered.get_first_index(timeline.span.unit)
        preposition = "in" if timeline.span.unit in periods.MONTHS_PER_UNIT else "on"
        text = (
            f"{name} is incomplete: the rows {'end' if is_end else 'start'} {preposition} "
            f"{periods.format_period(edge, timeline.span.unit)}."
        )
        if whole.difference and self.totals.difference / whole.difference <= MAX_RESIDUAL_SHARE:
            amount = f"{'rise' if whole.difference > 0 else 'fall'} of {self.format_amount(whole.difference)}"
            text += (
                f" The apparent {amount} comes {'mostly ' * (self.totals.difference / whole.difference > 0)}from "
                f"the partial period."
            )
        return f"{text} I compared the same part of each {periods.name_time_unit(unit)}."

    def describe_context(self) -> list[str]:
        """Return what the other periods say about the size of this change."""
        comparison, timeline = self.comparison, self.comparison.timeline
        if timeline is None or timeline.covered or not self.totals.difference:
            return []
        values, difference, unit = timeline.values, self.totals.difference, periods.name_time_unit(timeline.unit)
        sentences = []
        changes = [abs(values[later] - values[earlier]) for earlier, later in comparison.history]
        if len(changes) >= MIN_HISTORY_FOR_VARIATION:
            larger_count = sum(change >= abs(difference) * (1 - 1e-9) for change in changes)
            others = f"the {len(changes)} comparable changes in nearby {unit}s"
            if larger_count >= max(MIN_USUAL_SHARE * len(changes), 2):
                sentences.append(
                    f"That is within the usual variation: {larger_count} of {others} were at least as large."
                )
            elif not larger_count:
                sentences.append(f"That is larger than any of {others}.")
        baseline, target = comparison.baseline.key, comparison.target.key
        if timeline.unit in ("month", "quarter") and isinstance(baseline, int) and isinstance(target, int):
            cycle = 12 // periods.MONTHS_PER_UNIT[timeline.unit]
            last_year = SideValues(values.get(baseline - cycle), values.get(target - cycle))
            is_known = last_year.before is not None and last_year.after is not None and target - baseline < cycle
            if is_known and last_year.difference / difference >= 0.5:
                sentences.append(f"It also {self.describe_move(last_year)} between the same {unit}s a year earlier.")
            sentences += self._describe_month_lengths(baseline, target)
        return sentences

    def describe_driver(self, driver: Driver, block: BlockFigures, rest: BlockFigures) -> str:
        is_change = self.comparison.timeline is not None
        before, after = map(self.format_value, (block.values.before, block.values.after))
        move = f"went from {before} to {after}" if is_change else f"is {after} against {before}"
        if driver.effect == "mix":
            old_share, new_share = (format_percent(share or 0) for share in (block.shares.before, block.shares.after))
            shift = f"went from {old_share} to {new_share}" if is_change else f"is {new_share} against {old_share}"
            own, others = (
                self.format_value(part.values.before if part.values.after is None else part.values.after)
                for part in (block, rest)
            )
            return (
                f"The mix {'shifted' if is_change else 'differs'}: the share of {block.label} {shift}, and its "
                f"{self.comparison.metric.name} is {own}, against {others} for the rest."
            )
        text = f"{block.label} {self._describe_contribution(block.step)}"
        share = block.shares.before
        if driver.effect == "rate":
            return f"{text}: its own {self.comparison.metric.name} {move}."
        if share is not None and 0 < share < 1 and (self.totals.before or 0) > 0:
            base = (
                f"was {format_percent(share)} of the total before"
                if is_change
                else f"is {format_percent(share)} of the total elsewhere"
            )
            return f"{text}, though it {base}: it {move}."
        return f"{text}: it {move}."

    def describe_rest(self, rest: BlockFigures) -> str:
        if rest.values.before is None or rest.values.after is None:
            return ""
        subject = f"For the rest, {self.comparison.metric.name}" if self.comparison.metric.is_ratio else "The rest"
        return f"{subject} {self.describe_move(rest.values)}."

    def describe_no_driver(self, dimension_names: Sequence[str], is_even: bool) -> str:
        shown = (
            dimension_names
            if len(dimension_names) <= 4
            else [*dimension_names[:3], f"{len(dimension_names) - 3} other columns"]
        )
        names = join_phrases(shown, "or")
        if is_even:
            return f"The {self.noun} is spread evenly: by {names}, no segment accounts for much more than its share."
        return f"By {names}, no segment stands out: the differences between them are within the usual variation."

    def describe_large_rows(self, amounts: Sequence[float], side_label: str) -> str:
        table, count = self.comparison.table, len(amounts)
        rows = f"One large {table.semantics.entity or 'row'}" if count == 1 else f"{count} large {describe_rows(table)}"
        contribution = self._describe_contribution(sum(amounts))
        return (
            f"{rows} in {side_label} {contribution if count == 1 else contribution.replace('accounts', 'account', 1)}."
        )

    def describe_split(self, opening: str, labels: Sequence[str], values: Sequence[float]) -> str:
        parts = [
            f"{label} {self.format_amount(value, signed=True)}" for label, value in zip(labels, values, strict=True)
        ]
        return f"{opening}: {join_phrases(parts)}."

    def _describe_contribution(self, amount: float) -> str:
        share = amount / self.totals.difference
        if share > 1.005:
            return f"accounts for more than the whole {self.noun} ({self.format_amount(amount, signed=True)})"
        if share <= 0:
            return (
                f"adds {self.format_amount(amount, signed=True)}, "
                f"where the rest would suggest far {'less' if self.totals.difference > 0 else 'more'}"
            )
        return f"accounts for {self.format_amount(amount)} of the {self.noun} ({format_percent(share)})"

    def _describe_month_lengths(self, baseline: int, target: int) -> list[str]:
        timeline, before, after = self.comparison.timeline, self.totals.before, self.totals.after
        assert timeline is not None
        if (
            self.comparison.metric.is_ratio
            or self.comparison.is_level
            or timeline.span.unit != "day"
            or not before
            or not after
        ):
            return []
        old_days, new_days = (
            round(periods.get_index_range(i, i, timeline.unit).seconds / 86_400) for i in (baseline, target)
        )
        daily_difference = after / new_days - before / old_days
        if old_days == new_days or daily_difference * old_days / self.totals.difference > MAX_RESIDUAL_SHARE:
            return []
        rates = f"{self.format_value(before / old_days)} to {self.format_value(after / new_days)}"
        return [f"{self.comparison.target.label} has {new_days} days against {old_days}; per day it went from {rates}."]
