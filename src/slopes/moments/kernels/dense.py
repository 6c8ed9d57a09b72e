"""The compiled moments pass: copy a few rows into cache by column, and multiply them in tiles."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.compute.jit import compiled
from slopes.moments.kernels.intrinsics import (
    LANES,
    TILE_COLUMNS,
    TILE_ROWS,
    prefetch,
    tile,
    transpose,
)

ROWS = 256
PITCH = ROWS + 8
"""A column of the buffer is padded, so that neighbouring columns fall in different cache sets."""
_BLAS_WIDTH, _BLAS_ROWS = 160, 1024
"""From so many columns, BLAS multiplies faster than the tiles do, given at least so many rows."""
_ROUGH_WIDTH = 40
"""And from so many, if it may do so in float32."""
_LINE = 8
"""So many rows of a column fill a cache line."""
PANEL = 96
"""So many columns of the buffer fit in the second-level cache."""

Strided: TypeAlias = tuple[NDArray[Any], int, int, int]
"""A matrix as its memory, its row step, its column step and its width."""


def products(
    X: NDArray[Any], Y: NDArray[Any], weights: Floats | None, origin: Floats, rough: bool = False
) -> Floats:
    """Σ weight u uᵀ for u = (row − origin, 1), where a row is that of X and then of Y.

    If they may be `rough`, wide rows are multiplied in float32, once they are centred.
    """
    size, origin = len(origin) + 1, np.append(origin, 0.0)
    inputs = strided(X), strided(Y), _UNWEIGHTED if weights is None else strided(weights[:, None])
    if size >= (_ROUGH_WIDTH if rough else _BLAS_WIDTH):
        return _by_blas(inputs, len(X), origin, np.float32 if rough else np.float64)
    padded = size + TILE_ROWS - 1  # The last tiles reach past the columns.
    sums = np.zeros((padded, padded))
    _accumulate(*inputs, len(X), origin, new_buffer(padded), sums)
    return sums[:size, :size]


def _by_blas(inputs: tuple[Strided, ...], rows: int, origin: Floats, dtype: Any) -> Floats:
    step, sums = min(max(4 * len(origin), _BLAS_ROWS), rows), np.zeros((len(origin), len(origin)))
    pitch = step + _LINE
    buffer = np.empty(len(origin) * pitch, dtype)
    for start in range(0, rows, step):
        count = min(step, rows - start)
        _fill(*inputs, start, count, origin, buffer, pitch)
        U = buffer.reshape(-1, pitch)[:, :count]
        sums += U @ U.T
    return sums


def new_buffer(columns: int) -> Floats:
    """Zeros that start on a cache line."""
    memory = np.zeros(columns * PITCH + 8)
    return memory[-memory.ctypes.data // 8 % 8 :][: columns * PITCH]


def strided(matrix: NDArray[Any]) -> Strided:
    """One type for every memory layout, so that one compilation serves them all."""
    (rows, width), size = matrix.shape, matrix.itemsize
    down, across = matrix.strides[0] // size, matrix.strides[1] // size
    span = (rows - 1) * down + (width - 1) * across + 1 if width else 0
    return as_strided(matrix, (span,), (size,), writeable=False), down, across, width


_UNWEIGHTED = strided(np.empty((1, 0)))


@compiled()
def load(
    matrix: Strided, start: int, count: int, origin: Floats, buffer: Floats, pitch: int
) -> None:
    """Copy `count` rows from `start`, less the origin, into the buffer's first columns."""
    memory, down, across, width = matrix
    done = 0
    if across == 1 and width >= LANES:
        done = count - count % _LINE
        for first in range(0, done, _LINE):
            for group in range(0, width, LANES):
                j = min(group, width - LANES)  # The last group overlaps the one before.
                for r in range(first, first + _LINE, LANES):
                    source, target = (start + r) * down + j, j * pitch + r
                    transpose(memory, source, down, buffer, target, pitch, origin, j)
    for j in range(width if done < count else 0):
        values, column = memory[(start + done) * down + j * across :], buffer[j * pitch + done :]
        offset = origin[j]
        if down == 1:  # The same loop, but the compiler can load whole vectors.
            for r in range(count - done):
                column[r] = values[r] - offset
        else:
            for r in range(count - done):
                column[r] = values[np.uint64(r * down)] - offset


@compiled()
def _fill(
    X: Strided,
    Y: Strided,
    W: Strided,
    start: int,
    count: int,
    origin: Floats,
    buffer: Floats,
    pitch: int,
) -> None:
    """With the rows u, each times the square root of its weight."""
    width, ones = X[3], len(origin) - 1
    load(X, start, count, origin, buffer, pitch)
    load(Y, start, count, origin[width:], buffer[width * pitch :], pitch)
    root = buffer[ones * pitch :]
    root[:count] = 1.0
    if W[3]:
        load(W, start, count, origin[ones:], root, pitch)
        for r in range(count):
            root[r] = np.sqrt(root[r])
        for j in range(ones):
            values = buffer[j * pitch :]
            for r in range(count):
                values[r] *= root[r]


@compiled()
def _fetch(matrix: Strided, start: int, first: int, last: int) -> None:
    """Ask for some of the cache lines that hold the rows from `start`."""
    memory, down, across, _ = matrix
    line = 64 // memory.itemsize
    if across == 1:
        for k in range(first, last):
            prefetch(memory, start * down + k * line)
    elif down == 1:
        for k in range(first, last):
            prefetch(memory, start + k * line // ROWS * across + k * line % ROWS)


@compiled()
def _accumulate(
    X: Strided, Y: Strided, W: Strided, rows: int, origin: Floats, buffer: Floats, sums: Floats
) -> None:
    width, size = X[3], len(origin)
    tiles = size * (size + TILE_ROWS) // (2 * TILE_ROWS * TILE_COLUMNS) + 1
    # Each tile asks for its share of the next rows, so that reading overlaps with multiplying.
    share = (ROWS * width * X[0].itemsize // 64 // tiles + 1) * (LANES <= width <= PANEL)
    for start in range(0, rows, ROWS):
        count, asked = min(ROWS, rows - start), 0
        if count < ROWS:
            buffer[:] = 0.0
        _fill(X, Y, W, start, count, origin, buffer, PITCH)
        for panel in range(0, size, PANEL):
            end = min(panel + PANEL, size)
            for i in range(0, end, TILE_ROWS):
                first = max(i, panel)
                if end < size:  # No tile may reach into the next panel.
                    first -= first % TILE_COLUMNS
                for j in range(first, end, TILE_COLUMNS):
                    _fetch(X, start + ROWS, asked, asked + share)
                    own = tile(buffer, i * PITCH, j * PITCH, PITCH, ROWS)
                    for k in range(TILE_ROWS * TILE_COLUMNS):
                        row, column = i + k // TILE_COLUMNS, j + k % TILE_COLUMNS
                        sums[np.uint64(row), np.uint64(column)] += own[k]
                    asked += share
    for i in range(size):
        for j in range(i):
            sums[i, j] = sums[j, i]
