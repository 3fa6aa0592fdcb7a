"""The loop: add the rule that saves most, fit all points again, and then try to better each rule."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ladle.boosting.evidence import Rates
from ladle.boosting.judge import with_best
from ladle.boosting.refiner import refined, stretched
from ladle.boosting.search import Proposer
from ladle.boosting.solver import TOLERANCE, ChosenRule, Solution
from ladle.context.config import FitConfig
from ladle.kernels.design import scatter
from ladle.kernels.ties import first_best
from ladle.progress import progress

# A step that saves this share of the objective, as happens where the labels are exact, is followed by a revision.
MUCH = 0.1
# Chance gains at least this share on a teacher's labels of what it gains on the real ones.
SOFT_NOISE = 0.02


@dataclass(frozen=True)
class Booster:
    """Fully corrective boosting of at most ``limit`` rules.

    A condition gains about ``chance`` on random labels. A rule must also save ``share * (start - loss)``, where
    ``start`` is the loss before any rule. If the booster ``refines``, cuts may move to values that the context lacks.
    """

    config: FitConfig
    proposer: Proposer
    limit: int
    chance: float
    share: float
    start: float
    refines: bool = False
    most_saved: float = math.inf  # ``saved`` is at most this many times the loss
    revised_share: float = 0.0  # a rule is revised only if it accounts for this share of ``saved``

    def saved(self, solution: Solution) -> float:
        """How much the rules have lowered the loss."""
        return min(max(self.start - solution.loss, 0), self.most_saved * max(solution.loss, 1e-9))

    def rates(self, solution: Solution) -> Rates:
        sample, noise = solution.working, solution.dispersion
        if sample.fitted is not sample.real:
            # What the rules leave of the soft labels acts as noise too, such as an effect that ``monotone`` bars.
            left = scatter(sample.fitted, sample.copies, solution.mean, solution.variance)
            noise = max(SOFT_NOISE * noise, left / 2)
        reversal = 2 * self.chance * solution.dispersion
        return Rates(self.chance * noise, self.share * self.saved(solution), reversal)

    def saving(self, solution: Solution, other: Solution) -> float:
        """How much less ``solution`` costs than ``other``, counting the prices of their rules."""
        price = self.rates(solution if solution.loss < other.loss else other).price
        ours, theirs = (own.objective + sum(map(price, own.rules)) for own in (solution, other))
        return theirs - ours

    def is_better(self, solution: Solution, other: Solution, share: float = 0) -> bool:
        least = share * abs(other.objective) + TOLERANCE * min(abs(other.objective), 100)
        return self.saving(solution, other) > least

    def improved(self, solution: Solution) -> Solution:
        """The solution with its rules revised. If that makes room for more, they are added."""
        while True:
            before, least = solution, self.revised_share * self.saved(solution)
            with progress("Revising rules", len(before.rules), self.config.workers.verbose) as advance:
                for rule, saved in zip(before.rules, before.savings().sum(axis=0), strict=True):
                    if saved >= least and not rule.is_kept and rule in solution.rules:
                        solution = self.revised(self.joined(solution, rule), rule)
                    advance(1)
            solution = self.pruned(solution)
            if len(solution.rules) < len(before.rules) or self.is_better(solution, before, MUCH):
                solution = self.grown(solution)
            if not self.is_better(solution, before, MUCH):
                return solution

    def grown(self, solution: Solution, widest: bool = True) -> Solution:
        """The solution with rules added while they pay. The ``widest`` search is a last try, which XOR needs."""
        with progress("Fitting rules", self.limit, self.config.workers.verbose) as advance:
            wide = False
            while len(solution.rules) < self.limit:
                longer = self.longer(solution, None, wide)
                if longer is not None and self.is_better(longer, solution):
                    # A strong rule is put right at once, or later ones would patch its errors.
                    is_strong = self.refines and self.is_better(longer, solution, MUCH)
                    solution, wide = self.revised(longer, longer.rules[-1]) if is_strong else longer, False
                    advance(1)
                elif wide or not widest:
                    break
                else:
                    wide = True
        return solution

    def pruned(self, solution: Solution) -> Solution:
        """The solution without the rules that do not pay, the weakest going first."""
        while solution.rules:
            price = self.rates(solution).price
            prices = [-np.inf if rule.is_kept else price(rule) for rule in solution.rules]
            margins = solution.savings().sum(axis=0) - prices
            if margins.min() > 0:
                break
            without = solution.dropping(first_best(-margins)).solved()
            if self.is_better(solution, without):
                break
            solution = without
        return solution

    def joined(self, solution: Solution, rule: ChosenRule) -> Solution:
        """If this rule is the first of several on its column alone, one rule takes their place where that pays."""
        columns = [set() if own.is_kept else {*_subjects(solution, own)} for own in solution.rules]
        at = solution.rules.index(rule)
        alike = [n for n, own in enumerate(columns) if own == columns[at]]
        is_ordered = len(columns[at]) == 1 and not solution.sample.context.nominal[rule.features[0]]
        if not (is_ordered and alike[0] == at and len(alike) > 1):
            return solution
        without = reduce(Solution.dropping, reversed(alike), solution).solved()
        other = self.longer(without, ChosenRule((), ()), False)
        return other if other is not None and self.is_better(other, solution) else solution

    def revised(self, solution: Solution, rule: ChosenRule) -> Solution:
        """The solution with one rule dropped, changed in one condition, or replaced by a single one, if that pays."""
        if rule not in solution.rules:
            return solution
        at = solution.rules.index(rule)
        without = solution.dropping(at).solved()
        if self.is_better(without, solution):
            return without
        # Both are refined, or a needless condition could come in with the gain of a better cut.
        solution, other = self._refined(solution, at), self.longer(without, rule, False)
        if other is None:
            return solution
        new, lead = other.rules[-1], other.loss - solution.loss
        if bool(rule.ramp) != bool(new.ramp) and _subjects(solution, rule) == _subjects(other, new):
            # A cut is plainer, so a slope must win by half a condition's price. The losses are compared without
            # the ridge, which alone would decide where both fit every row.
            margin = self.rates(solution).chance / 2
            return other if lead < (margin if rule.ramp else -margin) else solution
        return other if self.is_better(other, solution) else solution

    def polished(self, solution: Solution) -> Solution:
        """On more rows than chose it: the solution with its cuts refined again, and without chance rules."""
        for at, rule in enumerate(solution.rules):
            if self.refines and not rule.is_kept:
                solution = refined(solution, at, self.config.min_rows)
                solution.sample.values.clear()  # all the columns at once could take more memory than the fit
        return self.pruned(solution)

    def longer(self, solution: Solution, like: ChosenRule | None, wide: bool) -> Solution | None:
        """The solution with the best further rule, or with the best variant of the rule ``like``."""
        rates, min_rows = self.rates(solution), self.config.min_rows
        candidates = self.proposer.propose(solution, rates, like, wide)
        longer = with_best(solution, candidates, rates, min_rows, like)
        return longer and self._refined(longer, len(solution.rules))

    def _refined(self, solution: Solution, at: int) -> Solution:
        if solution.rules[at].ramp:
            return stretched(solution, at)
        return refined(solution, at, self.config.min_rows) if self.refines else solution


def _subjects(solution: Solution, rule: ChosenRule) -> list[int]:
    """A number for the column of each of the rule's conditions."""
    return list(solution.sample.context.subjects[rule.features])
