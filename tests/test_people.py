"""Tables with several rows for one person: who is who, what counts as evidence, and what is kept of them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    ShuffleSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from benchmarks import tables
from ladle import LADClassifier, LadleError, LadleWarning, evaluate, write_report
from ladle.assess.stability import stability
from ladle.model.store import to_json
from tests.samples import clinic


def visits(people, rows, seed, ids="text", steady=True, name="Study No", effect=0.0):
    """A coin flip for each person. Unless ``steady``, no column but the id is constant within a person."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), rows if np.isscalar(rows) else rng.integers(*rows, people))
    y, n = (rng.random(people) < 0.5)[who], len(who)
    numbers = np.arange(1001, 1001 + people) if ids == "serial" else rng.choice(10**6, people, replace=False)
    X = pd.DataFrame({name: (np.char.add("Q", numbers.astype(str)) if ids == "text" else numbers)[who]})
    X["marker"] = (rng.normal(size=people)[who] + rng.normal(size=n) * 0.4 + effect * y).round(2)
    X["pulse"] = rng.integers(50, 110, n)
    if steady:
        X["age"], X["sex"] = rng.integers(20, 90, people)[who], rng.choice(["f", "m"], people)[who]
        X["income"] = rng.integers(10_000, 90_000, people)[who]
    order = rng.permutation(n) if seed % 2 else np.arange(n)
    return X.iloc[order].reset_index(drop=True), y[order]


@pytest.mark.parametrize("ids", ["text", "serial", "random"])
@pytest.mark.parametrize(
    ("people", "rows", "steady"), [(150, 2, True), (120, 6, False), (40, 50, True), (80, (2, 30), True)]
)
def test_a_coin_flip_for_each_person_is_seen_for_one(people, rows, steady, ids):
    empty = covered = 0
    for seed in range(10):
        X, y = visits(people, rows, seed, ids, steady)
        result = evaluate(LADClassifier(), X, y)
        assert result.model.history.people == people
        empty += not result.model.rules
        covered += result.metrics["auc"].low <= 0.5 <= result.metrics["auc"].high
    assert min(empty, covered) >= 9


def test_the_audit_says_which_column_and_why_and_kinds_overrules_it():
    X, y = visits(120, 6, 0, name="USUBJID")
    with pytest.warns(
        LadleWarning, match="'USUBJID' is taken to say whose row each is.*the outcome, 'age'.*kinds"
    ):
        clf = LADClassifier().fit(X, y)
    assert (clf.audit_.people, clf.audit_.left_out) == (120, {"USUBJID": "an id"})
    assert (
        LADClassifier(kinds={"USUBJID": "category", "income": "number", "age": "number"})
        .fit(X, y)
        .audit_.people
        is None
    )


def test_copies_of_a_row_under_one_id_are_one_person():
    X, y = visits(100, 1, 0, "random")
    rows = np.arange(100).repeat(5)
    assert LADClassifier().fit(X.drop(columns="income").iloc[rows], y[rows]).audit_.people == 100


def test_a_real_effect_is_still_learned_in_any_order_of_rows():
    X, y = visits(200, 5, 0, effect=1.5)
    model, order = LADClassifier().fit(X, y).model_, np.random.default_rng(0).permutation(len(y))
    assert "marker" in model.rules[0].premise
    assert to_json(LADClassifier().fit(X.iloc[order], y[order]).model_) == to_json(model)
    assert LADClassifier().refit(X, y, model=model).rules == model.rules
    for fires in model.fires(X).T:
        assert X["Study No"][fires].nunique() >= 5


@pytest.mark.parametrize("rows", [2, 10, (2, 50)])
def test_intervals_cover_the_truth(rows):
    model = (
        LADClassifier(rules=["marker >= 0.5 -> True"], max_rules=1).fit(*visits(300, 2, 0, effect=1)).model_
    )
    sensitivity = norm.sf(0.495, 1, np.hypot(1, 0.4))
    area = (sensitivity + norm.cdf(0.495, 0, np.hypot(1, 0.4))) / 2
    covered = []
    for seed in range(1, 61):
        figures = evaluate(model, *visits(60, rows, seed, effect=1)).metrics
        covered.append(
            [figures[n].low <= t <= figures[n].high for n, t in (("sensitivity", sensitivity), ("auc", area))]
        )
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_few_patients_with_many_rows_give_a_wide_interval():
    who = np.r_[np.repeat(np.arange(6), 50), np.arange(6, 306)]
    X, y = pd.DataFrame({"x": np.where(who < 5, 2.5, 0.5), "w": who}), who < 6
    model = (
        LADClassifier().fit(pd.DataFrame({"x": np.tile([0.5, 2.5], 50)}), np.tile([False, True], 50)).model_
    )
    result, exact = evaluate(model, X, y, groups="w"), binomtest(5, 6).proportion_ci(method="wilson")
    assert (result.metrics["sensitivity"].low, result.metrics["sensitivity"].high) == pytest.approx(exact)
    assert result.metrics["auc"].high - result.metrics["auc"].low > 0.25
    assert result.calibration[-1].observed.low < 0.6
    assert evaluate(model, X, y, groups=who).metrics == result.metrics
    with pytest.raises(LadleError, match="no column 'ward'"):
        evaluate(model, X, y, groups="ward")


@pytest.mark.parametrize(
    "value", ["user{}@example.org", "+44 20 7946 0{:03}", "(555) 010-2{:03}", "{} Mill Road", "Anna Berg{}"]
)
def test_nothing_of_one_person_is_kept(tmp_path, value):
    X, y = visits(80, 6, 0, effect=3)
    who = X.pop("Study No").factorize()[0]
    X["field"], X["nickname"] = [value.format(n + 1) for n in who], [f"nick{n // 4}x" for n in who]
    model = LADClassifier().fit(X, y).model_
    write_report(model, X, y, tmp_path / "r.html")
    kept = to_json(model) + model.to_sql("t") + model.to_python() + (tmp_path / "r.html").read_text()
    assert model.rules
    assert not [cell for cell in {*X.field, *X.nickname} if cell in kept]


def test_contact_details_are_never_kept_however_many_share_them():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"by": rng.choice(["desk@example.org", "post", "web", "app"], 400)})
    X["clinic"] = rng.choice(["a@example.org", "b@example.org"], 400)
    for kinds in (None, {"clinic": "category"}):
        model = LADClassifier(kinds=kinds).fit(X, (X.by < "e") & (X.clinic < "b")).model_
        assert "example.org" not in to_json(model)


def test_real_predictors_are_kept_whatever_they_look_like():
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame(
        {
            "title": rng.choice(
                [
                    f"{a} {b}"
                    for a in ("Senior", "Junior", "Chief", "Lead", "Staff")
                    for b in ("Cook", "Clerk", "Nurse", "Driver", "Tutor")
                ],
                n,
            ),
            "price": rng.choice(9 * 10**6, n, replace=False) + 10**6,
            "stamp": 1_700_000_000 + np.arange(n),
            "drug_name": rng.choice([f"Drug {chr(65 + k)}" for k in range(26)], n),
            "age": rng.integers(20, 90, n),
        }
    )
    X["decade"] = X.age // 10
    audit = LADClassifier().fit(X, X.age >= 60).audit_
    assert (audit.left_out, audit.people) == ({}, None)
    years = pd.DataFrame({"t": np.arange(1950, 2020), "rain": rng.random(70)})
    assert not LADClassifier().fit(years, years.t > 1990).audit_.left_out


def test_no_public_predictor_is_dropped_or_taken_for_a_person(public):
    for path in sorted(
        p for folder in ("tables", "numbers", "times") for p in (public / folder).glob("*.csv*")
    ):
        X, y = tables.load(path.parent, path.name.split(".")[0])
        y = y > y.median() if path.parent.name == "numbers" else y
        audit = LADClassifier(max_rules=1).fit(X, y).audit_
        assert (
            audit.people,
            set(audit.left_out.values()) - {"constant", "no value is common enough to name"},
        ) == (None, set()), path.name


@pytest.mark.parametrize("name", ["rownames", "k"])
def test_row_numbers_in_a_sample_are_left_out(name):
    X, y = clinic(3000)
    table = X.assign(y=y).sort_values("y").assign(**{name: np.arange(3000)}).sample(400, random_state=0)
    assert LADClassifier().fit(table.drop(columns="y"), table.y).audit_.left_out == {name: "an id"}


@pytest.mark.parametrize("dtype", ["int64", "str"])
def test_numbers_that_differ_only_past_double_precision_are_named(dtype):
    X, y = clinic()
    with pytest.warns(LadleWarning, match="'big' .whole numbers that differ only past"):
        LADClassifier().fit(X.assign(big=pd.Series(2**60 + np.arange(300) % 3).astype(dtype)), y)


def test_a_leak_and_a_code_for_a_gap_are_warned_of_and_shown_beside_the_rules(cli):
    X, y = clinic()
    X = X.assign(copy=y, age=X.age.mask(np.arange(300) % 7 == 0, -999))
    with warnings.catch_warnings(record=True, action="always") as caught:
        LADClassifier().fit(X, y)
    X.assign(outcome=y).to_csv("t.csv", index=False)
    for said in (
        " ".join(str(w.message) for w in caught),
        cli("fit", "t.csv", "--target", "outcome", "--cv", 0).out,
    ):
        assert "'copy' alone all but gives the label away" in said
        assert "'age' holds -999 in 14%" in said


def wards():
    X, _ = clinic(600)
    X["ward"] = np.random.default_rng(7).choice(list("ABCDEFGHIJKL"), 600)
    return X, X.ward < "G"


def test_groups_are_honoured_inside_pipelines_and_searches():
    X, y = wards()
    bare = evaluate(LADClassifier(), X, y, groups="ward")
    assert bare.auc < 0.7
    assert evaluate(make_pipeline(LADClassifier()), X, y, groups="ward").metrics == bare.metrics
    assert evaluate(make_pipeline(LADClassifier(group="ward")), X, y).metrics == bare.metrics
    for inner, groups in ((LADClassifier(), "ward"), (LADClassifier(group="ward"), None)):
        for subject in (
            make_pipeline(FunctionTransformer(), inner),
            GridSearchCV(inner, {"max_rules": [1, 3]}, cv=2),
        ):
            result = evaluate(subject, X, y, groups=groups)
            assert "each ward kept in one fold" in result.method
            assert result.auc < 0.7
    tuned = GridSearchCV(LADClassifier(), {"max_rules": [1]}, cv=2)
    assert evaluate(tuned, X.drop(columns="ward"), y, groups=X.ward).auc < 0.7


def test_other_estimators_and_metadata_routing():
    X, y = clinic(150, gaps=False)
    X, weights = X[["age", "marker"]], np.arange(150) % 3 + 1
    tuned = GridSearchCV(RandomForestClassifier(5, random_state=0), {"max_depth": [1, 3]}, cv=2)
    assert evaluate(tuned, X, y, sample_weight=weights).auc > 0.55
    with config_context(enable_metadata_routing=True):
        assert len(evaluate(LADClassifier(), X, y, sample_weight=weights, compare=True, cv=2).baselines) == 5


@pytest.mark.parametrize(
    "cv",
    [
        GroupKFold(3),
        KFold(4, shuffle=True, random_state=0),
        ShuffleSplit(2, random_state=0),
        PredefinedSplit(np.where(np.arange(360) % 29, -1, 0)),
    ],
)
def test_any_splitter_keeps_each_person_to_one_side(cv):
    X, y = visits(60, 6, 1)
    splits = evaluate(LADClassifier(), X, y, cv=cv).design[0].splits
    assert len(splits) == cv.get_n_splits()
    assert not any(set(X["Study No"][train]) & set(X["Study No"][test]) for train, test in splits)


def test_without_people_a_splitters_own_folds_are_used():
    X, y = clinic()
    folds = evaluate(LADClassifier(), X, y, cv=KFold(3)).folds
    assert [fold.rows.tolist() for fold in folds] == [test.tolist() for _, test in KFold(3).split(X)]


def test_an_ignored_id_still_groups_the_folds(cli):
    X, y = visits(60, 6, 0, "random", name="q")
    X.assign(y=y).to_csv("t.csv", index=False)
    assert (
        "each q kept in one fold"
        in cli("fit", "t.csv", "--target", "y", "--ignore", "q", "--ignore", "pulse").out
    )


def test_a_broad_rule_is_not_found_again_by_any_other_broad_rule():
    X, y = clinic(1000)
    first, second, near = (
        LADClassifier(rules=[f"{r} -> sick"], max_rules=1).fit(X, y).model_
        for r in ("age >= 26", "job != farm", "age >= 25")
    )
    assert stability(first, [second, near], LADClassifier().type_table(X)) == (0.5,)


@pytest.mark.parametrize("ids", ["text", "random", "dotted", "removed"])
def test_people_are_found_though_their_visits_differ_or_their_id_is_gone(ids):
    rng, who = np.random.default_rng(0), np.arange(70).repeat(12)
    noise, flips = (0, 0) if ids in ("dotted", "removed") else (0.3, 0.1)
    X = pd.DataFrame(rng.normal(size=(70, 3))[who] + noise * rng.normal(size=(840, 3))).add_prefix("c")
    X["pulse"], y = rng.integers(50, 110, 840), (rng.random(70) < 0.5)[who] ^ (rng.random(840) < flips)
    if ids != "removed":
        X["k"] = {
            "text": np.char.add("Q", who.astype(str)),
            "random": rng.choice(10**6, 70)[who],
            "dotted": 7 + who / 100,
        }[ids]
    result = evaluate(LADClassifier(), X, y)
    assert result.model.history.people == 70
    assert result.metrics["auc"].low < 0.5
    assert "kept in one fold" in evaluate(result.model, X, y).method


def test_a_category_with_columns_looked_up_from_it_is_no_person():
    rng = np.random.default_rng(0)
    state = rng.integers(0, 50, 2000)
    X = pd.DataFrame({"state": np.char.add("s", state.astype(str)), "x": rng.random(2000)})
    X = X.assign(
        region=rng.choice(list("NESW"), 50)[state],
        jobless=rng.random(50)[state],
        product_id=rng.integers(0, 30, 2000),
    )
    assert LADClassifier().fit(X, rng.random(2000) < X.x).audit_.people is None


def test_people_are_counted_behind_a_transformer_and_inside_a_wrapper():
    X, y = visits(80, 8, 0, "random", name="k")
    X = X.drop(columns=["sex", "income"])
    folds = evaluate(make_pipeline(StandardScaler(), LADClassifier(max_rules=2)), X, y, groups="k").folds
    assert sum(np.ptp(fold.proba[:, 0]) == 0 for fold in folds) >= 4
    assert evaluate(CalibratedClassifierCV(LADClassifier(group="k"), cv=2), X, y, cv=2).auc < 0.7


def test_folds_of_one_class_give_no_auc():
    assert np.isnan(
        evaluate(LADClassifier(), *visits(12, 4, 0), groups="Study No", cv=LeaveOneGroupOut()).auc
    )


def test_the_cut_is_the_same_for_weights_as_for_copies_and_after_a_refit():
    X, y = clinic(400)
    weights = np.random.default_rng(1).integers(1, 4, 400)
    rows, clf = np.arange(400).repeat(weights), LADClassifier(min_sensitivity=0.9, pos_label="sick")
    assert clf.fit(X, y, weights).model_ == clf.fit(X.iloc[rows], y.iloc[rows]).model_
    assert clf.fit(X, y).refit(X, y) == clf.model_


@pytest.mark.parametrize(
    ("value", "is_contact"),
    [
        *(
            (v, True)
            for v in (
                "020-7946-010{}",
                "06.12.34.56.0{}",
                "Tel: +44 7700 90010{}",
                "Flat 2, {} Baker Street",
                "Hauptstraße {}",
            )
        ),
        *((v, False) for v in ("{} slice chest CT", "{}mg@0.5h", "0002-143{}-80")),
    ],
)
def test_contact_details_are_known_by_their_form(value, is_contact):
    cells = pd.Series([value.format(n % 8 + 1) for n in range(200)])
    for column in (cells, cells.astype(pd.CategoricalDtype(ordered=True))):
        audit = LADClassifier().fit(pd.DataFrame({"q": column}), np.arange(200) % 2).audit_
        assert audit.left_out == ({"q": "contact details"} if is_contact else {})
