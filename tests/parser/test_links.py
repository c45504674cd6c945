import pytest

from chartchat.parser.linking.columns import match_word
from chartchat.parser.links import find_links
from support.requests import open_tables


def test_links_hold_the_columns_and_values_that_a_request_names():
    links = find_links("avg wait of flu patients by doctor", open_tables("visits"))
    assert {"wait_min", "doctor"} <= {column.id for _, column in links.columns}
    assert [(column.id, value) for _, column, value in links.values] == [("diagnosis", "Flu")]


@pytest.mark.parametrize(
    ("word", "name_word", "kind"),
    [
        ("categories", "category", "exact"),
        ("sold", "selling", "stem"),
        ("quantity", "qty", "abbreviation"),
        ("smokers", "smoke", "derived"),
        ("precipitation", "prcp", "contraction"),
        ("suppliers", "vendor", "synonym"),
        ("miles", "distance", "related"),
        ("count", "country", None),
        ("station", "state", None),
    ],
)
def test_a_word_matches_a_name_word_by_the_closest_kind(word, name_word, kind):
    assert match_word(word, name_word) == kind
