"""Choosing the fitted vote's rules: add the best candidate, refit, and at the end try replacing each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.features import Nominal
from ladle.context.pattern import Pattern, Term, from_arrays, to_arrays
from ladle.kernels.codes import cover
from ladle.lad.logistic import POINT, LogisticVote
from ladle.lad.stage import Search
from ladle.progress import progress

# A pattern of c conditions scores gain * DISCOUNT**c, less a charge for each condition and listed value.
DISCOUNT = 0.9
CHARGE = 1.0
VALUE_CHARGE = 0.5
RULES = 20


@dataclass(frozen=True)
class Candidates:
    """Conjunctions for one class, as ``cover`` takes them, with what each is charged."""

    features: Array
    masks: Array
    charges: Array

    @property
    def discounts(self) -> Array:
        return np.asarray(DISCOUNT ** (self.features >= 0).sum(axis=1))


Proposer = Callable[[LogisticVote, int], Candidates]


@dataclass(frozen=True)
class Choice:
    score: float
    pattern: Pattern | None = None
    weight: float = 0.0

    def beats(self, other: "Choice") -> bool:
        """By more than the slack of Newton's method."""
        return self.score > other.score + 0.002 * abs(other.score)


def feature_charges(context: Context) -> Array:
    return np.full(len(context.features), CHARGE)


def priced(context: Context, conjunctions: list[tuple[Term, ...]]) -> Candidates:
    """Candidates charged as the beam search would have: each end of an interval is a condition."""
    per_feature = feature_charges(context)
    split: list[list[Term]] = []
    charges = np.zeros(len(conjunctions))
    for at, terms in enumerate(conjunctions):
        split.append(list(terms))
        for index, mask in terms:
            feature = context.features[index]
            charges[at] += per_feature[index]
            if isinstance(feature, Nominal):
                charges[at] += VALUE_CHARGE * max(feature.listed(mask) - 1, 0)
            elif not mask & 1 and mask.bit_length() < feature.levels:
                split[-1].append((index, mask))
                charges[at] += per_feature[index]
    return Candidates(*to_arrays(split), charges)


def rule_limit(context: Context, search: Search) -> int:
    return max(RULES, 5 * context.n_classes) if search.max_rules is None else search.max_rules


def with_given_rules(context: Context) -> LogisticVote:
    """The vote of the user's own rules, each of which keeps at least a point."""
    vote = LogisticVote.empty(context)
    for pattern in context.given_patterns:
        vote = vote.adding(pattern, floor=POINT)
    return vote


def choose_rules(context: Context, search: Search, propose: Proposer) -> LogisticVote:
    def judge(vote: LogisticVote, label: int, candidates: Candidates) -> Choice:
        if not len(candidates.charges):
            return Choice(0.0)
        gains, weights = vote.gains(
            cover(context.codes, candidates.features, candidates.masks), label, search.min_rows
        )
        # Rounded, so that the last bits of a sum cannot decide between equal candidates.
        scores = (gains * candidates.discounts - candidates.charges).astype(np.float32)
        at = int(np.argmax(scores))
        terms = from_arrays(candidates.features[at], candidates.masks[at])
        return Choice(float(scores[at]), Pattern(label, terms), weights[at])

    def best(vote: LogisticVote) -> Choice:
        labels = range(context.n_classes)
        choices = search.workers.share(lambda k: judge(vote, k, propose(vote, k)), labels, context.codes.size)
        # Of a rule and its complement, which score alike, name the rarer class.
        return reduce(lambda commoner, rarer: commoner if commoner.beats(rarer) else rarer, choices)

    def tidied(vote: LogisticVote) -> LogisticVote:
        while spent := [
            p for p, weight in zip(vote.patterns, vote.rule_weights, strict=True) if weight < POINT / 2
        ]:
            vote = vote.dropping(spent[0])
        return vote

    limit = rule_limit(context, search)
    vote = with_given_rules(context)
    with progress("Fitting rules", 2 * limit, search.workers.verbose) as advance:
        for _ in range(2 * limit):
            choice = best(vote) if len(vote.patterns) < limit else Choice(0.0)
            if choice.pattern is None or choice.score <= 0:
                break
            vote = tidied(vote.adding(choice.pattern, guess=choice.weight))
            advance(1)

        for pattern in vote.patterns[len(context.given) :]:
            if pattern not in vote.patterns:
                continue
            without = vote.dropping(pattern)
            standing = judge(without, pattern.label, priced(context, [pattern.terms]))
            choice = best(without)
            if max(choice.score, standing.score) <= 0:
                vote = tidied(without)
            elif choice.pattern is not None and choice.beats(standing):
                vote = tidied(without.adding(choice.pattern, guess=choice.weight))
            advance(1)
    return vote
