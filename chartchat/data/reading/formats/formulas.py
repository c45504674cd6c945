"""Compute simple formulas that have no stored result, as in the workbooks that accounting tools and scripts write.

Supported are numbers, + - * /, references within the sheet, and SUM, AVERAGE, MIN, MAX, ABS and ROUND. The text is
parsed into a syntax tree and never executed.
"""

import ast
import math
import operator
import re
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from itertools import product

from chartchat.data.reading.formats.sheet_details import CellIndex
from chartchat.data.reading.grid import parse_column_letters

_MAX_LENGTH = 4000
_MAX_CELL_READS = 20_000_000
_SUPPORTED_TEXT = re.compile(r"[A-Z0-9.+\-*/(),:$ ]+")
_REFERENCE = re.compile(r"([A-Z]{1,3})([1-9]\d*)(?:_([A-Z]{1,3})([1-9]\d*))?")  # a range's colon becomes `_`
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_AGGREGATES: dict[str, Callable[[list[float]], float]] = {
    "SUM": math.fsum,
    "AVERAGE": statistics.fmean,
    "MIN": min,
    "MAX": max,
}


def compute_formulas(
    formulas: Mapping[CellIndex, str], rows: Sequence[Sequence[object]]
) -> dict[CellIndex, float | None]:
    """Return the result of each of `formulas` over the cell values `rows`, or None where it is not supported."""
    evaluator = _Evaluator(formulas, rows)
    return {index: evaluator.compute_cell(index) for index in formulas}


class _Evaluator:
    def __init__(self, formulas: Mapping[CellIndex, str], rows: Sequence[Sequence[object]]) -> None:
        self._formulas, self._rows = formulas, rows
        self._results: dict[CellIndex, float | None] = {}
        self._read_count = 0

    def compute_cell(self, index: CellIndex) -> float | None:
        if index not in self._results:
            self._results[index] = None  # a circular reference finds this
            text = self._formulas[index].upper().strip()
            if len(text) <= _MAX_LENGTH and _SUPPORTED_TEXT.fullmatch(text):
                with suppress(ValueError, ArithmeticError, SyntaxError, RecursionError):
                    result = self._evaluate(ast.parse(text.replace("$", "").replace(":", "_"), mode="eval").body)
                    self._results[index] = result if math.isfinite(result) else None
        return self._results[index]

    def _evaluate(self, node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._evaluate(left), self._evaluate(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._evaluate(operand))
            case ast.Name(name):
                (cell,) = self._read_cells(name)
                if cell == "" or isinstance(cell, int | float):
                    return float(cell or 0)
            case ast.Call(ast.Name("ABS"), [operand]):
                return abs(self._evaluate(operand))
            case ast.Call(ast.Name("ROUND"), [operand, digits]):
                unit = Decimal(1).scaleb(-int(self._evaluate(digits)))
                return float(Decimal(f"{self._evaluate(operand):.15g}").quantize(unit, ROUND_HALF_UP))
            case ast.Call(ast.Name(name), operands) if name in _AGGREGATES:
                return _AGGREGATES[name]([value for operand in operands for value in self._list_numbers(operand)])
        raise ValueError("unsupported expression")

    def _list_numbers(self, node: ast.expr) -> list[float]:
        """Return the numbers in an aggregate's operand. As in a spreadsheet, a range's text and blanks are skipped."""
        if not isinstance(node, ast.Name):
            return [self._evaluate(node)]
        cells = [cell for cell in self._read_cells(node.id) if not isinstance(cell, str | bool)]
        numbers = [float(cell) for cell in cells if isinstance(cell, int | float)]
        if len(numbers) < len(cells):
            raise ValueError("the range holds a date, an error or an unsupported formula")
        return numbers

    def _read_cells(self, reference: str) -> Iterator[object]:
        if not (match := _REFERENCE.fullmatch(reference)):
            raise ValueError(f"{reference} is not a reference")
        rows = range(int(match[2]) - 1, int(match[4] or match[2]))
        columns = range(parse_column_letters(match[1]), parse_column_letters(match[3] or match[1]) + 1)
        self._read_count += len(rows) * len(columns)
        if self._read_count > _MAX_CELL_READS or not rows or not columns:
            raise ValueError(f"{reference} is reversed or exceeds _MAX_CELL_READS")
        for row, column in product(rows, columns):
            if (row, column) in self._formulas:
                yield self.compute_cell((row, column))
            else:
                yield self._rows[row][column] if row < len(self._rows) and column < len(self._rows[row]) else ""
