"""SPSS, Stata and SAS files. Cells are handed on as stored, and ``files.codes`` applies their labels and formats."""

import codecs
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from ladle.errors import LadleError
from ladle.files.read import naming
from ladle.files.source import ReadOptions, Source
from ladle.table.cells import spell
from ladle.table.column import Coding

_READERS = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PACKAGES = {"sav": "spss", "dta": "stata", "sas7bdat": "sas", "xport": "sas"}
_WIDTH = "0123456789."  # what may follow the name of a SAS format


def open_statistical(path: Path, options: ReadOptions) -> Source:
    """Open a statistical package's file. Values that it declares missing become gaps."""
    reader = _READERS[path.suffix.lower()]
    # pyreadstat's own conversion drops whole days from a duration, and has no months, quarters or weeks.
    frame, about = _read(reader, path, options, disable_datetime_conversion=True)
    frame.index += 1
    package, value_labels, notes = _PACKAGES[reader], about.variable_value_labels, []
    catalogs = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
    if package == "sas" and (catalog := next(filter(Path.is_file, catalogs), None)):
        with naming(catalog):
            sets = _read("sas7bcat", catalog, options)[1].value_labels
        sets = {key.rstrip(_WIDTH): labels for key, labels in sets.items()}
        value_labels = {
            name: sets.get(key.rstrip(_WIDTH), {}) for name, key in about.variable_to_label.items()
        }
        notes.append(f"Value labels were read from {catalog.name}.")
    codings = {}
    for name in frame:
        is_text = about.readstat_variable_types[name] == "string"
        frame[name] = frame[name].astype("str") if is_text else pd.to_numeric(frame[name])
        # Labels on missing values, such as Stata's .a, have a key of the other type, or NaN.
        own = {
            k: v for k, v in value_labels.get(name, {}).items() if isinstance(k, str) == is_text and k == k
        }
        codings[name] = Coding(
            tuple((spell(code), own[code]) for code in sorted(own) if own[code].strip()),
            "" if is_text else f"{package} {about.original_variable_types.get(name) or ''}",
            about.variable_measure.get(name) == "ordinal",
        )
    labels = {name: label for name, label in about.column_names_to_labels.items() if label and label != name}
    return Source([*frame], lambda: iter([frame]), options, notes, labels=labels, codings=codings)


def _read(reader: str, path: Path, options: ReadOptions, **settings: Any) -> Any:
    # pyreadstat gives the name to iconv, which knows "iso8859-1" and "euc-kr", but not "latin-1" or "euc_kr".
    encoding = options.encoding and codecs.lookup(options.encoding).name.replace("_", "-")
    try:
        return getattr(pyreadstat, f"read_{reader}")(path, encoding=encoding, **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        if "encoding" in str(error) or "character set" in str(error):
            raise UnicodeError(error) from error
        raise LadleError(f"It is damaged, or not what its name says ({error}).") from error
