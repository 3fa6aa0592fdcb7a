"""``evaluate``: honest figures for an estimator or a saved model."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from ladle.assess.cases import Cases
from ladle.assess.crossval import Design, last_step, planned
from ladle.assess.evaluation import Evaluation
from ladle.assess.existing import split_compare, with_scores
from ladle.assess.holding import check_rules
from ladle.assess.stability import stability
from ladle.assess.subgroups import levels_of, parts_of, subgroups_of
from ladle.errors import LadleError, LadleWarning, Note, check_number, excerpt, require, setting, warn
from ladle.estimators.base import draw_seed
from ladle.estimators.folds import FOLDED_ROWS, periods_of
from ladle.estimators.recorded import estimator_of
from ladle.explain.unusual import unusual_input
from ladle.model.counting import blocks_of, counted
from ladle.model.model import RuleModel
from ladle.numerals import rounded
from ladle.outcomes.choosing import for_other_estimator
from ladle.outcomes.estimates import title
from ladle.outcomes.units import Units
from ladle.parallel import Workers
from ladle.table.column import LeftOut
from ladle.table.kinds import column_name, typed
from ladle.table.people import with_people
from ladle.table.table import People, as_table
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
    y, table = as_vector(y), as_table(X)
    check_number("max_rows", max_rows, 100, whole=True, optional=True)
    if is_model := isinstance(subject, RuleModel):
        cases = Cases.of(table, subject.target_of(table, y), sample_weight)
    else:
        learner = last_step(subject)[0]
        label = getattr(learner, "pos_label", None) if pos_label is None else pos_label
        kind = getattr(learner, "outcome_kind", None) or for_other_estimator(y, is_regressor(subject))
        target = kind.read(y, len(table), label)
        cases = Cases.of(table, target, sample_weight)
        if cases.table is not table:  # rows of weight 0 were dropped, and with them perhaps a class
            target = target.outcome.subset(target, cases.origin)
        target = target.outcome.settled(target, cases.table, getattr(learner, "outcome_options", {}))
        cases = replace(cases, target=target)
    heading, levels = (None, None) if by is None else levels_of(table, by)
    learners, scores = split_compare(compare, table)
    if cases.table is not table:
        groups, order = (np.asarray(a)[cases.origin] if np.ndim(a) else a for a in (groups, order))

    if is_model and (_obstacle(subject, cases) or not subject.was_fitted_on(cases.table, cases.target)):
        if learners:
            raise LadleError(
                f"The learners of {setting('compare')} need cross-validation, and this model is being scored as "
                "it stands. It can be compared with a column that holds a score."
            )
        result = _as_it_stands(subject, cases, groups)
        if result.basis == "new rows":
            result = replace(result, rule_checks=check_rules(subject, result.cases, max_rows))
    else:
        seed = random_state if isinstance(random_state, int) else draw_seed(random_state)
        design = Design(cv, repeats, groups, order, pos_label, max_rows, seed, Workers(n_jobs, verbose))
        result = (_from_settings if is_model else _cross_validated)(subject, cases, design, learners)
    if order is not None:
        check_number("cv", cv, 2, whole=True)
        # In cross-validation there is one more period, which is only trained on.
        codes, names = periods_of(cases.table, order, cv + (result.basis == "cross-validation"))
        result = replace(result, periods=parts_of(result, codes, enumerate(names)))
    if levels is not None:
        result = replace(result, subgroups=subgroups_of(result, levels), by=heading)
    return with_scores(result, scores)


def _from_settings(model: RuleModel, cases: Cases, design: Design, learners: dict[Any, Any]) -> Evaluation:
    """Cross-validate the settings in a model's file, on the columns that the model was given."""

    def cells(column: Any, purpose: str) -> Any:
        is_other = isinstance(column, str) and column not in model.column
        return cases.table[cases.table.index.require(column, purpose)] if is_other else column

    estimator, table = estimator_of(model, cases.table)
    order, groups = cells(design.order, "to order by"), cells(design.groups, "to group by")
    design = replace(design, order=order, groups=groups)
    found = _cross_validated(estimator, replace(cases, table=table), design, learners, model)
    opening = "This is the model's training table, so its settings were put to"
    return replace(found, method=f"{opening} {found.method}")


def _cross_validated(
    subject: Any, cases: Cases, design: Design, learners: dict[Any, Any], model: RuleModel | None = None
) -> Evaluation:
    # A model's file names its id even if that was a guess. Without the guess, the id is a column like any other.
    was_guessed = model is not None and model.history.group and model.history.settings.get("group") is None
    unguessed = clone(subject).set_params(group=False) if was_guessed else subject
    plan, estimator = planned(unguessed if design.groups is False else subject, cases, design)
    result, people = plan.run(estimator, model), plan.cases.table.people or People()
    if design.groups is None and people.column and not people.are_copies and (people.note or was_guessed):
        with suppress(LadleError):  # a splitter may be unable to do without groups
            other, learner = planned(unguessed, cases, replace(design, groups=False))
            figure = other.run(learner, model).leading[result.main]
            caution = (
                f"That {excerpt(people.column)} is an id is a guess, and these are the cautious figures. If each row "
                f"is its own case, the {title(result.main)} is {figure}: choose that with {setting('groups', False)}."
            )
            result = replace(result, method=f"{result.method} {Note('people', caution)}", ungrouped=figure)
    fold_models = [fold.model for fold in result.folds if fold.model]
    if model is None and fold_models:
        model = getattr(subject, "model_", None)
        if model and not model.was_fitted_on(cases.table, cases.target):
            advice = "To test it as it stands, pass its model_."
            warn(Note("data", f"The estimator was fitted afresh on these rows. {advice}"))
            model = None
        with warnings.catch_warnings(action="ignore", category=LadleWarning):
            model = model or plan.fit(estimator, np.arange(len(plan.cases.table))).model_
    if learners:
        from ladle.assess.baselines import compared  # scikit-learn's forests take a while to import

        result = replace(result, baselines=compared(learners, plan))
    recurrence = stability(model, fold_models, plan.cases.table) if model else ()
    return replace(result, model=model, stability=recurrence)


def _obstacle(model: RuleModel, cases: Cases) -> str | None:
    """Why a model cannot be cross-validated from its settings."""
    if model.history.edits:
        return "it was edited after fitting"
    if model.history.weighted and cases.weights is None:
        return "it was fitted with sample weights, which were not given"
    selector = model.history.settings.get("columns")
    if isinstance(selector, dict) and "settings" not in selector:
        return f"its file cannot hold its {excerpt(selector.get('class'))}"
    return None


def score(model: RuleModel, X: Any, y: Any, sample_weight: Any = None) -> Evaluation:
    """A model's figures on these rows, as it stands."""
    return _as_it_stands(model, Cases.of(as_table(X), model.target_of(X, y), sample_weight), None)


def _as_it_stands(model: RuleModel, cases: Cases, groups: Any) -> Evaluation:
    values, n_rows = model.read(cases.table)
    require(n_rows, "There are no rows to score.")
    digest = model.hash_of(cases.table, cases.target)
    is_known = digest is not None and digest in (*model.history.earlier_hashes, model.history.data_hash)
    if is_training := is_known or _has_its_counts(model, cases):
        change = "the table has changed in columns that no rule uses" if digest and not is_known else None
        method = f"Scored on its {n_rows:,} TRAINING rows, so these figures are optimistic."
        if why := _obstacle(model, cases) or change:
            method += f" The model cannot be cross-validated, because {why}. Test it on new rows."
        else:
            method += " To cross-validate it, evaluate it on the whole training table, with every column."
    else:
        method = f"The model as it stands, on {plural(n_rows, 'row')} that are not its training table."
        method += " The figures are honest only if it was fitted on none of them."
    cases = replace(cases, table=replace(cases.table, people=_people(model, cases, groups)))
    if cases.table.person is not None:
        method += f" Intervals count {cases.each_person} once."
    if cases.weights is not None:
        method += " The figures are weighted."
    method = " ".join([method, *unusual_input(model.evaluator.columns.values(), values, n_rows)])
    fold = cases.tested(np.arange(n_rows), model)
    return Evaluation("training rows" if is_training else "new rows", method, cases, (fold,), model)


def _people(model: RuleModel, cases: Cases, groups: Any) -> People | None:
    """Each row's person: from ``groups``, the model's column of ids, or an id found among its unused columns."""
    known = {found for name in model.kinds if (found := cases.table.index.get(name))}
    if groups is None and model.history.settings.get("group") is False:
        groups = False
    elif groups is None and model.history.group:
        groups = cases.table.index.get(model.history.group)
    # Only the columns that the rules use have been checked, so the others are taken as they come.
    table = typed(replace(cases.table, columns={}), forbid=cases.table.names)
    table = replace(table, left_out={name: LeftOut.NOT_GIVEN for name in table.names if name not in known})
    return with_people(table, cases.target, column_name(groups), known, cases.weights).people


def _has_its_counts(model: RuleModel, cases: Cases) -> bool:
    """Whether the rules have exactly their training counts, as when only an unused column was dropped."""
    count = Units.of(len(cases.table), cases.weights if model.history.weighted else None).cases
    if not model.rules or count.sum() != model.n_rows:
        return False
    now = counted(model, blocks_of(model, cases.table, cases.target, count))
    before, after = ([m.label_rows, *((r.rows, r.right) for r in m.rules)] for m in (model, now))
    # A mean may have been stored with fewer digits.
    means = ((old.mean or 0, new.mean or 0) for old, new in zip(model.rules, now.rules, strict=True))
    return before == after and all(old in (new, rounded(new, 3)) for old, new in means)
