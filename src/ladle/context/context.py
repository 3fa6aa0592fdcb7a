"""The ``Context``: the training rows as one byte per cell, merged and in a canonical order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.binarizer import Binarizer
from ladle.context.features import Feature, Nominal
from ladle.context.pattern import Pattern, Term, to_arrays
from ladle.context.training import Training, prepare
from ladle.errors import Note
from ladle.kernels.codes import cover, hash_rows, lookup_errors, merge_equal, sum_by_class
from ladle.limits import MAX_LISTED_VALUES
from ladle.model.conditions import Condition, Subject
from ladle.model.evaluator import Evaluator
from ladle.model.merge import merged
from ladle.model.rule import Rule
from ladle.model.ruleset import RuleSet
from ladle.parallel import SERIAL, Workers, batches
from ladle.table import fingerprint
from ladle.table.audit import Audit, ColumnAudit, count_conflicts
from ladle.table.column import Column, LeftOut
from ladle.table.kinds import typed
from ladle.table.labels import Label
from ladle.table.table import Table

# A column gives the label away if it leaves no more than this share of the commonest class's errors.
GIVEAWAY_ERRORS = 0.07
DIGESTS: tuple[Any, ...] = count_conflicts, fingerprint.table_hash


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
        for term in terms:
            if term not in self._worded:
                self._worded[term] = self.features[term[0]].condition(term[1])
        conditions = tuple(map(self._worded.__getitem__, terms))
        if len({condition.column for condition in conditions}) == len(conditions):
            return conditions
        return merged(
            conditions, {self.features[at].column.name: self.features[at].column for at, _ in terms}
        )

    @cached_property
    def _worded(self) -> dict[Term, Condition]:
        return {}

    def is_listable(self, terms: Sequence[Term]) -> bool:
        """Whether no condition of a conjunction lists more values than a reader should have to scan."""
        listed: dict[int, int] = {}
        for at, mask in terms:
            if (subject := self._crowded.get(at)) is not None:
                listed[subject] = listed.get(subject, 0) + self.features[at].listed(mask)
        return max(listed.values(), default=0) <= MAX_LISTED_VALUES

    @cached_property
    def _crowded(self) -> dict[int, int]:
        """The subject of each feature whose column has more categories than may be listed."""
        nominal = np.flatnonzero(self.nominal).tolist()
        return {
            at: self.subjects[at] for at in nominal if self.features[at].column.unseen > MAX_LISTED_VALUES
        }

    def subset(self, rows: Array | slice) -> "Context":
        codes = self.codes[:, rows].copy() if isinstance(rows, slice) else self.codes.take(rows, axis=1)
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
    binarizer: Binarizer,
    given: Sequence[Rule] = (),
    workers: Workers = SERIAL,
    columns: Sequence[Column] | None = None,
) -> Context:
    """Encode a table. It is read a column at a time, and only the codes are kept.

    With ``columns``, just those are encoded, and there is no audit.
    """
    table, labels, audited = training.table, training.labels, columns is None
    binarizer.check()
    size = len(table) * len(table.positions)

    def encode(column: Column) -> tuple[Column, list[tuple[Feature, Array]], int, Array, list[Note]]:
        values, coded, notes = binarizer.encode(column, training)
        gaps = int(np.count_nonzero(column.gaps(values)))
        return column, coded, gaps, fingerprint.cell_hashes(column, values[: len(row_hashes)]), notes

    features: list[Feature] = []
    codes = bytearray()  # it grows in place, so that the table is never held twice
    gaps = {name: int(table[name].isna().sum()) for name in table.left_out if audited}
    reasons = dict(table.left_out)
    row_hashes = np.zeros(len(table) if audited else 0, np.uint64)
    notes = training.notes
    for column, coded, gaps[column.name], hashes, found in workers.share(
        encode, table.usable if columns is None else columns, size
    ):
        features += [feature for feature, _ in coded]
        for _, feature_codes in coded:
            codes += feature_codes.data
        row_hashes += hashes
        del hashes
        notes = (*notes, *found)
        if not coded:
            varied = column.is_coded and len(column.categories) > 1 and training.rarest > 1
            reason = LeftOut.RARE if varied else LeftOut.CONSTANT
            reasons[column.name] = LeftOut.EMPTY if gaps[column.name] == len(table) else reason
    digests = list(workers.share(lambda digest: digest(row_hashes, labels), DIGESTS if audited else (), size))
    row_hashes = row_hashes[:0].copy()

    for rule in given:
        evaluator = Evaluator([rule], table.columns)
        codes += evaluator.matrix(evaluator.read(table), len(table)).tobytes()
    context = _merge_rows(training, tuple(features), np.frombuffer(codes, np.uint8), workers)
    context = replace(context, given=tuple(given))
    if not audited:
        return context
    giveaways = _giveaways(context, workers)
    audits = tuple(
        ColumnAudit(c.name, c.kind, gaps[c.name], reasons.get(c.name), c.name in giveaways)
        for c in table.columns.values()
    )
    audit = Audit(len(table), audits, digests[0], notes)
    return replace(context, audit=audit, data_hash=digests[1])


def audit_table(table: Table, y: Any, model: RuleSet) -> Audit:
    """The audit of a table that has a model's columns. It may hold ranks that they do not know."""
    kinds = {name: kind for name, kind in model.kinds.items() if name in table.positions}
    table = typed(table, kinds).without(table.positions.keys() - kinds, LeftOut.NOT_GIVEN)
    audit = build_context(prepare(table, y, min_classes=1), Binarizer(n_cuts=None, flag_missing=True)).audit
    return replace(audit, columns=tuple(replace(c, kind=model.column[c.name].kind) for c in audit.columns))


def _merge_rows(training: Training, features: tuple[Feature, ...], cells: Array, workers: Workers) -> Context:
    """``cells`` holds the codes, a feature after a feature, and is rearranged in place."""
    preference = training.preference
    y = np.argsort(preference).astype(np.uint8)[training.labels.codes]
    columns = cells.reshape(-1, len(y))
    rows, count, weight = _distinct_rows(columns, y, training.weights, workers)
    weight = count if training.weights is None else weight
    count = weight if training.counts_rows else count

    codes = cells[: len(columns) * len(rows)].reshape(-1, len(rows))
    for at, column in enumerate(workers.share(lambda column: column.take(rows), columns, cells.size)):
        codes[at] = column  # this overwrites only features that are already read
    codes = codes.copy() if 2 * len(rows) < len(y) else codes
    y, factors = y[rows], training.factors[preference]
    classes = tuple(training.labels.classes[preference].tolist())
    return Context(
        features, codes, y, count, weight if (factors == 1).all() else weight * factors[y], classes, factors
    )


def _distinct_rows(codes: Array, y: Array, weights: Array | None, workers: Workers) -> list[Array]:
    """One row for each hash, in their order, with how many rows share it and their weight, if they have any."""
    hashes = np.ones(len(y), np.uint64)
    spans = batches(len(y), 2**16)
    list(workers.share(lambda span: hash_rows(hashes, y, codes, span.start, span.stop), spans, codes.size))
    # Ranges of hashes are sorted apart, so that threads can share the work and Ctrl-C is heard between them.
    bits = 4 if len(spans) > 1 else 0
    ranges = (hashes >> 64 - bits).astype(np.uint8)

    def merge(number: int) -> tuple[Array, ...]:
        rows = np.flatnonzero(ranges == number)
        own = hashes[rows]
        order = np.argsort(own)
        count, weight = merge_equal(order, own, np.zeros(0) if weights is None else weights[rows])
        return rows[order[: len(count)]], count, weight

    # Filled in place, since concatenating the parts would hold them twice.
    found = [np.empty(len(y), np.int64), np.empty(len(y)), np.empty(0 if weights is None else len(y))]
    size = 0
    for parts in workers.share(merge, range(2**bits), codes.size):
        for whole, part in zip(found, parts, strict=True):
            whole[size : size + len(part)] = part
        size += len(parts[0])
    return [whole[:size] for whole in found]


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
