"""A model in use: alerts, impossible values, blanks that decide an answer, and abstaining."""

import warnings

import numpy as np
import pandas as pd
import pytest

from benchmarks.monitoring import CASES, sample, trials
from ladle import LADClassifier, LadleWarning, load, monitor


@pytest.fixture(scope="module")
def model():
    return LADClassifier().fit(*sample("two", 2000, 0)).model_


def test_false_alerts_are_rare_and_a_changed_unit_is_named():
    false, named = (np.concatenate(own) for own in zip(*map(_counts, CASES), strict=True))
    assert len(named) == len(false) == 72
    assert false.sum() <= 1
    assert named.mean() >= 0.95


def _counts(case):
    false, named = trials(case, 1, 6)
    return [*map(bool, false)], named


@pytest.mark.parametrize("case", [case for case in CASES if "weighted" in case or "ensemble" in case])
def test_more_events_raise_an_alert_under_class_weights(case):
    task, learner = CASES[case]
    model = learner.fit(*sample(task, 1000, 0)).model_
    assert "outcome has shifted" in " ".join(monitor(model, *sample(task, 500, 1, shift=1.1)).alerts)


def test_recalibration_renews_what_batches_are_compared_with(model, tmp_path):
    X, y = sample("two", 4000, 1, shift=1)
    X, y = X[X.weight > 80], y[X.weight > 80]
    assert any(alert.startswith("R") and "'weight'" in alert for alert in monitor(model, X, y).alerts)
    model.recalibrated(X, y).save(tmp_path / "m.json")
    renewed = load(tmp_path / "m.json")
    assert not monitor(renewed, X, y).alerts
    assert "Column 'income'" in " ".join(monitor(renewed, X.assign(income=X.income * 2)).alerts)


def test_the_marks_of_a_column_are_round_and_have_true_shares(model):
    weights = sample("two", 2000, 0)[0].weight
    marks = model.column["weight"].profile.marks
    assert len(marks) == 3
    for mark, share in marks:
        assert mark % 1 == 0
        assert share == pytest.approx((weights <= mark).mean(), abs=0.001)


@pytest.mark.parametrize(
    ("column", "value", "is_marked"),
    [
        ("weight", 0, True),
        ("income", -50, True),
        ("visits", -1, True),
        ("visits", 0, False),
        ("change", -1, False),
    ],
)
def test_a_value_far_below_the_range_is_marked(model, column, value, is_marked):
    row = sample("two", 1, 1)[0].assign(**{column: value})
    assert (column in model.explain(row)[0].unknown) == is_marked


def test_blanks_that_could_change_the_answer_are_counted_and_declined(model, cli):
    X, _ = sample("two", 400, 1)
    is_blank = X.index < 80
    lowest, highest = (model.predict(X.assign(weight=value)) for value in (0.1, 500))
    rests_on_blank = is_blank & (lowest != highest)
    blanked, said = X.assign(weight=X.weight.mask(is_blank)), f"In {rests_on_blank.sum()} of 400 rows"
    with pytest.warns(LadleWarning, match=f"{said}.*'weight'"):
        answers = model.predict(blanked, abstain=True)
    declined = rests_on_blank | (model.points(blanked) == 0)
    assert pd.isna(answers).tolist() == declined.tolist()
    with pytest.warns(LadleWarning, match="In 1 of 1 row"):
        model.predict(blanked[rests_on_blank].iloc[0].to_dict())
    with warnings.catch_warnings(action="error"):
        model.predict(X)
    model.save("m.json")
    blanked.to_csv("new.csv", index=False)
    told = cli("predict", "m.json", "new.csv", "--abstain").err
    assert said in told
    assert f"Declined {declined.sum()} of 400 rows" in told
    assert "--abstain" in told


def test_the_starting_points_are_an_answer():
    X = pd.DataFrame({"a": [0] * 180 + [1] * 20})
    clf = LADClassifier(rules=["a >= 1 -> 1"], max_rules=1).fit(X, X.a)
    assert not clf.model_.covered(X[:180]).any()
    assert clf.predict(X, abstain=True).tolist() == X.a.tolist()


@pytest.mark.parametrize("has_rules", [True, False])
def test_the_unchanged_training_file_is_known_as_such(cli, has_rules):
    X, y = sample("two", 300, 0)
    X.assign(spare=X.index % 3, outcome=y if has_rules else y.to_numpy()[::-1]).to_csv("t.csv", index=False)
    fitted = cli("fit", "t.csv", "--target", "outcome", "--cv", 0, "-o", "m.json")
    assert bool(load("m.json").rules) == has_rules
    said = " ".join(cli("monitor", "m.json", "t.csv").out.split())
    assert "TRAINING rows" in said
    assert "has changed" not in said + fitted.out + fitted.err
