"""A model as a Python module that needs only the standard library."""

import math

from ladle.errors import LadleError, excerpt
from ladle.export.description import ARITHMETIC, Description, Test, branches
from ladle.model import printing
from ladle.model.data import ModelData
from ladle.model.store import model_hash
from ladle.rules.formula import Operators, translated
from ladle.rules.rule import Rule
from ladle.table.column import PLAIN_NUMBER
from ladle.templating import render

_SYNTAX: Operators = {
    **ARITHMETIC,
    "class": "CLASSES[{}]".format,
    "cell": "_exposure({0.name!a}, row)".format,
    "exp2": "2.0 ** min({}, 500)".format,
    "and": lambda *tests: " and ".join(tests),
    "case": lambda *operands: f"({branches('{1} if {0} else ', *operands)})",
}


def to_python(model: ModelData) -> str:
    described = Description(model)
    spellings = {
        name: [{text: c.categories[code] for text, code in codes.items()} for codes in (c.exact, c.folded)]
        for name, c in model.needed.items()
        if c.is_coded
    }
    return render(
        "ladle.export",
        "model.py.jinja",
        model=model,
        described=described,
        sentences=[f"Model {model_hash(model)}", *printing.opening(model), *printing.cell_notes(model)],
        levels=[_level(described, rule) for rule in model.rules],
        kinds={name: column.kind for name, column in model.needed.items()},
        spellings=spellings,
        valued=[name for name, column in model.needed.items() if column.is_valued],
        plain_number=PLAIN_NUMBER,
        gap_marks={name: (c.gap_marks, c.gap_values) for name, c in model.needed.items() if c.gap_marks},
        derived=[translated(formula, _SYNTAX) for formula in described.derived],
        answers={title: translated(formula, _SYNTAX) for title, formula in described.answers.items()},
    )


def _level(described: Description, rule: Rule) -> str:
    premise = " and ".join(_expression(described.test(c)) for c in rule.conditions if c is not rule.slope)
    if (slope := rule.slope) is None:
        return premise or "True"
    blank = slope.test(described.test(slope).column)(math.nan)
    steps = f"_steps(cell[{slope.column!a}], {list(slope.cuts)}, blank={blank}{', falls=True' * slope.falls})"
    return f"{steps} * ({premise})" if premise else steps


def _expression(test: Test) -> str:
    if test.column.kind in ("molecule", "graph"):
        raise LadleError(
            f"Plain Python cannot express '{test.text}'. Predict with Ladle, or fit without column "
            f"{excerpt(test.column.name)}."
        )
    cell = f"cell[{test.column.name!a}]"
    value = cell if test.fragment is None else f"_count({cell}, {test.fragment!a})"
    is_date = test.column.kind == "date"
    ends = (f"{value} {sign} " + (f"_date('{end}')" if is_date else repr(end)) for sign, end in test.ends)
    passes = " and ".join(ends) or f"{cell} {'not in' if test.negated else 'in'} {list(test.listed)!a}"
    return f"({cell} is None or {passes})" if test.blank else f"{cell} is not None and {passes}"
