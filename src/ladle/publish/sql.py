"""A model as one SELECT. SQLGlot writes the dialect and does all the quoting."""

import datetime
import math
import re
import string
from collections.abc import Sequence
from functools import reduce
from typing import Any

from sqlglot import exp

from ladle.errors import LadleError, check_choice, excerpt
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing
from ladle.rules.model import RuleModel
from ladle.rules.voting import POINTS_TO_DOUBLE
from ladle.table.cells import spell
from ladle.table.column import Column, fold

DIALECTS = ("sqlite", "duckdb", "postgres", "spark")
# Engines limit the depth of an expression, so long sums are bracketed in runs of this many.
RUN = 50

Sql = Any


def to_sql(model: RuleModel, table: str, dialect: str) -> str:
    dialect = {"postgresql": "postgres"}.get(dialect, dialect)
    check_choice("dialect", dialect, DIALECTS)
    parts = table.split(".")
    if len(parts) > 3 or not all(parts):
        raise LadleError(
            f"Name the table as table, schema.table or catalog.schema.table; got {excerpt(table)}."
        )
    names = {key: _name(part) for key, part in zip(("this", "db", "catalog"), reversed(parts), strict=False)}
    source = exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier("t")))

    cells = _Cells(model, dialect)
    premises = [
        _joined(exp.And, [cells.holds(c) for c in rule.conditions]) if rule.conditions else exp.true()
        for rule in model.rules
    ]
    inner, prediction, chances = (_list if model.vote == "first" else _sums)(model, premises, dialect)
    outputs = [_named(prediction, "prediction")]
    outputs += [_named(p, f"p_{spell(label)}") for label, p in zip(model.classes, chances, strict=True)]
    # SQLGlot's own layout runs the rules together, so only the lines are its work.
    between = ",\n    "
    # An engine would otherwise copy the long sums into each place that names them.
    once = "MATERIALIZED " * (len(model.rules) > RUN and dialect != "spark")
    text = (
        f"WITH scored AS {once}(\n  SELECT\n    {between.join(['t.*', *inner])}\n"
        f"  FROM {source.sql(dialect)}\n)\n"
        f"SELECT\n    {between.join(['*', *(output.sql(dialect) for output in outputs)])}\nFROM scored"
    )
    if "\0" in text or (dialect == "spark" and "${" in text):
        raise LadleError(
            f"A name or value in the model has characters that {dialect} would not take as text."
        )
    return text


def _name(text: str) -> Sql:
    return exp.to_identifier(text, quoted=True)


def _named(expression: Sql, name: str) -> Sql:
    return exp.Alias(this=expression, alias=_name(name))


def _call(function: str, *arguments: Any) -> Sql:
    """A function exactly as spelled, which SQLGlot does not translate."""
    return exp.Anonymous(this=function, expressions=[exp.convert(argument) for argument in arguments])


def _cast(expression: Any, kind: str) -> Sql:
    return exp.Cast(this=exp.convert(expression), to=exp.DataType.build(kind))


def _op(operator: Any, left: Any, right: Any) -> Sql:
    return operator(this=exp.convert(left), expression=exp.convert(right))


def _joined(operator: Any, terms: Sequence[Sql]) -> Sql:
    if len(terms) > RUN:
        return _joined(
            operator,
            [exp.Paren(this=_joined(operator, terms[at : at + RUN])) for at in range(0, len(terms), RUN)],
        )
    return reduce(lambda left, right: _op(operator, left, right), terms)


def _case(branches: Sequence[tuple[Sql, Any]], otherwise: Any) -> Sql:
    default = None if otherwise is None else exp.convert(otherwise)
    return (
        exp.Case(
            ifs=[exp.If(this=test, true=exp.convert(value)) for test, value in branches], default=default
        )
        if branches
        else default
    )


def _divide(top: Sql, bottom: Any) -> Sql:
    return exp.Div(this=_cast(top, "double"), expression=exp.convert(bottom), typed=True)


def _remark(model: RuleModel, at: int) -> str:
    """A rule's name as a comment, with its text unless that could confuse a tool that splits scripts."""
    text = str(model.rules[at])
    return f"-- R{at + 1}" + f": {text}" * bool(re.fullmatch(r'[\w .,<>=!{}"+-]*', text))


def _total(model: RuleModel, k: int, premises: list[Sql], dialect: str) -> str:
    tally = model.tally
    terms = [str(model.start[k])] + [
        f"{_remark(model, at)}\n      + {_case([(premises[at], tally.units[at])], 0).sql(dialect)}"
        for at in range(len(premises))
        if tally.classes[at] == k
    ]
    total = "\n      ".join(terms)
    if len(terms) > RUN:
        runs = ("\n      ".join(["0", *terms[at : at + RUN]]) for at in range(1, len(terms), RUN))
        total = terms[0] + "".join(f"\n    + ({run})" for run in runs)
    if model.vote != "fitted":
        total = f"CAST({total}\n    AS {exp.DataType.build('double').sql(dialect)}) / {tally.divisors[k]}"
    return f"{total}\n    AS {_name(f'ladle_score_{k + 1}').sql(dialect)}"


def _sums(model: RuleModel, premises: list[Sql], dialect: str) -> tuple[list[str], Sql, list[Sql]]:
    tally, classes = model.tally, range(len(model.classes))

    def score(k: int) -> Sql:
        return exp.Column(this=_name(f"ladle_score_{k + 1}"))

    def lead(k: int, other: int) -> Sql:
        return _op(exp.Sub, score(k), score(other))

    order = list(model.preference)
    wins = [
        (_joined(exp.And, [_op(exp.GTE, score(k), score(j)) for j in order[at + 1 :]]), k)
        for at, k in enumerate(order[:-1])
    ]
    if model.cut is not None and model.positive is not None:
        order = [model.positive, 1 - model.positive]
        wins = [(_op(exp.GTE, lead(*order), model.cut), order[0])]
    prediction = _case([(test, model.classes[k]) for test, k in wins], model.classes[order[-1]])

    def odds(j: int, k: int) -> Sql:
        doublings = _divide(lead(j, k), POINTS_TO_DOUBLE)
        if sum(tally.units) + sum(map(abs, model.start)) > 5000:  # some engines raise on overflow
            doublings = _case(
                [(_op(exp.GT, lead(j, k), 5000), 500), (_op(exp.LT, lead(j, k), -5000), -500)], doublings
            )
        return _call("POWER", 2, doublings)

    def chance(k: int) -> Sql:
        if model.vote == "fitted":
            return _divide(
                exp.convert(1),
                exp.Paren(this=_joined(exp.Add, [exp.convert(1), *(odds(j, k) for j in classes if j != k)])),
            )
        total = _call("NULLIF", _joined(exp.Add, [score(j) for j in classes]), 0)
        return _call("COALESCE", _divide(score(k), total), 1 / len(classes))

    return [_total(model, k, premises, dialect) for k in classes], prediction, [*map(chance, classes)]


def _list(model: RuleModel, premises: list[Sql], dialect: str) -> tuple[list[str], Sql, list[Sql]]:
    def by_rule(values: Sequence[Any], otherwise: Any) -> Sql:
        lookup = _case([(exp.convert(number), value) for number, value in enumerate(values, 1)], otherwise)
        if values:
            lookup.set("this", exp.Column(this=_name("ladle_rule")))
        return lookup

    whens = "".join(
        f"\n      {_remark(model, at)}\n      WHEN {premise.sql(dialect)} THEN {at + 1}"
        for at, premise in enumerate(premises)
    )
    first = f"CASE{whens}\n      ELSE 0\n    END" if whens else "0"
    shares = [
        [share / sum(rule.frequencies or ()) for share in rule.frequencies or ()] for rule in model.rules
    ]
    chances = [
        _cast(by_rule([own[k] for own in shares], 1 / len(model.classes)), "double")
        for k in range(len(model.classes))
    ]
    return (
        [f"{first} AS {_name('ladle_rule').sql(dialect)}"],
        by_rule([r.label for r in model.rules], model.classes[model.preference[0]]),
        chances,
    )


class _Cells:
    """Conditions in SQL. A gap becomes NULL, which no comparison passes."""

    def __init__(self, model: RuleModel, dialect: str) -> None:
        self.model, self.dialect = model, dialect

    def holds(self, condition: Condition) -> Sql:
        column = self.model.column[condition.column]
        if column.is_structured:
            return self._contains(condition, column)
        if isinstance(condition, IsMissing):
            is_null = exp.Is(this=self._value(column), expression=exp.Null())
            return exp.Not(this=is_null) if condition.negated else is_null
        if column.is_coded:
            return self._matches(condition, column)
        assert isinstance(condition, Interval)
        ends = [
            (condition.low, exp.GTE if condition.low_closed else exp.GT),
            (condition.high, exp.LTE if condition.high_closed else exp.LT),
        ]
        return _joined(
            exp.And,
            [
                _op(sign, self._value(column), self._bound(end, condition))
                for end, sign in ends
                if end is not None
            ],
        )

    def _cell(self, column: Column) -> Sql:
        # Qualified, or SQLite would take the name of an absent column for a string.
        return exp.Column(this=_name(column.name), table=exp.to_identifier("t"))

    def _value(self, column: Column) -> Sql:
        if column.is_coded:
            return self._folded(column)
        if column.kind == "date":
            return self._moment(self._cell(column))
        if self.dialect == "sqlite":  # any column may hold text, which would sort above every number
            numeric = exp.Cast(this=self._cell(column), to=exp.DataType.build("double"))
            return _case([(_op(exp.EQ, numeric, self._cell(column)), numeric.copy())], None)
        return _call(
            "NULLIF", _cast(self._cell(column), "double"), _cast("NaN", "double")
        )  # NaN would pass >=

    def _moment(self, value: Any) -> Sql:
        return _call("JULIANDAY", value) if self.dialect == "sqlite" else _cast(value, "timestamp")

    def _bound(self, end: Any, condition: Condition) -> Sql:
        if isinstance(end, datetime.datetime):
            if self.dialect == "sqlite" and end.microsecond % 1000:
                raise LadleError(f"sqlite cannot express '{condition}': its times are in milliseconds.")
            return self._moment(end.isoformat(sep=" ").removesuffix(" 00:00:00"))
        text = spell(end)
        # A long decimal is rounded twice on its way to a double, unless it has an exponent.
        return exp.Literal.number(
            f"{text}e0" if len(text) > 15 and "e" not in text and math.isfinite(end) else text
        )

    def _folded(self, column: Column) -> Sql:
        text = _cast(self._cell(column), "text")
        # DuckDB's plain TRIM takes other spaces too, and most engines' LOWER goes beyond A to Z.
        trimmed = _call("TRIM", text, *[" "] * (self.dialect == "duckdb"))
        if self.dialect == "sqlite":
            folded = _call("LOWER", trimmed)
        elif self.dialect == "postgres":
            folded = _call("LOWER", exp.Collate(this=trimmed, expression=_name("C")))
        else:
            folded = _call("TRANSLATE", trimmed, string.ascii_uppercase, string.ascii_lowercase)
        is_numeric = all(re.fullmatch(r"-?[\d.]+", category) for category in column.categories)
        return _call("NULLIF", _call("NULLIF", folded, "nan") if is_numeric else folded, "")

    def _matches(self, condition: Condition, column: Column) -> Sql:
        test = condition.test(column)
        negated = bool(test(column.unseen))
        listed = [spelling for spelling, code in column.exact.items() if test(code) != negated]
        folded = sorted({fold(spelling) for spelling in listed} & column.folded.keys())
        exact = [spelling for spelling in listed if fold(spelling) not in column.folded]
        sides = (self._folded(column), folded), (_cast(self._cell(column), "text"), exact)
        tests: list[Sql] = [
            exp.In(this=cell, expressions=[*map(exp.convert, values)]) for cell, values in sides if values
        ]
        if not negated:
            return (
                exp.Paren(this=_joined(exp.Or, tests))
                if len(tests) > 1
                else tests[0]
                if tests
                else exp.false()
            )
        filled = [] if folded else [exp.Is(this=self._folded(column), expression=exp.Null())]
        return _joined(exp.And, [exp.Not(this=one) for one in (*filled, *tests)])

    def _contains(self, condition: Condition, column: Column) -> Sql:
        if (
            column.kind != "sequence"
            or not isinstance(condition, Contains)
            or " " in condition.fragment
            or (condition.least, condition.most) not in ((1, None), (0, 0))
        ):
            raise LadleError(
                f"SQL cannot express '{condition}'. Predict with Ladle, or fit without column {excerpt(column.name)}."
            )
        place = _call(
            "STRPOS" if self.dialect == "postgres" else "INSTR", self._cell(column), condition.fragment
        )
        filled = _op(exp.NEQ, _call("TRIM", self._cell(column)), "")
        return _op(exp.GT, place, 0) if condition.least else _op(exp.And, filled, _op(exp.EQ, place, 0))
