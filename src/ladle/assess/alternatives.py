"""Rules on other columns that could stand in for one of a model's, and what each would cost on held-out rows."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.assess.cases import Cases, Fold
from ladle.assess.figures import Figures
from ladle.boosting.learner import Chosen
from ladle.boosting.standins import Vacancy
from ladle.context.blanks import with_profile
from ladle.context.building import build_context
from ladle.context.config import FitConfig
from ladle.errors import LadleWarning, check_number, require, setting
from ladle.estimators.fitting import model_columns
from ladle.estimators.folds import make_folds, sample_rows
from ladle.estimators.recorded import estimator_of
from ladle.estimators.stages import Stages
from ladle.model.adjusting import adjusted_like
from ladle.model.editing import find_rule
from ladle.model.model import RuleModel
from ladle.outcomes.estimates import Estimate, title
from ladle.rules.conditions import Interval, Slope
from ladle.rules.expert import with_categories_of
from ladle.rules.rule import Rule
from ladle.table.column import LeftOut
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

    def __getitem__(self, at: Any) -> Any:
        return self.found[at]

    def to_dict(self) -> dict[str, Any]:
        """The alternatives and their costs as plain data."""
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


def _search(model: RuleModel, X: Any, y: Any, sample_weight: Any) -> "_Search":
    """A search with the model's settings, among the columns that the model could use."""
    require(model.link.is_fitted, f"Alternatives need {setting('vote', 'fitted')} and one set of rules.")
    model.read(X)  # names any column that the rules need and the table lacks
    estimator, table = estimator_of(model, X)
    directions = {name: model.column[name].direction for name in table.names}
    estimator.monotone = {name: "+" if way > 0 else "-" for name, way in directions.items() if way}
    target = model.with_outcome(cut=None, lender=()).target_of(X, as_vector(y))
    has_all = np.bincount(target.codes, minlength=len(model.classes)).all()
    require(has_all, "Alternatives need rows of every class that the model has.")
    training = estimator.training_of(table, target, sample_weight, None)
    barred = [name for name in table.names if not model.column[name].kind]
    training = replace(training, table=training.table.without(barred, LeftOut.NOT_GIVEN))
    training = training.with_columns(with_categories_of(model.rules, training.table.columns.values()))
    config = estimator.config(training)
    if len(training.table) > MOST_ROWS:
        training = training.take(sample_rows(training.table, training.target, MOST_ROWS))
    return _Search(model, training, estimator.stages(), config)


class _Search:
    """A model's rules on some rows, which are encoded once for all the searches and fits."""

    def __init__(self, model: RuleModel, training: Training, stages: Stages, config: FitConfig) -> None:
        self.model, self.stages, self.config = model, stages, config
        columns, used = training.table.columns, _columns(*model.rules)
        self.training = training.with_columns(with_profile(columns[name], training) for name in used)
        self.whole = Chosen.of(build_context(self.training, stages.binarizer, model.rules), config)
        stored = model_columns(self.training, self.whole.context, model.rules)
        self.used = {column.name: column for column in stored if column.name in used}

    def vacancy(self, rule: Rule) -> Vacancy:
        """A stand-in may have two conditions, or as many as the rule has."""
        longest = min(max(len(rule.conditions), 2), self.config.max_conditions or len(rule.conditions) + 2)
        whole = replace(self.whole, config=replace(self.config, max_conditions=longest))
        return Vacancy.of(whole, self.model.rules.index(rule))

    def fitted(self, chosen: Chosen) -> RuleModel:
        fit, named = chosen.fit(), self.training.table.named
        # Profiling a column is slow, so only a stand-in's new columns get one here.
        new = [rule for rule in fit.rules if _columns(rule) - self.used.keys()]
        stored = model_columns(self.training, self.whole.context, new)
        columns, rules = tuple(self.used.get(column.name, column) for column in stored), tuple(fit.rules)
        return RuleModel(outcome=fit.outcome, columns=columns, rules=rules, start=fit.start, named=named)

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
            ends = ((s, end) for s in steps if isinstance(s, Interval) for end in (s.low, s.high))
            above = [replace(step, low=end, high=None) for step, end in ends if end is not None]
            cells = self.training.table.read(column := model.column[name])
            bins = sum((cut.test(column)(cells) for cut in above), np.zeros(len(cells), int))
            people = self.training.people_with(bins)
            return int(((people > 0) & (people < self.config.min_rows)).sum())

        *others, new = model.rules
        shared = _columns(new) & _columns(*others)
        return all(small_groups(model.rules, name) <= small_groups(others, name) for name in shared)


def best_stand_ins(model: RuleModel, cases: Cases) -> list[tuple[Rule, Rule, float]]:
    """Each rule that has a stand-in, with the nearest and its share of the work. No folds are run, so it is quick."""
    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        search = _search(model, cases.table, cases.target, cases.weights)
        return [(rule, *found) for rule in model.rules for found in islice(search.stand_ins(rule), 1)]


def alternatives(
    model: RuleModel, which: str | Rule, X: Any, y: Any, sample_weight: Any, top: int
) -> Alternatives:
    check_number("top", top, 1, whole=True)
    rule, search = find_rule(model, which), _search(model, X, y, sample_weight)
    training = search.training
    cases = Cases.of(training.table, training.target, training.weights).divided()

    def held_out(train: Array, test: Array) -> list[Fold]:
        """The answers of the model with the rule, without it, and with a stand-in on each alternative's columns."""
        rows = training.take(cases.origin[train], None if cases.weights is None else cases.weights[train])
        part = _Search(model, rows, search.stages, search.config)
        vacancy = part.vacancy(rule)
        filled = (vacancy.filled(_columns(new), search.stages.has_slopes) for new, _ in found)
        choices = part.whole, vacancy.empty(), *(own[0] if own else vacancy.empty() for own in filled)
        return [cases.tested(test, part.fitted(chosen)) for chosen in choices]

    with warnings.catch_warnings(action="ignore", category=LadleWarning):
        found = [*islice(search.stand_ins(rule), top)]
        splits = make_folds(cases.table, cases.target, FOLDS, 1, 0)
        by_choice = zip(*(held_out(*split) for split in splits), strict=True)
    kept, *changed = (Figures("cross-validation", "", cases, folds) for folds in by_choice)
    removal, *costs = map(kept.less, changed)
    priced = [Alternative(new, cost, share) for (new, share), cost in zip(found, costs, strict=True)]
    priced.sort(key=lambda own: round(own.cost.value, 9))
    method = f"Costs are from {len(splits)}-fold cross-validation on {plural(len(training.table), 'row')}"
    method += "." if cases.table.person is None else f", with {cases.each_person} kept in one fold."
    method += " Each fold chose the alternative's cuts and fitted all points again, so refit after replacing."
    if model.was_fitted_on(X, y):
        method += f" {rule.name} was itself chosen on these rows, so costs tend to be too high."
    return Alternatives(rule, tuple(priced), removal, kept.main, method)
