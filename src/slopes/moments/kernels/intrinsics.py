"""Three operations that the kernels need and Numba lacks. LLVM fits them to any CPU."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import float64, intp, void
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c with a single rounding."""
    signature = float64(float64, float64, float64)
    return signature, lambda context, builder, signature, arguments: builder.fma(*arguments)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing array[index] into the second-level cache. Past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])

    return void(array, intp), generate


@intrinsic
def transpose(
    typing: Any,
    source: Any,
    start: Any,
    down: Any,
    target: Any,
    first: Any,
    across: Any,
    shift: Any,
) -> Any:
    """target[first + j across + r] = source[start + r down + j] − shift[j], for r, j < LANES."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def vector(kind: Any, place: Any, k: int) -> Any:
            """A pointer to the k-th vector from a place: an array, a start and a step."""
            array, start, step = place
            index = builder.add(start, builder.mul(step, step.type(k)))
            lanes = ir.VectorType(context.get_data_type(kind.dtype), LANES)
            return builder.bitcast(
                _address(context, builder, kind, array, index), lanes.as_pointer()
            )

        doubles = ir.VectorType(ir.DoubleType(), LANES)
        name = source.dtype.name
        origin = vector(shift, (arguments[6], *[cgutils.intp_t(0)] * 2), 0)
        widen = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}[name[0]]
        rows = [builder.load(vector(source, arguments[:3], r), align=1) for r in range(LANES)]
        origin = builder.load(origin, align=1)
        rows = [builder.fsub(widen(row, doubles), origin) for row in rows]
        for span in 1, 2, 4:  # Swap the off-diagonal blocks of each size in turn.
            for r in (r for r in range(LANES) if not r & span):
                low = [k - span + LANES if k & span else k for k in range(LANES)]
                masks = (
                    ir.VectorType(cgutils.int32_t, LANES)([k + s for k in low]) for s in (0, span)
                )
                rows[r], rows[r + span] = [
                    builder.shuffle_vector(rows[r], rows[r + span], m) for m in masks
                ]
        for j, column in enumerate(rows):
            builder.store(column, vector(target, arguments[3:6], j), align=1)

    return void(source, intp, intp, target, intp, intp, shift), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])
