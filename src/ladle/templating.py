"""Jinja templates. Only HTML ones escape as HTML; the Python one writes users' text with ``literal``."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template, select_autoescape

from ladle.numerals import grouped
from ladle.text import inert, plural


@cache
def _templates(package: str) -> Environment:
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=select_autoescape(["html.jinja"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"literal": ascii, "inert": inert, "plural": plural, "grouped": grouped}
    return templates


def template(package: str, name: str) -> Template:
    return _templates(package).get_template(name)


def render(package: str, name: str, /, **content: Any) -> str:
    return template(package, name).render(**content)
