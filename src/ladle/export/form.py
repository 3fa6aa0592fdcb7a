"""A model as a page's form evaluates it: plain data, and its link's formulas in JavaScript."""

import datetime
from typing import Any

from ladle.export.description import ARITHMETIC, Description, branches
from ladle.model.data import ModelData
from ladle.rules.conditions import Condition, position
from ladle.rules.formula import Operators, translated
from ladle.table.cells import spell
from ladle.table.column import Column


def to_form(model: ModelData) -> tuple[dict[str, Any], str]:
    """The data, and a function without any user's text, from the sums and cells to the scores and the answers."""
    described, fields = Description(model), dict[tuple[str, str | None], dict[str, Any]]()

    def field_of(column: Column, fragment: str | None = None) -> dict[str, Any]:
        field = {
            "at": len(fields),
            "title": column.name if fragment is None else f"{column.name}: count of {fragment}",
            "kind": "choice" if column.is_coded else "date" if column.kind == "date" else "number",
            "categories": column.categories,
            "gaps": column.gap_values,
            "typical": None if column.typical is None else spell(column.typical),
            "limits": column.profile.limits,
            "zeros": column.profile.has_zeros,
        }
        return fields.setdefault((column.name, fragment), field)

    def plain(condition: Condition) -> dict[str, Any]:
        test = described.test(condition)
        field = field_of(test.column, test.fragment)
        for sign, end in test.ends:  # a day alone settles only a cut at its very start
            if isinstance(end, datetime.datetime) and (end.time() != datetime.time() or sign in (">", "<=")):
                field["kind"] = "datetime-local"
        ends = [(sign, position(end, test.column)) for sign, end in test.ends]
        codes = [test.column.exact[category] for category in test.listed]
        return {
            "field": field["at"],
            "blank": test.blank,
            "ends": ends,
            "listed": codes,
            "negated": test.negated,
        }

    terms = []
    for rule, points in described.terms:
        tests, steps = [*map(plain, rule.conditions)], [*map(plain, rule.slope.ladder if rule.slope else ())]
        terms.append({"tests": tests, "steps": steps, "points": points, "member": rule.member})
    syntax: Operators = {
        **ARITHMETIC,
        "class": str,
        "cell": lambda column: f"cells[{field_of(column)['at']}]",
        "exp2": "2 ** {}".format,
        "and": lambda *tests: " && ".join(tests),
        "case": lambda *operands: f"({branches('{} ? {} : ', *operands)})",
    }
    derived = "".join(f"score.push({translated(formula, syntax)}); " for formula in described.derived)
    answers = ", ".join(translated(formula, syntax) for formula in described.answers.values())
    script = f"(score, cells) => {{ {derived}return [score.slice(-{len(model.sums.start)}), {answers}]; }}"
    data = {name: getattr(described, name) for name in ("first_only", "start", "divisors")}
    data |= {"terms": terms, "fields": list(fields.values()), "classes": [*map(spell, model.classes)]}
    return data | {"digits": model.link.digits}, script
