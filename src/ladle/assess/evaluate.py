"""``evaluate``: honest figures for an estimator or a saved model."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from ladle.arrays import Array
from ladle.assess.baselines import compare_with
from ladle.assess.crossval import each_person, last_step, model_fold, plan
from ladle.assess.evaluation import Evaluation
from ladle.assess.existing import split_compare, with_scores
from ladle.assess.figures import Basis
from ladle.assess.holding import check_rules
from ladle.assess.stability import stability
from ladle.assess.subgroups import levels_of, parts_of, with_subgroups
from ladle.errors import LadleError, LadleWarning, Note, check_number, excerpt, setting, warn
from ladle.estimators.base import draw_seed
from ladle.estimators.folds import FOLDED_ROWS, periods_of
from ladle.estimators.recorded import estimator_of
from ladle.explain.unusual import unusual_input
from ladle.model.counting import blocks_of, counted
from ladle.model.model import RuleModel
from ladle.numerals import rounded
from ladle.outcomes.choosing import for_other_estimator
from ladle.outcomes.estimates import title
from ladle.outcomes.outcome import Target
from ladle.outcomes.units import Units
from ladle.parallel import Workers
from ladle.table.column import LeftOut
from ladle.table.kinds import column_name, typed
from ladle.table.labels import read_weights
from ladle.table.people import with_people
from ladle.table.table import People, Table, as_table
from ladle.text import plural
from ladle.training import as_vector


def evaluate(
    subject: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    repeats: int = 1,
    groups: Any = None,
    by: Any = None,
    order: Any = None,
    compare: Any = False,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    pos_label: Any = None,
    max_rows: int | None = FOLDED_ROWS,
    random_state: Any = 0,
    verbose: bool = False,
) -> Evaluation:
    """Cross-validate an estimator, or test a ``RuleModel``.

    A model given the table that it was fitted on is cross-validated from the settings in its file. Given
    other rows, or after an edit, it is scored as it stands. ``Evaluation.method`` says which was done.

    Parameters
    ----------
    subject : estimator or RuleModel
        What to test.
    X, y : table and array
        The rows, and the outcome of each.
    cv : int or splitter
        A number of stratified folds, or any scikit-learn splitter or list of splits.
    repeats : int
        How often to draw a number of folds.
    groups : str, array, False or None
        A column, or a value for each row: rows of one group stay in one fold, and intervals count groups.
        None takes the estimator's ``group``, or looks for a column of ids. False does not look.
    by : str, list of str, array or None
        Also give the figures for each value, or combination of values, in ``subgroups``. The model need not use it.
    order : str, array or None
        Numbers or dates: each fold is then a period, tested after training on all before it. A model that is
        scored as it stands has its rows cut into ``cv`` periods. ``periods`` has the figures of each.
    compare : bool, list or dict
        Estimators to run on the same folds, or names of columns that hold a score in use. True, alone or in a
        list, takes a few familiar estimators. A model that is scored as it stands takes only columns.
    sample_weight : array or None
        Used for fitting, and in every figure. Rows of weight 0 are left out.
    pos_label : label or None
        The class that sensitivity is about, when cross-validating. None takes the estimator's.
    max_rows : int or None
        A larger table is cross-validated on a sample of about this many rows. None uses them all.
    n_jobs, random_state, verbose
        The number of threads, the seed of the folds, and whether to show progress.

    Returns
    -------
    Evaluation
        It prints as a summary, and ``metrics`` has each figure with its interval.
    """
    y = as_vector(y)
    table, model = as_table(X), subject if isinstance(subject, RuleModel) else None
    if model is None:
        learner = last_step(subject)[0]
        kind = getattr(learner, "outcome_kind", None) or for_other_estimator(y, is_regressor(subject))
        y = kind.read(y, len(table), getattr(learner, "pos_label", None) if pos_label is None else pos_label)
    else:
        y = model.target_of(table, y)
    weights = read_weights(sample_weight, len(table))
    levels: Any = None if by is None else levels_of(table, by)
    compare, scores = split_compare(compare, table)
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        groups, order, levels = (np.asarray(a)[rows] if np.ndim(a) else a for a in (groups, order, levels))
        scores = {name: values[rows] for name, values in scores.items()}
        table, y, weights = table.take(rows), y.outcome.subset(y, rows), weights[rows]
    if model is None:
        y = y.outcome.settled(y, table, getattr(learner, "outcome_options", {}))
    else:
        if not model.was_fitted_on(table, y) or _obstacle(model, weights is not None):
            if compare:
                raise LadleError(
                    f"The learners of {setting('compare')} need cross-validation, and this model is being scored as "
                    "it stands. It can be compared with a column that holds a score."
                )
            result = score(model, table, y, groups, weights)
            if result.basis == "new rows":
                check_number("max_rows", max_rows, 100, whole=True, optional=True)
                result = replace(result, rule_checks=check_rules(model, table, y, result.units, max_rows))
            if order is not None:
                check_number("cv", cv, 2, whole=True)
                result = _with_periods(result, table, order, cv)
            return with_subgroups(with_scores(result, scores), by, levels)
        if isinstance(order, str) and order not in model.column:
            order = table[table.index.require(order, "to order by")]
        if isinstance(groups, str) and groups not in model.column:
            groups = table[table.index.require(groups, "to group by")]
        subject, table = estimator_of(model, table)
    # A model's file names its id even if that was a guess. Without the guess, the id is a column like any other.
    was_guessed = model is not None and model.history.group and model.history.settings.get("group") is None
    unguessed = clone(subject).set_params(group=False) if was_guessed else subject
    subject = unguessed if groups is False else subject

    workers = Workers(n_jobs, verbose)
    seed = random_state if isinstance(random_state, int) else draw_seed(random_state)
    most = max_rows if by is None and not scores else None
    cv_plan, estimator = plan(subject, table, y, weights, cv, repeats, groups, seed, pos_label, most, order)
    cv_plan = replace(cv_plan, pattern=model)
    result = cv_plan.run(estimator, workers)
    people = cv_plan.table.people
    if groups is None and people and people.column and not people.are_copies and (people.note or was_guessed):
        with suppress(LadleError):  # a splitter may be unable to do without groups
            other, learner = plan(
                unguessed, table, y, weights, cv, repeats, False, seed, pos_label, most, order
            )
            result = _with_ungrouped(
                result, replace(other, pattern=model).run(learner, workers), people.column
            )
    if model is not None:
        result = replace(
            result, method=f"This is the model's training table, so its settings were put to {result.method}"
        )
    elif result.folds[0].model is not None:
        model = getattr(subject, "model_", None)
        if model is None or not model.was_fitted_on(table, y):
            if model is not None:
                afresh = (
                    "The estimator was fitted afresh on these rows. To test it as it stands, pass its model_."
                )
                warn(Note("data", afresh))
            with warnings.catch_warnings(action="ignore", category=LadleWarning):
                model = cv_plan.fit(estimator, np.arange(len(cv_plan.table))).model_
    fold_models = [fold.model for fold in result.folds if fold.model]
    recurrence = () if model is None else stability(model, fold_models, cv_plan.table)
    baselines = compare_with(compare, cv_plan, workers)
    result = replace(
        result, model=model, stability=recurrence, baselines=baselines, design=(cv_plan, estimator)
    )
    if cv_plan.origin is not None:
        levels = None if by is None else np.asarray(levels)[cv_plan.origin]
        scores = {name: values[cv_plan.origin] for name, values in scores.items()}
    if order is not None:
        result = _with_periods(result, cv_plan.table, order, cv + 1)  # the first is only trained on
    return with_subgroups(with_scores(result, scores), by, levels)


def _with_periods(result: Evaluation, table: Table, order: Any, most: int) -> Evaluation:
    codes, names = periods_of(table, order, most)
    return replace(result, periods=parts_of(result, codes, enumerate(names)))


def _with_ungrouped(result: Evaluation, ungrouped: Evaluation, column: str) -> Evaluation:
    figure = ungrouped.leading[result.main]
    beside = Note(
        "people",
        f"That {excerpt(column)} is an id is a guess, and these are the cautious figures. If each row is its own "
        f"case, the {title(result.main)} is {figure}: choose that with {setting('groups', False)}.",
    )
    return replace(result, method=f"{result.method} {beside}", ungrouped=figure)


def _obstacle(model: RuleModel, has_weights: bool) -> str | None:
    """Why a model cannot be cross-validated from its settings."""
    if model.history.edits:
        return "it was edited after fitting"
    if model.history.weighted and not has_weights:
        return "it was fitted with sample weights, which were not given"
    selector = model.history.settings.get("columns")
    if isinstance(selector, dict) and "settings" not in selector:
        return f"its file cannot hold its {excerpt(selector.get('class'))}"
    return None


def score(model: RuleModel, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Evaluation:
    """A model's figures on these rows, as it stands. No weight may be 0."""
    values, n_rows = model.read(X)
    if not n_rows:
        raise LadleError("There are no rows to score.")
    target = model.target_of(X, y)
    weights = read_weights(sample_weight, n_rows)
    known = {*model.history.earlier_hashes, model.history.data_hash} - {None}
    digest = model.hash_of(X, y)
    is_training = digest in known or _has_its_counts(model, X, y, Units.of(n_rows, weights))
    basis: Basis = "training rows" if is_training else "new rows"
    if basis == "training rows":
        why = _obstacle(model, weights is not None)
        if why is None and digest is not None and digest not in known:
            why = "the table has changed in columns that no rule uses"
        method = f"Scored on its {n_rows:,} TRAINING rows, so these figures are optimistic."
        method += (
            f" The model cannot be cross-validated, because {why}. Test it on new rows."
            if why
            else " To cross-validate the model, evaluate it on the whole training table, with every column."
        )
    else:
        method = (
            f"The model as it stands, on {plural(n_rows, 'row')} that are not its training table. The figures are "
            "honest only if it was fitted on none of them."
        )
    people = _people(model, as_table(X), target, groups, weights)
    if people.codes is not None:
        method += f" Intervals count {each_person(people)} once."
    if weights is not None:
        method += " The figures are weighted."
    fold = model_fold(model, X, target, np.arange(n_rows), Units.of(n_rows, weights, people.codes))

    method = " ".join([method, *unusual_input(model.evaluator.columns.values(), values, n_rows)])
    return Evaluation(basis, method, model.outcome, (fold,), people.codes, model=model)


def _people(model: RuleModel, table: Table, target: Target, groups: Any, weights: Array | None) -> People:
    """Each row's person: from ``groups``, the model's column of ids, or an id found among its unused columns."""
    known = {found for name in model.kinds if (found := table.index.get(name))}
    if groups is None and model.history.settings.get("group") is False:
        groups = False
    elif groups is None and model.history.group:
        groups = table.index.get(model.history.group)
    # Only the columns that the rules use have been checked, so the others are taken as they come.
    table = typed(replace(table, columns={}), forbid=table.names)
    table = replace(table, left_out={name: LeftOut.NOT_GIVEN for name in table.names if name not in known})
    return with_people(table, target, column_name(groups), known, weights).people or People()


def _has_its_counts(model: RuleModel, X: Any, y: Any, units: Units) -> bool:
    """Whether the rules have exactly their training counts, as when only an unused column was dropped."""
    count = units.cases if model.history.weighted else np.ones(len(units.cases))
    if not model.rules or count.sum() != model.n_rows:
        return False
    now = counted(model, blocks_of(model, X, y, count))
    before, after = ([m.label_rows, *((r.rows, r.right) for r in m.rules)] for m in (model, now))
    # A mean may have been stored with fewer digits.
    means = ((old.mean or 0, new.mean or 0) for old, new in zip(model.rules, now.rules, strict=True))
    return before == after and all(old in (new, rounded(new, 3)) for old, new in means)
