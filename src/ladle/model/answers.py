"""A table's answers as columns, to be written beside its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.model.evaluator import Values, blocks
from ladle.model.ruleset import RuleSet
from ladle.model.unknown import Unknown, judged_unknown
from ladle.table.cells import spell
from ladle.table.table import Table, name_key


@dataclass(frozen=True)
class Answers:
    """``winners`` index ``classes``; ``rules`` has a text for each row, and ``unknown`` is by row."""

    classes: Array
    winners: Array
    proba: Array
    rules: Sequence[str]
    unknown: Mapping[int, Sequence[Unknown]]

    def beside(self, written: pd.DataFrame) -> pd.DataFrame:
        """The input's columns and then the answers. An input column whose name is needed gains ``input_``."""
        unknown = ["; ".join(map(str, self.unknown.get(row, ()))) for row in range(len(written))]
        added = {
            "prediction": self.classes[self.winners],
            **{f"p_{spell(label)}": self.proba[:, k] for k, label in enumerate(self.classes.tolist())},
            "rules": pd.array(self.rules, dtype="str"),
            "unknown": pd.array(unknown, dtype="str"),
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


def answers_of(model: RuleSet, table: Table, values: Values) -> Answers:
    """``values`` are what the model's evaluator read from ``table``."""
    score = model.score(values, len(table))
    names = np.array([rule.name for rule in model.rules], object)
    texts: dict[bytes, str] = {}
    fired = []
    for span, block in blocks(values, len(table), size=4096):
        for fires in model.counted(block, span.stop - span.start):
            if (key := fires.tobytes()) not in texts:
                texts[key] = " ".join(names[fires])
            fired.append(texts[key])
    winners, proba = model.link.winners(score), model.link.proba(score)
    return Answers(model.classes_, winners, proba, fired, judged_unknown(model, table, values))
