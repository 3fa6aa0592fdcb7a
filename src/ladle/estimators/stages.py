"""The stages of one fit, from names to objects, and the order in which they run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ladle.boosting.residual import ResidualPatterns
from ladle.context.binarizer import METHODS
from ladle.context.config import FitConfig, FittedRules
from ladle.context.context import Context
from ladle.errors import Note, SettingError, check_choice, excerpt, warn
from ladle.estimators.base import TableEstimator
from ladle.estimators.reduct import ReductSelector
from ladle.estimators.transformers import CutpointBinarizer, SupportSetSelector
from ladle.lad.enumerated import EnumeratedPatterns
from ladle.lad.generator import PatternGenerator
from ladle.lad.maximum import MaximumPatterns
from ladle.lad.pareto import ParetoPatterns
from ladle.lad.selection import CoverSelection, InformativeSelection, Selection, best_first, presentable
from ladle.lad.sequential import SequentialPatterns
from ladle.lad.votes import VOTES
from ladle.model.links import Link
from ladle.model.votes import Vote, link_type
from ladle.outcomes.training import Training
from ladle.table.column import LeftOut
from ladle.table.kinds import checked_kinds
from ladle.table.labels import Task

# For each stage: an attribute that its objects have, and what each name stands for.
STAGES: dict[str, tuple[str, Mapping[str, Callable[[], Any]]]] = {
    "columns": ("get_support", {"reduct": ReductSelector}),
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


def _link(estimator: Any) -> type[Link]:
    check_choice("vote", estimator.vote, VOTES)
    return link_type(estimator.vote, 2)


def stage_named(estimator: Any, stage: str) -> Any:
    """The object that one of an estimator's stage parameters stands for, or None."""
    value = getattr(estimator, stage)
    if stage not in STAGES:
        return value
    if stage == "binarizer" and (value is None or (isinstance(value, str) and value in METHODS)):
        return CutpointBinarizer(value or "quantile", **stage_named(estimator, "patterns").binarizer_defaults)
    if stage == "select" and isinstance(value, str) and value == "auto":
        # A list's later rules are only meant for the rows that its earlier ones leave.
        is_list = _link(estimator).first_only and getattr(
            stage_named(estimator, "patterns"), "is_ordered", False
        )
        return None if _link(estimator).is_logistic or is_list else InformativeSelection()
    attribute, names = STAGES[stage]
    if isinstance(value, str) and value in names:
        return names[value]()
    if (value is None and stage != "patterns") or (hasattr(value, attribute) and not isinstance(value, type)):
        return value
    raise SettingError(
        f"{stage} must be one of {', '.join(map(repr, names))}, or such an object; got {excerpt(value)}."
    )


def _check_stage(name: str, stage: Any, is_object: bool) -> None:
    """Refuse junk, and warn of each setting that was changed to no effect."""
    if not hasattr(stage, "unused"):
        return
    stage.check()
    checked_kinds(getattr(stage, "kinds", None))
    for setting in (setting for setting, is_unused in stage.unused().items() if is_unused and is_object):
        if not np.array_equal(getattr(stage, setting), getattr(type(stage), setting)):
            warn(Note("setting", f"{name}__{setting} has no effect with the other settings, and is ignored."))


@dataclass(frozen=True)
class Stages:
    """Without a ``generator``, the ``default`` learner finds the rules itself."""

    columns: Any
    binarizer: CutpointBinarizer
    support: SupportSetSelector | None
    select: Selection | None
    generator: PatternGenerator | None
    default: ResidualPatterns
    vote: Vote

    @classmethod
    def of(cls, estimator: Any) -> "Stages":
        stages = {stage: stage_named(estimator, stage) for stage in STAGES}
        for name, stage in stages.items():
            _check_stage(name, stage, is_object=not isinstance(getattr(estimator, name), str))
        patterns = stages.pop("patterns")
        generator, default = (
            (patterns, ResidualPatterns()) if hasattr(patterns, "generate") else (None, patterns)
        )
        needs_fitted = {
            "patterns='residual'": generator is None,
            "monotone": bool(estimator.monotone),
            "min_sensitivity": estimator.min_sensitivity is not None,
        }
        for name, used in needs_fitted.items():
            if not _link(estimator).is_logistic and used:
                raise SettingError(
                    f"{name} needs vote='fitted', and cannot be used with vote={estimator.vote!r}."
                )
        if estimator.monotone and stages["binarizer"].ranks == "equality":
            raise SettingError("monotone needs ranks='threshold' in the binarizer.")
        return cls(**stages, generator=generator, default=default, vote=estimator.vote)

    @classmethod
    def default_for(cls, task: Task) -> "Stages":
        default, vote = ResidualPatterns(), "fitted" if task == "classes" else task
        return cls(
            None, CutpointBinarizer(**default.binarizer_defaults), None, None, None, default, cast(Vote, vote)
        )

    def select_columns(self, training: Training, keep: set[str]) -> Training:
        table = training.table.select(column.name for column in training.table.usable)
        if self.columns is None or not table.names:
            return training
        selector = clone(self.columns)
        weighted = training.weights is not None and has_fit_parameter(selector, "sample_weight")
        selector.fit(
            table if isinstance(selector, TableEstimator) else table.to_frame(),
            training.labels.series(slice(None)),
            **({"sample_weight": training.weights} if weighted else {}),
        )
        dropped = set(np.array(table.names, object)[~selector.get_support()]) - keep
        return replace(training, table=training.table.without(dropped, LeftOut.NOT_SELECTED))

    def run(self, training: Training, context: Context, config: FitConfig) -> FittedRules:
        if self.support is not None:
            context = self.support.choose(context, config)[0]
        if self.generator is not None:
            pool = presentable(
                context, config, self.generator.generate(context, config) if context.features else []
            )
        elif self.select is not None:
            found = self.default.fit_rules(context, config)
            context, pool = found.context, list(found.patterns[len(context.given) :])
        else:
            has_free_cuts = self.binarizer.has_free_cuts and self.support is None
            return self.default.fit_rules(context, config, has_free_cuts)
        pool = pool if self.select is None else self.select.select(context, pool)
        if (
            link_type(self.vote, 2).first_only
            and self.generator is not None
            and not self.generator.is_ordered
        ):
            pool = best_first(context, pool)
        return VOTES[self.vote](context, config, pool)
