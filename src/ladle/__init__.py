"""Ladle: Logical Analysis of Data, Lazy and Eager.

Names are imported on first use, so that loading a model and predicting needs neither Numba nor
scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ladle.assess.evaluate import evaluate as evaluate
    from ladle.context.binarizer import CutpointBinarizer as CutpointBinarizer
    from ladle.errors import LadleError as LadleError
    from ladle.errors import LadleWarning as LadleWarning
    from ladle.lad.classifier import LADClassifier as LADClassifier
    from ladle.lad.residual import ResidualPatterns as ResidualPatterns
    from ladle.rules.conditions import Condition as Condition
    from ladle.rules.model import RuleModel as RuleModel
    from ladle.rules.rule import Rule as Rule
    from ladle.rules.store import load as load
    from ladle.table.read import read_table as read_table

__version__ = "0.1.0"

_HOMES = {
    "assess.evaluate": ["evaluate"],
    "context.binarizer": ["CutpointBinarizer"],
    "errors": ["LadleError", "LadleWarning"],
    "lad.classifier": ["LADClassifier"],
    "lad.residual": ["ResidualPatterns"],
    "rules.conditions": ["Condition"],
    "rules.model": ["RuleModel"],
    "rules.rule": ["Rule"],
    "rules.store": ["load"],
    "table.read": ["read_table"],
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'ladle' has no attribute {name!r}")
    return getattr(import_module(f"ladle.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
