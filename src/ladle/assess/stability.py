"""Whether a rule is a finding or an accident: how often the folds find it again."""

from collections.abc import Sequence

import numpy as np

from ladle.arrays import Array
from ladle.model.model import RuleModel
from ladle.table import fingerprint
from ladle.table.cells import spell
from ladle.table.table import Table

# Two rules cover much the same rows if the correlation of their levels is above this.
SAME_ROWS = 0.8
COMPARED_ROWS = 3000


def stability(model: RuleModel, others: Sequence[RuleModel], table: Table) -> tuple[float, ...]:
    """For each rule, the share of ``others`` that have a rule of its class over much the same rows.

    With two classes, a rule for the other class over the remaining rows says the same, and counts too.
    """
    if len(table) > COMPARED_ROWS:
        hashes = fingerprint.row_hashes(table, model.evaluator.columns.values())
        table = table.take(np.argsort(hashes, kind="stable")[:: len(table) // COMPARED_ROWS + 1])
    ours, sides = _standardized_levels(model, table).T, _sides(model)[:, None]
    opposite = -1 if len(model.classes) < 3 else 0
    found = np.zeros(len(ours))
    for other in others:
        theirs, their_sides = _standardized_levels(other, table), _sides(other)
        for start in range(0, len(ours), 500):  # a paper's vote may have thousands of rules
            part = slice(start, start + 500)
            alike = ours[part] @ theirs * np.where(sides[part] == their_sides, 1, opposite)
            found[part] += (alike > SAME_ROWS).any(axis=1)
    return tuple((found / len(others)).tolist())


def _standardized_levels(model: RuleModel, table: Table) -> Array:
    """Shape (rows, rules), centred and scaled so that the dot product of two columns is their correlation."""
    levels = model.evaluator.matrix(*model.read(table), np.float32)
    levels -= levels.mean(axis=0)
    return np.asarray(levels / np.linalg.norm(levels, axis=0).clip(1e-6))


def _sides(model: RuleModel) -> Array:
    """A text for each rule: the sign of its points and any class. The outcome's name may differ between models."""
    return np.array(
        [f"{rule.sign} {spell(rule.label) if model.classes else ''}" for rule in model.rules], str
    )
