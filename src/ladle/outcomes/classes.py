"""Classes: each has a score in whole points, as in multinomial logistic regression."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt, require, setting
from ladle.limits import MAX_CLASSES
from ladle.outcomes import estimates
from ladle.outcomes.estimates import Estimate, Tested, in_100
from ladle.outcomes.outcome import Outcome, Target, Tuning, outcome_kinds
from ladle.outcomes.units import Units
from ladle.outcomes.voting import Voting, normalized
from ladle.rules.formula import Formula
from ladle.rules.rule import Points, Rule, largest_first
from ladle.rules.scale import POINT, POINTS_TO_DOUBLE
from ladle.rules.sums import Sums
from ladle.rules.words import word
from ladle.table.cells import spell
from ladle.table.labels import NO_LABEL, column_title, find_label, read_labels
from ladle.table.table import Table


def binomial_moments(raw: Array) -> tuple[Array, Array, Array]:
    odds = np.exp(np.minimum(raw, 700))
    other = 1 / (1 + odds)
    mean = odds * other
    return -np.log(other[0]), mean, mean * other


def logistic_line(rows: Tested) -> dict[str, Estimate]:
    """The calibration slope and intercept of the ``expected`` chances."""
    chance = rows.expected.clip(1e-12, 1 - 1e-12)
    return estimates.line_figures(binomial_moments, np.log(chance / (1 - chance)), rows.observed, rows.units)


@dataclass(frozen=True, kw_only=True)
class Classes(Voting, Outcome):
    """Classes. ``actual`` has each row's class index, and the loss has its outputs in ``preference`` order."""

    kind = "classes"
    description = "Classes, such as sick or well"
    estimator = "LADClassifier", {"ordered": False}
    options = ("ordered",)
    is_measured = False
    is_whole = True
    # Rows keep most of their own label, since a teacher easily smooths a rare class away.
    tuning = Tuning(0.0003, own_label=0.6, soft_ridge=0.8, last_ridge=1.0, last_share=0.3)
    has_dispersion = False
    least_step = POINT
    doubled = "the odds"
    main = "auc"
    baselines: ClassVar[Mapping[str, str]] = {
        "commonest class": "DummyClassifier",
        "small tree": "DecisionTreeClassifier",
        "logistic regression": "LogisticRegression",
        "AdaBoost": "AdaBoostClassifier",
        "random forest": "RandomForestClassifier",
    }
    charts: ClassVar[tuple[str, ...]] = "roc", "coverage"

    # Reading y

    @classmethod
    def read(cls, y: Any, n_rows: int, pos_label: Any = None) -> Target:
        return _target(column_title(y, "class"), *read_labels(y, n_rows))

    def reread(self, y: Any, n_rows: int) -> Target:
        found = y if isinstance(y, Target) else self.read(y, n_rows)
        places = [find_label(label, self.classes, "in the model") for label in found.outcome.classes]
        return Target(self, np.array(places, np.uint8)[found.actual])

    def settled(self, target: Target, table: Table, options: Mapping[str, Any]) -> Target:
        """Over two classes are ordered if the option says so or, where it is None, if ``y`` has an order."""
        wanted = options.get("ordered", False)
        if len(self.classes) < 3 or not (self.order if wanted is None else wanted):
            return target
        if not self.order and isinstance(self.classes[0], str):
            example = setting("kinds", {self.name: ["lowest", "next", "highest"]})
            raise LadleError(
                f"The order of the classes of {excerpt(self.name)} is not known. Make the target an ordered category "
                f"or, for a file, give it as in {example}."
            )
        ordered = Target(_named("ordered").like(self), target.actual)
        return ordered.with_outcome(order=self.order or tuple(range(len(self.classes))))

    def as_y(self, actual: Array) -> Any:
        if self.order:
            ranks, classes = np.argsort(self.order)[actual], self.typed_classes[[*self.order]]
            return pd.Series(pd.Categorical.from_codes(ranks, classes, ordered=True), name=self.name)
        dtype = object if self.label_dtype == "object" else None
        return pd.Series(self.answers(actual), name=self.name, dtype=dtype)

    def subset(self, target: Target, rows: Array) -> Target:
        present, codes = np.unique(target.actual[rows], return_inverse=True)
        order = tuple(int(present.searchsorted(k)) for k in self.order if k in present)
        return _target(self.name, self.typed_classes[present], codes.astype(np.uint8), order)

    def check_learnable(self, target: Target) -> None:
        if len(self.classes) < 2:
            name, only = excerpt(self.name), excerpt(self.classes[0])
            raise LadleError(f"Target {name} has only one class, {only}. Rules need rows of at least two.")

    def prepared(self, target: Target, count: Array | None, row_names: Any) -> tuple[Target, list[str]]:
        gaps = [label for label in self.classes if str(label).lower() in NO_LABEL]
        note = "The label {} is taken as a class. If it marks a gap, leave those rows out."
        return target, [note.format(excerpt(label)) for label in gaps[:1]]

    def check_saved(self, start: Points) -> None:
        every = list(range(len(self.classes)))
        require(len(set(self.classes)) == len(every), "It lists a class twice.")
        fits_kind = len(every) <= MAX_CLASSES and (len(every) == 2) == (self.kind == "two classes")
        require(fits_kind, "Its classes do not fit its kind.")
        typed = []
        if re.fullmatch("object|str|bool|u?int(8|16|32|64)|float(16|32|64)", self.label_dtype):
            with suppress(ValueError, OverflowError), np.errstate(all="ignore"):
                typed = self.typed_classes.tolist()
        require(typed == list(self.classes) and len(typed) > 1, "Its classes do not fit its label_dtype.")
        require(sorted(self.preference) == every, "Its preference must list each class once.")
        require(sorted(self.order) in ([], every), "Its order must list each class once.")
        require(self.positive in (None, *every), "Its positive class is not a class.")
        super().check_saved(start)

    # The loss and the rounding

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        top = raw.max(axis=0)
        mean = np.exp(raw - top)
        total = mean.sum(axis=0)
        mean /= total
        return top + np.log(total), mean, mean * (1 - mean)

    def raw_score(self, mean: Array) -> Array:
        return np.asarray(np.log(mean))

    def targets(self, target: Target) -> Array:
        return np.asarray(target.actual == np.array(self.preference)[-self.n_outputs :, None], float)

    def points(self, raw: Array, noise: float) -> Points:
        labels = (self.classes[k] for k in self.preference)
        return largest_first({label: round(r / POINT) for label, r in zip(labels, raw.tolist(), strict=True)})

    def raw(self, points: Points) -> Array:
        return np.asarray(np.array(self.vector(points))[[*self.preference]] * POINT)

    def start(self, raw: Array, noise: float) -> Points:
        return dict.fromkeys(self.classes, 0) | dict(self.points(raw - raw.min(), noise))

    def to_keep(self, rule: Rule, lean: int) -> Rule:
        return Rule(rule.conditions, {rule.label: rule.sign})

    def amounts(self, actual: Array, label: int) -> Array:
        return np.asarray(actual == label)

    def counted(self, rule: Rule, rows: float, total: float) -> Rule:
        return replace(rule, rows=round(rows), right=round(total))

    # Answers

    def chances(self, score: Array) -> Array:
        odds = np.exp2((score - score.max(axis=0)) / POINTS_TO_DOUBLE)
        return normalized(odds, Voting.predict(self, score))

    def chance_formula(self, k: int) -> Formula:
        leads = (("sub", ("score", j), ("score", k)) for j in range(len(self.classes)) if j != k)
        return "div", 1, ("add", 1, *(("exp2", ("div", lead, POINTS_TO_DOUBLE)) for lead in leads))

    # Figures

    def tested(self, actual: Array, predicted: Array, proba: Array, by: Outcome | None = None) -> Tested:
        """``expected`` is the chance of the positive class or, if there is none, of the predicted class."""
        if by is not None and by.classes != self.classes:  # a fold may lack a scarce class
            places = np.array([*map(self.classes.index, by.classes)])
            predicted, proba = places[predicted], proba @ np.eye(len(self.classes))[places]
        judged = predicted if self.positive is None else self.positive
        expected = proba[np.arange(len(actual)), judged]
        return Tested(actual, predicted, proba, actual == judged, expected, Units.of(len(actual)))

    def tested_with(self, estimator: Any, X: Any, actual: Array, follows_proba: bool) -> Tested:
        known = np.asarray(estimator.classes_)
        picked = None if follows_proba else np.asarray(estimator.predict(X))[:, None] == known
        has_proba = hasattr(estimator, "predict_proba")
        proba = np.asarray(estimator.predict_proba(X) if has_proba else picked, float)
        predicted = (proba if picked is None else picked).argmax(axis=1)
        return self.tested(actual, predicted, proba, replace(self, classes=tuple(known.tolist())))

    def main_estimate(self, folds: Sequence[Tested]) -> tuple[float, Array]:
        # Folds have different models, whose scores cannot be ranked together.
        return estimates.mean_of([estimates.mean_auc(fold) for fold in folds])

    def leading_figures(self, folds: Sequence[Tested], main: tuple[float, Array]) -> dict[str, Estimate]:
        rows = Tested.pooled(folds)
        sizes = [rows.units[rows.actual == k].effective_size for k in range(len(self.classes))]
        shares = estimates.class_figures(rows, self.positive)
        auc = estimates.area_estimate(main[0], np.array(sizes))
        return {"accuracy": shares["accuracy"], "auc": auc, **shares}

    def further_figures(self, rows: Tested, main: Estimate) -> dict[str, Estimate]:
        units = rows.units
        errors = np.square(rows.proba - np.eye(len(self.classes))[rows.actual]).sum(axis=1)
        brier = estimates.mean(errors / 2 if len(self.classes) == 2 else errors, units, 0)
        if self.positive is None:
            return {"brier": brier}
        chance = rows.expected.clip(1e-12, 1 - 1e-12)
        return {
            "flagged": estimates.share(rows.predicted == self.positive, units),
            "gini": Estimate(2 * main.value - 1, 2 * main.low - 1, 2 * main.high - 1),
            "ks": estimates.ks(rows.observed, chance, units),
            "brier": brier,
            **logistic_line(rows),
            "observed_expected": estimates.ratio(rows.observed, chance, units),
        }

    # Wording

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        starts = ", ".join(f"{self.say(k)} {sums.start[k]}" for k in self.order or self.preference)
        return [
            f"Predicts {word(self.name)}. Starting points: {starts}.",
            f"A lead of {POINTS_TO_DOUBLE} points doubles the odds. {self.decision}",
        ]

    def _is_rare(self, rows: Tested) -> bool:
        """Whether one of two classes is so rare that accuracy would say little."""
        return self.positive is not None and not 0.25 <= rows.units.mean(rows.observed) <= 0.75

    def headline_figures(self, names: list[str], rows: Tested) -> list[str]:
        return [name for name in names if name != "accuracy" or not self._is_rare(rows)]

    def findings(self, subject: str, figures: Mapping[str, Estimate], rows: Tested) -> list[str]:
        shares = np.bincount(rows.actual, rows.units.weight) / rows.units.total
        lines = [
            f"{subject} ranked a positive case above a negative one in {in_100(figures['auc'], ' of 100 pairs')}."
            if self._is_rare(rows)
            else f"{subject} was right for {in_100(figures['accuracy'], ' of every 100 cases')}. Always answering "
            f"{self.say(shares.argmax())} would be right for {in_100(shares.max())}."
        ]
        if self.positive is not None:
            name, ppv = self.say(self.positive), figures["ppv"].value
            lines.append(
                f"Of every 100 cases that really were {name}, it flagged {in_100(figures['sensitivity'].value)}. "
                f"Of every 100 that were not, it wrongly flagged {in_100(1 - figures['specificity'].value)}."
                + ("" if np.isnan(ppv) else f" Of every 100 that it flagged, {in_100(ppv)} were {name}.")
            )
        return lines

    def studied(self, actual: Array, units: Units) -> str:
        if self.positive is None:
            return "."
        is_own = actual == self.positive
        cases, share = units.cases[is_own].sum(), units.mean(is_own)
        return f". In {cases:,.0f} ({share:.1%}), {self.name} is {self.say(self.positive)}."

    def cohorts(self, actual: Array) -> dict[str, Array]:
        if len(self.classes) > 4:  # too many to stand side by side
            return super().cohorts(actual)
        return {spell(self.classes[k]): actual == k for k in self.order or range(len(self.classes))}


def _named(kind: str) -> Any:
    """A subclass of ``Classes``, which cannot be imported here because it imports this file."""
    return outcome_kinds()[kind]


def _target(name: str, classes: Array, codes: Array, order: tuple[int, ...]) -> Target:
    kind = _named("two classes") if len(classes) == 2 else Classes
    dtype = "str" if classes.dtype.kind == "U" else classes.dtype.name
    return Target(kind(name=name, classes=tuple(classes.tolist()), label_dtype=dtype, order=order), codes)
