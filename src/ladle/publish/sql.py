"""A model as one SELECT."""

import re
from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from ladle.errors import LadleError, check_choice, excerpt
from ladle.publish import sql_nodes as node
from ladle.publish.sql_conditions import Cells
from ladle.publish.sql_nodes import RUN, Sql
from ladle.rules.model import RuleModel
from ladle.rules.voting import POINTS_TO_DOUBLE
from ladle.table.cells import spell
from ladle.table.table import name_key

DIALECTS = ("sqlite", "duckdb", "postgres", "spark")


def to_sql(model: RuleModel, table: str, dialect: str, prefix: str | None) -> str:
    dialect = {"postgresql": "postgres"}.get(dialect, dialect)
    check_choice("dialect", dialect, DIALECTS)
    parts = table.split(".")
    if len(parts) > 3 or not all(parts):
        raise LadleError(
            f"Name the table as table, schema.table or catalog.schema.table; got {excerpt(table)}."
        )
    names = {
        key: node.name(part) for key, part in zip(("this", "db", "catalog"), reversed(parts), strict=False)
    }
    source = exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier("t")))

    cells = Cells(model, dialect)
    premises = [
        node.joined(exp.And, [cells.holds(c) for c in rule.conditions]) if rule.conditions else exp.true()
        for rule in model.rules
    ]
    inner, prediction, chances = (_list if model.vote == "first" else _sums)(model, premises, dialect)
    titles = ["prediction", *(f"p_{spell(label)}" for label in model.classes)]
    if prefix is None:
        prefix = "ladle_" * bool(set(map(name_key, titles)) & set(map(name_key, model.column)))
    outputs = [
        node.named(value, prefix + title) for title, value in zip(titles, [prediction, *chances], strict=True)
    ]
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


def _remark(model: RuleModel, at: int) -> str:
    """A rule's name as a comment, with its text unless that could confuse a tool that splits scripts."""
    text = str(model.rules[at])
    return f"-- R{at + 1}" + f": {text}" * bool(re.fullmatch(r'[\w .,<>=!{}"+-]*', text))


def _total(model: RuleModel, k: int, premises: list[Sql], dialect: str) -> str:
    tally = model.tally
    terms = [str(model.start[k])] + [
        f"{_remark(model, at)}\n      + {node.case([(premises[at], tally.units[at])], 0).sql(dialect)}"
        for at in range(len(premises))
        if tally.classes[at] == k
    ]
    total = "\n      ".join(terms)
    if len(terms) > RUN:
        runs = ("\n      ".join(["0", *terms[at : at + RUN]]) for at in range(1, len(terms), RUN))
        total = terms[0] + "".join(f"\n    + ({run})" for run in runs)
    if model.vote != "fitted":
        total = f"CAST({total}\n    AS {exp.DataType.build('double').sql(dialect)}) / {tally.divisors[k]}"
    return f"{total}\n    AS {node.name(f'ladle_score_{k + 1}').sql(dialect)}"


def _sums(model: RuleModel, premises: list[Sql], dialect: str) -> tuple[list[str], Sql, list[Sql]]:
    tally, classes = model.tally, range(len(model.classes))

    def score(k: int) -> Sql:
        return exp.Column(this=node.name(f"ladle_score_{k + 1}"))

    def lead(k: int, other: int) -> Sql:
        return node.op(exp.Sub, score(k), score(other))

    order = list(model.preference)
    wins = [
        (node.joined(exp.And, [node.op(exp.GTE, score(k), score(j)) for j in order[at + 1 :]]), k)
        for at, k in enumerate(order[:-1])
    ]
    if model.cut is not None and model.positive is not None:
        order = [model.positive, 1 - model.positive]
        wins = [(node.op(exp.GTE, lead(*order), model.cut), order[0])]
    prediction = node.case([(test, model.classes[k]) for test, k in wins], model.classes[order[-1]])

    def odds(j: int, k: int) -> Sql:
        doublings = node.divide(lead(j, k), POINTS_TO_DOUBLE)
        if sum(tally.units) + sum(map(abs, model.start)) > 5000:  # some engines raise on overflow
            doublings = node.case(
                [(node.op(exp.GT, lead(j, k), 5000), 500), (node.op(exp.LT, lead(j, k), -5000), -500)],
                doublings,
            )
        return node.call("POWER", 2, doublings)

    def chance(k: int) -> Sql:
        if model.vote == "fitted":
            return node.divide(
                exp.convert(1),
                exp.Paren(
                    this=node.joined(exp.Add, [exp.convert(1), *(odds(j, k) for j in classes if j != k)])
                ),
            )
        total = node.call("NULLIF", node.joined(exp.Add, [score(j) for j in classes]), 0)
        return node.call("COALESCE", node.divide(score(k), total), 1 / len(classes))

    return [_total(model, k, premises, dialect) for k in classes], prediction, [*map(chance, classes)]


def _list(model: RuleModel, premises: list[Sql], dialect: str) -> tuple[list[str], Sql, list[Sql]]:
    def by_rule(values: Sequence[Any], otherwise: Any) -> Sql:
        lookup = node.case(
            [(exp.convert(number), value) for number, value in enumerate(values, 1)], otherwise
        )
        if values:
            lookup.set("this", exp.Column(this=node.name("ladle_rule")))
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
        node.cast(by_rule([own[k] for own in shares], 1 / len(model.classes)), "double")
        for k in range(len(model.classes))
    ]
    return (
        [f"{first} AS {node.name('ladle_rule').sql(dialect)}"],
        by_rule([r.label for r in model.rules], model.classes[model.preference[0]]),
        chances,
    )
