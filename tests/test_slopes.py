"""Slopes in a model: their text, their arithmetic, and all that is built on a model. None is learned here."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ladle
from ladle import LadleError, Rule, RuleModel, load
from ladle.assess.stability import stability
from ladle.errors import LadleWarning
from ladle.model.counting import blocks_of, counted
from ladle.model.printing import model_text
from ladle.outcomes.classes import Classes
from ladle.outcomes.count import Count
from ladle.outcomes.number import Number
from ladle.outcomes.time import Time
from ladle.outcomes.two_classes import TwoClasses
from ladle.rules.conditions import Slope
from ladle.rules.expert import required_lean
from ladle.rules.parse import Parser
from ladle.table.column import Column, Profile
from ladle.table.table import as_table
from tests.random_models import random_model, random_rows
from tests.test_export import ENGINES, TABLE, run_query

COLUMNS = (
    Column("age", "number", profile=Profile(57.0)),
    Column("income", "number"),
    Column("job", "category", ("farm", "night", "office")),
)
AGE, INCOME = "each 5 of age from 40 to 80", "each 20 of income from 60 to 200"
CARDS = {
    "two classes": (
        TwoClasses(name="y", classes=("bad", "good"), preference=(1, 0), positive=0),
        {"bad": -4, "good": 0},
        [f"{AGE} -> bad +3", f"{INCOME} -> bad -4", "income is missing -> bad -9", "job = night -> bad +8"],
    ),
    "classes": (
        Classes(name="y", classes=("a", "b", "c"), preference=(0, 1, 2)),
        {"a": 0, "b": 12, "c": 3},
        [f"{AGE} -> a +3, b -2", f"{INCOME} and job != farm -> b -2", "job = night -> c +8"],
    ),
    "number": (Number(name="y"), {"y": 100}, [f"{AGE} -> +0.1", f"{INCOME} and job = farm -> -250"]),
    "count": (Count(name="y"), {"y": 2}, [f"{AGE} -> x1.2", f"{INCOME} -> x0.9", "job = night -> x1.5"]),
    "time": (
        Time(name="y", event="died", baseline=((10.0, 0.05), (100.0, 0.4), (400.0, 1.2))),
        {"hazard": 0},
        [f"{AGE} -> +3", f"{INCOME} -> -2"],
    ),
}


def card(outcome, start, texts, columns=COLUMNS):
    rules = tuple(Parser(columns, outcome).rule(text)[0] for text in texts)
    return RuleModel(outcome=outcome, columns=columns, rules=rules, start=start, label_rows=(0,) * len(start))


def with_rules(*texts, columns=COLUMNS):
    return card(*CARDS["two classes"][:2], texts, columns)


def people(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    income = np.where(rng.random(n) < 0.1, np.nan, rng.integers(4, 24, n) * 10)
    age = np.where(rng.random(n) < 0.1, np.nan, rng.integers(30, 90, n))
    return pd.DataFrame({"age": age, "income": income, "job": rng.choice(COLUMNS[2].categories, n)})


@cache
def loans():
    """A card, counted on rows whose outcomes follow it."""
    model, X = card(*CARDS["two classes"]), people()
    y = np.where(np.random.default_rng(1).random(len(X)) < model.predict_proba(X)[:, 0], "bad", "good")
    return counted(model, blocks_of(model, X, y)), X, y


def test_points_count_once_for_each_cut_reached():
    model = with_rules(f"{AGE} -> bad +100", f"job = farm and {INCOME} -> bad -1")
    X = pd.DataFrame(
        {
            "age": [44.9, 45, 79.9, 80, 500, None],
            "income": [80, 79, None, 200, 200, 100],
            "job": ["farm"] * 4 + ["night", "farm"],
        }
    )
    assert model.levels(X).T.tolist() == [[0, 1, 7, 8, 8, 3], [1, 0, 0, 7, 0, 2]]
    assert model.fires(X).tolist() == (model.levels(X) > 0).tolist()
    assert model.points(X).tolist() == [-5, 96, 696, 789, 796, 294]
    assert [model.points(row)[0] for row in X.to_dict("records")] == model.points(X).tolist()
    assert model.rules[1].premise == f"{INCOME} and job = farm"
    assert model.sums.reach().tolist() == [-11, 796]
    assert "for age, at 45, 50, ..., 80." in str(model)
    assert "step" not in str(with_rules("age >= 60 -> bad +3"))
    assert Slope("age", 0.1, 0, 0.4).cuts == (0.1, 0.2, 0.3, 0.4)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("each 7 of age from 40 to 80", "divide its range exactly"),
        ("each 0 of age from 40 to 80", "step above 0"),
        ("each 5 of age from 80 to 40", "up to a higher number"),
        ("each 1 of age from 0 to 101", "limit of 100 steps"),
        ("each 1e-300 of age from 0 to 1e300", "limit of 100 steps"),
        ("each five of age from 40 to 80", "finite number"),
        ("each 1 of job from 0 to 2", "needs numbers"),
        ("each 5 of age", "Write it like: each 5"),
        (f"{AGE} and {INCOME}", "only one slope"),
    ],
)
def test_a_faulty_slope_is_refused(text, problem):
    with pytest.raises(LadleError, match=problem):
        with_rules(f"{text} -> bad +1")


def test_what_may_have_a_slope_or_a_minus():
    with pytest.raises(LadleError, match="A slope needs vote='fitted'"):
        replace(with_rules(), vote="simple").add_rule(f"{AGE} -> bad")
    with pytest.raises(LadleError, match="above 0"):
        replace(card(*CARDS["classes"][:2], []), vote="simple").add_rule("age >= 60 -> b -2")
    assert len(with_rules(f"age < 70 and {AGE} -> bad +1").rules[0].conditions) == 2


@pytest.mark.parametrize("name", ["each", "of", "from", "to", "each 1 of x from 2 to 3"])
def test_the_words_of_a_slope_are_free_as_names(name):
    numbers, categories = (Column(name, "number"),), (Column(name, "category", (name, "b")),)
    for columns, premise in [
        (numbers, f"each 1 of {name} from 0 to 3"),
        (numbers, f"{name} >= 3"),
        (numbers, f"{name} is missing"),
        (categories, f"{name} = {name}"),
        (categories, f"{name} in {{{name}, b}}"),
    ]:
        model = with_rules(f"{premise} -> bad +1", columns=columns)
        assert model.rules[0].conditions[0].column == name
        assert model.parse_rule(str(model.rules[0])) == model.rules[0]


@pytest.mark.parametrize("kind", CARDS)
def test_every_outcome_saves_and_exports_its_slopes(kind, tmp_path):
    model, X = card(*CARDS[kind]), people(200)
    model.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json") == model
    exec(model.to_python(), module := {})
    assert [module["levels"](row) for row in X.to_dict("records")] == model.levels(X).tolist()
    assert [module["predict"](row) for row in X.to_dict("records")] == pytest.approx(
        model.predict(X).tolist()
    )
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("t", database)
        answers = pd.read_sql(model.to_sql("t", "sqlite"), database)
    assert answers.prediction.tolist() == pytest.approx(model.predict(X).tolist())


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("two classes", "-4 to start + 3 x 3 - 2 x 4 = -3"),
        ("classes", "12 to start - 3 x 2 = 6"),
        ("number", "100 to start + 3 x 0.1 - 2 x 250 = -399.7"),
        ("count", "2 to start x 1.2^3 x 0.9^2 = 2.79936"),
        ("time", "0 to start + 3 x 3 - 2 x 2 = 5"),
    ],
)
def test_an_explanation_shows_steps_times_points(kind, line):
    model = card(*CARDS[kind])
    (why,) = model.explain({"age": 59, "income": 100, "job": "farm"})
    assert line in str(why)
    assert "[age: 59; 3 steps]" in str(why)
    assert "needs age >= 45" in str(model.explain({"age": 30, "income": 100, "job": "farm"})[0])


def test_rows_levels_and_importances_are_counted(tmp_path):
    model, X, _ = loans()
    levels = model.levels(X)
    assert [rule.rows for rule in model.rules] == (levels > 0).sum(axis=0).tolist()
    assert model.rules[0].level == pytest.approx((levels[:, 0].mean(), levels[:, 0].std()), abs=0.005)
    assert model.rule_importances == pytest.approx(levels.std(axis=0) * [3, 4, 9, 8], rel=0.01)
    model.save(tmp_path / "m.json")
    assert [rule.level for rule in load(tmp_path / "m.json").rules] == [rule.level for rule in model.rules]
    assert not ladle.monitor(model, people(seed=5)).alerts


@pytest.mark.parametrize("kind", ["two classes", "classes"])
def test_whether_unknown_cells_matter_is_what_trying_every_value_gives(kind):
    outcome, start, _ = CARDS[kind]
    first, last = outcome.classes[0], outcome.classes[-1]
    # A small age effect decides only at the middle steps of a large income effect.
    for points, jobs in product([(1, 12), (3, 1), (1, 1)], (2, 9, 30, 90)):
        texts = [f"{AGE} -> {first} +{points[0]}", f"{INCOME} -> {last} +{points[1]}"]
        model = card(outcome, start, [*texts, f"job = farm -> {first} +{jobs}"])
        grid = pd.DataFrame(product(range(40, 85, 5), range(60, 220, 20), ["farm"]), columns=[*model.column])
        answers = model.predict(grid).reshape(9, 8)
        (why,) = model.explain({"age": None, "income": None, "job": "farm"})
        assert why.unknown["age"].could_change == (answers != answers[:1]).any()
        assert why.unknown["income"].could_change == (answers != answers[:, :1]).any()


def test_many_unknown_slopes_are_settled():
    columns = tuple(Column(f"x{n}", "number") for n in range(6))
    model = with_rules(*(f"each 1 of {c.name} from 0 to 100 -> good +1" for c in columns), columns=columns)
    (why,) = model.explain(dict.fromkeys(model.column))
    assert [cell.could_change for cell in why.unknown.values()] == [False] * 6


def test_slopes_are_edited_and_obey_monotone():
    model, X, y = loans()
    changed = model.replace_rule("R1", "each 10 of age from 40 to 80 -> bad +6", X, y)
    assert (changed.rules[0].name, changed.rules[0].steps) == ("R1", 4)
    assert len(model.remove_rule(f"{AGE} -> bad").rules) == 3
    rising = with_rules(columns=(replace(COLUMNS[0], direction=1), *COLUMNS[1:]))
    assert required_lean(Rule((Slope("age", 5, 40, 80),)), rising.column) == 1
    assert rising.add_rule(f"{AGE} -> bad +1").rules
    for text in (f"{AGE} -> bad -1", f"{AGE} and age < 70 -> bad +1"):
        with pytest.raises(LadleError, match="monotone"):
            rising.add_rule(text)


def test_a_scale_keeps_the_chances():
    model, X, _ = loans()
    assert model.scaled().predict_proba(X) == pytest.approx(model.predict_proba(X), abs=0.01)
    with pytest.warns(LadleWarning, match="each step of R1 by 33%"):
        coarse = model.scaled(pdo=5)
    assert coarse.predict_proba(X).mean(axis=0) == pytest.approx(
        model.predict_proba(X).mean(axis=0), abs=0.02
    )


def test_recalibration_finds_the_points_of_slopes_again():
    model, X, y = loans()
    doubled = replace(model, rules=tuple(rule.times(2) for rule in model.rules))
    after = doubled.recalibrated(X, y)
    assert [rule.weight for rule in after.rules[:2]] == pytest.approx([3, 4], abs=1)
    assert after.predict_proba(X)[:, 0].mean() == pytest.approx((y == "bad").mean(), abs=0.015)
    number = card(*CARDS["number"][:2], [f"{AGE} -> +3"])
    amounts = 7.4 * number.levels(X)[:, 0] + np.random.default_rng(2).normal(0, 20, len(X))
    assert number.recalibrated(X, amounts).rules[0].weight == pytest.approx(7.4, abs=0.35)


def test_a_slope_is_found_again_with_other_steps_but_not_the_other_sign():
    others = [
        "each 2 of age from 36 to 84 -> bad +1",
        f"{AGE} -> good +3",
        f"{INCOME} -> bad +3",
        "age >= 45 -> bad +9",
    ]
    found = stability(with_rules(f"{AGE} -> bad +3"), [*map(with_rules, others)], as_table(people()))
    assert found == (0.25,)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_slope_is_a_reason_as_the_range_of_the_value(engine):
    model, X, _ = loans()
    assert model.reasons({"age": 76, "income": 79, "job": "night"}) == [
        ["income is under 80", "age is at least 75", "job is night"]
    ]
    types, rows = {"age": "DOUBLE PRECISION", "income": "DOUBLE PRECISION", "job": "TEXT"}, X[:150]
    answers = run_query(engine, model.to_sql(TABLE, engine, reasons=True), rows.to_dict("records"), types)
    given = answers.filter(regex=r"^reason_\d").to_numpy()
    assert [[r for r in row if isinstance(r, str)] for row in given] == model.reasons(rows)


def bin_points(model, table):
    """For each column of ``by_column``, each row's points, found by reading the bins' text as conditions."""
    for name, bins in model.by_column().groupby("column"):
        column, texts = model.column[name], [text for _, text in bins.index]
        cells = as_table(table).read(column)
        filled, meets = ~column.gaps(cells), {"blank": column.gaps(cells)}
        for text in set(texts) - {"blank", "any other value"}:
            rule = Parser(model.columns, Number(name="y")).rule(text)[0]
            meets[text] = filled & rule.conditions[0].test(column)(cells)
        meets["any other value"] = ~np.any([*meets.values()], axis=0)
        chosen = np.column_stack([meets[text] for text in texts])
        assert (chosen.sum(axis=1) == 1).all()
        yield chosen @ bins.to_numpy()


@pytest.mark.parametrize("seed", range(24))
def test_the_bins_and_the_other_rules_add_up_to_the_score(seed):
    model = random_model(seed, n_rules=30)
    model = model.scaled() if seed % 4 == 1 else model
    _, table = random_rows(model, seed, 400)
    rest = replace(model, rules=tuple(r for r in model.rules if len({c.column for c in r.conditions}) > 1))
    total = rest.points(table).reshape(400, -1) + sum(bin_points(model, table))
    assert total.tolist() == model.points(table).reshape(400, -1).tolist()
    assert len(model.plot_columns(Figure()).axes) == len(model.by_column().groupby("column"))


def test_bins_of_a_count_are_factors_and_a_vote_has_none():
    model, X = card(*CARDS["count"]), people(100)
    assert [*model.by_column()] == ["factor"]
    assert 2 * np.prod([*bin_points(model, X)], axis=0).ravel() == pytest.approx(model.predict(X))
    assert with_rules().by_column().empty
    for vote in ("simple", "majority of fitted"):
        with pytest.raises(LadleError, match="vote='fitted' and one set of rules"):
            random_model(0, vote).by_column()


def test_the_command_prints_the_bins_and_then_the_other_rules(cli):
    model = card(*CARDS["number"])
    model.save("m.json")
    printed = cli("show", "m.json", "--by-column").out
    assert printed.strip() == model_text(model, by_column=True)
    assert ["55", "<=", "age", "<", "60", "+0.3"] in [line.split() for line in printed.splitlines()]
    assert ("R1" in printed, "R2" in printed) == (False, True)
