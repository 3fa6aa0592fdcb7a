"""From a training table to its ``Context``: encode each column, merge equal rows, and audit them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ladle.arrays import Array, read_only
from ladle.context.binarizer import Binarizer
from ladle.context.context import Context
from ladle.context.features import Feature, Given
from ladle.errors import Note, excerpt
from ladle.kernels.codes import hash_rows, hash_values, lookup_errors, merge_equal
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

    def encode(column: Column) -> tuple[Column, Array, list[tuple[Feature, Array]], list[Note]]:
        return column, *binarizer.encode(column, training)

    features: list[Feature] = []
    codes = bytearray()  # it grows in place, so that the table is never held twice
    gaps = {name: int(table[name].isna().sum()) for name in table.left_out}
    reasons, notes = dict(table.left_out), training.notes
    row_hashes, keys = np.zeros(len(table), np.uint64), np.ones(len(table), np.uint64)
    for per_row in (table.person, *target.measures):
        if per_row is not None:
            hash_values(keys, read_only(np.ascontiguousarray(per_row, float)))
    for column, values, coded, found in workers.share(encode, table.usable, len(table) * len(table.names)):
        features += [feature for feature, _ in coded]
        for _, feature_codes in coded:
            codes += feature_codes.data
        if binarizer.has_free_cuts:
            hash_values(keys, read_only(values.astype(float, copy=False)))
        row_hashes += fingerprint.cell_hashes(column, values)
        gaps[column.name], notes = int(np.count_nonzero(column.gaps(values))), (*notes, *found)
        notes += tuple(
            Note("file", f"Column {excerpt(column.name)} {said}.") for said in column.notation.remarks
        )
        if column.kind == "number" and 2**53 <= max(np.fmax.reduce(values), -np.fmin.reduce(values)) < np.inf:
            text = "has numbers so large that any difference past their 15th digit is lost."
            notes += (Note("file", f"Column {excerpt(column.name)} {text}"),)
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
    context = _merge_rows(training, tuple(features), np.frombuffer(codes, np.uint8), keys, n_hashed, workers)
    del keys
    giveaways = _giveaways(context, workers)
    audits = (
        ColumnAudit(n, c.kind, gaps[n], reasons.get(n), n in giveaways) for n, c in table.columns.items()
    )
    audit = Audit(
        len(table), tuple(audits), conflicts, notes, training.n_people if table.person is not None else None
    )
    return replace(context, given=tuple(given), audit=audit, data_hash=data_hash)


def _merge_rows(
    training: Training,
    features: tuple[Feature, ...],
    cells: Array,
    keys: Array,
    n_hashed: int,
    workers: Workers,
) -> Context:
    """Merge equal rows. ``cells`` holds the codes of one feature after another, and is rearranged in place.

    Rows are told apart by their ``keys`` and their first ``n_hashed`` features.
    """
    preference = training.preference
    y = np.argsort(preference).astype(np.uint8)[training.target.codes]
    columns = cells.reshape(-1, len(y))
    rows, count, weight = _distinct_rows(columns[:n_hashed], y, keys, training.weights, workers)
    weight = count if training.weights is None else weight
    count = weight if training.counts_rows else count

    codes = cells[: len(columns) * len(rows)].reshape(-1, len(rows))
    for at, column in enumerate(workers.share(lambda column: column.take(rows), columns, cells.size)):
        codes[at] = column  # this overwrites only features that are already read
    codes = codes.copy() if 2 * len(rows) < len(y) else codes
    y, factors = y[rows], training.factors[preference]
    classes = tuple(training.outcome.classes[k] for k in training.outcome.preference)
    weight = weight if (factors == 1).all() else weight * factors[y]
    rows = rows.astype(np.uint32) if len(training.table) <= 2**32 else rows
    return Context(features, codes, y, count, weight, classes, factors, training=training, rows=rows)


def _distinct_rows(
    codes: Array, y: Array, hashes: Array, weights: Array | None, workers: Workers
) -> list[Array]:
    """One row for each hash, in their order, with how many rows share it and their weight, if they have any."""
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
    """The columns that alone all but give the outcome away."""
    codes = context.target.coarse_codes(context.count)
    counts = np.bincount(codes, context.count)
    allowed = GIVEAWAY_ERRORS * (counts.sum() - counts.max()) + len(counts)

    def errors(part: range) -> list[float]:
        span = slice(part.start, part.stop)
        traits = context.levels[span], context.nominal[span]
        return list(lookup_errors(context.codes[span], *traits, codes, context.count, len(counts)))

    if counts.sum() < 20 or np.count_nonzero(counts) < 2:
        return set()
    parts = batches(context.n_searched, 2**23 // len(context))
    found = (error for part in workers.share(errors, parts, context.codes.size) for error in part)
    return {
        feature.column.name
        for feature, error in zip(context.features, found, strict=False)
        if error <= allowed
    }
