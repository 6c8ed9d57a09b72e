"""The functions that a family's terms are written in, for an array of any library.

`kernels/elementary.py` gives each for one number, so that the same terms can be compiled.
"""

from __future__ import annotations

from slopes.compute.arrays import Array, namespace


def exp(x: Array) -> Array:
    return namespace(x).exp(x)


def log1p_of_share(x: Array) -> Array:
    """log(1 + x), for x from 0 to 1."""
    return namespace(x).log1p(x)


def sign(x: Array) -> Array:
    """1 or −1, even of a zero."""
    return namespace(x).copysign(1.0, x)
