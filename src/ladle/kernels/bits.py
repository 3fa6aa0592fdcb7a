"""Operations on 64-bit words that other kernels share."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ladle.arrays import Array
from ladle.kernels.jit import kernel

ZERO = np.uint64(0)
ONE = np.uint64(1)
FULL = np.uint64(2**64 - 1)


def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


popcount: Any = intrinsic(_popcount)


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
