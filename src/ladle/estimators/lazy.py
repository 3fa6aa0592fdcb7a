"""``LazyRuleClassifier``: rules sought afresh for each row to be classified."""

from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ladle.arrays import Array
from ladle.context.binarizer import Binarizer
from ladle.context.context import build_context
from ladle.context.training import prepare
from ladle.errors import check_choice, check_number
from ladle.estimators.base import TableEstimator
from ladle.lazy.best import CRITERIA, BestRules, Verdict
from ladle.lazy.intersections import Intersections
from ladle.model.answers import Answers
from ladle.model.evaluator import read_subjects
from ladle.model.explain import Explanation, row_cells
from ladle.model.links import leaders, normalized
from ladle.model.unknown import find_unknown
from ladle.parallel import Workers, batches

BUDGET_NOTE = "The search for this row reached its budget, so other rules may have been better."


@dataclass(eq=False, repr=False)
class LazyRuleClassifier(ClassifierMixin, TableEstimator):
    """Classify each row by the best rules among the conditions that are true of it.

    Fitting only encodes the table, which the estimator keeps: unlike a ``RuleModel``, it holds the
    training rows. Probabilities rank rows, and are not calibrated.

    Parameters
    ----------
    max_conditions : int
        The paper's k.
    n_rules : int
        The paper's n. Under "evidence" each class has this many.
    criterion : {"evidence", "gini", "gain_ratio", "pmi"}
        "evidence" sums each class's best smoothed log odds ratios. Under the paper's three, each of the
        best rules votes for its commonest class.
    bound : {"premise", "intent"}
        Whether k bounds the shortest premise that gives an extent, or its whole closed intent.
    hypotheses : {"best", "intersections"}
        "intersections" meets the row with every training row, and ignores the four settings above.
    max_counterexamples : int
        With "intersections", the rows of other classes that a meet may fit.
    budget : int
        The most conjunctions, or comparisons of rows, tried for one row.
    n_cuts, fragment_size : int
        As for ``CutpointBinarizer``.
    min_rows, kinds, class_weight, n_jobs, verbose
        As for ``LADClassifier``. ``min_rows`` does not apply to intersections.
    """

    max_conditions: int = 3
    n_rules: int = 5
    _: KW_ONLY
    criterion: str = "evidence"
    bound: str = "premise"
    hypotheses: str = "best"
    max_counterexamples: int = 0
    budget: int = 1_000_000
    n_cuts: int = 4
    fragment_size: int = 5
    min_rows: int | None = None
    kinds: Any = None
    class_weight: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_choice("criterion", self.criterion, CRITERIA)
        check_choice("bound", self.bound, ("premise", "intent"))
        check_choice("hypotheses", self.hypotheses, ("best", "intersections"))
        for name, most in (("max_conditions", 100), ("n_rules", 1000), ("budget", 10**15)):
            check_number(name, getattr(self, name), 1, most, whole=True)
        check_number("max_counterexamples", self.max_counterexamples, 0)
        check_number("min_rows", self.min_rows, 1, whole=True, optional=True)

        training = prepare(X, y, sample_weight, kinds=self.kinds, class_weight=self.class_weight)
        binarizer = Binarizer(n_cuts=self.n_cuts, fragment_size=self.fragment_size)
        context = build_context(training, binarizer, workers=Workers(self.n_jobs))
        self.search_: BestRules | Intersections = (
            BestRules(context, self, self.min_rows or training.min_rows)
            if self.hypotheses == "best"
            else Intersections(context, self, training)
        )
        self.classes_, self.preference_, self.audit_ = (
            training.labels.classes,
            training.preference,
            context.audit,
        )
        self.columns_ = tuple(training.table.columns.values())
        self.task_rows_ = min(8, 10**11 // (self.budget * (len(context) + 5000)))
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
        tasks = [
            (distinct[part.start : part.stop].view(described.dtype), with_rules)
            for part in batches(len(distinct), self.task_rows_)
        ]
        judged = Workers(self.n_jobs, self.verbose).spread("Classifying", _judge_rows, search, tasks)
        each = list(chain.from_iterable(judged))
        verdicts = [each[at] for at in inverse.tolist()]

        scores = np.zeros((len(self.classes_), len(table)))
        scores[self.preference_] = np.reshape([verdict.scores for verdict in verdicts], scores.T.shape).T
        winners = leaders(scores, self.preference_)
        texts = [
            "; ".join([*map(str, v.rules), *([] if v.complete else ["(budget reached)"])]) for v in verdicts
        ]
        unknown = find_unknown(table, search.columns.values(), values) if with_rules else {}
        return (
            verdicts,
            scores,
            Answers(self.classes_, winners, normalized(search.odds(scores), winners), texts, unknown),
        )

    def answers(self, X: Any) -> Answers:
        """What ``ladle lazy`` writes."""
        return self._judge(X, with_rules=True)[2]

    def predict_proba(self, X: Any) -> Array:
        return self._judge(X, with_rules=False)[2].proba

    def predict(self, X: Any) -> Array:
        winners = self._judge(X, with_rules=False)[2].winners
        return np.asarray(self.classes_[winners])

    def explain(self, X: Any) -> list[Explanation]:
        """Each row's own rules, as ordinary ``Rule`` objects."""
        verdicts, scores, answers = self._judge(X, with_rules=True)
        classes, cells = self.classes_.tolist(), row_cells(self._align(X, self.search_.columns))
        start = {
            classes[k]: s for k, s in zip(self.preference_, self.search_.start.tolist(), strict=True) if s
        }
        return [
            Explanation(
                prediction=classes[answers.winners[row]],
                probabilities=dict(zip(classes, answers.proba[row].tolist(), strict=True)),
                rules=verdict.rules,
                names=tuple(f"R{number + 1}" for number in range(len(verdict.rules))),
                scores=dict(zip(classes, scores[:, row].tolist(), strict=True)),
                start=start,
                values=cells[row],
                unknown={cell.column: cell for cell in answers.unknown.get(row, ())},
                notes=() if verdict.complete else (BUDGET_NOTE,),
            )
            for row, verdict in enumerate(verdicts)
        ]


def _judge_rows(search: BestRules | Intersections, task: tuple[Array, bool]) -> list[Verdict]:
    return [search.judge(description, task[1]) for description in task[0]]
