"""The fitted vote: first the rules that are beyond chance, then those that a teacher can add."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ladle.context.context import Context
from ladle.kernels.logistic import draw_rows
from ladle.lad.logistic import LogisticVote
from ladle.lad.stage import Search
from ladle.lad.stepwise import Proposer, Stepwise, with_given_rules
from ladle.lad.teacher import teach

# On hard labels a condition costs about what the best of all gains by luck, and on soft ones this share of that.
# With more classes the ridge is divided among them, since a rule needs a greater weight to win.
SOFT_CHARGE, SOFT_RIDGE = 0.025, 3.0
# On a large table, a condition must also explain this share of the labels, or slivers of a bin make rules.
SHARE_CHARGE = 0.001
STRICT_RULES, SOFT_RULES, RULES_PER_CLASS = 20, 12, 6
# With more rows than this, hard labels are enough.
TAUGHT_ROWS = 6000
# On a table of over twice as many, the rules are chosen on this many, and only weighted on all.
SAMPLED_ROWS = 200_000
# Nor is there anything to teach once the misfit is below this share of the rules' own price.
COMPLETE = 0.6
# Gains, in nats, that labels without a signal do not give.
SURE_RULES, SURE_TEACHER = 8, 5


def fit_vote(
    context: Context,
    search: Search,
    proposer_for: Callable[[Context], Proposer],
    has_signal: Callable[[], bool] = lambda: True,
    taught: bool = True,
) -> LogisticVote:
    """``has_signal`` is asked only in doubt, and if it says no, only the user's own rules are kept."""
    given = with_given_rules(context)
    if not context.features:
        return given
    if len(context) <= 2 * SAMPLED_ROWS:
        return _chosen(
            given, search, proposer_for(context), has_signal, taught and len(context) <= TAUGHT_ROWS, 1
        )
    sample, thinning = _sample(context)
    chosen = _chosen(with_given_rules(sample), search, proposer_for(sample), has_signal, False, thinning)
    return given.joined_by(chosen.patterns[len(context.given) :])


def _sample(context: Context) -> tuple[Context, float]:
    """About as many rows of each class, drawn by weight, and the most rows that one of them stands for."""
    rates = SAMPLED_ROWS / context.n_classes / context.totals
    rows, shares = draw_rows(context.y, context.weight, rates, SAMPLED_ROWS + 1)
    sample = context.subset(rows)
    return replace(sample, count=sample.count / shares, weight=sample.weight / shares), 1 / shares.min()


def luck(context: Context) -> float:
    """About what the best condition gains on random labels: the log of how many really differ."""
    return math.log(np.minimum(2 * context.levels, 10).sum())


def strict_charge(given: LogisticVote, search: Search, thinning: float = 1) -> float:
    return max(luck(given.context) * thinning, SHARE_CHARGE * given.misfit * (search.max_rules is None))


def _chosen(
    given: LogisticVote,
    search: Search,
    proposer: Proposer,
    has_signal: Callable[[], bool],
    taught: bool,
    thinning: float,
) -> LogisticVote:
    context = given.context
    many = RULES_PER_CLASS * context.n_classes * (context.n_classes > 2)
    strict = Stepwise(
        search, proposer, strict_charge(given, search, thinning), search.max_rules or max(STRICT_RULES, many)
    )

    def described(vote: LogisticVote) -> float:
        return vote.misfit + strict.price(vote)

    def is_complete(vote: LogisticVote) -> bool:
        return vote.is_faultless or vote.misfit < COMPLETE * strict.price(vote)

    vote = strict.run(given, thorough=True)
    lesson = teach(context, search.seed) if taught and not is_complete(vote) else None
    is_sure = given.misfit - described(vote) > SURE_RULES or (
        lesson and given.misfit - lesson.loss > SURE_TEACHER
    )
    if not (is_sure or has_signal()):
        return given

    def is_enough(vote: LogisticVote) -> bool:
        """Rules that beat the teacher after paying for their length are all that there is to find."""
        return (
            lesson is None or is_complete(vote) or (vote is not given and described(vote) + 2 < lesson.loss)
        )

    is_stuck = lesson is not None and vote.misfit > 3 * lesson.loss
    if context.n_classes == 2 and (
        is_stuck or (is_enough(vote) and len({p.label for p in vote.patterns}) == 2)
    ):
        # A broad rule for one class can hide a few narrow ones for the other, which say the same more briefly.
        for label in (0, 1):
            one_sided = strict.run(given, thorough=is_stuck, labels=[label])
            vote = min(vote, one_sided, key=strict.cost)
    if lesson is None or is_enough(vote):
        return vote
    limit = search.max_rules or max(SOFT_RULES, many, len(vote.patterns))
    soft = Stepwise(search, proposer, SOFT_CHARGE * luck(context), limit)
    return soft.run(vote.aimed_at(lesson.soft, SOFT_RIDGE / (context.n_classes - 1)), thorough=False)
