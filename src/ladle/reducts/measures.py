"""Rough-set measures of a labelled table (Al Daoud, 2015, sections II and III).

Each function takes the table, its labels and perhaps some ``columns``. Crisp measures take every column as
a category, a gap being a value of its own, and give booleans. With ``fuzzy=True`` numbers are compared by
Gaussian similarity, and the answers are degrees of membership.
"""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, check_number, setting
from ladle.limits import MAX_ROW_PAIRS
from ladle.parallel import SERIAL
from ladle.reducts.decision_table import DecisionTable, dissimilarity
from ladle.reducts.matrix import Matrix
from ladle.table.kinds import listed
from ladle.table.labels import find_label
from ladle.table.table import as_table
from ladle.training import prepare

Columns = Sequence[str] | None


def _table(X: Any, y: Any, columns: Columns, fuzzy: bool) -> tuple[DecisionTable, Array]:
    """The decision table of the given ``columns``, of any kind, or by default of all but ids and free text."""
    table = as_table(X)
    if columns is None:
        training = prepare(table, y)
    else:
        wanted = {table.index.require(name, "to measure") for name in listed(columns)}
        others = [name for name in table.names if name not in wanted]
        guessed = wanted & prepare(table, y, forbid=others).table.left_out.keys()
        training = prepare(table, y, forbid=others, kinds=dict.fromkeys(guessed, "category"))
    classes = training.outcome.answers(np.arange(len(training.totals)))
    return DecisionTable.of(training, fuzzy, SERIAL), classes


def _approximations(X: Any, y: Any, columns: Columns, fuzzy: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    table, classes = _table(X, y, columns, fuzzy)
    apart = dissimilarity(table.distances(np.ones(len(table.names), bool), own_too=True)).T[table.row_of]
    lower = np.column_stack([np.delete(apart, k, axis=1).min(axis=1) for k in range(len(classes))])
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(lower, index, classes), pd.DataFrame(1 - apart, index, classes)


def _regions(X: Any, y: Any, columns: Columns, fuzzy: bool, label: Any) -> tuple[pd.Series, pd.Series]:
    """The union of the lower approximations and of the upper, or those of one class."""
    lower, upper = _approximations(X, y, columns, fuzzy)
    some = slice(None) if label is None else [find_label(label, lower.columns.tolist(), "to approximate")]
    return lower.iloc[:, some].max(axis=1), upper.iloc[:, some].max(axis=1)


def _membership(degrees: Any, fuzzy: bool) -> Any:
    return degrees if fuzzy else degrees > 0.5


def lower_approximation(X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False) -> pd.DataFrame:
    """For each row and class: whether all rows like it are of that class."""
    return _membership(_approximations(X, y, columns, fuzzy)[0], fuzzy)


def upper_approximation(X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False) -> pd.DataFrame:
    """For each row and class: whether some row like it is of that class."""
    return _membership(_approximations(X, y, columns, fuzzy)[1], fuzzy)


def positive_region(
    X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False, label: Any = None
) -> pd.Series:
    """The rows that are certainly of some class, or of ``label``."""
    return _membership(_regions(X, y, columns, fuzzy, label)[0], fuzzy)


def negative_region(
    X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False, label: Any = None
) -> pd.Series:
    """The rows that are certainly not of ``label``. Without a label it is empty, since every row has a class."""
    return _membership(1 - _regions(X, y, columns, fuzzy, label)[1], fuzzy)


def boundary_region(
    X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False, label: Any = None
) -> pd.Series:
    """The rows that are possibly, but not certainly, of some class, or of ``label``."""
    lower, upper = _regions(X, y, columns, fuzzy, label)
    return _membership(upper - lower, fuzzy)


def approximation_accuracy(X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False) -> float:
    """The size of the lower approximations over that of the upper."""
    lower, upper = _approximations(X, y, columns, fuzzy)
    return float(lower.to_numpy().sum() / upper.to_numpy().sum())


def dependency(X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False) -> float:
    """The share of rows in the positive region."""
    table, _ = _table(X, y, columns, fuzzy)
    return table.dependency(np.ones(len(table.names), bool))


def discernibility_matrix(
    X: Any,
    y: Any,
    columns: Columns = None,
    *,
    fuzzy: bool = False,
    tolerance: float = 0.05,
    max_entries: int = 20_000,
) -> list[frozenset[str]]:
    """The minimal entries, smallest first. A reduct has a column of each, and none to spare."""
    check_number("tolerance", tolerance, 0, 1)
    table, _ = _table(X, y, columns, fuzzy)
    if table.y.searchsorted(table.y).sum() > MAX_ROW_PAIRS:
        raise LadleError(
            f"The whole matrix compares all pairs of rows, and these are over the limit of {MAX_ROW_PAIRS:,}. "
            "ReductSelector does not need it whole."
        )
    matrix = Matrix(table, fuzzy, tolerance, max_entries, all_pairs=True)
    if not matrix.is_whole:
        limit = setting("max_entries", int(max_entries))
        raise LadleError(f"The matrix outgrew {limit}. ReductSelector does not need it whole.")
    return [frozenset(compress(table.names, entry)) for entry in matrix.holders.T]


def core(
    X: Any, y: Any, columns: Columns = None, *, fuzzy: bool = False, tolerance: float = 0.05
) -> list[str]:
    """The columns that are in every reduct."""
    check_number("tolerance", tolerance, 0, 1)
    table, _ = _table(X, y, columns, fuzzy)
    in_core = Matrix(table, fuzzy, tolerance, max_entries=1000).core_among(np.ones(len(table.names), bool))
    return list(compress(table.names, in_core))
