"""Adding and removing rules. Each edit gives a new model, which has it on record."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ladle.errors import LadleError, Note, excerpt, suggestion, warn
from ladle.model.bands import band_keys, banded, outcomes, tally
from ladle.model.figures import main_figures
from ladle.model.ruleset import RuleSet, as_stored
from ladle.model.votes import smoothed_frequencies
from ladle.rules.expert import check_direction, with_categories_of
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule
from ladle.table.column import Column
from ladle.table.kinds import kinds_of, typed
from ladle.table.profile import profiled
from ladle.table.table import as_table

Model = TypeVar("Model", bound=RuleSet)


class _OpenParser(Parser):
    """Takes on trust the categories of a column for which the model stores none."""

    def category(self, column: Column, text: str) -> str:
        if column.categories:
            return super().category(column, text)
        name = excerpt(column.name)
        if column.kind == "ordinal":
            raise LadleError(f"The model does not store the order of column {name}. Give the data.")
        unchecked = (
            f"The model stores no categories of column {name}, so {excerpt(text)} is unchecked, and every "
            "other value will be listed as unknown. Give the data to avoid that."
        )
        warn(Note("rule", unchecked))
        return text


def _with_unused_columns(model: RuleSet, X: Any) -> tuple[Column, ...]:
    """The model's columns, with what the data knows of those that no rule has used."""
    unused = [c for c in model.columns if c.kind and c.name not in model.evaluator.columns]
    table = model.align_present(X, [column.name for column in unused])
    table = typed(table, kinds_of(c for c in unused if c.name in table.positions))
    found = {
        name: replace(column, direction=model.column[name].direction, gap_marks=model.column[name].gap_marks)
        for name, column in table.columns.items()
    }
    return tuple(found.get(column.name, column) for column in model.columns)


def add_rule(model: Model, text: str | Rule, X: Any, y: Any, old: Rule | None = None) -> Model:
    """In the place of the ``old`` rule, if there is one, and with its number. Otherwise last, or first in a list."""
    if model.members:
        raise LadleError(
            "An ensemble takes no new rule. Give it in rules, and fit again, so that every member has it."
        )
    link, columns = model.link, model.columns if X is None else _with_unused_columns(model, X)
    rule, weighed = _OpenParser(columns, model.classes).weighed_rule(str(text))
    if (same := _same_rule(model, rule)) and same is not old:
        raise LadleError(
            f"The model already has that rule, as {same.name}. Remove it first to change its points."
        )
    if not weighed and not link.first_only:
        rule = replace(rule, weight=link.usual_weight(rule.label))
    if model.positive is not None or link.task != "classes":
        check_direction(rule, model.column, model.classes[model.positive or 0])

    at = model.rules.index(old) if old else 0 if link.first_only else len(model.rules)
    earlier, later = model.rules[:at], model.rules[at + bool(old) :]
    rule, columns = replace(rule, number=old.number if old else None), with_categories_of([rule], columns)
    if X is not None:
        new = {condition.column for condition in rule.conditions} - model.evaluator.columns.keys()
        table = model.align_present(X, new)
        columns = tuple(profiled(c, table.read(c)) if c.name in table.names else c for c in columns)
        ahead = earlier if link.first_only else ()
        rule = _counted(rule, replace(model, rules=(*ahead, rule), columns=columns), X, y)
    elif link.first_only:
        raise LadleError("A decision list needs the data to give a new rule its frequencies.")
    try:
        link.check(rule)
    except LadleError as error:
        raise LadleError(f"The model cannot take the rule '{rule}'. {error}") from error
    rules = (*earlier, rule, *(uncounted(later) if link.first_only else later))
    what = f"changed {old.name} from {old} to {rule}" if old else f"added {rule}"
    return edited(model, replace(model, rules=rules, columns=columns), what, X, y)


def _counted(rule: Rule, alone: RuleSet, X: Any, y: Any) -> Rule:
    """The last rule of ``alone``, with its counts if these are the training rows."""
    fires, own = alone.counted(*alone.read(X))[:, -1], alone.classes.index(rule.label)
    labels = alone.outcome(y, len(fires)).take(fires)
    counts = np.bincount(labels.codes, minlength=len(alone.classes))
    if not fires.any():
        warn(Note("rule", f"The rule '{rule.premise}' covers no row."))
    if labels.values is not None:
        mean = (
            float(f"{labels.values.mean():.3g}")
            if labels.events is None and len(labels.values) >= 5
            else None
        )
        counted = replace(
            rule,
            rows=len(labels.values),
            mean=mean,
            right=None if labels.events is None else int(labels.events.sum()),
        )
        return counted if alone.was_fitted_on(X, y) else rule
    if alone.link.first_only:
        frequencies = smoothed_frequencies(counts, own)
        if frequencies is None:
            raise LadleError(
                f"A decision list cannot take '{rule.premise}': most rows that it covers disagree."
            )
        rule = replace(rule, frequencies=tuple(frequencies.tolist()))
    return (
        replace(rule, rows=int(counts.sum()), right=int(counts[own])) if alone.was_fitted_on(X, y) else rule
    )


def uncounted(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    return tuple(replace(rule, rows=None, right=None, mean=None) for rule in rules)


def _same_rule(model: RuleSet, wanted: Rule) -> Rule | None:
    key = set(wanted.conditions), wanted.label
    return next((rule for rule in model.rules if (set(rule.conditions), rule.label) == key), None)


def find_rule(model: RuleSet, which: str | Rule) -> Rule:
    """A rule by its name or its text."""
    text, named = str(which), {rule.name: rule for rule in model.rules}
    found = named.get(text.strip().upper())
    if found is None and ("->" in text or (len(model.classes) == 1 and " " in text.strip())):
        found = _same_rule(model, Parser(model.columns, model.classes).rule(text))
    if found is None:
        raise LadleError(
            f"The model has no rule {excerpt(which)}. Give a rule's text or name. {suggestion('', named)}"
        )
    return found


def remove_rule(model: Model, which: str | Rule, X: Any, y: Any) -> Model:
    rule = find_rule(model, which)
    at = model.rules.index(rule)
    later = model.rules[at + 1 :]
    # In a decision list, other rows now reach the later rules.
    rules = model.rules[:at] + (uncounted(later) if model.link.parts[0].first_only else later)
    return edited(model, replace(model, rules=rules), f"removed {rule.name}, {rule}", X, y)


def edited(before: RuleSet, after: Model, what: str, X: Any, y: Any, notes: tuple[Note, ...] = ()) -> Model:
    """``after``, with the edit and its figures on record. What was said of the old model no longer holds."""
    if (X is None) != (y is None):
        raise LadleError("Give both X and y, or neither.")
    if X is not None:
        rows = "training rows" if after.was_fitted_on(X, y) else "rows other than the training table"
        old, new = _figures(before, X, y), _figures(after, X, y)
        changes = ", ".join(f"{name} {old[name]:.3f} to {new[name]:.3f}" for name in old)
        what += f"; on {len(as_table(X)):,} {rows}, {changes}"
    if (
        after.cut is not None
        and not notes
        and after.history.settings.get("min_sensitivity")
        and not after.history.has_own_cut
    ):
        stale = "The cut was chosen before the edit, so its sensitivity is no longer known. Refit to choose it again."
        notes = (Note("cut", stale),)
    history = replace(
        after.history,
        edits=(*before.history.edits, what),
        last_number=max([before.history.last_number, *(rule.number or 0 for rule in before.rules)]),
        validation=None,
        notes=notes,
    )
    is_stale = after.bands is before.bands
    after = replace(
        after, columns=as_stored(after.columns, after.rules), uncovered_rows=None, history=history
    )
    if not is_stale:
        return after
    return (
        with_bands(after, X, y) if X is not None and after.was_fitted_on(X, y) else replace(after, bands=())
    )


def with_bands(model: Model, X: Any, y: Any) -> Model:
    """With the bands of scores in these rows."""
    score = model.score(*model.read(X))
    observed, expected = outcomes(model.link, score, model.outcome(y, score.shape[1]))
    return replace(
        model, bands=banded([tally(band_keys(model.link, score), np.ones(len(observed)), observed, expected)])
    )


def _figures(model: RuleSet, X: Any, y: Any) -> dict[str, float]:
    score = model.score(*model.read(X))
    if not score.size:
        raise LadleError("There are no rows to score.")
    actual = model.outcome(y, score.shape[1]).actual
    return main_figures(actual, model.link.winners(score), model.link.proba(score), model.positive)
