"""Monitor a file of new rows."""

from ladle.assess.monitor import Monitoring, monitor, with_outcomes
from ladle.files.labelled import split
from ladle.files.read import opened
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.workflows.inputs import model_columns


def monitor_file(model: RuleModel, path: str, options: ReadOptions, outcomes: bool = True) -> Monitoring:
    """Monitor a file's rows. With ``outcomes``, also check the calibration on those that are labelled."""
    wanted = [*model.needed, model.history.group, model.target if outcomes else None]
    if outcomes and not model.rules:  # with no counts of rules, only columns can identify the training table
        wanted += model.kinds
    with opened(path, options) as source:
        rows = model_columns(source, model, model.target, wanted)
        found = monitor(model, rows)
        outcome = [*filter(None, map(rows.index.get, model.outcome.columns))]
        if outcomes and len(outcome) == len(model.outcome.columns) and rows[outcome[0]].notna().any():
            found = with_outcomes(found, model, *split(rows, outcome)[:2])
    return found
