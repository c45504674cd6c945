"""The phases that turn a stored spec into the self-contained one that is rendered and exported."""

from dataclasses import replace

from chartchat.chart import pushdown, value_colors
from chartchat.chart.maps.layers import draw_maps
from chartchat.chart.pushdown import InlinedSpec, escaping
from chartchat.chart.spec import Spec
from chartchat.chart.theme import Theme, apply_theme
from chartchat.data.dataset import Dataset


def materialize_spec(spec: Spec, dataset: Dataset, theme: Theme) -> InlinedSpec:
    inlined = pushdown.inline_data(apply_theme(spec, theme), dataset)
    value_colors.assign_value_colors(inlined.spec, dataset, theme)
    inlined = draw_maps(inlined, dataset, theme)
    return replace(inlined, spec=escaping.escape_reserved_names(escaping.truncate_long_text(inlined.spec)))
