"""The default learner's settings."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from ladle.boosting.learner import Chosen, Search
from ladle.boosting.search import BeamSearch
from ladle.context.config import FitConfig, Stage
from ladle.context.context import Context
from ladle.errors import check_number


@dataclass(eq=False, repr=False)
class ResidualPatterns(Stage):
    """The default learner. It needs the fitted vote, whose errors guide it.

    Parameters
    ----------
    beam_width : int
        How many conjunctions of each length are extended.
    shuffles : int
        No rule is learned unless the evidence is such as shuffled labels would give less than once in this many tries.
        0 turns the test off.

    Examples
    --------
    >>> from ladle import LADClassifier, ResidualPatterns
    >>> X, y = [[age] for age in range(20, 80)], ["low"] * 40 + ["high"] * 20
    >>> clf = LADClassifier(patterns=ResidualPatterns(beam_width=10)).fit(X, y)
    >>> [(rule.premise, rule.label) for rule in clf.model_.rules]
    [('x0 >= 60', 'high')]
    """

    beam_width: int = 5
    shuffles: int = 19

    binarizer_defaults: ClassVar[dict[str, Any]] = {"n_cuts": None, "flag_missing": True}

    def check(self) -> None:
        check_number("beam_width", self.beam_width, 1, 1000, whole=True)
        check_number("shuffles", self.shuffles, 0, whole=True)

    def choose(
        self, context: Context, config: FitConfig, refines: bool = False, slopes: bool = False
    ) -> Chosen:
        """If it ``refines``, cuts may move to values that the context does not have."""
        proposer = partial(BeamSearch, config=config, width=self.beam_width, slopes=slopes)
        return Chosen.of(context, config, Search(proposer, self.shuffles, refines))
