"""A row's reasons as formulas, for SQL and PMML."""

from ladle.explain.reasons import NO_RULE, REASONS, Factor, first_of
from ladle.export.description import Description
from ladle.model.data import ModelData
from ladle.rules.formula import Formula


def reason_formulas(
    model: ModelData, described: Description, factors: list[Factor], own: str
) -> tuple[dict[str, Formula], dict[str, Formula], list[Formula]]:
    """Each column's shortfall and its rank, as fields whose names start with ``own``, and then the reasons.

    A rank is 0 where there is no shortfall. A reason is ``("none",)`` where the row has no more.
    """
    shortfalls = {f"{own}shortfall_{n}": factor.shortfall for n, factor in enumerate(factors, 1)}
    fields = [("field", name) for name in shortfalls]
    ranks: dict[str, Formula] = {}
    for at, field in enumerate(fields):
        ahead = [("case", ("ge", earlier, field), 1, 0) for earlier in fields[:at]]
        ahead += [("case", ("ge", field, later), 0, 1) for later in fields[at + 1 :]]
        ranks[f"{own}rank_{at + 1}"] = ("case", ("ge", field, 1), ("add", 1, *ahead), 0)
    nothing = ("none",)
    unexplained: Formula = nothing
    if model.link.scale and isinstance(described.winner, tuple):
        unexplained = ("case", described.winner[1], ("text", str(NO_RULE)), nothing)
    texts = [first_of(((test, ("text", text)) for test, text in f.texts), nothing) for f in factors]
    reasons = [
        first_of(
            ((("eq", ("field", rank), place), text) for rank, text in zip(ranks, texts, strict=True)),
            unexplained if place == 1 else nothing,
        )
        for place in range(1, REASONS + 1)
    ]
    return shortfalls, ranks, reasons
