import pytest

from chartchat.errors import InvalidRequestError
from support.drawing import ORDERS, build_dataset, get_subtitle, get_texts, make_chart

HOSTILE = "\\x\"' || true || '"


@pytest.fixture
def data(tmp_path):
    quoted = HOSTILE.replace('"', '""')
    return build_dataset(tmp_path, ORDERS.replace("\n", f'\n,,"{quoted}",,1000,,\n', 1))


@pytest.mark.parametrize(
    ("rule", "total", "words"),
    [
        ({"column": "Town", "values": ["avon", "CORK"]}, "250", "town is Avon or Cork"),
        ({"column": "town", "op": "not_in", "values": ["Avon"]}, "1,220", "town is not Avon"),
        ({"column": "town", "op": "missing"}, "1,000", "town is blank"),
        ({"column": "town", "op": "not_missing"}, "445", "town is not blank"),
        ({"column": "town", "op": "contains", "values": ["R"]}, "195", "town contains “R”"),
        (
            {"column": "town", "op": "starts_with", "values": ["a", "d"]},
            "250",
            "town starts with “a” or town starts with “d”",
        ),
        ({"column": "town", "op": "ends_with", "values": ["ay"]}, "170", "town ends with “ay”"),
        ({"column": "line", "values": [HOSTILE]}, "1,000", f"line is {HOSTILE}"),
        ({"column": "line", "op": "contains", "values": [HOSTILE]}, "1,000", f"line contains “{HOSTILE}”"),
        ({"column": "profit", "op": "<", "values": ["2"]}, "195", "profit is under 2"),
        ({"column": "profit", "op": "between", "values": [5, -10]}, "100", "profit is between -10 and 5"),
        ({"column": "profit", "op": "not_between", "values": [1, 40]}, "190", "profit is not between 1 and 40"),
        ({"column": "takings", "op": ">=", "values": ["$1,000"]}, "1,000", "takings is at least 1,000"),
        ({"column": "size", "op": ">=", "values": ["medium"]}, "295", "size is Medium or High"),
        ({"sql": "takings > 20 * rating AND town = 'avon'"}, "225", "takings is over 20 × rating and town is Avon"),
        ({"column": "day", "values": [2024]}, "180", "day is in 2024"),
        ({"column": "day", "values": ["2025-Q1"]}, "265", "day is in Q1 2025"),
        ({"column": "day", "op": ">", "values": ["2025-01"]}, "125", "day is Feb 2025 or later"),
        ({"column": "day", "op": "<=", "values": ["2024-01-20"]}, "150", "day is 20 Jan 2024 or earlier"),
        (
            {"column": "day", "op": "between", "values": ["2024-03", "2025-01"]},
            "170",
            "day is in Mar 2024 to Jan 2025",
        ),
        ({"column": "day", "part": "month", "values": ["January"]}, "290", "month of the year is January"),
        (
            {"column": "day", "part": "month", "op": "between", "values": [11, 2]},
            "310",
            "month of the year is November, December, January or February",
        ),
        ({"column": "day", "part": "weekday", "values": [6, 7]}, "80", "day of the week is Saturday or Sunday"),
    ],
)
def test_a_filter_keeps_the_right_rows_and_says_so(data, rule, total, words):
    chart = make_chart(data, {"pattern": "kpi", "y": "takings", "filters": [rule], "title": "Sales"})
    assert (get_texts(chart)[0], get_subtitle(chart)) == (total, f"Where {words}")


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"column": "town", "values": ["Avin"]}, "Did you mean 'Avon'"),
        ({"column": "profit", "op": ">", "values": ["lots"]}, "compares numbers"),
        ({"column": "profit", "op": ">", "values": ["nan"]}, "compares numbers"),
        ({"column": "profit", "op": "between", "values": [1]}, "takes 2 values"),
        ({"column": "profit", "op": "contains", "values": [1]}, "needs text"),
        ({"column": "day", "values": ["2024-02-30"]}, "not a date"),
        ({"column": "town", "part": "month", "values": [1]}, "no dates"),
        ({"op": ">", "values": [1]}, "needs a column"),
    ],
)
def test_a_filter_that_cannot_hold_is_refused(data, rule, said):
    with pytest.raises(InvalidRequestError, match=said):
        make_chart(data, {"pattern": "kpi", "filters": [rule]})
