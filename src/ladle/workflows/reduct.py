"""What keeping only a reduct's columns costs, and the shorter lists that do nearly as well."""

import warnings
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from ladle.assess.evaluate import evaluate
from ladle.errors import LadleError, LadleWarning
from ladle.estimators.classifier import LADClassifier
from ladle.model.model import RuleModel
from ladle.outcomes.estimates import Estimate
from ladle.table.table import Table
from ladle.workflows.fit import running

LONGEST_LIST = 8


@dataclass(frozen=True)
class ShortList:
    """An approximate reduct, in the order of choice. ``accuracy`` is of choosing as many columns in each fold."""

    columns: tuple[str, ...]
    dependency: float
    accuracy: Estimate | None


@dataclass(frozen=True)
class Reducts:
    """A fitted selector, with its ``accuracy_of_reduct`` and its ``short_lists``. ``notes`` say why any is missing."""

    selector: Any
    accuracy: dict[str, Estimate]
    lists: list[ShortList]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, selector: Any, X: Any, y: Any, cv: int, groups: Any = None) -> "Reducts":
        selector.fit(X, y)
        accuracy, notes = {}, []
        try:
            accuracy = accuracy_of_reduct(selector, X, y, cv, groups) if cv else {}
        except LadleError as error:
            notes.append(f"Not cross-validated. {error}")
        return cls(
            selector, accuracy, short_lists(selector, X, y, cv if accuracy else 0, groups), tuple(notes)
        )

    @classmethod
    def for_model(cls, model: RuleModel, table: Table, y: Any, cv: int) -> "Reducts":
        """Of the columns that a model was free to use, with each of its people kept in one fold."""
        from ladle import ReductSelector

        if not model.classes:
            raise LadleError("Reducts need an outcome of classes.")
        group = model.history.group
        kinds = {name: kind for name, kind in model.kinds.items() if name != group}
        groups = table[table.index.require(group, "to group by")] if group else None
        return cls.of(ReductSelector(kinds=kinds), model.align_present(table, kinds), y, cv, groups)

    @property
    def adequate(self) -> ShortList | None:
        return shortest_adequate(self.lists, self.accuracy)


def accuracy_of_reduct(selector: Any, X: Any, y: Any, cv: int, groups: Any = None) -> dict[str, Estimate]:
    """The default learner's cross-validated accuracy with and without the reduct, which is chosen in each fold."""
    choices = {"reduct": selector, "all columns": None}
    return {title: _accuracy(columns, selector, X, y, cv, groups) for title, columns in choices.items()}


def short_lists(selector: Any, X: Any, y: Any, cv: int, groups: Any = None) -> list[ShortList]:
    """An approximate reduct of each size below that of a fitted selector's. With ``cv=0`` they have no accuracy."""
    lists: list[ShortList] = []
    columns: tuple[str, ...] = ()
    for size in range(1, min(len(selector.reduct_), LONGEST_LIST + 1)):
        short = clone(selector).set_params(max_columns=size, verbose=False)
        with warnings.catch_warnings(action="ignore", category=LadleWarning):  # the selector has given them
            columns = tuple(dict.fromkeys([*columns, *short.fit(X, y).reduct_]))
            accuracy = _accuracy(short, selector, X, y, cv, groups) if cv else None
        lists.append(ShortList(columns, short.dependency_, accuracy))
    return lists


def shortest_adequate(lists: list[ShortList], accuracy: dict[str, Estimate]) -> ShortList | None:
    """The shortest list within a standard error of the accuracy with all columns, if there is one."""
    if not accuracy:
        return None
    # The best list is not the mark, since the best of many figures is partly luck.
    full = accuracy["all columns"]
    enough = full.value - (full.high - full.low) / 4  # a 95% interval spans about four standard errors
    return next((short for short in lists if short.accuracy and short.accuracy.value >= enough), None)


def _accuracy(columns: Any, selector: Any, X: Any, y: Any, cv: int, groups: Any) -> Estimate:
    learner = LADClassifier(columns=columns, kinds=selector.kinds)
    return evaluate(learner, X, y, cv=cv, groups=groups, **running(selector)).metrics["accuracy"]
