"""``ladle fit``"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.inputs import fit_quietly, training_data
from ladle.cli.output import check_outputs, note, say, say_json
from ladle.errors import LadleError


@options.with_groups(estimator=options.learning, reading=options.reading, cluster=options.cluster)
def fit(
    data: options.Data,
    target: options.Target,
    estimator: Any,
    reading: Any,
    output: Annotated[Path | None, Option("--output", "-o", help="Where to save the model.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write the HTML report.")] = None,
    ignore: options.Ignore = None,
    cv: options.Folds = 5,
    group: options.Group = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn rules from a table, and cross-validate them."""
    check_outputs([output, report], [data])
    if cv == 1:
        raise LadleError("--cv takes 2 or more folds, or 0 to skip cross-validation.")
    X, y = training_data(data, target, reading, estimator, ignore)
    if group is not None:
        estimator.set_params(group=X.index.require(group, "for --group"))
    fit_and_tell(estimator, X, y, cv=cv, output=output, report=report, as_json=as_json)


def fit_and_tell(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: int,
    output: Path | None,
    report: Path | None,
    as_json: bool = False,
) -> None:
    from ladle.assess.evaluate import evaluate, score
    from ladle.lad.assembly import FLAGS
    from ladle.rules.store import to_json

    model = fit_quietly(estimator, X, y).model_
    if not as_json:
        say(model)

    evaluation = None
    if cv:
        try:
            evaluation = evaluate(
                estimator,
                X,
                y,
                cv=cv,
                n_jobs=estimator.n_jobs,
                random_state=estimator.random_state,
                verbose=True,
            )
        except LadleError as error:
            note(f"Not cross-validated. {error}")
    if evaluation is not None:
        figures = {
            name: figure.value for name, figure in evaluation.metrics.items() if figure.value == figure.value
        }
        model = replace(
            model,
            history=replace(model.history, validation={"method": evaluation.method, **figures}),
        )
    if output is not None:
        model.save(output)

    if as_json:
        validation = None if evaluation is None else evaluation.to_dict()
        say_json(
            {"model": json.loads(to_json(model)), "audit": asdict(estimator.audit_), "validation": validation}
        )
    elif evaluation is not None:
        say("\n" + evaluation.summary())
    if not as_json and (model.cut is not None or any(said.startswith(FLAGS) for said in model.history.notes)):
        say("\n" + (evaluation or score(model, X, y)).cut_table())
    if report is not None:
        from ladle.publish.report import write_report

        write_report(
            model,
            X,
            y,
            report,
            evaluation=evaluation or score(model, X, y),
            n_jobs=estimator.n_jobs,
            verbose=True,
        )
        note(f"\nWrote the report to {report}.")
    note(
        f"\nSaved the model to {output}."
        if output
        else "\nThe model was not saved. Give -o model.json to keep it."
    )
