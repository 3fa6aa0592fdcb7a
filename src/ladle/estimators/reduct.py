"""``ReductSelector``: few columns that tell the classes apart as well as all of them do (Al Daoud, 2015)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.errors import Note, check_choice, check_number, setting, warn
from ladle.estimators.base import TableEstimator, draw_seed
from ladle.parallel import Workers
from ladle.reducts.decision_table import DecisionTable
from ladle.reducts.information import most_telling
from ladle.reducts.matrix import Matrix
from ladle.reducts.searches import Searches
from ladle.table.table import as_table
from ladle.training import prepare

METHODS = ("harmony", "quick", "entropy", "matrix", "vertical", "swarm", "exact")


@dataclass(eq=False, repr=False)
class ReductSelector(SelectorMixin, TableEstimator):
    """Select a reduct: columns that hit every entry of the discernibility matrix, with none to spare.

    Parameters
    ----------
    method : {"harmony", "quick", "entropy", "matrix", "vertical", "swarm", "exact"}
        The improved harmony search; QuickReduct by dependency or by entropy; greedy on the entries;
        vertical harmony search; a particle swarm; or a proved smallest reduct.
    fuzzy : bool
        Compare numbers, dates and ranks by Gaussian similarity. False takes every column as a category.
    tolerance : float
        How far a row's fuzzy lower approximation may fall. More gives shorter reducts.
    max_columns : int or None
        Keep an approximate reduct instead: this many columns, chosen in turn for what they tell of the class.
        ``method`` and ``tolerance`` then play no part, and ``core_`` is empty.
    memory_size, consider_rate, iterations, restarts
        Of the harmony search. ``consider_rate`` is its HMCR.
    stop_at_first : bool
        Stop at the first vector that hits every entry, as the paper does.
    time_limit : float
        Seconds for "exact". Past it the best reduct found is kept, and ``optimal_`` is False.
    max_entries : int
        The most entries gathered at a time. With more, those that a candidate misses are added.
    kinds, n_jobs, random_state, verbose
        As for ``LADClassifier``.

    Attributes
    ----------
    reduct_, core_ : list of str
        The chosen columns, and those that every reduct has.
    dependency_, full_dependency_ : float
        Of the class on the reduct, and on all columns.
    contradictions_ : ndarray
        The positions, among rows of positive weight, of those that nothing tells from another class's.
    left_out_ : dict
        Ids and free text, which would be perfect reducts.
    optimal_ : bool
        Whether the reduct is proved smallest.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 0, 0, 1]})
    >>> ReductSelector().fit(X, X.a ^ X.b).reduct_
    ['a', 'b']
    """

    method: str = "harmony"
    _: KW_ONLY
    fuzzy: bool = True
    tolerance: float = 0.05
    max_columns: int | None = None
    memory_size: int = 10
    consider_rate: float = 0.9
    iterations: int = 300
    restarts: int = 30
    stop_at_first: bool = False
    time_limit: float = 60.0
    max_entries: int = 5000
    kinds: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find a reduct of the table ``X``, given its classes ``y`` and any ``sample_weight``. Returns the selector."""
        check_choice("method", self.method, METHODS)
        for name, most in (("tolerance", 1), ("consider_rate", 1), ("time_limit", np.inf)):
            check_number(name, getattr(self, name), 0, most)
        for name in ("memory_size", "iterations", "restarts", "max_entries"):
            check_number(name, getattr(self, name), 1, 10**7, whole=True)
        check_number("max_columns", self.max_columns, 1, whole=True, optional=True)
        training = prepare(X, y, sample_weight, kinds=self.kinds)
        table = DecisionTable.of(training, self.fuzzy, Workers(self.n_jobs, self.verbose))
        names = np.array(table.names, object)
        if self.max_columns:
            chosen = np.isin(np.arange(len(names)), most_telling(table, int(self.max_columns)))
            core, self.optimal_ = set(), False
        else:
            matrix = Matrix(table, self.fuzzy, self.tolerance, self.max_entries)
            chosen, self.optimal_ = Searches(matrix, self, draw_seed(self.random_state)).run()
            core = set(names[matrix.core_among(chosen)])

        self._record_columns(training)
        reduct = set(names[chosen])
        self.reduct_ = [name for name in training.table.names if name in reduct]
        self.core_ = [name for name in self.reduct_ if name in core]
        self.dependency_ = table.dependency(chosen)
        self.full_dependency_ = table.dependency(np.ones_like(chosen))
        self.contradictions_ = np.flatnonzero(table.margins[table.row_of] == 0)
        self.left_out_ = dict(training.table.left_out)
        if count := len(self.contradictions_):
            warn(Note("data", f"{count:,} rows cannot be told from a row of another class by any column."))
        if self.method == "exact" and not (self.optimal_ or self.max_columns):
            stopped = f"The exact search stopped short, at its {setting('time_limit')}"
            warn(Note("search", f"{stopped}: the reduct is not proved smallest."))
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.array(self._input_names, object), self.reduct_)

    def transform(self, X: Any) -> Any:
        """The reduct's columns, as they are: a DataFrame for a table with names, and otherwise an array."""
        check_is_fitted(self)
        table = self._align(X, self.reduct_)
        positions = list(table.positions.values())
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, positions]
        if as_table(X).named:
            return table.to_frame()
        kept = np.asarray(X, object if isinstance(X, list | tuple) else None)[:, positions]
        return pd.DataFrame(kept).infer_objects().to_numpy() if kept.dtype == object else kept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
