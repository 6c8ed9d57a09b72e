"""The compiled moments pass: copy a few rows into cache by column, and multiply them in tiles."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.compute.jit import compiled
from slopes.moments.kernels.intrinsics import LANES, prefetch, transpose

ROWS = 384
PITCH = ROWS + 8
"""A column of the buffer is padded, so that neighbouring columns fall in different cache sets."""
TILE = 4
PANEL = 128
"""So many columns of the buffer fit in the second-level cache."""

Strided: TypeAlias = tuple[NDArray[Any], int, int, int]
"""A matrix as its memory, its row step, its column step and its width."""


def products(X: NDArray[Any], Y: NDArray[Any], weights: Floats | None, origin: Floats) -> Floats:
    """Σ weight u uᵀ for u = (row − origin, 1), where a row is that of X and then of Y."""
    size = len(origin) + 1
    padded = -(-size // TILE) * TILE
    buffer, sums = new_buffer(padded), np.zeros((padded, padded))
    W = _UNWEIGHTED if weights is None else strided(weights[:, None])
    _accumulate(strided(X), strided(Y), W, len(X), np.append(origin, 0.0), buffer, sums)
    return sums[:size, :size]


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


@compiled("reassoc", "contract")
def _tile(buffer: Floats, i: int, j: int, sums: Floats) -> None:
    """Add the products of four columns from i with four from j. The 16 sums stay in registers."""
    a, b = buffer[i * PITCH :], buffer[j * PITCH :]
    s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = 0.0
    s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = 0.0
    for r in range(ROWS):
        a0, a1, a2, a3 = a[r], a[r + PITCH], a[r + 2 * PITCH], a[r + 3 * PITCH]
        b0, b1, b2, b3 = b[r], b[r + PITCH], b[r + 2 * PITCH], b[r + 3 * PITCH]
        s00, s01, s02, s03 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2, s03 + a0 * b3
        s10, s11, s12, s13 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2, s13 + a1 * b3
        s20, s21, s22, s23 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2, s23 + a2 * b3
        s30, s31, s32, s33 = s30 + a3 * b0, s31 + a3 * b1, s32 + a3 * b2, s33 + a3 * b3
    tile = (s00, s01, s02, s03), (s10, s11, s12, s13), (s20, s21, s22, s23), (s30, s31, s32, s33)
    for row in range(TILE):
        for column in range(TILE):
            sums[i + row, j + column] += tile[row][column]


@compiled()
def load(matrix: Strided, start: int, count: int, origin: Floats, buffer: Floats) -> None:
    """Copy `count` rows from `start`, less the origin, into the buffer's first columns."""
    memory, down, across, width = matrix
    done = 0
    if across == 1 and width >= LANES:
        done = count - count % LANES
        for group in range(0, width, LANES):
            j = min(group, width - LANES)  # The last group overlaps the one before.
            shift = origin[j:]
            for r in range(0, done, LANES):
                transpose(memory, (start + r) * down + j, down, buffer, j * PITCH + r, PITCH, shift)
    for j in range(width if done < count else 0):
        source, column = memory[(start + done) * down + j * across :], buffer[j * PITCH + done :]
        offset = origin[j]
        if down == 1:  # The same loop, but the compiler can load whole vectors.
            for r in range(count - done):
                column[r] = source[r] - offset
        else:
            for r in range(count - done):
                column[r] = source[np.uint64(r * down)] - offset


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
    width, ones, size = X[3], len(origin) - 1, len(sums)
    tiles = size // TILE * (size // TILE + 1) // 2
    # Each tile asks for its share of the next rows, so that reading overlaps with multiplying.
    share = (ROWS * width * X[0].itemsize // 64 // tiles + 1) * (LANES <= width <= PANEL)
    for start in range(0, rows, ROWS):
        count, asked = min(ROWS, rows - start), 0
        if count < ROWS:
            buffer[:] = 0.0
        load(X, start, count, origin, buffer)
        load(Y, start, count, origin[width:], buffer[width * PITCH :])
        root = buffer[ones * PITCH :]
        root[:count] = 1.0
        if W[3]:  # Each row is multiplied by the square root of its weight.
            load(W, start, count, origin[ones:], root)
            for r in range(count):
                root[r] = np.sqrt(root[r])
            for j in range(ones):
                column = buffer[j * PITCH :]
                for r in range(count):
                    column[r] *= root[r]
        for panel in range(0, size, PANEL):
            end = min(panel + PANEL, size)
            for i in range(0, end, TILE):
                for j in range(max(i, panel), end, TILE):
                    _fetch(X, start + ROWS, asked, asked + share)
                    _tile(buffer, i, j, sums)
                    asked += share
    for i in range(size):
        for j in range(i):
            sums[i, j] = sums[j, i]
