"""The model file: small, versioned JSON, with rules in the syntax they print in."""

import hashlib
import json
import math
import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ladle.atomic import write_text
from ladle.errors import LadleError, Note, NoteKind, excerpt
from ladle.limits import MAX_CLASSES, MAX_COLUMNS, MAX_MODEL_BYTES, MAX_MODEL_NESTING
from ladle.model.bands import Band
from ladle.model.editing import Model, edited, uncounted
from ladle.model.links import Logit
from ladle.model.majority import Member
from ladle.model.migration import from_format_1
from ladle.model.ruleset import History, RuleSet
from ladle.model.votes import Vote
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule
from ladle.table.column import Column
from ladle.table.table import check_names

FORMAT_VERSION = 2

Count = Annotated[int, Field(ge=0, le=2**53)]
Points = Annotated[int, Field(ge=-(10**9), le=10**9)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _Rule(_Strict):
    number: Count | None = None
    member: Count | None = None
    rule: str
    rows: Count | None = None
    right: Count | None = None
    bases: Count = 1
    mean: float | None = None
    reason: str | None = None
    frequencies: tuple[Annotated[float, Field(ge=0, le=1)], ...] | None = None


class _History(_Strict):
    settings: dict[str, Any] = {}
    data_hash: str | None = None
    earlier_hashes: tuple[str, ...] = ()
    group: str | None = None
    people: Count | None = None
    weighted: bool = False
    class_weighted: bool = False
    notes: tuple[tuple[NoteKind, str], ...] = ()
    edits: tuple[str, ...] = ()
    adjustments: tuple[str, ...] = ()
    has_own_cut: bool = False
    last_number: Count = 0
    validation: dict[str, int | float | str | None] | None = None


class _File(_Strict):
    format: Literal["ladle"]
    version: Literal[2]
    target: str
    classes: tuple[bool | int | float | str, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    label_dtype: str = Field(pattern=r"^(object|str|bool|u?int(8|16|32|64)|float(16|32|64))$")
    vote: Vote
    start: tuple[Points | Annotated[float, Field(gt=-1e16, lt=1e16)], ...]
    preference: tuple[int, ...]
    positive: int | None
    cut: Points | None
    rules: tuple[_Rule, ...]
    class_rows: tuple[Count, ...]
    uncovered_rows: Count | None
    order: tuple[int, ...] = ()
    baseline: tuple[tuple[float, float], ...] = ()
    event: str | None = None
    scale: tuple[()] | tuple[float, Annotated[float, Field(gt=0)], Annotated[float, Field(ge=1)]] = ()
    members: tuple[Member, ...] = ()
    bands: tuple[Band, ...] = ()
    named: bool
    columns: tuple[Column, ...] = Field(max_length=MAX_COLUMNS)
    history: _History


_VERBATIM = _File.model_fields.keys() - {"format", "version", "rules", "history"}
_RULE_FIELDS = _Rule.model_fields.keys() - {"rule"}


def _checksum(content: dict[str, Any]) -> str:
    """Of the content alone, so that a tool may lay the file out afresh, or write 1.0 as 1."""
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def to_json(model: RuleSet) -> str:
    notes = tuple((note.kind, str(note)) for note in model.history.notes)
    file = _File(
        format="ladle",
        version=2,
        rules=tuple(
            _Rule(rule=str(r), **{name: getattr(r, name) for name in _RULE_FIELDS}) for r in model.rules
        ),
        history=_History(**{**asdict(model.history), "notes": notes}),
        **{name: getattr(model, name) for name in _VERBATIM},
    )
    content = file.model_dump(exclude_defaults=True)
    # One rule or column to a line keeps the file short and its diffs readable.
    lines = []
    for key, value in {**content, "checksum": _checksum(content)}.items():
        text = json.dumps(value)
        if key in ("rules", "columns") and value:
            text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def model_hash(model: RuleSet) -> str:
    """The SHA-256 of the file that ``save`` writes."""
    return hashlib.sha256(to_json(model).encode()).hexdigest()


def save(model: RuleSet, path: str | os.PathLike[str]) -> None:
    text = to_json(model)
    if len(text) > MAX_MODEL_BYTES:
        raise LadleError(f"The model is over the limit of {MAX_MODEL_BYTES >> 20} MB. Fit with max_rules.")
    write_text(path, text)


def load(kind: type[Model], path: str | os.PathLike[str]) -> Model:
    try:
        with Path(path).open("rb") as file:
            return _from_content(kind, _parse(file.read(MAX_MODEL_BYTES + 1).decode("utf-8-sig")))
    except OSError as error:
        raise LadleError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise LadleError(f"Cannot open the model {path}. It is not UTF-8 text.") from error
    except LadleError as error:
        raise LadleError(f"Cannot open the model {path}. {error}") from error


def _from_content(kind: type[Model], content: dict[str, Any]) -> Model:
    is_intact = content.pop("checksum", None) == _checksum(content)
    try:
        if content.get("version") == 1:  # it has no checksum
            from_format_1(content)
            is_intact = True
        file = _File.model_validate_json(json.dumps(content))
    except ValidationError as error:
        first = error.errors()[0]
        raise LadleError(f"At {excerpt('.'.join(map(str, first['loc'])))}: {first['msg']}.") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise LadleError(f"It is not laid out as format 1 is, at {excerpt(error)}.") from error
    _check_columns(file.columns)
    _check_classes(file)
    notes = tuple(Note(*note) for note in file.history.notes)
    history = History(**{**file.history.model_dump(), "notes": notes})
    model = kind(rules=(), history=history, **{name: getattr(file, name) for name in _VERBATIM})
    _check_members(file)
    is_two = not file.members and file.vote == "fitted" and len(file.classes) == 2 and file.cut is not None
    _require(is_two or not file.scale, "A scale needs the fitted vote, two classes and a cut.")
    task = model.link.task
    _require(model.link.is_fitted or not any(file.start), "Only the fitted vote has starting points.")
    _require((task == "classes") == (len(file.classes) > 1), "Its classes do not fit its vote.")
    is_whole = task in ("number", "count") or all(isinstance(start, int) for start in file.start)
    _require(is_whole and (task != "count" or file.start[0] > 0), "Its start does not fit its vote.")
    is_rising = bool(file.baseline) and (np.diff(file.baseline, axis=0, prepend=0) >= 0).all()
    _require(is_rising == (task == "time"), "Only a model of times has a baseline hazard, which must rise.")
    _require(
        file.cut is None or isinstance(model.link, Logit), "A cut needs the fitted vote and two classes."
    )
    parser = Parser(file.columns, file.classes)
    model = replace(model, rules=tuple(_read_rule(parser, model, rule) for rule in file.rules))
    _require(len({rule.number for rule in model.rules}) == len(model.rules), "Two rules have one number.")
    if is_intact:
        return model
    what = "the file was edited by hand, so its counts and validation figures were dropped"
    return edited(model, replace(model, rules=uncounted(model.rules)), what, None, None)


def _require(holds: bool, reason: str) -> None:
    if not holds:
        raise LadleError(reason)


def _parse(text: str) -> dict[str, Any]:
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
    return dict(outline)


def _check_columns(columns: tuple[Column, ...]) -> None:
    check_names([column.name for column in columns])
    for column in columns:
        known = set(column.categories)
        sound = len(known) == len(column.categories) and all(kept in known for _, kept in column.aliases)
        _require(sound, f"The categories of column {excerpt(column.name)} do not agree with each other.")
        typical = column.profile.typical
        bound = {"number": math.inf, "date": 6e10}.get(
            str(column.kind), 0
        )  # a date must fall after the year 1
        fits = typical is None or (typical in known if isinstance(typical, str) else abs(typical) < bound)
        _require(fits, f"The typical value of column {excerpt(column.name)} does not fit its kind.")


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
    _require(sorted(file.order) in ([], list(range(count))), "Its order must list each class once.")
    _require(file.positive is None or 0 <= file.positive < count, "Its positive class is not a class.")


def _check_members(file: _File) -> None:
    numbers, known = (
        [rule.member or 0 for rule in file.rules],
        range(bool(file.members), len(file.members) + 1),
    )
    _require(
        numbers == sorted(numbers) and all(n in known for n in numbers), "Its rules do not fit its members."
    )
    is_fitted, count = file.vote == "fitted", len(file.classes)
    for start, cut in file.members:
        is_sound = len(start) == count > 1 and max(map(abs, (*start, cut or 0))) <= 10**9
        is_allowed = (is_fitted or not any(start)) and (cut is None or (is_fitted and count == 2))
        _require(is_sound and is_allowed, "A member's start or cut does not fit its vote.")


def _read_rule(parser: Parser, model: RuleSet, stored: _Rule) -> Rule:
    try:
        rule, weighed = parser.weighed_rule(stored.rule)
        _require(weighed, "Its points are missing.")
        _require((stored.right or 0) <= (stored.rows or 0), "It is right on more rows than it covers.")
        rule = replace(rule, **{name: getattr(stored, name) for name in _RULE_FIELDS})
        model.link.check(rule)
    except LadleError as error:
        raise LadleError(f"Rule {excerpt(stored.rule)}: {error}") from error
    return rule
