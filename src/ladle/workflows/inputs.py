"""Reading a labelled file, to fit on or to test a model with."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ladle.errors import LadleError, excerpt, setting
from ladle.files.labelled import read_columns, split_labels
from ladle.files.read import naming
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.outcomes import choosing
from ladle.outcomes.outcome import Outcome, Target
from ladle.table.kinds import declared_kinds, typed
from ladle.table.people import with_people
from ladle.table.table import Table, name_key


def training_data(
    path: str,
    target: str,
    options: ReadOptions,
    estimator: Any,
    ignore: list[str] | None,
    task: str | None = None,
    event: str | None = None,
) -> tuple[Any, Table, Any]:
    """An estimator with these settings for the target's kind of outcome, the features, and the outcome."""
    ignore, kinds = list(ignore or ()), estimator.kinds or {}

    if name_key(target) in map(name_key, ignore):
        raise LadleError(f"Column {excerpt(target)} is the target, and cannot be ignored.")
    if event and task:
        raise LadleError(f"{setting('event')} makes the target a time, so leave {setting('task')} out.")
    kind = choosing.named(task, ("event",) if event else ())
    # Ignored columns are read as they are written, since one of them may say whose row each is.
    as_text = dict.fromkeys(ignore if hasattr(estimator, "group") else (), "category")
    measured = {target: "number"} if kind and kind.is_measured else {}
    declared = {**kinds, **as_text, **measured}
    table = read_columns(path, options, declared, [] if as_text else ignore, target=target)
    own = next(
        (kind for name, kind in reversed(declared.items()) if name_key(name) == name_key(target)), None
    )
    table, y = split_labels(path, table, target, own)
    if name_key(target) in map(name_key, kinds) and not measured:
        kind = choosing.named("classes", ())
    kind, note = (kind, None) if kind else choosing.guessed(y)
    table, y = _with_columns(table, y, [event] if event else [])
    table = replace(table, file=replace(table.file, notes=(*table.file.notes, *filter(None, [note]))))
    estimator.set_params(kinds={name: kind for name, kind in kinds.items() if table.index.get(name)} or None)
    estimator = _for_outcome(estimator, kind)
    with naming(path):
        read = kind.read(y, len(table), getattr(estimator, "pos_label", None))
    if as_text:
        table = _without_ignored(
            table, read, estimator, {table.index.require(name, "to ignore") for name in ignore}
        )
    return estimator, table, y


def _for_outcome(estimator: Any, kind: type[Outcome]) -> Any:
    """The estimator for this kind of outcome, with the settings that the user changed in another."""
    from ladle.estimators.recorded import estimator_for

    if not kind.is_measured:
        return estimator
    if not hasattr(estimator, "outcome_kind"):
        advice = f"If it holds them, say so in {setting('kinds')}."
        raise LadleError(f"The target looks like a measurement, and this needs classes. {advice}")
    wanted, usual = estimator_for(kind), type(estimator)().get_params(deep=False)
    changed = {
        name: value for name, value in estimator.get_params(deep=False).items() if value != usual[name]
    }
    if unfit := sorted(changed.keys() - wanted.get_params()):
        raise LadleError(
            f"{setting(unfit[0])} needs classes, and the target is a {kind.kind}. See {setting('task')}."
        )
    return wanted.set_params(**changed)


def _with_columns(table: Table, y: pd.Series, names: Sequence[str]) -> tuple[Table, Any]:
    """The table without the outcome's further columns, and the target with them."""
    names = [table.index.require(name, "for the outcome") for name in names]
    both = pd.DataFrame({y.name: y, **{name: table[name] for name in names}})
    return (table.select(name for name in table.names if name not in names), both) if names else (table, y)


def _without_ignored(table: Table, target: Target, estimator: Any, ignored: set[str]) -> Table:
    kinds = {
        name: kind
        for name, kind in declared_kinds(estimator.kinds, table.index).items()
        if name not in ignored
    }
    people = with_people(typed(table, kinds, ignored), target.values, estimator.group, kinds).people
    if people and people.column in ignored:
        estimator.set_params(group=people.column)
        ignored = ignored - {people.column}
    estimator.set_params(kinds=kinds or None)
    return table.select(name for name in table.names if name not in ignored)


def model_columns(
    path: str, model: RuleModel, target: str | None, options: ReadOptions, wanted: Iterable[str | None]
) -> Table:
    """The ``wanted`` columns that a file has, by a model's kinds. It must have a ``target`` that is given."""
    is_text = any(isinstance(label, str) for label in model.classes)
    kinds = model.kinds | ({target or model.target: "category"} if is_text else {})
    only = [*filter(None, wanted), *model.outcome.columns[1:]]
    return read_columns(path, options.with_gaps_of(model.columns), kinds, (), only, model.columns, target)


def with_model_labels(path: str, table: Table, model: RuleModel, target: str) -> tuple[Table, Any]:
    return _with_columns(*split_labels(path, table, target), model.outcome.columns[1:])


def model_data(
    path: str, model: RuleModel, target: str | None, options: ReadOptions, *also: str | None
) -> tuple[Table, Any]:
    """A labelled file, read by a model's kinds. Columns that it was never given stay unread, but for ``also``."""
    target = target or model.target
    return with_model_labels(
        path, model_columns(path, model, target, options, [*model.column, *also]), model, target
    )
