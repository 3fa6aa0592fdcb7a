"""``ladle report``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import check_outputs, note


@options.with_groups(reading=options.reading, cluster=options.cluster)
def report(
    model_file: options.ModelFile,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
    reading: Any,
    target: options.ModelTarget = None,
    cv: options.Folds = 5,
    repeats: options.Repeats = 1,
    group: options.Group = None,
    by: options.By = None,
    order: options.Order = None,
    compare: options.Compare = False,
    n_jobs: options.Jobs = None,
) -> None:
    """Write the evidence for a model as one HTML file."""
    from ladle import evaluate, load, write_report
    from ladle.workflows.inputs import model_data

    check_outputs([output], [model_file, data])
    model = load(model_file)
    X, y = model_data(data, model, target, reading, group, by, order)
    design: dict[str, Any] = {"cv": cv, "repeats": repeats, "groups": group, "by": by, "order": order}
    evaluation = evaluate(model, X, y, compare=compare, n_jobs=n_jobs, verbose=True, **design)
    write_report(model, X, y, output, evaluation=evaluation, n_jobs=n_jobs, verbose=True)
    note(evaluation.method, f"Wrote the report to {output}.")
