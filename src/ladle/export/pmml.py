"""A model as PMML 4.4: derived fields for its rules and scores, and outputs for the link's formulas."""

import datetime
import re
from functools import partial
from typing import Any, cast
from xml.etree.ElementTree import Element, indent, tostring

from ladle.errors import LadleError, excerpt
from ladle.export.description import Test, describe
from ladle.model import printing
from ladle.model.data import ModelData
from ladle.model.store import model_hash
from ladle.rules.formula import Formula, Operators, translated
from ladle.table.cells import seconds, spell
from ladle.table.column import Column, value_of

_FUNCTIONS = {"add": "sum", "sub": "-", "mul": "*", "div": "/", "ge": "greaterOrEqual", "and": "and"}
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


def _data_type(column: Column) -> str:
    if column.is_structured:
        raise LadleError(f"PMML cannot express fragments. Fit without column {excerpt(column.name)}.")
    is_valued = column.is_coded and column.is_valued
    if column.kind == "date" or (is_valued and isinstance(value_of(column.categories[0]), datetime.datetime)):
        return "dateTime"
    return "double" if column.kind == "number" or is_valued else "string"


def _folds_to(cell: Element, keys: list[str]) -> list[Element]:
    """A pattern, since PMML's own functions would also fold É and trim tabs, which the model does not."""
    either = re.sub("[a-z]", lambda found: f"[{found[0]}{found[0].upper()}]", "|".join(map(re.escape, keys)))
    return [_apply("matches", cell, rf"\A *(?:{either}) *\z")] if keys else []


def _holds(test: Test) -> Element:
    column, kind = test.column, _data_type(test.column)

    def cell() -> Element:
        return (
            _apply(
                "dateSecondsSinceYear",
                _field(column.name),
                _node("Constant", text="1970", dataType="integer"),
            )
            if kind == "dateTime"
            else _field(column.name)
        )

    def number(value: Any) -> float:
        if getattr(value, "microsecond", 0):
            raise LadleError(f"PMML cannot express '{test.text}': its times are in seconds.")
        return seconds(value) if isinstance(value, datetime.datetime) else float(value)

    def among(expression: Element, values: list[Any]) -> list[Element]:
        return [_apply("isIn", expression, *values)] if values else []

    if kind == "string":
        codes = {column.exact[category] for category in test.listed}
        matches = among(cell(), [text for text, code in column.exact.items() if code in codes])
        matches += _folds_to(cell(), [key for key, code in column.folded.items() if code in codes])
        gaps = _folds_to(cell(), [mark for mark in ("", *column.gap_marks) if mark not in column.folded])
    else:
        matches = among(cell(), [number(value_of(category)) for category in test.listed])
        marks = [number(value) for value in map(value_of, column.gap_marks) if value is not None]
        gaps = among(cell(), [*column.gap_values] or marks)
    if test.ends:
        passes = _apply("and", *(_apply(_SIGNS[sign], cell(), number(end)) for sign, end in test.ends))
    else:
        passes = _apply("not", _apply("or", *matches)) if test.negated else _apply("or", *matches)
    filled = _apply("if", gaps[0], test.blank, passes) if gaps else passes
    return _apply("if", _apply("isMissing", _field(column.name)), test.blank, filled)


def to_pmml(model: ModelData) -> str:
    described = describe(model)
    own = "ladle_"
    while any(name.startswith(own) for name in model.column):
        own += "_"
    prefix = own if {"prediction", *described.titles} & model.column.keys() else ""

    def case(test: Element, value: Element, *rest: Element) -> Element:
        return _apply("if", test, value, case(*rest) if rest[1:] else rest[0])

    def formula(part: Formula) -> Element:
        operators: Operators = {
            **{operator: partial(_apply, function) for operator, function in _FUNCTIONS.items()},
            "score": lambda k: _field(f"{own}score_{k + 1}"),
            "cell": lambda column: _field(column.name),
            "class": lambda k: _constant(spell(model.classes[k])),
            "exp2": lambda power: _apply("pow", 2, _apply("min", power, 500)),
            "case": case,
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

    derived, names = [], [own + term.rule.name for term in described.terms]
    for at, term in enumerate(described.terms):
        tests = [*map(_holds, term.tests)]
        if described.first_only:
            earlier = [own + t.rule.name for t in described.terms[:at] if t.rule.member == term.rule.member]
            tests += [_apply("equal", _apply("sum", *map(_field, earlier)), 0)] if earlier else []
        level = _apply("sum", *(_apply("if", _holds(step), 1, 0) for step in term.steps)) if term.steps else 1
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
    target = f"{own}score"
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
            "RegressionModel",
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
                    typed("OutputField", prefix + name, kind, formula(part), feature="transformedValue")
                    for name, kind, part in answers
                ),
            ),
            _node("LocalTransformations", *derived),
            _node(
                "RegressionTable",
                _node("NumericPredictor", name=f"{own}score_1", coefficient="1"),
                intercept="0",
            ),
            functionName="regression",
        ),
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document)
    text = tostring(document, "unicode")
    if re.search("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", text):
        raise LadleError("A name or value in the model has characters that XML cannot hold.")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
