"""A model as a Python module that needs only the standard library."""

import datetime

from ladle.errors import LadleError, excerpt
from ladle.publish.rendering import render
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing
from ladle.rules.model import RuleModel
from ladle.rules.printing import vote_sentences
from ladle.rules.voting import HAIR, POINTS_TO_DOUBLE
from ladle.table.column import Column


def to_python(model: RuleModel) -> str:
    tally, used = model.tally, model.evaluator.columns.values()
    rules = [
        (
            " and ".join(_test(c, model.column[c.column]) for c in rule.conditions) or "True",
            rule.label,
            units,
            rule.frequencies,
        )
        for rule, units in zip(model.rules, tally.units, strict=True)
    ]
    spellings = {
        c.name: tuple(
            {text: c.categories[code] for text, code in codes.items()} for codes in (c.exact, c.folded)
        )
        for c in used
        if c.is_coded
    }
    return render(
        "model.py.jinja",
        model=model,
        sentences=vote_sentences(model),
        rules=rules,
        kinds={column.name: column.kind for column in used},
        spellings=spellings,
        gap_marks={c.name: (c.gap_marks, c.gap_values) for c in used if c.gap_marks},
        start=dict(zip(model.classes, model.start, strict=True)),
        divisors=dict(zip(model.classes, tally.divisors, strict=True)),
        preference=[model.classes[k] for k in model.preference],
        hair=HAIR,
        doubling=POINTS_TO_DOUBLE,
    )


def _test(condition: Condition, column: Column) -> str:
    cell = f"cell[{column.name!a}]"
    if column.kind in ("molecule", "graph"):
        raise LadleError(
            f"Plain Python cannot express '{condition}'. Predict with Ladle, or fit without column "
            f"{excerpt(column.name)}."
        )
    if isinstance(condition, IsMissing):
        return f"{cell} is {'not ' * condition.negated}None"
    if isinstance(condition, Contains):
        most = "" if condition.most is None else f" <= {condition.most}"
        test = f"{condition.least} <= _count({cell}, {condition.fragment!a}){most}"
    elif column.is_coded:
        passes = condition.test(column)
        negated = bool(passes(column.unseen))
        listed = [category for code, category in enumerate(column.categories) if passes(code) != negated]
        test = f"{cell} {'not in' if negated else 'in'} {listed!a}"
    else:
        assert isinstance(condition, Interval)
        low, high = (
            f"_date({end.isoformat()!a})" if isinstance(end, datetime.datetime) else repr(end)
            for end in (condition.low, condition.high)
        )
        test = cell if condition.low is None else f"{low} <{'=' * condition.low_closed} {cell}"
        test += "" if condition.high is None else f" <{'=' * condition.high_closed} {high}"
    return f"{cell} is not None and {test}"
