"""Whether each rule holds up: its points fitted again, on rows that the model has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ladle.arrays import Array
from ladle.assess.cases import Cases
from ladle.limits import MIN_PEOPLE
from ladle.model.model import RuleModel
from ladle.outcomes.effects import effects
from ladle.outcomes.estimates import UNDEFINED, Estimate


@dataclass(frozen=True)
class RuleCheck:
    """A rule's points on the ``card`` and as ``refitted``. For a slope, both and the ``ratio`` are for one step."""

    name: str
    rule: str
    rows: float
    card: float
    refitted: Estimate
    ratio: Estimate
    verdict: str


def check_rules(model: RuleModel, cases: Cases, max_rows: int | None) -> tuple[RuleCheck, ...]:
    """A check of each rule, or none unless the model has one score whose points were fitted together."""
    if not (model.rules and model.has_one_score and model.link.is_fitted) or model.members:
        return ()
    if max_rows and len(cases.table) > max_rows:
        draws = np.random.default_rng(0).random(cases.units.person.max() + 1)[cases.units.person]
        cases = cases.take(np.flatnonzero(draws <= np.quantile(draws, max_rows / len(draws))))
    target, units = cases.target, cases.units
    levels = model.counted(*model.read(cases.table)).T.astype(float)
    outcome, checks = model.outcome.standardized(target, units.weight), []
    values, errors = effects(outcome, target, levels, units)
    for rule, level, value, error in zip(model.rules, levels, values, errors, strict=True):
        card = outcome.raw(rule.points)[0]
        is_high = level > units.mean(level)
        sides = units[is_high], units[~is_high]
        refitted, ratio, verdict = UNDEFINED, UNDEFINED, "cannot be tested"
        if min(side.n_people for side in sides) >= MIN_PEOPLE and np.isfinite(error):
            reach = error * stdtrit(max(min(side.effective_size for side in sides) - 1, 1), 0.975)
            raws = value + reach * np.array([0, -1, 1])
            refitted, ratio = _estimate(outcome.as_points(raws)), _estimate(outcome.as_ratio(raws))
            verdict = _verdict(abs(card), value if card >= 0 else -value, reach)
        printed = float(f"{outcome.as_points(np.array(card)):.12g}")
        rows = units[level > 0].total
        checks.append(RuleCheck(rule.name, rule.premise, rows, printed, refitted, ratio, verdict))
    return tuple(checks)


def _estimate(figures: Array) -> Estimate:
    return Estimate(float(figures[0]), float(figures.min()), float(figures.max()))


def _verdict(card: float, value: float, reach: float) -> str:
    """``value`` is above 0 if the effect goes the card's way."""
    falls_short = value + reach < card
    if value - reach > 0:
        return "weaker" if falls_short else "held"
    return "DID NOT HOLD" if falls_short else "unsure"
