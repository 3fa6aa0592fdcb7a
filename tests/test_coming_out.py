"""What comes out is right: queries on oddly stored columns, scored files, and the digits of large outcomes."""

import datetime
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pymysql
import pytest

from ladle import LADClassifier, RuleRegressor, read_table
from tests.test_export import run_query


def read_workbook(path):
    return pd.read_excel(path, engine="calamine")


def in_mysql(model, cells, kind):
    query = model.to_sql("t", dialect="mysql")
    return run_query("mysql", query, [{"x": cell} for cell in cells], {"x": kind}, "t").prediction.tolist()


def fitted(x, y):
    return LADClassifier(slopes=False).fit(pd.DataFrame({"x": x}), np.where(y, "yes", "no")).model_


@pytest.mark.parametrize("dtype", [bool, int, "category"])
def test_mysql_reads_bits(dtype):
    x = pd.Series([0, 1] * 30)
    assert in_mysql(fitted(x.astype(dtype), x), [1, 0], "BIT(1)") == ["yes", "no"]


def test_mysql_takes_words_for_gaps_and_stops_at_other_text():
    x = np.arange(100.0)
    model = fitted(x, x >= 20)
    assert in_mysql(model, ["", "NA", None, " 5 ", "2.5e1"], "TEXT") == ["yes", "yes", "yes", "no", "yes"]
    with pytest.raises(pymysql.Error, match="not a plain number"):
        in_mysql(model, ["2,5"], "TEXT")
    model = fitted(pd.date_range("2020-01-01", periods=100), x >= 20)
    assert in_mysql(model, ["NA", "2020-01-02", "2021-01-01 10:00"], "TEXT") == ["yes", "no", "yes"]
    assert in_mysql(model, [datetime.date(2020, 1, 2)], "DATE") == ["no"]
    with pytest.raises(pymysql.Error, match="not a year-first date"):
        in_mysql(model, ["01/02/24"], "TEXT")


@pytest.mark.parametrize(
    ("separator", "decimal", "encoding"),
    [(";", ",", "utf-8-sig"), (";", ".", "cp1252"), ("|", ",", "utf-16"), (",", ".", "utf-8")],
)
def test_a_scored_file_is_like_its_input(cli, separator, decimal, encoding):
    x = np.arange(100) / 4
    model = fitted(x, x >= 5)
    model.save("m.json")
    table = pd.DataFrame({"name": [None, "Zoë", None, "Al", "Bo"], "x": [None, 1.25, None, 7.5, 2.5]})
    style = {"sep": separator, "decimal": decimal}
    text = table.to_csv(index=False, **style).replace(f"\n{separator}\nAl", "\n\nAl")
    Path("new.csv").write_text(text, encoding)
    flags = ["--encoding", encoding] if encoding == "cp1252" else []
    cli("predict", "m.json", "new.csv", "-o", "out.csv", *flags)
    assert Path("out.csv").read_bytes()[:4] == Path("new.csv").read_bytes()[:4]
    out = pd.read_csv(io.StringIO(Path("out.csv").read_text(encoding)), **style)
    pd.testing.assert_frame_equal(out[["name", "x"]], table)
    assert out.prediction.fillna("").tolist() == ["", "no", "", "yes", "no"]
    assert out.score.dropna().tolist() == model.points(table.dropna()).tolist()
    assert out.p_yes.dropna().tolist() == pytest.approx(model.predict_proba(table.dropna())[:, 1])
    for name, read in {"out.xlsx": read_workbook, "out.parquet": pd.read_parquet}.items():
        cli("predict", "m.json", "new.csv", "-o", name, *flags)
        assert read(name).score.isna().tolist() == table.x.isna().tolist()
    assert read_workbook("out.xlsx").x.dropna().tolist() == [1.25, 7.5, 2.5]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_scored_file_keeps_its_line_ends_and_ends_with_its_last_filled_row(cli, line_end):
    x = np.arange(100) / 4
    fitted(x, x >= 5).save("m.json")
    Path("new.csv").write_text(line_end.join(["x,said", '1,"a\nb"', "7,c", ",", "", ""]), newline="")
    cli("predict", "m.json", "new.csv", "-o", "out.csv")
    text = Path("out.csv").read_bytes().decode()
    assert text.replace("a\nb", "").count(line_end) == text.count("\n") - 1 == 3
    out = pd.read_csv("out.csv")
    assert (out.said.tolist(), out.prediction.tolist()) == (["a\nb", "c"], ["no", "yes"])


@pytest.mark.parametrize(
    ("base", "step", "loss"),
    [
        (101_400, 60, "squared"),
        (1.7e12, 5e4, "squared"),
        (10_040_000, 2e4, "poisson"),
        (10_040_000, 2e4, "tweedie"),
    ],
)
def test_large_outcomes_keep_their_digits(base, step, loss):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(2, size=400)})
    y = (base + step * (X.a + rng.normal(0, 0.15, 400))).round()
    estimator = RuleRegressor(loss=loss).fit(X, y)
    model = estimator.model_
    assert estimator.score(X, y) > 0.88  # the truth has 0.917
    for rule in model.rules:
        assert rule.mean == pytest.approx(
            y[np.asarray(model.fires(X))[:, rule.number - 1]].mean(), abs=step / 20
        )
    why = str(model.explain(X.head(1))[0])
    assert "e+" not in str(model) + why
    assert float(why.split()[1].replace(",", "")) == pytest.approx(model.predict(X)[0], abs=0.5)


def test_a_mean_without_rules_and_a_short_typical_value():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.log(rng.choice([2, 3, 4, 4, 4, 5, 6], 400))})
    noise = rng.normal(0, 1500, 400)
    assert "Start at 174," in str(RuleRegressor().fit(X, 174 + noise - noise.mean()).model_)
    assert "A blank counts as: x 1.39." in str(fitted(X.x, X.x > 1.5))


def test_a_file_with_decimal_commas_is_scored_to_a_workbook_that_reads_back(cli):
    x = np.arange(100) / 4
    fitted(x, x >= 5).save("m.json")
    rows = ["x;lab;code", "15279,0;<0,5;250.10", "2,5;1,234;E11", "7,50;1.234,5;250.1", "100,00;12,25;I10"]
    Path("new.csv").write_text("\n".join(rows))
    cli("predict", "m.json", "new.csv", "-o", "out.xlsx")
    assert read_workbook("out.xlsx").x.tolist() == [15279, 2.5, 7.5, 100]
    before, after = (read_table(name, kinds={"lab": "number"}) for name in ("new.csv", "out.xlsx"))
    pd.testing.assert_frame_equal(after[before.columns], before)
