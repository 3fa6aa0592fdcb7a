"""From a training table to its ``Context``: encode each column, merge equal rows, and audit them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ladle.arrays import Array, in_order, read_only, run_edges
from ladle.context.binarizer import Binarizer, Coded
from ladle.context.context import Context
from ladle.context.features import Feature, Given
from ladle.errors import Note
from ladle.kernels.codes import hash_rows, hash_values, lookup_errors
from ladle.parallel import SERIAL, Workers, batches
from ladle.rules.evaluator import read_subjects
from ladle.rules.rule import Rule
from ladle.table import fingerprint
from ladle.table.audit import Audit, ColumnAudit, count_conflicts
from ladle.table.column import Column, LeftOut
from ladle.training import Training

# A column gives the outcome away if it alone makes at most this share of the errors of guessing the commonest class.
GIVEAWAY_ERRORS = 0.07


def build_context(
    training: Training,
    binarizer: Binarizer,
    given: Sequence[Rule] = (),
    workers: Workers = SERIAL,
    given_columns: Mapping[str, Column] | None = None,
) -> Context:
    """Encode a table. It is read a column at a time, and only the codes are kept.

    The ``given`` rules read it by ``given_columns``, which are by default its own.
    """
    table, target = training.table, training.target
    binarizer.check()

    def encode(column: Column) -> tuple[Column, Array, Array, Coded, list[Note]]:
        values, coded, notes = binarizer.encode(column, training)
        return column, values, fingerprint.cell_hashes(column, values), coded, notes

    features: list[Feature] = []
    codes = bytearray()  # it grows in place, so that the table is never held twice
    gaps = {name: int(table[name].isna().sum()) for name in table.left_out}
    reasons, notes, leaks = dict(table.left_out), list(training.notes), set[str]()
    # ``keys`` merge and order the rows. Unlike ``row_hashes``, they do not depend on any name or label.
    row_hashes, keys = np.zeros(len(table), np.uint64), np.ones(len(table), np.uint64)
    for per_row in (table.person, *target.measures):
        if per_row is not None:
            hash_values(keys, read_only(np.ascontiguousarray(per_row, float)))
    size = len(table) * len(table.names)
    for column, values, hashes, coded, found in workers.share(encode, table.usable, size):
        for feature, feature_codes in coded:
            features.append(feature)
            codes += feature_codes.data
        row_hashes += hashes
        del hashes
        if binarizer.has_free_cuts:
            hash_values(keys, read_only(values.astype(float, copy=False)))
        gaps[column.name] = int(np.count_nonzero(column.gaps(values)))
        notes += found
        if target.outcome.is_measured and column.kind == "number" and _repeats(values, target.values):
            leaks.add(column.name)
        if not coded:
            varied = column.is_coded and len(column.categories) > 1 and training.rarest > 1
            reason = LeftOut.RARE if varied else LeftOut.CONSTANT
            reasons[column.name] = LeftOut.EMPTY if gaps[column.name] == len(table) else reason
        del values  # or it would be held while the next column is read
    conflicts = count_conflicts(row_hashes, target.codes)
    data_hash = fingerprint.table_hash(target.hashed(row_hashes))
    del row_hashes

    conditions = dict.fromkeys(condition for rule in given for condition in rule.conditions)
    given_columns = given_columns or table.columns
    cells = read_subjects(table, given_columns, (condition.subject for condition in conditions))
    for condition in conditions:
        features.append(Given(given_columns[condition.column], False, condition))
        codes += features[-1].encode(cells[condition.subject]).data
    n_hashed = 0 if binarizer.has_free_cuts else len(features)
    context = _merged(training, tuple(features), np.frombuffer(codes, np.uint8), keys, n_hashed, workers)
    del keys
    leaks |= _giveaways(context, workers)
    audits = (ColumnAudit(n, c.kind, gaps[n], reasons.get(n), n in leaks) for n, c in table.columns.items())
    people = None if table.person is None else training.n_people
    audit = Audit(len(table), tuple(audits), conflicts, tuple(notes), people)
    return replace(context, given=tuple(given), audit=audit, data_hash=data_hash)


def _merged(
    training: Training,
    features: tuple[Feature, ...],
    cells: Array,
    keys: Array,
    n_hashed: int,
    workers: Workers,
) -> Context:
    """Merge equal rows. ``cells`` holds the codes of one feature after another, and is rearranged in place.

    Rows are told apart by their ``keys``, their class and their first ``n_hashed`` features.
    """
    y = np.argsort(training.preference).astype(np.uint8).take(training.target.codes)
    columns, spans = cells.reshape(-1, len(y)), batches(len(y), 2**16)
    list(workers.share(lambda s: hash_rows(keys, y, columns[:n_hashed], s.start, s.stop), spans, cells.size))
    rows, count, weight = _distinct_rows(keys, training.weights, workers, cells.size)
    count = weight if training.counts_rows else count

    codes = cells[: len(columns) * len(rows)].reshape(-1, len(rows))
    for at, column in enumerate(workers.share(lambda column: column.take(rows), columns, cells.size)):
        codes[at] = column  # this overwrites only features that are already read
    codes = codes.copy() if 2 * len(rows) < len(y) else codes
    y, factors = y.take(rows), training.factors[training.preference]
    classes = tuple(training.outcome.classes[k] for k in training.outcome.preference)
    weight = weight if (factors == 1).all() else weight * factors[y]
    rows = rows.astype(np.uint32) if len(training.table) <= 2**32 else rows
    return Context(features, codes, y, count, weight, classes, factors, training=training, rows=rows)


def _distinct_rows(keys: Array, weights: Array | None, workers: Workers, n_cells: int) -> list[Array]:
    """One row for each key, in the keys' order, with how many rows share it and their weight."""
    # Ranges of keys are sorted apart, so that threads can share the work and Ctrl-C is heard between them.
    bits = 4 if len(keys) > 2**16 else 0
    ranges = (keys >> 64 - bits).astype(np.uint8)

    def merge(number: int) -> tuple[Array, ...]:
        rows = np.flatnonzero(ranges == number)
        ordered, order = in_order(keys[rows], True)
        rows, edges = rows[order], run_edges(ordered)
        starts, count = edges[:-1], edges[1:] - edges[:-1]
        return rows[starts], count, count if weights is None else np.add.reduceat(weights[rows], starts)

    # Filled in place, since concatenating the parts would hold them twice.
    found, size = [np.empty(len(keys), np.int64), np.empty(len(keys))], 0
    found.append(found[1] if weights is None else np.empty(len(keys)))
    for parts in workers.share(merge, range(2**bits), n_cells):
        for whole, part in zip(found, parts, strict=True):
            whole[size : size + len(part)] = part
        size += len(parts[0])
    return [whole[:size] for whole in found]


def _repeats(values: Array, target: Array) -> bool:
    """Whether a column has the target's own number in a third of the rows, as another time from one follow-up does.

    The ten commonest of those numbers are not counted, since zeros and small counts often agree.
    """
    if 3 * np.count_nonzero(is_equal := values == target) < len(values):
        return False
    counts = np.sort(np.unique_counts(values[is_equal]).counts)
    return bool(3 * counts[:-10].sum() >= len(values))


def _giveaways(context: Context, workers: Workers) -> set[str]:
    """The columns that alone all but give the outcome away."""
    codes = context.target.coarse_codes(context.count)
    counts = np.bincount(codes, context.count)
    if counts.sum() < 20 or np.count_nonzero(counts) < 2:
        return set()
    allowed = GIVEAWAY_ERRORS * (counts.sum() - counts.max()) + len(counts)

    def errors(part: range) -> Array:
        at = slice(part.start, part.stop)
        features = context.codes[at], context.levels[at], context.nominal[at]
        return lookup_errors(*features, codes, context.count, len(counts))

    parts = batches(context.n_searched, 2**23 // len(context))
    found = (error for part in workers.share(errors, parts, context.codes.size) for error in part)
    return {f.column.name for f, error in zip(context.features, found, strict=False) if error <= allowed}
