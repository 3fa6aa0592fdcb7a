import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladle import LADClassifier, LadleError, load
from ladle.rules import store
from tests.samples import clinic

X, y = clinic(classes=3)


@pytest.fixture(scope="module")
def model():
    return LADClassifier().fit(X, y).model_


def test_a_model_comes_back_whole(model, tmp_path):
    model.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert (str(loaded), loaded.history, loaded.columns) == (str(model), model.history, model.columns)
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert (tmp_path / "m.json").stat().st_size < 4000


def test_the_sample_of_format_1_opens_whole():
    sample = Path(__file__).with_name("models") / "format-1.json"
    model = load(sample)
    assert json.loads(store.to_json(model))["rules"] == json.loads(sample.read_text())["rules"]
    row = {"age": 60, "job": "NIGHT ", "size": "mid", "seen": "2021-06-01", "marker": None}
    # well: 12 to start; sick: 20 + 9 + 3
    assert model.predict_proba(row)[0] == pytest.approx([0.8, 0.2])
    assert model.history.edits == ("removed: age < 30 -> well +2",)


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
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer"),
        (lambda text: "[]", "not a Ladle model"),
        (lambda text: "[" * 100_000, "nested"),
        (lambda text: text.replace('"kinds": null', '"kinds": ' + "[" * 30 + "]" * 30), "nested"),
        (lambda text: text.replace("-> sick", "-> silk"), "no class 'silk'"),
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


@settings(max_examples=500)
@given(st.data())
def test_any_edit_gives_a_working_model_or_our_error(model, data):
    content = node = json.loads(store.to_json(model))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = data.draw(junk)
    try:
        loaded = store.from_json(json.dumps(content))
        chances = loaded.predict_proba(X.head(5))
    except LadleError:
        return
    assert chances.sum(axis=1) == pytest.approx(1)
    assert str(loaded) and str(loaded.explain(X.head(1))[0])
