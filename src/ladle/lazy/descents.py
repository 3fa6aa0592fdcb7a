"""Random descents through a row's own lattice, which Kashnitsky and Kuznetsov (2016) name as further work.

A descent starts from all the training rows. At each step it is offered some columns at random, and adds the
condition that is true of the new row and has the best Gini gain among the rows left.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.features import Feature
from ladle.context.literals import bit_rows
from ladle.kernels.descents import descend, without_redundant
from ladle.kernels.ties import first_best
from ladle.lazy.search import LiteralSearch, Verdict
from ladle.rules.rule import Rule, largest_first

MOST_OFFERED = 100
# Candidates for the pseudo-count that smooths a rule's class shares toward the prior. Cross-validation picks one.
SMOOTHINGS, TRIAL_FOLDS, TRIAL_DESCENTS, TRIAL_ROWS = (0, 1, 2, 4, 8, 16), 5, 20, 1000
# Votes are whole thousandths, so that the printed ones add up exactly.
UNIT = 1000


class Descents(LiteralSearch):
    """Each descent ends in a rule, which votes its classes' smoothed shares times log(1 + rows)."""

    uses: ClassVar = {"max_conditions", "n_rules", "n_descents", "min_rows"}
    defaults: ClassVar = {"n_cuts": 32, "max_conditions": 20, "min_rows": 1}

    def __init__(self, context: Context, settings: Any) -> None:
        super().__init__(context, settings)
        self.task_rows = 10_000  # rows of one task share the steps that they have in common
        rng = np.random.default_rng(settings.random_state)
        self.seeds = rng.integers(2**62, size=settings.n_descents).tolist()
        spans = [(at, *_span(context.features[at], mask)) for at, mask in self.literals.terms]
        self.spans = np.array(spans, np.int64).reshape(-1, 4)
        self.n_offered = min(-(-len(context.features) // 3), MOST_OFFERED)
        self.smoothing = self._best_smoothing(context)

    def descend(self, context: Context, described: Array, seed: int) -> tuple[Array, Array]:
        """The literals on each row's path, and at its end each class's weight followed by the number of rows."""
        paths = np.full((len(described), self.settings.max_conditions), -1, np.int32)
        ends = np.empty((len(described), context.n_classes + 1))
        first = self.spans[:, 0].searchsorted(np.arange(len(context.features) + 1))
        table = context.codes, context.y, context.weight, context.count, context.levels, first, self.spans
        descend(table, described, self.n_offered, float(self.settings.min_rows), seed, paths, ends)
        return paths, ends

    def _votes(self, ends: Array, smoothing: float) -> Array:
        context, rows = self.context, ends[..., -1:]
        # Divide by the number of rows, not their weight, so that a pure rule of a heavier class gets more votes.
        own = (ends[..., :-1] * context.count.sum() + smoothing * context.totals) / context.totals.sum()
        return np.asarray(np.round(UNIT * own / (rows + smoothing) * np.log1p(rows)), np.int64)

    def _best_smoothing(self, context: Context) -> float:
        """The smoothing with the least sum of errors and Brier score on held-out training rows.

        The Brier score varies less than the errors. Noisy labels need more smoothing, since small rules are then pure
        by chance.
        """
        size, errors = min(len(context) // TRIAL_FOLDS, TRIAL_ROWS), np.zeros(len(SMOOTHINGS))
        # The context's rows are in a random order, so a run of them is a random fold.
        for start in range(0, min(size * TRIAL_FOLDS, TRIAL_ROWS), size or 1):
            held = np.arange(start, start + size)
            rest = context.subset(np.delete(np.arange(len(context)), held))
            described = bit_rows(context, self.literals.terms, held)
            ends = np.array([self.descend(rest, described, seed)[1] for seed in self.seeds[:TRIAL_DESCENTS]])
            for at, smoothing in enumerate(SMOOTHINGS):
                votes = self._votes(ends, smoothing).sum(axis=0)
                shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)
                brier = np.square(shares - np.eye(context.n_classes)[context.y[held]]).sum(axis=1)
                errors[at] += context.weight[held] @ (brier + (votes.argmax(axis=1) != context.y[held]))
        return SMOOTHINGS[first_best(-errors)]

    def judge(self, described: Array, with_rules: bool) -> list[Verdict]:
        stops = (self.descend(self.context, described, seed) for seed in self.seeds)
        descents = ((paths, self._votes(ends, self.smoothing)) for paths, ends in stops)
        if not with_rules:
            scores, covered = np.zeros((len(described), len(self.start))), np.zeros(len(described), bool)
            for path, own in descents:
                scores, covered = scores + own, covered | (path[:, 0] >= 0)
            return [Verdict(own / UNIT, covered=fired) for own, fired in zip(scores, covered, strict=True)]
        bits, everyone = self.literals.bits, self.literals.everyone

        @cache
        def premise(path: bytes) -> tuple[int, ...]:
            taken = np.frombuffer(path, np.int32)
            return tuple(sorted(without_redundant(bits, everyone, taken[taken >= 0])))

        paths, votes = (np.stack(part, axis=1) for part in zip(*descents, strict=True))
        premises, worded = ([premise(path.tobytes()) for path in own] for own in paths), cache(self.rule)
        return [self._verdict(*row, worded) for row in zip(premises, votes, strict=True)]

    def _verdict(self, premises: list[tuple[int, ...]], votes: Array, worded: Callable[..., Rule]) -> Verdict:
        """A row's verdict, listing a few rules for the answer and one against it. Equal premises are merged."""
        scores, times = votes.sum(axis=0), Counter(premises)
        votes = votes[[*map(premises.index, times)]] * np.array([*times.values()])[:, None]
        # Prefer the rules with the most votes per condition.
        best = np.argsort(-votes.max(axis=1) / [len(premise) + 1 for premise in times], kind="stable")
        agrees = votes[best].argmax(axis=1) == scores.argmax()
        classes, distinct, rules = self.context.classes, [*times], []
        for at in [*best[agrees][: self.settings.n_rules], *best[~agrees][:1]]:
            label = int(votes[at].argmax())
            points = largest_first(dict(zip(classes, (votes[at] / UNIT).tolist(), strict=True)))
            rules.append(replace(worded(distinct[at], label, 1), points=points or {classes[label]: 0}))
        rules.sort(key=lambda rule: -rule.weight)
        unlisted = len(distinct) - len(rules)
        return Verdict(scores / UNIT, tuple(rules), unlisted=unlisted, covered=any(distinct))


def _span(feature: Feature, mask: int) -> tuple[int, int, bool]:
    """A literal's codes as a run, or as the filled codes outside one."""
    negated = bool(mask & mask + (mask & -mask))
    run = mask ^ feature.filled if negated else mask
    return (run & -run).bit_length() - 1, run.bit_length(), negated
