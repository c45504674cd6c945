"""Readers of dictated text: titles, axis and legend titles, footnotes, and new names for labels."""

import re

from chartchat.chart.definition import SetStyle
from chartchat.parser.finishing.clause import QUOTATION, REMOVAL, Clause, Edits, set_style, unquote_text
from chartchat.query.nodes import InSet, get_column_ids

_LINK = (
    r"(?:\s*(?:\b(?:to|as|is|should|must|that|which|says?|saying|reads?|reading|be|of|it|just|text|with|called)\b|"
    r"[:=]))*\s*"
)
_NAMING = r"(?:re-?name|re-?label|label|call|name|head|(?:re)?title)"
_AXES = {
    "x_title": r"(?:x|horizontal|bottom|category|time|date)[- ]?axis",
    "y_title": r"(?:y|vertical|left|value)[- ]?axis",
    "legend_title": r"legend|key",
}
_CAPTION_PATTERNS = [
    *(
        (field, (rf"{_NAMING}\s+(?:the\s+)?(?:{axis})(?:['’]s)?(?:\s+(?:title|label|heading))?"))
        for field, axis in _AXES.items()
    ),
    *(
        (field, (rf"(?:{axis})(?:['’]s)?\s+(?:the\s+|a\s+)?(?:title|label|name|heading|header)"))
        for field, axis in _AXES.items()
    ),
    *(
        (field, (rf"(?:title|label|heading)\s+(?:of|on|for|to|above)\s+the\s+(?:{axis})"))
        for field, axis in _AXES.items()
    ),
    *(
        (
            field,
            rf"(?:{axis})\s+(?:should|to)\s+(?:say|read|be "
            rf"(?:called|labell?ed|titled))",
        )
        for field, axis in _AXES.items()
    ),
    ("subtitle", r"(?:sub-?titled?|subheading)"),
    ("title", r"(?:titled|entitled|(?:re)?title (?:it|this|the chart)|(?:call|name|rename) (?:it|this|the chart))"),
    ("title", r"(?:title|heading|headline)(?=\s*(?:to\b|should (?:be|say|read)\b|saying\b|[:=\"“'‘]))"),
    (
        "footnote",
        (
            r"(?:small\s+)?(?:foot ?note|footer|caption|small print|fine print|(?:source|credit|attribution) (?:line|"
            r"note))"
        ),
    ),
    ("footnote", r"(?:small\s+)?(?:note|text|line)(?=\s+(?:at the bottom|below|under|underneath|beneath))"),
]
_FOOT_POSITION = (
    r"(?:\s*(?:(?:at|in|on|to) the (?:bottom|foot)(?: of the chart)?|(?:below|under|underneath|"
    r"beneath)(?: the chart| it)?))?"
)
_NEXT_COMMAND = re.compile(
    (
        r"(?:[,;]|\s(?:and|then))\s+(?:also\s+|please\s+)*(?:make|add|show|sort|only|exclude|colou?r|split|"
        r"highlight|put|use|move|remove)\b"
    ),
    re.IGNORECASE,
)  # fmt: skip
_SETTING_WORDS = re.compile(
    rf"(?:(?:{REMOVAL}|bigger|larger|smaller|bold|font|size|angle|a "
rf"bit|more|is|at|to|the|top|bottom|left|right|\d+|degrees?)\s*)+",
    re.IGNORECASE,
)  # fmt: skip


def _read_free_text(text: str) -> str | None:
    """Return `text` as a caption, or None if it goes on to another command or only describes a setting."""
    caption = unquote_text(text)
    if QUOTATION.match(text.strip()):
        return (
            caption
            if QUOTATION.fullmatch(re.sub(r"(?i)[\s,.!?]*(please|thanks)?[\s.!?]*$", "", text.strip()))
            else None
        )
    return None if _NEXT_COMMAND.search(text) or _SETTING_WORDS.fullmatch(caption) else caption or None


def _name_axis(clause: Clause) -> None:
    """Rewrite "the revenue axis" as the x or y axis, by the role that the column has on the chart."""
    match = re.search(r"(?i)\b(?![xy]\b)(\w+)(?= axis\b)", clause.text)
    column = clause.find_value(match[1], "COLUMN") if match else None
    if match and clause.current and (column or clause.find_value(match[1], "UNIT")):
        is_measure = column and any(column.column.id in get_column_ids(item) for item in clause.current.query.measures)
        clause.text = f"{clause.text[: match.start()]}{'y' if is_measure else 'x'}{clause.text[match.end() :]}"


def read_caption(clause: Clause) -> Edits:
    _name_axis(clause)
    for field, pattern in _CAPTION_PATTERNS:
        position = _FOOT_POSITION if field == "footnote" else ""
        match = re.search(
            rf"\b{pattern}\b{position}{_LINK}(?P<text>.+?){position}[\s.]*$", clause.text, re.IGNORECASE | re.DOTALL
        )
        if match and (caption := _read_free_text(re.sub(r"(?i)^from\s+\S+\s+to\s+", "", match["text"]))):
            if field == "footnote" and "source" in clause.text[: match.start("text")].lower() and ":" not in caption:
                caption = f"Source: {caption}"
            clause.text = clause.text[: match.start()]
            return set_style(**{field: caption})
    return None


def read_source(clause: Clause) -> Edits:
    """Read "source: finance", "cite the CRM as the source", or a quoted line to put under the chart."""
    if QUOTATION.search(clause.text) and (
        clause.has_words(
            r"source\W.*|at the (?:bottom|foot)|below|underneath|under the chart|beneath|foot ?note|footer"
        )
    ):
        quotation = clause.take_quotation()
        clause.take_words(
            r"bottom|foot|below|under(?:neath)?|beneath|note|text|line|small|write|say(?:s|ing)?|foot ?note|"
            r"footer|print"
        )
        is_source = clause.take_words("source|cite|credit") and "source" not in str(quotation).lower()
        return set_style(footnote=f"Source: {quotation}" if is_source else quotation)
    match = re.search(
        rf"\b(?:(?:data )?source\s*(?::|\bis\b|\bas\b)|(?:cite|credit)\b(?: "
        rf"the source)?{_LINK})(?P<text>.+?)(?: as the (?:data )?source)?{_FOOT_POSITION}[\s.]*$",
        clause.text,
        re.IGNORECASE,
    )
    is_dictated = match and (":" in match[0] or clause.has_words("add|cite|credit|note|put"))
    if not (match and is_dictated and (caption := _read_free_text(match["text"]))):
        return None
    clause.text = clause.text[: match.start()]
    clause.take_words("note|line|bottom|saying")
    return set_style(footnote=f"Source: {caption}")


def read_caption_removal(clause: Clause) -> Edits:
    _name_axis(clause)
    if not clause.take_words(REMOVAL):
        return None
    if clause.take_words("foot ?note|footer|source (?:line|note)"):
        return [SetStyle(cleared=("footnote",))]
    if not clause.take_words(r"titles?|headings?|headers?|(?<=axis )(?:label|name)"):
        return None
    fields = [field for field, pattern in _AXES.items() if clause.take_words(pattern)]
    fields = fields or (["x_title", "y_title"] if clause.take_words("axis|axes") else [])
    return set_style(**dict.fromkeys(fields, "")) if fields else None


def read_renames(clause: Clause) -> Edits:
    """Read "rename A to B and C to D", "call A B", or "A should read B"."""
    verb = re.search(
        r"\b(?:re-?name|re-?label|call|label|show|display|change|replace|abbreviate|shorten)\b(?! out)",
        clause.text,
        re.IGNORECASE,
    )
    is_explicit = bool(verb and re.match("(?i)re-?(?:name|label)|abbreviate|shorten", verb[0]))
    link = r"\s*(?:\b(?:to|as|with|into)\b|->|→|=>?)\s*"
    if clause.has_words("(?:should|to) (?:read|say|be (?:called|named|labell?ed|shown as))"):
        verb, is_explicit, link = None, True, r"\s+should (?:read|say|be (?:called|named|labell?ed|shown as))\s+"
    elif verb is None:
        return None
    is_explicit = is_explicit or clause.has_words(r"(?:in|on) the (?:legend|axis|key)|label")
    body = re.sub(
        r"(?i)\s+(?:in|on) the (?:legend|axis|chart|key)\b|^\s*(?:the )?\w+:",
        "",
        clause.text[verb.end() if verb else 0 :],
    )
    renames, remainder = [], ""
    for part in re.split(r"(?i)\s*(?:,\s*and|,|\band\b)\s+(?=[^\"”]*(?:[\"“][^\"”]*[\"”][^\"”]*)*$)", body):
        pair = re.split(link, part, maxsplit=1, flags=re.IGNORECASE)
        if len(pair) < 2 and (quoted := list(QUOTATION.finditer(part))):
            pair = [part[: quoted[-1].start()], part[quoted[-1].start() :]]
        if len(pair) < 2 and verb and verb[0].lower() == "call":
            words = part.split()
            pair = next(
                (
                    [" ".join(words[:i]), " ".join(words[i:])]
                    for i in range(len(words) - 1, 0, -1)
                    if _find_label(clause, " ".join(words[:i]))
                ),
                pair,
            )
        if len(pair) == 2 and (quotation := QUOTATION.match(pair[1].strip())):
            pair[1], remainder = quotation[0], remainder + pair[1].strip()[quotation.end() :]
        new = _read_free_text(pair[1]) if len(pair) == 2 else None
        old = _find_label(clause, pair[0]) if new else None
        # "Show West as bars" and "change West to East" are not renames: only quotes make such verbs one.
        is_dictated = is_explicit or (verb and verb[0].lower() == "call") or (new and QUOTATION.search(pair[1]))
        if not (old and new and is_dictated) or (verb and verb[0].lower() == "label" and old[0].isdigit()):
            return None
        renames.append((old, new))
    clause.text = (clause.text[: verb.start()] if verb else "") + remainder
    return set_style(renames=tuple(renames))


def _find_label(clause: Clause, text: str) -> str | None:
    """Return the label that `text` names: a value, a column's name, or a name that the user gave earlier."""
    name = unquote_text(
        re.sub(r"(?i)^\s*(?:the|from)\s+|\s+(?:series|line|bar|label|axis|category|segment|slice)\s*$", "", text)
    )
    if any(name.casefold() == new.casefold() for _, new in clause.style.renames):
        return name
    match clause.find_value(name, "CONDITION"):
        case InSet(_, (str() as value,)):
            return value
    return name if clause.find_value(name, "COLUMN") else None


READERS = (read_caption_removal, read_caption, read_source, read_renames)
