import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladle import LADClassifier, LadleError, load
from ladle.model import store
from tests.samples import clinic

X, y = clinic(classes=3)
SAMPLES = Path(__file__).with_name("models")


@pytest.fixture(scope="module")
def model():
    return LADClassifier().fit(X, y).model_


def test_a_model_comes_back_whole(model, tmp_path):
    model.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert (str(loaded), loaded.history, loaded.columns) == (str(model), model.history, model.columns)
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert (tmp_path / "m.json").stat().st_size < 5000


def test_the_sample_of_format_1_opens_whole():
    sample = SAMPLES / "format-1.json"
    model = load(sample)
    numbered = [{"number": n, **rule} for n, rule in enumerate(json.loads(sample.read_text())["rules"], 1)]
    assert json.loads(store.to_json(model))["rules"] == numbered
    row = {"age": 60, "job": "NIGHT ", "size": "mid", "seen": "2021-06-01", "marker": None}
    # well: 12 to start; sick: 20 + 9 + 3
    assert model.predict_proba(row)[0] == pytest.approx([0.8, 0.2])
    assert model.history.edits == ("removed: age < 30 -> well +2",)


@pytest.mark.parametrize("name", ["fitted", "fitted-3", "simple", "weighted", "first"])
def test_format_1_gives_the_answers_that_it_gave(name, tmp_path):
    """The samples and their answers were written by release 0.1.0."""
    rows = pd.read_csv(SAMPLES / "rows.csv")
    answers = json.loads((SAMPLES / "format-1-answers.json").read_text())[name]
    opened = load(SAMPLES / f"format-1-{name}.json")
    opened.save(tmp_path / "m.json")
    for model in (opened, load(tmp_path / "m.json")):
        assert model.predict(rows).tolist() == answers["predict"]
        assert model.predict_proba(rows) == pytest.approx(np.array(answers["proba"]), abs=1e-8)
        assert model.rules[0].rows
        assert not model.history.edits


def test_format_1_keeps_what_its_settings_said():
    with pytest.raises(LadleError, match="monotone"):
        load(SAMPLES / "format-1-fitted.json").add_rule("age < 30 -> sick")
    weighted = load(SAMPLES / "format-1-fitted-3.json").add_rule("size >= mid -> sick")
    assert "Classes were weighted" in str(weighted)
    assert "low < mid < high" in str(weighted)


ANSWERS = {
    name: answers
    for version in (2, 3)
    for name, answers in json.loads((SAMPLES / f"format-{version}-answers.json").read_text()).items()
}


@pytest.mark.parametrize("name", ANSWERS)
def test_later_formats_print_and_answer_as_they_did(name, tmp_path):
    """The samples of format 2 and their answers were written by release 0.2.0. Those of format 3 have slopes."""
    rows, answers = pd.read_csv(SAMPLES / "rows.csv"), ANSWERS[name]
    opened, stored = load(SAMPLES / f"{name}.json"), json.loads((SAMPLES / f"{name}.json").read_text())
    opened.save(tmp_path / "m.json")
    for model in (opened, load(tmp_path / "m.json")):
        assert str(model) == answers["card"]
        assert model.predict(rows).tolist() == pytest.approx(answers["predict"])
        if "proba" in answers:
            assert model.predict_proba(rows) == pytest.approx(np.array(answers["proba"]), abs=1e-8)
        if "survival" in answers:
            assert model.predict_survival(rows, [10, 100]) == pytest.approx(np.array(answers["survival"]))
        again = json.loads(store.to_json(model))
        assert all(
            again.get(key) == stored.get(key) for key in ("bands", "columns", "history", "members", "start")
        )


def test_the_sample_of_format_2_opens_whole():
    model = load(SAMPLES / "format-2.json")
    assert [rule.name for rule in model.rules] == ["R1", "R3"]
    # A blank age counts as 55, so both rules fire.
    assert model.points({"age": None, "job": "night"}).tolist() == [[20, 17, 5]]


@pytest.mark.parametrize(
    ("old", "new"), [("age >= ", "age >= 1"), ('"rows": ', '"rows": 1'), ('"auc": 0.', '"auc": 0.9')]
)
def test_a_file_changed_by_hand_says_so(cli, old, new):
    X.assign(y=y).to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "y", "--rule", "age >= 5 -> sick", "-o", "m.json")
    text = Path("m.json").read_text()
    Path("m.json").write_text(json.dumps(json.loads(text), indent=8, sort_keys=True))
    assert load("m.json").history.validation
    Path("m.json").write_text(text.replace(old, new, 1))
    load("m.json").save("again.json")
    for model in (load("m.json"), load("again.json")):
        assert (model.history.validation, {rule.rows for rule in model.rules}) == (None, {None})
        assert str(model).count("edited by hand") == 1
    assert "TRAINING rows" in cli("evaluate", "t.csv", "--model", "m.json").out


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    path = tmp_path / "m.json"
    path.write_text("old")

    def fail(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m.json", "old")]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer"),
        (lambda text: "[]", "not a Ladle model"),
        (lambda text: "[" * 100_000, "nested"),
        (lambda text: text.replace('"kinds": null', '"kinds": ' + "[" * 30 + "]" * 30), "nested"),
        (lambda text: re.sub("-> (sick|well)", "-> silk", text), "no class 'silk'"),
        (lambda text: text.replace('"name": "age"', '"name": "aeg"'), "no column 'age'"),
        (lambda text: text.replace('"fitted"', '"loud"'), "vote"),
        (lambda text: text + " " * 100_000, "limit"),
    ],
)
def test_damage_is_refused_with_the_reason(model, damage, reason, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_MODEL_BYTES", 100_000)
    (tmp_path / "m.json").write_text(damage(store.to_json(model)))
    with pytest.raises(LadleError, match=reason):
        load(tmp_path / "m.json")


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["first", "simple", "date", "int8", "ordinal", "sequence"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def texts(model):
    decision_list = store.to_json(load(SAMPLES / "format-1-first.json"))
    return [store.to_json(model), (SAMPLES / "format-1-fitted.json").read_text(), decision_list]


@settings(max_examples=500)
@given(st.data())
def test_any_edit_gives_a_working_model_or_our_error(texts, tmp_path, data):
    content = node = json.loads(data.draw(st.sampled_from(texts)))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = data.draw(junk)
    try:
        (tmp_path / "m.json").write_text(json.dumps(content))
        loaded = load(tmp_path / "m.json")
        chances = loaded.predict_proba(X.head(5))
    except LadleError:
        return
    assert chances.sum(axis=1) == pytest.approx(1)
    assert str(loaded) and str(loaded.explain(X.head(1))[0])


def test_a_scale_out_of_range_is_refused(tmp_path):
    content = json.loads(store.to_json(LADClassifier().fit(*clinic()).model_.scaled()))
    content["outcome"]["lender"] = [1e308] * 3
    (tmp_path / "m.json").write_text(json.dumps(content))
    with pytest.raises(LadleError, match="base"):
        load(tmp_path / "m.json")
