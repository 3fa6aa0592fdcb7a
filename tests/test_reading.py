"""Files as people really save them: the same table as the clean file, or a message that names the cause."""

import bz2
import gzip
import lzma
import unicodedata
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladle import LADClassifier, LadleError, load, read_table
from ladle.table import notation
from tests.samples import clinic_table, from_csv, texts

TABLE = clinic_table(n=150)
CLEAN = TABLE.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()


def joined(*lines):
    return "\n".join(lines) + "\n"


VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "totals": joined(HEADER, *ROWS, f"Итого,{TABLE.marker.sum():.2f},,,,", "Printed on Monday"),
    "totals under a label": joined(
        HEADER, *ROWS, f"{TABLE.age.sum()},{TABLE.marker.sum():.1f},,,,sick", "", "a,b"
    ),
    "means": joined(HEADER, *ROWS, f"{TABLE.age.mean():.2f},{TABLE.marker.mean():.3f},,,,"),
    "spaces before quotes": TABLE.to_csv(index=False, quoting=1).replace('","', '", "'),
    "some trailing separators": joined(HEADER, *(row + "," * (n % 3 == 0) for n, row in enumerate(ROWS))),
    "r's row names": TABLE.to_csv(sep=" ", quoting=2, index_label=False, na_rep="").replace("\n0 ", '\n"0" '),
    "sas dates": TABLE.to_csv(index=False, date_format="%d%b%Y").replace("Jan", "JAN"),
    "units": TABLE.assign(age=TABLE.age.map("{} years".format)).to_csv(index=False),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": joined("", HEADER, "", *ROWS[:9], "  ", ",,,,,", *ROWS[9:], ",,,,,"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": joined(HEADER, *(row + "," for row in ROWS)),
    "title": joined("Clinic list", "", CLEAN),
    "padded details": joined("Clinic list,,,,,", "Exported,2024-01-31,,,,", CLEAN),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "exponents": TABLE.to_csv(index=False, float_format="%.3E"),
    "day first": TABLE.to_csv(index=False, date_format="%d.%m.%Y"),
    "month first": TABLE.to_csv(index=False, date_format="%m/%d/%Y"),
    "month names": TABLE.to_csv(index=False, date_format="%d %b %Y"),
    "decomposed accents": joined(HEADER, *ROWS[:70], unicodedata.normalize("NFD", joined(*ROWS[70:]))),
    "shouting rows": joined(HEADER, *(row.upper() for row in ROWS[:20]), *ROWS[20:]),
    "wide letters": CLEAN.replace("night", "\uff4eight", 3),
    "column order": TABLE[TABLE.columns[::-1]].to_csv(index=False),
    "upper-case names": joined(HEADER.upper(), *ROWS),
}


def write(folder, text, name="t.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


@pytest.fixture(scope="module")
def clean():
    return LADClassifier().fit(TABLE.drop(columns="outcome"), TABLE.outcome).model_


def assert_same(cli, clean, path, *flags):
    cli("fit", path, "--target", "outcome", "-o", "m.json", "--cv", 0, *flags)
    assert [text.lower() for text in texts(load("m.json"))] == texts(clean)
    clean.save("clean.json")
    for model in ("m.json", "clean.json"):
        text = cli("predict", model, path, *flags).out
        out = from_csv(text, text[text.index("p_sick") - 1])
        assert (
            out.p_sick[out.prediction != ""].str.replace(",", ".").astype(float).tolist()
            == clean.predict_proba(TABLE)[:, 0].tolist()
        )


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_same_model_and_answers(variant, cli, clean, tmp_path):
    if variant == "units":  # a model that never saw the unit cannot know that it is the right one
        clean = (
            LADClassifier()
            .fit(
                (units := from_csv(VARIANTS[variant]).replace("", None)).drop(columns="outcome"),
                units.outcome,
            )
            .model_
        )
    assert_same(cli, clean, write(tmp_path, VARIANTS[variant]))


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet", "csv.gz", "csv.bz2", "csv.xz", "zip", "folder"])
def test_formats(suffix, cli, clean, tmp_path):
    path = tmp_path / f"t.{suffix}"
    if suffix in ("xlsx", "ods"):
        engine, mark = ("odf", "mimetype") if suffix == "ods" else ("openpyxl", "xl/workbook.xml")
        TABLE.to_excel(path, index=False, startrow=2, startcol=1, engine=engine)
        assert mark in zipfile.ZipFile(path).namelist()
    elif suffix == "parquet":
        TABLE.to_parquet(path)
    elif suffix == "folder":
        path.mkdir()
        TABLE[:70].to_parquet(path / "a.parquet")
        TABLE[70:].to_parquet(path / "b.parquet")
    elif suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("t.csv", CLEAN)
    else:
        path.write_bytes({"gz": gzip, "z2": bz2, "xz": lzma}[suffix[-2:]].compress(CLEAN.encode()))
    assert_same(cli, clean, path)


SETTLED = {
    "units": (joined(HEADER, "years,mg/l,,,,", *ROWS), "Row 2 looks like units", ["--skip-row", 2]),
    "two headers": (
        joined("a,b,c,d,e,f", CLEAN),
        "Row 2 looks like units or a second header",
        ["--header-row", 2],
    ),
    "group names": (joined("Body,,Habits,,,", CLEAN), "Row 1 leaves column 2", ["--header-row", 2]),
    "dashes for units": (joined(HEADER, "-,-,,,,", *ROWS), "Row 2 looks like units", ["--skip-row", 2]),
    "totals": (joined(HEADER, *ROWS, "Total,300,,,,"), "row 152: 'Total'", ["--skip-row", 152]),
    "footer": (joined(HEADER, *ROWS, "150 rows"), "Row 152 has 1 cells", ["--skip-row", 152]),
    "repeated header": (joined(HEADER, *ROWS[:5], HEADER, *ROWS[5:]), "Row 7 repeats", ["--skip-row", 7]),
    "cp1252": (CLEAN.encode("cp1252"), "--encoding", ["--encoding", "cp1252"]),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "--encoding", ["--encoding", "utf-16-le"]),
    "own gap word": (
        TABLE.to_csv(index=False, na_rep="not done"),
        "'marker', row",
        ["--missing", "not done"],
    ),
    "two-digit years": (
        TABLE.to_csv(index=False, date_format="%d/%m/%y"),
        "--date-order",
        ["--date-order", "dmy"],
    ),
}


@pytest.mark.parametrize("case", SETTLED)
def test_a_doubt_is_named_and_its_option_settles_it(case, cli, clean, tmp_path):
    content, words, flags = SETTLED[case]
    error = cli("fit", write(tmp_path, content), "--target", "outcome", status=2).err
    assert "t.csv" in error
    assert words in error
    assert flags[0] in error
    assert_same(cli, clean, "t.csv", *flags)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,b,a\n1,2,3\n", "columns 1 and 3 are both called 'a'"),
        ('n,y\n"1,234",a\n5.5,b\n', "'n', row 2: '1,234' could be thousands.*decimal="),
        ("n;y\n1.234;a\n7;b\n", "decimal="),
        ("n;y\n1.5;a\n2,5;b\n", "row 3: '2,5' is not written the same way as row 2"),
        ("d,y\n01/02/2024,a\n03/04/2024,b\n", "'d', row 2.*date_order="),
        ("d,y\n13/02/2024,a\n02/13/2024,b\n", "not written the same way"),
        ("d,y\n2024-02-01,a\n2024-13-01,b\n2024-02-03,b\n", "row 3: '2024-13-01' is not a date"),
        ('a,y\n1,"x\n2,z\n', "Row 2 opens a quote"),
        ('a,b,c\n1,2,"x\n3,4,y\n5,6,z"\n', "Row 2 opens a quote"),
        ("a,y\n1,x\n2,x,3\n4,x\n5,x\n", "Row 3 has 3 cells"),
        ("a,y\n1,x\n,,3\n4,x\n5,x\n", "Row 3 has 3 cells"),
        (joined(*ROWS), "Row 1 looks like data"),
        (
            joined("w,y", *(f"{n} kg,a" for n in range(40)), "90 lb,a"),
            "row 42: '90 lb' is not a number in kg",
        ),
        ("", "empty"),
        ("a,y\n" + "x" * 100_001 + ",1\n", "over the limit"),
        ("a,y\n" + "x" * 200_000 + ",1\n", "over the limit"),
        (",".join(f"c{i}" for i in range(100_001)), "more columns than the limit"),
    ],
    ids=range(17),
)
def test_refusals(content, words, tmp_path):
    with pytest.raises(LadleError, match=words):
        read_table(write(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('n,y\n"1,234",a\n"1,234.5",b\n', {}, [1234, 1234.5]),
        ("n;y\n1.234;a\n1.234,5;b\n", {}, [1234, 1234.5]),
        ("n;m\n1,234;0,5\n7;1\n", {}, [1.234, 7]),
        ('n,y\n"1,234",a\n7,b\n', {"decimal": "."}, [1234, 7]),
        ("n;y\n1\xa0234,5;a\n\u22122;b\n", {}, [1234.5, -2]),
        ("n,y\n007,a\n120,b\n", {}, ["007", "120"]),
        ("n,y\n12345678901234567891,a\n1,b\n", {}, ["12345678901234567891", "1"]),
        ("n,y\nAA,1\nAa,1\naa,1\nunknown,1\n", {}, ["AA", "Aa", "aa", "unknown"]),
        ("n,y\nM,1\nm,1\nM,1\nF,1\n", {}, ["M", "M", "M", "F"]),
        ("n,y\nM,1\nm,1\nM,1\nF,1\n", {"keep_case": ["n"]}, ["M", "m", "M", "F"]),
        ("n,y\nC1CCCCC1,1\nc1ccccc1,1\nCO,1\n", {}, ["C1CCCCC1", "c1ccccc1", "CO"]),
        ('n,y\n"two\nlines",1\n"a ""b""",1\n', {}, ["two\nlines", 'a "b"']),
        ("n,y\n01/02/2024,a\n", {"date_order": "mdy"}, [pd.Timestamp("2024-01-02")]),
    ],
    ids=range(13),
)
def test_readings(content, options, expected, tmp_path):
    assert read_table(write(tmp_path, content), **options).n.tolist() == expected


def test_merged_spellings_are_in_the_audit_but_python_labels_are_untouched(tmp_path):
    table = read_table(write(tmp_path, VARIANTS["shouting rows"]))
    clf = LADClassifier().fit(table.drop(columns="outcome"), table.outcome)
    assert "Column 'outcome': merged 2 spellings" in str(clf.audit_)
    assert LADClassifier().fit([[1], [2], [3]], ["a", "A", " a"]).classes_.tolist() == [" a", "A", "a"]


def test_sheets_and_typed_cells(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"code": ["007", "120"], "cover": ["NA", "full"], "x": [1.234, "2.5"]}).to_excel(
            book, sheet_name="Data", index=False
        )
        pd.DataFrame({"note": ["hello"], "by": ["me"]}).to_excel(book, sheet_name="Notes", index=False)
    with pytest.raises(LadleError, match=r"'Data', 'Notes'. Choose with sheet"):
        read_table(path)
    with pytest.raises(LadleError, match="Did you mean 'Data'"):
        read_table(path, sheet="dta")
    for sheet in ("data", 1):
        assert read_table(path, sheet=sheet).to_numpy().tolist() == [
            ["007", "NA", 1.234],
            ["120", "full", 2.5],
        ]


def test_a_cell_merged_downward_holds_for_each_row(tmp_path):
    index = pd.MultiIndex.from_tuples([("north", "a"), ("north", "b"), ("south", "c")], names=["ward", "bed"])
    pd.DataFrame({"x": [1, 2, 3]}, index).to_excel(tmp_path / "t.xlsx", merge_cells=True)
    assert read_table(tmp_path / "t.xlsx").ward.tolist() == ["north", "north", "south"]


def test_arff(tmp_path):
    head = (
        "@relation r\n@attribute 'a b' numeric\n@attribute k {3,1}\n@attribute d date 'dd/MM/yyyy'\n@data\n"
    )
    table = read_table(write(tmp_path, head + "1.5,1,01/02/2024\n?,?,?\n{2 03/04/2024}\n", "t.arff"))
    assert table["a b"].fillna(-1).tolist() == [1.5, -1, 0]
    assert table.k.cat.codes.tolist() == [1, -1, 0]
    assert table.d.dt.month.fillna(0).tolist() == [2, 0, 4]


@pytest.mark.parametrize(
    ("name", "shape", "gaps"),
    [
        ("vote", (435, 17), 392),
        ("labor", (57, 17), 326),
        ("credit-g", (1000, 21), 0),
        ("airline", (144, 2), 0),
        ("australian_sparse", (85, 15), 0),
    ],
)
def test_weka_samples(public, name, shape, gaps):
    table = read_table(public / "formats" / f"{name}.arff")
    assert (table.shape, table.isna().sum().sum()) == (shape, gaps)


def test_too_many_classes():
    with pytest.raises(LadleError, match="over the limit of 100"):
        LADClassifier().fit(np.zeros((101, 1)), range(101))


CELLS = [
    "1",
    "2.5",
    "1,5",
    "1,234",
    "a",
    "A",
    "",
    "?",
    '"',
    '"x"',
    "2024-01-31",
    "31/02/0000",
    "1e999",
    "é",
    "\0",
    " ",
    "007",
]


@settings(max_examples=400)
@given(
    st.lists(st.lists(st.sampled_from(CELLS) | st.text(max_size=2), min_size=2, max_size=3), max_size=7),
    st.sampled_from(",;\t"),
)
def test_any_text_gives_a_table_or_our_error(tmp_path, rows, separator):
    try:
        table = read_table(write(tmp_path, joined(*map(separator.join, rows))))
    except LadleError:
        return
    assert table.columns.is_unique


@settings(max_examples=300)
@given(
    st.sampled_from(["csv", "csv.gz", "csv.xz", "zip", "xlsx", "ods", "parquet", "arff"]),
    st.binary(max_size=8),
    st.integers(0, 10**6),
)
def test_any_damage_gives_a_table_or_our_error(intact, tmp_path, suffix, noise, at):
    content = intact[suffix]
    at %= len(content)
    try:
        table = read_table(
            write(tmp_path, content[:at] + (noise and noise + content[at + len(noise) :]), f"t.{suffix}")
        )
    except LadleError:
        return
    assert len(table) <= 12


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("intact"), TABLE.head(6)
    for suffix in ("csv", "csv.gz", "csv.xz", "zip", "xlsx", "ods", "parquet"):
        writer = (
            table.to_excel
            if suffix in ("xlsx", "ods")
            else table.to_parquet
            if suffix == "parquet"
            else table.to_csv
        )
        writer(folder / f"t.{suffix}", index=False, **({"engine": "odf"} if suffix == "ods" else {}))
    write(
        folder,
        "@relation r\n@attribute a real\n@attribute k {x,y}\n@attribute d date yyyy\n@data\n1,x,2020\n{1 y,2 2021}\n",
        "t.arff",
    )
    return {path.name[2:]: path.read_bytes() for path in folder.iterdir()}


PLAIN_CELLS = r"(-?[0-9]{1,4}([.][0-9]{1,4})?(e-?[0-9])?)?|NA|0x1|[0-9][.]000"


@given(st.lists(st.from_regex(PLAIN_CELLS, fullmatch=True), min_size=1), st.sampled_from(",;"))
def test_casting_plain_numbers_changes_no_reading(tmp_path, cells, separator):
    path = write(tmp_path, joined(f"n{separator}y", *(f"{cell}{separator}a" for cell in cells)))

    def reading():
        try:
            return read_table(path, header_row=1).n.astype("str").replace("-0.0", "0.0").dropna().to_dict()
        except LadleError as error:
            return str(error)

    with mock.patch.object(notation, "cast_numbers", return_value=None):
        by_patterns = reading()
    assert reading() == by_patterns
