"""From patterns and their weights to a ``RuleModel``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.pattern import Pattern, to_arrays
from ladle.context.training import Training
from ladle.kernels.codes import cover
from ladle.lad.logistic import LogisticVote
from ladle.parallel import batches
from ladle.rules.model import History, RuleModel, keep_used_categories
from ladle.rules.printing import class_name
from ladle.rules.rule import Rule
from ladle.rules.voting import Vote
from ladle.table.column import Column

NOT_SELECTED = "not selected"
FLAGS = "This model flags"


@dataclass(frozen=True)
class Ballot:
    """A vote's outcome, with classes in the context's order: its rules and each class's start."""

    patterns: Sequence[Pattern]
    rules: Sequence[Rule]
    start: Sequence[int]
    # If the rules have clear edges, worth placing exactly: how to refit them in a finer context.
    sharpen: Callable[..., LogisticVote] | None = None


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
) -> tuple[RuleModel, Array]:
    """The model, and its scores on the rows where the positive class leads most and least."""
    labels, ranks, rules = training.labels, np.argsort(training.preference), tuple(ballot.rules)
    columns = (
        Column(c.name, None) if training.left_out.get(c.name) == NOT_SELECTED else c for c in training.columns
    )
    model = RuleModel(
        target=labels.name,
        classes=tuple(labels.classes.tolist()),
        columns=keep_used_categories(tuple(columns), rules),
        rules=rules,
        vote=vote,
        start=tuple(ballot.start[rank] for rank in ranks),
        preference=tuple(training.preference.tolist()),
        positive=positive,
        class_rows=tuple(round(rows) for rows in np.bincount(context.y, context.count)[ranks].tolist()),
        label_dtype="str" if labels.classes.dtype.kind == "U" else labels.classes.dtype.name,
        named=training.table.named,
        history=history,
    )
    terms = to_arrays([pattern.terms for pattern in ballot.patterns])
    uncovered, extremes = 0.0, []
    for span in batches(len(context), 2**25 // (len(rules) + 100)):
        part = context.subset(slice(span.start, span.stop))
        covers = cover(part.codes, *terms).view(bool)
        uncovered += part.count[~covers.any(axis=0)].sum()
        scores = model.tally.scores(covers, len(part))
        lead = scores[positive or 0] - np.delete(scores, positive or 0, axis=0).max(axis=0)
        extremes.append(scores[:, [lead.argmin(), lead.argmax()]])
    return replace(model, uncovered_rows=round(uncovered)), np.hstack(extremes)


def flagging_note(model: RuleModel, scores: Array) -> tuple[str, ...]:
    """A plain word if the model gives every training row the same answer about the positive class."""
    flagged = model.tally.winners(scores) == model.positive
    if model.positive is None or (flagged.any() and not flagged.all()):
        return ()
    who, how_many = ("everybody", "every") if flagged.all() else ("nobody", "no")
    advice = " Its probabilities may still rank rows; see min_sensitivity and class_weight." * bool(
        model.rules
    )
    return (
        f"{FLAGS} {who}: {how_many} training row is predicted {class_name(model, model.positive)}.{advice}",
    )
