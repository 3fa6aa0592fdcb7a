"""What Ladle's estimators share on top of scikit-learn's base class."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ladle.errors import Note, SettingError, setting, warn
from ladle.table.align import align
from ladle.table.audit import Audit
from ladle.table.column import GUESSED
from ladle.table.kinds import listed, typed
from ladle.table.table import Table, checked_table
from ladle.training import Training


class TableEstimator(BaseEstimator):
    """An estimator of raw tables: gaps and text are welcome, and columns match by name."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _record_columns(self, training: Training, audit: Audit | None = None) -> None:
        table = training.table
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.named:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        told = table.people.column if table.people and table.people.note else None  # it has a note of its own
        if guessed := [f"{n!r} ({why})" for n, why in table.left_out.items() if why in GUESSED and n != told]:
            advice = f"To use such a column, give its kind in {setting('kinds')}."
            warn(Note("left out", f"Left out {', '.join(guessed)}. {advice}"))
        notes = [n for n in (audit or training).notes if n.kind not in ("file", "positive class", "suspect")]
        for note in (*notes, *(audit.suspicions if audit else ())):
            warn(note)

    def type_table(self, X: Any) -> Table:
        """``X`` with its columns' kinds settled. ``fit`` takes it, or any of its rows, without settling them again."""
        return typed(checked_table(X), self.kinds, self._forbidden)

    @property
    def _forbidden(self) -> list[Any]:
        """The columns that no rule may use."""
        forbid, group, exposure = (getattr(self, name, None) for name in ("forbid", "group", "exposure"))
        return [*listed(forbid), *listed(None if group is False else group), *listed(exposure)]

    @property
    def _input_names(self) -> list[str]:
        check_is_fitted(self, "n_features_in_")
        named = getattr(self, "feature_names_in_", None)
        return [f"x{i}" for i in range(self.n_features_in_)] if named is None else list(named)

    def _align(self, X: Any, needed: Any) -> Table:
        return align(X, self._input_names, hasattr(self, "feature_names_in_"), needed, type(self).__name__)


def draw_seed(random_state: Any) -> int:
    """One seed for a whole fit; each task derives its own from it."""
    try:
        return int(check_random_state(random_state).randint(2**31))
    except ValueError as error:
        raise SettingError(
            f"{setting('random_state')} must be None, a RandomState, or a whole number below 2**32."
        ) from error
