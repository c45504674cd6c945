"""Vega's bin algorithm, and its bins as SQL."""

import math
from dataclasses import dataclass

from sqlglot import exp

from chartchat.chart.pushdown.terms import (
    Term,
    UnsupportedError,
    build_binary,
    build_call,
    build_case,
    build_conjunction,
    build_literal,
)
from chartchat.chart.spec import Spec

_EPSILON = 1e-14  # Vega's nudge for a value that rounding leaves just under an edge


@dataclass(frozen=True)
class Bins:
    start: float
    stop: float
    step: float


def compute_bins(options: Spec, low: float, high: float) -> Bins:
    """Return the bins from `low` to `high`. The arithmetic is Vega's, so that the edges round identically."""
    base = options.get("base", 10)
    step = options.get("step") or _compute_step(options, (high - low) or abs(low) or 1, base)
    if step <= 0:
        raise UnsupportedError
    if options.get("nice", True):
        digits = 0 if step >= 1 else int(-math.log(step) / math.log(base)) + 1
        edge = math.floor(low / step + base ** (-digits - 1)) * step
        low, high = edge - step if low < edge else edge, math.ceil(high / step) * step
    high = low + step if high == low else high
    stop = low + math.ceil((high - low) / step) * step
    anchor = options.get("anchor")
    shift = 0 if anchor is None else anchor - (low + step * math.floor((anchor - low) / step))
    return Bins(low + shift, stop + shift, step)


def _compute_step(options: Spec, span: float, base: float) -> float:
    max_bins, min_step = options.get("maxbins", 10), options.get("minstep", 0)
    if steps := options.get("steps"):
        too_fine = next((index for index, step in enumerate(steps) if step >= span / max_bins), len(steps))
        return float(steps[max(0, too_fine - 1)])
    if base <= 1 or span < 0:
        raise UnsupportedError
    level = math.ceil(math.log(max_bins) / math.log(base))
    step: float = max(min_step, base ** (math.floor(math.log(span) / math.log(base) + 0.5) - level))
    while math.ceil(span / step) > max_bins:
        step *= base
    for divisor in options.get("divide", [5, 2]):
        if step / divisor >= min_step and span / (step / divisor) <= max_bins:
            step /= divisor
    return step


def compile_bin_edges(value: Term, bins: Bins, *, within: bool) -> tuple[Term, Term]:
    """Return the start and end of the bin of `value`. Unless `within`, a value outside `bins` gives NULL."""
    start, stop, step = float(bins.start), float(bins.stop), float(bins.step)
    capped = build_case([(build_binary(exp.GT, value.sql, stop - step), build_literal(stop - step))], value.sql)
    index = build_call(
        "floor", build_binary(exp.Add, _EPSILON, build_binary(exp.Div, build_binary(exp.Sub, capped, start), step))
    )
    if not within:
        index = build_case(
            [
                (
                    build_conjunction(
                        [build_binary(exp.GTE, value.sql, start), build_binary(exp.LTE, value.sql, stop)]
                    ),
                    index,
                )
            ]
        )
    low = build_binary(exp.Add, start, build_binary(exp.Mul, step, index))
    high = build_binary(exp.Add, start, build_binary(exp.Mul, step, build_binary(exp.Add, index, 1)))
    null_kind = value.null_kind if within else "null"
    return Term(low, "number", null_kind, (index,)), Term(high, "number", null_kind, (index,))
