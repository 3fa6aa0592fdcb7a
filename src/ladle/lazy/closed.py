"""The best closed hypotheses in a pattern structure of graphs (Kashnitsky and Kuznetsov, 2016, sections 2.1 and 6).

A graph is described by its set of subgraphs, and descriptions meet in their common subgraphs. A hypothesis is the
meet of the new graph with some training graphs, and its extent is all those that contain the meet.
"""

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.literals import unpack
from ladle.kernels.lazy import split_scores
from ladle.kernels.ties import dense_ranks, first_best
from ladle.lazy.best import CRITERIA
from ladle.lazy.concepts import closed_sets
from ladle.lazy.search import LiteralSearch, Verdict, rows_for_a_task
from ladle.rules.conditions import Contains
from ladle.table.fragments.structures import STRUCTURES


class ClosedHypotheses(LiteralSearch):
    """Walks the whole lattice below a row. A fragment enters only by its presence, and other columns by any literal."""

    def __init__(
        self,
        context: Context,
        criterion: str,
        max_intent: int | None,
        n_rules: int,
        min_rows: int,
        budget: int,
    ) -> None:
        super().__init__(context)
        self.criterion = CRITERIA[criterion]
        self.max_intent, self.n_rules, self.min_rows, self.budget = max_intent, n_rules, min_rows, budget
        self.task_rows = rows_for_a_task(context, budget)
        conditions = [rule.conditions[0] for rule in self.tests]
        self.describes = np.array(
            [not isinstance(c, Contains) or (c.least, c.most) == (1, None) for c in conditions], bool
        )
        # The fragment of each literal that has one, and the fragments within it.
        self.fragments = {
            at: (c.column, c.fragment, STRUCTURES[str(self.columns[c.column].kind)]().parts(c.fragment))
            for at, c in enumerate(conditions)
            if isinstance(c, Contains) and self.describes[at]
        }

    def judge_row(self, description: Array, with_rules: bool) -> Verdict:
        literals, factors = self.literals, self.literals.context.factors
        own = np.flatnonzero(unpack(description, len(self.tests)) & self.describes)
        by_class = literals.word_weight[:, None] * (literals.word_class[:, None] == np.arange(len(factors)))
        best, budget = np.zeros((0, len(literals.everyone)), np.uint64), self.budget
        for found, _ in closed_sets(literals.bits[own], literals.everyone, self.max_intent or len(own), 1):
            extents = np.vstack([best, found[:budget]])
            counts = np.bitwise_count(extents) @ by_class
            merits = split_scores(self.criterion, counts, self.totals)
            able = np.flatnonzero((merits > 0) & ((counts / factors).sum(axis=1) >= self.min_rows - 1e-9))
            order = np.lexsort((dense_ranks(counts[able].sum(axis=1)), dense_ranks(merits[able])))
            best = extents[able[order[: self.n_rules]]]
            if (budget := budget - len(found)) < 0:
                break
        labels = [first_best(own) for own in np.bitwise_count(best) @ by_class]
        rules = (self.rule(self._maximal(own, e), e, label, 1) for e, label in zip(best, labels, strict=True))
        scores = np.bincount(labels, minlength=len(factors)).astype(float)
        return Verdict(scores, tuple(rules) if with_rules else (), budget >= 0, covered=bool(len(best)))

    def _maximal(self, own: Array, extent: Array) -> Array:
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
        return np.asarray(intent[~(implies & ~np.tril(implies.T)).any(axis=0)])
