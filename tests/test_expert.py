"""Explaining a row, constraining the learner, and editing a model."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from ladle import LADClassifier, LadleError, LadleWarning, load
from tests.samples import clinic, clinic_table, texts

GENERATORS = ["residual", "maximum", "pareto", "enumerated", "sequential"]
X, y = clinic(400)


@pytest.fixture(scope="module")
def model():
    return LADClassifier(pos_label="sick").fit(X, y).model_


def test_an_explanation_adds_up_and_its_misses_are_near(model):
    for at, why in enumerate(model.explain(X.head(40))):
        assert len(why.rules_for) + len(why.rules_against) == len(why.rules)
        assert {rule.label for rule in why.rules_for} <= {why.prediction}
        assert why.prediction not in {rule.label for rule in why.rules_against}
        row = X.iloc[[at]]
        assert why.prediction == model.predict(row)[0]
        levels = dict(zip(model.rules, model.levels(row)[0].tolist(), strict=True))
        for label, score in why.scores.items():
            assert score == why.start[label] + sum(r.points.get(label, 0) * levels[r] for r in why.rules)
        assert why.near_misses or why.rules
        for miss in why.near_misses:
            rest = replace(miss.rule, conditions=tuple(c for c in miss.rule.conditions if c != miss.failed))
            assert replace(model, rules=(miss.rule, rest)).fires(row).tolist() == [[False, True]]


def test_the_explain_command(cli, model):
    model.save("m.json")
    X.head(3).assign(marker=None).to_csv("new.csv", index=False)
    why = json.loads(cli("explain", "m.json", "new.csv", "--row", 3, "--json").out)
    assert "marker" in [cell["column"] for cell in why["unknown"]]
    printed = cli("explain", "m.json", "new.csv", "--row", 3).out
    assert all(words in printed for words in ("Prediction:", "For", "Against", "Sum:", "Unknown:"))
    assert "99" in cli("explain", "m.json", "new.csv", "--row", 99, status=2).err


@pytest.mark.parametrize("patterns", GENERATORS)
def test_forbid_monotone_and_given_rules_together(patterns):
    bent = y.where(X.age < 80, "well")  # the oldest are well, so a free fit turns down there
    settings = {"patterns": patterns, "pos_label": "sick", "forbid": ["job"], "rules": ["marker < 1 -> sick"]}
    grid = X.head(60).loc[lambda rows: rows.index.repeat(75)].assign(age=np.tile(np.arange(18, 93), 60))

    def steps(clf):
        return np.diff(clf.fit(X, bent).predict_proba(grid)[:, 0].reshape(60, 75))

    assert steps(LADClassifier(**settings)).min() < -0.01
    clf = LADClassifier(monotone={"age": "+"}, **settings)
    assert steps(clf).min() >= -1e-8
    assert "job" not in clf.model_.evaluator.columns
    assert texts(clf)[0].startswith("marker < 1 -> sick")


def test_the_learner_builds_around_a_given_rule():
    truth = (X.age >= 55) & (X.smoker == "yes") | (X.job == "night")
    model = LADClassifier(rules=["age >= 55 and smoker = yes -> True"]).fit(X, truth).model_
    assert (model.predict(X) == truth).all()
    assert not any("age" in text for text in texts(model)[1:])


def test_a_removed_rule_stays_removed(cli, model):
    smaller = model.remove_rule("R2", X, y)
    smaller.save("smaller.json")
    assert load("smaller.json").rules == model.rules[:1] + model.rules[2:]
    assert model.remove_rule(str(model.rules[1])) == smaller
    (edit,) = load("smaller.json").history.edits
    assert f"accuracy {(model.predict(X) == y).mean():.3f} to {(smaller.predict(X) == y).mean():.3f}" in edit
    assert texts(LADClassifier().refit(X, y, model=smaller))[0].split(" -> ")[0] in [
        r.premise for r in smaller.rules
    ]
    assert not model.history.edits


@pytest.mark.parametrize(
    ("text", "nearest"),
    [("agee >= 60 -> sick", "age"), ("job = nigth -> sick", "night"), ("age >= 60 -> sik", "sick")],
)
def test_a_mistyped_rule_is_offered_the_nearest_name(cli, model, text, nearest):
    model.save("m.json")
    for attempt in (lambda: model.add_rule(text), lambda: LADClassifier(rules=[text]).fit(X, y)):
        with pytest.raises(LadleError, match=f"mean '{nearest}'"):
            attempt()
    assert f"mean '{nearest}'" in cli("edit", "m.json", "--add", text, "-o", "new.json", status=2).err


def test_a_rule_that_covers_no_row_gets_a_warning(model):
    with pytest.warns(LadleWarning, match="covers no"):
        model.add_rule("age >= 200 -> sick", X, y)
    with pytest.warns(LadleWarning, match="covers no"):
        LADClassifier(rules=["age >= 200 -> sick"]).fit(X, y)


def test_refitted_points_are_a_logistic_regression(model):
    many, labels = clinic(20_000, seed=1)
    refitted = LADClassifier().refit(many, labels, model=model.remove_rule("R1"))
    assert {rule.premise for rule in refitted.rules} == {rule.premise for rule in model.rules[1:]}
    fires = refitted.fires(many)
    reference = LogisticRegression(C=1e4, max_iter=1000).fit(fires, labels).predict_proba(fires)
    assert np.abs(refitted.predict_proba(many) - reference).mean() < 0.02


def test_the_edit_command_keeps_a_record_and_drops_old_validation(cli):
    clinic_table().to_csv("clinic.csv", index=False)
    cli("fit", "clinic.csv", "--target", "outcome", "-o", "m.json")
    cli(
        "edit",
        "m.json",
        "--remove",
        "R1",
        "--add",
        "age >= 77 -> sick",
        "--refit",
        "clinic.csv",
        "-o",
        "new.json",
    )
    old, new = load("m.json"), load("new.json")
    assert [edit.split()[0] for edit in new.history.edits] == ["removed", "added", "refitted"]
    assert {r.premise for r in new.rules} == {r.premise for r in old.rules[1:]} | {"age >= 77"}
    assert old.history.validation
    assert new.history.validation is None
    cli("edit", "m.json", "--remove", "R1", "-o", "m.json", status=2)


@pytest.mark.parametrize("vote", ["simple", "weighted", "first"])
def test_editing_under_the_papers_votes(tmp_path, vote):
    model = LADClassifier(patterns="sequential", vote=vote).fit(X, y).model_
    edited = model.remove_rule("R1").add_rule("job = night and age >= 30 -> sick", X, y)
    edited.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json") == edited
    assert "age >= 30" in str(edited)
    with pytest.raises(LadleError, match="vote='fitted'"):
        LADClassifier().refit(X, y, model=edited)


@pytest.mark.parametrize("settings", [{}, {"patterns": "sequential", "vote": "first"}])
def test_a_rule_replaced_by_itself_keeps_its_place_and_every_answer(settings):
    X, y = clinic(classes=3)
    model = LADClassifier(**settings).fit(X, y).model_
    for rule in model.rules:
        same = model.replace_rule(rule.name, str(rule), X, y)
        assert [own.name for own in same.rules] == [own.name for own in model.rules]
        assert (same.predict_proba(X) == model.predict_proba(X)).all()


def test_a_rule_on_a_new_column_stores_no_rare_category(tmp_path):
    table = pd.DataFrame({"x": np.arange(200) % 20, "town": [*"abc" * 66, "Named", "Secret"]})
    labels = table.x >= 10
    model = LADClassifier().fit(table, labels).model_
    wider = model.add_rule("town in {a, Named} -> True", table, labels)
    wider.save(tmp_path / "m.json")
    assert set(wider.column["town"].categories) == {"a", "b", "c", "Named"}
    assert "Secret" not in (tmp_path / "m.json").read_text()
    assert wider.rules[-1].rows == 67
    # Without the data, the categories are taken on trust.
    assert model.add_rule("town != a and town != b -> True").rules[-1].premise == "town not in {a, b}"


@pytest.mark.parametrize(("condition", "is_filled"), [("z >= 3", False), ("each 1 of z from 0 to 5", True)])
def test_a_model_with_a_slope_fills_the_blanks_of_a_new_column(condition, is_filled):
    table = pd.DataFrame({"x": np.arange(210) % 2, "z": [1, 2, 3, 4, 5, None, None] * 30})
    model = LADClassifier().fit(table, table.x).model_.add_rule(f"{condition} -> 1 +2", table, table.x)
    assert model.column["z"].typical == (3 if is_filled else None)
