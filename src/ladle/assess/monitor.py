"""Whether new rows are like those that a model was trained on. It needs no labels and no training rows."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2

from ladle.assess.evaluate import score
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError, Note, excerpt, setting
from ladle.explain.unusual import count_unusual
from ladle.model.counting import band_keys
from ladle.model.model import RuleModel
from ladle.model.printing import band_name
from ladle.outcomes.bands import coarse
from ladle.outcomes.estimates import UNDEFINED, Z, title
from ladle.table.table import as_table
from ladle.text import grid, html_table, html_text, plural

# The chance of any false alert, which is shared among all the checks.
FALSE_ALERTS = 0.01
# However large the batch, a smaller stability index, or change in a share (Cohen's h), raises no alert.
LEAST_INDEX, LEAST_CHANGE = 0.1, 0.15
# A calibration alert needs a figure at least this far from its ideal, and at least this many labelled rows.
LEAST_MISCALIBRATION, FEWEST_OUTCOMES = 0.25, 50


@dataclass(frozen=True, eq=False)
class Monitoring:
    """How a batch of rows compares with a model's training rows.

    ``psi`` is the population stability index of the score, or NaN if the model does not know its training scores.
    ``bands``, ``rules`` and ``columns`` compare shares of rows. With labels there is an ``evaluation``.
    """

    rows: int
    psi: float
    bands: pd.DataFrame
    rules: pd.DataFrame
    columns: pd.DataFrame
    alerts: tuple[Note, ...]
    evaluation: Evaluation | None = None

    @property
    def lines(self) -> list[str]:
        unknown = "not known, since the model has no record of its scores"
        index = unknown if math.isnan(self.psi) else f"{self.psi:.3f}"
        alerts = [f"Alert: {alert}" for alert in self.alerts] or ["No alert."]
        return [f"{plural(self.rows, 'row')}. The stability index of the score is {index}.", *alerts]

    @property
    def tables(self) -> list[list[list[str]]]:
        """The tables as text, each with its heading as the first row."""
        return [_percentages(table) for table in (self.bands, self.rules, self.columns) if len(table)]

    def __str__(self) -> str:
        parts = [self.lines, *(grid(rows, "<".ljust(len(rows[0]), ">")) for rows in self.tables)]
        return "\n\n".join([*map("\n".join, parts), *([str(self.evaluation)] if self.evaluation else [])])

    def _repr_html_(self) -> str:
        return (
            html_text(self.lines)
            + "".join(map(html_table, self.tables))
            + (self.evaluation._repr_html_() if self.evaluation else "")
        )


def _percentages(table: pd.DataFrame) -> list[list[str]]:
    rows = ([str(name), *("-" if v != v else f"{v:.1%}" for v in row)] for name, *row in table.itertuples())
    return [[str(table.index.name), *table], *rows]


def monitor(model: Any, X: Any, y: Any = None) -> Monitoring:
    """Compare a batch with the model's record of its training rows. Alerts allow for the size of both."""
    model = getattr(model, "model_", model)
    if not isinstance(model, RuleModel):
        raise LadleError("monitor takes a RuleModel, or an estimator that has one.")
    table = as_table(X)
    values, n_rows = model.read(table)
    if not n_rows:
        raise LadleError("There are no rows to monitor.")
    trained, group = model.n_rows, model.history.group and table.index.get(model.history.group)
    share = (model.history.people or trained) / max(trained, 1)
    size = 1 / (1 / max(table[group].nunique() if group else n_rows * share, 1) + 1 / max(trained * share, 1))
    sure = _sureness(model)
    alerts: list[str] = []

    def differs(before: float, now: float) -> bool:
        pooled = (before * trained + now * n_rows) / (trained + n_rows)
        change = 2 * abs(math.asin(math.sqrt(now)) - math.asin(math.sqrt(before)))
        is_clear = size * (now - before) ** 2 > sure**2 * pooled * (1 - pooled)
        return is_clear and change > max(LEAST_CHANGE, sure / math.sqrt(size))

    bands, psi = coarse(model.bands), math.nan
    shares = pd.DataFrame(columns=["training", "now"])
    if bands:
        keys = band_keys(model, model.score(values, n_rows))
        edges = [(low.high + high.low) / 2 for low, high in pairwise(bands)]
        counts = np.array(
            [[band.rows for band in bands], np.bincount(np.searchsorted(edges, keys), minlength=len(bands))]
        )
        before, now = np.maximum(counts, 0.5) / counts.sum(axis=1, keepdims=True)
        psi = float((now - before) @ np.log(now / before))
        shares = pd.DataFrame(
            (counts.T / counts.sum(axis=1)), [band_name(model, band) for band in bands], shares.columns
        )
        if psi > LEAST_INDEX and psi * size > chi2.isf(FALSE_ALERTS / 3, max(len(bands) - 1, 1)):
            alerts.append(f"The scores have shifted: their stability index is {psi:.2f}.")

    firings, inverse = model.distinct_firings(values, n_rows)
    rules = {}
    for rule, now in zip(model.rules, np.bincount(inverse) @ firings / n_rows, strict=True):
        before = math.nan if rule.rows is None else min(rule.rows / trained, 1)
        rules[f"{rule.name} {rule.premise}"] = before, now
        if differs(before, now):
            alerts.append(f"{rule.name} fires for {now:.1%} of the rows, against {before:.1%} in training.")

    columns = {}
    for name, column in model.evaluator.columns.items():
        counts, profile = count_unusual(column, values[name, None]), column.profile
        _, gaps, unseen, _, _, far = counts / n_rows
        known = profile.gap_share is not None
        columns[name] = profile.gap_share if known else math.nan, gaps, unseen, far
        changes = {
            "blank": (profile.gap_share or 0, gaps),
            "an unseen category": (profile.unseen_share, unseen),
        }
        for what, (before, now) in (changes | {"far out of range": (0, far)}).items() if known else ():
            if differs(before, now) and (now > before or what == "blank"):
                alerts.append(
                    f"Column {excerpt(name)} is {what} in {now:.1%} of the rows, against {before:.1%} in training."
                )
        outside = counts[4] / counts[3] if profile.usual and counts[3] else 0
        if outside > 0.2 and differs(0.05, outside):
            alerts.append(
                f"Column {excerpt(name)} is outside its usual range in {outside:.0%} of its values. Check its unit."
            )

    found = Monitoring(
        n_rows,
        psi,
        shares.rename_axis("score"),
        pd.DataFrame(rules.values(), pd.Index([*rules], name="rule fires"), ["training", "now"]),
        pd.DataFrame(
            columns.values(),
            pd.Index([*columns], name="column"),
            ["blank in training", "blank", "unseen", "out of range"],
        ),
        tuple(Note("alert", text) for text in alerts),
    )
    return found if y is None else with_outcomes(found, model, table, y)


def with_outcomes(found: Monitoring, model: RuleModel, X: Any, y: Any) -> Monitoring:
    """``found`` with an evaluation and calibration alerts added, from the labelled rows of the batch."""
    evaluation, alerts = score(model, X, y), list(found.alerts)
    n_rows = len(evaluation.rows)
    is_checked = model.link.is_fitted and n_rows >= FEWEST_OUTCOMES
    for name, (ideal, unit) in model.outcome.ideals(evaluation.tested).items() if is_checked else ():
        figure = evaluation.metrics.get(name, UNDEFINED)
        # The model was fitted to a sample too, which adds to the error.
        error = (figure.high - figure.low) / (2 * Z) * math.sqrt(1 + n_rows / max(model.n_rows, 1))
        if abs(figure.value - ideal) > max(_sureness(model) * error, LEAST_MISCALIBRATION * unit):
            text = f"The model is no longer calibrated: its {title(name)} is {figure}. See {setting('recalibrated')}."
            alerts.append(Note("alert", text))
    return replace(found, alerts=tuple(alerts), evaluation=evaluation)


def _sureness(model: RuleModel) -> float:
    """How many standard errors a change must reach."""
    checks = 3 + len(model.rules) + 3 * len(model.evaluator.columns)
    return NormalDist().inv_cdf(1 - FALSE_ALERTS / checks / 2)
