"""``LADClassifier``: a raw table in, readable rules out."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from ladle.arrays import Array
from ladle.errors import Note, SettingError, check_choice, check_number, excerpt, setting
from ladle.estimators.fitting import Learner
from ladle.estimators.majority import learn_majority
from ladle.estimators.rule_estimator import RuleEstimator
from ladle.estimators.stages import Stages
from ladle.explain.answers import withheld
from ladle.model.model import RuleModel
from ladle.outcomes.classes import Classes
from ladle.table.audit import Audit
from ladle.table.labels import positive_class
from ladle.training import Training


@dataclass(eq=False, repr=False)
class LADClassifier(ClassifierMixin, RuleEstimator):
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
    ensemble : "balanced" or None
        For a rare class: fit a member on each balanced part of the table, and take their majority.
    max_members : int
        With more parts than this, some rows of the commoner classes go unused.
    ordered : bool or None
        Whether over two classes share one score, with a threshold between each pair. None says so if ``y`` is an
        ordered category and the default learner is used. True takes numbers in their own order.
    slopes : bool
        Whether the default learner may write a smooth effect as one line: "each 5 of age from 40 to 80".
    max_rules, max_conditions : int or None
        Hard limits on the model, or each member, and on each rule. None lets the learner decide.
    max_points : int or None
        Gives a pocket card: no line has more points than this, all are for risk factors, and the total starts at 0. It
        needs two classes or ordered ones, and has 7 lines unless ``max_rules`` says otherwise.
    min_rows : int or None
        The fewest people that a rule covers. None means 5, or fewer under 100 rows. A lower number
        also lets the model name a category that so few people share.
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
    group : str, False or None
        A column that says whose row each is. No rule uses it, evidence is counted in its people, and their rows
        stay in one fold. None looks for such a column; the audit says what it found. False does not look.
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

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80), "smoker": ["yes", "no"] * 30})
    >>> y = ["sick" if age >= 60 else "well" for age in X.age]
    >>> clf = LADClassifier(pos_label="sick").fit(X, y)
    >>> clf.predict({"age": 71, "smoker": "no"}).tolist()
    ['sick']
    """

    _: KW_ONLY
    columns: Any = None
    binarizer: Any = None
    support: Any = None
    patterns: Any = "residual"
    select: Any = "auto"
    vote: str = "fitted"
    ensemble: str | None = None
    max_members: int = 50
    ordered: bool | None = None
    slopes: bool = True
    max_rules: int | None = None
    max_conditions: int | None = None
    max_points: int | None = None
    min_rows: int | None = None
    kinds: Any = None
    pos_label: Any = None
    class_weight: Any = None
    min_sensitivity: float | None = None
    forbid: Any = None
    group: Any = None
    monotone: Any = None
    rules: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False

    outcome_kind = Classes

    @property
    def outcome_options(self) -> dict[str, Any]:
        check_choice("ordered", self.ordered, (None, True, False))
        stages = self.stages()
        can_order = stages.vote == "fitted" and not (stages.generator or stages.select or self.ensemble)
        if self.ordered and not can_order:
            raise SettingError(f"{setting('ordered', True)} needs the default learner, and no ensemble.")
        return {"ordered": self.ordered if can_order else False}

    def _can_refit(self, model: RuleModel) -> bool:
        return bool(model.classes)

    def stages(self) -> Stages:
        return Stages.of(self)

    def training_of(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        check_number("min_sensitivity", self.min_sensitivity, 0.001, 1, optional=True)
        check_choice("ensemble", self.ensemble, (None, "balanced"))
        check_number("max_members", self.max_members, 1, whole=True)
        training = super().training_of(X, y, sample_weight, groups)
        outcome, notes = training.outcome, training.notes
        names, pos_label = [*map(excerpt, outcome.classes)], setting("pos_label")
        positive, guessed = positive_class(outcome.classes, training.totals, self.pos_label)
        for name in ("monotone", "min_sensitivity"):
            if getattr(self, name) and len(names) != 2 and (name != "monotone" or outcome.n_outputs > 1):
                raise SettingError(f"{setting(name)} needs two classes, and there are {len(names)}.")
            if getattr(self, name) and guessed:
                raise SettingError(
                    f"{setting(name)} needs {pos_label}: say which of {' and '.join(names)} is at stake."
                )
        stages = self.stages()
        if self.max_points and (outcome.n_outputs > 1 or self.ensemble or stages.generator or stages.select):
            raise SettingError(
                f"{setting('max_points')} needs the default learner, and two classes or {setting('ordered', True)}."
            )
        if self.max_points and self.min_sensitivity:
            raise SettingError(
                f"A pocket card has too few totals for {setting('min_sensitivity')}. Choose one of the cuts that "
                f"validation lists, with {setting('with_cut')}."
            )
        if guessed:
            said = f"The positive class is the rarer, {names[positive or 0]}; {pos_label} changes that."
            notes = (*notes, Note("positive class", said))
        self.classes_ = outcome.answers(np.arange(len(names)))
        return replace(training, notes=notes).with_outcome(positive=positive)

    def _learn(self, learner: Learner, training: Training) -> tuple[RuleModel, Audit]:
        if self.ensemble is None:
            return super()._learn(learner, training)
        return learn_majority(learner, training, self.max_members, self.class_weight)

    def predict(self, X: Any, *, abstain: bool = False) -> Array:
        """The class of each row of ``X``. With ``abstain``, a row that is ``model_.undecided`` gets None."""
        predicted = super().predict(X).astype(self.classes_.dtype, copy=False)
        return withheld(predicted, self.model_.undecided(X)) if abstain else predicted

    def predict_proba(self, X: Any) -> Array:
        """The chance of each of ``classes_`` for each row of ``X``, in shape (rows, classes)."""
        model = self._model
        return model.link.chances(model.checked_score(X, type(self).__name__))
