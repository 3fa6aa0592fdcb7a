"""Predictions on test rows, and the figures that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ladle.arrays import Array
from ladle.assess.cases import Cases, Fold
from ladle.assess.holding import RuleCheck
from ladle.errors import LadleError, require, setting
from ladle.estimators.threshold import cuts_reaching, operating_points
from ladle.model.adjusting import scale_of
from ladle.model.model import RuleModel
from ladle.outcomes import estimates
from ladle.outcomes.estimates import CalibrationBin, Estimate, Tested
from ladle.outcomes.outcome import Outcome
from ladle.outcomes.units import Units
from ladle.table.labels import Label

OTHERS = "(others)"
SENSITIVITIES = (0.5, 0.7, 0.8, 0.9, 0.95)


def _value_of(figure: str) -> Any:
    return property(lambda self: self.leading.get(figure, estimates.UNDEFINED).value)


@dataclass(frozen=True)
class Figures:
    """The data and the arithmetic of an ``Evaluation``."""

    basis: Literal["cross-validation", "new rows", "training rows"]
    method: str
    cases: Cases = field(repr=False)
    folds: tuple[Fold, ...] = field(repr=False)
    model: RuleModel | None = None
    stability: tuple[float, ...] = ()
    baselines: Mapping[str, Self] = field(default_factory=dict, repr=False)
    subgroups: Mapping[Any, Self] = field(default_factory=dict, repr=False)
    by: str | None = None
    periods: Mapping[str, Self] = field(default_factory=dict, repr=False)
    scores_in_use: tuple[str, ...] = ()  # the baselines that are columns of the table
    rule_checks: tuple[RuleCheck, ...] = field(default=(), repr=False)
    ungrouped: Estimate | None = None  # the main figure with each row as its own case, if the id was guessed

    # The commonest figures as plain numbers. Each is NaN for an outcome that does not have it.
    accuracy, auc = _value_of("accuracy"), _value_of("auc")
    sensitivity, specificity = _value_of("sensitivity"), _value_of("specificity")

    @property
    def outcome(self) -> Outcome:
        return self.cases.target.outcome

    @property
    def people(self) -> Array | None:
        """Each row's person, if some have several rows."""
        return self.cases.table.person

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
        """The row of the ``cases`` that each of the ``tested`` answers is for."""
        return np.concatenate([fold.rows for fold in self.folds])

    def among(self, rows: Array) -> Self:
        """The model's own figures on some rows of the table."""
        folds = (replace(fold.among(np.isin(fold.rows, rows)), uncovered=None) for fold in self.folds)
        tested = tuple(fold for fold in folds if len(fold.rows))
        return type(self)(self.basis, self.method, self.cases, tested, self.model)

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
        if not (k := len(self.classes)):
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
        return {name: self.beside(other).less(other) for name, other in self.baselines.items()}

    def less(self, other: "Figures") -> Estimate:
        """The ``main`` figure less that of other answers for the same rows."""
        (value, pulls), (theirs, their_pulls) = self.influence, other.influence
        return estimates.linearized(value - theirs, pulls - their_pulls, self.units)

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

        found, best = {}, shares(self.subgroups[self.most_favoured])
        for name, part in self.subgroups.items():
            ratios = map(estimates.share_ratio, shares(part), best)
            flagged, cleared = [Estimate(1.0, 1.0, 1.0)] * 2 if name == self.most_favoured else ratios
            share = part.metrics["flagged"]
            found[name] = {"flagged": share, "flagged_ratio": flagged, "cleared_ratio": cleared}
        return found

    def decision_curve(self, thresholds: Any = None, horizon: float | None = None) -> pd.DataFrame:
        """The net benefit of flagging from each chance, by the model or everybody (Vickers and Elkin, 2006).

        For a time it is of the risk by one of the model's horizons, by default the last. Each of the ``scores_in_use``
        has a curve too, and all curves are then of the rows that have every score.
        """
        if self.scores_in_use:
            shared = reduce(np.intersect1d, (self.baselines[name].rows for name in self.scores_in_use))
            require(len(shared), "No row has all the scores, so they cannot share a decision curve.")
            curves = self.among(shared).decision_curve(thresholds, horizon)
            for name in self.scores_in_use:
                curve = self.baselines[name].among(shared).decision_curve(curves.index, horizon)["model"]
                curves[f"column {name}" if name in curves else name] = curve
            return curves
        if (rows := self.outcome.decisions(self.tested, horizon)) is None:
            needs = f"a positive class or, for a time, {setting('horizons')}"
            raise LadleError(f"A decision curve needs {needs}.")
        is_own, chance, units = rows.observed, rows.expected, rows.units
        if thresholds is None:
            thresholds = np.linspace(0.01, units.quantiles(chance, 0.99).clip(0.05, 0.9), 60)
        cuts = np.asarray(thresholds, float)
        hits, alarms = (units[own].total - units[own].below(chance[own], cuts) for own in (is_own, ~is_own))
        costs, rate = cuts / (1 - cuts), units.mean(is_own)
        curves = {"model": (hits - alarms * costs) / units.total, "all": rate - (1 - rate) * costs}
        return pd.DataFrame(curves, pd.Index(cuts, name="threshold"))

    @cached_property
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

    @property
    def chosen_cut(self) -> int | None:
        """The score from which the model flags a row, or None if it has no such score."""
        return self.model.link.scale.threshold if self.model and self.model.link.scale else None

    def operating_points(self) -> pd.DataFrame:
        """The sensitivity, specificity and share flagged with the cut at each score; empty without one score."""
        return self._at_cuts(()).sort_index()

    @cached_property
    def cuts(self) -> pd.DataFrame:
        """The sensitivity and specificity at the model's cut, and at the most specific for several sensitivities."""
        return self._at_cuts(SENSITIVITIES)[::-1].drop(columns="flagged")

    def _at_cuts(self, sensitivities: tuple[float, ...]) -> pd.DataFrame:
        """Figures by rising risk at the cut: for every score, or only for those that reach some ``sensitivities``."""
        # Each fold's pocket card has its own scale, so scores are put on that of the whole model.
        model = self.model if self.model and self.model.outcome.pocket else self.folds[0].model
        scale, is_positive = model and model.link.scale, self.tested.observed
        if self.positive is None or not scale or is_positive.all() or not is_positive.any():
            return pd.DataFrame([], pd.Index([], int, name="cut"), ["sensitivity", "specificity", "flagged"])
        lead = scale.way * scale.scores_of(self.tested.proba, self.positive)
        chosen = [] if self.chosen_cut is None else [scale.way * self.chosen_cut]
        if sensitivities:
            cuts = np.unique([*chosen, *cuts_reaching(sensitivities, lead, is_positive, self.units)])
        else:
            cuts = np.arange(min([lead.min(), *chosen]), max([lead.max() + 1, *chosen]) + 1)
        points = operating_points(cuts, lead, is_positive, self.units)
        # Each fold may have chosen its own cut. The summary's figures allow for that, so the model's cut has those.
        points.loc[chosen] = [self.metrics[name].value for name in points]
        return points.set_axis(pd.Index(scale.way * cuts, int, name="cut"))

    def at_cut_of(self, model: RuleModel) -> Self:
        """The figures of ``model``, which differs from the tested model only in its cut."""
        scale, positive = scale_of(model, "A cut"), model.positive or 0
        scores = ((fold, scale.scores_of(fold.proba, positive)[None]) for fold in self.folds)
        folds = tuple(replace(fold, predicted=model.link.predict(score)) for fold, score in scores)
        return replace(self, folds=folds, model=model)
