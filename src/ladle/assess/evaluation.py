"""``Evaluation``: its figures as tables, text and plots."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, astuple
from itertools import starmap
from typing import Any

import pandas as pd
from sklearn.metrics import roc_curve

from ladle.assess.figures import Figures
from ladle.assess.plots import GUIDE, new_figure, short
from ladle.errors import Note, require, setting
from ladle.outcomes.estimates import UNDEFINED, Estimate, title
from ladle.rules.words import word
from ladle.text import grid, html_table, html_text, plural

# A table of text, whose first row is its heading.
Rows = list[list[str]]


class Evaluation(Figures):
    """What ``evaluate`` found. ``method`` says in words which rows the figures come from.

    ``people`` has each row's person, if some have several rows. Intervals count a person once, however many rows
    or repeats they have. ``stability`` gives, for each rule of ``model``, the share of folds that found it or one
    that covers much the same rows.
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
        """Draw the ROC curve on the Matplotlib axes ``ax``, or on new ones, and return the axes."""
        require(self.classes, "A ROC curve needs classes.")
        ax, rows, weight = ax or new_figure().subplots(), self.tested, self.units.weight
        for k in self.shown[:8] if self.positive is None else [self.positive]:
            if 0 < (is_own := rows.actual == k).mean() < 1:
                alarms, hits, _ = roc_curve(is_own, rows.proba[:, k].round(4), sample_weight=weight)
                ax.plot(alarms, hits, label=f"finding {short(self.classes[k])}")
        if self.positive is not None:
            ax.plot(1 - self.specificity, self.sensitivity, "o", color="#b35900", label="the chosen cut")
        ax.plot([0, 1], [0, 1], **GUIDE, label="guessing")
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="1 - specificity", ylabel="sensitivity")
        ax.legend(loc="lower right", fontsize=8.5)
        return ax

    def plot_calibration(self, ax: Any = None) -> Any:
        """Draw observed against predicted or, for a time, curves by band of score. ``ax`` is as in ``plot_roc``."""
        self.outcome.plot_calibration(ax := ax or new_figure().subplots(), self.tested, self.calibration)
        return ax

    def plot_decision_curve(self, ax: Any = None) -> Any:
        """Draw the ``decision_curve``. ``ax`` is as in ``plot_roc``."""
        curves, ax = self.decision_curve(), ax or new_figure().subplots()
        ax.plot(curves.index, curves["model"], label="flag by the model")
        for name in curves.columns[2:]:
            ax.plot(curves.index, curves[name], label=f"flag by {short(name)}", linestyle="-.")
        ax.plot(curves.index, curves["all"], label="flag everybody", linestyle="--")
        ax.axhline(0, **GUIDE, label="flag nobody")
        top = max(curves.to_numpy().max(), 0.01)
        ax.set(xlabel="chance at which acting pays", ylabel="net benefit", ylim=(-0.15 * top, 1.1 * top))
        ax.legend(loc="best", fontsize=8.5)
        return ax

    def cut_rows(self) -> Rows:
        is_scaled = self.model and self.model.outcome.lender
        rows = [["flag up to score" if is_scaled else "flag from score", *self.cuts]]
        for cut, *shares in self.cuts.itertuples():
            name = (f"{cut}" if is_scaled else f"{cut:+}") + (" (chosen)" if cut == self.chosen_cut else "")
            rows.append([name, *(f"{share:.3f}" for share in shares)])
        return rows

    def _cut_section(self) -> tuple[str, Rows]:
        ways = f"{setting('min_sensitivity')} or {setting('with_cut')}"
        return Note("cut", f"Cuts to choose from with {ways}, by {self.basis}:"), self.cut_rows()

    def cut_table(self) -> str:
        return _laid_out(*self._cut_section())

    def rule_rows(self) -> Rows:
        ratio, multiplies = self.outcome.ratio_name, self.outcome.multiplies
        rows = [["", "rule", "rows", "card", ratio if multiplies else "fitted again", ratio, "verdict"]]
        for c in self.rule_checks:
            figures = f"{c.rows:,.0f}", f"{c.card:,.12g}", str(c.refitted), str(c.ratio)
            rows.append([c.name, c.rule, *figures, c.verdict])
        # A factor is its own ratio, and an amount has none.
        return rows if ratio and not multiplies else [[*row[:5], row[6]] for row in rows]

    def fairness_rows(self) -> Rows:
        best = word(self.most_favoured)
        rows = [[self.by or "subgroup", "share flagged", f"ratio to {best}", f"not flagged, ratio to {best}"]]
        for level, figures in self.fairness.items():
            share, *ratios = map(str, figures.values())
            rows.append([word(level), share, *(["1", "1"] if level == self.most_favoured else ratios)])
        return rows

    def subgroup_rows(self) -> Rows:
        return self._part_rows(self.by or "subgroup", self.subgroups)

    def period_rows(self) -> Rows:
        return self._part_rows("period", self.periods, str)

    def _part_rows(self, heading: str, parts: Mapping[Any, Figures], say: Callable[..., str] = word) -> Rows:
        wanted = self.main, "flagged", "sensitivity", "specificity", "observed_expected"
        names = [name for name in wanted if name in self.metrics]
        rows = [[heading, "rows", *map(title, names)]]
        for level, part in parts.items():
            size = f"{part.units.total / part.repeats:,.0f}"
            rows.append([say(level), size, *(str(part.metrics.get(name, "-")) for name in names)])
        return rows

    def baseline_rows(self) -> Rows:
        names = [*self.leading][:4]

        def row(name: str, found: Figures, difference: object = "") -> list[str]:
            values = (found.leading.get(figure, UNDEFINED).value for figure in names)
            return [name, *(f"{value:.3f}".replace("nan", "-") for value in values), str(difference)]

        rows = [["", *map(title, names), f"Ladle's {title(self.main)} less theirs"], row("Ladle", self)]
        for name, difference in self.differences.items():
            rows.append(row(name, self.baselines[name], difference))
            if (ours := self.beside(self.baselines[name])) is not self:
                rows.append(row(f"Ladle, where {name} is given", ours))
        return rows if self.baselines else []

    @property
    def score_notes(self) -> list[str]:
        """How each of the ``scores_in_use`` was read."""
        return [self.baselines[name].method for name in self.scores_in_use]

    def further_rows(self, shown: Collection[str]) -> Rows:
        """The figures other than those already ``shown``."""
        return _figure_rows({name: figure for name, figure in self.metrics.items() if name not in shown})

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data, with None for those that are undefined."""

        def plain(figures: Mapping[str, Estimate]) -> dict[str, Any]:
            return {name: None if math.isnan(e.value) else asdict(e) for name, e in figures.items()}

        found = zip(self.model.rules if self.model else (), self.stability, strict=False)
        checks = [asdict(c) | plain({"refitted": c.refitted, "ratio": c.ratio}) for c in self.rule_checks]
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
            "cuts": self.cuts.reset_index().to_dict("records"),
            "uncovered": self.uncovered,
            "stability": [{"rule": str(rule), "recurs": share} for rule, share in found],
            "compare": {name: plain(other.metrics) for name, other in self.baselines.items()},
            "differences": plain(self.differences),
            "subgroups": {str(level): plain(part.metrics) for level, part in self.subgroups.items()},
            "score_notes": self.score_notes,
            "fairness": {str(level): plain(own) for level, own in self.fairness.items()},
            "periods": {name: plain(part.metrics) for name, part in self.periods.items()},
            "rules": checks,
        }

    def _opening(self) -> list[str]:
        positive = f"The positive class is {word(self.outcome.positive_label)}."
        return [self.method] if self.positive is None else [self.method, positive]

    def _main_sections(self) -> Iterator[tuple[str, Rows]]:
        yield "", _figure_rows(self.leading)
        if self.classes[2:]:
            rows = ([word(c), str(f["sensitivity"]), str(f["specificity"])] for c, f in self.by_class.items())
            yield "", [["class", "sensitivity", "specificity"], *rows]

    def _sections(self) -> Iterator[tuple[str, Rows]]:
        """Each table, with its heading."""
        yield from self._main_sections()
        names = [word(self.classes[k]) for k in self.shown]
        counts = ([f"{n:.1f}".removesuffix(".0") for n in self.confusion[k, self.shown]] for k in self.shown)
        rows = ([name, *row] for name, row in zip(names, counts, strict=True))
        yield "", [["actual \\ predicted", *names], *rows]
        yield "", self.further_rows(self.leading)
        bins = ([f"{b.predicted:,.3f}", str(b.observed), f"{b.rows:.0f}"] for b in self.calibration)
        yield "Calibration:", [["predicted", "observed", "rows"], *bins]
        yield self._cut_section()
        found = zip(self.model.rules if self.model else (), self.stability, strict=False)
        shares = ([rule.name, f"{share:.0%}", str(rule)] for rule, share in found)
        heading = "Folds that found each rule, or one that covers much the same rows:"
        yield heading, [["", "folds", "rule"], *shares]
        yield "By subgroup:", self.subgroup_rows()
        yield "Against the subgroup that is flagged least:", self.fairness_rows()
        yield "By period:", self.period_rows()
        yield "Each rule's points, fitted again on these rows:", self.rule_rows()
        same = "On the same folds:" if self.basis == "cross-validation" else "On the same rows:"
        yield "\n".join([*self.score_notes, same]), self.baseline_rows()

    def _text(self, sections: Iterator[tuple[str, Rows]]) -> str:
        return "\n\n".join(filter(None, ["\n".join(self._opening()), *starmap(_laid_out, sections)]))

    def summary(self) -> str:
        """The method and the main figures."""
        return self._text(self._main_sections())

    def __str__(self) -> str:
        ending = "" if self.uncovered is None else f"\n\nNo rule fired for {plural(self.uncovered, 'row')}."
        return self._text(self._sections()) + ending

    def _repr_html_(self) -> str:
        tables = (html_text([heading]) + html_table(rows) for heading, rows in self._sections() if rows[1:])
        return html_text(self._opening()) + "".join(tables)


def _figure_rows(figures: Mapping[str, Estimate]) -> Rows:
    return [["", "figure (95% interval)"], *([title(name), str(figure)] for name, figure in figures.items())]


def _laid_out(heading: str, rows: Rows) -> str:
    lines = grid([["", *row] for row in rows], "<" * (len(rows[0]) + 1)) if rows[1:] else []
    return "\n".join([heading, *lines] if heading and lines else lines)
