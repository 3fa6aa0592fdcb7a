"""Spread work gives the same answers on a real Dask cluster, here of two local processes."""

import json
import os
import signal

import joblib
import pytest
from distributed import Client, LocalCluster

from ladle import BalancedEnsembleClassifier, LADClassifier, LazyRuleClassifier, RuleRegressor, evaluate
from ladle.lad import pareto
from ladle.model.store import to_json
from ladle.parallel import Workers
from tests.samples import clinic, clinic_table

X, y = clinic(400)


@pytest.fixture(scope="module")
def client():
    where = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster, Client(cluster) as client:
        yield client


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "outcome",
    [
        lambda: to_json(LADClassifier(patterns="maximum", vote="weighted").fit(X, y).model_),
        lambda: to_json(
            LADClassifier(patterns="pareto", min_sensitivity=0.9, pos_label="sick").fit(X, y).model_
        ),
        lambda: LazyRuleClassifier().fit(X, y).predict_proba(X.head(60)).tolist(),
        lambda: evaluate(LADClassifier(patterns="maximum"), X, y).to_dict(),
        lambda: BalancedEnsembleClassifier().fit(X, (y == "sick") & (X.age > 70)).predict_proba(X).tolist(),
        lambda: evaluate(RuleRegressor(), X.drop(columns="age"), X.age + 20.5 * (y == "sick")).to_dict(),
    ],
    ids=["maximum", "pareto", "lazy", "folds", "ensemble", "number"],
)
def test_the_same_as_without_it(client, outcome):
    before = tasks_run(client)
    with joblib.parallel_config(backend="dask"):
        found = outcome()
    assert tasks_run(client) > before + 1
    assert found == outcome()


def test_slopes_are_the_same_as_without_it(client):
    def cards():
        result = evaluate(RuleRegressor(), X, X.age / 4 + 5 * (y == "sick"))
        return [str(fold.model) for fold in result.folds]

    before = tasks_run(client)
    with joblib.parallel_config(backend="dask"):
        found = cards()
    assert tasks_run(client) > before + 1
    assert found == cards()
    assert all("of age from" in card for card in found)


class Parcel:
    """Leaves a mark whenever a process unpacks it."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.log = state["log"]
        with self.log.open("a") as marks:
            print(os.getpid(), file=marks)


def test_the_context_reaches_each_worker_once(client, tmp_path):
    with joblib.parallel_config(backend="dask"):
        pids = Workers().spread("", lambda parcel, task: os.getpid(), Parcel(tmp_path / "log"), range(200))
    marks = (tmp_path / "log").read_text().split()
    assert sorted(map(int, marks)) == sorted(set(pids))
    assert os.getpid() not in pids


def test_a_worker_killed_midway_changes_nothing(client, tmp_path, monkeypatch):
    expected = to_json(LADClassifier(patterns="pareto").fit(X, y).model_)

    def fatal(shared, bases):
        if bases.label == 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return pareto._evolve_all(shared, bases)

    monkeypatch.setattr(pareto, "_evolve_all", fatal)
    with joblib.parallel_config(backend="dask"):
        found = to_json(LADClassifier(patterns="pareto").fit(X, y).model_)
    assert (tmp_path / "killed").exists()
    assert found == expected
    client.wait_for_workers(2)


def test_the_scheduler_flag(client, cli):
    clinic_table().to_csv("t.csv", index=False)
    command, before = (
        ("fit", "t.csv", "--target", "outcome", "--patterns", "maximum", "--json"),
        tasks_run(client),
    )
    spread = cli(*command, "--scheduler", client.scheduler.address).out
    assert tasks_run(client) > before
    assert json.loads(spread) == json.loads(cli(*command).out)
    assert "scheduler" in cli(*command, "--scheduler", "nonsense://127.0.0.1", status=2).err


def test_a_cluster_of_one_thread(client):
    client.retire_workers(list(client.ncores())[1:])
    with joblib.parallel_config(backend="dask"):
        assert Workers().spread("", pow, 2, range(3)) == [1, 2, 4]
