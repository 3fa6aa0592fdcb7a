"""The manual's reference has every public name, and the docstrings name every parameter."""

import inspect
import re
from pathlib import Path

import pytest

import ladle

PUBLIC = {name: getattr(ladle, name) for name in ladle.__all__}
# ``checked_score`` serves the estimators, and the class's own docstring describes ``X``.
METHODS = {name: f for name, f in vars(ladle.RuleModel).items() if name[0] != "_" and name != "checked_score"}
FUNCTIONS = {name: f for name, f in (PUBLIC | METHODS).items() if inspect.isfunction(f)}


def test_the_reference_lists_every_public_name():
    page = (Path(__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
    assert set(re.findall(r"^::: ladle\.(\w+)$", page, re.MULTILINE)) == PUBLIC.keys()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_docstring_names_every_parameter(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters.keys() - {"self", "X"}
    assert parameters <= set(re.findall(r"\w+", FUNCTIONS[name].__doc__))
