"""``read_table``: a file as people really save it, as a DataFrame."""

import lzma
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ladle.errors import FileError, LadleError, setting
from ladle.files.delimited import DECOMPRESSORS
from ladle.files.meaning import Reader
from ladle.files.source import ReadOptions, Source
from ladle.table.kinds import listed
from ladle.table.notation import Mark

# The module that reads each format. ``files.weka`` has the function ``open_weka``, and so on.
_FORMATS = {
    ".arff": "weka",
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"), "statistical"),
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError, pa.ArrowException)


def read_table(
    path: str | os.PathLike[str],
    *,
    kinds: Any = None,
    ignore: Sequence[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Mark | None = None,
    date_order: str | Sequence[str] | None = None,
    header_row: int | Sequence[int] | None = None,
    skip_rows: Sequence[int] = (),
    missing: Sequence[Any] | Mapping[str, Any] = (),
    keep_case: Sequence[str] = (),
    last_year: int | None = None,
) -> pd.DataFrame:
    """Read CSV or TSV (compressed too; "-" is standard input), a workbook, Parquet, ARFF, SPSS, Stata or SAS.

    Whatever could be read two ways raises ``LadleError``, naming the option that settles it.

    Parameters
    ----------
    path : str or path
        The file, or a folder of Parquet files.
    kinds : dict
        Column kinds, as for ``LADClassifier``; for example to keep "1", "2", "more" as categories.
    ignore : list of str
        Columns to leave unread.
    sheet : str or int
        A workbook's sheet, by name or counting from 1.
    encoding, separator : str
        The default encoding is UTF-8, or what a byte-order mark says. Comma, semicolon, tab and bar are recognized.
    decimal : {".", ","}
        The decimal mark.
    date_order : {"dmy", "mdy"} or list of str
        "COL=dmy" gives the order of one column.
    last_year : int
        The latest year that two digits can stand for.
    header_row : int or list of int
        The row of column names, counting from 1, or several whose names are joined. 0 says that there is none.
    skip_rows : list of int
        Rows to pass over, such as units or a footer.
    missing : list or dict
        Further words or numbers that mark a gap. A dict, or "COL=WORD", gives them for one column.
    keep_case : list of str
        Columns whose values differ by case alone.

    Returns
    -------
    DataFrame
        The table, with its numbers and dates read as such.
    """
    if isinstance(missing, Mapping):
        missing = [f"{name}={mark}" for name, marks in missing.items() for mark in listed(marks)]
    lists = listed(skip_rows), [*map(str, listed(missing))], listed(keep_case)
    options = ReadOptions(sheet, encoding, separator, decimal, date_order, header_row, *lists, last_year)
    with opened(path, options) as source:
        return Reader(source, kinds, ignore=listed(ignore)).whole().reset_index(drop=True)


def file_format(path: Path) -> str:
    """The module in ``files`` that reads a path."""
    suffix = ".parquet" if path.is_dir() else path.suffix.lower()
    if suffix in DECOMPRESSORS and path.stem.lower().endswith(".arff"):
        suffix = ".arff"
    return _FORMATS.get(suffix, "delimited")


def copy_stream(path: str | os.PathLike[str], copy: Path) -> None:
    """Save a pipe, or standard input ("-"), since a stream cannot be read twice."""
    with (
        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream,
        copy.open("wb") as file,
    ):
        shutil.copyfileobj(stream, file)


@contextmanager
def opened(path: str | os.PathLike[str], options: ReadOptions) -> Iterator[Source]:
    """Open a file. Errors raised inside the block are about it, and gain its name."""
    with ExitStack() as stack, naming(path):
        file = Path(path)
        if path == "-" or file.is_fifo() or file.is_char_device():
            file = Path(stack.enter_context(tempfile.TemporaryDirectory())) / f"input{file.suffix}"
            copy_stream(path, file)
        file.stat()
        module = file_format(file)
        if options.sheet is not None and module != "workbook":
            raise LadleError(f"It is not a workbook, so {setting('sheet')} does not apply.")
        source = getattr(import_module(f"ladle.files.{module}"), f"open_{module}")(file, options)
        source.pieces = partial(_named, path, source.pieces)
        source.parts = source.parts and partial(_named, path, source.parts)
        yield source


def _named(path: object, read: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
    """What ``read`` yields. Its errors name the file being read, even while another is being written."""
    with naming(path):
        yield from read(*arguments)


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Turn whatever goes wrong with a file into a ``FileError``."""
    path = "standard input" if path == "-" else path
    try:
        yield
    except (FileError, BrokenPipeError):
        raise
    except LadleError as error:
        raise FileError.of(path, error) from error
    except UnicodeError as error:
        problem = f"It cannot be read in this encoding ({error})."
        unread = LadleError(problem, f"Check {setting('encoding')}.", [("encoding", None)])
        raise FileError.of(path, unread) from error
    except OSError as error:
        raise FileError.of(path, LadleError(f"{error.strerror or error}.")) from error
    except _DAMAGE as error:
        damaged = LadleError(f"It is damaged, or not what its name says ({str(error)[:200]}).")
        raise FileError.of(path, damaged) from error
