"""The link of a balanced ensemble (Kuzmich, 2016): each member has its own rules and link, and one vote."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.outcomes.voting import Voting
from ladle.rules.formula import Formula
from ladle.rules.rule import Points, Rule
from ladle.rules.ruleset import RuleSet
from ladle.rules.sums import Sums
from ladle.rules.words import word
from ladle.text import plural

# Scores that differ by less than this are tied, so that no language's rounding decides.
SLACK = 1e-6


@dataclass(frozen=True)
class MemberVotes(Sums):
    """A class scores its votes plus the members' mean chance of it, which settles a tie."""

    members: Sequence[RuleSet] = ()

    def counting(self, levels: Iterable[Any]) -> Iterator[Any]:
        levels = iter(levels)
        for member in self.members:
            yield from member.sums.counting(islice(levels, len(member.rules)))

    def score(self, levels: Iterable[Any], n_rows: int) -> Array:
        levels, total = iter(levels), np.zeros((len(self.start), n_rows))
        for member in self.members:
            own = member.sums.score(islice(levels, len(member.rules)), n_rows)
            total += member.link.chances(own).T / len(self.members)
            total[member.link.predict(own), np.arange(n_rows)] += 1
        return np.where(total + SLACK >= (top := total.max(axis=0)), top, total)


@dataclass(frozen=True, kw_only=True)
class Majority(Voting):
    """The majority vote of ``members``. Rules are ordered by member, and formulas number their scores end to end."""

    members: tuple[RuleSet, ...]

    unit = "score"
    is_fitted = False

    def sums(self, start: Points, rules: Sequence[Rule]) -> Sums:
        points = [own for member in self.members for own in member.sums.points]
        steps = [rule.steps for rule in rules]
        return MemberVotes(
            [0] * len(self.classes), points, [1] * len(self.classes), steps, members=self.members
        )

    def derived_formulas(self) -> list[Formula]:
        totals: list[list[Formula]] = [[] for _ in self.classes]
        for at, member in enumerate(self.members):
            for k, chance in enumerate(member.link.chance_formulas().values()):
                own = "add", member.link.prediction_formula(), ("div", chance, len(self.members))
                totals[k].append(_inside(own, at * len(member.sums.start), k))
        return [("add", *terms) for terms in totals]

    def score_formula(self, k: int) -> Formula:
        return "score", len(self.members) * len(self.members[0].sums.start) + k

    def lead_formula(self, k: int, j: int) -> Formula:
        return "ge", ("add", self.score_formula(k), SLACK), self.score_formula(j)

    def chance_formula(self, k: int) -> Formula:
        return "div", self.score_formula(k), len(self.members) + 1

    def ties(self, score: Array) -> Array:
        """Whether the votes alone are tied."""
        return super().ties(np.floor(score + SLACK))

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        return [
            f"Predicts {word(self.name)} by the majority of {plural(len(self.members), 'member')}, each with its own "
            "rules. A class scores its votes plus the members' mean chance of it.",
            f"{self.decision} Probabilities are the normalized scores, and are uncalibrated.",
            *(
                f"Member {n}: {' '.join(m.link.sentences(m.start, m.sums))}"
                for n, m in enumerate(self.members, 1)
            ),
        ]

    @property
    def headings(self) -> tuple[str, str]:
        return self.members[0].link.headings

    def effect(self, rule: Rule) -> str:
        return f"member {rule.member}: {self.members[0].link.effect(rule)}"

    def hits(self, rule: Rule) -> int | None:
        return self.members[0].link.hits(rule)


def _inside(formula: Formula, offset: int, k: int) -> Formula:
    """A member's formula among all the members' scores, with 1 for class ``k`` and 0 for any other."""
    if not isinstance(formula, tuple):
        return formula
    operator, *operands = formula
    if operator in ("score", "class"):
        return ("score", offset + operands[0]) if operator == "score" else int(operands[0] == k)
    return operator, *(_inside(operand, offset, k) for operand in operands)
