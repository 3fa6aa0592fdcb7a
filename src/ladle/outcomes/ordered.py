"""Ordered classes: one score in whole points and a threshold between each pair of classes, as in proportional odds.

The loss is the sum, over the thresholds, of the logistic loss of being above each. It estimates the same points as the
full likelihood does, and is linear in the rank of the class, as the learner needs.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, Note, excerpt, require, setting
from ladle.limits import MIN_PEOPLE
from ladle.outcomes import estimates
from ladle.outcomes.classes import Classes
from ladle.outcomes.estimates import Estimate, Tested
from ladle.outcomes.outcome import Outcome, Target, Tuning
from ladle.rules.conditions import Condition
from ladle.rules.formula import Formula
from ladle.rules.link import Link
from ladle.rules.phrase import Phrase
from ladle.rules.rule import Points, Rule
from ladle.rules.scale import POINTS_TO_DOUBLE
from ladle.rules.sums import Sums
from ladle.rules.words import word
from ladle.table.labels import Label

# The audit says that the order does not hold if a column could save this much loss for each row by ignoring it.
CLEARLY_BETTER = 0.03


def _above(raw: Array, thresholds: Array) -> Array:
    """The chance of being above each threshold, in shape (thresholds, rows)."""
    return np.asarray(1 / (1 + np.exp(thresholds)[:, None] * np.exp(-raw.clip(-300, 300))))


@dataclass(frozen=True, kw_only=True)
class OrderedClasses(Classes):
    """``thresholds`` has, for each class but the lowest, the score at which that class or a higher has even odds.

    They are whole once the model is fitted, or tenths on a pocket card.
    Points are kept under the highest class, with their sign.
    """

    thresholds: tuple[float, ...] = (0.0,)
    pocket: float | None = None

    kind = "ordered"
    description = "Ordered classes, such as a stage or a grade"
    estimator = "LADClassifier", {"ordered": True}
    tuning = Tuning(0.005)
    has_dispersion = True
    sides = "Up", "Down"
    charts = ("roc",)

    @property
    def score_labels(self) -> tuple[Label, ...]:
        return (self.classes[self.order[-1]],) if self.order else (self.name,)

    def vector(self, points: Points) -> list[float]:
        return [points.get(self.score_labels[0], 0)]

    def _ranks(self, actual: Array) -> Array:
        return np.asarray(np.argsort(self.order)[actual])

    def check_saved(self, start: Points) -> None:
        super().check_saved(start)
        is_sound = len(self.thresholds) + 1 == len(self.order) and all(
            abs(t) < 4000 and abs(t * self.point) < 300 for t in self.thresholds
        )
        require(
            is_sound and all(a < b for a, b in pairwise(self.thresholds)),
            "Its thresholds do not fit its classes.",
        )

    # The loss and the rounding

    @cached_property
    def _raw_thresholds(self) -> Array:
        return np.asarray(np.array(self.thresholds) * self.point)

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        odds = np.exp(raw[0].clip(-300, 300)) * np.exp(-self._raw_thresholds)[:, None]
        below = 1 / (1 + odds)
        above = odds * below
        return -np.log(below).sum(axis=0), above.sum(axis=0)[None], (above * below).sum(axis=0)[None]

    def raw_score(self, mean: Array) -> Array:
        raw = np.zeros((1, mean.size))
        for _ in range(40):  # Newton's method, in steps of at most 1
            _, reached, slope = self.moments(raw)
            raw += (step := ((mean.ravel() - reached) / slope).clip(-1, 1))
            if np.abs(step).max() < 1e-9:
                break
        return raw.reshape(mean.shape)

    def saturated(self, sums: Array) -> float:
        return float(
            -sums[0] @ np.append(0, self._raw_thresholds.cumsum())[np.round(sums[1] / sums[0]).astype(int)]
        )

    def targets(self, target: Target) -> Array:
        return self._ranks(target.actual)[None].astype(float)

    def _shares_above(self, target: Target, weight: Array) -> Array:
        totals = np.bincount(target.actual, weight, len(self.classes))[[*self.order]]
        return np.asarray((1 - totals.cumsum()[:-1] / totals.sum()).clip(1e-6, 1 - 1e-6))

    def standardized(self, target: Target, weight: Array) -> Self:
        shares = self._shares_above(target, weight)
        return replace(self, thresholds=tuple((np.log(1 / shares - 1) / self.point).tolist()))

    def renewed(self, target: Target, weight: Array, raw: Array) -> tuple[Self, Array]:
        """The thresholds at which the expected share above each is the observed share."""
        shares, thresholds, weight = (
            self._shares_above(target, weight),
            self._raw_thresholds,
            weight / weight.sum(),
        )
        for _ in range(100):
            above = _above(raw[0], thresholds)
            step = ((above @ weight - shares) / ((above * (1 - above)) @ weight + 1e-12)).clip(-2, 2)
            thresholds = thresholds + step
            if np.abs(step).max() < 1e-2:  # Newton's next step would be about its square
                break
        return replace(self, thresholds=tuple((thresholds / self.point).tolist())), np.ones(len(weight))

    def losses(self, target: Target, weight: Array, raw: Array, exposure: Array) -> Array:
        passed = np.append(0, self._raw_thresholds.cumsum())[self._ranks(target.actual)]
        return np.asarray(super().losses(target, weight, raw, exposure) + passed)

    def points(self, raw: Array, noise: float) -> Points:
        return {self.score_labels[0]: round(float(raw[0]) / self.point) or int(np.sign(raw[0]))}

    def raw(self, points: Points) -> Array:
        return np.asarray(np.array(self.vector(points)) * self.point)

    def start(self, raw: Array, noise: float) -> Points:
        return dict.fromkeys(self.classes, 0)  # the thresholds take up the intercept

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        parts = 10 if self.pocket else 1
        exact, places = (
            np.multiply(self.renewed(target, weight, raw)[0].thresholds, parts),
            np.arange(len(self.thresholds)),
        )
        # Each is above the last, so that no class has a chance of 0.
        return replace(
            self,
            thresholds=tuple(((np.maximum.accumulate(exact.round() - places) + places) / parts).tolist()),
        )

    def in_pocket(self, point: float, origin: float) -> Self:
        outcome = super().in_pocket(point, origin)
        return replace(outcome, thresholds=tuple((self._raw_thresholds / outcome.point).tolist()))

    def to_keep(self, rule: Rule, lean: int) -> Rule:
        return Rule(rule.conditions, {self.score_labels[0]: rule.sign or lean})

    def amounts(self, actual: Array, label: int) -> Array:
        return self._ranks(actual) + 1

    def counted(self, rule: Rule, rows: float, total: float) -> Rule:
        return Outcome.counted(self, rule, rows, total)

    def misfits(
        self, target: Target, weight: Array, raw: Array, columns: Iterable[tuple[str, Array]]
    ) -> Iterator[Note]:
        """A note on the column whose bins' classes are furthest from what any one score could give them."""
        fitted, ranks, k = self.renewed(target, weight, raw)[0], self._ranks(target.actual), len(self.classes)
        chances = -np.diff(_above(raw[0], fitted._raw_thresholds), axis=0, prepend=1, append=0) * weight
        savings = {}
        for name, bins in columns:
            n_bins = int(bins.max()) + 1
            observed = np.bincount(ranks * n_bins + bins, weight, k * n_bins).reshape(k, n_bins)
            expected = np.array([np.bincount(bins, own, n_bins) for own in chances]) + 1
            excess, centred = (
                observed + 1 - expected,
                np.arange(k)[:, None] - np.arange(k) @ expected / expected.sum(0),
            )
            # Pearson's statistic, less the part that a shift along the order would take up.
            along = (centred * excess).sum(axis=0) ** 2 / (centred**2 * expected).sum(axis=0)
            is_used = observed.sum(axis=0) >= MIN_PEOPLE
            squares, freedom = (
                ((excess**2 / expected).sum(axis=0) - along)[is_used].sum(),
                is_used.sum() * (k - 2),
            )
            savings[name] = (squares - freedom - 4 * np.sqrt(2 * freedom)) / 2
        if (
            savings
            and savings[worst := max(savings, key=savings.__getitem__)] > CLEARLY_BETTER * weight.sum()
        ):
            yield Note(
                "data",
                f"The order of the classes does not hold for column {excerpt(worst)}: it tells classes apart without "
                f"moving rows up or down. Unordered classes would do clearly better: {setting('ordered', False)}.",
            )

    # Answers

    def chances(self, score: Array) -> Array:
        by_rank = -np.diff(_above(score[0] * self.point, self._raw_thresholds), axis=0, prepend=1, append=0)
        chances = by_rank[np.argsort(self.order)].T.copy()
        chances[np.arange(len(chances)), self.predict(score)] *= (
            1 + 1e-12
        )  # so that the winner of a tie is the argmax
        return chances

    @cached_property
    def _likeliest(self) -> tuple[list[int], list[int]]:
        """The classes that are the likeliest at some score, in order, and the least score of each but the first."""
        scores = np.arange(round(self.thresholds[0]) - 200, self.thresholds[-1] + 200)
        by_rank = -np.diff(_above(scores * self.point, self._raw_thresholds), axis=0, prepend=1, append=0)
        ranks, firsts = np.unique(by_rank.round(13).argmax(axis=0), return_index=True)
        return [self.order[rank] for rank in ranks], scores[firsts[1:]].astype(int).tolist()

    def predict(self, score: Array) -> Array:
        classes, cuts = self._likeliest
        return np.asarray(np.take(classes, np.searchsorted(cuts, score[0], "right")))

    def ties(self, score: Array) -> Array:
        return np.zeros(score.shape[1], bool)

    def prediction_formula(self) -> Formula:
        (lowest, *classes), cuts = self._likeliest
        pairs = (
            (("ge", ("score", 0), cut), ("class", k))
            for k, cut in zip(classes[::-1], cuts[::-1], strict=True)
        )
        return "case", *(part for pair in pairs for part in pair), ("class", lowest)

    def chance_formula(self, k: int) -> Formula:
        leads = (("div", ("sub", threshold, ("score", 0)), self.doubling) for threshold in self.thresholds)
        at_least: list[Formula] = [1, *(("div", 1, ("add", 1, ("exp2", lead))) for lead in leads), 0]
        return "sub", at_least[self.order.index(k)], at_least[self.order.index(k) + 1]

    def read_rule(self, conditions: tuple[Condition, ...], conclusion: Phrase | None) -> tuple[Rule, bool]:
        """The conclusion is signed points, the highest class with them, or the lowest class for the other way."""
        lowest, (highest,) = self.classes[self.order[0]], self.score_labels
        if conclusion is None or (len(conclusion.words) == 1 and conclusion.words[0][0] in "+-"):
            rule, has_points = Link.read_rule(self, conditions, conclusion)
            return Rule(conditions, {highest: rule.weight}), has_points
        rule, has_points = super().read_rule(conditions, conclusion)
        if [*rule.points] not in ([lowest], [highest]):
            raise LadleError(
                f"Ordered classes have one score. Give a rule's points alone, as in: -> +{POINTS_TO_DOUBLE}"
            )
        return Rule(conditions, {highest: rule.weight if rule.label == highest else -rule.weight}), has_points

    def lean(self, rule: Rule) -> int:
        return rule.sign

    # Figures

    def further_figures(self, rows: Tested, main: Estimate) -> dict[str, Estimate]:
        errors = np.abs(self._ranks(rows.actual) - self._ranks(rows.predicted))
        own = rows.proba[np.arange(len(errors)), rows.actual].clip(1e-12)
        return {
            "within_one": estimates.share(errors <= 1, rows.units),
            "log_loss": estimates.mean(-np.log(own), rows.units, 0),
            **super().further_figures(rows, main),
        }

    # Wording

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        order = " < ".join(map(self.say, self.order))
        evens = ", ".join(
            f"{self.say(k)} at {t:g}" for k, t in zip(self.order[1:], self.thresholds, strict=True)
        )
        return [
            f"A score for {word(self.name)}, in the order {order}. Start at 0 points; every {self.doubling:g} more "
            "double the odds of a higher class.",
            f"The odds of a class or a higher one are even for {evens}. {self.decision}",
        ]

    @property
    def decision(self) -> str:
        (lowest, *classes), cuts = self._likeliest
        later = "".join(f", {self.say(k)} from {cut}" for k, cut in zip(classes, cuts, strict=True))
        return f"Predict the likeliest class: {self.say(lowest)}{later}."

    @property
    def points_hint(self) -> str:
        return (
            f"{self.doubling:g} points double the odds of a higher class, and a blank gives about that many."
        )

    @property
    def ratio_name(self) -> str:
        return "odds ratio"

    @property
    def headings(self) -> tuple[str, str]:
        return "points", "mean rank"

    def effect(self, rule: Rule) -> str:
        return f"{rule.weight:+.0f}"

    def legend(self, sums: Sums) -> list[list[str]]:
        if self.pocket:
            return self.pocket_legend(sums, {word(self.classes[k]): k for k in self.order})
        ends = self.thresholds[0] - 7 * POINTS_TO_DOUBLE, self.thresholds[-1] + 7 * POINTS_TO_DOUBLE
        low, high = sums.reach().clip(*ends)
        step = POINTS_TO_DOUBLE * max(np.ceil((high - low) / POINTS_TO_DOUBLE / 14), 1)
        scores = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1) + 0.0
        chances = self.chances(scores[None])
        rows = ([word(self.classes[k]), *(f"{chance:.0%}" for chance in chances[:, k])] for k in self.order)
        return [["score", *(f"{score:.0f}" for score in scores)], *rows]

    def agrees(self, rule: Rule, answer: Any) -> bool:
        return rule.sign > 0

    def totals(self, start: Points, rules: Sequence[Rule], score: Array) -> Mapping[Label, float]:
        return {self.score_labels[0]: score.item()}
