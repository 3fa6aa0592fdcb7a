"""A model as one SELECT."""

import math
import re
from collections.abc import Iterator

from ladle.errors import check_choice, excerpt, require
from ladle.export.description import ARITHMETIC, Description, branches
from ladle.export.sql_conditions import Sql
from ladle.model.data import ModelData
from ladle.model.store import model_hash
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
# The columns that one of the nested SELECTs adds: each one's expression, by its quoted name.
Step = dict[str, str]


def to_sql(
    model: ModelData, table: str, dialect: str, prefix: str | None, with_rules: bool, with_reasons: bool
) -> str:
    dialect = {"postgresql": "postgres", "mariadb": "mysql"}.get(dialect, dialect)
    check_choice("dialect", dialect, DIALECTS)
    is_name = re.fullmatch(r"[^.]+(\.[^.]+){0,2}", table)
    require(is_name, f"Name the table as table, schema.table or catalog.schema.table; got {excerpt(table)}.")
    is_short = len((prefix or "").encode()) <= MAX_PREFIX_BYTES
    require(is_short, f"The prefix is over the limit of {MAX_PREFIX_BYTES} bytes.")
    sql, described, digest = Sql(dialect), Description(model, with_reasons), model_hash(model)
    titles = [*described.answers, *["rules"] * with_rules]
    if prefix is None:
        prefix = "ladle_" if set(map(name_key, titles)) & set(map(name_key, model.column)) else ""
    names = [*map(sql.name, _distinct([prefix + title for title in titles], dialect))]
    own = prefix or "ladle_"
    listing = names.pop() if with_rules else None
    steps = _steps(model, described, sql, own, names, listing)
    # An engine copies each step into the next, so a query is long if it has many rules or more than two steps.
    is_long = sum(rule.steps for rule in model.rules) > RUN or len(steps) > 2
    remarks = [f"Ladle model {digest}"]
    for column in model.needed.values():
        if column.notation != PLAIN:
            advice = ". It ".join([f"Give {column.name} as a plain {column.kind}", *column.notation.remarks])
            remarks.append(re.sub(r"[^\w .,:<>%€£¥$/-]", "_", advice))
    text = "".join(f"-- {line}\n" for line in remarks) + _nested(sql, table, steps, own + digest[:8], is_long)
    is_text = "\0" not in text and not (dialect == "spark" and "${" in text)
    require(is_text, f"A name or value in the model has characters that {dialect} would not take as text.")
    return text


def _distinct(names: list[str], dialect: str) -> Iterator[str]:
    """Names that the engine tells apart. One that is too long, or differs only in case, ends in its class's number."""
    keys = [name.lower() for name in names]
    for number, name in enumerate(names):
        is_too_long = dialect in ("postgres", "mysql") and len(name.encode()) > NAME_BYTES
        if is_too_long or keys.count(name.lower()) > 1:
            name = f"{name.encode()[: NAME_BYTES - 4].decode(errors='ignore')}_{number}"
        yield name


def _nested(sql: Sql, table: str, steps: list[Step], stem: str, is_long: bool) -> str:
    """A query in which each step selects from the one before it. The names of the steps start with ``stem``."""
    source = f"{'.'.join(map(sql.name, table.split('.')))} AS t"
    if sql.dialect in ("sqlite", "duckdb"):
        # If the table has a column named like one of ours, these engines silently use the table's. The join makes
        # that name ambiguous, which is an error.
        first = next(iter(steps[0]))
        source += "\n  -- An error here means that the table has such a column: export with another prefix."
        source += f"\n  JOIN (SELECT 0 AS {first}) AS unused ON {first} = 0"
    # An engine would otherwise copy long sums into each place that names them.
    once = "MATERIALIZED " if is_long and sql.dialect not in ("spark", "mysql") else ""
    # MySQL has no MATERIALIZED, but does not copy from a query that has a LIMIT.
    every_row = f"\n  LIMIT {2**64 - 1}" if is_long and sql.dialect == "mysql" else ""
    selects = []
    for number, step in enumerate(steps, 1):
        selected = "".join(f",\n    {value} AS {name}" for name, value in step.items())
        query, name = f"SELECT\n    t.*{selected}\n  FROM {source}", sql.name(f"{stem}_{number}")
        selects.append(f"{name} AS {once}(\n  {query}{every_row}\n)")
        source = f"{name} AS t"
    return "WITH " + ",\n".join(selects[:-1]) + f"\n{query}"


def _steps(
    model: ModelData, described: Description, sql: Sql, own: str, names: list[str], listing: str | None
) -> list[Step]:
    """``names`` are those of the answers, and ``listing`` that of any list of rules. Others start with ``own``."""
    sums = [f"{'member_' if described.derived else ''}score_{k + 1}" for k in range(len(described.start))]
    derived = {f"score_{k + 1}": formula for k, formula in enumerate(described.derived)}
    scores = [sql.name(own + name) for name in ([*sums, *derived] if sums[1:] or derived else ["score"])]
    steps = _sums(described, sql, own, scores, listing)
    clipped = "MAX(MIN" if sql.dialect == "sqlite" else "GREATEST(LEAST"
    syntax: Operators = {
        **ARITHMETIC,
        "score": scores.__getitem__,
        "field": lambda name: sql.name(own + name),
        "cell": sql.measure,
        "class": lambda k: sql.value(model.classes[k]),
        "text": sql.value,
        "none": lambda: "NULL",
        "holds": lambda condition: sql.holds(described.test(condition)),
        "div": lambda top, bottom: f"({sql.cast(top, 'double')} / {bottom})",
        # Some engines raise an error on overflow and underflow.
        "exp2": lambda power: f"POWER(2, {clipped}({power}, 500), -500))",
        "eq": "{} = {}".format,
        "not": "(({}) IS NOT TRUE)".format,
        "and": lambda *tests: " AND ".join(tests) or "TRUE",
        "case": lambda *parts: f"CASE {branches('WHEN {} THEN {} ', *parts[:-1], 'ELSE ' + parts[-1])} END",
    }
    if derived:
        steps.append({sql.name(own + name): translated(f, syntax) for name, f in derived.items()})
    zero = sql.cast("0", "double")  # a shortfall could overflow as a sum of integers
    wide = {**syntax, "add": lambda *terms: f"({_chain(zero, zero, '+', [f' + {t}' for t in terms])})"}
    for stage in described.working:
        steps.append({sql.name(own + name): translated(f, wide) for name, f in stage.items()})
    answers = zip(names, described.answers.values(), strict=True)
    return [*steps, {name: translated(f, syntax) for name, f in answers}]


def _sums(described: Description, sql: Sql, own: str, scores: list[str], listing: str | None) -> list[Step]:
    """The steps that add up the rules' points. ``listing`` names a column for the names of the rules that count."""
    # For each rule: the comment to put before it, the test of whether it counts, the rule and its points.
    terms, lists = [], dict[str, str]()
    for rule, points in described.terms:
        # A rule's text is left out if it could confuse a tool that splits scripts.
        text = f": {rule}" if re.fullmatch(r'[\w .,<>=!{}"+-]*', str(rule)) else ""
        remark = f"\n      -- {rule.name}{text}\n      "
        test = " AND ".join(sql.holds(described.test(c)) for c in rule.conditions) or "TRUE"
        if described.first_only:
            name = sql.name(f"{own}rule_{rule.member}" if rule.member else f"{own}rule")
            lists[name] = lists.get(name, "CASE") + f"{remark}WHEN {test} THEN {rule.number}"
            remark, test = "\n      ", f"{name} = {rule.number}"
        terms.append((remark, test, rule, points))
    sums = {}
    for k, (start, divisor) in enumerate(zip(described.start, described.divisors, strict=True)):
        added = [
            f"{remark}+ CASE WHEN {test} THEN {_points(described, sql, rule, points[k])} ELSE 0 END"
            for remark, test, rule, points in terms
            if k in points
        ]
        most = abs(start) + sum(abs(points.get(k, 0)) * rule.steps for rule, points in described.terms)
        first, zero = (sql.cast(str(n), "double") if most >= 2**31 else str(n) for n in (start, 0))
        total = _chain(first, zero, "+", added)
        sums[scores[k]] = total if divisor == 1 else f"{sql.cast(total, 'double')} / {divisor}"
    cases = [f"CASE WHEN {test} THEN '{rule.name} ' ELSE '' END" for _, test, rule, _ in terms]
    if listing and sql.dialect == "mysql":
        sums[listing] = "RTRIM(CONCAT({}))".format(",\n      ".join(["''", *cases]))
    elif listing:
        sums[listing] = "RTRIM({})".format(_chain("''", "''", "||", [f"\n      || {case}" for case in cases]))
    firsts = {name: f"{chain}\n      ELSE 0\n    END" for name, chain in lists.items()}
    return [firsts, sums] if firsts else [sums]


def _points(described: Description, sql: Sql, rule: Rule, points: int) -> str:
    """What a rule that fires adds to a score. For a slope, the highest step that is reached decides."""
    if rule.slope is None or rule.steps == 1:
        return str(points)
    # The cell is checked once. Repeating that for each step would make a long model too large for MySQL.
    column = described.test(rule.slope).column
    blank = f"WHEN {sql.measure(column)} IS NULL THEN {int(rule.slope.test(column)(math.nan)) * points}"
    reaches = f"WHEN {sql.number(column)} {'<=' if rule.slope.falls else '>='}"
    higher = [f"{reaches} {sql.value(cut)} THEN {n * points}" for n, cut in enumerate(rule.slope.cuts[1:], 2)]
    return "\n        ".join(["CASE", blank, *reversed(higher), f"ELSE {points} END"])


def _chain(start: str, nothing: str, sign: str, terms: list[str]) -> str:
    """``terms`` each begin with ``sign``, which ``nothing`` leaves unchanged."""
    while len(terms) > RUN:
        runs = ("".join(terms[at : at + RUN]) for at in range(0, len(terms), RUN))
        terms = [f"\n    {sign} ({nothing}{run})" for run in runs]
    return start + "".join(terms)
