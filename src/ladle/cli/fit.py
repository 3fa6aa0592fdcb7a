"""``ladle fit``, and ``ladle demo``, which fits a bundled table."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ladle
from ladle.cli import options
from ladle.cli.output import check_outputs, note, say, say_json
from ladle.errors import require


def fit(
    data: options.Data,
    target: options.Target,
    goal: options.Goal,
    estimator: options.Learner,
    reading: options.Reading,
    output: Annotated[Path | None, options.written("Where to save the model.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write the HTML report.")] = None,
    weight: options.Weight = None,
    ignore: options.Ignore = None,
    cv: options.Folds = 5,
    as_json: options.AsJson = False,
) -> None:
    """Learn rules from a table, and cross-validate them."""
    from ladle.workflows.fit import Fit
    from ladle.workflows.inputs import training_data

    check_outputs([output, report], [data])
    require(cv != 1, "--cv takes 2 or more folds, or 0 to skip cross-validation.")
    done = Fit.of(*training_data(data, target, reading, estimator, ignore, goal, weight))
    _validate_and_save(done, cv, output, report, as_json)


def _validate_and_save(done: Any, cv: int, output: Path | None, report: Path | None, as_json: bool) -> None:
    from ladle.model.store import to_json

    audit = done.estimator.audit_
    note(f"{audit}\n")
    if not as_json:
        say(done.model)
    done = done.validated(cv)
    model, validation = done.model, done.validation
    note(*done.notes)
    if as_json:
        figures = validation and validation.to_dict()
        say_json({"model": json.loads(to_json(model)), "audit": asdict(audit), "validation": figures})
    elif validation:
        say("\n" + validation.summary())
    if done.cut_matters and not as_json:
        say("\n" + done.evaluation.cut_table())
    if output is not None:
        model.save(output)
    if report is not None:
        evidence = {"sample_weight": done.weights, "evaluation": done.evaluation}
        ladle.write_report(model, done.table, done.y, report, **evidence)
        note(f"\nWrote the report to {report}.")
    unsaved = "\nThe model was not saved. Give -o model.json to keep it."
    note(f"\nSaved the model to {output}." if output else unsaved)


def demo(
    folder: Annotated[Path | None, options.written("A folder for the table, model and report.")] = None,
) -> None:
    """Fit scikit-learn's bundled breast cancer table, start to finish."""
    from ladle.files.write import write_pieces
    from ladle.workflows.demo import CREDIT, NAME, TARGET, demo_table
    from ladle.workflows.fit import Fit

    whole = demo_table()
    X, y = whole.drop(columns=TARGET), whole[TARGET]
    note(CREDIT)
    table, model, report = (_unless_taken(folder, name) for name in (NAME, "model.json", "report.html"))
    if table is not None:
        write_pieces([whole], table)
    done = Fit.of(ladle.LADClassifier(pos_label="malignant", verbose=True), X, y)
    _validate_and_save(done, 5, model, report, as_json=False)
    say("\nWhy the first row gets its answer:", done.model.explain(X.head(1))[0])


def _unless_taken(folder: Path | None, name: str) -> Path | None:
    if folder is None:
        return None
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / name).exists():
        note(f"{folder / name} is there already, and is kept as it is.")
        return None
    return folder / name
