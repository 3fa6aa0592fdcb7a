"""Fitting a balanced ensemble, and joining its members into one ``RuleModel``."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.context.blanks import with_profile
from ladle.context.building import build_context
from ladle.errors import LadleWarning
from ladle.estimators.fitting import Learner, model_columns
from ladle.lad.balanced import balanced_parts
from ladle.model.bands import band_keys, banded, outcomes, tally
from ladle.model.majority import Member
from ladle.model.model import RuleModel
from ladle.model.ruleset import as_stored
from ladle.outcomes.training import Training
from ladle.rules.evaluator import blocks
from ladle.table.audit import Audit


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
    notes = dict.fromkeys(
        note for member in members for note in member.history.notes if note.kind == "search"
    )
    rules = tuple(
        replace(rule, number=None, member=number) for number, m in enumerate(members, 1) for rule in m.rules
    )
    model = replace(
        members[0],
        columns=as_stored(model_columns(training, context, rules), rules),
        rules=rules,
        members=tuple(Member(tuple(map(round, member.start)), member.cut) for member in members),
        start=(0,) * len(training.totals),
        cut=None,
        history=learner.history_of(training, context, context.audit, notes),
    )
    return _counted(model, training), context.audit


def _fit_member(learner: Learner, part: Training) -> RuleModel:
    return learner.learn_with_cut(part)[0]


def _counted(model: RuleModel, training: Training) -> RuleModel:
    """With counts and bands from all the training rows, which new rows are like."""
    labels, link, (values, n_rows) = training.labels, model.link, model.read(training.table)
    count = training.weights if training.weights is not None and training.counts_rows else np.ones(n_rows)
    by_class, uncovered = np.zeros((len(model.rules), len(model.classes))), 0.0
    for rows, block in blocks(values, n_rows, 2**22 // (len(model.rules) + 100) + 1):
        fires = model.counted(block, rows.stop - rows.start)
        by_class += fires.T @ (np.eye(len(model.classes))[labels.codes[rows]] * count[rows, None])
        uncovered += count[rows][~fires.any(axis=1)].sum()
    score = model.score(values, n_rows)
    counts = zip(model.rules, by_class.tolist(), link.labels, strict=True)
    return replace(
        model,
        rules=tuple(replace(rule, rows=round(sum(own)), right=round(own[k])) for rule, own, k in counts),
        class_rows=tuple(map(round, np.bincount(labels.codes, count).tolist())),
        uncovered_rows=round(uncovered),
        bands=banded([tally(band_keys(link, score), count, *outcomes(link, score, labels))]),
    )
