"""The learners compared, and how the size of each one's model is counted."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module, reload

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.tables import prepared
from ladle import LADClassifier


@dataclass(frozen=True)
class Learner:
    make: Callable[[], object]
    size: Callable[[object], tuple[int, int]] | None = None  # rules and conditions
    two_classes_only: bool = False


def forest():
    return prepared(RandomForestClassifier(300, random_state=0))


def lightgbm(threads=1):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=threads, verbose=-1, random_state=0)


def catboost():
    from catboost import CatBoostClassifier

    settings = {"thread_count": 1, "verbose": False, "allow_writing_files": False, "random_seed": 0}
    return CatBoostClassifier(iterations=400, learning_rate=0.04, **settings)


def ebm(kind="Classifier"):
    """The explainable boosting machine, with two bags and ten pairs of columns."""
    from interpret import glassbox

    return prepared(getattr(glassbox, f"ExplainableBoosting{kind}")(outer_bags=2, interactions=10, n_jobs=1))


def ladle_size(fitted):
    return len(fitted.model_.rules), fitted.model_.n_conditions


def leaves(node, depth=0):
    """The depth of each leaf of one of FIGS's trees."""
    return [depth] if node.left is None else leaves(node.left, depth + 1) + leaves(node.right, depth + 1)


def figs():
    from imodels import FIGSClassifier

    return prepared(FIGSClassifier(random_state=0))


def figs_size(fitted):
    depths = [depth for tree in fitted[-1].trees_ for depth in leaves(tree)]
    return len(depths), sum(depths)


def tree_size(fitted):
    tree = fitted[-1].tree_
    depths = tree.compute_node_depths()[tree.children_left < 0] - 1
    return len(depths), depths.sum()


def rulefit():
    from imodels import RuleFitClassifier

    return prepared(RuleFitClassifier(random_state=0))


def rulefit_size(fitted):
    terms = fitted[-1]._get_rules().query("coef != 0").rule
    return len(terms), sum(len({part.split()[0] for part in term.split(" and ")}) for term in terms)


def rug():
    from ruleopt import RUGClassifier

    return prepared(RUGClassifier(max_depth=3, random_state=0))


def rug_size(fitted):
    rules = fitted[-1].decision_rules_.values()
    return len(rules), sum(map(len, rules))


class Ripper:
    """wittgenstein's RIPPER, which takes categories as they are, with the rarer class as its positive."""

    def _filled(self, X):
        others = X.columns.difference(self.medians.index)
        return X.fillna(self.medians).astype(dict.fromkeys(others, object)).fillna("?")

    def fit(self, X, y):
        from wittgenstein import RIPPER

        self.medians, self.rarer = X.median(numeric_only=True).fillna(0), np.bincount(y).argmin()
        self.model = RIPPER(random_state=0)
        self.model.fit(self._filled(X), (y == self.rarer) * 1, pos_class=1)
        return self

    def predict(self, X):
        return np.where(self.model.predict(self._filled(X)), self.rarer, 1 - self.rarer)

    def predict_proba(self, X):
        chances = np.asarray(self.model.predict_proba(self._filled(X)))
        return chances if self.rarer else chances[:, ::-1]

    def size(self):
        return len(self.model.ruleset_), self.model.ruleset_.count_conds()


class FasterRisk:
    """Five conditions with points from -5 to 5, on each number column cut at its deciles."""

    def _binary(self, X):
        cells = self.encoder.transform(X)
        return np.column_stack([cells[:, at] > cut for at, cut in self.cuts]).astype(float)

    def fit(self, X, y):
        optimizer = _fasterrisk().RiskScoreOptimizer
        self.encoder = prepared()[0].fit(X)
        deciles = np.quantile(
            cells := self.encoder.transform(X), np.arange(1, 10) / 10, axis=0, method="lower"
        ).T
        self.cuts = [
            (at, cut) for at, own in enumerate(deciles) for cut in np.unique(own) if cut < cells[:, at].max()
        ]
        search = optimizer(self._binary(X), 2.0 * y - 1, k=5)
        search.optimize()
        self.multiplier, self.intercept, self.points = (part[0] for part in search.get_models())
        return self

    def predict_proba(self, X):
        chance = expit((self._binary(X) @ self.points + self.intercept) / self.multiplier)
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


@cache
def _fasterrisk():
    """The package, with ``tobytes`` for the ``tostring`` that NumPy 2 has removed."""
    rounding = import_module("fasterrisk.rounding")
    exec(inspect.getsource(rounding).replace(".tostring()", ".tobytes()"), vars(rounding))
    return reload(import_module("fasterrisk.fasterrisk"))


LEARNERS = {
    "Ladle": Learner(LADClassifier, ladle_size),
    "forest": Learner(forest),
    "LightGBM": Learner(lambda: prepared(lightgbm())),
    "CatBoost": Learner(lambda: prepared(catboost()), two_classes_only=True),
    "EBM": Learner(ebm, two_classes_only=True),
    "logistic": Learner(lambda: prepared(StandardScaler(), LogisticRegression(max_iter=1000))),
    "RuleFit": Learner(rulefit, rulefit_size, two_classes_only=True),
    "RUG": Learner(rug, rug_size),
    "tree": Learner(
        lambda: prepared(DecisionTreeClassifier(max_leaf_nodes=12, min_samples_leaf=5, random_state=0)),
        tree_size,
    ),
    "FasterRisk": Learner(
        FasterRisk, lambda fitted: (np.count_nonzero(fitted.points),) * 2, two_classes_only=True
    ),
    "pocket": Learner(
        partial(LADClassifier, max_rules=5, max_conditions=1, max_points=5), ladle_size, two_classes_only=True
    ),
    "FIGS": Learner(figs, figs_size),
    "RIPPER": Learner(Ripper, Ripper.size, two_classes_only=True),
    **{
        f"Ladle-{size}": Learner(partial(LADClassifier, max_rules=size), ladle_size) for size in (2, 4, 8, 40)
    },
}
