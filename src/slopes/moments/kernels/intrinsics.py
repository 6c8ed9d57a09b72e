"""Operations that the kernels need and Numba lacks. LLVM fits them to any CPU."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir
from numba import float64, intp, void
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8 if binding.get_host_cpu_features().get("avx512f") else 4
"""The numbers in a vector register. The results are the same, but for rounding, with either."""
TILE_ROWS, TILE_COLUMNS = 4, 3
"""The sums of a tile and four operands just fill the 16 registers that AVX2 has."""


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
def add_multiple(typing: Any, target: Any, first: Any, factor: Any, source: Any, start: Any) -> Any:
    """target[first + j] += factor × source[start + j], for j < LANES."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), LANES)
        sums, terms = (
            builder.bitcast(_address(context, builder, kind, *place), doubles.as_pointer())
            for kind, place in ((target, arguments[:2]), (source, arguments[3:]))
        )
        factors = doubles(ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[2], cgutils.int32_t(lane))
        product = builder.fmul(factors, builder.load(terms, align=8), flags=["contract"])
        total = builder.fadd(builder.load(sums, align=8), product, flags=["contract"])
        builder.store(total, sums, align=8)

    return void(target, intp, float64, source, intp), generate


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
    at: Any,
) -> Any:
    """target[first + j across + r] = source[start + r down + j] − shift[at + j], r, j < LANES."""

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
        origin = vector(shift, (*arguments[6:], cgutils.intp_t(0)), 0)
        widen = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}[name[0]]
        rows = [builder.load(vector(source, arguments[:3], r), align=1) for r in range(LANES)]
        origin = builder.load(origin, align=1)
        rows = [builder.fsub(widen(row, doubles), origin) for row in rows]
        # Swap the off-diagonal blocks of each size in turn.
        for span in (size for size in (1, 2, 4) if size < LANES):
            for r in (r for r in range(LANES) if not r & span):
                low = [k - span + LANES if k & span else k for k in range(LANES)]
                masks = (
                    ir.VectorType(cgutils.int32_t, LANES)([k + s for k in low]) for s in (0, span)
                )
                rows[r], rows[r + span] = [
                    builder.shuffle_vector(rows[r], rows[r + span], m) for m in masks
                ]
        for j, column in enumerate(rows):
            narrowed = builder.fptrunc(
                column, ir.VectorType(context.get_data_type(target.dtype), LANES)
            )
            builder.store(narrowed, vector(target, arguments[3:6], j), align=1)

    return void(source, intp, intp, target, intp, intp, shift, intp), generate


@intrinsic
def tile(typing: Any, buffer: Any, first: Any, second: Any, pitch: Any, count: Any) -> Any:
    """The products of TILE_ROWS columns from `first` with TILE_COLUMNS from `second`, row by row.

    Columns are `pitch` apart, and `count` long, which is a multiple of LANES. Left to vectorise
    such a loop itself, LLVM keeps more sums than there are registers, and is four times as slow.
    """
    products = typing.resolve_value_type((0.0,) * (TILE_ROWS * TILE_COLUMNS))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first, second, pitch, count = arguments
        doubles, contract = ir.VectorType(ir.DoubleType(), LANES), ["contract"]

        def columns(start: Any, number: int, row: Any) -> Iterator[Any]:
            for k in range(number):
                index = builder.add(builder.add(start, builder.mul(pitch, pitch.type(k))), row)
                address = _address(context, builder, buffer, array, index)
                yield builder.load(builder.bitcast(address, doubles.as_pointer()), align=8)

        sums = [cgutils.alloca_once_value(builder, doubles([0.0] * LANES)) for _ in products]
        with cgutils.for_range_slice(builder, count.type(0), count, count.type(LANES)) as (row, _):
            right = list(columns(second, TILE_COLUMNS, row))
            pairs = ((a, b) for a in columns(first, TILE_ROWS, row) for b in right)
            for total, (a, b) in zip(sums, pairs, strict=True):
                product = builder.fmul(a, b, flags=contract)
                builder.store(builder.fadd(builder.load(total), product, flags=contract), total)
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), doubles])
        name = f"llvm.vector.reduce.fadd.v{LANES}f64"
        across = cgutils.get_or_insert_function(builder.module, kind, name)
        totals = [
            builder.call(across, [ir.DoubleType()(-0.0), builder.load(own)], fastmath=["reassoc"])
            for own in sums
        ]
        return context.make_tuple(builder, products, totals)

    return products(buffer, intp, intp, intp, intp), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])
