"""Flags that several commands share. A group of them is a function from its flags to one value."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from ladle.errors import LadleError, excerpt, import_extra, require, setting, suggestion

Text = str | None
Texts = list[str] | None
FORMATS = "CSV, TSV, workbook, Parquet, ARFF, SPSS, Stata or SAS; - is standard input."
KINDS = "number, category, ordinal, low<high, date, molecule or sequence."
TASKS = "classes|ordered|number|count|amount"


def several(metavar: str, text: str, *names: str) -> Any:
    """A flag that may be given more than once."""
    return Option(*names, metavar=metavar, help=f"{text} Repeatable.")


def column(text: str) -> Any:
    return Option(metavar="COL", help=text)


def switch(name: str, text: str) -> Any:
    """A flag that takes no value, and has no --no- form."""
    return Option(name, help=text)


def written(text: str) -> Any:
    return Option("--output", "-o", help=text)


Data = Annotated[str, Argument(metavar="DATA", help=FORMATS)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file from ladle fit.")]
Target = Annotated[str, column("The column to predict.")]
ModelTarget = Annotated[Text, column("The column of labels. A model knows its own.")]
Weight = Annotated[Text, column("The column of row weights. A model knows its own.")]
Ignore = Annotated[Texts, several("COL", "Leave a column out.")]
Kinds = Annotated[Texts, several("COL=KIND", KINDS)]
Sheet = Annotated[Text, Option(help="A workbook's sheet, by name or number.")]
Encoding = Annotated[Text, Option(help="The file's encoding, if not UTF-8.")]
MaxConditions = Annotated[int | None, Option(help="The most conditions in a rule.")]
MinRows = Annotated[int | None, Option(help="The fewest rows that a rule covers.")]
ClassWeight = Annotated[Texts, several("LABEL=W", "Or balanced.")]
Settings = Annotated[
    Texts, several("NAME=VALUE", "Any other setting, such as patterns__population=50.", "--set")
]
Folds = Annotated[int, Option(min=0, help="Folds of cross-validation; 0 skips it.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The seed.")]
Reasons = Annotated[bool, switch("--reasons", "Add up to four reasons for each row.")]
Abstain = Annotated[
    bool,
    switch("--abstain", "Give no prediction where the vote is undecided or rests on a blank, and say why."),
]
AsJson = Annotated[bool, switch("--json", "Print JSON.")]
Raw = Annotated[bool, switch("--raw", "Do not escape text that a spreadsheet would run as a formula.")]


def _person(
    group: Annotated[Text, column("The column that says whose row each is.")] = None,
    no_group: Annotated[
        bool, switch("--no-group", "Each row is its own case: do not look for an id.")
    ] = False,
) -> Any:
    require(not (group and no_group), "Give --group or --no-group, and not both.")
    return False if no_group else group or None


def _jobs(
    context: Context,
    n_jobs: Annotated[int | None, Option(help="Threads; -1 for all.")] = None,
    scheduler: Annotated[
        Text,
        Option(metavar="ADDRESS", help="Run folds and base rows on this Dask cluster. It gets the data."),
    ] = None,
) -> int | None:
    """The number of threads. With a ``scheduler``, the command runs on its cluster until it ends."""
    if scheduler is not None:
        from joblib import parallel_config

        named = f"Dask scheduler at {excerpt(scheduler)}"
        try:
            client = context.with_resource(import_extra("distributed", "dask").Client(scheduler, timeout=10))
        except (OSError, ValueError) as error:
            raise LadleError(f"Cannot use the {named}. {error}") from error
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            raise LadleError(f"The {named} has had no worker for a minute.") from error
        context.with_resource(parallel_config(backend="dask"))
    return n_jobs


def _goal(
    task: Annotated[Text, Option(metavar=TASKS, help="What the target is, if that is not plain.")] = None,
    event: Annotated[Text, column("The target is a time, and this says how it ended.")] = None,
    start: Annotated[Text, column("The time at which each row's follow-up began.")] = None,
    horizon: Annotated[list[float] | None, several("T", "Give the risk by this time.")] = None,
    exposure: Annotated[Text, column("What a count or amount is in proportion to, such as years.")] = None,
) -> Any:
    from ladle.workflows.inputs import Goal

    return Goal(task, event, start, exposure, tuple(horizon or ()))


def _reading(
    sheet: Sheet = None,
    encoding: Encoding = None,
    separator: Annotated[Text, Option(help="The separator, if not comma, semicolon, tab or bar.")] = None,
    decimal: Annotated[Text, Option(metavar=".|,", help="The decimal mark.")] = None,
    date_order: Annotated[Texts, several("[COL=]dmy|mdy", "Day or month first.")] = None,
    last_year: Annotated[int | None, Option(help="The latest year that two digits can stand for.")] = None,
    header_row: Annotated[
        list[int] | None,
        Option(help="The row of column names, from 1; 0 if there is none. Repeat it to join rows."),
    ] = None,
    skip_row: Annotated[list[int] | None, several("ROW", "A row to pass over.")] = None,
    missing: Annotated[Texts, several("[COL=]WORD", "Marks a gap.")] = None,
    keep_case: Annotated[Texts, several("COL", "Case tells its values apart.")] = None,
) -> Any:
    given: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    from ladle.files.source import ReadOptions

    given["separator"] = "\t" if separator == r"\t" else separator
    return ReadOptions(skip_rows=given.pop("skip_row", ()), **given)


Person = Annotated[Any, _person]
Jobs = Annotated[int | None, _jobs]
Goal = Annotated[Any, _goal]
Reading = Annotated[Any, _reading]


def _learner(
    group: Person,
    n_jobs: Jobs,
    columns: Annotated[Text, Option(metavar="reduct", help="Keep only a reduct of the columns.")] = None,
    binarizer: Annotated[Text, Option(help="quantile, width, boundaries or merged.")] = None,
    support: Annotated[Text, Option(help="A support set: greedy, exact or importance.")] = None,
    patterns: Annotated[
        str, Option(help="residual, maximum, pareto, enumerated or sequential.")
    ] = "residual",
    select: Annotated[str, Option(help="auto, informative, cover or none.")] = "auto",
    vote: Annotated[str, Option(help="fitted, simple, weighted or first.")] = "fitted",
    ensemble: Annotated[
        Text, Option(metavar="balanced", help="For a rare class: the majority of models of balanced parts.")
    ] = None,
    slopes: Annotated[bool, Option(help="Write a smooth effect as one line, or by cuts alone.")] = True,
    max_rules: Annotated[int | None, Option(help="The most rules.")] = None,
    max_conditions: MaxConditions = None,
    max_points: Annotated[int | None, Option(help="A pocket card: the most points on a line.")] = None,
    min_rows: MinRows = None,
    kinds: Kinds = None,
    pos_label: Annotated[Text, Option(metavar="LABEL", help="The class of interest.")] = None,
    class_weight: ClassWeight = None,
    min_sensitivity: Annotated[float | None, Option(help="Find at least this share of positives.")] = None,
    forbid: Annotated[Texts, several("COL", "No rule may use it.")] = None,
    monotone: Annotated[Texts, several("COL=+|-", "The way risk may move.")] = None,
    rules: Annotated[Texts, several("RULE", "A rule to keep.", "--rules", "--rule")] = None,
    random_state: Seed = 0,
    nested: Settings = None,
) -> Any:
    return configured("LADClassifier", locals() | {"select": None if select.lower() == "none" else select})


Learner = Annotated[Any, _learner]


def configured(kind: str, flags: dict[str, Any]) -> Any:
    """The public estimator called ``kind``, with these flags as its settings. ``nested`` has those of --set."""
    import ladle
    from ladle.estimators.stages import stage_named

    settings = dict(flags)
    further = _pairs(settings.pop("nested", None), "--set", parse_value)
    for name, parse in {"kinds": _parse_kind, "class_weight": parse_value, "monotone": str}.items():
        if name == "class_weight" and flags.get(name) == ["balanced"]:
            settings[name] = "balanced"
        elif flags.get(name):
            settings[name] = _pairs(flags[name], setting(name), parse)
    estimator = getattr(ladle, kind)(**settings, verbose=True)
    for name, value in further.items():
        stage, nests, _ = name.partition("__")
        if nests and stage in estimator.get_params():  # a stage takes settings as an object, not as a name
            estimator.set_params(**{stage: stage_named(estimator, stage)})
        known = estimator.get_params()
        require(name in known, f"--set knows no setting {excerpt(name)}. {suggestion(name, known)}")
        estimator.set_params(**{name: value})
    return estimator


def _pairs(items: Texts, flag: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    split = [item.rpartition("=") for item in items or []]
    if bad := [value for name, _, value in split if not name]:
        raise LadleError(f"{flag} takes NAME=VALUE; got {excerpt(bad[0])}.")
    return {name: parse(value) for name, _, value in split}


def _parse_kind(kind: str) -> Any:
    if isinstance(ranks := parse_value(kind), list):  # JSON, for ranks that hold a <
        return ranks
    return [part.strip() for part in kind.split("<")] if "<" in kind else kind


def parse_value(text: str) -> Any:
    """A number, true, false, none or JSON; anything else is text."""
    try:
        return json.loads({"none": "null", "true": "true", "false": "false"}.get(text.lower(), text))
    except ValueError:
        return text
