"""An estimator's parameters as JSON, for the model file, and back."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ladle.errors import SettingError, excerpt
from ladle.estimators.stages import STAGES
from ladle.rules.rule import Rule

# Parameters that cannot change the model.
_UNRECORDED = ("n_jobs", "verbose")


def _classes() -> dict[str, type]:
    """The only classes that a file's settings can instantiate."""
    classes = (type(stage()) for _, names in STAGES.values() for stage in names.values())
    return {own.__name__: own for own in classes}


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
    if isinstance(value, Rule):
        return str(value)
    name = type(value).__name__
    if type(value) is _classes().get(name):
        return {"class": name, "settings": record(value)}
    return {"class": name}


def restore(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that ``record`` was given."""
    try:
        return {key: _restored(value) for key, value in settings.items()}
    except (AttributeError, KeyError, TypeError) as error:
        raise SettingError(f"The model's settings cannot be rebuilt, at {excerpt(error)}.") from error


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return [_restored(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {pair[0]: _restored(pair[-1]) for pair in value["pairs"] if pair}
    if "settings" not in value:
        raise SettingError(
            f"The model was fitted with a {excerpt(value['class'])}, which its file cannot hold. "
            "Pass the estimator itself."
        )
    return _classes()[value["class"]](**restore(value["settings"]))
