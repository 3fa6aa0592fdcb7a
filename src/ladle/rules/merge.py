"""Merging a typed rule's conditions on one column into one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ladle.errors import LadleError, excerpt, require
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing, OneOf, Slope, Subject
from ladle.rules.expert import with_categories
from ladle.table.column import Column


def merged(conditions: Sequence[Condition], columns: Mapping[str, Column]) -> tuple[Condition, ...]:
    """The slope, if any, and then one condition for each subject, in the order first met.

    Conditions that no value can meet together are refused.
    """
    slopes = [condition for condition in conditions if isinstance(condition, Slope)]
    require(len(slopes) <= 1, "A rule can have only one slope. Write a rule for each.")
    kept: dict[tuple[Subject, bool], Condition] = {}
    for condition in (c for c in conditions if c not in slopes):
        column = columns[condition.column]
        # Where a blank counts as a typical value, no other condition implies or excludes "is missing".
        key = condition.subject, isinstance(condition, IsMissing) and column.typical is not None
        earlier = kept.get(key)
        both = condition if earlier is None else _both(earlier, condition, column)
        if both is None or _is_empty(both, column):
            raise LadleError(f"No value of column {excerpt(column.name)} can meet this rule's conditions.")
        kept[key] = both
    return *slopes, *kept.values()


def _is_empty(condition: Condition, column: Column) -> bool:
    if isinstance(condition, Interval):
        low, high = condition.limits(column)
        return low > high
    if isinstance(condition, Contains):
        return condition.most is not None and condition.least > condition.most
    return isinstance(condition, OneOf) and not condition.values


def _both(a: Condition, b: Condition, column: Column) -> Condition | None:
    if a == b:
        return a
    for gap, other in ((a, b), (b, a)):
        if isinstance(gap, IsMissing):
            return other if gap.negated and not isinstance(other, IsMissing) else None
    if isinstance(a, Contains) and isinstance(b, Contains):
        most = min((c.most for c in (a, b) if c.most is not None), default=None)
        return replace(a, least=max(a.least, b.least), most=most)
    if isinstance(a, Interval) and isinstance(b, Interval):
        start = max(a, b, key=lambda c: c.limits(column)[0])
        end = min(a, b, key=lambda c: c.limits(column)[1])
        return Interval(a.column, start.low, end.high, start.low_closed, end.high_closed)
    # A parser may take categories on trust, so the column need not have those that the conditions name.
    named = (value for own in (a, b) if isinstance(own, OneOf) for value in own.values)
    column = with_categories(column, named)
    tests = a.test(column), b.test(column)
    negated = all(test(column.unseen) for test in tests)
    values = (v for code, v in enumerate(column.categories) if all(t(code) for t in tests) != negated)
    return OneOf(a.column, tuple(values), negated)
