"""The model file: small, versioned JSON, with rules in the syntax they print in."""

import json
import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ladle.atomic import write_text
from ladle.errors import LadleError, excerpt
from ladle.limits import MAX_CLASSES, MAX_COLUMNS, MAX_MODEL_BYTES, MAX_MODEL_NESTING
from ladle.rules.model import History, RuleModel
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule
from ladle.rules.voting import Vote
from ladle.table.column import Column, Kind
from ladle.table.table import check_names

FORMAT_VERSION = 1

Count = Annotated[int, Field(ge=0, le=2**53)]
Points = Annotated[int, Field(ge=-(10**9), le=10**9)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Column(_Strict):
    name: str
    kind: Kind | None = None
    categories: tuple[str, ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()
    gap_marks: tuple[str, ...] = ()


class _Rule(_Strict):
    rule: str
    rows: Count | None = None
    right: Count | None = None
    bases: Count = 1
    frequencies: tuple[Annotated[float, Field(ge=0, le=1)], ...] | None = None


class _History(_Strict):
    settings: dict[str, Any] = {}
    data_hash: str | None = None
    earlier_hashes: tuple[str, ...] = ()
    weighted: bool = False
    notes: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    validation: dict[str, int | float | str | None] | None = None


class _File(_Strict):
    format: Literal["ladle"]
    version: Literal[1]
    target: str
    classes: tuple[bool | int | float | str, ...] = Field(min_length=2, max_length=MAX_CLASSES)
    label_dtype: str = Field(pattern=r"^(object|str|bool|u?int(8|16|32|64)|float(16|32|64))$")
    vote: Vote
    start: tuple[Points, ...]
    preference: tuple[int, ...]
    positive: int | None
    cut: Points | None
    rules: tuple[_Rule, ...]
    class_rows: tuple[Count, ...]
    uncovered_rows: Count | None
    named: bool
    columns: tuple[_Column, ...] = Field(max_length=MAX_COLUMNS)
    history: _History


_VERBATIM = _File.model_fields.keys() - {"format", "version", "rules", "columns", "history"}


def to_json(model: RuleModel) -> str:
    rules = [
        _Rule(rule=str(r), rows=r.rows, right=r.right, bases=r.bases, frequencies=r.frequencies)
        for r in model.rules
    ]
    file = _File(
        format="ladle",
        version=1,
        rules=tuple(rules),
        columns=tuple(_Column(**asdict(column)) for column in model.columns),
        history=_History(**asdict(model.history)),
        **{name: getattr(model, name) for name in _VERBATIM},
    )
    # One rule or column to a line keeps the file short and its diffs readable.
    lines = []
    for key, value in file.model_dump(exclude_defaults=True).items():
        text = json.dumps(value)
        if key in ("rules", "columns") and value:
            text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def save(model: RuleModel, path: str | os.PathLike[str]) -> None:
    text = to_json(model)
    if len(text) > MAX_MODEL_BYTES:
        raise LadleError(f"The model is over the limit of {MAX_MODEL_BYTES >> 20} MB. Fit with max_rules.")
    write_text(path, text)


def load(path: str | os.PathLike[str]) -> RuleModel:
    """Open a model that ``RuleModel.save`` or ``ladle fit`` wrote. Nothing in the file is executed."""
    try:
        with Path(path).open("rb") as file:
            return from_json(file.read(MAX_MODEL_BYTES + 1).decode("utf-8-sig"))
    except OSError as error:
        raise LadleError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise LadleError(f"Cannot open the model {path}. It is not UTF-8 text.") from error
    except LadleError as error:
        raise LadleError(f"Cannot open the model {path}. {error}") from error


def from_json(text: str) -> RuleModel:
    _check_outline(text)
    try:
        file = _File.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise LadleError(f"At {excerpt('.'.join(map(str, first['loc'])))}: {first['msg']}.") from error
    columns = tuple(Column(**column.model_dump()) for column in file.columns)
    _check_columns(columns)
    _check_classes(file)
    parser = Parser(columns, file.classes)
    return RuleModel(
        columns=columns,
        rules=tuple(_read_rule(parser, file, number, rule) for number, rule in enumerate(file.rules, 1)),
        history=History(**file.history.model_dump()),
        **{name: getattr(file, name) for name in _VERBATIM},
    )


def _require(holds: bool, reason: str) -> None:
    if not holds:
        raise LadleError(reason)


def _check_outline(text: str) -> None:
    _require(len(text) <= MAX_MODEL_BYTES, f"It is over the limit of {MAX_MODEL_BYTES >> 20} MB.")
    too_deep = f"It is nested deeper than the limit of {MAX_MODEL_NESTING} levels."
    try:
        outline = json.loads(text)
    except RecursionError as error:
        raise LadleError(too_deep) from error
    except ValueError as error:
        raise LadleError(f"It is cut short, or is not JSON ({re.sub(r' [(].*', '', str(error))}).") from error
    _require(isinstance(outline, dict) and outline.get("format") == "ladle", "It is not a Ladle model.")
    version = outline.get("version")
    newer = isinstance(version, int) and version > FORMAT_VERSION
    _require(not newer, f"Its format is version {version}, newer than this Ladle reads. Upgrade Ladle.")
    level = [outline]
    for _ in range(MAX_MODEL_NESTING):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    _require(not level, too_deep)


def _check_columns(columns: tuple[Column, ...]) -> None:
    check_names([column.name for column in columns])
    for column in columns:
        known = set(column.categories)
        sound = len(known) == len(column.categories) and all(kept in known for _, kept in column.aliases)
        _require(sound, f"The categories of column {excerpt(column.name)} do not agree with each other.")


def _check_classes(file: _File) -> None:
    count = len(file.classes)
    _require(len(set(file.classes)) == count, "It lists a class twice.")
    try:
        with np.errstate(all="ignore"):
            typed = np.array(file.classes, dtype=file.label_dtype).tolist()
    except (ValueError, OverflowError):
        typed = []
    _require(typed == list(file.classes), "Its classes do not fit its label_dtype.")
    _require(len(file.start) == len(file.class_rows) == count, "It needs one start and one count per class.")
    _require(sorted(file.preference) == list(range(count)), "Its preference must list each class once.")
    _require(file.positive is None or 0 <= file.positive < count, "Its positive class is not a class.")
    _require(file.vote == "fitted" or not any(file.start), "Only the fitted vote has starting points.")
    can_cut = file.vote == "fitted" and count == 2 and file.positive is not None
    _require(file.cut is None or can_cut, "A cut needs the fitted vote, two classes and a positive one.")


def _read_rule(parser: Parser, file: _File, number: int, stored: _Rule) -> Rule:
    try:
        rule, weighed = parser.weighed_rule(stored.rule)
        _require(weighed, "Its points are missing.")
        _require(file.vote == "weighted" or isinstance(rule.weight, int), "Its points must be whole.")
        _require((stored.right or 0) <= (stored.rows or 0), "It is right on more rows than it covers.")
        shares = stored.frequencies or ()
        _require(
            len(shares) == len(file.classes) * (file.vote == "first"), "Its frequencies do not fit the vote."
        )
        leads = not shares or sum(share >= shares[file.classes.index(rule.label)] for share in shares) == 1
        _require(leads, "Its class must have the greatest frequency.")
    except LadleError as error:
        raise LadleError(f"Rule R{number}: {error}") from error
    return replace(rule, rows=stored.rows, right=stored.right, bases=stored.bases, frequencies=shares or None)
