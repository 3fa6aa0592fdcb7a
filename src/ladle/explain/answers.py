"""A table's answers as columns, to be written beside its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array, distinct_rows
from ladle.errors import Note, excerpt, setting
from ladle.explain.reasons import REASONS, reasons_of
from ladle.explain.unknown import UnknownCells, WhatIf
from ladle.explain.unusual import has_new_blanks
from ladle.rules.evaluator import Values, take
from ladle.rules.link import Link
from ladle.rules.ruleset import RuleSet
from ladle.table.cells import spell
from ladle.table.table import Table, name_key
from ladle.text import plural

# Why a row may get no answer, by the codes of ``abstentions``.
ABSTENTIONS = "", "no rule", "tie", "blank"


def abstentions(is_covered: Array | np.bool, is_tied: Array) -> Array:
    return np.where(is_covered, 2 * is_tied, 1)


def model_abstentions(model: RuleSet, values: Values, score: Array, unknown: UnknownCells) -> Array:
    """Under the fitted vote the starting points are an answer, so a row needs no rule to have one."""
    is_covered = np.True_ if model.parts[0].link.is_fitted else model.is_covered(values, score.shape[1])
    codes = abstentions(is_covered, model.link.ties(score))
    return np.where((codes == 0) & unknown.has_open_blank, ABSTENTIONS.index("blank"), codes)


def blank_notes(count: int, n_rows: int, names: Iterable[str]) -> list[Note]:
    text = (
        f"In {count:,} of {plural(n_rows, 'row')} a value in place of a blank could change the answer: see "
        f"{', '.join(map(excerpt, sorted(set(names))))}. {setting('abstain')} declines such rows."
    )
    return [Note("unusual input", text)] if count else []


def new_blanks(model: RuleSet, X: Any, values: Values) -> list[Note]:
    """A note on the rows whose answer rests on a blank, if such a column has more blanks than in training."""
    columns = model.evaluator.columns.values()
    emptier = {column.name for column in columns if has_new_blanks(column, values[column.name, None])}
    if not emptier:
        return []
    unknown = WhatIf(model).judged(model.align(X), {s: np.atleast_1d(own) for s, own in values.items()})
    names = set[str]().union(*unknown.open_blanks)
    if not names & emptier:
        return []
    return blank_notes(int(unknown.has_open_blank.sum()), len(unknown.places), names)


def withheld(predicted: Array, undecided: Array) -> Array:
    answers = predicted.astype(object)
    answers[undecided] = None
    return answers


@dataclass(frozen=True)
class Answers:
    """``predicted`` and ``proba`` are as the ``link`` gives them, and ``rules`` has a text for each row.

    If rows may go unanswered, ``abstained`` indexes ``ABSTENTIONS``.
    """

    link: Link
    predicted: Array
    proba: Array
    rules: Sequence[str]
    unknown: UnknownCells
    reasons: Sequence[Any] = ()
    scores: Mapping[str, Array] = field(default_factory=dict)
    abstained: Array | None = None

    def beside(self, written: pd.DataFrame) -> pd.DataFrame:
        """The input's columns and then the answers. An input column whose name is needed gains ``input_``."""
        unknown = pd.array(["; ".join(map(str, cells)) for cells in self.unknown.sets], dtype="str")
        inverse, distinct = pd.factorize(self.predicted)
        answers = pd.Series(self.link.answers(distinct)).infer_objects()
        added = {"prediction": answers.array.take(inverse)}
        if self.abstained is not None:
            nullable = answers.convert_dtypes(convert_integer=distinct.dtype.kind != "f").array
            added["prediction"] = nullable.take(np.where(self.abstained > 0, -1, inverse), allow_fill=True)
            added["abstained"] = pd.array(ABSTENTIONS, dtype="str").take(self.abstained)
        added |= {
            **self.scores,
            **dict(zip(self.link.chance_formulas(), self.proba.T, strict=True)),
            "rules": pd.array(self.rules, dtype="str"),
            "unknown": unknown.take(self.unknown.places),
            **{f"reason_{number}": cells for number, cells in enumerate(self.reasons, 1)},
        }
        ours = set(map(name_key, added))
        taken = ours | set(map(name_key, written.columns))
        renamed = {}
        for name in written.columns:
            if name_key(name) in ours:
                renamed[name] = name
                while name_key(renamed[name]) in taken:
                    renamed[name] = f"input_{renamed[name]}"
                taken.add(name_key(renamed[name]))
        return pd.concat([written.rename(columns=renamed), pd.DataFrame(added, index=written.index)], axis=1)


def _fired(model: RuleSet, values: Values, n_rows: int) -> Any:
    """For each row, the names of the rules that count, as in "R1 R4"."""
    counting = model.sums.counting(model.evaluator.levels(values))
    examples, kinds = distinct_rows((np.asarray(level, bool) for level in counting), n_rows)
    firings = model.counted(take(values, examples), len(examples)) > 0
    names = pa.array([rule.name for rule in model.rules], pa.string()).take(np.nonzero(firings)[1])
    listed = pa.LargeListArray.from_arrays(np.append(0, firings.sum(axis=1).cumsum()), names)
    return pd.array(pc.binary_join(listed, " "), dtype="str").take(kinds)


def _score_columns(link: Link, score: Array) -> dict[str, Array]:
    """The printout's totals. Without classes, the prediction is itself the total."""
    if not link.classes:
        return {}
    totals = link.printed(score)
    names = [f"score_{spell(label)}" for label in link.classes] if len(totals) > 1 else ["score"]
    return dict(zip(names, totals, strict=True))


def answers_of(
    model: RuleSet, table: Table, values: Values, with_reasons: bool = False, abstain: bool = False
) -> Answers:
    """``values`` are what the model's evaluator read from ``table``."""
    link, score = model.link, model.score(values, len(table))
    unknown, reasons = WhatIf(model).judged(table, values), []
    if with_reasons:
        texts, chosen = reasons_of(model, values, len(table), REASONS)
        reasons = [*map(pd.array([*map(str, texts), ""], dtype="str").take, chosen.T)]
    predicted, fired = model.exposed(link.predict(score), table), _fired(model, values, len(table))
    abstained = model_abstentions(model, values, score, unknown) if abstain else None
    scores = _score_columns(link, score)
    return Answers(link, predicted, link.chances(score), fired, unknown, reasons, scores, abstained)
