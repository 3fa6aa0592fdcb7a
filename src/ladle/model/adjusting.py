"""Putting a model to use: a lender's scale, the decision cut, wording for reasons, and recalibration."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError, Note, check_number
from ladle.model.editing import Model, edited, find_rule, with_bands
from ladle.model.lines import fit_line
from ladle.model.links import POINTS_TO_DOUBLE, Logit
from ladle.model.measures import baseline_of, cumulative_hazard
from ladle.model.ruleset import RuleSet
from ladle.rules.evaluator import Values
from ladle.rules.rule import Rule


def _logit(model: RuleSet, what: str) -> Logit:
    if not isinstance(model.link, Logit):
        raise LadleError(f"{what} needs two classes and the fitted vote.")
    return model.link


def _on_record(model: Model, what: str, **changes: Any) -> Model:
    """An adjustment changes no rule, so the model can still be cross-validated."""
    return replace(
        model, history=replace(model.history, adjustments=(*model.history.adjustments, what), **changes)
    )


def _rescored(model: Model, factor: float, start: float) -> Model:
    """With its points multiplied, and ``start`` as its starting score."""
    link = _logit(model, "This")
    rules = tuple(replace(rule, weight=max(round(rule.weight * factor), 1)) for rule in model.rules)
    favoured = link.toward if link.doubling > 0 else 1 - link.toward
    return replace(model, rules=rules, start=tuple(round(start) * (k == favoured) for k in range(2)))


def scaled(model: Model, base: float, odds: float, pdo: float, X: Any, y: Any) -> Model:
    old = _logit(model, "A scale")
    for name, value, least in (("base", base, -1e6), ("odds", odds, 1e-6), ("pdo", pdo, 1)):
        check_number(name, value, least, 1e6)
    after = replace(model, scale=(float(base), float(odds), float(pdo)), cut=None)
    factor, new = pdo / abs(old.doubling), _logit(after, "A scale")
    after = _rescored(after, factor, new.score_at(old.chance(old.start[0])))
    slope, origin = math.copysign(factor, -old.doubling), after.link.start[0]
    # The cut lies midway between the last score that is flagged and the first that is not.
    edge = old.threshold - math.copysign(0.5, old.doubling)
    ends = (sorted(origin + slope * (end - old.start[0]) for end in band[:2]) for band in model.bands)
    bands = (band._replace(low=low, high=high) for band, (low, high) in zip(model.bands, ends, strict=True))
    after = replace(
        after,
        cut=math.ceil(origin + slope * (edge - old.start[0])) - 1,
        bands=tuple(sorted(bands)) if factor.is_integer() else (),
    )
    after = after if X is None else with_bands(after, X, y)
    return _on_record(after, f"scaled to {base:g} points at {odds:g} to 1, and {pdo:g} to double the odds")


def with_cut(model: Model, probability: float | None, points: int | None, flagged: float | None) -> Model:
    link = _logit(model, "A cut")
    if [probability, points, flagged].count(None) != 2:
        raise LadleError("Give one of probability, points and flagged.")
    if probability is not None:
        check_number("probability", probability, 1e-9, 1 - 1e-9)
        score = round(link.score_at(probability), 9)
        cut, asked = (
            math.ceil(score) if link.doubling > 0 else math.floor(score),
            f"a chance of {probability:g}",
        )
    elif flagged is not None:
        check_number("flagged", flagged, 0.001, 1)
        if not model.bands:
            raise LadleError("This model does not know how its training scores were spread. Refit it first.")
        bands = sorted(model.bands, reverse=link.doubling > 0)
        shares = np.cumsum([band.rows for band in bands]) / sum(band.rows for band in bands)
        at = int(np.abs(shares - flagged).argmin())
        cut, asked = round(bands[at][link.doubling < 0]), f"{shares[at]:.1%} of the training rows"
    else:
        check_number("points", points, -1e9, 1e9, whole=True)
        cut, asked = int(points or 0), "that score"
    notes = tuple(note for note in model.history.notes if note.kind not in ("cut", "one answer"))
    what = f"moved the cut to {cut}, to flag from {asked}"
    return _noted(_on_record(replace(model, cut=cut), what, notes=notes, validation=None, has_own_cut=True))


def adjusted_like(pattern: RuleSet, model: Model) -> Model:
    """``model`` on the scale of ``pattern`` and, if that has a cut of the user's, with one at the same chance."""
    if pattern.scale:
        base, odds, pdo = pattern.scale
        model = scaled(model, base, odds, pdo, None, None)
    if pattern.history.has_own_cut:
        model = with_cut(model, None, _logit(pattern, "A cut").threshold, None)
    return model


def with_reason(model: Model, which: str | Rule, wording: str) -> Model:
    rule = find_rule(model, which)
    if not isinstance(wording, str) or not wording.strip():
        raise LadleError(f"The reason for {rule.name} must be some text.")
    return replace(
        model, rules=tuple(replace(r, reason=wording.strip()) if r is rule else r for r in model.rules)
    )


def recalibrated(model: Model, X: Any, y: Any, prevalence: float | None) -> Model:
    link = model.link
    if len(link.start) > 1:
        raise LadleError(
            "Recalibration needs one score: two classes and the fitted vote, a number or a time."
        )
    if (prevalence is None) == (X is None) or (X is None) != (y is None):
        raise LadleError("Give X and y, or else prevalence.")
    if prevalence is not None:
        return _at_prevalence(model, prevalence)
    values, n_rows = model.read(X)
    score, labels = model.score(values, n_rows)[0], model.outcome(y, n_rows)
    moved = score - link.start[0] / link.divisors[0]
    if link.task == "time":
        after = _for_times(model, moved, labels.outcome, labels.strata, values)
    elif isinstance(link, Logit):
        start, slope = _line("binomial", moved * math.log(2) / link.doubling, labels.codes == link.toward)
        after = _rescored(model, slope, link.score_at(1 / (1 + math.exp(-start))))
    elif link.task == "count":
        start, slope = _line("poisson", moved * math.log(2), labels.outcome)
        rules = tuple(replace(rule, weight=float(f"{rule.weight**slope:.3g}")) for rule in model.rules)
        after = replace(model, rules=rules, start=(float(f"{math.exp(start):.3g}"),))
    else:
        start, slope = _line("normal", moved, labels.outcome)
        rules = tuple(replace(rule, weight=float(f"{rule.weight * slope:.3g}")) for rule in model.rules)
        after = replace(
            model, rules=rules, start=(round(start, 2 - math.floor(math.log10(labels.outcome.std() or 1))),)
        )
    known = (*model.history.earlier_hashes, *filter(None, [model.hash_of(X, y)]))
    after = replace(after, history=replace(after.history, earlier_hashes=known, class_weighted=False))
    return with_bands(edited(model, after, "recalibrated the start and the scale", X, y), X, y)


def _at_prevalence(model: Model, prevalence: float) -> Model:
    link = _logit(model, "A prevalence")
    check_number("prevalence", prevalence, 1e-6, 1 - 1e-6)
    if not model.bands:
        raise LadleError("This model does not know the prevalence that it expects. Give X and y.")
    _, _, rows, observed, expected = np.transpose(model.bands)
    odds, seen = 1 / (1 - expected.clip(1e-9, 1 - 1e-9)) - 1, float(rows @ observed / rows.sum())
    # Class weights or an earlier recalibration have already multiplied the training rows' odds by some factor.
    factors = np.exp2(np.linspace(-20, 20, 4001))[:, None]
    factor = factors[np.abs((odds / (odds + factors)) @ rows / rows.sum() - seen).argmin(), 0]
    shift = round(link.score_at(prevalence) - link.score_at(seen) - link.doubling * math.log2(factor))
    odds *= 2 ** (shift / link.doubling)
    bands = tuple(
        band._replace(low=band.low + shift, high=band.high + shift, expected=float(f"{own / (1 + own):.4g}"))
        for band, own in zip(model.bands, odds, strict=True)
    )
    after = replace(_rescored(model, 1, link.start[0] + shift), bands=bands)
    return _noted(edited(model, after, f"recalibrated to a prevalence of {prevalence:g}", None, None))


def _noted(model: Model) -> Model:
    """With a note if the cut lies beyond every training score."""
    flagged = {*model.link.winners(np.array([[end for band in model.bands for end in band[:2]]])).tolist()}
    if len(flagged) != 1:
        return model
    who = "everybody" if model.positive in flagged else "nobody"
    note = Note("one answer", f"This model flags {who}: its cut lies beyond every training score.")
    return replace(model, history=replace(model.history, notes=(*model.history.notes, note)))


def _line(family: Any, moved: Array, y: Array, offset: Array | float = 0.0) -> tuple[float, float]:
    """Where every row has one score, only the start can be fitted."""
    columns = np.column_stack([np.ones(len(y)), moved][: 2 if np.ptp(moved) else 1])
    start, slope = np.append(
        fit_line(family, columns, y, offset if np.ptp(moved) else offset + moved)[0], 1.0
    )[:2]
    if not slope > 0 or math.isnan(start):
        raise LadleError(
            "The score cannot be recalibrated on these rows: it does not rank them, or parts them wholly."
        )
    return float(start), float(slope)


def _for_times(model: Model, points: Array, times: Array, events: Array, values: Values) -> Model:
    ranks, raw, slope = np.unique(times, return_inverse=True)[1], points * math.log(2) / POINTS_TO_DOUBLE, 1.0
    for _ in range(20):
        exposure = cumulative_hazard(ranks, events, np.exp(slope * raw))[ranks]
        slope = _line("poisson", raw, events, np.log(exposure + 1e-300))[1]
    after = replace(
        model, rules=tuple(replace(rule, weight=round(rule.weight * slope)) for rule in model.rules)
    )
    return replace(
        after,
        baseline=baseline_of(times, events, np.exp2(after.score(values, len(times))[0] / POINTS_TO_DOUBLE)),
    )
