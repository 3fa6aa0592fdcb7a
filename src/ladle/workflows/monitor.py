"""Monitor a file of new rows."""

from pathlib import Path

from ladle.assess.monitor import Monitoring, monitor
from ladle.atomic import write_text
from ladle.files.read import opened, read_whole
from ladle.files.source import ReadOptions
from ladle.model.model import RuleModel
from ladle.table.table import NameIndex
from ladle.templating import render
from ladle.workflows.inputs import model_data


def monitor_file(model: RuleModel, path: str, options: ReadOptions, output: Path | None) -> Monitoring:
    """If every row has its outcome, the calibration is checked too."""
    with opened(path, options.with_gaps_of(model.columns)) as source:
        index = NameIndex(source.names)
        outcome = [index.get(name) for name in (model.target, model.event) if name]
        wanted = {
            *outcome,
            *(index.get(name) for name in (*model.evaluator.columns, model.history.group) if name),
        }
        kinds = {name: kind for name, kind in model.kinds.items() if index.get(name)}
        rows = read_whole(source, kinds, [name for name in source.names if name not in wanted], model.columns)
    is_labelled = all(outcome) and len(rows) and rows[outcome].notna().all(axis=None)
    found = monitor(model, *model_data(path, model, None, options)) if is_labelled else monitor(model, rows)
    if output is not None:
        write_text(output, render("ladle.report", "monitor.html.jinja", model=model, found=found))
    return found
