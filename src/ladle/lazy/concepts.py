"""The formal concepts of a context (Ganter and Wille, 1997): its closed sets of objects and attributes."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.context.literals import pack, unpack
from ladle.errors import LadleError, check_number
from ladle.kernels.close_by_one import close_by_one


class Concept:
    """All the objects that share an ``intent``, and all the attributes common to that ``extent``.

    It unpacks as ``extent, intent``. The names are looked up only when asked for.
    """

    __slots__ = ("_at", "_batch")

    def __init__(self, batch: tuple[tuple[Array, Array], ...], at: int) -> None:
        self._batch, self._at = batch, at

    def _named(self, names: Array, sets: Array) -> tuple[Any, ...]:
        return tuple(names[unpack(sets[self._at], len(names))])

    @property
    def extent(self) -> tuple[Any, ...]:
        return self._named(*self._batch[0])

    @property
    def intent(self) -> tuple[Any, ...]:
        return self._named(*self._batch[1])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter((self.extent, self.intent))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Concept) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"Concept(extent={self.extent!r}, intent={self.intent!r})"


def concepts(context: Any, *, max_intent: int | None = None, min_support: int = 0) -> Iterator[Concept]:
    """Iterate over the concepts of a cross table, the top one first. They are found as they are asked for.

    Parameters
    ----------
    context : DataFrame or array of booleans
        Objects down and attributes across, as ``read_context`` returns.
    max_intent : int or None
        The most attributes in a concept.
    min_support : int
        The fewest objects.

    Returns
    -------
    iterator of Concept
        Each has its objects as ``extent``, and the attributes that they share as ``intent``.

    Examples
    --------
    >>> list(concepts([[True, False], [True, True]]))
    [Concept(extent=(0, 1), intent=(0,)), Concept(extent=(1,), intent=(0, 1))]
    """
    check_number("max_intent", max_intent, 0, whole=True, optional=True)
    check_number("min_support", min_support, 0, whole=True)
    is_table = np.ndim(context) == 2
    frame = pd.DataFrame(context, columns=getattr(context, "columns", None)) if is_table else None
    if frame is None or not frame.isin([0, 1]).all(axis=None):
        advice = "CutpointBinarizer makes one from raw columns."
        raise LadleError(f"A context is a table of True and False. {advice}")
    most = frame.shape[1] if max_intent is None else min(max_intent, frame.shape[1])
    crosses, names = frame.to_numpy(bool), (frame.index.to_numpy(object), frame.columns.to_numpy(object))
    everyone, least = pack(np.ones(len(frame), bool)), int(min(min_support, len(frame) + 1))
    found = closed_sets(pack(crosses.T), everyone, int(most), least)
    batches = (tuple(zip(names, sets, strict=True)) for sets in found)
    return chain.from_iterable(map(Concept, repeat(batch), range(len(batch[0][1]))) for batch in batches)


def closed_sets(
    columns: Array, everyone: Array, max_intent: int, min_support: int
) -> Iterator[tuple[Array, Array]]:
    """Batches of the extents and intents, as bits, of the context whose attributes have these bit ``columns``."""
    common, n_objects = (columns == everyone).all(axis=1), int(np.bitwise_count(everyone).sum())
    if common.sum() > max_intent or n_objects < min_support:
        return
    path = np.tile(np.append(everyone, pack(common)), (min(max_intent, len(columns), n_objects) + 2, 1))
    found, count, resume, depth = path[:1].copy(), 1, np.zeros(len(path), np.int64), 0
    while True:
        yield found[:count, : len(everyone)], found[:count, len(everyone) :]
        if depth < 0:
            return
        found = np.empty((min(4096, 1 + 2**19 // (1 + path.shape[1])), path.shape[1]), np.uint64)
        count, depth = close_by_one(columns, path, resume, depth, max_intent, min_support, found)
