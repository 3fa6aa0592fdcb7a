"""Fitting a model's points again, with its rules as they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ladle.boosting.learner import fit_rules
from ladle.context.building import build_context
from ladle.context.config import FitConfig
from ladle.errors import LadleError, Note, warn
from ladle.estimators import settings
from ladle.estimators.assembly import assemble
from ladle.estimators.stages import Stages
from ladle.estimators.threshold import choose_cut
from ladle.explain.unusual import unusual_input
from ladle.model.adjusting import adjusted_like
from ladle.model.editing import edited
from ladle.model.model import RuleModel
from ladle.outcomes.training import Training, prepare
from ladle.table.column import LeftOut
from ladle.table.kinds import typed
from ladle.table.labels import find_label, read_weights
from ladle.table.table import Table

# An estimator's own values of these take the place of the model's.
INHERITED = ("class_weight", "min_sensitivity", "group", "pos_label", "random_state")
# These decide how the teacher sees the table, and are always the model's.
ENCODING = ("binarizer", "support", "patterns", "min_rows")


@dataclass(frozen=True)
class _Refitter:
    model: RuleModel
    stages: Stages
    config: FitConfig

    def learn(self, training: Training, cut: int | None = None) -> tuple[RuleModel, None]:
        model, support = self.model, self.stages.support
        context = build_context(
            training, self.stages.binarizer, model.rules, self.config.workers, model.column
        )
        fitted = fit_rules(
            context if support is None else support.choose(context, self.config)[0], self.config
        )
        rules = [
            replace(new, number=old.number, reason=old.reason)
            for new, old in zip(fitted.rules, model.rules, strict=True)
        ]
        return assemble(
            training, replace(fitted, rules=rules), model.columns, model.vote, model.history, cut
        ), None


def _as_in_training(model: RuleModel, X: Any) -> Table:
    """The model's columns that ``X`` has, typed. Categories are read afresh, since a model keeps only some."""
    table = model.align_present(X, model.column)
    known = [model.column[name] for name in table.names if model.column[name].kind]
    kinds = {column.name: "category" for column in known if column.kind == "category"}
    table = typed(table, kinds, [name for name in table.names if name not in kinds])
    table = table.with_columns(column for column in known if column.name not in kinds)
    return replace(
        table, left_out={name: LeftOut.NOT_GIVEN for name in table.names if not model.column[name].kind}
    )


def refit_model(estimator: Any, model: RuleModel, X: Any, y: Any, sample_weight: Any) -> RuleModel:
    """``estimator`` has the ``INHERITED`` and ``ENCODING`` settings that are to apply."""
    if not model.link.is_fitted:
        has = "is an ensemble" if model.members else f"has vote={model.vote!r}"
        raise LadleError(f"refit needs vote='fitted' and one set of rules, and this model {has}.")
    chosen = dict.fromkeys(INHERITED) | estimator.get_params(deep=False)
    if chosen["min_sensitivity"] is not None and len(model.classes) > 2:
        raise LadleError("min_sensitivity needs two classes.")
    pos_label = chosen["pos_label"]
    if (
        model.link.task == "classes"
        and pos_label is not None
        and find_label(pos_label, model.classes, "for pos_label") != model.positive
    ):
        raise LadleError("refit cannot change a model's positive class. Leave pos_label out, or fit again.")
    for note in unusual_input(model.evaluator.columns.values(), *model.read(X)):
        warn(note)
    table = _as_in_training(model, X)
    labels = model.outcome(y, len(table))
    if not np.bincount(labels.codes, read_weights(sample_weight, len(table)), len(model.classes)).all():
        raise LadleError("refit needs rows of every class that the model has.")
    known = model.history.group
    group = estimator.group or (known if known in table.left_out else None)
    kinds = {name: kind for name, kind in model.kinds.items() if name in table.positions and name != known}
    training = prepare(
        table,
        labels,
        sample_weight,
        kinds=kinds,
        class_weight=chosen["class_weight"],
        group=group,
        task=model.link.task,
    )
    training = replace(training.for_model(estimator.min_rows), positive=model.positive)
    refitter = _Refitter(model, estimator.stages(), estimator.config(training))

    cut = None
    notes: tuple[Note, ...] = ()
    is_unchanged = not model.history.edits and all(
        model.history.settings.get(n) == v for n, v in settings.record(estimator).items() if n in INHERITED
    )
    if (
        is_unchanged
        and not model.history.adjustments
        and sample_weight is None
        and not model.history.weighted
        and model.was_fitted_on(X, y)
    ):
        # That cut was chosen in folds that learned their own rules, which is better.
        cut, notes = model.cut, model.history.notes
    elif chosen["min_sensitivity"] is not None:
        cut, note = choose_cut(refitter, training, estimator.min_sensitivity, refitter.config)
        caveat = (
            "Only the points were refitted in those folds, which is optimistic if these rows chose the rules."
        )
        notes = note, Note("cut", caveat)
    recorded = settings.record(estimator)
    history = replace(
        model.history,
        settings={
            **model.history.settings,
            **{name: recorded[name] for name in INHERITED if name in recorded},
        },
        data_hash=model.hash_of(X, y),
        earlier_hashes=(*model.history.earlier_hashes, *filter(None, [model.history.data_hash])),
        people=None if training.table.person is None else training.n_people,
        weighted=training.weights is not None,
        class_weighted=bool(chosen["class_weight"]),
        notes=notes,
    )
    after = replace(refitter, model=replace(model, history=history)).learn(training, cut)[0]
    after = replace(after, target=model.target, event=model.event, named=model.named)
    after = replace(adjusted_like(model, after), history=after.history)
    return edited(model, after, "refitted the points", X, y, after.history.notes)
