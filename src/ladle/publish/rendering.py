"""The templates. Only the HTML one escapes as HTML; the Python one writes users' text with ``ascii``."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from ladle.text import inert

_templates = Environment(
    loader=PackageLoader("ladle.publish"),
    autoescape=select_autoescape(["html.jinja"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= {"literal": ascii, "inert": inert}


def render(name: str, **content: Any) -> str:
    return _templates.get_template(name).render(**content)
