"""Fitting a balanced ensemble, and joining its members into one ``RuleModel``."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

from ladle.context.blanks import with_profile
from ladle.context.building import build_context
from ladle.errors import LadleWarning, Note
from ladle.estimators.fitting import Learner, model_columns
from ladle.lad.balanced import balanced_parts
from ladle.model.counting import blocks_of, counted
from ladle.model.data import Member
from ladle.model.model import RuleModel
from ladle.rules.ruleset import as_stored
from ladle.table.audit import Audit
from ladle.training import Training


def learn_majority(
    learner: Learner, training: Training, most: int, class_weight: Any
) -> tuple[RuleModel, Audit]:
    config = learner.config
    # A blank must count as the same value for every member.
    shared = training.with_columns(with_profile(column, training) for column in training.table.usable)
    parts = balanced_parts(replace(shared, is_profiled=True), most, class_weight, config.seed)
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        members = config.workers.spread("Fitting members", _fit_member, learner, parts)

    context = build_context(training, learner.stages.binarizer, learner.given, config.workers)
    said = Counter(note for member in members for note in member.history.notes if note.kind == "search")
    notes = [
        note
        if count >= len(members)
        else Note("search", f"In {count} of {len(members)} members: {note.template}")
        for note, count in said.items()
    ]
    rules = tuple(
        replace(rule, number=None, member=number) for number, m in enumerate(members, 1) for rule in m.rules
    )
    model = replace(
        members[0],
        columns=as_stored(model_columns(training, context, rules), rules),
        rules=rules,
        members=tuple(
            Member(tuple(round(member.start[label]) for label in member.classes), member.cut)
            for member in members
        ),
        start=dict.fromkeys(members[0].classes, 0),
        history=learner.history_of(training, context, context.audit, notes),
    )
    # The counts are of all the training rows, since new rows are like those and not like a balanced part.
    blocks = blocks_of(model, training.table, training.target, training.row_counts)
    return counted(model.with_outcome(cut=None), blocks), context.audit


def _fit_member(learner: Learner, part: Training) -> RuleModel:
    return learner.learn_with_cut(part)[0]
