"""Rules for numbers, counts and times to an event."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import ladle
from ladle import LADClassifier, LadleError, RuleRegressor, RuleSurvival, load

TASKS = ["number", "count", "amount", "ordered", "time"]
FIXED = ["age >= 60", 'ward = "b"']


def learner(task, **settings):
    if task == "time":
        return RuleSurvival(**settings)
    if task == "ordered":
        return LADClassifier(ordered=True, **settings)
    return RuleRegressor(
        loss={"number": "squared", "count": "poisson", "amount": "tweedie"}[task], **settings
    )


def sample(task, n=1500, seed=0, signal=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": rng.integers(20, 90, n), "ward": rng.choice([*"abc"], n), "dose": rng.normal(size=n).round(2)}
    )
    risk = signal * (0.9 * (X.age >= 60) - 0.6 * (X.ward == "b")).to_numpy()
    if task == "time":
        time, end = np.floor(rng.exponential(100 / np.exp(risk))), rng.integers(1, 300, n)  # ties and zeros
        return X, pd.DataFrame({"time": np.minimum(time, end), "event": time <= end})
    if task == "ordered":
        return X, pd.Series(np.digitize(rng.logistic(2 * risk), [-1, 0.5, 2]) + 1, name="cost")
    if task == "amount":
        return X, pd.Series(rng.gamma(rng.poisson(2 * np.exp(risk / 2)), 500 * np.exp(risk / 2)), name="cost")
    y = rng.poisson(2 * np.exp(risk)) if task == "count" else 3000 + 1000 * risk + rng.normal(0, 300, n)
    return X, pd.Series(y, name="cost")


@parametrize_with_checks([RuleRegressor(), RuleRegressor(loss="poisson"), RuleRegressor(loss="tweedie")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("task", TASKS)
def test_planted_rules_are_found_and_noise_gives_none(task):
    assert set(learner(task).fit(*sample(task)).model_.importances) >= {"age", "ward"}
    found = [learner(task).fit(*sample(task, 400, seed, signal=0)).model_.rules for seed in range(30)]
    assert sum(map(bool, found)) <= 3


@pytest.mark.parametrize(
    ("task", "family"),
    [
        ("number", sm.families.Gaussian()),
        ("count", sm.families.Poisson()),
        ("amount", sm.families.Tweedie(var_power=1.5)),
    ],
)
def test_points_of_fixed_rules_are_those_of_statsmodels(task, family):
    X, y = sample(task)
    model = learner(task, rules=FIXED, max_rules=2).fit(X, y).model_
    theirs = sm.GLM(y, sm.add_constant(model.fires(X) * 1.0), family).fit()
    ours = [*model.start.values(), *(rule.weight for rule in model.rules)]
    if task != "number":
        assert ours == pytest.approx(np.exp(theirs.params.to_numpy()), abs=0.011, rel=0.005)
    else:
        assert ours == pytest.approx(theirs.params.to_numpy(), abs=10)  # rounded to tens


def test_points_and_curves_of_fixed_rules_are_those_of_scikit_survival():
    X, y = sample("time")
    ours, record = RuleSurvival(rules=FIXED, max_rules=2).fit(X, y), Surv.from_arrays(y.event, y.time)
    fires = ours.model_.fires(X) * 1.0
    theirs = CoxPHSurvivalAnalysis(ties="efron").fit(fires, record)
    assert [r.weight for r in ours.model_.rules] == np.round(theirs.coef_ * 10 / np.log(2)).tolist()
    curves = np.array([curve([10, 50, 200]) for curve in theirs.predict_survival_function(fires[:30])])
    assert ours.predict_survival(X[:30], [10, 50, 200]) == pytest.approx(curves, abs=0.012)
    assert ours.score(X, record) == pytest.approx(
        concordance_index_censored(y.event, y.time, ours.predict(X))[0]
    )


@pytest.mark.parametrize("task", TASKS)
def test_from_a_fit_to_exports_and_a_report(task, tmp_path):
    X, y = sample(task)
    X.loc[::17, "age"] = np.nan
    model = learner(task).fit(X, y).model_
    predicted = model.predict(X)
    model.save(tmp_path / "m.json")
    assert ladle.load(tmp_path / "m.json").predict(X).tolist() == predicted.tolist()
    assert [model.parse_rule(str(rule)) for rule in model.rules] == [*model.rules]
    assert [why.prediction for why in model.explain(X[:9])] == pytest.approx(predicted[:9])
    assert (model.remove_rule("R1").points(X) != model.points(X)).tolist() == model.fires(X)[:, 0].tolist()
    assert model.recalibrated(X, y).points(X) == pytest.approx(model.points(X), rel=0.15, abs=2)
    assert not ladle.monitor(model, X, y).alerts
    assert len(model.by_column()) > 3
    assert learner(task).refit(X, y, model=model).predict(X) == pytest.approx(predicted, rel=0.03, abs=1)

    module = {}
    exec(model.to_python(), module)
    assert [module["predict"](row) for row in X.to_dict("records")] == pytest.approx(predicted)
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("t", database)
        assert pd.read_sql(model.to_sql("t", "sqlite"), database).prediction.tolist() == pytest.approx(
            predicted
        )
    ladle.write_report(model, X, y, tmp_path / "r.html")
    assert ("at risk" in (tmp_path / "r.html").read_text("utf-8")) == (task == "time")


@pytest.mark.parametrize("task", TASKS)
def test_limits_are_kept(task):
    X, y = sample(task)
    model = learner(task, forbid=["ward"], monotone={"age": "-"}, max_conditions=1).fit(X, y).model_
    assert "ward" not in model.importances
    assert (model.predict(X.assign(age=80)) <= model.predict(X.assign(age=30))).all()


@pytest.mark.parametrize("task", ["number", "count"])
def test_one_absurd_value_does_not_become_the_model(task):
    X, y = sample(task)
    assert (
        learner(task).fit(X, y.mask(y.index == 7, 10**9)).score(X, y)
        > learner(task).fit(X, y).score(X, y) - 0.03
    )


def test_new_rows_are_scored_as_scikit_learn_does_and_can_recalibrate():
    model, (X, y) = RuleRegressor().fit(*sample("number")).model_, sample("number", seed=1)
    assert ladle.evaluate(model, X, y).metrics["r2"].value == pytest.approx(r2_score(y, model.predict(X)))
    assert "calibrated" in ladle.monitor(model, X, y - 3000).alerts[0]
    assert r2_score(2 * y, model.recalibrated(X, 2 * y).predict(X)) > 0.7


@pytest.mark.parametrize(
    ("task", "spoil", "words"),
    [
        ("number", lambda y: y.mask(y.index == 4, np.inf), "[Rr]ow"),
        ("count", lambda y: y.mask(y.index == 4, -1), "[Rr]ow"),
        ("time", lambda y: y.assign(time=y.time.mask(y.index == 4, -1)), "[Rr]ow"),
        ("time", lambda y: y.assign(event=y.event + 1), "pos_label"),
        ("time", lambda y: y.assign(event=y.index % 3), "event"),
        ("time", lambda y: y.assign(event=False), "event"),
    ],
)
def test_bad_outcomes(task, spoil, words):
    X, y = sample(task, 100)
    with pytest.raises(LadleError, match=words):
        learner(task).fit(X, spoil(y))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("task", "flags"),
    [
        ("number", ["--target", "cost"]),
        ("count", ["--target", "cost", "--task", "count"]),
        ("amount", ["--target", "cost", "--task", "amount"]),
        ("ordered", ["--target", "cost", "--task", "ordered"]),
        ("time", ["--target", "time", "--event", "event"]),
    ],
)
def test_the_command_gives_the_model_of_python(cli, task, flags, suffix):
    X, y = sample(task)
    getattr(X.join(y), f"to_{suffix}")(path := f"t.{suffix}", index=False)
    assert ("measurement" in cli("fit", path, *flags, "-o", "m.json").err) == (task == "number")
    cli("predict", "m.json", path, "-o", "p.csv", "--reasons")
    assert pd.read_csv("p.csv").prediction.tolist() == pytest.approx(
        learner(task).fit(X, y).predict(X), rel=1e-4
    )
    assert ("concordance" in cli("evaluate", path, "--model", "m.json").out.lower()) == (task == "time")
    cli("report", "m.json", path, "-o", "r.html", "--by", "ward")
    cli("monitor", "m.json", path, "-o", "watch.html")


def test_a_few_whole_numbers_stay_classes(cli):
    X, y = sample("count")
    X.join(y.clip(upper=4)).to_csv("t.csv", index=False)
    assert "--task count" in cli("fit", "t.csv", "--target", "cost", "-o", "m.json", "--cv", 0).err
    assert ladle.load("m.json").classes == (0, 1, 2, 3, 4)


def test_a_model_of_times_keeps_the_names_of_its_columns(cli):
    X, y = sample("time", 1500)
    table = X.assign(days=y["time"], died=y["event"].astype(int))
    table.to_csv("t.csv", index=False)
    table.assign(days=table.days / 4).to_csv("sooner.csv", index=False)
    table.assign(died=0).to_csv("none.csv", index=False)
    cli("fit", "t.csv", "--target", "days", "--event", "died", "--cv", 0, "-o", "m.json")
    assert load("m.json").outcome.columns == ("days", "died")
    assert "unit of days" in cli("show", "m.json").out
    assert "no longer calibrated" in cli("monitor", "m.json", "sooner.csv", status=1).out
    assert "cross-validation" in cli("evaluate", "t.csv", "--model", "m.json").out
    cli("report", "m.json", "t.csv", "-o", "r.html")
    cli("edit", "m.json", "--refit", "t.csv", "-o", "again.json")
    assert load("again.json").outcome.columns == ("days", "died")
    assert (
        "'died' has no events" in cli("edit", "m.json", "--refit", "none.csv", "-o", "x.json", status=2).err
    )
    in_python = RuleSurvival().fit(X, table[["days", "died"]]).model_
    assert (in_python.outcome.columns, in_python.rules) == (("days", "died"), load("m.json").rules)


@pytest.mark.parametrize(("censored", "event"), [("alive", "dead"), (1, 2), (1, 0)])
def test_the_mark_of_an_event_holds_throughout_an_evaluation(censored, event):
    X, y = sample("time", 400)
    marked = pd.DataFrame({"days": y.time, "status": y.event.map({False: censored, True: event})})
    ours = RuleSurvival(rules=FIXED, max_rules=2, pos_label=event)
    found = ladle.evaluate(ours, X, marked, cv=2, compare=[ours, GridSearchCV(ours, {}, cv=2)])
    assert [difference.value for difference in found.differences.values()] == [0, 0]
    assert found.model.was_fitted_on(X, marked)


def test_a_model_with_its_own_mark_reads_true_as_an_event():
    X, y = sample("time", 400)
    fitted = RuleSurvival(rules=FIXED, max_rules=2, pos_label=2).fit(X, y.assign(event=y.event + 1))
    for rows in (y.index, y.event):
        own = y.loc[rows]
        assert fitted.score(X.loc[rows], own) == fitted.score(X.loc[rows], own.assign(event=own.event + 1))


def test_another_librarys_model_of_times_has_only_a_concordance():
    X, y = sample("time", 400)
    assert [*ladle.evaluate(CoxPHSurvivalAnalysis(), X[["age"]], y, cv=2).metrics] == ["concordance"]


def test_rules_recur_though_the_outcome_has_lost_its_name():
    X, y = sample("number", 300)
    fitted = RuleRegressor().fit(X, y)
    assert ladle.evaluate(fitted, X, y.to_numpy(), cv=2).stability == (1.0, 1.0)
