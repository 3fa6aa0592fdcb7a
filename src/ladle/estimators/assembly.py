"""From fitted rules to a ``RuleModel``."""

from collections.abc import Iterable
from dataclasses import replace

from ladle.context.config import FittedRules
from ladle.model.bins import bin_counts
from ladle.model.counting import block_size, counted, with_answer_note
from ladle.model.data import History
from ladle.model.model import RuleModel
from ladle.model.votes import Vote
from ladle.parallel import batches
from ladle.rules.ruleset import as_stored
from ladle.table.column import Column
from ladle.training import Training


def assemble(
    training: Training,
    fitted: FittedRules,
    columns: Iterable[Column],
    vote: Vote,
    history: History,
    cut: int | None,
) -> RuleModel:
    model = RuleModel(
        outcome=fitted.outcome,
        columns=as_stored(columns, fitted.rules),
        rules=tuple(fitted.rules),
        vote=vote,
        start=fitted.start,
        named=training.table.named,
        history=history,
    ).with_outcome(cut=cut)
    spans = batches(len(fitted.context), block_size(model))
    parts = (fitted.context.subset(slice(span.start, span.stop)) for span in spans)
    blocks = ((part.steps(fitted.conjunctions), part.target.actual, part.count) for part in parts)
    bins = bin_counts(
        model, training.table, training.target.actual, training.row_counts, training.people_with
    )
    return with_answer_note(replace(counted(model, blocks), bin_counts=bins))
