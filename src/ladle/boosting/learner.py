"""The default learner from start to finish. ``docs/learners.md`` tells it in words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ladle.boosting.booster import Booster
from ladle.boosting.cards import as_card, converged
from ladle.boosting.distill import TAUGHT_ROWS, SoftTargets, distill
from ladle.boosting.leftover import notes_on_categories
from ladle.boosting.loss import loss_of
from ladle.boosting.points import given_rules, in_points, settled
from ladle.boosting.sample import Sample
from ladle.boosting.search import Proposer
from ladle.boosting.significance import beats_shuffles, compresses, null_gain
from ladle.boosting.solver import ChosenRule, Solution
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context

# With one output, rules are chosen on this many rows, and their cuts and points fitted on that many. More rows
# seldom change a rule or a point.
CHOSEN_ROWS, FITTED_ROWS = 64_000, 1_000_000
# The default limit is what fits on a page. It rises toward the most with the classes, and is the most on fragments.
PAGE_RULES, MOST_RULES, RULES_PER_CLASS = 20, 60, 3
# A teacher that leaves less than this share of the loss shows that the labels follow some law exactly.
EXACT_LABELS = 0.1
# So few rows cannot be told from their shuffles, whatever they hold.
UNTESTABLE_ROWS = 20
# The points of a measured outcome are those of least squares, Poisson's or Cox's regression, just kept finite.
LAST_RIDGE = 0.1


@dataclass(frozen=True)
class Search:
    """Where rules come from, how many shuffles they must beat, and whether their cuts may be refined."""

    proposer: Callable[[Context], Proposer]
    shuffles: int = 0
    refines: bool = False


def fit_rules(context: Context, config: FitConfig, search: Search | None = None) -> FittedRules:
    """The context's given rules, any that the ``search`` adds, and their points.

    Points depend on the rules and the rows alone, so fitting a model's rules again gives the points that it has.
    If rules are chosen on a sample of the context, its codes are released: go on with the context of the result.
    """
    loss, rules = loss_of(context), given_rules(context)
    size = max(CHOSEN_ROWS * min(2, loss.n_outputs) // loss.n_outputs, TAUGHT_ROWS, 200 * loss.n_outputs)
    sample = Sample.of(context, loss, size)
    soft = distill(sample, config.seed) if len(context) <= TAUGHT_ROWS and context.n_searched else None
    fitted_size = max(size, FITTED_ROWS // loss.n_outputs)
    if search is not None and context.n_searched:
        solution, booster = _choose(Solution.of(sample, rules), soft, config, search)
        config.notes.extend(notes_on_categories(solution))
        if len(context) > size:
            context, rules = _narrowed(context, solution.rules, solution, release=True)
            solution = booster.polished(
                Solution.of(Sample.of(context, loss, fitted_size), rules, solution.weights)
            )
        context, rules = _narrowed(
            context, settled(solution, booster.penalty + booster.rule_penalty), solution
        )
        del solution  # with its sample, which is as large as the next
    sample = Sample.of(context, loss, fitted_size)
    if context.n_classes == 1:
        return as_card(converged(Solution.of(replace(sample, ridge=LAST_RIDGE), rules)), context)
    solution = Solution.of(sample, rules)
    if soft is not None and not soft.is_beaten_by(solution):
        solution = Solution.of(replace(soft.sample, context=solution.sample.context), rules, solution.weights)
    return in_points(solution, context)


def _narrowed(
    context: Context, rules: Sequence[ChosenRule], source: Solution, release: bool = False
) -> tuple[Context, list[ChosenRule]]:
    """All the rows against only the features of ``source`` that ``rules`` use, and the rules in those terms."""
    used = sorted({at for rule in rules for at, _ in rule.terms})
    moved = [m._replace(terms=tuple((used.index(at), mask) for at, mask in m.terms)) for m in rules]
    return context.narrowed([source.sample.context.features[at] for at in used], release), moved


def _choose(
    given: Solution, soft: SoftTargets | None, config: FitConfig, search: Search
) -> tuple[Solution, Booster]:
    """First the rules that are beyond chance on the real labels, and then any that a teacher can add."""
    context = given.sample.context
    wanted = MOST_RULES if context.has_fragments else RULES_PER_CLASS * context.n_classes
    limit = config.max_rules or max(PAGE_RULES, min(wanted, MOST_RULES), context.n_classes)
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
