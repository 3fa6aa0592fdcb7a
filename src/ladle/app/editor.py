"""Adding or changing a rule, by picking its columns and values."""

from itertools import count, takewhile

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app.rules import apply
from ladle.app.web import Fields, Form, Here, OfVersion, named
from ladle.model.editing import find_rule
from ladle.rules.link import Link
from ladle.table.cells import spell
from ladle.workflows.clauses import GAPS, SETS, SLOPES, Clause, picks_of, rule_text
from ladle.workflows.edit import Change
from ladle.workflows.evidence import Evidence

router = APIRouter(prefix="/models/{number}/rules/{name}/edit")
NEW = "new"


def _labels(link: Link) -> list[str]:
    """What a rule can give points to. Where the card has one score there is no choice, and points have its signs."""
    return [*map(spell, link.labels if link.score_labels[1:] else link.score_labels)]


def _read(evidence: Evidence, name: str, form: Fields) -> tuple[list[Clause], list[tuple[str, str]]]:
    """The conditions, and each class with its points: as in the form or, if that is empty, as the rule stands."""
    model, link = evidence.model, evidence.model.link
    if not form and name == NEW:
        return [], [(spell(link.labels[model.positive or 0]), "")]
    if not form:
        rule = link.signed(find_rule(model, name))
        effects = [(spell(label), spell(points)) for label, points in rule.points.items()]
        effects = [(spell(rule.label), "")] if link.first_only else effects
        return [Clause.of(evidence, *pick) for pick in picks_of(rule)], effects
    clauses = []
    for n in takewhile(lambda n: f"column-{n}" in form, count()):
        if key := form[f"column-{n}"]:
            clause = Clause.of(evidence, named(key, model.column), form.get(f"relation-{n}-{key}", ""))
            clause.values = form.getlist(f"value-{n}-{key}")
            if clause.categories:
                clause.values = [named(value, clause.categories) for value in clause.values]
            clauses.append(clause)
    labels = [named(key, _labels(link)) for key in form.getlist("label")] or _labels(link)[:1]
    return clauses, [*zip(labels, [*form.getlist("points"), *[""] * len(labels)], strict=False)]


@router.api_route("", methods=["GET", "POST"])
def editor(here: Here, version: OfVersion, name: str, draft: Form) -> Response:
    """The page for a draft. Nothing is kept."""
    clauses, effects = _read(version.evidence, name, draft)
    labels = _labels(version.evidence.model.link)
    content = {"draft": draft, "labels": labels, "gaps": GAPS, "sets": SETS, "slopes": SLOPES}
    return here.page("editor", version, rule_name=name, clauses=clauses, effects=effects, **content)


@router.post("/save")
def save(here: Here, version: OfVersion, name: str, form: Form) -> Response:
    text = rule_text(*_read(version.evidence, name, form), version.evidence.model.link.multiplies)
    add, replace = ([text], {}) if name == NEW else ([], {name: text})
    return apply(here, version, Change(add=add, replace=replace, refit="refit" in form))
