"""The array type that annotations share, whose shapes and dtypes are given in docstrings, and some helpers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def read_only(array: Array) -> Array:
    """A view for a kernel. pandas hands out both writable arrays and others, and each sort would compile apart."""
    view = array.view()
    view.flags.writeable = False
    return view


def in_order(values: Array, with_places: bool) -> tuple[Array, Array]:
    """The values sorted, with NaN last, and where each was. The places cost more, so are empty unless asked for."""
    order = np.argsort(values) if with_places else np.zeros(0, int)
    return values[order] if with_places else np.sort(values), order


def all_whole(values: Array) -> bool:
    """Whether no value has a fraction. The first few values settle it for most measurements."""
    return not any((part > np.floor(part)).any() for part in (values[:64], values[64:]))
