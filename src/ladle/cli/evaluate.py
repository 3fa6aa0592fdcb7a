"""``ladle evaluate``, and ``ladle report``, which writes an evaluation as a page."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ladle
from ladle.cli import options
from ladle.cli.options import Text, Texts, column, several, switch
from ladle.cli.output import check_outputs, note, say, say_json
from ladle.errors import LadleError


def _design(
    groups: options.Person,
    cv: options.Folds = 5,
    repeats: Annotated[int, Option(min=1, help="How often to draw the folds.")] = 1,
    by: Annotated[Text, column("Also give the figures for each value of this.")] = None,
    order: Annotated[Text, column("Train on the past and test on what follows.")] = None,
    compare: Annotated[bool, switch("--compare", "Add familiar learners, on the same folds.")] = False,
    compare_with: Annotated[Texts, several("COL", "Compare with the score in this column.")] = None,
) -> dict[str, Any]:
    """Arguments for ``ladle.evaluate``."""
    rivals = [*(compare_with or ()), *([True] if compare else ())]
    return {"cv": cv, "repeats": repeats, "groups": groups, "by": by, "order": order, "compare": rivals}


Design = Annotated[dict[str, Any], _design]


def _asked_about(design: dict[str, Any]) -> list[str]:
    """The columns for subgroups, the order and a comparison."""
    return [name for name in (design["by"], design["order"], *design["compare"]) if isinstance(name, str)]


def evaluate(
    data: options.Data,
    design: Design,
    goal: options.Goal,
    estimator: options.Learner,
    reading: options.Reading,
    target: options.ModelTarget = None,
    model: Annotated[Path | None, Option(help="Test this saved model.")] = None,
    weight: options.Weight = None,
    ignore: options.Ignore = None,
    as_json: options.AsJson = False,
) -> None:
    """Cross-validate the learner, or test a saved model."""
    from ladle.workflows.fit import running
    from ladle.workflows.inputs import Goal, model_data, training_data

    asked = _asked_about(design)
    if model is not None:
        defaults = ladle.LADClassifier(group=design["groups"], **running(estimator))
        if ignore or goal != Goal() or estimator.get_params() != defaults.get_params():
            advice = "Leave those flags out, or --model."
            raise LadleError(f"A saved model has its own settings and columns. {advice}")
        subject = ladle.load(model)
        X, y, weights = model_data(data, subject, target, reading, design["groups"], *asked, weight=weight)
    elif target is None:
        raise LadleError("Give --target, or --model.")
    else:
        # A column that is asked about is read even if it is ignored, and is kept from the rules.
        hidden = [name for name in ignore or () if name in asked]
        estimator.set_params(forbid=[*(estimator.forbid or ()), *hidden] or None)
        ignore = [name for name in ignore or () if name not in hidden]
        subject, X, y, weights = training_data(data, target, reading, estimator, ignore, goal, weight)
    note(*X.file.notes)
    result = ladle.evaluate(subject, X, y, sample_weight=weights, **design, **running(estimator))
    say_json(result.to_dict()) if as_json else say(result)


def report(
    model_file: options.ModelFile,
    data: options.Data,
    output: Annotated[Path, options.written("The HTML file to write.")],
    design: Design,
    reading: options.Reading,
    n_jobs: options.Jobs,
    target: options.ModelTarget = None,
    weight: options.Weight = None,
) -> None:
    """Write the evidence for a model as one HTML file."""
    from ladle.workflows.inputs import model_data

    check_outputs([output], [model_file, data])
    model, asked = ladle.load(model_file), _asked_about(design)
    X, y, weights = model_data(data, model, target, reading, design["groups"], *asked, weight=weight)
    evaluation = ladle.evaluate(model, X, y, sample_weight=weights, **design, n_jobs=n_jobs, verbose=True)
    ladle.write_report(model, X, y, output, sample_weight=weights, evaluation=evaluation)
    note(evaluation.method, f"Wrote the report to {output}.")
