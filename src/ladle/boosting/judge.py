"""Judging a shortlist of candidates on all the rows, by what the model does not yet explain."""

import numpy as np

from ladle.arrays import Array
from ladle.boosting.evidence import Rates, inflation
from ladle.boosting.privacy import is_private
from ladle.boosting.sample import RIDGE, Sample
from ladle.boosting.search import Candidates, size_of
from ladle.boosting.solver import ChosenRule, Ramp, Solution
from ladle.context.pattern import Term, from_arrays
from ladle.kernels.beam import Scoring
from ladle.kernels.codes import cover
from ladle.kernels.design import look_up, raw_scores
from ladle.kernels.judge import EXCESS, candidate_sums, credits
from ladle.kernels.ties import exceeds, first_best

# In a revision, the runner-up is fitted and compared if it scores this share of the rule in hand. Scores are only
# second-order estimates, and take no account of a cut that could be refined.
CLOSE = 0.8


def with_best(
    solution: Solution, candidates: Candidates, rates: Rates, min_rows: int, known: ChosenRule | None
) -> Solution | None:
    """The solution with the best candidate that is worth its conditions, other than the ``known`` rule, if any is."""
    sample, context = solution.working, solution.sample.context
    features, masks, nodes, ramps = candidates
    if not len(nodes):
        return None
    # A candidate's values are a byte for each row and a table, which is far less memory to fill than floats.
    codes, tables = cover(context.codes, features, masks), np.zeros((len(nodes), 256), np.float32)
    tables[:, 1], slopes = 1, dict(enumerate(ramps, len(nodes) - len(ramps)))
    for at, ramp in slopes.items():
        codes[at], tables[at] = context.codes[ramp.feature], ramp.table(context)
    per_row = solution.errors, solution.curvature, solution.sample.excess
    sums, shifts = candidate_sums(codes, tables, solution.design, per_row, solution.hessian, solution.inverse)
    # On a teacher's labels an interaction must gain up to a half more, since the teacher's noise has many small ones.
    surplus = (3 - sample.own_label) / 2
    scoring = Scoring(RIDGE, rates.per_condition, min_rows=0.0, reversal=rates.reversal)
    scores, steps = credits(sums, shifts, solution.gradient[0], nodes, scoring, surplus)

    best, least = None, 0.0
    while exceeds(scores.item(at := first_best(scores)), least):
        score, step, slope = scores.item(at), steps[at], slopes.get(at)
        scores[at] = 0  # so that the next best comes next
        output = first_best(np.abs(step))
        terms, covered = from_arrays(features[at], masks[at]), codes[at]
        if step[output] * sums[at, output, EXCESS] > 0 and size_of(context, terms) > len(terms):
            terms, covered = _earning_values(solution.sample, terms, covered, output, step[output])
            step = step * exceeds(np.sign(step) * (solution.sample.excess @ covered), 0)
        signs = tuple(np.sign(step).astype(int).tolist())
        rule = ChosenRule(terms, signs, slope, size_of(context, terms) or 1)
        if known and _is_alike(rule, known):
            least = max(least, CLOSE * score)
        elif any(rule.signs):
            look_up(own := np.empty(len(covered), np.float32), tables[at], covered)
            z = own - raw_scores(solution.design, shifts[at, output, None])[0]
            times = inflation(sample, z, solution.mean, solution.curvature, output, solution.dispersion)
            score -= rates.chance * rule.size * (times - 1)
            if not exceeds(score, least):
                continue
            # A slope is trimmed to the privacy floor when it gets its ladder.
            if slope or is_private(solution.rules, context, rule, covered, min_rows):
                best, least = (rule._replace(inflation=times), own, step[:, None], shifts[at]), score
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


def _end_to_end(solution: Solution) -> Solution:
    """If the last rule's slope lies within another of its column, the other gives up that stretch."""
    *earlier, new = solution.rules
    for at, old in enumerate(earlier):
        if not (new.ramp and old.ramp and old.ramp.feature == new.ramp.feature):
            continue
        if old.ramp.first <= new.ramp.first < old.ramp.last:
            (feature, first, last), context = old.ramp, solution.sample.context
            ends = (new.ramp.last, last) if first == new.ramp.first else (first, new.ramp.first)
            rest, weights = Ramp(feature, *ends), solution.weights.copy()
            rise = weights[:, at + 1] * old.ramp.per_unit(context)
            weights[:, -1] += rise / new.ramp.per_unit(context)
            weights[:, at + 1], earlier[at] = rise / rest.per_unit(context), old._replace(ramp=rest)
            is_monotone = context.features[feature].column.direction
            signs = old.signs if is_monotone else np.sign(weights[:, -1]).astype(int).tolist()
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
                if not exceeds(sample.excess[output] @ own * np.sign(step), 0):
                    mask, covered = mask ^ 1 << code, covered ^ own
        kept.append((at, mask))
    return tuple(kept), covered
