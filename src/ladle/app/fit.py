"""Fit: choosing the outcome and the method, and starting the work."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response
from starlette.datastructures import QueryParams

from ladle.app import jobs
from ladle.app.state import Dataset, Version
from ladle.app.web import Form, Here, OfDataset, number_in, picked
from ladle.errors import LadleError, check_choice, check_number
from ladle.estimators.recorded import estimator_for
from ladle.files.meaning import narrowed
from ladle.outcomes.choosing import guessed, offered
from ladle.outcomes.outcome import Outcome
from ladle.workflows.evidence import Evidence, Labelled
from ladle.workflows.preview import Reading, classes_of
from ladle.workflows.recipe import Recipe

router = APIRouter(prefix="/tables/{number}/fit")
NAMED = "patterns", "vote", "select", "ensemble", "columns", "support", "class_weight"
LIMITS = {
    "max_rules": "The number of rules",
    "max_conditions": "The number of conditions",
    "min_rows": "The number of people",
}


@dataclass(frozen=True)
class Choice:
    """What the form says is to be predicted. ``classes`` are those of the target or, for a time, of the event."""

    target: str
    kind: type[Outcome]
    guess: type[Outcome]
    event: str | None
    classes: dict[str, int]
    positive: str | None

    @classmethod
    def of(cls, dataset: Dataset, form: QueryParams) -> "Choice":
        table = dataset.table
        usable = [name for name in table.names if name not in (*dataset.ignore, dataset.group)] or table.names
        target = picked(form["target"], table.names) if "target" in form else usable[-1]
        guess = guessed(narrowed(table[target].dropna()))[0]
        # A choice that was made for another column does not carry over.
        check_choice("task", task := form.get(f"task-{table.names.index(target)}", guess.kind), offered())
        kind = offered()[task]
        event = picked(form["event"], table.names) if "event" in kind.roles and form.get("event") else None
        about = event if kind.is_measured else target
        classes, usual = ({}, None) if about is None else classes_of(table, about)
        chosen = form.get(f"positive-{table.names.index(about or target)}") if classes else None
        positive = usual if chosen is None else picked(chosen, [*classes]) if chosen else None
        return cls(target, kind, guess, event, classes, positive)

    @property
    def has_stages(self) -> bool:
        """Whether its estimator has the papers' methods."""
        return "patterns" in estimator_for(self.kind).get_params()


def _recipe(dataset: Dataset, form: QueryParams) -> Recipe:
    choice, names = Choice.of(dataset, form), dataset.table.names
    if "event" in choice.kind.roles and choice.event is None:
        raise LadleError("Choose the column that says whether each time ended in the event.")
    settings: dict[str, Any] = {name: number_in(form.get(name, ""), what) for name, what in LIMITS.items()}
    for name, what in LIMITS.items():
        check_number(what, settings[name], 1, whole=True, optional=True)
    settings |= {"pos_label": choice.positive, "group": dataset.group}
    settings["monotone"] = {picked(at, names): way for way in "+-" for at in form.getlist(f"monotone{way}")}
    if choice.has_stages:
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
        None if choice.event or choice.kind is choice.guess else choice.kind.kind,
        choice.event,
        [name for name in dataset.ignore if name not in (choice.target, choice.event)],
        {name: value for name, value in settings.items() if value not in (None, "", {})},
        number_in(form.get("cv", "5"), "The folds"),
    )


@router.get("")
def choices(here: Here, dataset: OfDataset) -> Response:
    return here.page(
        "fit",
        dataset=dataset,
        draft=dataset.draft,
        choice=Choice.of(dataset, dataset.draft),
        kinds=offered(),
    )


@router.post("/draft")
def save_draft(here: Here, dataset: OfDataset, form: Form) -> Response:
    Choice.of(dataset, form)
    dataset.draft = form
    return here.go(f"/tables/{dataset.number}/fit")


@router.post("")
def fit(here: Here, dataset: OfDataset, form: Form) -> Response:
    chosen, space, dataset.draft = _recipe(dataset, form), here.space, form

    def work(reading: Reading) -> Callable[[], str]:
        recipe = replace(chosen, reading=reading)
        done = recipe.fit(str(dataset.upload.path))
        done = done.validated(recipe.cv) if recipe.cv else done
        evidence = Evidence(done.model, Labelled(recipe.name, done.table, done.y), None, done.evaluation)

        def keep() -> str:
            title = f"Model {next(space.fits)}"
            version = space.add(
                space.versions, Version, title, evidence, dataset=dataset, origin=(recipe, done)
            )
            return f"/models/{version.number}"

        return keep

    title, back = f"Finding rules for {chosen.target}", f"/tables/{dataset.number}/fit"
    return jobs.outcome(here, jobs.start(space, title, back, work, dataset.reading, for_model=True))
