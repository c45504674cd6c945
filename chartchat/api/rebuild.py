"""Rebuilds a stored chart version on newer data. The stored version never changes."""

from dataclasses import dataclass

from chartchat import events
from chartchat.chart import patterns
from chartchat.chart.chart import Chart
from chartchat.chart.format1_specs import convert_format1_spec, describe_fixed_dates
from chartchat.data.dataset import Dataset
from chartchat.projects.records import PendingChartVersion, Version
from chartchat.tools.workspace import Workspace, WorkspaceState


@dataclass(frozen=True)
class RebuiltChart:
    """`problems` are the messages of the checks that the chart fails on the newer data."""

    chart: Chart
    problems: tuple[str, ...]


def rebuild_version(version: Version, dataset: Dataset) -> RebuiltChart:
    """Return `version` built, verified and repaired on `dataset`. Raise ChartChatError if it cannot be drawn."""
    workspace = Workspace(dataset, WorkspaceState(start=PendingChartVersion(spec=version.spec)))
    with events.suppress_events():  # a front end would take ChartChanged for the result of the running turn
        spec = patterns.rebuild_spec(convert_format1_spec(version.spec, dataset), dataset)
        if fixed_dates := describe_fixed_dates(spec, dataset):
            metadata = spec.get("usermeta", {}) | {"footnote": fixed_dates, "warnings": [fixed_dates]}
            spec = spec | {"usermeta": metadata}
        workspace.apply_patch(patterns.diff_specs(version.spec, spec), "refit")
        (result,) = workspace.check_and_repair_charts()
    warnings = workspace.spec.get("usermeta", {}).get("warnings", [])
    return RebuiltChart(workspace.chart, (*(problem.message for problem in result.problems), *warnings))
