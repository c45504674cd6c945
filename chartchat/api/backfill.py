"""Completes the tables of a project that store format 1 saved. This needs their rows, so no migration can do it."""

from pathlib import Path

from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_identifier
from chartchat.data.reading.layout.header_provenance import is_usual_header
from chartchat.data.result import Row
from chartchat.data.semantics.inference import infer_semantics
from chartchat.data.table import Table
from chartchat.errors import DataError, QueryError
from chartchat.projects.records import ProjectContents


def infer_missing_semantics(contents: ProjectContents) -> ProjectContents:
    dataset = Dataset(contents.tables)

    def fetch_rows(sql: str) -> list[Row]:
        try:
            return dataset.run_query(sql, limit=None).rows
        except DataError as error:  # an unreachable server: on a QueryError, inference uses the profile alone
            raise QueryError(str(error)) from error

    def complete_table(table: Table, location: str = "") -> Table:
        if table.semantics.version:
            return table
        table = _mark_possible_cell_names(table, location) if table.path else table
        return infer_semantics(table, fetch_rows, quote_identifier(table.name))

    sources = tuple(
        source.model_copy(update={"tables": tuple(complete_table(table, source.location) for table in source.tables)})
        for source in contents.sources
    )
    return contents.model_copy(update={"sources": sources, "views": tuple(map(complete_table, contents.views))})


def _mark_possible_cell_names(table: Table, location: str) -> Table:
    """Return `table` with every name that may be cell text marked as such, since format 1 did not record which are."""
    columns = tuple(
        column.model_copy(update={"name_from_cells": not is_usual_header(column.name)}) for column in table.columns
    )
    is_file_name = table.title.removesuffix(" (long)") == Path(location).stem
    return table.model_copy(update={"columns": columns, "name_from_cells": not is_file_name})
