"""The privacy floor: no rule, and no pair of cuts, sets a few people apart."""

from collections.abc import Sequence

from ladle.arrays import Array
from ladle.boosting.solver import ChosenRule
from ladle.context.context import Context


def is_private(
    model: Sequence[ChosenRule], context: Context, rule: ChosenRule, covered: Array, floor: int
) -> bool:
    """Whether ``floor`` people are inside the rule, outside it, and between each of its cuts and any other cut."""
    if min(context.support(covered), context.support(covered ^ 1)) < floor:
        return False
    features, subjects = context.features, context.subjects
    terms = {term for own in (*model, rule) for term in own.terms}
    for at, mask in rule.terms:
        cuts = [(f, own) for f, own in terms if subjects[f] == subjects[at] and features[f].side(own)]
        if (at, mask) not in cuts or len(cuts) + len(rule.terms) == 2:
            continue
        above = context.cover(
            [[(f, own if features[f].side(own) > 0 else own ^ features[f].filled)] for f, own in cuts]
        )
        own = above[cuts.index((at, mask))]
        if any(0 < context.support(apart) < floor for apart in (own, own ^ 1, *(above ^ own))):
            return False
    return True
