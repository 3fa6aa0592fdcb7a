"""Shorthands for SQLGlot's expressions, which write the dialect and do all the quoting."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sqlglot import exp

# Engines limit the depth of an expression, so long sums are bracketed in runs of this many.
RUN = 50

Sql = Any


def name(text: str) -> Sql:
    return exp.to_identifier(text, quoted=True)


def named(expression: Sql, title: str) -> Sql:
    return exp.Alias(this=expression, alias=name(title))


def call(function: str, *arguments: Any) -> Sql:
    """A function exactly as spelled, which SQLGlot does not translate."""
    return exp.Anonymous(this=function, expressions=[exp.convert(argument) for argument in arguments])


def cast(expression: Any, kind: str) -> Sql:
    return exp.Cast(this=exp.convert(expression), to=exp.DataType.build(kind))


def op(operator: Any, left: Any, right: Any) -> Sql:
    return operator(this=exp.convert(left), expression=exp.convert(right))


def joined(operator: Any, terms: Sequence[Sql]) -> Sql:
    if len(terms) > RUN:
        return joined(
            operator,
            [exp.Paren(this=joined(operator, terms[at : at + RUN])) for at in range(0, len(terms), RUN)],
        )
    return reduce(lambda left, right: op(operator, left, right), terms)


def case(branches: Sequence[tuple[Sql, Any]], otherwise: Any) -> Sql:
    default = None if otherwise is None else exp.convert(otherwise)
    return (
        exp.Case(
            ifs=[exp.If(this=test, true=exp.convert(value)) for test, value in branches], default=default
        )
        if branches
        else default
    )


def divide(top: Sql, bottom: Any) -> Sql:
    return exp.Div(this=cast(top, "double"), expression=exp.convert(bottom), typed=True)
