"""Self-contained interactive HTML."""

import json
from contextlib import suppress
from functools import cache
from html import escape
from importlib.resources import files
from string import Template

from chartchat import settings
from chartchat.chart import render
from chartchat.chart.export.files import write_atomically
from chartchat.chart.spec import Spec
from chartchat.errors import RenderError


def render_page(spec: Spec, title: str, *, fill: bool = False) -> str:
    """Return an HTML page that draws `spec`. With `fill`, the chart scales to the window."""
    template = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    layout = "fill" if fill else ""
    return template.substitute(
        title=escape(title or "Chart"), layout=layout, script=load_vega_bundle(), spec=embed_json(spec)
    )


@cache
def load_vega_bundle() -> str:
    """JavaScript that defines `vega`, `vegaLite` and `vegaEmbed` with no network.

    Bundling takes over a second, so the store keeps the result for each version of the renderer.
    """
    from importlib.metadata import version

    cache_path = settings.get_store_directory() / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return cache_path.read_text(encoding="utf-8")
    bundle = render.build_javascript_bundle()
    with suppress(RenderError):
        write_atomically(cache_path, bundle.encode())
    return bundle


def embed_json(value: object) -> str:
    """Serialize `value` as JSON that is safe inside a <script> element."""
    return (
        json.dumps(value, separators=(",", ":")).replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
    )
