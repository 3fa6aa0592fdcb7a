"""Adding and removing rules. Each edit gives a new model, which has it on record."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.errors import LadleError, excerpt, warn
from ladle.rules.expert import check_direction, parse_given, parse_monotone
from ladle.rules.model import RuleModel, keep_used_categories
from ladle.rules.parse import Parser
from ladle.rules.rule import WEIGHT_DECIMALS, Rule
from ladle.rules.voting import POINTS_TO_DOUBLE, smoothed_frequencies
from ladle.table.column import Column
from ladle.table.kinds import fit_column
from ladle.table.labels import codes_among, read_labels
from ladle.table.table import as_table


class _OpenParser(Parser):
    """Takes on trust the categories of a column for which the model stores none."""

    def category(self, column: Column, text: str) -> str:
        if column.categories:
            return super().category(column, text)
        if column.kind == "ordinal":
            raise LadleError(
                f"The model does not store the order of column {excerpt(column.name)}. Give the data."
            )
        warn(
            f"The model stores no categories of column {excerpt(column.name)}, so {excerpt(text)} is unchecked, "
            "and every other value will be listed as unknown. Give the data to avoid that."
        )
        return text


def add_rule(model: RuleModel, text: str | Rule, X: Any, y: Any) -> RuleModel:
    columns = model.columns
    if X is not None:  # the data knows the categories that the model does not store
        unused = [c for c in columns if c.is_coded and not c.categories]
        table = model.align_present(X, [column.name for column in unused])
        known = {
            c.name: fit_column(table, c.name, model.declared(c))[0]
            for c in unused
            if c.name in table.positions
        }
        columns = tuple(known.get(column.name, column) for column in columns)
    rule, weighed = _OpenParser(columns, model.classes).weighed_rule(str(text))
    columns = parse_given([rule], columns, model.classes)[1]
    if same := [
        n
        for n, r in enumerate(model.rules, 1)
        if (set(r.conditions), r.label) == (set(rule.conditions), rule.label)
    ]:
        raise LadleError(
            f"The model already has that rule, as R{same[0]}. Remove it first to change its points."
        )
    if model.positive is not None:
        check_direction(
            rule, parse_monotone(model.history.pairs("monotone"), columns), model.classes[model.positive]
        )

    if not weighed:
        peers = [r.weight for r in model.rules if r.label == rule.label] or [1]
        usual = {"fitted": POINTS_TO_DOUBLE, "weighted": round(sum(peers) / len(peers), WEIGHT_DECIMALS)}
        rule = replace(rule, weight=usual.get(model.vote, 1))
    if model.vote != "weighted" and not isinstance(rule.weight, int):
        raise LadleError(f"Under the {model.vote} vote a rule's weight is a whole number.")
    if X is not None:
        rule = _counted(replace(model, rules=(rule,), columns=columns), X, y)
    elif model.vote == "first":
        raise LadleError("A decision list needs the data to give a new rule its frequencies.")
    rules = (rule, *_uncounted(model.rules)) if model.vote == "first" else (*model.rules, rule)
    return edited(model, replace(model, rules=rules, columns=columns), f"added {rule}", X, y)


def _counted(alone: RuleModel, X: Any, y: Any) -> Rule:
    """A model's only rule, with its counts if these are the training rows."""
    rule, fires = alone.rules[0], alone.fires(X)[:, 0]
    labels = read_labels(y, len(fires))
    counts, own = (
        np.bincount(codes_among(labels, alone.classes)[fires], minlength=len(alone.classes)),
        alone.classes.index(rule.label),
    )
    if not fires.any():
        warn(f"The rule '{rule.premise}' covers no row.")
    if alone.vote == "first":
        frequencies = smoothed_frequencies(counts, own)
        if frequencies is None:
            raise LadleError(
                f"A decision list cannot take '{rule.premise}': most rows that it covers disagree."
            )
        rule = replace(rule, frequencies=tuple(frequencies.tolist()))
    return (
        replace(rule, rows=int(counts.sum()), right=int(counts[own])) if alone.was_fitted_on(X, y) else rule
    )


def _uncounted(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """In a list, other rows now reach these rules."""
    return tuple(replace(rule, rows=None, right=None) for rule in rules)


def find_rule(model: RuleModel, which: str | Rule) -> int:
    if named := re.fullmatch(r"\s*[Rr]([0-9]{1,9})\s*", str(which)):
        if 1 <= int(named[1]) <= len(model.rules):
            return int(named[1]) - 1
    elif "->" in str(which):
        wanted = model.parse_rule(str(which))
        for at, rule in enumerate(model.rules):
            if (set(rule.conditions), rule.label) == (set(wanted.conditions), wanted.label):
                return at
    raise LadleError(
        f"The model has no rule {excerpt(which)}. Give a rule's text, or R1 to R{len(model.rules)}."
    )


def remove_rule(model: RuleModel, which: str | Rule, X: Any, y: Any) -> RuleModel:
    at = find_rule(model, which)
    later = model.rules[at + 1 :]
    rules = model.rules[:at] + (_uncounted(later) if model.vote == "first" else later)
    return edited(model, replace(model, rules=rules), f"removed {model.rules[at]}", X, y)


def edited(
    before: RuleModel, after: RuleModel, what: str, X: Any, y: Any, notes: tuple[str, ...] = ()
) -> RuleModel:
    """``after``, with the edit and its figures on record. What was said of the old model no longer holds."""
    if (X is None) != (y is None):
        raise LadleError("Give both X and y, or neither.")
    if X is not None:
        rows = "training rows" if after.was_fitted_on(X, y) else "rows other than the training table"
        changes = zip(_figures(before, X, y).items(), _figures(after, X, y).values(), strict=True)
        what += f"; on {len(as_table(X)):,} {rows}, " + ", ".join(
            f"{k} {old:.3f} to {new:.3f}" for (k, old), new in changes
        )
    if after.cut is not None and not notes:
        notes = (
            "The cut was chosen before the edit, so its sensitivity is no longer known. Refit to choose it again.",
        )
    history = replace(after.history, edits=(*before.history.edits, what), validation=None, notes=notes)
    return replace(
        after, columns=keep_used_categories(after.columns, after.rules), uncovered_rows=None, history=history
    )


def _figures(model: RuleModel, X: Any, y: Any) -> dict[str, float]:
    from ladle.assess.evaluate import score

    figures = score(model, X, y).metrics
    return {name.replace("auc", "AUC"): figures[name].value for name in list(figures)[:4]}
