"""The score, its printout, blanks, and input that is unlike the training table."""

import pickle
import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from benchmarks import tables
from ladle import LADClassifier, LadleError, LadleWarning, load
from ladle.table import kinds
from tests.samples import clinic, clinic_table, from_csv


def with_a_pencil(printout, X):
    """For each line of rules, how many times it counts for each row, and what it says of them."""
    given, typical = X, re.search(r"^A blank counts as: (.*)\.$", printout, re.MULTILINE)[1]
    for name, value in (pair.split() for pair in typical.split(", ")):
        X = X.fillna({name: pd.Series([value]).astype(X[name].dtype)[0]})
    for premise, effect in re.findall(r"^R\d+ +(.*?)  +(\S.*?)  ", printout, re.MULTILINE):
        fires = pd.Series(1, X.index)
        for condition in premise.split(" and "):
            if slope := re.fullmatch(r"each (\S+) of (\w+) from (\S+) to (\S+)", condition):
                step, low, high = map(float, slope.group(1, 3, 4))
                fires *= ((X[slope[2]].clip(low, high) - low) / step + 1e-9).astype(int)
                continue
            query = re.sub(r"(\d{4}-\d\d-\d\d)", r"'\1'", condition)
            if found := re.fullmatch(r"(job|smoker) (=|!=|in|not in) \{?(.*?)\}?", condition):
                sign = "in" if found[2] in ("=", "in") else "not in"
                query = f"{found[1]}.notna() and {found[1]} {sign} {found[3].split(', ')}"
            query = query.replace(" is missing", ".isna()").replace(" is not missing", ".notna()")
            fires *= (given if "missing" in condition else X).eval(query)
        yield fires, effect


def with_blanks(X):
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.15)


@pytest.mark.parametrize(
    "settings", [{}, {"pos_label": "well"}, {"pos_label": "sick", "min_sensitivity": 0.95}]
)
def test_two_classes_add_up_in_one_column(settings):
    model = LADClassifier(**settings).fit(*clinic()).model_
    X, printout = with_blanks(clinic(seed=1)[0]), str(model)
    positive, start = re.match(
        r'The chance that outcome is "(\w+)". Start at (-?\d+) point', printout
    ).groups()
    score = int(start) + sum(int(effect) * fires for fires, effect in with_a_pencil(printout, X))
    assert model.points(X).tolist() == score.tolist()
    least = 1 if "Above 0, predict" in printout else int(re.search(r"At (-?\d+) or above", printout)[1])
    assert ((model.predict(X) == positive) == (score >= least)).all()
    chance = model.predict_proba(X)[:, model.classes.index(positive)]
    assert chance == pytest.approx(1 / (1 + 2 ** (-score / 10)), abs=1e-8)
    scores, chances = (
        re.search(f"^{row} (.*)", printout, re.MULTILINE)[1].split() for row in ("score", "chance")
    )
    assert dict(zip(scores, chances, strict=True)).items() >= {"-10": "33%", "0": "50%", "20": "80%"}.items()
    assert f"= {score[0]}\n" in str(model.explain(X)[0]) + "\n"


def test_the_last_column_is_the_share_of_the_positive_class():
    X, y = clinic()
    model = LADClassifier(pos_label="sick").fit(X, y).model_
    shares = re.findall(r"^R\d+ .* (\d+%)$", str(model), re.MULTILINE)
    assert shares == [f"{(y[fires] == 'sick').mean():.0%}" for fires in model.fires(X).T]


def test_a_rule_for_several_classes(tmp_path):
    X, y = clinic(classes=3)
    model = LADClassifier().fit(X, y).model_.add_rule("age >= 71 -> sick +12, GRAVE +30", X, y)
    rule = model.rules[-1]
    assert (rule.points, rule.label, rule.weight) == ({"grave": 30, "sick": 12}, "grave", 30)
    assert model.parse_rule(str(rule)) == rule
    model.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json") == model

    new, printout = with_blanks(X), str(model)
    points = pd.DataFrame(dict(re.findall(r'"(\w+)" (\d+)', printout.splitlines()[0])), X.index).astype(int)
    for fires, effect in with_a_pencil(printout, new):
        for label, gained in re.findall(r"(\w+) ([+-]\d+)", effect):
            points[label] += int(gained) * fires
    assert (model.points(new) == points[list(model.classes)]).all(axis=None)
    assert (points.idxmax(axis=1) == model.predict(new)).all()
    assert [why.scores for why in model.explain(new)] == points.to_dict("records")


def test_a_minus_is_for_the_other_of_two_classes():
    two, three = (LADClassifier().fit(*clinic(classes=k)).model_ for k in (2, 3))
    assert str(two.parse_rule("age < 30 -> sick -17")) == "age < 30 -> well +17"
    assert three.parse_rule("age < 30 -> sick -17").points == {"sick": -17}
    for model, text in [(three, "sick +0"), (two, "sick +1, well +2"), (three, "sick +1, sick +2")]:
        with pytest.raises(LadleError):
            model.parse_rule(f"age < 30 -> {text}")


@pytest.mark.parametrize("gaps", [0, 3])
def test_a_blank_counts_as_the_typical_value_and_is_reported(gaps):
    X, y = clinic(gaps=False)
    X = X.mask(np.arange(len(X))[:, None].repeat(5, axis=1) < gaps)
    model = LADClassifier().fit(X, y).model_
    typical = {name: column.typical for name, column in model.column.items()}
    assert typical["age"] in (50, 55, 60)
    assert typical["job"] == X.job.mode()[0]
    assert model.points(dict.fromkeys(X)) == model.points(typical)
    assert set(model.explain(dict.fromkeys(X))[0].unknown) == set(model.evaluator.columns)
    assert [rule.rows for rule in model.rules] == model.fires(X).sum(axis=0).tolist()
    asked = model.add_rule("age is missing -> sick +7")
    assert asked.fires(pd.DataFrame([typical, dict.fromkeys(X)]))[:, -1].tolist() == [False, True]


def test_a_gap_mark_among_categories_is_reported_as_a_blank():
    X, y = clinic()
    model = LADClassifier().fit(X, y).model_
    model = replace(model, columns=tuple(replace(c, gap_marks=("refused",)) for c in model.columns))
    marked, blank = (model.explain(X[:1].assign(job=cell))[0].unknown["job"] for cell in ("Refused", None))
    assert marked == blank


def test_a_few_gaps_that_tell_the_class_are_still_learned_from():
    X, y = clinic(2000, gaps=False)
    X.loc[:29, "age"], y[:30] = np.nan, "sick"
    for slopes in (True, False):
        assert any("age is" in rule.premise for rule in LADClassifier(slopes=slopes).fit(X, y).model_.rules)


@pytest.mark.parametrize(("factor", "words"), [(np.nan, "is empty"), (1 / 18, "unit"), (18, "unit")])
def test_an_emptied_or_rescaled_column_is_noticed(cli, factor, words):
    X, y = clinic(gaps=False)
    model, changed = LADClassifier().fit(X, y).model_, X.assign(age=X.age * factor)
    with pytest.warns(LadleWarning, match=f"'age'.*{words}") as caught:
        model.predict(changed)
    assert {warning.message.args[0].kind for warning in caught} == {"unusual input"}
    model.save("m.json")
    changed.to_csv("new.csv", index=False)
    done = cli("predict", "m.json", "new.csv")
    assert re.search(f"'age'.*{words}", done.err)
    assert from_csv(done.out).unknown.str.startswith("age").mean() > 0.9


def test_one_row_far_out_of_range():
    X, y = clinic(gaps=False)
    model, row = LADClassifier().fit(X, y).model_, X.astype({"seen": str}).iloc[0].to_dict() | {"age": 640}
    with pytest.warns(LadleWarning, match="'age'"):
        model.predict(row)
    assert "age = 640 is far outside" in str(model.explain(row)[0].unknown["age"])


@pytest.mark.parametrize("name", [*tables.TWO_CLASSES, "glass"])
def test_ordinary_new_rows_raise_no_warning(public, name):
    X, y = tables.load(public / "tables", name)
    for train, test in KFold(3, shuffle=True, random_state=0).split(X):
        model = LADClassifier().fit(X.iloc[train], y[train]).model_
        with warnings.catch_warnings(action="error"):
            if (X.iloc[test].isna().any() & X.iloc[train].notna().all()).any():  # a column's first blank
                warnings.filterwarnings("ignore", ".*in place of a blank")
            model.predict(X.iloc[test])
            model.predict(X.iloc[test[:20]])


def test_later_dates_are_ordinary():
    X, y = clinic()
    model = LADClassifier().fit(X, y).model_
    with warnings.catch_warnings(action="error"):
        later = model.explain(X.assign(seen=X.seen + pd.Timedelta(days=5000)))
    assert not any("seen" in why.unknown for why in later)


def test_rules_keep_their_numbers(cli):
    X, y = clinic()
    model = LADClassifier().fit(X, y).model_
    last = len(model.rules)
    model.remove_rule("R3").remove_rule(f"R{last}").save("m.json")
    edited = LADClassifier().refit(X, y, model=load("m.json").add_rule("age >= 88 -> sick"))
    expected = {rule.name: rule.premise for rule in model.rules if rule.number not in (3, last)}
    expected[f"R{last + 1}"] = "age >= 88"
    assert edited.to_frame()["if"].to_dict() == expected
    assert {name for why in edited.explain(X) for name in why.names} == expected.keys()
    with pytest.raises(LadleError, match="no rule 'R3'"):
        edited.remove_rule("R3")


def test_notes_keep_their_kind(tmp_path):
    model = LADClassifier(min_sensitivity=0.9, pos_label="sick").fit(*clinic()).model_
    model.save(tmp_path / "m.json")
    for copy in (load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)), replace(model)):
        assert [note.kind for note in copy.history.notes] == ["cut"]


def test_a_column_is_typed_once_in_a_fit_with_validation_and_report(cli, monkeypatch):
    seen, typed = [], kinds._typed_column
    monkeypatch.setattr(kinds, "_typed_column", lambda *given: seen.append(given[1]) or typed(*given))
    clinic_table().to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "outcome", "--columns", "reduct", "--report", "r.html")
    assert sorted(seen) == ["age", "job", "marker", "seen", "smoker"]


@pytest.mark.parametrize("ordered", [False, True])
def test_a_positive_class_among_three_that_is_predicted_gets_no_note(ordered):
    X = pd.DataFrame({"x": np.arange(300) % 30})
    model = LADClassifier(pos_label=1, ordered=ordered).fit(X, X.x // 10).model_
    assert (model.predict(X) == 1).any()
    assert "one answer" not in [note.kind for note in model.history.notes]
