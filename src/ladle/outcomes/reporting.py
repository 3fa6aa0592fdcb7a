"""``Reporting``: the charts and the sentences in which a report presents an outcome's figures."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.numerals import grouped
from ladle.outcomes.estimates import CalibrationBin, Estimate, Tested, in_100
from ladle.outcomes.units import Units
from ladle.rules.link import Link


class Reporting(Link):
    """A base of ``Outcome``, whose defaults suit one number for each row. Each outcome overrides what differs."""

    # The report's charts beside that of calibration.
    charts: ClassVar[tuple[str, ...]] = ()
    # What ``doubling`` points double, such as "the odds".
    doubled: ClassVar[str] = ""

    @property
    def points_hint(self) -> str:
        many = "about that many" if self.doubling % 1 else "that many"
        hint = f"{self.doubling:g} points double {self.doubled}, and a blank gives {many}."
        return hint if self.doubled else ""

    def rate(self, value: float) -> str:
        """An observed or expected mean, as text. With whole points it is a share."""
        return f"{value:.1%}" if self.is_whole else grouped(value, digits=4)

    @property
    def ratio_name(self) -> str:
        """What a rule multiplies, as in "odds ratio". It is empty if rules add."""
        return ""

    @property
    def calibration_caption(self) -> tuple[str, str]:
        """The title and the caption of the calibration chart."""
        return "Calibration", "Near the dotted line, a prediction can be taken at its word."

    def plot_calibration(self, ax: Any, rows: Tested, bins: Sequence[CalibrationBin]) -> None:
        points = np.array([(b.predicted, b.observed.value, b.observed.low, b.observed.high) for b in bins])
        predicted, observed, low, high = points.T
        bars = np.abs([observed - low, high - observed])
        ax.errorbar(
            predicted, observed, bars, fmt="o-", markersize=4, linewidth=1, label="observed, 95% interval"
        )
        ends = [np.nanmin(points), np.nanmax(points)]
        ax.plot(ends, ends, color="#999", linestyle=":", linewidth=1, label="perfect")
        ax.set(xlabel="predicted", ylabel="observed")
        ax.legend(loc="upper left", fontsize=8.5)

    def headline_figures(self, names: list[str], rows: Tested) -> list[str]:
        """The names of the leading figures that the report should open with."""
        return names

    def findings(self, subject: str, figures: Mapping[str, Estimate], rows: Tested) -> list[str]:
        """The figures in words that need no statistics. ``subject`` starts the first sentence."""
        return [f"{subject} explained {in_100(figures['r2'], '% of the variation')}."]

    def studied(self, actual: Array, units: Units) -> str:
        """The end of the report's sentence on who was studied, after the number of rows."""
        return "."

    def cohorts(self, actual: Array) -> dict[str, Array]:
        """The groups of rows that the report describes side by side."""
        return {"All": np.ones(len(actual), bool)}

    def tables(self, rows: Tested, repeats: float) -> dict[str, list[list[str]]]:
        """Further tables for the report, by title."""
        return {}
