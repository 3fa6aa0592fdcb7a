"""``ladle predict``"""

from pathlib import Path
from typing import Annotated, Any

import ladle
from ladle.cli import options
from ladle.cli.output import check_outputs, note
from ladle.text import plural

Output = Annotated[
    Path | None, options.written("A .csv, .tsv, .xlsx or .parquet file. Default: CSV to standard output.")
]


def predict(
    model_file: options.ModelFile,
    data: options.Data,
    reading: options.Reading,
    output: Output = None,
    raw: options.Raw = False,
    reasons: options.Reasons = False,
    abstain: options.Abstain = False,
) -> None:
    """Write DATA's columns, then prediction, p_<class>, rules and unknown."""
    from ladle.workflows.predict import predict_file

    check_outputs([output], [model_file, data])
    tell(predict_file(ladle.load(model_file), data, reading, output, raw, reasons, abstain), output)


def tell(done: Any, output: Path | None) -> None:
    note(*done.notes)
    if done.doubtful:
        note(f"{done.doubtful:,} of {plural(done.rows, 'row')} have an unknown cell: see column unknown.")
    if done.declined is not None:
        note(f"Declined {done.declined:,} of {plural(done.rows, 'row')}: see column abstained.")
    if output is not None:
        note(f"Wrote {plural(done.rows, 'row')} to {output}.")
