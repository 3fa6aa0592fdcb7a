"""From patterns and their weights to a ``RuleModel``."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.context.training import Training
from ladle.lad.logistic import LogisticVote
from ladle.rules.model import History, RuleModel, keep_used_categories
from ladle.rules.rule import Rule
from ladle.rules.voting import Vote


@dataclass(frozen=True)
class Ballot:
    """A vote's outcome, with classes in the context's order: its rules and each class's start."""

    patterns: Sequence[Pattern]
    rules: Sequence[Rule]
    start: Sequence[int]


def counted_rules(context: Context, patterns: Sequence[Pattern], weights: Sequence[float]) -> list[Rule]:
    counts = np.round(context.class_sums(patterns, context.count)).astype(int).tolist()
    return [
        Rule(context.conditions(p.terms), context.classes[p.label], weight, sum(rows), rows[p.label], p.bases)
        for p, weight, rows in zip(patterns, weights, counts, strict=True)
    ]


def fitted_ballot(vote: LogisticVote) -> Ballot:
    """The user's rules first, and then the heaviest."""
    start, points = vote.in_points()
    given = len(vote.context.given)
    order = sorted(
        (at for at in range(len(points)) if points[at]), key=lambda at: (min(at, given), -points[at])
    )
    patterns = [vote.patterns[at] for at in order]
    return Ballot(patterns, counted_rules(vote.context, patterns, [points[at] for at in order]), start)


def assemble(
    training: Training, context: Context, vote: Vote, ballot: Ballot, positive: int | None, history: History
) -> RuleModel:
    labels, ranks = training.labels, np.argsort(training.preference)
    covered = np.zeros(len(context), bool)
    for covers in context.covers(ballot.patterns):
        covered |= covers.any(axis=0)
    rules = tuple(ballot.rules)
    return RuleModel(
        target=labels.name,
        classes=tuple(labels.classes.tolist()),
        columns=keep_used_categories(training.columns, rules),
        rules=rules,
        vote=vote,
        start=tuple(ballot.start[rank] for rank in ranks),
        preference=tuple(training.preference.tolist()),
        positive=positive,
        class_rows=tuple(round(rows) for rows in np.bincount(context.y, context.count)[ranks].tolist()),
        uncovered_rows=round(context.count[~covered].sum()),
        label_dtype="str" if labels.classes.dtype.kind == "U" else labels.classes.dtype.name,
        named=training.table.named,
        history=history,
    )
