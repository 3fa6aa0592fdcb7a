"""Monitor a file of new rows."""

from pathlib import Path

from ladle.assess.monitor import Monitoring, monitor, with_outcomes
from ladle.atomic import write_text
from ladle.files.read import opened, read_whole
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.table.table import NameIndex
from ladle.templating import render
from ladle.workflows.inputs import model_data


def monitor_file(model: RuleModel, path: str, options: ReadOptions, output: Path | None) -> Monitoring:
    """The calibration is checked too, on any rows that have their outcome."""
    with opened(path, options.with_gaps_of(model.columns)) as source:
        index = NameIndex(source.names)
        outcome = [index.get(name) for name in (model.target, model.event) if name]
        wanted = {
            *outcome,
            *(index.get(name) for name in (*model.evaluator.columns, model.history.group) if name),
        }
        kinds = {name: kind for name, kind in model.kinds.items() if index.get(name)}
        rows = read_whole(source, kinds, [name for name in source.names if name not in wanted], model.columns)
    found = monitor(model, rows)
    if all(outcome) and rows[outcome].notna().any(axis=None):
        found = with_outcomes(found, model, *model_data(path, model, None, options))
    if output is not None:
        write_text(output, render("ladle.report", "monitor.html.jinja", model=model, found=found))
    return found
