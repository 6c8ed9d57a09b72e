"""The compensated pass, compiled. A fused multiply-add gives a product's error in one step."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import float64
from numba.extending import intrinsic

from slopes.arrays import Floats
from slopes.jit import compiled
from slopes.moments import compensated

LANES = 256
"""Rows handled together. Each has its own running sums, so that the loops are vectorised."""

two_sum = compiled()(compensated.two_sum)


@intrinsic
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c with a single rounding."""
    signature = float64(float64, float64, float64)
    return signature, lambda context, builder, signature, arguments: builder.fma(*arguments)


@compiled()
def _add_product(high: float, low: float, a: float, b: float, b_low: float) -> tuple[float, float]:
    """(high + low) + a (b + b_low)"""
    product = a * b
    total, error = two_sum(high, product)
    return total, low + (error + _fma(a, b, -product) + a * b_low)


@compiled()
def products(
    columns: Floats, y: Floats, weights: Floats, w: Floats, w_low: Floats
) -> tuple[float, Floats, Floats]:
    """Σ weight r², and the two parts of Σ weight r (1, x). `y` is overwritten."""
    ones, squares = np.ones(LANES), 0.0
    highs, lows = np.zeros((len(w), LANES)), np.zeros((len(w), LANES))
    for start in range(0, len(y), LANES):
        high = y[start : start + LANES]
        low = np.zeros(len(high))
        for j in range(len(w)):
            x, slope, slope_low = columns[j - 1, start:] if j else ones, -w[j], -w_low[j]
            for r in range(len(high)):
                high[r], low[r] = _add_product(high[r], low[r], x[r], slope, slope_low)
        for r in range(len(high)):
            residual, error = two_sum(high[r], low[r])
            high[r], low[r] = residual * weights[start + r], error * weights[start + r]
            squares += high[r] * residual
        for j in range(len(w)):
            x, sums, errors = columns[j - 1, start:] if j else ones, highs[j], lows[j]
            for r in range(len(high)):
                sums[r], errors[r] = _add_product(sums[r], errors[r], x[r], high[r], low[r])
    total, remainder = np.zeros(len(w)), np.zeros(len(w))
    for j in range(len(w)):
        for r in range(LANES):
            total[j], remainder[j] = _add_product(
                total[j], remainder[j], 1.0, highs[j, r], lows[j, r]
            )
    return squares, total, remainder
