"""The ``Context``: the training rows as one byte per cell, merged and in a canonical order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ladle.arrays import Array
from ladle.context.features import Feature, Nominal
from ladle.context.pattern import Pattern, Term, to_arrays
from ladle.context.training import Training, prepare
from ladle.kernels.codes import cover, lookup_errors, mix_codes, sum_by_class
from ladle.limits import MAX_LISTED_VALUES
from ladle.parallel import SERIAL, Workers, batches
from ladle.rules.conditions import Condition, Subject
from ladle.rules.evaluator import Evaluator
from ladle.rules.merge import merged
from ladle.rules.rule import Rule
from ladle.table import fingerprint
from ladle.table.audit import Audit, ColumnAudit, count_conflicts
from ladle.table.column import Column
from ladle.table.labels import Label
from ladle.table.table import Table

if TYPE_CHECKING:
    from ladle.context.binarizer import CutpointBinarizer

# A column gives the label away if it leaves no more than this share of the commonest class's errors.
GIVEAWAY_ERRORS = 0.07


@dataclass(frozen=True, eq=False)
class Context:
    """Rows against conditions.

    Rows with equal codes and class are merged and then ordered by a hash of both, so nothing learned
    here depends on the order of the input. ``codes`` has a row for each feature, and after those a row
    of 0 and 1 for each of the user's ``given`` rules. ``y`` indexes ``classes``, which are in order
    of preference. ``count`` is how many training rows a row stands for, and ``weight`` their sample
    weight times their class's entry in ``factors``.
    """

    features: tuple[Feature, ...]
    codes: Array
    y: Array
    count: Array
    weight: Array
    classes: tuple[Label, ...]
    factors: Array
    given: tuple[Rule, ...] = ()
    audit: Audit = field(default_factory=Audit)
    data_hash: str = ""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def totals(self) -> Array:
        """Each class's weight."""
        return np.bincount(self.y, self.weight, self.n_classes)

    @cached_property
    def levels(self) -> Array:
        return np.array([feature.levels for feature in self.features], np.int64)

    @cached_property
    def nominal(self) -> Array:
        return np.array([isinstance(feature, Nominal) for feature in self.features], bool)

    @cached_property
    def subjects(self) -> Array:
        """A number for each feature, shared by those whose conditions merge into one."""
        numbers: dict[Subject, int] = {}
        return np.array([numbers.setdefault(f.subject, len(numbers)) for f in self.features], np.int64)

    @cached_property
    def given_patterns(self) -> list[Pattern]:
        rules = enumerate(self.given, len(self.features))
        return [Pattern(self.classes.index(rule.label), ((at, 0b10),)) for at, rule in rules]

    def cover(self, conjunctions: Sequence[Sequence[Term]]) -> Array:
        """Bytes of shape (conjunctions, rows): 1 where the row is covered."""
        return cover(self.codes, *to_arrays(conjunctions))

    def covers(self, patterns: Sequence[Pattern]) -> Iterator[Array]:
        """``cover`` for a few patterns at a time, so that a large pool needs little memory."""
        for part in batches(len(patterns), 2**24 // max(len(self), 1)) or [range(0)]:
            yield self.cover([patterns[at].terms for at in part])

    def packed_covers(self, patterns: Sequence[Pattern]) -> Array:
        return np.vstack([np.packbits(covers, axis=1) for covers in self.covers(patterns)])

    def class_sums(self, patterns: Sequence[Pattern], per_row: Array) -> Array:
        """The sum of ``per_row`` over each pattern's rows of each class, in shape (patterns, classes)."""
        return np.vstack([sum_by_class(c, self.y, per_row, self.n_classes) for c in self.covers(patterns)])

    def conditions(self, terms: Sequence[Term]) -> tuple[Condition, ...]:
        """A conjunction in words, one condition to a column."""
        if terms and terms[0][0] >= len(self.features):
            return self.given[terms[0][0] - len(self.features)].conditions
        features = [(self.features[at], mask) for at, mask in terms]
        conditions = tuple(feature.condition(mask) for feature, mask in features)
        if len({condition.subject for condition in conditions}) == len(conditions):
            return conditions
        return merged(conditions, {feature.column.name: feature.column for feature, _ in features})

    def is_listable(self, terms: Sequence[Term]) -> bool:
        """Whether no condition of a conjunction lists more values than a reader should have to scan."""
        listed: Counter[int] = Counter()
        for at, mask in terms:
            if self.nominal[at]:
                listed[self.subjects[at]] += self.features[at].listed(mask)
        return max(listed.values(), default=0) <= MAX_LISTED_VALUES

    def subset(self, rows: Array) -> "Context":
        codes = self.codes.take(rows, axis=1)
        return replace(self, codes=codes, y=self.y[rows], count=self.count[rows], weight=self.weight[rows])

    def keeping(self, splits: Sequence[tuple[int, int]]) -> "Context":
        """The context of some binary features only, each a feature's index and one of its ``splits``."""
        chosen: dict[int, list[int]] = {}
        for at, split in sorted(splits):
            chosen.setdefault(at, []).append(split)
        narrowed = {at: self.features[at].keeping(kept) for at, kept in chosen.items()}
        rows = [recode[self.codes[at]] for at, (_, recode) in narrowed.items()]
        codes = np.vstack([*rows, self.codes[len(self.features) :]])
        return replace(self, features=tuple(feature for feature, _ in narrowed.values()), codes=codes)


def build_context(
    training: Training,
    binarizer: "CutpointBinarizer",
    given: Sequence[Rule] = (),
    workers: Workers = SERIAL,
) -> Context:
    """Encode a table. It is read a column at a time, and only the codes are kept."""
    table, labels = training.table, training.labels
    binarizer.check()
    size = len(table) * len(table.positions)

    def encode(column: Column) -> tuple[Column, list[tuple[Feature, Array]], int, Array, list[str]]:
        values, coded, notes = binarizer.encode(column, training)
        gaps = int(np.count_nonzero(column.gaps(values)))
        return column, coded, gaps, fingerprint.cell_hashes(column, values), notes

    features: list[Feature] = []
    codes: list[Array] = []
    gaps = {name: int(table[name].isna().sum()) for name in training.left_out}
    reasons = dict(training.left_out)
    row_hashes = np.zeros(len(table), np.uint64)
    notes = training.notes
    for column, coded, gaps[column.name], hashes, found in workers.share(encode, training.usable, size):
        features += [feature for feature, _ in coded]
        codes += [feature_codes for _, feature_codes in coded]
        row_hashes += hashes
        notes = (*notes, *found)
        if not coded:
            varied = column.is_coded and len(column.categories) > 1 and training.rarest > 1
            reason = "no value is common enough to name" if varied else "constant"
            reasons[column.name] = "empty" if gaps[column.name] == len(table) else reason
    conflicts = count_conflicts(row_hashes, labels)
    data_hash = fingerprint.table_hash(row_hashes, labels)
    del row_hashes

    evaluator = Evaluator(given, {column.name: column for column in training.columns})
    codes += list(evaluator.matrix(evaluator.read(table), len(table)).T.view(np.uint8))
    context = _merge_rows(training, tuple(features), codes, workers)
    giveaways = _giveaways(context, workers)
    columns = tuple(
        ColumnAudit(c.name, c.kind, gaps[c.name], reasons.get(c.name), c.name in giveaways)
        for c in training.columns
    )
    audit = Audit(len(table), columns, conflicts, notes)
    return replace(context, given=tuple(given), audit=audit, data_hash=data_hash)


def audit_table(table: Table, y: Any, columns: Mapping[str, Column]) -> Audit:
    """The audit of a table for a model with these columns. It may hold ranks that they do not know."""
    from ladle.context.binarizer import CutpointBinarizer

    given = [columns[name] for name in table.names if columns[name].kind]
    kinds = {column.name: "category" if column.is_coded else column.kind for column in given}
    training = prepare(table, y, kinds=kinds, min_classes=1)
    training = training.without(table.positions.keys() - kinds, "not given to the model")
    audit = build_context(training, CutpointBinarizer(n_cuts=None, flag_missing=True)).audit
    return replace(audit, columns=tuple(replace(c, kind=columns[c.name].kind) for c in audit.columns))


def _merge_rows(
    training: Training, features: tuple[Feature, ...], columns: list[Array], workers: Workers
) -> Context:
    """Empties ``columns`` as it goes, so that the table is never held twice."""
    preference = training.preference
    y = np.argsort(preference).astype(np.uint8)[training.labels.codes]
    hashes = np.ones(len(y), np.uint64)
    for column in (y, *columns):
        mix_codes(hashes, column)
    order = np.argsort(hashes)
    hashes = hashes[order]
    starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    del hashes
    weight = None if training.weights is None else np.add.reduceat(training.weights[order], starts)
    count = (
        weight
        if weight is not None and training.counts_rows
        else np.diff(starts, append=len(y)).astype(float)
    )
    weight = count if weight is None else weight
    rows = order[starts]
    del order, starts

    codes = np.empty((len(columns), len(rows)), np.uint8)

    def gather(at: int) -> None:
        columns[at].take(rows, out=codes[at], mode="clip")
        columns[at] = y[:0]

    list(workers.share(gather, range(len(columns)), codes.size))
    y, factors = y[rows], training.factors[preference]
    classes = tuple(training.labels.classes[preference].tolist())
    return Context(
        features, codes, y, count, weight if (factors == 1).all() else weight * factors[y], classes, factors
    )


def _giveaways(context: Context, workers: Workers) -> set[str]:
    counts = np.bincount(context.y, context.count)
    allowed = GIVEAWAY_ERRORS * (counts.sum() - counts.max()) + context.n_classes

    def errors(part: range) -> list[float]:
        span = slice(part.start, part.stop)
        traits = context.levels[span], context.nominal[span]
        return list(lookup_errors(context.codes[span], *traits, context.y, context.count, context.n_classes))

    if counts.sum() < 20 or context.n_classes < 2:
        return set()
    parts = batches(len(context.features), 2**23 // len(context))
    found = (error for part in workers.share(errors, parts, context.codes.size) for error in part)
    return {
        feature.column.name
        for feature, error in zip(context.features, found, strict=True)
        if error <= allowed
    }
