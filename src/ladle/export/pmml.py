"""A model as PMML 4.4: derived fields for its rules and scores, and outputs for the link's formulas."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ladle.errors import LadleError, excerpt, require, setting
from ladle.explain.reasons import PARTS, REASONS, Factor, factors, first_of, harm_way, piece_texts
from ladle.export.description import Description, Test, blank_texts, blank_values
from ladle.model import printing
from ladle.model.data import ModelData
from ladle.model.store import model_hash
from ladle.rules.formula import Formula, Operators, translated
from ladle.table.cells import spell
from ladle.table.column import Column, value_of

_DATE = r"\A *\d{4}-\d\d-\d\d(?:(?:T| )\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)? *\z"
_SIGNS = {">=": "greaterOrEqual", ">": "greaterThan", "<=": "lessOrEqual", "<": "lessThan"}
_FUNCTIONS = {"add": "sum", "sub": "-", "mul": "*", "div": "/", "ge": "greaterOrEqual", "eq": "equal"}


def _node(tag: str, *children: Element, text: str | None = None, **attributes: str) -> Element:
    node = Element(tag, attributes)
    node.text = text
    node.extend(children)
    return node


def _typed(tag: str, name: str, kind: str, *children: Element, **more: str) -> Element:
    optype = "categorical" if kind == "string" else "continuous"
    return _node(tag, *children, name=name, optype=optype, dataType=kind, **more)


def _constant(value: Any) -> Element:
    if isinstance(value, str):
        return _node("Constant", text=value, dataType="string")
    if isinstance(value, bool):
        return _node("Constant", text=str(value).lower(), dataType="boolean")
    return _node("Constant", text=repr(float(value)), dataType="double")


def _apply(function: str, *operands: Any) -> Element:
    nodes = [operand if isinstance(operand, Element) else _constant(operand) for operand in operands]
    if function in ("and", "or", "sum") and len(nodes) < 2:
        return nodes[0] if nodes else _constant(function == "and")
    return _node("Apply", *nodes, function=function)


def _case(test: Element, value: Element, *rest: Element) -> Element:
    otherwise = _case(*rest) if rest[1:] else rest[0]
    # An "if" without a third operand gives a missing value.
    return _apply("if", test, value, *([] if otherwise is None else [otherwise]))


def _field(name: str) -> Element:
    return _node("FieldRef", field=name)


def _is_date(column: Column) -> bool:
    if column.is_coded and column.is_valued:
        return isinstance(value_of(column.categories[0]), datetime.datetime)
    return column.kind == "date"


def _data_type(column: Column) -> str:
    """Dates come as text: pypmml takes every ``dateTime`` for a blank, and JPMML counts its seconds in 32 bits."""
    if column.is_structured:
        raise LadleError(f"PMML cannot express fragments. Fit without column {excerpt(column.name)}.")
    return "string" if _is_date(column) or (column.is_coded and not column.is_valued) else "double"


def _matches(name: str, texts: list[str], folded: bool = True) -> list[Element]:
    """A test of whether a field has one of the texts, or no test if there are none.

    It is a pattern, since PMML's own functions would also fold É and trim tabs, which the model does not.
    """
    # Signs go by their codes, since pypmml loses the text around an XML entity.
    signs = re.compile(r"[^\w\x80-\U0010ffff]")
    pattern = "(?:" + "|".join(signs.sub(lambda sign: rf"\x{ord(sign[0]):02X}", text) for text in texts) + ")"
    if folded:  # pypmml cannot parse a class such as [aA]
        either_case = re.sub(r"(?<!\\)[a-z]", lambda found: f"(?:{found[0]}|{found[0].upper()})", pattern)
        pattern = f" *{either_case} *"
    return [_apply("matches", _field(name), rf"\A{pattern}\z")] if texts else []


def _label(text: str, score: str) -> Element:
    """A class's name. pypmml keeps signs whole only in an attribute, so it names a bin that holds every ``score``."""
    if re.fullmatch(r"[\w.-]+( [\w.-]+)*", text):
        return _constant(text)
    every = _node("Interval", closure="closedOpen", leftMargin="-1e308")
    return _node("Discretize", _node("DiscretizeBin", every, binValue=text), field=score, dataType="string")


def _is_dated(column: Column, if_blank: bool) -> Element:
    """Whether a cell of text is a date. One that is missing, empty or a mark of a gap gives ``if_blank``."""
    is_mark = _apply("or", *_matches(column.name, blank_texts(column)))
    is_blank = _apply("if", _apply("isMissing", _field(column.name)), True, is_mark)
    return _apply("if", is_blank, if_blank, _apply("matches", _field(column.name), _DATE))


def _date_digits(column: Column) -> Element:
    """A date's text as the number yyyymmddhhmmss, which sorts as the date does."""
    digits = _apply("replace", _apply("concat", _field(column.name), "T000000Z"), r"(\d*)\D+", "$1")
    first, length = (_node("Constant", text=text, dataType="integer") for text in ("1", "14"))
    return _apply("if", _is_dated(column, False), _apply("substring", digits, first, length))


def _holds(test: Test, dates: Mapping[str, str]) -> Element:
    """``dates`` names the derived field of each column of dates."""
    column, name = test.column, dates.get(test.column.name, test.column.name)

    def number(value: Any) -> float:
        if getattr(value, "microsecond", 0):
            raise LadleError(f"PMML cannot express '{test.text}': its times are in seconds.")
        return float(f"{value:%Y%m%d%H%M%S}" if isinstance(value, datetime.datetime) else value)

    def among(values: list[Any]) -> list[Element]:
        return [_apply("isIn", _field(name), *map(number, values))] if values else []

    if column.is_coded and not column.is_valued:
        folded, exact = test.spellings()
        listed = _matches(name, exact, folded=False) + _matches(name, folded)
        gaps = _matches(name, blank_texts(column))
    else:
        listed = among([*map(value_of, test.listed)])
        gaps = among(blank_values(column) or [v for v in map(value_of, column.gap_marks) if v is not None])
    if test.ends:
        passes = _apply("and", *(_apply(_SIGNS[sign], _field(name), number(end)) for sign, end in test.ends))
    else:
        passes = _apply("not", _apply("or", *listed)) if test.negated else _apply("or", *listed)
    filled = _apply("if", gaps[0], test.blank, passes) if gaps else passes
    return _apply("if", _apply("isMissing", _field(name)), test.blank, filled)


def _working(described: Description) -> Iterator[tuple[str, Formula]]:
    """The name and formula of each rule's level, of each score, and of the fields that the reasons need."""
    earlier = defaultdict[int | None, list[Formula]](list)
    for rule, _ in described.terms:
        tests: list[Formula] = [("holds", condition) for condition in rule.conditions]
        if described.first_only and earlier[rule.member]:
            tests.append(("eq", ("add", *earlier[rule.member]), 0))
        earlier[rule.member].append(("field", rule.name))
        steps = [("case", ("holds", cut), 1, 0) for cut in rule.slope.ladder] if rule.slope else [1]
        yield rule.name, ("case", ("and", *tests), ("add", *steps), 0)
    for k, (start, divisor) in enumerate(zip(described.start, described.divisors, strict=True)):
        terms = (("mul", ("field", rule.name), points[k]) for rule, points in described.terms if k in points)
        yield f"score_{k + 1}", ("div", ("add", start, *terms), divisor)
    for k, formula in enumerate(described.derived, len(described.start)):
        yield f"score_{k + 1}", formula
    for stage in described.working:
        yield from stage.items()


def _scorecard(model: ModelData, found: list[Factor], own: str) -> Element:
    """Each column's points. The field ``bin_<n>`` holds the number of the piece that the cell of column n is in."""
    sums, way, columns = model.sums, harm_way(model), Element("Characteristics")
    for place, factor in enumerate(found, 1):
        cells = np.array([piece.value for piece in factor.pieces])
        scores = model.own_score(model.column[factor.column], cells)[0].tolist()
        average = sum(
            round(points[0] * model.level_of(rule).mean * PARTS)
            for rule, points in zip(model.rules, sums.points, strict=True)
            if rule.columns == [factor.column]
        )
        # Less than one part is added, more for later columns, so that engines settle ties as Ladle does.
        baseline = (average + way * place / (len(model.needed) + 1)) / PARTS / sums.divisors[0]
        column = SubElement(columns, "Characteristic", name=factor.column, baselineScore=repr(baseline))
        for at, (score, text) in enumerate(zip(scores, piece_texts(model, factor), strict=True)):
            is_in = _node("SimplePredicate", field=f"{own}bin_{place}", operator="equal", value=str(at))
            column.append(_node("Attribute", is_in, partialScore=repr(score), reasonCode=text))
    start = repr(sums.start[0] / sums.divisors[0])
    card = _node("Scorecard", columns, functionName="regression", initialScore=start)
    algorithm = "pointsAbove" if way > 0 else "pointsBelow"
    card.attrib.update(useReasonCodes="true", reasonCodeAlgorithm=algorithm, baselineMethod="mean")
    return card


def to_pmml(model: ModelData, prefix: str | None = None, with_reasons: bool = False) -> str:
    described, own = Description(model, with_reasons), prefix or "ladle_"
    while not prefix and any(name.startswith(own) for name in model.column):
        own += "_"
    if prefix is None:
        prefix = own if described.answers.keys() & model.column.keys() else ""
    dated = [*filter(_is_date, model.needed.values())]
    dates = {column.name: f"{own}date_{number}" for number, column in enumerate(dated, 1)}
    operators: Operators = {
        **{name: partial(_apply, _FUNCTIONS.get(name, name)) for name in (*_FUNCTIONS, "and", "not")},
        "score": lambda k: _field(f"{own}score_{k + 1}"),
        "field": lambda name: _field(own + name),
        "cell": lambda column: _field(column.name),
        "class": lambda k: _label(spell(model.classes[k]), f"{own}score_1"),
        "text": lambda text: _label(text, f"{own}score_1"),
        "none": lambda: None,
        "holds": lambda condition: _holds(described.test(condition), dates),
        "exp2": lambda power: _apply("pow", 2, _apply("min", power, 500)),
        "case": _case,
    }
    expression = partial(translated, operators=operators, number=_constant)

    is_additive = model.has_one_score and all(len(rule.columns) == 1 for rule in model.rules)
    found = factors(model) if is_additive and model.link.is_fitted else []
    working = dict(_working(described))
    for place, factor in enumerate(found, 1):
        working[f"bin_{place}"] = first_of(((piece.test, at) for at, piece in enumerate(factor.pieces)), 0)
    derived = [_typed("DerivedField", dates[column.name], "double", _date_digits(column)) for column in dated]
    shown = {rule.name: {"displayName": str(rule)} for rule in model.rules}
    for name, f in working.items():
        derived.append(_typed("DerivedField", own + name, "double", expression(f), **shown.get(name, {})))

    outputs = []
    for title, formula in [*described.answers.items(), ("score", ("score", 0))]:
        is_text = title.startswith("reason_") or (title == "prediction" and model.classes)
        # Where there can be no reason, the formula must still be an expression.
        value = _apply("if", False, "none") if formula == ("none",) else expression(formula)
        if dated:  # a row with text that is no date gets no answer
            value = _apply("if", _apply("and", *(_is_dated(column, True) for column in dated)), value)
        name, kind = (own if title == "score" else prefix) + title, "string" if is_text else "double"
        outputs.append(_typed("OutputField", name, kind, value, feature="transformedValue"))
    if found:
        body = _scorecard(model, found, own)
        outputs.append(_typed("OutputField", f"{own}card_score", "double", feature="predictedValue"))
        for rank in range(1, min(REASONS * with_reasons, len(found)) + 1):
            name = f"{own}reason_code_{rank}"
            outputs.append(_typed("OutputField", name, "string", feature="reasonCode", rank=str(rank)))
    else:
        predictor = _node("NumericPredictor", name=f"{own}score_1", coefficient="1")
        table = _node("RegressionTable", predictor, intercept="0")
        body = _node("RegressionModel", table, functionName="regression")
    made = {f"{own}target", *(field.attrib["name"] for field in derived + outputs)}
    if taken := made & model.column.keys():
        raise LadleError(f"The model has a column {excerpt(min(taken))}. Give another {setting('prefix')}.")
    body[:0] = _node("Output", *outputs), _node("LocalTransformations", *derived)
    return _document(model, body, f"{own}target")


def _document(model: ModelData, body: Element, target: str) -> str:
    """The text of the file: its header and its input fields, and then the element of the model."""
    about = " ".join([f"Model {model_hash(model)}.", *printing.opening(model), *printing.cell_notes(model)])
    header = _node("Header", _node("Application", name="Ladle"), description=about)
    dictionary, schema = Element("DataDictionary"), Element("MiningSchema")
    for name, column in model.needed.items():
        dictionary.append(_typed("DataField", name, kind := _data_type(column)))
        treatment = "asIs" if kind == "string" else "returnInvalid"
        SubElement(schema, "MiningField", name=name, invalidValueTreatment=treatment)
    dictionary.append(_typed("DataField", target, "double"))
    SubElement(schema, "MiningField", name=target, usageType="target")
    body.insert(0, schema)
    document = _node("PMML", header, dictionary, body, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    indent(document)
    text = tostring(document, "unicode")
    barred = re.search("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", text)
    require(not barred, "A name or value in the model has characters that XML cannot hold.")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
