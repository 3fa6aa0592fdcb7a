"""Cross-validation, with everything that is learned from labels refitted in each fold."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ladle.arrays import Array
from ladle.assess.evaluation import Evaluation
from ladle.assess.figures import Fold
from ladle.errors import LadleError, LadleWarning, check_number, setting
from ladle.estimators.balanced import BalancedEnsembleClassifier
from ladle.estimators.base import TableEstimator
from ladle.estimators.folds import Split, divided, make_folds, ordered_folds, sample_rows, splitter_folds
from ladle.model.adjusting import adjusted_like
from ladle.model.model import RuleModel
from ladle.outcomes.outcome import Target
from ladle.outcomes.units import Units
from ladle.parallel import Workers
from ladle.rules.words import word
from ladle.table.kinds import column_name, declared_kinds, kinds_of, typed
from ladle.table.labels import positive_class
from ladle.table.people import with_people
from ladle.table.table import People, Table
from ladle.text import plural

# The column in which groups that were given as an array reach an estimator inside a search.
GROUPS = "ladle_group"


@dataclass(frozen=True)
class CVPlan:
    """A typed table and its folds. Kinds, people and the positive class are settled once, for all folds."""

    table: Table
    target: Target
    weights: Array | None
    splits: list[Split]
    method: str
    origin: Array | None = None  # the row that each came from, if rows with whole weights were divided
    # A saved model whose scale and cut each fold's model is to be given.
    pattern: RuleModel | None = None

    def rows(self, estimator: Any, chosen: Array) -> Any:
        """Some rows, as ``estimator`` takes them. The column of groups is kept only if one of its steps needs it."""
        part, people = self.table.take(chosen), self.table.people
        if _is_ours(estimator):
            return part
        column = people.column if people and people.column in part.left_out else None
        wanted = getattr(last_step(estimator)[0], "group", None)
        wanted = None if wanted is False else wanted
        frame = part.select(name for name in part.names if name != column or wanted is not None).to_frame()
        if wanted == GROUPS:
            frame[GROUPS] = part.person
        return frame if part.named or wanted is not None else frame.to_numpy()

    def fit(self, estimator: Any, chosen: Array) -> Any:
        """A copy of ``estimator``, fitted on some of the rows."""
        estimator, people = clone(estimator), self.table.person
        learner, prefix, is_raw = last_step(estimator)
        extras = {} if self.weights is None else {f"{prefix}sample_weight": self.weights[chosen]}
        needs_groups = not is_raw and getattr(learner, "group", 0) is None
        if people is not None and needs_groups and has_fit_parameter(learner, "groups"):
            extras[f"{prefix}groups"] = people[chosen]
        if people is not None and isinstance(estimator, BaseSearchCV):
            extras["groups"] = people[chosen]
            if estimator.cv is None or isinstance(estimator.cv, int):
                splitter = StratifiedGroupKFold if self.target.outcome.classes else GroupKFold
                estimator.set_params(cv=splitter(estimator.cv or 5))
        target = self.target.take(chosen)
        y = target.outcome.as_y(target.actual)
        if target.outcome.is_measured and _is_ours(learner) and hasattr(learner, "pos_label"):
            # ``as_y`` has its own mark of an event. A model that is given the target itself keeps the user's own mark.
            learner.set_params(pos_label=1)
            y = target if learner is estimator else y
        with config_context(enable_metadata_routing=False):
            try:
                return estimator.fit(self.rows(estimator, chosen), y, **extras)
            except ValueError as error:
                error.add_note(f"This came from fitting {type(estimator).__name__} on a fold.")
                raise

    def run(self, estimator: Any, workers: Workers) -> Evaluation:
        with warnings.catch_warnings(action="ignore", category=LadleWarning):  # the whole fit gives them once
            folds = workers.spread("Cross-validating", _run_fold, (self, estimator), self.splits)
        return Evaluation(
            "cross-validation", self.method, self.target.outcome, tuple(folds), self.table.person
        )


def last_step(estimator: Any) -> tuple[Any, str, bool]:
    """The learner inside pipelines and searches, the prefix of its arguments, and whether it sees the raw table."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        last, prefix, is_raw = last_step(step)
        return last, f"{name}__{prefix}", is_raw and len(estimator.steps) == 1
    inner = getattr(estimator, "estimator", None)
    if inner is not None and (isinstance(estimator, BaseSearchCV) or _is_ours(last_step(inner)[0])):
        return last_step(inner)
    return estimator, "", True


def plan(
    estimator: Any,
    table: Table,
    target: Target,
    weights: Array | None,
    cv: Any,
    repeats: int,
    groups: Any,
    seed: int,
    pos_label: Any,
    max_rows: int | None,
    order: Any = None,
) -> tuple[CVPlan, Any]:
    """The folds, and a copy of the estimator that is told what was settled on the whole table."""
    has_splitter = hasattr(cv, "split") or (isinstance(cv, Iterable) and not isinstance(cv, str))
    check_number("cv", 2 if has_splitter else cv, 2, whole=True)
    check_number("repeats", repeats, 1, 1 if has_splitter else math.inf, whole=True)
    check_number("max_rows", max_rows, 100, whole=True, optional=True)
    while isinstance(estimator, Pipeline) and len(estimator.steps) == 1:
        estimator = estimator[0]
    estimator = (
        estimator.unwrapped() if isinstance(estimator, BalancedEnsembleClassifier) else clone(estimator)
    )
    learner, _, is_raw = last_step(estimator)
    settings = learner.get_params(deep=False) if _is_ours(learner) else {}
    pos_label = settings.get("pos_label") if pos_label is None else pos_label
    groups = column_name(settings.get("group") if groups is None else groups)
    table = learner.type_table(table) if settings and is_raw else typed(table)
    declared = declared_kinds(settings.get("kinds") if is_raw else None, table.index)
    table, whole = with_people(table, target, groups, declared, weights), len(table)
    if order is not None:
        if has_splitter or repeats > 1:
            raise LadleError(
                f"{setting('order')} sets the folds itself, so {setting('cv')} must be a number, without repeats."
            )
        cv, has_splitter = ordered_folds(table, order, cv), True
    target.outcome.check_columns(target, table)
    if max_rows is not None and whole > max_rows and not has_splitter:
        rows = sample_rows(table, target, max_rows)
        table, target = table.take(rows).held(), target.take(rows)
        weights = None if weights is None else weights[rows]
    size, origin = len(table), None
    if weights is not None and table.person is None and not (has_splitter or (weights % 1).any()):
        origin, weights = divided(weights)
        table, target = table.take(origin), target.take(origin)
    splits = (
        splitter_folds(cv, table, target) if has_splitter else make_folds(table, target, cv, repeats, seed)
    )
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise LadleError(
            f"{setting('cv')} leaves a split with no rows to train or test on, once each person is kept to one side."
        )
    if classes := target.outcome.classes:
        totals = np.bincount(target.codes, weights, len(classes))
        target = target.with_outcome(positive=positive_class(classes, totals, pos_label)[0])
    column, settled = table.people and table.people.column, dict[str, Any]()
    is_hidden = column in table.left_out
    if is_raw and not _is_ours(estimator):
        # Inside a search the learner gets a plain frame, and would otherwise guess again from the fold's rows.
        settled["group"] = False if table.person is None else column if is_hidden else GROUPS
        settled["kinds"] = kinds_of(table.usable)
        settled["forbid"] = [name for name in table.left_out if name != column]
    elif groups is False and table.person is None:
        settled["group"] = False
    elif _is_ours(estimator) or settings.get("group") is False:
        settled["group"] = None  # the table, or the groups that come with it, say who is who
    # A setting that needs the user to name the positive class must not be given a guess.
    if target.outcome.positive is None or not (settings.get("monotone") or settings.get("min_sensitivity")):
        settled["pos_label"] = target.outcome.positive_label
    learner.set_params(**{name: value for name, value in settled.items() if name in settings})

    method = f"{len(splits) // repeats}-fold cross-validation on {plural(size, 'row')}"
    if order is not None:
        ordering = word(order) if isinstance(order, str) else "time"
        tested = sum(len(test) for _, test in splits)
        method += (
            f", in order of {ordering}: the last {tested:,} were tested, each fold trained on all before it"
        )
    if size < whole:
        method += f", a sample of the {whole:,}"
    if repeats > 1:
        method += f", repeated {repeats} times"
    if table.person is not None:
        method += f", with {each_person(table.people)} kept in one fold and counted once"
    method += ". Everything was learned again in each fold."
    if weights is not None:
        method += " The figures are weighted."
    if table.people and table.people.note and table.person is None:
        method += f" {table.people.note}"
    return CVPlan(table, target, weights, splits, method, origin), estimator


def each_person(people: People | None) -> str:
    if people and people.column:
        return f"each {word(people.column)}"
    return "each row and its copies" if people and people.are_copies else "each group"


def _is_ours(estimator: Any) -> bool:
    return isinstance(estimator, TableEstimator)


def _run_fold(shared: tuple[CVPlan, Any], split: Split) -> Fold:
    (cv_plan, estimator), (train, test) = shared, split
    target, is_ours = cv_plan.target.take(test), _is_ours(estimator)
    fitted, new = cv_plan.fit(estimator, train), cv_plan.rows(estimator, test)
    units = Units.of(len(cv_plan.table), cv_plan.weights, cv_plan.table.person)[test]
    if isinstance(model := getattr(fitted, "model_", None), RuleModel) and is_ours:
        model = adjusted_like(cv_plan.pattern, model) if cv_plan.pattern else model
        return model_fold(model, new, target, test, units)
    tested = target.outcome.tested_with(fitted, new, target.actual, is_ours)
    return Fold(**vars(replace(tested, units=units)), rows=test)


def model_fold(model: RuleModel, X: Any, target: Target, rows: Array, units: Units) -> Fold:
    """``target`` may have classes that the model never saw."""
    cells = model.read(X)
    score = model.score(*cells)
    answers = model.link.predict(score), model.link.chances(score)
    tested = target.outcome.tested(target.actual, *answers, by=model.outcome)
    uncovered = units[~model.is_covered(*cells)].total
    return Fold(**vars(replace(tested, units=units)), rows=rows, model=model, uncovered=uncovered)
