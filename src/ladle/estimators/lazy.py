"""``LazyRuleClassifier``: rules sought afresh for each row to be classified."""

from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.binarizer import Binarizer, UnthinnedBinarizer
from ladle.context.building import build_context
from ladle.errors import Note, SettingError, check_choice, check_number, setting, warn
from ladle.estimators.base import TableEstimator, draw_seed
from ladle.explain.answers import Answers, abstentions, withheld
from ladle.explain.explanation import Explanation, row_cells
from ladle.explain.unknown import find_unknown
from ladle.kernels.lazy import CRITERIA
from ladle.lazy.best import BestRules, ClosedHypotheses
from ladle.lazy.descents import Descents
from ladle.lazy.intersections import Intersections
from ladle.lazy.search import LazySearch, Verdict
from ladle.model.votes import Shares
from ladle.outcomes.voting import normalized
from ladle.parallel import Workers
from ladle.rules.evaluator import read_subjects
from ladle.text import plural
from ladle.training import prepare

SEARCHES: dict[str, type[LazySearch]] = {
    "descents": Descents,
    "best": BestRules,
    "closed": ClosedHypotheses,
    "intersections": Intersections,
}
# A run says so if intersections leave more than this share of its rows without a rule.
NOTED_UNCOVERED = 0.1


@dataclass(eq=False, repr=False)
class LazyRuleClassifier(ClassifierMixin, TableEstimator):
    """Classify each row by rules sought among the conditions that are true of it.

    The method is that of Kashnitsky and Kuznetsov (2016). Fitting only encodes the table, which the estimator keeps:
    unlike a ``RuleModel``, it holds the training rows. Probabilities rank rows, and are not calibrated.

    Parameters
    ----------
    max_conditions : int or None
        The paper's k. None means 3 for the best rules, 20 for a descent, and no limit on a closed intent.
    n_rules : int
        The paper's n: how many rules vote, or under "evidence" how many of each class. Of descents, how many
        are listed for the answer.
    hypotheses : {"auto", "descents", "best", "closed", "intersections"}
        Random descents through the row's lattice; its best short concepts; its best concepts of any length, which
        for graphs are sets of common subgraphs; or its meet with every training row. "auto" is "best" if a
        ``criterion`` is given, and otherwise "descents".
    criterion : {"gini", "gain_ratio", "pmi", "evidence"} or None
        Under the paper's three, each of the best rules votes for its commonest class. "pmi" is the mutual
        information of the split. "evidence" sums each class's best smoothed log odds ratios. None means
        "evidence" for the best rules, and "pmi" for closed ones.
    bound : {"premise", "intent"}
        Whether k bounds the shortest premise that gives an extent, or its whole closed intent.
    n_descents : int
    max_counterexamples : int
        With "intersections", the rows of other classes that a meet may fit.
    budget : int
        The most conjunctions, concepts, or comparisons of rows, tried for one row. Descents need none.
    n_cuts : int or None
        As for ``CutpointBinarizer``. None means 32 for descents, and otherwise 4.
    fragment_size : int
        As for ``CutpointBinarizer``.
    min_rows : int or None
        The fewest rows that a rule covers. None means 1 for descents, and otherwise 5, or fewer under 100 rows.
    kinds, class_weight, n_jobs, random_state, verbose
        As for ``LADClassifier``.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [25, 30, 35, 40, 60, 65, 70, 75]})
    >>> lazy = LazyRuleClassifier().fit(X, ["well"] * 4 + ["sick"] * 4)
    >>> lazy.explain({"age": 68})[0].rules[0].premise
    'age >= 50'
    """

    max_conditions: int | None = None
    n_rules: int = 5
    _: KW_ONLY
    hypotheses: str = "auto"
    criterion: str | None = None
    bound: str = "premise"
    n_descents: int = 100
    max_counterexamples: int = 0
    budget: int = 1_000_000
    n_cuts: int | None = None
    fragment_size: int = 5
    min_rows: int | None = None
    kinds: Any = None
    class_weight: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False

    def _checked_hypotheses(self) -> str:
        check_choice("hypotheses", self.hypotheses, ("auto", *SEARCHES))
        check_choice("criterion", self.criterion, (None, *CRITERIA))
        check_choice("bound", self.bound, ("premise", "intent"))
        check_number("max_conditions", self.max_conditions, 1, 100, whole=True, optional=True)
        for name, most in (("n_rules", 1000), ("n_descents", 10_000), ("budget", 10**15)):
            check_number(name, getattr(self, name), 1, most, whole=True)
        check_number("max_counterexamples", self.max_counterexamples, 0)
        check_number("min_rows", self.min_rows, 1, whole=True, optional=True)
        chosen = self.hypotheses if self.hypotheses != "auto" else "best" if self.criterion else "descents"
        if chosen == "closed" and self.criterion == "evidence":
            raise SettingError(
                f"{setting('hypotheses', 'closed')} needs the criterion 'gini', 'gain_ratio' or 'pmi'."
            )
        unused = set().union(*(search.uses for search in SEARCHES.values())) - SEARCHES[chosen].uses
        for name in sorted(name for name in unused if getattr(self, name) != getattr(type(self), name)):
            ignored = f"{setting(name)} has no effect with {setting('hypotheses', chosen)}, and is ignored."
            warn(Note("setting", ignored))
        return chosen

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Encode the table ``X``, with each row's class ``y`` and any ``sample_weight``. Returns the estimator."""
        search = SEARCHES[self._checked_hypotheses()]
        training = prepare(X, y, sample_weight, kinds=self.kinds, class_weight=self.class_weight)
        defaults = {"min_rows": training.min_rows, **search.defaults}
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        settings = replace(self, **unset, random_state=draw_seed(self.random_state))
        kind = UnthinnedBinarizer if search in (ClosedHypotheses, Intersections) else Binarizer
        binarizer = kind(n_cuts=settings.n_cuts, fragment_size=self.fragment_size)
        context = build_context(training, binarizer, workers=Workers(self.n_jobs))
        self.search_ = search(context, settings)
        self.vote_ = Shares.like(training.outcome)
        self.classes_ = self.vote_.typed_classes
        self.columns_, self.audit_ = tuple(training.table.columns.values()), context.audit
        self._record_columns(training, context.audit)
        return self

    def _judge(self, X: Any, with_rules: bool) -> tuple[list[Verdict], Array, Answers]:
        """Each row's verdict, the scores in shape (classes, rows), and the answers."""
        check_is_fitted(self)
        search = self.search_
        table = self._align(X, search.columns)
        values = read_subjects(table, search.columns, search.subjects)
        described = search.describe(values, len(table))
        # Rows with one description have one answer.
        distinct, inverse = np.unique(described.view(np.uint64), axis=0, return_inverse=True)
        size, distinct = max(search.task_rows, 1), distinct.view(described.dtype)
        tasks = [(distinct[at : at + size], with_rules) for at in range(0, len(distinct), size)]
        judged = Workers(self.n_jobs, self.verbose).spread("Classifying", _judge_rows, search, tasks)
        each = list(chain.from_iterable(judged))
        verdicts = [each[at] for at in inverse.tolist()]
        is_covered = np.array([verdict.covered for verdict in verdicts], bool)
        n_uncovered = int((~is_covered).sum())
        if isinstance(search, Intersections) and n_uncovered > NOTED_UNCOVERED * len(verdicts):
            text = (
                f"No hypothesis held for {n_uncovered:,} of {plural(len(verdicts), 'row')}, so their class is only a "
                "default. With many columns of numbers, meets are too narrow to tell classes apart: keep fewer "
                f"columns, or use {setting('hypotheses', 'descents')}. With few columns, raise "
                f"{setting('max_counterexamples')}."
            )
            warn(Note("search", text))

        by_preference = np.reshape([verdict.scores for verdict in verdicts], (-1, len(self.classes_)))
        scores = by_preference.T[np.argsort(self.vote_.preference)]
        winners = self.vote_.predict(scores)
        texts = [verdict.text for verdict in verdicts]
        unknown = find_unknown(table, search.columns.values() if with_rules else (), values)
        abstained = abstentions(is_covered, self.vote_.ties(scores))
        proba = normalized(search.odds(scores), winners)
        return verdicts, scores, Answers(self.vote_, winners, proba, texts, unknown, abstained=abstained)

    def answers(self, X: Any, abstain: bool = False) -> Answers:
        """The columns that ``ladle lazy`` writes for each row."""
        answers = self._judge(X, with_rules=True)[2]
        return answers if abstain else replace(answers, abstained=None)

    def predict_proba(self, X: Any) -> Array:
        """The uncalibrated chance of each of ``classes_`` for each row of ``X``, in shape (rows, classes)."""
        return self._judge(X, with_rules=False)[2].proba

    def predict(self, X: Any, *, abstain: bool = False) -> Array:
        """Each row's class. With ``abstain``, a row that no rule covers, or whose vote ties, gets None."""
        answers = self._judge(X, with_rules=False)[2]
        predicted = np.asarray(self.classes_[answers.predicted])
        return withheld(predicted, np.asarray(answers.abstained, bool)) if abstain else predicted

    def explain(self, X: Any) -> list[Explanation]:
        """Each row's own rules, as ordinary ``Rule`` objects."""
        verdicts, scores, answers = self._judge(X, with_rules=True)
        classes, cells = self.classes_.tolist(), row_cells(self._align(X, self.search_.columns))
        starts = zip(self.search_.context.classes, self.search_.start.tolist(), strict=True)
        start = {label: points for label, points in starts if points}
        return [
            Explanation(
                prediction=classes[answers.predicted[row]],
                probabilities=dict(zip(classes, answers.proba[row].tolist(), strict=True)),
                rules=tuple(replace(rule, number=number) for number, rule in enumerate(verdict.rules, 1)),
                levels=(1,) * len(verdict.rules),
                score=scores[:, row].tolist(),
                link=self.vote_,
                start=start,
                values=cells[row],
                unknown={cell.column: cell for cell in answers.unknown[row]},
                notes=verdict.notes,
            )
            for row, verdict in enumerate(verdicts)
        ]


def _judge_rows(search: LazySearch, task: tuple[Array, bool]) -> list[Verdict]:
    return search.judge(*task)
