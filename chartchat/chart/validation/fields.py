"""The fields in scope at each transform of a spec, and the resolution of references to them."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from chartchat.chart import expression
from chartchat.chart.expression import Node
from chartchat.chart.units import Path
from chartchat.chart.validation import provenance
from chartchat.chart.validation.errors import build_validation_error
from chartchat.chart.validation.provenance import Origin
from chartchat.data.table import Column, Table
from chartchat.errors import format_suggestion

COUNT_AGGREGATES = ("count", "valid", "missing", "distinct")

_FIRST_PATH_SEGMENT = re.compile(r"""\[(["'])((?:\\.|.)*?)\1\]|((?:\\.|[^.\[\\])*)""", re.DOTALL)


@dataclass(frozen=True)
class Field:
    origin: Origin = Origin.DATA
    column: Column | None = None  # the source column, while the field holds its values or a summary of them
    op: str | None = None  # the last summary made: an aggregate, a window operation, "bin" or "timeUnit"
    nested: bool = False  # it may hold an object or a list
    expression_path: Path = ()  # the expression that hard-codes the value

    def apply_aggregate(self, op: str) -> Field:
        if op in COUNT_AGGREGATES:
            return Field(op=op)
        if op in ("argmin", "argmax", "values"):
            return Field(op=op, nested=True)
        is_flag = self.origin is Origin.FLAG
        return replace(self, origin=Origin.DATA if is_flag else self.origin, op=op)


@dataclass(frozen=True)
class FieldScope:
    """If `is_open`, the rows may have fields that only a query could list, as after a pivot."""

    known: dict[str, Field] = field(default_factory=dict)
    is_open: bool = False
    dropped: frozenset[str] = frozenset()  # by an aggregate

    @classmethod
    def from_table(cls, table: Table) -> FieldScope:
        return cls({column.id: Field(column=column) for column in table.columns})

    def add_fields(self, derived: dict[str, Field]) -> FieldScope:
        return replace(self, known=self.known | derived)

    def group_by(self, references: list[str], derived: dict[str, Field]) -> FieldScope:
        """Return the scope after grouping by `references` and adding the `derived` fields."""
        names = [split_field_reference(reference)[0] for reference in references]
        kept = {name: self.known.get(name, Field()) for name in names} | dict.fromkeys(
            (reference for reference in references if split_field_reference(reference)[1]), Field()
        )
        return FieldScope(kept | derived, dropped=self.dropped | self.known.keys())

    def resolve_reference(self, reference: Any, path: Path) -> Field:
        """Return the field that `reference` names. Vega-Lite reads dots and brackets as nested access."""
        if not isinstance(reference, str):
            raise build_validation_error(
                path, f"no enclosing chart repeats over {reference['repeat']!r}. Name a field."
            )
        name, is_nested = split_field_reference(reference)
        if not is_nested:
            return self.resolve_name(name, path)
        if name in self.known and self.known[name].nested:
            return replace(self.known[name], op=None)
        if reference in self.known:
            raise build_validation_error(
                path, f"Vega-Lite reads the dot or bracket in {reference!r} as a path. Rename the field."
            )
        return self.resolve_name(reference, path)

    def resolve_name(self, name: str, path: Path) -> Field:
        if name in self.known or self.is_open:
            return self.known.get(name, Field(nested=True))
        if name in self.dropped:
            derived = [key for key, kept in self.known.items() if kept.op and kept.column and kept.column.id == name]
            advice = (
                f"Use {derived[0]!r}."
                if derived
                else f"Group by it, or use it earlier. {format_suggestion(name, self.known)}"
            )
            raise build_validation_error(path, f"the field {name!r} is gone once the rows are aggregated. {advice}")
        for key, candidate in self.known.items():
            if candidate.column and candidate.column.name.casefold() == name.casefold():
                raise build_validation_error(
                    path, f"there is no field {name!r}: a chart names a column by its id. Use {key!r}."
                )
        raise build_validation_error(path, f"there is no field {name!r}. {format_suggestion(name, self.known)}")

    def resolve_expression(self, text: str, path: Path) -> Field:
        """Return the field that the expression `text` computes. Raise InvalidRequestError for an unknown field."""
        tree = parse_expression_at(text, path)
        referenced = {node.field: self.resolve_name(node.field, path) for node in tree.walk() if node.field is not None}
        if tree.field is not None:
            return referenced[tree.field]
        source = provenance.infer_origin(tree, lambda name: referenced[name].origin)
        if tree == Node("literal", 1):
            source = Origin.FLAG  # the idiom for a count
        expression_path = next(
            (used.expression_path for used in referenced.values() if used.origin is source is Origin.HARD_CODED), path
        )
        return Field(source, nested=True, expression_path=expression_path)

    def validate_predicate(self, predicate: Any, path: Path) -> None:
        if isinstance(predicate, str):
            self.resolve_expression(predicate, path)
        elif "field" in predicate:
            self.resolve_reference(predicate["field"], (*path, "field"))
        elif "not" in predicate:
            self.validate_predicate(predicate["not"], (*path, "not"))
        else:
            for key in ("and", "or"):
                for index, inner in enumerate(predicate.get(key, ())):
                    self.validate_predicate(inner, (*path, key, index))


def split_field_reference(reference: str) -> tuple[str, bool]:
    """Return the first segment of `reference`, and whether more segments follow."""
    match = _FIRST_PATH_SEGMENT.match(reference)
    assert match, "the pattern matches the empty string"
    return re.sub(r"\\(.)", r"\1", match[2] or match[3] or ""), match.end() < len(reference)


def parse_expression_at(text: str, path: Path) -> Node:
    try:
        return expression.parse_expression(text)
    except ValueError as error:
        raise build_validation_error(path, f"{text[:80]!r} is not a Vega expression: {error}.") from error
