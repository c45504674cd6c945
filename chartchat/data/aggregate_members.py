"""Find groups of countries among the values of a column, by name. They overlap, so their sums seldom prove it."""

import re
from collections.abc import Iterable

from chartchat.data.geography import find_region
from chartchat.data.table import Scalar

LONG_LIST_COUNT = 10  # a shorter list may be sales regions, where Europe excludes the countries beside it
_MIN_COUNTRIES = 3  # World is also a section of a newspaper and a genre of music
_MAX_CODE_LENGTH = 3
_UNLISTED_GROUP = re.compile(r"(?!(?:all )?(?:other|rest)).{0,80}\b(?:income|countries|economies)\b", re.IGNORECASE)


def find_country_groups(values: Iterable[Scalar]) -> dict[str, list[str]]:
    """Map each of `values` that includes several others, as Europe does France, to those others."""
    names = [v for v in values if isinstance(v, str) and (len(v) > _MAX_CODE_LENGTH or v.isupper())]
    groups = {
        name: group.members if group else frozenset()
        for name in names
        if (group := find_region(name, "group")) or _UNLISTED_GROUP.match(name)
    }
    codes = {name: country.code for name in (names if groups else ()) if (country := find_region(name, "country"))}
    if (len(codes) + len(groups)) * 2 < len(names):  # airport codes, for one, match a few by chance
        return {}
    subgroups = [name for name, members in groups.items() if members]
    included = {}
    for name in sorted(groups.keys() - codes.keys(), key=lambda name: (len(name), name)):
        if groups[name]:
            members = [country for country, code in codes.items() if code in groups[name]]
            minimum = 1 if len(codes) >= LONG_LIST_COUNT else 2
        else:
            is_world = find_region(name, "group") is find_region("World", "group")
            members, minimum = [*codes, *(subgroups if is_world else ())], _MIN_COUNTRIES
        if len(members) >= minimum:
            included[name] = members
    return included
