"""A rule as picked from lists: a column, a relation and values for each of its conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ladle.errors import excerpt, require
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


@dataclass
class Clause:
    """One condition, with the ``relations`` and ``categories`` that may be picked for its column."""

    column: Column
    relation: str  # as a rule's text has it
    values: Sequence[str]
    relations: Sequence[str]
    categories: Sequence[str]

    @classmethod
    def of(cls, evidence: Evidence, name: str, relation: str, values: Sequence[str] = ()) -> "Clause":
        """A relation that does not suit the column gives way to the first that does."""
        column = evidence.model.column[name]
        allowed = [*SETS] if column.is_coded else []
        allowed += () if column.kind == "category" else ORDERS
        allowed += SLOPES if evidence.model.link.is_fitted and column.kind == "number" else ()
        if column.is_structured:  # the rule's own relation may have a count
            allowed = ["contains", "contains no", *([relation] if relation.startswith("contains") else ())]
        allowed = [*dict.fromkeys([*allowed, *GAPS])]
        relation = relation if relation in allowed else allowed[0]
        return cls(column, relation, values, allowed, _categories(evidence, column))

    def text(self) -> str:
        name, relation = word(self.column.name), self.relation
        if relation in GAPS:
            return f"{name} {relation}"
        require("".join(self.values).strip(), f"Give a value for {excerpt(self.column.name)}.")
        if relation in SLOPES:
            step, start, stop = map(word, [*self.values, "", ""][:3])
            return f"each {step} of {name} from {start} {'to' if relation == SLOPES[0] else 'down to'} {stop}"
        values = [*map(word, self.values)]
        return f"{name} {relation} " + (f"{{{', '.join(values)}}}" if relation in SETS else values[0])


def _categories(evidence: Evidence, column: Column) -> Sequence[str]:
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


def picks_of(rule: Rule) -> Iterator[tuple[str, str, Sequence[str]]]:
    """The column, relation and values of each clause. An interval with two ends takes two clauses."""
    for condition in rule.conditions:
        name = condition.column
        if isinstance(condition, OneOf):
            yield name, SETS[condition.negated], condition.values
        elif isinstance(condition, IsMissing):
            yield name, GAPS[condition.negated], ()
        elif isinstance(condition, Contains):
            amount = str(condition).removeprefix(word(name)).removesuffix(fragment(condition.fragment))
            yield name, amount.strip(), [condition.fragment]
        elif isinstance(condition, Slope):
            span = (condition.high, condition.low) if condition.falls else (condition.low, condition.high)
            yield name, SLOPES[condition.falls], [*map(bound, (condition.step, *span))]
        elif isinstance(condition, Interval):
            ends = {">=" if condition.low_closed else ">": condition.low}
            ends["<=" if condition.high_closed else "<"] = condition.high
            for sign, end in ({"=": condition.low} if condition.low == condition.high else ends).items():
                if end is not None:
                    yield name, sign, [spell(end) if isinstance(end, str) else bound(end)]


def rule_text(clauses: Sequence[Clause], effects: Sequence[tuple[str, str]], is_factor: bool) -> str:
    """``effects`` has each class with its points, which may be blank."""
    require(clauses, "Pick a column for at least one condition.")
    sign = "x" if is_factor else "+"
    signed = ((label, sign + text if text and text[0] != "-" else text) for label, text in effects)
    conclusion = ", ".join(f"{word(label)} {points}".strip() for label, points in signed)
    return f"{' and '.join(map(Clause.text, clauses))} -> {conclusion}"
