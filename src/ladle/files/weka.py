"""Weka's ARFF: dense or sparse, with declared categories and dates."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import arff
import pandas as pd

from ladle.errors import LadleError, excerpt
from ladle.files.delimited import opened_text, whole_lines
from ladle.files.source import ReadOptions, Source
from ladle.table.cells import refuse_cell

_ATTRIBUTE = r"""@attribute\s+('[^']*'|"[^"]*"|\S+)\s+"""
_DATE_ATTRIBUTE = re.compile(rf"(?i)\s*({_ATTRIBUTE})date\b\s*(.*?)\s*")
_NUMBER_ATTRIBUTE = re.compile(rf"(?i)^(\s*{_ATTRIBUTE})(integer|real|numeric)\b.*")
_COMMENT = re.compile(r"""^((?:[^%'"]|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")*)%.*""")
_ROW_WEIGHT = re.compile(r"[^@].*,\s*\{\s*[\d.eE+-]+\s*\}\s*")
# The fields of a Java date format, as strptime writes them.
_JAVA_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_JAVA_FIELDS |= {"dd": "%d", "d": "%d", "HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f"}
_JAVA_FIELDS |= {"a": "%p", "Z": "%z", "XXX": "%z"}


def open_weka(path: Path, options: ReadOptions) -> Source:
    date_formats: dict[str, str] = {}

    def declared(lines: Iterator[str]) -> Iterator[str]:
        """The file as the parser knows it: without trailing comments, ranges, integers or dates."""
        for line in (line[:-1] for line in lines):
            line = _COMMENT.sub(r"\1", line) if "%" in line else line
            if line.rstrip().endswith("}") and _ROW_WEIGHT.fullmatch(line):
                raise LadleError("It gives row weights, such as {5}, which are not read. Make them a column.")
            line = _NUMBER_ATTRIBUTE.sub(r"\1numeric", line)
            if found := _DATE_ATTRIBUTE.fullmatch(line):
                date_formats[found[2].strip("'\"")] = _strptime_format(found[3])
            yield f"{found[1]}string\n" if found else line

    try:
        with opened_text(path, options) as file:
            content = arff.load(declared(whole_lines(file)))
    except LadleError:
        raise
    except (arff.ArffException, ValueError, TypeError, IndexError, OverflowError) as error:
        reason = f"{type(error).__name__} at line {error.line}" if hasattr(error, "line") else excerpt(error)
        raise LadleError(f"It is not valid ARFF: {reason}.") from error
    names = [name for name, _ in content["attributes"]]
    cells = pd.DataFrame(content["data"], range(1, len(content["data"]) + 1), names, dtype=object)
    typed = {name: _typed(cells[name], kind, date_formats.get(name)) for name, kind in content["attributes"]}
    return Source(names, lambda: iter([pd.DataFrame(typed)]), options)


def _strptime_format(java: str) -> str:
    java = java[1:-1] if java[:1] in ("'", '"') else java
    fields = re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda m: m[1] or _JAVA_FIELDS.get(m[0], m[0]), java)
    return fields or "ISO8601"


def _typed(cells: pd.Series, kind: Any, date_format: str | None) -> pd.Series:
    if isinstance(kind, list):
        return cells.astype(pd.CategoricalDtype(list(dict.fromkeys(filter(None, kind)))))
    if date_format is None:
        return cells.astype("str" if kind == "STRING" else float)
    try:
        dates = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)
    except (ValueError, re.error) as error:
        raise LadleError(f"The date format of column {excerpt(cells.name)} is not supported.") from error
    if (unread := (dates.isna() & cells.notna()).to_numpy()).any():
        refuse_cell(cells, str(cells.name), unread, "does not fit the declared date format.")
    return dates
