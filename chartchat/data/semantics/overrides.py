"""Corrections to inferred semantics, made by the user or by a model and stored with the project."""

from collections.abc import Iterable
from typing import Any, Literal

from chartchat.data.table import Additivity, FrozenModel, Geography, Quantity, Scalar, Table


class SemanticOverride(FrozenModel):
    """New values for the semantics of `column`, or of `table` itself if `column` is None. None keeps a value."""

    table: str
    column: str | None = None
    author: Literal["user", "model"] = "user"
    entity: str | None = None
    # Of a column:
    quantity: Quantity | None = None
    additivity: Additivity | None = None
    repeated_per: str | None = None
    additive_within: tuple[str, ...] | None = None
    positive_values: tuple[Scalar, ...] | None = None
    polarity: Literal["higher_is_better", "lower_is_better"] | None = None
    parent: str | None = None
    geography: Geography | None = None
    # Of a table:
    key: tuple[str, ...] | None = None
    time_column: str | None = None
    main_measure: str | None = None


def apply_overrides(table: Table, overrides: Iterable[SemanticOverride]) -> Table:
    """Return `table` with its `overrides` applied in order, a model's before the user's.

    An override that refers to a column that `table` no longer has is ignored.
    """
    updates: dict[str | None, dict[str, Any]] = {}
    column_ids = {column.id for column in table.columns}
    for override in sorted(overrides, key=lambda override: override.author == "user"):
        if override.table == table.name and _get_referenced_ids(override) <= column_ids:
            updates.setdefault(override.column, {}).update(_build_update(override))
    if not updates:
        return table
    columns = tuple(
        column.model_copy(update={"semantics": _update_known_fields(column.semantics, updates[column.id])})
        if column.id in updates
        else column
        for column in table.columns
    )
    semantics = _update_known_fields(table.semantics, updates.get(None, {}))
    return table.model_copy(update={"columns": columns, "semantics": semantics})


def _get_referenced_ids(override: SemanticOverride) -> set[str]:
    ids = (override.column, override.repeated_per, override.parent, override.time_column, override.main_measure)
    return {*filter(None, ids), *(override.additive_within or ()), *(override.key or ())}


def _build_update(override: SemanticOverride) -> dict[str, Any]:
    update = override.model_dump(exclude={"table", "column", "author"}, exclude_none=True)
    if override.repeated_per:
        update["additivity"] = "repeated"
    if "additivity" in update:
        update |= {"confidence": 1.0, "repeated_per": override.repeated_per}
    return update


def _update_known_fields[T: FrozenModel](semantics: T, update: dict[str, Any]) -> T:
    return semantics.model_copy(
        update={key: value for key, value in update.items() if key in type(semantics).model_fields}
    )
