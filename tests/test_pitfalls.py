"""Inputs that break other rule learners, through Python and, where it applies, the command."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ladle import LADClassifier, LadleError, LadleWarning, evaluate, load, read_table
from tests.samples import clinic, clinic_table, from_csv, texts


def fit_file(cli, table, *flags, status=0):
    table.to_csv("train.csv", index=False)
    return cli(
        "fit", "train.csv", "--target", table.columns[-1], "-o", "m.json", "--cv", 0, *flags, status=status
    )


def predict_file(cli, table):
    table.to_csv("new.csv", index=False)
    return from_csv(cli("predict", "m.json", "new.csv").out)


@pytest.mark.parametrize("names", [("no", "yes"), (1, 2), (True, False), (-1, 1), (0.0, 1.0)])
def test_labels_come_back_as_they_went_in(names, cli):
    X, y = clinic()
    reference = LADClassifier().fit(X, y)
    labels = np.array(names)[(y == "sick").astype(int)]
    clf = LADClassifier().fit(X, labels)
    assert [(r.conditions, r.weight) for r in clf.model_.rules] == [
        (r.conditions, r.weight) for r in reference.model_.rules
    ]
    clf.model_.save("m.json")
    expected = np.array(names)[(reference.predict(X) == "sick").astype(int)]
    for predicted in (clf.predict(X), load("m.json").predict(X)):
        np.testing.assert_array_equal(predicted, expected, strict=True)
    fit_file(cli, X.assign(y=labels))
    assert predict_file(cli, X).prediction.tolist() == [str(label).removesuffix(".0") for label in expected]


def test_one_rule_on_a_tiny_table_alone_or_in_a_batch(cli):
    table = pd.DataFrame({"smoker": ["yes", "no"] * 10, "y": ["sick", "well"] * 10})
    clf = LADClassifier().fit(table[["smoker"]], table.y)
    assert len(clf.model_.rules) == 1
    assert clf.predict(table).tolist() == table.y.tolist()
    assert [clf.predict({"smoker": s})[0] for s in ("yes", "no")] == ["sick", "well"]
    fit_file(cli, table)
    assert predict_file(cli, table.head(1)).prediction.tolist() == ["sick"]


def test_the_printed_cut_separates_large_neighbours(cli):
    income = np.repeat([100001, 100002, 100003, 100004], 5)
    table = pd.DataFrame({"income": income, "y": income > 100002})
    assert " 100003" in texts(LADClassifier().fit(table[["income"]], table.y))[0]
    assert " 100003 " in fit_file(cli, table).out


def test_a_tiny_scale_prints_a_cut_that_parses_back(cli):
    dose = np.random.default_rng(0).uniform(1e-7, 9e-7, 30)
    table = pd.DataFrame({"dose": dose, "y": dose > 4e-7})
    fit_file(cli, table)
    for model in (LADClassifier().fit(table[["dose"]], table.y).model_, load("m.json")):
        parsed = replace(model, rules=tuple(map(model.parse_rule, texts(model))))
        assert [str(label) for label in parsed.predict(table)] == table.y.astype(str).tolist()


def test_columns_match_by_name(cli):
    X, y = clinic()
    X["unused"] = 1
    clf = LADClassifier().fit(X, y)
    moved = X[X.columns[::-1]].drop(columns="unused").assign(extra="x")
    assert (clf.predict_proba(moved) == clf.predict_proba(X)).all()
    with pytest.raises(LadleError, match="'age'"):
        clf.predict(X.drop(columns="age"))
    clf.model_.save("m.json")
    assert predict_file(cli, moved).prediction.tolist() == clf.predict(X).tolist()
    X.drop(columns="age").to_csv("short.csv")
    assert "'age'" in cli("predict", "m.json", "short.csv", status=2).err


@pytest.mark.parametrize("name", ["ID", "k"])
@pytest.mark.parametrize("as_text", [False, True])
def test_an_id_in_a_sorted_file_is_left_out(name, as_text, cli):
    table = clinic_table().sort_values("outcome")
    table.insert(0, name, [f"P{i}" if as_text else i for i in range(len(table))])
    for rows in (table, table.sample(frac=1, random_state=0)):
        with pytest.warns(LadleWarning, match=name):
            clf = LADClassifier().fit(rows.drop(columns="outcome"), rows.outcome)
        assert list(clf.audit_.left_out) == [name]
    assert "left out" in fit_file(cli, table).err
    if not as_text:
        assert f"{name} " in fit_file(cli, table, "--kinds", f"{name}=number").out


def test_distinct_measurements_are_not_ids():
    lone = pd.DataFrame({"dose": range(60)})
    assert not LADClassifier().fit(lone, lone.dose > 30).audit_.left_out
    X, y = clinic()
    X["income"] = np.random.default_rng(0).choice(np.arange(20_000, 90_000), len(X), replace=False)
    assert not LADClassifier().fit(X, y).audit_.left_out


def test_a_repeated_patient_id_keeps_patients_together(cli):
    table = clinic_table(n=60).assign(patient_id=range(60)).loc[np.repeat(range(60), 4)]
    X, y = table.drop(columns="outcome"), table.outcome
    result = evaluate(LADClassifier(), X, y)
    assert sum(X.patient_id.iloc[fold.rows].nunique() for fold in result.folds) == 60
    assert "each patient_id kept in one fold" in fit_file(cli, X.assign(y=y), "--cv", 3).out


@pytest.mark.parametrize("gap", ["?", "n/a", "#DIV/0!", "NaN"])
def test_a_gap_sign_leaves_a_column_numeric(gap, cli):
    table = clinic_table().astype({"age": object})
    table.loc[4, "age"] = None
    expected = texts(LADClassifier().fit(table.drop(columns="outcome"), table.outcome))
    table.loc[4, "age"] = gap
    assert texts(LADClassifier().fit(table.drop(columns="outcome"), table.outcome)) == expected
    fit_file(cli, table)
    assert texts(load("m.json")) == expected


def test_a_word_among_numbers_names_its_row(cli):
    table = clinic_table().astype({"age": object})
    clf = LADClassifier().fit(table.drop(columns="outcome"), table.outcome)
    table.loc[4, "age"] = "old"
    with pytest.raises(LadleError, match="'age', row 4: 'old'"):
        LADClassifier().fit(table.drop(columns="outcome"), table.outcome)
    with pytest.raises(LadleError, match="'age', row 4: 'old'"):
        clf.predict(table)
    assert "train.csv: Column 'age', row 6: 'old'" in fit_file(cli, table, status=2).err


def test_none_and_na_can_be_categories(cli):
    table = pd.DataFrame({"cover": ["None", "NA", "full"] * 20, "y": ["a", "b", "c"] * 20})
    fit_file(cli, table)
    assert read_table("train.csv").cover.notna().all()
    assert predict_file(cli, table).prediction.tolist() == table.y.tolist()
    assert LADClassifier().fit(table[["cover"]], table.y).score(table, table.y) == 1


@pytest.mark.parametrize("gap", [None, np.nan, "", "NA", "?"])
def test_missing_labels_are_never_a_class(gap, cli):
    table = clinic_table().astype({"outcome": object})
    table.loc[[3, 9], "outcome"] = gap
    assert "Left out 2 rows with no label; the first is row 5" in fit_file(cli, table).err
    assert load("m.json").classes == ("sick", "well")
    if gap not in ("NA", "?"):
        with pytest.raises(LadleError, match="missing"):
            LADClassifier().fit(table.drop(columns="outcome"), table.outcome)


def test_degenerate_tables(cli):
    table = pd.DataFrame({"a": [1] * 9, "b": ["x"] * 9, "y": ["p"] * 6 + ["q"] * 3})
    for rows, words in ((table.head(6), "one class"), (table.head(0), "no rows")):
        with pytest.raises(LadleError, match=words):
            LADClassifier().fit(rows[["a", "b"]], rows.y)
        assert words in fit_file(cli, rows, status=2).err
    assert 'every row is predicted "p"' in fit_file(cli, table).out
    assert predict_file(cli, table).prediction.tolist() == ["p"] * 9
    assert LADClassifier().fit(table[["a", "b"]], table.y).predict_proba(table)[0] == pytest.approx(
        [2 / 3, 1 / 3], abs=0.01
    )


@pytest.mark.parametrize("scale", [1, 0.37])
def test_rows_of_weight_zero_are_absent(scale):
    X, y = clinic(400)
    weights = np.tile([0, 1, 0, 3], 100) * scale
    kept = weights > 0
    assert (
        LADClassifier().fit(X, y, weights).model_
        == LADClassifier().fit(X[kept], y[kept], weights[kept]).model_
    )


def test_whole_weights_are_repeated_rows():
    X, y = clinic()
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    rows = np.repeat(X.index, weights)
    assert str(LADClassifier().fit(X, y, weights).model_) == str(
        LADClassifier().fit(X.loc[rows], y[rows]).model_
    )
    with pytest.warns(LadleWarning, match="count once as evidence"):
        LADClassifier().fit(X, y, weights * 1000)


def test_awkward_names_and_values(cli):
    table = clinic_table().drop(columns="seen")
    table.columns = ["Größe (cm)", "x=False", "a and b", "class", "y"]
    table["class"] = table["class"].replace({"night": "a,a", "farm": "O'Neil", "office": '"'})
    model = LADClassifier().fit(table.drop(columns="y"), table.y).model_
    assert len(model.evaluator.columns) == 4
    assert tuple(map(model.parse_rule, texts(model))) == model.rules
    fit_file(cli, table)
    assert load("m.json") == model
    assert predict_file(cli, table).prediction.tolist() == model.predict(table).tolist()


def test_dtypes_are_taken_as_what_they_are():
    rng = np.random.default_rng(0)
    flag, count, word, code, rank = rng.integers(0, [[2], [9], [3], [4], [3]], (5, 600))
    X = pd.DataFrame(
        {
            "flag": flag.astype(bool),
            "count": pd.Series(count, dtype="Int64").mask(count == 0),
            "word": pd.array(np.array(["u", "v", "w"])[word], dtype=pd.ArrowDtype(pa.string())),
            "code": pd.Categorical(code),
            "rank": pd.Categorical.from_codes(rank, ["low", "mid", "high"], ordered=True),
        }
    )
    y = flag + (count > 4) + (word == 1) + (code == 2) + (rank > 0) > 2
    clf = LADClassifier().fit(X, y)
    assert [column.kind for column in clf.model_.columns] == [
        "category",
        "number",
        "category",
        "category",
        "ordinal",
    ]
    assert any(text in str(clf.model_) for text in ("rank >= mid", "rank < mid"))
    assert clf.score(X, y) > 0.95


def test_every_container_gives_the_same_rules():
    X, y = clinic()
    expected = LADClassifier().fit(X, y)
    for data in (pl.from_pandas(X), pa.Table.from_pandas(X), X.to_dict("records"), X.to_dict("list")):
        clf = LADClassifier().fit(data, pl.Series(y.tolist()))
        assert texts(clf) == texts(expected)
        assert (clf.predict(data) == expected.predict(X)).all()
    rows = X[sorted(X)].astype(object).to_numpy().tolist()
    assert (LADClassifier().fit(rows, y.tolist()).predict(rows) == expected.predict(X)).all()


def test_dates_and_infinity(cli):
    table = clinic_table()
    fit_file(cli, table)
    model = load("m.json")
    assert any("seen" in text and "202" in text for text in texts(model))
    far, large = table.assign(marker=np.inf), table.assign(marker=1e6)
    assert (model.predict_proba(far) == model.predict_proba(large)).all()
    assert predict_file(cli, far).prediction.tolist() == model.predict(large).tolist()
    ends = pd.DataFrame({"x": [1.5, np.inf, -np.inf] * 20})
    labels = ["a", "b", "c"] * 20
    assert LADClassifier().fit(ends, labels).score(ends, labels) == 1


def test_free_text_never_reaches_the_file(cli):
    table = clinic_table()
    table.insert(0, "who", [f"Secret person {i}" for i in range(len(table))])
    outcome = fit_file(cli, table)
    assert "free text" in outcome.err
    assert "Secret" not in Path("m.json").read_text() + outcome.out + outcome.err


def test_new_spellings_and_empty_cells(cli):
    table = clinic_table()
    fit_file(cli, table)
    new = (
        table.dropna()
        .head(1)
        .loc[lambda t: t.index.repeat(4)]
        .assign(job=["partime", "PARTIME ", "freelance", None])
    )
    explained = load("m.json").explain(new)
    assert [list(e.unknown) for e in explained] == [[], [], ["job"], ["job"]]
    assert explained[0].probabilities == explained[1].probabilities
    unknown = predict_file(cli, new).unknown
    assert unknown[1] == ""
    assert unknown[2].startswith("job = freelance")
    assert unknown[3].startswith("job is missing")


def test_whether_an_empty_cell_could_change_the_answer(cli):
    X, y = clinic(gaps=False)
    model = LADClassifier().fit(X, y).model_
    blank = X.assign(marker=np.nan)
    tried = np.array(
        [model.predict(X.assign(marker=value)) for value in [np.nan, *np.arange(-2, 6, 0.005)[::2]]]
    )
    expected = (tried != tried[0]).any(axis=0).tolist()
    assert len(set(expected)) == 2
    assert [e.unknown["marker"].could_change for e in model.explain(blank)] == expected
    model.save("m.json")
    assert predict_file(cli, blank).unknown.str.contains("could change").tolist() == expected


def test_limits_are_hard(cli):
    table = clinic_table(n=1000)
    fit_file(cli, table, "--max-rules", 3, "--max-conditions", 1, "--min-rows", 150)
    rules = load("m.json").rules
    assert len(rules) == 3
    assert all(len(rule.conditions) == 1 and rule.rows >= 150 for rule in rules)


def test_probabilities_are_calibrated_for_a_rare_class(cli):
    table = clinic_table(n=2000)
    table = table.drop(table.index[table.outcome == "sick"][120:])
    fit_file(cli, table)
    model, share = load("m.json"), (table.outcome == "sick").mean()
    chances = model.predict_proba(table)
    assert chances[:, 0].mean() == pytest.approx(share, abs=0.005)
    assert (model.classes_[chances.argmax(axis=1)] == model.predict(table)).all()
    assert predict_file(cli, table).p_sick.astype(float).mean() == pytest.approx(share, abs=0.005)
