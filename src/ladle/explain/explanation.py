"""Why a row gets its answer."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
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


@dataclass(frozen=True)
class NearMiss:
    """A rule that did not fire because of one condition."""

    name: str
    rule: Rule
    failed: Condition

    @property
    def needs(self) -> Condition:
        """The least that would have made the rule fire."""
        return self.failed.ladder[0] if isinstance(self.failed, Slope) else self.failed


@dataclass(frozen=True)
class Explanation:
    """One row's answer and the reasons for it.

    ``rules`` are those that fired, and ``names`` what the printout calls them. ``steps`` has, by name, the number of
    steps reached by each that has a slope. ``scores`` are each class's sum, of which ``start`` is the part that no rule
    gave. Where the printout has one signed score, ``positive`` is the class that it is for. ``values`` are the row's
    own cells in the columns that the rules use, ``unknown`` those among them that could not be read, and ``typical``
    what a blank counts as.
    """

    prediction: Label
    probabilities: Mapping[Label, float]
    rules: tuple[Rule, ...]
    names: tuple[str, ...]
    scores: Mapping[Label, float]
    values: Mapping[str, Any]
    unknown: Mapping[str, Unknown]
    link: Link = field(repr=False, compare=False)
    start: Mapping[Label, float] = field(default_factory=dict)
    near_misses: tuple[NearMiss, ...] = ()
    notes: tuple[str, ...] = ()
    positive: Label | None = None
    typical: Mapping[str, Any] = field(default_factory=dict)
    steps: Mapping[str, int] = field(default_factory=dict)

    @property
    def levels(self) -> tuple[int, ...]:
        """How many times the points of each of the ``rules`` count."""
        return tuple(self.steps.get(name, 1) for name in self.names)

    @property
    def covered(self) -> bool:
        return bool(self.rules)

    @property
    def rules_for(self) -> tuple[Rule, ...]:
        return tuple(filter(self._agrees, self.rules))

    @property
    def rules_against(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if not self._agrees(rule))

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain data."""
        return {
            "prediction": self.prediction,
            "probabilities": {spell(label): chance for label, chance in self.probabilities.items()},
            "start": {spell(label): points for label, points in self.start.items()},
            "scores": {spell(label): score for label, score in self.scores.items()},
            "rules": [
                {"name": n, "rule": str(r), "for": self._agrees(r), "level": level}
                for n, r, level in zip(self.names, self.rules, self.levels, strict=True)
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
        return self.link.headline(self.prediction, self.probabilities)

    def _cell(self, name: str) -> str:
        blank = f"empty, counted as {word(self.typical[name])}" if name in self.typical else "empty"
        return f"{word(name)}: {blank if self.values[name] is None else word(self.values[name])}"

    def _cells(self, conditions: tuple[Condition, ...]) -> str:
        return ", ".join(map(self._cell, dict.fromkeys(condition.column for condition in conditions)))

    def _fired(self) -> Iterator[tuple[str, Rule, str]]:
        """Each rule that fired, after its name and before the row's cells with any steps that they reach."""
        for name, rule in zip(self.names, self.rules, strict=True):
            steps = f"; {plural(self.steps[name], 'step')}" if name in self.steps else ""
            yield name, rule, self._cells(rule.conditions) + steps

    def __str__(self) -> str:
        lines = [f"Prediction: {self._headline()}"]
        for heading, agrees in zip(self.link.sides, (True, False), strict=True):
            rows = [
                ["", name, str(rule), f"[{cells}]"]
                for name, rule, cells in self._fired()
                if self._agrees(rule) == agrees
            ]
            lines += ["", f"{heading}:", *grid(rows, "<<<<")] if rows else ["", f"{heading}: no rule."]
        lines += ["", "Sum:", *grid([*self.workings()], "<<<")]
        if self.near_misses:
            rows = [
                ["", m.name, str(m.rule), f"needs {m.needs} [{self._cells((m.failed,))}]"]
                for m in self.near_misses
            ]
            lines += ["", "Nearest misses:", *grid(rows, "<<<<")]
        if self.unknown:
            lines += ["", "Unknown:", *(f"  {cell}" for cell in self.unknown.values())]
        return "\n".join([*lines, *(["", *self.notes] if self.notes else [])])

    def _repr_html_(self) -> str:
        rows = [
            [name, self.link.sides[not self._agrees(r)], str(r), cells] for name, r, cells in self._fired()
        ]
        rows += [[m.name, "Missed", str(m.rule), f"needs {m.needs}"] for m in self.near_misses]
        closing = [
            *(": ".join(line[1:]) for line in self.workings()),
            *map(str, self.unknown.values()),
            *self.notes,
        ]
        table = html_table([["", "", "rule", "this row"], *rows])
        return html_text([f"Prediction: {self._headline()}"]) + table + html_text(closing)

    def workings(self) -> Iterator[list[str]]:
        """For each score of the printout, the cells of a line: an indent, its name and its sum."""
        fired = [*zip(self.rules, self.levels, strict=True)]
        yield from (["", *line] for line in self.link.workings(self.start, fired, self.scores))
        if name := self.link.exposed_by:
            yield [
                "",
                f"times {word(name)}",
                f"x {word(self.values[name])} = {self.link.say(self.prediction)}",
            ]


@dataclass(frozen=True)
class EnsembleExplanation(Explanation):
    """The explanation of an ensemble's answer, with each member's own."""

    members: tuple[Explanation, ...] = ()

    @property
    def votes(self) -> dict[Label, int]:
        return {label: sum(member.prediction == label for member in self.members) for label in self.scores}

    def workings(self) -> Iterator[list[str]]:
        for label, votes in self.votes.items():
            yield [
                "",
                word(label),
                f"{plural(votes, 'vote')} + a mean chance of {self.scores[label] - votes:.3f}",
            ]

    def __str__(self) -> str:
        lines = [
            f"Prediction: {self._headline()}",
            *grid([*self.workings()], "<<<"),
            *map(str, self.unknown.values()),
        ]
        return "\n\n".join(["\n".join(lines), *(f"Member {n}. {m}" for n, m in enumerate(self.members, 1))])


def row_cells(table: Table) -> list[dict[str, Any]]:
    """Each row as a dict, with None for a missing cell."""
    columns = {name: table[name].astype(object).where(pd.notna, None).tolist() for name in table.names}
    return [{name: cells[row] for name, cells in columns.items()} for row in range(len(table))]


def explain_rows(model: RuleSet, table: Table) -> list[Explanation]:
    values, cells = model.evaluator.read(table), row_cells(table)
    explanations = _explained(model, table, values, cells)
    if not model.member_models:
        return explanations
    members = zip(*(_explained(member, table, values, cells) for member in model.member_models), strict=True)
    return [
        EnsembleExplanation(**vars(whole), members=own)
        for whole, own in zip(explanations, members, strict=True)
    ]


def _explained(
    model: RuleSet, table: Table, values: Values, cells: list[dict[str, Any]]
) -> list[Explanation]:
    evaluator, link = model.evaluator, model.link
    score, unknown = model.score(values, len(table)), WhatIf(model).judged(table, values)
    answers, chances, keys = (
        link.answers(model.exposed(link.predict(score), table)).tolist(),
        link.chances(score),
        [*link.chance_names],
    )
    heaviest = np.argsort([-max(map(abs, link.vector(rule.points))) for rule in model.rules], kind="stable")
    typical = {name: c.typical for name, c in evaluator.columns.items() if c.typical is not None}
    cut = () if link.cut is None else (link.decision,)
    fallback = (
        () if model.parts[0].link.is_fitted else ("No rule covers this row, so it gets the fallback class.",)
    )
    explanations = []
    for rows, block in blocks(values, len(table), size=1024):
        size = rows.stop - rows.start
        held = np.array(evaluator.held(block), bool).reshape(-1, size)
        failures = np.array([(~held[slots]).sum(axis=0) for slots in evaluator.slots]).reshape(-1, size).T
        counted = model.counted(block, size)
        for at, row in enumerate(range(rows.start, rows.stop)):
            fired = [model.rules[r] for r in np.flatnonzero(counted[at])]
            levels = counted[at][counted[at] > 0].tolist()
            close = heaviest[failures[at, heaviest] == 1].tolist()
            # The misses worth knowing are those that would have pulled the other way.
            close.sort(key=lambda r: link.agrees(model.rules[r], answers[row]))
            misses = [
                NearMiss(model.rules[r].name, model.rules[r], evaluator.conditions[slot])
                for r in close[:NEAR_MISSES]
                for slot in evaluator.slots[r]
                if not held[slot, at]
            ]
            explanations.append(
                Explanation(
                    prediction=answers[row],
                    probabilities=dict(zip(keys, chances[row].tolist(), strict=True)),
                    rules=tuple(fired),
                    names=tuple(rule.name for rule in fired),
                    steps={rule.name: n for rule, n in zip(fired, levels, strict=True) if rule.slope},
                    scores=link.totals(
                        model.start, [*map(Rule.times, fired, levels)], score[:, row : row + 1]
                    ),
                    values=cells[row],
                    unknown={cell.column: cell for cell in unknown[row]},
                    link=link,
                    start=model.start if link.is_fitted else {},
                    near_misses=tuple(misses),
                    notes=cut if fired else cut + fallback,
                    positive=link.score_labels[0] if link.scale else None,
                    typical=typical,
                )
            )
    return explanations
