import pytest

from chartchat.data.geography import find_region, list_regions


@pytest.mark.parametrize(
    ("text", "alpha3"),
    [
        ("Niger", "NER"),
        ("U.S.A.", "USA"),
        ("uk", "GBR"),
        ("Korea, Rep.", "KOR"),
        ("Cote d’Ivoire", "CIV"),
        ("St. Kitts & Nevis", "KNA"),
        ("Congo (Kinshasa)", "COD"),
        ("The Netherlands", "NLD"),
        ("Iran (Islamic Republic of)", "IRN"),
        ("AND", "AND"),
        ("ST", "STP"),
        ("NA", "NAM"),
    ],
)
def test_a_country_is_found_by_name_alias_or_code(text, alpha3):
    assert find_region(text, "country").alpha3 == alpha3


def test_the_kind_selects_between_regions_of_one_name():
    assert (find_region("Georgia", "country").code, find_region("Georgia", "us_state").code) == ("GE", "GA")
    assert find_region("tx", "us_state").numeric == "48"
    assert find_region("Nigeri", "country") is find_region("South Africa", "group") is None


@pytest.mark.parametrize(
    "text", ["High-income countries", "Europe (UN)", "European Union - 27 countries (from 2020)", "East Asia & Pacific"]
)
def test_a_group_is_found_despite_a_qualifier(text):
    assert find_region(text, "group")


@pytest.mark.parametrize("kind", ["country", "us_state", "group"])
def test_no_two_regions_of_a_kind_share_a_spelling(kind):
    for region in list_regions(kind):
        assert {find_region(spelling, kind) for spelling in region.spellings} == {region}
        assert all(find_region(code, "country") for code in region.members)
