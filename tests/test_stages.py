"""Every allowed combination of stages gives an ordinary model, and the votes do as the papers say."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from ladle import (
    CoverSelection,
    CutpointBinarizer,
    InformativeSelection,
    LADClassifier,
    LadleError,
    MaximumPatterns,
    SequentialPatterns,
    SupportSetSelector,
    load,
)
from ladle.model.store import to_json
from tests.samples import clinic, clinic_table

GENERATORS = ["maximum", "pareto", "enumerated", "sequential"]
X, y = clinic(200)


@parametrize_with_checks(
    [
        CutpointBinarizer(),
        CutpointBinarizer("merged"),
        SupportSetSelector(),
        *(LADClassifier(patterns=name) for name in GENERATORS),
        LADClassifier(patterns="maximum", vote="weighted"),
        LADClassifier(patterns="sequential", vote="first"),
    ]
)
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("select", ["auto", "informative", "cover", None])
@pytest.mark.parametrize(
    ("patterns", "vote"),
    [
        ("residual", "fitted"),
        *((g, v) for g in GENERATORS for v in ("fitted", "simple", "weighted", "first")),
    ],
)
def test_combinations(patterns, vote, select, tmp_path):
    X, y = clinic(200, classes=3)
    weights = np.random.default_rng(0).uniform(0.5, 2, 200)
    limits = {"max_rules": 6, "max_conditions": 3} if select == "cover" else {}
    clf = LADClassifier(patterns=patterns, vote=vote, select=select, class_weight={"grave": 1.5}, **limits)
    model = clf.fit(X, y, weights).model_
    model.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert (loaded, str(loaded)) == (model, str(model))
    chances = loaded.predict_proba(X)
    assert (chances == clf.predict_proba(X)).all()
    assert (clf.classes_[chances.argmax(axis=1)] == clf.predict(X)).all()
    assert [e.prediction for e in clf.explain(X.head(20))] == clf.predict(X.head(20)).tolist()
    new, truth = clinic(1000, seed=1, classes=3)
    assert len(model.rules) >= 3
    assert len({rule.label for rule in model.rules}) >= 2
    assert roc_auc_score(truth, clf.predict_proba(new), multi_class="ovr") > 0.6
    assert all(rule.rows >= 5 and (rule.weight > 0 or vote == "fitted") for rule in model.rules)
    assert model.uncovered_rows == (~model.covered(X)).sum()
    if limits:
        assert len(model.rules) <= 6
        assert max(len(rule.conditions) for rule in model.rules) <= 3


@pytest.mark.parametrize(
    "patterns",
    [
        *GENERATORS,
        SequentialPatterns(prune=True),
        MaximumPatterns(prune=True),
        MaximumPatterns("diverse", solver="local"),
        MaximumPatterns(solver="genetic", bases="kmeans", growth="closure"),
    ],
)
def test_row_order_and_threads_do_not_matter(patterns):
    order = np.random.default_rng(0).permutation(len(X))
    first = LADClassifier(patterns=patterns, vote="simple").fit(X, y).model_
    second = LADClassifier(patterns=patterns, vote="simple", n_jobs=2).fit(X.iloc[order], y[order]).model_
    assert to_json(first) == to_json(second)


def test_growth_respects_max_conditions():
    clf = LADClassifier(patterns=MaximumPatterns(growth="closure"), vote="simple", max_conditions=2).fit(X, y)
    assert clf.model_.to_frame().degree.max() == 2


@pytest.mark.parametrize("vote", ["simple", "weighted"])
def test_share_votes_by_hand(vote):
    model = (
        LADClassifier(patterns="maximum", vote=vote, select="cover", class_weight={"sick": 1.001})
        .fit(X, y)
        .model_
    )
    new, _ = clinic(500, seed=1)
    frame, fires = model.to_frame(), model.fires(new)
    weights = frame.weight.map(lambda weight: Fraction(str(weight)))
    expected = []
    for row in fires:
        share = {c: sum(weights[row & (frame.then == c)]) for c in ("sick", "well")}
        if vote == "simple":
            share = {c: share[c] / sum(weights[frame.then == c]) for c in share}
        expected.append(max(share, key=share.get))  # "sick" is first, having the greater class weight
    assert (~fires.any(axis=1)).any()
    assert model.predict(new).tolist() == expected
    assert f"{vote.capitalize()} vote" in str(model)


def test_weights_are_normalized_informativeness():
    frame = LADClassifier(patterns="maximum", vote="weighted", select="cover").fit(X, y).model_.to_frame()
    own_total = frame.then.map(y.value_counts())
    merit = frame.bases * (np.sqrt(frame.own / own_total) - np.sqrt(frame.opposite / (len(y) - own_total)))
    assert frame.weight.tolist() == pytest.approx(
        (merit / merit.groupby(frame.then).transform("sum")).tolist(), abs=6e-5
    )


def test_a_decision_list_by_hand():
    model = LADClassifier(patterns="sequential", vote="first").fit(X, y).model_
    first = np.column_stack([model.fires(X), np.ones(len(X))]).argmax(axis=1)
    assert model.predict(X).tolist() == [[*(r.label for r in model.rules), y.mode()[0]][at] for at in first]
    assert [rule.rows for rule in model.rules] == np.bincount(first)[: len(model.rules)].tolist()
    rule = model.rules[0]
    assert model.predict_proba(X[first == 0]).max() == pytest.approx(
        (rule.right + 1) / (rule.rows + 2), abs=1e-3
    )


def test_pruning_shortens_a_list():
    sizes = [
        LADClassifier(patterns=SequentialPatterns(prune=p), vote="first")
        .fit(*clinic(800))
        .model_.n_conditions
        for p in (False, True)
    ]
    assert sizes[1] < 0.7 * sizes[0]


def test_selection():
    def fit(select):
        return LADClassifier(patterns="pareto", vote="simple", select=select).fit(X, y).model_

    def own_covered(model):
        return (
            (model.fires(X) & (y.to_numpy()[:, None] == [rule.label for rule in model.rules]))
            .any(axis=1)
            .sum()
        )

    pool = fit(None)
    frame = pool.to_frame()
    above = np.sqrt(frame.own) - np.sqrt(frame.opposite) > 3
    assert set(fit(InformativeSelection(3, measure="boosting")).to_frame()["if"]) == set(frame["if"][above])
    cover = fit(CoverSelection(0.1))
    assert len(cover.rules) < len(pool.rules) / 4
    assert own_covered(cover) >= 0.9 * own_covered(pool)


@pytest.mark.parametrize(("min_patterns", "max_uncovered"), [(1, 0), (10, 0.05), (30, 1), (1000, 1)])
@pytest.mark.parametrize("classes", [2, 3])
def test_informative_selection_raises_each_threshold_as_far_as_it_may(classes, min_patterns, max_uncovered):
    X, y = clinic(200, classes=classes)
    pool, chosen = (
        LADClassifier(patterns=MaximumPatterns(max_impurity=0.3), vote="simple", select=select)
        .fit(X, y)
        .model_
        for select in (None, InformativeSelection(min_patterns=min_patterns, max_uncovered=max_uncovered))
    )
    frame, fires = pool.to_frame().reset_index(), pool.fires(X)
    own_total = frame.then.map(y.value_counts())
    frame["H"] = (np.sqrt(frame.own / own_total) - np.sqrt(frame.opposite / (len(y) - own_total))).round(9)
    kept = np.array([rule in chosen.rules for rule in pool.rules])
    fewest = np.minimum(frame.groupby("then").bases.sum(), min_patterns)

    def is_allowed(kept):
        has_votes = ((frame.bases * kept).groupby(frame.then).sum() >= fewest).all()
        return has_votes and fires[:, kept].any(axis=1).sum() >= (1 - max_uncovered) * fires.any(axis=1).sum()

    assert is_allowed(kept)
    for _, rules in frame.groupby("then"):
        threshold = rules.H[kept[rules.index]].min()
        assert kept[rules.index[threshold < rules.H]].all()
        assert not is_allowed(kept & ~frame.index.isin(rules.index[threshold == rules.H]))


@pytest.mark.parametrize("solver", ["greedy", "local", "genetic"])
def test_pruning_recovers_a_planted_rule_from_noisy_labels(solver):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (600, 12)), columns=list("abcdefghijkl"))
    y = (X.a & X.b) ^ (rng.random(600) < 0.1)
    plain, pruned = (
        LADClassifier(
            patterns=MaximumPatterns(max_impurity=0, solver=solver, prune=prune), vote="simple", select=None
        )
        .fit(X, y)
        .model_.to_frame()
        for prune in (False, True)
    )
    assert "a >= 1 and b >= 1" not in plain["if"].tolist()
    assert pruned["if"][pruned.bases[pruned.then == 1].idxmax()] == "a >= 1 and b >= 1"
    assert pruned.bases.sum() <= 0.76 * len(X)


def test_pruning_keeps_bases_for_a_class_that_one_person_has():
    X, y = clinic(200)
    X["patient"] = X.index // 5
    y[1] = "rare"
    for seed in range(12):
        clf = LADClassifier(
            patterns=MaximumPatterns(prune=True), vote="simple", group="patient", random_state=seed
        )
        assert clf.fit(X, y).model_.rules


def test_a_twin_in_another_class_has_no_pure_pattern():
    clf = LADClassifier(patterns=MaximumPatterns(max_impurity=0), vote="simple", min_rows=1)
    assert clf.fit([[0], [1], [1], [2]], [0, 0, 1, 1]).model_.uncovered_rows == 2


def test_a_foreign_column_selector():
    numbers = X[["age", "marker"]].fillna(2)
    assert len(LADClassifier(columns=SelectKBest(k=1)).fit(numbers, y).model_.evaluator.columns) == 1


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "residual"),
        ({"patterns": "maximum", "monotone": {"age": "+"}}, "monotone"),
        ({"patterns": "pareto", "min_sensitivity": 0.9}, "min_sensitivity"),
        ({"patterns": "best"}, "patterns must be"),
    ],
)
def test_what_the_design_forbids_is_refused_by_name(settings, name):
    with pytest.raises(LadleError, match=name):
        LADClassifier(vote="simple", **settings).fit(X, y)


def test_the_command_reaches_every_stage(cli):
    clinic_table(n=200).to_csv("t.csv", index=False)
    flags = "--patterns maximum --vote weighted --select cover --support greedy --binarizer merged --cv 2"
    nested = "--set patterns__solver=local --set binarizer__n_cuts=3 --set support__separation=2"
    nested += " --set patterns__prune=true"
    cli("fit", "t.csv", "--target", "outcome", "-o", "m.json", *flags.split(), *nested.split())
    stages = {
        "binarizer": CutpointBinarizer("merged", 3),
        "support": SupportSetSelector(separation=2),
        "select": "cover",
    }
    assert (
        load("m.json")
        == LADClassifier(patterns=MaximumPatterns(solver="local", prune=True), vote="weighted", **stages)
        .fit(X, y)
        .model_
    )
