"""The lazy paper's experiments, whose tables are lost from its text, and structured data."""

from collections import Counter

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.learners import forest
from benchmarks.tables import load, prepared
from benchmarks.timing import seconds, show
from ladle import LADClassifier, LazyRuleClassifier, concepts, read_graphs, read_table

TABLES = ["bcw", "credit", "heart", "hepatitis", "ionosphere", "pima", "tictactoe", "voting", "wdbc"]
PTC = ["PTC_MR", "PTC_FR", "PTC_MM", "PTC_FM"]


def score(estimator, X, y, repeats):
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=1)
    return float(cross_val_score(estimator, X, y, cv=folds, error_score="raise").mean())


def weisfeiler_lehman(labels, neighbours, rounds=3):
    """A graph's subtree features, whose dot product is the kernel."""
    features = Counter(map(str, labels.values()))
    for _ in range(rounds):
        labels = {
            node: hash((labels[node], *sorted(map(str, map(labels.get, near)))))
            for node, near in neighbours.items()
        }
        features.update(map(str, labels.values()))
    return features


def kernel_svm():
    return make_pipeline(
        DictVectorizer(), Normalizer(), GridSearchCV(SVC(kernel="linear"), {"C": [1, 10, 100]}, cv=3)
    )


def accuracy(folder, repeats):
    grid = {"max_conditions": [3, 5, 7], "n_rules": [1, 3, 5]}
    tuned = GridSearchCV(LazyRuleClassifier(criterion="pmi", bound="intent", budget=10_000), grid, cv=3)
    tree = prepared(DecisionTreeClassifier(max_leaf_nodes=12, min_samples_leaf=5, random_state=0))
    rows = []
    for name in TABLES:
        X, y = load(folder / "tables", name)
        rows.append(
            [
                name,
                score(LazyRuleClassifier(), X, y, repeats),
                score(tuned, X, y, 1),
                score(tree, X, y, repeats),
            ]
        )
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    show("Tables: accuracy", ["table", "our default", "tuned PMI", "12-leaf tree"], rows)

    sets = {name: read_graphs(folder / "graphs" / name) for name in (*PTC, "MUTAG")}
    rows = []
    for name in PTC:
        X, y = sets[name][["graph"]], sets[name]["class"]
        figures = [
            [
                score(LazyRuleClassifier(hypotheses=h, fragment_size=k), X, y, 1)
                for h in ("best", "intersections")
            ]
            for k in (2, 3, 4, 5)
        ]
        rows.append([name, *(f"{best:.3f} / {every:.3f}" for best, every in figures)])
    show("PTC: best 5 / all intersections, by fragment size", ["set", "2", "3", "4", "5"], rows)

    rows = []
    for name, table in sets.items():
        subtrees = [weisfeiler_lehman(dict(graph.nodes(data="label")), graph.adj) for graph in table.graph]
        rows.append([name, *_structured(table, "graph", "graph", subtrees, repeats)])
    rows.append(["BBBP", *_molecules(read_table(folder / "graphs" / "bbbp_smiles.csv"))])
    for name in ("promoters", "splice"):
        table = read_table(folder / "sequences" / f"{name}.csv")
        paths = [
            {i: [j for j in (i - 1, i + 1) if 0 <= j < len(s)] for i in range(len(s))} for s in table.sequence
        ]
        subtrees = [
            weisfeiler_lehman(dict(enumerate(s)), path, 2)
            for s, path in zip(table.sequence, paths, strict=True)
        ]
        times = repeats if len(table) < 1000 else 1
        rows.append([name, *_structured(table, "sequence", "sequence", subtrees, times)])
        positions = pd.DataFrame(map(list, table.sequence))
        learners = DummyClassifier(), LazyRuleClassifier(), LADClassifier()
        rows.append(
            [
                f"{name}, a column for each position",
                *(score(e, positions, table["class"], times) for e in learners),
                "",
            ]
        )
    show("Structures: accuracy", ["set", "commonest class", "lazy", "LADClassifier", "WL kernel SVM"], rows)


def _structured(table, column, kind, subtrees, repeats):
    learners = (
        DummyClassifier(),
        LazyRuleClassifier(kinds={column: kind}),
        LADClassifier(kinds={column: kind}),
    )
    ours = [score(learner, table[[column]], table["class"], repeats) for learner in learners]
    return *ours, score(kernel_svm(), subtrees, table["class"], repeats)


def _molecules(table):
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        atoms = [
            molecule.GetAtoms() if molecule else [] for molecule in map(Chem.MolFromSmiles, table.smiles)
        ]
    subtrees = [
        weisfeiler_lehman(
            {a.GetIdx(): a.GetSmarts() for a in own},
            {a.GetIdx(): [n.GetIdx() for n in a.GetNeighbors()] for a in own},
        )
        for own in atoms
    ]
    return _structured(table, "smiles", "molecule", subtrees, 1)


def speed(folder):
    import concepts as peer

    ratios = []
    for name in TABLES:
        X, y = load(folder / "tables", name)
        test = X.index % 5 == 0
        ours, theirs = (
            seconds(lambda e=e, X=X, y=y, test=test: e.fit(X[~test], y[~test]).predict(X[test]), 1)
            for e in (LazyRuleClassifier(), forest())
        )
        ratios.append(ours / theirs)
    rows = [
        [
            "fit and predict a fifth, over a 300-tree forest: median (most)",
            f"{np.median(ratios):.2f} ({max(ratios):.2f})",
        ]
    ]

    crosses = np.random.default_rng(0).random((200, 28)) < 0.46
    ours = seconds(lambda: list(concepts(crosses)), 5)
    names = [f"g{i}" for i in range(200)], [f"m{j}" for j in range(28)]
    context = peer.Context(*names, list(map(tuple, crosses.tolist())))
    count = len(list(concepts(crosses)))
    for title, call in (
        ("lattice", lambda: len(context.lattice)),
        ("FCbO", lambda: peer.algorithms.get_concepts(context)),
    ):
        rows.append(
            [
                f"{count:,} concepts: times faster than the package's {title}",
                f"{seconds(call, 1, False) / ours:.0f}",
            ]
        )
    show("Speed, one thread", ["", "ratio"], rows)
