"""How numbers, dates and gaps are written as text. Arrow's kernels do the matching."""

import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ladle.arrays import Array
from ladle.limits import MAX_LISTED_VALUES

Mark = Literal[".", ","]
MARKS: tuple[Mark, Mark] = (".", ",")
DateOrder = Literal["dmy", "mdy"]

# In a file, GAP_SIGNS mark a gap in any column, and GAP_WORDS only in a column of numbers or dates.
GAP_SIGNS = r"|\?|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|\\N"
GAP_WORDS = GAP_SIGNS + r"|(?i:n/?a|n\.a\.|[+-]?nan|nat|<na>|null|none|missing|-+|\x{2013}|\x{2014}|\.)"
_USUAL_GAPS = pa.array(["", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "?", "."])
# The start of a text that a spreadsheet would run as a formula. Ladle writes an apostrophe before such text.
FORMULA = "\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]|[\\t\\r]"
DEFUSED = f"^'({FORMULA})"
LEADING_ZERO = r"0\d+(\.\d*)?"
# A number such as 1,234, whose value depends on which character is the decimal mark.
AMBIGUOUS_NUMBER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
# A number whose point can only be a decimal point.
PLAIN_FRACTION = r"-?((0|\d{4,})\.\d+|\d+\.(\d\d?|\d{4,}))([eE][+-]?\d+)?"
_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|RUB|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|kr\.?|Rs\.?"
)
_AMOUNT = (
    rf"^(?P<open>\(?)(?P<bound>[<>]=?|≤|≥|)\s*(?P<sign>[+-]?)\s*(?P<before>{_CURRENCY}|)\s*(?P<inner>\(?)"
    r"(?P<digits>[+-]?[\d.,](?:[\d.,' ]*\d)?)\s*"
    r"(?P<after>%|\p{Sc}|[\pL°](?:[a-zA-Z/]|[^[:ascii:]]){0,9}[23]?\.?|)(?P<close>\)?)$"
)
_CLOCK = r"(?P<sign>-?)(?P<h>\d{1,6}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))? ?(?P<half>(?i:[ap]m)?)"
# The unit of a column of times of day, which are read as hours.
CLOCK = "h:mm"

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_TIME = r"([T :]\s*\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?(?i:[ap]m))?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?)?"
PLAIN_DATE = rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]?{_MONTH}[- ,]*\d{{4}}|{_MONTH} \d\d?,? \d{{4}}){_TIME}"
DAY_MONTH_DATE = rf"\d\d?[-/.]\d\d?[-/.]\d{{4}}{_TIME}"
SHORT_YEAR_DATE = rf"(\d\d?/\d\d?/|\d\d[-.]\d\d[-.]|\d\d?[- ]?{_MONTH}[- ]?)\d\d{_TIME}"
ANY_DATE = f"{PLAIN_DATE}|{DAY_MONTH_DATE}|{SHORT_YEAR_DATE}"
_YEAR_MONTH = rf"[12]\d{{3}}-(0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}}"
# By default a two-digit year falls in the hundred years that end with LAST_YEAR, as in POSIX.
LAST_YEAR = 2068
# With this many values or fewer, amounts, times and months are taken for categories.
FEW_VALUES = 10


@dataclass(frozen=True)
class Notation:
    """How a training column was written, which settles what is ambiguous in new data.

    ``thousands`` says that the mark other than ``decimal`` set thousands apart, and ``bounds`` that cells such as
    "<0.5" occurred.
    """

    unit: str = ""
    decimal: Mark | None = None
    thousands: bool = False
    bounds: bool = False
    date_order: DateOrder | None = None
    last_year: int | None = None

    @property
    def remarks(self) -> list[str]:
        """What a reader must know to give a cell as a plain number."""
        unit = "hours, so that 18:30 is 18.5" if self.unit == CLOCK else self.unit
        bounds = "takes <x for a number just below x, and >x for one just above" if self.bounds else ""
        return [remark for remark in (unit and f"is in {unit}", bounds) if remark]


def number_pattern(mark: Mark) -> str:
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}(({group}\d{{3}})+|( \d{{3}})+|('\d{{3}})+))"
    return rf"[+-]?(({whole}({point}\d*)?|{point}\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"


ANY_NUMBER = f"{number_pattern('.')}|{number_pattern(',')}"


def matches(texts: pa.Array, pattern: str) -> Array:
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(found, dtype=bool)


def buffers(texts: pa.Array) -> tuple[Array, pa.Buffer]:
    """Arrow's offsets and the bytes of all the texts joined, which are far faster to search than each text apart."""
    offsets = np.frombuffer(texts.buffers()[1], np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return offsets - offsets[0], (texts.buffers()[2] or pa.py_buffer(b""))[offsets[0] : offsets[-1]]


def byte_at(texts: pa.Array, position: int) -> Array:
    """Each text's byte at a position, or 0 if the text is too short."""
    offsets, data = buffers(texts)
    places = offsets[:-1] + position
    found = np.frombuffer(data or b"0", np.uint8).take(places, mode="clip")
    return np.where(places < offsets[1:], found, 0)


def plain(texts: pa.Array) -> pa.Array:
    """Texts with typographic digits, minus signs and spaces made plain, for reading as numbers."""
    texts = pc.utf8_trim_whitespace(texts.cast(pa.string()).fill_null(""))
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        texts = pa.array([text.translate(_PLAIN) for text in texts.to_pylist()], pa.string())
    return texts


# Not NFKC, which would read a footnoted 10² as 102.
_PLAIN = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
_PLAIN |= {0xA0: " ", 0x2009: " ", 0x202F: " ", 0x2212: "-", 0x2019: "'"}


def undressed(texts: pa.Array) -> tuple[pa.Array, Array, Array]:
    """Amounts such as "($1,200)" and "<5 mg" as bare numbers, with each one's unit, and -1 or 1 for < or >."""
    units, bounds = np.full(len(texts), "", object), np.zeros(len(texts))
    dressed = ~matches(texts, f"{ANY_NUMBER}|\\D*|{PLAIN_DATE}")
    if dressed.any():  # the second pattern takes milliseconds to compile
        dressed &= matches(texts, _AMOUNT)
    if not dressed.any():
        return texts, units, bounds
    parts = pc.extract_regex(texts.filter(dressed), _AMOUNT).field

    def joined(*names: str) -> pa.Array:
        return pc.binary_join_element_wise(*map(parts, names), "")

    written = pc.utf8_lower(joined("before", "after"))
    units[dressed] = pc.replace_substring_regex(written, r"(\pL{3})s$|\.$", r"\1")  # no plural, no full stop
    bounds[dressed] = matches(parts("bound"), ">") * 1 - matches(parts("bound"), "<")
    # Accountants bracket a negative amount. A lone bracket stays, and so is no number.
    sign = pc.replace_substring_regex(joined("open", "inner", "close", "sign"), r"^\(\)$", "-")
    numbers = pc.binary_join_element_wise(sign, parts("digits"), "")
    return pc.replace_with_mask(texts, dressed, numbers), units, bounds


def cast_numbers(texts: pa.ChunkedArray, kind: pa.DataType) -> Array | None:
    """Numbers as a program writes them, which need no patterns. None if any text is not one, or may be a code."""
    parts = []
    # A cast that fails is slow, so a few cells go first.
    for part in (*texts[:50].chunks, *texts[50:].chunks):
        first = byte_at(cells := part.cast(pa.string()), 0)
        if ((first == ord("0")) & (byte_at(cells, 1) >= ord("0"))).any():  # a leading zero
            return None
        has_words = ((first > ord("9")) | (first == ord("."))).any()
        is_gap = pc.is_in(cells, _USUAL_GAPS) if has_words else pc.equal(cells, "")
        try:
            parts.append(np.asarray(pc.if_else(is_gap, None, cells).cast(kind)))
        except pa.ArrowInvalid:
            return None
    values = np.concatenate(parts) if len(texts) else np.array([np.nan])
    return values if -1e15 < np.fmin.reduce(values) <= np.fmax.reduce(values) < 1e15 else None


def parse_numbers(texts: pa.Array, mark: Mark, unit: str | None = "") -> Array:
    """The value of each plain text, or NaN if it is no number or has another ``unit``. None allows any unit."""
    bare, units, bounds = undressed(texts)
    valid = matches(bare, number_pattern(mark)) & ((units == "") | (units == unit) | (unit is None))
    digits = bare.filter(valid)
    for sign in (" ", "'", "," if mark == "." else "."):
        digits = pc.replace_substring(digits, sign, "")
    values = np.full(len(texts), np.nan)
    values[valid] = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    values[bounds != 0] += 1e-6 * bounds[bounds != 0] * np.maximum(np.abs(values[bounds != 0]), 1e-6)
    if unit == CLOCK and (timed := matches(texts, _CLOCK)).any():
        parts = pc.extract_regex(texts.filter(timed), f"^{_CLOCK}$").field
        hours, minutes, seconds = (
            np.asarray(pc.utf8_lpad(parts(name), 1, "0").cast(pa.float64())) for name in "hms"
        )
        half = parts("half")
        hours = np.where(matches(half, ""), hours, hours % 12 + 12 * matches(half, "(?i:pm)"))
        values[timed] = np.where(matches(parts("sign"), "-"), -1, 1) * (hours + minutes / 60 + seconds / 3600)
    return values


def parse_dates(texts: pa.Array, order: DateOrder | None, last_year: int | None = None) -> Array:
    """Each plain text as datetime64[us] in UTC, or NaT. Without an ``order``, only dates that read one way count."""
    values = np.full(len(texts), np.datetime64("NaT"), "datetime64[us]")
    chosen = matches(texts, f"{ANY_DATE if order else PLAIN_DATE}|{_YEAR_MONTH}")
    if not chosen.any():
        return values
    written, replace = texts.filter(chosen), pc.replace_substring_regex
    if (short := matches(written, SHORT_YEAR_DATE)).any():
        last = last_year or LAST_YEAR
        pattern = r"^(?P<day>\d+\D+(?:\d+[-/.])??)(?P<year>\d\d)(?P<time>$|[T :].*)"
        parts = pc.extract_regex(written.filter(short), pattern).field
        years = pa.array(last - (last - np.asarray(parts("year").cast(pa.int64()))) % 100).cast(pa.string())
        in_full = pc.binary_join_element_wise(parts("day"), years, parts("time"), "")
        written = pc.replace_with_mask(written, short, in_full)
    written = replace(written, r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-")
    year_first = r"\3-\1-\2" if order == "mdy" else r"\3-\2-\1"
    written = replace(written, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", year_first)
    # Blank a date whose month is over 12, because pandas would swap its day and month to make it valid.
    written = replace(written, r"^\d{4}-(1[3-9]|[2-9]\d)-.*", "")
    written = replace(written, r"^([^:]*\d{4}):(\d\d?:)", r"\1 \2")
    cells = written.to_pandas()
    parsed = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (rest := parsed.isna()).any():
        parsed[rest] = pd.to_datetime(cells[rest], format="mixed", errors="coerce", utc=True).dt.as_unit("us")
    values[chosen] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return values


def text_kind(texts: pa.Array, counts: Array) -> str | None:
    """What distinct plain texts mostly are: "number", "date", or None for words and codes."""
    every, step = texts, len(texts) // 2000 + 1
    if step > 1:
        texts, counts = texts.take(np.arange(0, len(texts), step)), counts[::step]
    filled, numbers, dates = ~matches(texts, GAP_WORDS), matches(texts, ANY_NUMBER), matches(texts, ANY_DATE)
    bare = texts
    if filled.sum() > FEW_VALUES and not (numbers | dates | ~filled).all():
        bare, units, _ = undressed(texts)
        numbers |= (matches(bare, ANY_NUMBER) & (len({*units} - {""}) <= 3)) | matches(texts, _CLOCK)
        dates |= matches(texts, _YEAR_MONTH)
    if mostly(numbers, filled & ~numbers, counts):
        return None if matches(bare, LEADING_ZERO).any() or matches(every, LEADING_ZERO).any() else "number"
    return "date" if mostly(dates, filled & ~dates, counts) else None


def unit_of(texts: pa.Array, counts: Array) -> tuple[str, bool]:
    """The commonest unit, if at least half the filled cells have one, and whether any cell is a bound."""
    _, units, bounds = undressed(texts)
    units[matches(texts, _CLOCK)] = CLOCK
    filled = ~matches(texts, GAP_WORDS)
    if 2 * counts[units != ""].sum() < max(counts[filled].sum(), 1):
        return "", bool(bounds.any())
    return str(pd.Series(counts[units != ""]).groupby(units[units != ""]).sum().idxmax()), bool(bounds.any())


def evidence(texts: pa.Array, kind: str) -> dict[str, Array]:
    """Which texts prove each decimal mark or order of day and month, and which are in doubt."""
    if kind == "date":
        doubtful = pc.if_else(matches(texts, DAY_MONTH_DATE), texts, "")
        dmy, mdy = parse_dates(doubtful, "dmy"), parse_dates(doubtful, "mdy")
        is_dmy, is_mdy = ~np.isnat(dmy), ~np.isnat(mdy)
        return {
            "dmy": is_dmy & ~is_mdy,
            "mdy": is_mdy & ~is_dmy,
            "doubt": is_dmy & is_mdy & (dmy != mdy),
            "short year": matches(texts, SHORT_YEAR_DATE),
            "year first, early": matches(texts, r"\d{4}-\d\d-(0\d|1[0-2]).*"),
            "year first, late": matches(texts, r"\d{4}-\d\d-(1[3-9]|[23]\d).*"),
        }
    bare = undressed(texts)[0]
    point, comma = matches(bare, number_pattern(".")), matches(bare, number_pattern(","))
    has_point, has_comma = (np.asarray(pc.match_substring(bare, mark)) for mark in MARKS)
    # These currencies are never written with a decimal comma.
    comma &= ~(point & has_comma & matches(texts, r"[(+-]?([$£¥₹]|USD|GBP|JPY).*"))
    found = {".": point & ~comma, ",": comma & ~point, "under 1000": matches(bare, r"[+-]?\d{2,3}")}
    found["no list"] = found[","] & ~matches(texts, r"\d+,(0|[1-9]\d?)")  # "2,4" may be two ticked answers
    found |= {"grouped .": found["."] & has_comma, "grouped ,": found[","] & has_point}
    return found | {"doubt .": point & comma & has_point, "doubt ,": point & comma & has_comma}


def notation_of(texts: pa.Array, counts: Array, kind: str) -> Notation:
    """A column's notation, as far as its own cells prove it."""
    shown = {sort for sort, texts_that_show in evidence(texts, kind).items() if texts_that_show.any()}
    if kind == "date":
        is_proved = ("dmy" in shown) != ("mdy" in shown)
        return Notation(date_order="dmy" if "dmy" in shown else "mdy") if is_proved else Notation()
    decimal: Mark | None = "," if shown & {".", ","} == {","} else "." if "grouped ." in shown else None
    unit, bounds = unit_of(texts, counts)
    return Notation(unit, decimal, f"grouped {decimal}" in shown, bounds)


def mostly(valid: Array, other: Array, counts: Array) -> bool:
    """Whether distinct texts look like values of one kind with a few strays, and not like categories.

    ``valid`` and ``other`` mark the texts that are and are not of that kind; ``counts`` are their rows.
    """
    good, bad = counts[valid].sum(), counts[other].sum()
    # A handful of common values and a word are grades or codes, such as cylinders of 4, 6, 8 and "rotary".
    if not good or (bad and 2 < valid.sum() <= MAX_LISTED_VALUES and good >= 10 * valid.sum()):
        return False
    few_words_among_many_values = valid.sum() > 10 and other.sum() <= max(3, valid.sum() // 5)
    return bool(good >= 9 * bad or (bad == 1 and good > 1) or few_words_among_many_values)
