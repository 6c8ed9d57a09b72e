"""The few probabilities that inference needs."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Array


def t_quantile(freedom: Array, probability: Array) -> Array:
    from scipy.special import stdtrit

    return stdtrit(freedom, probability)


def t_pvalue(freedom: Array, t: Array) -> Array:
    """The chance of a t statistic at least this far from zero, on either side."""
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -np.abs(t))


def f_pvalue(terms: int, freedom: float, f: float) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(terms, freedom, f))
