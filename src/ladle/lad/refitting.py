"""Fitting a model's points again, with its rules as they are."""

from dataclasses import dataclass, replace
from typing import Any

from ladle.arrays import Array
from ladle.context.binarizer import CutpointBinarizer
from ladle.context.context import build_context
from ladle.context.training import Training, prepare
from ladle.errors import LadleError, warn
from ladle.lad import settings
from ladle.lad.assembly import assemble, fitted_ballot, flagging_note
from ladle.lad.stepwise import with_given_rules
from ladle.lad.threshold import with_cut
from ladle.rules.editing import edited
from ladle.rules.model import RuleModel
from ladle.table.identifiers import named_as_id
from ladle.table.labels import codes_among, find_label, read_labels

_INHERITED = ("class_weight", "min_sensitivity", "group", "pos_label", "random_state")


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
    inherited = {name: value for name, value in model.history.settings.items() if name in _INHERITED}
    own = {name: value for name in _INHERITED if (value := getattr(estimator, name)) is not None}
    estimator = settings.restore(inherited).set_params(
        **own, n_jobs=estimator.n_jobs, verbose=estimator.verbose
    )
    if estimator.min_sensitivity is not None and (model.positive is None or len(model.classes) > 2):
        raise LadleError("min_sensitivity needs two classes.")
    if (
        estimator.pos_label is not None
        and find_label(estimator.pos_label, model.classes, "for pos_label") != model.positive
    ):
        raise LadleError("refit cannot change a model's positive class. Leave pos_label out, or fit again.")
    if unseen := model.unseen(model.read(X)[0]):
        warn(unseen)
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
        fitted = with_cut(fitted, training, refitter, estimator)
    notes = fitted.history.notes + flagging_note(fitted, scores)
    if fitted.cut is not None:
        notes += (
            "Only the points were refitted in those folds, so the figures are optimistic if these rows "
            "chose the rules.",
        )
    used = settings.record(estimator)
    history = replace(
        fitted.history,
        settings={**model.history.settings, **{name: used[name] for name in _INHERITED}},
        data_hash=model.hash_of(X, y),
        earlier_hashes=(*model.history.earlier_hashes, *filter(None, [model.history.data_hash])),
        weighted=training.weights is not None,
    )
    after = replace(fitted, target=model.target, columns=model.columns, named=model.named, history=history)
    return edited(model, after, "refitted the points", X, y, notes)
