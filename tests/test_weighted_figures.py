"""With sample weights every figure is weighted, in Python and in the command."""

import json
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

from ladle import LADClassifier, LadleError, RuleRegressor, RuleSurvival, evaluate, load, write_report
from ladle.assess.influence import by_size, importance
from ladle.outcomes.estimates import Z
from ladle.outcomes.risk_sets import RiskSets
from ladle.outcomes.time_figures import concordance
from ladle.outcomes.units import Units
from ladle.table.table import People

ESTIMATORS = {
    "two": LADClassifier(),
    "three": LADClassifier(),
    "number": RuleRegressor(),
    "count": RuleRegressor(loss="poisson"),
    "time": RuleSurvival(),
}


def sample(kind, seed, n=400):
    """Features, outcomes, and weights that depend on both."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "site": rng.choice([*"pq"], n)})
    risk = 1.0 * (X.a > 0) + 0.8 * (X.b > 0.5)
    noisy = risk + rng.normal(size=n) * 0.6
    y = {
        "two": (noisy > 1).astype(int),
        "three": pd.Series(np.digitize(noisy, [0.3, 1.2])),
        "number": noisy + 10,
        "count": pd.Series(rng.poisson(np.exp(risk))),
        "time": pd.DataFrame({"time": np.ceil(20 * np.exp(-noisy)), "event": rng.random(n) < 0.7}),
    }[kind]
    return X, y, rng.uniform(0.2, 2, n) * np.where(noisy > 1, 0.5, 2)


def model_of(kind):
    return ESTIMATORS[kind].fit(*sample(kind, 0)[:2]).model_


def numbers(data):
    if isinstance(data, dict | list):
        return [n for part in (data.values() if isinstance(data, dict) else data) for n in numbers(part)]
    return [data] if isinstance(data, int | float) else []


def curves(plot):
    return np.vstack([line.get_xydata() for line in plot(Figure().subplots()).lines])


def reach(figure):
    return (figure.high - figure.low) / 2


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_whole_weights_give_the_figures_and_intervals_of_repeated_rows(kind, monkeypatch):
    # Each copy is to be a case of its own, so nothing may be taken for an id.
    monkeypatch.setattr("ladle.assess.evaluate._people", lambda *_, **__: People())
    model, (X, y, weights) = model_of(kind), sample(kind, 1)
    counts = weights.round().astype(int)
    rows = np.arange(len(X)).repeat(counts)
    weighted = evaluate(model, X, y, sample_weight=counts, by="site")
    repeated = evaluate(model, X.iloc[rows], y.iloc[rows], by="site")
    assert numbers(weighted.to_dict()) == pytest.approx(numbers(repeated.to_dict()), abs=1e-8)
    assert weighted.subgroup_rows() == repeated.subgroup_rows()
    assert model.outcome.tables(weighted.tested, 1) == model.outcome.tables(repeated.tested, 1)
    assert curves(weighted.plot_calibration) == pytest.approx(curves(repeated.plot_calibration))
    assert by_size(weighted) == pytest.approx(by_size(repeated))
    if kind == "two":
        assert curves(weighted.plot_roc) == pytest.approx(curves(repeated.plot_roc))
        pd.testing.assert_frame_equal(weighted.decision_curve(), repeated.decision_curve())
        pd.testing.assert_frame_equal(weighted.operating_points(), repeated.operating_points())


def test_two_classes_agree_with_scikit_learn():
    model, (X, y, weights) = model_of("two"), sample("two", 1)
    found, given = evaluate(model, X, y, sample_weight=weights), {"sample_weight": weights}
    chance, predicted = model.predict_proba(X)[:, 1], model.predict(X)
    alarms, hits, _ = metrics.roc_curve(y, chance, **given)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted, **given),
        "auc": metrics.roc_auc_score(y, chance, **given),
        "sensitivity": metrics.recall_score(y, predicted, **given),
        "ppv": metrics.precision_score(y, predicted, **given),
        "brier": metrics.brier_score_loss(y, chance, **given),
        "ks": (hits - alarms).max(),
        "observed_expected": weights @ y / (weights @ chance),
    }
    assert {name: found.metrics[name].value for name in expected} == pytest.approx(expected)
    assert found.confusion == pytest.approx(metrics.confusion_matrix(y, predicted, **given) / weights.mean())
    assert "weighted" in found.method


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("kind", ["two", "count", "number"])
def test_the_calibration_slope_and_its_interval_agree_with_statsmodels(kind):
    sm = pytest.importorskip("statsmodels.api")
    model, (X, y, weights) = model_of(kind), sample(kind, 1)
    people = np.arange(len(X)) // 4
    found = evaluate(model, X, y, sample_weight=weights, groups=people)
    family = {"two": sm.families.Binomial, "count": sm.families.Poisson, "number": sm.families.Gaussian}[
        kind
    ]()
    line = sm.GLM(
        y.to_numpy(), sm.add_constant(family.link(found.tested.expected)), family, var_weights=weights
    )
    fit = line.fit(cov_type="cluster", cov_kwds={"groups": people, "use_correction": False})
    slope = found.metrics["calibration_slope"]
    assert slope.value == pytest.approx(fit.params[1], rel=1e-5)
    assert reach(slope) == pytest.approx(Z * fit.bse[1] * (100 / 99) ** 0.5, rel=1e-4)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_rows_influence_is_the_change_in_the_figure_with_its_weight(kind):
    model, (X, y, weights) = model_of(kind), sample(kind, 1)
    value, influence = evaluate(model, X, y, sample_weight=weights).influence
    for row in range(3):
        nudged = weights * np.where(np.arange(len(X)) == row, 1.0001, 1)
        change = evaluate(model, X, y, sample_weight=nudged).influence[0] - value
        assert change / 0.0001 == pytest.approx(influence[row], rel=1e-3)


def test_people_count_once_whatever_their_whole_weights():
    model, (X, y, weights) = model_of("two"), sample("two", 1)
    counts, people = np.ceil(weights), np.arange(len(X)) // 2
    light, heavy = (evaluate(model, X, y, sample_weight=counts * k, groups=people) for k in (1, 1000))
    assert numbers(light.to_dict()["metrics"]) == pytest.approx(numbers(heavy.to_dict()["metrics"]))
    assert light.units.effective_size == pytest.approx(
        counts.sum() ** 2 / (np.bincount(people, counts) ** 2).sum()
    )
    assert Units.of(len(X), weights).effective_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_concordance_and_kaplan_meier_agree_with_brute_force():
    X, y, weights = sample("time", 1, 60)
    model_of("time")
    points, time, event = ESTIMATORS["time"].predict(X), y.time.to_numpy(), y.event.to_numpy()
    pairs = [
        (weights[i] * weights[j], (np.sign(points[i] - points[j]) + 1) / 2)
        for i, j in product(range(60), repeat=2)
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
    ]
    sizes, agreeing = np.transpose(pairs)
    expected, actual = np.average(agreeing, weights=sizes), y.to_numpy(float)
    assert ESTIMATORS["time"].score(X, y, sample_weight=weights) == pytest.approx(expected)
    assert concordance(actual, points, weights / 1e6)[0] == pytest.approx(expected)
    steps = [1 - weights[event & (time == t)].sum() / weights[time >= t].sum() for t in np.unique(time)]
    assert 1 - RiskSets.of(actual, weights).incidence() == pytest.approx(np.cumprod(steps))


def test_cross_validated_figures_and_baselines_are_weighted():
    X, y, weights = sample("number", 1)
    X = X[["a", "b"]]
    found = evaluate(RuleRegressor(), X, y, sample_weight=weights, compare=[LinearRegression()], repeats=2)
    scores = []
    for own in (found, found.baselines["LinearRegression"]):
        answers, given = (y[own.rows], own.tested.predicted), {"sample_weight": weights[own.rows]}
        scores.append(metrics.r2_score(*answers, **given))
        assert own.metrics["r2"].value == pytest.approx(scores[-1])
        assert own.metrics["mae"].value == pytest.approx(metrics.mean_absolute_error(*answers, **given))
    assert found.differences["LinearRegression"].value == pytest.approx(scores[0] - scores[1])


@pytest.mark.parametrize("estimator", [LADClassifier(), LogisticRegression()])
def test_a_right_model_of_a_case_control_sample_is_calibrated(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=12000)})
    y = rng.random(len(X)) < np.where(X.a > 0.5, 0.15, 0.02)
    kept = y | (rng.random(len(X)) < 1 / 7.5)
    found = evaluate(estimator, X[kept], y[kept], sample_weight=np.where(y, 1, 7.5)[kept])
    assert found.metrics["observed_expected"].value == pytest.approx(1, abs=0.1)


def test_importance_is_weighted():
    model, (X, y, _) = model_of("number"), sample("number", 1)
    weights = np.where(X.b > 1, 1.5, 1e-6)  # the rows that count all lie on one side of the step in b
    lost = importance(evaluate(model, X, y, sample_weight=weights))
    assert abs(lost["b"]) < 0.1 < 0.25 < lost["a"]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_report_is_weighted_and_leaves_out_rows_of_weight_0(kind, tmp_path):
    X, y, weights = sample(kind, 1)
    weights[:50] = 0
    model = ESTIMATORS[kind].fit(X, y, weights).model_
    found = write_report(model, X, y, tmp_path / "r.html", sample_weight=weights)
    page = (tmp_path / "r.html").read_text()
    assert found.basis == "cross-validation" and "350 rows" in page and "The figures are weighted" in page
    assert ("Intervals are 95%" in page) == (kind not in ("number", "count"))


@pytest.mark.parametrize("kind", ["two", "number"])
def test_evaluate_takes_a_frame_of_one_column_as_y(kind):
    model, (X, y, _) = model_of(kind), sample(kind, 1)
    for subject in (model, ESTIMATORS[kind]):
        with warnings.catch_warnings(action="ignore"):
            assert evaluate(subject, X, y.to_frame()).metrics == evaluate(subject, X, y).metrics


def weighted_file(kind="two"):
    X, y, weights = sample(kind, 1)
    weights[:5] = 0
    table = X.assign(w=weights.round(2), **(y if kind == "time" else {"y": y}))
    table.to_csv("train.csv", index=False)
    return table


@pytest.mark.parametrize(("kind", "flags"), [("two", ["y"]), ("time", ["time", "--event", "event"])])
def test_the_model_remembers_its_column_of_weights(kind, flags, cli):
    table, fitting = weighted_file(kind), ["train.csv", "--target", *flags, "--weight", "W", "--json"]
    fitted = json.loads(cli("fit", *fitting, "-o", "m.json", "--report", "f.html").out)["validation"]
    model = load("m.json")
    assert "w" not in model.column and model.history.weight_column == "w"
    again = json.loads(cli("evaluate", "train.csv", "--model", "m.json", "--json").out)
    assert again["basis"] == "cross-validation" and "weighted" in again["method"]
    assert fitted["metrics"] == again["metrics"] == json.loads(cli("evaluate", *fitting).out)["metrics"]
    cli("report", "m.json", "train.csv", "-o", "r.html")
    assert all("The figures are weighted" in Path(name).read_text() for name in ("f.html", "r.html"))
    cli("edit", "m.json", "--refit", "train.csv", "-o", "e.json")
    assert load("e.json").history.weight_column == "w" and "weighted" in load("e.json").history.edits[-1]
    table.drop(columns="w")[100:].to_csv("new.csv", index=False)
    assert "weighted" not in cli("evaluate", "new.csv", "--model", "m.json").out
    cli("edit", "m.json", "--refit", "new.csv", "-o", "e.json")
    assert load("e.json").history.weight_column is None


@pytest.mark.parametrize("cell", ["", "-2", "heavy", "inf"])
def test_a_faulty_weight_is_refused_with_its_row(cell, cli):
    table = weighted_file().astype({"w": object})
    table.loc[10, "w"] = cell
    table.to_csv("train.csv", index=False)
    assert "'w', row 12" in cli("fit", "train.csv", "--target", "y", "--weight", "w", status=2).err


def test_the_column_of_weights_must_be_another_that_the_file_has(cli):
    weighted_file()
    assert "--weight" in cli("fit", "train.csv", "--target", "y", "--weight", "y", status=2).err
    assert "for the weights" in cli("fit", "train.csv", "--target", "y", "--weight", "x", status=2).err


GAP_MESSAGE = "holds {} in 10% of its rows, apart from its other values"


@pytest.mark.parametrize(("kind", "code"), [*product(["number", "count", "time"], [-999, 9999])])
def test_a_gap_code_in_the_target(kind, code, cli):
    X, y, _ = sample(kind, 1)
    y = y if kind == "time" else y.to_frame("y")
    y.iloc[::10, 0] = code
    is_refused, message = code < 0 and kind != "number", GAP_MESSAGE.format(code)
    with pytest.raises(LadleError, match=message) if is_refused else pytest.warns(match=message):
        ESTIMATORS[kind].fit(X, y if kind == "time" else y.y)
    pd.concat([X, y], axis=1).to_csv("train.csv", index=False)
    flags = ["time", "--event", "event"] if kind == "time" else ["y", "--task", kind]
    fitting = "fit", "train.csv", "--cv", 0, "-o", "m.json", "--target", *flags
    said = cli(*fitting, status=2 if is_refused else 0).err
    assert message in said and "--missing" in said
    said = cli(*fitting, "--missing", code).err
    assert "Left out 40 rows" in said and message not in said
    assert "training table" in (found := cli("evaluate", "train.csv", "--model", "m.json").out)
    assert "cross-validation on 360 rows" in found
