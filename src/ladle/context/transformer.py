"""The scikit-learn face of the stages whose output is a list of conditions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.context import Context, build_context
from ladle.context.estimator import TableEstimator
from ladle.context.training import Training, checked_table, prepare
from ladle.errors import LadleError
from ladle.rules.evaluator import Evaluator
from ladle.rules.rule import Rule

if TYPE_CHECKING:
    from ladle.context.binarizer import CutpointBinarizer


class ConditionTransformer(TransformerMixin, TableEstimator):
    """Fits binary features and outputs them as 0 and 1, named by their conditions."""

    @property
    def needs_labels(self) -> bool:
        return True

    def _binarizer(self, training: Training) -> "CutpointBinarizer":
        raise NotImplementedError

    def _narrow(self, context: Context) -> Context:
        return context

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        table = checked_table(X)
        labels = y if self.needs_labels else np.zeros(len(table), int)
        training = prepare(table, labels, sample_weight, kinds=self.kinds, min_classes=1 + self.needs_labels)
        context = self._narrow(build_context(training, self._binarizer(training)))
        self._record_columns(training, context.audit)
        features = sorted(context.features, key=lambda feature: table.positions[feature.column.name])
        self.conditions_ = [feature.condition(true) for feature in features for true, _ in feature.splits()]
        self.columns_ = {feature.column.name: feature.column for feature in features}
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        evaluator = Evaluator([Rule((condition,), 0) for condition in self.conditions_], self.columns_)
        table = self._align(X, self.columns_)
        return evaluator.matrix(evaluator.read(table), len(table)).astype(np.uint8)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = self._input_names
        given = names if input_features is None else [str(name) for name in input_features]
        if len(given) != len(names):
            raise LadleError(
                f"input_features should have length equal to the {len(names)} features seen in fit."
            )
        if hasattr(self, "feature_names_in_") and given != names:
            raise LadleError("input_features is not equal to feature_names_in_.")
        renamed = dict(zip(names, given, strict=True))
        return np.array([str(replace(c, column=renamed[c.column])) for c in self.conditions_], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.needs_labels
        tags.transformer_tags.preserves_dtype = []
        return tags
