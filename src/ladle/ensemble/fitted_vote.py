"""The fitted vote: first the rules that are beyond chance, then those that a teacher can add."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.ensemble.logistic import LogisticVote
from ladle.ensemble.stepwise import Proposer, Stepwise, price, with_given_rules
from ladle.ensemble.teacher import SoftTargets, distill
from ladle.kernels.logistic import draw_rows

# On soft labels a condition costs this share of what luck gives on hard ones. With more classes the
# ridge is divided among them, since a rule needs a greater weight to win.
SOFT_CHARGE, SOFT_RIDGE = 0.025, 3.0
# A condition must also explain this share of its class's entropy, or slivers of a bin make rules.
SHARE_CHARGE = 0.001
STRICT_RULES, SOFT_RULES, RULES_PER_CLASS = 20, 12, 6
# With more rows than this, hard labels are enough.
TAUGHT_ROWS = 6000
# On a table of over twice as many, the rules are chosen on this many, and only weighted on all.
SAMPLED_ROWS = 200_000
# There is nothing to teach once the misfit is below this share of the rules' own price.
COMPLETE = 0.6
# Gains, in nats, that labels without a signal do not give.
SURE_RULES, SURE_TEACHER = 8, 5
# What a condition must save in the end, for two classes and for more, without the ridge to favour near copies.
LEAST_GAIN = 0.05, 0.15

Proposers = Callable[[Context], Proposer]


def fit_vote(
    context: Context,
    config: FitConfig,
    proposers: Proposers,
    has_signal: Callable[[], bool] = lambda: True,
    taught: bool = True,
) -> LogisticVote:
    """``has_signal`` is asked only in doubt, and if it says no, only the user's own rules are kept."""
    if not context.features:
        return with_given_rules(context)
    if len(context) <= 2 * SAMPLED_ROWS:
        return _Passes.of(at_effective_sample_size(context), config, proposers).run(has_signal, taught)
    chosen = _Passes.of(_sample(context, SAMPLED_ROWS), config, proposers).run(has_signal, taught)
    return with_given_rules(at_effective_sample_size(context)).joined_by(chosen.learned)


def at_effective_sample_size(context: Context) -> Context:
    """The weights rescaled so that chance gains as much as on that many plain rows. Uneven ones hold less."""
    if context.weight is context.count or np.array_equal(context.weight, context.count):
        return context
    shares = context.totals / context.totals.sum()
    noise = np.bincount(context.y, context.weight**2 / context.count, len(shares)) @ (
        1 - 2 * shares + shares @ shares
    )
    return replace(
        context, weight=context.weight * round(context.totals.sum() * (1 - shares @ shares) / noise, 9)
    )


def _sample(context: Context, size: int) -> Context:
    """About as many rows of each class, drawn by weight. Each stands for those passed over."""
    rows, shares = draw_rows(context.y, context.weight, size / context.n_classes / context.totals, size + 1)
    sample = context.subset(rows)
    return replace(
        at_effective_sample_size(replace(sample, weight=sample.weight / shares)), count=sample.count / shares
    )


def null_gain(context: Context) -> float:
    """About what the best condition gains on random labels: the log of how many really differ."""
    return math.log(np.minimum(2 * context.levels, 10).sum())


def strict_penalties(context: Context, config: FitConfig) -> Array:
    shares = context.totals / context.totals.sum()
    entropy = context.totals.sum() * (entr(shares) + entr(1 - shares))
    return np.asarray(np.maximum(null_gain(context), SHARE_CHARGE * entropy * (config.max_rules is None)))


def _rule_limit(context: Context, config: FitConfig, least: int) -> int:
    k = context.n_classes
    return config.max_rules or max(least, min(RULES_PER_CLASS * k, max(60, 2 * k)) * (k > 2))


@dataclass(frozen=True)
class _Passes:
    given: LogisticVote
    strict: Stepwise
    proposers: Proposers

    @classmethod
    def of(cls, context: Context, config: FitConfig, proposers: Proposers) -> "_Passes":
        limit = _rule_limit(context, config, STRICT_RULES)
        strict = Stepwise(config, proposers(context), strict_penalties(context, config), limit)
        return cls(with_given_rules(context), strict, proposers)

    def described(self, vote: LogisticVote) -> float:
        return vote.unpenalized_loss + price(vote, self.strict.penalties)

    def is_complete(self, vote: LogisticVote) -> bool:
        return vote.is_faultless or vote.unpenalized_loss < COMPLETE * price(vote, self.strict.penalties)

    def is_enough(self, vote: LogisticVote, targets: SoftTargets | None) -> bool:
        """Rules that beat the teacher after paying for their length are all that there is to find."""
        return (
            targets is None
            or self.is_complete(vote)
            or (bool(vote.learned) and self.described(vote) + 2 < targets.loss)
        )

    def run(self, has_signal: Callable[[], bool], taught: bool) -> LogisticVote:
        given, context, targets = self.given, self.given.context, None
        vote = self.strict.run(given, thorough=True)
        if taught and len(context) <= TAUGHT_ROWS and not self.is_complete(vote):
            targets = distill(context, self.strict.config.seed)
        elif taught and len(context) > TAUGHT_ROWS and vote.unpenalized_loss > given.unpenalized_loss / 2:
            vote = self.prompted(vote)
        is_sure = given.unpenalized_loss - self.described(vote) > SURE_RULES
        if not (
            is_sure or (targets and given.unpenalized_loss - targets.loss > SURE_TEACHER) or has_signal()
        ):
            return given

        is_stuck = targets is not None and vote.unpenalized_loss > 3 * targets.loss
        is_mixed = len({pattern.label for pattern in vote.learned}) == 2
        if context.n_classes == 2 and (is_stuck or (is_mixed and self.is_enough(vote, targets))):
            # A broad rule for one class can hide a few narrow ones for the other, which say the same more briefly.
            one_sided = (self.strict.run(given, thorough=is_stuck, labels=[label]) for label in (0, 1))
            vote = min(vote, *one_sided, key=self.strict.cost)
        if targets is None or self.is_enough(vote, targets):
            return vote
        soft = self.softened(vote, targets)
        if vote.unpenalized_loss > targets.loss + given.unpenalized_loss / 5 and self.is_enough(
            hard := self.hardened(soft), targets
        ):
            return hard
        return soft

    def softened(self, vote: LogisticVote, targets: SoftTargets) -> LogisticVote:
        context, config = vote.context, self.strict.config
        penalties = np.full(context.n_classes, SOFT_CHARGE * null_gain(context))
        limit = max(_rule_limit(context, config, SOFT_RULES), len(vote.patterns))
        aimed = vote.aimed_at(targets.soft, SOFT_RIDGE / (context.n_classes - 1))
        vote = replace(self.strict, penalties=penalties, limit=limit).run(aimed, thorough=False)
        free, least = replace(vote, ridge=0.1).refitted(), LEAST_GAIN[context.n_classes > 2]
        for pattern in reversed(vote.learned):
            if (shorter := free.dropping(pattern)).loss < free.loss + least * len(pattern.terms):
                free, vote = shorter, vote.dropping(pattern)
        return vote.tidied()

    def hardened(self, soft: LogisticVote) -> LogisticVote:
        """What is left of a soft vote's rules under the strict charge."""
        return self.strict.run(self.given.joined_by(soft.learned), thorough=True)

    def prompted(self, vote: LogisticVote) -> LogisticVote:
        """A teacher on a sample can show a large table's rules that no single condition hints at, as in XOR."""
        sample = _Passes.of(_sample(vote.context, TAUGHT_ROWS), self.strict.config, self.proposers)
        known, targets = (
            sample.given.joined_by(vote.learned),
            distill(sample.given.context, self.strict.config.seed),
        )
        if targets.loss + SURE_TEACHER > 0.98 * known.unpenalized_loss:
            return vote
        return min(vote, self.hardened(sample.softened(known, targets)), key=self.strict.cost)
