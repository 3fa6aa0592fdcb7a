"""Tables 1, 2 and 4 to 7 of Masich et al. (2022)."""

import time
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.learners import forest
from benchmarks.papers.folds import beside, fewer, validate
from benchmarks.tables import load, prepared
from benchmarks.timing import seconds, show
from ladle import CutpointBinarizer, InformativeSelection, LADClassifier, MaximumPatterns, ParetoPatterns

# By initial probability: patterns by power, then accuracy and the percentage of rows uncovered.
# The paper's two highest bands are joined, since no class has over 300 rows in our training folds.
TABLES_1_AND_2 = {
    0.5: (1240, 394, 106, 465 + 0, 0.888, 18.5),
    0.3: (200, 113, 268, 974 + 3, 0.946, 1.0),
    0.1: (20, 4, 545, 1770 + 962, 0.932, 0.0),
}
TABLE_4 = (0.726, 0.426, 0.761, 8109)
TABLE_5 = {
    0: (0.765, 0.794, 0.735),
    1: (0.765, 0.794, 0.735),
    2: (0.794, 0.853, 0.735),
    3: (0.779, 0.882, 0.676),
    4: (0.794, 0.912, 0.676),
    5: (0.676, 0.471, 0.882),
}
TABLE_6 = {1: (96, 3, 6, 7, 7.8, 9, 16), 0: (103, 6, 9, 11, 11.5, 14, 19)}
TABLE_7 = {
    "bcw": (0.967, 0.951, 0.953, 0.957, 0.966, 0.966, 0.965),
    "hepatitis": (0.858, 0.819, 0.826, 0.819, 0.806, 0.806, 0.847),
    "pima": (0.736, 0.682, 0.687, 0.691, 0.687, 0.682, 0.749),
    "voting": (0.961, 0.945, 0.952, 0.954, 0.954, 0.949, 0.973),
}
FUZZINESS = (0, 0.05, 0.1, 0.15, 0.2)
INFARCTION = {"init_probability": 0.05, "mutation_rate": 0.005}


def mga_lad(binarizer=None, select=None, **settings):
    return LADClassifier(
        binarizer=binarizer, patterns=ParetoPatterns(**settings), vote="simple", select=select, min_rows=1
    )


def filled_infarction(folder):
    """The paper's first preparation, and its largest experiment."""
    X, y = load(folder / "tables", "mi_complications")
    X = X.loc[:, X.isna().sum() <= 100]
    X = X.fillna(X.mode().iloc[0])
    X = X.astype({name: "category" for name in X if X[name].nunique() <= 10})
    return X, y, mga_lad(population={1: 50, 0: 20}, generations={1: 100, 0: 10}, **INFARCTION)


def accuracy(folder, repeats):
    X, y = load(folder / "tables", "bcw")
    X, y = X.dropna(), y[X.notna().all(axis=1)]
    every_value = CutpointBinarizer("width", 9)  # the values are 1 to 10
    rows = []
    for probability, published in TABLES_1_AND_2.items():
        estimator = mga_lad(every_value, init_probability=probability, mutation_rate=0.05)
        result = validate(estimator, X, y, repeats, cv=3, count_uncovered=True)
        powers = pd.cut(result.rules().own, [0, 1, 5, 100, np.inf]).value_counts(sort=False) / len(
            result.models
        )
        figures = *powers, result.accuracy, 100 * result.uncovered
        rows.append([str(probability), *map(beside, figures, published, (0, 0, 0, 0, 3, 1))])
    header = [
        "initial probability",
        "1 row",
        "2 to 5",
        "6 to 100",
        "over 100",
        "accuracy",
        "uncovered, %",
    ]
    show("Tables 1 and 2: bcw patterns by own rows covered", header, rows)

    X, y, estimator = filled_infarction(folder)
    rows = []
    for class_weight in ("balanced", None):  # the paper states no class weights
        result = validate(clone(estimator).set_params(class_weight=class_weight), X, y, fewer(repeats), cv=3)
        figures = result.accuracy, result.recall(1), result.recall(0), result.mean_rules
        rows.append([class_weight or "none", *map(beside, figures, TABLE_4, (3, 3, 3, 0))])
    header = ["accuracy", "sensitivity", "specificity"]
    show("Table 4: atrial fibrillation, gaps filled", ["class weights", *header, "patterns"], rows)
    _balanced_infarction(folder, repeats, header)
    _table_7(folder, repeats)


def _balanced_infarction(folder, repeats, header):
    X, y = load(folder / "tables", "mi_complications")
    cases, controls = y.index[y == 1], y.index[y == 0]
    # Each way of choosing the controls gives samples, and the repeats of cross-validation on each.
    designs = {
        "random": ([y.groupby(y).sample(len(cases), random_state=seed).index for seed in range(repeats)], 1),
        "first": ([cases.union(controls[: len(cases)])], repeats),
        "last": ([cases.union(controls[-len(cases) :])], repeats),
    }

    groups = {
        "cases": cases,
        "first controls": controls[: len(cases)],
        "last controls": controls[-len(cases) :],
    }
    died = load(folder / "tables", "mi_complications", "LET_IS")[1] > 0
    rows = [
        [title, float(X.S_AD_ORIT[at].isna().mean()), float(died[at].mean())] for title, at in groups.items()
    ]
    show("What the file's order tells: shares of rows", ["rows", "lack `S_AD_ORIT`", "died"], rows)

    def run(estimator, design):
        samples, times = designs[design]
        results = [validate(estimator, X.loc[rows], y[rows], times) for rows in samples]
        return results, np.mean([(r.accuracy, r.recall(1), r.recall(0)) for r in results], axis=0)

    rows, at_four = [], {}
    for design in designs:
        for threshold, published in TABLE_5.items():
            select = InformativeSelection(threshold, measure="boosting")
            results, figures = run(mga_lad(CutpointBinarizer("width", 4), select, **INFARCTION), design)
            rows.append([design, f"I > {threshold}", *map(beside, figures, published, [3] * 3)])
            if threshold == 4:
                at_four[design] = pd.concat(result.rules() for result in results)
        rows.append([design, "300-tree forest", *map(float, run(forest(), design)[1])])
    show("Table 5: atrial fibrillation, balanced samples with gaps", ["controls", "selection", *header], rows)
    rows = []
    for (design, rules), (label, published) in product(at_four.items(), TABLE_6.items()):
        degree = rules.degree[rules.then == label]
        least, q1, median, q3, most = degree.quantile([0, 0.25, 0.5, 0.75, 1])
        figures = len(degree) / (5 * repeats), least, q1, median, degree.mean(), q3, most
        cells = map(beside, figures, published, (0, 0, 0, 0, 1, 0, 0))
        rows.append([design, "positive" if label else "negative", *cells])
    header = ["controls", "class", "patterns", "least", "Q1", "median", "mean", "Q3", "most"]
    show("Table 6: degree at I > 4", header, rows)


def _table_7(folder, repeats):
    random_forest = prepared(RandomForestClassifier(random_state=0))
    best_other = {"hepatitis": prepared(StandardScaler(), SVC()), "voting": prepared(LogisticRegression())}
    rows, scores = [], []
    for name, published in TABLE_7.items():
        X, y = load(folder / "tables", name)
        fuzzy = [MaximumPatterns("coverage", max_impurity=share) for share in FUZZINESS]
        learners = [LADClassifier(patterns=p, vote="simple", select=None) for p in (*fuzzy, "pareto")]
        learners = [best_other.get(name, random_forest), *learners, LADClassifier(patterns="pareto")]
        results = [validate(learner, X, y, repeats, cv=10) for learner in learners]
        scores.append([result.accuracy for result in results])
        rows.append(
            [name, *map(beside, scores[-1], published, [3] * 7), scores[-1][-1], results[-1].mean_rules]
        )
    ours, theirs = np.mean(scores, axis=0), np.mean(list(TABLE_7.values()), axis=0)
    rows.append(["mean", *map(beside, ours, theirs, [3] * 7), float(ours[-1]), ""])
    header = [
        "table",
        "best other",
        *(f"φ = {share}" for share in FUZZINESS),
        "MGA-LAD",
        "fitted vote",
        "its rules",
    ]
    show("Table 7: accuracy", header, rows)


class _TimedPatterns(ParetoPatterns):
    """Times the search for patterns, which is all that pymoo does."""

    took = 0.0

    def generate(self, context, search):
        started = time.perf_counter()
        patterns = super().generate(context, search)
        _TimedPatterns.took = time.perf_counter() - started
        return patterns


def speed(folder):
    X, y, estimator = filled_infarction(folder)
    rows = y.sample(1190, random_state=0).index
    X, y = X.loc[rows], y[rows]
    ours, trees = seconds(lambda: estimator.fit(X, y)), seconds(lambda: forest().fit(X, y))
    patterns = _TimedPatterns(**estimator.patterns.get_params())
    clone(estimator).set_params(patterns=patterns).fit(X, y)
    binary = CutpointBinarizer(**patterns.binarizer_defaults).fit_transform(X).astype(bool)
    _pymoo_seconds(binary, y.to_numpy(), 0, 20, 1)  # its imports are not counted
    # pymoo is timed on five bases of each class, and scaled to them all.
    theirs = sum(
        (y == label).sum()
        * np.mean([_pymoo_seconds(binary, y.to_numpy(), b, *size) for b in np.flatnonzero(y == label)[:5]])
        for label, size in ((1, (50, 100)), (0, (20, 10)))
    )
    rows = [
        [title, f"{took:.2f}", f"{took / trees:.2f}", f"{theirs / took:.0f}"]
        for title, took in (("whole fit", ours), ("search for patterns alone", patterns.took))
    ]
    header = ["part", "seconds", "ratio to a 300-tree forest", "times faster than pymoo's search"]
    show("Speed of the largest experiment", header, rows)


def _pymoo_seconds(binary, y, base, population, generations):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.optimize import minimize

    differs, own = (binary != binary[base]).T.astype(np.float32), y == y[base]

    class Coverage(Problem):
        def _evaluate(self, genomes, out, *_, **__):
            covered = genomes.astype(np.float32) @ differs == 0
            out["F"] = np.column_stack([-covered[:, own].sum(axis=1), covered[:, ~own].sum(axis=1)])

    start = np.random.default_rng(0).random((population, len(differs))) < INFARCTION["init_probability"]
    mutation = BitflipMutation(prob=1.0, prob_var=INFARCTION["mutation_rate"])
    algorithm = NSGA2(
        population,
        sampling=start,
        crossover=UniformCrossover(),
        mutation=mutation,
        eliminate_duplicates=False,
    )
    problem = Coverage(n_var=len(differs), n_obj=2, xl=0, xu=1, vtype=bool)
    return seconds(lambda: minimize(problem, algorithm, ("n_gen", generations + 1), seed=0), 1, warm=False)
