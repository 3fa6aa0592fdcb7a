"""The papers' methods on tables that do not suit them: noisy labels, a tiny class, many numbers, twin fragments."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ladle import LADClassifier, LadleWarning, LazyRuleClassifier, ReductSelector, load, reducts


def noisy(n=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 5)).round(2), columns=[*"abcde"])
    return X, pd.Series(np.where(2 * X.d + 1.5 * X.b + rng.normal(size=n) > 0, "yes", "no"), name="y")


def test_a_noisy_table_gets_a_short_list_and_a_next_step_that_works(cli):
    X, y = noisy()
    X.assign(y=y).to_csv("t.csv", index=False)
    found = json.loads(cli("reduct", "t.csv", "--target", "y", "--json", "--cv", 3).out)
    assert (len(found["reduct"]), found["suggested"][:2]) == (5, ["d", "b"])
    assert len(found["suggested"]) <= 3  # chance may let one column of noise in
    for short in found["short_lists"]:
        assert short["dependency"] == pytest.approx(reducts.dependency(X, y, short["columns"], fuzzy=True))
    flags = cli("reduct", "t.csv", "--target", "y", "--cv", 3).out.split("ladle fit")[1].split()
    cli("fit", "t.csv", "--target", "y", *flags, "-o", "m.json")
    assert {"b", "d"} <= set(load("m.json").evaluator.columns) <= set(found["suggested"])
    assert flags[-1] == f"columns__max_columns={len(found['suggested'])}"


def test_a_short_list_passes_over_a_copy_and_a_column_of_many_values():
    X, y = noisy()
    X = X.assign(twin=2 * X.d, ward=[f"w{row % 25}" for row in X.index])
    kept = set(ReductSelector(max_columns=2).fit(X, y).reduct_)
    assert kept in ({"b", "d"}, {"b", "twin"})


def test_a_command_that_has_only_classes_offers_no_task(cli):
    noisy(60)[0].assign(y=np.arange(60) % 3).to_csv("t.csv", index=False)
    ran = cli("reduct", "t.csv", "--target", "y", "--cv", 0)
    assert "--task" not in ran.out + ran.err


def test_a_tiny_class_does_not_set_the_size_of_every_part():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(5), [100, 100, 100, 100, 5])
    X, new = (rng.normal(size=(len(y), 5)) + 3 * np.eye(5)[y] for _ in range(2))
    ensemble = LADClassifier(ensemble="balanced").fit(X, y)
    assert len(ensemble.model_.members) == 2
    assert ensemble.score(new, y) > LADClassifier().fit(X, y).score(new, y) - 0.03


def test_a_note_of_some_members_says_how_many():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [600, 50])
    model = LADClassifier(ensemble="balanced").fit(rng.normal(size=(650, 3)) + 0.4 * y[:, None], y).model_
    empty = sum(not member.rules for member in model.member_models)
    assert 0 < empty < 12
    said = [note for note in model.history.notes if "no rule was learned" in note]
    assert [note.split(":")[0] for note in said] == [f"In {empty} of 12 members"]


def path(labels):
    graph = nx.path_graph(len(labels))
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    return graph


@pytest.mark.parametrize(("kind", "make"), [("graph", path), ("sequence", str), ("molecule", str)])
def test_closed_hypotheses_are_maximal_common_fragments(kind, make):
    if kind == "molecule":
        pytest.importorskip("rdkit")
    X, y = pd.DataFrame({"s": [*map(make, ["CNO"] * 6 + ["CC"] * 6)]}), ["yes"] * 6 + ["no"] * 6
    new = pd.DataFrame({"s": [make("CNO"), make("CO")]})
    found = LazyRuleClassifier(hypotheses="closed", kinds={"s": kind}).fit(X, y).explain(new)
    atoms = [[sorted(filter(str.isalpha, c.fragment)) for c in e.rules[0].conditions] for e in found]
    assert atoms == [[["C", "N", "O"]], [["O"]]]
    meets = LazyRuleClassifier(hypotheses="intersections", kinds={"s": kind}).fit(X, y)
    assert meets.predict(new, abstain=True).tolist() == ["yes", "yes"]


@pytest.mark.parametrize("budget", [1000, 10**6])
def test_intersections_of_many_numbers_say_that_nothing_held(budget):
    X = np.random.default_rng(0).normal(size=(110, 60))
    lazy = LazyRuleClassifier(hypotheses="intersections", budget=budget).fit(X[:100], X[:100, 0] > 0)
    with pytest.warns(LadleWarning, match="No hypothesis held for 10 of 10 rows.*descents"):
        assert not any(explanation.rules for explanation in lazy.explain(X[100:]))


def test_the_command_says_that_nothing_held(cli):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(110, 60))).add_prefix("x")
    X[:100].assign(y=X.x0 > 0).to_csv("t.csv", index=False)
    X[100:].to_csv("new.csv", index=False)
    ran = cli("lazy", "t.csv", "new.csv", "--target", "y", "--hypotheses", "intersections")
    assert "--hypotheses descents" in ran.err
