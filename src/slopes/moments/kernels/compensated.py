"""The compensated pass, compiled. A fused multiply-add gives a product's error in one step."""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.compute.jit import compiled
from slopes.moments import twofold
from slopes.moments.kernels.dense import PITCH, ROWS, Strided, load, new_buffer, strided
from slopes.moments.kernels.intrinsics import fma

two_sum = numba.njit(twofold.two_sum)


def products(
    X: NDArray[Any], anchor: Floats, y: Floats, weights: Floats, w: Floats, w_low: Floats
) -> tuple[float, Floats, Floats]:
    """Σ weight r², and the two parts of Σ weight r (1, x − anchor)."""
    buffer = new_buffer(len(w))
    buffer[:PITCH] = 1
    return _products(strided(X), np.array(anchor), np.array(y), weights, w, w_low, buffer)


@compiled()
def _add_product(high: float, low: float, a: float, b: float, b_low: float) -> tuple[float, float]:
    """(high + low) + a (b + b_low)"""
    product = a * b
    total, error = two_sum(high, product)
    return total, low + (error + fma(a, b_low, fma(a, b, -product)))


@compiled()
def _products(
    X: Strided, anchor: Floats, y: Floats, weights: Floats, w: Floats, w_low: Floats, buffer: Floats
) -> tuple[float, Floats, Floats]:
    # Each row of the buffer has running sums of its own, so that the loops are vectorised.
    highs, lows, squares = np.zeros((len(w), ROWS)), np.zeros((len(w), ROWS)), np.zeros(ROWS)
    for start in range(0, len(y), ROWS):
        high, weight = y[start : start + ROWS], weights[start:]
        low = np.zeros(len(high))
        load(X, start, len(high), anchor, buffer[PITCH:], PITCH)
        for j in range(len(w)):
            x, slope, slope_low = buffer[j * PITCH :], -w[j], -w_low[j]
            for r in range(len(high)):
                high[r], low[r] = _add_product(high[r], low[r], x[r], slope, slope_low)
        for r in range(len(high)):
            residual, error = two_sum(high[r], low[r])
            high[r], low[r] = residual * weight[r], error * weight[r]
            squares[r] += high[r] * residual
        for j in range(len(w)):
            x, sums, errors = buffer[j * PITCH :], highs[j], lows[j]
            for r in range(len(high)):
                sums[r], errors[r] = _add_product(sums[r], errors[r], x[r], high[r], low[r])
    total, rest = np.zeros(len(w)), np.zeros(len(w))
    for j in range(len(w)):
        for r in range(ROWS):
            total[j], rest[j] = _add_product(total[j], rest[j], 1.0, highs[j, r], lows[j, r])
    return squares.sum(), total, rest
