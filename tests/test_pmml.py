"""The PMML, run by JPMML, agrees with the model on every row."""

import shutil

import numpy as np
import pandas as pd
import pytest
from jpmml_evaluator import make_backend, make_evaluator

from ladle import LADClassifier
from tests.random_models import ENSEMBLES, random_model, random_rows
from tests.test_approval import loans
from tests.test_outcomes import TASKS, learner, sample


@pytest.fixture(scope="module")
def run():
    if shutil.which("java") is None:
        pytest.skip("no Java on the PATH; .ci/run installs it")
    backend = make_backend("py4j")

    def plain(cell):
        return None if pd.isna(cell) else cell.isoformat() if hasattr(cell, "isoformat") else cell

    def answers(model, rows):
        evaluator = make_evaluator(model.to_pmml().encode(), backend).verify()
        return pd.DataFrame([evaluator.evaluate({k: plain(c) for k, c in row.items()}) for row in rows])

    return answers


@pytest.mark.parametrize("vote", ["fitted", "simple", "weighted", "first", *ENSEMBLES])
@pytest.mark.parametrize("seed", range(4))
def test_random_models_on_boundaries_and_blanks(run, vote, seed):
    model = random_model(seed, vote)
    rows, table = random_rows(model, seed)
    answers = run(model, rows)
    assert answers.prediction.tolist() == [*map(str, model.predict(table))]
    assert answers.filter(regex="^p_").to_numpy(float) == pytest.approx(model.predict_proba(table), abs=1e-8)


def test_a_scaled_card(run):
    X, y = loans(600)
    card = LADClassifier().fit(X, y).model_.scaled().with_cut(0.2)
    answers = run(card, X.to_dict("records"))
    assert answers.ladle_score.tolist() == card.points(X).tolist()
    assert answers.prediction.astype(int).tolist() == card.predict(X).tolist()


@pytest.mark.parametrize("task", TASKS)
def test_other_outcomes(run, task):
    X, y = sample(task, 400)
    model = learner(task).fit(X, y).model_
    X.loc[::17, "age"] = np.nan
    answers = run(model, X.to_dict("records"))
    assert answers.prediction.astype(float).tolist() == pytest.approx(model.predict(X))
    for name in answers.filter(like="event_free_"):
        assert answers[name].tolist() == pytest.approx(model.predict_survival(X, [float(name[11:])])[:, 0])


def test_an_exposure(run):
    X, y = sample("count", 400)
    X["years"] = 1 + X.index % 3
    model = learner("count", exposure="years").fit(X, y * X.years).model_
    assert run(model, X.to_dict("records")).prediction.tolist() == pytest.approx(model.predict(X))
