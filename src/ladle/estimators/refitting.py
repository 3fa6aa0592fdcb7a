"""Fitting a model's points again, with its rules as they are."""

from dataclasses import dataclass, replace
from typing import Any

from ladle.context.binarizer import Binarizer
from ladle.context.context import build_context
from ladle.context.training import Training, prepare
from ladle.ensemble.stepwise import with_given_rules
from ladle.errors import LadleError, Note, warn
from ladle.estimators import settings
from ladle.estimators.assembly import assemble
from ladle.estimators.threshold import choose_cut
from ladle.model.editing import edited
from ladle.model.model import RuleModel
from ladle.model.unusual import unusual_input
from ladle.table.identifiers import named_as_id
from ladle.table.kinds import column_name, typed
from ladle.table.labels import codes_among, find_label, read_labels

INHERITED = ("class_weight", "min_sensitivity", "group", "pos_label", "random_state")


@dataclass(frozen=True)
class _Refitter:
    model: RuleModel

    def learn(self, training: Training, cut: int | None = None) -> tuple[RuleModel, None]:
        model = self.model
        rules_only = replace(training, table=training.table.select(model.evaluator.columns))
        context = build_context(rules_only, Binarizer(), model.rules, columns=())
        fitted = with_given_rules(context).fitted_rules()
        numbered = [
            replace(new, number=old.number) for new, old in zip(fitted.rules, model.rules, strict=True)
        ]
        return assemble(
            training, replace(fitted, rules=numbered), model.columns, model.vote, model.history, cut
        ), None


def refit_model(estimator: Any, model: RuleModel, X: Any, y: Any, sample_weight: Any) -> RuleModel:
    """``estimator`` has the ``INHERITED`` settings that are to apply."""
    if not model.link.is_logistic:
        raise LadleError(f"refit needs vote='fitted', and this model has vote={model.vote!r}.")
    if estimator.min_sensitivity is not None and len(model.classes) > 2:
        raise LadleError("min_sensitivity needs two classes.")
    pos_label = estimator.pos_label
    if pos_label is not None and find_label(pos_label, model.classes, "for pos_label") != model.positive:
        raise LadleError("refit cannot change a model's positive class. Leave pos_label out, or fit again.")
    for note in unusual_input(model.evaluator.columns.values(), *model.read(X)):
        warn(note)
    table = model.align_present(X, model.column)
    labels = model.classes_[codes_among(read_labels(y, len(table)), model.classes)]
    # Only the rules are encoded; an id is still wanted, to keep its rows in one fold.
    table = typed(table, forbid=[n for n in table.names if model.column[n].kind or not named_as_id(n)])
    used = model.evaluator.columns
    table = replace(
        table.with_columns(used.values()), left_out={n: w for n, w in table.left_out.items() if n not in used}
    )
    training = replace(
        prepare(table, labels, sample_weight, class_weight=estimator.class_weight), positive=model.positive
    )
    if len(training.totals) < len(model.classes):
        raise LadleError("refit needs rows of every class that the model has.")

    cut = None
    notes: tuple[Note, ...] = ()
    if estimator.min_sensitivity is not None:
        asked = estimator.min_sensitivity, column_name(estimator.group), estimator.config(training)
        cut, note = choose_cut(_Refitter(model), training, *asked)
        caveat = (
            "Only the points were refitted in those folds, which is optimistic if these rows chose the rules."
        )
        notes = note, Note("cut", caveat)
    recorded = settings.record(estimator)
    history = replace(
        model.history,
        settings={**model.history.settings, **{name: recorded[name] for name in INHERITED}},
        data_hash=model.hash_of(X, y),
        earlier_hashes=(*model.history.earlier_hashes, *filter(None, [model.history.data_hash])),
        weighted=training.weights is not None,
        class_weighted=bool(estimator.class_weight),
        notes=notes,
    )
    after = _Refitter(replace(model, history=history)).learn(training, cut)[0]
    after = replace(after, target=model.target, named=model.named)
    return edited(model, after, "refitted the points", X, y, after.history.notes)
