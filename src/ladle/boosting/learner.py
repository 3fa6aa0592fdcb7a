"""The default learner from start to finish. ``docs/learners.md`` tells it in words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ladle.arrays import Array
from ladle.boosting.booster import Booster
from ladle.boosting.distill import TAUGHT_ROWS, SoftTargets, distill
from ladle.boosting.leftover import notes_on_categories
from ladle.boosting.points import given_rules, in_points, settled
from ladle.boosting.sample import Sample
from ladle.boosting.search import Proposer
from ladle.boosting.significance import beats_shuffles, compresses, null_gain
from ladle.boosting.solver import ChosenRule, Solution
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.context.features import Feature
from ladle.outcomes.outcome import Outcome

# With one output, rules are chosen on this many rows, and their cuts and points fitted on that many. More rows
# seldom change a rule or a point.
CHOSEN_ROWS, FITTED_ROWS = 64_000, 1_000_000
# The default limit is what fits on a page. It rises toward the most with the classes, and is the most on fragments.
PAGE_RULES, MOST_RULES, RULES_PER_CLASS = 20, 60, 3
# A teacher that leaves less than this share of the loss shows that the labels follow some law exactly.
EXACT_LABELS = 0.1
# So few rows cannot be told from their shuffles, whatever they hold.
UNTESTABLE_ROWS = 20
# A small ridge for the final fit, so that a rule with no events still gets finite points.
LAST_RIDGE = 0.1


@dataclass(frozen=True)
class Search:
    """Where rules come from, how many shuffles they must beat, and whether their cuts may be refined."""

    proposer: Callable[[Context], Proposer]
    shuffles: int = 0
    refines: bool = False


@dataclass(frozen=True)
class Chosen:
    """Rules that await their points. They index ``features``, of which ``context`` lacks the refined cuts.

    Points depend on the rules and the rows alone, so fitting a model's rules again gives the points that it has.
    """

    context: Context
    outcome: Outcome
    soft: SoftTargets | None
    features: Sequence[Feature]
    rules: Sequence[ChosenRule]
    # If the rules were chosen on a sample: their points there, and the booster that is to check them on more rows.
    on_sample: tuple[Array, Booster] | None = None

    @classmethod
    def of(cls, context: Context, config: FitConfig, search: Search | None = None) -> "Chosen":
        """The context's given rules, and any that the ``search`` adds."""
        outcome, rules = context.outcome.standardized(context.target, context.weight), given_rules(context)
        sample = Sample.of(context, outcome, _chosen_rows(outcome))
        soft = distill(sample, config.seed) if len(context) <= TAUGHT_ROWS and context.n_searched else None
        if search is None or not context.n_searched:
            return cls(context, outcome, soft, context.features, rules)
        solution, booster = _choose(Solution.of(sample, rules), soft, config, search)
        config.notes.extend(notes_on_categories(solution))
        is_sampled = len(context) > _chosen_rows(outcome)
        features, rules = _used(
            solution, solution.rules if is_sampled else settled(solution, booster.rule_price)
        )
        context = context.narrowed([feature for feature in features if feature in context.features])
        return cls(
            context, outcome, soft, features, rules, (solution.weights, booster) if is_sampled else None
        )

    def fit(self) -> FittedRules:
        context, rules, outcome = self.context.narrowed(self.features), self.rules, self.outcome
        size = max(_chosen_rows(outcome), FITTED_ROWS // outcome.n_outputs)
        if self.on_sample:
            weights, booster = self.on_sample
            solution = booster.polished(Solution.of(Sample.of(context, outcome, size), rules, weights))
            features, rules = _used(solution, settled(solution, booster.rule_price))
            del solution  # its sample is as large as the next
            context = context.narrowed(features)
        sample = Sample.of(context, outcome, size)
        if not outcome.teaching.sets_points:
            return in_points(Solution.of(replace(sample, ridge=LAST_RIDGE), rules), context)
        solution = Solution.of(sample, rules)
        if self.soft is not None and not self.soft.is_beaten_by(solution):
            solution = Solution.of(replace(self.soft.sample, context=sample.context), rules, solution.weights)
        return in_points(solution, context)


def _chosen_rows(outcome: Outcome) -> int:
    return max(
        CHOSEN_ROWS * min(2, outcome.n_outputs) // outcome.n_outputs, TAUGHT_ROWS, 200 * outcome.n_outputs
    )


def _used(solution: Solution, rules: Sequence[ChosenRule]) -> tuple[list[Feature], list[ChosenRule]]:
    """The features of the solution that these rules use, and the rules with their terms numbered by those."""
    used = sorted({at for rule in rules for at, _ in rule.terms})
    moved = [rule._replace(terms=tuple((used.index(at), mask) for at, mask in rule.terms)) for rule in rules]
    return [solution.sample.context.features[at] for at in used], moved


def _choose(
    given: Solution, soft: SoftTargets | None, config: FitConfig, search: Search
) -> tuple[Solution, Booster]:
    """First the rules that are beyond chance on the real labels, and then any that a teacher can add."""
    context = given.sample.context
    outputs = len(given.mean)
    wanted = MOST_RULES if context.has_fragments else RULES_PER_CLASS * outputs
    limit = config.max_rules or max(PAGE_RULES, min(wanted, MOST_RULES), outputs)
    booster = Booster(config, search.proposer(context), limit, null_gain(context), refines=search.refines)
    solution = booster.run(given)
    if search.shuffles and not (
        compresses(solution, given, search.shuffles) or beats_shuffles(given, config, search.shuffles)
    ):
        if np.sum(context.count) > UNTESTABLE_ROWS:
            config.note("No pattern did better than on shuffled labels, so no rule was learned.")
            return given, booster
        config.note("With so few rows these rules may be chance: shuffled labels gave as good.")
    if (
        soft is not None
        and len(given.mean) == 1
        and soft.loss < min(EXACT_LABELS * given.loss, solution.loss)
    ):
        # A broad rule for one class can hide a few narrow ones for the other, which say the same more briefly.
        for other in (replace(booster, sign=sign).run(given) for sign in (1, -1)):
            solution = other if booster.cost(other) < booster.cost(solution) - 1 else solution
    if soft is not None and not soft.is_beaten_by(solution):
        penalties = soft.penalties(given)
        booster = Booster(config, booster.proposer, limit, *penalties, repeat_discount=0)
        taught = replace(soft.sample, context=solution.sample.context)
        solution = booster.run(Solution.of(taught, solution.rules, solution.weights))
    return solution, booster
