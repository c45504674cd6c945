"""Column lineage: traces each result column to its source columns, and rejects hard-coded data.

SQLGlot's qualifier does not support DuckDB's PIVOT and UNPIVOT statements, so this module walks the syntax tree.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from chartchat.data.origins import Origin, Provenance, infer_origin, merge_origins
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError

type Field = tuple[str, Origin]
_NO_LITERALS_ADVICE = "Numbers must come from the data: compute them from its columns, or add a file that holds them."


@dataclass(frozen=True)
class Relation:
    fields: Sequence[Field]
    reads_table: bool = True  # its rows come from a table
    has_literal_rows: bool = False  # some of its rows were written out in the SQL
    dynamic_columns: Origin | None = None  # stands for columns that only the engine can name

    def find_origin(self, name: str) -> Origin | None:
        return next((origin for field_name, origin in self.fields if field_name.lower() == name.lower()), None)

    def get_all_origins(self) -> list[Origin]:
        return [origin for _, origin in self.fields] + ([self.dynamic_columns] if self.dynamic_columns else [])


@dataclass(frozen=True)
class Lineage:
    """`control_columns` are the source columns that filter, join, group or order the rows."""

    output: Relation
    control_columns: frozenset[tuple[str, str]]

    def get_origins(self, names: Sequence[str]) -> list[Origin]:
        """Return the origin of each result column in `names`."""
        if self.output.dynamic_columns is None and len(names) == len(self.output.fields):
            return self.output.get_all_origins()
        return [
            self.output.find_origin(name) or self.output.dynamic_columns or Origin(Provenance.DATA) for name in names
        ]

    def get_referenced_columns(self) -> frozenset[tuple[str, str]]:
        return self.control_columns.union(*(origin.source_columns for origin in self.output.get_all_origins()))

    def check_derived(self) -> None:
        if not self.output.reads_table:
            raise InvalidRequestError(f"The query reads none of the project's tables. {_NO_LITERALS_ADVICE}")
        if self.output.has_literal_rows:
            raise InvalidRequestError(
                f"The query has typed-in rows. {_NO_LITERALS_ADVICE} To rename values, use CASE with text labels."
            )
        for name, origin in [*self.output.fields, ("", self.output.dynamic_columns or Origin(Provenance.DATA))]:
            column = f"The column {name!r}" if name else "A column"
            if origin.provenance >= Provenance.HARD_CODED:
                raise InvalidRequestError(
                    f"{column} holds made-up numbers. {_NO_LITERALS_ADVICE} A CASE may give text labels, or 0 and 1."
                )
            if origin.provenance == Provenance.CONSTANT:
                raise InvalidRequestError(
                    f"{column} is a typed-in number. {_NO_LITERALS_ADVICE} Draw a target as a reference line."
                )


def trace_lineage(tree: exp.Expr, get_table: Callable[[str], Table]) -> Lineage:
    walker = _LineageVisitor(get_table)
    return Lineage(walker.visit_relation(tree, _Scope()), frozenset(walker.control_columns))


@dataclass(frozen=True)
class _Scope:
    """Name resolution for one SELECT: its sources, then its earlier select items, then the `outer` scope."""

    ctes: Mapping[str, Relation] = field(default_factory=dict)
    outer: _Scope | None = None
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    selected: list[Field] = field(default_factory=list)

    def get_sources(self, alias: str) -> list[Relation]:
        return [source for name, source in self.sources if not alias or name.lower() == alias.lower()]

    def resolve_column(self, column: exp.Column) -> Origin | None:
        relations = [*self.get_sources(column.table), *([] if column.table else [Relation(self.selected)])]
        origin = next(filter(None, (relation.find_origin(column.name) for relation in relations)), None)
        return origin or (self.outer.resolve_column(column) if self.outer else None)

    def get_fallback_origin(self) -> Origin:
        """Return the merged origin of all columns in scope, for a name that cannot be resolved."""
        unnamed = [source.dynamic_columns for source in self.get_sources("") if source.dynamic_columns]
        return merge_origins(
            unnamed or [origin for source in self.get_sources("") for origin in source.get_all_origins()]
        )


class _LineageVisitor:
    def __init__(self, get_table: Callable[[str], Table]) -> None:
        self.get_table = get_table
        self.control_columns: set[tuple[str, str]] = set()

    def visit_relation(self, node: exp.Expr, scope: _Scope) -> Relation:
        for cte in node.args["with_"].expressions if node.args.get("with_") else ():
            scope = replace(scope, ctes={**scope.ctes, cte.alias.lower(): self.visit_cte(cte, scope)})
        result = self.visit_source(node, scope)
        for pivot in node.args.get("pivots") or ():
            result = self.visit_pivot(pivot, result, scope)
        return _rename_fields(result, node.alias_column_names)

    def visit_source(self, node: exp.Expr, scope: _Scope) -> Relation:
        if isinstance(node, exp.Select):
            return self.visit_select(node, _Scope(scope.ctes, scope))
        if isinstance(node, exp.SetOperation):
            return self.visit_set_operation(
                node, self.visit_relation(node.left, scope), self.visit_relation(node.right, scope)
            )
        if isinstance(node, exp.Pivot):
            return self.visit_pivot(node, self.visit_relation(node.this, scope), scope)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return scope.ctes.get(node.name.lower()) or _build_table_relation(self.get_table(node.name))
        if isinstance(node, exp.Subquery | exp.Lateral | exp.Table):
            return self.visit_relation(node.this, scope)
        if isinstance(node, exp.Values):
            rows = [[self.visit_expression(cell, scope) for cell in row.expressions] for row in node.expressions]
            columns = [merge_origins(cells) if len(rows) > 1 else cells[0] for cells in zip(*rows, strict=False)]
            return _build_literal_relation(
                [(f"col{index}", origin) for index, origin in enumerate(columns)], len(rows) > 1
            )
        items = self.visit_expression(node, scope)
        if isinstance(node, exp.GenerateSeries):
            return Relation([("range" if node.args.get("is_end_exclusive") else "generate_series", items)], False)
        return _build_literal_relation([("unnest", items)], items.provenance != Provenance.SERIES)

    def visit_cte(self, cte: exp.CTE, scope: _Scope) -> Relation:
        if isinstance(cte.this, exp.Union) and cte.parent and cte.parent.args.get("recursive"):
            anchor = _rename_fields(self.visit_relation(cte.this.left, scope), cte.alias_column_names)
            if not anchor.reads_table:  # a counter or a calendar, like range()
                fields = [
                    (name, replace(o, provenance=max(o.provenance, Provenance.SERIES))) for name, o in anchor.fields
                ]
                anchor = replace(anchor, fields=fields)
            recursive_term = self.visit_relation(
                cte.this.right, replace(scope, ctes={**scope.ctes, cte.alias.lower(): anchor})
            )
            return replace(
                self.visit_set_operation(cte.this, anchor, recursive_term),
                has_literal_rows=anchor.has_literal_rows or recursive_term.has_literal_rows,
            )
        return _rename_fields(self.visit_relation(cte.this, scope), cte.alias_column_names)

    def visit_select(self, node: exp.Select, scope: _Scope) -> Relation:
        joins = node.args.get("joins") or []
        for clause in filter(None, [node.args.get("from_"), *joins]):
            self.add_source(clause.this, scope)
        using_columns = {name.name.lower() for join in joins for name in join.args.get("using") or ()}
        dynamic_origins: list[Origin] = []
        for item in node.expressions:
            if item.is_star and isinstance(item, exp.Star | exp.Column):
                sources = scope.get_sources(item.text("table"))
                scope.selected.extend(self.expand_star(item.find(exp.Star) or item, sources, using_columns, scope))
                dynamic_origins += [source.dynamic_columns for source in sources if source.dynamic_columns]
            elif item.find(exp.Columns):
                dynamic_origins.append(self.visit_expression(item, scope))
            else:
                scope.selected.append((item.output_name, self.visit_expression(item, scope)))
        clauses = [node.args.get(key) for key in ("where", "group", "having", "qualify", "order", "distinct")]
        clauses += [*(node.args.get("windows") or ()), *(join.args.get("on") for join in joins)]
        clauses += [
            exp.column(key, alias)
            for alias, source in scope.sources
            for key in using_columns
            if source.find_origin(key)
        ]
        for clause in filter(None, clauses):
            self.control_columns |= self.visit_expression(clause, scope).source_columns
        subquery_reads_table = any(
            self.visit_relation(query, scope).reads_table for query in _find_subqueries(node) if not scope.sources
        )
        return Relation(
            scope.selected,
            reads_table=subquery_reads_table or any(source.reads_table for source in scope.get_sources("")),
            has_literal_rows=any(source.has_literal_rows for source in scope.get_sources("")),
            dynamic_columns=merge_origins(dynamic_origins) if dynamic_origins else None,
        )

    def add_source(self, source: exp.Expr, scope: _Scope) -> None:
        inner = source.this if isinstance(source, exp.Subquery) and not source.alias else source
        scope.sources.append((inner.alias_or_name, self.visit_relation(source, scope)))
        for join in inner.args.get("joins") or () if isinstance(inner, exp.Table) else ():
            self.add_source(join.this, scope)

    def expand_star(
        self, star: exp.Expr, sources: list[Relation], using_columns: set[str], scope: _Scope
    ) -> list[Field]:
        hidden = {column.name.lower() for column in star.args.get("except_") or ()}
        replaced = {item.alias.lower(): self.visit_expression(item, scope) for item in star.args.get("replace") or ()}
        fields: list[Field] = []
        for source in sources:
            fields += [(name, replaced.get(name.lower(), o)) for name, o in source.fields if name.lower() not in hidden]
            hidden |= {name for name in using_columns if source.find_origin(name)}
        return fields

    def visit_set_operation(self, node: exp.SetOperation, left: Relation, right: Relation) -> Relation:
        if not isinstance(node, exp.Union):
            self.control_columns.update(*(origin.source_columns for origin in right.get_all_origins()))
            return left
        if node.args.get("by_name"):
            names = list(dict.fromkeys(name.lower() for name, _ in [*left.fields, *right.fields]))
            fields = [
                (name, merge_origins(list(filter(None, [left.find_origin(name), right.find_origin(name)]))))
                for name in names
            ]
        else:
            fields = [
                (name, merge_origins([a, b])) for (name, a), (_, b) in zip(left.fields, right.fields, strict=False)
            ]
        has_dynamic_columns = left.dynamic_columns or right.dynamic_columns
        return Relation(
            fields,
            reads_table=left.reads_table or right.reads_table,
            has_literal_rows=any(side.has_literal_rows or not side.reads_table for side in (left, right)),
            dynamic_columns=merge_origins([*left.get_all_origins(), *right.get_all_origins()])
            if has_dynamic_columns
            else None,
        )

    def visit_pivot(self, node: exp.Pivot, source: Relation, scope: _Scope) -> Relation:
        """Columns that `node` does not name pass through; the new columns derive from the pivoted values."""
        pivot_scope = _Scope(scope.ctes, scope, [("", source)])
        field_items = [
            item for clause in node.fields for item in (clause.expressions if node.unpivot else [clause.this])
        ]
        pivoted_items = [
            *(field_items if node.unpivot and field_items else [*node.expressions, *field_items]),
            *(node.args.get("using") or ()),
        ]
        pivoted_origins = [self.visit_expression(item, pivot_scope) for item in pivoted_items]
        consumed = {column.name.lower() for item in pivoted_items for column in item.find_all(exp.Column)}
        kept = [(name, origin) for name, origin in source.fields if name.lower() not in consumed]
        values = replace(merge_origins(pivoted_origins), passthrough_column=None, is_computed=True)
        return replace(source, fields=kept, dynamic_columns=values)

    def visit_expression(self, node: exp.Expr, scope: _Scope) -> Origin:
        def resolve_origin(part: exp.Expr) -> Origin:
            if isinstance(part, exp.Query):
                inner = self.visit_relation(part, scope)
                values = inner.get_all_origins()
                return (
                    Origin(Provenance.HARD_CODED)
                    if inner.has_literal_rows
                    else values[0]
                    if len(values) == 1
                    else merge_origins(values)
                )
            return (scope.resolve_column(part) if isinstance(part, exp.Column) else None) or scope.get_fallback_origin()

        return infer_origin(node, resolve_origin)


def _build_table_relation(table: Table) -> Relation:
    return Relation(
        [(c.id, Origin(Provenance.DATA, frozenset({(table.name, c.id)}), c, c.unit)) for c in table.columns]
    )


def _build_literal_relation(fields: list[Field], has_multiple_rows: bool) -> Relation:
    """Return a relation of inline rows. They count as literal only if they reference no source column."""
    return Relation(
        fields,
        reads_table=False,
        has_literal_rows=has_multiple_rows and not any(origin.source_columns for _, origin in fields),
    )


def _rename_fields(relation: Relation, names: Sequence[str]) -> Relation:
    fields = [(name, origin) for name, (_, origin) in zip(names, relation.fields, strict=False)]
    return replace(relation, fields=[*fields, *relation.fields[len(fields) :]]) if names else relation


def _find_subqueries(node: exp.Select) -> list[exp.Select]:
    return [query for item in node.expressions if (query := item.find(exp.Select))]
