"""The balanced ensemble of Kuzmich (2016) on five complications of infarction, beside its six rivals."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.learners import Ripper
from benchmarks.papers.folds import fewer, validate
from benchmarks.tables import load, prepared
from benchmarks.timing import show
from ladle import BalancedEnsembleClassifier, LADClassifier, MaximumPatterns

COMPLICATIONS = ["FIBR_JELUD", "FIBR_PREDS", "OTEK_LANC", "RAZRIV", "LET_IS"]


class OneRule:
    """Holte's 1-R: the column whose values, each giving its commonest class, make the fewest errors.

    A number with over ten values is cut at its quintiles, and a gap is a value of its own.
    """

    def fit(self, X, y):
        numbers = (name for name in X.select_dtypes("number") if X[name].nunique() > 10)
        self.cuts = {name: X[name].quantile([0.2, 0.4, 0.6, 0.8]).unique() for name in numbers}
        counts = {name: y.groupby(self._values(X[name])).agg(["sum", "size"]) for name in X}
        right = {name: np.maximum(c["sum"], c["size"] - c["sum"]).sum() for name, c in counts.items()}
        self.column = max(right, key=right.get)
        best = counts[self.column]
        self.positive = best.index[2 * best["sum"] > best["size"]]
        return self

    def _values(self, cells):
        if cells.name in self.cuts:
            cells = pd.Series(np.digitize(cells, self.cuts[cells.name]), cells.index).mask(cells.isna(), -1)
        return cells.astype(object).map(str)

    def predict(self, X):
        return self._values(X[self.column]).isin(self.positive).to_numpy()


class CaseRipper(Ripper):
    """Learns rules for the complication, although on a balanced part it need not be the rarer class."""

    def fit(self, X, y):
        from wittgenstein import RIPPER

        self.medians, self.rarer = X.median(numeric_only=True).fillna(0), 1
        self.model = RIPPER(random_state=0)
        self.model.fit(self._filled(X), y, pos_class=1)
        return self


class BalancedVote(BaseEstimator):
    """The thesis's scheme for a learner that is not Ladle's: balanced parts, and their majority."""

    def __init__(self, learner):
        self.learner = learner

    def fit(self, X, y):
        cases, controls = np.flatnonzero(y), np.random.default_rng(0).permutation(np.flatnonzero(~y))
        parts = [
            np.append(cases, part) for part in np.array_split(controls, round(len(controls) / len(cases)))
        ]
        self.members_ = [self.learner().fit(X.iloc[rows], y.iloc[rows].astype(int)) for rows in parts]
        return self

    def predict(self, X):
        return np.mean([member.predict(X) for member in self.members_], axis=0) > 0.5


def ensemble(objective="coverage", max_impurity=0.2, select=None, **settings):
    patterns = MaximumPatterns(objective, max_impurity=max_impurity, **settings)
    return BalancedEnsembleClassifier(
        LADClassifier(patterns=patterns, vote="simple", select=select, min_rows=1)
    )


LEARNERS = {
    "pure": ensemble(max_impurity=0),
    "partial": ensemble(),
    "grown": ensemble(growth="useful"),
    "diverse": ensemble("diverse"),
    "partial, pruned": ensemble(prune=True),
    "boosting, reduced": ensemble("boosting", select="informative"),
    "1-R": BalancedVote(OneRule),
    "RIPPER": BalancedVote(CaseRipper),
    "CART": BalancedVote(lambda: prepared(DecisionTreeClassifier(random_state=0))),
    # scikit-learn has no C4.5. This tree splits by entropy, and has C4.5's least leaf of two rows.
    "entropy tree, for C4.5": BalancedVote(
        lambda: prepared(DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0))
    ),
    "random forest": BalancedVote(lambda: prepared(RandomForestClassifier(50, random_state=0))),
    "AdaBoost": BalancedVote(lambda: prepared(AdaBoostClassifier(random_state=0))),
}


def accuracy(folder, repeats):
    tables = [load(folder / "tables", "mi_complications", target) for target in COMPLICATIONS]
    rows = []
    for title, learner in LEARNERS.items():
        results = [validate(learner, X, y > 0, fewer(repeats)) for X, y in tables]
        recalls = [(result.recall(True), result.recall(False)) for result in results]
        rows.append([title, *(f"{a:.2f} / {b:.2f}" for a, b in recalls), float(np.mean(recalls))])
    header = [f"`{name}`, {(y > 0).sum()}" for name, (_, y) in zip(COMPLICATIONS, tables, strict=True)]
    show("Balanced ensembles: sensitivity / specificity", ["learner", *header, "mean"], rows)
