"""Whether a rule is a finding or an accident: how often the folds find it again."""

from collections.abc import Sequence

import numpy as np

from ladle.model.model import RuleModel
from ladle.rules.rule import Rule
from ladle.table import fingerprint
from ladle.table.table import Table

# Two rules cover much the same rows if they agree this far beyond chance, by Cohen's kappa.
SAME_ROWS = 0.8
COMPARED_ROWS = 3000


def stability(model: RuleModel, others: Sequence[RuleModel], table: Table) -> tuple[float, ...]:
    """For each rule, the share of ``others`` that have a rule of its class over much the same rows.

    With two classes, a rule for the other class over the remaining rows says the same, and counts too.
    """
    if len(table) > COMPARED_ROWS:
        hashes = fingerprint.row_hashes(table, model.evaluator.columns.values())
        table = table.take(np.argsort(hashes, kind="stable")[:: len(table) // COMPARED_ROWS + 1])
    ours = model.fires(table).T.astype(np.float32)
    found = np.zeros(len(ours))
    for other in others:
        theirs = other.fires(table)
        for label in {*map(_side, model.rules)}:
            agrees = np.array([_side(rule) == label for rule in other.rules], bool)
            covers = (theirs == agrees if len(model.classes) < 3 else theirs[:, agrees]).astype(np.float32)
            rules = np.flatnonzero([_side(rule) == label for rule in model.rules])
            for part in np.array_split(rules, 1 + len(rules) // 500):
                own, their = ours[part].sum(axis=1)[:, None], covers.sum(axis=0)
                chance = own * their / len(table)
                found[part] += (ours[part] @ covers - chance > SAME_ROWS * ((own + their) / 2 - chance)).any(
                    axis=1
                )
    return tuple((found / len(others)).tolist())


def _side(rule: Rule) -> tuple[object, int]:
    return rule.label, rule.sign
