"""The experiments of Kashnitsky and Kuznetsov (2016), whose tables are lost from our copy, and structured data."""

from collections import Counter

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.learners import forest
from benchmarks.papers.folds import fewer
from benchmarks.tables import load, prepared
from benchmarks.timing import seconds, show
from ladle import CutpointBinarizer, LADClassifier, LazyRuleClassifier, concepts, read_graphs, read_table

TABLES = ["glass", "wine", "zoo", "wdbc", "ionosphere", "heart", "german", "tictactoe", "car"]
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


def kernel_svm(subtrees):
    """The learner and its input, the cosine of each pair of graphs, which no label enters."""
    kernel = cosine_similarity(DictVectorizer().fit_transform(subtrees))
    return GridSearchCV(SVC(kernel="precomputed"), {"C": [1, 10, 100]}, cv=3), kernel


def accuracy(folder, repeats):
    tuned = GridSearchCV(
        LazyRuleClassifier(criterion="pmi", budget=10_000),
        {"max_conditions": [3, 5, 7], "n_rules": [1, 5]},
        cv=StratifiedShuffleSplit(1, test_size=0.2, random_state=0),
        error_score="raise",
    )
    tree = prepared(DecisionTreeClassifier(max_leaf_nodes=12, min_samples_leaf=5, random_state=0))
    learners = {
        "default": (LazyRuleClassifier(), repeats),
        "forest": (forest(), repeats),
        "tuned PMI": (tuned, fewer(repeats)),
        "PMI, intent": (LazyRuleClassifier(criterion="pmi", bound="intent"), fewer(repeats)),
        "evidence": (LazyRuleClassifier(criterion="evidence"), fewer(repeats)),
        "12-leaf tree": (tree, repeats),
    }
    rows = []
    for name in TABLES:
        X, y = load(folder / "tables", name)
        rows.append([name, *(score(learner, X, y, times) for learner, times in learners.values())])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    show("Accuracy on tables", ["table", *learners], rows)

    rows = []
    for name in sorted(path.name.split(".")[0] for path in (folder / "tables").glob("*.csv*")):
        X, y = load(folder / "tables", name)
        rows.append(
            [name, *(score(learner, X, y, 1) for learner in (DummyClassifier(), LazyRuleClassifier()))]
        )
    show("Accuracy on every table", ["table", "commonest class", "default"], rows)

    sets = {name: read_graphs(folder / "graphs" / name) for name in (*PTC, "MUTAG")}
    rows = []
    for name in sets:
        X, y = sets[name][["graph"]], sets[name]["class"]
        figures = [
            [
                score(LazyRuleClassifier(hypotheses=h, fragment_size=k), X, y, fewer(repeats))
                for h in ("closed", "intersections")
            ]
            for k in (2, 3, 4, 5)
        ]
        rows.append([name, *(f"{best:.3f} / {every:.3f}" for best, every in figures)])
    show(
        "Accuracy on graphs by fragment size: best 5 closed / all intersections",
        ["set", "2", "3", "4", "5"],
        rows,
    )

    rows = []
    for name, table in sets.items():
        subtrees = [weisfeiler_lehman(dict(graph.nodes(data="label")), graph.adj) for graph in table.graph]
        times = fewer(repeats) if name in PTC else repeats
        rows.append([name, *_structured(table, "graph", "graph", subtrees, times)])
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
        rows.append([name, *_structured(table, "sequence", "sequence", subtrees, fewer(repeats))])
        positions = pd.DataFrame(map(list, table.sequence))
        learners = DummyClassifier(), LazyRuleClassifier(), LADClassifier()
        rows.append(
            [
                f"{name}, a column for each position",
                *(score(e, positions, table["class"], repeats) for e in learners),
                "",
            ]
        )
    show("Accuracy on structures", ["set", "commonest class", "lazy", "LADClassifier", "WL kernel SVM"], rows)


def _structured(table, column, kind, subtrees, repeats):
    learners = (
        DummyClassifier(),
        LazyRuleClassifier(kinds={column: kind}),
        LADClassifier(kinds={column: kind}),
    )
    ours = [score(learner, table[[column]], table["class"], repeats) for learner in learners]
    return *ours, score(*kernel_svm(subtrees), table["class"], repeats)


def _molecules(table):
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        atoms = [
            molecule.GetAtoms() if molecule else [] for molecule in map(Chem.MolFromSmiles, table.smiles)
        ]
    subtrees = [
        weisfeiler_lehman(
            {a.GetIdx(): (a.GetSymbol(), a.GetIsAromatic()) for a in own},
            {a.GetIdx(): [n.GetIdx() for n in a.GetNeighbors()] for a in own},
        )
        for own in atoms
    ]
    return _structured(table, "smiles", "molecule", subtrees, 1)


def speed(folder):
    import concepts as peer

    cases = {name: (*load(folder / "tables", name), None) for name in (*TABLES, "letter", "adult")}
    for name, path, kind in (
        ("BBBP", "graphs/bbbp_smiles.csv", "molecule"),
        ("splice", "sequences/splice.csv", "sequence"),
    ):
        table, column = read_table(folder / path), "smiles" if kind == "molecule" else kind
        cases[name] = table[[column]], table["class"], {column: kind}
    rows = []
    for name, (X, y, kinds) in cases.items():
        test = X.index % 5 == 0
        # The forest needs fragments counted for it too.
        peer_forest = (
            make_pipeline(CutpointBinarizer(n_cuts=1, kinds=kinds), forest()[-1]) if kinds else forest()
        )
        ours, theirs = (
            seconds(
                lambda e=e, X=X, y=y, test=test: e.fit(X[~test], y[~test]).predict(X[test]), 1, len(y) < 2000
            )
            for e in (LazyRuleClassifier(kinds=kinds), peer_forest)
        )
        rows.append([name, ours, theirs, ours / theirs])
    rows.append(["median", *np.median([row[1:] for row in rows], axis=0)])
    rows = [[name, *(f"{figure:.2f}" for figure in figures)] for name, *figures in rows]
    show(
        "Speed of fitting, and predicting a fifth", ["table", "lazy, s", "300-tree forest, s", "ratio"], rows
    )

    # Few objects and many attributes: the package's search takes a step for each object, so this suits it.
    crosses = np.random.default_rng(0).random((28, 200)) < 0.46
    names = [f"g{i}" for i in range(28)], [f"m{j}" for j in range(200)]
    context, found = peer.Context(*names, list(map(tuple, crosses.tolist()))), []
    # Its bare search, since its public ``lattice`` also builds the order. Neither side looks up names.
    theirs = seconds(lambda: found.extend(context._lattice()), 1, warm=False)
    count = len(found)
    found.clear()
    if count != len(list(concepts(crosses))):
        raise RuntimeError("Ladle and the concepts package disagree on the number of concepts.")
    ours = seconds(lambda: list(concepts(crosses)), 5)
    header = ["concepts", "Ladle, s", "the concepts package, s", "times faster"]
    show("Speed of listing concepts", header, [[f"{count:,}", ours, theirs, f"{theirs / ours:.0f}"]])
