"""Predictions on test rows, and the figures that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ladle.arrays import Array
from ladle.assess.holding import RuleCheck
from ladle.errors import LadleError, require, setting
from ladle.estimators.cut import OperatingPoint
from ladle.model.adjusting import scale_of
from ladle.model.model import RuleModel
from ladle.outcomes import estimates
from ladle.outcomes.estimates import CalibrationBin, Estimate, Tested
from ladle.outcomes.outcome import Outcome
from ladle.outcomes.units import Units
from ladle.table.labels import Label

Basis = Literal["cross-validation", "new rows", "training rows"]
OTHERS = "(others)"
SENSITIVITIES = (0.5, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Fold(Tested):
    """One model's answers for the ``rows`` that it was tested on."""

    rows: Array
    model: RuleModel | None = None
    uncovered: float | None = None


@dataclass(frozen=True)
class Figures:
    """The data and the arithmetic of an ``Evaluation``."""

    basis: Basis
    method: str
    outcome: Outcome
    folds: tuple[Fold, ...] = field(repr=False)
    people: Array | None = field(default=None, repr=False)

    model: RuleModel | None = None
    stability: tuple[float, ...] = ()
    baselines: Mapping[str, Self] = field(default_factory=dict, repr=False)
    subgroups: Mapping[Any, Self] = field(default_factory=dict, repr=False)
    by: str | None = None
    periods: Mapping[str, Self] = field(default_factory=dict, repr=False)
    scores_in_use: tuple[str, ...] = ()  # the baselines that are columns of the table
    rule_checks: tuple[RuleCheck, ...] = field(default=(), repr=False)
    ungrouped: Estimate | None = None  # the main figure with each row as its own case, if the id was guessed
    # The folds and the estimator, for running others on the same rows.
    design: tuple[Any, Any] | None = field(default=None, repr=False)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.outcome.classes

    @property
    def positive(self) -> int | None:
        return self.outcome.positive

    @cached_property
    def tested(self) -> Tested:
        """The answers of all folds, end to end."""
        return Tested.pooled(self.folds)

    @cached_property
    def rows(self) -> Array:
        """The row of the table that each of the ``tested`` answers is for."""
        return np.concatenate([fold.rows for fold in self.folds])

    def among(self, rows: Array) -> Self:
        """The model's own figures on some rows of the table."""
        folds = (replace(fold.among(np.isin(fold.rows, rows)), uncovered=None) for fold in self.folds)
        tested = tuple(fold for fold in folds if len(fold.rows))
        return type(self)(self.basis, self.method, self.outcome, tested, self.people, self.model)

    def beside(self, other: "Figures") -> Self:
        """The figures on the rows that ``other`` has an answer for."""
        return self if len(other.rows) == len(self.rows) else self.among(other.rows)

    @property
    def shown(self) -> list[int]:
        """The indices of the classes as they are listed: by rank if they are ordered."""
        return [*(self.outcome.order or range(len(self.classes)))]

    @property
    def units(self) -> Units:
        """The person and the weight of each pooled prediction."""
        return self.tested.units

    @cached_property
    def repeats(self) -> float:
        """How often a tested row was tested, on average."""
        return float(len(self.rows) / np.count_nonzero(np.bincount(self.rows)))

    @cached_property
    def confusion(self) -> Array:
        """Rows by actual class (down) and predicted class (across), averaged over repeats."""
        k = len(self.classes)
        if not k:
            return np.zeros((0, 0))
        pairs = self.tested.actual.astype(np.int64) * k + self.tested.predicted
        return np.bincount(pairs, self.units.weight, k * k).reshape(k, k) / self.repeats

    @property
    def main(self) -> str:
        """The figure by which models are compared."""
        return self.outcome.main

    @cached_property
    def influence(self) -> tuple[float, Array]:
        """The ``main`` figure, and each tested row's influence on it."""
        return self.outcome.main_estimate(self.folds)

    @cached_property
    def leading(self) -> dict[str, Estimate]:
        """The figures of a summary."""
        return self.outcome.leading_figures(self.folds, self.influence)

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """Each figure that has a meaning for this outcome."""
        return self.leading | self.outcome.further_figures(self.tested, self.leading[self.main])

    @property
    def differences(self) -> dict[str, Estimate]:
        """The ``main`` figure less each baseline's, with an interval that pairs them row by row."""
        found = {}
        for name, other in self.baselines.items():
            (value, pulls), (theirs, their_pulls) = self.beside(other).influence, other.influence
            found[name] = estimates.linearized(value - theirs, pulls - their_pulls, other.units)
        return found

    @cached_property
    def most_favoured(self) -> Any:
        """The subgroup with the least share flagged, or None. The pool of small subgroups is never chosen."""
        parts = {} if self.positive is None else self.subgroups
        shares = {name: part.metrics["flagged"].value for name, part in parts.items() if name != OTHERS}
        return min(shares, key=shares.__getitem__, default=None)

    @cached_property
    def fairness(self) -> dict[Any, dict[str, Estimate]]:
        """Each subgroup's share flagged, and its shares flagged and not flagged over the ``most_favoured``'s."""
        if self.most_favoured is None:
            return {}
        # The favoured group is picked from these same rows, so intervals allow for each that it might have been.
        narrowing = (estimates.Z / ndtri(1 - 0.025 / max(len(self.subgroups) - 1, 1))) ** 2

        def shares(part: Figures) -> list[Estimate]:
            flagged, size = part.metrics["flagged"].value, part.units.effective_size * narrowing
            return [estimates.proportion(share * size, size) for share in (flagged, 1 - flagged)]

        found, best = {}, self.subgroups[self.most_favoured]
        for name, part in self.subgroups.items():
            ratios = map(estimates.share_ratio, shares(part), shares(best))
            flagged, cleared = [Estimate(1.0, 1.0, 1.0)] * 2 if part is best else ratios
            found[name] = {
                "flagged": part.metrics["flagged"],
                "flagged_ratio": flagged,
                "cleared_ratio": cleared,
            }
        return found

    def decision_curve(self, thresholds: Any = None, horizon: float | None = None) -> pd.DataFrame:
        """The net benefit of flagging from each chance, by the model or everybody (Vickers and Elkin, 2006).

        For a time it is of the risk by one of the model's horizons, by default the last. Each of the ``scores_in_use``
        has a curve too, and all curves are then of the rows that have every score.
        """
        scores = [self.baselines[name] for name in self.scores_in_use]
        if scores:
            shared = reduce(np.intersect1d, (other.rows for other in scores))
            require(len(shared), "No row has all the scores, so they cannot share a decision curve.")
            curves = self.among(shared).decision_curve(thresholds, horizon)
            for name, other in zip(self.scores_in_use, scores, strict=True):
                curve = other.among(shared).decision_curve(curves.index, horizon)["model"]
                curves[f"column {name}" if name in curves else name] = curve
            return curves
        if (rows := self.outcome.decisions(self.tested, horizon)) is None:
            raise LadleError(
                f"A decision curve needs a positive class or, for a time, {setting('horizons')}."
            )
        is_own, chance, units = rows.observed, rows.expected, rows.units
        if thresholds is None:
            thresholds = np.linspace(0.01, units.quantiles(chance, 0.99).clip(0.05, 0.9), 60)
        cuts = np.asarray(thresholds, float)
        hits, alarms = (units[own].total - units[own].below(chance[own], cuts) for own in (is_own, ~is_own))
        costs, rate = cuts / (1 - cuts), units.mean(is_own)
        curves = {"model": (hits - alarms * costs) / units.total, "all": rate - (1 - rate) * costs}
        return pd.DataFrame(curves, pd.Index(cuts, name="threshold"))

    @property
    def accuracy(self) -> float:
        return self.leading.get("accuracy", estimates.UNDEFINED).value

    @property
    def auc(self) -> float:
        return self.leading.get("auc", estimates.UNDEFINED).value

    @property
    def sensitivity(self) -> float:
        return self.leading.get("sensitivity", estimates.UNDEFINED).value

    @property
    def specificity(self) -> float:
        return self.leading.get("specificity", estimates.UNDEFINED).value

    @property
    def by_class(self) -> dict[Label, dict[str, Estimate]]:
        """Each class's figures against the rest."""
        return {self.classes[k]: estimates.class_figures(self.tested, k) for k in self.shown}

    @cached_property
    def calibration(self) -> tuple[CalibrationBin, ...]:
        """Observed against predicted, in bins."""
        return self.outcome.calibration(self.tested, self.repeats)

    @property
    def uncovered(self) -> float | None:
        """How many rows no rule fired for, averaged over repeats."""
        counts = [fold.uncovered for fold in self.folds if fold.uncovered is not None]
        return sum(counts) / self.repeats if counts else None

    @cached_property
    def _leads(self) -> tuple[int, Array, Array] | None:
        """The score's direction (1 or -1), the pooled scores signed to rise with risk, and which rows are positive."""
        # Each fold's pocket card has its own scale, so scores are put on that of the whole model.
        model = self.model if self.model and self.model.outcome.pocket else self.folds[0].model
        scale = model and model.link.scale
        is_positive = self.tested.observed
        if self.positive is None or not scale or is_positive.all() or not is_positive.any():
            return None
        return scale.way, scale.way * scale.scores_of(self.tested.proba, self.positive), is_positive

    def operating_points(self) -> pd.DataFrame:
        """The sensitivity, specificity and share flagged with the cut at each score; empty without one score."""
        way, lead, is_positive = self._leads or (1, np.zeros(0, int), np.zeros(0, bool))
        chosen = [way * self.chosen_cut] if len(lead) and self.chosen_cut is not None else []
        cuts = (
            np.arange(min([lead.min(), *chosen]), max([lead.max() + 1, *chosen]) + 1) if len(lead) else lead
        )
        sides = np.flatnonzero(is_positive), np.flatnonzero(~is_positive)
        missed, cleared = (self.units[rows].below(lead[rows], cuts) for rows in sides)
        positives, negatives = (self.units[rows].total for rows in sides)
        shares = {
            "sensitivity": 1 - missed / positives,
            "specificity": cleared / negatives,
            "flagged": 1 - (missed + cleared) / self.units.total,
        }
        # Each fold may have chosen its own cut. The summary's figures allow for that, so the model's cut has those.
        for name, column in shares.items() if chosen else ():
            column[cuts == chosen[0]] = self.metrics[name].value
        return pd.DataFrame(shares, pd.Index(way * cuts, name="cut")).sort_index()

    def at_cut_of(self, model: RuleModel) -> Self:
        """The figures of ``model``, which differs from the tested model only in its cut."""
        scale, positive = scale_of(model, "A cut"), model.positive or 0
        folds = (
            replace(f, predicted=model.link.predict(scale.scores_of(f.proba, positive)[None]))
            for f in self.folds
        )
        return replace(self, folds=tuple(folds), model=model)

    @cached_property
    def cuts(self) -> tuple[OperatingPoint, ...]:
        """The most specific cut for each of several sensitivities, under the fitted vote with two classes."""
        if self._leads is None:
            return ()
        way, lead, is_positive = self._leads
        points = (OperatingPoint.reaching(s, lead, is_positive, self.units.weight) for s in SENSITIVITIES)
        found = {point.cut: point for point in points}
        # Show the chosen cut with the same figures as the summary.
        if (chosen := self.chosen_cut) is not None:
            found[way * chosen] = OperatingPoint(way * chosen, self.sensitivity, self.specificity)
        return tuple(replace(found[cut], cut=way * cut) for cut in sorted(found, reverse=True))

    @property
    def chosen_cut(self) -> int | None:
        return self.model.link.scale.threshold if self.model and self.model.link.scale else None
