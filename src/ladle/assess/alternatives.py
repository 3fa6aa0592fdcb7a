"""Rules on other columns that could stand in for one of a model's, and what each would cost on held-out rows."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, overload

import numpy as np

from ladle.arrays import Array
from ladle.assess.crossval import each_person, model_fold
from ladle.assess.figures import Fold
from ladle.boosting.learner import Chosen
from ladle.boosting.standins import Vacancy
from ladle.context.blanks import with_profile
from ladle.context.building import build_context
from ladle.context.config import FitConfig
from ladle.errors import LadleWarning, check_number, require, setting
from ladle.estimators.fitting import model_columns
from ladle.estimators.folds import divided, make_folds, sample_rows
from ladle.estimators.recorded import estimator_of
from ladle.estimators.stages import Stages
from ladle.model.adjusting import adjusted_like
from ladle.model.editing import find_rule
from ladle.model.model import RuleModel
from ladle.outcomes.estimates import Estimate, Tested, linearized, title
from ladle.outcomes.units import Units
from ladle.rules.conditions import Interval, Slope
from ladle.rules.expert import with_categories_of
from ladle.rules.rule import Rule
from ladle.table.column import Column, LeftOut
from ladle.text import grid, inert, plural
from ladle.training import Training, as_vector

FOLDS = 5
# A larger table is sampled down to about this many rows.
MOST_ROWS = 20_000


class Alternative(NamedTuple):
    """``cost`` is the main figure lost on held-out rows, and ``share`` the part of the old rule's work it does."""

    rule: Rule
    cost: Estimate
    share: float

    def __str__(self) -> str:
        return str(self.rule)


@dataclass(frozen=True, repr=False)
class Alternatives(Sequence[Alternative]):
    """The alternatives to ``rule``, the cheapest first. ``removal`` is the cost in ``figure`` of having none."""

    rule: Rule
    found: tuple[Alternative, ...]
    removal: Estimate
    figure: str
    method: str

    def __len__(self) -> int:
        return len(self.found)

    @overload
    def __getitem__(self, at: int) -> Alternative: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Alternative]: ...
    def __getitem__(self, at: int | slice) -> Alternative | Sequence[Alternative]:
        return self.found[at]

    def to_dict(self) -> dict[str, Any]:
        found = [{"rule": str(own), "cost": vars(own.cost), "share": own.share} for own in self]
        about = {"rule": str(self.rule), "figure": self.figure, "method": self.method}
        return about | {"removal": vars(self.removal), "alternatives": found}

    def __repr__(self) -> str:
        def written(cost: Estimate) -> str:
            return f"{cost.value:z.3f} ({cost.low:z.3f} to {cost.high:z.3f})"

        rows = [
            ["rule", "work done", f"{title(self.figure)} lost (95% interval)"],
            *([str(own), f"{own.share:.0%}", written(own.cost)] for own in self),
            ["no rule", "0%", written(self.removal)],
        ]
        opening = "In place of" if self else "No rule on other columns does the work of"
        heading = inert(f"{opening} {self.rule.name}, {self.rule}:")
        return "\n".join([heading, "", *grid(rows, "<>>"), "", inert(self.method)])


def _columns(*rules: Rule) -> set[str]:
    return {condition.column for rule in rules for condition in rule.conditions}


@dataclass(frozen=True)
class _Rows:
    """A model's rules on some rows, which are encoded once for all the searches and fits."""

    model: RuleModel
    training: Training
    stages: Stages
    config: FitConfig

    @classmethod
    def of(cls, model: RuleModel, X: Any, y: Any, sample_weight: Any) -> "_Rows":
        require(model.link.is_fitted, f"Alternatives need {setting('vote', 'fitted')} and one set of rules.")
        model.read(X)  # names any column that the rules need and the table lacks
        estimator, table = estimator_of(model, X)
        estimator.monotone = {
            name: "+" if column.direction > 0 else "-"
            for name in table.names
            if (column := model.column[name]).direction
        }
        target = model.with_outcome(cut=None, lender=()).target_of(X, as_vector(y))
        require(
            np.bincount(target.codes, minlength=len(model.classes)).all(),
            "Alternatives need rows of every class that the model has.",
        )
        training = estimator.training_of(table, target, sample_weight, None)
        barred = [name for name in table.names if not model.column[name].kind]
        training = replace(training, table=training.table.without(barred, LeftOut.NOT_GIVEN))
        training = training.with_columns(with_categories_of(model.rules, training.table.columns.values()))
        config = estimator.config(training)
        if len(training.table) > MOST_ROWS:
            training = training.take(sample_rows(training.table, training.target, MOST_ROWS))
        return cls(model, training, estimator.stages(), config)

    @cached_property
    def whole(self) -> Chosen:
        columns = self.training.table.columns
        training = self.training.with_columns(
            with_profile(columns[name], self.training) for name in _columns(*self.model.rules)
        )
        return Chosen.of(build_context(training, self.stages.binarizer, self.model.rules), self.config)

    def vacancy(self, rule: Rule) -> Vacancy:
        """A stand-in may have two conditions, or as many as the rule has."""
        longest = min(max(len(rule.conditions), 2), self.config.max_conditions or len(rule.conditions) + 2)
        whole = replace(self.whole, config=replace(self.config, max_conditions=longest))
        return Vacancy.of(whole, self.model.rules.index(rule))

    @cached_property
    def _profiled(self) -> dict[str, Column]:
        return {}

    def fitted(self, chosen: Chosen) -> RuleModel:
        fitted, training = chosen.fit(), self.whole.context.training
        assert training is not None
        used = _columns(*fitted.rules)
        if new := used - self._profiled.keys():
            columns = model_columns(training, self.whole.context, fitted.rules)
            self._profiled.update((column.name, column) for column in columns if column.name in new)
        return RuleModel(
            outcome=fitted.outcome,
            columns=tuple(self._profiled.get(name, own) for name, own in training.table.columns.items()),
            rules=tuple(fitted.rules),
            start=fitted.start,
            named=training.table.named,
        )

    def stand_ins(self, rule: Rule) -> Iterator[tuple[Rule, float]]:
        """Each with its share of the rule's work. None has a column of the rule, or of an earlier one."""
        vacancy, free = self.vacancy(rule), set(self.training.table.names) - _columns(rule)
        while found := vacancy.filled(free, self.stages.has_slopes):
            chosen, share = found
            free -= {chosen.features[at].column.name for at in chosen.rules[-1].features}
            model = self.fitted(chosen)
            if len(model.rules) == len(self.model.rules) and self._is_private(model):
                yield replace(adjusted_like(self.model, model).rules[-1], number=None), share

    def _is_private(self, model: RuleModel) -> bool:
        """Whether the last rule's cuts keep the privacy floor with those of the others, which the search cannot see."""

        def small_groups(rules: Sequence[Rule], name: str) -> int:
            conditions = (c for rule in rules for c in rule.conditions if c.column == name)
            steps = (step for c in conditions for step in (c.ladder if isinstance(c, Slope) else [c]))
            above = [
                replace(model.rules[-1], conditions=(replace(step, low=end, high=None),))
                for step in steps
                if isinstance(step, Interval)
                for end in (step.low, step.high)
                if end is not None
            ]
            bins = replace(model, rules=tuple(above)).fires(self.training.table).sum(axis=1)
            people = self.training.people_with(bins)
            return int(((people > 0) & (people < self.config.min_rows)).sum())

        *others, new = model.rules
        shared = _columns(new) & _columns(*others)
        return all(small_groups(model.rules, name) <= small_groups(others, name) for name in shared)


def best_stand_ins(model: RuleModel, X: Any, y: Any, sample_weight: Any) -> list[tuple[Rule, Rule, float]]:
    """Each rule that has a stand-in, with the nearest and its share of the work. No folds are run, so it is quick."""
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        rows = _Rows.of(model, X, y, sample_weight)
        return [(rule, *found) for rule in model.rules for found in islice(rows.stand_ins(rule), 1)]


def alternatives(
    model: RuleModel, which: str | Rule, X: Any, y: Any, sample_weight: Any, top: int
) -> Alternatives:
    check_number("top", top, 1, whole=True)
    rule, rows = find_rule(model, which), _Rows.of(model, X, y, sample_weight)
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        found = [*islice(rows.stand_ins(rule), top)]
        kept, *changed = _held_out(rows, rule, [_columns(new) for new, _ in found])
    outcome, table = rows.training.outcome, rows.training.table
    (figure, influence), units = outcome.main_estimate(kept), Tested.pooled(kept).units
    removal, *costs = (
        linearized(figure - other, influence - pull, units)
        for other, pull in map(outcome.main_estimate, changed)
    )
    priced = [Alternative(new, cost, share) for (new, share), cost in zip(found, costs, strict=True)]
    priced.sort(key=lambda own: round(own.cost.value, 9))
    method = f"Costs are from {len(kept)}-fold cross-validation on {plural(len(table), 'row')}"
    method += "." if table.person is None else f", with {each_person(table.people)} kept in one fold."
    method += " Each fold chose the alternative's cuts and fitted all points again, so refit after replacing."
    if model.was_fitted_on(X, y):
        method += f" {rule.name} was itself chosen on these rows, so costs tend to be too high."
    return Alternatives(rule, tuple(priced), removal, outcome.main, method)


def _held_out(rows: _Rows, rule: Rule, column_sets: Sequence[set[str]]) -> list[Sequence[Fold]]:
    """The tested folds of the model with the rule, without it, and with a stand-in on each set of columns."""
    training = rows.training
    if training.weights is not None and training.counts_rows and training.table.person is None:
        origin, weights = divided(training.weights)
        training = replace(
            training, weights=weights, table=training.table.take(origin), target=training.target.take(origin)
        )
    table, target = training.table, training.target
    units = Units.of(len(table), training.weights, table.person)

    def tested(train: Array, test: Array) -> list[Fold]:
        part = replace(rows, training=training.take(train))
        vacancy, held = part.vacancy(rule), (table.take(test), target.take(test), test, units[test])
        kept, empty = (model_fold(part.fitted(own), *held) for own in (part.whole, vacancy.empty()))
        filled = (vacancy.filled(columns, rows.stages.has_slopes) for columns in column_sets)
        return [kept, empty, *(model_fold(part.fitted(own[0]), *held) if own else empty for own in filled)]

    return [*zip(*(tested(*split) for split in make_folds(table, target, FOLDS, 1, 0)), strict=True)]
