"""The array type that annotations share; docstrings give shapes and dtypes."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
