"""Factorising the effects' Hessian, where its graph shows that this is affordable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from slopes.compute.arrays import Floats
from slopes.moments.whiten import factor

_RIDGE = 1e-11
"""The Hessian is singular. This share of each level's weight lets it be factorised."""
_DENSE_LEVELS = 200
_MOST_PRODUCTS, _MOST_WORK = 5e8, 1e11
"""Multiplications, to form the matrix and to factorise it."""
_HUB = 10
"""A level with so many times the usual number of neighbours, such as a year, is eliminated last."""


def factorised(among: Any, links: Any, inverse: Floats) -> Callable[[Floats], Floats] | None:
    """What solves by among − linksᵀ diag(inverse) links. None if that would cost too much."""
    if (np.diff(links.indptr).astype(np.float64) ** 2).sum() > _MOST_PRODUCTS:
        return None
    weights = among.diagonal()
    ridge = np.where(weights > 0, _RIDGE * weights, 1.0)
    hessian = among - links.T.tocsr() @ (diags_array(inverse) @ links) + diags_array(ridge)
    if len(ridge) <= _DENSE_LEVELS:
        root = factor(hessian.toarray()).root
        return lambda gradient: root @ (root.T @ gradient)
    if _envelope_work(hessian) > _MOST_WORK:
        return None
    from scipy.sparse.linalg import splu

    return splu(hessian.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve


def _envelope_work(hessian: Any) -> float:
    """That of a banded factorisation, which the minimum-degree order seldom exceeds."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    neighbours = np.diff(hessian.indptr)
    ordinary = np.flatnonzero(neighbours <= _HUB * neighbours.mean())
    graph = hessian[ordinary][:, ordinary]
    places = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
    widths = places - np.minimum.reduceat(places[graph.indices], graph.indptr[:-1])
    hubs = float(len(neighbours) - len(ordinary))
    return float(((widths + hubs) ** 2).sum() + hubs**3)
