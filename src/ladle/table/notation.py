"""How numbers, dates and gaps are written as text. Arrow's kernels do the matching."""

import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]

# In a file these are gaps in any column. The words are gaps only among numbers or dates.
GAP_SIGNS = r"|\?|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|\\N"
GAP_WORDS = GAP_SIGNS + r"|(?i:n/?a|n\.a\.|[+-]?nan|nat|<na>|null|none|missing|-+|\x{2013}|\x{2014}|\.)"
LEADING_ZERO = r"0\d+"
# Both marks read these, as different numbers.
AMBIGUOUS_NUMBER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
NUMBER_WITH_UNIT = r"[$€£]\s?[+-]?[\d.,]+|[+-]?\d[\d.,]*\s?(%|[$€£]|[\pL°][\pL/²³]{0,7})"

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_TIME = r"([T ]\s*\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?(?i:[ap]m))?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?)?"
PLAIN_DATE = rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ,]+\d{{4}}|{_MONTH} \d\d?,? \d{{4}}){_TIME}"
DAY_MONTH_DATE = rf"\d\d?[-/.]\d\d?[-/.]\d{{4}}{_TIME}"
SHORT_YEAR_DATE = rf"(\d\d?/\d\d?/|\d\d[-.]\d\d[-.]|\d\d?[- ]{_MONTH}[- ])\d\d{_TIME}"
ANY_DATE = f"{PLAIN_DATE}|{DAY_MONTH_DATE}|{SHORT_YEAR_DATE}"


def number_pattern(mark: Mark) -> str:
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}(({group}\d{{3}})+|( \d{{3}})+|('\d{{3}})+))"
    return rf"[+-]?(({whole}({point}\d*)?|{point}\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"


ANY_NUMBER = f"{number_pattern('.')}|{number_pattern(',')}"


def matches(texts: pa.Array, pattern: str) -> Array:
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(found, dtype=bool)


def plain(texts: pa.Array) -> pa.Array:
    """Texts with typographic digits, minus signs and spaces made plain, for reading as numbers."""
    texts = pc.utf8_trim_whitespace(texts.cast(pa.string()).fill_null(""))
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        texts = pa.array([text.translate(_PLAIN) for text in texts.to_pylist()], pa.string())
    return texts


# Not NFKC, which would read a footnoted 10² as 102.
_PLAIN = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
_PLAIN |= {0xA0: " ", 0x2009: " ", 0x202F: " ", 0x2212: "-", 0x2019: "'"}


def parse_numbers(texts: pa.Array, mark: Mark) -> tuple[Array, Array]:
    """The value of each plain text (NaN if none), and whether it is a number."""
    valid = matches(texts, number_pattern(mark))
    digits = texts.filter(valid)
    for sign in (" ", "'", "," if mark == "." else "."):
        digits = pc.replace_substring(digits, sign, "")
    values = np.full(len(texts), np.nan)
    values[valid] = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    return values, valid


def parse_dates(texts: pa.Array, order: DateOrder | None) -> tuple[Array, Array]:
    """Each plain text as datetime64[us] in UTC (NaT if none), and whether it is a date.

    Without an ``order``, only dates that cannot be read two ways count.
    """
    values = np.full(len(texts), np.datetime64("NaT"), "datetime64[us]")
    chosen = matches(texts, ANY_DATE if order else PLAIN_DATE)
    written = [_year_first(text, order) for text in texts.filter(chosen).to_pylist()]
    parsed = pd.to_datetime(pd.Series(written, dtype=object), format="mixed", errors="coerce", utc=True)
    values[chosen] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return values, ~np.isnat(values)


def _year_first(text: str, order: DateOrder | None) -> str:
    """Fix the order of the fields, since pandas swaps day and month where that makes a date valid."""
    if found := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        year, month, day = map(int, found.groups())
    elif found := re.match(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)", text):
        day, month, year = map(int, found.groups())
        day, month = (month, day) if order == "mdy" else (day, month)
        if len(found[3]) == 2:
            year += 1900 if year >= 69 else 2000
    elif found := re.match(rf"(\d\d?[- ]{_MONTH}[- ])(\d\d)(?!\d)", text):
        return f"{found[1]}{19 if int(found[2]) >= 69 else 20}{text[found.end(1) :]}"
    else:
        return text
    return f"{year:04}-{month:02}-{day:02}{text[found.end() :]}" if month <= 12 else ""


def mostly(valid: Array, other: Array, counts: Array) -> bool:
    """Whether distinct texts look like values of one kind with a few strays, and not like categories.

    ``valid`` and ``other`` mark the texts that are and are not of that kind; ``counts`` are their rows.
    """
    good, bad = counts[valid].sum(), counts[other].sum()
    if not good:
        return False
    few_words_among_many_values = valid.sum() > 10 and other.sum() <= max(3, valid.sum() // 5)
    return bool(good >= 9 * bad or (bad == 1 and good > 1) or few_words_among_many_values)
