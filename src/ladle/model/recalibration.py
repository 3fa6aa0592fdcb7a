"""Recalibration: the same rules, with the start and the scale of their points fitted to other rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.errors import LadleError, check_number, require, setting
from ladle.model.adjusting import scale_of, slope_drift, with_start
from ladle.model.counting import with_answer_note, with_bands
from ladle.model.data import Model, Population
from ladle.model.editing import edited
from ladle.outcomes.effects import fitted_line
from ladle.table.profile import profiled


def recalibrated(model: Model, X: Any, y: Any, prevalence: float | None) -> Model:
    if not model.has_one_score:
        raise LadleError(
            "Recalibration needs one score: two classes and the fitted vote, a number or a time."
        )
    if (prevalence is None) == (X is None) or (X is None) != (y is None):
        raise LadleError(f"Give labelled rows, or else {setting('prevalence')}.")
    if prevalence is not None:
        return _at_prevalence(model, prevalence)
    values, n_rows = model.read(X)
    target, weight = model.target_of(X, y), np.ones(n_rows)
    model.outcome.check_learnable(target)
    outcome, levels = model.outcome.standardized(target, weight), model.counted(values, n_rows)
    raws = np.array([outcome.raw(rule.points) for rule in model.rules]).reshape(-1, 1)
    moved = (levels @ raws).T
    is_varied = bool(np.ptp(moved))  # if every row has the same score, only the start can be fitted
    line, outcome = fitted_line(outcome, target, moved if is_varied else moved[:0], weight, 0)
    factor = line.coefficients[0] if is_varied else 1.0
    origin = line.raw[:, 0] - factor * moved[:, 0]
    problem = "The score cannot be recalibrated on these rows: it does not rank them, or parts them wholly."
    require(line.has_optimum and factor > 0, problem)
    noise = outcome.noise(float(line.errors.std()), line.sums[1])
    if outcome.pocket:  # its points stay, and their scale changes
        outcome = outcome.in_pocket(factor * outcome.point, origin[0])
    rules = tuple(
        replace(rule, points=outcome.points(factor * raw, noise / rule.steps))
        for rule, raw in zip(model.rules, raws, strict=True)
    )
    rounded = np.array([outcome.raw(rule.points) for rule in rules]).reshape(-1, 1)
    moved = (levels @ rounded).T
    drift = slope_drift(model, factor * raws[:, 0], rounded[:, 0], levels.mean(axis=0))
    start = outcome.start(origin - drift, noise)
    after = replace(model, rules=rules, start=start, outcome=outcome.finished(target, weight, moved))
    after = _with_cut_of(model, after)
    known = (*model.history.earlier_hashes, *filter(None, [model.hash_of(X, y)]))
    shares = np.round([(levels > 0).mean(axis=0), levels.mean(axis=0)], 4).T.tolist()
    by_rule = {rule.premise: (fires, level) for rule, (fires, level) in zip(rules, shares, strict=True)}
    columns = model.evaluator.columns.values()
    profiles = {c.name: profiled(c, values[c.name, None], fills=False).profile for c in columns}
    population = Population(n_rows, by_rule, profiles)
    after = after.with_history(earlier_hashes=known, class_weighted=False, recalibrated_on=population)
    return with_bands(edited(model, after, "recalibrated the start and the scale", X, y), X, y)


def _with_cut_of(before: Model, after: Model) -> Model:
    """Recalibration changes the chance at each total of a pocket card, so its cut moves to keep its chance."""
    old, new = before.link.scale, after.link.scale
    if not (old and new and before.outcome.pocket) or before.cut is None:
        return after
    doublings = (old.threshold - 0.5 - old.origin) / old.doubling
    return after.with_outcome(cut=math.ceil(new.origin + doublings * new.doubling))


def _at_prevalence(model: Model, prevalence: float) -> Model:
    scale = scale_of(model, "A prevalence")
    check_number("prevalence", prevalence, 1e-6, 1 - 1e-6)
    require(model.bands, "This model does not know the prevalence that it expects. Give labelled rows.")
    _, _, rows, observed, expected = np.transpose(model.bands)
    odds, seen = 1 / (1 - expected.clip(1e-9, 1 - 1e-9)) - 1, float(rows @ observed / rows.sum())
    # Class weights or an earlier recalibration may already have multiplied the odds. Find by what factor.
    factors = np.exp2(np.linspace(-20, 20, 4001))[:, None]
    factor = factors[np.abs((odds / (odds + factors)) @ rows / rows.sum() - seen).argmin(), 0]
    lead = scale.score_at(prevalence) - scale.score_at(seen) - scale.doubling * math.log2(factor)
    # A pocket card keeps its start of 0, and the total at which the odds are even moves.
    shift, moved = (0, round(lead, 2)) if model.outcome.pocket else (round(lead), 0)
    odds *= 2 ** ((shift + moved) / scale.doubling)
    bands = tuple(
        band._replace(low=band.low + shift, high=band.high + shift, expected=float(f"{own / (1 + own):.4g}"))
        for band, own in zip(model.bands, odds, strict=True)
    )
    after = replace(with_start(model, model.sums.start[0] + shift), bands=bands)
    after = _with_cut_of(model, after.with_outcome(even=round(scale.origin - moved, 2))) if moved else after
    what = f"recalibrated to a prevalence of {prevalence:g}"
    return with_answer_note(edited(model, after.with_history(class_weighted=False), what, None, None))
