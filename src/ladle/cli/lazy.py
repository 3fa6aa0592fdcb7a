"""``ladle lazy``"""

from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from ladle.cli import options
from ladle.cli.output import check_outputs, note
from ladle.cli.predict import Output, tell


def _learner(
    n_jobs: options.Jobs,
    hypotheses: Annotated[str, Option(help="auto, descents, best, closed or intersections.")] = "auto",
    max_conditions: options.MaxConditions = None,
    n_rules: Annotated[int, Option(help="How many rules vote; of descents, how many are listed.")] = 5,
    n_descents: Annotated[int, Option(help="How many descents vote.")] = 100,
    criterion: Annotated[str | None, Option(help="Rank rules by gini, gain_ratio, pmi or evidence.")] = None,
    bound: Annotated[str, Option(help="What --max-conditions bounds: premise or intent.")] = "premise",
    max_counterexamples: Annotated[int, Option(help="Rows of other classes that a meet may fit.")] = 0,
    budget: Annotated[int, Option(help="The most conjunctions tried for a row.")] = 1_000_000,
    n_cuts: Annotated[int | None, Option(help="Cuts in a column of numbers.")] = None,
    fragment_size: Annotated[int, Option(help="Atoms or items in a fragment.")] = 5,
    min_rows: options.MinRows = None,
    kinds: options.Kinds = None,
    class_weight: options.ClassWeight = None,
    random_state: options.Seed = 0,
) -> Any:
    return options.configured("LazyRuleClassifier", locals())


def lazy(
    train: Annotated[str, Argument(metavar="TRAIN", help="The labelled table.")],
    new: Annotated[str, Argument(metavar="NEW", help="The rows to classify.")],
    target: options.Target,
    estimator: Annotated[Any, _learner],
    reading: options.Reading,
    output: Output = None,
    ignore: options.Ignore = None,
    raw: options.Raw = False,
    abstain: options.Abstain = False,
) -> None:
    """Classify each row of NEW by rules sought for it alone, and write what predict writes."""
    from ladle.workflows.fit import fit_quietly
    from ladle.workflows.inputs import training_data
    from ladle.workflows.predict import write_answers

    check_outputs([output], [train, new])
    fit_quietly(estimator, *training_data(train, target, reading, estimator, ignore)[1:])
    note(f"{estimator.audit_}\n")
    answer = partial(estimator.answers, abstain=abstain)
    done = write_answers(answer, estimator.columns_, estimator.search_.columns, new, reading, output, raw)
    tell(done, output)
