"""Residuals and their products with the inputs, in about twice the precision of float64.

The rounding error of a sum or a product is itself a float, and can be computed exactly. Carrying
it along costs a few more operations, and needs no wider type from the platform.
"""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Array, Floats, beside, namespace, on_host, widened
from slopes.moments.gather import suits_kernel
from slopes.moments.twofold import Twofold, two_sum
from slopes.rows.block import Block
from slopes.rows.matrix import Dense


def _halves(a: Array) -> tuple[Array, Array]:
    """`a` as two floats of 26 bits each, whose products are exact (Veltkamp)."""
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _dot(halves: tuple[Array, Array], A: Array, b: Array) -> tuple[Array, Array]:
    """A b as a rounded part and a small remainder, given the halves of A."""
    xp = namespace(A)
    (A_high, A_low), (b_high, b_low) = halves, _halves(b)
    terms = A * b
    errors = ((A_high * b_high - terms) + A_high * b_low + A_low * b_high) + A_low * b_low
    # Adding and removing a larger number rounds the terms to a grid on which they sum exactly.
    larger = 4 * xp.sum(xp.abs(terms), axis=1, keepdims=True)
    on_grid = (terms + larger) - larger
    return xp.sum(on_grid, axis=1), xp.sum((terms - on_grid) + errors, axis=1)


def residual_products(block: Block, anchor: Floats, w: Twofold) -> tuple[float, Twofold]:
    """Σ weight r² and Σ weight r (1, x − anchor), where r = y − w · (1, x − anchor)."""
    X, y = block.X.values if isinstance(block.X, Dense) else block.X.minus(), widened(block.net_y)
    if suits_kernel(block, X):
        from slopes.moments.kernels.compensated import products

        squares, *sums = products(X, anchor, y, block.weighted(np.ones(len(y))), w.high, w.low)
        return squares, Twofold(*two_sum(*sums))

    xp = namespace(X)
    X = xp.concat([xp.ones_like(y)[:, None], Dense(X).minus(anchor)], axis=1)
    high, low = _halves(X)
    fitted, remainder = _dot((high, low), X, beside(w.high, X))
    residual, error = two_sum(y, -fitted)
    residual, error = two_sum(residual, error - remainder - X @ beside(w.low, X))
    pull = block.weighted(residual)
    total, remainder = _dot((high.T, low.T), X.T, pull)
    remainder = remainder + X.T @ block.weighted(error)
    return float(pull @ residual), Twofold(*two_sum(on_host(total), on_host(remainder)))
