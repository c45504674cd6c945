"""Countries, groups of countries and US states, looked up by exact name, alias or code.

geography.csv is loaded on first use. Its names and codes are those of ISO 3166 and FIPS 5-2; its aliases and group
memberships are model-written. There is no fuzzy matching, which would take Niger for Nigeria.
"""

import csv
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from chartchat.data.names import strip_accents

type RegionKind = Literal["country", "us_state", "group"]

_MAX_NAME_LENGTH = 120
_STOP_WORDS = frozenset({"the", "and"})
_GROUP_QUALIFIER = re.compile(r"\s*\(.*\)$|\s+-\s+\d+ countries.*|[ -]countries$|^total ", re.IGNORECASE)


@dataclass(frozen=True)
class Region:
    kind: RegionKind
    name: str
    code: str  # ISO alpha-2 or the postal code; empty for a group
    alpha3: str  # countries only
    numeric: str  # ISO numeric or the FIPS code, zero-padded
    aliases: tuple[str, ...]
    members: frozenset[str]  # a group's alpha-2 codes; empty if it may include any country

    @property
    def spellings(self) -> tuple[str, ...]:
        """The name, alphabetic codes and aliases."""
        return tuple(filter(None, (self.name, self.code, self.alpha3, *self.aliases)))


def find_region(text: str, kind: RegionKind) -> Region | None:
    """Return the region of `kind` that `text` names, ignoring case, accents and punctuation.

    Codes match in any case too, so the words "in" and "no" are countries: check the case of free text first.
    """
    if len(text) > _MAX_NAME_LENGTH:
        return None
    index = _build_index(kind)
    region = index.get(_normalize_name(text))
    if region is None and kind == "group":
        return index.get(_normalize_name(_GROUP_QUALIFIER.sub("", text)))
    return region


@cache
def list_regions(kind: RegionKind) -> tuple[Region, ...]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        return tuple(
            Region(kind, name, code, alpha3, numeric, tuple(filter(None, aliases.split("|"))), frozenset(codes.split()))
            for row_kind, name, code, alpha3, numeric, aliases, codes in csv.reader(file)
            if row_kind == kind
        )


@cache
def _build_index(kind: RegionKind) -> dict[str, Region]:
    return {_normalize_name(spelling): region for region in list_regions(kind) for spelling in region.spellings}


def _normalize_name(text: str) -> str:
    words = re.findall(r"[^\W_]+", strip_accents(text).casefold())
    significant = [word for word in words if word not in _STOP_WORDS] or words  # AND is Andorra
    return "".join("saint" if word == "st" and len(words) > 1 else word for word in significant)
