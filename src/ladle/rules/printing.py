"""The printout, which is the model: a reader with a pencil gets the same answers."""

import html
from typing import TYPE_CHECKING

import pandas as pd

from ladle.rules.voting import POINTS_TO_DOUBLE
from ladle.rules.words import quoted, word
from ladle.table.cells import spell
from ladle.text import grid, inert, plural

if TYPE_CHECKING:
    from ladle.rules.model import RuleModel

WEIGHT_HEADINGS = {"fitted": "points", "simple": "votes", "weighted": "weight", "first": "chance"}
_UNCALIBRATED = "Probabilities are the normalized shares, and are uncalibrated."


def class_name(model: "RuleModel", index: int) -> str:
    return quoted(spell(model.classes[index]))


def vote_sentences(model: "RuleModel") -> list[str]:
    """How the rules add up to an answer."""
    names = [class_name(model, k) for k in model.preference]
    opening = f"Predicts {word(model.target)}."
    ties = f"Ties go to {names[0]}." if len(names) == 2 else f"Ties go to the first of {', '.join(names)}."
    fallback = f"A row that no rule covers gets {names[0]}."
    if model.vote == "fitted":
        odds = f"a lead of {POINTS_TO_DOUBLE} points doubles the odds."
        lines = [
            f"{opening} {_starts(model)}; {odds}",
            cut_sentence(model) or f"The most points wins. {ties}",
        ]
    elif model.vote == "first":
        lines = [f"{opening} A decision list: the first rule that fires decides.", fallback]
    elif model.vote == "simple":
        totals = ", ".join(f"{class_name(model, k)} {model.tally.divisors[k]}" for k in model.preference)
        how = f"Simple vote: a class's share is its votes that fire over all its votes ({totals})."
        lines = [f"{opening} {how}", f"The largest share wins. {ties} {fallback} {_UNCALIBRATED}"]
    else:
        how = "Weighted vote: a class's share is the sum of its weights that fire."
        lines = [f"{opening} {how}", f"The largest share wins. {ties} {fallback} {_UNCALIBRATED}"]

    used = model.evaluator.columns.values()
    lines += [
        f"Order of {word(c.name)}: {' < '.join(map(word, c.categories))}."
        for c in used
        if c.kind == "ordinal"
    ]
    if marks := sorted({mark for column in used for mark in column.gap_marks}):
        lines.append(f"A cell that reads {' or '.join(map(quoted, marks))} counts as empty.")
    if not model.rules:
        winner = model.tally.winners(model.tally.scores([], 1))[0]
        lines.append(f"There are no rules: every row is predicted {class_name(model, winner)}.")
    return lines


def _starts(model: "RuleModel") -> str:
    if len(model.classes) > 2:
        return "Starting points: " + ", ".join(
            f"{class_name(model, k)} {model.start[k]}" for k in model.preference
        )
    lead = model.start[1] - model.start[0]
    if lead == 0:
        return "The classes start level"
    return f"{class_name(model, int(lead > 0))} starts {plural(abs(lead), 'point')} ahead"


def cut_sentence(model: "RuleModel") -> str | None:
    if model.cut is None or model.positive is None:
        return None
    margin = "leads by at least" if model.cut > 0 else "leads, or trails by no more than"
    return f"The answer is {class_name(model, model.positive)} when it {margin} {plural(abs(model.cut), 'point')}."


def rule_rows(model: "RuleModel") -> list[list[str]]:
    """The heading and then each rule, as cells of text."""
    rows = [["", "if", "then", WEIGHT_HEADINGS[model.vote], "rows", "right"]]
    for number, rule in enumerate(model.rules, 1):
        weight = rule.weight_text
        if rule.frequencies is not None:
            weight = " ".join(f"{share:g}" for share in rule.frequencies)
        right = f"{rule.right / rule.rows:.0%}" if rule.rows and rule.right is not None else "-"
        count = "-" if rule.rows is None else str(rule.rows)
        rows.append([f"R{number}", rule.premise, word(rule.label), weight, count, right])
    return rows


def footnotes(model: "RuleModel") -> list[str]:
    lines = []
    if model.rules:
        counted = "that reach each rule" if model.vote == "first" else "that each rule covers"
        lines.append(
            f'"rows" and "right" count the training rows {counted}. An empty cell meets only "is missing".'
        )
    if model.history.settings.get("class_weight"):
        lines.append(
            "Classes were weighted, so the probabilities lean toward the heavier and are not real frequencies."
        )
    if model.vote == "first" and model.rules:
        lines.append(
            f"Chances are for {', '.join(quoted(spell(label)) for label in model.classes)}, in turn."
        )
    if (bases := sum(rule.bases for rule in model.rules)) > len(model.rules) and model.vote != "fitted":
        lines.append(f"{plural(len(model.rules), 'distinct rule')}, found {bases:,} times from base rows.")
    if model.uncovered_rows and model.vote != "fitted":
        lines.append(f"No rule covers {plural(model.uncovered_rows, 'training row')}.")
    return lines


def record(model: "RuleModel") -> list[str]:
    notes = [f"Note: {note}" for note in model.history.notes]
    return [
        *map(inert, notes + [f"Edit {number}: {edit}" for number, edit in enumerate(model.history.edits, 1)])
    ]


def model_text(model: "RuleModel") -> str:
    parts = [
        vote_sentences(model),
        grid(rule_rows(model), "<<<>>>") if model.rules else [],
        footnotes(model) + record(model),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def model_html(model: "RuleModel") -> str:
    def paragraph(lines: list[str]) -> str:
        return f"<p>{'<br>'.join(map(html.escape, lines))}</p>"

    def row(cells: list[str], tag: str) -> str:
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:left">{html.escape(c)}</{tag}>' for c in cells)
            + "</tr>"
        )

    heading, *rules = rule_rows(model)
    table = (
        f"<table>{row(heading, 'th')}{''.join(row(cells, 'td') for cells in rules)}</table>" if rules else ""
    )
    body = paragraph(vote_sentences(model)) + table + paragraph(footnotes(model) + record(model))
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def rule_frame(model: "RuleModel") -> pd.DataFrame:
    rules = model.rules
    rows, own = (pd.array([getattr(rule, count) for rule in rules], "Int64") for count in ("rows", "right"))
    return pd.DataFrame(
        {
            "if": [rule.premise for rule in rules],
            "then": [rule.label for rule in rules],
            "points" if model.vote == "fitted" else "weight": [rule.weight for rule in rules],
            "rows": rows,
            "right": own / rows,
            "own": own,
            "opposite": rows - own,
            "degree": [len(rule.conditions) for rule in rules],
            "bases": [rule.bases for rule in rules],
        },
        index=pd.Index([f"R{number}" for number in range(1, len(rules) + 1)], name="rule"),
    )
