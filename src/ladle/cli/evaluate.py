"""``ladle evaluate``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import note, say, say_json
from ladle.errors import LadleError


@options.with_groups(
    goal=options.goal, estimator=options.learning, reading=options.reading, cluster=options.cluster
)
def evaluate(
    data: options.Data,
    goal: Any,
    estimator: Any,
    reading: Any,
    target: options.ModelTarget = None,
    model: Annotated[Path | None, Option(help="Test this saved model.")] = None,
    weight: options.Weight = None,
    by: options.By = None,
    order: options.Order = None,
    ignore: options.Ignore = None,
    cv: options.Folds = 5,
    repeats: options.Repeats = 1,
    group: options.Group = None,
    no_group: options.NoGroup = False,
    compare: options.Compare = False,
    compare_with: options.CompareWith = None,
    as_json: options.AsJson = False,
) -> None:
    """Cross-validate the learner, or test a saved model."""
    import ladle
    from ladle.workflows.fit import running
    from ladle.workflows.inputs import Goal, model_data, training_data

    scores = compare_with or []
    if model is not None:
        defaults = ladle.LADClassifier(**running(estimator))
        if ignore or goal != Goal() or estimator.get_params() != defaults.get_params():
            advice = "Leave those flags out, or --model."
            raise LadleError(f"A saved model has its own settings and columns. {advice}")
        subject = ladle.load(model)
        X, y, weights = model_data(data, subject, target, reading, group, by, order, *scores, weight=weight)
    elif target is None:
        raise LadleError("Give --target, or --model.")
    else:
        # A column for subgroups, the order or a comparison is read even if it is ignored, and kept from the rules.
        hidden = [name for name in ignore or () if name in (by, order, *scores)]
        forbid = [*(estimator.forbid or ()), *hidden]
        estimator.set_params(
            group=options.chosen_group(group, no_group, estimator.group), forbid=forbid or None
        )
        ignore = [name for name in ignore or () if name not in hidden]
        subject, X, y, weights = training_data(data, target, reading, estimator, ignore, goal, weight)
    note(*X.file.notes)
    groups = options.chosen_group(group, no_group)
    design: dict[str, Any] = {"cv": cv, "repeats": repeats, "groups": groups, "by": by, "order": order}
    result = ladle.evaluate(
        subject,
        X,
        y,
        sample_weight=weights,
        compare=[*scores, True] if compare else scores,
        **design,
        **running(estimator),
    )
    say_json(result.to_dict()) if as_json else say(result)
