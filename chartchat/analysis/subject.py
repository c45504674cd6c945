"""What an analysis is about when neither the request nor a chart says."""

from chartchat.data.dataset import Dataset
from chartchat.data.table import Table
from chartchat.query.defaults import get_default_measure
from chartchat.query.nodes import Aggregate, Expression, Query, get_column_ids


def list_source_tables(dataset: Dataset) -> list[Table]:
    """Return the tables to analyse: no views, a long form instead of its wide one, and no block of a combined table."""
    replaced = {table.long_of for table in dataset.tables}
    tables = (table for table in dataset.tables if table.long_of or not table.sql)
    return [table for table in tables if table.name not in replaced and not table.part_of and table.row_count]


def get_main_table(dataset: Dataset) -> Table:
    """Return the largest source table, preferring one with a date and a measure."""
    tables = list_source_tables(dataset) or [dataset.get_table()]
    return max(tables, key=lambda t: (bool(t.semantics.time_column and t.semantics.main_measure), t.row_count))


def get_main_measure(table: Table) -> Expression:
    """Return the default aggregate of the main measure of `table`, or its row count."""
    column_id = table.semantics.main_measure
    return get_default_measure(table.column(column_id)) if column_id else Aggregate("count")


def has_levels(measure: Expression, table: Table) -> bool:
    """Return whether `measure` reads a stock or a running total, whose values for several periods do not add up."""
    return any(
        table.column(column_id).semantics.additivity in ("semi_additive", "cumulative")
        for column_id in get_column_ids(measure)
    )


def find_mentioned_columns(text: str, dataset: Dataset) -> set[str]:
    """Return the ids of the columns that `text` names, or names a value of."""
    if not text:
        return set()
    from chartchat.parser.links import find_links  # the parser's lexicon loads only for a focus

    links = find_links(text, dataset)
    return {column.id for _, column in links.columns} | {column.id for _, column, _ in links.values}


def build_default_query(dataset: Dataset) -> Query:
    table = get_main_table(dataset)
    return Query(table.name, (), (get_main_measure(table),))
