"""Stratified folds that do not depend on the order of the rows, and keep each subject's rows together."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, excerpt
from ladle.table import fingerprint, identifiers
from ladle.table.cells import spellings
from ladle.table.column import Column, LeftOut
from ladle.table.labels import Labels
from ladle.table.table import Table

# Cross-validation of a larger table is run on a sample of this many rows.
FOLDED_ROWS = 1_000_000


def group_codes(cells: Any) -> Array:
    """Each row's group, numbered in order of name. A row without one is a group of its own: -1."""
    codes, names = spellings(pd.Series(cells), "groups")
    return np.asarray(np.append(np.argsort(np.argsort(np.array(names, object))), -1)[codes])


def repeated_id(table: Table, n_folds: int) -> str | None:
    """The left-out column of ids or names whose repeats show that several rows belong to one subject."""
    subjects = {}
    for name, reason in table.left_out.items():
        is_name = reason == LeftOut.FREE_TEXT
        if not (is_name or reason == LeftOut.IDENTIFIER or identifiers.may_be_id(name)):
            continue
        cells = table[name]
        distinct, filled = cells.nunique(), cells.count()
        if is_name:  # a few namesakes prove nothing
            is_subject = 2 * distinct <= filled and (
                identifiers.names_a_contact(name) or identifiers.are_full_names(spellings(cells, name)[1])
            )
        else:
            is_subject = reason == LeftOut.IDENTIFIER or identifiers.is_id_by_name(name, distinct, filled)
        if is_subject and n_folds <= distinct < filled:
            subjects[name] = not identifiers.names_a_person(name), is_name, -distinct, name
    return min(subjects, key=subjects.__getitem__, default=None)


def sample_rows(table: Table, columns: Iterable[Column], labels: Labels, groups: Any, most: int) -> Array:
    """About ``most`` rows, the same in any order of the table, with each group whole."""
    hashes = fingerprint.labelled(fingerprint.row_hashes(table, columns), labels)
    if groups is not None:
        subjects = pd.Series(groups, copy=False)
        np.copyto(
            hashes,
            pd.util.hash_pandas_object(subjects, index=False).to_numpy(),
            where=subjects.notna().to_numpy(),
        )
    return np.flatnonzero(hashes < np.uint64(most * 2**64 // len(table)))


def make_folds(
    table: Table,
    columns: Iterable[Column],
    labels: Labels,
    n_folds: int,
    repeats: int,
    seed: int,
    groups: Array | None,
) -> list[Array]:
    """For each repeat, the fold in which each row is tested. Scarce classes give fewer folds."""
    from sklearn.model_selection import StratifiedKFold

    n_folds = min(n_folds, int(np.sort(np.bincount(labels.codes, minlength=2))[-2]))
    if n_folds < 2:
        raise LadleError(
            f"Cross-validation needs two classes of {excerpt(labels.name)} with two rows or more."
        )
    order = np.argsort(fingerprint.labelled(fingerprint.row_hashes(table, columns), labels), kind="stable")
    y = labels.codes[order]
    assignments = []
    for repeat in range(repeats):
        fold = np.empty(len(order), np.int32)
        if groups is None:
            with warnings.catch_warnings(
                action="ignore", category=UserWarning
            ):  # a class smaller than the folds
                splits = StratifiedKFold(n_folds, shuffle=True, random_state=(seed + repeat) % 2**32).split(
                    y, y
                )
                for number, (_, test) in enumerate(splits):
                    fold[order[test]] = number
        else:
            fold[order] = _deal_groups(groups[order], y, n_folds, np.random.default_rng([seed, repeat]))
        assignments.append(fold)
    return assignments


def _deal_groups(groups: Array, y: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Deal shuffled groups to folds in turn, sorted by their rarest class and then by size."""
    lone = groups < 0
    _, groups = np.unique(np.where(lone, groups.max() + lone.cumsum(), groups), return_inverse=True)
    sizes = np.bincount(groups)
    if len(sizes) < n_folds:
        raise LadleError(f"There are only {len(sizes)} groups for {n_folds} folds. Ask for fewer folds.")
    rarest = np.full(len(sizes), len(y))
    np.minimum.at(rarest, groups, np.argsort(np.argsort(np.bincount(y), kind="stable"))[y])
    turn = np.argsort(np.lexsort((rng.random(len(sizes)), np.log2(sizes).astype(int), rarest)))
    return np.asarray(turn[groups] % n_folds)
