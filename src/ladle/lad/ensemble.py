"""The thesis's ensemble for a rare class: fit on balanced parts, and take the majority."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.estimator import TableEstimator, draw_seed
from ladle.context.training import Training, prepare
from ladle.errors import LadleError, LadleWarning, check_number
from ladle.lad.classifier import LADClassifier
from ladle.parallel import Workers
from ladle.rules.explain import Explanation
from ladle.rules.rule import Rule
from ladle.rules.unknown import Unknown
from ladle.rules.voting import leaders, normalized
from ladle.rules.words import word
from ladle.table import fingerprint
from ladle.table.kinds import kinds_of
from ladle.table.labels import Label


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
            name: Unknown(name, cell.value)
            for member in self.members
            for name, cell in member.unknown.items()
        }

    def __str__(self) -> str:
        tally = ", ".join(f"{word(label)} {count}" for label, count in self.votes.items())
        members = (f"Member {number}. {member}" for number, member in enumerate(self.members, 1))
        return "\n\n".join([f"Prediction: {word(self.prediction)} (members' votes: {tally})", *members])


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

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_members: int = 50,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.max_members = max_members
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        check_number("max_members", self.max_members, 1, whole=True)
        member = LADClassifier() if self.estimator is None else clone(self.estimator)
        if not isinstance(member, LADClassifier):
            raise LadleError("estimator must be a LADClassifier, or None.")
        training = prepare(X, y, kinds=member.kinds, forbid=member.forbid)
        member.set_params(kinds=kinds_of(training.usable), forbid=list(training.left_out))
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
        order = np.argsort(fingerprint.row_hashes(training.table, training.usable), kind="stable")
        by_class = [rng.permutation(order[labels.codes[order] == k]) for k in range(len(labels.classes))]
        rare, common = min(map(len, by_class)), max(map(len, by_class))
        count = min(round(common / rare), self.max_members)
        parts = [np.array_split(rows, round(len(rows) / rare)) for rows in by_class]
        return [np.concatenate([own[member % len(own)] for own in parts]) for member in range(count)]

    def _ballots(self, X: Any) -> tuple[Array, Array]:
        """The members' votes and their mean probability, each of shape (classes, rows)."""
        check_is_fitted(self)
        models = [member.model_ for member in self.estimators_]
        self._align(X, {name for model in models for name in model.evaluator.columns})
        scores = [(model.tally, model.scores(X)) for model in models]
        votes = np.sum(
            [tally.winners(s) == np.arange(len(self.classes_))[:, None] for tally, s in scores], axis=0
        )
        return votes, np.mean([tally.probabilities(s).T for tally, s in scores], axis=0)

    def predict_proba(self, X: Any) -> Array:
        scores = np.add(*self._ballots(X))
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
