"""The n best concepts in a row's own lattice (Kashnitsky and Kuznetsov, 2016), and our criterion of evidence."""

from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.literals import unpack
from ladle.kernels.lazy import CRITERIA, LENGTH, PREMISE, SCORE, Lattice, best_concepts, split_scores
from ladle.kernels.ties import dense_ranks, first_best
from ladle.lazy.concepts import closed_sets
from ladle.lazy.search import LiteralSearch, Verdict
from ladle.rules.conditions import Contains
from ladle.table.fragments.structures import STRUCTURES


class BestRules(LiteralSearch):
    """Algorithm 1: the concepts whose premise, or whole intent, has up to ``max_conditions``."""

    uses: ClassVar = {"max_conditions", "n_rules", "criterion", "bound", "budget", "min_rows"}
    defaults: ClassVar = {"n_cuts": 4, "criterion": "evidence", "max_conditions": 3}

    def __init__(self, context: Context, settings: Any) -> None:
        super().__init__(context, settings)
        literals, labels = self.literals, np.arange(context.n_classes)
        # Each word's weight in each class.
        self.by_class = literals.word_weight[:, None] * (literals.word_class[:, None] == labels)
        # Evidence is relative to each class's share of the rows, so class weights must enter here.
        if settings.criterion == "evidence":
            self.start = (settings.n_rules * np.log(context.factors / context.factors.min())).round(3)
        self.lattice = Lattice(
            literals.bits,
            literals.everyone,
            literals.word_weight,
            np.searchsorted(literals.word_class, np.arange(context.n_classes + 1)),
            np.bincount(literals.word_class, np.bitwise_count(literals.everyone) * literals.word_weight),
            context.factors,
            CRITERIA.index(settings.criterion),
            int(settings.max_conditions or len(self.tests)),
            int(settings.n_rules),
            float(settings.min_rows),
            settings.bound == "intent",
            int(settings.budget),
        )

    def judge_row(self, description: Array, with_rules: bool) -> Verdict:
        rankings, complete = best_concepts(self.lattice, np.flatnonzero(unpack(description, len(self.tests))))
        used = rankings[:, :, SCORE] < 0
        premises = [entry[PREMISE:][: entry[LENGTH]].tolist() for entry in rankings[used].astype(int)]
        labels, weights = np.nonzero(used)[0], np.maximum(np.log1p(-rankings[used, SCORE]).round(3), 0.001)
        if self.settings.criterion != "evidence":
            # Classes are in order of preference, so the first wins a tie.
            labels = np.array([first_best(self.class_weights(self.extent(own))) for own in premises], int)
            weights = np.ones(len(premises), int)
        rules = tuple(map(self.rule, premises, labels.tolist(), weights.tolist())) if with_rules else ()
        scores = (self.start + np.bincount(labels, weights, len(self.start))).round(3)
        return Verdict(scores, rules, complete, covered=bool(premises))

    def class_weights(self, extents: Array) -> Array:
        return np.asarray(np.bitwise_count(extents) @ self.by_class)

    def odds(self, scores: Array) -> Array:
        """Each class's odds: its votes or, under the criterion "evidence", the exponential of its mean evidence."""
        if self.settings.criterion != "evidence":
            return scores
        return np.asarray(np.exp((scores - scores.max(axis=0)) / self.settings.n_rules))


class ClosedHypotheses(BestRules):
    """Sections 2.1 and 6: the concepts of any length, found by walking the whole lattice below a row.

    A graph is described by its set of subgraphs, and descriptions meet in their common subgraphs. A hypothesis is the
    meet of the new graph with some training graphs, and its extent is all those that contain the meet. So a fragment
    enters only by its presence, and other columns by any literal.
    """

    uses: ClassVar = BestRules.uses - {"bound"}
    defaults: ClassVar = {"n_cuts": 4, "criterion": "pmi"}

    def __init__(self, context: Context, settings: Any) -> None:
        super().__init__(context, settings)
        self.describes = np.ones(len(self.tests), bool)
        # The column and fragment of each literal that has one, and the fragments within it.
        self.fragments = {}
        for at, test in enumerate(self.tests):
            if isinstance(c := test.conditions[0], Contains) and (c.least, c.most) == (1, None):
                parts = STRUCTURES[str(self.columns[c.column].kind)]().parts(c.fragment)
                self.fragments[at] = c.column, c.fragment, parts
            elif isinstance(c, Contains):
                self.describes[at] = False

    def judge_row(self, description: Array, with_rules: bool) -> Verdict:
        lattice, own = self.lattice, np.flatnonzero(unpack(description, len(self.tests)) & self.describes)
        best, budget = lattice.bits[:0], lattice.budget
        for found, _ in closed_sets(lattice.bits[own], lattice.everyone, lattice.max_length, 1):
            extents = np.vstack([best, found[:budget]])
            counts = self.class_weights(extents)
            merits, rows = split_scores(lattice.criterion, counts, lattice.totals), counts / lattice.factors
            able = np.flatnonzero((merits > 0) & (rows.sum(axis=1) >= lattice.min_rows - 1e-9))
            order = np.lexsort((dense_ranks(counts[able].sum(axis=1)), dense_ranks(merits[able])))
            best = extents[able[order[: lattice.n_rules]]]
            if (budget := budget - len(found)) < 0:
                break
        labels = [first_best(weights) for weights in self.class_weights(best)]
        rules = (self.rule(self._maximal(own, e), label, 1) for e, label in zip(best, labels, strict=True))
        scores = np.bincount(np.array(labels, int), minlength=len(self.start)).astype(float)
        return Verdict(scores, tuple(rules) if with_rules else (), budget >= 0, covered=bool(len(best)))

    def _maximal(self, own: Array, extent: Array) -> list[int]:
        """The intent, without each literal that another implies, as a graph implies its subgraphs."""
        intent = own[~(extent & ~self.literals.bits[own]).any(axis=1)]
        bits = self.literals.bits[intent]
        implies = np.asarray(~(bits[:, None] & ~bits).any(axis=2))
        # A fragment gives way only to one that it is part of, and not to one that it happens to occur with.
        known = [self.fragments.get(at) for at in intent.tolist()]
        for a, b in np.argwhere(implies).tolist():
            whole, part = known[a], known[b]
            if whole or part:
                implies[a, b] = bool(whole and part and whole[0] == part[0] and part[1] in whole[2])
        return [*intent[~(implies & ~np.tril(implies.T)).any(axis=0)].tolist()]
