"""The checks in execution order. Checks that change which rows are drawn run before those that render."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from chartchat.chart.checks import filters, labels, marks, rows, semantics
from chartchat.chart.checks.context import CheckContext, Diagnostic


@dataclass(frozen=True)
class Check:
    """A `permanent` repair stays in the spec. Any other is reverted and recomputed whenever the chart changes."""

    code: str
    find_diagnostics: Callable[[CheckContext], Iterator[Diagnostic]]
    permanent: bool = False
    stops_on_fatal: bool = False  # later checks would only repeat this check's fatal diagnostic


CHECKS = (
    Check("year_as_date", semantics.check_year_as_date, permanent=True),
    Check("wrong_type", semantics.check_field_types, permanent=True, stops_on_fatal=True),
    Check("summed_ids_or_years", semantics.check_summed_identifiers),
    Check("sampled", semantics.check_sample_transforms),
    Check("bars_cut_from_zero", semantics.check_truncated_baseline, permanent=True),
    Check("unknown_value", filters.check_unknown_values, permanent=True),
    Check("levels_counted_twice", rows.check_mixed_hierarchy_levels),
    Check("too_many_categories", rows.check_category_count),
    Check("broken_log_scale", semantics.check_log_scales),
    Check("empty_filter", filters.check_empty_filters, stops_on_fatal=True),
    Check("nothing_drawn", marks.check_nothing_drawn, stops_on_fatal=True),
    Check("negative_parts", rows.check_negative_parts, stops_on_fatal=True),
    Check("lone_points", marks.check_single_point_series),
    Check("invisible_marks", marks.check_invisible_marks, stops_on_fatal=True),
    Check("stacked_averages", marks.check_stacked_averages),
    Check("stacked_on_log", marks.check_stacks_on_log_scale),
    Check("outside_axes", marks.check_marks_outside_axes),
    Check("zigzag_line", marks.check_zigzag_line),
    Check("non_additive_sum", semantics.check_non_additive_sums),
    Check("missing_rows", rows.check_missing_rows),
    Check("not_on_map", rows.check_map_coverage),
    Check("too_many_colours", marks.check_color_count),
    Check("labels_clipped", labels.check_clipped_labels),
    Check("labels_overlap", labels.check_overlapping_labels),
    Check("no_font", labels.check_fonts),
    Check("unknown_theme", labels.check_theme_name),
)
