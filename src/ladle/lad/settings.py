"""An estimator's parameters as JSON, for the model file, and back."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import ladle
from ladle.errors import LadleError, excerpt

# They cannot change the model.
_UNRECORDED = ("n_jobs", "verbose")


def record(estimator: Any) -> dict[str, Any]:
    """The parameters by name. Defaults are recorded too, since a later Ladle may have others."""
    return {
        name: _plain(value)
        for name, value in estimator.get_params(deep=False).items()
        if name not in _UNRECORDED
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):  # as pairs, since JSON would turn the keys into text
        return {"pairs": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | set | np.ndarray):
        return [_plain(item) for item in (sorted(value) if isinstance(value, set) else value)]
    if isinstance(value, ladle.Rule):
        return str(value)
    name = type(value).__name__
    if name in ladle.__all__ and type(value) is getattr(ladle, name):
        return {"class": name, "settings": record(value)}
    return {"class": name}


def restore(settings: Mapping[str, Any], name: str = "LADClassifier") -> Any:
    """A new estimator with recorded parameters. Only Ladle's own estimators are ever built."""
    try:
        maker = getattr(ladle, name)
        if not hasattr(maker, "get_params"):
            raise TypeError(name)
        return maker(**{key: _restored(value) for key, value in settings.items()})
    except (AttributeError, KeyError, TypeError) as error:
        raise LadleError(f"The model's settings cannot be rebuilt, at {excerpt(error)}.") from error


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return [_restored(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {pair[0]: _restored(pair[-1]) for pair in value["pairs"] if pair}
    if "settings" not in value:
        raise LadleError(
            f"The model was fitted with a {excerpt(value['class'])}, which its file cannot hold. "
            "Pass the estimator itself."
        )
    return restore(value["settings"], value["class"])
