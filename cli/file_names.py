"""Names for the files that the user did not name."""

import re

MAX_STEM_LENGTH = 60


def make_file_stem(title: str) -> str:
    """Return `title` in lower case with hyphens between its words, such as "revenue-by-region"."""
    return re.sub(r"\W+", "-", title.casefold()).strip("-")[:MAX_STEM_LENGTH] or "chart"
