"""What the estimators that fit a ``RuleModel`` share, whatever their outcome."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.errors import LadleError, Note, SettingError, check_choice, check_number, setting, warn
from ladle.estimators import settings
from ladle.estimators.base import TableEstimator, draw_seed
from ladle.estimators.fitting import Learner
from ladle.estimators.refitting import ENCODING, INHERITED, refit_model
from ladle.estimators.stages import Stages
from ladle.explain.explanation import Explanation
from ladle.model.data import History
from ladle.model.model import RuleModel
from ladle.outcomes.outcome import Outcome
from ladle.parallel import Workers
from ladle.rules.expert import check_direction, required_lean, with_categories_of, with_directions
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule
from ladle.table.audit import Audit
from ladle.table.kinds import listed
from ladle.training import Training, prepare


class RuleEstimator(TableEstimator):
    """A subclass has the settings for limits, kinds, groups and expert control, and names the kind of outcome."""

    model_: RuleModel

    @property
    def outcome_kind(self) -> type[Outcome]:
        raise NotImplementedError

    @property
    def outcome_options(self) -> dict[str, Any]:
        """The settings that belong to the outcome."""
        return {
            name: value for name in self.outcome_kind.options if (value := self._setting(name)) is not None
        }

    def stages(self) -> Stages:
        return Stages(slopes=self.slopes)

    def _setting(self, name: str) -> Any:
        """A setting that only some of the estimators have, or None."""
        return getattr(self, name, None)

    # Under metadata routing, groups that are meant for a splitter must not stop a fit.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn ``model_`` from the table ``X`` and its outcomes ``y``, and return the estimator.

        Whole sample weights are row counts; others are rescaled to a mean of 1.
        ``groups`` has each row's person, for a table that has no column to name as the ``group``.
        """
        stages = self.stages()
        training = self.training_of(X, y, sample_weight, groups)
        given, config = self._given_rules(training), self.config(training)
        training = training.with_columns(with_categories_of(given, training.table.columns.values()))
        history = History(
            settings.record(self),
            target_gaps=training.table.file.gap_marks.get(training.outcome.name, ()),
            weighted=training.weights is not None,
            class_weighted=bool(self._setting("class_weight")),
        )
        learner = Learner(stages, config, given, history, self._setting("min_sensitivity"))
        self.model_, audit = self._learn(learner, training)
        idle = (rule for rule in self.model_.rules[: len(given)] if not rule.rows)
        notes = (Note("rule", f"The rule '{rule.premise}' covers no training row.") for rule in idle)
        self.audit_ = replace(audit, notes=(*audit.notes, *notes))
        self._record_columns(training, self.audit_)
        return self

    def _learn(self, learner: Learner, training: Training) -> tuple[RuleModel, Audit]:
        return learner.learn_with_cut(training)

    def training_of(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        check_choice("slopes", self.slopes, (True, False))
        for limit in ("max_rules", "max_conditions", "min_rows"):
            check_number(limit, getattr(self, limit), 1, whole=True, optional=True)
        check_number("max_points", self._setting("max_points"), 1, 100, whole=True, optional=True)
        training = prepare(
            X,
            y,
            sample_weight,
            kinds=self.kinds,
            class_weight=self._setting("class_weight"),
            outcome=self.outcome_kind,
            pos_label=self._setting("pos_label"),
            options=self.outcome_options,
            forbid=self._forbidden,
            group=self.group if groups is None else groups,
        )
        columns = with_directions(self.monotone, list(training.table.columns.values()))
        return training.with_columns(columns).for_model(self.min_rows, self.stages().has_slopes)

    def _given_rules(self, training: Training) -> tuple[Rule, ...]:
        """A ``Rule`` was checked before, perhaps on more rows than these, so its categories are taken on trust."""
        wanted, outcome, columns = listed(self.rules), training.outcome, training.table.columns
        if not wanted:
            return ()
        trusted = (rule for rule in wanted if isinstance(rule, Rule))
        parser = Parser(with_categories_of(trusted, columns.values()), outcome)
        parsed = [parser.rule(str(rule)) for rule in wanted]
        with_points = (text for text, (_, has_points) in zip(wanted, parsed, strict=True) if has_points)
        if any(isinstance(text, str) for text in with_points):
            refitted = f"The points typed in {setting('rules')} were fitted again."
            warn(Note("rule", f"{refitted} To set points, add the rule to a model."))
        kept = (outcome.to_keep(rule, required_lean(rule, columns)) for rule, _ in parsed)
        given = tuple(dict.fromkeys(kept))
        for rule in given:
            check_direction(rule, columns, outcome.lean(rule))
        if self.stages().vote != "fitted" and any(rule.slope for rule in given):
            raise SettingError(f"A slope needs {setting('vote', 'fitted')}.")
        longest = max(len(rule.conditions) for rule in given)
        if len(given) > (self.max_rules or np.inf) or longest > (self.max_conditions or np.inf):
            raise SettingError(
                f"The rules to keep are already over {setting('max_rules')} or {setting('max_conditions')}."
            )
        return given

    def config(self, training: Training) -> FitConfig:
        """The settings as the stages take them."""
        outcome = training.outcome
        positive = None
        if outcome.positive is not None and outcome.scale:
            positive = outcome.preference.index(outcome.positive)
        limits = self.min_rows or training.min_rows, self.max_rules, self.max_conditions
        workers, seed = Workers(self.n_jobs, self.verbose), draw_seed(self.random_state)
        return FitConfig(*limits, positive, seed, workers, self._setting("max_points"))

    def refit(
        self, X: Any, y: Any, sample_weight: Any = None, *, model: RuleModel | None = None
    ) -> RuleModel:
        """A new model with the rules of ``model`` (by default ``model_``) and points fitted to these rows.

        Every rule keeps at least a point. This estimator's ``class_weight``, ``min_sensitivity`` and
        ``group`` apply where it has them, and otherwise the model's. It is itself left unchanged.
        """
        model = model or self._model
        recorded = model.history.settings
        inherited = settings.restore({name: recorded[name] for name in INHERITED if name in recorded})
        inherited |= {name: value for name in INHERITED if (value := self._setting(name)) is not None}
        with suppress(SettingError):  # a stage of the user's own class is not in the file
            inherited |= settings.restore({name: recorded[name] for name in ENCODING if name in recorded})
        if not self._can_refit(model):
            raise LadleError(f"This estimator cannot refit a model of another outcome: {model.outcome.kind}.")
        inherited |= model.outcome.estimator[1]
        estimator = type(self)(**inherited, n_jobs=self.n_jobs, verbose=self.verbose)
        return refit_model(estimator, model, X, y, sample_weight)

    def _can_refit(self, model: RuleModel) -> bool:
        return model.outcome.estimator == self.outcome_kind.estimator

    @property
    def _model(self) -> RuleModel:
        check_is_fitted(self)
        return self.model_

    def predict(self, X: Any) -> Array:
        """The answer for each row of ``X``: its class, its number or, for a time, its points."""
        link = self._model.link
        predicted = link.predict(self.model_.checked_score(X, type(self).__name__))
        return link.answers(self.model_.exposed(predicted, X))

    def explain(self, X: Any) -> list[Explanation]:
        """For each row: the rules for and against, the sum, the nearest misses and the unknown cells."""
        return self._model.explain(X)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of how much the rules move the score in training."""
        importances = self._model.importances
        return np.array([importances.get(name, 0.0) for name in self.model_.column])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")
