"""``Evaluation``: predictions on test rows, and the figures that follow from them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import starmap
from typing import Any, Literal

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.assess import metrics, plots
from ladle.assess.metrics import CalibrationBin, Estimate
from ladle.errors import LadleError
from ladle.model.bands import banded, tally
from ladle.model.cut import OperatingPoint
from ladle.model.links import Logit
from ladle.model.model import RuleModel
from ladle.model.words import word
from ladle.table.labels import Label
from ladle.text import grid, html_table, html_text, plural

Basis = Literal["cross-validation", "new rows", "training rows"]
SENSITIVITIES = (0.5, 0.7, 0.8, 0.9, 0.95)
TITLES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "r2": "R²",
    "mae": "mean absolute error",
    "concordance": "concordance",
    "flagged": "share flagged",
    "gini": "Gini",
    "ks": "KS",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "observed_expected": "observed over expected",
}
MAIN = "accuracy", "auc", "sensitivity", "specificity", "ppv", "npv", "r2", "mae", "concordance"


@dataclass(frozen=True)
class Fold:
    """One model's answers on rows it is tested on. Classes are indices into ``Evaluation.classes``.

    For a time, ``actual`` has each row's time and event, and ``predicted`` its points.
    """

    rows: Array
    actual: Array
    predicted: Array
    proba: Array
    model: RuleModel | None = None
    uncovered: int | None = None
    expected: Array | None = None  # of a time to an event: how many events the model expected by then

    def among(self, chosen: Array) -> "Fold":
        parts = {name: getattr(self, name) for name in ("rows", "actual", "predicted", "proba", "expected")}
        return replace(
            self, uncovered=None, **{name: part[chosen] for name, part in parts.items() if part is not None}
        )


@dataclass(frozen=True)
class Evaluation:
    """What ``evaluate`` found. ``method`` says in words which rows the figures come from.

    ``people`` has each row's person, if some have several rows. Intervals count a person once, however many rows
    or repeats they have. ``stability`` gives, for each rule of ``model``, the share of
    folds that found it or one that covers much the same rows.
    """

    basis: Basis
    method: str
    classes: tuple[Label, ...]
    positive: int | None
    folds: tuple[Fold, ...] = field(repr=False)
    people: Array | None = field(default=None, repr=False)
    order: tuple[int, ...] = ()
    model: RuleModel | None = None
    stability: tuple[float, ...] = ()
    baselines: Mapping[str, "Evaluation"] = field(default_factory=dict, repr=False)
    subgroups: Mapping[Any, "Evaluation"] = field(default_factory=dict, repr=False)
    by: str | None = None
    # The folds and the estimator, for running others on the same rows.
    design: tuple[Any, Any] | None = field(default=None, repr=False)

    def pooled(self, part: str) -> Array:
        """The ``rows``, ``actual``, ``predicted`` or ``proba`` of all folds, end to end."""
        return np.concatenate([getattr(fold, part) for fold in self.folds])

    @property
    def shown(self) -> list[int]:
        """The classes in the order in which they are listed: their own, if they have one."""
        return [*(self.order or range(len(self.classes)))]

    @cached_property
    def units(self) -> Array:
        """The person of each pooled prediction."""
        return self.pooled("rows") if self.people is None else self.people[self.pooled("rows")]

    @cached_property
    def repeats(self) -> float:
        """How often a tested row was tested, on average."""
        rows = self.pooled("rows")
        return float(len(rows) / np.count_nonzero(np.bincount(rows)))

    def _figures(self, positive: int | None) -> dict[str, Estimate]:
        return metrics.class_figures(self.pooled("actual"), self.pooled("predicted"), self.units, positive)

    @cached_property
    def confusion(self) -> Array:
        """Rows by actual class (down) and predicted class (across), averaged over repeats."""
        k = len(self.classes)
        pairs = self.pooled("actual").astype(np.int64) * k + self.pooled("predicted")
        return np.bincount(pairs, minlength=k * k).reshape(k, k) / self.repeats

    @property
    def main(self) -> str:
        """The figure by which models are compared."""
        return "auc" if self.classes[1:] else "concordance" if self.folds[0].actual.ndim == 2 else "r2"

    @cached_property
    def influence(self) -> tuple[float, Array]:
        """The ``main`` figure, and each pooled prediction's influence on it."""
        if self.main == "r2":
            actual = self.pooled("actual")
            errors, spread = (actual - self.pooled("predicted")) ** 2, (actual - actual.mean()) ** 2
            left = errors.sum() / (spread.sum() or math.nan)
            return 1 - left, (left * spread - errors) / (spread.sum() or math.nan)
        # Folds have different models, whose scores cannot be ranked together.
        found = [metrics.ranking(fold.actual, fold.predicted, fold.proba) for fold in self.folds]
        values = [value for value, _ in found if not math.isnan(value)]
        pulls = np.nan_to_num(np.concatenate([pull for _, pull in found])) / max(len(values), 1)
        return float(np.mean(values)) if values else math.nan, pulls

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """Each figure that has a meaning for this outcome, by the names in ``TITLES``."""
        actual, predicted, units, (value, pulls) = (
            self.pooled("actual"),
            self.pooled("predicted"),
            self.units,
            self.influence,
        )
        if self.main == "concordance":
            found = {"concordance": metrics.linearized(value, pulls, units, 0, 1)}
            if self.folds[0].expected is not None:
                found["observed_expected"] = metrics.ratio(actual[:, 1], self.pooled("expected"), units)
        elif self.main == "r2":
            found = {
                "r2": metrics.linearized(value, pulls, units, high=1),
                "mae": metrics.mean(np.abs(actual - predicted), units, 0),
            }
            found |= metrics.line_figures("normal", predicted, actual, units)
            found |= (
                {"observed_expected": metrics.ratio(actual, predicted, units)} if actual.min() >= 0 else {}
            )
        else:
            sizes, proba = (
                [metrics.effective_size(units[actual == k]) for k in range(len(self.classes))],
                self.pooled("proba"),
            )
            found = self._figures(self.positive) | {
                "auc": (area := metrics.area_estimate(value, np.array(sizes)))
            }
            errors = np.square(proba - np.eye(len(self.classes))[actual]).sum(axis=1)
            found["brier"] = metrics.mean(errors / 2 if len(self.classes) == 2 else errors, units, 0)
            if self.positive is not None:
                is_own, chance = actual == self.positive, proba[:, self.positive].clip(1e-12, 1 - 1e-12)
                found |= metrics.line_figures("binomial", np.log(chance / (1 - chance)), is_own, units)
                found["observed_expected"], found["ks"] = (
                    metrics.ratio(is_own, chance, units),
                    metrics.ks(is_own, chance, units),
                )
                found["gini"] = Estimate(2 * area.value - 1, 2 * area.low - 1, 2 * area.high - 1)
                found["flagged"] = metrics.share(predicted == self.positive, units)
        return {name: found[name] for name in TITLES if name in found}

    @property
    def differences(self) -> dict[str, Estimate]:
        """The ``main`` figure less each baseline's, with an interval that pairs them row by row."""
        value, pulls = self.influence
        return {
            name: metrics.linearized(value - other.influence[0], pulls - other.influence[1], self.units)
            for name, other in self.baselines.items()
        }

    def _of_positive(self, what: str) -> tuple[Array, Array]:
        if self.positive is None:
            raise LadleError(f"{what} needs a positive class.")
        return self.pooled("actual") == self.positive, self.pooled("proba")[:, self.positive]

    def decision_curve(self, thresholds: Any = None) -> pd.DataFrame:
        """The net benefit of flagging from each chance, by the model or everybody (Vickers and Elkin, 2006)."""
        is_own, chance = self._of_positive("A decision curve")
        cuts = (
            np.linspace(0.01, min(max(np.quantile(chance, 0.99), 0.05), 0.9), 60)
            if thresholds is None
            else np.asarray(thresholds, float)
        )
        hits, alarms = (rows.sum() - np.sort(chance[rows]).searchsorted(cuts) for rows in (is_own, ~is_own))
        costs, rate = cuts / (1 - cuts), is_own.mean()
        curves = {"model": (hits - alarms * costs) / len(chance), "all": rate - (1 - rate) * costs}
        return pd.DataFrame(curves, pd.Index(cuts, name="threshold"))

    @cached_property
    def survival_bands(self) -> dict[str, Array]:
        """The times and events of the rows in up to four bands of score."""
        points = self.pooled("predicted")
        bands = banded([tally(points, np.ones(len(points)), points, points)], 4)
        return {
            " to ".join(dict.fromkeys(f"{end:.3g}" for end in b[:2])): self.pooled("actual")[
                (points >= b.low) & (points <= b.high)
            ]
            for b in bands
        }

    def plot_roc(self, ax: Any = None) -> Any:
        if self.main != "auc":
            raise LadleError("A ROC curve needs classes.")
        actual, proba = self.pooled("actual"), self.pooled("proba")
        shown = (
            k
            for k in (self.shown[:8] if self.positive is None else [self.positive])
            if 0 < (actual == k).mean() < 1
        )
        curves = {f"finding {plots.short(self.classes[k])}": (actual == k, proba[:, k]) for k in shown}
        return plots.roc(
            plots.axes(ax),
            curves,
            None if self.positive is None else (1 - self.specificity, self.sensitivity),
        )

    def plot_calibration(self, ax: Any = None) -> Any:
        """Observed against predicted or, for a time, Kaplan-Meier curves by band of score."""
        if self.main == "concordance":
            return plots.survival(plots.axes(ax), self.survival_bands)
        points = np.array(
            [(b.predicted, b.observed.value, b.observed.low, b.observed.high) for b in self.calibration]
        )
        return plots.calibration(plots.axes(ax), points, "chance" if self.main == "auc" else "value")

    def plot_decision_curve(self, ax: Any = None) -> Any:
        curve = self.decision_curve()
        return plots.decision(plots.axes(ax), curve)

    @property
    def accuracy(self) -> float:
        return self.metrics.get("accuracy", metrics.UNDEFINED).value

    @property
    def auc(self) -> float:
        return self.metrics.get("auc", metrics.UNDEFINED).value

    @property
    def sensitivity(self) -> float:
        return self.metrics.get("sensitivity", metrics.UNDEFINED).value

    @property
    def specificity(self) -> float:
        return self.metrics.get("specificity", metrics.UNDEFINED).value

    @property
    def by_class(self) -> dict[Label, dict[str, Estimate]]:
        """Each class's figures against the rest."""
        return {self.classes[k]: self._figures(k) for k in self.shown if self.main == "auc"}

    @cached_property
    def calibration(self) -> tuple[CalibrationBin, ...]:
        """Of the positive class's probability or, without one, of the predicted class's."""
        actual = self.pooled("actual")
        if self.main != "auc":
            return (
                ()
                if actual.ndim == 2
                else metrics.calibration(actual, self.pooled("predicted"), self.units, self.repeats)
            )
        about = self.pooled("predicted") if self.positive is None else np.full(len(actual), self.positive)
        proba = self.pooled("proba")[np.arange(len(actual)), about]
        return metrics.calibration(actual == about, proba, self.units, self.repeats)

    @property
    def uncovered(self) -> float | None:
        """How many rows no rule fired for, averaged over repeats."""
        counts = [fold.uncovered for fold in self.folds if fold.uncovered is not None]
        return sum(counts) / self.repeats if counts else None

    @cached_property
    def cuts(self) -> tuple[OperatingPoint, ...]:
        """The most specific cut for each of several sensitivities, under the fitted vote with two classes."""
        model, is_positive = self.folds[0].model, self.pooled("actual") == self.positive
        if (
            self.positive is None
            or model is None
            or not isinstance(model.link, Logit)
            or is_positive.all()
            or not is_positive.any()
        ):
            return ()
        logs, link = np.log2(self.pooled("proba").clip(1e-300)), model.link
        way = 1 if link.doubling > 0 else -1
        lead = way * np.round(
            link.origin + link.doubling * (logs[:, self.positive] - logs[:, 1 - self.positive])
        )
        found = {
            (point := OperatingPoint.reaching(share, lead, is_positive)).cut: point for share in SENSITIVITIES
        }
        if (chosen := self.chosen_cut) is not None:  # with the figures that are given for it everywhere else
            found[way * chosen] = OperatingPoint(way * chosen, self.sensitivity, self.specificity)
        return tuple(replace(found[cut], cut=way * cut) for cut in sorted(found, reverse=True))

    @property
    def chosen_cut(self) -> int | None:
        return self.model.link.threshold if self.model and isinstance(self.model.link, Logit) else None

    def cut_rows(self) -> list[list[str]]:
        is_scaled = bool(self.model and self.model.scale)
        rows = (
            [
                f"{p.cut:{'' if is_scaled else '+'}d}" + (" (chosen)" if p.cut == self.chosen_cut else ""),
                f"{p.sensitivity:.3f}",
                f"{p.specificity:.3f}",
            ]
            for p in self.cuts
        )
        return [["flag up to score" if is_scaled else "flag from score", "sensitivity", "specificity"], *rows]

    def cut_table(self) -> str:
        return _laid_out(
            f"Cuts to choose from with min_sensitivity or with_cut, by {self.basis}:", self.cut_rows()
        )

    def subgroup_rows(self) -> list[list[str]]:
        names = [
            n
            for n in (self.main, "flagged", "sensitivity", "specificity", "observed_expected")
            if n in self.metrics
        ]
        rows = (
            [
                word(level),
                f"{len(part.units) / part.repeats:,.0f}",
                *(str(part.metrics.get(n, "-")) for n in names),
            ]
            for level, part in self.subgroups.items()
        )
        return [[self.by or "subgroup", "rows", *map(TITLES.__getitem__, names)], *rows]

    def baseline_rows(self) -> list[list[str]]:
        names = [name for name in MAIN if name in self.metrics][:4]
        rows = [
            [
                name,
                *(f"{e.metrics[n].value:.3f}" for n in names),
                str(self.differences[name]) if e is not self else "",
            ]
            for name, e in {"Ladle": self, **self.baselines}.items()
        ]
        return (
            [["", *map(TITLES.__getitem__, names), f"Ladle's {TITLES[self.main]} less theirs"], *rows]
            if self.baselines
            else []
        )

    def figure_rows(self, names: Iterable[str]) -> list[list[str]]:
        return [
            ["", "figure (95% interval)"],
            *([TITLES[n], str(self.metrics[n])] for n in names if n in self.metrics),
        ]

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data, with None for those that are undefined."""

        def plain(figures: Mapping[str, Estimate]) -> dict[str, Any]:
            return {name: None if math.isnan(e.value) else asdict(e) for name, e in figures.items()}

        rules = self.model.rules if self.model else ()
        return {
            "basis": self.basis,
            "method": self.method,
            "classes": list(self.classes),
            "positive": None if self.positive is None else self.classes[self.positive],
            "metrics": plain(self.metrics),
            "by_class": [plain(self._figures(k)) for k in range(len(self.classes)) if self.main == "auc"],
            "confusion": self.confusion.tolist() if self.main == "auc" else None,
            "calibration": [asdict(b) for b in self.calibration],
            "cuts": [asdict(point) for point in self.cuts],
            "uncovered": self.uncovered,
            "stability": [{"rule": str(r), "recurs": s} for r, s in zip(rules, self.stability, strict=False)],
            "compare": {name: plain(other.metrics) for name, other in self.baselines.items()},
            "differences": plain(self.differences),
            "subgroups": {str(level): plain(part.metrics) for level, part in self.subgroups.items()},
        }

    def _opening(self) -> list[str]:
        positive = (
            [] if self.positive is None else [f"The positive class is {word(self.classes[self.positive])}."]
        )
        return [self.method, *positive]

    def _class_rows(self) -> list[list[str]]:
        rows = ([word(c), str(f["sensitivity"]), str(f["specificity"])] for c, f in self.by_class.items())
        return [["class", "sensitivity", "specificity"], *rows] if self.classes[2:] else []

    def summary(self) -> str:
        """The method and the main figures."""
        tables = (_laid_out("", rows) for rows in (self.figure_rows(MAIN), self._class_rows()))
        return "\n\n".join(filter(None, ["\n".join(self._opening()), *tables]))

    def confusion_rows(self) -> list[list[str]]:
        if self.main != "auc":
            return []
        names = [word(self.classes[k]) for k in self.shown]
        counts = (
            [f"{n:.1f}".removesuffix(".0") for n in row]
            for row in self.confusion[np.ix_(self.shown, self.shown)]
        )
        return [
            ["actual \\ predicted", *names],
            *([name, *row] for name, row in zip(names, counts, strict=True)),
        ]

    def _details(self) -> Iterator[tuple[str, list[list[str]]]]:
        yield "", self.confusion_rows()
        yield "", self.figure_rows(name for name in TITLES if name not in MAIN)
        bins = ([f"{b.predicted:,.3f}", str(b.observed), f"{b.rows:.0f}"] for b in self.calibration)
        yield "Calibration:", [["predicted", "observed", "rows"], *bins]
        yield f"Cuts to choose from with min_sensitivity or with_cut, by {self.basis}:", self.cut_rows()
        found = zip(self.model.rules if self.model else (), self.stability, strict=False)
        heading = "Folds that found each rule, or one that covers much the same rows:"
        yield (
            heading,
            [["", "folds", "rule"], *([rule.name, f"{share:.0%}", str(rule)] for rule, share in found)],
        )
        yield "By subgroup:", self.subgroup_rows()
        yield "On the same folds:", self.baseline_rows()

    def __str__(self) -> str:
        uncovered = "" if self.uncovered is None else f"No rule fired for {plural(self.uncovered, 'row')}."
        return "\n\n".join(filter(None, [self.summary(), *starmap(_laid_out, self._details()), uncovered]))

    def _repr_html_(self) -> str:
        parts = [("", self.figure_rows(MAIN)), ("", self._class_rows()), *self._details()]
        return html_text(self._opening()) + "".join(
            html_text([title]) + html_table(rows) for title, rows in parts if rows[1:]
        )


def _laid_out(title: str, rows: list[list[str]]) -> str:
    lines = grid([["", *row] for row in rows], "<" * (len(rows[0]) + 1)) if rows[1:] else []
    return "\n".join([title, *lines] if title and lines else lines)
