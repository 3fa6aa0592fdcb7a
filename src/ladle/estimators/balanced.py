"""The thesis's ensemble for a rare class: fit on balanced parts, and take the majority."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.training import Training, prepare
from ladle.errors import LadleError, LadleWarning, check_number
from ladle.estimators.base import TableEstimator, draw_seed
from ladle.estimators.classifier import LADClassifier
from ladle.model.explain import Explanation
from ladle.model.links import leaders, normalized
from ladle.model.rule import Rule
from ladle.model.unknown import Unknown
from ladle.model.words import word
from ladle.parallel import Workers
from ladle.table import fingerprint
from ladle.table.labels import Label
from ladle.table.table import Table


@dataclass(frozen=True)
class EnsembleExplanation:
    """A row's answer, how many members voted for each class, and each member's own explanation."""

    prediction: Label
    votes: Mapping[Label, int]
    members: tuple[Explanation, ...]

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for member in self.members for rule in member.rules)

    @property
    def unknown(self) -> dict[str, Unknown]:
        return {
            name: replace(cell, could_change=None)
            for member in self.members
            for name, cell in member.unknown.items()
        }

    def __str__(self) -> str:
        tally = ", ".join(f"{word(label)} {count}" for label, count in self.votes.items())
        members = (f"Member {number}. {member}" for number, member in enumerate(self.members, 1))
        return "\n\n".join([f"Prediction: {word(self.prediction)} (members' votes: {tally})", *members])


@dataclass(eq=False, repr=False)
class BalancedEnsembleClassifier(ClassifierMixin, TableEstimator):
    """Split each commoner class into parts as large as the rarest, and fit on each part with all the rare rows.

    The majority of members decides, and their mean probability breaks a tie. ``predict_proba`` is
    (votes + mean probability) / (members + 1): it ranks rows, and is not calibrated.

    Parameters
    ----------
    estimator : LADClassifier or None
    max_members : int
        With more parts than this, some rows of the commoner classes go unused.
    n_jobs, random_state, verbose
        As for ``LADClassifier``.

    Attributes
    ----------
    estimators_ : list of LADClassifier
    """

    estimator: Any = None
    _: KW_ONLY
    max_members: int = 50
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False

    @property
    def _member(self) -> LADClassifier:
        if self.estimator is not None and not isinstance(self.estimator, LADClassifier):
            raise LadleError("estimator must be a LADClassifier, or None.")
        return LADClassifier() if self.estimator is None else clone(self.estimator)

    def type_table(self, X: Any) -> Table:
        return self._member.type_table(X)

    def fit(self, X: Any, y: Any) -> Self:
        check_number("max_members", self.max_members, 1, whole=True)
        member = self._member
        training = prepare(self.type_table(X), y, kinds=member.kinds, group=member.group)
        with warnings.catch_warnings(action="ignore", category=LadleWarning):
            workers = Workers(self.n_jobs, self.verbose)
            self.estimators_ = workers.spread(
                "Fitting members", _fit_member, (member, training), self._parts(training)
            )
        self.classes_, self.preference_ = training.labels.classes, training.preference
        self._record_columns(training)
        return self

    def _parts(self, training: Training) -> list[Array]:
        labels, rng = training.labels, np.random.default_rng(draw_seed(self.random_state))
        order = np.argsort(fingerprint.row_hashes(training.table, training.table.usable), kind="stable")
        by_class = [rng.permutation(order[labels.codes[order] == k]) for k in range(len(labels.classes))]
        rare, common = min(map(len, by_class)), max(map(len, by_class))
        count = min(round(common / rare), self.max_members)
        parts = [np.array_split(rows, round(len(rows) / rare)) for rows in by_class]
        return [np.concatenate([own[member % len(own)] for own in parts]) for member in range(count)]

    def _votes(self, X: Any) -> tuple[Array, Array]:
        """The members' votes and their mean probability, each of shape (classes, rows)."""
        check_is_fitted(self)
        models = [member.model_ for member in self.estimators_]
        self._align(X, {name for model in models for name in model.evaluator.columns})
        scores = [(model.link, model.checked_score(X)) for model in models]
        votes = np.sum(
            [link.winners(s) == np.arange(len(self.classes_))[:, None] for link, s in scores], axis=0
        )
        return votes, np.mean([link.proba(s).T for link, s in scores], axis=0)

    def predict_proba(self, X: Any) -> Array:
        scores = np.add(*self._votes(X))
        return normalized(scores, leaders(scores, self.preference_))

    def predict(self, X: Any) -> Array:
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def explain(self, X: Any) -> list[EnsembleExplanation]:
        predictions, classes = self.predict(X).tolist(), self.classes_.tolist()
        rows = zip(*(member.explain(X) for member in self.estimators_), strict=True)
        return [
            EnsembleExplanation(
                prediction, {c: sum(m.prediction == c for m in members) for c in classes}, members
            )
            for prediction, members in zip(predictions, rows, strict=True)
        ]


def _fit_member(shared: tuple[LADClassifier, Training], rows: Array) -> Any:
    member, training = shared
    return clone(member).fit(training.table.take(rows), training.labels.series(rows))
