"""An independent evaluation of a query with pandas: one group at a time, with no SQL and none of the product's code."""

import itertools
import math
import operator
import statistics

import pandas as pd

from chartchat.query import nodes as n

OPERATORS = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "+": operator.add, "-": operator.sub, "*": operator.mul,
}  # fmt: skip
FREQUENCIES = {"year": "Y", "quarter": "Q", "month": "M"}


def calculate(left, symbol, right):
    if left is None or right is None or (symbol not in OPERATORS and right == 0):
        return None
    if symbol == "growth":
        return 100 * (left - right) / abs(right)
    return OPERATORS[symbol](left, right) if symbol in OPERATORS else left / right * (100 if symbol == "percent" else 1)


def find_nodes(node, node_type):
    return [item for item in n.walk_nodes(node) if isinstance(item, node_type)]


def normalize_value(value):
    if isinstance(value, pd.Period):
        return value.year if value.freqstr.startswith("Y") else value.start_time.date()
    return (
        float(f"{value * (1 + 1e-12):.7g}") + 0.0
        if type(value) in (int, float) and abs(value) > 1e-9
        else value
        if type(value) not in (int, float)
        else 0.0
    )


def normalize_rows(rows):
    """Return `rows` in a form that ignores their order and floating-point noise."""
    return sorted(([normalize_value(normalize_value(value)) for value in row] for row in rows), key=repr)


class Reference:
    def __init__(self, frame, query):
        frame = frame.assign(ordered=pd.to_datetime(frame["ordered"]))
        self.rows = [
            {key: None if pd.isna(value) else value for key, value in row.items()} for row in frame.to_dict("records")
        ]
        self.latest, self.query, self.partitions = frame["ordered"].max(), query, {}

    # Rows. A row's "shift" is the number of months by which its order date counts as later.

    def evaluate_value(self, node, row):
        match node:
            case n.ColumnRef(name):
                return row[name]
            case n.Constant(value):
                return value
            case n.TimeBucket(operand, unit):
                months = row.get("shift", 0) if isinstance(operand, n.ColumnRef) else 0
                return (self.evaluate_value(operand, row).to_period("M") + months).asfreq(FREQUENCIES[unit])
            case n.TimePart(operand, part):
                moment = self.evaluate_value(operand, row)
                return moment.isoweekday() if part == "weekday" else moment.quarter
            case n.Bins(operand, width):
                value = self.evaluate_value(operand, row)
                if value is None or width:
                    return value if value is None else math.floor(value / width) * width
                return "Under 10" if value < 10 else "10–50" if value <= 50 else "Over 50"
            case n.ValueGroups(operand, ((label, members),)):
                return label if (value := self.evaluate_value(operand, row)) in members else value
            case n.Conditional(condition, if_true, if_false):
                return self.evaluate_value(if_true if self.test_row(condition, row) else if_false, row)
            case n.Arithmetic(left, symbol, right):
                return calculate(self.evaluate_value(left, row), symbol, self.evaluate_value(right, row))
            case n.DateDifference(start, end, unit):
                elapsed = calculate(self.evaluate_value(end, row), "-", self.evaluate_value(start, row))
                return None if elapsed is None else elapsed / pd.Timedelta(1, unit)
            case n.PartitionAggregate(operand, keys, filtered):
                if node not in self.partitions:
                    plain = [
                        test
                        for test in self.query.where
                        if not any(p.filtered for p in find_nodes(test, n.PartitionAggregate))
                    ]
                    groups = self.group_rows(self.filter_rows(self.rows, plain if filtered else ()), keys)
                    self.partitions[node] = {key: self.aggregate_rows(operand, rows) for key, rows in groups.items()}
                return self.partitions[node].get(tuple(self.evaluate_value(key, row) for key in keys))

    def test_row(self, node, row, keep_blanks=False):
        """Return True, False, or None for unknown."""
        match node:
            case n.And(operands) | n.Or(operands):
                results, decisive = [self.test_row(item, row, keep_blanks) for item in operands], isinstance(node, n.Or)
                return decisive if decisive in results else None if None in results else not decisive
            case n.Not(operand):
                result = self.test_row(operand, row)
                return None if result is None and not keep_blanks else not result
            case n.Comparison(left, symbol, right):
                return calculate(self.evaluate_value(left, row), symbol, self.evaluate_value(right, row))
            case n.InPeriod(operand, period):
                moment = self.evaluate_value(operand, row) + pd.DateOffset(months=row.get("shift", 0))
                if isinstance(period, n.RelativePeriod):
                    age = self.latest.to_period(FREQUENCIES[period.unit]) - moment.to_period(FREQUENCIES[period.unit])
                    return period.offset <= age.n < period.offset + period.count
                is_before_end = period.last is None or moment <= pd.Period(period.last).end_time
                return moment >= pd.Period(period.first).start_time and is_before_end
        value = self.evaluate_value(node.operand, row)
        if isinstance(node, n.IsNull) or value is None:
            return value is None if isinstance(node, n.IsNull) else None
        if isinstance(node, n.Between):
            return node.low <= value <= node.high
        return value in node.values if isinstance(node, n.InSet) else node.text.lower() in value.lower()

    def filter_rows(self, rows, tests):
        return [row for row in rows if all(self.test_row(test, row, keep_blanks=True) for test in tests if test)]

    def group_rows(self, rows, dimensions):
        groups = {} if dimensions else {(): []}
        for row in rows:
            groups.setdefault(tuple(self.evaluate_value(dimension, row) for dimension in dimensions), []).append(row)
        return groups

    # Groups

    def aggregate_rows(self, node, rows):
        if isinstance(node, n.Constant):
            return node.value
        if isinstance(node, n.Arithmetic | n.Comparison):
            return calculate(self.aggregate_rows(node.left, rows), node.operator, self.aggregate_rows(node.right, rows))
        kept = self.filter_rows(rows, [node.where])
        if isinstance(node, n.Rate):
            tested = [
                (self.evaluate_value(node.entity, row) if node.entity else i, self.test_row(node.condition, row))
                for i, row in enumerate(kept)
            ]
            return calculate(
                len({key for key, hit in tested if hit}),
                "percent",
                len({key for key, hit in tested if hit is not None}),
            )
        if node.per:
            values = [self.aggregate_rows(node.operand, group) for group in self.group_rows(kept, node.per).values()]
        else:
            values = [self.evaluate_value(node.operand, row) if node.operand else 1 for row in kept]
        values = [value for value in values if value is not None]
        if node.function in ("count", "distinct"):
            return len(set(values) if node.function == "distinct" else values)
        if node.function == "sum" and not kept and (node.where or self.query.dimensions):
            return 0
        if len(values) < (2 if node.function == "stddev" else 1):
            return None
        functions = {
            "sum": sum, "min": min, "max": max, "mean": statistics.fmean, "median": statistics.median,
            "stddev": statistics.stdev, "quantile": lambda items: float(pd.Series(items).quantile(node.quantile)),
        }  # fmt: skip
        return functions[node.function](values)

    def evaluate_measure(self, node, key, groups):
        if not isinstance(node, n.Window):
            return self.aggregate_rows(node, groups[key])
        dimensions, value = self.query.dimensions, self.aggregate_rows(node.operand, groups[key])
        if node.function in ("share", "rank"):
            indexes = [dimensions.index(dimension) for dimension in node.partition_by]
            peers = [rows for other, rows in groups.items() if all(other[i] == key[i] for i in indexes)]
            if node.function == "share":
                return calculate(value, "percent", self.aggregate_rows(node.operand, list(itertools.chain(*peers))))
            return (
                None
                if value is None
                else 1 + sum(bool(calculate(self.aggregate_rows(node.operand, rows), ">", value)) for rows in peers)
            )
        axis = dimensions.index(n.TimeBucket(n.ColumnRef("ordered"), "month"))
        series = sorted(
            (k for k in groups if k[:axis] + k[axis + 1 :] == key[:axis] + key[axis + 1 :]), key=lambda k: k[axis]
        )
        values = {k[axis]: self.aggregate_rows(node.operand, groups[k]) for k in series}
        known = {month: item for month, item in values.items() if month <= key[axis] and item is not None}
        if node.function == "cumulative" and node.operand.function == "distinct":
            return self.aggregate_rows(node.operand, [row for k in series if k[axis] <= key[axis] for row in groups[k]])
        if node.function == "cumulative":
            return sum(known.values()) if known else None
        if node.function == "rolling":
            recent = [item for month, item in known.items() if month > key[axis] - node.size]
            return statistics.fmean(recent) if recent else None
        if node.function == "index":
            return calculate(value, "percent", next(filter(None, values.values()), None))
        shift = 12 if node.offset else 1
        if shift not in self.partitions:
            moved = self.filter_rows([row | {"shift": shift} for row in self.rows], self.query.where)
            self.partitions[shift] = self.group_defined_rows(moved)
        earlier = self.partitions[shift]
        has_begun = any(other[axis] <= key[axis] for other in earlier)
        baseline = self.aggregate_rows(node.operand, earlier.get(key, [])) if has_begun else None
        return (
            baseline
            if node.function == "previous"
            else calculate(value, {"growth": "growth", "difference": "-"}[node.function], baseline)
        )

    def group_defined_rows(self, rows):
        bins = [dimension for dimension in self.query.dimensions if isinstance(dimension, n.Bins)]
        return self.group_rows(
            [row for row in rows if all(self.evaluate_value(item, row) is not None for item in bins)],
            self.query.dimensions,
        )

    def select_keys(self, limit, rows):
        """Return the values of the limit's dimension and partition that it keeps."""
        groups = self.group_rows(rows, (limit.dimension, *limit.partition_by))
        totals = {key: self.aggregate_rows(limit.by, group) for key, group in groups.items() if key[0] is not None}
        selected = set()
        for key, total in totals.items():
            peers = [other for other_key, other in totals.items() if other_key[1:] == key[1:]]
            for size, is_descending in ((limit.top, True), (limit.bottom, False)):
                if size and total in sorted(peers, reverse=is_descending)[limit.skip : limit.skip + size]:
                    selected.add(key)
        return selected

    def fill_periods(self, groups):
        query = self.query
        axis = next((i for i, dimension in enumerate(query.dimensions) if isinstance(dimension, n.TimeBucket)), None)
        totals = [
            a
            for m in query.measures
            for a in n.iter_aggregates(m)
            if getattr(a, "function", "") in ("sum", "count", "distinct")
        ]
        if axis is None or not groups or not totals or any(limit.partition_by for limit in query.limits):
            return groups
        if any(isinstance(test, n.Or) and "ordered" in n.get_column_ids(test) for test in query.where):
            return groups
        span = pd.period_range(min(key[axis] for key in groups), max(key[axis] for key in groups))
        return {(*key[:axis], period, *key[axis + 1 :]): [] for key in groups for period in span} | groups

    def evaluate_query(self):
        query = self.query
        groups = self.group_defined_rows(self.filter_rows(self.rows, query.where))
        is_kept = {}
        for limit in query.limits:
            indexes = [query.dimensions.index(dimension) for dimension in (limit.dimension, *limit.partition_by)]
            selected = self.select_keys(limit, list(itertools.chain(*groups.values())))
            if limit.other_label:
                merged = {}
                for key, rows in groups.items():
                    label = key[indexes[0]] if (key[indexes[0]],) in selected else limit.other_label
                    merged.setdefault((*key[: indexes[0]], label, *key[indexes[0] + 1 :]), []).extend(rows)
                groups = merged
            else:
                is_kept[tuple(indexes)] = selected

        def passes_limits(key):
            return all(tuple(key[i] for i in indexes) in selected for indexes, selected in is_kept.items())

        if not any(find_nodes(measure, n.Window) for measure in query.measures):
            groups = {key: rows for key, rows in groups.items() if passes_limits(key)}
        groups = self.fill_periods(groups)
        keys = [
            key
            for key in groups
            if passes_limits(key) and all(self.aggregate_rows(test, groups[key]) for test in query.having)
        ]
        return [[*key, *(self.evaluate_measure(measure, key, groups) for measure in query.measures)] for key in keys]
