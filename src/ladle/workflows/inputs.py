"""Reading a labelled file, to fit on or to test a model with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ladle.errors import LadleError, excerpt, setting
from ladle.files.labelled import read_columns, split_labels, split_weights
from ladle.files.read import naming
from ladle.files.source import ReadOptions
from ladle.limits import MIN_PEOPLE
from ladle.model.model import RuleModel
from ladle.outcomes import choosing
from ladle.outcomes.outcome import Outcome, Target
from ladle.table.cells import spell
from ladle.table.column import Column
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
    as_weight = _weight_kind(weight, [target, *goal.columns])
    ignore = [name for name in ignore or () if name_key(name) not in map(name_key, as_weight)]
    kinds = estimator.kinds or {}

    if name_key(target) in map(name_key, ignore):
        raise LadleError(f"Column {excerpt(target)} is the target, and cannot be ignored.")
    kind = goal.kind()
    if kind and not kind.is_measured and hasattr(estimator, "outcome_kind"):
        estimator.set_params(**kind.estimator[1])
    # Ignored columns are read as they are written, since one of them may say whose row each is.
    as_text = dict.fromkeys(ignore if hasattr(estimator, "group") else (), "category")
    measured = {target: "number"} if kind and kind.is_measured else {}
    declared = {**kinds, **as_text, **measured, **as_weight}
    table = read_columns(path, options, declared, [] if as_text else ignore, target=target, weight=weight)
    own = next(
        (kind for name, kind in reversed(declared.items()) if name_key(name) == name_key(target)), None
    )
    _check_blanks(path, table, target, goal.columns)
    table, y, weights = split_weights(path, *split_labels(path, table, target, own), weight)
    if name_key(target) in map(name_key, kinds) and not measured:
        kind = choosing.named("classes", ())
    kind, note = (kind, None) if kind else choosing.guessed(y)
    note = note if hasattr(estimator, "outcome_kind") else None  # it offers outcomes that the others lack
    table, y = _with_columns(table, y, goal.columns)
    table = replace(table, file=replace(table.file, notes=(*table.file.notes, *filter(None, [note]))))
    estimator.set_params(kinds={name: kind for name, kind in kinds.items() if table.index.get(name)} or None)
    estimator = _for_outcome(estimator, kind).set_params(**goal.settings())
    with naming(path):
        read = kind.read(y, len(table), getattr(estimator, "pos_label", None))
        read = read.outcome.settled(read, table, getattr(estimator, "outcome_options", {}))
    if as_text:
        table = _without_ignored(
            table, read, estimator, {table.index.require(name, "to ignore") for name in ignore}
        )
    return estimator, table, y, weights


def _check_blanks(path: str, table: Table, target: str, further: Sequence[str]) -> None:
    """Rows without a time are left out. That is refused if it would take most of the rows of one state."""
    with naming(path):
        for name in further[:1]:
            is_blank = table[table.index.require(target, "for the outcome")].isna()
            lost = is_blank.groupby(table[table.index.require(name, "for the outcome")], observed=True).mean()
            if lost.max() > 0.5 and is_blank.sum() >= MIN_PEOPLE:
                raise LadleError(
                    f"Column {excerpt(target)} is blank in {lost.max():.0%} of the rows where {excerpt(name)} is "
                    f"{excerpt(spell(lost.idxmax()))}, first in row {is_blank.idxmax()}. Leaving them out would give "
                    "wrong chances. A row without the event needs the time at which it was last seen."
                )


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
    people = with_people(typed(table, kinds, ignored), target, estimator.group, kinds).people
    if people and people.column in ignored:
        # It stays in the table, where the fit will find it again and say why.
        estimator.set_params(forbid=[*listed(estimator.forbid), people.column])
        ignored = ignored - {people.column}
    estimator.set_params(kinds=kinds or None)
    return table.select(name for name in table.names if name not in ignored)


def model_columns(
    path: str,
    model: RuleModel,
    target: str | None,
    options: ReadOptions,
    wanted: Iterable[str | None],
    weight: str | None = None,
) -> Table:
    """The ``wanted`` columns that a file has, read by a model's kinds. A ``target``, if given, must be there."""
    is_text = any(isinstance(label, str) for label in model.classes)
    kinds = model.kinds | {
        name: column.kind for name, column in model.needed.items() if name not in model.kinds
    }
    if not any(isinstance(label, bool) for label in model.classes):
        kinds[target or model.target] = "category" if is_text else "number"
    kinds |= _weight_kind(weight, [target, *model.outcome.columns[1:]])
    only = [*filter(None, [*wanted, weight]), *model.outcome.columns[1:]]
    outcome = Column(target or model.target, None, gap_marks=model.history.target_gaps)
    return read_columns(
        path, options.with_gaps_of([*model.columns, outcome]), kinds, (), only, model.columns, target
    )


def with_model_labels(path: str, table: Table, model: RuleModel, target: str) -> tuple[Table, Any]:
    _check_blanks(path, table, target, model.outcome.columns[1:])
    return _with_columns(*split_labels(path, table, target), model.outcome.columns[1:])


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
    return split_weights(path, *with_model_labels(path, table, model, target), weight, keep)
