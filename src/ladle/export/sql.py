"""A model as one SELECT."""

import re
from collections.abc import Iterator

from ladle.errors import LadleError, check_choice, excerpt
from ladle.export.description import ARITHMETIC, Description, Syntax, branches, describe, written
from ladle.export.sql_conditions import Sql
from ladle.model.rule import Rule
from ladle.model.ruleset import RuleSet
from ladle.model.store import model_hash
from ladle.table.cells import PLAIN, spell
from ladle.table.table import name_key

DIALECTS = ("sqlite", "duckdb", "postgres", "spark")
# Engines limit the depth of an expression, so long sums are bracketed in runs of this many.
RUN = 50
# PostgreSQL cuts a longer name short without a word.
NAME_BYTES = 63
MAX_PREFIX_BYTES = 40


def to_sql(model: RuleSet, table: str, dialect: str, prefix: str | None, with_rules: bool) -> str:
    dialect = {"postgresql": "postgres"}.get(dialect, dialect)
    check_choice("dialect", dialect, DIALECTS)
    parts = table.split(".")
    if len(parts) > 3 or not all(parts):
        raise LadleError(
            f"Name the table as table, schema.table or catalog.schema.table; got {excerpt(table)}."
        )
    if len((prefix or "").encode()) > MAX_PREFIX_BYTES:
        raise LadleError(f"The prefix is over the limit of {MAX_PREFIX_BYTES} bytes.")
    sql, described, digest = Sql(dialect), describe(model), model_hash(model)
    titles = [
        "prediction",
        *(f"p_{spell(label)}" for label in model.classes),
        *(["rules"] if with_rules else []),
    ]
    if prefix is None:
        prefix = "ladle_" if set(map(name_key, titles)) & set(map(name_key, model.column)) else ""
    own, outputs = prefix or "ladle_", range(len(described.start))
    scores = [sql.name(f"{own}score_{k + 1}" if len(outputs) > 1 else f"{own}score") for k in outputs]
    names = [*map(sql.name, _distinct([prefix + title for title in titles], dialect))]

    steps = _steps(described, sql, sql.name(f"{own}rule"), scores, names.pop() if with_rules else None)
    syntax: Syntax = {
        **ARITHMETIC,
        "score": scores.__getitem__,
        "class": lambda k: sql.value(model.classes[k]),
        "div": lambda top, bottom: f"({sql.cast(top, 'double')} / {bottom})",
        # Some engines raise an error on overflow and underflow.
        "exp2": f"POWER(2, {'MAX(MIN' if dialect == 'sqlite' else 'GREATEST(LEAST'}({{}}, 500), -500))".format,
        "and": lambda *tests: " AND ".join(tests),
        "case": lambda *operands: (
            f"CASE {branches('WHEN {} THEN {} ', *operands[:-1], 'ELSE ' + operands[-1])} END"
        ),
    }
    answers = (written(formula, syntax) for formula in (described.winner, *described.proba))
    steps.append(dict(zip(names, answers, strict=True)))

    source = f"{'.'.join(map(sql.name, parts))} AS t"
    if dialect in ("sqlite", "duckdb"):  # of two columns with one name, they would take the table's
        first = next(iter(steps[0]))
        source += "\n  -- An error here means that the table has such a column: export with another prefix."
        source += f"\n  JOIN (SELECT 0 AS {first}) AS unused ON {first} = 0"
    # An engine would otherwise copy the long sums into each place that names them.
    once = "MATERIALIZED " if len(model.rules) > RUN and dialect != "spark" else ""
    selects = []
    for number, step in enumerate(steps):
        selected = "".join(f",\n    {value} AS {name}" for name, value in step.items())
        query = f"SELECT\n    t.*{selected}\n  FROM {source}"
        name = sql.name(f"{own}{digest[:8]}_{number + 1}")
        selects.append(f"{name} AS {once}(\n  {query}\n)")
        source = f"{name} AS t"
    expected = (
        re.sub(
            r"[^\w .,:<>%€£¥$/-]",
            "_",
            f"Give {c.name} as a plain {c.kind}" + "".join(f". It {r}" for r in c.notation.remarks),
        )
        for c in described.columns
        if c.notation != PLAIN
    )
    text = "".join(f"-- {line}\n" for line in (f"Ladle model {digest}", *expected))
    text += "WITH " + ",\n".join(selects[:-1]) + f"\n{query}"
    if "\0" in text or (dialect == "spark" and "${" in text):
        raise LadleError(
            f"A name or value in the model has characters that {dialect} would not take as text."
        )
    return text


def _distinct(names: list[str], dialect: str) -> Iterator[str]:
    """Names that the engine tells apart. One that is too long, or differs only in case, ends in its class's number."""
    keys = [name.lower() for name in names]
    for number, name in enumerate(names):
        if keys.count(name.lower()) > 1 or (dialect == "postgres" and len(name.encode()) > NAME_BYTES):
            name = f"{name.encode()[: NAME_BYTES - 4].decode(errors='ignore')}_{number}"
        yield name


def _steps(
    model: Description, sql: Sql, first: str, scores: list[str], rules: str | None
) -> list[dict[str, str]]:
    """The columns that each nested SELECT adds, by name, up to the scores."""
    fires = [" AND ".join(map(sql.holds, term.tests)) or "TRUE" for term in model.terms]
    remarks = [_remark(term.rule) for term in model.terms]
    steps = []
    if model.first_only:
        whens = zip(remarks, fires, model.terms, strict=True)
        chain = "".join(f"{remark}WHEN {premise} THEN {term.rule.number}" for remark, premise, term in whens)
        steps.append({first: f"CASE{chain}\n      ELSE 0\n    END" if chain else "0"})
        fires, remarks = [f"{first} = {term.rule.number}" for term in model.terms], ["\n      "] * len(fires)

    sums = {}
    for k, name in enumerate(scores):
        terms = zip(remarks, fires, (term.points[k] for term in model.terms), strict=True)
        added = [
            f"{remark}+ CASE WHEN {test} THEN {points} ELSE 0 END" for remark, test, points in terms if points
        ]
        total = _chain(str(model.start[k]), "0", "+", added)
        sums[name] = total if model.divisors[k] == 1 else f"{sql.cast(total, 'double')} / {model.divisors[k]}"
    if rules:
        named = zip(fires, model.terms, strict=True)
        added = [f"\n      || CASE WHEN {test} THEN '{term.rule.name} ' ELSE '' END" for test, term in named]
        sums[rules] = "RTRIM({})".format(_chain("''", "''", "||", added))
    return [*steps, sums]


def _chain(start: str, nothing: str, sign: str, terms: list[str]) -> str:
    """``terms`` each begin with ``sign``, which ``nothing`` leaves unchanged."""
    while len(terms) > RUN:
        terms = [
            f"\n    {sign} ({nothing}{''.join(terms[at : at + RUN])})" for at in range(0, len(terms), RUN)
        ]
    return start + "".join(terms)


def _remark(rule: Rule) -> str:
    """A rule's name as a comment, with its text unless that could confuse a tool that splits scripts."""
    text = f": {rule}" if re.fullmatch(r'[\w .,<>=!{}"+-]*', str(rule)) else ""
    return f"\n      -- {rule.name}{text}\n      "
