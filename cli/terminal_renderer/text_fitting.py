"""Fitting text to a number of cells."""

from collections.abc import Sequence
from os.path import commonprefix

from rich.cells import cell_len, set_cell_size

from chartchat.cli.terminal_text import replace_control_characters


def normalize_text(text: str) -> str:
    return replace_control_characters(" ".join(text.split()))


def measure_max_width(texts: Sequence[str]) -> int:
    return max(map(cell_len, texts), default=0)


def truncate_text(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1).rstrip() + "…" if width > 0 else ""


def truncate_distinctly(names: Sequence[str], width: int) -> list[str]:
    """Truncate `names` to `width` at the end, the common prefix or the middle, whichever keeps most distinct."""
    shared = commonprefix(list(names)).rfind(" ") + 1  # noqa: RUF071 - these are not paths
    tail = max(1, width // 2)
    candidates = (
        [truncate_text(name, width) for name in names],
        [name if cell_len(name) <= width else truncate_text("…" + name[shared:], width) for name in names],
        [name if cell_len(name) <= width else _truncate_middle(name, width, tail) for name in names],
    )
    return max(candidates, key=lambda candidate: len(set(candidate)))


def _truncate_middle(name: str, width: int, tail: int) -> str:
    end = set_cell_size(name[::-1], tail)[::-1].lstrip()
    return truncate_text(name, width - cell_len(end)) + end


def wrap_text(text: str, width: int, max_lines: int) -> list[str]:
    """Wrap `text` at word boundaries into at most `max_lines` lines, truncating the last."""
    lines: list[str] = []
    for word in text.split():
        if lines and (len(lines) >= max_lines or cell_len(f"{lines[-1]} {word}") <= width):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [truncate_text(line, width) for line in lines]


def fits_when_wrapped(text: str, width: int, max_lines: int) -> bool:
    return " ".join(wrap_text(text, width, max_lines)) == text
