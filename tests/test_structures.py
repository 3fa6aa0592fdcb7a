import itertools
import sys
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from sklearn.metrics import roc_auc_score

from ladle import (
    CutpointBinarizer,
    LADClassifier,
    LadleError,
    LadleWarning,
    LazyRuleClassifier,
    load,
    read_graphs,
    read_table,
)
from ladle.table.fragments.column import StructureColumn
from ladle.table.fragments.structures import Graphs, Molecules, Sequences
from ladle.table.fragments.subgraphs import parse_name
from tests.bit_problems import subsets
from tests.samples import from_csv


def random_graph(seed, nodes=6, density=0.5):
    rng, graph = np.random.default_rng(seed), nx.gnp_random_graph(nodes, density, seed=seed)
    nx.set_node_attributes(graph, {node: "ab"[rng.integers(1 + seed % 2)] for node in graph}, "label")
    nx.set_edge_attributes(
        graph, {edge: "xy"[rng.integers(1 + seed % 3 // 2)] for edge in graph.edges}, "label"
    )
    return graph


def isomorphic(a, b):
    return nx.is_isomorphic(a, b, node_match=dict.__eq__, edge_match=dict.__eq__)


def as_networkx(name):
    parsed, graph = parse_name(name), nx.Graph()
    graph.add_nodes_from((node, {"label": label[1:-1]}) for node, label in enumerate(parsed.labels))
    graph.add_edges_from(
        (a, b, {"label": e[1:-1]}) for a, near in enumerate(parsed.neighbours) for b, e in near.items()
    )
    return graph


@pytest.mark.parametrize("seed", range(8))
def test_fragments_agree_with_networkx(seed):
    graph, kind = random_graph(seed), Graphs()
    classes = []  # each isomorphism class, with its node sets
    for nodes in subsets(graph, 5):
        for edges in [(), *subsets(graph.subgraph(nodes).edges(data=True))]:
            part = nx.create_empty_copy(graph.subgraph(nodes))
            part.add_edges_from(edges)
            if nx.is_connected(part):
                known = next((entry for entry in classes if isomorphic(entry[0], part)), None)
                known[1].add(nodes) if known else classes.append((part, {nodes}))
    found = kind.fragments(kind.parse(graph), 5)
    assert len(found) == len(classes)
    for name, count in found.items():
        assert [len(sets) for part, sets in classes if isomorphic(part, as_networkx(name))] == [count]
    shuffled = nx.Graph()
    shuffled.add_nodes_from(reversed(list(graph.nodes(data=True))))
    shuffled.add_edges_from(graph.edges(data=True))
    assert kind.fragments(kind.parse(shuffled), 5) == found
    assert kind.counting(list(found))(kind.parse(graph)) == list(found.values())


def test_graphs_that_colour_refinement_confuses_get_two_names():
    kind = Graphs()
    prism, bipartite = (
        kind.fragments(kind.parse(g), 6)
        for g in (nx.circular_ladder_graph(3), nx.complete_bipartite_graph(3, 3))
    )
    fullest = [max(counts, key=lambda name: name.count("-")) for counts in (prism, bipartite)]
    assert fullest[0] != fullest[1]


def smarts_agree(smiles):
    kind = Molecules()
    molecules = [m for m in map(kind.parse, smiles) if m is not None]
    descriptions = [kind.fragments(molecule, 5) for molecule in molecules]
    fragments = sorted(set().union(*descriptions))
    count = kind.counting(fragments)
    return all(
        count(m) == [own[f] for f in fragments] for m, own in zip(molecules, descriptions, strict=True)
    )


def test_rdkit_matches_each_fragment_exactly_where_it_was_found():
    assert smarts_agree(
        [
            "c1ccccc1-c1ccncc1",
            "C1CC1C#N",
            "[Na+].[O-]C(=O)c1cc[se]c1",
            "[2H]OC12CC1C2",
            "O=c1cc[nH]cc1",
            "N->[Pt]Cl",
        ]
    )


def test_likewise_on_public_molecules(public):
    assert smarts_agree(read_table(public / "graphs" / "bbbp_smiles.csv").smiles[::20])


def molecules():
    parts = itertools.product(
        ["C", "CC", "CCC", "OCC", "ClC", "c1ccccc1"],
        ["C", "CC", "C(C)", "CO", "CS"],
        ["N=O", "N", "C=O", "O"],
    )
    table = pd.DataFrame(
        {"smiles": ["".join(part) for part in parts], "dose": np.random.default_rng(0).integers(0, 10, 120)}
    )
    return table.assign(toxic=np.where(table.smiles.str.contains("N=O") | (table.dose > 7), "yes", "no"))


def test_molecules_beside_ordinary_columns(cli):
    table = molecules()
    table.loc[1, "smiles"] = "C1CC("
    table.to_csv("t.csv", index=False)
    fitted = cli("fit", "t.csv", "--target", "toxic", "--kinds", "smiles=molecule", "-o", "m.json", "--cv", 2)
    assert "invalid SMILES, counted as missing (row 3)" in fitted.err
    assert "N=O" in fitted.out
    model = load("m.json")
    with pytest.warns(LadleWarning, match="row 1"):
        assert [rule.rows for rule in model.rules] == model.fires(table).sum(axis=0).tolist()
    assert model.predict({"smiles": "O=NCCBr", "dose": 1})[0] == "yes"
    out = from_csv(cli("predict", "m.json", "t.csv").out)
    assert (out.prediction == out.toxic).mean() > 0.98
    assert out.unknown[1].startswith("smiles = C1CC(")
    assert model.fires(table[2:]).any(axis=0).all()
    assert Chem.MolFromSmarts(next(s for _, s in model.evaluator.subjects if s))


@pytest.mark.parametrize("hypotheses", ["best", "intersections"])
def test_lazy_molecules(hypotheses):
    table = molecules().query("dose < 8")
    clf = LazyRuleClassifier(hypotheses=hypotheses, kinds={"smiles": "molecule"}).fit(
        table[["smiles"]], table.toxic
    )
    explanations = clf.explain(pd.DataFrame({"smiles": ["BrCCN=O", "BrCCCO"]}))
    assert [e.prediction for e in explanations] == ["yes", "no"]
    assert "contains" in str(explanations[0].rules[0])


@pytest.mark.parametrize("as_items", [False, True])
def test_sequences_count_overlaps(as_items, tmp_path):
    kind = Sequences()
    assert kind.fragments("aaab", 2) == Counter(a=3, b=1, aa=2, ab=1)
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACG"), 14)) for _ in range(300)]
    y = [sum(text[i : i + 2] == "AA" for i in range(13)) >= 2 for text in texts]
    X = pd.DataFrame({"dna": [list(text) for text in texts] if as_items else texts})
    LADClassifier(kinds={"dna": "sequence"}).fit(X, y).model_.save(tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    assert model.rules[0].premise == (
        'dna contains at least 2 "A A"' if as_items else "dna contains at least 2 AA"
    )
    assert model.predict(X).tolist() == y


def test_a_tu_folder(tmp_path):
    files = {
        "A": "1, 2\n2, 1\n3, 4\n4, 3\n",
        "graph_indicator": "1\n1\n2\n2\n2\n",
        "graph_labels": "1\n-1\n",
        "node_labels": "0\n1\n0\n0\n1\n",
    }
    for name, text in files.items():
        (tmp_path / f"T_{name}.txt").write_text(text)
    (tmp_path / "T_legend.csv").write_text("kind,label,name\nnode,0,Na\n")
    table = read_graphs(tmp_path)
    assert table["class"].tolist() == [1, -1]
    assert [[label for _, label in graph.nodes(data="label")] for graph in table.graph] == [
        ["Na", 1],
        ["Na", "Na", 1],
    ]
    Path(tmp_path / "T_A.txt").write_text("1, 9\n")
    with pytest.raises(LadleError, match="does not exist"):
        read_graphs(tmp_path)


def test_mutag(public, tmp_path):
    table = read_graphs(public / "graphs" / "MUTAG")
    assert (len(table), sum(map(len, table.graph))) == (188, 3371)
    LADClassifier().fit(table[["graph"]], table["class"]).model_.save(tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    assert [rule.rows for rule in model.rules] == model.fires(table).sum(axis=0).tolist()


def test_limits_and_extras(monkeypatch):
    graphs = pd.DataFrame({"g": np.fromiter([nx.path_graph(3), nx.complete_graph(200)], object)})
    with pytest.raises(LadleError, match="row 1: it is too dense"):
        LADClassifier().fit(graphs, [0, 1])
    with pytest.raises(LadleError, match="from 1 to 7"):
        CutpointBinarizer(fragment_size=30).fit(graphs)
    monkeypatch.setitem(sys.modules, "rdkit.Chem", None)
    with pytest.raises(LadleError, match=r'pip install ".\[chem\]"'):
        LADClassifier(kinds={"s": "molecule"}).fit(pd.DataFrame({"s": ["C", "O"]}), [0, 1])


def test_many_fragments_are_counted_as_rdkit_counts_them():
    chem = pytest.importorskip("rdkit.Chem")
    groups = [
        "c1ccccc1",
        "C(=O)O",
        "N1CCOCC1",
        "c1ccncc1",
        "S(=O)(=O)N",
        "C1CC1",
        "[Si]C",
        "c1ccsc1",
        "C#N",
        "Cl",
    ]
    smiles = pd.Series([f"{a}({b}){c}" for a in ("C", "N", "OP", "FC") for b in groups for c in groups[::3]])
    cells = StructureColumn(smiles, "smiles", "molecule")
    names = sorted({name for found in cells.descriptions(5) for name in found})
    assert len(names) > 500
    for fragments in (names, [*names, "[OH]"]):
        queries = [*map(chem.MolFromSmarts, fragments)]
        matched = [[len(molecule.GetSubstructMatches(q)) for molecule in cells.structures] for q in queries]
        assert cells.counts(fragments).tolist() == matched


def test_real_molecules_get_the_many_weak_rules_that_they_need(public):
    table = read_table(public / "graphs" / "bbbp_smiles.csv").sample(frac=1, random_state=0)
    train, test = table[:1500], table[1500:]
    clf = LADClassifier(kinds={"smiles": "molecule"}).fit(train[["smiles"]], train["class"])
    assert len(clf.model_.rules) > 20
    assert roc_auc_score(test["class"], clf.predict_proba(test[["smiles"]])[:, 1]) > 0.86
