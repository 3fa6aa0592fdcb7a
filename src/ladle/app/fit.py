"""Fit: choosing the outcome and the method, and starting the work."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import Response

from ladle.app import jobs
from ladle.app.state import Job, Version
from ladle.app.web import Fields, Form, Here, OfDataset, key_of, named, number_in
from ladle.errors import LadleError, check_choice, check_number, excerpt, require
from ladle.estimators.recorded import estimator_for
from ladle.outcomes.choosing import names_its_event, offered
from ladle.workflows.datafile import Labelled
from ladle.workflows.dataset import Dataset
from ladle.workflows.evidence import Evidence
from ladle.workflows.inputs import Goal
from ladle.workflows.recipe import Recipe

router = APIRouter(prefix="/tables/{number}/fit")
NAMED = "patterns", "vote", "select", "ensemble", "columns", "support", "class_weight"
LIMITS = "max_conditions", "min_rows"
# The controls that are folded away. Each is blank unless the user has changed it.
EXPERT = *NAMED, *LIMITS, "monotone+", "monotone-", "cv", "min_sensitivity", "slopes", "sample_weight"


class Choice:
    """What the form says is to be predicted. ``classes`` are those of the target or, for a time, of the event."""

    def __init__(self, dataset: Dataset, form: Fields) -> None:
        def column(control: str) -> str | None:
            return named(form[control], dataset.table.names) if form.get(control) else None

        self.target = target = column("target") or dataset.likely_target
        self.start, self.exposure, self.weight = map(column, ("start", "exposure", "sample_weight"))
        # A choice that was made for another column does not carry over.
        task = form.get(f"task-{key_of(target)}", dataset.likely_outcome(target).kind)
        check_choice("task", task, offered())
        self.kind, self.event = offered()[task], None
        self.settings = estimator_for(self.kind).get_params()
        if "event" in self.kind.roles:
            self.event = column("event") if "event" in form else dataset.time_and_event[1]
        about = self.event if self.kind.is_measured else target
        self.classes, usual = ({}, None) if about is None else dataset.classes_of(about)
        if self.event and not names_its_event(dataset.table[self.event].dropna()):
            usual = None
        chosen = form.get(f"positive-{key_of(about or target)}") if self.classes else None
        self.positive = usual if chosen is None else named(chosen, self.classes) if chosen else None


def _goal(dataset: Dataset, form: Fields, choice: Choice) -> Goal:
    kind, target = choice.kind, choice.target
    if "event" not in kind.roles:
        is_declared = dataset.table.columns[target].kind == "ordinal" or target in dataset.file.kinds
        task = kind.kind if is_declared or kind is not dataset.outcome_by_values(target) else None
        return Goal(task, exposure=choice.exposure if "exposure" in kind.options else None)
    require(choice.event, "Choose the column that says whether each time ended in the event.")
    if choice.classes and choice.positive is None:
        raise LadleError(f"Choose the value of {excerpt(choice.event)} that means that the event happened.")
    texts = form.get("horizons", "").split()
    horizons = [number_in(text.rstrip(",;"), "Each time, with a space after it,", float) for text in texts]
    return Goal(event=choice.event, start=choice.start, horizons=horizons)


def _recipe(dataset: Dataset, form: Fields) -> Recipe:
    choice, names = Choice(dataset, form), dataset.table.names
    goal = _goal(dataset, form, choice)
    group = None if dataset.group in dataset.absent else dataset.group
    taken = [*filter(None, [choice.target, *goal.columns, goal.exposure, choice.weight])]
    if twice := [name for name in taken if [*taken, group].count(name) > 1]:
        raise LadleError(
            f"Column {excerpt(twice[0])} is chosen for two things. Choose another for one of them."
        )
    settings: dict[str, Any] = {name: form.number(name) for name in ("max_rules", "max_points", *LIMITS)}
    settings |= {
        "pos_label": choice.positive,
        "group": group,
        "slopes": False if form.get("slopes") else None,
    }
    settings["monotone"] = {named(key, names): way for way in "+-" for key in form.getlist(f"monotone{way}")}
    if "patterns" in choice.settings:
        settings |= {name: form.get(name) for name in NAMED}
        percent = form.number("min_sensitivity", float)
        check_number("The percentage", percent, 1, 100, optional=True)
        if settings["vote"] and (percent or settings["monotone"]):
            either = "A percentage to find, or a way that the outcome may move,"
            raise LadleError(f"{either} needs rules that add up points.")
        settings["patterns"] = settings["patterns"] or (settings["vote"] and "maximum")
        settings["min_sensitivity"] = percent and percent / 100
    settings = {name: value for name, value in settings.items() if value not in (None, "", {})}
    ignore = [name for name in dataset.ignore if name in names and name not in taken]
    cv = form.number("cv") if form.get("cv") else 5
    return Recipe(dataset.file, choice.target, goal, ignore, settings, cv, choice.weight)


@router.api_route("", methods=["GET", "POST"])
def choices(here: Here, dataset: OfDataset, draft: Form) -> Response:
    """The page for a draft. Nothing is kept."""
    try:
        choice, is_outdated = Choice(dataset, draft), False
    except LadleError:
        draft, is_outdated = Fields(), True
        choice = Choice(dataset, draft)
    changed = [*dict.fromkeys(name.rstrip("+-") for name in EXPERT if draft.get(name))]
    plain = urlencode([(name, value) for name, value in draft.multi_items() if name not in EXPERT])
    content = {"draft": draft, "changed": changed, "plain": plain, "is_outdated": is_outdated}
    return here.page("fit", dataset=dataset, choice=choice, **content)


@router.post("/start")
def fit(here: Here, dataset: OfDataset, form: Form) -> Response:
    space, number = here.space, dataset.number

    def work(job: Job) -> str:
        now = space.datasets[number]  # with any changes that the job waited for
        recipe = replace(_recipe(now, form), file=job.settled(now.file))
        done = recipe.fit()
        training = Labelled(recipe.file, now.table.names, done.table, done.y, done.weights)
        evidence = Evidence(done.model, training, done.evaluation, recipe.cv if done.validation else 5)
        job.commit()
        return space.add(Version(f"Model {next(space.fits)}", evidence, now, (recipe, done)))

    title = f"Finding rules for {_recipe(dataset, form).target}"
    return jobs.run(here, Job(title, f"/tables/{number}/fit", work, for_model=True, dataset=number))
