"""A model as a Python module that needs only the standard library."""

import datetime

from ladle.errors import LadleError, excerpt
from ladle.export.description import ARITHMETIC, Term, Test, branches, describe
from ladle.model import printing
from ladle.model.data import ModelData
from ladle.model.store import model_hash
from ladle.rules.formula import Operators, translated
from ladle.table.column import PLAIN_NUMBER
from ladle.templating import render

_SYNTAX: Operators = {
    **ARITHMETIC,
    "score": "score[{}]".format,
    "class": "CLASSES[{}]".format,
    "cell": "_exposure({0.name!a}, row)".format,
    "exp2": "2.0 ** min({}, 500)".format,
    "and": lambda *tests: " and ".join(tests),
    "case": lambda *operands: f"({branches('{1} if {0} else ', *operands)})",
}


def to_python(model: ModelData) -> str:
    described = describe(model)
    spellings = {
        c.name: [{text: c.categories[code] for text, code in codes.items()} for codes in (c.exact, c.folded)]
        for c in described.columns
        if c.is_coded
    }
    return render(
        "ladle.export",
        "model.py.jinja",
        model=described,
        sentences=[f"Model {model_hash(model)}", *printing.opening(model), *printing.cell_notes(model)],
        levels=[*map(_level, described.terms)],
        kinds={column.name: column.kind for column in described.columns},
        spellings=spellings,
        valued=[column.name for column in described.columns if column.is_valued],
        plain_number=PLAIN_NUMBER,
        gap_marks={c.name: (c.gap_marks, c.gap_values) for c in described.columns if c.gap_marks},
        derived=[translated(formula, _SYNTAX) for formula in described.derived],
        winner=translated(described.winner, _SYNTAX),
        proba=[translated(formula, _SYNTAX) for formula in described.proba],
    )


def _level(term: Term) -> str:
    others = [test for test in term.tests if test not in term.steps[:1]]
    premise = " and ".join(map(_expression, others)) or "True"
    if (slope := term.rule.slope) is None:
        return premise
    blank = sum(step.blank for step in term.steps)
    steps = f"_steps(cell[{slope.column!a}], {list(slope.cuts)}, blank={blank}{', falls=True' * slope.falls})"
    return f"{steps} * ({premise})" if others else steps


def _expression(test: Test) -> str:
    if test.column.kind in ("molecule", "graph"):
        raise LadleError(
            f"Plain Python cannot express '{test.text}'. Predict with Ladle, or fit without column "
            f"{excerpt(test.column.name)}."
        )
    cell = f"cell[{test.column.name!a}]"
    value = cell if test.fragment is None else f"_count({cell}, {test.fragment!a})"
    ends = (
        f"{value} {sign} "
        + (f"_date({end.isoformat()!a})" if isinstance(end, datetime.datetime) else repr(end))
        for sign, end in test.ends
    )
    passes = " and ".join(ends) or f"{cell} {'not in' if test.negated else 'in'} {list(test.listed)!a}"
    return f"({cell} is None or {passes})" if test.blank else f"{cell} is not None and {passes}"
