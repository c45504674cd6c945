"""Prompts are Jinja templates in a `prompts` directory beside their module. A missing variable is an error."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


def render_prompt(module_file: str, name: str, /, **values: Any) -> str:
    """Return the template `name`.j2 of the module at `module_file`, rendered with `values`."""
    return _create_environment(Path(module_file).parent / "prompts").get_template(f"{name}.j2").render(values).strip()


@cache
def _create_environment(directory: Path) -> Environment:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    return Environment(
        loader=FileSystemLoader(directory), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
