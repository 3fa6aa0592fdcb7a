"""Reading a column's cells as numbers, dates or spellings."""

import datetime
import decimal
import numbers
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from ladle.arrays import Array
from ladle.errors import CellTypeError, LadleError, excerpt, setting
from ladle.table import notation
from ladle.table.notation import Notation

_SCALARS = (str, numbers.Real, np.bool_, decimal.Decimal, datetime.date, datetime.time, np.datetime64)
EPOCH = datetime.datetime(1970, 1, 1)
PLAIN = Notation()


def spell(value: Any) -> str:
    """A cell as text. Whole numbers have no point, so 3 and 3.0 are one category."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    return str(value)


def spellings(cells: pd.Series, name: str) -> tuple[Array, list[str]]:
    """Each row's index into the column's distinct spellings, or -1 for a missing or blank cell."""
    try:
        codes, distinct = cells.array.factorize()
    except TypeError:
        codes, distinct = np.arange(len(cells)), cells.array
    values = np.asarray(distinct, dtype=object).tolist()
    if isinstance(cells.dtype, pd.StringDtype) and " " not in {text[:1] or " " for text in values}:
        return codes, values
    if cells.dtype.kind in "iu":
        return codes, [*map(str, values)]
    for index, value in enumerate(values):
        if not isinstance(value, (*_SCALARS, pd.Interval, pd.Period)) and value is not None:
            row = cells.index[np.argmax(codes == index)]
            raise CellTypeError(
                f"Column {excerpt(name)}, row {row}: each cell of the argument must be a string, a number "
                f"or a date, not {type(value).__name__}."
            )
    texts = [spell(value) for value in values]
    kept = {text: i for i, text in enumerate(dict.fromkeys(text for text in texts if text.strip(" ")))}
    if len(kept) < len(texts):
        codes = np.array([*(kept.get(text, -1) for text in texts), -1])[codes]
    return codes, list(kept)


def is_numeric(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iufm"


def read_numbers(cells: pd.Series, name: str, style: Notation = PLAIN) -> Array:
    """The cells as float64, with NaN for gaps and durations in days. No cell affects how another is read."""
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(hours=1 if style.unit == notation.CLOCK else 24)
    if cells.dtype.kind in "iufb":
        if isinstance(cells.dtype, np.dtype):
            return np.ascontiguousarray(cells.to_numpy(), dtype=np.float64)
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
    codes, texts = spellings(cells, name)
    written = notation.plain(pa.array(texts, pa.string()))
    values, has_comma = notation.parse_numbers(written, ".", style.unit), notation.matches(written, ".*,.*")
    if style.decimal == ",":
        other = notation.parse_numbers(written, ",", style.unit)
        prefers_comma = ~np.isnan(other) & (has_comma | style.thousands)
        values = np.where(np.isnan(values) | prefers_comma, other, values)
    elif not style.thousands and has_comma.any():
        values[notation.evidence(written, "number")["doubt ,"]] = np.nan
    _refuse_strays(cells, name, codes, written, ~np.isnan(values), wanted_number(style.unit))
    return np.asarray(np.append(values, np.nan)[codes])


def wanted_number(unit: str) -> str:
    return "a time such as 18:30" if unit == notation.CLOCK else f"a number in {unit}" if unit else "a number"


def read_dates(cells: pd.Series, name: str, style: Notation = PLAIN) -> Array:
    """The cells as float64 seconds since 1970 in UTC, with NaN for gaps."""
    if cells.dtype.kind == "M":
        moments = pd.to_datetime(cells, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    else:
        codes, texts = spellings(cells, name)
        written = notation.plain(pa.array(texts, pa.string()))
        values = notation.parse_dates(written, style.date_order, style.last_year)
        valid = ~np.isnat(values)
        if style.last_year is None:
            valid &= ~notation.matches(written, notation.SHORT_YEAR_DATE)
        _refuse_strays(cells, name, codes, written, valid, "a date written year first")
        moments = np.append(values, np.datetime64("NaT"))[codes]
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)


def seconds(moment: datetime.datetime) -> float:
    return (moment - EPOCH).total_seconds()


def _refuse_strays(
    cells: pd.Series, name: str, codes: Array, written: pa.Array, valid: Array, wanted: str
) -> None:
    stray = ~valid & ~notation.matches(written, notation.GAP_WORDS)
    if stray.any():
        advice = f"Correct it, leave it empty, or fit with {setting('kinds', {name: 'category'})}."
        refuse_cell(cells, name, np.append(stray, False)[codes], f"is not {wanted}. {advice}")


def refuse_cell(
    cells: pd.Series,
    name: str,
    faulty: Array,
    problem: str,
    advice: str = "",
    remedies: Iterable[tuple[str, Any]] = (),
) -> NoReturn:
    at = int(np.argmax(faulty))
    place = f"Column {excerpt(name)}, row {cells.index[at]}"
    raise LadleError(f"{place}: {excerpt(cells.iloc[at])} {problem}", advice, remedies)
