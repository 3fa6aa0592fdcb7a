"""Options that several commands share. A group is a function from its flags to one value."""

import functools
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ladle.errors import LadleError, excerpt, import_extra, setting, suggestion

if TYPE_CHECKING:
    from ladle.files.source import ReadOptions

Data = Annotated[
    str,
    Argument(
        metavar="DATA", help="CSV, TSV, workbook, Parquet, ARFF, SPSS, Stata or SAS; - is standard input."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file from ladle fit.")]
Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")]
Kinds = Annotated[
    list[str] | None,
    Option(
        metavar="COL=KIND",
        help="number, category, ordinal, low<high, date, molecule or sequence. Repeatable.",
    ),
]
Sheet = Annotated[str | None, Option(help="A workbook's sheet, by name or number.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")]
MaxConditions = Annotated[int | None, Option(help="The most conditions in a rule.")]
MinRows = Annotated[int | None, Option(help="The fewest rows that a rule covers.")]
ClassWeight = Annotated[list[str] | None, Option(metavar="LABEL=W", help="Or balanced. Repeatable.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="NAME=VALUE", help="Any other setting, such as patterns__population=50. Repeatable."
    ),
]
ModelTarget = Annotated[
    str | None, Option(metavar="COL", help="The column of labels. A model knows its own.")
]
Repeats = Annotated[int, Option(min=1, help="How often to draw the folds.")]
Compare = Annotated[bool, Option("--compare", help="Add familiar learners, on the same folds.")]
CompareWith = Annotated[
    list[str] | None, Option(metavar="COL", help="Compare with the score in this column. May be repeated.")
]
Folds = Annotated[int, Option(min=0, help="Folds of cross-validation; 0 skips it.")]
Group = Annotated[str | None, Option(metavar="COL", help="The column that says whose row each is.")]
NoGroup = Annotated[bool, Option("--no-group", help="Each row is its own case: do not look for an id.")]
Weight = Annotated[
    str | None, Option(metavar="COL", help="The column of row weights. A model knows its own.")
]
By = Annotated[str | None, Option(metavar="COL", help="Also give the figures for each value of this.")]
Order = Annotated[str | None, Option(metavar="COL", help="Train on the past and test on what follows.")]
Reasons = Annotated[bool, Option("--reasons", help="Add up to four reasons for each row.")]
Abstain = Annotated[
    bool,
    Option(
        "--abstain", help="Give no prediction where the vote is undecided or rests on a blank, and say why."
    ),
]
Jobs = Annotated[int | None, Option(help="Threads; -1 for all.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The seed.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Raw = Annotated[bool, Option("--raw", help="Do not escape text that a spreadsheet would run as a formula.")]


def chosen_group(group: str | None, no_group: bool, otherwise: Any = None) -> Any:
    if group and no_group:
        raise LadleError("Give --group or --no-group, and not both.")
    return False if no_group else group or otherwise


def with_groups(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command each group's flags, and pass it the group's value under the group's name.

    The command is not passed the group called ``cluster``, but runs inside it.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        flags = {name: inspect.signature(group).parameters for name, group in groups.items()}
        own = [p for name, p in inspect.signature(command).parameters.items() if name not in groups]
        shared = [p for group in flags.values() for p in group.values()]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own + shared]

        @functools.wraps(command)
        def spliced(**given: Any) -> None:
            values = {name: groups[name](**{f: given.pop(f) for f in flags[name]}) for name in groups}
            with values.pop("cluster", nullcontext()):
                command(**given, **values)

        spliced.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        spliced.__annotations__ = {p.name: p.annotation for p in parameters}
        return spliced

    return decorate


@contextmanager
def _joined(address: str) -> Iterator[None]:
    from joblib import parallel_config

    scheduler = f"Dask scheduler at {excerpt(address)}"
    try:
        client = import_extra("distributed", "dask").Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise LadleError(f"Cannot use the {scheduler}. {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            raise LadleError(f"The {scheduler} has had no worker for a minute.") from error
        with parallel_config(backend="dask"):
            yield


def cluster(
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run folds and base rows on this Dask cluster. It gets the data."),
    ] = None,
) -> AbstractContextManager[None]:
    return nullcontext() if scheduler is None else _joined(scheduler)


def goal(
    task: Annotated[
        str | None,
        Option(
            metavar="classes|ordered|number|count|amount", help="What the target is, if that is not plain."
        ),
    ] = None,
    event: Annotated[
        str | None, Option(metavar="COL", help="The target is a time, and this says how it ended.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="COL", help="The time at which each row's follow-up began.")
    ] = None,
    horizon: Annotated[
        list[float] | None, Option(metavar="T", help="Give the risk by this time. Repeatable.")
    ] = None,
    exposure: Annotated[
        str | None,
        Option(metavar="COL", help="What a count or an amount is in proportion to, such as years."),
    ] = None,
) -> Any:
    from ladle.workflows.inputs import Goal

    return Goal(task, event, start, exposure, tuple(horizon or ()))


def reading(
    sheet: Sheet = None,
    encoding: Encoding = None,
    separator: Annotated[
        str | None, Option(help="The separator, if not comma, semicolon, tab or bar.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None,
    date_order: Annotated[
        list[str] | None, Option(metavar="[COL=]dmy|mdy", help="Day or month first. Repeatable.")
    ] = None,
    last_year: Annotated[int | None, Option(help="The latest year that two digits can stand for.")] = None,
    header_row: Annotated[
        list[int] | None,
        Option(help="The row of column names, from 1; 0 if there is none. Repeat it to join rows."),
    ] = None,
    skip_row: Annotated[list[int] | None, Option(help="A row to pass over. Repeatable.")] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="[COL=]WORD", help="Marks a gap. Repeatable.")
    ] = None,
    keep_case: Annotated[list[str] | None, Option(metavar="COL", help="Case tells its values apart.")] = None,
) -> "ReadOptions":
    given: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    from ladle.files.source import ReadOptions

    given["separator"] = "\t" if separator == r"\t" else separator
    return ReadOptions(skip_rows=given.pop("skip_row", ()), **given)


def learning(
    columns: Annotated[
        str | None, Option(metavar="reduct", help="Keep only a reduct of the columns.")
    ] = None,
    binarizer: Annotated[str | None, Option(help="quantile, width, boundaries or merged.")] = None,
    support: Annotated[str | None, Option(help="A support set: greedy, exact or importance.")] = None,
    patterns: Annotated[
        str, Option(help="residual, maximum, pareto, enumerated or sequential.")
    ] = "residual",
    select: Annotated[str, Option(help="auto, informative, cover or none.")] = "auto",
    vote: Annotated[str, Option(help="fitted, simple, weighted or first.")] = "fitted",
    ensemble: Annotated[
        str | None,
        Option(metavar="balanced", help="For a rare class: the majority of models of balanced parts."),
    ] = None,
    slopes: Annotated[bool, Option(help="Write a smooth effect as one line, or by cuts alone.")] = True,
    max_rules: Annotated[int | None, Option(help="The most rules.")] = None,
    max_conditions: MaxConditions = None,
    max_points: Annotated[
        int | None, Option(help="A pocket card, with at most this many points a line.")
    ] = None,
    min_rows: MinRows = None,
    kinds: Kinds = None,
    pos_label: Annotated[str | None, Option(metavar="LABEL", help="The class of interest.")] = None,
    class_weight: ClassWeight = None,
    min_sensitivity: Annotated[
        float | None, Option(help="Find at least this share of positive rows.")
    ] = None,
    forbid: Annotated[list[str] | None, Option(metavar="COL", help="No rule may use it. Repeatable.")] = None,
    monotone: Annotated[
        list[str] | None, Option(metavar="COL=+|-", help="The way risk may move. Repeatable.")
    ] = None,
    rules: Annotated[
        list[str] | None, Option("--rules", "--rule", metavar="RULE", help="A rule to keep. Repeatable.")
    ] = None,
    n_jobs: Jobs = None,
    random_state: Seed = 0,
    nested: Settings = None,
) -> Any:
    settings = parsed(locals())
    from ladle.estimators.classifier import LADClassifier
    from ladle.estimators.stages import stage_named

    del settings["nested"]
    settings["select"] = None if select.lower() == "none" else select
    estimator = LADClassifier(**settings, verbose=True)
    for stage, nests, _ in (name.partition("__") for name in pairs(nested, "--set", str) or {}):
        if nests and stage in estimator.get_params():
            estimator.set_params(**{stage: stage_named(estimator, stage)})
    apply_settings(estimator, nested)
    return estimator


def apply_settings(estimator: Any, items: list[str] | None) -> None:
    for name, value in (pairs(items, "--set", parse_value) or {}).items():
        known = estimator.get_params()
        if name not in known:
            raise LadleError(f"--set knows no setting {excerpt(name)}. {suggestion(name, known)}")
        estimator.set_params(**{name: value})


def pairs(items: list[str] | None, flag: str, parse: Callable[[str], Any]) -> dict[str, Any] | None:
    split = [item.rpartition("=") for item in items or []]
    if bad := [value for name, _, value in split if not name]:
        raise LadleError(f"{flag} takes NAME=VALUE; got {excerpt(bad[0])}.")
    return {name: parse(value) for name, _, value in split} or None


def parsed(flags: dict[str, Any]) -> dict[str, Any]:
    """An estimator's settings from its flags: each list of NAME=VALUE becomes a mapping."""
    settings = dict(flags)
    for name, parse in {"kinds": _parse_kind, "class_weight": parse_value, "monotone": str}.items():
        if name == "class_weight" and flags.get(name) == ["balanced"]:
            settings[name] = "balanced"
        elif name in flags:
            settings[name] = pairs(flags[name], setting(name), parse)
    return settings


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
