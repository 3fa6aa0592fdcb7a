"""Close-by-One (Kuznetsov, 1993) over bit columns, with In-Close's early test (Andrews, 2009). It can be resumed."""

from ladle.arrays import Array
from ladle.kernels.bits import copy, has_bit, is_subset, popcount, set_bit
from ladle.kernels.jit import inner_kernel


@inner_kernel
def close_by_one(
    columns: Array, path: Array, resume: Array, depth: int, max_intent: int, min_support: int, found: Array
) -> tuple[int, int]:
    """Write the next concepts to ``found``, and return their number and the new depth, which is -1 at the end.

    A concept is a row of words: its extent and then its intent. ``path`` has the concepts from the top one down to
    ``depth``, and ``resume`` the attribute to try next below each.
    """
    (n_attributes, n_words), count = columns.shape, 0
    effort = 1 + 10**8 // (
        1 + columns.size
    )  # it returns after so many tries, so that Ctrl-C takes effect soon
    while depth >= 0 and count < len(found) and effort > 0:
        j, parent, child = resume[depth], path[depth], path[depth + 1]
        if j == n_attributes:
            depth -= 1
            continue
        resume[depth] += 1
        if has_bit(parent, 64 * n_words + j):
            continue
        effort -= 1
        support = size = 0
        for w in range(n_words):
            child[w] = parent[w] & columns[j, w]
            support += popcount(child[w])
        for w in range(n_words, len(child)):
            child[w] = parent[w]
            size += popcount(child[w])
        if support < min_support:
            continue
        for i in range(n_attributes):
            if is_subset(child[:n_words], columns[i]) and not has_bit(parent, 64 * n_words + i):
                size += 1
                if i < j or size > max_intent:  # reached from an earlier attribute, or too long
                    break
                set_bit(child, 64 * n_words + i)
        else:
            copy(child, found[count])
            count, depth = count + 1, depth + 1
            resume[depth] = j + 1
    return count, depth
