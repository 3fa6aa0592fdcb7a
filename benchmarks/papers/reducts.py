"""The reduct paper's Tables 2 to 5."""

import resource

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.papers.folds import beside
from benchmarks.tables import load, prepared
from benchmarks.timing import seconds, show
from ladle import ReductSelector, read_table

RIVALS = ["quick", "vertical", "swarm", "matrix", "harmony"]
# Lengths by the rivals, then SVM and network accuracy with all columns and with harmony search, and its seconds.
PUBLISHED = {
    "pima": (7, 5, 6, 4, 5, 70.1, 72.4, 72.3, 74.3, 80.4),
    "monk1": (5, 3, 5, 3, 3, 94.7, 98.2, 95.3, 98.6, 6.1),
    "bridges": (4, 3, 4, 2, 2, 81.4, 85.8, 79.2, 85.8, 6.8),
    "breast_ljubljana": (6, 5, 5, 4, 5, 81.4, 87.5, 80.6, 87.2, 8.1),
    "horse_colic": (8, 8, 8, 4, 4, 85.4, 91.8, 82.5, 88.9, 123),
    "voting": (11, 9, 9, 8, 8, 91.0, 96.2, 86.7, 92.2, 115),
    "credit": (10, 8, 9, 8, 8, 83.0, 85.2, 83.2, 86.3, 136),
    "tictactoe": (8, 8, 8, 8, 8, 94.8, 97.7, 93.3, 96.6, 82.8),
    "german": (15, 10, 12, 10, 11, 60.7, 69.3, 62.2, 68.7, 316),
    "zoo": (8, 7, 8, 5, 5, 85.4, 98.8, 90.2, 99.0, 7.1),
    "wine": (9, 5, 7, 6, 6, 93.8, 97.4, 95.6, 98.1, 9.9),
    "glass": (7, 5, 7, 3, 3, 60.2, 65.8, 62.3, 67.2, 12.0),
    "heart": (12, 8, 10, 6, 6, 82.5, 85.1, 83.2, 86.3, 20.1),
    "solar_flare": (8, 7, 7, 7, 7, 83.2, 82.4, 86.2, 88.1, 15.8),
    "ionosphere": (25, 7, 10, 18, 18, 93.2, 94.2, 89.9, 92.1, 76.7),
    "wdbc": (23, 19, 21, 19, 19, 96.4, 96.6, 92.1, 94.2, 336),
    "car": (7, 6, 7, 6, 6, 95.6, 98.2, 95.9, 98.5, 129),
    "hepatitis": (9, 6, 9, 4, 4, 86.2, 91.2, 85.7, 89.1, 7.0),
}
# Means over the tables: all columns, then the rivals.
PUBLISHED_MEANS = {
    "SVM": (84.3, 84.3, 85.8, 86.3, 88.7, 88.5),
    "network": (84.2, 84.0, 85.4, 85.9, 88.3, 88.4),
}
PUBLISHED_SECONDS = ("-", 210, 214, 281, 82.65)
LEARNERS = {
    "SVM": SVC,
    "network": lambda: MLPClassifier((16,), solver="lbfgs", alpha=1, max_iter=100, random_state=0),
}


def cross_validated(X, y):
    """Percent correct for each learner, with all columns and with each rival's reduct of the training fold."""
    hits = np.zeros((len(LEARNERS), 1 + len(RIVALS)))
    for train, test in StratifiedKFold(10, shuffle=True, random_state=1).split(X, y):
        choices = [tuple(X), *(tuple(ReductSelector(m).fit(X.iloc[train], y[train]).reduct_) for m in RIVALS)]
        for columns in set(choices):
            encoder = prepared(StandardScaler())
            known, new = (
                encoder.fit_transform(X.iloc[train][list(columns)]),
                encoder.transform(X.iloc[test][list(columns)]),
            )
            right = [
                [(make().fit(known, y[train]).predict(new) == y[test]).sum()] for make in LEARNERS.values()
            ]
            hits += np.array(right) * [choice == columns for choice in choices]
    return 100 * hits / len(y)


def accuracy(folder, repeats):
    methods = [*RIVALS, "entropy", "exact"]
    lengths, times, scores = [], [], []
    for name in PUBLISHED:
        X, y = load(folder / "tables", name)
        selectors = [ReductSelector(method) for method in methods]
        times.append([1000 * seconds(lambda s=s, X=X, y=y: s.fit(X, y), 1) for s in selectors])
        lengths.append([len(selector.reduct_) for selector in selectors])
        scores.append(cross_validated(X, y))
    published = np.array(list(PUBLISHED.values()))
    rows = [
        [name, *map(beside, ours, PUBLISHED[name][:5]), *ours[5:]]
        for name, ours in zip(PUBLISHED, lengths, strict=True)
    ]
    means = np.mean(lengths, axis=0)
    rows.append(
        [
            "mean",
            *map(beside, means, published[:, :5].mean(axis=0).round(2), [2] * 5),
            *(f"{m:.2f}" for m in means[5:]),
        ]
    )
    show("Table 2: length of the reduct", ["table", *methods], rows)

    for k, title in enumerate(LEARNERS):
        rows = []
        for (name, theirs), ours in zip(PUBLISHED.items(), np.array(scores)[:, k], strict=True):
            rows.append(
                [
                    name,
                    beside(ours[0], theirs[5 + 2 * k], 1),
                    *ours[1:5].tolist(),
                    beside(ours[5], theirs[6 + 2 * k], 1),
                ]
            )
        rows.append(["mean", *map(beside, np.mean(scores, axis=0)[k], PUBLISHED_MEANS[title], [1] * 6)])
        show(f"Table {3 + k}: {title} accuracy, %", ["table", "all columns", *RIVALS], rows)
    rows = [
        [name, *(f"{t:.0f}" for t in ours), PUBLISHED[name][-1]]
        for name, ours in zip(PUBLISHED, times, strict=True)
    ]
    rows.append(["mean", *(f"{t:.0f}" for t in np.mean(times, axis=0)), PUBLISHED_SECONDS[-1]])
    show("Table 5: milliseconds", ["table", *methods, "(its harmony search, seconds)"], rows)


def speed(folder):
    from frlearn.feature_preprocessors import FRFS

    X, y = load(folder / "tables", "wdbc")
    ours = seconds(lambda: ReductSelector().fit(X, y))
    theirs = seconds(lambda: FRFS()(X.to_numpy(), pd.factorize(y)[0]), 1, warm=False)
    rows = [["wdbc: times faster than fuzzy-rough-learn's FRFS", f"{theirs / ours:.0f}"]]
    adult, income = load(folder / "tables", "adult")
    splice = read_table(folder / "sequences" / "splice.csv")
    large = {
        "20,000 rows of adult": (adult[:20_000], income[:20_000]),
        "splice": (pd.DataFrame(map(list, splice.sequence)), splice["class"]),
    }
    for title, (X, y) in large.items():
        selector = ReductSelector()
        took = seconds(lambda s=selector, X=X, y=y: s.fit(X, y), 1, warm=False)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        rows.append(
            [
                title,
                f"{len(selector.reduct_)} of {X.shape[1]} columns in {took:.1f} s; the process peaked at {peak} MB",
            ]
        )
    show("Speed and memory, one thread", ["", ""], rows)
