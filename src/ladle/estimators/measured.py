"""``RuleRegressor`` and ``RuleSurvival``: the default learner, for numbers, counts, amounts and times to an event."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, cast

import numpy as np
from sklearn.base import RegressorMixin

from ladle.arrays import Array
from ladle.errors import LadleError, SettingError, check_choice, setting
from ladle.estimators.rule_estimator import RuleEstimator
from ladle.outcomes.outcome import Outcome, outcome_kinds
from ladle.outcomes.time import Time
from ladle.outcomes.time_figures import concordance
from ladle.outcomes.units import Units
from ladle.table.labels import read_weights


@dataclass(eq=False, repr=False)
class _Measured(RuleEstimator):
    _: KW_ONLY
    slopes: bool = True
    max_rules: int | None = None
    max_conditions: int | None = None
    min_rows: int | None = None
    kinds: Any = None
    forbid: Any = None
    group: Any = None
    monotone: Any = None
    rules: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False


@dataclass(eq=False, repr=False)
class RuleRegressor(RegressorMixin, _Measured):
    """Rules that add up to a number, or multiply to an expected count or amount.

    Parameters
    ----------
    loss : {"squared", "poisson", "tweedie"}
        With "squared", rules add points in the outcome's own unit. With "poisson", for a count, and "tweedie", for an
        amount such as a price or a claim, they give factors.
    exposure : str or None
        With factors, a column of ``X`` such as the years at risk. Rules then give a rate, and ``predict`` multiplies
        it by that column.
    slopes, max_rules, max_conditions, min_rows, kinds, forbid, group, monotone, rules, n_jobs, random_state, verbose
        As for ``LADClassifier``. A rule to keep needs no conclusion: "carat >= 1".

    Examples
    --------
    >>> X, y = {"area": range(100)}, [200] * 50 + [300] * 50
    >>> RuleRegressor().fit(X, y).predict({"area": 80}).round(-1).tolist()
    [300.0]
    """

    loss: str = "squared"
    exposure: Any = field(default=None, kw_only=True)

    @property
    def outcome_kind(self) -> type[Outcome]:
        kinds = {kind.estimator[1].get("loss"): kind for kind in outcome_kinds().values()}
        check_choice("loss", self.loss, sorted(filter(None, kinds)))
        if self.exposure is not None and "exposure" not in kinds[self.loss].options:
            losses = f"{setting('loss', 'poisson')} or {setting('loss', 'tweedie')}"
            raise SettingError(f"{setting('exposure')} needs {losses}.")
        return kinds[self.loss]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.outcome_kind.least >= 0
        return tags


@dataclass(eq=False, repr=False)
class RuleSurvival(_Measured):
    """Rules for the time to an event: Cox's model, in which 10 points double the hazard.

    ``y`` is a frame of the time, the event and, with late entry, the start; or scikit-survival's structured array. The
    model keeps their names. ``predict`` gives the points: higher means sooner.

    Parameters
    ----------
    pos_label : value or None
        The value that marks the event. None takes 1, True or "yes". With over two values, 0 is censored and the rest
        are rival events.
    horizons : list of numbers or None
        The times by which the card, the exports and the validation give the risk, in the unit of ``y``.
    max_points : int or None
        Gives a pocket card, as for ``LADClassifier``.
    slopes, max_rules, max_conditions, min_rows, kinds, forbid, group, monotone, rules, n_jobs, random_state, verbose
        As for ``LADClassifier``. A rule to keep needs no conclusion: "age >= 60".

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"grade": ["high", "low"] * 30})
    >>> y = pd.DataFrame({"time": [n * (1 + n % 2 * 4) for n in range(60)], "event": True})
    >>> soon, late = RuleSurvival().fit(X, y).predict_survival(X[:2], [40])[:, 0]
    >>> bool(soon < 0.5 < late)
    True
    """

    _: KW_ONLY
    pos_label: Any = None
    horizons: Any = None
    max_points: int | None = None

    outcome_kind = Time

    def predict_survival(self, X: Any, times: Any) -> Array:
        """The chance of being free of the event, in shape (rows, times). It is NaN past the training follow-up."""
        return self._model.predict_survival(X, times)

    def predict_median(self, X: Any) -> Array:
        """The time by which each row has an even chance of the event; ``inf`` if that is past the follow-up."""
        return self._model.predict_median(X)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Array:
        """A function of time for each row or, with ``return_array``, its values at ``unique_times_``."""
        return self._curves(X, return_array, is_hazard=False)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Array:
        """Like ``predict_survival_function``, for the cumulative hazard."""
        return self._curves(X, return_array, is_hazard=True)

    def _curves(self, X: Any, return_array: bool, is_hazard: bool) -> Array:
        curves = cast(Time, self._model.outcome).curves(self.predict(X), is_hazard)
        return np.array([curve.y for curve in curves] if return_array else curves)

    @property
    def unique_times_(self) -> Array:
        """The round times at which the model keeps its baseline hazard."""
        return cast(Time, self._model.outcome).curves(np.zeros(1))[0].x

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance, in which a pair of rows counts as the product of their weights."""
        points = self.predict(X)
        units = Units.of(len(points), read_weights(sample_weight, len(points)))
        value, _ = concordance(self.model_.outcome.reread(y, len(points)).actual, points, units.weight)
        if np.isnan(value):
            raise LadleError("Concordance needs an event before the end of another row's follow-up.")
        return value
