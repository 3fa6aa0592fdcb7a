"""Adding and removing rules. Each edit gives a new model, which has it on record."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ladle.errors import LadleError, Note, excerpt, require, setting, suggestion, warn
from ladle.limits import MIN_PEOPLE
from ladle.model.bins import bin_counts
from ladle.model.counting import blocks_of, counted
from ladle.model.data import Model, ModelData
from ladle.model.votes import smoothed_frequencies
from ladle.outcomes.estimates import title
from ladle.outcomes.units import Units
from ladle.rules.expert import check_direction, named_categories, with_categories, with_categories_of
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule
from ladle.rules.ruleset import as_stored
from ladle.rules.words import Phrase
from ladle.table.align import align
from ladle.table.column import Column
from ladle.table.kinds import kinds_of, typed
from ladle.table.labels import read_weights
from ladle.table.profile import profiled
from ladle.table.table import as_table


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


def _as_in_data(model: ModelData, names: Iterable[str], X: Any) -> dict[str, Column]:
    """These columns, with what ``X`` knows of them and the model does not store."""
    columns, used = {name: model.column[name] for name in names}, model.evaluator.columns
    partial = (c.name for c in columns.values() if c.kind == "category" or (c.kind and c.name not in used))
    table = model.align_present(X, partial)
    for name, found in typed(table, kinds_of(columns[name] for name in table.names)).columns.items():
        stored = columns[name]
        fresh = replace(found, direction=stored.direction, gap_marks=stored.gap_marks)
        columns[name] = with_categories(stored, found.categories) if name in used else fresh
    return columns


def common_categories(model: ModelData, name: str, X: Any) -> list[str]:
    """The categories of a column that enough people in ``X`` share for them to be shown or stored."""
    column, group = _as_in_data(model, [name], X)[name], model.history.group
    table = model.align_present(X, filter(None, [name, group]))
    person = table[group] if group and group in table.positions else range(len(table))
    people = pd.Series(person).groupby(table.read(column)).nunique()
    return [own for code, own in enumerate(column.categories) if people.get(code, 0) >= MIN_PEOPLE]


def _profiled(model: ModelData, column: Column, rule: Rule, X: Any) -> Column:
    """A column that ``rule`` is the first to use, as a fit on ``X`` would store it."""
    cells = align(X, list(model.column), model.named, [column.name], "the model")
    if column.kind == "category":
        named = named_categories([rule])[column.name]
        column = column.keeping({*common_categories(model, column.name, X), *named})
    # In a model with slopes, a blank number counts as the typical value however many blanks there are.
    fills = column.kind == "number" and any(own.slope for own in (*model.rules, rule))
    return profiled(column, cells.read(column), fills=fills or None)


def add_rule(model: Model, text: str | Rule, X: Any, y: Any, old: Rule | None = None) -> Model:
    """The new rule takes the place and number of ``old``. Without one it goes last, or first in a decision list."""
    if model.members:
        raise LadleError(
            f"An ensemble takes no new rule. Give it in {setting('rules')} and fit again, so that every member has it."
        )
    link, known = model.link, model.column if X is None else _as_in_data(model, model.column, X)
    rule = _new_rule(model, _OpenParser(known.values(), link), str(text), old)
    at = model.rules.index(old) if old else 0 if link.first_only else len(model.rules)
    earlier, later = model.rules[:at], model.rules[at + bool(old) :]
    first_used = [] if X is None else [name for name in rule.columns if name not in model.evaluator.columns]
    stored = model.column | {name: _profiled(model, known[name], rule, X) for name in first_used}
    after = replace(model, rules=(*earlier, rule), columns=with_categories_of([rule], stored.values()))
    if X is not None:
        rule = _tried(after, X, y)
    elif link.first_only:
        raise LadleError("A decision list needs the data to give a new rule its frequencies.")
    try:
        link.check(rule)
    except LadleError as error:
        raise LadleError(f"The model cannot take the rule '{rule}'. {error.template}") from error
    rules = (*earlier, rule, *(uncounted(later) if link.first_only else later))
    shown = link.signed(rule)
    what = f"changed {old.name} from {link.signed(old)} to {shown}" if old else f"added {shown}"
    return edited(model, replace(after, rules=rules), what, X, y)


def _new_rule(model: ModelData, parser: Parser, text: str, old: Rule | None) -> Rule:
    """The rule with its number and its points, unless it repeats another or goes the wrong way."""
    link, (rule, has_points) = model.link, parser.rule(text)
    if (same := _same_rule(model, rule)) and same is not old:
        raise LadleError(
            f"The model already has that rule, as {same.name}. Remove it first to change its points."
        )
    if not has_points:
        if (weight := link.usual_weight(rule.label, model.rules)) is None:
            example = Rule((), {rule.label: 2}, is_factor=link.multiplies).conclusion
            raise LadleError(f"Say what the rule adds, as in: -> {example}")
        rule = replace(rule, points={rule.label: -weight if rule.weight < 0 else weight})
    check_direction(rule, model.column, link.lean(rule))
    require(not link.pocket or link.lean(rule) > 0, "On a pocket card every rule must raise the risk.")
    return replace(rule, number=old.number if old else model.last_number + 1)


def _tried(model: ModelData, X: Any, y: Any) -> Rule:
    """The last rule, with a warning if it covers no row. In a decision list it gains its rows' frequencies."""
    rule, fires = model.rules[-1], model.counted(*model.read(X))[:, -1] > 0
    if not fires.any():
        warn(Note("rule", f"The rule '{rule.premise}' covers no row."))
    if not model.link.first_only:
        return rule
    rows = np.bincount(model.target_of(X, y).codes[fires], minlength=len(model.classes))
    if (points := smoothed_frequencies(rows, model.classes, model.classes.index(rule.label))) is None:
        raise LadleError(f"A decision list cannot take '{rule.premise}': most rows that it covers disagree.")
    return replace(rule, points=points)


def uncounted(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    return tuple(replace(rule, rows=None, right=None, mean=None, level=None) for rule in rules)


def _same_rule(model: ModelData, wanted: Rule) -> Rule | None:
    def key(rule: Rule) -> tuple[Any, ...]:
        return set(rule.conditions), model.link.signed(rule).label

    # The rule for the very class comes first, in case a model has one for each of two.
    same = [rule for rule in model.rules if key(rule) == key(wanted)]
    return min(same, key=lambda rule: rule.label != wanted.label, default=None)


def find_rule(model: ModelData, which: str | Rule) -> Rule:
    """A rule by its name, its text, or its conditions as the card prints them."""
    text, named = str(which), {rule.name: rule for rule in model.rules}
    found = named.get(text.strip().upper())
    with_premise = [rule for rule in model.rules if rule.premise == text.strip()]
    found = found or (with_premise[0] if len(with_premise) == 1 else None)
    if found is None and len(Phrase.of(text).tokens) > 1:
        found = _same_rule(model, Parser(model.columns, model.parts[0].link).rule(text)[0])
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
    rules = model.rules[:at] + (uncounted(later) if model.parts[0].link.first_only else later)
    what = f"removed {rule.name}, {model.link.signed(rule)}"
    return edited(model, replace(model, rules=rules), what, X, y)


def with_reason(model: Model, which: str | Rule, wording: str) -> Model:
    if not (isinstance(wording, str) and (reason := wording.strip())):
        raise LadleError(f"The reason for {excerpt(which)} must be some text.")
    name = str(which)
    if name not in model.column or name in (rule.name for rule in model.rules):
        rule = find_rule(model, which)
        return replace(model, rules=tuple(replace(r, reason=reason) if r is rule else r for r in model.rules))
    if name not in model.evaluator.columns:
        raise LadleError(f"No rule uses column {excerpt(name)}, so it is never a reason.")
    columns = model.column | {name: replace(model.column[name], reason=reason)}
    return replace(model, columns=tuple(columns.values()))


def edited(
    before: ModelData,
    after: Model,
    what: str,
    X: Any,
    y: Any,
    notes: tuple[Note, ...] = (),
    sample_weight: Any = None,
) -> Model:
    """``after``, with the edit and its figures on record. It loses the old model's notes and validation."""
    require((X is None) == (y is None), "Give both X and y, or neither.")
    is_training = X is not None and after.was_fitted_on(X, y)
    if X is not None:
        old, new = _figures(before, X, y, sample_weight), _figures(after, X, y, sample_weight)
        changes = ", ".join(f"{title(name)} {old[name]:.3f} to {new[name]:.3f}" for name in [*old][:4])
        rows = "training rows" if is_training else "rows other than the training table"
        rows += "" if sample_weight is None else ", weighted"
        what += f"; on {len(as_table(X)):,} {rows}, {changes}"
    history = after.history
    is_for_sensitivity = history.settings.get("min_sensitivity") and not history.has_own_cut
    if after.cut is not None and is_for_sensitivity and not notes:
        stale = "The cut was chosen before the edit, so its sensitivity is no longer known. Refit to choose it again."
        notes = (Note("cut", stale),)
    after = after.with_history(
        edits=(*before.history.edits, what), last_number=before.last_number, validation=None, notes=notes
    )
    after = replace(after, columns=as_stored(after.columns, after.rules))
    if after.bands is not before.bands:  # the edit has counted the rows itself
        return after
    if not is_training:
        return replace(after, bands=(), uncovered_rows=None)
    # An edit is not told whose each row is, so where people have several rows it could not keep the privacy floor.
    bins = {} if history.people else bin_counts(after, after.align(X), after.target_of(X, y).actual)
    return replace(counted(after, blocks_of(after, X, y)), bin_counts=bins)


def _figures(model: ModelData, X: Any, y: Any, sample_weight: Any) -> dict[str, float]:
    outcome, (values, n_rows) = model.outcome, model.read(X)
    require(n_rows, "There are no rows to score.")
    score = model.score(values, n_rows)
    rows = outcome.tested(model.target_of(X, y).actual, model.link.predict(score), model.link.chances(score))
    units = Units.of(n_rows, read_weights(sample_weight, n_rows))
    rows = replace(rows, units=units).among(units.weight > 0)
    figures = outcome.leading_figures([rows], outcome.main_estimate([rows]))
    return {name: figure.value for name, figure in figures.items()}
