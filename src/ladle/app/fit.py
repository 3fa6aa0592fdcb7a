"""Fit: choosing the outcome and the method, and starting the work. The form's draft is in the page's address."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import Response
from starlette.datastructures import QueryParams

from ladle.app import jobs
from ladle.app.state import Dataset, Version
from ladle.app.web import Form, Here, OfDataset, key_of, named, number_in
from ladle.app.words import LABELS
from ladle.errors import LadleError, check_choice, check_number, excerpt
from ladle.estimators.recorded import estimator_for
from ladle.outcomes.choosing import names_its_event, offered
from ladle.outcomes.outcome import Outcome
from ladle.workflows.evidence import Evidence, Labelled
from ladle.workflows.inputs import Goal
from ladle.workflows.preview import Reading, classes_of
from ladle.workflows.recipe import Recipe

router = APIRouter(prefix="/tables/{number}/fit")
NAMED = "patterns", "vote", "select", "ensemble", "columns", "support", "class_weight"
LIMITS = {
    "max_rules": "The number of rules",
    "max_conditions": "The number of conditions",
    "min_rows": "The number of people",
    "max_points": "The most points on a line",
}
# The controls that are folded away. Each is blank unless the user has changed it.
EXPERT = (
    *NAMED,
    *[
        "max_conditions",
        "min_rows",
        "monotone+",
        "monotone-",
        "cv",
        "min_sensitivity",
        "slopes",
        "sample_weight",
    ],
)


@dataclass(frozen=True)
class Choice:
    """What the form says is to be predicted. ``classes`` are those of the target or, for a time, of the event."""

    target: str
    kind: type[Outcome]
    event: str | None
    classes: dict[str, int]
    positive: str | None

    @classmethod
    def of(cls, dataset: Dataset, form: QueryParams) -> "Choice":
        table, proposal = dataset.table, dataset.proposal
        target = _column(dataset, form, "target") or proposal.target
        # A choice that was made for another column does not carry over.
        check_choice(
            "task", task := form.get(f"task-{key_of(target)}", proposal.kind(target).kind), offered()
        )
        kind, event = offered()[task], None
        if "event" in kind.roles:
            event = _column(dataset, form, "event") if "event" in form else proposal.time_and_event[1]
        about = event if kind.is_measured else target
        classes, usual = ({}, None) if about is None else classes_of(table, about)
        if event and not names_its_event(table[event].dropna()):
            usual = None
        chosen = form.get(f"positive-{key_of(about or target)}") if classes else None
        positive = usual if chosen is None else named(chosen, classes) if chosen else None
        return cls(target, kind, event, classes, positive)

    @property
    def settings(self) -> dict[str, Any]:
        """Those that its estimator has."""
        return dict(estimator_for(self.kind).get_params())


def _column(dataset: Dataset, form: QueryParams, control: str) -> str | None:
    return named(form[control], dataset.table.names) if form.get(control) else None


def _goal(dataset: Dataset, form: QueryParams, choice: Choice) -> Goal:
    if "event" not in choice.kind.roles:
        exposure = _column(dataset, form, "exposure") if "exposure" in choice.kind.options else None
        is_plain = choice.kind is dataset.proposal.kind_by_values(choice.target)
        is_declared = (
            dataset.table.columns[choice.target].kind == "ordinal" or choice.target in dataset.reading.kinds
        )
        return Goal(None if is_plain and not is_declared else choice.kind.kind, exposure=exposure)
    if choice.event is None:
        raise LadleError("Choose the column that says whether each time ended in the event.")
    if choice.classes and choice.positive is None:
        raise LadleError(f"Choose the value of {excerpt(choice.event)} that means that the event happened.")
    texts = form.get("horizons", "").split()
    horizons = [number_in(text.rstrip(",;"), "Each time, with a space after it,", float) for text in texts]
    return Goal(event=choice.event, start=_column(dataset, form, "start"), horizons=horizons)


def _recipe(dataset: Dataset, form: QueryParams) -> Recipe:
    choice, names = Choice.of(dataset, form), dataset.table.names
    goal, weight = _goal(dataset, form, choice), _column(dataset, form, "sample_weight")
    group = None if dataset.group in dataset.absent else dataset.group
    taken = [*filter(None, [choice.target, *goal.columns, goal.exposure, weight])]
    if twice := [name for name in taken if [*taken, group].count(name) > 1]:
        raise LadleError(
            f"Column {excerpt(twice[0])} is chosen for two things. Choose another for one of them."
        )
    settings: dict[str, Any] = {name: number_in(form.get(name, ""), what) for name, what in LIMITS.items()}
    for name, what in LIMITS.items():
        check_number(what, settings[name], 1, whole=True, optional=True)
    settings |= {
        "pos_label": choice.positive,
        "group": group,
        "slopes": False if form.get("slopes") else None,
    }
    settings["monotone"] = {named(key, names): way for way in "+-" for key in form.getlist(f"monotone{way}")}
    if "patterns" in choice.settings:
        settings |= {name: form.get(name) for name in NAMED}
        percent = number_in(form.get("min_sensitivity", ""), "The percentage", float)
        check_number("The percentage", percent, 1, 100, optional=True)
        if settings["vote"] and (percent or settings["monotone"]):
            raise LadleError(
                "A percentage to find, or a way that the outcome may move, needs rules that add up points."
            )
        settings["patterns"] = settings["patterns"] or (settings["vote"] and "maximum")
        settings["min_sensitivity"] = percent and percent / 100
    return Recipe(
        dataset.upload.name,
        dataset.reading,
        choice.target,
        goal,
        [name for name in dataset.ignore if name in names and name not in taken],
        {name: value for name, value in settings.items() if value not in (None, "", {})},
        number_in(form.get("cv") or "5", "The folds"),
        weight,
    )


@router.get("")
def choices(here: Here, dataset: OfDataset) -> Response:
    draft, is_outdated = here.request.query_params, False
    try:
        choice = Choice.of(dataset, draft)
        for control in ("start", "exposure", "sample_weight"):
            _column(dataset, draft, control)
    except LadleError:
        draft, is_outdated = QueryParams(), True
        choice = Choice.of(dataset, draft)
    return here.page(
        "fit",
        dataset=dataset,
        draft=draft,
        choice=choice,
        kinds=offered(),
        is_outdated=is_outdated,
        changed=[*dict.fromkeys(LABELS[name.rstrip("+-")] for name in EXPERT if draft.get(name))],
        plain=urlencode([(name, value) for name, value in draft.multi_items() if name not in EXPERT]),
    )


@router.post("")
def fit(here: Here, dataset: OfDataset, form: Form) -> Response:
    target, space = _recipe(dataset, form).target, here.space

    def work(reading: Reading) -> Callable[[], str]:
        recipe = replace(_recipe(dataset, form), reading=reading)  # with any changes that it waited for
        done = recipe.fit(str(dataset.upload.path))
        done = done.validated(recipe.cv) if recipe.cv else done
        evidence = Evidence(
            done.model, Labelled(recipe.name, done.table, done.y, done.weights), None, done.evaluation
        )

        def keep() -> str:
            title = f"Model {next(space.fits)}"
            version = space.add(
                space.versions, Version, title, evidence, dataset=dataset, origin=(recipe, done)
            )
            return f"/models/{version.number}"

        return keep

    title, back = f"Finding rules for {target}", f"/tables/{dataset.number}/fit?{form}"
    return jobs.outcome(here, jobs.start(space, title, back, work, for_model=True, dataset=dataset))
