"""Labels and formats in SPSS, Stata and SAS files, and text that only looks like numbers."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ladle import LADClassifier, LadleError, evaluate, load, read_table

JOBS = {1: "clerk", 2: "miner", 3: "nurse", 4: "pilot"}
TRUST = {-4: "Not asked", -2: "No answer", -1: "Don't know", 1: "none", 10: "complete"}
SPSS_OCTOBER = (np.datetime64("2020-10-01") - np.datetime64("1582-10-14")).astype(int) * 86400

pytestmark = pytest.mark.usefixtures("cli")


def written(path, columns, labels=None, formats=None):
    about = {"variable_value_labels": labels} if labels else {}
    write = getattr(pyreadstat, f"write_{path[-3:].replace('xpt', 'xport')}")
    write(pd.DataFrame(columns), path, variable_format=formats, **about)
    return path


def predicted(cli, path):
    return pd.read_csv(io.StringIO(cli("predict", "m.json", path).out))


@pytest.mark.parametrize(
    ("suffix", "format", "scale"),
    [("sav", "DTIME11", 1), ("sav", "TIME8", 1), ("xpt", "TIME8.", 1), ("dta", "%tcHH:MM", 1000)],
)
def test_durations_are_whole(suffix, format, scale):
    hours = np.array([69, 39.5, -1.25, np.nan, 0])
    path = written(f"t.{suffix}", {"stay": hours * 3600 * scale, "n": 1}, formats={"stay": format})
    np.testing.assert_allclose(read_table(path).stay, hours)


@pytest.mark.parametrize(
    ("suffix", "format", "count"),
    [
        *[("sav", format, SPSS_OCTOBER) for format in ("MOYR8", "QYR8", "EDATE10", "DATETIME20")],
        *[("xpt", format, 22189) for format in ("MMYY7.", "MONYY7.", "YEAR4.", "WORDDATE18.", "DATE9.")],
        *[("xpt", format, 22189 * 86400) for format in ("DATETIME20.", "DTDATE9.")],
    ],
)
def test_spss_and_sas_dates(suffix, format, count):
    path = written(f"t.{suffix}", {"seen": [count, np.nan], "n": 1}, formats={"seen": format})
    assert read_table(path).seen.tolist() == [pd.Timestamp("2020-10-01"), pd.NaT]


@pytest.mark.parametrize("format", ["%tdDD/NN/CCYY", "%tm", "%tq", "%tw", "%th", "%tcCCYY-NN-DD_HH:MM"])
def test_stata_dates_agree_with_pandas(format):
    written("t.dta", {"seen": [-53.0, 0, 243, np.nan], "n": 1}, formats={"seen": format})
    assert read_table("t.dta").seen.tolist() == pd.read_stata("t.dta").seen.tolist()


def test_a_format_from_training_holds_for_a_file_without_it(cli):
    months = np.arange(700.0, 780)
    written("t.dta", {"month": months, "y": (months >= 740) * 1}, formats={"month": "%tm"})
    cli("fit", "t.dta", "--target", "y", "--cv", 0, "-o", "m.json")
    assert predicted(cli, written("new.dta", {"month": [701.0, 779]})).prediction.tolist() == [0, 1]


def test_a_date_past_the_calendar_is_named(cli):
    written(
        "t.sav",
        {"seen": [SPSS_OCTOBER] * 39 + [1e15], "y": [0, 1] * 20, "n": np.arange(40) / 3},
        None,
        {"seen": "DATE11"},
    )
    assert read_table("t.sav").seen.isna().tolist() == [False] * 39 + [True]
    assert "first is in row 40" in cli("fit", "t.sav", "--target", "y", "--cv", 0).err


@pytest.mark.parametrize(
    ("values", "labels", "gaps"),
    [
        ([-4, -2, -1, *range(1, 11)], TRUST, [-4, -2, -1]),
        ([-1, *range(11), 88], {-1: "?", 0: "left", 10: "right", 88: "refused"}, [-1, 88]),
        ([3, 4, 10], TRUST, []),
        ([*range(-3, 4)], {-3: "cold", 3: "hot"}, []),
        ([*range(18, 80), 90, 99], {90: "90 or older", 99: "refused"}, [99]),
    ],
)
def test_labelled_codes_outside_the_run_are_gaps(values, labels, gaps):
    read = read_table(written("t.dta", {"x": values}, {"x": labels}))
    assert np.array(values)[read.x.isna()].tolist() == gaps


def test_a_scale_is_read_as_in_training(cli):
    trust = np.tile([-2, -1, *range(1, 11)], 20)
    written("t.dta", {"trust": trust, "y": (trust > 6) * 1}, {"trust": TRUST})
    assert "are gaps: -4 ('Not asked')" in cli("fit", "t.dta", "--target", "y", "--cv", 0, "-o", "m.json").err
    model = load("m.json")
    expected = model.predict_proba(pd.DataFrame({"trust": [1, 10, np.nan]}))[:, 1]
    for labels in ({"trust": TRUST}, None):
        written("new.dta", {"trust": [1, 10, -4]}, labels)
        np.testing.assert_allclose(predicted(cli, "new.dta").p_1, expected, atol=1e-3)
        np.testing.assert_allclose(model.predict_proba(read_table("new.dta"))[:, 1], expected)
    written("new.dta", {"trust": [1, -8]}, {"trust": {**TRUST, -8: "Refused"}})
    assert "-8 ('Refused')" in cli("predict", "m.json", "new.dta").err


def test_an_unlabelled_code_changes_no_other_row(cli):
    job = np.tile([1.0, 2, 3, 4], 30)
    written("t.sav", {"job": job, "bad": np.where(job == 2, "yes", "no")}, {"job": JOBS})
    cli("fit", "t.sav", "--target", "bad", "--cv", 0, "-o", "m.json")
    new = {"job": [1.0, 2, 5]}
    pd.DataFrame(new).to_csv("new.csv", index=False)
    recoded = written("recoded.sav", {"job": [2.0, 1, 5]}, {"job": {1: "miner", 2: "clerk"}})
    for path in (written("new.sav", new, {"job": JOBS}), written("bare.sav", new), "new.csv", recoded):
        scored = predicted(cli, path)
        assert scored.prediction[:2].tolist() == ["no", "yes"]
        assert scored.unknown.notna().tolist() == [False, False, True]
    assert load("m.json").predict(read_table("new.sav"))[:2].tolist() == ["no", "yes"]


def test_codes_that_share_a_label_are_named(cli):
    written("t.sav", {"job": [1, 2, 3, 4] * 10, "y": [0, 1] * 20}, {"job": {**JOBS, 4: "clerk"}})
    assert "1 ('clerk'), 4 ('clerk')" in cli("fit", "t.sav", "--target", "y", "--cv", 0).err


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_encodings_by_their_python_names(suffix):
    path = Path(written(f"t.{suffix}", {"town": ["Kxln"]}))
    path.write_bytes(path.read_bytes().replace(b"Kxln", "Köln".encode("latin-1")))
    assert read_table(path, encoding="latin-1").town[0] == "Köln"


def test_a_catalog_beside_sas_data():
    """ReadStat's C library wrote both files, which pyreadstat cannot. The jobs are stored as 2 and 1."""
    shutil.unpack_archive(Path(__file__).with_name("sas_catalog.zip"))
    read = read_table("jobs.sas7bdat")
    assert (read.job.tolist(), read.stay.tolist()) == (["miner", "clerk"], [69, 1])
    assert read.seen[0] == pd.Timestamp("2020-10-01")


def test_ticked_answers_are_not_taken_for_decimals():
    Path("t.csv").write_text('q,y\n"2,4",0\n3,1\n"1,10",0\n')
    with pytest.raises(LadleError, match=r"row 2: '2,4' could be a decimal or a list.*decimal="):
        read_table("t.csv")
    assert read_table("t.csv", kinds={"q": "category"}).q.tolist() == ["2,4", "3", "1,10"]
    assert read_table("t.csv", decimal=",").q.tolist() == [2.4, 3, 1.1]


@pytest.mark.parametrize("text", ["a b y\n1 2.5 p\n30 4 q\n", " a    b y\n 1  2.5 p\n30    4 q\n"])
def test_cells_separated_by_spaces(text):
    Path("t.txt").write_text(text)
    with pytest.raises(LadleError, match="separated by spaces"):
        read_table("t.txt")
    assert read_table("t.txt", separator=" ").to_dict("list") == {
        "a": [1, 30],
        "b": [2.5, 4],
        "y": ["p", "q"],
    }


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("kinds", [(), ("--kinds", "n=number")])
def test_whole_numbers_too_long_to_compare(cli, suffix, kinds):
    table = pd.DataFrame(
        {"n": 2**60 + np.arange(60) % 4, "x": np.arange(60) / 7, "y": np.arange(60) % 4 // 2}
    )
    getattr(table, f"to_{suffix}")(f"t.{suffix}", index=False)
    assert "15th digit" in cli("fit", f"t.{suffix}", "--target", "y", "--cv", 0, *kinds).err


def test_order_by_month_and_subgroups_of_two_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(120), "a": rng.choice(["p", "q"], 120), "b": rng.choice([1, 2], 120)})
    X["month"] = np.repeat(["Mar-2018", "Dec-2017", "Apr-2018"], 40)
    result = evaluate(LADClassifier(), X, X.x > 0.5, cv=2, order="month", by=["a", "b"])
    assert [{*X.month[fold.rows]} for fold in result.folds] == [{"Mar-2018"}, {"Apr-2018"}]
    assert [*result.subgroups] == ["p, 1", "p, 2", "q, 1", "q, 2"]
