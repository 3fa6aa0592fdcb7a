"""Ordered classes: one score in whole points and a threshold between each pair of classes, as in proportional odds.

The loss is the sum, over the thresholds, of the logistic loss of being above each. It estimates the same points as the
full likelihood does, and is linear in the rank of the class, as the learner needs.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import Note, excerpt, require, setting
from ladle.limits import MIN_PEOPLE
from ladle.outcomes import estimates
from ladle.outcomes.classes import Classes
from ladle.outcomes.estimates import Estimate, Tested
from ladle.outcomes.outcome import Outcome, Target, Tuning
from ladle.rules.conditions import Condition
from ladle.rules.formula import Formula
from ladle.rules.link import Link
from ladle.rules.rule import Points, Rule
from ladle.rules.scale import POINTS_TO_DOUBLE
from ladle.rules.sums import Sums
from ladle.rules.words import Phrase, word
from ladle.table.labels import Label

# The audit says that the order does not hold if a column could save this much loss for each row by ignoring it.
CLEARLY_BETTER = 0.03


def _above(raw: Array, thresholds: Array) -> Array:
    """The chance of being above each threshold, in shape (thresholds, rows)."""
    return np.asarray(1 / (1 + np.exp(thresholds)[:, None] * np.exp(-raw.clip(-300, 300))))


def _by_rank(raw: Array, thresholds: Array) -> Array:
    """The chance of each class from the lowest up, in shape (classes, rows)."""
    return -np.diff(_above(raw, thresholds), axis=0, prepend=1, append=0)


def _misfit(ranks: Array, bins: Array, weight: Array, chances: Array) -> float:
    """The loss, beyond chance, that could be saved by giving each of a column's bins its own shares of the classes."""
    k, n_bins = len(chances), int(bins.max()) + 1
    observed = np.bincount(ranks * n_bins + bins, weight, k * n_bins).reshape(k, n_bins)
    expected = np.array([np.bincount(bins, own * weight, n_bins) for own in chances]) + 1
    excess = observed + 1 - expected
    centred = np.arange(k)[:, None] - np.arange(k) @ expected / expected.sum(axis=0)
    # Pearson's statistic, less the part that a shift along the order would take up.
    along = (centred * excess).sum(axis=0) ** 2 / (centred**2 * expected).sum(axis=0)
    squares = ((excess**2 / expected).sum(axis=0) - along)[observed.sum(axis=0) >= MIN_PEOPLE]
    freedom = len(squares) * (k - 2)
    return float(squares.sum() - freedom - 4 * np.sqrt(2 * freedom)) / 2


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
    doubled = "the odds of a higher class"
    ratio_name = "odds ratio"
    headings = "points", "mean rank"

    # There is one signed score, so these work as they do for a number, and not as for a vote among classes.
    raw = Outcome.raw
    to_keep = Outcome.to_keep
    counted = Outcome.counted
    ties = Link.ties
    lean = Link.lean
    agrees = Link.agrees
    effect = Link.effect

    @property
    def score_labels(self) -> tuple[Label, ...]:
        return (self.classes[self.order[-1]],) if self.order else (self.name,)

    def _ranks(self, actual: Array) -> Array:
        return np.asarray(np.argsort(self.order)[actual])

    def check_saved(self, start: Points) -> None:
        super().check_saved(start)
        is_in_range = all(abs(t) < 4000 and abs(t * self.point) < 300 for t in self.thresholds)
        rises = len(self.thresholds) + 1 == len(self.order) and all(np.diff(self.thresholds) > 0)
        require(is_in_range and rises, "Its thresholds do not fit its classes.")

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

    def _passed(self, ranks: Array) -> Array:
        """The sum of the raw thresholds below each rank, which is the part of a row's loss that no score changes."""
        return np.asarray(np.append(0, self._raw_thresholds.cumsum())[ranks])

    def saturated(self, sums: Array) -> float:
        return float(-sums[0] @ self._passed(np.round(sums[1] / sums[0]).astype(int)))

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
        shares = self._shares_above(target, weight)
        thresholds, weight = self._raw_thresholds, weight / weight.sum()
        for _ in range(100):
            above = _above(raw[0], thresholds)
            step = ((above @ weight - shares) / ((above * (1 - above)) @ weight + 1e-12)).clip(-2, 2)
            thresholds = thresholds + step
            if np.abs(step).max() < 1e-2:  # Newton's next step would be about its square
                break
        return replace(self, thresholds=tuple((thresholds / self.point).tolist())), np.ones(len(weight))

    def losses(self, target: Target, weight: Array, raw: Array, exposure: Array) -> Array:
        passed = self._passed(self._ranks(target.actual))
        return np.asarray(super().losses(target, weight, raw, exposure) + passed)

    def points(self, raw: Array, noise: float) -> Points:
        return {self.score_labels[0]: round(float(raw[0]) / self.point) or int(np.sign(raw[0]))}

    def start(self, raw: Array, noise: float) -> Points:
        return dict.fromkeys(self.classes, 0)  # the thresholds take up the intercept

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        parts, places = 10 if self.pocket else 1, np.arange(len(self.thresholds))
        nearest = np.multiply(self.renewed(target, weight, raw)[0].thresholds, parts).round()
        # Each is above the last, so that no class has a chance of 0.
        rising = np.maximum.accumulate(nearest - places) + places
        return replace(self, thresholds=tuple((rising / parts).tolist()))

    def in_pocket(self, point: float, origin: float) -> Self:
        outcome = super().in_pocket(point, origin)
        return replace(outcome, thresholds=tuple((self._raw_thresholds / outcome.point).tolist()))

    def amounts(self, actual: Array, label: int) -> Array:
        return self._ranks(actual) + 1

    def misfits(
        self, target: Target, weight: Array, raw: Array, columns: Iterable[tuple[str, Array]]
    ) -> Iterator[Note]:
        """A note on the column whose bins' classes are furthest from what any one score could give them."""
        chances = _by_rank(raw[0], self.renewed(target, weight, raw)[0]._raw_thresholds)
        ranks = self._ranks(target.actual)
        savings = ((_misfit(ranks, bins, weight, chances), name) for name, bins in columns)
        saving, worst = max(savings, key=lambda pair: pair[0], default=(0, ""))
        if saving > CLEARLY_BETTER * weight.sum():
            yield Note(
                "data",
                f"The order of the classes does not hold for column {excerpt(worst)}: it tells classes apart without "
                f"moving rows up or down. Unordered classes would do clearly better: {setting('ordered', False)}.",
            )

    # Answers

    def chances(self, score: Array) -> Array:
        chances = _by_rank(score[0] * self.point, self._raw_thresholds)[np.argsort(self.order)].T.copy()
        # So that the winner of a tie is the argmax.
        chances[np.arange(len(chances)), self.predict(score)] *= 1 + 1e-12
        return chances

    @cached_property
    def _likeliest(self) -> tuple[list[int], list[int]]:
        """The classes that are the likeliest at some score, in order, and the least score of each but the first."""
        scores = np.arange(round(self.thresholds[0]) - 200, self.thresholds[-1] + 200)
        by_rank = _by_rank(scores * self.point, self._raw_thresholds)
        ranks, firsts = np.unique(by_rank.round(13).argmax(axis=0), return_index=True)
        return [self.order[rank] for rank in ranks], scores[firsts[1:]].astype(int).tolist()

    def predict(self, score: Array) -> Array:
        classes, cuts = self._likeliest
        return np.asarray(np.take(classes, np.searchsorted(cuts, score[0], "right")))

    def prediction_formula(self) -> Formula:
        (lowest, *classes), cuts = self._likeliest
        branches: list[Formula] = []
        for k, cut in zip(classes[::-1], cuts[::-1], strict=True):
            branches += [("ge", ("score", 0), cut), ("class", k)]
        return "case", *branches, ("class", lowest)

    def chance_formula(self, k: int) -> Formula:
        leads = (("div", ("sub", threshold, ("score", 0)), self.doubling) for threshold in self.thresholds)
        at_least: list[Formula] = [1, *(("div", 1, ("add", 1, ("exp2", lead))) for lead in leads), 0]
        return "sub", at_least[self.order.index(k)], at_least[self.order.index(k) + 1]

    def read_rule(self, conditions: tuple[Condition, ...], conclusion: Phrase | None) -> tuple[Rule, bool]:
        """The conclusion is signed points, the highest class with them, or the lowest class for the other way."""
        lowest, (highest,) = self.classes[self.order[0]], self.score_labels
        if conclusion is None or (len(conclusion.words) == 1 and conclusion.words[0][0] in "+-"):
            return Link.read_rule(self, conditions, conclusion)
        rule, has_points = super().read_rule(conditions, conclusion)
        problem = f"Ordered classes have one score. Give a rule's points alone, as in: -> +{POINTS_TO_DOUBLE}"
        require([*rule.points] in ([lowest], [highest]), problem)
        return Rule(conditions, {highest: rule.weight if rule.label == highest else -rule.weight}), has_points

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
        higher = zip(self.order[1:], self.thresholds, strict=True)
        evens = ", ".join(f"{self.say(k)} at {threshold:g}" for k, threshold in higher)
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
