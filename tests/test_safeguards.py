"""What a model must remember, and must not, for its figures and its files to be trusted."""

import json
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from ladle import LADClassifier, LadleError, LadleWarning, evaluate, load, read_table, write_report
from tests.samples import clinic, clinic_table


def visits(subject, names=None):
    """Eight nearly equal rows for each subject, whose label is half chance."""
    rng = np.random.default_rng(0)
    people = rng.normal(size=(80, 4))
    table = pd.DataFrame(people.repeat(8, axis=0) + rng.normal(0, 0.01, (640, 4)), columns=list("abcd"))
    ill = people[:, 0] + rng.normal(size=80) > 0
    return table.assign(**{subject: np.repeat(names or range(80), 8)}, ill=ill.repeat(8))


@pytest.mark.parametrize("flag", ["--ignore", "--forbid"])
def test_an_id_keeps_its_rows_together_however_it_is_left_out(cli, flag):
    visits("patient_id").to_csv("t.csv", index=False)
    plain = cli("evaluate", "t.csv", "--target", "ill").out
    assert "kept in one fold" in plain
    assert cli("evaluate", "t.csv", "--target", "ill", flag, "patient_id").out == plain


def test_a_group_is_remembered_and_chooses_the_cut(cli):
    visits("site").to_csv("t.csv", index=False)
    cli(
        "fit",
        "t.csv",
        "--target",
        "ill",
        "--group",
        "site",
        "--min-sensitivity",
        0.9,
        "--cv",
        0,
        "-o",
        "m.json",
    )
    again = json.loads(cli("evaluate", "t.csv", "--model", "m.json", "--json").out)
    assert "each site kept in one fold" in again["method"]
    assert again["metrics"]["sensitivity"]["high"] > 0.88  # of 38 people


def test_repeated_names_and_rare_values_stay_out_of_the_files(tmp_path):
    table = visits("who", [f"Zyx{a} Wvu{b}" for a in "abcdefgh" for b in "abcdefghij"])
    table["ward"] = np.where(table.ill, "east", "west")
    table.loc[0, "ward"] = "moved, ask Zyx"
    X, y = table.drop(columns="ill"), table.ill
    model = LADClassifier().fit(X, y).model_
    model.save(tmp_path / "m.json")
    assert "each who kept in one fold" in write_report(model, X, y, tmp_path / "r.html").method
    assert "ward" in model.evaluator.columns
    assert not any("Zyx" in path.read_text("utf-8") for path in tmp_path.iterdir())


def test_what_marked_a_gap_in_training_still_does(cli):
    table = clinic_table(n=600)
    table.assign(marker=table.marker.fillna(999), job=table.job.fillna("?")).to_csv("t.csv", index=False)
    cli(
        "fit",
        "t.csv",
        "--target",
        "outcome",
        "--missing",
        999,
        "--rule",
        "job != farm -> sick",
        "-o",
        "m.json",
    )
    cli("predict", "m.json", "t.csv", "-o", "out.csv")
    model, raw, module = load("m.json"), pd.read_csv("t.csv"), {}
    expected = model.predict_proba(table)[:, 0]
    exec(model.to_python(), module)
    with sqlite3.connect(":memory:") as database:
        raw.to_sql("t", database)
        from_sql = pd.read_sql(model.to_sql("t", "sqlite"), database).p_sick
    rows = raw.to_dict("records")
    for found in (
        pd.read_csv("out.csv").p_sick,
        model.predict_proba(raw)[:, 0],
        from_sql,
        [module["predict_proba"](row)["sick"] for row in rows],
        [model.predict_proba(row)[0, 0] for row in rows],
    ):
        assert list(found) == pytest.approx(expected, abs=1e-6)
    assert "training table, so its settings" in cli("evaluate", "t.csv", "--model", "m.json").out


@pytest.mark.parametrize(("column", "cell"), [("seen", "31/01/2022"), ("marker", "2,9")])
def test_sqlite_stops_at_a_cell_that_it_would_misread(column, cell):
    X, y = clinic(600)
    model = LADClassifier().fit(X, y).model_
    with sqlite3.connect(":memory:") as database:
        X.assign(**{column: cell}).to_sql("t", database)
        with pytest.raises(sqlite3.OperationalError, match=cell):
            database.execute(model.to_sql("t", "sqlite")).fetchall()


def test_a_column_called_prediction_does_not_hide_the_answer():
    X, y = clinic()
    model = LADClassifier().fit(X.assign(Prediction="old"), y).model_
    assert 'AS "ladle_prediction"' in model.to_sql("t")
    assert 'AS "new_p_sick"' in model.to_sql("t", prefix="new_")


def test_unseen_categories_are_reported():
    X, y = clinic()
    model, recoded = LADClassifier().fit(X, y).model_, X.assign(smoker=X.smoker.str[0])
    with pytest.warns(LadleWarning, match="'smoker' has categories that are new"):
        model.predict(recoded)
    assert "'smoker' has categories that are new" in evaluate(model, recoded, y).method


def test_a_refit_keeps_the_cut_and_knows_its_old_table():
    X, y = clinic()
    model = LADClassifier(min_sensitivity=0.97, pos_label="sick").fit(X, y).model_
    refitted = LADClassifier().refit(X.head(250), y.head(250), model=model)
    assert refitted.cut < 0
    assert evaluate(refitted, X, y).basis == "training rows"


def test_training_rows_are_known_without_an_unused_column():
    X, y = clinic()
    model = LADClassifier().fit(X.assign(site="a"), y).model_
    assert evaluate(model, X, y).basis == "training rows"


def test_a_pipelines_positive_class_and_copied_rows():
    X, y = clinic()
    result = evaluate(
        make_pipeline(LADClassifier(pos_label="well")),
        pd.concat([X, X]),
        pd.concat([y, y]),
        random_state=None,
    )
    assert result.classes[result.positive] == "well"
    assert "each row and its copies kept in one fold" in result.method


@pytest.mark.parametrize("n_amounts", [10, 11])
def test_a_word_among_a_few_amounts_is_refused(n_amounts):
    X = pd.DataFrame({"fee": [*(f"${n}" for n in range(n_amounts)), "free"] * 10})
    with pytest.raises(LadleError, match="'free' is not a number in"):
        LADClassifier().fit(X, np.arange(len(X)) % 2)


def test_codes_years_and_strays_in_a_file(cli):
    Path("t.csv").write_text("a,born,visits\n-999.0,06-Feb-70,1\n2.5,07-Mar-05,2\n3.5,08-Apr-99,03\n")
    table = read_table("t.csv", missing=[-999], date_order="dmy")
    assert (table.a.isna().tolist(), table.born.dt.year.tolist()) == (
        [True, False, False],
        [1970, 2005, 1999],
    )
    assert "'visits' is mostly numbers" in table.attrs["ladle"].notes[0]
