import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ladle import load, read_table
from ladle.files import source
from tests.samples import clinic_table, from_csv


@pytest.fixture
def fitted(cli):
    table = clinic_table()
    table.to_csv("train.csv", index=False)
    cli("fit", "train.csv", "--target", "outcome", "-o", "m.json", "--cv", 0)
    return table


def test_demo(cli):
    out = cli("demo", "-o", "demo").out
    assert all(word in out for word in ("R1", "accuracy", "AUC", "sensitivity", "specificity"))
    assert (
        from_csv(cli("predict", "demo/model.json", "demo/breast_cancer.csv").out)
        .eval("diagnosis == prediction")
        .mean()
        > 0.95
    )


def test_fit_and_show_agree(cli, fitted):
    result = json.loads(
        cli("fit", "train.csv", "--target", "OUTCOME", "-o", "m.json", "--json", "--ignore", "seen").out
    )
    assert result["model"] == json.loads(cli("show", "m.json", "--json").out)
    assert 0.7 < result["validation"]["metrics"]["auc"]["value"] < 1
    assert [column["name"] for column in result["audit"]["columns"]] == ["age", "marker", "smoker", "job"]
    assert str(load("m.json")) in cli("show", "m.json").out


@pytest.mark.parametrize("arguments", [["--help"], ["predict", "m.json", "train.csv"], ["show", "m.json"]])
def test_light_commands_import_no_learner(fitted, arguments):
    code = f"import sys, ladle.cli; assert not ladle.cli.run({arguments})\n"
    code += "assert not {'numba', 'sklearn'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_compiling_is_announced_once_and_cached(tmp_path):
    code = "import numpy; from ladle.kernels.bits import lowest_bit; print(lowest_bit(numpy.uint64(8)))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
        for _ in "12"
    ]
    assert [(run.stdout, "compiling" in run.stderr) for run in runs] == [("3\n", True), ("3\n", False)]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit train.csv --target outcom", "Did you mean 'outcome'?"),
        ("fit train.csv --target marker --task classes", "continuous measurement"),
        ("fit train.csv --target age --min-sensitivity 0.9", "needs classes"),
        ("fit train.csv", "--target"),
        ("fit nothing.csv --target y", "nothing.csv: No such file"),
        ("fit train.csv --target outcome --set patterns__beam=2", "patterns__beam_width"),
        ("fit train.csv --target outcome --kinds age", "NAME=VALUE"),
        ("fit train.csv --target outcome --encoding klingon", "no encoding"),
        ("fit train.csv --target outcome -o train.csv", "also an input"),
        ("fit train.csv --target outcome -o no/m.json", "folder does not exist"),
        ("predict m.json train.csv -o ./train.csv", "also an input"),
        ("predict m.json train.csv -o m.json", "also an input"),
        ("predict train.csv m.json", "Cannot open the model"),
    ],
)
def test_a_mistake_gets_one_line(cli, fitted, command, words):
    before = Path("train.csv").read_bytes()
    error = cli(*command.split(), status=2).err
    assert words in error
    assert error.count("\n") == 1
    assert Path("train.csv").read_bytes() == before


def test_predict_keeps_cells_and_defuses_formulas(cli, fitted):
    cells = ["007", "1.50", "=1+1", "@x", "-2+3", "-3.5", "+", "-", "a\x1b[2Jb", "NA"]
    new = fitted.head(10).assign(**{"prediction": cells, "=name": 1})
    new.to_csv("new.csv", index=False)
    safe = ["007", "1.50", "'=1+1", "'@x", "'-2+3", "-3.5", "+", "-", "a\x1b[2Jb", "NA"]
    cli("predict", "m.json", "new.csv", "-o", "out.csv")
    written = from_csv(Path("out.csv").read_text())
    assert written.input_prediction.tolist() == safe
    assert written.columns[-7:].tolist() == [
        "'=name",
        "prediction",
        "score",
        "p_sick",
        "p_well",
        "rules",
        "unknown",
    ]
    assert "\x1b" not in cli("predict", "m.json", "new.csv").out
    assert from_csv(cli("predict", "m.json", "new.csv", "--raw").out).input_prediction.tolist() == cells


def test_a_workbook_gets_text_and_no_formula(cli, fitted):
    import openpyxl

    fitted.head(3).assign(code=["007", "=1+1", "12"]).to_csv("new.csv", index=False)
    cli("predict", "m.json", "new.csv", "-o", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active["G"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [("007", "s"), ("=1+1", "s"), (12, "n")]


def test_a_carriage_return_cannot_start_a_row(cli, fitted):
    fitted.head(1).assign(memo="x\r=1+1").to_parquet("new.parquet")
    cli("predict", "m.json", "new.parquet", "-o", "out.csv")
    assert pd.read_csv("out.csv").memo.tolist() == ["x\r=1+1"]


def test_printed_names_cannot_drive_the_terminal(cli):
    table = clinic_table().rename(columns={"age": "a\x1b[2Jge"}).replace({"sick": "s\x9bick"})
    table.to_csv("train.csv", index=False)
    outcome = cli("fit", "train.csv", "--target", "outcome")
    assert (outcome.out + outcome.err).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("given", "made"), [("csv", "csv.gz"), ("parquet", "parquet"), ("csv", "tsv"), ("parquet", "xlsx")]
)
def test_pieces_give_the_same_answers(cli, fitted, monkeypatch, given, made):
    monkeypatch.setattr(source, "PIECE_CELLS", 1)
    fitted.to_parquet("train.parquet")
    cli("predict", "m.json", f"train.{given}", "-o", f"out.{made}")
    out = read_table(f"out.{made}")
    assert out.age.tolist() == fitted.age.tolist()
    assert np.allclose(out[["p_sick", "p_well"]], load("m.json").predict_proba(fitted), rtol=0, atol=1e-12)


def test_conventions_are_settled_for_the_file_not_the_piece(cli, fitted, monkeypatch):
    monkeypatch.setattr(source, "PIECE_CELLS", 1)
    new = fitted.assign(seen=pd.Timestamp("2022-02-01"), marker=2.875)
    new.loc[299, ["seen", "marker"]] = pd.Timestamp("2022-02-25"), 0.5
    new.to_csv("new.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    assert (
        from_csv(cli("predict", "m.json", "new.csv").out, ";").prediction.tolist()
        == load("m.json").predict(new).tolist()
    )


def test_a_late_failure_leaves_the_previous_output(cli, fitted, monkeypatch):
    monkeypatch.setattr(source, "PIECE_CELLS", 1)
    fitted.assign(age=[*fitted.age[:-1], "old"]).to_csv("new.csv", index=False)
    Path("out.csv").write_text("previous")
    assert "row 301" in cli("predict", "m.json", "new.csv", "-o", "out.csv", status=2).err
    assert Path("out.csv").read_text() == "previous"
    assert not list(Path().glob(".*"))


def test_standard_input(cli, fitted):
    with open("train.csv") as data:
        piped = subprocess.run(
            [sys.executable, "-m", "ladle", "predict", "m.json", "-"], stdin=data, capture_output=True
        )
    assert piped.stdout.decode() == cli("predict", "m.json", "train.csv").out


def test_the_audit(cli):
    table = clinic_table()
    table = pd.concat(
        [table, table.head(2).assign(outcome=lambda t: t.outcome.map({"sick": "well", "well": "sick"}))]
    )
    table.assign(same=1).to_csv("twins.csv", index=False)
    audit = cli("fit", "twins.csv", "--target", "outcome", "--cv", 0).err
    assert "4 rows have the same features" in audit
    assert "left out: constant" in audit
    assert "gives the label away" not in audit
    table.assign(bill=np.where(table.outcome == "sick", 900, 0) + table.age).to_csv("leak.csv", index=False)
    assert (
        "'bill' alone all but gives the label away"
        in cli("fit", "leak.csv", "--target", "outcome", "--cv", 0).err
    )


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("heart", "class"),
        ("hepatitis", "class"),
        ("titanic", "Survived"),
        ("glass", "class"),
        ("credit", "class"),
    ],
)
def test_public_tables_as_they_are(cli, public, name, target):
    data = public / "tables" / f"{name}.csv"
    cli("fit", data, "--target", target, "-o", "m.json")
    out = from_csv(cli("predict", "m.json", data).out)
    assert (out[target] == out.prediction).mean() > 0.8
