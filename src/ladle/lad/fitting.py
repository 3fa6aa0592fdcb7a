"""One fit from start to finish."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context, build_context
from ladle.context.estimator import draw_seed
from ladle.context.features import Nominal
from ladle.context.training import Training
from ladle.context.zoom import Zoom
from ladle.errors import LadleError, check_number, excerpt
from ladle.lad import settings
from ladle.lad.assembly import assemble, fitted_ballot, flagging_note
from ladle.lad.stage import Search
from ladle.lad.stages import Stages
from ladle.lad.threshold import with_cut
from ladle.parallel import Workers
from ladle.rules.conditions import OneOf
from ladle.rules.expert import check_direction, parse_given, parse_monotone
from ladle.rules.model import History, RuleModel
from ladle.rules.rule import Rule
from ladle.table.audit import Audit
from ladle.table.column import Column
from ladle.table.kinds import listed
from ladle.table.labels import positive_class


@dataclass(frozen=True)
class _Learner:
    """An estimator's settings, resolved against the whole table so that every fold means the same by them."""

    stages: Stages
    search: Search
    given: tuple[Rule, ...]
    positive: int | None
    history: History

    def learn(self, training: Training) -> tuple[RuleModel, Audit, Array]:
        positive = None if self.positive is None else training.preference.tolist().index(self.positive)
        search = replace(self.search, positive=positive, notes=[])
        training = self.stages.select_columns(
            training, keep={c.column for rule in self.given for c in rule.conditions}
        )
        whole = build_context(training, self.stages.binarizer, self.given, search.workers)
        context, ballot = self.stages.run(whole, search)
        history = replace(self.history, data_hash=whole.data_hash, notes=tuple(search.notes))
        audit, nameable = whole.audit, replace(training, columns=_nameable(training, whole))
        if ballot.sharpen and (zoom := Zoom(context, ballot.patterns[len(self.given) :])).is_useful:
            del whole, context
            context, patterns = zoom.apply(training, search.workers)
            ballot = fitted_ballot(ballot.sharpen(context, search, patterns))
        model, scores = assemble(nameable, context, self.stages.vote, ballot, self.positive, history)
        return model, audit, scores

    def __call__(self, training: Training) -> RuleModel:
        return self.learn(training)[0]


def _nameable(training: Training, context: Context) -> tuple[Column, ...]:
    """The columns without their rarest categories, any of which could be one person's."""
    kept: dict[str, set[str]] = defaultdict(set)
    for feature in context.features:
        if isinstance(feature, Nominal):
            kept[feature.column.name].update(feature.column.categories[at] for at in feature.members)
    typed = {c.column for rule in context.given for c in rule.conditions} - kept.keys()
    for condition in (c for rule in context.given for c in rule.conditions if isinstance(c, OneOf)):
        kept[condition.column].update(condition.values)
    return tuple(
        c.keeping(kept[c.name]) if c.kind == "category" and c.name not in typed else c
        for c in training.columns
    )


def fit_model(estimator: Any, training: Training) -> tuple[RuleModel, Audit, list[str]]:
    """The model, the audit, and remarks for the audit that deserve no warning."""
    stages, classes = Stages.of(estimator), training.labels.classes.tolist()
    for limit in ("max_rules", "max_conditions", "min_rows"):
        check_number(limit, getattr(estimator, limit), 1, whole=True, optional=True)
    positive, guessed = positive_class(classes, training.totals, estimator.pos_label)
    _check_needs_positive(estimator, classes, guessed)
    given, columns = parse_given(estimator.rules, training.columns, classes)
    training = replace(training, columns=columns, rarest=min(estimator.min_rows or 5, training.min_rows))
    search = Search(
        min_rows=estimator.min_rows or training.min_rows,
        max_rules=estimator.max_rules,
        max_conditions=estimator.max_conditions,
        monotone=parse_monotone(estimator.monotone, columns),
        seed=draw_seed(estimator.random_state),
        workers=Workers(estimator.n_jobs, estimator.verbose),
    )
    if search.monotone and stages.binarizer.ranks == "equality":
        raise LadleError("monotone needs ranks='threshold' in the binarizer.")
    for rule in given:
        check_direction(rule, search.monotone, classes[positive or 0])
        if len(given) > (search.max_rules or len(given)) or len(rule.conditions) > (
            search.max_conditions or np.inf
        ):
            raise LadleError("The rules to keep are already over max_rules or max_conditions.")

    learner = _Learner(
        stages,
        search,
        given,
        positive,
        History(settings.record(estimator), weighted=training.weights is not None),
    )
    model, audit, scores = learner.learn(training)
    if estimator.min_sensitivity is not None:
        model = with_cut(model, training, learner, estimator)
    idle = [
        f"The rule '{rule.premise}' covers no training row."
        for rule in model.rules[: len(given)]
        if not rule.rows
    ]
    if any(re.search(r"\s\+[\d.]+\s*$", rule) for rule in listed(estimator.rules) if isinstance(rule, str)):
        idle.append("The points typed in rules were fitted again. To set points, add the rule to a model.")
    audit = replace(audit, notes=(*audit.notes, *idle))
    notes = model.history.notes + flagging_note(model, scores)
    said = [
        f"The positive class is the rarer, {excerpt(classes[positive or 0])}; pos_label changes that."
    ] * guessed
    return replace(model, history=replace(model.history, notes=notes)), audit, said


def _check_needs_positive(estimator: Any, classes: list[Any], guessed: bool) -> None:
    check_number("min_sensitivity", estimator.min_sensitivity, 0.001, 1, optional=True)
    for name in ("monotone", "min_sensitivity"):
        if getattr(estimator, name) and len(classes) != 2:
            raise LadleError(f"{name} needs two classes, and there are {len(classes)}.")
        if getattr(estimator, name) and guessed:
            raise LadleError(
                f"{name} needs pos_label: say which of {excerpt(classes[0])} and {excerpt(classes[1])} is at stake."
            )
