"""The stages of one fit, from names to objects, and the order in which they run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

import ladle
from ladle.context.binarizer import CutpointBinarizer
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.context.training import Training
from ladle.errors import LadleError, check_choice, excerpt
from ladle.lad import votes
from ladle.lad.assembly import NOT_SELECTED, Ballot, fitted_ballot
from ladle.lad.enumerated import EnumeratedPatterns
from ladle.lad.maximum import MaximumPatterns
from ladle.lad.pareto import ParetoPatterns
from ladle.lad.residual import ResidualPatterns
from ladle.lad.selection import CoverSelection, InformativeSelection, Selection, best_first
from ladle.lad.sequential import SequentialPatterns
from ladle.lad.stage import PatternGenerator, Search
from ladle.lad.support import SupportSetSelector
from ladle.rules.voting import Vote
from ladle.table.kinds import kinds_of

# For each stage: the attribute that its objects have, and what each name stands for.
_STAGES: dict[str, tuple[str, Mapping[str, Callable[[], Any]]]] = {
    "columns": ("get_support", {"reduct": lambda: ladle.ReductSelector()}),
    "binarizer": (
        "encode",
        {m: partial(CutpointBinarizer, m) for m in ("quantile", "width", "boundaries", "merged")},
    ),
    "support": ("choose", {m: partial(SupportSetSelector, m) for m in ("greedy", "exact", "importance")}),
    "patterns": (
        "generate",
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
    if stage not in _STAGES:
        return value
    if stage == "binarizer" and value is None:
        return stage_named(estimator, "patterns").default_binarizer()
    if stage == "select" and isinstance(value, str) and value == "auto":
        # A list's later rules are only meant for the rows that its earlier ones leave.
        is_list = estimator.vote == "first" and stage_named(estimator, "patterns").is_ordered
        return None if estimator.vote == "fitted" or is_list else InformativeSelection()
    attribute, names = _STAGES[stage]
    if isinstance(value, str) and value in names:
        return names[value]()
    if (value is None and stage != "patterns") or (hasattr(value, attribute) and not isinstance(value, type)):
        return value
    raise LadleError(
        f"{stage} must be one of {', '.join(map(repr, names))}, or such an object; got {excerpt(value)}."
    )


@dataclass(frozen=True)
class Stages:
    columns: Any
    binarizer: CutpointBinarizer
    support: SupportSetSelector | None
    patterns: PatternGenerator
    select: Selection | None
    vote: Vote

    @classmethod
    def of(cls, estimator: Any) -> "Stages":
        check_choice("vote", estimator.vote, get_args(Vote))
        stages = cls(**{stage: stage_named(estimator, stage) for stage in _STAGES}, vote=estimator.vote)
        stages.patterns.check()
        needs_fitted = {
            "patterns='residual'": isinstance(stages.patterns, ResidualPatterns),
            "monotone": bool(estimator.monotone),
            "min_sensitivity": estimator.min_sensitivity is not None,
        }
        for name, used in needs_fitted.items():
            if used and stages.vote != "fitted":
                raise LadleError(f"{name} needs vote='fitted', and cannot be used with vote={stages.vote!r}.")
        return stages

    def select_columns(self, training: Training, keep: set[str]) -> Training:
        names = [column.name for column in training.usable]
        if self.columns is None or not names:
            return training
        selector, labels = clone(self.columns), training.labels
        X = training.table.select(names)
        if "kinds" in selector.get_params(deep=False):
            selector.set_params(kinds=kinds_of(training.usable))
        else:
            X = X.to_frame()
        weighted = training.weights is not None and has_fit_parameter(selector, "sample_weight")
        selector.fit(
            X, labels.classes[labels.codes], **({"sample_weight": training.weights} if weighted else {})
        )
        return training.without(set(np.array(names, object)[~selector.get_support()]) - keep, NOT_SELECTED)

    def run(self, context: Context, search: Search) -> tuple[Context, Ballot]:
        """The context that the patterns refer to, and the vote."""
        if self.support is not None:
            context = self.support.choose(context, search)[0]
        if isinstance(self.patterns, ResidualPatterns) and self.select is None:
            vote = self.patterns.fit_vote(context, search)
            is_free = (
                self.binarizer.n_cuts is None and self.binarizer.method == "quantile" and self.support is None
            )
            return context, replace(
                fitted_ballot(vote), sharpen=self.patterns.sharpen if is_free and not len(vote.soft) else None
            )
        pool = (
            _presentable(context, search, self.patterns.generate(context, search)) if context.features else []
        )
        pool = pool if self.select is None else self.select.select(context, pool)
        if self.vote == "fitted":
            return context, votes.fitted(context, search, pool)
        if self.vote == "first":
            return context, votes.first_match(
                context, search, pool if self.patterns.is_ordered else best_first(context, pool)
            )
        return context, votes.shares(context, search, pool, weighted=self.vote == "weighted")


def _presentable(context: Context, search: Search, pool: list[Pattern]) -> list[Pattern]:
    """The searches count weight and single literals, so they can miss the limits on rows and on listed values."""
    rows = context.class_sums(pool, context.count).sum(axis=1)
    return [
        p
        for p, count in zip(pool, rows, strict=True)
        if count >= search.min_rows and context.is_listable(p.terms)
    ]
