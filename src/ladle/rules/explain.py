"""Why a row gets its answer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.rules.conditions import Condition
from ladle.rules.evaluator import blocks
from ladle.rules.printing import cut_sentence
from ladle.rules.rule import Rule
from ladle.rules.unknown import Unknown, judged_unknown
from ladle.rules.words import word
from ladle.table.cells import spell
from ladle.table.labels import Label
from ladle.table.table import Table
from ladle.text import grid

if TYPE_CHECKING:
    from ladle.rules.model import RuleModel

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
    class's sum, of which ``start`` is the part that no rule gave. ``values`` are the row's own cells
    in the columns that the rules use, and ``unknown`` those among them that could not be read.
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

    @property
    def covered(self) -> bool:
        return bool(self.rules)

    @property
    def rules_for(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.label == self.prediction)

    @property
    def rules_against(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.label != self.prediction)

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain data."""
        return {
            "prediction": self.prediction,
            "probabilities": {spell(label): chance for label, chance in self.probabilities.items()},
            "start": {spell(label): points for label, points in self.start.items()},
            "scores": {spell(label): score for label, score in self.scores.items()},
            "rules": [
                {"name": n, "rule": str(r), "for": r.label == self.prediction}
                for n, r in zip(self.names, self.rules, strict=True)
            ],
            "near_misses": [
                {"name": m.name, "rule": str(m.rule), "needs": str(m.failed)} for m in self.near_misses
            ],
            "values": {name: None if value is None else spell(value) for name, value in self.values.items()},
            "unknown": [asdict(cell) for cell in self.unknown.values()],
            "notes": list(self.notes),
        }

    def _cells(self, conditions: tuple[Condition, ...]) -> str:
        names = dict.fromkeys(condition.column for condition in conditions)
        return ", ".join(
            f"{word(n)}: {'empty' if self.values[n] is None else word(self.values[n])}" for n in names
        )

    def __str__(self) -> str:
        chances = ", ".join(f"{word(label)} {chance:.0%}" for label, chance in self.probabilities.items())
        lines = [f"Prediction: {word(self.prediction)} ({chances})"]
        for heading, agrees in (("For", True), ("Against", False)):
            rows = [
                ["", name, str(rule), f"[{self._cells(rule.conditions)}]"]
                for name, rule in zip(self.names, self.rules, strict=True)
                if (rule.label == self.prediction) == agrees
            ]
            lines += ["", f"{heading}:", *grid(rows, "<<<<")] if rows else ["", f"{heading}: no rule."]
        lines += ["", "Sum:", *grid([["", word(label), self._sum(label)] for label in self.scores], "<<<")]
        if self.near_misses:
            rows = [
                ["", m.name, str(m.rule), f"needs {m.failed} [{self._cells((m.failed,))}]"]
                for m in self.near_misses
            ]
            lines += ["", "Nearest misses:", *grid(rows, "<<<<")]
        if self.unknown:
            lines += ["", "Unknown:", *(f"  {cell}" for cell in self.unknown.values())]
        return "\n".join([*lines, *(["", *self.notes] if self.notes else [])])

    def _sum(self, label: Label) -> str:
        total = f"{self.scores[label]:g}"
        if label not in self.start:
            return total
        terms = [f"{self.start[label]} to start", *(f"{r.weight:g}" for r in self.rules if r.label == label)]
        return f"{' + '.join(terms)} = {total}"


def row_cells(table: Table) -> list[dict[str, Any]]:
    """Each row as a dict, with None for a missing cell."""
    columns = {name: table[name].astype(object).where(pd.notna, None).tolist() for name in table.names}
    return [{name: cells[row] for name, cells in columns.items()} for row in range(len(table))]


def deciding(model: "RuleModel", fires: Array) -> Array:
    """``fires``, in shape (rows, rules), less the rules that a decision list never reaches."""
    return np.asarray(fires & (fires.cumsum(axis=1) == 1)) if model.vote == "first" else fires


def explain_rows(model: "RuleModel", table: Table) -> list[Explanation]:
    evaluator, classes = model.evaluator, model.classes
    values = evaluator.read(table)
    scores = model.score_values(values, len(table))
    winners, chances = model.tally.winners(scores), model.tally.probabilities(scores)
    unknown, cells = judged_unknown(model, table, values), row_cells(table)
    start = dict(zip(classes, model.start, strict=True)) if model.vote == "fitted" else {}
    heaviest = np.argsort([-rule.weight for rule in model.rules], kind="stable")

    explanations = []
    for rows, block in blocks(values, len(table), size=1024):
        size = rows.stop - rows.start
        held = np.array(evaluator.held(block), bool).reshape(-1, size)
        failures = np.array([(~held[slots]).sum(axis=0) for slots in evaluator.slots]).reshape(-1, size).T
        fires = deciding(model, failures == 0)
        for at, row in enumerate(range(rows.start, rows.stop)):
            fired = np.flatnonzero(fires[at]).tolist()
            close = heaviest[failures[at, heaviest] == 1].tolist()
            # The misses worth knowing are those that would have pulled the other way.
            close.sort(key=lambda r: model.tally.classes[r] == winners[row])
            misses = [
                NearMiss(f"R{r + 1}", model.rules[r], evaluator.conditions[slot])
                for r in close[:NEAR_MISSES]
                for slot in evaluator.slots[r]
                if not held[slot, at]
            ]
            explanations.append(
                Explanation(
                    prediction=classes[winners[row]],
                    probabilities=dict(zip(classes, chances[row].tolist(), strict=True)),
                    rules=tuple(model.rules[r] for r in fired),
                    names=tuple(f"R{r + 1}" for r in fired),
                    scores=dict(zip(classes, scores[:, row].tolist(), strict=True)),
                    values=cells[row],
                    unknown={cell.column: cell for cell in unknown.get(row, [])},
                    start=start,
                    near_misses=tuple(misses),
                    notes=_notes(model, bool(fired)),
                )
            )
    return explanations


def _notes(model: "RuleModel", covered: bool) -> tuple[str, ...]:
    if model.vote != "fitted" and not covered:
        return ("No rule covers this row, so it gets the fallback class.",)
    return (cut,) if (cut := cut_sentence(model)) else ()
