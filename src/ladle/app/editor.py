"""Adding or changing a rule, by picking its columns and values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile

from fastapi import APIRouter
from fastapi.responses import Response
from starlette.datastructures import QueryParams

from ladle.app.rules import apply
from ladle.app.state import Version
from ladle.app.web import Form, Here, OfVersion, Visit, picked
from ladle.model.editing import find_rule
from ladle.rules.link import Link
from ladle.table.cells import spell
from ladle.table.column import Column
from ladle.workflows.clauses import GAPS, SETS, SLOPES, Clause, categories, clauses_of, relations, rule_text
from ladle.workflows.recipe import Change

router = APIRouter(prefix="/models/{number}/rules/{name}/edit")
NEW = "new"


@dataclass(frozen=True)
class Line:
    """One condition in the form, with what may be picked for it."""

    clause: Clause
    column: Column
    relations: Sequence[str]
    categories: Sequence[str]

    @classmethod
    def of(cls, version: Version, clause: Clause) -> "Line":
        column = version.evidence.model.column[clause.column]
        allowed = relations(column, version.evidence.model.link.is_fitted)
        if column.is_structured and clause.relation.startswith("contains"):  # perhaps with a count
            allowed = tuple(dict.fromkeys([*allowed, clause.relation]))
        clause = clause if clause.relation in allowed else clause._replace(relation=allowed[0])
        return cls(clause, column, allowed, categories(version.evidence, column))


def _labels(link: Link) -> list[str]:
    """What a rule can give points to. Where the card has one score there is no choice, and points have its signs."""
    return [*map(spell, link.labels if link.score_labels[1:] else link.score_labels)]


def _read(version: Version, name: str, form: QueryParams | None) -> tuple[list[Line], list[tuple[str, str]]]:
    """The conditions, and each class with its points: as in the form or, without one, as the rule stands."""
    model = version.evidence.model
    classes = _labels(model.link)
    if form is None and name == NEW:
        return [], [(spell(model.link.labels[model.positive or 0]), "")]
    if form is None:
        rule = model.link.signed(find_rule(model, name))
        effects = [(spell(label), spell(points)) for label, points in rule.points.items()]
        effects = [(spell(rule.label), "")] if model.link.first_only else effects
        return [Line.of(version, clause) for clause in clauses_of(rule)], effects
    lines = []
    for n in takewhile(lambda n: f"column-{n}" in form, count()):
        if at := form[f"column-{n}"]:
            line = Line.of(version, Clause(picked(at, [*model.column]), form.get(f"relation-{n}-{at}", "")))
            values = [
                picked(v, [*line.categories]) if line.categories else v
                for v in form.getlist(f"value-{n}-{at}")
            ]
            values = values if line.clause.relation in (*SETS, *SLOPES) else values[:1]
            lines.append(Line.of(version, line.clause._replace(values=values)))
    labels = [picked(at, classes) for at in form.getlist("label")] or classes[:1]
    return lines, [*zip(labels, [*form.getlist("points"), *[""] * len(labels)], strict=False)]


def _page(here: Visit, version: Version, name: str, draft: QueryParams | None) -> Response:
    lines, effects = _read(version, name, draft)
    return here.page(
        "editor",
        version=version,
        rule_name=name,
        labels=_labels(version.evidence.model.link),
        is_new=name == NEW,
        lines=lines,
        effects=effects,
        refit=draft is not None and "refit" in draft,
        gaps=GAPS,
        sets=SETS,
        slopes=SLOPES,
    )


@router.get("")
def editor(here: Here, version: OfVersion, name: str) -> Response:
    return _page(here, version, name, None)


@router.post("")
def redraw(here: Here, version: OfVersion, name: str, form: Form) -> Response:
    """The page for a draft. Nothing is kept."""
    return _page(here, version, name, form)


@router.post("/save")
def save(here: Here, version: OfVersion, name: str, form: Form) -> Response:
    lines, effects = _read(version, name, form)
    text = rule_text([line.clause for line in lines], effects, version.evidence.model.link.multiplies)
    change = replace(
        Change(add=[text]) if name == NEW else Change(replace={name: text}), refit="refit" in form
    )
    return apply(here, version, change, "Saving the rule")
