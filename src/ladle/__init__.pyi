from .assess.evaluate import evaluate as evaluate
from .ensemble.residual import ResidualPatterns as ResidualPatterns
from .errors import LadleError as LadleError
from .errors import LadleWarning as LadleWarning
from .estimators.balanced import BalancedEnsembleClassifier as BalancedEnsembleClassifier
from .estimators.classifier import LADClassifier as LADClassifier
from .estimators.lazy import LazyRuleClassifier as LazyRuleClassifier
from .estimators.reduct import ReductSelector as ReductSelector
from .estimators.transformers import CutpointBinarizer as CutpointBinarizer
from .estimators.transformers import SupportSetSelector as SupportSetSelector
from .files.contexts import read_context as read_context
from .files.graphs import read_graphs as read_graphs
from .files.read import read_table as read_table
from .lad.enumerated import EnumeratedPatterns as EnumeratedPatterns
from .lad.maximum import MaximumPatterns as MaximumPatterns
from .lad.pareto import ParetoPatterns as ParetoPatterns
from .lad.selection import CoverSelection as CoverSelection
from .lad.selection import InformativeSelection as InformativeSelection
from .lad.sequential import SequentialPatterns as SequentialPatterns
from .lazy.concepts import concepts as concepts
from .model.conditions import Condition as Condition
from .model.model import RuleModel as RuleModel
from .model.model import load as load
from .model.rule import Rule as Rule
from .report.report import write_report as write_report

__version__: str
