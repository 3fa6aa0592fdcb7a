"""Reading a labelled file, to fit on or to test a model with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ladle.errors import LadleError, excerpt, setting
from ladle.files.labelled import noted, split
from ladle.files.large import table_of
from ladle.files.meaning import Reader
from ladle.files.read import opened
from ladle.files.source import ReadOptions, Source
from ladle.model.model import RuleModel
from ladle.outcomes import choosing
from ladle.outcomes.outcome import Outcome
from ladle.table.kinds import declared_kinds, listed, typed
from ladle.table.people import with_people
from ladle.table.table import Table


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
        given = {"exposure": self.exposure, "horizons": [*self.horizons]}
        return {name: value for name, value in given.items() if value}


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
        outcome, weight = _required(source, [target, *goal.columns], weight)
        target = outcome[0]
        ignored = {source.index.require(name, "to ignore") for name in ignore or ()}.difference([weight])
        if target in ignored:
            raise LadleError(f"Column {excerpt(target)} is the target, and cannot be ignored.")
        kinds = declared_kinds(estimator.kinds, source.index)
        # Ignored columns are read as they are written, since one of them may say whose row each is.
        as_text = dict.fromkeys(ignored if hasattr(estimator, "group") else (), "category")
        numbers = filter(None, [weight, target if kind and kind.is_measured else None])
        declared = {**kinds, **as_text, **dict.fromkeys(numbers, "number")}
        table = table_of(Reader(source, declared, ignore=() if as_text else ignored))
        table, y, weights = split(table, outcome, weight, declared.get(target))

        if target in kinds and not (kind and kind.is_measured):
            kind = choosing.named("classes", ())
        if kind is None:
            kind, note = choosing.guessed(y)
            table = noted(table, note) if note and is_general else table
        kinds = {name: own for name, own in kinds.items() if name in table.positions and name not in ignored}
        estimator = _for_outcome(estimator.set_params(kinds=kinds or None), kind)
        estimator.set_params(**goal.settings())
        read = kind.read(y, len(table), getattr(estimator, "pos_label", None))
        read = read.outcome.settled(read, table, getattr(estimator, "outcome_options", {}))
        if as_text:
            people = with_people(typed(table, kinds, ignored), read, estimator.group, kinds).people
            if people and people.column in ignored:
                # It stays in the table, where the fit will find it again and say why.
                estimator.set_params(forbid=[*listed(estimator.forbid), people.column])
                ignored.remove(people.column)
        return estimator, table.select(name for name in table.names if name not in ignored), y, weights


def _required(source: Source, outcome: Iterable[str], weight: str | None) -> tuple[list[str], str | None]:
    """The file's own names for the columns of the outcome, and for the column of weights."""
    outcome = [source.index.require(name, "for the outcome") for name in outcome]
    weight = None if weight is None else source.index.require(weight, "for the weights")
    if weight in outcome:
        raise LadleError(
            f"Column {excerpt(weight)} is the outcome, and cannot be {setting('sample_weight')}."
        )
    return outcome, weight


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
    source: Source, model: RuleModel, target: str, wanted: Iterable[str | None], weight: str | None = None
) -> Table:
    """Those of the ``wanted`` columns and of the outcome's further ones that a file has, read by a model's kinds."""
    kinds = {} if weight is None else {weight: "number"}
    if found := source.index.get(target):
        source.gap_marks[found].update(model.history.target_gaps)
        if not any(isinstance(label, bool) for label in model.classes):
            kinds[found] = "category" if any(isinstance(label, str) for label in model.classes) else "number"
    read = map(source.index.get, filter(None, [*wanted, weight, *model.outcome.columns[1:]]))
    columns = *model.needed.values(), *model.columns
    return table_of(Reader(source, kinds, columns, ignore={*source.names}.difference(read)))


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
    with opened(path, options) as source:
        weight = weight or (model.history.weight_column and source.index.get(model.history.weight_column))
        outcome, weight = _required(source, [target or model.target, *model.outcome.columns[1:]], weight)
        features = [*map(source.index.get, filter(None, [*model.column, *also]))]
        table = model_columns(source, model, outcome[0], [*features, outcome[0]], weight)
        return split(table, outcome, weight, keep=features)
