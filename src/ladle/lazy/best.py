"""The n best rules for a row (Kashnitsky and Kuznetsov, 2016, Algorithm 1), and our criterion of evidence."""

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.literals import unpack
from ladle.kernels import lazy
from ladle.lazy.search import LiteralSearch, Verdict, rows_for_a_task

CRITERIA = {"evidence": lazy.EVIDENCE, "gini": lazy.GINI, "gain_ratio": lazy.GAIN_RATIO, "pmi": lazy.PMI}


class BestRules(LiteralSearch):
    """Searches the concepts of a row's lattice whose premise, or whole intent, has up to ``max_conditions``."""

    def __init__(
        self,
        context: Context,
        criterion: str,
        max_conditions: int,
        n_rules: int,
        min_rows: int,
        bounds_intent: bool,
        budget: int,
    ) -> None:
        super().__init__(context)
        literals, self.task_rows = self.literals, rows_for_a_task(context, budget)
        # Evidence is relative to each class's share of the rows, so class weights must enter here.
        if criterion == "evidence":
            self.start = (n_rules * np.log(context.factors / context.factors.min())).round(3)
        self.lattice = lazy.Lattice(
            literals.bits,
            literals.everyone,
            literals.word_weight,
            np.searchsorted(literals.word_class, np.arange(context.n_classes + 1)),
            self.totals,
            context.factors,
            CRITERIA[criterion],
            int(max_conditions),
            int(n_rules),
            float(min_rows),
            bounds_intent,
            True,
            int(budget),
        )

    def judge_row(self, description: Array, with_rules: bool) -> Verdict:
        own = np.flatnonzero(unpack(description, len(self.tests)))
        best, complete = lazy.best_concepts(self.lattice, own)
        used = best.scores > 0
        if self.lattice.criterion == lazy.EVIDENCE:
            labels, weights = np.nonzero(used)[0], np.maximum(np.log1p(best.scores[used]).round(3), 0.001)
        else:  # classes are in order of preference, so argmax settles a tie
            labels, weights = best.counts[used].argmax(axis=1), np.ones(used.sum(), int)
        rules = map(self.rule, best.premises[used], best.extents[used], labels.tolist(), weights.tolist())
        scores = (self.start + np.bincount(labels, weights, len(self.start))).round(3)
        return Verdict(scores, tuple(rules) if with_rules else (), complete, covered=bool(used.any()))

    def odds(self, scores: Array) -> Array:
        """Each class's odds: its votes or, under the criterion "evidence", the exponential of its mean evidence."""
        if self.lattice.criterion != lazy.EVIDENCE:
            return scores
        return np.asarray(np.exp((scores - scores.max(axis=0)) / self.lattice.n_rules))
