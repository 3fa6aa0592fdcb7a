"""What keeping only a reduct's columns costs, and the shorter lists that do nearly as well."""

import warnings
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from ladle.assess.evaluate import evaluate
from ladle.errors import LadleError, LadleWarning
from ladle.estimators.classifier import LADClassifier
from ladle.estimators.reduct import ReductSelector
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
    """A fitted selector, the ``accuracy`` with and without its reduct, and shorter ``lists`` of columns.

    An accuracy is the default learner's, with the columns chosen afresh in each fold. ``notes`` say why it is missing.
    """

    selector: Any
    accuracy: dict[str, Estimate]
    lists: list[ShortList]
    notes: list[str]

    @classmethod
    def of(cls, selector: Any, X: Any, y: Any, cv: int, groups: Any = None) -> "Reducts":
        def accuracy(columns: Any) -> Estimate:
            learner = LADClassifier(columns=columns, kinds=selector.kinds)
            return evaluate(learner, X, y, cv=cv, groups=groups, **running(selector)).metrics["accuracy"]

        selector.fit(X, y)
        try:
            figures = {"reduct": accuracy(selector), "all columns": accuracy(None)} if cv else {}
            notes = []
        except LadleError as error:
            figures, notes = {}, [f"Not cross-validated. {error}"]
        lists, columns = [], tuple[str, ...]()
        with warnings.catch_warnings(action="ignore", category=LadleWarning):  # the selector has given them
            for size in range(1, min(len(selector.reduct_), LONGEST_LIST + 1)):
                short = clone(selector).set_params(max_columns=size, verbose=False).fit(X, y)
                columns = tuple(dict.fromkeys([*columns, *short.reduct_]))
                lists.append(ShortList(columns, short.dependency_, accuracy(short) if figures else None))
        return cls(selector, figures, lists, notes)

    @classmethod
    def for_model(cls, model: RuleModel, table: Table, y: Any, cv: int) -> "Reducts":
        """Of the columns that a model was free to use, with each of its people kept in one fold."""
        if not model.classes:
            raise LadleError("Reducts need an outcome of classes.")
        group = model.history.group
        kinds = {name: kind for name, kind in model.kinds.items() if name != group}
        groups = table[table.index.require(group, "to group by")] if group else None
        return cls.of(ReductSelector(kinds=kinds), model.align_present(table, kinds), y, cv, groups)

    @property
    def adequate(self) -> ShortList | None:
        """The shortest list within a standard error of the accuracy with all columns, if there is one."""
        if not self.accuracy:
            return None
        # The best list is not the mark, since the best of many figures is partly luck.
        full = self.accuracy["all columns"]
        enough = full.value - (full.high - full.low) / 4  # a 95% interval spans about four standard errors
        adequate = (short for short in self.lists if short.accuracy and short.accuracy.value >= enough)
        return next(adequate, None)
