"""A model as a page's form evaluates it: plain data, and its link's formulas in JavaScript."""

import datetime
from typing import Any

from ladle.export.description import ARITHMETIC, Test, branches, describe
from ladle.model.data import ModelData
from ladle.rules.conditions import position
from ladle.rules.formula import Operators, translated
from ladle.table.cells import spell
from ladle.table.column import Column

_SYNTAX: Operators = {
    **ARITHMETIC,
    "score": "score[{}]".format,
    "class": str,
    "exp2": "2 ** {}".format,
    "and": lambda *tests: " && ".join(tests),
    "case": lambda *operands: f"({branches('{} ? {} : ', *operands)})",
}


def to_form(model: ModelData) -> tuple[dict[str, Any], str]:
    """The data, and a function without any user's text, from the sums and cells to ``[winner, chances, scores]``."""
    described = describe(model)
    fields: dict[tuple[str, str | None], dict[str, Any]] = {}

    def field_of(column: Column, fragment: str | None = None) -> dict[str, Any]:
        return fields.setdefault(
            (column.name, fragment),
            {
                "at": len(fields),
                "title": column.name if fragment is None else f"{column.name}: count of {fragment}",
                "kind": "choice" if column.is_coded else "date" if column.kind == "date" else "number",
                "categories": column.categories,
                "gaps": column.gap_values,
                "typical": None if column.typical is None else spell(column.typical),
                "limits": column.profile.limits,
                "zeros": column.profile.has_zeros,
            },
        )

    def plain(test: Test) -> dict[str, Any]:
        column, field = test.column, field_of(test.column, test.fragment)
        for sign, end in test.ends:  # a day alone settles only a cut at its very start
            if isinstance(end, datetime.datetime) and (end.time() != datetime.time() or sign in (">", "<=")):
                field["kind"] = "datetime-local"
        return {
            "field": field["at"],
            "blank": test.blank,
            "ends": [(sign, position(end, column)) for sign, end in test.ends],
            "listed": [column.exact[category] for category in test.listed],
            "negated": test.negated,
        }

    terms = [
        {
            "tests": [*map(plain, term.tests)],
            "steps": [*map(plain, term.steps)],
            "points": term.points,
            "member": term.rule.member,
        }
        for term in described.terms
    ]
    winner = translated(
        described.winner, {**_SYNTAX, "cell": lambda column: f"cells[{field_of(column)['at']}]"}
    )
    data = {name: getattr(described, name) for name in ("first_only", "start", "divisors")}
    data |= {"terms": terms, "fields": list(fields.values()), "classes": [*map(spell, described.classes)]}
    data["digits"] = model.link.digits
    proba = ", ".join(translated(formula, _SYNTAX) for formula in described.proba)
    derived = "".join(f"score.push({translated(formula, _SYNTAX)}); " for formula in described.derived)
    answer = f"[{winner}, [{proba}], score.slice(-{len(model.sums.start)})]"
    return data, f"(score, cells) => {{ {derived}return {answer}; }}"
