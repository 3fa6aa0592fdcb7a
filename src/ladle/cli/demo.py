"""``ladle demo``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from ladle.cli.fit import fit_and_tell
from ladle.cli.output import note, say


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="Save the table, model and report here.")
    ] = None,
) -> None:
    """Fit scikit-learn's bundled breast cancer table, start to finish."""
    from sklearn.datasets import load_breast_cancer

    from ladle.estimators.classifier import LADClassifier
    from ladle.files.write import write_pieces

    bundle = load_breast_cancer(as_frame=True)
    X = bundle.data.rename(columns=lambda name: name.replace(" ", "_"))
    y = bundle.target.map(dict(enumerate(bundle.target_names))).rename("diagnosis")
    note("Wisconsin diagnostic breast cancer (Wolberg, Street and Mangasarian).")
    if output is not None:
        output.mkdir(parents=True, exist_ok=True)
        write_pieces([X.assign(diagnosis=y)], output / "breast_cancer.csv")
    estimator = LADClassifier(pos_label="malignant", verbose=True)
    fit_and_tell(estimator, X, y, 5, output and output / "model.json", output and output / "report.html")
    say("\nWhy the first row gets its answer:", estimator.explain(X.head(1))[0])
