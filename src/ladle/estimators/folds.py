"""Stratified folds that do not depend on the order of the rows, and keep each person's rows together."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, check_cv

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt, require, setting
from ladle.outcomes.outcome import Target
from ladle.table.cells import refuse_cell, spell
from ladle.table.kinds import typed
from ladle.table.table import Table, as_table

# The most rows that are cross-validated. A larger table is sampled down to about this size.
FOLDED_ROWS = 1_000_000
# A table of counts is divided into at most about this many rows.
DIVIDED_ROWS = 20_000

# The rows to train on, and those to test on.
Split = tuple[Array, Array]


def sample_rows(table: Table, target: Target, most: int) -> Array:
    """About ``most`` rows, the same in any order of the table, with each person whole."""
    if table.person is not None:
        return np.flatnonzero(table.person < (table.person.max() + 1) * (most / len(table)))
    hashes = target.row_hashes(table)
    return np.flatnonzero(hashes < np.uint64(most * 2**64 // len(table)))


def divided(weights: Array) -> tuple[Array, Array]:
    """Rows with whole weights, each divided into parts that may fall in different folds: the rows and their weights.

    Holding out a whole cell of a table of counts would test each model on just what it had never seen.
    """
    parts = np.minimum(weights, max(DIVIDED_ROWS // len(weights), 1)).astype(int)
    rows = np.arange(len(weights)).repeat(parts)
    place = np.arange(len(rows)) - (parts.cumsum() - parts)[rows]
    return rows, (weights[rows] + place) // parts[rows]


def make_folds(table: Table, target: Target, n_folds: int, repeats: int, seed: int) -> list[Split]:
    """The folds of each repeat in turn. Scarce classes give fewer folds."""
    strata = target.strata
    second_largest = np.sort(np.bincount(target.codes, minlength=len(target.outcome.labels)))[-2:][0]
    n_folds = min(n_folds, int(second_largest), int(np.bincount(strata).max()))
    name = excerpt(target.outcome.name)
    require(n_folds >= 2, f"Cross-validation needs two classes of {name} with two rows or more.")
    splits = []
    for repeat in range(repeats):
        if table.person is None:
            fold = _deal_rows(target.row_hashes(table), strata, n_folds, (seed + repeat) % 2**32)
        else:
            fold = _deal_people(table.person, strata, n_folds, np.random.default_rng([seed, repeat]))
        splits += [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in range(n_folds)]
    return splits


def _deal_rows(hashes: Array, y: Array, n_folds: int, seed: int) -> Array:
    """Each row's fold, from scikit-learn's stratified folds of the rows in order of their hashes."""
    order, fold = np.argsort(hashes, kind="stable"), np.empty(len(y), np.int32)
    splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    # scikit-learn warns of a class with fewer rows than folds.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for at, (_, test) in enumerate(splitter.split(order, y[order])):
            fold[order[test]] = at
    return fold


def _rarest_classes(people: Array, y: Array) -> Array:
    """For each person, the rank by size of the smallest class among their rows."""
    rarest = np.full(people.max() + 1, len(y))
    np.minimum.at(rarest, people, np.argsort(np.argsort(np.bincount(y), kind="stable"))[y])
    return rarest


def _deal_people(people: Array, y: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Deal shuffled people to folds in turn, sorted by their rarest class and then by their number of rows."""
    sizes = np.bincount(people)
    if len(sizes) < n_folds:
        raise LadleError(f"There are only {len(sizes)} groups for {n_folds} folds. Ask for fewer folds.")
    order = np.lexsort((rng.random(len(sizes)), np.log2(sizes).astype(int), _rarest_classes(people, y)))
    return np.asarray(np.argsort(order)[people] % n_folds)


def ordered_folds(table: Table, order: Any, n_folds: int) -> list[Split]:
    """Forward-chaining splits: each period but the first is tested, after training on all earlier periods."""
    periods, names = periods_of(table, order, n_folds + 1)
    return [(np.flatnonzero(periods < at), np.flatnonzero(periods == at)) for at in range(1, len(names))]


def periods_of(table: Table, order: Any, most: int) -> tuple[Array, list[str]]:
    """Each row's period, among at most so many of about equal size, and each period's first and last value as text.

    ``order`` is the name of a column of numbers or dates, or an array of them.
    """
    name = table.index.require(order, "to order by") if isinstance(order, str) else "order"
    cells = table[name] if isinstance(order, str) else pd.Series(np.asarray(order))
    kinds = {name: "ordinal"} if getattr(cells.dtype, "ordered", False) else None
    column = typed(as_table(cells.to_frame(name)), kinds).columns[name]
    if column.kind == "category":  # a few months, such as Mar-2018, are categories to the rules
        with suppress(LadleError):
            dated = typed(as_table(cells.to_frame(name)), {name: "date"}).columns[name]
            dated.read(cells)
            column = dated
    is_sortable = column.kind in ("number", "date", "ordinal") or cells.dtype.kind in "iuf"
    if len(cells) != len(table) or not is_sortable:
        raise LadleError(f"Column {excerpt(name)} must hold a number or a date for each row, to order by.")
    column = column if column.kind in ("date", "ordinal") else replace(column, kind="number")
    if column.gaps(values := column.read(cells)).any():
        refuse_cell(cells, name, column.gaps(values), "is a gap, and every row needs its place in the order.")
    edges = np.unique(np.quantile(values, np.arange(most) / most, method="higher"))
    periods = edges.searchsorted(values, "right") - 1
    require(len(edges) > 1, f"Column {excerpt(name)} has too few distinct values to order by.")
    ends = pd.Series(values).groupby(periods).agg(["idxmin", "idxmax"]).to_numpy()
    texts = ([spell(cells.iloc[row]).removesuffix(" 00:00:00") for row in pair] for pair in ends)
    return periods, [" to ".join(dict.fromkeys(pair)) for pair in texts]


def splitter_folds(cv: Any, table: Table, target: Target) -> list[Split]:
    """The splits of a scikit-learn splitter or of a list, with no person on both sides.

    A splitter that would separate a person's rows is given one row for each person, in order of first appearance.
    Fixed splits lose the training rows of the people whom they test.
    """
    people, y = table.person, target.strata
    try:
        splitter = check_cv(cv)
        # Many splitters warn that they ignore groups.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            rows = np.arange(len(y))
            splits = [(rows[train], rows[test]) for train, test in splitter.split(y, y, people)]
        if people is None or not any(np.isin(people[test], people[train]).any() for train, test in splits):
            return splits
        if splitter is not cv or isinstance(cv, PredefinedSplit):
            return [(train[~np.isin(people[train], people[test])], test) for train, test in splits]
        order = np.argsort(np.unique(people, return_index=True)[1])
        parts = splitter.split(order, _rarest_classes(people, y)[order])
        return [(rows[np.isin(people, order[a])], rows[np.isin(people, order[b])]) for a, b in parts]
    except (ValueError, IndexError, TypeError) as error:
        wanted = "a number of folds, or a splitter that suits these rows"
        raise LadleError(f"{setting('cv')} must be {wanted}. {error}") from error
