"""The user's own terms: a synonym for a column, a named measure or a named filter."""

from collections.abc import Iterable

from chartchat.data.table import Table
from chartchat.query.labels import describe_expression, describe_predicate
from chartchat.query.nodes import Expression, Node, Predicate, get_column_ids, is_predicate


class Definition(Node, frozen=True):
    """`term` stands for `value` in the table called `table`.

    `text` is the meaning as the user worded it. It is what a TOML file holds, since another project has other ids.
    """

    term: str
    text: str
    table: str
    value: Expression | Predicate


def get_table_definitions(definitions: Iterable[Definition], table: Table) -> tuple[Definition, ...]:
    """Return the latest definition of each term for `table`, omitting those whose columns it no longer has."""
    column_ids = {column.id for column in table.columns}
    latest = {definition.term.casefold(): definition for definition in definitions if definition.table == table.name}
    return tuple(definition for definition in latest.values() if column_ids.issuperset(get_column_ids(definition)))


def describe_definition(definition: Definition, table: Table) -> str:
    """Return how `definition` was understood, such as "margin means total profit divided by total revenue"."""
    value = definition.value
    meaning = (
        describe_predicate(value, table) if is_predicate(value) else describe_expression(value, table, explicit=True)
    )
    return f"{definition.term} means {meaning}"
