"""Operations on machine words that other kernels share."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ladle.arrays import Array
from ladle.kernels.jit import inline_kernel, kernel

ZERO = np.uint64(0)
ONE = np.uint64(1)
FULL = np.uint64(2**64 - 1)


def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def _add_four(typing_context: Any, target: Any, at: Any, source: Any, row: Any) -> Any:
    """``target[at] += source[row]`` for contiguous rows of four doubles, in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            index = context.cast(builder, arguments[array + 1], signature.args[array + 1], types.int64)
            return builder.gep(builder.bitcast(data, ir.VectorType(ir.DoubleType(), 4).as_pointer()), [index])

        into = address(0)
        builder.store(
            builder.fadd(builder.load(into, align=8), builder.load(address(2), align=8)), into, align=8
        )

    return types.void(target, at, source, row), generate


popcount: Any = intrinsic(_popcount)
add_four: Any = intrinsic(_add_four)


@kernel
def lowest_bit(word: np.uint64) -> int:
    position: int = popcount(~word & (word - ONE))
    return position


@kernel
def has_bit(words: Array, position: Any) -> bool:
    return bool((words[position >> 6] >> np.uint64(position & 63)) & ONE)


@kernel
def set_bit(words: Array, position: int) -> None:
    words[position >> 6] |= ONE << np.uint64(position & 63)


@inline_kernel
def copy(source: Array, target: Array) -> None:
    """``target[:] = source``, which Numba compiles slowly and only with reference counting."""
    for at in range(len(source)):
        target[at] = source[at]


@inline_kernel
def is_subset(part: Array, whole: Array) -> bool:
    for w in range(len(part)):
        if part[w] & ~whole[w]:
            return False
    return True


@kernel
def extent_of(bits: Array, rows: Array, literals: Array) -> Array:
    """Those of the ``rows`` that meet all the ``literals``, given each literal's bit column."""
    extent = rows.copy()
    for literal in literals:
        for w in range(len(extent)):
            extent[w] &= bits[literal, w]
    return extent


@kernel
def random_word(state: Array) -> np.uint64:
    """SplitMix64. ``state`` is one uint64, owned by the caller, so that threads cannot share a stream."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    word = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(word ^ (word >> np.uint64(31)))


@kernel
def random_share(state: Array) -> float:
    """Uniform on [0, 1)."""
    return float(random_word(state) >> np.uint64(11)) * 2.0**-53


@kernel
def random_below(state: Array, bound: int) -> int:
    return int(random_share(state) * bound)
