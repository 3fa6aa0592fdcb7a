"""``RuleModel``: what a user can do with a fitted model."""

import os
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import require, warn
from ladle.explain.answers import model_abstentions, new_blanks, withheld
from ladle.explain.explanation import Explanation, explain_rows
from ladle.explain.reasons import Reason, reasons_of
from ladle.explain.unknown import WhatIf
from ladle.explain.unusual import unusual_input
from ladle.model import adjusting, bins, editing, printing, recalibration, store
from ladle.model.data import ModelData
from ladle.outcomes.bands import Band, coarse
from ladle.rules.parse import Parser
from ladle.rules.rule import Rule

if TYPE_CHECKING:
    from ladle.assess.alternatives import Alternatives


class RuleModel(ModelData):
    """A fitted model, ``link(start + levels @ points)``, apart from any learner. It never changes.

    Wherever a method takes ``X``, that is any table, or one row as a dict.

    Examples
    --------
    >>> from ladle import LADClassifier
    >>> model = LADClassifier().fit({"age": range(20, 80)}, [age >= 60 for age in range(20, 80)]).model_
    >>> model.predict({"age": 71}).tolist()
    [True]
    >>> len(model.add_rule("age < 30 -> False +5").rules) - len(model.rules)
    1
    """

    def checked_score(self, X: Any, owner: str = "the model") -> Array:
        """The score in shape (scores, rows), with a warning for each column that is unlike its training column."""
        row = self.evaluator.read_row(X)
        values, n_rows = self.read(X, owner) if row is None else (row, 1)
        unusual = unusual_input(self.evaluator.columns.values(), values, n_rows)
        for note in unusual + new_blanks(self, X, values):
            warn(note)
        return self.score(values, n_rows) if row is None else self.sums.score(self.evaluator.levels(row), 1)

    def points(self, X: Any) -> Array:
        """The printout's score: one value a row or, where each class has a score, shape (rows, classes)."""
        score = self.link.printed(self.checked_score(X))
        return np.asarray(score[0] if len(score) == 1 else score.T)

    def predict(self, X: Any, *, abstain: bool = False) -> Array:
        """Each row's class, number or expected count; for a time, its points.

        Parameters
        ----------
        abstain : bool
            Whether a row that is ``undecided`` gets None.
        """
        predicted = self.link.answers(self.exposed(self.link.predict(self.checked_score(X)), X))
        return withheld(predicted, self.undecided(X)) if abstain else predicted

    def undecided(self, X: Any) -> Array:
        """Whether each row's vote ties, a blank could change its answer or, under a paper's vote, no rule covers it."""
        values = self.evaluator.read(table := self.align(X))
        unknown = WhatIf(self).judged(table, values)
        return np.asarray(model_abstentions(self, values, self.score(values, len(table)), unknown) > 0)

    def predict_survival(self, X: Any, times: Any) -> Array:
        """The chance of being free of the event, in shape (rows, times). It is NaN past the training follow-up.

        Parameters
        ----------
        times : number or list of numbers
            In the unit of the training times.
        """
        return self.link.survival(self.checked_score(X), np.atleast_1d(np.asarray(times, float)))

    def predict_median(self, X: Any) -> Array:
        """The time by which each row has an even chance of the event; ``inf`` if that is past the follow-up."""
        return self.link.median(self.checked_score(X))

    def predict_proba(self, X: Any) -> Array:
        """Each row's chance of each class, in shape (rows, classes) and in the order of ``classes_``."""
        require(self.classes, "predict_proba needs a model of classes.")
        return self.link.chances(self.checked_score(X))

    def fires(self, X: Any) -> Array:
        """Whether each rule's conditions hold for each row, in shape (rows, rules). A slope must reach a step."""
        return self.evaluator.matrix(*self.read(X))

    def levels(self, X: Any) -> Array:
        """Like ``fires``, but in whole numbers: 0 or 1 or, for a rule with a slope, the number of steps that count."""
        return self.evaluator.matrix(*self.read(X), np.int64)

    def covered(self, X: Any) -> Array:
        """Whether any rule fires for each row. Under the papers' votes the others get the fallback class."""
        return self.is_covered(*self.read(X))

    def explain(self, X: Any) -> list[Explanation]:
        """An ``Explanation`` for each row, which prints the rules for and against its answer, and their sum."""
        return explain_rows(self, self.align(X))

    def parse_rule(self, text: str) -> Rule:
        """The rule that ``text`` stands for: ``model.parse_rule(str(rule)) == rule``."""
        return Parser(self.columns, self.parts[0].link).rule(text)[0]

    def to_frame(self) -> pd.DataFrame:
        """One row for each rule, with its counts on the training rows."""
        return printing.rule_frame(self)

    def by_column(self) -> pd.DataFrame:
        """The rules of one column as a lender's table, indexed by column and bin.

        A cell is in exactly one bin of its column. The score is the start, plus the points of those bins, plus those
        of the rules that look at several columns or at a structure. For a count they are factors, and multiply.

        With two classes each bin also has its training ``rows``, their ``rate`` of the positive class, its weight of
        evidence ``woe``, and its column's information value ``iv``. Bins of under five people have no figures.
        """
        return bins.bin_frame(self)

    def plot_columns(self, figure: Any = None) -> Any:
        """Draw ``by_column`` with a small chart for each column, and return the Matplotlib figure.

        Parameters
        ----------
        figure : Figure or None
            The figure to draw in. None makes a new one.
        """
        from ladle.report.columns import plot_columns

        return plot_columns(self, figure)

    def add_rule(self, rule: str | Rule, X: Any = None, y: Any = None) -> Self:
        """A new model with one more rule.

        Parameters
        ----------
        rule : str or Rule
            Such as "age >= 60 -> die +12". Without points it gets 10.
        X, y : table and array, optional
            Labelled rows, on which the record of the edit gives figures from before and after it.
        """
        return editing.add_rule(self, rule, X, y)

    def replace_rule(self, old: str | Rule, new: str | Rule, X: Any = None, y: Any = None) -> Self:
        """A new model with another rule in the place, and under the name, of an old one.

        Parameters
        ----------
        old : str or Rule
            The rule to take out, by its name ("R3") or its text.
        new : str or Rule
            The rule to put in, as for ``add_rule``.
        X, y : table and array, optional
            As for ``add_rule``.
        """
        return editing.add_rule(self, new, X, y, editing.find_rule(self, old))

    def alternatives(
        self, rule: str | Rule, X: Any, y: Any, *, sample_weight: Any = None, top: int = 5
    ) -> "Alternatives":
        """Rules on other columns that could stand in for one, the cheapest first, with their costs on held-out rows.

        Give one's ``rule`` to ``replace_rule``, and then refit.

        Parameters
        ----------
        rule : str or Rule
            The rule to stand in for, by its name ("R3") or its text.
        X, y : table and array
            Labelled rows, usually the training table.
        sample_weight : array or None
            A weight for each row.
        top : int
            The most rules to list.
        """
        from ladle.assess.alternatives import alternatives

        return alternatives(self, rule, X, y, sample_weight, top)

    def remove_rule(self, rule: str | Rule, X: Any = None, y: Any = None) -> Self:
        """A new model without one rule. The others keep their names.

        Parameters
        ----------
        rule : str or Rule
            Its name ("R3") or its text.
        X, y : table and array, optional
            As for ``add_rule``.
        """
        return editing.remove_rule(self, rule, X, y)

    def scaled(
        self, base: float = 600, odds: float = 50, pdo: float = 20, X: Any = None, y: Any = None
    ) -> Self:
        """A new model with the same rules, on a lender's scale.

        Parameters
        ----------
        base, odds : float
            A score of ``base`` stands for ``odds`` to 1 against the positive class.
        pdo : float
            The points that double those odds. Unless it is a multiple of 10, the rules' points are rounded.
        X, y : table and array, optional
            Labelled rows. After such rounding, the bands of scores are lost without them.
        """
        return adjusting.scaled(self, base, odds, pdo, X, y)

    def with_cut(
        self, probability: float | None = None, *, points: int | None = None, flagged: float | None = None
    ) -> Self:
        """A new model with another cut, the score from which a row is flagged. Give one of the three parameters.

        Parameters
        ----------
        probability : float
            The chance at which to flag.
        points : int
            The score at which to flag.
        flagged : float
            The share of the training rows to flag, which is met as nearly as the scores allow.
        """
        return adjusting.with_cut(self, probability, points, flagged)

    def recalibrated(self, X: Any = None, y: Any = None, *, prevalence: float | None = None) -> Self:
        """A new model with the same rules, whose predictions suit another population.

        Parameters
        ----------
        X, y : table and array, optional
            Labelled rows, to which the start and the scale are fitted.
        prevalence : float or None
            In place of rows, the share of the positive class there. Only the start moves.
        """
        return recalibration.recalibrated(self, X, y, prevalence)

    def with_reason(self, rule: str | Rule, wording: str) -> Self:
        """A new model in which ``reasons`` uses your own words.

        Parameters
        ----------
        rule : str or Rule
            A column, such as "income", or a rule, such as "R3".
        wording : str
            The words to give for it.
        """
        return editing.with_reason(self, rule, wording)

    def reasons(self, X: Any, top: int = 4) -> list[list[Reason]]:
        """For each row, the columns that move it most toward the positive class or a higher outcome, in plain words.

        Each is measured against the average training row, and the largest comes first.

        Parameters
        ----------
        top : int
            The most reasons for a row.
        """
        reasons, chosen = reasons_of(self, *self.read(X), top)
        return [[reasons[at] for at in row if at >= 0] for row in chosen.tolist()]

    def score_bands(self, most: int = 10) -> pd.DataFrame:
        """A table of the training rows in up to ``most`` bands of score, with their observed and expected rates."""
        return pd.DataFrame(coarse(self.bands, most), columns=Band._fields)

    @property
    def importances(self) -> dict[str, float]:
        """Each used column's share of how much the rules move the score in training, the greatest first."""
        found = dict.fromkeys(self.evaluator.columns, 0.0)
        for rule, importance in zip(self.rules, self.rule_importances.tolist(), strict=True):
            for condition in rule.conditions:
                found[condition.column] += importance / len(rule.conditions)
        total = sum(found.values()) or 1
        return {name: found[name] / total for name in sorted(found, key=found.__getitem__, reverse=True)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to ``path`` as JSON, whole or not at all. ``ladle.load`` opens it."""
        store.save(self, path)

    def plot_coverage(self, X: Any = None, y: Any = None, ax: Any = None) -> Any:
        """Plot each rule by the rows of its own class and of others that it covers, and return the Matplotlib axes.

        Parameters
        ----------
        X, y : table and array, optional
            The rows to count. By default they are the training rows.
        ax : Axes or None
            The axes to draw on. None makes new ones.
        """
        from ladle.report.coverage import plot_coverage

        return plot_coverage(self, X, y, ax)

    def to_sql(
        self,
        table: str,
        dialect: str = "postgres",
        prefix: str | None = None,
        *,
        rules: bool = False,
        reasons: bool = False,
    ) -> str:
        """The text of a SELECT that gives a table's rows with their predictions.

        Parameters
        ----------
        table : str
            The table's name in the database.
        dialect : {"sqlite", "duckdb", "postgres", "mysql", "spark"}
            The database that will run the query.
        prefix : str or None
            Starts every name that the query makes, for a table that has a ``prediction`` already. By
            default it is "ladle_" if the training table had one.
        rules, reasons : bool
            Whether to add the names of the rules that fired, and the first four reasons.
        """
        from ladle.export.sql import to_sql

        return to_sql(self, table, dialect, prefix, rules, reasons)

    def to_python(self) -> str:
        """The source of a module with ``predict(row)``, which needs only the standard library."""
        from ladle.export.python import to_python

        return to_python(self)

    def to_pmml(self, prefix: str | None = None, *, reasons: bool = False) -> str:
        """The text of a PMML 4.4 file, whose outputs are the prediction and the chances.

        A model with one score, whose rules each look at one column, is a ``Scorecard`` with reason codes.

        Parameters
        ----------
        prefix, reasons
            As for ``to_sql``.
        """
        from ladle.export.pmml import to_pmml

        return to_pmml(self, prefix, reasons)

    def __str__(self) -> str:
        return printing.model_text(self)

    def __repr__(self) -> str:
        return f"<RuleModel of {self.target!r}: {len(self.rules)} rules, {self.vote} vote>"

    def _repr_html_(self) -> str:
        return printing.model_html(self)


def load(path: str | os.PathLike[str]) -> RuleModel:
    """The ``RuleModel`` that ``save`` or ``ladle fit`` wrote to ``path``. Nothing in the file is executed."""
    return store.load(RuleModel, path)
