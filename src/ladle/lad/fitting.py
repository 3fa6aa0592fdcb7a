"""One fit from start to finish, and the refit of an edited model's points."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.binarizer import CutpointBinarizer
from ladle.context.context import Context, build_context
from ladle.context.estimator import draw_seed
from ladle.context.training import Training, prepare
from ladle.errors import LadleError, check_number, excerpt
from ladle.lad import settings
from ladle.lad.assembly import assemble, fitted_ballot, flagging_note
from ladle.lad.stage import Search
from ladle.lad.stages import Stages
from ladle.lad.stepwise import with_given_rules
from ladle.lad.threshold import with_cut
from ladle.parallel import Workers
from ladle.rules.editing import edited
from ladle.rules.expert import check_direction, parse_given, parse_monotone
from ladle.rules.model import History, RuleModel
from ladle.rules.rule import Rule
from ladle.table.audit import Audit
from ladle.table.identifiers import named_as_id
from ladle.table.labels import codes_among, positive_class, read_labels


@dataclass(frozen=True)
class _Learner:
    """An estimator's settings, resolved against the whole table so that every fold means the same by them."""

    stages: Stages
    search: Search
    given: tuple[Rule, ...]
    positive: int | None
    history: History

    def learn(self, training: Training) -> tuple[RuleModel, Context, Array]:
        positive = None if self.positive is None else training.preference.tolist().index(self.positive)
        search = replace(self.search, positive=positive, notes=[])
        training = self.stages.select_columns(
            training, keep={c.column for rule in self.given for c in rule.conditions}
        )
        whole = build_context(training, self.stages.binarizer, self.given, search.workers)
        context, ballot = self.stages.run(whole, search)
        history = replace(self.history, data_hash=whole.data_hash, notes=tuple(search.notes))
        model, scores = assemble(training, context, self.stages.vote, ballot, self.positive, history)
        return model, whole, scores

    def __call__(self, training: Training) -> RuleModel:
        return self.learn(training)[0]


def fit_model(estimator: Any, training: Training) -> tuple[RuleModel, Audit, list[str]]:
    """The model, the audit, and remarks for the audit that deserve no warning."""
    stages, classes = Stages.of(estimator), training.labels.classes.tolist()
    for limit in ("max_rules", "max_conditions", "min_rows"):
        check_number(limit, getattr(estimator, limit), 1, whole=True, optional=True)
    positive, guessed = positive_class(classes, training.totals, estimator.pos_label)
    _check_needs_positive(estimator, classes, guessed)
    given, columns = parse_given(estimator.rules, training.columns, classes)
    training = replace(training, columns=columns)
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
        History(settings.record(estimator), None, training.weights is not None),
    )
    model, context, scores = learner.learn(training)
    if estimator.min_sensitivity is not None:
        model = with_cut(model, training, learner, estimator.min_sensitivity, search.seed, search.workers)
    idle = [
        f"The rule '{rule.premise}' covers no training row."
        for rule in model.rules[: len(given)]
        if not rule.rows
    ]
    audit = replace(context.audit, notes=(*context.audit.notes, *idle))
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


@dataclass(frozen=True)
class _Refitter:
    model: RuleModel

    def learn(self, training: Training) -> tuple[RuleModel, Array]:
        model = self.model
        context = build_context(training, CutpointBinarizer(), model.rules)
        return assemble(
            training,
            context,
            "fitted",
            fitted_ballot(with_given_rules(context)),
            model.positive,
            model.history,
        )

    def __call__(self, training: Training) -> RuleModel:
        return self.learn(training)[0]


def refit_model(estimator: Any, model: RuleModel, X: Any, y: Any, sample_weight: Any) -> RuleModel:
    if model.vote != "fitted":
        raise LadleError(f"refit needs vote='fitted', and this model has vote={model.vote!r}.")
    model.align(X)
    table = model.align_present(X, model.column)
    labels = model.classes_[codes_among(read_labels(y, len(table)), model.classes)]
    # Only the rules are encoded, so no column needs a kind; an id is still wanted, to keep its rows in one fold.
    unread = [name for name in table.names if model.column[name].kind or not named_as_id(name)]
    training = prepare(table, labels, sample_weight, class_weight=estimator.class_weight, forbid=unread)
    if len(training.totals) < len(model.classes):
        raise LadleError("refit needs rows of every class that the model has.")
    columns = tuple(model.column[name] for name in table.names)
    training = replace(training.without(table.names, "not needed"), columns=columns)
    refitter = _Refitter(replace(model, history=replace(model.history, notes=())))
    fitted, scores = refitter.learn(training)
    if estimator.min_sensitivity is not None:
        seed, workers = draw_seed(estimator.random_state), Workers(estimator.n_jobs, estimator.verbose)
        fitted = with_cut(fitted, training, refitter, estimator.min_sensitivity, seed, workers)
    notes = fitted.history.notes + flagging_note(fitted, scores)
    if fitted.cut is not None:
        notes += (
            "Only the points were refitted in those folds, so the figures are optimistic if these rows "
            "chose the rules.",
        )
    history = replace(fitted.history, data_hash=model.hash_of(X, y), weighted=training.weights is not None)
    after = replace(fitted, target=model.target, columns=model.columns, named=model.named, history=history)
    return edited(model, after, "refitted the points", X, y, notes)
