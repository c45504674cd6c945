"""The ways in which a text may spell the labels, measures and axes of a grid."""

import re
from functools import cached_property

from chartchat.facts import lexicon
from chartchat.facts.grid import BLANK, Axis, Grid
from chartchat.facts.literals import PartialDate, match_date, normalize_text

_STATISTIC = re.compile(r"^(sum|total|mean|average|avg|median|count|number|min|max|minimum|maximum)( of)? ", re.I)
_VERB_FORMS = {"spend": "spent", "spending": "spent", "sales": "sold", "budget": "budgeted", "orders": "ordered"}
_RANGE = re.compile(r"(\S*\d\S*?) ?(?:–|-|to) ?(\S*\d\S*)")


class GridAliases:
    """Each mapping goes from a spelling to what it denotes in `grid`."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.measures: dict[str, set[str]] = {}
        word_lists = [measure.name.casefold().split() for measure in grid.measures]
        for measure, words in zip(grid.measures, word_lists, strict=True):
            own_words = " ".join(word for word in words if not all(word in others for others in word_lists))
            for alias in [*_list_name_aliases(measure.name), *filter(None, [own_words])]:
                self.measures.setdefault(alias, set()).add(measure.name)
        self.axes = {alias: index for index, axis in enumerate(grid.axes) for alias in _list_name_aliases(axis.name)}
        for alias in self.axes.keys() & self.measures.keys() - {m.name.casefold() for m in grid.measures}:
            del self.measures[alias]

    @cached_property
    def labels(self) -> list[dict[str, str]]:
        """For each axis, the labels that are not dates."""
        return [
            {alias: label for label in axis.labels if label not in dates for alias in _list_label_aliases(label)}
            for axis, dates in zip(self.grid.axes, self.dates, strict=True)
        ]

    @cached_property
    def dates(self) -> list[dict[str, PartialDate]]:
        """For each axis, the calendar fields of its labels, if they are all dates."""
        return [_parse_dates(axis) for axis in self.grid.axes]


def _list_name_aliases(name: str) -> list[str]:
    """Return `name` in lower case, without its unit and statistic, and each of its distinctive words."""
    full = normalize_text(name).replace("_", " ").casefold().strip()
    bare = re.sub(r"\s*[(\[].*", "", full)
    words = [word for word in re.findall(r"[^\W\d]{4,}", bare) if word not in lexicon.TAGS]
    names = [full, bare, _STATISTIC.sub("", bare), *words]
    variants = [re.sub("y$", "ies", x) for x in names] + [x.removesuffix("s") for x in names if len(x) > 4]
    variants += [_VERB_FORMS[word] for word in words if word in _VERB_FORMS]
    return [alias for alias in dict.fromkeys(names + variants) if alias]


def _list_label_aliases(label: str) -> list[str]:
    text = normalize_text(label).strip()
    aliases = [text, text.replace("_", " "), text.replace("-", " "), text.replace(" ", "-"), text.replace("&", "and")]
    if bounds := _RANGE.fullmatch(text):
        aliases += [pattern.format(*bounds.groups()) for pattern in ("{}-{}", "{}–{}", "{} to {}", "between {} and {}")]
    if text.endswith("+"):
        aliases += [f"over {text[:-1]}", f"{text[:-1]} and over"]
    if label == BLANK:
        aliases.append("blank")
    return [alias for alias in aliases if alias]


def _parse_dates(axis: Axis) -> dict[str, PartialDate]:
    dates = {}
    for label in (label for label in axis.labels if label != BLANK):
        match = match_date(label, 0)
        if match is None or (match[1] < len(label) and label not in axis.dates):
            return {}
        fields = match[0]
        fields |= {"quarter": (fields["month"] + 2) // 3} if "month" in fields else {}
        dates[label] = fields | ({"half": (fields["quarter"] + 1) // 2} if "quarter" in fields else {})
    return dates
