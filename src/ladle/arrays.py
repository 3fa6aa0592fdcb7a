"""The array type that annotations share; docstrings give shapes and dtypes."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def read_only(array: Array) -> Array:
    """A view for a kernel. pandas hands out both writable arrays and others, and each sort would compile apart."""
    view = array.view()
    view.flags.writeable = False
    return view
