"""The model file: small, versioned JSON, with rules in the syntax they print in."""

import hashlib
import json
import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ladle.atomic import write_text
from ladle.errors import LadleError, excerpt, require, setting
from ladle.limits import MAX_COLUMNS, MAX_MODEL_BYTES, MAX_MODEL_NESTING
from ladle.model.data import BinCount, History, Member, Model, ModelData
from ladle.model.editing import edited, uncounted
from ladle.model.migration import from_format_1, from_format_2
from ladle.model.votes import Vote
from ladle.outcomes.bands import Band
from ladle.outcomes.outcome import Outcome, outcome_kinds
from ladle.rules.parse import Parser
from ladle.rules.rule import Level, Rule
from ladle.table.column import Column
from ladle.table.table import check_names

FORMAT_VERSION = 3

Count = Annotated[int, Field(ge=0, le=2**53)]
Kind = TypeVar("Kind", bound=Outcome)


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Rule(_Strict):
    number: Count | None = None
    member: Count | None = None
    rule: str
    rows: Count | None = None
    right: Count | None = None
    bases: Count = 1
    mean: float | None = None
    level: Level | None = None
    reason: str | None = None


class _File(_Strict, Generic[Kind]):
    """The outcome's ``kind`` says which fields it has."""

    format: Literal["ladle"]
    version: Literal[3]
    outcome: Kind
    vote: Vote
    start: tuple[Annotated[int | float, Field(gt=-1e16, lt=1e16)], ...]
    rules: tuple[_Rule, ...]
    label_rows: tuple[Count, ...]
    uncovered_rows: Count | None
    members: tuple[Member, ...] = ()
    bands: tuple[Band, ...] = ()
    bin_counts: dict[str, tuple[BinCount, ...]] = {}
    named: bool
    columns: tuple[Column, ...] = Field(max_length=MAX_COLUMNS)
    history: History


def _layout(kind: str) -> type[_File[Outcome]]:
    return _File[outcome_kinds()[kind]]  # type: ignore[misc, return-value]


_VERBATIM = _File.model_fields.keys() - {"format", "version", "start", "rules"}
_RULE_FIELDS = _Rule.model_fields.keys() - {"rule"}


def _checksum(content: dict[str, Any]) -> str:
    """A hash of the content alone, so that a tool may lay the file out afresh, or write 1.0 as 1."""
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def to_json(model: ModelData) -> str:
    file = _layout(model.outcome.kind)(
        format="ladle",
        version=3,
        start=tuple(model.start[label] for label in model.outcome.labels),
        rules=tuple(
            _Rule(rule=str(r), **{name: getattr(r, name) for name in _RULE_FIELDS}) for r in model.rules
        ),
        **{name: getattr(model, name) for name in _VERBATIM},
    )
    content = file.model_dump(exclude_defaults=True)
    content["outcome"] = {"kind": model.outcome.kind, **content["outcome"]}
    # One rule or column to a line keeps the file short and its diffs readable.
    lines = []
    for key, value in {**content, "checksum": _checksum(content)}.items():
        text = json.dumps(value)
        if key in ("rules", "columns") and value:
            text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def model_hash(model: ModelData) -> str:
    """The SHA-256 of the file that ``save`` writes."""
    return hashlib.sha256(to_json(model).encode()).hexdigest()


def save(model: ModelData, path: str | os.PathLike[str]) -> None:
    text = to_json(model)
    if len(text) > MAX_MODEL_BYTES:
        raise LadleError(
            f"The model is over the limit of {MAX_MODEL_BYTES >> 20} MB. Fit with {setting('max_rules')}."
        )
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
        raise LadleError(f"Cannot open the model {path}. {error.template}") from error


def _from_content(kind: type[Model], content: dict[str, Any]) -> Model:
    is_intact = content.pop("checksum", None) == _checksum(content)
    try:
        if content.get("version") == 1:  # it has no checksum
            from_format_1(content)
            is_intact = True
        if content.get("version") == 2:
            from_format_2(content)
        file = _layout(content["outcome"].pop("kind")).model_validate_json(json.dumps(content))
    except ValidationError as error:
        first = error.errors()[0]
        raise LadleError(f"At {excerpt('.'.join(map(str, first['loc'])))}: {first['msg']}.") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise LadleError(f"It is not laid out as its format should be, at {excerpt(error)}.") from error
    _check_columns(file.columns)
    labels = file.outcome.labels
    if not len(file.start) == len(file.label_rows) == len(labels):
        raise LadleError("It needs one start and one count per class.")
    start = dict(zip(labels, file.start, strict=True))
    file.outcome.check_saved(start)
    model = kind(rules=(), start=start, **{name: getattr(file, name) for name in _VERBATIM})
    require(model.outcome.exposed_by in (None, *model.column), "Its exposure is not a column.")
    _check_vote(model, [rule.member or 0 for rule in file.rules])
    parser = Parser(file.columns, model.parts[0].link)
    model = replace(model, rules=tuple(_read_rule(parser, rule) for rule in file.rules))
    require(len({rule.number for rule in model.rules}) == len(model.rules), "Two rules have one number.")
    if is_intact:
        return model
    what = "the file was edited by hand, so its counts and validation figures were dropped"
    return edited(model, replace(model, rules=uncounted(model.rules), bin_counts={}), what, None, None)


def _parse(text: str) -> dict[str, Any]:
    require(len(text) <= MAX_MODEL_BYTES, f"It is over the limit of {MAX_MODEL_BYTES >> 20} MB.")
    too_deep = f"It is nested deeper than the limit of {MAX_MODEL_NESTING} levels."
    try:
        outline = json.loads(text)
    except RecursionError as error:
        raise LadleError(too_deep) from error
    except ValueError as error:
        raise LadleError(f"It is cut short, or is not JSON ({re.sub(r' [(].*', '', str(error))}).") from error
    require(isinstance(outline, dict) and outline.get("format") == "ladle", "It is not a Ladle model.")
    version = outline.get("version")
    newer = isinstance(version, int) and version > FORMAT_VERSION
    require(not newer, f"Its format is version {version}, newer than this Ladle reads. Upgrade Ladle.")
    level = [outline]
    for _ in range(MAX_MODEL_NESTING):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    require(not level, too_deep)
    return dict(outline)


def _check_columns(columns: tuple[Column, ...]) -> None:
    check_names([column.name for column in columns])
    for column in columns:
        known = set(column.categories)
        sound = len(known) == len(column.categories) and all(kept in known for _, kept in column.aliases)
        require(sound, f"The categories of column {excerpt(column.name)} do not agree with each other.")
        typical = column.profile.typical
        bound = {"number": math.inf, "date": 6e10}.get(str(column.kind), 0)  # a date must be after the year 1
        fits = typical is None or (typical in known if isinstance(typical, str) else abs(typical) < bound)
        require(fits, f"The typical value of column {excerpt(column.name)} does not fit its kind.")


def _check_vote(model: ModelData, members: list[int]) -> None:
    """``members`` has the member of each rule, or 0."""
    known = range(bool(model.members), len(model.members) + 1)
    require(members == sorted(members) and set(members) <= set(known), "Its rules do not fit its members.")
    require(model.classes or not (model.members or model.vote != "fitted"), "Only classes can be voted on.")
    for start, cut in model.members:
        is_sound = len(start) == len(model.classes) and max(map(abs, (*start, cut or 0))) <= 10**9
        if not is_sound or (cut is not None and not model.outcome.scale):
            raise LadleError("A member's start or cut does not fit its classes.")
    for part in (model, *model.member_models):
        if any(part.start.values()):
            require(part.link.is_fitted, "Only the fitted vote has starting points.")
        require(part.cut is None or part.link.scale, "A cut needs the fitted vote and two classes.")


def _read_rule(parser: Parser, stored: _Rule) -> Rule:
    try:
        rule, has_points = parser.rule(stored.rule)
        require(has_points, "Its points are missing.")
        require((stored.right or 0) <= (stored.rows or 0), "It is right on more rows than it covers.")
        if not all(0 <= own <= rule.steps for own in stored.level or ()):
            raise LadleError("Its level does not fit its steps.")
        rule = replace(rule, **{name: getattr(stored, name) for name in _RULE_FIELDS})
        parser.link.check(rule)
    except LadleError as error:
        raise LadleError(f"Rule {excerpt(stored.rule)}: {error.template}") from error
    return rule
