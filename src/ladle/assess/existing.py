"""A score that is already in use, judged on the rows that the model was tested on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.assess.crossval import last_step
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError, excerpt, setting
from ladle.limits import MIN_PEOPLE
from ladle.outcomes.effects import fitted_line
from ladle.outcomes.estimates import Tested
from ladle.outcomes.outcome import Target
from ladle.rules.words import word
from ladle.table.cells import read_numbers, refuse_cell
from ladle.table.kinds import listed
from ladle.table.table import Table
from ladle.text import plural


def split_compare(compare: Any, table: Table) -> tuple[dict[str | None, Any], dict[str, Array]]:
    """The learners in ``compare`` by name, with None for the familiar ones, and the values of the columns it names."""
    if isinstance(compare, bool | np.bool_ | None):
        return {None: True} if compare else {}, {}
    if isinstance(compare, Mapping):
        named: dict[Any, Any] = {str(name): other for name, other in compare.items()}
    else:
        others = [compare] if hasattr(compare, "fit") else listed(compare)
        named = {other: other for other in others if isinstance(other, str)}
        named |= {None: True} if any(other is True for other in others) else {}
        others = [other for other in others if not isinstance(other, str) and other is not True]
        names = [type(last_step(other)[0]).__name__ for other in others]
        for number, (name, other) in enumerate(zip(names, others, strict=True), 1):
            named[name if names.count(name) == 1 else f"{name} {number}"] = other
    scores = {name: _read(table, other) for name, other in named.items() if isinstance(other, str)}
    learners = {name: other for name, other in named.items() if name not in scores}
    if not all(name is None or hasattr(other, "fit") for name, other in learners.items()):
        raise LadleError("compare takes True, or a list or dict of estimators and names of columns.")
    return learners, scores


def _read(table: Table, column: str) -> Array:
    cells = table[name := table.index.require(column, "to compare with")]
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        cells = cells.cat.codes.where(cells.notna())
    values = read_numbers(cells, name)
    if np.isinf(values).any():
        refuse_cell(cells, name, np.isinf(values), "is infinite. Give a finite score, or leave it blank.")
    return values


def with_scores(result: Evaluation, scores: Mapping[str, Array]) -> Evaluation:
    """The evaluation with each score among its baselines."""
    found = {name: _judged(result, name, values[result.cases.origin]) for name, values in scores.items()}
    return replace(result, baselines={**found, **result.baselines}, scores_in_use=tuple(found))


def _judged(result: Evaluation, name: str, values: Array) -> Evaluation:
    if len(result.outcome.score_labels) != 1:
        raise LadleError(
            f"One score, as in column {excerpt(name)}, cannot rank three or more classes that have no order. If they "
            f"have one, use {setting('ordered', True)}."
        )
    is_known = ~np.isnan(values[result.rows])
    if result.units[is_known].n_people < MIN_PEOPLE or not np.ptp(values[result.rows[is_known]]):
        problem = "is blank or the same in nearly all the tested rows, so it cannot be compared with"
        raise LadleError(f"Column {excerpt(name)} {problem}.")
    part = result.among(result.rows[is_known])
    answers, how = _answers(part, values[part.rows])
    spans = np.split(np.arange(len(part.rows)), np.cumsum([len(fold.rows) for fold in part.folds])[:-1])
    folds = tuple(part.cases.fold(part.rows[span], answers.among(span)) for span in spans)
    method = f"{word(name)} {how}"
    if blanks := len(np.unique(result.rows[~is_known])):
        method += f" It is blank in {plural(blanks, 'tested row')}, which its comparison and the decision curve omit."
    return replace(part, method=method, folds=folds, model=None)


def _answers(part: Evaluation, values: Array) -> tuple[Tested, str]:
    """The score as answers on the outcome's own scale, and how it was put there."""
    actual, weight = part.tested.actual, part.units.weight
    # With the model's outcome, the score flags from the same chance as the model does.
    outcome = part.model.outcome if part.model and part.model.classes == part.classes else part.outcome
    if outcome.classes:
        preference = outcome.preference or tuple(range(len(outcome.classes)))
        target = Target(outcome, actual).with_outcome(preference=preference)
        outcome = target.outcome.standardized(target, weight)
    target = Target(outcome, actual)
    if outcome.least >= 0 and not outcome.targets(target).any():
        raise LadleError("The rows that have the score have no events, so there is nothing to rank.")
    is_chance = outcome.scale is not None and 0 <= values.min() <= values.max() <= 1 and (values % 1).any()
    forms = [values]
    if is_chance:
        chance = values.clip(1e-12, 1 - 1e-12)
        forms = [np.log(chance / (1 - chance))]
    elif outcome.multiplies and values.min() > 0:  # it may be points, a rate, or a rate times the exposure
        sizes = outcome.exposure(actual)
        forms += [np.log(values), *([] if sizes is None else [np.log(values / sizes)])]
    columns = ((form - form.mean())[None] / (form.std() or 1) for form in forms)
    fits = (fitted_line(outcome, target, column, weight, 1e-3) for column in columns)
    line, outcome = min(fits, key=lambda fit: fit[0].objective)
    # The raw score of two classes may be the log odds of either.
    way = np.sign(np.log(outcome.as_ratio(np.ones(1))[0])) if outcome.scale else 1
    is_reversed = way * line.coefficients[0] < 0
    if is_chance and not is_reversed:
        raw, how = way * forms[0][None], "is taken as a chance, as it stands."
    else:
        raw, how = line.raw, "runs the other way, so it was turned round. It " if is_reversed else ""
        how += "was put on the outcome's scale by a line fitted to the tested rows, which flatters its calibration."
    predicted, proba, by = outcome.answered(target, weight, raw)
    return part.outcome.tested(actual, predicted, proba, by), how
