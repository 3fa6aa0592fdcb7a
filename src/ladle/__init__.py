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
    from ladle.lad.ensemble import BalancedEnsembleClassifier as BalancedEnsembleClassifier
    from ladle.lad.enumerated import EnumeratedPatterns as EnumeratedPatterns
    from ladle.lad.maximum import MaximumPatterns as MaximumPatterns
    from ladle.lad.pareto import ParetoPatterns as ParetoPatterns
    from ladle.lad.residual import ResidualPatterns as ResidualPatterns
    from ladle.lad.selection import CoverSelection as CoverSelection
    from ladle.lad.selection import InformativeSelection as InformativeSelection
    from ladle.lad.sequential import SequentialPatterns as SequentialPatterns
    from ladle.lad.support import SupportSetSelector as SupportSetSelector
    from ladle.lazy.classifier import LazyRuleClassifier as LazyRuleClassifier
    from ladle.lazy.concepts import concepts as concepts
    from ladle.publish.report import write_report as write_report
    from ladle.reducts.selector import ReductSelector as ReductSelector
    from ladle.rules.conditions import Condition as Condition
    from ladle.rules.model import RuleModel as RuleModel
    from ladle.rules.rule import Rule as Rule
    from ladle.rules.store import load as load
    from ladle.table.files.contexts import read_context as read_context
    from ladle.table.fragments.tu import read_graphs as read_graphs
    from ladle.table.read import read_table as read_table

__version__ = "0.1.0"

_HOMES = {
    "assess.evaluate": ["evaluate"],
    "context.binarizer": ["CutpointBinarizer"],
    "errors": ["LadleError", "LadleWarning"],
    "lad.classifier": ["LADClassifier"],
    "lad.ensemble": ["BalancedEnsembleClassifier"],
    "lad.enumerated": ["EnumeratedPatterns"],
    "lad.maximum": ["MaximumPatterns"],
    "lad.pareto": ["ParetoPatterns"],
    "lad.residual": ["ResidualPatterns"],
    "lad.selection": ["CoverSelection", "InformativeSelection"],
    "lad.sequential": ["SequentialPatterns"],
    "lad.support": ["SupportSetSelector"],
    "lazy.classifier": ["LazyRuleClassifier"],
    "lazy.concepts": ["concepts"],
    "publish.report": ["write_report"],
    "reducts.selector": ["ReductSelector"],
    "rules.conditions": ["Condition"],
    "rules.model": ["RuleModel"],
    "rules.rule": ["Rule"],
    "rules.store": ["load"],
    "table.files.contexts": ["read_context"],
    "table.fragments.tu": ["read_graphs"],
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
