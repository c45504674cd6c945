"""A handle on one stored project. Every access reads the store, so all processes see the same state."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from chartchat import cancel
from chartchat.api.concurrency import retry_on_conflict
from chartchat.errors import ChartChatError, ConcurrentUpdateError
from chartchat.projects.records import ProjectContents, Version
from chartchat.projects.store import ProjectTransaction, Store
from chartchat.settings import Settings

if TYPE_CHECKING:
    from chartchat.chart.chart import Chart
    from chartchat.data.dataset import Dataset

MAX_CACHED_CHARTS = 24


class ProjectState:
    """Safe to share between threads."""

    def __init__(self, store: Store, project: int, settings: Settings) -> None:
        self.store = store
        self.id = project
        self.settings = settings
        self._charts: OrderedDict[int, tuple[ProjectContents, Chart]] = OrderedDict()  # by version number
        self._lock = threading.Lock()

    def begin_read(self) -> AbstractContextManager[ProjectTransaction]:
        return self.store.open_project(self.id)

    def begin_write(self) -> AbstractContextManager[ProjectTransaction]:
        return self.store.open_project(self.id, write=True)

    @property
    def contents(self) -> ProjectContents:
        with self.begin_read() as transaction:
            return transaction.get_contents()

    @property
    def dataset(self) -> Dataset:
        return build_dataset(self.contents)

    @property
    def source_files(self) -> Collection[Path]:
        return _get_source_paths(self.contents)

    @retry_on_conflict
    def backfill_semantics(self) -> None:
        """Infer and store the semantics of the tables that store format 1 saved without them."""
        contents = self.contents
        if all(table.semantics.version for table in contents.tables):
            return
        from chartchat.api.backfill import infer_missing_semantics

        completed = infer_missing_semantics(contents)
        with self.begin_write() as transaction:
            if transaction.get_contents() != contents:
                raise ConcurrentUpdateError
            transaction.set_contents(completed)

    def load_chart(self, version: Version, contents: ProjectContents | None = None) -> Chart:
        """Return the chart of `version` on the data of `contents`, by default the current data."""
        contents = contents or self.contents
        with self._lock:
            cached = self._charts.get(version.number)
        if cached and cached[0] == contents and _has_current_theme(cached[1]):
            return cached[1]
        return self.cache_chart(version, contents, _build_chart(version, contents))

    def cache_chart(self, version: Version, contents: ProjectContents, chart: Chart) -> Chart:
        """Return `chart` bound to this project, and keep it with its rendering for `load_chart`."""
        with self.begin_read() as transaction:  # a reply quotes the data that its version was built on
            reply = transaction.get_reply(version.number) if version.data_revision == contents.data_revision else ""
        chart = chart.bind_to_project(version.chart, version.number, _get_source_paths(contents), reply)
        # A Chart keeps its rows, and a database changes without a new data revision.
        capacity = 1 if any(table.remote for table in contents.tables) else MAX_CACHED_CHARTS
        with self._lock:
            self._charts[version.number] = contents, chart
            self._charts.move_to_end(version.number)
            while len(self._charts) > capacity:
                self._charts.popitem(last=False)
        return chart


def build_dataset(contents: ProjectContents) -> Dataset:
    from chartchat.data.dataset import Dataset

    if not contents.definitions:
        return Dataset(contents.tables)
    from chartchat.api.definitions import load_dataset

    return load_dataset(contents)


def _build_chart(version: Version, contents: ProjectContents) -> Chart:
    from chartchat.chart.chart import Chart
    from chartchat.chart.format1_specs import convert_format1_spec

    dataset = build_dataset(contents)
    if version.data_revision != contents.data_revision:
        from chartchat.api.rebuild import rebuild_version

        try:
            return rebuild_version(version, dataset).chart
        except ChartChatError:
            cancel.raise_if_cancelled()  # otherwise it needs a column that is gone, and drawing it says which
    return Chart(convert_format1_spec(version.spec, dataset), dataset)


def _has_current_theme(chart: Chart) -> bool:
    """Return whether the theme that `chart` was drawn with is unchanged. Another process can save a new one."""
    return chart.theme == replace(chart).theme


def _get_source_paths(contents: ProjectContents) -> tuple[Path, ...]:
    return tuple(Path(source.location) for source in contents.sources)
