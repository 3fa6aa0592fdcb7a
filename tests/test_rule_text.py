import datetime
import math
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ladle import LADClassifier, LadleError, Rule
from ladle.context.cuts import shortest_cut
from ladle.outcomes.classes import Classes
from ladle.rules.conditions import Contains, Interval, IsMissing, OneOf
from ladle.rules.parse import Parser
from ladle.table.column import Column
from tests.samples import clinic, texts

PIECES = [
    "and",
    " and ",
    "->",
    "in",
    "not",
    "is missing",
    "contains ",
    "no ",
    "at least 2 ",
    "+3",
    '"',
    "\\",
    "{",
    "}",
    ",",
    "=",
    "<",
    "-",
    " ",
    "\n",
]
awkward = (
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=3)
    .map("".join)
    .filter(str.strip)
)
finite = st.floats(allow_nan=False, allow_infinity=False)


def parsed(columns, classes, text):
    return Parser(columns, Classes(name="fate", classes=tuple(classes))).rule(text)[0]


@settings(max_examples=400)
@given(st.lists(awkward, min_size=6, max_size=6, unique=True), finite, st.datetimes(), st.booleans())
def test_any_rule_parses_back(words, number, moment, flag):
    values = tuple(words[:3])
    kinds = ["number", "date", "category", "ordinal", "sequence", "number"]
    columns = [
        Column(name, kind, values if kind in ("category", "ordinal") else ())
        for name, kind in zip(words, kinds, strict=True)
    ]
    conditions = (
        Interval(words[0], low=number, low_closed=flag),
        Interval(words[1], high=moment),
        OneOf(words[2], values[: 1 + flag], negated=number > 0),
        Interval(words[3], values[0], values[2]),
        Contains(words[4], words[5], 1 + flag, None if number > 0 else 2),
        IsMissing(words[5], flag),
    )
    rule = Rule(conditions, {words[0]: 7})
    assert parsed(columns, words[:2], str(rule)) == rule
    assert str(rule).isprintable()


@pytest.mark.parametrize("seed", range(5))
def test_printed_rules_give_the_same_predictions(seed):
    model = LADClassifier().fit(*clinic(seed=seed, classes=2 + seed % 2)).model_
    reread = replace(model, rules=tuple(map(model.parse_rule, texts(model))))
    new, _ = clinic(2000, seed + 100)
    assert (reread.predict_proba(new) == model.predict_proba(new)).all()
    rows = (
        new.head(40)
        .astype(object)
        .where(new.notna(), None)
        .assign(seen=new.seen.astype(str))
        .to_dict("records")
    )
    assert (np.vstack([model.predict_proba(row) for row in rows]) == model.predict_proba(new.head(40))).all()


COLUMNS = [
    Column("age", "number"),
    Column("day", "date"),
    Column("chest pain", "category", ("a b", "c", "d")),
    Column("dna", "sequence"),
]
TOKENS = [
    *PIECES,
    "age",
    "day",
    "chest pain",
    "dna",
    ">=",
    "!=",
    "60",
    "nan",
    "1e999",
    "2020-01-01",
    "c",
    "die",
    "always",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(TOKENS) | st.text(max_size=2), max_size=9), st.booleans())
def test_any_text_gives_a_rule_or_our_error(tokens, ends_well):
    rule = None
    with suppress(LadleError):
        rule = parsed(COLUMNS, ["die", "live"], " ".join(tokens) + " -> die" * ends_well)
    assert rule is None or parsed(COLUMNS, ["die", "live"], str(rule)) == rule


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("AGE>=60 AND age<70.0->DIE", "60 <= age < 70 -> die +1"),
        ("age > 1 and age > 5 and age <= 9 -> die +4", "5 < age <= 9 -> die +4"),
        ("age == 3 -> live", "age = 3 -> live +1"),
        ("chest pain = A B -> die", '"chest pain" = "a b" -> die +1'),
        ("chest pain != c and chest pain != d -> die", '"chest pain" not in {c, d} -> die +1'),
        ("dna contains N=O and dna contains at most 3 N=O -> die", "dna contains 1 to 3 N=O -> die +1"),
    ],
)
def test_typed_rules(typed, printed):
    assert str(parsed(COLUMNS, ["die", "live"], typed)) == printed


def test_typed_ends_are_open_or_closed():
    ages = np.array([59, 60, 61, np.nan])
    for sign, expected in {">": "001", ">=": "011", "<": "100", "<=": "110", "=": "010"}.items():
        held = parsed(COLUMNS, ["die", "live"], f"age {sign} 60 -> die").conditions[0].test(COLUMNS[0])(ages)
        assert "".join(map(str, held.astype(int))) == expected + "0"


@pytest.mark.parametrize(
    ("below", "above", "whole", "cut"),
    [
        (1.6, 1.8, False, 1.7),
        (1.6, 1.7, False, 1.65),
        (58, 63, True, 60),
        (3, 4, True, 4),
        (-0.5, 2.5, False, 0),
        (1e-7, 3e-7, False, 2e-7),
    ],
)
def test_cuts_are_short(below, above, whole, cut):
    assert shortest_cut(below, above, whole) == cut


@settings(max_examples=300)
@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_a_cut_always_separates(a, b):
    assume(a < b and math.nextafter(a, b) < math.inf)
    cut = shortest_cut(a, b, False)
    assert a < cut <= b
    assert math.isfinite(cut)


@given(st.integers(-9999, 9999), st.integers(1, 500))
def test_no_shorter_decimal_separates(start, gap):
    def digits(value):
        return len(Decimal(str(value)).normalize().as_tuple().digits) if value else 0

    between = [n / 1000 for n in range(start * 10 + 1, (start + gap) * 10)]
    assert digits(shortest_cut(start / 100, (start + gap) / 100, False)) == min(map(digits, between))


def test_time_zones_and_times_of_day():
    at = pd.Series(pd.date_range("2024-03-01 06:00", periods=30, freq="10min", tz="UTC"), name="at")
    late = at >= "2024-03-01 09:00Z"
    model = LADClassifier().fit(at.to_frame(), late).model_
    assert datetime.datetime(2024, 3, 1, 9) in vars(model.rules[0].conditions[0]).values()
    assert (model.predict(at.dt.tz_convert("Asia/Tokyo").to_frame()) == late).all()
