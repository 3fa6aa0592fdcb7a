"""From fitted rules to a ``RuleModel``."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ladle.context.config import FittedRules
from ladle.context.pattern import to_arrays
from ladle.errors import Note
from ladle.kernels.codes import cover
from ladle.model.bands import band_keys, banded, outcomes, tally
from ladle.model.model import RuleModel
from ladle.model.ruleset import History, as_stored
from ladle.model.votes import Vote
from ladle.outcomes.training import Training
from ladle.parallel import batches
from ladle.table.column import Column


def assemble(
    training: Training,
    fitted: FittedRules,
    columns: Iterable[Column],
    vote: Vote,
    history: History,
    cut: int | None = None,
) -> RuleModel:
    """The model, with a note if it gives every training row the same answer about the positive class."""
    context, labels, ranks = fitted.context, training.labels, np.argsort(training.preference)
    model = RuleModel(
        target=labels.name,
        classes=tuple(labels.classes.tolist()),
        columns=as_stored(columns, fitted.rules),
        rules=tuple(fitted.rules),
        vote=vote,
        start=tuple(fitted.start[rank] for rank in ranks),
        preference=tuple(training.preference.tolist()),
        positive=training.positive,
        cut=cut,
        class_rows=tuple(round(rows) for rows in np.bincount(context.y, context.count)[ranks].tolist()),
        label_dtype="str" if labels.classes.dtype.kind == "U" else labels.classes.dtype.name,
        baseline=fitted.baseline,
        event=labels.event_name,
        order=labels.order,
        named=training.table.named,
        history=history,
    )
    terms = to_arrays([pattern.terms for pattern in fitted.patterns])
    uncovered, flagged, tallies, link = 0.0, 0, [], model.link
    for span in batches(len(context), 2**25 // (len(model.rules) + 100)):
        part = context.subset(slice(span.start, span.stop))
        covers = cover(part.codes, *terms).view(bool)
        uncovered += part.count[~covers.any(axis=0)].sum()
        score = link.score(covers, len(part))
        flagged += int(np.count_nonzero(link.winners(score) == model.positive))
        tallies.append(tally(band_keys(link, score), part.count, *outcomes(link, score, part.labels)))
    if model.positive is not None and flagged in (0, len(context)):
        who, how_many = ("everybody", "every") if flagged else ("nobody", "no")
        text = (
            f"This model flags {who}: {how_many} training row is predicted {model.link.name(model.positive)}."
        )
        if model.rules:
            text += " Its probabilities may still rank rows; see min_sensitivity and class_weight."
        history = replace(history, notes=(*history.notes, Note("one answer", text)))
    return replace(model, uncovered_rows=round(uncovered), bands=banded(tallies), history=history)
