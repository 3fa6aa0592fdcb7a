"""Monitor a file of new rows."""

from ladle.assess.monitor import Monitoring, monitor, with_outcomes
from ladle.files.read import naming
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.workflows.inputs import model_columns, with_model_labels


def monitor_file(model: RuleModel, path: str, options: ReadOptions, outcomes: bool = True) -> Monitoring:
    """Monitor a file's rows. With ``outcomes``, also check the calibration on those that are labelled."""
    wanted = [*model.needed, model.history.group, model.target if outcomes else None]
    if outcomes and not model.rules:  # with no counts of rules, only columns can identify the training table
        wanted += model.kinds
    rows = model_columns(path, model, None, options, wanted)
    with naming(path):
        found = monitor(model, rows)
    outcome = [rows.index.get(name) for name in model.outcome.columns]
    if outcomes and all(outcome) and rows[str(outcome[0])].notna().any():
        found = with_outcomes(found, model, *with_model_labels(path, rows, model, model.target))
    return found
