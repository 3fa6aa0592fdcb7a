"""Files that are easy to misread, other programs' formats, and writing that must lose nothing."""

import datetime
import os
import resource
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from ladle import LADClassifier, LadleError, evaluate, load, read_table
from ladle.files import delimited
from tests.samples import clinic_table, from_csv

AMOUNTS = np.arange(-5, 35) * 2300 + 17


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="t.csv"):
    Path(name).write_text(text, "utf-8")
    return name


def column_file(cells, **options):
    pd.DataFrame({"v": cells, "y": np.arange(len(cells)) >= len(cells) // 2}).to_csv(
        "t.csv", index=False, **options
    )
    return "t.csv"


@pytest.mark.parametrize(
    "written",
    [
        lambda n: f"{'-' * (n < 0)}${abs(n):,}",
        lambda n: f"({-n:,.2f})" if n < 0 else f"{n:,.2f}",
        lambda n: f"{n:,.2f} €".translate(str.maketrans(",.", ".,")),
        "USD {}".format,
        "{}%".format,
        "{} mg/dL".format,
    ],
)
def test_amounts_are_numbers_in_files_frames_and_new_rows(cli, written):
    cells = [*map(written, AMOUNTS.tolist())]
    assert read_table(column_file(cells)).v.tolist() == AMOUNTS.tolist()
    cli("fit", "t.csv", "--target", "y", "--cv", 0, "-o", "m.json")
    y = np.arange(40) >= 20
    for model in (load("m.json"), LADClassifier().fit(pd.DataFrame({"v": cells}), y).model_):
        assert [model.predict({"v": cell})[0] == model.classes[1] for cell in cells] == y.tolist()
        assert "-- Give v as a plain number" in model.to_sql("t")
        with pytest.raises(LadleError, match="'5 lb' is not a number"):
            model.predict({"v": "5 lb"})


def test_bounds_times_and_codes(cli):
    plain = [str(n) for n in range(2, 20)]
    values = read_table(column_file(["<0.5", "0.5", "> 30", *plain])).v
    assert 0.4999 < values[0] < values[1] == 0.5
    assert 30 < values[2] < 30.001
    assert "just below" in cli("fit", "t.csv", "--target", "y", "--cv", 0).err
    assert read_table(column_file(["6:30 pm", "12:15 AM", *(f"{n}:45:00" for n in plain)])).v[
        :3
    ].tolist() == [18.5, 0.25, 2.75]
    assert read_table(column_file(["008.45", "250.0", "250.00"])).v.tolist() == ["008.45", "250.0", "250.00"]
    assert read_table(column_file(["<=50K", ">50K"] * 20)).v.nunique() == 2


def test_a_workbooks_times_and_durations():
    book = openpyxl.Workbook()
    book.active.append(["at", "stay", "month"])
    for n in range(12):
        book.active.append([datetime.time(n, 30), datetime.timedelta(hours=6 * n), f"2021-{n + 1:02}"])
    book.save("t.xlsx")
    assert read_table("t.xlsx").iloc[5].tolist() == [5.5, pd.Timedelta(hours=30), pd.Timestamp("2021-06-01")]


@pytest.mark.parametrize(
    ("cells", "words", "options", "first"),
    [
        (["1.907", "981", "2.375"], "decimal=", {"decimal": ","}, 1907),
        (
            ["11/10/59", "12/04/93"],
            "date_order=",
            {"date_order": "mdy", "last_year": 2010},
            pd.Timestamp("1959-11-10"),
        ),
    ],
)
def test_a_doubt_is_settled_once_and_the_model_remembers(cli, cells, words, options, first):
    with pytest.raises(LadleError, match=words):
        read_table(column_file(cells, sep="\t"))
    table = read_table(column_file([cells[0]] * 20 + [cells[1]] * 20, sep="\t"), **options)
    assert table.v[0] == first
    model = LADClassifier().fit(table[["v"]], table.y).model_
    model.save("m.json")
    assert model.predict({"v": cells[0]}) == model.predict({"v": first}) != model.predict({"v": cells[1]})
    assert from_csv(cli("predict", "m.json", saved(f"v\n{cells[0]}\n")).out).prediction[0] == "False"


def test_a_two_digit_year_that_would_lie_ahead_is_refused():
    with pytest.raises(LadleError, match=r"'12/04/66' could be in either century.*last_year"):
        read_table(column_file(["11/10/93", "12/04/66"]), date_order="mdy")


def test_dates_that_a_spreadsheet_half_converted():
    pd.DataFrame({"seen": [datetime.date(2024, 7, 1), "13/01/2024"], "y": [0, 1]}).to_excel(
        "t.xlsx", index=False
    )
    with pytest.raises(LadleError, match="is stored as a date, and row 3"):
        read_table("t.xlsx", date_order="dmy")


def test_a_gap_code_for_one_column(cli):
    saved("pain,weight,y\n" + "99,99,a\n1,70,a\n5,99,b\n4,70,b\n" * 10)
    for missing in (["pain=99"], {"Pain": 99}):
        assert read_table("t.csv", missing=missing).isna().sum().tolist() == [10, 0, 0]
    cli(
        "fit",
        "t.csv",
        "--target",
        "y",
        "--missing",
        "pain=99",
        "--rule",
        "weight >= 80 -> b",
        "--cv",
        0,
        "-o",
        "m.json",
    )
    assert {u.split()[0] for u in from_csv(cli("predict", "m.json", "t.csv").out).unknown if u} == {"pain"}
    with pytest.raises(LadleError, match="no column 'ache' for missing"):
        read_table("t.csv", missing=["ache=99"])


def test_a_gap_code_in_single_precision():
    table = pd.DataFrame({"v": np.float32([-999.9, 1, 2, 3] * 10), "y": [0, 0, 1, 1] * 10})
    table.to_parquet("t.parquet")
    read = read_table("t.parquet", missing=["-999.9"])
    assert read.v.isna().sum() == 10
    assert "v" in LADClassifier().fit(read[["v"]], read.y).explain(table[:1])[0].unknown


def test_headers_of_two_rows_and_of_none():
    book = openpyxl.Workbook()
    for row in (
        ["ref", "Before", None, "After", None],
        [None, "sbp", "dbp", "sbp", "dbp"],
        *[["a", 1, 2, 3, 4]] * 4,
    ):
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:E1"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    names = ["ref", "Before sbp", "Before dbp", "After sbp", "After dbp"]
    assert list(read_table("t.xlsx")) == names
    assert (
        list(read_table(saved("ref,Before,,After,\n,sbp,dbp,sbp,dbp\na,1,2,3,4\n"), header_row=[1, 2]))
        == names
    )
    assert read_table(saved("1,2\n3,4\n"), header_row=0).to_dict("list") == {"x0": [1, 3], "x1": [2, 4]}


def test_a_real_xls_and_text_under_its_name():
    book = xlwt.Workbook()
    sheet = book.add_sheet("s")
    for at, cell in enumerate(["a", "b", 1.5, "x"]):
        sheet.write(*divmod(at, 2), cell)
    book.save("t.xls")
    assert read_table("t.xls").to_numpy().tolist() == [[1.5, "x"]]
    with pytest.raises(LadleError, match=r"It is text.*Rename"):
        read_table(saved("a\tb\n1\t2\n", "u.xls"))


def test_a_stray_cell_far_from_the_table_is_refused():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CV1048576"] = "a", "oops"
    book.save("t.xlsx")
    with pytest.raises(LadleError, match="row 1,048,576 and column CV"):
        read_table("t.xlsx")


def test_an_encoding_is_never_guessed():
    Path("t.csv").write_bytes("пол;y\nжил;1\n".encode("cp1251"))
    with pytest.raises(LadleError, match=r"not UTF-8 text.*encoding with the code page of the system"):
        read_table("t.csv")
    assert read_table("t.csv", encoding="cp1251").iloc[0, 0] == "жил"


def test_arff_as_weka_reads_it():
    head = "@relation r % c\n@attribute legs integer [0,9] % c\n@attribute y {lid,lId,'5%'}\n@data\n"
    table = read_table(saved(head + "2.7,lid % first\n4,lId\n1,'5%'\n", "t.arff"))
    assert table.to_numpy().tolist() == [[2.7, "lid"], [4, "lId"], [1, "5%"]]
    with pytest.raises(LadleError, match="row weights"):
        read_table(saved(head + "2,lid, {5}\n", "t.arff"))


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_statistical_packages(cli, suffix):
    table = pd.DataFrame(
        {"age": np.arange(20.0, 80), "grade": np.arange(60) // 20 + 1, "seen": datetime.date(2020, 5, 1)}
    )
    table.loc[0, "age"] = 999 if suffix == "sav" else None
    about = {"column_labels": {"age": "Age <at> entry"}}
    if suffix != "xpt":
        about["variable_value_labels"] = {
            "grade": {1: "low", 2: "medium", 3: "high"},
            "age": {20: "youngest"},
        }
    if suffix == "sav":
        about |= {"missing_ranges": {"age": [999]}, "variable_measure": {"grade": "ordinal"}}
    getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")(table, f"t.{suffix}", **about)
    read = read_table(f"t.{suffix}")
    assert (read.age.isna().sum(), read.age[59], read.seen[0]) == (1, 79, pd.Timestamp("2020-05-01"))
    assert read.grade.unique().tolist() == ([1, 2, 3] if suffix == "xpt" else ["low", "medium", "high"])
    cli("fit", f"t.{suffix}", "--target", "grade", "--report", "r.html")
    assert "Age &lt;at&gt; entry" in Path("r.html").read_text()
    with pytest.raises(LadleError, match="damaged"):
        read_table(saved("not one" * 200, "t.sas7bdat"))


def test_ordered_classes_keep_their_order(cli):
    grades = ["low", "medium", "high"]
    X, y = pd.DataFrame({"x": np.arange(90) / 7}), np.repeat(grades, [20, 30, 40])
    X.assign(y=y).to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "y", "--kinds", "y=low<medium<high", "-o", "m.json", "--report", "r.html")
    result = evaluate(LADClassifier(), X, pd.Series(pd.Categorical(y, grades, ordered=True)))
    report = Path("r.html").read_text()
    for text in (str(load("m.json")), str(result).split("actual \\")[1], report[report.index("Really") :]):
        assert sorted(grades, key=text.index) == grades
    assert result.classes == ("high", "low", "medium")


def test_only_a_folder_is_partitioned():
    Path("model=base/site=007").mkdir(parents=True)
    pd.DataFrame({"model": ["a", "b"]}).to_parquet("model=base/site=007/t.parquet")
    assert read_table("model=base/site=007/t.parquet").to_dict("list") == {"model": ["a", "b"]}
    assert read_table("model=base").to_dict("list") == {"model": ["a", "b"], "site": ["007", "007"]}


def test_an_order_of_categories_is_right_or_dropped():
    ranks = pa.DictionaryArray.from_arrays(np.int8([2, 0, 1] * 10), ["low", "mid", "high"], ordered=True)
    for use_dictionary in (True, False):
        pq.write_table(pa.table({"r": ranks}), "t.parquet", use_dictionary=use_dictionary)
        read = read_table("t.parquet").r
        assert read.cat.ordered == use_dictionary
        assert not use_dictionary or read.cat.categories.tolist() == ["low", "mid", "high"]
    X = pa.table({"r": ranks}).to_pandas(types_mapper=pd.ArrowDtype)
    assert LADClassifier().fit(X, [1, 0, 0] * 10).model_.columns[0].categories == ("low", "mid", "high")


def test_tables_pass_between_libraries():
    clinic_table().to_csv("t.csv", index=False)
    table = read_table("t.csv")
    table.to_parquet("t.parquet")
    clf = LADClassifier().fit(table.drop(columns="outcome"), table.outcome)
    assert (clf.predict(pl.scan_parquet("t.parquet")) == clf.predict(table)).all()


@pytest.fixture
def model_file():
    x = np.arange(40)
    LADClassifier().fit(pd.DataFrame({"x": x / 2}), np.where(x > 19, "+ve", "-ve")).model_.save("m.json")
    return "m.json"


def test_predicting_to_parquet_keeps_the_sources_types(cli, model_file):
    columns = {
        "x": [1.0, 15],
        "fee": [Decimal("1.5"), Decimal("123456.5")],
        "on": [None, datetime.date(2020, 1, 1)],
    }
    pq.write_table(source := pa.table(columns), "t.parquet", row_group_size=1)
    cli("predict", model_file, "t.parquet", "-o", "p.parquet")
    assert pq.read_table("p.parquet").select(source.column_names).equals(source)


def test_dates_that_a_workbook_cannot_hold_read_back_the_same(cli, model_file):
    old, zoned = (
        pd.to_datetime(["1899-05-01", "1900-02-28", "2020-01-02"]),
        pd.date_range("2020-01-01 10:00", periods=3, tz="Asia/Tokyo"),
    )
    pd.DataFrame({"x": [1, 2, 3], "old": old, "zoned": zoned}).to_parquet("t.parquet")
    cli("predict", model_file, "t.parquet", "-o", "p.xlsx")
    read = read_table("p.xlsx")
    assert (read.old.tolist(), read.zoned.tolist()) == (old.tolist(), zoned.tz_convert(None).tolist())


def test_labels_that_look_like_formulas_stay_inert_and_read_back(cli, model_file):
    assert "leading '" in cli("predict", model_file, saved("x\n1\n15\n"), "-o", "p.csv").err
    assert from_csv(Path("p.csv").read_text()).prediction.tolist() == ["'-ve", "'+ve"]
    assert read_table("p.csv").prediction.tolist() == ["-ve", "+ve"]


def ladle(*arguments, limit=None, **settings):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command = [sys.executable, "-m", "ladle", *arguments]
    return subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=limit and limited,
        **settings,
    )


@pytest.mark.parametrize("output", ["p.csv", "p.xlsx", "p.parquet"])
def test_a_full_disk_is_blamed_on_the_output(model_file, output):
    saved("x\n" + "\n".join(map(str, np.random.default_rng(0).random(3000))))
    said = ladle("predict", model_file, "t.csv", "-o", output, limit=4000).communicate()[1]
    assert said.startswith(f"ladle: Cannot write {output}")
    assert "Traceback" not in said
    assert sorted(os.listdir()) == ["m.json", "t.csv"]


def test_a_terminated_run_leaves_nothing_behind(model_file):
    process = ladle("predict", model_file, saved("x\n" + "1.5\n" * 300_000), "-o", "p.xlsx")
    while process.poll() is None and not [*Path().glob(".*.part")]:
        time.sleep(0.01)
    process.terminate()
    assert (process.wait(), sorted(os.listdir())) == (128 + signal.SIGTERM, ["m.json", "t.csv"])


def test_the_demo_keeps_the_users_files(cli):
    saved("mine", "model.json")
    saved("mine", "report.html")
    assert "kept as it is" in cli("demo", "-o", ".").err
    assert Path("model.json").read_text() == "mine"


def test_a_damaged_or_full_cache_only_costs_a_compilation(tmp_path):
    code = "import numpy; from ladle.kernels import quantiles; print(quantiles.round_numbers(numpy.ones(2)).all())"

    def run(before=""):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run(
            [sys.executable, "-c", before + code], env=environment, capture_output=True, text=True
        ).stdout

    assert (
        run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); ") == run() == "True\n"
    )
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert run() == "True\n"


@pytest.mark.parametrize("decimal", [".", ","])
def test_a_long_file_in_blocks_is_read_as_pandas_reads_it(monkeypatch, decimal):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 30_000)
    table = clinic_table(n=4000).assign(
        zip=[*map(str, range(10_000, 13_999)), "01234"], said=['a\n"b"', "c;d"] * 2000
    )
    text = table.to_csv(index=False, sep=";", decimal=decimal)
    read = read_table(saved(f"{text}{table.age.sum()};;;;;;;\n"))
    pd.testing.assert_frame_equal(read, table, check_dtype=False)
    with pytest.raises(LadleError, match="Row 4002 has 2 cells"):
        read_table(saved(text + "1;2\n"))
