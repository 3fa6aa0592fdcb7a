"""``Outcome``: everything that differs between classes, numbers, counts and times. ``Target`` holds its rows.

The defaults here suit an outcome that is one number for each row and has one score. A new outcome is a subclass in a
file of this folder; ``docs/contributing.md`` has an example.
"""

import math
import pkgutil
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import Note, excerpt, require
from ladle.limits import MIN_PEOPLE
from ladle.numerals import rounded
from ladle.outcomes import estimates
from ladle.outcomes.bands import Band
from ladle.outcomes.estimates import CalibrationBin, Estimate, Tested
from ladle.outcomes.reporting import Reporting
from ladle.outcomes.units import Units
from ladle.rules.rule import Points, Rule
from ladle.table import fingerprint
from ladle.table.labels import Label, column_title
from ladle.table.measurements import gap_codes, read_measurements, winsorized
from ladle.table.table import Table


class Tuning(NamedTuple):
    """The default learner's settings for an outcome. The values were chosen by cross-validation."""

    rule_share: float  # each rule must explain this share of what the whole model explains
    own_label: float = 0.15  # the least share of a soft label that is the row's real one
    soft_ridge: float = 2.0  # the ridge on points that are fitted to soft labels
    last_ridge: float = 0.1  # the ridge on final points from real labels, which keeps them finite
    last_share: float = 1.0  # the share of ``soft_ridge`` that is kept for final points from soft labels
    # Whether a small table tells enough to repay a detailed teacher and the revision of its rules. A yes or a no does
    # not, and nor does a censored time.
    is_thorough: bool = True


@dataclass(frozen=True, eq=False)
class Target:
    """An outcome, and in ``actual`` what each row had: its class index, its number, or several numbers.

    Only the outcome knows what further numbers mean. ``trimmed`` replaces the first in fitting, if outliers were
    winsorized.
    """

    outcome: "Outcome"
    actual: Array
    trimmed: Array | None = None

    def __len__(self) -> int:
        return len(self.actual)

    def take(self, rows: Array | slice) -> "Target":
        return Target(self.outcome, self.actual[rows], None if self.trimmed is None else self.trimmed[rows])

    def with_outcome(self, **changes: Any) -> Self:
        return replace(self, outcome=replace(self.outcome, **changes))

    @property
    def values(self) -> Array:
        """One value for each row, as it is fitted: the index of its class, its number, or its time."""
        return self.actual.reshape(len(self), -1)[:, 0] if self.trimmed is None else self.trimmed

    @cached_property
    def ranks(self) -> Array:
        """The rank of each row's value among the distinct ones."""
        return np.asarray(np.unique(self.values, return_inverse=True)[1])

    @property
    def codes(self) -> Array:
        """Each row's index among the outcome's ``labels``."""
        return self.actual if self.outcome.classes else np.zeros(len(self), np.uint8)

    @property
    def measures(self) -> list[Array]:
        """The numbers that, with its code, make up each row's outcome."""
        return [] if self.outcome.classes else [*self.actual.reshape(len(self), -1).T]

    def coarse_codes(self, count: Array) -> Array:
        """The outcome as a few classes, for the audit to see whether one column gives it away."""
        if self.outcome.classes:
            return self.actual
        middle = np.quantile(self.values[:100_000], 0.5, weights=count[:100_000], method="inverted_cdf")
        return np.asarray(self.values > middle).view(np.uint8)

    @property
    def strata(self) -> Array:
        return self.outcome.strata(self)

    def hashed(self, row_hashes: Array) -> Array:
        """The hashes of the rows' features, with each row's outcome folded in."""
        return fingerprint.labelled(row_hashes, self.outcome.labels, self.codes, self.measures)

    def row_hashes(self, table: Table) -> Array:
        return self.hashed(fingerprint.row_hashes(table, table.usable))


_KINDS: dict[str, type["Outcome"]] = {}


@cache
def outcome_kinds() -> Mapping[str, type["Outcome"]]:
    """Every outcome by its ``kind``, including those in files that were added to this folder."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return _KINDS


@dataclass(frozen=True, kw_only=True)
class Outcome(Reporting):
    """A kind of outcome. Its fields are what a model must remember of it, and are saved in the model's file."""

    name: str

    # ``kind`` names the outcome in the model's file and for --task. Users are offered those with a ``description``.
    kind: ClassVar[str]
    description: ClassVar[str] = ""
    # The estimator that fits it, with the settings that select it.
    estimator: ClassVar[tuple[str, Mapping[str, Any]]]
    # The further columns that the outcome needs beside the target, such as "event".
    roles: ClassVar[tuple[str, ...]] = ()
    # The settings of the estimator that ``settled`` takes.
    options: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        _KINDS.setdefault(cls.kind, cls)

    # Reading y

    # Whether the target column holds numbers, and the least that they may be.
    is_measured: ClassVar[bool] = True
    least: ClassVar[float] = -math.inf

    @classmethod
    def read(cls, y: Any, n_rows: int, pos_label: Any = None) -> Target:
        name = column_title(y, "y")
        return Target(cls(name=name), read_measurements(y, n_rows, name, cls.least, cls.kind))

    def reread(self, y: Any, n_rows: int) -> Target:
        """Read ``y`` as this outcome: with its classes, or with its columns and its mark of an event."""
        return Target(self, (y if isinstance(y, Target) else self.read(y, n_rows)).actual)

    def settled(self, target: Target, table: Table, options: Mapping[str, Any]) -> Target:
        """The target under an estimator's ``options``, and with anything that it takes from the table's columns."""
        return target

    def check_columns(self, target: Target, table: Table) -> None:
        """Refuse a typed table whose columns show that the target is laid out otherwise than it was read."""

    def as_y(self, actual: Array) -> Any:
        """``actual`` as a ``y`` that any scikit-learn estimator accepts. An event is marked by 1 or True."""
        return pd.Series(self.amounts(actual, 0), name=self.name)

    @property
    def columns(self) -> tuple[str, ...]:
        """The user's names for the target and for each of the ``roles``."""
        return (self.name,)

    def strata(self, target: Target) -> Array:
        """Each row's stratum, for stratified folds and samples."""
        return target.codes

    def subset(self, target: Target, rows: Array) -> Target:
        """The target of some rows, without any class that those rows lack."""
        return target.take(rows)

    def check_learnable(self, target: Target) -> None:
        has_events = self.least < 0 or self.amounts(target.actual, 0).any()
        name = excerpt(self.columns[len(self.roles)])
        require(has_events, f"Column {name} has no events, so there is nothing to learn.")

    def prepared(self, target: Target, count: Array | None, row_names: Any) -> tuple[Target, list[str]]:
        """The target as it is to be fitted, and notes on that. ``count`` is how many rows each stands for."""
        trimmed, notes = winsorized(target.values, count, self.name, row_names)
        return replace(target, trimmed=trimmed), [*notes, *gap_codes(target.values, self.name)]

    def check_saved(self, start: Points) -> None:
        """Refuse fields from a model's file that do not fit together."""
        require(self.pocket is None or self.pocket > 0, "Its points must raise the risk.")
        self.check(Rule((), start, is_factor=self.multiplies))
        require(not self.multiplies or min(start.values()) > 0, "Its start must be above 0.")

    # The loss: the negative log likelihood of an exponential family, cumulant(raw) - target * raw. It is linear in
    # the target, so it takes soft labels too. Raw scores and targets have shape (outputs, rows).

    tuning: ClassVar[Tuning] = Tuning(0.0013)
    # Whether the noise about the mean is unknown, and shrinks as rules are added.
    has_dispersion: ClassVar[bool] = True
    # The smallest raw score that a rule of the final model may give.
    least_step: ClassVar[float] = 0.0

    @property
    def n_outputs(self) -> int:
        return len(self.score_labels)

    @abstractmethod
    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        """Each row's cumulant, and its first two derivatives in each output: the mean and the variance."""

    def likelihood(self, raw: Array) -> tuple[Array, Array, Array, Array, Array | None]:
        """The learner minimizes ``cumulant - target * natural``. By default the natural parameter is ``raw``.

        The results are the cumulant, the natural parameter, the mean, the mean's derivative in the raw score, and the
        natural parameter's derivative, or None if that is 1.
        """
        cumulant, mean, variance = self.moments(raw)
        return cumulant, raw, mean, variance, None

    @abstractmethod
    def raw_score(self, mean: Array) -> Array:
        """The raw score that has this mean."""

    def standardized(self, target: Target, weight: Array) -> Self:
        """The outcome with whatever its loss takes from the rows as a whole, such as their mean."""
        return self

    def targets(self, target: Target) -> Array:
        return target.values[None]

    def exposure(self, actual: Array) -> Array | None:
        """What each row's mean is multiplied by, such as its years at risk, if anything."""
        return None

    def row_sums(self, target: Target, weight: Array) -> Array:
        """What a loss is given: each row's weight times its exposure, and then its weighted targets."""
        exposure = self.exposure(target.actual)
        per_row = [np.ones(len(target)) if exposure is None else exposure, self.targets(target)]
        return np.asarray(weight * np.vstack(per_row))

    def renewed(self, target: Target, weight: Array, raw: Array) -> tuple[Self, Array] | None:
        """The outcome and each row's exposure at these raw scores, if either depends on them."""
        return None

    def losses(self, target: Target, weight: Array, raw: Array, exposure: Array) -> Array:
        """Each row's loss, with any terms that depend only on what ``renewed`` fits."""
        return np.asarray(exposure * self.moments(raw)[0] - self.targets(target)[0] * raw[0])

    def misfits(
        self, target: Target, weight: Array, raw: Array, columns: Iterable[tuple[str, Array]]
    ) -> Iterator[Note]:
        """Notes on any of the outcome's assumptions that fail. ``columns`` has each one's name and a few bins."""
        return iter(())

    def saturated(self, sums: Array) -> float:
        """The least loss that any scores could have. ``sums`` has the rows' weights, and their weighted targets."""
        return 0.0

    # Rounding. By default points are whole, and ``doubling`` of them double the odds or the hazard.

    def points(self, raw: Array, noise: float) -> Points:
        """A rule's rounded points, from its raw score for each output. ``noise`` is as that method gives it."""
        return {self.score_labels[0]: round(float(raw[0]) / self.point)}

    def raw(self, points: Points) -> Array:
        """The inverse of ``points``."""
        return np.asarray(np.array(self.vector(points)) * self.point)

    def as_points(self, raw: Array) -> Array:
        """Effects on the raw score as the card would print them, unrounded. The outcome must have one score."""
        return np.asarray(np.exp(raw) if self.multiplies else raw / self.raw({self.score_labels[0]: 1})[0])

    def as_ratio(self, raw: Array) -> Array:
        """Effects on the raw score as what ``ratio_name`` says, or NaN if there is no such ratio."""
        return np.exp(raw) if self.ratio_name else np.full(raw.shape, np.nan)

    def answered(self, target: Target, weight: Array, raw: Array) -> tuple[Array, Array, Self]:
        """The predictions and the chances at raw scores that were fitted to these rows, and the outcome giving them."""
        if not self.is_whole:
            return self.moments(raw)[1][0], np.zeros((len(target), 0)), self
        outcome, score = self.finished(target, weight, raw), self.as_points(raw)
        return outcome.predict(score), outcome.chances(score), outcome

    def noise(self, error: float, observed: Array, weight: Array | None = None) -> float:
        """The typical ``error`` in the ``observed`` targets, on the scale of the raw score."""
        return error

    def start(self, raw: Array, noise: float) -> Points:
        """The rounded starting points, from the intercepts."""
        return self.points(raw, noise)

    def in_pocket(self, point: float, origin: float) -> Self:
        """The outcome on a pocket card, where one point adds ``point`` to the raw score of ``origin``."""
        return replace(self, pocket=float(f"{math.log(2) / point:.3g}"))  # type: ignore[call-arg]

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        """The outcome as a model keeps it, given each row's raw score from the rounded rules alone."""
        return self

    def to_keep(self, rule: Rule, lean: int) -> Rule:
        """A user's rule with only the sign of its points. It takes ``lean`` if it has none."""
        return Rule(rule.conditions, self.points(np.array([rule.sign or lean]), 0), is_factor=self.multiplies)

    def usual_weight(self, label: Label, rules: Sequence[Rule]) -> float | None:
        return max(round(self.doubling), 1) if self.is_whole else None

    def amounts(self, actual: Array, label: int) -> Array:
        """What is summed over the rows of a rule for this label."""
        return actual

    def counted(self, rule: Rule, rows: float, total: float) -> Rule:
        """The rule with its training rows and the ``total`` of their ``amounts``."""
        if round(rows) < MIN_PEOPLE:
            return replace(rule, rows=round(rows), mean=None)
        mean = total / rows
        effect = mean * (rule.weight - 1) if self.multiplies else rule.weight
        return replace(rule, rows=round(rows), mean=rounded(mean, 3, effect * rule.steps))

    def stored_band(self, band: Band) -> Band:
        """A band of scores as a model keeps it, from the means of what ``tested`` observed and expected."""
        return band

    # Figures

    # The figure by which models are compared, and the built-in baselines by title.
    main: ClassVar[str] = "r2"
    baselines: ClassVar[Mapping[str, str]] = {
        "the mean": "DummyRegressor",
        "ridge regression": "Ridge",
        "random forest": "RandomForestRegressor",
    }

    def tested(self, actual: Array, predicted: Array, proba: Array, by: "Outcome | None" = None) -> Tested:
        """Pair answers with what happened. ``by`` is the outcome of the model that answered, such as a fold's.

        Each row counts once, until the caller replaces the ``units``.
        """
        exposure = self.exposure(actual)
        expected = predicted if exposure is None else predicted * exposure
        return Tested(actual, predicted, proba, self.amounts(actual, 0), expected, Units.of(len(actual)))

    def tested_with(self, estimator: Any, X: Any, actual: Array, follows_proba: bool) -> Tested:
        """The answers of any fitted estimator. ``follows_proba`` says that it always predicts its likeliest class."""
        expected = np.asarray(estimator.predict(X), float)  # which already allows for any exposure
        return replace(self.tested(actual, expected, np.zeros((len(actual), 0))), expected=expected)

    def main_estimate(self, folds: Sequence[Tested]) -> tuple[float, Array]:
        """The ``main`` figure, and each tested row's influence on it."""
        rows = Tested.pooled(folds)
        errors = rows.units.weight * (rows.observed - rows.expected) ** 2
        spread = rows.units.weight * (rows.observed - rows.units.mean(rows.observed)) ** 2
        total = spread.sum() if np.ptp(rows.observed) else math.nan
        return 1 - errors.sum() / total, (errors.sum() / total * spread - errors) / total

    def leading_figures(self, folds: Sequence[Tested], main: tuple[float, Array]) -> dict[str, Estimate]:
        """The figures of a summary."""
        rows = Tested.pooled(folds)
        mae = estimates.mean(np.abs(rows.observed - rows.expected), rows.units, 0)
        return {"r2": estimates.linearized(*main, rows.units, high=1), "mae": mae}

    def further_figures(self, rows: Tested, main: Estimate) -> dict[str, Estimate]:
        raw = self.raw_score(rows.expected.clip(self.least + 1e-12))
        found = estimates.line_figures(self.moments, raw, rows.observed, rows.units)
        if rows.observed.min() >= 0:
            found["observed_expected"] = estimates.ratio(rows.observed, rows.expected, rows.units)
        return found

    def decisions(self, rows: Tested, horizon: float | None = None) -> Tested | None:
        """The rows as a choice to flag or not, if there is one: what was ``observed``, and its ``expected`` chance."""
        return None if self.positive is None else rows

    def ideals(self, rows: Tested) -> dict[str, tuple[float, float]]:
        """For each figure that monitoring checks, its ideal value and the unit of its distance from that."""
        return {"observed_expected": (1, 1), "calibration_slope": (1, 1)}

    def calibration(self, rows: Tested, repeats: float) -> tuple[CalibrationBin, ...]:
        return estimates.calibration(rows.observed, rows.expected, rows.units, repeats)

    @property
    def positive_label(self) -> Label | None:
        return None if self.positive is None else self.classes[self.positive]
