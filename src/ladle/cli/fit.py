"""``ladle fit``"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import check_outputs, note, say, say_json
from ladle.errors import LadleError


@options.with_groups(
    goal=options.goal, estimator=options.learning, reading=options.reading, cluster=options.cluster
)
def fit(
    data: options.Data,
    target: options.Target,
    goal: Any,
    estimator: Any,
    reading: Any,
    output: Annotated[Path | None, Option("--output", "-o", help="Where to save the model.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write the HTML report.")] = None,
    weight: options.Weight = None,
    ignore: options.Ignore = None,
    cv: options.Folds = 5,
    group: options.Group = None,
    no_group: options.NoGroup = False,
    as_json: options.AsJson = False,
) -> None:
    """Learn rules from a table, and cross-validate them."""
    from ladle.workflows.inputs import training_data

    check_outputs([output, report], [data])
    if cv == 1:
        raise LadleError("--cv takes 2 or more folds, or 0 to skip cross-validation.")
    estimator.set_params(group=options.chosen_group(group, no_group, estimator.group))
    estimator, X, y, weights = training_data(data, target, reading, estimator, ignore, goal, weight)
    fit_and_tell(estimator, X, y, cv, output, report, as_json, weights)


def fit_and_tell(
    estimator: Any,
    X: Any,
    y: Any,
    cv: int,
    output: Path | None,
    report: Path | None,
    as_json: bool = False,
    weights: Any = None,
) -> None:
    from ladle.model.store import to_json
    from ladle.workflows.fit import Fit

    done = Fit.of(estimator, X, y, weights)
    note(f"{estimator.audit_}\n")
    if not as_json:
        say(done.model)
    done = done.validated(cv) if cv else done
    note(*done.notes)
    if as_json:
        validation = done.validation and done.validation.to_dict()
        model = json.loads(to_json(done.model))
        say_json({"model": model, "audit": asdict(estimator.audit_), "validation": validation})
    elif done.validation:
        say("\n" + done.validation.summary())
    if done.cut_matters and not as_json:
        say("\n" + done.evaluation.cut_table())
    done.save(output, report)
    if report is not None:
        note(f"\nWrote the report to {report}.")
    unsaved = "\nThe model was not saved. Give -o model.json to keep it."
    note(f"\nSaved the model to {output}." if output else unsaved)
