"""Why a row gets its answer."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ladle.model.conditions import Condition
from ladle.model.evaluator import blocks
from ladle.model.links import Logit
from ladle.model.rule import Rule
from ladle.model.ruleset import RuleSet
from ladle.model.unknown import Unknown, judged_unknown
from ladle.model.words import word
from ladle.table.cells import spell
from ladle.table.labels import Label
from ladle.table.table import Table
from ladle.text import grid

NEAR_MISSES = 3


@dataclass(frozen=True)
class NearMiss:
    """A rule that did not fire because of one condition."""

    name: str
    rule: Rule
    failed: Condition


@dataclass(frozen=True)
class Explanation:
    """One row's answer and the reasons for it.

    ``rules`` are those that fired, and ``names`` what the printout calls them. ``scores`` are each
    class's sum, of which ``start`` is the part that no rule gave. Where the printout has one signed score,
    ``positive`` is the class that it is for. ``values`` are the row's own cells in the columns that the rules
    use, ``unknown`` those among them that could not be read, and ``typical`` what a blank counts as.
    """

    prediction: Label
    probabilities: Mapping[Label, float]
    rules: tuple[Rule, ...]
    names: tuple[str, ...]
    scores: Mapping[Label, float]
    values: Mapping[str, Any]
    unknown: Mapping[str, Unknown]
    start: Mapping[Label, float] = field(default_factory=dict)
    near_misses: tuple[NearMiss, ...] = ()
    notes: tuple[str, ...] = ()
    positive: Label | None = None
    typical: Mapping[str, Any] = field(default_factory=dict)

    @property
    def covered(self) -> bool:
        return bool(self.rules)

    @property
    def rules_for(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if self.prediction in rule.points)

    @property
    def rules_against(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if self.prediction not in rule.points)

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain data."""
        return {
            "prediction": self.prediction,
            "probabilities": {spell(label): chance for label, chance in self.probabilities.items()},
            "start": {spell(label): points for label, points in self.start.items()},
            "scores": {spell(label): score for label, score in self.scores.items()},
            "rules": [
                {"name": n, "rule": str(r), "for": self.prediction in r.points}
                for n, r in zip(self.names, self.rules, strict=True)
            ],
            "near_misses": [
                {"name": m.name, "rule": str(m.rule), "needs": str(m.failed)} for m in self.near_misses
            ],
            "values": {name: None if value is None else spell(value) for name, value in self.values.items()},
            "unknown": [asdict(cell) for cell in self.unknown.values()],
            "notes": list(self.notes),
        }

    def _cell(self, name: str) -> str:
        blank = f"empty, counted as {word(self.typical[name])}" if name in self.typical else "empty"
        return f"{word(name)}: {blank if self.values[name] is None else word(self.values[name])}"

    def _cells(self, conditions: tuple[Condition, ...]) -> str:
        return ", ".join(map(self._cell, dict.fromkeys(condition.column for condition in conditions)))

    def __str__(self) -> str:
        chances = ", ".join(f"{word(label)} {chance:.0%}" for label, chance in self.probabilities.items())
        lines = [f"Prediction: {word(self.prediction)} ({chances})"]
        for heading, agrees in (("For", True), ("Against", False)):
            rows = [
                ["", name, str(rule), f"[{self._cells(rule.conditions)}]"]
                for name, rule in zip(self.names, self.rules, strict=True)
                if (self.prediction in rule.points) == agrees
            ]
            lines += ["", f"{heading}:", *grid(rows, "<<<<")] if rows else ["", f"{heading}: no rule."]
        lines += ["", "Sum:", *grid([*self._sums()], "<<<")]
        if self.near_misses:
            rows = [
                ["", m.name, str(m.rule), f"needs {m.failed} [{self._cells((m.failed,))}]"]
                for m in self.near_misses
            ]
            lines += ["", "Nearest misses:", *grid(rows, "<<<<")]
        if self.unknown:
            lines += ["", "Unknown:", *(f"  {cell}" for cell in self.unknown.values())]
        return "\n".join([*lines, *(["", *self.notes] if self.notes else [])])

    def _sums(self) -> Iterator[list[str]]:
        """A line for each score of the printout."""
        for label in self.scores if self.positive is None else [self.positive]:
            signs = {label: 1} if self.positive is None else {c: 1 if c == label else -1 for c in self.scores}
            parts = (self.scores, self.start, *(rule.points for rule in self.rules))
            total, start, *terms = (sum(sign * part.get(c, 0) for c, sign in signs.items()) for part in parts)
            steps = "".join(f" {'-' if term < 0 else '+'} {abs(term):g}" for term in terms if term)
            yield ["", word(label), f"{start:g} to start{steps} = {total:g}" if self.start else f"{total:g}"]


def row_cells(table: Table) -> list[dict[str, Any]]:
    """Each row as a dict, with None for a missing cell."""
    columns = {name: table[name].astype(object).where(pd.notna, None).tolist() for name in table.names}
    return [{name: cells[row] for name, cells in columns.items()} for row in range(len(table))]


def explain_rows(model: RuleSet, table: Table) -> list[Explanation]:
    evaluator, link, classes = model.evaluator, model.link, model.classes
    values = evaluator.read(table)
    score = model.score(values, len(table))
    winners, proba = link.winners(score), link.proba(score)
    unknown, cells = judged_unknown(model, table, values), row_cells(table)
    heaviest = np.argsort([-rule.weight for rule in model.rules], kind="stable")
    start = dict(zip(classes, model.start, strict=True)) if link.is_logistic else {}
    positive = classes[link.toward] if isinstance(link, Logit) else None
    typical = {name: c.typical for name, c in evaluator.columns.items() if c.typical is not None}
    cut = () if model.cut is None else (link.decision,)
    fallback = () if link.is_logistic else ("No rule covers this row, so it gets the fallback class.",)

    explanations = []
    for rows, block in blocks(values, len(table), size=1024):
        size = rows.stop - rows.start
        held = np.array(evaluator.held(block), bool).reshape(-1, size)
        failures = np.array([(~held[slots]).sum(axis=0) for slots in evaluator.slots]).reshape(-1, size).T
        counted = model.counted(block, size)
        sums = (model.start + counted @ link.class_points) / link.divisors
        for at, row in enumerate(range(rows.start, rows.stop)):
            fired = [model.rules[r] for r in np.flatnonzero(counted[at])]
            close = heaviest[failures[at, heaviest] == 1].tolist()
            # The misses worth knowing are those that would have pulled the other way.
            close.sort(key=lambda r: link.labels[r] == winners[row])
            misses = [
                NearMiss(model.rules[r].name, model.rules[r], evaluator.conditions[slot])
                for r in close[:NEAR_MISSES]
                for slot in evaluator.slots[r]
                if not held[slot, at]
            ]
            explanations.append(
                Explanation(
                    prediction=classes[winners[row]],
                    probabilities=dict(zip(classes, proba[row].tolist(), strict=True)),
                    rules=tuple(fired),
                    names=tuple(rule.name for rule in fired),
                    scores=dict(zip(classes, sums[at].tolist(), strict=True)),
                    values=cells[row],
                    unknown={cell.column: cell for cell in unknown.get(row, [])},
                    start=start,
                    near_misses=tuple(misses),
                    notes=cut if fired else cut + fallback,
                    positive=positive,
                    typical=typical,
                )
            )
    return explanations
