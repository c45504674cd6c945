import pytest

from chartchat import facts
from chartchat.data.result import Result


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        (408.82, "", "408.82"),
        (408.8234, "$", "$408.82"),
        (1250.5, "$", "$1,250.50"),
        (1234567.891, "", "1,234,568"),
        (408.82e9, "$", "$408.82B"),
        (-1250.5, "$ billions", "-$1,250.5 billion"),
        (3.5, "£m", "£3.5m"),
        (3.5, "m", "3.5 m"),
        (12.345, "%", "12.3%"),
        (99.97, "%", "99.97%"),
        (0.001234, "", "0.00123"),
    ],
)
def test_a_value_is_formatted_with_its_unit(value, unit, expected):
    assert facts.say(value, unit) == expected


@pytest.mark.parametrize(
    ("column", "unit", "written", "filled"),
    [
        ("Assets (billions)", "$", "{f1}", "$408.82 billion"),
        ("Assets (billions)", "$", "${f1} billion in all", "$408.82 billion in all"),
        ("assets_bn", "", "{f1} billion", "408.82bn"),
        ("Cases per million", "", "{f1} cases", "408.82 cases"),
        ("Weight", "kg", "{f1} kilograms", "408.82 kg"),
        ("Growth", "%", "{f1}%", "408.8%"),
    ],
)
def test_a_reference_is_filled_with_its_unit_written_once(column, unit, written, filled):
    known = facts.from_result(Result((column,), [(408.82,)], ""), units={column: unit})
    assert known.fill(written) == filled
    assert known.verify(written) == []


def test_an_unknown_reference_is_an_error():
    assert facts.Facts().verify("It is {f9}.") == ["There is no fact {f9}."]
