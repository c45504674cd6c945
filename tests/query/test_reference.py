"""Random queries and edit sequences on random tables, held to an independent pandas reference."""

import random

import pytest

import chartchat
from chartchat.query.edits import apply_query_edit
from chartchat.query.nodes import Aggregate, Query, TimeBucket, Window
from chartchat.query.resolve import resolve_query
from support.query_reference import Reference, normalize_rows
from support.random_queries import CUSTOMER, ORDERED, REGION, make_edit, make_order_frame, make_query

QUERIES_PER_TABLE = 40


def assert_matches_reference(query, frame, dataset):
    actual = resolve_query(query, dataset).run().rows
    assert normalize_rows(actual) == normalize_rows(Reference(frame, query).evaluate_query()), query


@pytest.mark.parametrize("table_seed", range(3))
def test_random_queries_match_the_reference(table_seed):
    frame = make_order_frame(table_seed)
    dataset = chartchat.open(frame).dataset
    for index in range(QUERIES_PER_TABLE):
        assert_matches_reference(make_query(table_seed * 1000 + index, dataset.get_table().name), frame, dataset)


def test_random_edit_sequences_match_the_reference():
    frame = make_order_frame(7)
    dataset = chartchat.open(frame).dataset
    for seed in range(15):
        rng, query = random.Random(seed), make_query(seed + 500, dataset.get_table().name)
        for _ in range(3):
            query = apply_query_edit(query, make_edit(rng, query))
            assert_matches_reference(query, frame, dataset)


def test_a_running_count_of_distinct_values_includes_the_blank_series():
    frame = make_order_frame(13)
    dataset = chartchat.open(frame).dataset
    customers = Window("cumulative", Aggregate("distinct", CUSTOMER))
    query = Query(dataset.get_table().name, (TimeBucket(ORDERED, "month"), REGION), (customers,))
    assert_matches_reference(query, frame, dataset)
