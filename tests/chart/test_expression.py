import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartchat.chart.expression import Node, parse_expression


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("1 + 2 * 3 - 4", "(1 + (2 * 3)) - 4"),
        ("a || b && !c == d", "a || (b && ((!c) == d))"),
        ("a ? b : c ? d : e", "if(a, b, if(c, d, e))"),
        ("-datum.a.b / 2 / 0x10", "((-(datum['a'])['b']) / 2.0) / 16"),
        ("{a: 1e1}", "{'a': 10}"),
    ],
)
def test_precedence_and_spelling(text, same):
    assert parse_expression(text) == parse_expression(same)


def test_fields_are_found_outside_text_and_regexes():
    tree = parse_expression("""test(/datum.no[/]/, datum.größe) ? 'datum.no' : datum["a \\" b"] + datum[name]""")
    assert [node.field for node in tree.walk() if node.field] == ["größe", 'a " b']


@pytest.mark.parametrize("text", ["", "1 +", "a = 1", "f(1", "'open", "a b", "a.1", "(" * 900, "1" + "+1" * 900])
def test_a_fault_is_a_value_error(text):
    with pytest.raises(ValueError, match=r"goes wrong|too soon|too deeply"):
        parse_expression(text)


@given(st.text())
def test_any_text_survives_as_a_literal(text):
    assert parse_expression(json.dumps(text)) == Node("literal", text)


@settings(max_examples=300)
@given(st.text("ab1.,'\"\\/+-!?:()[]{} e", max_size=12))
def test_brackets_never_change_an_expression(text):
    try:
        tree = parse_expression(text)
    except ValueError:
        return
    assert parse_expression(f"({text})") == tree
