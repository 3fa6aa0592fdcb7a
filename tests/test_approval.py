"""Scales, cuts, reasons, figures of validation and monitoring, against independent answers."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy.special import expit, logit
from scipy.stats import ks_2samp
from sklearn.dummy import DummyClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score

import ladle
from ladle import LADClassifier, LadleError
from tests.samples import clinic_table
from tests.test_export import ENGINES, TABLE, run_query


def loans(n=3000, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.3, 0.5, n).round(-2),
            "home": rng.choice(["own", "rent", "other"], n),
            "late": rng.poisson(0.6, n),
            "sex": rng.choice(["f", "m"], n),
            "month": rng.integers(1, 37, n),
        }
    )
    risk = shift - 1.7 + 1.3 * (X.income < 25000) - 1.2 * (X.home == "own") + 1.5 * (X.late >= 2)
    return X, pd.Series(rng.random(n) < expit(risk), name="default").astype(int)


@pytest.fixture(scope="module")
def model():
    return LADClassifier(forbid=["sex", "month"]).fit(*loans()).model_


def test_a_lenders_scale(model, tmp_path):
    X, y = loans()
    model.scaled(600, 50, 20).save(tmp_path / "m.json")
    card = ladle.load(tmp_path / "m.json")
    points, chance = card.points(X), card.predict_proba(X)[:, 1]
    assert points == pytest.approx(600 + 20 * np.log2((1 - chance) / chance / 50))
    assert (points % 1 == 0).all()
    assert chance == pytest.approx(model.predict_proba(X)[:, 1], abs=0.005)
    assert (card.predict(X) == model.predict(X)).all()
    for band in card.score_bands().itertuples():
        inside = (points >= band.low) & (points <= band.high)
        assert (band.rows, band.observed) == pytest.approx((inside.sum(), y[inside].mean()), abs=1e-3)


@pytest.mark.parametrize("scale", [False, True])
def test_cuts(model, scale):
    X, _ = loans()
    model = model.scaled() if scale else model
    chance = model.predict_proba(X)[:, 1]
    assert (model.with_cut(0.21).predict(X) == (chance >= 0.21)).all()
    nearest = min(abs((chance >= cut).mean() - 0.3) for cut in set(chance))
    assert abs(model.with_cut(flagged=0.3).predict(X).mean() - 0.3) == pytest.approx(nearest)
    assert "moved the cut" in model.with_cut(0.21).history.adjustments[-1]


def test_recalibration(model):
    X, y = loans(8000, 1, shift=1)
    assert model.predict_proba(X)[:, 1].mean() < y.mean() - 0.1
    assert model.recalibrated(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
    X, y = loans(8000, 2)
    rare = pd.concat([X[y == 0], X[y == 1][: (y == 0).sum() // 19]])
    assert model.recalibrated(prevalence=0.05).predict_proba(rare)[:, 1].mean() == pytest.approx(
        0.05, abs=0.005
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_every_declined_row_has_reasons_and_sql_gives_the_same(model, engine):
    X = loans(200, 1)[0][["income", "home", "late"]]
    card = model.scaled().with_cut(0.2).with_reason("R1", "It's 100% R1")
    reasons = card.reasons(X)
    assert all(own for own, declined in zip(reasons, card.predict(X), strict=True) if declined)
    assert any("It's 100% R1" in own for own in reasons)
    types = {"income": "DOUBLE PRECISION", "home": "TEXT", "late": "INTEGER"}
    answers = run_query(engine, card.to_sql(TABLE, engine, reasons=True), X.to_dict("records"), types)
    assert [
        [r for r in row if isinstance(r, str)] for row in answers.filter(regex=r"^reason_\d").to_numpy()
    ] == reasons
    assert answers.prediction.tolist() == card.predict(X).tolist()


def test_figures_are_those_of_other_libraries(model):
    X, y = loans(2000, 2, shift=0.3)
    found, chance = ladle.evaluate(model, X, y, by="sex"), model.predict_proba(X)[:, 1]
    slope = sm.GLM(y, sm.add_constant(logit(chance)), sm.families.Binomial()).fit(cov_type="HC0")
    start = sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=logit(chance)).fit()
    theirs = {
        "brier": brier_score_loss(y, chance),
        "calibration_slope": slope.params.iloc[1],
        "calibration_intercept": start.params.iloc[0],
        "observed_expected": y.sum() / chance.sum(),
        "ks": ks_2samp(chance[y == 1], chance[y == 0]).statistic,
        "gini": 2 * roc_auc_score(y, chance) - 1,
    }
    assert {name: found.metrics[name].value for name in theirs} == pytest.approx(theirs, abs=1e-5)
    ours = found.metrics["calibration_slope"]
    assert [ours.low, ours.high] == pytest.approx(slope.conf_int().iloc[1].tolist(), abs=1e-3)
    benefit = ((chance >= 0.2) * np.where(y, 1, -0.2 / 0.8)).mean()
    assert found.decision_curve([0.2]).model.item() == pytest.approx(benefit)
    women, own = X.sex == "f", found.subgroups["f"].metrics
    assert own["auc"].value == pytest.approx(roc_auc_score(y[women], chance[women]))
    assert own["flagged"].value == pytest.approx(model.predict(X[women]).mean())


def test_the_future_is_tested_and_challengers_are_paired():
    X, y = loans()
    rivals = {"same": LADClassifier(forbid=["month"]), "guess": DummyClassifier()}
    found = ladle.evaluate(LADClassifier(forbid=["month"]), X, y, order="month", compare=rivals)
    for fold in found.folds:
        assert sum(fold.model.label_rows) == (X.month < X.month[fold.rows].min()).sum()
    assert found.differences["same"].high == pytest.approx(0)
    assert found.differences["guess"].low > 0.15


def test_plots_and_notebooks(model):
    X, y = loans(500, 3)
    found = ladle.evaluate(model, X, y)
    for plot in (found.plot_roc, found.plot_calibration, found.plot_decision_curve):
        ax = Figure().subplots()
        assert plot(ax=ax) is ax
        assert ax.lines
    for shown in (model, found, model.explain(X[:1])[0], ladle.monitor(model, X)):
        assert "<table" in shown._repr_html_()


def test_requests_that_make_no_sense(model):
    X, y = loans(300)
    with pytest.raises(LadleError, match="two classes"):
        LADClassifier().fit(X, X.late.clip(upper=2)).model_.scaled()
    with pytest.raises(LadleError, match="region"):
        ladle.evaluate(model, X, y, by="region")
    with pytest.raises(LadleError, match="month"):
        ladle.evaluate(LADClassifier(), X.assign(month=X.month.mask(X.index == 3)), y, order="month")


@pytest.mark.parametrize("n", [200, 2000, 20_000])
def test_fresh_rows_seldom_raise_an_alert(model, n):
    assert sum(bool(ladle.monitor(model, *loans(n, seed)).alerts) for seed in range(1, 41)) <= 2


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("income", lambda X: X.income / 1000),
        ("income", lambda X: X.income * 12),
        ("late", lambda X: np.nan),
        ("home", lambda X: X.home.replace("own", "owner")),
    ],
)
def test_a_changed_column_raises_an_alert(model, column, change):
    X, _ = loans(200, 5)
    assert any(column in alert for alert in ladle.monitor(model, X.assign(**{column: change})).alerts)


def test_the_commands(cli, model):
    X, y = loans()
    X.join(y).to_csv("t.csv", index=False)
    X.assign(income=X.income / 1000).to_csv("new.csv", index=False)
    model.save("m.json")
    cli("edit", "m.json", "--scale", "600,50,20", "--cut", 0.2, "--reason", "R1=first", "-o", "card.json")
    card = model.scaled().with_cut(0.2).with_reason("R1", "first")
    cli("predict", "card.json", "t.csv", "--reasons", "-o", "p.csv")
    assert pd.read_csv("p.csv").reason_1.fillna("").tolist() == [[*own, ""][0] for own in card.reasons(X)]
    assert (
        "in order of month"
        in cli("report", "card.json", "t.csv", "--by", "sex", "--order", "month", "-o", "r.html").err
    )
    assert "No alert" in cli("monitor", "card.json", "t.csv").out
    assert "income" in cli("monitor", "card.json", "new.csv", status=1).out
    assert pd.read_csv("p.csv").score.tolist() == card.points(X).tolist()
    X.join((1 - y).mask(y.index == 3).astype("Int64")).to_csv("flipped.csv", index=False)
    assert "no longer calibrated" in cli("monitor", "card.json", "flipped.csv", status=1).out


def test_a_new_prevalence_keeps_the_bands(model):
    X, _ = loans()
    card = model.scaled()
    once = card.recalibrated(prevalence=0.02)
    assert ladle.monitor(once, X).psi == pytest.approx(0)
    assert once.recalibrated(prevalence=0.1).points(X) == pytest.approx(
        card.recalibrated(prevalence=0.1).points(X), abs=1
    )
    assert "flags nobody" in str(once.with_cut(0.9))


def test_a_few_outcomes_raise_no_alert(model):
    X, y = loans()
    assert not any(ladle.monitor(model, X[n : n + 3], y[n : n + 3]).alerts for n in range(30))


def test_labelled_rows_are_monitored_from_standard_input(cli, monkeypatch):
    table = clinic_table()
    LADClassifier().fit(table.drop(columns="outcome"), table.outcome).model_.save("m.json")
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(clinic_table(seed=1).to_csv(index=False).encode()))
    )
    assert "calibration slope" in cli("monitor", "m.json", "-").out
