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
    no_group: options.NoGroup = False,
    by: options.By = None,
    weight: options.Weight = None,
    order: options.Order = None,
    compare: options.Compare = False,
    compare_with: options.CompareWith = None,
    n_jobs: options.Jobs = None,
) -> None:
    """Write the evidence for a model as one HTML file."""
    from ladle import evaluate, load, write_report
    from ladle.workflows.inputs import model_data

    check_outputs([output], [model_file, data])
    scores = compare_with or []
    model = load(model_file)
    X, y, weights = model_data(data, model, target, reading, group, by, order, *scores, weight=weight)
    groups = options.chosen_group(group, no_group)
    design: dict[str, Any] = {"cv": cv, "repeats": repeats, "groups": groups, "by": by, "order": order}
    evaluation = evaluate(
        model,
        X,
        y,
        sample_weight=weights,
        compare=[*scores, True] if compare else scores,
        n_jobs=n_jobs,
        verbose=True,
        **design,
    )
    write_report(
        model, X, y, output, sample_weight=weights, evaluation=evaluation, n_jobs=n_jobs, verbose=True
    )
    note(evaluation.method, f"Wrote the report to {output}.")
