"""Reading a labelled file, to fit on or to test a model with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ladle.errors import LadleError, excerpt, setting
from ladle.files.labelled import noted, split
from ladle.files.large import table_of
from ladle.files.meaning import Reader
from ladle.files.read import naming, opened
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.outcomes import choosing
from ladle.outcomes.outcome import Outcome
from ladle.table.kinds import declared_kinds, listed, typed
from ladle.table.people import with_people
from ladle.table.table import Table, name_key


@dataclass(frozen=True)
class Goal:
    """What the user has said of the outcome, besides the name of its column."""

    task: str | None = None
    event: str | None = None
    start: str | None = None
    exposure: str | None = None
    horizons: Sequence[float] = ()

    @property
    def columns(self) -> list[str]:
        """The outcome's further columns."""
        return [*filter(None, [self.event, self.start])]

    def kind(self) -> type[Outcome] | None:
        """The kind of outcome, unless that is left to the target's values."""
        if self.event and (self.task or self.exposure):
            other = setting("task" if self.task else "exposure")
            raise LadleError(f"{setting('event')} makes the target a time, so leave {other} out.")
        if not self.event and (self.start or self.horizons):
            raise LadleError(
                f"{setting('start' if self.start else 'horizons')} is for a time, and needs {setting('event')}."
            )
        kind = choosing.named(self.task or (self.exposure and "count"), ("event",) if self.event else ())
        if kind and self.exposure and "exposure" not in kind.options:
            raise LadleError(
                f"{setting('exposure')} needs {setting('task', 'count')} or {setting('task', 'amount')}."
            )
        return kind

    def settings(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in (("exposure", self.exposure), ("horizons", [*self.horizons]))
            if value
        }


def training_data(
    path: str,
    target: str,
    options: ReadOptions,
    estimator: Any,
    ignore: list[str] | None,
    goal: Goal | None = None,
    weight: str | None = None,
) -> tuple[Any, Table, Any, pd.Series | None]:
    """An estimator with these settings for the target's kind of outcome, the features, the outcome and the weights."""
    goal = goal or Goal()
    kind, is_general = goal.kind(), hasattr(estimator, "outcome_kind")  # the others take only classes
    if kind and not kind.is_measured and is_general:
        estimator.set_params(**kind.estimator[1])
    with opened(path, options) as source:
        target, *further = (source.index.require(name, "for the outcome") for name in (target, *goal.columns))
        weight = None if weight is None else source.index.require(weight, "for the weights")
        ignored = {source.index.require(name, "to ignore") for name in ignore or ()}.difference([weight])
        if target in ignored:
            raise LadleError(f"Column {excerpt(target)} is the target, and cannot be ignored.")
        kinds = declared_kinds(estimator.kinds, source.index)
        # Ignored columns are read as they are written, since one of them may say whose row each is.
        as_text = dict.fromkeys(ignored if hasattr(estimator, "group") else (), "category")
        measured = {target: "number"} if kind and kind.is_measured else {}
        declared = {**kinds, **as_text, **measured, **_weight_kind(weight, [target, *further])}
        table = table_of(path, Reader(source, declared, ignore=() if as_text else ignored))
        table, y, weights = split(table, [target, *further], weight, declared.get(target))

        if target in kinds and not measured:
            kind = choosing.named("classes", ())
        if kind is None:
            kind, note = choosing.guessed(y)
            table = noted(table, note) if note and is_general else table
        kinds = {name: own for name, own in kinds.items() if name in table.positions and name not in ignored}
        estimator = _for_outcome(estimator.set_params(kinds=kinds or None), kind).set_params(
            **goal.settings()
        )
        read = kind.read(y, len(table), getattr(estimator, "pos_label", None))
        read = read.outcome.settled(read, table, getattr(estimator, "outcome_options", {}))
        if as_text:
            people = with_people(typed(table, kinds, ignored), read, estimator.group, kinds).people
            if people and people.column in ignored:
                # It stays in the table, where the fit will find it again and say why.
                estimator.set_params(forbid=[*listed(estimator.forbid), people.column])
                ignored.remove(people.column)
        return estimator, table.select(name for name in table.names if name not in ignored), y, weights


def _weight_kind(weight: str | None, outcome: Iterable[str | None]) -> dict[str, str]:
    """The ``kinds`` under which a column of weights is read. It may not be one of the ``outcome``'s columns."""
    if weight is not None and name_key(weight) in map(name_key, filter(None, outcome)):
        raise LadleError(
            f"Column {excerpt(weight)} is the outcome, and cannot be {setting('sample_weight')}."
        )
    return {} if weight is None else {weight: "number"}


def _for_outcome(estimator: Any, kind: type[Outcome]) -> Any:
    """The estimator for this kind of outcome, with every setting that the user changed in ``estimator``."""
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


def model_columns(
    path: str,
    model: RuleModel,
    target: str | None,
    options: ReadOptions,
    wanted: Iterable[str | None],
    weight: str | None = None,
) -> Table:
    """The ``wanted`` columns that a file has, read by a model's kinds. A ``target``, if given, must be there."""
    kinds = {name: column.kind for name, column in model.needed.items()} | model.kinds
    if not any(isinstance(label, bool) for label in model.classes):
        is_text = any(isinstance(label, str) for label in model.classes)
        kinds[target or model.target] = "category" if is_text else "number"
    kinds |= _weight_kind(weight, [target, *model.outcome.columns[1:]])
    with opened(path, options) as source:
        index = source.index
        required = None if target is None else index.require(target, "for the outcome")
        if found := index.get(target or model.target):
            source.gap_marks[found].update(model.history.target_gaps)
        only = map(index.get, filter(None, [required, *wanted, weight, *model.outcome.columns[1:]]))
        kinds = {name: kind for name, kind in kinds.items() if index.get(name)}
        return table_of(path, Reader(source, kinds, model.columns, {*source.names}.difference(only)))


def with_model_labels(path: str, table: Table, model: RuleModel, target: str) -> tuple[Table, Any]:
    with naming(path):
        return split(table, [target, *model.outcome.columns[1:]])[:2]


def model_data(
    path: str,
    model: RuleModel,
    target: str | None,
    options: ReadOptions,
    *also: str | None,
    weight: str | None = None,
) -> tuple[Table, Any, pd.Series | None]:
    """A labelled file, read by a model's kinds. Only the model's columns and those in ``also`` are read.

    Without a ``weight``, the rows are weighted by the column that the model was, if the file has it.
    """
    target = target or model.target
    wanted = weight or model.history.weight_column
    table = model_columns(path, model, target, options, [*model.column, *also], wanted)
    weight = weight or (table.index.get(wanted) if wanted else None)
    keep = {found for name in filter(None, [*model.column, *also]) if (found := table.index.get(name))}
    with naming(path):
        return split(table, [target, *model.outcome.columns[1:]], weight, keep=keep)
