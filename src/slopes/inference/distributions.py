"""The few probabilities that inference needs."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Array, Floats

_INVERSES = np.linspace(0, 1, 4096)
"""A quantile's log is nearly straight in 1 / the degrees of freedom."""


def t_quantile(freedom: Array, probability: Array) -> Array:
    from scipy.special import stdtrit

    return stdtrit(freedom, probability)


def t_quantiles(freedoms: Floats, probability: float) -> Floats:
    """For many degrees of freedom. Each is slow, so thousands are interpolated, to 8 digits."""
    if len(freedoms) <= len(_INVERSES) or freedoms[0] == np.inf:
        return t_quantile(freedoms, probability)
    inverses = 1 / freedoms
    grid = np.nanmin(inverses, initial=1) + _INVERSES * np.nanmax(inverses, initial=0)
    return np.exp(np.interp(inverses, grid, np.log(t_quantile(1 / grid, probability))))


def t_pvalue(freedom: Array, t: Array) -> Array:
    """The chance of a t statistic at least this far from zero, on either side."""
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -np.abs(t))


def f_pvalue(terms: int, freedom: float, f: float) -> float:
    from scipy.special import chdtrc, fdtrc

    return float(chdtrc(terms, terms * f) if freedom == np.inf else fdtrc(terms, freedom, f))
