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
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ladle.arrays import Array
from ladle.assess.cases import Cases, Fold
from ladle.assess.evaluation import Evaluation
from ladle.errors import LadleError, LadleWarning, check_number, setting
from ladle.estimators.balanced import BalancedEnsembleClassifier
from ladle.estimators.base import TableEstimator
from ladle.estimators.folds import Split, make_folds, ordered_folds, sample_rows, splitter_folds
from ladle.model.adjusting import adjusted_like
from ladle.model.model import RuleModel
from ladle.parallel import Workers
from ladle.rules.words import word
from ladle.table.kinds import column_name, declared_kinds, kinds_of, typed
from ladle.table.labels import positive_class
from ladle.table.people import with_people
from ladle.text import plural

# The column in which groups that were given as an array reach an estimator inside a search.
GROUPS = "ladle_group"


@dataclass(frozen=True)
class Design:
    """How to test: the arguments of ``evaluate`` that have these names."""

    cv: Any
    repeats: int
    groups: Any
    order: Any
    pos_label: Any
    max_rows: int | None
    seed: int
    workers: Workers


@dataclass(frozen=True)
class CVPlan:
    """Typed rows and their folds. Kinds, people and the positive class are settled once, for all folds."""

    cases: Cases
    splits: list[Split]
    method: str
    workers: Workers

    def rows(self, estimator: Any, chosen: Array) -> Any:
        """Some rows, as ``estimator`` takes them. The column of groups is kept only if one of its steps needs it."""
        part = self.cases.table.take(chosen)
        if _is_ours(estimator):
            return part
        column = part.people.column if part.people and part.people.column in part.left_out else None
        group = getattr(last_step(estimator)[0], "group", None)
        needs_group = group is not None and group is not False
        frame = part.select(name for name in part.names if name != column or needs_group).to_frame()
        if group == GROUPS:
            frame[GROUPS] = part.person
        return frame if part.named or needs_group else frame.to_numpy()

    def fit(self, estimator: Any, chosen: Array) -> Any:
        """A copy of ``estimator``, fitted on some of the rows."""
        estimator, target = clone(estimator), self.cases.target.take(chosen)
        learner, prefix, is_raw = last_step(estimator)
        weights, people = self.cases.weights, self.cases.table.person
        extras = {} if weights is None else {f"{prefix}sample_weight": weights[chosen]}
        needs_groups = not is_raw and getattr(learner, "group", 0) is None
        if people is not None and needs_groups and has_fit_parameter(learner, "groups"):
            extras[f"{prefix}groups"] = people[chosen]
        if people is not None and _is_search(estimator):
            extras["groups"] = people[chosen]
            if estimator.cv is None or isinstance(estimator.cv, int):
                splitter = StratifiedGroupKFold if target.outcome.classes else GroupKFold
                estimator.set_params(cv=splitter(estimator.cv or 5))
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

    def run(self, estimator: Any, pattern: RuleModel | None = None) -> Evaluation:
        """Cross-validate. Each fold's model is given the scale and the cut of the saved model in ``pattern``."""
        with warnings.catch_warnings(action="ignore", category=LadleWarning):  # the whole fit gives them once
            folds = self.workers.spread("Cross-validating", _fold, (self, estimator, pattern), self.splits)
        return Evaluation("cross-validation", self.method, self.cases, tuple(folds))


def _fold(shared: tuple[CVPlan, Any, RuleModel | None], split: Split) -> Fold:
    (plan, estimator, pattern), (train, test) = shared, split
    fitted = plan.fit(estimator, train)
    target, is_ours = plan.cases.target, _is_ours(estimator)
    if isinstance(model := getattr(fitted, "model_", None), RuleModel) and is_ours:
        return plan.cases.tested(test, adjusted_like(pattern, model) if pattern else model)
    answers = target.outcome.tested_with(fitted, plan.rows(estimator, test), target.actual[test], is_ours)
    return plan.cases.fold(test, answers)


def _is_ours(estimator: Any) -> bool:
    return isinstance(estimator, TableEstimator)


def _is_search(estimator: Any) -> bool:
    """Whether it is like ``GridSearchCV``. scikit-learn does not publish the base class of its searches."""
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "error_score"))


def last_step(estimator: Any) -> tuple[Any, str, bool]:
    """The learner inside pipelines and searches, the prefix of its arguments, and whether it sees the raw table."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        last, prefix, is_raw = last_step(step)
        return last, f"{name}__{prefix}", is_raw and len(estimator.steps) == 1
    inner = getattr(estimator, "estimator", None)
    if inner is not None and (_is_search(estimator) or _is_ours(last_step(inner)[0])):
        return last_step(inner)
    return estimator, "", True


def planned(given: Any, cases: Cases, design: Design) -> tuple[CVPlan, Any]:
    """The folds, and a copy of the estimator that is told what was settled on the whole table."""
    while isinstance(given, Pipeline) and len(given.steps) == 1:
        given = given[0]
    estimator = given.unwrapped() if isinstance(given, BalancedEnsembleClassifier) else clone(given)
    learner, _, is_raw = last_step(estimator)
    settings = learner.get_params(deep=False) if _is_ours(learner) else {}
    groups = column_name(settings.get("group") if design.groups is None else design.groups)
    table = learner.type_table(cases.table) if settings and is_raw else typed(cases.table)
    declared = declared_kinds(settings.get("kinds") if is_raw else None, table.index)
    table, target = with_people(table, cases.target, groups, declared, cases.weights), cases.target
    target.outcome.check_columns(target, table)
    if classes := target.outcome.classes:
        totals = np.bincount(target.codes, cases.weights, len(classes))
        pos_label = settings.get("pos_label") if design.pos_label is None else design.pos_label
        target = target.with_outcome(positive=positive_class(classes, totals, pos_label)[0])

    column, settled = table.people and table.people.column, dict[str, Any]()
    if is_raw and not _is_ours(estimator):
        # Inside a search the learner gets a plain frame, and would otherwise guess again from the fold's rows.
        settled["group"] = False if table.person is None else column if column in table.left_out else GROUPS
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
    return _split(replace(cases, table=table, target=target), design), estimator


def _split(cases: Cases, design: Design) -> CVPlan:
    cv, repeats, order = design.cv, design.repeats, design.order
    has_splitter = hasattr(cv, "split") or (isinstance(cv, Iterable) and not isinstance(cv, str))
    check_number("cv", 2 if has_splitter else cv, 2, whole=True)
    check_number("repeats", repeats, 1, 1 if has_splitter else math.inf, whole=True)
    size = whole = len(cases.table)
    if order is not None:
        if has_splitter or repeats > 1:
            advice = f"so {setting('cv')} must be a number, without repeats"
            raise LadleError(f"{setting('order')} sets the folds itself, {advice}.")
        cv, has_splitter = ordered_folds(cases.table, order, cv), True
    if has_splitter:
        splits = splitter_folds(cv, cases.table, cases.target)
    else:
        if design.max_rows is not None and whole > design.max_rows:
            cases = cases.take(sample_rows(cases.table, cases.target, design.max_rows))
            cases, size = replace(cases, table=cases.table.held()), len(cases.table)
        cases = cases.divided()
        splits = make_folds(cases.table, cases.target, cv, repeats, design.seed)
    if not splits or not all(len(train) and len(test) for train, test in splits):
        problem = "leaves a split with no rows to train or test on, once each person is kept to one side"
        raise LadleError(f"{setting('cv')} {problem}.")

    method = f"{len(splits) // repeats}-fold cross-validation on {plural(size, 'row')}"
    if order is not None:
        tested = sum(len(test) for _, test in splits)
        method += f", in order of {word(order) if isinstance(order, str) else 'time'}"
        method += f": the last {tested:,} were tested, each fold trained on all before it"
    if size < whole:
        method += f", a sample of the {whole:,}"
    if repeats > 1:
        method += f", repeated {repeats} times"
    if cases.table.person is not None:
        method += f", with {cases.each_person} kept in one fold and counted once"
    method += ". Everything was learned again in each fold."
    if cases.weights is not None:
        method += " The figures are weighted."
    if (people := cases.table.people) and people.note and people.codes is None:
        method += f" {people.note}"
    return CVPlan(cases, splits, method, design.workers)
