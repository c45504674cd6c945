"""Static validation of SQL: one SELECT over the project's tables. The engines also enforce read-only access."""

import logging
import re
from dataclasses import dataclass
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from chartchat.errors import QueryError
from chartchat.redaction import mask_passwords

MAX_CHARACTERS = 1_000_000
SERIES_NODES = (exp.GenerateSeries, exp.Unnest, exp.Explode)
_UNSAFE_CHARACTER = re.compile("[\0\ud800-\udfff]")
_WRITE_NODES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock)
_FORBIDDEN_PREFIXES = ("pg_", "duckdb_", "pragma_", "sqlite_", "read_")
_FORBIDDEN_FUNCTIONS = {
    "current_setting", "getenv", "getvariable", "current_query", "nextval", "setval", "currval", "setseed", "sleep_ms",
    "write_log", "json_serialize_plan", "json_serialize_sql", "json_deserialize_sql",
}  # fmt: skip

# SQLGlot warns on stderr about statements that it cannot read; the guard raises its own error for those.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Statement:
    """An accepted SELECT. `tree` is shared: copy it before changing it. `tables` are the names that it reads."""

    text: str
    tree: exp.Expr
    tables: tuple[str, ...]


@lru_cache(maxsize=256)
def parse_select(sql: str) -> Statement:
    """Parse `sql` in DuckDB's dialect. Raise QueryError unless it is one SELECT that calls no forbidden function."""
    tree = _parse_single_query(sql)
    tables: dict[str, None] = {}
    for node in tree.walk():
        if isinstance(node, _WRITE_NODES):
            raise QueryError("The data is read-only: a query may only SELECT.")
        if isinstance(node, exp.Anonymous):
            _check_function(node.name.lower())
        elif isinstance(node, exp.Lateral) and not isinstance(node.this, (exp.Query, *SERIES_NODES)):
            raise _build_external_source_error(node.this)
        elif isinstance(node, exp.Table) and not isinstance(node.this, (exp.Query, exp.Values, *SERIES_NODES)):
            if not isinstance(node.this, exp.Identifier) or node.db:
                raise _build_external_source_error(node)
            if not is_cte_reference(node):
                tables[node.name] = None
    return Statement(_strip_semicolon(sql), tree, tuple(tables))


def is_cte_reference(table: exp.Table) -> bool:
    """Return whether `table` names a CTE in scope. A CTE sees earlier CTEs, and itself only if it is recursive."""
    enclosing_cte: exp.CTE | None = None
    node = table.parent
    while node:
        if isinstance(node, exp.CTE):
            enclosing_cte = node
        elif clause := node.args.get("with_"):
            for cte in clause.expressions:
                recursive = clause.recursive and isinstance(cte.this, exp.Union)
                hidden = cte is enclosing_cte and not recursive
                if not hidden and cte.alias.lower() == table.name.lower():
                    return True
                if cte is enclosing_cte:
                    break
        node = node.parent
    return False


def _parse_single_query(sql: str) -> exp.Expr:
    if len(sql) > MAX_CHARACTERS:
        raise QueryError(f"The query is over {MAX_CHARACTERS:,} characters long. Shorten it.")
    if _UNSAFE_CHARACTER.search(sql):
        raise QueryError("The SQL holds a character that is not text. Remove it.")
    try:
        trees = [tree for tree in sqlglot.parse(sql, read="duckdb") if tree and not isinstance(tree, exp.Semicolon)]
    except ParseError as error:
        location = next((f" near {e['highlight']!r} (line {e['line']})" for e in error.errors if e["highlight"]), "")
        location = location if mask_passwords(sql) == sql else ""  # the quoted token may be part of a password
        raise QueryError(f"The SQL has a syntax error{location}. Write one SELECT in DuckDB's dialect.") from error
    except SqlglotError as error:
        raise QueryError("The SQL has an unclosed quote or comment. Close it.") from error
    except RecursionError as error:
        raise QueryError("The SQL is nested too deeply. Split it into WITH steps.") from error
    if len(trees) != 1:
        raise QueryError("Give one SELECT at a time.")
    if not isinstance(trees[0], exp.Query | exp.Pivot | exp.Values):
        raise QueryError("This is not a SELECT. The data is read-only: a query may only SELECT.")
    return trees[0]


def _strip_semicolon(sql: str) -> str:
    """Return `sql` without leading or trailing semicolons, so that it can be used as a subquery."""
    if ";" not in sql:
        return sql.strip()
    tokens = [token for token in sqlglot.tokenize(sql, read="duckdb") if token.token_type.name != "SEMICOLON"]
    return sql[tokens[0].start : tokens[-1].end + 1]


def _check_function(name: str) -> None:
    if name in _FORBIDDEN_FUNCTIONS or name.startswith(_FORBIDDEN_PREFIXES):
        raise QueryError(f"{name}() reaches beyond the data, so it is not allowed. Use only the project's tables.")


def _build_external_source_error(source: exp.Expr) -> QueryError:
    return QueryError(f"{source.sql('duckdb')[:80]} is not one of the project's tables. Name a table or a view alone.")
