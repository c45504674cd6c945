"""Query pushdown: evaluates a spec's transforms and aggregates in SQL, and inlines the results."""

from chartchat.chart.pushdown.inlining import InlinedSpec, inline_data
from chartchat.chart.pushdown.plotted_table import list_layer_tables, query_plotted_table
from chartchat.chart.pushdown.presentation import PlottedTable

__all__ = ["InlinedSpec", "PlottedTable", "inline_data", "list_layer_tables", "query_plotted_table"]
