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
