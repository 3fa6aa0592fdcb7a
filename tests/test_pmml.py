"""The PMML, run by JPMML and by pypmml, agrees with the model on every row."""

import shutil

import numpy as np
import pandas as pd
import pypmml
import pytest
from jpmml_evaluator import make_backend, make_evaluator

from ladle import LADClassifier, LadleError
from tests.random_models import ENSEMBLES, random_model, random_rows
from tests.test_approval import loans
from tests.test_outcomes import TASKS, learner, sample


@pytest.fixture(scope="module", params=["jpmml", "pypmml"])
def run(request):
    if shutil.which("java") is None:
        pytest.skip("no Java on the PATH; .ci/run installs it")
    backend = make_backend("py4j") if request.param == "jpmml" else None

    def plain(cell):
        return None if pd.isna(cell) else cell.isoformat() if hasattr(cell, "isoformat") else cell

    def answers(model, rows, prefix=None, **options):
        text = model.to_pmml(prefix, **options)
        if backend:
            evaluate = make_evaluator(text.encode(), backend).verify().evaluate
        else:
            evaluate = pypmml.Model.fromString(text).predict
        return pd.DataFrame([dict(evaluate({k: plain(c) for k, c in row.items()})) for row in rows])

    yield answers
    # Each engine's Java process would outlive the tests.
    backend.destroyGateway() if backend else pypmml.Model.close()


@pytest.mark.parametrize("vote", ["fitted", "simple", "weighted", "first", *ENSEMBLES])
@pytest.mark.parametrize("seed", range(4))
def test_random_models_on_boundaries_and_blanks(run, vote, seed):
    model = random_model(seed, vote)
    rows, table = random_rows(model, seed, 75)
    answers = run(model, rows)
    assert answers.prediction.tolist() == [*map(str, model.predict(table))]
    chances = answers[[f"p_{label}" for label in model.classes]]
    assert chances.to_numpy(float) == pytest.approx(model.predict_proba(table), abs=1e-8)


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


def test_dates_of_any_century_and_a_prefix(run):
    days = pd.DataFrame({"seen": pd.date_range("1890-01-01", "2110-01-01", periods=200).floor("s")})
    y = days.seen.between("1900-06-01", "2060-01-01")
    model = LADClassifier(slopes=False).fit(days, y).model_
    answers = run(model, days[::5].to_dict("records"), "my_")
    assert answers.my_prediction.tolist() == [*map(str, y[::5])]
    texts = ["2050-01-01", "1895-01-01 12:30", "2100-01-01T00:00:00.5Z", "", "31/01/2024"]
    answers = run(model, [{"seen": text} for text in texts]).prediction
    assert answers[:4].tolist() == ["True", "False", "False", "True"]
    assert pd.isna(answers[4])


def test_options_work_or_are_refused(cli):
    X = pd.DataFrame({"my_prediction": range(40)})
    model = LADClassifier().fit(X, X.my_prediction > 20).model_
    model.save("m.json")
    assert 'name="a_prediction"' in cli("export", "m.json", "--to", "pmml", "--prefix", "a_").out
    for to, *option in [("python", "--reasons"), ("pmml", "--rules"), ("python", "--prefix", "a_")]:
        assert option[0] in cli("export", "m.json", "--to", to, *option, status=2).err
    with pytest.raises(LadleError, match="my_prediction"):
        model.to_pmml("my_")
