"""What a pattern generator must offer."""

from typing import Any, ClassVar

from ladle.context.config import FitConfig, Stage
from ladle.context.context import Context
from ladle.context.pattern import Pattern


class PatternGenerator(Stage):
    """A way of finding patterns. It holds settings only, and is never itself fitted."""

    # Whether the order of its patterns is that of a decision list.
    is_ordered: ClassVar[bool] = False
    binarizer_defaults: ClassVar[dict[str, Any]] = {}

    def generate(self, context: Context, config: FitConfig) -> list[Pattern]:
        """Distinct patterns, in the order found."""
        raise NotImplementedError
