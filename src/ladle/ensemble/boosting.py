"""The loop: add the rule that saves most, fit all points again, and then try to better each rule."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.pattern import Term, from_arrays, to_arrays
from ladle.ensemble.refiner import FEW_ERRORS, refined
from ladle.ensemble.sample import RIDGE, Sample
from ladle.ensemble.search import DISCOUNT, MAX_CONDITIONS, Candidates, Proposer, size_of
from ladle.ensemble.solver import TOLERANCE, Ensemble, Member
from ladle.kernels import cells
from ladle.kernels.codes import cover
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

    def price(self, member: Member) -> float:
        return self.penalty * member.size + self.rule_penalty

    def cost(self, ensemble: Ensemble) -> float:
        return ensemble.objective + sum(map(self.price, ensemble.members))

    def is_better(self, ensemble: Ensemble, other: Ensemble) -> bool:
        return self.cost(ensemble) < self.cost(other) - TOLERANCE * min(abs(other.objective), 100)

    def saves_much(self, ensemble: Ensemble, other: Ensemble) -> bool:
        return self.cost(other) - self.cost(ensemble) > MUCH * abs(self.cost(other))

    def run(self, ensemble: Ensemble) -> Ensemble:
        ensemble = self.grown(self.pruned(ensemble))
        while True:
            before = ensemble
            with progress("Revising rules", len(before.members), self.config.workers.verbose) as advance:
                for member in before.members:
                    if not member.is_kept and member in ensemble.members:
                        ensemble = self.revised(ensemble, ensemble.members.index(member))
                    advance(1)
            ensemble = self.merged(self.pruned(ensemble))
            if len(ensemble.members) == len(before.members) and not self.saves_much(ensemble, before):
                return ensemble
            ensemble = self.grown(
                Ensemble.of(ensemble.sample, ensemble.members, ensemble.weights)
            )  # fewer cells
            if not self.saves_much(ensemble, before):
                return ensemble

    def grown(self, ensemble: Ensemble) -> Ensemble:
        """With rules added while they pay. Before it gives up it searches more widely, as XOR needs."""
        with progress("Fitting rules", self.limit, self.config.workers.verbose) as advance:
            wide = False
            while len(ensemble.members) < self.limit:
                longer = self._with_best(
                    ensemble, self.proposer.propose(ensemble, self.penalty, self.sign, wide=wide)
                )
                if longer is not None and self.is_better(longer, ensemble):
                    # A strong rule is put right at once, or later ones would patch its errors.
                    is_strong = self.refines and self.saves_much(longer, ensemble)
                    ensemble, wide = (
                        self.revised(longer, len(ensemble.members)) if is_strong else longer,
                        False,
                    )
                    advance(1)
                elif wide:
                    break
                else:
                    wide = True
        return ensemble

    def pruned(self, ensemble: Ensemble) -> Ensemble:
        """Without the rules that do not pay, the weakest going first."""
        while ensemble.members:
            prices = [-np.inf if member.is_kept else self.price(member) for member in ensemble.members]
            margins = ensemble.savings().sum(axis=0) - prices
            if margins.min() > 0:
                break
            without = ensemble.dropping(int(margins.argmin())).solved()
            if self.is_better(ensemble, without):
                break
            ensemble = without
        return ensemble

    def merged(self, ensemble: Ensemble) -> Ensemble:
        """Where few errors are left, two rules may be halves of one that holds exactly where both do."""
        members, context = ensemble.members, ensemble.sample.context
        for first, second in combinations(
            range(len(members) if self.refines and abs(ensemble.loss) < FEW_ERRORS else 0), 2
        ):
            one, other = members[first], members[second]
            terms = one.terms + other.terms
            is_short = len(terms) <= (self.config.max_conditions or MAX_CONDITIONS) and context.is_listable(
                terms
            )
            if is_short and one.signs == other.signs and not one.is_kept:
                both = Candidates(
                    *to_arrays([terms]), np.array([one.size + other.size]), np.array(one.signs[:1])
                )
                joined = self._with_best(ensemble.dropping(second).dropping(first).solved(), both)
                if joined is not None and self.is_better(joined, ensemble):
                    return self.merged(joined)
        return ensemble

    def polished(self, ensemble: Ensemble) -> Ensemble:
        """On more rows than chose it: with its cuts refined again, and without the rules that were chance."""
        for at, member in enumerate(ensemble.members):
            if self.refines and not member.is_kept:
                ensemble = refined(ensemble, at, self.config.min_rows)
                ensemble.sample.values.clear()  # all the columns at once could take more memory than the fit
        return self.pruned(ensemble)

    def revised(self, ensemble: Ensemble, at: int) -> Ensemble:
        """The ensemble with one rule dropped, or with a condition of it dropped, exchanged or added, if that pays."""
        without, member = ensemble.dropping(at).solved(), ensemble.members[at]
        if self.is_better(without, ensemble):
            return without
        other = self._with_best(
            without, self.proposer.propose(without, self.penalty, self.sign, member.terms), member
        )
        if other is not None and self.is_better(other, ensemble):
            return other
        return refined(ensemble, at, self.config.min_rows) if self.refines else ensemble

    def _with_best(
        self, ensemble: Ensemble, candidates: Candidates, known: Member | None = None
    ) -> Ensemble | None:
        """With the best candidate, unless that is ``known``. Each is judged by what the model does not yet explain."""
        sample, design = ensemble.sample, ensemble.design
        covers = cover(sample.context.codes, candidates.features, candidates.masks)
        model = design, ensemble.mean, ensemble.variance, ensemble.inverse()
        sums, shifts, shared = cells.candidate_sums(covers, ensemble.cell, sample.fitted, *model)
        totals = ensemble.sums.sum(axis=1)
        signs = _signs(sums[:, 0] - shared[:, :1] * (totals[1:] / totals[0]))
        unsolved = np.einsum(
            "pka,ka->pk", shifts, ensemble.gradient()[0]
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

        own, theirs = shared[:, :1] / totals[0], cells.term_weights(design, ensemble.sums[0]) / totals[0]
        is_near = (shared / totals[0] - own * theirs) ** 2 > NEAR**2 * (own - own**2) * (theirs - theirs**2)
        gains *= np.where(is_near[:, 1:].any(axis=1), self.repeat_discount, 1)
        # Of a rule and its mirror image, the one toward the rarer class reads better.
        gains *= DISCOUNT ** (candidates.features >= 0).sum(axis=1) * (1 + 1e-3 * signs[:, 0])
        scores = gains - self.penalty * candidates.sizes

        for best in np.argsort(-scores, kind="stable"):
            if scores[best] <= 0:
                break
            terms = from_arrays(candidates.features[best], candidates.masks[best])
            terms, covered = _earning_values(sample, terms, covers[best], steps[best] * signs[best])
            allowed = signs[best] * (signs[best] == _signs(sample.excess(covered)))
            if not (steps[best] * allowed).any() or sample.context.support(covered) < self.config.min_rows:
                continue
            member = Member(terms, tuple(allowed.tolist()), size_of(sample.context, terms))
            if member == known:
                break
            step = (steps[best] * allowed)[:, None]
            weights = np.concatenate([ensemble.weights - step * shifts[best], step], axis=1)
            longer = ensemble.adding(member, covered, weights).solved()
            return refined(longer, len(ensemble.members), self.config.min_rows) if self.refines else longer
        return None


def _earning_values(
    sample: Sample, terms: tuple[Term, ...], covered: Array, step: Array
) -> tuple[tuple[Term, ...], Array]:
    """The terms and their cover, less any value of a set whose own rows do not lean the way that the rule does."""
    context, output, kept = sample.context, np.abs(step).argmax(), []
    for at, mask in terms:
        if (
            1 < context.features[at].listed(mask) == mask.bit_count()
            and not mask >> context.features[at].levels - 1
        ):
            for code in (code for code in range(mask.bit_length()) if mask >> code & 1):
                own = covered & (context.codes[at] == code)
                if sample.excess(own)[output] * step[output] <= 0:
                    mask, covered = mask ^ 1 << code, covered ^ own
        kept.append((at, mask))
    return tuple(kept), covered


def _signs(excess: Array) -> Array:
    """The sign of the points that a rule may give: toward what is commoner in its rows than in all."""
    signs = np.sign(excess.round(4)).astype(int)
    return signs if excess.shape[-1] == 1 else np.maximum(signs, 0)
