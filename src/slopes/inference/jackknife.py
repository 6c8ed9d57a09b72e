"""The jackknife over clusters, which is to clusters what HC3 is to rows.

V = Σ (b₍g₎ − b)(b₍g₎ − b)ᵀ, where b₍g₎ is the fit without cluster g. Along a direction c it is a
quadratic form εᵀ B ε in the noise. If that is independent and alike, V is too large by tr B / cᵀc,
and has (tr B)² / tr B² degrees of freedom. In the terms of `cluster_leverage`,

    tr B = Σ cᵀ N c,    tr B² = Σ (cᵀ N c)² + Σ (cᵀ N N′ c)²

where the last sum is over ordered pairs of different clusters. The method is Bruce Hansen's.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from slopes.compute.arrays import Floats
from slopes.inference.cluster_leverage import LOST, ClusterLeverages, leverages_of, odds_of
from slopes.inference.clustered import ByCluster, ClusterSums
from slopes.inference.covariance import inverse_root, is_lost
from slopes.inference.independent import NORMAL_KURTOSIS
from slopes.inference.sandwich import Bread, Errors, Sandwich, usable
from slopes.inference.whitened import WhitenedFit
from slopes.moments.keyed import KeyedSums, compact, summing
from slopes.rows.block import Block
from slopes.rows.keys import Clusters
from slopes.rows.source import SLICE_CELLS

_MANY_CLUSTERS = 300
_LIGHT = 0.01
"""Among many clusters, one with less leverage than this needs no matrix: its N is all but M."""
_MOST_WORK = 1e9
"""About so many multiplications are spent on the clusters' matrices, and as many on their pairs."""
_MOST_SHARE = 0.4995
"""Without its whole matrix, a cluster that holds half of a coefficient may hold it all."""


@dataclass(frozen=True)
class Jackknife(ByCluster):
    directions: Floats | None = None

    kind: ClassVar[str] = "jackknife"

    def along(self, directions: Floats, fit: WhitenedFit) -> Errors:
        return replace(self, directions=directions)

    def covariance(self, total: tuple[KeyedSums, ...], bread: Bread) -> Sandwich:
        assert self.directions is not None
        sums = [ClusterSums.of(parts) for parts in total]
        sandwich, *second = (
            _one_way(way, own, bread, self.directions)
            for way, own in zip(self.clusters, sums, strict=False)
        )
        if second:
            sandwich = _two_ways(sandwich, second[0], _light_scores(sums[2], bread.fit.root))
        if bread.informative < 1 and sandwich.own_freedom is not None:
            # No more than the same rows would have if they were independent.
            own = sandwich.own_freedom.clip(max=bread.count / NORMAL_KURTOSIS * bread.informative)
            sandwich = replace(sandwich, own_freedom=usable(own))
        small_sample = bread.count / (bread.count - bread.crossing)
        return replace(sandwich, whitened=bread.around(sandwich.whitened, small_sample))


def _one_way(way: Clusters, sums: ClusterSums, bread: Bread, directions: Floats) -> Sandwich:
    assert bread.rows is not None
    fit, moves = bread.fit, _light_scores(sums, bread.fit.root)
    heavy = (sums.leverages > _LIGHT) | (way.count < _MANY_CLUSTERS)
    columns = np.count_nonzero(sums.scores[heavy], axis=1).astype(np.float64)
    bias = lost = None
    if (columns**3).sum() > _MOST_WORK:
        freedom = _freedom_by_shares(way, bread, directions)
    elif not heavy.any():
        freedom = np.full(len(directions), _evenly_many(sums.leverages) - 1)
    else:
        parts, root = leverages_of(bread.rows, way, np.flatnonzero(heavy), fit.anchor, fit.root)
        for part in parts:
            moves[part.clusters] = _moves(part, sums.scores[part.clusters] @ fit.root, root)
        width, light = len(root), np.zeros(2 * root.shape[1:])
        if not heavy.all():
            held = sum(part.summed(part.shares, width) for part in parts)
            light = np.eye(len(light)) - root.T @ held @ root
        bias = (
            light + root.T @ sum(part.summed(odds_of(part.shares), width) for part in parts) @ root
        )
        lost = np.vstack([part.lost(width) for part in parts]) @ root
        freedom, known = np.full(len(directions), np.nan), ~is_lost(directions, lost)
        of_light = np.vecdot(directions[known] @ light, directions[known])
        many = _evenly_many(sums.leverages[~heavy])
        freedom[known] = _freedom(parts, root, directions[known], of_light, many)
        if bread.crossing:
            freedom[np.isnan(_freedom_by_shares(way, bread, directions))] = np.nan
    return Sandwich(
        moves.T @ moves,
        way.count - 1,
        freedom.clip(1, way.count - 1),
        bias,
        lost if lost is not None and len(lost) else None,
        way.count,
        float(sums.leverages.max()),
    )


def _light_scores(sums: ClusterSums, root: Floats) -> Floats:
    """Each cluster's whitened scores, raised by as much as the fit has shrunk them on average."""
    share = sums.leverages / np.minimum(sums.counts, root.shape[1])
    return sums.scores @ root / np.sqrt(np.maximum(1 - share, LOST))[:, None]


def _evenly_many(shares: Floats) -> float:
    """How many equal shares would be as spread out as these."""
    return float(shares.sum() ** 2 / (shares @ shares)) if shares.any() else 1.0


def _moves(part: ClusterLeverages, scores: Floats, root: Floats) -> Floats:
    """(I + N) s for each cluster, with no part along the directions that it loses."""
    own = np.take_along_axis(scores @ root.T, part.columns, axis=1)
    factors = np.where(part.shares < 1 - LOST, odds_of(part.shares), -1)
    return scores + part.spread(factors * np.vecmat(own, part.axes), len(root)) @ root


def _freedom(
    parts: list[ClusterLeverages], root: Floats, directions: Floats, light: Floats, many: float
) -> Floats:
    """Of each direction. `light` is the part of its tr B that `many` light clusters share."""
    (width, size), count = root.shape, sum(len(part.clusters) for part in parts)
    with_pairs = len(directions) * count * width * (size + min(count, size)) <= _MOST_WORK
    step, found = max(8 * SLICE_CELLS // (count * width), 1), [np.empty(0)]
    for start in range(0, len(directions), step):
        chunk = slice(start, start + step)
        vectors, own, pulls = root @ directions[chunk].T, [], []
        for part in parts:
            along = part.coordinates(vectors)
            pulled = along * odds_of(part.shares)[..., None]
            own.append((along * pulled).sum(axis=1))
            if with_pairs:
                pulls.append(part.spread(np.moveaxis(pulled, -1, 0), width) @ root)
        diagonal = np.concatenate(own)
        trace = diagonal.sum(axis=0) + light[chunk]
        squares = (diagonal**2).sum(axis=0) + light[chunk] ** 2 / many
        if with_pairs:
            squares += _off_diagonal_squares(np.concatenate(pulls, axis=1))
        # Pairs cost about one degree of freedom, as a mean does.
        found.append(trace**2 / np.maximum(squares, 1e-300) - (0 if with_pairs else 1))
    return np.concatenate(found)


def _off_diagonal_squares(pulls: Floats) -> Floats:
    """Σ (p · p′)² over the ordered pairs of different rows, of each matrix in a stack."""
    gram = pulls @ pulls.mT if pulls.shape[1] < pulls.shape[2] else pulls.mT @ pulls
    return np.maximum((gram**2).sum(axis=(1, 2)) - (np.vecdot(pulls, pulls) ** 2).sum(axis=1), 0)


def _freedom_by_shares(way: Clusters, bread: Bread, directions: Floats) -> Floats:
    """Where the clusters' matrices would take too long: from the share cᵀ M c that each holds."""
    assert bread.rows is not None
    loadings = bread.fit.root @ directions.T
    shares = bread.rows.reduce(partial(_shares, way, bread.fit, loadings)).total()[1]
    shares /= np.maximum(shares.sum(axis=0), 1e-300)
    freedom = 1 / np.maximum((shares**2).sum(axis=0), 1e-300) - 1
    return np.where(shares.max(axis=0) > _MOST_SHARE, np.nan, freedom)


def _shares(way: Clusters, fit: WhitenedFit, loadings: Floats, block: Block) -> KeyedSums:
    keys, places = compact(block.keys[way.key], way.count)
    members = summing(places, len(keys))
    sums = np.hstack([members @ squares for squares in fit.squares_along(block, loadings)])
    return KeyedSums(((keys, sums),))


def _two_ways(first: Sandwich, second: Sandwich, cell_scores: Floats) -> Sandwich:
    """What the cells show, and what each way adds to that. So it is never less than either way."""
    assert first.own_freedom is not None and second.own_freedom is not None
    lost, kept = None, np.eye(len(first.whitened))
    if each := [way.lost for way in (first, second) if way.lost is not None]:
        _, lengths, axes = np.linalg.svd(np.vstack(each))
        lost, kept = np.split(axes, [np.count_nonzero(lengths > 1e-6)])
    cells = kept @ (cell_scores.T @ cell_scores) @ kept.T
    whitened = cells.copy()
    for way in first, second:
        unbiased = kept if way.bias is None else inverse_root(kept @ way.bias @ kept.T) @ kept
        added, axes = np.linalg.eigh(unbiased @ way.whitened @ unbiased.T - cells)
        whitened += (axes * added.clip(0)) @ axes.T
    fewest = min(first.freedom, second.freedom)
    return replace(
        first,
        whitened=kept.T @ whitened @ kept,
        freedom=fewest,
        own_freedom=np.minimum(first.own_freedom, second.own_freedom),
        bias=None,
        lost=lost,
        clusters=fewest + 1,
    )
