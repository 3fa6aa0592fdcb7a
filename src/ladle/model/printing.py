"""The printout, which is the model: a reader with a pencil gets the same answers."""

from collections.abc import Sequence

import pandas as pd

from ladle.model.bins import Bin, column_bins, other_rules, score_titles
from ladle.model.data import ModelData
from ladle.numerals import grouped, rounded
from ladle.outcomes.bands import Band, coarse
from ladle.rules.conditions import IsMissing
from ladle.rules.rule import Rule
from ladle.rules.words import quoted, word
from ladle.text import grid, html_table, html_text, inert, plural


def opening(model: ModelData) -> list[str]:
    """How the rules add up to an answer."""
    link = model.link
    lines = link.sentences(model.start, model.sums)
    if not model.rules:
        (answer,) = link.predict(model.score({}, 1))
        lines.append(f"There are no rules: every row is predicted {link.say(answer)}.")
    return lines


def _rule_rows(model: ModelData, rules: Sequence[Rule]) -> list[list[str]]:
    """The heading and then each rule, as cells of text."""
    link = model.link
    rows = [["", "if", link.headings[0], "rows", link.headings[1]]]
    for rule in rules:
        count = "-" if rule.rows is None else str(rule.rows)
        rows.append([rule.name, rule.premise, link.effect(rule), count, link.observed(rule)])
    return rows


def cell_notes(model: ModelData, rules: Sequence[Rule] | None = None) -> list[str]:
    """How cells are read: the steps of the first slope in ``rules``, blanks, marks of a gap, and the order of ranks."""
    used, lines = model.evaluator.columns.values(), []
    if slope := next((rule.slope for rule in (model.rules if rules is None else rules) if rule.slope), None):
        cuts = [*map(word, slope.cuts)]
        listed = ", ".join([*cuts[:2], "...", cuts[-1]] if len(cuts) > 4 else cuts)
        lines.append(
            f'A rule with "each" counts once for every step reached: for {word(slope.column)}, at {listed}.'
        )
    typical = [f"{word(c.name)} {word(c.typical)}" for c in used if c.typical is not None]
    if typical:
        lines.append(f"A blank counts as: {', '.join(typical)}.")
    tested = {c.column for c in model.evaluator.conditions if isinstance(c, IsMissing)}
    if any(model.column[name].typical is not None for name in tested):
        lines.append('For "is missing" and "is not missing", a blank is still a blank.')
    if len(typical) < len(used):
        lines.append(f'{"Any other" if typical else "A"} blank meets only "is missing".')
    for marks in dict.fromkeys(column.gap_marks for column in used if column.gap_marks):
        names = [word(column.name) for column in used if column.gap_marks == marks]
        where = "" if len(names) == len(used) else f" of {', '.join(names)}"
        lines.append(f"A cell{where} that reads {' or '.join(map(quoted, marks))} is a blank.")
    lines += [f"{word(column.name)} {said}." for column in used for said in column.notation.remarks]
    ranked = (column for column in used if column.kind == "ordinal")
    return lines + [f"Order of {word(c.name)}: {' < '.join(map(word, c.categories))}." for c in ranked]


def footnotes(model: ModelData) -> list[str]:
    lines = []
    if model.parts[0].link.first_only:
        lines.append("A rule's rows are the training rows that reach it.")
    if model.history.class_weighted:
        lines.append(
            "Classes were weighted, so the probabilities lean toward the heavier and are not real frequencies."
        )
    if not model.parts[0].link.is_fitted:
        if (bases := sum(rule.bases for rule in model.rules)) > len(model.rules):
            lines.append(
                f"{plural(len(model.rules), 'distinct rule')}, found {bases:,} times from base rows."
            )
        if model.uncovered_rows:
            lines.append(f"No rule covers {plural(model.uncovered_rows, 'training row')}.")
    return lines


def _closing(model: ModelData, listed: Sequence[Rule]) -> list[str]:
    """``listed`` has the rules that are printed as rules, and not as bins."""
    notes = [f"Note: {note}" for note in model.history.notes]
    edits = [f"Edit {number}: {edit}" for number, edit in enumerate(model.history.edits, 1)]
    edits += [f"Adjusted: {what}" for what in model.history.adjustments]
    notes += [f"Reason for {rule.name}: {rule.reason}" for rule in model.rules if rule.reason]
    notes += [f"Reason for {word(c.name)}: {c.reason}" for c in model.evaluator.columns.values() if c.reason]
    return [*map(inert, cell_notes(model, listed) + footnotes(model) + notes + edits)]


def bin_tables(model: ModelData) -> list[list[list[str]]]:
    """For each column that has rules of its own, a heading and then its bins, as cells of text."""

    def written(points: float) -> str:
        if model.link.multiplies:
            return f"x{grouped(rounded(points, 6, (points - 1) / 10))}"
        return grouped(points, "+" if points else "", 12)

    def row(own: Bin) -> list[str]:
        forms = zip(own.figures, (",.0f", ".1%", "+.2f"), strict=False)
        figures = ("-" if pd.isna(figure) else format(figure, form) for figure, form in forms)
        return [str(own.cells), *map(written, own.points), *figures]

    def heading(name: str, figures: Sequence[float]) -> list[str]:
        if figures:
            return [f"{word(name)} (IV {figures[-1]:.3f})", *score_titles(model), "rows", "rate", "WoE"]
        return [word(name), *score_titles(model)]

    return [[heading(name, bins[0].figures), *map(row, bins)] for name, bins in column_bins(model).items()]


def model_text(model: ModelData, by_column: bool = False) -> str:
    """With ``by_column``, tables of bins stand in for the rules of one column."""
    listed, bins = (other_rules(model), bin_tables(model)) if by_column else (model.rules, [])

    def laid_out(table: list[list[str]], n_left: int = 1) -> list[str]:
        return grid(table, ("<" * n_left).ljust(len(table[0]), ">"))

    rules = laid_out(_rule_rows(model, listed), 2 if model.has_one_score else 3) if listed else []
    parts = opening(model), *map(laid_out, bins), rules, *map(laid_out, _legends(model))
    return "\n\n".join("\n".join(lines) for lines in (*parts, _closing(model, listed)) if lines)


def model_html(model: ModelData) -> str:
    tables = "".join(map(html_table, [_rule_rows(model, model.rules), *_legends(model)]))
    return f"<div>{html_text(opening(model))}{tables}{html_text(_closing(model, model.rules))}</div>"


def _legends(model: ModelData) -> list[list[list[str]]]:
    """The tables that turn a score into a chance. A lender's score also comes with its bands in training."""
    bands = band_rows(model) if model.outcome.lender and model.bands else []
    return [table for table in (model.link.legend(model.sums), bands) if table]


def band_rows(model: ModelData) -> list[list[str]]:
    """A heading and the bands of score, as cells of text."""
    rate, heading = model.outcome.rate, ["score", "rows", "observed", "expected"]
    return [heading, *([band_name(model, b), f"{b.rows:,}", *map(rate, b[3:])] for b in coarse(model.bands))]


def band_name(model: ModelData, band: Band) -> str:
    if model.has_one_score:
        return band.name
    return " to ".join(dict.fromkeys(model.link.say(int(end)) for end in band[:2]))


def rule_frame(model: ModelData) -> pd.DataFrame:
    rules = [*map(model.link.signed, model.rules)]
    rows, own = (pd.array([getattr(rule, count) for rule in rules], "Int64") for count in ("rows", "right"))
    return pd.DataFrame(
        {
            "if": [rule.premise for rule in rules],
            "then": [rule.label for rule in rules],
            "points" if model.parts[0].link.is_fitted else "weight": [rule.weight for rule in rules],
            "rows": rows,
            "right": own / rows,
            "own": own,
            "opposite": rows - own,
            "steps": [rule.steps for rule in rules],
            "degree": [len(rule.conditions) for rule in rules],
            "bases": [rule.bases for rule in rules],
            "others": [dict([*rule.points.items()][1:]) for rule in rules],
            **({"member": [rule.member for rule in rules]} if model.members else {}),
        },
        index=pd.Index([rule.name for rule in rules], name="rule"),
    )
