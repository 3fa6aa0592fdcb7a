"""The stages of one fit, from names to objects, and the order in which they run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ladle.boosting.residual import ResidualPatterns
from ladle.context.binarizer import METHODS
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.errors import Note, SettingError, check_choice, excerpt, setting, warn
from ladle.estimators.base import TableEstimator
from ladle.estimators.transformers import CutpointBinarizer, SupportSetSelector
from ladle.lad.enumerated import EnumeratedPatterns
from ladle.lad.generator import PatternGenerator
from ladle.lad.maximum import MaximumPatterns
from ladle.lad.pareto import ParetoPatterns
from ladle.lad.selection import CoverSelection, InformativeSelection, Selection, best_first, presentable
from ladle.lad.sequential import SequentialPatterns
from ladle.lad.votes import VOTES
from ladle.model.votes import Vote
from ladle.table.column import LeftOut
from ladle.table.kinds import checked_kinds
from ladle.training import Training


def _reduct() -> Any:
    from ladle.estimators.reduct import ReductSelector  # slow to import, and few fits need it

    return ReductSelector()


# For each stage: an attribute that its objects have, and what each name stands for.
STAGES: dict[str, tuple[str, Mapping[str, Callable[[], Any]]]] = {
    "columns": ("get_support", {"reduct": _reduct}),
    "binarizer": ("encode", {method: partial(CutpointBinarizer, method) for method in METHODS}),
    "support": ("choose", {m: partial(SupportSetSelector, m) for m in ("greedy", "exact", "importance")}),
    "patterns": (
        "binarizer_defaults",
        {
            "residual": ResidualPatterns,
            "maximum": MaximumPatterns,
            "pareto": ParetoPatterns,
            "enumerated": EnumeratedPatterns,
            "sequential": SequentialPatterns,
        },
    ),
    "select": ("select", {"informative": InformativeSelection, "cover": CoverSelection}),
}


def stage_named(estimator: Any, stage: str) -> Any:
    """The object that one of an estimator's stage parameters stands for, or None."""
    value = getattr(estimator, stage)
    if stage not in STAGES:
        return value
    if stage == "binarizer" and (value is None or (isinstance(value, str) and value in METHODS)):
        return CutpointBinarizer(value or "quantile", **stage_named(estimator, "patterns").binarizer_defaults)
    if stage == "select" and isinstance(value, str) and value == "auto":
        # A list's later rules are only meant for the rows that its earlier ones leave.
        is_ordered = getattr(stage_named(estimator, "patterns"), "is_ordered", False)
        is_list = estimator.vote == "first" and is_ordered
        return None if estimator.vote == "fitted" or is_list else InformativeSelection()
    attribute, names = STAGES[stage]
    if isinstance(value, str) and value in names:
        return names[value]()
    if (value is None and stage != "patterns") or (hasattr(value, attribute) and not isinstance(value, type)):
        return value
    raise SettingError(
        f"{setting(stage)} must be one of {', '.join(map(repr, names))}, or such an object; got {excerpt(value)}."
    )


def _check_stage(name: str, stage: Any, is_object: bool) -> None:
    """Refuse junk, and warn of each setting that was changed to no effect."""
    if not hasattr(stage, "unused"):
        return
    stage.check()
    checked_kinds(getattr(stage, "kinds", None))
    for own in (own for own, is_unused in stage.unused().items() if is_unused and is_object):
        if not np.array_equal(getattr(stage, own), getattr(type(stage), own)):
            text = f"{setting(f'{name}__{own}')} has no effect with the other settings, and is ignored."
            warn(Note("setting", text))


@dataclass(frozen=True)
class Stages:
    """Without a ``generator``, the ``default`` learner finds the rules itself."""

    columns: Any = None
    binarizer: CutpointBinarizer = field(
        default_factory=partial(CutpointBinarizer, **ResidualPatterns.binarizer_defaults)
    )
    support: SupportSetSelector | None = None
    select: Selection | None = None
    generator: PatternGenerator | None = None
    default: ResidualPatterns = field(default_factory=ResidualPatterns)
    vote: Vote = "fitted"
    slopes: bool = True

    @property
    def has_free_cuts(self) -> bool:
        """Whether the default learner alone decides where columns are cut."""
        return self.binarizer.has_free_cuts and not (self.support or self.select or self.generator)

    @property
    def has_slopes(self) -> bool:
        return bool(self.slopes) and self.has_free_cuts

    @classmethod
    def of(cls, estimator: Any) -> "Stages":
        check_choice("vote", estimator.vote, VOTES)
        stages = {stage: stage_named(estimator, stage) for stage in STAGES}
        for name, stage in stages.items():
            _check_stage(name, stage, is_object=not isinstance(getattr(estimator, name), str))
        patterns = stages.pop("patterns")
        stages["generator" if hasattr(patterns, "generate") else "default"] = patterns
        needs_fitted = {
            setting("patterns", "residual"): "default" in stages,
            setting("monotone"): bool(estimator.monotone),
            setting("min_sensitivity"): estimator.min_sensitivity is not None,
        }
        for name, used in needs_fitted.items():
            if estimator.vote != "fitted" and used:
                fitted, asked = setting("vote", "fitted"), setting("vote", estimator.vote)
                raise SettingError(f"{name} needs {fitted}, and cannot be used with {asked}.")
        if estimator.monotone and stages["binarizer"].ranks == "equality":
            raise SettingError(f"{setting('monotone')} needs {setting('binarizer__ranks', 'threshold')}.")
        return cls(**stages, vote=estimator.vote, slopes=estimator.slopes)

    def select_columns(self, training: Training, keep: set[str]) -> Training:
        table = training.table.select(column.name for column in training.table.usable)
        if self.columns is None or not table.names:
            return training
        selector = clone(self.columns)
        weighted = training.weights is not None and has_fit_parameter(selector, "sample_weight")
        selector.fit(
            table if isinstance(selector, TableEstimator) else table.to_frame(),
            training.outcome.as_y(training.target.actual),
            **({"sample_weight": training.weights} if weighted else {}),
        )
        dropped = set(np.array(table.names, object)[~selector.get_support()]) - keep
        return replace(training, table=training.table.without(dropped, LeftOut.NOT_SELECTED))

    def choose(self, context: Context, config: FitConfig) -> Callable[[], FittedRules]:
        """Choose the rules, and return the function that gives them their points."""
        if self.support is not None:
            context = self.support.choose(context, config)[0]
        if self.generator is not None:
            generated = self.generator.generate(context, config) if context.features else []
            pool = presentable(context, config, generated)
        elif self.select is not None:
            found = self.default.choose(context, config).fit()
            context = found.context
            pool = context.patterns(found.rules, found.conjunctions)[len(context.given) :]
        else:
            return self.default.choose(context, config, self.has_free_cuts, self.has_slopes).fit
        pool = pool if self.select is None else self.select.select(context, pool)
        if self.vote == "first" and self.generator is not None and not self.generator.is_ordered:
            pool = best_first(context, pool)
        return partial(VOTES[self.vote], context, config, pool)
