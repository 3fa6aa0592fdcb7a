"""``LADClassifier``: a raw table in, readable rules out."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.training import Training, prepare
from ladle.errors import Note, SettingError, check_number, excerpt, warn
from ladle.estimators import settings
from ladle.estimators.base import TableEstimator, draw_seed
from ladle.estimators.fitting import Learner
from ladle.estimators.refitting import ENCODING, INHERITED, refit_model
from ladle.estimators.stages import Stages
from ladle.estimators.threshold import choose_cut
from ladle.model.expert import check_direction, with_categories_of, with_directions
from ladle.model.explain import Explanation
from ladle.model.model import RuleModel
from ladle.model.parse import Parser
from ladle.model.rule import Rule
from ladle.model.ruleset import History
from ladle.parallel import Workers
from ladle.table.kinds import column_name, kinds_of, listed
from ladle.table.labels import positive_class
from ladle.table.table import Table


@dataclass(eq=False, repr=False)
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
    group : str or None
        A column that says whose row each is. No rule uses it, evidence is counted in its people, and their rows
        stay in one fold. None looks for such a column; the audit says what it found.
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

    _: KW_ONLY
    columns: Any = None
    binarizer: Any = None
    support: Any = None
    patterns: Any = "residual"
    select: Any = "auto"
    vote: str = "fitted"
    max_rules: int | None = None
    max_conditions: int | None = None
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

    # Under metadata routing, groups that are meant for a splitter must not stop a fit.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Whole sample weights are row counts; others are rescaled to a mean of 1.

        ``groups`` has each row's person, for a table that has no column to name as the ``group``.
        """
        stages = Stages.of(self)
        training = self._prepare(X, y, sample_weight, groups)
        given, config = self._given_rules(training), self.config(training)
        training = training.with_columns(with_categories_of(given, training.table.columns.values()))
        history = History(
            settings.record(self),
            weighted=training.weights is not None,
            class_weighted=bool(self.class_weight),
        )
        learner, cut = Learner(stages, config, given, history), None
        if self.min_sensitivity is not None:
            cut, note = choose_cut(learner, training, self.min_sensitivity, config)
            learner = replace(learner, history=replace(history, notes=(note,)))
        self.model_, audit = learner.learn(training, cut)
        idle = (rule for rule in self.model_.rules[: len(given)] if not rule.rows)
        notes = (Note("rule", f"The rule '{rule.premise}' covers no training row.") for rule in idle)
        self.audit_, self.classes_ = replace(audit, notes=(*audit.notes, *notes)), training.labels.classes
        self._record_columns(training, self.audit_)
        return self

    def _prepare(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        for limit in ("max_rules", "max_conditions", "min_rows"):
            check_number(limit, getattr(self, limit), 1, whole=True, optional=True)
        check_number("min_sensitivity", self.min_sensitivity, 0.001, 1, optional=True)
        forbid = [*listed(self.forbid), *listed(self.group)]
        training = prepare(
            X,
            y,
            sample_weight,
            kinds=self.kinds,
            class_weight=self.class_weight,
            forbid=forbid,
            group=self.group if groups is None else groups,
        )
        names, notes = [*map(excerpt, training.labels.classes)], training.notes
        positive, guessed = positive_class(training.labels.classes.tolist(), training.totals, self.pos_label)
        for name in ("monotone", "min_sensitivity"):
            if getattr(self, name) and len(names) != 2:
                raise SettingError(f"{name} needs two classes, and there are {len(names)}.")
            if getattr(self, name) and guessed:
                raise SettingError(f"{name} needs pos_label: say which of {' and '.join(names)} is at stake.")
        if guessed:
            said = f"The positive class is the rarer, {names[positive or 0]}; pos_label changes that."
            notes = (*notes, Note("positive class", said))
        training = training.with_columns(
            with_directions(self.monotone, list(training.table.columns.values()))
        )
        return replace(training.for_model(self.min_rows), notes=notes, positive=positive)

    def _given_rules(self, training: Training) -> tuple[Rule, ...]:
        """A ``Rule`` was checked before, perhaps on more rows than these, so its categories are taken on trust."""
        wanted, classes = listed(self.rules), training.labels.classes.tolist()
        if not wanted:
            return ()
        columns = with_categories_of(
            (r for r in wanted if isinstance(r, Rule)), training.table.columns.values()
        )
        parsed = [Parser(columns, classes).weighed_rule(str(rule)) for rule in wanted]
        if any(weighed and isinstance(text, str) for text, (_, weighed) in zip(wanted, parsed, strict=True)):
            warn(
                Note(
                    "rule",
                    "The points typed in rules were fitted again. To set points, add the rule to a model.",
                )
            )
        given = tuple(dict.fromkeys(Rule(rule.conditions, rule.label) for rule, _ in parsed))
        for rule in given:
            check_direction(rule, training.table.columns, classes[training.positive or 0])
            if len(given) > (self.max_rules or np.inf) or len(rule.conditions) > (
                self.max_conditions or np.inf
            ):
                raise SettingError("The rules to keep are already over max_rules or max_conditions.")
        return given

    def config(self, training: Training) -> FitConfig:
        """The settings as the stages take them."""
        positive = (
            None if training.positive is None else training.preference.tolist().index(training.positive)
        )
        limits = self.min_rows or training.min_rows, self.max_rules, self.max_conditions
        return FitConfig(*limits, positive, draw_seed(self.random_state), Workers(self.n_jobs, self.verbose))

    def refit(
        self, X: Any, y: Any, sample_weight: Any = None, *, model: RuleModel | None = None
    ) -> RuleModel:
        """A new model with the rules of ``model`` (by default ``model_``) and points fitted to these rows.

        Every rule keeps at least a point. This estimator's ``class_weight``, ``min_sensitivity`` and
        ``group`` apply where it has them, and otherwise the model's. It is itself left unchanged.
        """
        if model is None:
            check_is_fitted(self)
        model = model or self.model_
        inherited = settings.restore(
            {n: value for n, value in model.history.settings.items() if n in INHERITED}
        )
        inherited |= {name: value for name in INHERITED if (value := getattr(self, name)) is not None}
        with suppress(SettingError):  # a stage of the user's own class is not in the file
            inherited |= settings.restore(
                {n: value for n, value in model.history.settings.items() if n in ENCODING}
            )
        return refit_model(
            LADClassifier(**inherited, n_jobs=self.n_jobs, verbose=self.verbose), model, X, y, sample_weight
        )

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.checked_score(X, type(self).__name__)

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return np.asarray(self.classes_[self.model_.link.winners(scores)])

    def predict_proba(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.model_.link.proba(scores)

    def explain(self, X: Any) -> list[Explanation]:
        """For each row: the rules for and against, the sum, the nearest misses and the unknown cells."""
        check_is_fitted(self)
        return self.model_.explain(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")


def estimator_of(model: RuleModel, X: Any) -> tuple[LADClassifier, Table]:
    """A new estimator with a model's settings, and the columns of ``X`` that the model was given."""
    table = model.align_present(X, model.column)
    try:
        estimator = LADClassifier(**settings.restore(model.history.settings))
    except TypeError as error:
        raise SettingError(f"The model's settings cannot be rebuilt, at {excerpt(error)}.") from error
    estimator.forbid = [name for name in listed(estimator.forbid) if table.index.get(column_name(name))]
    group = model.history.group
    estimator.group = table.index.get(group) if group and not model.column[group].kind else None
    declared = {table.index.get(column_name(name)): kind for name, kind in (estimator.kinds or {}).items()}
    estimator.kinds = {n: kind for n, kind in declared.items() if n} | kinds_of(
        c for c in model.columns if c.kind and c.name != group
    )
    return estimator, table
