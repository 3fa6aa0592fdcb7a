"""Putting a model on a lender's scale, and moving its cut."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, Note, check_number, require, warn
from ladle.model.counting import with_answer_note, with_bands
from ladle.model.data import Model, ModelData
from ladle.outcomes.two_classes import check_lender
from ladle.rules.scale import Scale

# The user is warned if rounding changes a slope's points by more than this share.
COARSE = 0.2


def scale_of(model: ModelData, what: str) -> Scale:
    if model.link.scale is None:
        raise LadleError(f"{what} needs two classes and the fitted vote.")
    return model.link.scale


def with_start(model: Model, score: float) -> Model:
    """A model of one score, with ``score`` as its start."""
    return replace(model, start={**dict.fromkeys(model.start, 0), model.link.score_labels[0]: round(score)})


def _on_record(model: Model, what: str) -> Model:
    """The model with an adjustment in its history. Unlike an edit, that does not rule out cross-validation."""
    return model.with_history(adjustments=(*model.history.adjustments, what))


def slope_drift(model: ModelData, exact: Array, rounded: Array, mean_levels: Array) -> float:
    """How far the rounding of the slopes' points moves the mean score, so that the start can make up for it.

    A slope's rounding error counts once for each step, so unlike a plain rule's it can be large.
    """
    errors = (rounded - exact) * [rule.slope is not None for rule in model.rules]
    for at in np.flatnonzero(np.abs(errors) > COARSE * np.abs(exact)).tolist():
        change = f"{abs(rounded[at] / exact[at] - 1):.0%}"
        text = f"Rounding changes the points for each step of {model.rules[at].name} by {change}."
        warn(Note("rule", f"{text} Give its slope larger steps first."))
    return float(errors @ mean_levels)


def scaled(model: Model, base: float, odds: float, pdo: float, X: Any, y: Any) -> Model:
    old, start = scale_of(model, "A scale"), model.sums.start[0]
    check_lender(base, odds, pdo)
    factor = pdo / abs(old.doubling)
    rules = tuple(replace(r, points={r.label: max(round(r.weight * factor), 1)}) for r in model.rules)
    after = replace(model, rules=rules).with_outcome(
        lender=(float(base), float(odds), float(pdo)), pocket=None
    )
    after = with_start(after, scale_of(after, "A scale").score_at(old.chance(start)))

    def rescaled(score: float) -> float:
        return after.sums.start[0] - old.way * factor * (score - start)

    ends = (sorted(map(rescaled, band[:2])) for band in model.bands)
    bands = sorted(
        band._replace(low=low, high=high) for band, (low, high) in zip(model.bands, ends, strict=True)
    )
    # The cut lies midway between the last score that is flagged and the first that is not.
    after = after.with_outcome(cut=math.ceil(rescaled(old.threshold - old.way / 2)) - 1)
    exact, means = -old.way * factor * np.ravel(model.sums.points), [model.level_of(r).mean for r in rules]
    drift = slope_drift(model, exact, np.ravel(after.sums.points), np.array(means))
    after = with_start(after, after.sums.start[0] - drift)
    after = replace(after, bands=tuple(bands) if factor.is_integer() else ())
    after = after if X is None else with_bands(after, X, y)
    return _on_record(after, f"scaled to {base:g} points at {odds:g} to 1, and {pdo:g} to double the odds")


def with_cut(model: Model, probability: float | None, points: int | None, flagged: float | None) -> Model:
    scale = scale_of(model, "A cut")
    require([probability, points, flagged].count(None) == 2, "Give one of probability, points and flagged.")
    if probability is not None:
        check_number("probability", probability, 1e-9, 1 - 1e-9)
        cut = scale.way * math.ceil(scale.way * round(scale.score_at(probability), 9))
        asked = f"a chance of {probability:g}"
    elif flagged is not None:
        check_number("flagged", flagged, 0.001, 1)
        require(
            model.bands,
            "This model does not know how its scores are spread. Give the data when you scale or edit it.",
        )
        bands = sorted(model.bands, reverse=scale.way > 0)
        shares = np.cumsum([band.rows for band in bands]) / sum(band.rows for band in bands)
        at = int(np.abs(shares - flagged).argmin())
        cut = round(bands[at].low if scale.way > 0 else bands[at].high)
        asked = f"{shares[at]:.1%} of the training rows"
    else:
        check_number("points", points, -1e9, 1e9, whole=True)
        cut, asked = int(points or 0), "that score"
    notes = tuple(note for note in model.history.notes if note.kind not in ("cut", "one answer"))
    what = f"moved the cut to {cut}, to flag from {asked}"
    # Of the recorded figures, only the AUC does not depend on the cut.
    recorded = model.history.validation or {}
    kept = {name: value for name, value in recorded.items() if name in ("method", "auc")}
    after = model.with_outcome(cut=cut).with_history(notes=notes, validation=kept or None, has_own_cut=True)
    return with_answer_note(_on_record(after, what))


def adjusted_like(pattern: ModelData, model: Model) -> Model:
    """``model`` on the scale of ``pattern``, and with its cut if the user set that."""
    if pattern.outcome.lender:
        base, odds, pdo = pattern.outcome.lender
        model = scaled(model, base, odds, pdo, None, None)
    if pattern.history.has_own_cut:
        # Pocket cards each have their own scale, so the cut is carried over as a chance.
        scale = scale_of(pattern, "A cut")
        chance = min(max(scale.chance(scale.threshold - scale.way / 2), 1e-9), 1 - 1e-9)
        is_pocket = bool(pattern.outcome.pocket)
        model = with_cut(model, chance if is_pocket else None, None if is_pocket else scale.threshold, None)
    return model
