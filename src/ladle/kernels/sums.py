"""Vectorized sums that have the same bits on every processor.

With Numba's ``fastmath`` the order of a sum depends on the processor's vector width. Here the order is fixed: term i
goes to partial sum ``i % lanes``. When too few terms are left for all the lanes, the partial sums are added pairwise,
which halves the lanes. All arithmetic is in double precision, without fused multiply-add.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

INDEX, DOUBLE = ir.IntType(64), ir.DoubleType()


def _add_blocks(builder: Any, total: Any, start: Any, stop: Any, term: Callable[[Any, int], Any]) -> Any:
    """Emit ``for i in range(start, stop, lanes): total += term(i, lanes)``, for a vector ``total`` of ``lanes``."""
    lanes, entry = total.type.count, builder.block
    test, body, end = (builder.append_basic_block(name) for name in ("test", "body", "end"))
    builder.branch(test)
    builder.position_at_end(test)
    index, running = builder.phi(INDEX), builder.phi(total.type)
    index.add_incoming(start, entry)
    running.add_incoming(total, entry)
    builder.cbranch(builder.icmp_signed("<", index, stop), body, end)
    builder.position_at_end(body)
    running.add_incoming(builder.fadd(running, term(index, lanes)), body)
    index.add_incoming(builder.add(index, INDEX(lanes)), body)
    builder.branch(test)
    builder.position_at_end(end)
    return running


def _add_halves(builder: Any, vector: Any) -> Any:
    half = vector.type.count // 2
    picks = (ir.VectorType(ir.IntType(32), half)(list(range(first, first + half))) for first in (0, half))
    return builder.fadd(*(builder.shuffle_vector(vector, vector, pick) for pick in picks))


def _summation(arrays: tuple[Any, ...], lanes: int, product: Callable[..., Any]) -> Any:
    """The signature and the code for the sum of ``product`` over contiguous 1-D arrays, to the end of the first."""
    if any(array.ndim != 1 or array.layout != "C" for array in arrays):
        return None  # Numba then reports a typing error

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        views = [context.make_array(t)(context, builder, a) for t, a in zip(arrays, arguments, strict=True)]

        def load(data: Any, index: Any, count: int) -> Any:
            vector = ir.VectorType(data.type.pointee, count)
            return builder.load(builder.bitcast(builder.gep(data, [index]), vector.as_pointer()), align=1)

        def term(index: Any, count: int) -> Any:
            return product(builder, *(load(view.data, index, count) for view in views))

        size, done, total = views[0].nitems, INDEX(0), ir.VectorType(DOUBLE, lanes)(None)
        while True:
            whole_blocks = builder.and_(size, INDEX(-total.type.count))
            total, done = _add_blocks(builder, total, done, whole_blocks, term), whole_blocks
            if total.type.count == 1:
                return builder.extract_element(total, INDEX(0))
            total = _add_halves(builder, total)

    return types.float64(*arrays), generate


def _dot(typing_context: Any, weights: Any, values: Any) -> Any:
    """``weights @ values``, for float64 weights and values that are floats, unsigned or boolean."""

    def product(builder: Any, weight: Any, value: Any) -> Any:
        widened = builder.fpext if values.dtype in types.real_domain else builder.uitofp
        return builder.fmul(weight, value if value.type == weight.type else widened(value, weight.type))

    is_supported = weights.dtype == types.float64 and values.dtype not in types.signed_domain
    return _summation((weights, values), 32, product) if is_supported else None


def _shared_weight(typing_context: Any, weights: Any, first: Any, second: Any) -> Any:
    """``weights @ popcount(first & second)``: the weight of the rows that are in both of two bit sets."""

    def product(builder: Any, weight: Any, one: Any, other: Any) -> Any:
        name, functions = f"llvm.ctpop.v{one.type.count}i64", builder.module.globals
        if name not in functions:  # llvmlite's own ``ctpop`` takes no vectors
            ir.Function(builder.module, ir.FunctionType(one.type, [one.type]), name)
        counts = builder.call(functions[name], [builder.and_(one, other)])
        return builder.fmul(weight, builder.uitofp(counts, weight.type))

    is_supported = (weights.dtype, first.dtype, second.dtype) == (types.float64, types.uint64, types.uint64)
    return _summation((weights, first, second), 8, product) if is_supported else None


dot: Any = intrinsic(_dot)
shared_weight: Any = intrinsic(_shared_weight)
