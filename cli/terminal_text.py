"""Makes untrusted text safe to write to a terminal."""

import re

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def replace_control_characters(text: object) -> str:
    """Return `text` with control characters and surrogates replaced, so that it cannot form an escape sequence."""
    return CONTROL_CHARACTERS.sub("�", str(text))
