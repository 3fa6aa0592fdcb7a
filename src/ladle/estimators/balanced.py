"""``BalancedEnsembleClassifier``: the ensemble for a rare class of Kuzmich (2016), around a ``LADClassifier``."""

from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.estimators.base import TableEstimator
from ladle.estimators.classifier import LADClassifier
from ladle.explain.explanation import Explanation
from ladle.table.table import Table


@dataclass(eq=False, repr=False)
class BalancedEnsembleClassifier(ClassifierMixin, TableEstimator):
    """Split each commoner class into parts as large as the rarest, and fit on each part with all the rare rows.

    It fits ``estimator`` with ``ensemble="balanced"``. The majority of members decides, and their mean probability
    breaks a tie. ``predict_proba`` is (votes + mean probability) / (members + 1): it ranks rows, and is not
    calibrated.

    Parameters
    ----------
    estimator : LADClassifier or None
    max_members : int
        With more parts than this, some rows of the commoner classes go unused.
    n_jobs, random_state, verbose
        As for ``LADClassifier``. They take the place of the estimator's own.

    Attributes
    ----------
    model_ : RuleModel
        The whole ensemble, which saves, prints and exports like any model.
    estimators_ : list of LADClassifier
        Each has one member as its ``model_``.
    audit_ : Audit

    Examples
    --------
    >>> X, y = [[age] for age in range(60)], ["well"] * 45 + ["sick"] * 15
    >>> ensemble = BalancedEnsembleClassifier().fit(X, y)
    >>> ensemble.explain([[55]])[0].votes
    {'sick': 3, 'well': 0}
    """

    estimator: Any = None
    _: KW_ONLY
    max_members: int = 50
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False

    def unwrapped(self) -> LADClassifier:
        """The ``LADClassifier`` that gives the same model."""
        if self.estimator is not None and not isinstance(self.estimator, LADClassifier):
            raise LadleError("estimator must be a LADClassifier, or None.")
        own = {name: value for name, value in self.get_params(deep=False).items() if name != "estimator"}
        inner: LADClassifier = clone(self.estimator or LADClassifier()).set_params(ensemble="balanced", **own)
        return inner

    def type_table(self, X: Any) -> Table:
        return self.unwrapped().type_table(X)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members on the table ``X`` and its classes ``y``, and return the estimator."""
        self.estimator_ = self.unwrapped().fit(X, y, sample_weight)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(
            (name, value) for name, value in vars(self.estimator_).items() if name.endswith("_")
        )
        self.estimators_ = []
        for model in self.estimator_.model_.member_models:
            self.estimators_.append(copy(self.estimator_).set_params(ensemble=None))
            self.estimators_[-1].model_ = model
        return self

    @property
    def _fitted(self) -> LADClassifier:
        check_is_fitted(self)
        return self.estimator_

    def predict(self, X: Any, *, abstain: bool = False) -> Array:
        """The class of each row of ``X``. With ``abstain``, a row that is ``model_.undecided`` gets None."""
        return self._fitted.predict(X, abstain=abstain)

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the vote for each row of ``X``, in shape (rows, classes)."""
        return self._fitted.predict_proba(X)

    def explain(self, X: Any) -> list[Explanation]:
        """For each row, the ``votes`` and each of the ``members``' own explanation."""
        return self._fitted.explain(X)
