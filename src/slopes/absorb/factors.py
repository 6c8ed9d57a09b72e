"""Factorising the effects' Hessian, where its graph shows that this is affordable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from slopes.compute.arrays import Floats, Indices
from slopes.moments.whiten import factor

_RIDGE = 1e-9
"""The Hessian is singular. This share of each level's weight lets it be factorised."""
DENSE_LEVELS = 200
_MOST_PRODUCTS, _MOST_WORK = 5e8, 1e11
"""Multiplications, to form the matrix and to factorise it."""
_LITTLE_WORK = 1e8
"""Finding a better order would take longer."""
_HUB = 10
"""A level with so many times the usual number of neighbours, such as a year, is eliminated last."""


def factorised(among: Any, links: Any, inverse: Floats) -> Callable[[Floats], Floats] | None:
    """What solves by among − linksᵀ diag(inverse) links. None if that would cost too much."""
    if (np.diff(links.indptr).astype(np.float64) ** 2).sum() > _MOST_PRODUCTS:
        return None
    weights = among.diagonal()
    ridge = np.where(weights > 0, _RIDGE * weights, 1.0)
    hessian = among - links.T.tocsr() @ (diags_array(inverse) @ links) + diags_array(ridge)
    if len(ridge) <= DENSE_LEVELS:
        root = factor(hessian.toarray()).root
        return lambda gradient: root @ (root.T @ gradient)
    order, work = _banded(hessian)
    if work > _MOST_WORK:
        return None
    from scipy.sparse.linalg import splu

    reordering = "NATURAL" if work < _LITTLE_WORK else "MMD_AT_PLUS_A"
    solve = splu(
        hessian[order][:, order].tocsc(), reordering, 0, options={"SymmetricMode": True}
    ).solve
    places = np.argsort(order)
    return lambda gradient: solve(gradient[order])[places]


def _banded(hessian: Any) -> tuple[Indices, float]:
    """An order, and the work of factorising in it. The minimum-degree order seldom takes more."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    neighbours = np.diff(hessian.indptr)
    is_hub = neighbours > _HUB * neighbours.mean()
    ordinary, hubs = np.flatnonzero(~is_hub), np.flatnonzero(is_hub)
    graph = hessian[ordinary][:, ordinary]
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    places = np.argsort(order)
    widths = places - np.minimum.reduceat(places[graph.indices], graph.indptr[:-1])
    work = ((widths + float(len(hubs))) ** 2).sum() + len(hubs) ** 3
    return np.append(ordinary[order], hubs), float(work)
