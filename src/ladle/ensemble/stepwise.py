"""Choosing the fitted vote's rules: add the best candidate, refit, and at the end try replacing each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.features import Nominal
from ladle.context.pattern import Pattern, Term, from_arrays, to_arrays
from ladle.ensemble.logistic import POINT, LogisticVote
from ladle.kernels.codes import cover
from ladle.progress import progress

# A pattern of c conditions scores gain * DISCOUNT**c, less a charge for each condition and, at this
# share of it, for each further listed value.
DISCOUNT = 0.93
VALUE_CHARGE = 0.5
ROUNDS = 3
# How many classes are searched at each step.
FRESH = 3


@dataclass(frozen=True)
class Candidates:
    """Conjunctions for one class, as ``cover`` takes them, with how many times each pays the charge."""

    features: Array
    masks: Array
    penalties: Array

    @property
    def discounts(self) -> Array:
        return np.asarray(DISCOUNT ** (self.features >= 0).sum(axis=1))

    def joined(self, other: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Proposer(Protocol):
    def propose(self, vote: LogisticVote, label: int, condition_penalty: float) -> Candidates:
        """Promising additions to a vote."""

    def vary(self, vote: LogisticVote, pattern: Pattern, condition_penalty: float) -> Candidates:
        """Promising additions that could stand in for ``pattern``."""


@dataclass(frozen=True)
class Choice:
    score: float
    pattern: Pattern | None = None
    weight: float = 0.0
    price: float = 0.0

    def beats(self, other: "Choice") -> bool:
        """By more than the slack of Newton's method."""
        return self.score > other.score + 0.002 * abs(other.score)


def one_sided(context: Context, terms: Sequence[Term]) -> list[Term]:
    """The terms, with each interval as its two ends."""
    ends = []
    for at, mask in terms:
        feature = context.features[at]
        if isinstance(feature, Nominal) or mask & 1 or mask.bit_length() >= feature.levels:
            ends.append((at, mask))
        else:
            ends += [(at, feature.filled & -(mask & -mask)), (at, (1 << mask.bit_length()) - 1)]
    return ends


def priced(context: Context, conjunctions: Sequence[Sequence[Term]], depth: int = 1) -> Candidates:
    """Candidates charged as the beam search would have: each end of an interval is a condition."""
    split = [one_sided(context, terms) for terms in conjunctions]
    values = [sum(max(context.features[at].listed(mask) - 1, 0) for at, mask in terms) for terms in split]
    return Candidates(
        *to_arrays(split, depth), np.array([*map(len, split)]) + VALUE_CHARGE * np.array(values)
    )


def price(vote: LogisticVote, penalties: Array) -> float:
    """What a vote's learned rules pay, given each class's charge for a condition."""
    found = vote.learned
    units = priced(vote.context, [pattern.terms for pattern in found]).penalties
    return float(units @ penalties[[pattern.label for pattern in found]])


def with_given_rules(context: Context) -> LogisticVote:
    """The vote of the user's own rules, each of which keeps at least a point."""
    vote = LogisticVote.empty(context)
    for pattern in context.given_patterns:
        vote = vote.adding(pattern, floor=POINT)
    return vote


@dataclass(frozen=True)
class Stepwise:
    """A search for at most ``limit`` rules, each condition of which must save its class's entry in ``charges``."""

    config: FitConfig
    proposer: Proposer
    penalties: Array
    limit: int

    def cost(self, vote: LogisticVote) -> float:
        return vote.loss + price(vote, self.penalties)

    def run(self, vote: LogisticVote, thorough: bool, labels: Sequence[int] = ()) -> LogisticVote:
        """Add rules for ``labels``, or any class. If ``thorough``, any rule may replace one, not only a near one."""
        labels = labels or range(vote.context.n_classes)
        with progress("Fitting rules", 2 * self.limit, self.config.workers.verbose) as advance:
            vote = self._grown(vote.tidied(), labels, advance)
            for _ in range(ROUNDS if thorough and len(labels) <= FRESH else 1):
                before = vote
                for pattern in vote.learned:
                    if pattern in vote.patterns:
                        vote = self._replaced(vote, pattern, labels if thorough else ())
                    advance(1)
                if vote is before:
                    break
                vote = self._grown(vote, labels, advance)
        return vote

    def _judge(self, vote: LogisticVote, label: int, candidates: Candidates) -> Choice:
        if not len(candidates.penalties):
            return Choice(0.0)
        covers = cover(vote.context.codes, candidates.features, candidates.masks)
        gains, weights = vote.gains(covers, label, self.config.min_rows)
        # Rounded, so that the last bits of a sum cannot decide between equal candidates.
        scores = (gains * candidates.discounts - self.penalties[label] * candidates.penalties).astype(
            np.float32
        )
        at = int(np.argmax(scores))
        pattern = Pattern(label, from_arrays(candidates.features[at], candidates.masks[at]))
        return Choice(
            float(scores[at]), pattern, weights[at], self.penalties[label] * candidates.penalties[at]
        )

    def _choices(self, vote: LogisticVote, wanted: Sequence[int | Pattern]) -> list[Choice]:
        """The best new rule for each class in ``wanted``, and the best variant of each pattern."""

        def choose(one: int | Pattern) -> Choice:
            if isinstance(one, Pattern):
                return self._judge(vote, one.label, self.proposer.vary(vote, one, self.penalties[one.label]))
            return self._judge(vote, one, self.proposer.propose(vote, one, self.penalties[one]))

        return list(self.config.workers.share(choose, wanted, vote.context.codes.size * (len(wanted) > 1)))

    def _grown(
        self, vote: LogisticVote, labels: Sequence[int], advance: Callable[[int], None]
    ) -> LogisticVote:
        """A class is searched again only while its last score is among the best."""
        hopes = dict.fromkeys(labels, np.inf)
        for _ in range(2 * self.limit + len(labels)):
            ranked = sorted(
                (k for k in labels if hopes[k] > 0 or len(labels) <= FRESH), key=lambda k: -hopes[k]
            )
            asked = sorted(k for rank, k in enumerate(ranked) if rank < FRESH or hopes[k] == np.inf)
            if len(vote.patterns) >= self.limit or not asked:
                break
            choices = self._choices(vote, asked)
            hopes |= {k: choice.score for k, choice in zip(asked, choices, strict=True)}
            choice = _best(choices)
            if (longer := _tried(vote, choice)[1]) is not vote:
                vote = longer.tidied()
                advance(1)
            elif len(labels) <= FRESH:
                break
            elif choice.pattern is not None:
                hopes[choice.pattern.label] = 0
        return vote

    def _replaced(self, vote: LogisticVote, pattern: Pattern, labels: Sequence[int]) -> LogisticVote:
        without, condition_penalty = vote.dropping(pattern), self.penalties[pattern.label]
        labels = labels if len(labels) <= FRESH else [pattern.label]
        *others, choice = self._choices(without, [*labels, pattern])
        if others and (other := _best(others)).beats(choice):
            choice = other
        cost = vote.loss + condition_penalty * priced(vote.context, [pattern.terms]).penalties[0]
        if choice.pattern == pattern and cost < without.loss:
            return vote
        other_cost, changed = _tried(without, choice)
        return changed.tidied() if other_cost < cost - 0.01 else vote


def _best(choices: list[Choice]) -> Choice:
    """Of a rule and its complement, which score alike, the one that names the rarer class."""
    return reduce(lambda commoner, rarer: commoner if commoner.beats(rarer) else rarer, choices)


def _tried(vote: LogisticVote, choice: Choice) -> tuple[float, LogisticVote]:
    """The loss and price with a choice, and that vote, if it pays. A score is too hopeful for rare classes."""
    if choice.pattern is None or choice.score <= 0:
        return vote.loss, vote
    longer = vote.adding(choice.pattern, guess=choice.weight)
    return (
        (longer.loss + choice.price, longer) if longer.loss + choice.price < vote.loss else (vote.loss, vote)
    )
