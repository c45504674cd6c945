"""How a measure is written: on a guide by a d3 format, and beside a mark by the query's formatter."""

import re
from dataclasses import dataclass

from chartchat.chart import theme
from chartchat.chart.patterns.layout import format_literal
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.errors import InvalidRequestError
from chartchat.query.fields import OutputField
from chartchat.query.number_format import format_number, format_scaled_number, is_currency_prefix

_D3_FORMAT = re.compile(r"(.?[<>=^])?[+\-( ]?[$#]?0?\d{0,2},?(\.\d{1,2})?~?[efgrs%pd]?")
_MAX_FRACTION = 2  # a column that goes past this holds percents, not fractions


@dataclass(frozen=True)
class NumberFormat:
    """`specifier` is a d3 format. With `is_exact`, labels use it too; otherwise they choose their own digits."""

    specifier: str
    is_exact: bool = False
    prefix: str = ""
    suffix: str = ""
    magnitude: float = 0  # of the largest value, which decides whether all labels are abbreviated

    @property
    def symbol(self) -> str:
        """The unit that the formatted numbers carry, if any."""
        return self.prefix or self.suffix or next((sign for sign in "$%" if sign in self.specifier), "")

    def build_guide(self) -> Spec:
        """Return the properties of an axis or a legend."""
        if not (self.prefix or self.suffix):
            return {"format": self.specifier}
        if self.specifier.endswith("s"):
            label = theme.build_compact_number_expression("datum.value", digits=6)
            return {"format": ",.2~f", "labelExpr": self._add_affixes(label)}
        return {"format": self.specifier, "labelExpr": self._add_affixes("datum.label")}

    def build_expression(self, value: str) -> str:
        """Return a Vega expression that writes the expression `value` with `specifier`."""
        if self.specifier.endswith("s"):
            return self._add_affixes(theme.build_compact_number_expression(value, "$" * ("$" in self.specifier)))
        return self._add_affixes(f"format({value}, {format_literal(self.specifier)})")

    def format_label(self, value: float, *, short: bool = True) -> str:
        if "%" in self.specifier:
            value *= 100
        if short and self.magnitude >= 1e6 and 1e3 <= abs(value) < 999_500 and self.symbol != "%":
            text = format_scaled_number(float(f"{value / 1e3:.3g}"), self.symbol, "k", short=True)
        else:
            text = format_number(value, self.symbol, short=short)
        return text.replace("-", "−", 1) if value < 0 else text

    def _add_affixes(self, text: str) -> str:
        if self.prefix:
            text = f"replace({text}, /\\d/, {format_literal(self.prefix.replace('$', '$$') + '$&')})"
        return f"({text}) + {format_literal(self.suffix)}" if self.suffix else text


PERCENT_OF_ONE = NumberFormat(".1~%")


def get_value_format(plot: Plot) -> NumberFormat:
    """Return the format of the first measure, which is the one that the style's `number_format` applies to."""
    return get_number_format(plot, plot.value, plot.style.number_format)


def get_number_format(plot: Plot, output: OutputField, requested: str | None = None) -> NumberFormat:
    magnitude = max(map(abs, plot.list_numbers(output)), default=0)
    sign = "$" if output.unit == "$" else ""
    prefix = str(output.unit) if is_currency_prefix(output.unit) and not sign else ""
    suffix = "%" if output.unit == "%" else ""
    if requested == "percent" or (requested and requested.endswith("%") and suffix):
        if not suffix and magnitude <= _MAX_FRACTION:
            return PERCENT_OF_ONE
        is_named = requested == "percent"
        return NumberFormat(",~f" if is_named else _validate_format(requested)[:-1] + "f", not is_named, suffix="%")
    if requested == "currency":
        return NumberFormat("~s" if prefix else "$~s", prefix=prefix, magnitude=magnitude)
    if requested:
        specifier = {"integer": f"{sign},.0f", "short": f"{sign}~s"}.get(requested) or _validate_format(requested)
        return NumberFormat(specifier, True, "" if "$" in specifier else prefix, suffix)
    if output.number_format is None:  # a year or an identifier
        return NumberFormat("d", True)
    is_short = magnitude >= 10_000 and not suffix
    return NumberFormat(f"{sign}~s" if is_short else f"{sign},~f", False, prefix, suffix, magnitude)


def format_title(output: OutputField, number_format: NumberFormat | None = None) -> str:
    """Return the label of `output`, with its unit unless the label or `number_format` shows it."""
    unit = output.unit
    is_shown = not unit or unit.casefold() in output.label.casefold() or (number_format and number_format.symbol)
    return output.label if is_shown else f"{output.label} ({unit})"


def _validate_format(specifier: str) -> str:
    if not _D3_FORMAT.fullmatch(specifier):
        raise InvalidRequestError(
            f"{specifier!r} is not a number format. Use percent, currency, integer, short, or one like ',.1f'."
        )
    return specifier
