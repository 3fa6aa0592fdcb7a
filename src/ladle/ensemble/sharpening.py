"""Moving each cut of a fitted vote to where it fits best. The search sees only the edges of bins."""

import numpy as np

from ladle.arrays import Array
from ladle.context.pattern import Pattern, Term, conjunction
from ladle.ensemble.logistic import LogisticVote
from ladle.ensemble.stepwise import one_sided


def sharpened(vote: LogisticVote, penalties: Array, min_rows: int) -> LogisticVote:
    """The vote with its cuts moved, less the conditions and rules that only patched a bin."""
    context = vote.context
    for drops in (False, True):
        for pattern in vote.learned:
            if pattern not in vote.patterns:
                continue
            terms, without = one_sided(context, pattern.terms), vote.dropping(pattern)
            condition_penalty = penalties[pattern.label]
            moved = _moved(vote, pattern, min_rows, condition_penalty if drops else -np.inf)
            options = [(vote.loss + condition_penalty * len(terms), vote), *[(without.loss, without)] * drops]
            new = Pattern(pattern.label, conjunction(moved))
            if (
                moved
                and new not in vote.patterns
                and without.gains(context.cover([moved]), new.label, min_rows)[0][0]
            ):
                other = without.joined_by([new])
                options.append((other.loss + condition_penalty * len(moved), other))
            vote = min(options, key=lambda option: option[0])[1]
    return vote.tidied()


def _moved(vote: LogisticVote, pattern: Pattern, min_rows: int, condition_penalty: float) -> list[Term]:
    """Each end of each interval at its best cut, or gone if it saves less than ``charge``."""
    context, worth = vote.context, vote.worth(pattern)
    kept: list[Term] = []
    waiting = one_sided(context, pattern.terms)
    while waiting:
        feature, mask = waiting.pop(0)
        levels, is_low = int(context.levels[feature]), mask & 1
        if context.nominal[feature] or mask >> levels or mask.bit_count() == levels:
            kept.append((feature, mask))
            continue
        rows = np.flatnonzero(context.cover([kept + waiting])[0])
        saved = worth[vote.cell[rows], context.y[rows]] * context.weight[rows]
        sums = (
            np.bincount(context.codes[feature, rows], part, levels + 1)
            for part in (saved, context.count[rows])
        )
        gains, counts = (np.cumsum(part[:levels] if is_low else part[levels - 1 :: -1])[:-1] for part in sums)
        gains[counts < min_rows] = -np.inf
        if gains.max() - saved.sum() > condition_penalty:
            size = _middle_of_best(gains) + 1
            kept.append((feature, (1 << size) - 1 << (0 if is_low else levels - size)))
    return kept


def _middle_of_best(gains: Array) -> int:
    best = np.flatnonzero(gains >= gains.max() - 1e-9)
    return int(best[len(best) // 2])
