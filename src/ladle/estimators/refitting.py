"""Fitting a model's points again, with its rules as they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ladle.boosting.learner import Chosen
from ladle.context.building import build_context
from ladle.context.config import FitConfig
from ladle.errors import LadleError, Note, setting, warn
from ladle.estimators import settings
from ladle.estimators.assembly import assemble
from ladle.estimators.stages import Stages
from ladle.estimators.threshold import choose_cut
from ladle.explain.unusual import unusual_input
from ladle.model.adjusting import adjusted_like
from ladle.model.editing import edited
from ladle.model.model import RuleModel
from ladle.table.column import LeftOut
from ladle.table.kinds import typed
from ladle.table.labels import positive_class, read_weights
from ladle.table.table import Table
from ladle.training import Training, prepare

# Where the estimator that refits has set one of these, its value takes the place of the model's.
INHERITED = ("class_weight", "min_sensitivity", "group", "pos_label", "random_state")
# These decide how the teacher sees the table, and are always the model's.
ENCODING = ("binarizer", "support", "patterns", "min_rows", "slopes", "max_points")


@dataclass(frozen=True)
class _Refitter:
    model: RuleModel
    stages: Stages
    config: FitConfig

    def learn(self, training: Training, cut: int | None = None) -> tuple[RuleModel, None]:
        model, stages, config = self.model, self.stages, self.config
        context = build_context(training, stages.binarizer, model.rules, config.workers, model.column)
        if stages.support is not None:
            context = stages.support.choose(context, config)[0]
        fitted = Chosen.of(context, config).fit()
        pairs = zip(fitted.rules, model.rules, strict=True)
        rules = [replace(new, number=old.number, reason=old.reason) for new, old in pairs]
        fitted = replace(fitted, rules=rules)
        return assemble(training, fitted, model.columns, model.vote, model.history, cut), None


def _as_in_training(model: RuleModel, X: Any) -> Table:
    """The model's columns that ``X`` has, typed. Categories are read afresh, since a model keeps only some."""
    table = model.align_present(X, model.column)
    known = [model.column[name] for name in table.names if model.column[name].kind]
    kinds = {column.name: "category" for column in known if column.kind == "category"}
    table = typed(table, kinds, [name for name in table.names if name not in kinds])
    table = table.with_columns(column for column in known if column.name not in kinds)
    left_out = {name: LeftOut.NOT_GIVEN for name in table.names if not model.column[name].kind}
    return replace(table, left_out=left_out)


def refit_model(estimator: Any, model: RuleModel, X: Any, y: Any, sample_weight: Any) -> RuleModel:
    """``estimator`` has the ``INHERITED`` and ``ENCODING`` settings that are to apply."""
    if not model.link.is_fitted:
        has = "is an ensemble" if model.members else f"has {setting('vote', model.vote)}"
        raise LadleError(
            f"Refitting needs {setting('vote', 'fitted')} and one set of rules, and this model {has}."
        )
    chosen = dict.fromkeys(INHERITED) | estimator.get_params(deep=False)
    if chosen["min_sensitivity"] is not None and not model.link.scale:
        raise LadleError(f"{setting('min_sensitivity')} needs two classes.")
    asked = model.classes and chosen["pos_label"] is not None
    if asked and positive_class(model.classes, np.ones(2), chosen["pos_label"])[0] != model.positive:
        raise LadleError(
            f"Refitting cannot change the positive class. Leave {setting('pos_label')} out, or fit again."
        )
    for note in unusual_input(model.evaluator.columns.values(), *model.read(X)):
        warn(note)
    table = _as_in_training(model, X)
    target = model.with_outcome(cut=None, lender=()).target_of(X, y)
    if not np.bincount(target.codes, read_weights(sample_weight, len(table)), len(model.classes)).all():
        raise LadleError("Refitting needs rows of every class that the model has.")
    known = model.history.group
    group = known if estimator.group is None and known in table.left_out else estimator.group
    kinds = {name: kind for name, kind in model.kinds.items() if name in table.positions and name != known}
    training = prepare(
        table, target, sample_weight, kinds=kinds, class_weight=chosen["class_weight"], group=group
    )
    training = training.for_model(estimator.min_rows, estimator.stages().has_slopes)
    refitter = _Refitter(model, estimator.stages(), estimator.config(training))

    cut, notes, before = None, tuple[Note, ...](), model.history
    recorded = {name: value for name, value in settings.record(estimator).items() if name in INHERITED}
    has_other_settings = any(before.settings.get(name) != value for name, value in recorded.items())
    is_changed = before.edits or before.adjustments or has_other_settings
    if not (is_changed or before.weighted) and sample_weight is None and model.was_fitted_on(X, y):
        # The model's cut is kept. It was chosen in folds that learned their own rules, which is less optimistic.
        cut, notes = model.cut, model.history.notes
    elif chosen["min_sensitivity"] is not None:
        cut, note = choose_cut(refitter.learn, training, estimator.min_sensitivity, refitter.config)
        caveat = (
            "Only the points were refitted in those folds, which is optimistic if these rows chose the rules."
        )
        notes = note, Note("cut", caveat)

    history = replace(
        model.history,
        settings={**before.settings, **recorded},
        data_hash=model.hash_of(X, y),
        earlier_hashes=(*model.history.earlier_hashes, *filter(None, [model.history.data_hash])),
        people=None if training.table.person is None else training.n_people,
        weighted=training.weights is not None,
        weight_column=None,
        class_weighted=bool(chosen["class_weight"]),
        recalibrated_on=None,
        notes=notes,
    )
    after = replace(refitter, model=replace(model, history=history)).learn(training, cut)[0]
    after = replace(after, named=model.named)
    after = replace(adjusted_like(model, after), history=after.history)
    return edited(model, after, "refitted the points", X, y, after.history.notes, sample_weight)
