"""Only ``outcomes/`` knows which outcome a model has."""

import re
from pathlib import Path

import pytest

import ladle
from ladle.outcomes.outcome import outcome_kinds

SOURCE = Path(ladle.__file__).parent
CLASSES = "|".join(kind.__name__ for kind in outcome_kinds().values())
# Each way of asking, with an example of it.
QUESTIONS = {
    r"\.task\s*(==|!=|in\b|not in\b)|(?<!--)\btask (==|!=|in \()": 'if model.link.task == "time":',
    r"(outcome|link|kind)\.(kind|main|unit|description)\s*(==|!=|in\b|not in\b)": 'outcome.kind in ("count",)',
    r"\.main\s*(==|!=)": 'evaluation.main == "r2"',
    rf"is(instance|subclass)\(.*\b({CLASSES})\b|\bis (not )?({CLASSES})\b": "isinstance(model.link, Time)",
    r"(isinstance|type)\([\w.]*(outcome|link)[,)]|attr\([\w.]*(outcome|link), \W": 'hasattr(model.outcome, "baseline")',
    r"(actual|observed|target\.values)\.(ndim|dtype|shape)|actual\[:, ": "actual.ndim == 2",
    r"(n_classes|len\([\w.]*\b(classes|labels)\))\s*(==|!=|>|<=) ?[01]\b|classes\[1:\]": "context.n_classes == 1",
    r"outcome\.(baseline|event|event_mark|times|hazard|deviation)\b": "model.outcome.baseline",
    r"(==|!=) [\"'](hazard|poisson|time|count|concordance|r2|auc)[\"']": 'x == "time"',
}
# The files that may name an outcome: an estimator says which it fits, and classes are the default.
MAY_IMPORT = {"estimators/classifier.py", "estimators/measured.py", "training.py"}


def outside_outcomes():
    for path in sorted(SOURCE.rglob("*")):
        name = path.relative_to(SOURCE).as_posix()
        # The migration reads the names that older files gave to outcomes.
        if path.suffix in (".py", ".jinja", ".js") and not name.startswith(("outcomes/", "model/migration")):
            yield name, path.read_text()


@pytest.mark.parametrize(("question", "example"), QUESTIONS.items())
def test_no_code_outside_outcomes_asks_for_the_task(question, example):
    assert re.search(question, example)
    lines = (f"{name}: {line.strip()}" for name, text in outside_outcomes() for line in text.splitlines())
    assert [line for line in lines if re.search(question, line)] == []


def test_only_estimators_import_a_particular_outcome():
    importing = {
        name
        for name, text in outside_outcomes()
        if re.search(rf"outcomes\.\w+ import .*\b({CLASSES})\b", text)
    }
    assert importing == MAY_IMPORT
