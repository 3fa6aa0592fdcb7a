"""The model, its exported Python and its SQL in real engines agree on every row."""

import datetime
import hashlib
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pymysql
import pytest
import sqlglot

from ladle import LADClassifier, LadleError, Rule
from ladle.rules.conditions import Contains, Interval, OneOf
from ladle.table.column import Column
from tests.random_models import DAYS, ENSEMBLES, random_model, random_rows
from tests.samples import clinic, clinic_table
from tests.test_outcomes import TASKS, learner, sample

VOTES = ["fitted", "simple", "weighted", "first", *ENSEMBLES]
ENGINES = ["sqlite", "duckdb", "postgres", "mysql"]
TYPES = {"number": "DOUBLE PRECISION", "date": "TIMESTAMP"}
TABLE = 'pa"tients;--'


def quoted(name, quote='"'):
    return quote + name.replace(quote, quote * 2) + quote


def connect(engine):
    if engine == "postgres":
        if "LADLE_TEST_POSTGRES" not in os.environ:
            pytest.skip("no PostgreSQL: set LADLE_TEST_POSTGRES to a connection string, as .ci/run does")
        return psycopg.connect(os.environ["LADLE_TEST_POSTGRES"], cursor_factory=psycopg.RawCursor)
    if engine == "mysql":
        if "LADLE_TEST_MYSQL" not in os.environ:
            pytest.skip("no MariaDB: set LADLE_TEST_MYSQL to its socket, as .ci/run does")
        return pymysql.connect(unix_socket=os.environ["LADLE_TEST_MYSQL"], user="root", database="test")
    return sqlite3.connect(":memory:") if engine == "sqlite" else duckdb.connect()


def run_query(engine, query, rows, types, table=TABLE):
    """The query's answer, on a table that also numbers its rows in column n."""
    with closing(connect(engine)) as database:
        cursor, quote = database.cursor(), "`" if engine == "mysql" else '"'
        if engine == "mysql":  # its TIMESTAMP starts in 1970
            types = {name: kind.replace("TIMESTAMP", "DATETIME(6)") for name, kind in types.items()}
        declared = ", ".join(f"{quoted(name, quote)} {kind}" for name, kind in types.items())
        cursor.execute(
            f"CREATE TEMP{'ORARY' * (engine == 'mysql')} TABLE {quoted(table, quote)} (n INTEGER, {declared})"
        )
        marks = ", ".join(
            {"sqlite": "?", "mysql": "%s"}.get(engine, f"${at + 1}") for at in range(len(types) + 1)
        )
        for n, row in enumerate(rows):
            cells = [str(c) if engine == "sqlite" and hasattr(c, "year") else c for c in map(row.get, types)]
            if engine == "mysql":  # it holds no NaN or infinity
                cells = [
                    None if c != c else np.nan_to_num(c).item() if isinstance(c, float) else c for c in cells
                ]
            cursor.execute(f"INSERT INTO {quoted(table, quote)} VALUES ({marks})", [n, *cells])
        cursor.execute(query)
        return pd.DataFrame([*cursor.fetchall()], columns=[c[0] for c in cursor.description]).sort_values("n")


def in_database(engine, model, rows, types):
    """Each row's prediction and probabilities. Its scores and rules must be the model's."""
    answers = run_query(engine, model.to_sql(TABLE, dialect=engine, rules=True), rows, types)
    k, table = len(model.classes), pd.DataFrame(rows)
    assert answers.columns.is_unique
    assert answers.rules.tolist() == [" ".join(why.names) for why in model.explain(table)]
    scores = answers.filter(like="ladle_score").to_numpy(float)
    assert scores.ravel() == pytest.approx(model.points(table).ravel())
    return answers.prediction.tolist(), answers.iloc[:, -k:].to_numpy(float)


def in_python(model, rows):
    module = {}
    exec(model.to_python(), module)
    chances = [[module["predict_proba"](row)[label] for label in model.classes] for row in rows]
    return [module["predict"](row) for row in rows], np.array(chances)


@pytest.fixture(params=["python", *ENGINES])
def agrees(request):
    def check(model, rows, table, types=None):
        types = types or {column.name: TYPES.get(column.kind, "TEXT") for column in model.columns}
        engine = request.param
        predicted, chances = (
            in_python(model, rows) if engine == "python" else in_database(engine, model, rows, types)
        )
        assert predicted == model.predict(table).tolist()
        assert chances == pytest.approx(model.predict_proba(table), abs=1e-8)
        assert len(np.unique(chances, axis=0)) > 1 or not model.rules

    return check


@pytest.mark.parametrize("vote", VOTES)
@pytest.mark.parametrize("seed", range(8))
def test_random_models(agrees, vote, seed):
    model = random_model(seed, vote)
    agrees(model, *random_rows(model, seed))


@pytest.mark.parametrize(("vote", "n_rules"), [("fitted", 120), ("fitted", 0), ("first", 0), ("weighted", 0)])
def test_many_rules_or_none(agrees, vote, n_rules):
    model = random_model(2, vote, n_rules)
    agrees(model, *random_rows(model, 2, 30))


@pytest.mark.parametrize("vote", ["fitted", "simple", "first"])
def test_more_rules_than_an_engine_can_nest(agrees, vote):
    """One score has over 1,100 terms. The rules are short, since DuckDB takes long to plan long ones."""
    points = [{0: 3} if at % 40 == 0 else {1: 1} for at in range(1160)]
    rules = tuple(Rule((Interval("x", high=at + 1.0),), own) for at, own in enumerate(points))
    model = replace(random_model(0, vote), columns=(Column("x", "number"),), rules=rules)
    rows = [{"x": x} for x in (0.0, 49.0, 50.0, 1100.0, 1120.0, 1159.0, 1160.0, None)]
    agrees(model, rows, pd.DataFrame(rows))


@cache
def model_of(task, settings):
    X, y = sample(task, 400)
    X["years"] = 1.0 + X.index % 3
    X.loc[::17, "age"] = np.nan
    return learner(task, **dict(settings)).fit(X, y).model_, X.head(40)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("task", "settings"),
    [
        *((task, ()) for task in TASKS),
        ("count", (("exposure", "years"),)),
        ("amount", (("exposure", "years"),)),
        ("time", (("horizons", (30, 100)),)),
    ],
)
def test_other_outcomes(engine, task, settings):
    model, X = model_of(task, settings)
    types = {"age": TYPES["number"], "ward": "TEXT", "dose": TYPES["number"], "years": TYPES["number"]}
    answers = run_query(engine, model.to_sql(TABLE, engine), X.to_dict("records"), types)
    assert model.rules
    assert answers.prediction.astype(float).tolist() == pytest.approx(model.predict(X))
    chances = answers.iloc[:, answers.columns.get_loc("prediction") + 1 :].astype(float)
    if task == "ordered":
        assert chances.to_numpy() == pytest.approx(model.predict_proba(X))
    elif task == "time":
        free = model.predict_survival(X, [float(name.rpartition("_")[2]) for name in chances])
        assert chances.to_numpy() == pytest.approx(1 - free if settings else free)


@pytest.mark.parametrize(
    ("patterns", "vote"),
    [
        ("residual", "fitted"),
        ("pareto", "simple"),
        ("maximum", "weighted"),
        ("sequential", "first"),
        ("enumerated", "fitted"),
    ],
)
def test_fitted_models(agrees, patterns, vote):
    model = LADClassifier(patterns=patterns, vote=vote).fit(*clinic(150, classes=3)).model_
    new, _ = clinic(100, seed=1)
    rows = new.astype(object).where(new.notna(), None).to_dict("records")
    agrees(model, [row | {"seen": row["seen"].to_pydatetime()} for row in rows], new)


def test_categories_stored_as_numbers_and_truths(agrees):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "ward": rng.integers(1, 5, 200),
            "bed": rng.integers(1, 4, 200) * 1.0,
            "acute": rng.random(200) < 0.5,
        }
    )
    y = (X.ward == 2).astype(int) + X.acute + (X.bed == 3) >= 2
    model = LADClassifier(kinds={"ward": "category", "bed": "category"}).fit(X, y).model_
    assert len(model.evaluator.columns) == 3
    rows = [*X.head(40).to_dict("records"), {"ward": None, "bed": float("nan"), "acute": None}]
    agrees(
        model, rows, pd.DataFrame(rows), {"ward": "INTEGER", "bed": "DOUBLE PRECISION", "acute": "BOOLEAN"}
    )


def with_one_rule(column, condition):
    return replace(random_model(0), columns=(column,), rules=(Rule((condition,), {1: 20}),))


def test_sqlite_takes_no_text_for_a_high_number_and_no_absent_column_for_text():
    model = with_one_rule(Column("age", "number"), Interval("age", 60.0))
    rows = [{"age": cell} for cell in ("", "?", 70, "70", 59)]
    assert (
        in_database("sqlite", model, rows, {"age": "REAL"})[0] == model.predict(pd.DataFrame(rows)).tolist()
    )
    model = with_one_rule(Column("job", "category", ("a",)), OneOf("job", ("a",), negated=True))
    with pytest.raises(sqlite3.OperationalError, match="job"):
        in_database("sqlite", model, rows, {"age": "REAL"})


@pytest.mark.parametrize("engine", ENGINES[:3])  # in MariaDB an inner WITH cannot see an outer one
@pytest.mark.parametrize("vote", VOTES)
def test_a_second_model_on_the_output_of_a_first(engine, vote):
    first = random_model(0, vote)
    second = replace(first, rules=first.rules[5:])
    rows, table = random_rows(first, 0)
    types = {column.name: TYPES.get(column.kind, "TEXT") for column in first.columns}

    def chained(prefix):
        view = f"WITH output AS ({first.to_sql('scored', engine)})"
        query = f"{view} SELECT * FROM ({second.to_sql('output', engine, prefix)}) AS answers"
        return run_query(engine, query, rows, types, "scored")

    answers = chained("new_")
    assert answers.columns.is_unique
    assert answers.p_1.tolist() == pytest.approx(first.predict_proba(table)[:, 1], abs=1e-8)
    assert answers.new_p_1.tolist() == pytest.approx(second.predict_proba(table)[:, 1], abs=1e-8)
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        chained(None)


@pytest.mark.parametrize("classes", [("ä" * 40 + "a", "ä" * 40 + "b"), ("AA", "aa")])
def test_class_names_that_an_engine_would_take_for_one(agrees, classes):
    model = random_model(0)
    model = replace(
        model.with_outcome(classes=classes),
        start=dict(zip(classes, model.start.values(), strict=True)),
        rules=tuple(replace(r, points={classes[r.label]: r.weight}) for r in model.rules),
    )
    agrees(model, *random_rows(model, 0))


NOON = datetime.datetime(2021, 6, 1, 12, 0, 0, 500_000)


@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize(
    ("categories", "cells", "kind"),
    [
        (("0.5", "1", "2"), [0.5, 1.0, 2.0, 3.0, None], "DOUBLE PRECISION"),
        (("1e-07", "0.30000000000000004", "2"), [1e-7, 0.1 + 0.2, 0.3, 2.0], "DOUBLE PRECISION"),
        (("10", "1", "2"), [10, 1, 2, 100, None], "NUMERIC(6,2)"),
        (("10", "7", "2"), ["10.00", "7", "007", " 7.0", "more", "2", ""], "TEXT"),
        (("2020-02-29", str(NOON), "2024-01-01"), [*DAYS, NOON, None], "TIMESTAMP"),
    ],
)
def test_numbers_and_times_as_categories_match_by_value(agrees, categories, cells, kind, negated):
    model = with_one_rule(Column("c", "category", categories), OneOf("c", categories[:2], negated))
    rows = [{"c": cell} for cell in cells]
    agrees(model, rows, pd.DataFrame(rows), {"c": kind})


@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize(
    ("engine", "kind"),
    [
        ("sqlite", "TEXT COLLATE NOCASE"),
        ("sqlite", "TEXT COLLATE RTRIM"),
        ("duckdb", "TEXT COLLATE NOCASE.NOACCENT"),
    ],
)
def test_a_columns_collation_plays_no_part(engine, kind, negated):
    model = with_one_rule(Column("c", "category", ("AA", "Aa", "aa", "e")), OneOf("c", ("Aa", "e"), negated))
    rows = [{"c": cell} for cell in ("AA", "Aa", "aa", "aA", "Aa ", "é", "E", None)]
    assert in_database(engine, model, rows, {"c": kind})[0] == model.predict(pd.DataFrame(rows)).tolist()


def test_exports_name_the_hash_of_the_models_file(tmp_path):
    model = random_model(0)
    model.save(tmp_path / "m.json")
    digest = hashlib.sha256((tmp_path / "m.json").read_bytes()).hexdigest()
    assert model.to_sql("t").startswith(f"-- Ladle model {digest}\n")
    assert digest in model.to_python()


@pytest.mark.parametrize(("least", "most"), [(1, None), (0, 0)])
def test_sequences(agrees, least, most):
    rows = [{"dna": cell} for cell in ("ttaca", "ggg", "ACA", "", None)]
    agrees(
        with_one_rule(Column("dna", "sequence"), Contains("dna", "aca", least, most)),
        rows,
        pd.DataFrame(rows),
    )


def test_what_a_target_cannot_express_is_refused_by_name():
    molecule = with_one_rule(Column("smiles", "molecule"), Contains("smiles", "[#7&A]"))
    counted = with_one_rule(Column("dna", "sequence"), Contains("dna", "aca", 2))
    for export, words in [
        (molecule.to_python, "smiles contains"),
        (lambda: molecule.to_sql("t"), "smiles contains"),
        (lambda: counted.to_sql("t"), "dna contains at least 2"),
        (lambda: counted.to_sql("t", "oracle"), "dialect"),
    ]:
        with pytest.raises(LadleError, match=words):
            export()


@pytest.mark.parametrize("vote", VOTES)
def test_spark_gets_one_statement_with_the_names_whole(vote):
    model = random_model(2, vote)
    (query,) = sqlglot.parse(model.to_sql("db.patients", "spark"), "spark")
    assert {column.name for column in query.find_all(sqlglot.exp.Column)} >= set(model.evaluator.columns)
    assert {literal.this for literal in query.find_all(sqlglot.exp.Literal)} >= set(model.classes)


def test_the_command_and_a_python_with_no_packages(cli):
    clinic_table().to_csv("clinic.csv", index=False)
    cli("fit", "clinic.csv", "--target", "outcome", "-o", "model.json", "--cv", 0)
    assert "-- R1: " in cli("export", "model.json", "--to", "sql", "--table", "patients").out
    cli("export", "model.json", "--to", "python", "-o", "rules.py")
    script = "import csv, rules\nfor r in csv.DictReader(open('clinic.csv', encoding='utf8')): print(rules.predict(r))"
    answers = subprocess.run([sys.executable, "-S", "-c", script], capture_output=True, text=True, check=True)
    cli("predict", "model.json", "clinic.csv", "-o", "out.csv")
    assert answers.stdout.split() == pd.read_csv("out.csv").prediction.tolist()
