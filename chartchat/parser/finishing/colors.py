"""The reader of colours for several series at once. One colour alone is a highlight, which the grammar reads."""

import re

from chartchat.parser.finishing.clause import Clause, Edits, set_style
from chartchat.query.nodes import InSet

_REST = r"(?:the )?(?:other \w+|others|rest|everything else|everyone else|remaining \w+)"
_MAX_NAME_WORDS = 4


def read_colors(clause: Clause) -> Edits:
    """Read "A in red, B = blue", "red for A and blue for B", or "A red and the rest grey"."""
    if clause.current is None or not re.search(r",|;|\band\b|\bwith\b|=", clause.text):
        return None
    has_rest = clause.take_words(rf"{_REST}\W+(?:\w+ ){{0,2}}?gr[ae]y|(?:gr[ae]y|fade|mute)(?: out)? {_REST}")
    clause.take_words(r"(?:re)?colou?r(?:s|ed)?|paint|bars?|lines?|series|segments?")
    colors: list[tuple[int, str]] = []
    labels: list[tuple[int, str]] = []
    remaining = []
    words = re.findall(r"#?[^\s,;:=.!?]+", clause.text)
    while words:
        for length in range(min(_MAX_NAME_WORDS, len(words)), 0, -1):
            phrases = clause.read_phrases(" ".join(words[:length]))
            if found := next((phrase for phrase in phrases if phrase.category in ("COLOR", "VALUE")), None):
                position = len(colors) + len(labels)
                if found.category == "COLOR":
                    colors.append((position, found.value))
                elif isinstance(found.value, InSet) and found.value.operand in clause.current.query.dimensions:
                    labels += [(position, str(value)) for value in found.value.values[:1]]
                else:
                    continue
                del words[:length]
                break
        else:
            remaining.append(words.pop(0))
    if not (colors and labels) or (len(colors) < 2 and not has_rest and "=" not in clause.text):
        return None
    is_color_first = colors[0][0] < labels[0][0]
    pairs = []
    for position, label in labels:
        candidates = [color for index, color in colors if (index < position) == is_color_first]
        if not candidates:
            return None
        pairs.append((label, candidates[-1 if is_color_first else 0]))
    if {color for _, color in pairs} != {color for _, color in colors}:
        return None
    clause.text = " ".join(remaining)
    return set_style(colors=tuple(pairs), mark_color="gray" if has_rest else None)


READERS = (read_colors,)
