"""Ladle beside its peers, on the same folds: AUC, accuracy, model size and fit time.

Five stratified folds for each seed. A table's figure is its mean over folds, and a learner's the mean
over tables. Fit time is CPU time on one thread, preparation included, and the median over tables.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks import tables
from benchmarks.learners import LEARNERS
from benchmarks.timing import show


def run_folds(learner, X, y, seed):
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        model, rows, labels = learner.make(), X.iloc[train], y[train]
        started = time.process_time()
        model.fit(rows, labels)
        seconds = time.process_time() - started
        chances, predicted = model.predict_proba(X.iloc[test]), model.predict(X.iloc[test])
        present = np.unique(y[test])
        rules, conditions = learner.size(model) if learner.size else (np.nan, np.nan)
        yield {
            "AUC": np.mean([roc_auc_score(y[test] == k, chances[:, k]) for k in present]),
            "accuracy": np.mean(predicted == y[test]),
            "balanced": np.mean([np.mean(predicted[y[test] == k] == k) for k in present]),
            "rules": rules,
            "conditions": conditions,
            "fit_s": seconds,
        }


def measure(folder, names, learners, seeds):
    results = []
    for number, name in enumerate(names):
        X, labels = tables.load(folder, name)
        classes, y = np.unique(labels, return_inverse=True)
        for title in learners:
            learner = LEARNERS[title]
            if len(classes) > 2 and learner.two_classes_only:
                continue
            if not number:
                learner.make().fit(X, y)  # compile and import before the clock runs
            group = "two classes" if len(classes) == 2 else "more classes"
            for seed in seeds:
                about = {"group": group, "table": name, "learner": title, "seed": seed}
                results += [about | figures for figures in run_folds(learner, X, y, seed)]
    return pd.DataFrame(results)


def summarize(results):
    """One row for each learner. ``se`` is the standard error, over seeds, of its gap to the forest."""
    per_table = results.groupby(["learner", "table"], sort=False).mean(numeric_only=True).drop(columns="seed")
    summary = per_table.groupby("learner", sort=False).mean()
    summary["fit_s"] = per_table["fit_s"].groupby("learner").median()
    if "LightGBM" in summary.index:
        summary["fit / LightGBM"] = (summary["fit_s"] / summary.loc["LightGBM", "fit_s"]).map("{:.2f}".format)
    if "forest" in summary.index:
        for figure in ("AUC", "accuracy"):
            by_seed = results.pivot_table(figure, "seed", "learner")
            summary[f"{figure} se"] = by_seed.sub(by_seed["forest"], axis=0).sem().map("{:.4f}".format)
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of CSV files")
    parser.add_argument(
        "--tables", nargs="+", help="default: the 23 standard tables if present, else every file"
    )
    parser.add_argument(
        "--learners", nargs="+", choices=[*LEARNERS, "all"], default=["Ladle", "forest", "LightGBM"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5], help="develop on 0 only")
    parser.add_argument("--save", type=Path, help="write every fold's figures to this CSV file")
    parser.add_argument("--plot", type=Path, help="draw AUC against model size in this file")
    arguments = parser.parse_args()
    learners = list(LEARNERS) if "all" in arguments.learners else arguments.learners

    present = sorted(path.name.split(".")[0] for path in arguments.folder.glob("*.csv*"))
    standard = tables.TWO_CLASSES + tables.MORE_CLASSES
    names = arguments.tables or (standard if set(standard) <= set(present) else present)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        results = measure(arguments.folder, names, learners, arguments.seeds)
    if arguments.save:
        results.to_csv(arguments.save, index=False)
    report(results, arguments.plot)


def report(results, plot_path):
    for group, rows in results.groupby("group", sort=False):
        figure, summary = "AUC" if group == "two classes" else "accuracy", summarize(rows)
        for title, table in {
            group: summary,
            f"{group}: {figure} by table": rows.pivot_table(figure, "table", "learner", sort=False),
        }.items():
            show(title, [table.index.name, *table], table.astype(object).fillna("").itertuples())
        if plot_path and group == "two classes":
            plot(summary, plot_path)


def plot(summary, path):
    """Learners without a size are level lines, and Ladle under several ``max_rules`` is a curve."""
    figure = Figure((7, 4.2), layout="constrained")
    ax = figure.subplots()
    ours = summary[summary.index.str.startswith("Ladle")].sort_values("conditions")
    ax.plot(ours.conditions, ours.AUC, ".-", color="#005c91")
    for name, row in summary.iterrows():
        if np.isnan(row.conditions):
            ax.axhline(row.AUC, color="#999", linestyle=":", linewidth=1)
            ax.text(1.01, row.AUC, name, transform=ax.get_yaxis_transform(), va="center", color="#555")
        elif "-" not in name:
            colour = "#005c91" if name == "Ladle" else "#b35900"
            ax.plot(row.conditions, row.AUC, "o", color=colour, markersize=8)
            ax.annotate(
                name,
                (row.conditions, row.AUC),
                xytext=(0, -15),
                textcoords="offset points",
                ha="center",
                color=colour,
            )
    ax.set(xscale="log", xlabel="conditions in the model", ylabel="mean AUC")
    ax.set_xticks([5, 10, 25, 50, 100], [5, 10, 25, 50, 100])
    ax.margins(0.08)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
