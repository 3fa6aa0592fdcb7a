"""A model as one SELECT."""

import re
from collections.abc import Iterable, Iterator

from ladle.errors import LadleError, check_choice, excerpt
from ladle.explain.reasons import REASONS, factors
from ladle.export.description import ARITHMETIC, Description, Term, branches, describe, described_test
from ladle.export.reasons import reason_formulas
from ladle.export.sql_conditions import Sql
from ladle.model.data import ModelData
from ladle.model.store import model_hash
from ladle.rules.conditions import Condition
from ladle.rules.formula import Operators, translated
from ladle.rules.rule import Rule
from ladle.table.cells import PLAIN
from ladle.table.table import name_key

DIALECTS = {
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "postgres": "PostgreSQL",
    "mysql": "MySQL",
    "spark": "Spark",
}
# Engines limit the depth of an expression, so long sums are bracketed in runs of this many.
RUN = 50
# PostgreSQL cuts a longer name short without a word.
NAME_BYTES = 63
MAX_PREFIX_BYTES = 40


def to_sql(
    model: ModelData, table: str, dialect: str, prefix: str | None, with_rules: bool, with_reasons: bool
) -> str:
    dialect = {"postgresql": "postgres", "mariadb": "mysql"}.get(dialect, dialect)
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
        *described.titles,
        *(f"reason_{number + 1}" for number in range(REASONS * with_reasons)),
        *(["rules"] if with_rules else []),
    ]
    if prefix is None:
        prefix = "ladle_" if set(map(name_key, titles)) & set(map(name_key, model.column)) else ""
    own, summed = prefix or "ladle_", len(described.start)
    sums = [f"{'member_' if described.derived else ''}score_{k + 1}" for k in range(summed)]
    sums += [f"score_{k + 1}" for k in range(len(described.derived))]
    scores = [sql.name(own + name) for name in (sums if sums[1:] else ["score"])]
    names = [*map(sql.name, _distinct([prefix + title for title in titles], dialect))]

    steps = _steps(described, sql, f"{own}rule", scores[:summed], names.pop() if with_rules else None)
    syntax: Operators = {
        **ARITHMETIC,
        "score": scores.__getitem__,
        "cell": sql.measure,
        "class": lambda k: sql.value(model.classes[k]),
        "div": lambda top, bottom: f"({sql.cast(top, 'double')} / {bottom})",
        # Some engines raise an error on overflow and underflow.
        "exp2": f"POWER(2, {'MAX(MIN' if dialect == 'sqlite' else 'GREATEST(LEAST'}({{}}, 500), -500))".format,
        "and": lambda *tests: " AND ".join(tests),
        "case": lambda *operands: (
            f"CASE {branches('WHEN {} THEN {} ', *operands[:-1], 'ELSE ' + operands[-1])} END"
        ),
    }
    if described.derived:
        steps.append(
            {name: translated(f, syntax) for name, f in zip(scores[summed:], described.derived, strict=True)}
        )
    answers = (translated(formula, syntax) for formula in (described.winner, *described.proba))
    reasons = _reasons(model, described, sql, steps, own, syntax) if with_reasons else []
    steps.append(dict(zip(names, [*answers, *reasons], strict=True)))

    source = f"{'.'.join(map(sql.name, parts))} AS t"
    if dialect in ("sqlite", "duckdb"):
        # If the table has a column named like one of ours, these engines silently use the table's. The join makes
        # that name ambiguous, which is an error.
        first = next(iter(steps[0]))
        source += "\n  -- An error here means that the table has such a column: export with another prefix."
        source += f"\n  JOIN (SELECT 0 AS {first}) AS unused ON {first} = 0"
    # An engine would otherwise copy the long sums into each place that names them.
    is_long = sum(rule.steps for rule in model.rules) > RUN or bool(described.derived) or with_reasons
    once = "MATERIALIZED " if is_long and dialect not in ("spark", "mysql") else ""
    # MySQL has no MATERIALIZED, but does not copy from a query that has a LIMIT.
    every_row = f"\n  LIMIT {2**64 - 1}" if is_long and dialect == "mysql" else ""
    selects = []
    for number, step in enumerate(steps):
        selected = "".join(f",\n    {value} AS {name}" for name, value in step.items())
        query = f"SELECT\n    t.*{selected}\n  FROM {source}"
        name = sql.name(f"{own}{digest[:8]}_{number + 1}")
        selects.append(f"{name} AS {once}(\n  {query}{every_row}\n)")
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
        if keys.count(name.lower()) > 1 or (
            dialect in ("postgres", "mysql") and len(name.encode()) > NAME_BYTES
        ):
            name = f"{name.encode()[: NAME_BYTES - 4].decode(errors='ignore')}_{number}"
        yield name


def _steps(
    model: Description, sql: Sql, first: str, scores: list[str], rules: str | None
) -> list[dict[str, str]]:
    """The columns that each nested SELECT adds, by name, up to the scores."""
    fires = [" AND ".join(map(sql.holds, term.tests)) or "TRUE" for term in model.terms]
    remarks = [_remark(term.rule) for term in model.terms]
    steps = []
    if model.first_only and model.terms:
        lists = [
            sql.name(f"{first}_{term.rule.member}" if term.rule.member else first) for term in model.terms
        ]
        chains = dict.fromkeys(lists, "")
        for name, remark, premise, term in zip(lists, remarks, fires, model.terms, strict=True):
            chains[name] += f"{remark}WHEN {premise} THEN {term.rule.number}"
        steps.append({name: f"CASE{chain}\n      ELSE 0\n    END" for name, chain in chains.items()})
        fires = [f"{name} = {term.rule.number}" for name, term in zip(lists, model.terms, strict=True)]
        remarks = ["\n      "] * len(fires)

    sums = {}
    for k, name in enumerate(scores):
        added = [
            f"{remark}+ CASE WHEN {test} THEN {_points(sql, term, k)} ELSE 0 END"
            for remark, test, term in zip(remarks, fires, model.terms, strict=True)
            if k in term.points
        ]
        most = sum(abs(term.points.get(k, 0)) * term.rule.steps for term in model.terms)
        is_large = most + abs(model.start[k]) >= 2**31
        start, zero = (sql.cast(str(n), "double") if is_large else str(n) for n in (model.start[k], 0))
        total = _chain(start, zero, "+", added)
        sums[name] = total if model.divisors[k] == 1 else f"{sql.cast(total, 'double')} / {model.divisors[k]}"
    if rules:
        named = zip(fires, model.terms, strict=True)
        sums[rules] = f"RTRIM({_listing(sql, ((test, f'{term.rule.name} ') for test, term in named))})"
    return [*steps, sums]


def _points(sql: Sql, term: Term, k: int) -> str:
    """What a term that fires adds to score k. For a slope, the highest step that is reached decides."""
    points = term.points[k]
    if not term.steps[1:]:
        return str(points)
    # The cell is checked once. Repeating that for each step would make a long model too large for MySQL.
    column = term.steps[0].column
    blank = f"WHEN {sql.measure(column)} IS NULL THEN {sum(step.blank for step in term.steps) * points}"
    ends = ((n, *step.ends[0]) for n, step in enumerate(term.steps[1:], 2))
    higher = [f"WHEN {sql.number(column)} {sign} {sql.value(end)} THEN {n * points}" for n, sign, end in ends]
    return "\n        ".join(["CASE", blank, *reversed(higher), f"ELSE {points} END"])


def _listing(sql: Sql, words: Iterable[tuple[str, str]]) -> str:
    """The words whose tests hold, end to end."""
    cases = [f"CASE WHEN {test} THEN '{text}' ELSE '' END" for test, text in words]
    if sql.dialect == "mysql":
        return "CONCAT({})".format(",\n      ".join(["''", *cases]))
    return _chain("''", "''", "||", [f"\n      || {case}" for case in cases])


def _reasons(
    model: ModelData,
    described: Description,
    sql: Sql,
    steps: list[dict[str, str]],
    own: str,
    syntax: Operators,
) -> list[str]:
    """Each reason's expression. ``steps`` gains each column's shortfall and rank."""
    zero = sql.cast("0", "double")  # a sum of integers could overflow

    def holds(condition: Condition) -> str:
        return sql.holds(described_test(condition, model.column[condition.column]))

    operators: Operators = {
        **syntax,
        "holds": holds,
        "and": lambda *tests: " AND ".join(tests) or "TRUE",
        "not": "(({}) IS NOT TRUE)".format,
        "add": lambda *terms: f"({_chain(zero, zero, '+', [f' + {term}' for term in terms])})",
        "eq": "{} = {}".format,
        "field": sql.name,
        "text": sql.value,
        "none": "NULL".format,
    }
    shortfalls, ranks, reasons = reason_formulas(model, described, factors(model), own)
    steps += [
        {sql.name(n): translated(f, operators) for n, f in step.items()} for step in (shortfalls, ranks)
    ]
    return [translated(reason, operators) for reason in reasons]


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
