"""A model as PMML 4.4: derived fields for its rules and scores, and outputs for the link's formulas."""

import datetime
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, cast
from xml.etree.ElementTree import Element, indent, tostring

import numpy as np

from ladle.errors import LadleError, excerpt, setting
from ladle.explain.reasons import PARTS, REASONS, Factor, factors, first_of, harm_way, piece_texts
from ladle.export.description import Test, describe, described_test
from ladle.export.reasons import reason_formulas
from ladle.model import printing
from ladle.model.data import ModelData
from ladle.model.store import model_hash
from ladle.rules.formula import Formula, Operators, translated
from ladle.table.cells import EPOCH, spell
from ladle.table.column import Column, fold, value_of

_FUNCTIONS = {
    "add": "sum",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "ge": "greaterOrEqual",
    "and": "and",
    "not": "not",
    "eq": "equal",
}
_DATE = r"\A *\d{4}-\d\d-\d\d(?:(?:T| )\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)? *\z"
_SIGNS = {">=": "greaterOrEqual", ">": "greaterThan", "<=": "lessOrEqual", "<": "lessThan"}


def _node(tag: str, *children: Element, text: str | None = None, **attributes: str) -> Element:
    node = Element(tag, attributes)
    node.text = text
    node.extend(children)
    return node


def _constant(value: Any) -> Element:
    if isinstance(value, str | bool):
        return _node(
            "Constant",
            text=value if isinstance(value, str) else str(value).lower(),
            dataType="string" if isinstance(value, str) else "boolean",
        )
    return _node("Constant", text=repr(float(value)), dataType="double")


def _apply(function: str, *operands: Any) -> Element:
    nodes = [operand if isinstance(operand, Element) else _constant(operand) for operand in operands]
    if function in ("and", "or", "sum") and len(nodes) < 2:
        return nodes[0] if nodes else _constant(function == "and")
    return _node("Apply", *nodes, function=function)


def _field(name: str) -> Element:
    return _node("FieldRef", field=name)


def _is_date(column: Column) -> bool:
    is_valued = column.is_coded and column.is_valued
    return column.kind == "date" or (
        is_valued and isinstance(value_of(column.categories[0]), datetime.datetime)
    )


def _data_type(column: Column) -> str:
    """Dates come as text: pypmml takes every ``dateTime`` for a blank, and JPMML counts its seconds in 32 bits."""
    if column.is_structured:
        raise LadleError(f"PMML cannot express fragments. Fit without column {excerpt(column.name)}.")
    is_number = column.kind == "number" or (column.is_coded and column.is_valued and not _is_date(column))
    return "double" if is_number else "string"


def _pattern(texts: list[str]) -> str:
    """A pattern for any of the texts. Signs go by their codes, since pypmml loses the text around an XML entity."""
    return "|".join(
        re.sub(r"[^\w\x80-\U0010ffff]", lambda sign: rf"\x{ord(sign[0]):02X}", text) for text in texts
    )


def _folds_to(cell: Element, keys: list[str]) -> list[Element]:
    """A pattern, since PMML's own functions would also fold É and trim tabs, which the model does not."""
    # pypmml cannot parse a class such as [aA].
    either = re.sub(r"(?<!\\)[a-z]", lambda found: f"(?:{found[0]}|{found[0].upper()})", _pattern(keys))
    return [_apply("matches", cell, rf"\A *(?:{either}) *\z")] if keys else []


def _label(text: str, score: str) -> Element:
    """A class's name. pypmml keeps signs whole only in an attribute, so it names a bin that holds every ``score``."""
    if re.fullmatch(r"[\w.-]+( [\w.-]+)*", text):
        return _constant(text)
    every = _node("Interval", closure="closedOpen", leftMargin="-1e308")
    return _node("Discretize", _node("DiscretizeBin", every, binValue=text), field=score, dataType="string")


def _is_blank(column: Column) -> Element:
    """Whether a cell of text is missing, empty or a mark of a gap."""
    marks = [mark for mark in ("", *column.gap_marks) if mark not in column.folded]
    is_mark = _apply("or", *_folds_to(_field(column.name), marks))
    return _apply("if", _apply("isMissing", _field(column.name)), True, is_mark)


def _is_readable(column: Column) -> Element:
    return _apply("if", _is_blank(column), True, _apply("matches", _field(column.name), _DATE))


def _date_digits(column: Column) -> Element:
    """A date's text as the number yyyymmddhhmmss, which sorts as the date does."""
    digits = _apply("replace", _apply("concat", _field(column.name), "T000000Z"), r"(\d*)\D+", "$1")
    first, length = (_node("Constant", text=text, dataType="integer") for text in ("1", "14"))
    is_date = _apply("if", _is_blank(column), False, _is_readable(column))
    return _apply("if", is_date, _apply("substring", digits, first, length))


def _holds(test: Test, dates: Mapping[str, str]) -> Element:
    """``dates`` names the derived field of each column of dates."""
    column, name = test.column, dates.get(test.column.name, test.column.name)

    def cell() -> Element:
        return _field(name)

    def number(value: Any) -> float:
        if getattr(value, "microsecond", 0):
            raise LadleError(f"PMML cannot express '{test.text}': its times are in seconds.")
        return float(f"{value:%Y%m%d%H%M%S}" if isinstance(value, datetime.datetime) else value)

    def among(expression: Element, values: list[Any]) -> list[Element]:
        return [_apply("isIn", expression, *values)] if values else []

    if column.is_coded and not column.is_valued:
        codes = {column.exact[category] for category in test.listed}
        exact = [
            text for text, code in column.exact.items() if code in codes and fold(text) not in column.folded
        ]
        matches = [_apply("matches", cell(), rf"\A(?:{_pattern(exact)})\z")] if exact else []
        matches += _folds_to(cell(), [key for key, code in column.folded.items() if code in codes])
        gaps = _folds_to(cell(), [mark for mark in ("", *column.gap_marks) if mark not in column.folded])
    else:
        matches = among(cell(), [number(value_of(category)) for category in test.listed])
        marks = [number(value) for value in map(value_of, column.gap_marks) if value is not None]
        coded = [
            number(EPOCH + datetime.timedelta(seconds=gap)) if column.kind == "date" else gap
            for gap in column.gap_values
        ]
        gaps = among(cell(), coded or marks)
    if test.ends:
        passes = _apply("and", *(_apply(_SIGNS[sign], cell(), number(end)) for sign, end in test.ends))
    else:
        passes = _apply("not", _apply("or", *matches)) if test.negated else _apply("or", *matches)
    filled = _apply("if", gaps[0], test.blank, passes) if gaps else passes
    return _apply("if", _apply("isMissing", cell()), test.blank, filled)


def _characteristic(model: ModelData, factor: Factor, field: str, place: int) -> Element:
    """A column's points in a Scorecard. ``field`` holds the number of the piece that the cell is in."""
    column = model.column[factor.column]
    sums, way = model.sums, harm_way(model)
    scores = model.own_score(column, np.array([piece.value for piece in factor.pieces]))[0].tolist()
    average = sum(
        round(own[0] * model.level_of(rule).mean * PARTS)
        for rule, own in zip(model.rules, sums.points, strict=True)
        if rule.columns == [column.name]
    )
    # Less than one part is added, more for later columns, so that engines settle ties as Ladle does.
    baseline = (average + way * place / (len(model.needed) + 1)) / PARTS / sums.divisors[0]
    attributes = (
        _node(
            "Attribute",
            _node("SimplePredicate", field=field, operator="equal", value=str(number)),
            partialScore=repr(score),
            reasonCode=text,
        )
        for number, (score, text) in enumerate(zip(scores, piece_texts(model, factor), strict=True))
    )
    return _node("Characteristic", *attributes, name=column.name, baselineScore=repr(baseline))


def to_pmml(model: ModelData, prefix: str | None = None, with_reasons: bool = False) -> str:
    described = describe(model)
    is_additive = (
        model.has_one_score and model.link.is_fitted and all(len(r.columns) == 1 for r in model.rules)
    )
    found = factors(model) if with_reasons or is_additive else []
    reason_titles = [f"reason_{number + 1}" for number in range(REASONS * with_reasons)]
    own = prefix or "ladle_"
    while not prefix and any(name.startswith(own) for name in model.column):
        own += "_"
    if prefix is None:
        prefix = own if {"prediction", *described.titles, *reason_titles} & model.column.keys() else ""
    dated = [*filter(_is_date, described.columns)]
    dates = {column.name: f"{own}date_{number}" for number, column in enumerate(dated, 1)}
    holds = partial(_holds, dates=dates)

    def case(test: Element, value: Element, *rest: Element) -> Element:
        otherwise = case(*rest) if rest[1:] else rest[0]
        # An "if" without a third operand gives a missing value.
        return _apply("if", test, value, *([] if otherwise is None else [otherwise]))

    def formula(part: Formula) -> Element:
        operators: Operators = {
            **{operator: partial(_apply, function) for operator, function in _FUNCTIONS.items()},
            "score": lambda k: _field(f"{own}score_{k + 1}"),
            "cell": lambda column: _field(column.name),
            "class": lambda k: _label(spell(model.classes[k]), f"{own}score_1"),
            "exp2": lambda power: _apply("pow", 2, _apply("min", power, 500)),
            "case": case,
            "holds": lambda condition: holds(described_test(condition, model.column[condition.column])),
            "field": _field,
            "text": lambda text: _label(text, f"{own}score_1"),
            "none": lambda: None,
        }
        return cast(Element, translated(part, operators, _constant))

    def typed(tag: str, name: str, kind: str, *children: Element, **more: str) -> Element:
        return _node(
            tag,
            *children,
            name=name,
            optype="categorical" if kind == "string" else "continuous",
            dataType=kind,
            **more,
        )

    def answer(part: Formula) -> Element:
        """A row with text that is no date gets no answer."""
        return (
            _apply("if", _apply("and", *map(_is_readable, dated)), formula(part)) if dated else formula(part)
        )

    derived = [typed("DerivedField", dates[column.name], "double", _date_digits(column)) for column in dated]
    names = [own + term.rule.name for term in described.terms]
    for at, term in enumerate(described.terms):
        tests = [*map(holds, term.tests)]
        if described.first_only:
            earlier = [own + t.rule.name for t in described.terms[:at] if t.rule.member == term.rule.member]
            tests += [_apply("equal", _apply("sum", *map(_field, earlier)), 0)] if earlier else []
        level = _apply("sum", *(_apply("if", holds(step), 1, 0) for step in term.steps)) if term.steps else 1
        derived.append(
            typed(
                "DerivedField",
                names[at],
                "double",
                _apply("if", _apply("and", *tests), level, 0),
                displayName=str(term.rule),
            )
        )
    for k, (start, divisor) in enumerate(zip(described.start, described.divisors, strict=True)):
        terms = (
            _apply("*", _field(name), term.points[k])
            for name, term in zip(names, described.terms, strict=True)
            if k in term.points
        )
        derived.append(
            typed(
                "DerivedField",
                f"{own}score_{k + 1}",
                "double",
                _apply("/", _apply("sum", start, *terms), divisor),
            )
        )
    for k, part in enumerate(described.derived, len(described.start)):
        derived.append(typed("DerivedField", f"{own}score_{k + 1}", "double", formula(part)))
    answers = [("prediction", "string" if model.classes else "double", described.winner)]
    answers += [
        (title, "double", part) for title, part in zip(described.titles, described.proba, strict=True)
    ]
    if with_reasons:
        shortfalls, ranks, reasons = reason_formulas(model, described, found, own)
        derived += [typed("DerivedField", n, "double", formula(f)) for n, f in (shortfalls | ranks).items()]
        # Where there can be no reason, the formula must still be an expression.
        never = ("case", ("ge", 0, 1), ("text", "none"), ("none",))
        answers += [
            (title, "string", never if f == ("none",) else f)
            for title, f in zip(reason_titles, reasons, strict=True)
        ]
    tag, about, coded = "RegressionModel", {}, []
    body = _node(
        "RegressionTable", _node("NumericPredictor", name=f"{own}score_1", coefficient="1"), intercept="0"
    )
    if is_additive and found:
        tag, body = "Scorecard", _node("Characteristics")
        about = {
            "initialScore": repr(described.start[0] / described.divisors[0]),
            "useReasonCodes": "true",
            "reasonCodeAlgorithm": "pointsAbove" if harm_way(model) > 0 else "pointsBelow",
            "baselineMethod": "mean",
        }
        for place, factor in enumerate(found, 1):
            piece = first_of(((piece.test, at) for at, piece in enumerate(factor.pieces)), 0)
            derived.append(typed("DerivedField", f"{own}bin_{place}", "double", formula(piece)))
            body.append(_characteristic(model, factor, f"{own}bin_{place}", place))
        coded = [typed("OutputField", f"{own}card_score", "double", feature="predictedValue")]
        coded += [
            typed("OutputField", f"{own}reason_code_{rank}", "string", feature="reasonCode", rank=str(rank))
            for rank in range(1, min(len(reason_titles), len(found)) + 1)
        ]
    answers = [(prefix + name, kind, part) for name, kind, part in answers]
    answers.append((f"{own}score", "double", ("score", 0)))
    target = f"{own}target"
    made = {target, *(field.attrib["name"] for field in derived + coded), *(name for name, _, _ in answers)}
    if taken := made & model.column.keys():
        raise LadleError(f"The model has a column {excerpt(min(taken))}. Give another {setting('prefix')}.")
    document = _node(
        "PMML",
        _node(
            "Header",
            _node("Application", name="Ladle"),
            description=" ".join(
                [f"Model {model_hash(model)}.", *printing.opening(model), *printing.cell_notes(model)]
            ),
        ),
        _node(
            "DataDictionary",
            *(typed("DataField", c.name, _data_type(c)) for c in described.columns),
            typed("DataField", target, "double"),
        ),
        _node(
            tag,
            _node(
                "MiningSchema",
                *(
                    _node(
                        "MiningField",
                        name=c.name,
                        invalidValueTreatment="asIs" if _data_type(c) == "string" else "returnInvalid",
                    )
                    for c in described.columns
                ),
                _node("MiningField", name=target, usageType="target"),
            ),
            _node(
                "Output",
                *(
                    typed("OutputField", name, kind, answer(part), feature="transformedValue")
                    for name, kind, part in answers
                ),
                *coded,
            ),
            _node("LocalTransformations", *derived),
            body,
            functionName="regression",
            **about,
        ),
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document)
    text = tostring(document, "unicode")
    if re.search("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", text):
        raise LadleError("A name or value in the model has characters that XML cannot hold.")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
