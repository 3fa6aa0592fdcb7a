"""The estimator that a model's file describes."""

from typing import Any, cast

from ladle.errors import SettingError, excerpt
from ladle.estimators import settings
from ladle.estimators.classifier import LADClassifier
from ladle.estimators.measured import RuleRegressor, RuleSurvival
from ladle.estimators.rule_estimator import RuleEstimator
from ladle.model.model import RuleModel
from ladle.outcomes.outcome import Outcome
from ladle.table.kinds import column_name, kinds_of, listed
from ladle.table.table import Table


def estimator_for(outcome: Outcome | type[Outcome], **given: Any) -> RuleEstimator:
    name, selecting = outcome.estimator
    estimator = {kind.__name__: kind for kind in (LADClassifier, RuleRegressor, RuleSurvival)}[name]
    return cast(RuleEstimator, estimator(**{**given, **selecting}))


def estimator_of(model: RuleModel, X: Any) -> tuple[Any, Table]:
    """A new estimator with a model's settings, and the columns of ``X`` that the model was given."""
    table = model.align_present(X, model.column)
    try:
        estimator = estimator_for(model.outcome, **settings.restore(model.history.settings))
    except TypeError as error:
        raise SettingError(f"The model's settings cannot be rebuilt, at {excerpt(error)}.") from error
    estimator.forbid = [name for name in listed(estimator.forbid) if table.index.get(column_name(name))]
    group = model.history.group
    if estimator.group is not False:
        estimator.group = table.index.get(group) if group and not model.column[group].kind else None
    declared = {table.index.get(column_name(name)): kind for name, kind in (estimator.kinds or {}).items()}
    estimator.kinds = {n: kind for n, kind in declared.items() if n} | kinds_of(
        c for c in model.columns if c.kind and c.name != group and c.name in table.positions
    )
    return estimator, table
