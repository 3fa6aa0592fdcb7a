"""The loop: add the rule that saves most, fit all points again, and then try to better each rule."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ladle.arrays import Array
from ladle.boosting.refiner import FEW_ERRORS, refined
from ladle.boosting.sample import RIDGE, Sample
from ladle.boosting.search import DISCOUNT, MAX_CONDITIONS, Candidates, Proposer, size_of
from ladle.boosting.solver import TOLERANCE, ChosenRule, Solution
from ladle.context.config import FitConfig
from ladle.context.pattern import Term, from_arrays, to_arrays
from ladle.kernels import cells
from ladle.kernels.codes import cover
from ladle.kernels.ties import descending, exceeds, first_best
from ladle.progress import progress

# A rule nearly repeats another if the correlation of their firing is over this.
NEAR = 0.7
# A step that saves this share of the cost, as happens where the labels are exact, is worth following up.
MUCH = 0.1


@dataclass(frozen=True)
class Booster:
    """Fully corrective boosting of at most ``limit`` rules.

    Each condition must save ``penalty`` in the loss, and each rule ``rule_penalty`` more. A rule that nearly repeats
    another is credited with ``repeat_discount`` of its gain. If it ``refines``, cuts may leave the context's.
    With a ``sign``, new rules give only points of that sign.
    """

    config: FitConfig
    proposer: Proposer
    limit: int
    penalty: float
    rule_penalty: float = 0.0
    repeat_discount: float = NEAR
    refines: bool = False
    sign: int = 0

    @property
    def rule_price(self) -> float:
        """The price of a rule of one condition."""
        return self.penalty + self.rule_penalty

    def price(self, rule: ChosenRule) -> float:
        return self.penalty * rule.size + self.rule_penalty

    def cost(self, solution: Solution) -> float:
        return solution.objective + sum(map(self.price, solution.rules))

    def is_better(self, solution: Solution, other: Solution) -> bool:
        return self.cost(solution) < self.cost(other) - TOLERANCE * min(abs(other.objective), 100)

    def saves_much(self, solution: Solution, other: Solution) -> bool:
        return self.cost(other) - self.cost(solution) > MUCH * abs(self.cost(other))

    def run(self, solution: Solution) -> Solution:
        solution = self.grown(self.pruned(solution))
        while True:
            before = solution
            with progress("Revising rules", len(before.rules), self.config.workers.verbose) as advance:
                for rule in before.rules:
                    if not rule.is_kept and rule in solution.rules:
                        solution = self.revised(solution, solution.rules.index(rule))
                    advance(1)
            solution = self.merged(self.pruned(solution))
            if len(solution.rules) == len(before.rules) and not self.saves_much(solution, before):
                return solution
            solution = self.grown(
                Solution.of(solution.sample, solution.rules, solution.weights)
            )  # fewer cells
            if not self.saves_much(solution, before):
                return solution

    def grown(self, solution: Solution) -> Solution:
        """With rules added while they pay. Before it gives up it searches more widely, as XOR needs."""
        with progress("Fitting rules", self.limit, self.config.workers.verbose) as advance:
            wide = False
            while len(solution.rules) < self.limit:
                longer = self._with_best(
                    solution, self.proposer.propose(solution, self.penalty, self.sign, wide=wide)
                )
                if longer is not None and self.is_better(longer, solution):
                    # A strong rule is put right at once, or later ones would patch its errors.
                    is_strong = self.refines and self.saves_much(longer, solution)
                    solution, wide = (
                        self.revised(longer, len(solution.rules)) if is_strong else longer,
                        False,
                    )
                    advance(1)
                elif wide:
                    break
                else:
                    wide = True
        return solution

    def pruned(self, solution: Solution) -> Solution:
        """Without the rules that do not pay, the weakest going first."""
        while solution.rules:
            prices = [-np.inf if rule.is_kept else self.price(rule) for rule in solution.rules]
            margins = solution.savings().sum(axis=0) - prices
            if margins.min() > 0:
                break
            without = solution.dropping(int(first_best(-margins))).solved()
            if self.is_better(solution, without):
                break
            solution = without
        return solution

    def merged(self, solution: Solution) -> Solution:
        """Where few errors are left, two rules may be halves of one that holds exactly where both do."""
        rules, context = solution.rules, solution.sample.context
        for first, second in combinations(
            range(len(rules) if self.refines and abs(solution.loss) < FEW_ERRORS else 0), 2
        ):
            one, other = rules[first], rules[second]
            terms = one.terms + other.terms
            is_short = len(terms) <= (self.config.max_conditions or MAX_CONDITIONS) and context.is_listable(
                terms
            )
            if is_short and one.signs == other.signs and not one.is_kept:
                both = Candidates(
                    *to_arrays([terms]), np.array([one.size + other.size]), np.array(one.signs[:1])
                )
                joined = self._with_best(solution.dropping(second).dropping(first).solved(), both)
                if joined is not None and self.is_better(joined, solution):
                    return self.merged(joined)
        return solution

    def polished(self, solution: Solution) -> Solution:
        """On more rows than chose it: with its cuts refined again, and without the rules that were chance."""
        for at, rule in enumerate(solution.rules):
            if self.refines and not rule.is_kept:
                solution = refined(solution, at, self.config.min_rows)
                solution.sample.values.clear()  # all the columns at once could take more memory than the fit
        return self.pruned(solution)

    def revised(self, solution: Solution, at: int) -> Solution:
        """The solution with one rule dropped, or with a condition of it dropped, exchanged or added, if that pays."""
        without, rule = solution.dropping(at).solved(), solution.rules[at]
        if self.is_better(without, solution):
            return without
        other = self._with_best(
            without, self.proposer.propose(without, self.penalty, self.sign, rule.terms), rule
        )
        if other is not None and self.is_better(other, solution):
            return other
        return refined(solution, at, self.config.min_rows) if self.refines else solution

    def _with_best(
        self, solution: Solution, candidates: Candidates, known: ChosenRule | None = None
    ) -> Solution | None:
        """With the best candidate, unless that is ``known``. Each is judged by what the model does not yet explain."""
        sample, design = solution.sample, solution.design
        covers = cover(sample.context.codes, candidates.features, candidates.masks)
        model = design, solution.mean, solution.variance, solution.inverse()
        sums, shifts, shared = cells.candidate_sums(covers, solution.cell, sample.fitted, *model)
        totals = solution.sums.sum(axis=1)
        signs = _signs(sums[:, 0] - shared[:, :1] * (totals[1:] / totals[0]))
        unsolved = np.einsum(
            "pka,ka->pk", shifts, solution.gradient()[0]
        )  # what the other rules could still take up
        residual, hessian = np.maximum((sums[:, 0] - sums[:, 1] + unsolved) * signs, 0), sums[:, 2] + RIDGE
        # Past a Newton step of 2 the Hessian grows with the score, so the best step grows only as its logarithm.
        newton_steps = residual / hessian
        beyond = np.log(np.maximum(newton_steps / 2, 1))
        steps = np.minimum(newton_steps, 2) + beyond
        gains = (
            (residual * (steps + beyond) / 2).sum(axis=1)
            * (candidates.signs * signs[:, 0] >= 0)
            * (self.sign * signs[:, 0] >= 0)
        )

        own, theirs = shared[:, :1] / totals[0], cells.term_weights(design, solution.sums[0]) / totals[0]
        is_near = (shared / totals[0] - own * theirs) ** 2 > NEAR**2 * (own - own**2) * (theirs - theirs**2)
        gains *= np.where(is_near[:, 1:].any(axis=1), self.repeat_discount, 1)
        # Of a rule and its mirror image, the one toward the rarer class reads better.
        gains *= DISCOUNT ** (candidates.features >= 0).sum(axis=1) * (1 + 1e-3 * signs[:, 0])
        scores = gains - self.penalty * candidates.sizes

        for best in descending(scores):
            if not exceeds(scores[best], 0):
                break
            terms = from_arrays(candidates.features[best], candidates.masks[best])
            terms, covered = _earning_values(sample, terms, covers[best], steps[best] * signs[best])
            allowed = signs[best] * (signs[best] == _signs(sample.excess(covered)))
            if not (steps[best] * allowed).any() or sample.context.support(covered) < self.config.min_rows:
                continue
            rule = ChosenRule(terms, tuple(allowed.tolist()), size_of(sample.context, terms))
            if rule == known:
                break
            step = (steps[best] * allowed)[:, None]
            weights = np.concatenate([solution.weights - step * shifts[best], step], axis=1)
            longer = solution.adding(rule, covered, weights).solved()
            return refined(longer, len(solution.rules), self.config.min_rows) if self.refines else longer
        return None


def _earning_values(
    sample: Sample, terms: tuple[Term, ...], covered: Array, step: Array
) -> tuple[tuple[Term, ...], Array]:
    """The terms and their cover, less any value of a set whose own rows do not lean the way that the rule does."""
    context, output, kept = sample.context, first_best(np.abs(step)), []
    for at, mask in terms:
        if (
            1 < context.features[at].listed(mask) == mask.bit_count()
            and not mask >> context.features[at].levels - 1
        ):
            for code in (code for code in range(mask.bit_length()) if mask >> code & 1):
                own = covered & (context.codes[at] == code)
                if not exceeds(sample.excess(own)[output] * np.sign(step[output]), 0):
                    mask, covered = mask ^ 1 << code, covered ^ own
        kept.append((at, mask))
    return tuple(kept), covered


def _signs(excess: Array) -> Array:
    """The sign of the points that a rule may give: toward what is commoner in its rows than in all."""
    signs = np.sign(excess.round(4)).astype(int)
    return signs if excess.shape[-1] == 1 else np.maximum(signs, 0)
