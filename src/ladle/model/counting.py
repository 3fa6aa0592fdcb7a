"""Counting a model's training rows: for each rule, each label and each band of scores."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.errors import Note, setting
from ladle.model.data import Model, ModelData
from ladle.outcomes.bands import banded, tally
from ladle.outcomes.outcome import Target
from ladle.rules.evaluator import blocks
from ladle.rules.rule import Level

# Some rows: each rule's level, in shape (rules, rows); the rows' outcomes; and how many rows each stands for.
Block = tuple[Array, Array, Array]


def block_size(model: ModelData) -> int:
    return 2**22 // (len(model.rules) + 40) + 1


def blocks_of(model: ModelData, X: Any, y: Any, count: Array | None = None) -> Iterator[Block]:
    values, n_rows = model.read(X)
    actual, count = model.target_of(X, y).actual, np.ones(n_rows) if count is None else count
    for rows, block in blocks(values, n_rows, block_size(model)):
        yield model.evaluator.matrix(block, rows.stop - rows.start, np.uint8).T, actual[rows], count[rows]


def band_keys(model: ModelData, score: Array) -> Array:
    """What rows are banded by: the printed score or, where there are several, the index of the predicted class."""
    return np.asarray(
        model.link.printed(score)[0] if model.has_one_score else model.link.predict(score), float
    )


def _sums(per_rule: Array, per_row: Array) -> Array:
    """``per_rule @ per_row``, without BLAS, whose last bits differ between processors."""
    return np.asarray(np.einsum("ri,i->r", per_rule, per_row))


def counted(model: Model, parts: Iterable[Block]) -> Model:
    """The model with the counts of these rows."""
    outcome, link = model.outcome, model.link
    labels = np.array([outcome.labels.index(rule.label) for rule in model.rules], int)
    has_slope = np.array([rule.slope is not None for rule in model.rules], bool)
    rows, exposed, totals, level_sums, level_squares = np.zeros((5, len(labels)))
    label_rows, uncovered, tallies = np.zeros(len(outcome.labels)), 0.0, []
    for levels, actual, count in parts:
        counting = np.array([*model.sums.counting(levels)], bool).reshape(levels.shape)
        steps = levels[has_slope].astype(float)
        level_sums[has_slope] += _sums(steps, count)
        level_squares[has_slope] += _sums(steps**2, count)
        rows += _sums(counting, count)
        if (sizes := outcome.exposure(actual)) is not None:
            exposed += _sums(counting, count * sizes)
        for k in set(labels.tolist()):
            totals[labels == k] += _sums(counting[labels == k], count * outcome.amounts(actual, k))
        label_rows += np.bincount(Target(outcome, actual).codes, count, len(label_rows))
        uncovered += count[~counting.any(axis=0)].sum()
        score = model.sums.score(levels, len(count))
        tested = outcome.tested(actual, link.predict(score), link.chances(score))
        tallies.append(tally(band_keys(model, score), count, tested.observed, tested.expected))
    totals *= np.divide(rows, exposed, out=np.ones(len(rows)), where=exposed > 0)
    rules = [*map(outcome.counted, model.rules, rows.tolist(), totals.tolist())]
    for at in np.flatnonzero(has_slope):
        mean, mean_square = (float(own[at] / (label_rows.sum() or 1)) for own in (level_sums, level_squares))
        deviation = max(mean_square - mean**2, 0) ** 0.5
        rules[at] = replace(rules[at], level=Level(round(mean, 2), round(deviation, 2)))
    return replace(
        model,
        rules=tuple(rules),
        label_rows=tuple(map(round, label_rows.tolist())),
        uncovered_rows=round(uncovered),
        bands=tuple(map(outcome.stored_band, banded(tallies))),
    )


def with_bands(model: Model, X: Any, y: Any) -> Model:
    """The model with the bands of scores in these rows, and its other counts as they were."""
    return replace(model, bands=counted(model, blocks_of(model, X, y)).bands)


def with_answer_note(model: Model) -> Model:
    """The model with a note, if it flags all of its training rows or none."""
    if model.positive is None:
        return model
    # With a cut, only the ends of a band matter. Otherwise a class could lie anywhere within one.
    spans = (
        band[:2] if model.link.scale else range(int(band.low), int(band.high) + 1) for band in model.bands
    )
    keys = np.array([*chain.from_iterable(spans)], float)
    flags = (model.link.predict(keys[None]) if model.has_one_score else keys) == model.positive
    if len(set(flags.tolist())) != 1:
        return model
    who, how_many = ("everybody", "every") if flags[0] else ("nobody", "no")
    text = f"This model flags {who}: {how_many} training row is predicted {model.link.say(model.positive)}."
    if model.rules and model.cut is None:
        remedies = f"{setting('min_sensitivity')} and {setting('class_weight')}"
        text += f" Its probabilities may still rank rows; see {remedies}."
    return model.with_history(notes=(*model.history.notes, Note("one answer", text)))
