"""Random models over awkward columns, with rows that sit on, beside and outside their conditions."""

import datetime
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ladle import Rule, RuleModel
from ladle.model.data import Member
from ladle.outcomes.classes import Classes
from ladle.outcomes.two_classes import TwoClasses
from ladle.rules.conditions import Interval, IsMissing, OneOf, Slope
from ladle.table.column import Column, Profile

HOSTILE = [
    "O'Neil",
    'say "x"',
    "</script><script>alert(1)</script>",
    "a;--",
    "b\\",
    "{{7*7}} %s",
    "Größe\n*/",
]
ENSEMBLES = ["majority of fitted", "majority of simple", "majority of first"]
CUTS = [-1e-7, 0.0, 0.1 + 0.2, 0.7, 1.7, 60.0, 100003.0, 2.0**53, 1e22]
# The step and the ends. Dividing by a step of 0.1 would miscount, and 100 steps times the points overflow a byte.
SLOPES = [(0.1, 0.0, 1.7), (0.35, -0.7, 0.7), (20.0, 0.0, 100.0), (0.6, 0.0, 60.0), (3.0, 100000.0, 100003.0)]
STEPS = [-0.35, 0.1, 0.3, 0.35, 0.6, 1.2, 1.8, 20.0, 59.4, 100.0]
DAYS = [datetime.datetime(*day) for day in [(1969, 7, 20), (2020, 2, 29), (2021, 6, 1, 12, 30), (2024, 1, 1)]]
JOBS = (*HOSTILE, "partime", "café", "AA", "Aa", "None")
RANKS = ("low", "mid", "high", "top")
STRANGERS = ["PARTIME ", "  Partime", "CAFÉ", "CAFé", "aa", "freelance", " LOW", "partime\t", "", "  ", None]


def random_model(seed, vote="fitted", n_rules=12):
    if vote.startswith("majority of "):
        return random_ensemble(seed, vote.removeprefix("majority of "), n_rules)
    rng = np.random.default_rng(seed)

    def pick(items, size):
        return [items[at] for at in sorted(rng.choice(len(items), size, replace=False))]

    names = [str(name) for name in rng.permutation([*HOSTILE, "class", "order"])]
    kinds = [("number", ()), ("number", ()), ("date", ()), ("category", JOBS), ("ordinal", RANKS)]
    columns = tuple(Column(name, *kind) for name, kind in zip(names, kinds, strict=False))
    typical = {"number": 0.7, "date": 1622505600.0, "category": "café", "ordinal": "mid"}
    columns = tuple(
        replace(c, profile=Profile(typical[c.kind])) if rng.random() < 0.5 else c for c in columns
    )

    def condition(column):
        if rng.random() < 0.12:
            return IsMissing(column.name, bool(rng.integers(2)))
        if column.kind == "category":
            return OneOf(column.name, tuple(pick(JOBS, rng.integers(1, 5))), bool(rng.integers(2)))
        low, high = pick({"number": CUTS, "date": DAYS, "ordinal": RANKS}[column.kind], 2)
        ends = [(low, None), (None, high), (low, high)][rng.integers(3)]
        return Interval(column.name, *ends, bool(rng.random() < 0.8), bool(rng.random() < 0.2))

    classes = [(0, 1), (False, True), tuple(sorted(pick(HOSTILE, 3))), ("no", "yes")][seed % 4]

    def rule():
        k = int(rng.integers(len(classes)))
        weight = {"weighted": round(rng.uniform(0.01, 0.3), 1 + seed % 4) or 0.1, "first": 1}.get(
            vote, int(rng.integers(1, 6))
        )
        is_shared = len(classes) > 2 and vote == "fitted" and rng.random() < 0.5
        points = {classes[k]: weight} | ({classes[k - 1]: 1} if is_shared else {})
        if vote == "first":
            points = {classes[k]: 0.6} | {other: 0.2 for other in classes if other != classes[k]}
        conditions = tuple(map(condition, pick(columns, rng.integers(1, 4))))
        if vote == "fitted" and rng.random() < 0.3:
            slope = Slope(columns[rng.integers(2)].name, *SLOPES[rng.integers(len(SLOPES))])
            conditions = (slope, *conditions[: rng.integers(2)])
            if len(classes) > 2:
                points = [points, {classes[k]: -weight}, {classes[k]: weight, classes[k - 1]: -2}][
                    rng.integers(3)
                ]
        return Rule(conditions, points)

    fitted = vote == "fitted"
    rules = tuple(rule() for _ in range(n_rules))
    start = {label: int(rng.integers(3)) * fitted for label in classes}
    about = {
        "name": names[-1],
        "classes": classes,
        "preference": tuple(rng.permutation(len(classes)).tolist()),
    }
    cut = int(rng.integers(-3, 4)) if fitted and seed % 4 == 3 else None
    outcome = TwoClasses(**about, positive=seed // 4 % 2, cut=cut) if len(classes) == 2 else Classes(**about)
    return RuleModel(outcome=outcome, columns=columns, rules=rules, vote=vote, start=start)


def random_ensemble(seed, vote, n_rules):
    """Four members, so that votes tie; the last has no rules."""
    model, rng = random_model(seed, vote, n_rules), np.random.default_rng(seed)
    starts = rng.integers(3, size=(4, len(model.classes))) * (vote == "fitted")
    return replace(
        model,
        rules=tuple(replace(rule, member=1 + 3 * at // n_rules) for at, rule in enumerate(model.rules)),
        members=tuple(Member(tuple(start), model.cut) for start in starts.tolist()),
        start=dict.fromkeys(model.classes, 0),
    ).with_outcome(cut=None)


def random_rows(model, seed, n=150):
    """Dicts of plain cells, and the same as a table."""
    rng = np.random.default_rng(seed)
    beside = [math.nextafter(cut, way) for cut in CUTS + STEPS if cut for way in (-math.inf, math.inf)]
    second = datetime.timedelta(seconds=1)
    choices = {
        "number": [*CUTS, *STEPS, *beside, math.inf, -math.inf, *[math.nan, None] * 4],
        "date": [*(day + step * second for day in DAYS for step in (-1, 0, 1)), None],
        "category": [*JOBS, *STRANGERS],
        "ordinal": [*RANKS, *RANKS, *STRANGERS],
    }
    rows = [
        {c.name: choices[c.kind][rng.integers(len(choices[c.kind]))] for c in model.columns} for _ in range(n)
    ]
    return rows, pd.DataFrame(rows)
