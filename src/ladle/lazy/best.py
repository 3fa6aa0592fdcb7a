"""The n best rules for a row: the lazy paper's method, and our criterion of evidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.literals import Literals, pack, unpack
from ladle.kernels import lazy
from ladle.model.evaluator import Evaluator, Values, blocks
from ladle.model.rule import Rule

CRITERIA = {"evidence": lazy.EVIDENCE, "gini": lazy.GINI, "gain_ratio": lazy.GAIN_RATIO, "pmi": lazy.PMI}


@dataclass(frozen=True)
class Verdict:
    """One row's score for each class of the context, its rules if asked for, and whether the search ended."""

    scores: Array
    rules: tuple[Rule, ...]
    complete: bool


class BestRules:
    """Describes a row by the literals true of it, and searches the concepts that those span."""

    def __init__(self, context: Context, settings: Any, min_rows: int) -> None:
        self.literals = literals = Literals.of(context)
        # Evidence is relative to each class's share, so class weights must enter as a start.
        is_evidence = settings.criterion == "evidence"
        self.start = (is_evidence * settings.n_rules * np.log(context.factors / context.factors.min())).round(
            3
        )
        self.tests = [Rule(context.conditions([term]), 0) for term in literals.terms]
        self.columns = {feature.column.name: feature.column for feature in context.features}
        self.subjects = list(dict.fromkeys(feature.subject for feature in context.features))
        sizes = np.bitwise_count(literals.everyone) * literals.word_weight
        self.lattice = lazy.Lattice(
            literals.bits,
            literals.everyone,
            literals.word_weight,
            np.searchsorted(literals.word_class, np.arange(context.n_classes + 1)),
            np.bincount(literals.word_class, sizes),
            context.factors,
            CRITERIA[settings.criterion],
            int(settings.max_conditions),
            int(settings.n_rules),
            float(min_rows),
            settings.bound == "intent",
            True,
            int(settings.budget),
        )

    def describe(self, values: Values, n_rows: int) -> Array:
        evaluator = Evaluator(self.tests, self.columns)
        described = np.zeros((n_rows, -(-len(self.tests) // 64)), np.uint64)
        for rows, block in blocks(values, n_rows, size=4096):
            described[rows] = pack(evaluator.matrix(block, rows.stop - rows.start))
        return described

    def judge(self, description: Array, with_rules: bool) -> Verdict:
        context = self.literals.context
        best, complete = lazy.best_concepts(
            self.lattice, np.flatnonzero(unpack(description, len(self.tests)))
        )
        used = best.scores > 0
        if self.lattice.criterion == lazy.EVIDENCE:
            labels, weights = np.nonzero(used)[0], np.maximum(np.log1p(best.scores[used]).round(3), 0.001)
        else:  # classes are in order of preference, so argmax settles a tie
            labels, weights = best.counts[used].argmax(axis=1), np.ones(used.sum(), int)
        rules = []
        if with_rules:
            for label, weight, premise, extent in zip(
                labels, weights.tolist(), best.premises[used], best.extents[used], strict=True
            ):
                rows = np.unique(self.literals.slots[unpack(extent, len(self.literals.slots))])
                counts = np.bincount(context.y[rows], context.count[rows], context.n_classes)
                conditions = context.conditions(self.literals.conjunction(premise))
                rules.append(
                    Rule(
                        conditions, context.classes[label], weight, round(counts.sum()), round(counts[label])
                    )
                )
        return Verdict(
            (self.start + np.bincount(labels, weights, context.n_classes)).round(3), tuple(rules), complete
        )

    def odds(self, scores: Array) -> Array:
        """Uncalibrated odds: shares of the votes, or from the mean evidence of a rule."""
        if self.lattice.criterion != lazy.EVIDENCE:
            return scores
        return np.asarray(np.exp((scores - scores.max(axis=0)) / self.lattice.n_rules))
