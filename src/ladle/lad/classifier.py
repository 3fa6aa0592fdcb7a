"""``LADClassifier``: a raw table in, readable rules out."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.estimator import TableEstimator
from ladle.context.training import prepare
from ladle.lad.fitting import fit_model
from ladle.lad.refitting import refit_model
from ladle.rules.explain import Explanation
from ladle.rules.model import RuleModel
from ladle.table.kinds import listed


class LADClassifier(ClassifierMixin, TableEstimator):
    """Learn readable rules from a raw table, by Logical Analysis of Data.

    Each stage of LAD is a parameter that takes a name or an object. Given the object, a grid search
    reaches its settings, as in ``patterns__beam_width``.

    Parameters
    ----------
    columns : selector or None
        Picks among the raw columns first, for example ``ReductSelector()``.
    binarizer : CutpointBinarizer or None
        None leaves the choice to the pattern generator.
    support : SupportSetSelector or None
        Picks among the binary features.
    patterns : {"residual", "maximum", "pareto", "enumerated", "sequential"} or generator
    select : {"auto", "informative", "cover"}, selection or None
        "auto" picks by gain under the fitted vote, and otherwise by informativeness. None keeps all.
    vote : {"fitted", "simple", "weighted", "first"}
        Whole points fitted together, the papers' two votes, or a decision list.
    max_rules, max_conditions : int or None
        Hard limits on the model and on each rule. None lets the learner decide.
    min_rows : int or None
        The fewest training rows that a rule covers. None means 5, or fewer under 100 rows.
    kinds : dict or None
        Overrides a column's kind: "number", "category", "ordinal" (or its values, lowest first),
        "date", "molecule", "graph" or "sequence". It also brings back a column taken for an id.
    pos_label : label or None
        The class of interest. None means the second of 0/1, -1/1, False/True or no/yes, else the rarer.
    class_weight : dict, "balanced" or None
    min_sensitivity : float or None
        Moves the decision cut until this share of positive rows is found, judged out of fold.
    forbid : list of str or None
        Columns that no rule may use.
    group : str or None
        A column that says whose row each is. No rule uses it, and its rows stay in one fold wherever this
        model is cross-validated. None uses an id column that repeats, if there is one.
    monotone : dict or None
        "+" or "-" for a column: the way that the positive class's chance may move as it rises.
    rules : list of str or None
        Rules to keep and build around, such as "age >= 60 -> die".
    n_jobs : int or None
        Threads. The model does not depend on it.
    random_state : int, RandomState or None
    verbose : bool
        Show a progress bar on long fits.

    Attributes
    ----------
    model_ : RuleModel
    audit_ : Audit
        Each column's kind and gaps, what was left out and why, and what looks wrong with the table.
    classes_, n_features_in_, feature_names_in_
        As usual in scikit-learn.
    """

    def __init__(
        self,
        *,
        columns: Any = None,
        binarizer: Any = None,
        support: Any = None,
        patterns: Any = "residual",
        select: Any = "auto",
        vote: str = "fitted",
        max_rules: int | None = None,
        max_conditions: int | None = None,
        min_rows: int | None = None,
        kinds: Any = None,
        pos_label: Any = None,
        class_weight: Any = None,
        min_sensitivity: float | None = None,
        forbid: Any = None,
        group: Any = None,
        monotone: Any = None,
        rules: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.columns = columns
        self.binarizer = binarizer
        self.support = support
        self.patterns = patterns
        self.select = select
        self.vote = vote
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.min_rows = min_rows
        self.kinds = kinds
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.min_sensitivity = min_sensitivity
        self.forbid = forbid
        self.group = group
        self.monotone = monotone
        self.rules = rules
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Whole sample weights are row counts; others are rescaled to a mean of 1."""
        training = prepare(
            X,
            y,
            sample_weight,
            kinds=self.kinds,
            class_weight=self.class_weight,
            forbid=[*listed(self.forbid), *listed(self.group)],
        )
        self.model_, audit, remarks = fit_model(self, training)
        self.audit_ = replace(audit, notes=(*audit.notes, *remarks))
        self.classes_ = training.labels.classes
        self._record_columns(training, audit)
        return self

    def refit(
        self, X: Any, y: Any, sample_weight: Any = None, *, model: RuleModel | None = None
    ) -> RuleModel:
        """A new model with the rules of ``model`` (by default ``model_``) and points fitted to these rows.

        Every rule keeps at least a point. This estimator's ``class_weight``, ``min_sensitivity`` and
        ``group`` apply where it has them, and otherwise the model's. It is itself left unchanged.
        """
        if model is None:
            check_is_fitted(self)
        return refit_model(self, model or self.model_, X, y, sample_weight)

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.scores(X, type(self).__name__)

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return np.asarray(self.classes_[self.model_.tally.winners(scores)])

    def predict_proba(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.model_.tally.probabilities(scores)

    def explain(self, X: Any) -> list[Explanation]:
        """For each row: the rules for and against, the sum, the nearest misses and the unknown cells."""
        check_is_fitted(self)
        return self.model_.explain(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")
