"""Descriptions of a database's tables, and the stored reference to one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from chartchat.data.remote.address import Address, Engine
from chartchat.data.table import ColumnType, FrozenModel
from chartchat.errors import DataError, format_suggestion

MAX_TABLES = 50


@dataclass(frozen=True)
class RemoteColumn:
    """`value` is SQL in the engine's dialect that yields this column as `type`."""

    name: str
    type: ColumnType
    value: str


@dataclass(frozen=True)
class RemoteTable:
    """`relation` is the FROM clause's operand, in the engine's dialect."""

    name: str
    relation: str
    fields: Sequence[RemoteColumn]
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class TableReference(FrozenModel):
    """`Table.remote` holds this as JSON. `select` is in the engine's own dialect, and yields the column ids."""

    engine: Engine
    location: str
    select: str
    files: tuple[str, ...] = ()


@lru_cache(maxsize=256)
def parse_reference(remote: str) -> TableReference:
    return TableReference.model_validate_json(remote)


def select_table_names(address: Address, available: Sequence[str]) -> list[str]:
    """Return the names in `available` that `address` selects, or all. "orders" also matches "shop.orders"."""
    if not available:
        raise DataError(f"{address.location} holds no table that can be read. Check the address and your rights.")
    if not address.tables and len(available) > MAX_TABLES:
        raise DataError(
            f"{address.location} has {len(available)} tables, and up to {MAX_TABLES} are read at once. "
            f"Name those you need: {address.location}#{','.join(available[:2])}"
        )
    by_name = {name.rpartition(".")[2].lower(): name for name in reversed(available)}
    by_name |= {name.lower(): name for name in available}
    for name in address.tables:
        if name.lower() not in by_name:
            raise DataError(f"{address.location} has no table {name!r}. {format_suggestion(name, available)}")
    return list(dict.fromkeys(by_name[name.lower()] for name in address.tables)) or list(available)


def build_missing_driver_error(product: str, extra: str) -> DataError:
    return DataError(f"Reading from {product} needs a driver. In chartchat's folder, run: pip install '.[{extra}]'")
