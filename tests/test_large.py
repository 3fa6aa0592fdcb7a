"""The paths for large tables, taken on small ones by lowering their thresholds, and Ctrl-C."""

import json
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.planted import planted
from ladle import CutpointBinarizer, LADClassifier, RuleRegressor, evaluate
from ladle.arrays import run_edges
from ladle.boosting import learner
from ladle.context import cuts
from ladle.context.building import build_context
from ladle.estimators import threshold
from ladle.files import large
from ladle.model.store import to_json
from ladle.parallel import Workers
from ladle.training import prepare
from tests.samples import clinic, clinic_table


def test_parquet_by_column_gives_the_same_model_and_figures(cli, monkeypatch):
    table = clinic_table(n=900)
    table = table.assign(
        visits=table.age // 10,
        stays=(table.age // 7).astype("Int16").mask(table.index % 4 == 0),
        acute=table.age % 2 == 0,
        ward=table.smoker.astype("category"),
        dose=table.marker.astype("str"),
    )
    table.loc[::9, "job"] = "NIGHT "
    table.loc[::50, "outcome"] = None
    Path("parts").mkdir()
    for at in range(3):
        table[300 * at : 300 * at + 300].to_parquet(f"parts/{at}.parquet", index=False, row_group_size=100)
    whole = cli("fit", "parts", "--target", "outcome", "--json").out
    monkeypatch.setattr(large, "LARGE_CELLS", 0)
    monkeypatch.setattr("ladle.files.meaning.Reader.whole", None)
    assert json.loads(
        cli("fit", "parts", "--target", "outcome", "--json", "--report", "r.html").out
    ) == json.loads(whole)


def test_endless_text_in_a_large_file_still_groups_the_folds(cli, monkeypatch):
    monkeypatch.setattr(large, "LARGE_CELLS", 0)
    monkeypatch.setattr(large, "MOST_TEXTS", 50)
    clinic_table().assign(
        patient_id=[f"k{n % 100}" for n in range(300)], key=[f"k{n}" for n in range(300)]
    ).to_parquet("t.parquet", row_group_size=40)
    done = cli("fit", "t.parquet", "--target", "outcome")
    assert "each patient_id kept in one fold" in done.out
    assert "left out: names or free text" in done.err


@pytest.mark.parametrize("large_cells", [0, 10**9])
def test_a_folders_types_are_widened_or_refused_by_name(cli, monkeypatch, large_cells):
    monkeypatch.setattr(large, "LARGE_CELLS", large_cells)
    table = clinic_table()
    Path("parts").mkdir()
    table[:1].assign(marker=2, job=None).to_parquet("parts/0.parquet")
    table[1:].to_parquet("parts/1.parquet")
    assert "job" in cli("fit", "parts", "--target", "outcome", "--cv", 0).out
    table[:1].assign(age="old").to_parquet("parts/2.parquet")
    assert all(
        word in cli("fit", "parts", "--target", "outcome", status=2).err for word in ("2.parquet", "age")
    )


def test_rules_chosen_on_a_sample_are_counted_on_all_rows(monkeypatch):
    monkeypatch.setattr(learner, "CHOSEN_ROWS", 8000)
    monkeypatch.setattr(cuts, "RUNS", 1000)
    X, y, truth = planted(60_000, 12, rules=3, positives=0.02)
    model, order = LADClassifier().fit(X, y).model_, np.random.default_rng(0).permutation(len(y))
    assert {frozenset(c.column for c in rule.conditions) for rule in model.rules} == set(truth)
    assert [rule.rows for rule in model.rules] == model.fires(X).sum(axis=0).tolist()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.05)
    assert to_json(LADClassifier(n_jobs=2).fit(X.iloc[order], y[order]).model_) == to_json(model)


@pytest.mark.parametrize("estimator", [LADClassifier, RuleRegressor])
def test_a_fit_holds_a_byte_for_each_cell_and_little_for_each_row(estimator, monkeypatch):
    monkeypatch.setattr(learner, "CHOSEN_ROWS", 8000)
    monkeypatch.setattr(learner, "FITTED_ROWS", 50_000)
    X, y, _ = planted(10**6, 30)
    y = y.astype(float)
    estimator().fit(X[:60_000], y[:60_000])  # so that loading the kernels is not counted
    tracemalloc.start()
    try:
        estimator().fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / len(X) < 30 + 50


def test_thinned_runs_keep_a_common_value_apart(monkeypatch):
    monkeypatch.setattr(cuts, "RUNS", 100)
    ordered = np.sort(np.append(np.random.default_rng(0).normal(size=5000), np.zeros(2000)))
    edges = cuts.thinned_edges(ordered)
    assert (
        {0, ordered.searchsorted(0), ordered.searchsorted(0, "right"), 7000}
        <= set(edges)
        < set(run_edges(ordered))
    )


def test_folds_and_the_cut_use_a_sample_with_whole_groups(monkeypatch):
    X, y = clinic(3000)
    X["patient_id"] = np.arange(3000) // 3
    result = evaluate(LADClassifier(), X, y, max_rows=600)
    assert "a sample of the 3,000, with each patient_id" in result.method
    assert set(result.cases.table["patient_id"].value_counts()) == {3}
    assert 500 < len(result.rows) < 700
    monkeypatch.setattr(threshold, "FOLDED_ROWS", 1000)
    flagged = LADClassifier(min_sensitivity=0.97, pos_label="sick").fit(X, y).predict(X) == "sick"
    assert flagged[y == "sick"].mean() > 0.95


# Reports when the work has begun, by which time the kernels are compiled.
ANNOUNCING = """
import signal, sys
from ladle import cli, parallel
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits an ignored one
run = parallel._Job.run
def announced(job, number):
    result = run(job, number)
    print("working", file=sys.stderr, flush=True)
    return result
parallel._Job.run = announced
cli.main()
"""


@pytest.mark.parametrize(
    "command",
    [
        "fit t.csv --target outcome --patterns pareto --set patterns__generations=3000 --n-jobs 2 -o kept.csv",
        "fit t.csv --target outcome --cv 100 -o kept.csv",
        "lazy t.csv t.csv --target outcome --max-conditions 6 --n-cuts 30 -o kept.csv",
    ],
)
def test_ctrl_c_ends_the_run_and_leaves_the_old_file(tmp_path, command):
    X, y, _ = planted(3000, 30, noise=0.3)
    X.assign(outcome=y).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "kept.csv").write_text("old")
    arguments = [sys.executable, "-c", ANNOUNCING, *command.split()]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert "working\n" in iter(process.stderr.readline, "")
        time.sleep(0.02)  # so that it lands inside a kernel
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert said.count("working") < 10
    assert {path.name: path.read_text()[:3] for path in tmp_path.iterdir()} == {
        "t.csv": "c0,",
        "kept.csv": "old",
    }


def test_many_equal_rows_merge_across_ranges_of_hashes():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.integers(0, 6, (150_000, 4))).add_prefix("c"), rng.integers(0, 2, 150_000)
    weights = rng.integers(1, 4, len(y))
    context = build_context(prepare(X, y, weights), CutpointBinarizer(n_cuts=None), workers=Workers(2))
    labels = np.array(context.classes)[context.y]
    merged = sorted(zip(*context.codes.tolist(), labels.tolist(), context.count.tolist(), strict=True))
    grouped = X.assign(y=y, weight=weights).groupby([*X, "y"]).sum().reset_index()
    assert merged == list(grouped.itertuples(index=False, name=None))
