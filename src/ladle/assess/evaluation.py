"""``Evaluation``: predictions on test rows, and the figures that follow from them."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ladle.arrays import Array
from ladle.assess import metrics
from ladle.assess.metrics import CalibrationBin, Estimate
from ladle.model.cut import OperatingPoint
from ladle.model.figures import mean_auc
from ladle.model.links import POINTS_TO_DOUBLE, Logit
from ladle.model.model import RuleModel
from ladle.model.words import word
from ladle.table.labels import Label
from ladle.text import grid, plural

Basis = Literal["cross-validation", "new rows", "training rows"]
SENSITIVITIES = (0.5, 0.7, 0.8, 0.9, 0.95)
TITLES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
}


@dataclass(frozen=True)
class Fold:
    """One model's answers on rows it is tested on. Classes are indices into ``Evaluation.classes``."""

    rows: Array
    actual: Array
    predicted: Array
    proba: Array
    model: RuleModel | None = None
    uncovered: int | None = None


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

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        """Accuracy and AUC and, where there is a positive class, sensitivity, specificity, PPV and NPV."""
        # Folds have different models, whose scores cannot be ranked together.
        areas = [a for fold in self.folds if not math.isnan(a := mean_auc(fold.actual, fold.proba))]
        area = float(np.mean(areas)) if areas else math.nan
        sizes = [
            metrics.effective_size(self.units[self.pooled("actual") == k]) for k in range(len(self.classes))
        ]
        found = self._figures(self.positive) | {"auc": metrics.area_estimate(area, np.array(sizes))}
        return {name: found[name] for name in TITLES if name in found}

    @property
    def accuracy(self) -> float:
        return self.metrics["accuracy"].value

    @property
    def auc(self) -> float:
        return self.metrics["auc"].value

    @property
    def sensitivity(self) -> float:
        return self.metrics.get("sensitivity", metrics.UNDEFINED).value

    @property
    def specificity(self) -> float:
        return self.metrics.get("specificity", metrics.UNDEFINED).value

    @property
    def by_class(self) -> dict[Label, dict[str, Estimate]]:
        """Each class's figures against the rest."""
        return {self.classes[k]: self._figures(k) for k in self.shown}

    @cached_property
    def calibration(self) -> tuple[CalibrationBin, ...]:
        """Of the positive class's probability or, without one, of the predicted class's."""
        actual = self.pooled("actual")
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
        points = POINTS_TO_DOUBLE * np.log2(self.pooled("proba").clip(1e-300))
        lead = np.round(points[:, self.positive] - points[:, 1 - self.positive])
        return tuple(
            dict.fromkeys(OperatingPoint.reaching(share, lead, is_positive) for share in SENSITIVITIES)
        )

    def cut_table(self) -> str:
        rows = [
            ["", f"{point.cut:+d}", f"{point.sensitivity:.3f}", f"{point.specificity:.3f}"]
            for point in self.cuts
        ]
        heading = f"Cuts to choose from with min_sensitivity, by {self.basis}:"
        return (
            "\n".join(
                [heading, *grid([["", "flag from score", "sensitivity", "specificity"], *rows], "<>>>")]
            )
            if rows
            else ""
        )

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
            "by_class": [plain(self._figures(k)) for k in range(len(self.classes))],
            "confusion": self.confusion.tolist(),
            "calibration": [asdict(b) for b in self.calibration],
            "cuts": [asdict(point) for point in self.cuts],
            "uncovered": self.uncovered,
            "stability": [{"rule": str(r), "recurs": s} for r, s in zip(rules, self.stability, strict=False)],
            "compare": {name: plain(other.metrics) for name, other in self.baselines.items()},
        }

    def summary(self) -> str:
        """The method and the main figures."""
        lines = [self.method]
        if self.positive is not None:
            lines.append(f"The positive class is {word(self.classes[self.positive])}.")
        rows = [["", TITLES[name], str(figure)] for name, figure in self.metrics.items()]
        lines += ["", *grid([["", "", "figure (95% interval)"], *rows], "<<<")]
        if len(self.classes) > 2:
            rows = [
                ["", word(c), str(f["sensitivity"]), str(f["specificity"])] for c, f in self.by_class.items()
            ]
            lines += ["", *grid([["", "class", "sensitivity", "specificity"], *rows], "<<<<")]
        return "\n".join(lines)

    def __str__(self) -> str:
        names = [word(self.classes[k]) for k in self.shown]
        counts = [
            ["", name, *(f"{n:.1f}".removesuffix(".0") for n in row)]
            for name, row in zip(names, self.confusion[np.ix_(self.shown, self.shown)], strict=True)
        ]
        bins = [["", f"{b.predicted:.3f}", str(b.observed), f"{b.rows:.0f}"] for b in self.calibration]
        parts = [
            [self.summary()],
            grid([["", "actual \\ predicted", *names], *counts], "<<" + ">" * len(names)),
            ["Calibration:", *grid([["", "predicted", "observed", "rows"], *bins], "<><>")],
        ]
        if self.cuts:
            parts.append([self.cut_table()])
        if self.uncovered is not None:
            parts.append([f"No rule fired for {plural(self.uncovered, 'row')}."])
        if self.model and self.stability:
            rows = [
                ["", r.name, f"{s:.0%}", str(r)]
                for r, s in zip(self.model.rules, self.stability, strict=True)
            ]
            parts.append(
                ["Folds that found each rule, or one that covers much the same rows:", *grid(rows, "<<><")]
            )
        if self.baselines:
            shown = [name for name in TITLES if name in self.metrics][:4]
            everyone = {"Ladle": self, **self.baselines}
            rows = [["", name, *(f"{e.metrics[m].value:.3f}" for m in shown)] for name, e in everyone.items()]
            parts.append(
                [
                    "On the same folds:",
                    *grid([["", "", *(TITLES[m] for m in shown)], *rows], "<<" + ">" * len(shown)),
                ]
            )
        return "\n\n".join("\n".join(lines) for lines in parts)
