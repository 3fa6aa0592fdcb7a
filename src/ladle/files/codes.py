"""What the codes in a statistical package's file stand for. A model's columns settle it, so no row affects another."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from ladle.errors import excerpt, setting
from ladle.files import formats
from ladle.files.source import Source
from ladle.table.cells import spell
from ladle.table.column import Coding, Column, Profile
from ladle.table.kinds import Declared

# Up to this share of rows may lack a label in a column of categories.
MOST_UNLABELLED = 0.05


def decode(source: Source, kinds: dict[str, Declared], trained: Mapping[str, Column]) -> None:
    """Apply the source's ``codings`` to its cells, and keep those that a model should remember.

    Times become text such as 18:30, and are added to ``kinds`` as numbers.
    """
    if not source.codings:
        return
    frame, codings = pd.concat(source.pieces()), source.codings
    source.pieces, source.codings = lambda: iter([frame]), {}
    for name, coding in codings.items():
        cells, column, kind = source.without_gap_codes(frame[name]), trained.get(name), kinds.get(name)
        labels, format = dict(coding.labels), coding.format
        said: list[str] = []
        # A date that has lost its format takes the one it had in training, if the same package wrote both.
        if (
            column
            and not formats.family(format)
            and column.coding.format.startswith(format.partition(" ")[0])
        ):
            format = format and column.coding.format
        if formats.family(format):
            frame[name], source.codings[name] = _timed(cells, format, labels, said), Coding(format=format)
            if formats.is_duration(format):
                kinds.setdefault(name, "number")
        elif not labels:
            continue
        elif kind != "number" and (kind or _are_categories(cells, labels)):
            ranks = [*map(spell, kind)] if isinstance(kind, list | tuple) else []
            known, is_ordered = column.categories if column else ranks, coding.is_ordered or kind == "ordinal"
            frame[name] = _categories(cells, labels, known, is_ordered, [] if column else said)
            source.codings[name] = Coding(coding.labels)
        elif column:
            source.codings[name] = column.coding
            # A column that no rule uses has no profile, and has not kept its labels.
            if column.profile != Profile():
                familiar = {*dict(column.coding.labels), *source.gap_marks[name]}
                said += _kept_as_numbers(cells, labels, familiar)
        elif cells.dtype.kind in "iuf":
            source.codings[name] = Coding(coding.labels)
            if gaps := _gap_codes(cells, labels):
                source.gap_marks[name].update(gaps)
                said.append(
                    f"labelled values outside the run of the others are gaps: {_listed(gaps.items())}."
                )
            said += _kept_as_numbers(cells, labels, gaps)
        source.notes += (f"Column {excerpt(name)}: {text}" for text in said)


def _listed(labels: Iterable[tuple[str, str]]) -> str:
    items = [f"{code} ({excerpt(label)})" for code, label in labels]
    return ", ".join(items[:8]) + (f" and {len(items) - 8} more" if len(items) > 8 else "")


def _kept_as_numbers(cells: pd.Series, labels: Mapping[str, str], known: Collection[str]) -> list[str]:
    """A note on the labelled values in the cells, other than those that are ``known``."""
    present = {*map(spell, cells.dropna().unique())} - {*known}
    kept = _listed(pair for pair in labels.items() if pair[0] in present)
    advice = f"If one marks a gap, give it to {setting('missing')}."
    return [f"labelled values are read as numbers: {kept}. {advice}"] if kept else []


def _timed(cells: pd.Series, format: str, labels: Mapping[str, str], said: list[str]) -> pd.Series:
    if (is_labelled := cells.isin([*map(float, labels)])).any():
        said.append(f"labelled values among dates or times are gaps: {_listed(labels.items())}.")
        cells = cells.mask(is_labelled)
    if formats.is_duration(format):
        return formats.durations(cells, format)
    dates = formats.dates(cells, format)
    if (lost := dates.isna() & cells.notna()).any():
        said.append(f"a date outside the years 1 to 9999 is a gap; the first is in row {lost.idxmax()}.")
    return dates


def _are_categories(cells: pd.Series, labels: Mapping[str, str]) -> bool:
    """Whether the codes are text, or nearly all labelled. A scale with labels on only some values is a number."""
    counts = cells.value_counts()
    is_labelled = np.array([spell(code) in labels for code in counts.index], bool)
    are_most = is_labelled.sum() > (~is_labelled).sum()
    return cells.dtype.kind == "O" or bool(
        are_most and counts[~is_labelled].sum() <= MOST_UNLABELLED * counts.sum()
    )


def _categories(
    cells: pd.Series, labels: Mapping[str, str], known: Collection[str], is_ordered: bool, said: list[str]
) -> pd.Series:
    """Each cell's label. A code stands for itself if it has none, or if ``known`` has the code and not the label."""
    present = [code for code in cells.dropna().unique().tolist() if code != "" or "" in labels]
    codes = sorted({*present, *(labels if cells.dtype.kind == "O" else map(float, labels))})
    by_code = not any(label in known for label in labels.values()) and any(code in known for code in labels)
    words = {code: spell(code) if by_code else labels.get(spell(code), spell(code)) for code in codes}
    uses = Counter(words[code] for code in present)
    if shared := [(spell(code), words[code]) for code in sorted(present) if uses[words[code]] > 1]:
        said.append(f"codes with the same label are one category: {_listed(shared)}.")
    if (bare := cells.isin([code for code in present if spell(code) not in labels])).any():
        said.append(f"a code without a label is its own category; the first is in row {bare.idxmax()}.")
    return cells.map(words).astype(pd.CategoricalDtype([*dict.fromkeys(words.values())], ordered=is_ordered))


def _gap_codes(cells: pd.Series, labels: Mapping[str, str]) -> dict[str, str]:
    """The labelled codes that lie apart from the run of the unlabelled values, such as -1 for "Don't know"."""
    codes = np.array([*map(float, labels)])
    rest = np.setdiff1d(cells.dropna(), codes)
    if not len(rest):
        return {}
    low, high, step = rest[0], rest[-1], max(1, np.median(np.diff(rest)) if len(rest) > 1 else 1)
    below, above = codes[codes < low].max(initial=-np.inf), codes[codes > high].min(initial=np.inf)
    # The labelled ends of a rating scale belong to it, even if no row comes near them.
    if (below in (0, 1) and above in (3, 4, 5, 6, 7, 10, 100)) or (below == -above and above <= 5):
        low, high = below, above
    elif 0 < low <= np.diff(rest).max(initial=0):  # 0 is "none" among amounts that come close to it
        low = 0
    for code in codes[codes > high]:
        high = code if code - high <= step else high
    for code in codes[codes < low][::-1]:
        low = code if low - code <= step and not code < 0 <= low else low
    # A label that gives its own code as a bound, such as "90 or older" or "90+", marks a real value.
    return {
        code: label
        for code, label in labels.items()
        if not low <= float(code) <= high
        and not re.search(rf"(?<![\d-]){code}(\+| (or|and) )|[<>≤≥]=? ?{code}\b", label.replace(",", ""))
    }
