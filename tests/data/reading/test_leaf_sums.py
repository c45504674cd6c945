"""Random hierarchies, statements and line-item exports have known leaves, and every total is the sum of those."""

import csv
import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import count

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chartchat
from support.files import get_column_values, get_rows, read_single_table, write_file

generators = st.integers(0, 10**9).map(random.Random)  # shrinking would give round numbers, which prove nothing


def generate_names():
    return (
        "".join("bdfgklmnprstvz"[n // 14**power % 14] + "aeiou"[power] for power in range(3)).title() for n in count()
    )


def build_tree(generator, names, depth, max_children):
    """Return (name, value, children). Branches differ in depth."""
    if not depth:
        return next(names), generator.randint(1000, 90_000), []
    depths = [depth - 1, *(generator.randint(0, depth - 1) for _ in range(generator.randint(2, max_children)))]
    children = [build_tree(generator, names, child_depth, max_children) for child_depth in depths]
    return next(names), sum(child[1] for child in children), children


def list_leaves(tree):
    return [leaf for child in tree[2] for leaf in list_leaves(child)] or [tree[:2]]


def list_nodes(tree, is_preorder, indent, depth=0):
    own = [(indent * depth + tree[0], tree[1])]
    descendants = [node for child in tree[2] for node in list_nodes(child, is_preorder, indent, depth + 1)]
    return own + descendants if is_preorder else descendants + own


def write_rows(directory, header, rows, suffix="csv"):
    path = directory / f"export.{suffix}"
    with path.open("w", newline="") as file:
        if suffix == "json":
            json.dump([dict(zip(header, row, strict=True)) for row in rows], file)
        else:
            csv.writer(file).writerows([header, *rows])
    return path


def sum_first_partition(table, measure):
    """Sum the first level that has several labels, as a chart does."""
    levels = get_column_values(table, table.level) if table.level else [1] * table.row_count
    rows = list(zip(levels, get_column_values(table, "Unit"), get_column_values(table, measure), strict=True))
    level = min(level for level in levels if len({row[1] for row in rows if row[0] == level}) > 1)
    return sum(value for row_level, _, value in rows if row_level == level)


@settings(max_examples=15)
@given(generators, st.integers(1, 3), st.booleans(), st.sampled_from(["", "  "]), st.sampled_from(["csv", "json"]))
def test_an_outline(tmp_path_factory, generator, depth, is_preorder, indent, suffix):
    tree = build_tree(generator, generate_names(), depth, [40, 25, 6][depth - 1])
    path = write_rows(
        tmp_path_factory.mktemp("outline"), ["Unit", "Staff"], list_nodes(tree, is_preorder, indent), suffix
    )
    table = read_single_table(path)
    assert sum_first_partition(table, "Staff") == tree[1]
    assert {row[:2] for row in get_rows(table)} >= set(list_leaves(tree))


@settings(max_examples=8)
@given(generators, st.sampled_from([1, 4]), st.sampled_from(["Kingdom", "Total"]), st.sampled_from(["csv", "json"]))
def test_a_parent_in_any_position(tmp_path_factory, generator, year_count, parent, suffix):
    members = [name for name, _ in zip(generate_names(), range(generator.randint(3, 30)), strict=False)]
    leaves = [(name, 2020 + year, generator.randint(1000, 9000)) for name in members for year in range(year_count)]
    rows = leaves + [(parent, 2020 + n, sum(v for _, year, v in leaves if year == 2020 + n)) for n in range(year_count)]
    generator.shuffle(rows)
    table = read_single_table(write_rows(tmp_path_factory.mktemp("parent"), ["Unit", "Year", "Staff"], rows, suffix))
    assert sum_first_partition(table, "Staff") == sum(leaf[2] for leaf in leaves)


def list_statement_lines(tree, template, indent, depth=0):
    name, value, children = tree
    if not children:
        return [(indent * depth + name, value)]
    lines = [line for child in children for line in list_statement_lines(child, template, indent, depth + 1)]
    return [(indent * depth + name, None), *lines, (indent * depth + template.format(name), value)]


@settings(max_examples=15)
@given(generators, st.sampled_from(["Total {}", "Total for {}", "{} total", "Subtotal"]), st.sampled_from(["", "   "]))
def test_a_statement(tmp_path_factory, generator, template, indent):
    names = generate_names()
    sections = [build_tree(generator, names, generator.randint(1, 3), 3) for _ in range(generator.randint(2, 4))]
    rows, result = list_statement_lines(sections[0], template, indent), sections[0][1]
    for section in sections[1:]:
        result += generator.choice([1, -1]) * section[1]
        rows += [*list_statement_lines(section, template, indent), (next(names), result)]
    table = read_single_table(write_rows(tmp_path_factory.mktemp("statement"), ["Account", "Amount"], rows))
    assert [row[-2:] for row in get_rows(table)] == [leaf for section in sections for leaf in list_leaves(section)]


@settings(max_examples=8)
@given(generators, st.booleans(), st.sampled_from(["csv", "json"]))
def test_a_line_item_export(tmp_path_factory, generator, repeats_key, suffix):
    rows, expected, charged = [], Counter(), 0
    for order in range(generator.randint(4, 40)):
        status, total = generator.choice(["paid", "open", "void"]), generator.randint(5, 900)
        charged += total
        for line in range(3 if order == 1 else generator.randint(1, 4)):
            fields = [f"R-{order}", None, None] if line else [f"R-{order}", status, total]
            quantity = generator.randint(1, 9)
            rows.append(
                [fields[0] if repeats_key or not line else None, *fields[1:], generator.choice("PQRS"), quantity]
            )
            expected[status] += quantity
    header = ["Receipt", "Status", "Charged", "Item", "Quantity"]
    table = read_single_table(write_rows(tmp_path_factory.mktemp("lines"), header, rows, suffix))
    actual = Counter()
    for _, status, _, _, quantity in get_rows(table):
        actual[status] += quantity
    assert (actual, sum(filter(None, get_column_values(table, "Charged")))) == (expected, charged)


@settings(max_examples=15)
@given(generators, st.sampled_from([9, 99, 5000]), st.sampled_from(["csv", "json"]))
def test_unrelated_rows_are_left_alone(tmp_path_factory, generator, maximum, suffix):
    names = generate_names()
    rows = [
        (next(names), generator.choice("PQR"), generator.randint(1, maximum)) for _ in range(generator.randint(3, 60))
    ]
    table = read_single_table(write_rows(tmp_path_factory.mktemp("plain"), ["Unit", "Team", "Staff"], rows, suffix))
    assert (get_rows(table), [column.wholes for column in table.columns]) == (rows, [()] * 3)


def test_a_total_that_is_asked_for_counts_each_leaf_once(tmp_path):
    path = write_file(tmp_path, "Unit,Staff\nAyr,412\nKingdom,1310\nEly,187\nRye,566\nUsk,145\n")
    assert "1,310" in chartchat.open(path).ask("what is the total staff?").reply


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_the_null_rows_of_a_rollup_are_excluded(tmp_path, is_shuffled):
    generator = random.Random(1)
    leaves = [(region, item, generator.randint(1000, 9000)) for region in "NSEW" for item in "PQR"]
    rows = [(None, None, sum(leaf[2] for leaf in leaves))]
    for region in "NSEW":
        own = [leaf for leaf in leaves if leaf[0] == region]
        rows += [(region, None, sum(leaf[2] for leaf in own)), *own]
    if is_shuffled:
        generator.shuffle(rows)
    assert sorted(
        get_rows(read_single_table(write_rows(tmp_path, ["Region", "Item", "Sold"], rows, "json")))
    ) == sorted(leaves)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
@pytest.mark.parametrize("parent", ["Total", "Kingdom", None])
def test_a_database_table(tmp_path, engine, parent):
    rows = [("Ayr", 4120), (parent, 13_101), ("Ely", 1873), ("Rye's", 5661), ("Usk", 1447)]
    with closing(
        {"sqlite": sqlite3, "duckdb": duckdb}[engine].connect(path := tmp_path / f"staff.{engine}")
    ) as database:
        database.execute("CREATE TABLE staff (unit TEXT, heads INTEGER)")
        database.executemany("INSERT INTO staff VALUES (?, ?)", rows)
        database.commit()
    assert "13,101" in chartchat.open(path).ask("what is the total heads?").reply
