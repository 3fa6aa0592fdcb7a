"""The link of a balanced ensemble (Kuzmich, 2016): each member has its own rules and link, and one vote."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.model.links import Formula, Link, normalized
from ladle.rules.rule import Rule
from ladle.rules.words import word
from ladle.text import plural

# Scores this near are tied, so that no language's rounding decides.
SLACK = 1e-6


class Member(NamedTuple):
    """What a member has besides its rules: each class's starting points, and perhaps a cut."""

    start: tuple[int, ...]
    cut: int | None


@dataclass(frozen=True)
class Majority(Link):
    """A class scores its votes plus the members' mean chance of it, which settles a tie. Rules are in member order."""

    members: tuple[Link, ...] = ()

    unit = "score"

    @property
    def parts(self) -> tuple[Link, ...]:
        return self.members

    @cached_property
    def class_points(self) -> Array:
        return np.vstack([member.class_points for member in self.members])

    def _of(self, rule: Rule) -> Link:
        return self.members[(rule.member or 1) - 1]

    def counting(self, fired: Iterable[Any]) -> Iterator[Any]:
        fired = iter(fired)
        for member in self.members:
            yield from member.counting(islice(fired, len(member.rules)))

    def score(self, fired: Iterable[Any], n_rows: int) -> Array:
        fired, total = iter(fired), np.zeros((len(self.classes), n_rows))
        for member in self.members:
            own = member.score(islice(fired, len(member.rules)), n_rows)
            total += member.proba(own).T / len(self.members)
            total[member.winners(own), np.arange(n_rows)] += 1
        return np.where(total + SLACK >= (top := total.max(axis=0)), top, total)

    def derived_formulas(self) -> list[Formula]:
        outputs, totals = len(self.members[0].start), list[Formula]()
        for k in range(len(self.classes)):
            each = (
                _inside(
                    ("add", m.winner_formula(), ("div", m.proba_formula(k), len(self.members))),
                    at * outputs,
                    k,
                )
                for at, m in enumerate(self.members)
            )
            totals.append(("add", *each))
        return totals

    def score_formula(self, k: int) -> Formula:
        return "score", len(self.members) * len(self.members[0].start) + k

    def lead_formula(self, k: int, j: int) -> Formula:
        return "ge", ("add", self.score_formula(k), SLACK), self.score_formula(j)

    def ties(self, score: Array) -> Array:
        """Of the votes alone."""
        return super().ties(np.floor(score + SLACK))

    def proba(self, score: Array) -> Array:
        return normalized(score, self.winners(score))

    def proba_formula(self, k: int) -> Formula:
        return "div", self.score_formula(k), len(self.members) + 1

    def sentences(self, target: str) -> list[str]:
        return [
            f"Predicts {word(target)} by the majority of {plural(len(self.members), 'member')}, each with its own "
            "rules. A class scores its votes plus the members' mean chance of it.",
            f"{self.decision} Probabilities are the normalized scores, and are uncalibrated.",
            *(f"Member {n}: {' '.join(m.sentences(target))}" for n, m in enumerate(self.members, 1)),
        ]

    @property
    def headings(self) -> tuple[str, str]:
        return self.members[0].headings

    def effect(self, rule: Rule) -> str:
        return f"member {rule.member}: {self._of(rule).effect(rule)}"

    def hits(self, rule: Rule) -> int | None:
        return self._of(rule).hits(rule)

    def check(self, rule: Rule) -> None:
        self.members[0].check(rule)


def _inside(formula: Formula, offset: int, k: int) -> Formula:
    """A member's formula among all the members' scores, with 1 for class ``k`` and 0 for any other."""
    if not isinstance(formula, tuple):
        return formula
    operator, *operands = formula
    if operator in ("score", "class"):
        return ("score", offset + operands[0]) if operator == "score" else int(operands[0] == k)
    return operator, *(_inside(operand, offset, k) for operand in operands)
