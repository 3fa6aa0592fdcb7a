"""``Evaluation``: its figures as tables, text and plots."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, astuple
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from ladle.assess import plots
from ladle.assess.figures import Figures
from ladle.errors import Note, require, setting
from ladle.outcomes.estimates import UNDEFINED, Estimate, title
from ladle.rules.words import word
from ladle.text import grid, html_table, html_text, plural


class Evaluation(Figures):
    """What ``evaluate`` found. ``method`` says in words which rows the figures come from.

    ``people`` has each row's person, if some have several rows. Intervals count a person once, however many rows
    or repeats they have. ``stability`` gives, for each rule of ``model``, the share of
    folds that found it or one that covers much the same rows.
    """

    @property
    def rules(self) -> pd.DataFrame:
        """Each rule's points on the card and fitted again, with 95% intervals, its ratio and a verdict.

        It is empty unless a model with one fitted score was tested on rows that it has not seen.
        """
        rows = [
            (c.name, c.rule, c.rows, c.card, *astuple(c.refitted), *astuple(c.ratio), c.verdict)
            for c in self.rule_checks
        ]
        figures = ["card", "points", "low", "high", "ratio", "ratio_low", "ratio_high"]
        return pd.DataFrame(rows, columns=["name", "rule", "rows", *figures, "verdict"]).set_index("name")

    def plot_roc(self, ax: Any = None) -> Any:
        require(self.classes, "A ROC curve needs classes.")
        actual, proba = self.tested.actual, self.tested.proba
        classes = self.shown[:8] if self.positive is None else [self.positive]
        shown = (k for k in classes if 0 < (actual == k).mean() < 1)
        curves = {f"finding {plots.short(self.classes[k])}": (actual == k, proba[:, k]) for k in shown}
        point = None if self.positive is None else (1 - self.specificity, self.sensitivity)
        return plots.roc(plots.axes(ax), curves, self.units.weight, point)

    def plot_calibration(self, ax: Any = None) -> Any:
        """Observed against predicted or, for a time, Kaplan-Meier curves by band of score."""
        self.outcome.plot_calibration(ax := plots.axes(ax), self.tested, self.calibration)
        return ax

    def plot_decision_curve(self, ax: Any = None) -> Any:
        curve = self.decision_curve()
        return plots.decision(plots.axes(ax), curve)

    def cut_rows(self) -> list[list[str]]:
        is_scaled = bool(self.model and self.model.outcome.lender)
        rows = (
            [
                f"{p.cut:{'' if is_scaled else '+'}d}" + (" (chosen)" if p.cut == self.chosen_cut else ""),
                f"{p.sensitivity:.3f}",
                f"{p.specificity:.3f}",
            ]
            for p in self.cuts
        )
        return [["flag up to score" if is_scaled else "flag from score", "sensitivity", "specificity"], *rows]

    @property
    def _cut_title(self) -> str:
        ways = f"{setting('min_sensitivity')} or {setting('with_cut')}"
        return Note("cut", f"Cuts to choose from with {ways}, by {self.basis}:")

    def cut_table(self) -> str:
        return _laid_out(self._cut_title, self.cut_rows())

    def rule_rows(self) -> list[list[str]]:
        ratio = [] if self.outcome.multiplies or not self.outcome.ratio_name else [self.outcome.ratio_name]
        refitted = self.outcome.ratio_name if self.outcome.multiplies else "fitted again"
        rows = (
            [
                c.name,
                c.rule,
                f"{c.rows:,.0f}",
                f"{c.card:,.12g}",
                str(c.refitted),
                *(str(c.ratio) for _ in ratio),
                c.verdict,
            ]
            for c in self.rule_checks
        )
        return [["", "rule", "rows", "card", refitted, *ratio, "verdict"], *rows]

    def fairness_rows(self) -> list[list[str]]:
        best = word(self.most_favoured)
        rows = (
            [word(level), str(own["flagged"])]
            + [
                "1" if level == self.most_favoured else str(own[n])
                for n in ("flagged_ratio", "cleared_ratio")
            ]
            for level, own in self.fairness.items()
        )
        return [
            [self.by or "subgroup", "share flagged", f"ratio to {best}", f"not flagged, ratio to {best}"],
            *rows,
        ]

    def subgroup_rows(self) -> list[list[str]]:
        return self._part_rows(self.by or "subgroup", self.subgroups)

    def period_rows(self) -> list[list[str]]:
        return self._part_rows("period", self.periods, str)

    def _part_rows(
        self, heading: str, parts: Mapping[Any, Figures], say: Callable[[Any], str] = word
    ) -> list[list[str]]:
        wanted = self.main, "flagged", "sensitivity", "specificity", "observed_expected"
        names = [name for name in wanted if name in self.metrics]
        rows = (
            [
                say(level),
                f"{part.units.total / part.repeats:,.0f}",
                *(str(part.metrics.get(n, "-")) for n in names),
            ]
            for level, part in parts.items()
        )
        return [[heading, "rows", *map(title, names)], *rows]

    def baseline_rows(self) -> list[list[str]]:
        names = [*self.leading][:4]
        tested: list[tuple[str, Figures]] = [("Ladle", self)]
        differences = {id(self.baselines[name]): str(own) for name, own in self.differences.items()}
        for name, other in self.baselines.items():
            tested.append((name, other))
            if (ours := self.beside(other)) is not self:
                tested.append((f"Ladle, where {name} is given", ours))
        rows = [
            [
                name,
                *(f"{e.metrics.get(n, UNDEFINED).value:.3f}".replace("nan", "-") for n in names),
                differences.get(id(e), ""),
            ]
            for name, e in tested
        ]
        heading = ["", *map(title, names), f"Ladle's {title(self.main)} less theirs"]
        return [heading, *rows] if self.baselines else []

    @property
    def score_notes(self) -> list[str]:
        """How each of the ``scores_in_use`` was read."""
        return [self.baselines[name].method for name in self.scores_in_use]

    def figure_rows(self, names: Iterable[str]) -> list[list[str]]:
        return [
            ["", "figure (95% interval)"],
            *([title(n), str(self.metrics[n])] for n in names if n in self.metrics),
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
            "positive": self.outcome.positive_label,
            "metrics": plain(self.metrics),
            "ungrouped": self.ungrouped and plain({self.main: self.ungrouped}),
            "by_class": [plain(self.by_class[label]) for label in self.classes],
            "confusion": self.confusion.tolist() if self.classes else None,
            "calibration": [asdict(b) for b in self.calibration],
            "cuts": [asdict(point) for point in self.cuts],
            "uncovered": self.uncovered,
            "stability": [{"rule": str(r), "recurs": s} for r, s in zip(rules, self.stability, strict=False)],
            "compare": {name: plain(other.metrics) for name, other in self.baselines.items()},
            "differences": plain(self.differences),
            "subgroups": {str(level): plain(part.metrics) for level, part in self.subgroups.items()},
            "score_notes": self.score_notes,
            "fairness": {str(level): plain(own) for level, own in self.fairness.items()},
            "periods": {name: plain(part.metrics) for name, part in self.periods.items()},
            "rules": [
                asdict(c) | plain({"refitted": c.refitted, "ratio": c.ratio}) for c in self.rule_checks
            ],
        }

    def _opening(self) -> list[str]:
        if self.positive is None:
            return [self.method]
        return [self.method, f"The positive class is {word(self.outcome.positive_label)}."]

    def _class_rows(self) -> list[list[str]]:
        rows = ([word(c), str(f["sensitivity"]), str(f["specificity"])] for c, f in self.by_class.items())
        return [["class", "sensitivity", "specificity"], *rows] if self.classes[2:] else []

    def summary(self) -> str:
        """The method and the main figures."""
        tables = (_laid_out("", rows) for rows in (self.figure_rows(self.leading), self._class_rows()))
        return "\n\n".join(filter(None, ["\n".join(self._opening()), *tables]))

    def confusion_rows(self) -> list[list[str]]:
        names = [word(self.classes[k]) for k in self.shown]
        table = self.confusion[np.ix_(self.shown, self.shown)]
        counts = ([f"{n:.1f}".removesuffix(".0") for n in row] for row in table)
        rows = ([name, *row] for name, row in zip(names, counts, strict=True))
        return [["actual \\ predicted", *names], *rows]

    def _details(self) -> Iterator[tuple[str, list[list[str]]]]:
        yield "", self.confusion_rows()
        yield "", self.figure_rows(name for name in self.metrics if name not in self.leading)
        bins = ([f"{b.predicted:,.3f}", str(b.observed), f"{b.rows:.0f}"] for b in self.calibration)
        yield "Calibration:", [["predicted", "observed", "rows"], *bins]
        yield self._cut_title, self.cut_rows()
        found = zip(self.model.rules if self.model else (), self.stability, strict=False)
        shares = ([rule.name, f"{share:.0%}", str(rule)] for rule, share in found)
        heading = "Folds that found each rule, or one that covers much the same rows:"
        yield heading, [["", "folds", "rule"], *shares]
        yield "By subgroup:", self.subgroup_rows()
        yield "Against the subgroup that is flagged least:", self.fairness_rows()
        yield "By period:", self.period_rows()
        yield "Each rule's points, fitted again on these rows:", self.rule_rows()
        same = "On the same folds:" if self.design else "On the same rows:"
        yield "\n".join([*self.score_notes, same]), self.baseline_rows()

    def __str__(self) -> str:
        uncovered = "" if self.uncovered is None else f"No rule fired for {plural(self.uncovered, 'row')}."
        return "\n\n".join(filter(None, [self.summary(), *starmap(_laid_out, self._details()), uncovered]))

    def _repr_html_(self) -> str:
        parts = [("", self.figure_rows(self.leading)), ("", self._class_rows()), *self._details()]
        return html_text(self._opening()) + "".join(
            html_text([heading]) + html_table(rows) for heading, rows in parts if rows[1:]
        )


def _laid_out(heading: str, rows: list[list[str]]) -> str:
    lines = grid([["", *row] for row in rows], "<" * (len(rows[0]) + 1)) if rows[1:] else []
    return "\n".join([heading, *lines] if heading and lines else lines)
