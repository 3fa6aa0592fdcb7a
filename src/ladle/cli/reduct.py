"""``ladle reduct``"""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Option

from ladle.cli import options
from ladle.cli.output import note, say, say_json
from ladle.text import first_few, grid


def _selector(
    n_jobs: options.Jobs,
    method: Annotated[
        str, Option(help="harmony, quick, entropy, matrix, vertical, swarm or exact.")
    ] = "harmony",
    fuzzy: Annotated[bool, Option("--fuzzy/--crisp", help="Crisp takes every column as a category.")] = True,
    tolerance: Annotated[float, Option(help="More gives shorter reducts of numbers.")] = 0.05,
    kinds: options.Kinds = None,
    random_state: options.Seed = 0,
    nested: options.Settings = None,
) -> Any:
    return options.configured("ReductSelector", locals())


def reduct(
    data: options.Data,
    target: options.Target,
    selector: Annotated[Any, _selector],
    reading: options.Reading,
    ignore: options.Ignore = None,
    cv: options.Folds = 5,
    as_json: options.AsJson = False,
) -> None:
    """Find a few columns that tell the classes apart as well as all of them do."""
    from ladle.rules.words import word
    from ladle.workflows.inputs import training_data
    from ladle.workflows.reduct import Reducts

    _, X, y, _ = training_data(data, target, reading, selector, ignore)
    note(*X.file.notes)
    reducts = Reducts.of(selector, X, y, cv)
    note(*reducts.notes)
    contradictions = y.index[selector.contradictions_].tolist()
    accuracy, lists, adequate = reducts.accuracy, reducts.lists, reducts.adequate

    if as_json:
        names = "reduct", "core", "dependency", "full_dependency", "optimal"
        found = {name: getattr(selector, f"{name}_") for name in names}
        figures = {title: asdict(figure) for title, figure in accuracy.items()}
        found |= {"short_lists": [*map(asdict, lists)], "suggested": adequate and adequate.columns}
        say_json(found | {"contradictions": contradictions, "accuracy": figures})
        return
    usable = len(X.names) - len(selector.left_out_)
    lines = [
        f"Reduct, {len(selector.reduct_)} of {usable} columns{', proved smallest' if selector.optimal_ else ''}: "
        + (", ".join(map(word, selector.reduct_)) or "none"),
        f"Core, in every reduct: {', '.join(map(word, selector.core_)) or 'none'}",
        f"Dependency on the training rows: {selector.dependency_:.3f} (all columns: {selector.full_dependency_:.3f})",
    ]
    if contradictions:
        lines.append(f"Contradictory rows: {first_few(contradictions, 20)}")
    if accuracy:
        lines += ["", "Cross-validated accuracy of LADClassifier, the reduct being chosen in each fold:"]
        lines += [f"  {title:<12} {figure}" for title, figure in accuracy.items()]
    if lists:
        rows = [["size", "column", "dependency", "cross-validated accuracy" if accuracy else ""]]
        rows += [
            [str(len(s.columns)), word(s.columns[-1]), f"{s.dependency:.3f}", str(s.accuracy or "")]
            for s in lists
        ]
        lines += ["", "Shorter, approximate reducts. Each adds a column to those above it:"]
        lines += [f"  {line}" for line in grid(rows, "><><")]
    if adequate:
        size, names_kept = len(adequate.columns), ", ".join(map(word, adequate.columns))
        lines.append(f"\nThe shortest list within a standard error of all columns: {names_kept}")
        lines.append(f"To fit on as many, give ladle fit --columns reduct --set columns__max_columns={size}")
    elif lists and accuracy:
        lines += ["", "None of these is within a standard error of all columns."]
    say("\n".join(lines))
