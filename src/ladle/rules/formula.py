"""Formulas: the arithmetic from scores to answers, as data that NumPy and every export can evaluate."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from ladle.arrays import Array

# A number, or an operator with its operands: ("score", index), ("class", index), ("cell", column),
# ("add", *terms), ("sub", a, b), ("mul", a, b), ("div", a, b), ("exp2", a), ("ge", a, b), ("and", *tests), or
# ("case", test, value, test, value, ..., otherwise). Reasons add ("holds", condition), ("field", name),
# ("text", words), ("not", test), ("eq", a, b) and ("none",).
Formula = float | tuple[Any, ...]
# A function for each operator. Those that name a thing are given it as it is, and the others their operands' results.
Operators = Mapping[str, Callable[..., Any]]

_NUMPY: Operators = {
    "add": lambda *terms: sum(terms),
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "exp2": np.exp2,
    "ge": np.greater_equal,
    "not": np.logical_not,
    "and": lambda *tests: reduce(np.logical_and, tests, np.True_),
    "case": lambda *parts: np.select(parts[:-1:2], parts[1::2], parts[-1]),
}


def translated(formula: Formula, operators: Operators, number: Callable[[Any], Any] = repr) -> Any:
    """Apply the ``operators`` from the inside out. ``number`` converts each constant."""
    if not isinstance(formula, tuple):
        return number(formula)
    operator, *operands = formula
    if operator not in ("score", "class", "cell", "holds", "field", "text"):
        operands = [translated(operand, operators, number) for operand in operands]
    return operators[operator](*operands)


def evaluated(formula: Formula, **named: Callable[[Any], Any]) -> Array:
    """A formula's value for each row. ``named`` has the operators that name a thing, such as ``score``."""
    return np.asarray(translated(formula, {**_NUMPY, **named}, float))
