"""The default learner from start to finish. ``docs/learners.md`` tells it in words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.booster import Booster
from ladle.boosting.evidence import null_gain
from ladle.boosting.ladders import with_ladders
from ladle.boosting.leftover import notes_on_categories, notes_on_misfit
from ladle.boosting.pocket import as_risk_factors
from ladle.boosting.points import given_rules, in_points, settled
from ladle.boosting.sample import Sample
from ladle.boosting.search import Proposer
from ladle.boosting.solver import ChosenRule, Solution
from ladle.boosting.teacher import Teacher
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.context.features import Feature
from ladle.outcomes.outcome import Outcome
from ladle.parallel import serial_blas

# With one output, rules are chosen on CHOSEN_ROWS rows, and their cuts and points are fitted on FITTED_ROWS. More rows
# seldom change a rule or a point. With over TAUGHT_ROWS, real labels give rules as good as a teacher's do.
TAUGHT_ROWS, CHOSEN_ROWS, FITTED_ROWS = 6000, 32_000, 250_000
# The default limit on rules is what fits on a page, or RULES_PER_CLASS for each class, and at most MOST_RULES. A
# model on fragments may always have MOST_RULES.
PAGE_RULES, MOST_RULES, RULES_PER_CLASS = 20, 60, 3
POCKET_RULES = 7
# Labels are taken to be exact if the teacher leaves less than this share of the loss.
EXACT_LABELS = 0.15
# No pattern in so few rows can be told from chance.
UNTESTABLE_ROWS = 20


@dataclass(frozen=True)
class Search:
    """Where rules come from, how many shuffles they must beat, and whether their cuts may be refined."""

    proposer: Callable[..., Proposer]
    shuffles: int = 0
    refines: bool = False


@dataclass(frozen=True)
class Chosen:
    """Rules that await their points. They index ``features``, of which ``context`` lacks the refined cuts.

    Points depend on the rules and the rows alone, so fitting a model's rules again gives the points that it has.
    """

    context: Context
    outcome: Outcome
    teacher: Teacher | None
    features: Sequence[Feature]
    rules: Sequence[ChosenRule]
    config: FitConfig
    # If the rules were chosen on a sample: their points there, and the booster that is to check them on more rows.
    on_sample: tuple[Array, Booster] | None = None

    @classmethod
    @serial_blas
    def of(cls, context: Context, config: FitConfig, search: Search | None = None) -> "Chosen":
        """The context's given rules, and any that the ``search`` adds."""
        outcome, rules = context.outcome.standardized(context.target, context.weight), given_rules(context)
        sample = Sample.of(context, outcome, chosen_rows(outcome))
        teacher = Teacher.of(sample) if len(context) <= TAUGHT_ROWS and context.n_searched else None
        if search is None or not context.n_searched:
            return cls(context, outcome, teacher, context.features, rules, config)
        solution, booster = _choose(Solution.of(sample, rules), teacher, config, search)
        config.notes.extend([*notes_on_categories(solution), *notes_on_misfit(solution)])
        is_sampled = len(context) > chosen_rows(outcome)
        features, rules = _used(solution, solution.rules) if is_sampled else finished(solution, booster)
        context = context.narrowed([feature for feature in features if feature in context.features])
        on_sample = (solution.weights, booster) if is_sampled else None
        return cls(context, outcome, teacher, features, rules, config, on_sample)

    @serial_blas
    def fit(self) -> FittedRules:
        context, rules, outcome = self.context.narrowed(self.features), self.rules, self.outcome
        size = max(chosen_rows(outcome), FITTED_ROWS // outcome.n_outputs)
        if self.on_sample:
            weights, booster = self.on_sample
            solution = booster.polished(Solution.of(Sample.of(context, outcome, size), rules, weights))
            features, rules = finished(solution, booster)
            del solution  # its sample is as large as the next
            context = context.narrowed(features)
        sample = replace(Sample.of(context, outcome, size), ridge=outcome.tuning.last_ridge)
        solution = Solution.of(sample, rules)
        if self.teacher is not None and not self.teacher.is_beaten_by(solution):
            ridge = self.teacher.sample.ridge * outcome.tuning.last_share
            taught = replace(self.teacher.sample, context=sample.context, ridge=ridge)
            solution = Solution.of(taught, rules, solution.weights)
        return in_points(solution, context, self.config)


def chosen_rows(outcome: Outcome) -> int:
    outputs = outcome.n_outputs
    return max(CHOSEN_ROWS * min(2, outputs) // outputs, TAUGHT_ROWS, 200 * outputs)


def _used(solution: Solution, rules: Sequence[ChosenRule]) -> tuple[list[Feature], list[ChosenRule]]:
    """The features of the solution that these rules use, and the rules with their terms numbered by those."""
    used = sorted({at for rule in rules for at in rule.features})
    moved = [
        rule._replace(
            terms=tuple((used.index(at), mask) for at, mask in rule.terms),
            ramp=rule.ramp and rule.ramp._replace(feature=used.index(rule.ramp.feature)),
        )
        for rule in rules
    ]
    return [solution.sample.context.features[at] for at in used], moved


def finished(solution: Solution, booster: Booster) -> tuple[list[Feature], list[ChosenRule]]:
    """The rules as they will be printed, with their features."""
    config = booster.config
    if config.max_points:
        solution = as_risk_factors(solution, config.way, config.max_points, config.min_rows)
        return _used(solution, solution.rules)
    solution = with_ladders(solution, config.min_rows)
    rates = booster.rates(solution)
    return _used(solution, settled(solution, rates.chance + rates.worth))


def _choose(
    given: Solution, teacher: Teacher | None, config: FitConfig, search: Search
) -> tuple[Solution, Booster]:
    """The rules that are beyond chance on the real labels, carried on against the teacher's if it does better."""
    context, outputs = given.sample.context, len(given.mean)
    wanted = MOST_RULES if context.has_fragments else RULES_PER_CLASS * outputs
    usual = POCKET_RULES if config.max_points else max(PAGE_RULES, min(wanted, MOST_RULES), outputs)
    limit = config.max_rules or usual
    # Each further class gives a condition one more degree of freedom, on which chance gains a half.
    chance = null_gain(context) + max(outputs - 2, 0) / 2
    # On real labels a rule is kept short mostly by its evidence, so its share may be smaller.
    share = given.sample.tuning.rule_share
    booster = Booster(config, search.proposer(context), limit, chance, share / 3, given.loss, search.refines)
    if teacher is None:
        # On a large table with little noise, a rule that is small beside the others may still halve the errors.
        # Revising the minor rules would take half of the time there, and gain next to nothing.
        booster = replace(booster, most_saved=10, revised_share=0.03)
    solution, is_thorough = booster.grown(given), given.sample.tuning.is_thorough
    # Rules that go on to the teacher's labels are seldom worth revising first.
    is_exact = teacher is not None and teacher.loss < EXACT_LABELS * given.loss
    if teacher is None or is_thorough or is_exact or teacher.is_beaten_by(solution):
        solution = booster.improved(solution)
    is_binary = outputs == 1 and not given.sample.outcome.has_dispersion
    if teacher and is_exact and is_binary and search.refines and teacher.loss < solution.loss:
        # The labels follow some law, which rules for one class alone may state exactly, as in classic LAD. Rules for
        # both classes can each be right, and yet never add up to it.
        for sign in (1, -1):
            one_sided = replace(booster, proposer=search.proposer(context, sign=sign))
            other = one_sided.improved(one_sided.grown(given))
            solution = other if booster.is_better(other, solution) else solution
    # Either a few strong rules or the teacher's many weak effects can show that there is something to learn.
    evidence = max(booster.saving(solution, given), teacher.evidence if teacher else 0)
    if evidence < math.log(search.shuffles + 1):
        if np.sum(context.count) > UNTESTABLE_ROWS:
            config.note("No pattern did better than chance would, so no rule was learned.")
            return given, booster
        config.note("With so few rows these rules may be chance.")
    if teacher is None or teacher.is_beaten_by(solution):
        return solution, booster
    taught = replace(teacher.sample, context=solution.sample.context)
    start = Solution.of(taught, given.rules).loss
    booster = replace(booster, chance=null_gain(context), share=share, start=start, refines=False)
    solution = booster.pruned(Solution.of(taught, solution.rules, solution.weights))
    solution = booster.grown(solution, widest=is_thorough)
    return booster.improved(solution) if is_thorough else booster.pruned(solution), booster
