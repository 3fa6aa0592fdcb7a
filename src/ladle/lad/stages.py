"""The stages of one fit, from names to objects, and the order in which they run."""

from dataclasses import dataclass
from typing import Any

from ladle.context.binarizer import CutpointBinarizer
from ladle.context.context import Context
from ladle.errors import check_choice
from ladle.lad.assembly import Ballot, fitted_ballot
from ladle.lad.residual import ResidualPatterns
from ladle.lad.stage import Search
from ladle.rules.voting import Vote


@dataclass(frozen=True)
class Stages:
    binarizer: CutpointBinarizer
    generator: ResidualPatterns
    vote: Vote

    @classmethod
    def of(cls, estimator: Any) -> "Stages":
        generator = ResidualPatterns() if estimator.patterns == "residual" else estimator.patterns
        check_choice("vote", estimator.vote, ["fitted"])
        return cls(estimator.binarizer or generator.default_binarizer(), generator, estimator.vote)

    def run(self, context: Context, search: Search) -> Ballot:
        return fitted_ballot(self.generator.fit_vote(context, search))


def stage_named(estimator: Any, stage: str) -> Any:
    return getattr(Stages.of(estimator), {"patterns": "generator"}.get(stage, stage))
