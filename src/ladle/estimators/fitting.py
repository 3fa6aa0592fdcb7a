"""One fit from start to finish: the table is encoded once, and passed down through the stages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ladle.context.blanks import with_profile
from ladle.context.building import build_context
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.features import Nominal
from ladle.errors import Note
from ladle.estimators.assembly import assemble
from ladle.estimators.stages import Stages
from ladle.estimators.threshold import choose_cut
from ladle.model.data import History
from ladle.model.model import RuleModel
from ladle.parallel import SERIAL, Workers
from ladle.rules.expert import named_categories
from ladle.rules.rule import Rule
from ladle.table.audit import Audit
from ladle.table.column import Column, LeftOut
from ladle.training import Training


@dataclass(frozen=True)
class Learner:
    """An estimator's settings, resolved against the whole table so that every fold means the same by them."""

    stages: Stages
    config: FitConfig
    given: tuple[Rule, ...]
    history: History
    sensitivity: float | None = None

    def learn_with_cut(self, training: Training) -> tuple[RuleModel, Audit]:
        if self.sensitivity is None:
            return self.learn(training)
        cut, note = choose_cut(self.learn, training, self.sensitivity, self.config)
        return replace(self, history=replace(self.history, notes=(note,))).learn(training, cut)

    def learn(self, training: Training, cut: int | None = None) -> tuple[RuleModel, Audit]:
        config = replace(self.config, notes=[])
        kept = {condition.column for rule in self.given for condition in rule.conditions}
        training = self.stages.select_columns(training, kept)
        training = training.with_columns(
            with_profile(training.table.columns[name], training) for name in kept
        )
        context = build_context(training, self.stages.binarizer, self.given, config.workers)
        fit_points = self.stages.choose(context, config)
        # Only its features and its audit are needed from here on. A large table has no room to keep its codes.
        context = context.subset(np.arange(0))
        fitted = fit_points()
        of_data = [note for note in config.notes if note.kind == "data"]
        audit = replace(context.audit, notes=(*context.audit.notes, *of_data))
        history = self.history_of(training, context, audit, (n for n in config.notes if n not in of_data))
        columns = model_columns(training, context, fitted.rules, config.workers)
        return assemble(training, fitted, columns, self.stages.vote, history, cut), audit

    def history_of(
        self, training: Training, context: Context, audit: Audit, notes: Iterable[Note]
    ) -> History:
        return replace(
            self.history,
            data_hash=context.data_hash,
            notes=(*notes, *audit.suspicions, *self.history.notes),
            group=training.table.people.column if training.table.people else None,
            people=audit.people,
        )


def model_columns(
    training: Training, context: Context, rules: Iterable[Rule], workers: Workers = SERIAL
) -> Iterator[Column]:
    """Used columns gain their profile, and lose their rarest categories, any of which could be one person's."""
    common: dict[str, list[str]] = defaultdict(list)
    for feature in context.features:
        if isinstance(feature, Nominal):
            common[feature.column.name] += (feature.column.categories[at] for at in feature.members)
    used, named = {c.column for rule in rules for c in rule.conditions}, named_categories(context.given)

    def stored(column: Column) -> Column:
        if training.table.left_out.get(column.name) == LeftOut.NOT_SELECTED:
            return Column(column.name)
        if column.name not in used:
            return column
        kept = {*common[column.name], *named[column.name]}
        return with_profile(column.keeping(kept) if column.kind == "category" else column, training)

    return workers.share(stored, training.table.columns.values(), len(training.table) * len(used))
