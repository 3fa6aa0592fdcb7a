"""``evaluate``: honest figures for an estimator or a saved model."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from ladle.arrays import Array
from ladle.assess.baselines import compare_with
from ladle.assess.crossval import last_step, model_fold, plan
from ladle.assess.evaluation import Evaluation
from ladle.assess.figures import Basis
from ladle.assess.stability import stability
from ladle.assess.subgroups import levels_of, with_subgroups
from ladle.errors import LadleError, LadleWarning, Note, excerpt, setting, warn
from ladle.estimators.base import draw_seed
from ladle.estimators.folds import FOLDED_ROWS
from ladle.estimators.recorded import estimator_of
from ladle.explain.unusual import unusual_input
from ladle.model.counting import blocks_of, counted
from ladle.model.model import RuleModel
from ladle.outcomes.choosing import for_other_estimator
from ladle.parallel import Workers
from ladle.rules.words import word
from ladle.table.column import LeftOut
from ladle.table.kinds import column_name, typed
from ladle.table.labels import read_weights
from ladle.table.people import with_people
from ladle.table.table import People, Table, as_table
from ladle.text import plural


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
    cv : int or splitter
        A number of stratified folds, or any scikit-learn splitter or list of splits.
    repeats : int
        How often to draw a number of folds.
    groups : str, array or None
        A column, or a value for each row: rows of one group stay in one fold, and intervals count groups.
        None takes the estimator's ``group``, or looks for a column of ids.
    by : str, array or None
        Also give the figures for each value of this, in ``subgroups``. The model need not use it.
    order : str, array or None
        Numbers or dates: each fold is then a period, tested after training on all before it.
    compare : bool, list or dict
        Estimators to run on the same folds. True takes a few familiar ones.
    sample_weight : array or None
        Used for fitting. The figures count each row of positive weight once.
    pos_label : label or None
        The class that sensitivity is about, when cross-validating. None takes the estimator's.
    max_rows : int or None
        A larger table is cross-validated on a sample of about this many rows. None uses them all.
    """
    table, model = as_table(X), subject if isinstance(subject, RuleModel) else None
    if model is None:
        learner = last_step(subject)[0]
        kind = getattr(learner, "outcome_kind", None) or for_other_estimator(y, is_regressor(subject))
        y = kind.read(y, len(table), getattr(learner, "pos_label", None) if pos_label is None else pos_label)
    else:
        y = model.outcome.reread(y, len(table))
    weights = read_weights(sample_weight, len(table))
    levels: Any = None if by is None else levels_of(table, by)
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        groups, order, levels = (
            a if a is None or isinstance(a, str) else np.asarray(a)[rows] for a in (groups, order, levels)
        )
        table, y, weights = table.take(rows), y.outcome.subset(y, rows), weights[rows]
    if model is not None:
        if not model.was_fitted_on(table, y) or _obstacle(model, weights is not None):
            if compare or order is not None:
                raise LadleError(
                    f"{setting('compare')} and {setting('order')} need cross-validation, and this model is being "
                    "scored as it stands."
                )
            return with_subgroups(score(model, table, y, groups), by, levels)
        if isinstance(order, str) and order not in model.column:
            order = table[table.index.require(order, "to order by")]
        if isinstance(groups, str) and groups not in model.column:
            groups = table[table.index.require(groups, "to group by")]
        subject, table = estimator_of(model, table)

    workers = Workers(n_jobs, verbose)
    seed = random_state if isinstance(random_state, int) else draw_seed(random_state)
    most = max_rows if by is None else None
    cv_plan, estimator = plan(subject, table, y, weights, cv, repeats, groups, seed, pos_label, most, order)
    cv_plan = replace(cv_plan, pattern=model)
    result = cv_plan.run(estimator, workers)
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
    recurrence = (
        ()
        if model is None
        else stability(model, [fold.model for fold in result.folds if fold.model], cv_plan.table)
    )
    baselines = compare_with(compare, cv_plan, workers)
    result = replace(
        result, model=model, stability=recurrence, baselines=baselines, design=(cv_plan, estimator)
    )
    return with_subgroups(result, by, levels)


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


def score(model: RuleModel, X: Any, y: Any, groups: Any = None) -> Evaluation:
    """A model's figures on these rows, as it stands."""
    values, n_rows = model.read(X)
    if not n_rows:
        raise LadleError("There are no rows to score.")
    target = model.outcome.reread(y, n_rows)
    fold = model_fold(model, X, target, np.arange(n_rows))
    known = {*model.history.earlier_hashes, model.history.data_hash} - {None}
    is_training = model.hash_of(X, y) in known or _has_its_counts(model, X, y, n_rows)
    basis: Basis = "training rows" if is_training else "new rows"
    if basis == "training rows":
        why = _obstacle(model, has_weights=False) or "the table has changed in columns that no rule uses"
        method = f"Scored on its {n_rows:,} TRAINING rows, so these figures are optimistic."
        method += f" The model cannot be cross-validated, because {why}. Test it on new rows."
    else:
        method = (
            f"The model as it stands, on {plural(n_rows, 'row')} that are not its training table. The figures are "
            "honest only if it was fitted on none of them."
        )
    people = _people(model, as_table(X), target.values, groups)
    if people.codes is not None:
        method += f" Intervals count each {word(people.column) if people.column else 'group'} once."
    method = " ".join([method, *unusual_input(model.evaluator.columns.values(), values, n_rows)])
    return Evaluation(basis, method, model.outcome, (fold,), people.codes, model=model)


def _people(model: RuleModel, table: Table, actual: Array, groups: Any) -> People:
    """Whose row each is: by ``groups``, by the model's column of ids, or by an id found among its unused columns."""
    known = {found for name in model.kinds if (found := table.index.get(name))}
    if groups is None and model.history.group:
        groups = table.index.get(model.history.group)
    # Only the columns that the rules use have been checked, so the others are taken as they come.
    table = typed(replace(table, columns={}), forbid=table.names)
    table = replace(table, left_out={name: LeftOut.NOT_GIVEN for name in table.names if name not in known})
    return with_people(table, actual, column_name(groups), known).people or People()


def _has_its_counts(model: RuleModel, X: Any, y: Any, n_rows: int) -> bool:
    """Whether the rules have exactly their training counts, as when only an unused column was dropped."""
    if not model.rules or n_rows != model.n_rows:
        return False
    now = counted(model, blocks_of(model, X, y))
    before, after = ([m.label_rows, *((r.rows, r.right, r.mean) for r in m.rules)] for m in (model, now))
    return before == after
