"""The scikit-learn face of the stages whose output is a list of conditions."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.binarizer import Binarizer
from ladle.context.building import build_context
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.errors import warn
from ladle.estimators.base import TableEstimator
from ladle.lad.support import SupportSet
from ladle.rules.evaluator import Evaluator
from ladle.rules.rule import Rule
from ladle.table.table import checked_table
from ladle.training import Training, prepare


class ConditionTransformer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fits binary features and outputs them as 0 and 1, named by their conditions."""

    def _encode(self, training: Training) -> Context:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose conditions for the table ``X``, given its classes ``y`` and any ``sample_weight``. Returns itself."""
        table = checked_table(X)
        labels = y if self.needs_labels else np.zeros(len(table), int)
        training = prepare(table, labels, sample_weight, kinds=self.kinds, is_to_learn=self.needs_labels)
        context = self._encode(training)
        self._record_columns(training, context.audit)
        features = sorted(context.features, key=lambda feature: table.positions[feature.column.name])
        self.conditions_ = [feature.condition(true) for feature in features for true, _ in feature.splits()]
        self.columns_ = {feature.column.name: feature.column for feature in features}
        return self

    def transform(self, X: Any) -> Array:
        """An array with a column for each of ``conditions_``, which is 1 where a row of ``X`` meets it."""
        check_is_fitted(self)
        evaluator = Evaluator([Rule((condition,)) for condition in self.conditions_], self.columns_)
        table = self._align(X, self.columns_)
        return evaluator.matrix(evaluator.read(table), len(table)).astype(np.uint8)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The text of each output column's condition. ``input_features`` gives the names of the input's columns."""
        given = super().get_feature_names_out(input_features)  # the input's names, checked
        renamed = dict(zip(self._input_names, map(str, given), strict=True))
        return np.array([str(replace(c, column=renamed[c.column])) for c in self.conditions_], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_labels
        tags.transformer_tags.preserves_dtype = []
        return tags


@dataclass(eq=False, repr=False)
class CutpointBinarizer(Binarizer, ConditionTransformer):
    """Turn a raw table into LAD's binary features, such as ``age >= 60`` and ``sex = male``.

    Parameters
    ----------
    method : {"quantile", "width", "boundaries", "merged"}
        Cut numbers at quantiles, at equal widths, at every boundary between classes, or at the
        boundaries left after merging those that lose the least information.
    n_cuts : int or None
        The most cuts in a column; "boundaries" ignores it. None gives 16, and up to 100 on a large table. With
        "quantile" those are round numbers, with more in the outermost bins, and the default learner may refine them.
    ranks : {"threshold", "equality"}
        Whether ordinal columns are compared by order or as categories.
    flag_missing : bool
        Whether a column with gaps also gives the feature ``is missing``.
    fragment_size : int
        The most atoms, nodes or items in a fragment of a molecule, graph or sequence.
    max_fragments : int
        How many of a column's commonest fragments are kept.
    kinds : dict or None
        Column kinds, as for ``LADClassifier``, whose own take their place when this is its stage.

    Attributes
    ----------
    conditions_ : list of Condition
        One for each output column, which is 1 where it holds and otherwise 0.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, 40, 60, 70]})
    >>> binarizer = CutpointBinarizer("boundaries").fit(X, ["well", "well", "ill", "ill"])
    >>> binarizer.get_feature_names_out().tolist()
    ['age >= 50']
    >>> binarizer.transform(X).tolist()
    [[0], [0], [1], [1]]
    """

    _: KW_ONLY
    kinds: Any = None

    def unused(self) -> dict[str, bool]:
        return {"n_cuts": self.method == "boundaries", "kinds": True}

    def _encode(self, training: Training) -> Context:
        return build_context(training, self)


@dataclass(eq=False, repr=False)
class SupportSetSelector(SupportSet, ConditionTransformer):
    """Keep few binary features, such that rows of different classes still differ in ``separation`` of them.

    A pair that all the features cannot separate that well asks only for what it can have. A missing
    cell separates nothing.

    Parameters
    ----------
    method : {"greedy", "exact", "importance"}
        "exact" proves a smallest set. "importance" takes features in order of how often maximum
        patterns use them.
    separation : int
        The g of Kuzmich et al. (2022, 2.2).
    n_features : int or None
        With "importance", keep just this many of the most used, whether or not they separate.
    time_limit : float
        Seconds for "exact". Past it the best set found is kept, with a note that it is not proved.
    binarizer, kinds
        How raw columns become binary features. As a stage of ``LADClassifier`` its own are used.

    Attributes
    ----------
    conditions_ : list of Condition
        One for each output column.
    inseparable_pairs_ : int or None
        Pairs of distinct rows that cannot be separated as asked. None with ``n_features``.
    optimal_ : bool
        Whether the set is proved smallest.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"fever": [0, 0, 1, 1], "cough": [0, 1, 0, 1], "rash": [1, 0, 0, 0]})
    >>> SupportSetSelector().fit(X, X.fever & X.cough).get_feature_names_out().tolist()
    ['fever >= 1', 'cough >= 1']
    """

    _: KW_ONLY
    binarizer: Any = None
    kinds: Any = None
    needs_labels = True

    def unused(self) -> dict[str, bool]:
        return {"time_limit": self.method != "exact", "binarizer": True, "kinds": True}

    def _encode(self, training: Training) -> Context:
        config, context = FitConfig(), build_context(training, self.binarizer or Binarizer())
        narrowed, self.inseparable_pairs_, self.optimal_ = self.choose(context, config)
        for note in config.notes:
            warn(note)
        return narrowed
