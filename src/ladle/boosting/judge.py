"""Judging a shortlist of candidates on all the rows, by what the model does not yet explain."""

import numpy as np

from ladle.arrays import Array
from ladle.boosting.evidence import Rates, inflation
from ladle.boosting.privacy import is_private
from ladle.boosting.sample import RIDGE, Sample
from ladle.boosting.search import DISCOUNT, Candidates, size_of
from ladle.boosting.solver import ChosenRule, Ramp, Solution
from ladle.context.context import Context
from ladle.context.pattern import Term, from_arrays
from ladle.kernels import design
from ladle.kernels.codes import cover
from ladle.kernels.ties import descending, exceeds, first_best

# A candidate is credited with half of its gain if its correlation with a rule of the model is beyond this.
NEAR = 0.5
# In a revision, the runner-up is fitted and compared if it scores this share of the rule in hand. Scores are only
# second-order estimates, and take no account of a cut that could be refined.
CLOSE = 0.8


def with_best(
    solution: Solution, candidates: Candidates, rates: Rates, min_rows: int, known: ChosenRule | None
) -> Solution | None:
    """The solution with the best candidate that is worth its conditions, other than the ``known`` rule, if any is."""
    sample, context = solution.working, solution.sample.context
    covers = cover(context.codes, candidates.features, candidates.masks)
    values = covers.astype(np.float32)
    for at, ramp in candidates.ramps.items():
        values[at] = ramp.values(context)
    gains, steps, shifts, is_reversed = _gains(solution, candidates, values, rates)
    scores, best, least = gains - rates.per_condition * candidates.sizes, None, 0.0
    for at in descending(scores):
        if not exceeds(scores[at], least):
            break
        own, step, output = values[at], steps[at], int(first_best(np.abs(steps[at])))
        terms = from_arrays(candidates.features[at], candidates.masks[at])
        slope, covered = candidates.ramps.get(at), covers[at]
        if slope is None and not is_reversed[at]:
            terms, covered = _earning_values(sample, terms, covers[at], output, step[output])
            own, step = covered.astype(np.float32), step * (np.sign(step) == _leans(sample.excess(covered)))
        rule = ChosenRule(
            terms, tuple(np.sign(step).astype(int).tolist()), slope, size_of(context, terms) or 1
        )
        if known and _is_alike(rule, known):
            least = max(least, CLOSE * scores[at])
        # A slope is trimmed to the privacy floor when it gets its ladder.
        elif step.any() and (slope or is_private(solution.rules, context, rule, covered, min_rows)):
            z = own - design.raw_scores(solution.design, shifts[at, output, None])[0]
            rule = rule._replace(inflation=inflation(sample, z, output, solution.mean, solution.variance))
            if exceeds(score := scores[at] - rates.chance * rule.size * (rule.inflation - 1), least):
                best, least = (rule, own, step[:, None], shifts[at]), score
    if best is None:
        return None
    rule, own, step, shift = best
    longer = solution.adding(rule, own, np.concatenate([solution.weights - step * shift, step], axis=1))
    return _end_to_end(longer).solved()


def _is_alike(rule: ChosenRule, known: ChosenRule) -> bool:
    """Slopes of one column count as alike, so that a revision also compares a slope with the best cut."""
    if rule.ramp or known.ramp:
        return bool(rule.ramp and known.ramp) and rule.features == known.features
    return (rule.terms, rule.signs) == (known.terms, known.signs)


def _gains(
    solution: Solution, candidates: Candidates, values: Array, rates: Rates
) -> tuple[Array, Array, Array, Array]:
    """What each candidate is credited with, its best weights, their pull on the model's, and whether it is reversed."""
    sample = solution.working
    model = solution.design, solution.mean, solution.variance, solution.hessian, solution.inverse
    sums, shifts, nearest = design.candidate_sums(values, sample.fitted, *model)
    unsolved = np.einsum(
        "pka,ka->pk", shifts, solution.gradient[0]
    )  # what the other rules could still take up
    residual, hessian = sums[:, 0] + unsolved, sums[:, 1] + RIDGE
    # A rule's points lean the way that its own rows do, unless it bends a slope of the model or pays for a reversal.
    signs, sloped = _leans(sums[:, 2]), {rule.ramp.feature for rule in solution.rules if rule.ramp}
    bends = [at for at, ramp in candidates.ramps.items() if ramp.feature in sloped]
    signs[bends] = _leans(residual[bends])
    is_reversed = (residual[:, 0] * signs[:, 0] < 0) & (len(solution.mean) == 1)
    signs[is_reversed] *= -1
    residual = np.maximum(residual * signs, 0)
    # Past a Newton step of 2 the Hessian grows with the score, so the best step grows only as its logarithm.
    newton_steps = residual / hessian
    beyond = np.log(np.maximum(newton_steps / 2, 1))
    steps = np.minimum(newton_steps, 2) + beyond
    by_output = residual * (steps + beyond) / 2
    main = np.arange(len(values)), first_best(by_output)
    # Where each class has a score, a rule names only the classes for which it saves a quarter of a condition's price.
    is_named = by_output >= np.minimum(rates.per_condition / 4, by_output[main][:, None])
    gains = (by_output * is_named).sum(axis=1) * (candidates.signs * signs[:, 0] >= 0)
    gains = np.maximum(gains - rates.reversal * is_reversed, 0)
    # An interaction must beat what its columns gain one by one, by Newton's estimate as in the search. On a teacher's
    # labels it must do so by up to a half more, since the teacher's own noise has many small interactions.
    gains *= exceeds((residual * newton_steps).sum(axis=1) / 2, candidates.apart * (3 - sample.own_label) / 2)
    gains *= np.where(exceeds(nearest[main], NEAR), 0.5, 1)
    # A copy of a rule would gain only by halving its ridge.
    gains *= nearest.max(axis=1) < 0.9999
    gains *= DISCOUNT ** np.maximum((candidates.features >= 0).sum(axis=1), 1)
    # A rule and its mirror image gain the same. "job = night" reads better than "job != night", and otherwise the one
    # that adds points reads better.
    gains *= 1 + 1e-3 * signs[main] - 3e-3 * _are_negations(sample.context, candidates)
    return gains, steps * is_named * signs, shifts, is_reversed


def _are_negations(context: Context, candidates: Candidates) -> Array:
    """Whether each candidate starts with "is not missing", or with "!=" on a column of over two categories."""
    first = candidates.features[:, 0]
    last_code = context.levels[first] - 1
    words = candidates.masks[np.arange(len(first)), 0, last_code // 64]
    has_last = words >> (last_code % 64).astype(np.uint64) & 1
    return np.asarray(has_last * ((last_code == 0) | (context.nominal[first] & (last_code > 2))), float)


def _end_to_end(solution: Solution) -> Solution:
    """If the last rule's slope lies within another of its column, the other gives up that stretch."""
    *earlier, new = solution.rules
    for at, old in enumerate(earlier):
        if not (new.ramp and old.ramp and old.ramp.feature == new.ramp.feature):
            continue
        if old.ramp.first <= new.ramp.first < old.ramp.last:
            (feature, first, last), context = old.ramp, solution.sample.context
            rest = Ramp(
                feature, *((new.ramp.last, last) if first == new.ramp.first else (first, new.ramp.first))
            )
            centres, weights = context.features[feature].centres, solution.weights.copy()
            rise = weights[:, at + 1] * old.ramp.per_unit(centres)
            weights[:, -1] += rise / new.ramp.per_unit(centres)
            weights[:, at + 1] = rise / rest.per_unit(centres)
            earlier[at] = old._replace(ramp=rest)
            signs = (
                old.signs
                if context.features[feature].column.direction
                else np.sign(weights[:, -1]).astype(int).tolist()
            )
            return Solution.of(solution.sample, [*earlier, new._replace(signs=tuple(signs))], weights)
    return solution


def _earning_values(
    sample: Sample, terms: tuple[Term, ...], covered: Array, output: int, step: float
) -> tuple[tuple[Term, ...], Array]:
    """The terms and their cover, less any value of a set whose own rows do not lean the way that the rule does."""
    context, kept = sample.context, []
    for at, mask in terms:
        feature = context.features[at]
        if 1 < feature.listed(mask) == mask.bit_count() and not mask >> feature.levels - 1:
            for code in (code for code in range(mask.bit_length()) if mask >> code & 1):
                own = covered & (context.codes[at] == code)
                if not exceeds(sample.excess(own)[output] * np.sign(step), 0):
                    mask, covered = mask ^ 1 << code, covered ^ own
        kept.append((at, mask))
    return tuple(kept), covered


def _leans(excess: Array) -> Array:
    """The sign of each sum, or 0 where it is only rounding error."""
    return np.asarray(np.sign(excess.round(4)), int)
