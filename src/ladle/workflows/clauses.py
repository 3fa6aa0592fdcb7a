"""A rule as picked from lists: a column, a relation and values for each of its conditions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ladle.errors import LadleError, excerpt
from ladle.model.editing import common_categories
from ladle.rules.conditions import Contains, Interval, IsMissing, OneOf, Slope
from ladle.rules.rule import Rule
from ladle.rules.words import bound, fragment, word
from ladle.table.cells import spell
from ladle.table.column import Column
from ladle.workflows.evidence import Evidence

GAPS = "is missing", "is not missing"
SETS = "in", "not in"
ORDERS = ">=", "<", ">", "<=", "="
# The values of a slope are its step, and the ends at which it starts and stops.
SLOPES = "each", "each down"


class Clause(NamedTuple):
    """``relation`` is as a rule's text has it."""

    column: str
    relation: str = ""
    values: Sequence[str] = ()


def relations(column: Column, has_slopes: bool) -> tuple[str, ...]:
    if column.is_structured:
        return "contains", "contains no", *GAPS
    orders = () if column.kind == "category" else ORDERS
    slopes = SLOPES if has_slopes and column.kind == "number" else ()
    return *(SETS if column.is_coded else ()), *orders, *slopes, *GAPS


def categories(evidence: Evidence, column: Column) -> Sequence[str]:
    """The categories that the model stores, and any others that enough people in the training table have."""
    model, training = evidence.model, evidence.training
    if training is None or not column.is_coded or (column.kind == "ordinal" and column.categories):
        return column.categories
    table = model.align_present(training.table, [column.name])
    if column.name not in table.positions:
        return column.categories
    if column.kind == "ordinal":
        return sorted(table.spellings(column.name)[1], key=str.casefold)
    common = common_categories(model, column.name, training.table)
    return sorted({*column.categories, *common}, key=lambda name: (name.casefold(), name))


def clauses_of(rule: Rule) -> Iterator[Clause]:
    for condition in rule.conditions:
        name = condition.column
        if isinstance(condition, OneOf):
            yield Clause(name, SETS[condition.negated], condition.values)
        elif isinstance(condition, IsMissing):
            yield Clause(name, GAPS[condition.negated])
        elif isinstance(condition, Contains):
            amount = str(condition).removeprefix(word(name)).removesuffix(fragment(condition.fragment))
            yield Clause(name, amount.strip(), [condition.fragment])
        elif isinstance(condition, Slope):
            span = (condition.high, condition.low) if condition.falls else (condition.low, condition.high)
            yield Clause(name, SLOPES[condition.falls], [*map(bound, (condition.step, *span))])
        elif isinstance(condition, Interval):
            ends = {">=" if condition.low_closed else ">": condition.low}
            ends["<=" if condition.high_closed else "<"] = condition.high
            for sign, end in ({"=": condition.low} if condition.low == condition.high else ends).items():
                if end is not None:
                    yield Clause(name, sign, [spell(end) if isinstance(end, str) else bound(end)])


def rule_text(clauses: Sequence[Clause], effects: Sequence[tuple[str, str]], is_factor: bool) -> str:
    """``effects`` has each class with its points, which may be blank."""
    if not clauses:
        raise LadleError("Pick a column for at least one condition.")
    parts = []
    for name, relation, values in clauses:
        if relation not in GAPS and not "".join(values).strip():
            raise LadleError(f"Give a value for {excerpt(name)}.")
        listed = "" if relation in GAPS else ", ".join(map(word, values))
        if relation in SLOPES:
            step, start, stop = map(word, [*values, "", ""][:3])
            to = "to" if relation == SLOPES[0] else "down to"
            parts.append(f"each {step} of {word(name)} from {start} {to} {stop}")
        else:
            parts.append(f"{word(name)} {relation} " + (f"{{{listed}}}" if relation in SETS else listed))
    sign = "x" if is_factor else "+"
    given = (
        f"{word(label)} {points if not points or points.startswith('-') else sign + points}"
        for label, points in effects
    )
    return f"{' and '.join(part.strip() for part in parts)} -> {', '.join(part.strip() for part in given)}"
