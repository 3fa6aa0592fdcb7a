"""The fitted vote: first the rules that are beyond chance, then those that a teacher can add."""

import math
from collections.abc import Callable

import numpy as np

from ladle.context.context import Context
from ladle.lad.logistic import LogisticVote
from ladle.lad.stage import Search
from ladle.lad.stepwise import Proposer, choose_rules, priced, with_given_rules
from ladle.lad.teacher import teach

# What a condition costs, in nats. On hard labels it is about what the best of all conditions gains by luck.
SOFT_CHARGE, SOFT_RIDGE = 0.025, 3.0
# On a large table, a condition must also explain this share of the labels, or slivers of a bin make rules.
SHARE_CHARGE = 0.001
STRICT_RULES, SOFT_RULES, RULES_PER_CLASS = 20, 12, 6
# With more rows than this, hard labels are enough.
TAUGHT_ROWS = 6000
# Nor is there anything to teach once the misfit is below this share of the rules' own price.
COMPLETE = 0.6
# Gains, in nats, that labels without a signal do not give.
SURE_RULES, SURE_TEACHER = 8, 5


def fit_vote(
    context: Context, search: Search, proposer: Proposer, has_signal: Callable[[], bool] = lambda: True
) -> LogisticVote:
    """``has_signal`` is asked only in doubt, and if it says no, only the user's own rules are kept."""
    given = with_given_rules(context)
    if not context.features:
        return given
    many = RULES_PER_CLASS * context.n_classes
    charge = luck = math.log(np.minimum(2 * context.levels, 10).sum())
    if search.max_rules is None:
        charge = max(charge, SHARE_CHARGE * given.misfit)
    strict = choose_rules(given, search, proposer, charge, search.max_rules or max(STRICT_RULES, many), True)
    found = [pattern.terms for pattern in strict.patterns[len(context.given) :]]
    price = charge * priced(context, found).charges.sum()
    described = strict.misfit + price

    is_complete = strict.is_faultless or strict.misfit < COMPLETE * price
    lesson = None if len(context) > TAUGHT_ROWS or is_complete else teach(context, search.seed)
    is_sure = given.misfit - described > SURE_RULES or (lesson and given.misfit - lesson.loss > SURE_TEACHER)
    if not (is_sure or has_signal()):
        return given
    # Rules that beat the teacher after paying for their length are all that there is to find.
    if lesson is None or (found and described + 2 < lesson.loss):
        return strict
    limit = search.max_rules or max(SOFT_RULES, many * (context.n_classes > 2), len(strict.patterns))
    return choose_rules(
        strict.aimed_at(lesson.soft, SOFT_RIDGE / (context.n_classes - 1)),
        search,
        proposer,
        SOFT_CHARGE * luck,
        limit,
        False,
    )
