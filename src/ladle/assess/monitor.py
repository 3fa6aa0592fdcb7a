"""Whether new rows are like those that a model was trained on. It needs no labels and no training rows."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri

from ladle.arrays import Array
from ladle.assess.evaluate import score
from ladle.assess.evaluation import Evaluation
from ladle.errors import Note, excerpt, require, setting
from ladle.explain.unusual import count_unusual
from ladle.model.counting import band_keys
from ladle.model.data import Population
from ladle.model.model import RuleModel
from ladle.model.printing import band_name
from ladle.outcomes.bands import coarse
from ladle.outcomes.estimates import UNDEFINED, Z, title
from ladle.table.cells import spell
from ladle.table.column import Column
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
    def tables(self) -> Iterator[list[list[str]]]:
        """The tables as text, each with its heading as the first row."""
        for table in filter(len, (self.bands, self.rules, self.columns)):
            shares = table.map("{:.1%}".format).mask(table.isna(), "-")
            yield [[table.index.name, *table], *map(list, shares.itertuples())]

    def __str__(self) -> str:
        parts = [self.lines, *(grid(rows, "<".ljust(len(rows[0]), ">")) for rows in self.tables)]
        return "\n\n".join([*map("\n".join, parts), *([str(self.evaluation)] if self.evaluation else [])])

    def _repr_html_(self) -> str:
        evaluation = self.evaluation._repr_html_() if self.evaluation else ""
        return html_text(self.lines) + "".join(map(html_table, self.tables)) + evaluation


@dataclass(frozen=True)
class _Sizes:
    """The rows of two samples, their ``effective`` size in people, and each check's ``chance`` of a false alert."""

    before: int
    now: int
    effective: float
    chance: float

    @classmethod
    def of(cls, model: RuleModel, before: int, now: int, people_now: int | None = None) -> Self:
        share = (model.history.people or model.n_rows) / max(model.n_rows, 1)
        effective = 1 / (1 / max(people_now or now * share, 1) + 1 / max(before * share, 1))
        checks = 3 + len(model.classes) + sum(1 + bool(rule.slope) for rule in model.rules)
        checks += sum(3 + len(column.profile.marks) for column in model.evaluator.columns.values())
        return cls(before, now, effective, FALSE_ALERTS / checks)

    @property
    def sure(self) -> float:
        """How many standard errors a change must reach."""
        return float(ndtri(1 - self.chance / 2))

    def sure_of_mean(self, errors: Array) -> float:
        """``sure`` for a mean of skewed errors, with the Cornish-Fisher term of a t statistic.

        A sample that misses the long tail has both a low mean and too small a standard error.
        """
        centred = np.nan_to_num(errors - errors.mean())
        skewness = abs(np.mean((centred / (centred.std() or 1)) ** 3))
        return float(self.sure + skewness * (2 * self.sure**2 + 1) / (6 * math.sqrt(self.effective)))

    def differ(self, before: float, now: float, least: float = LEAST_CHANGE) -> bool:
        """Whether two shares differ by more than chance, and by more than ``least`` in Cohen's h."""
        pooled = (before * self.before + now * self.now) / (self.before + self.now)
        change = 2 * abs(math.asin(math.sqrt(now)) - math.asin(math.sqrt(before)))
        is_clear = self.effective * (now - before) ** 2 > self.sure**2 * pooled * (1 - pooled)
        return is_clear and change > max(least, self.sure / math.sqrt(self.effective))


def monitor(model: Any, X: Any, y: Any = None) -> Monitoring:
    """Compare a batch with the model's record of its training rows. Alerts allow for the size of both.

    Parameters
    ----------
    model : RuleModel or fitted estimator
        The model in use.
    X : table
        The new rows.
    y : array or None
        Their outcomes, if known, to check the predictions too.

    Returns
    -------
    Monitoring
        It prints as a summary, and ``alerts`` has a sentence for each change.
    """
    model = getattr(model, "model_", model)
    require(isinstance(model, RuleModel), "monitor takes a RuleModel, or an estimator that has one.")
    values, n_rows = model.read(table := as_table(X))
    require(n_rows, "There are no rows to monitor.")
    known = _population(model)
    group = model.history.group and table.index.get(model.history.group)
    sizes = _Sizes.of(model, known.rows, n_rows, table[group].nunique() if group else None)
    then = "when recalibrated" if model.history.recalibrated_on else "in training"
    alerts: list[str] = []

    bands, psi = _bands(model, model.score(values, n_rows))
    if psi > LEAST_INDEX and psi * sizes.effective > chdtri(max(len(bands) - 1, 1), sizes.chance):
        alerts.append(f"The scores have shifted: their stability index is {psi:.2f}.")

    rules = {}
    for rule, levels in zip(model.rules, model.counted(values, n_rows).T, strict=True):
        before, level = known.rules.get(str(rule.premise), (math.nan, math.nan))
        now, mean = np.count_nonzero(levels) / n_rows, levels.mean()
        rules[f"{rule.name} {rule.premise}"] = before, now
        subject = f"{rule.name}, on {' and '.join(map(excerpt, rule.columns))},"
        if sizes.differ(before, now):
            alerts.append(f"{subject} fires for {now:.1%} of the rows, against {before:.1%} {then}.")
        # A level over its greatest value lies between 0 and 1, so it varies no more than a share does.
        elif rule.slope and sizes.differ(level / rule.steps, mean / rule.steps):
            alerts.append(f"{subject} counts {mean:.1f} steps on average, against {level:.1f} {then}.")

    columns = {}
    for name, column in model.evaluator.columns.items():
        column = replace(column, profile=known.profiles.get(name, column.profile))
        counts = count_unusual(column, values[name, None])
        _, gaps, unseen, _, _, far = counts / n_rows
        columns[name] = column.profile.gap_share, gaps, unseen, far
        alerts += _column_alerts(column, values[name, None], counts, sizes, then)

    by_rule = _frame(rules, "rule fires", "training", "now")
    by_column = _frame(columns, "column", "blank in training", "blank", "unseen", "out of range")
    found = Monitoring(n_rows, psi, bands, by_rule, by_column, tuple(Note("alert", text) for text in alerts))
    return found if y is None else with_outcomes(found, model, table, y)


def _frame(shares: Mapping[str, Any], heading: str, *columns: str) -> pd.DataFrame:
    return pd.DataFrame(shares.values(), pd.Index([*shares], name=heading), columns, float)


def _bands(model: RuleModel, scores: Array) -> tuple[pd.DataFrame, float]:
    """The share of rows in each band of scores, in training and now, and their stability index."""
    if not (bands := coarse(model.bands)):
        return _frame({}, "score", "training", "now"), math.nan
    places = np.searchsorted([(a.high + b.low) / 2 for a, b in pairwise(bands)], band_keys(model, scores))
    counts = np.array([[band.rows for band in bands], np.bincount(places, minlength=len(bands))])
    before, now = np.maximum(counts, 0.5) / counts.sum(axis=1, keepdims=True)
    names = pd.Index([band_name(model, band) for band in bands], name="score")
    shares = pd.DataFrame(counts.T / counts.sum(axis=1), names, ["training", "now"])
    return shares, float((now - before) @ np.log(now / before))


def _population(model: RuleModel) -> Population:
    """The rows that the model was last fitted or recalibrated on."""
    counted = (rule for rule in model.rules if rule.rows is not None)
    rules = {r.premise: (min((r.rows or 0) / model.n_rows, 1), model.level_of(r).mean) for r in counted}
    return model.history.recalibrated_on or Population(model.n_rows, rules, {})


def _column_alerts(column: Column, values: Array, counts: Array, sizes: _Sizes, then: str) -> Iterator[str]:
    profile, name = column.profile, excerpt(column.name)
    rows, gaps, unseen, measured, outside, far = counts.tolist()
    if profile.gap_share is not None:
        for what, before, now in (
            ("blank", profile.gap_share, gaps / rows),
            ("an unseen category", profile.unseen_share, unseen / rows),
            ("far out of range", 0, far / rows),
        ):
            if sizes.differ(before, now) and (now > before or what == "blank"):
                yield f"Column {name} is {what} in {now:.1%} of the rows, against {before:.1%} {then}."
    if not measured:
        return
    # What follows looks only at the numbers other than 0, which may be a small part of the rows.
    sizes = replace(sizes, effective=sizes.effective * measured / rows)
    if outside > 0.2 * measured and sizes.differ(0.05, outside / measured):
        yield f"Column {name} is outside its usual range in {outside / measured:.0%} of its values. Check its unit."
        return
    numbers = np.abs(values[np.abs(values) > 0])
    for mark, before in profile.marks if len(numbers) else ():
        if sizes.differ(before, now := float(np.mean(numbers <= mark))):
            size = " in size" if np.nanmin(values) < 0 else ""
            yield (
                f"Column {name} has {'smaller' if now > before else 'larger'} values. Apart from zeros, {now:.0%} are "
                f"{spell(mark)} or less{size}, against {before:.0%} {then}. Check whether its unit has changed."
            )
            return


def with_outcomes(found: Monitoring, model: RuleModel, X: Any, y: Any) -> Monitoring:
    """``found`` with an evaluation and alerts on the outcome added, from the labelled rows of the batch."""
    evaluation = score(model, X, y)
    alerts = _outcome_alerts(model, evaluation) if len(evaluation.rows) >= FEWEST_OUTCOMES else ()
    notes = (Note("alert", text) for text in alerts)
    return replace(found, alerts=(*found.alerts, *notes), evaluation=evaluation)


def _outcome_alerts(model: RuleModel, evaluation: Evaluation) -> Iterator[str]:
    rows, n_rows = evaluation.tested, len(evaluation.rows)
    sizes = _Sizes.of(model, _population(model).rows, n_rows)
    ideals = model.outcome.ideals(rows) if model.link.is_fitted else {}
    if model.history.class_weighted:
        # Class weights move the chances away from real rates on purpose. With two classes they leave the slope.
        kept = [] if model.positive is None else ["calibration_slope"]
        ideals = {name: ideal for name, ideal in ideals.items() if name in kept}
    sure = sizes.sure_of_mean(rows.observed - rows.expected)
    for name, (ideal, unit) in ideals.items():
        figure = evaluation.metrics.get(name, UNDEFINED)
        # The model was fitted to a sample too, which adds to the error.
        error = (figure.high - figure.low) / (2 * Z) * math.sqrt(1 + n_rows / max(sizes.before, 1))
        if abs(figure.value - ideal) > max(sure * error, LEAST_MISCALIBRATION * unit):
            yield f"The model is no longer calibrated: its {title(name)} is {figure}. See {setting('recalibrated')}."
    if "observed_expected" in ideals and "observed_expected" in evaluation.metrics:
        return
    # No figure checks the level of the chances, so each class's share is compared with its share in training.
    for k in range(len(model.classes)) if model.n_rows else ():
        before, now = model.label_rows[k] / model.n_rows, float(np.mean(rows.actual == k))
        is_large = abs(now - before) > LEAST_MISCALIBRATION * min(before, 1 - before)
        if model.positive in (None, k) and is_large and sizes.differ(before, now, least=0):
            yield (
                f"The outcome has shifted: {excerpt(model.target)} is {excerpt(model.classes[k])} in {now:.1%} of "
                f"the rows, against {before:.1%} in training."
            )
