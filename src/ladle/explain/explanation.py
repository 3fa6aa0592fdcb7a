"""Why a row gets its answer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ladle.explain.unknown import Unknown, WhatIf
from ladle.rules.conditions import Condition, Slope
from ladle.rules.evaluator import Values, blocks
from ladle.rules.link import Link
from ladle.rules.rule import Rule
from ladle.rules.ruleset import RuleSet
from ladle.rules.words import word
from ladle.table.cells import spell
from ladle.table.labels import Label
from ladle.table.table import Table
from ladle.text import grid, html_table, html_text, plural

NEAR_MISSES = 3
FALLBACK = "No rule covers this row, so it gets the fallback class."


@dataclass(frozen=True)
class NearMiss:
    """A rule that did not fire because of one condition."""

    rule: Rule
    failed: Condition

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def needs(self) -> Condition:
        """The least that would have made the rule fire."""
        return self.failed.ladder[0] if isinstance(self.failed, Slope) else self.failed


@dataclass(frozen=True)
class Explanation:
    """One row's answer and the reasons for it.

    Attributes
    ----------
    prediction, probabilities
        The answer, and the chances that go with it.
    rules, levels : tuple
        The rules that fired, and how many times the points of each count.
    values, unknown, typical : dict
        By column: the row's own cells, those among them that could not be read, and what a blank counts as.
    start : dict
        The part of ``scores`` that no rule gave.
    """

    prediction: Label
    probabilities: Mapping[Label, float]
    rules: tuple[Rule, ...]
    levels: tuple[int, ...]
    values: Mapping[str, Any]
    unknown: Mapping[str, Unknown]
    score: Sequence[float] = field(repr=False)  # as the link takes it
    link: Link = field(repr=False, compare=False)
    start: Mapping[Label, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    typical: Mapping[str, Any] = field(default_factory=dict)
    misses: tuple[NearMiss, ...] = field(default=(), repr=False)  # all of them, the most points first

    @property
    def names(self) -> tuple[str, ...]:
        """What the printout calls each of the ``rules``."""
        return tuple(rule.name for rule in self.rules)

    @property
    def steps(self) -> dict[str, int]:
        """By name, the number of steps reached by each of the ``rules`` that has a slope."""
        return {rule.name: level for rule, level in zip(self.rules, self.levels, strict=True) if rule.slope}

    @cached_property
    def scores(self) -> Mapping[Label, float]:
        """Each class's sum."""
        counted = [*map(Rule.times, self.rules, self.levels)]
        return self.link.totals(self.start, counted, np.vstack(self.score))

    @property
    def positive(self) -> Label | None:
        """The class that the printout's score is for, if it has one signed score."""
        return self.link.score_labels[0] if self.link.scale else None

    @property
    def near_misses(self) -> tuple[NearMiss, ...]:
        """A few rules that failed by one condition. Those that would have pulled the other way come first."""
        return tuple(sorted(self.misses, key=lambda miss: self._agrees(miss.rule))[:NEAR_MISSES])

    @property
    def covered(self) -> bool:
        """Whether any rule fired."""
        return bool(self.rules)

    @property
    def rules_for(self) -> tuple[Rule, ...]:
        """The rules that fired and favour the prediction."""
        return tuple(filter(self._agrees, self.rules))

    @property
    def rules_against(self) -> tuple[Rule, ...]:
        """The rules that fired and do not favour the prediction."""
        return tuple(rule for rule in self.rules if not self._agrees(rule))

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain data."""
        return {
            "prediction": self.prediction,
            "probabilities": {spell(label): chance for label, chance in self.probabilities.items()},
            "start": {spell(label): points for label, points in self.start.items()},
            "scores": {spell(label): score for label, score in self.scores.items()},
            "rules": [
                {"name": rule.name, "rule": str(rule), "for": self._agrees(rule), "level": level}
                for rule, level in zip(self.rules, self.levels, strict=True)
            ],
            "near_misses": [
                {"name": m.name, "rule": str(m.rule), "needs": str(m.needs)} for m in self.near_misses
            ],
            "values": {name: None if value is None else spell(value) for name, value in self.values.items()},
            "unknown": [asdict(cell) for cell in self.unknown.values()],
            "notes": list(self.notes),
        }

    def _agrees(self, rule: Rule) -> bool:
        return self.link.agrees(rule, self.prediction)

    def _headline(self) -> str:
        return f"Prediction: {self.link.headline(self.prediction, self.probabilities)}"

    def _cell(self, name: str) -> str:
        blank = f"empty, counted as {word(self.typical[name])}" if name in self.typical else "empty"
        return f"{word(name)}: {blank if self.values[name] is None else word(self.values[name])}"

    def _sections(self) -> dict[str, list[list[str]]]:
        """Under each heading, its lines as cells of text."""
        sections: dict[str, list[list[str]]] = {side: [] for side in self.link.sides}
        for rule, level in zip(self.rules, self.levels, strict=True):
            steps = f"; {plural(level, 'step')}" if rule.slope else ""
            cells = ", ".join(map(self._cell, rule.columns)) + steps
            side = self.link.sides[not self._agrees(rule)]
            sections[side].append([rule.name, str(self.link.signed(rule)), f"[{cells}]"])
        sections["Sum"] = [*map(list, self.workings())]
        if self.misses:
            sections["Nearest misses"] = [
                [m.name, str(self.link.signed(m.rule)), f"needs {m.needs} [{self._cell(m.failed.column)}]"]
                for m in self.near_misses
            ]
        if self.unknown:
            sections["Unknown"] = [[str(cell)] for cell in self.unknown.values()]
        return sections

    def __str__(self) -> str:
        parts = [
            [f"{heading}:", *_indented(rows)] if rows else [f"{heading}: no rule."]
            for heading, rows in self._sections().items()
        ]
        return "\n\n".join("\n".join(lines) for lines in ([self._headline()], *parts, self.notes) if lines)

    def _repr_html_(self) -> str:
        tables = (html_table([[heading], *rows]) for heading, rows in self._sections().items())
        return html_text([self._headline()]) + "".join(tables) + html_text(self.notes)

    def workings(self) -> Iterator[tuple[str, str]]:
        """For each score of the printout, its name and its sum written out."""
        yield from self.link.workings(self.start, [*zip(self.rules, self.levels, strict=True)], self.scores)
        if name := self.link.exposed_by:
            yield f"times {word(name)}", f"x {word(self.values[name])} = {self.link.say(self.prediction)}"


def _indented(rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [["", *row] for row in rows]
    return grid(cells, "<" * len(cells[0]))


@dataclass(frozen=True)
class EnsembleExplanation(Explanation):
    """The explanation of an ensemble's answer, with each member's own."""

    members: tuple[Explanation, ...] = ()

    @property
    def votes(self) -> dict[Label, int]:
        return {label: sum(member.prediction == label for member in self.members) for label in self.scores}

    def workings(self) -> Iterator[tuple[str, str]]:
        for label, votes in self.votes.items():
            yield word(label), f"{plural(votes, 'vote')} + a mean chance of {self.scores[label] - votes:.3f}"

    def __str__(self) -> str:
        lines = [self._headline(), *_indented(self.workings()), *map(str, self.unknown.values())]
        return "\n\n".join(["\n".join(lines), *(f"Member {n}. {m}" for n, m in enumerate(self.members, 1))])


def row_cells(table: Table) -> list[dict[str, Any]]:
    """Each row as a dict, with None for a missing cell."""
    columns = {name: table[name].astype(object).where(pd.notna, None).tolist() for name in table.names}
    return [{name: cells[row] for name, cells in columns.items()} for row in range(len(table))]


def explain_rows(model: RuleSet, table: Table) -> list[Explanation]:
    values, cells = model.evaluator.read(table), row_cells(table)
    whole, *members = ([*_explained(part, table, values, cells)] for part in (model, *model.member_models))
    if not members:
        return whole
    rows = zip(whole, *members, strict=True)
    return [EnsembleExplanation(**vars(why), members=tuple(own)) for why, *own in rows]


def _misses(model: RuleSet, values: Values, n_rows: int) -> Iterator[tuple[NearMiss, ...]]:
    """For each row, the rules that fail by just one condition, those with the most points first."""
    evaluator = model.evaluator
    rules = [*zip(model.rules, evaluator.slots, strict=True)]
    rules.sort(key=lambda pair: -max(map(abs, model.link.vector(pair[0].points))))
    misses = [NearMiss(rule, evaluator.conditions[slot]) for rule, slots in rules for slot in slots]
    for rows, block in blocks(values, n_rows, size=1024):
        fails = ~np.array(evaluator.held(block), bool).reshape(-1, rows.stop - rows.start)
        is_near = [fails[slots] & (fails[slots].sum(axis=0) == 1) for _, slots in rules]
        yield from (tuple(compress(misses, row)) for row in np.vstack([fails[:0], *is_near]).T.tolist())


def _explained(
    model: RuleSet, table: Table, values: Values, cells: list[dict[str, Any]]
) -> Iterator[Explanation]:
    link, n_rows = model.link, len(table)
    score, counted = model.score(values, n_rows), model.counted(values, n_rows)
    answers = link.answers(model.exposed(link.predict(score), table)).tolist()
    scores, chances, keys = score.T.tolist(), link.chances(score).tolist(), [*link.chance_names]
    unknown = WhatIf(model).judged(table, values)
    typical = {name: c.typical for name, c in model.evaluator.columns.items() if c.typical is not None}
    notes = () if link.cut is None else (link.decision,)
    has_fallback = not model.parts[0].link.is_fitted
    for row, misses in enumerate(_misses(model, values, n_rows)):
        levels = counted[row].tolist()
        yield Explanation(
            prediction=answers[row],
            probabilities=dict(zip(keys, chances[row], strict=True)),
            rules=tuple(compress(model.rules, levels)),
            levels=tuple(filter(None, levels)),
            values=cells[row],
            unknown={cell.column: cell for cell in unknown[row]},
            score=scores[row],
            link=link,
            start=model.start if link.is_fitted else {},
            notes=(*notes, FALLBACK) if has_fallback and not any(levels) else notes,
            typical=typical,
            misses=misses,
        )
