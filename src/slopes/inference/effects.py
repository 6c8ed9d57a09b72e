"""What fixed effects change in the inference on the rows that they leave."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopes.absorb.dummies import can_write_out, dummies_of, width_of
from slopes.absorb.within import Absorbed
from slopes.compute.arrays import Indices
from slopes.formula.tokens import backticked
from slopes.hessians.data import Data
from slopes.inference.calibrate import Trials
from slopes.inference.jackknife import Jackknife
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import ResidualPass
from slopes.inference.residuals import ALONE, Residuals, rows_with_inputs
from slopes.inference.sandwich import Bread, Errors, Sandwich
from slopes.inference.whitened import SingleFit
from slopes.losses.protocol import Family
from slopes.moments.keyed import compact
from slopes.objectives.deviance import working_block
from slopes.rows.block import Block, Rows, collect, hold
from slopes.rows.keys import LEVERAGE, Clusters, FixedEffect
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import SAMPLE_ROWS

_MOST_WORK = 2e8
"""Each cluster's matrix has every dummy in it. So many multiplications are spent on those."""


def sandwich_beside(absorbed: Absorbed, errors: Errors, meat: object, bread: Bread) -> Sandwich:
    """Effects within clusters cost nothing. The jackknife refits the others, if they are few."""
    if not errors.clusters:
        return errors.covariance(meat, bread)
    assert bread.rows is not None
    layout, graph = absorbed.layout, absorbed.explained.graph
    within = [_nested(bread.rows, layout.effects, way) for way in errors.clusters]
    in_every, in_any = set.intersection(*within), set.union(*within)

    def affords(without: int | None) -> bool:
        work = max(way.count for way in errors.clusters) * width_of(layout, without) ** 3
        return work <= _MOST_WORK and can_write_out(layout, bread.count, without)

    if isinstance(errors, Jackknife):
        crossing, without = absorbed.rank - graph.rank(in_every), min(in_every, default=None)
        if len(within) == 2 and affords(None):
            without = None  # Two ways are compared along every direction, so none is left out.
        if crossing > 0 and affords(without):
            return _with_dummies(absorbed, errors, bread, without)
        bread = replace(bread, crossing=max(crossing, 0))
    elif not absorbed.spelt_out:
        bread = replace(bread, nested=max(min(graph.rank(in_any), absorbed.rank) - 1, 0))
    return errors.covariance(meat, bread)


def _nested(rows: Rows, effects: tuple[FixedEffect, ...], way: Clusters) -> set[int]:
    """The numbers of the effects whose every level lies within one cluster."""
    found = {k for k, effect in enumerate(effects) if effect.name == backticked(way.name)}
    for k, effect in enumerate(effects):
        if k not in found and effect.count >= way.count:
            members = rows.cut(max(rows.grain, 4 * effect.count)).reduce(
                partial(_Members.of, effect, way)
            )
            found |= {k} if members.pairs is not None else set()
    return found


@dataclass(frozen=True)
class _Members:
    pairs: Indices | None
    """Each level that was met, above its cluster. None once a level has been met in two."""

    @classmethod
    def of(cls, effect: FixedEffect, way: Clusters, block: Block) -> _Members:
        return cls._distinct(effect.count, block.keys[effect.key], block.keys[way.key])

    @classmethod
    def _distinct(cls, count: int, levels: Indices, clusters: Indices) -> _Members:
        keys, places = compact(levels, count)
        owners = np.full(len(keys), -1)
        owners[places] = clusters
        agree = (owners.take(places) == clusters).all()
        return cls(np.array([keys, owners])[:, owners >= 0] if agree else None)

    def __add__(self, other: _Members) -> _Members:
        if self.pairs is None or other.pairs is None:
            return _Members(None)
        levels, clusters = np.hstack([self.pairs, other.pairs])
        return self._distinct(int(levels.max()) + 1, levels, clusters)


def _with_dummies(
    absorbed: Absorbed, errors: Jackknife, bread: Bread, without: int | None
) -> Sandwich:
    """The dummies are at right angles to the within inputs, so they need no more whitening."""
    assert bread.rows is not None and errors.directions is not None
    fit, block = bread.fit, collect(bread.rows)
    assert isinstance(fit, SingleFit)
    whitened = block.X.times(fit.root[1:, 1:], fit.anchor)
    columns = np.hstack([whitened, dummies_of(absorbed.layout, block, without)])
    size, zero = fit.root.shape[1], np.zeros(columns.shape[1])
    residual = block.net_y - whitened @ (whitened.T @ block.weighted(block.net_y))
    rows = hold(replace(block, X=Dense(columns), y=residual))
    wider = SingleFit(Line(zero, 0.0, zero), Basis(zero, np.diag(np.append(0, zero + 1))))
    errors = replace(
        errors, directions=np.pad(errors.directions, ((0, 0), (0, len(zero) + 1 - size)))
    )
    meat = rows.reduce(ResidualPass(wider, errors, keep=0)).meat
    found = errors.covariance(meat, replace(bread, fit=wider, rows=rows))
    return replace(
        found,
        whitened=found.whitened[:size, :size],
        bias=None if found.bias is None else found.bias[:size, :size],
        lost=None if found.lost is None else found.lost[:, :size],
    )


def trials_beside(
    absorbed: Absorbed, data: Data, family: Family | None, line: Line, basis: Basis, dense: Indices
) -> Trials:
    """Each row as the fit without it would predict it. A new row's leverage is not known."""
    size = rows_with_inputs(data.rows.width)
    block = collect(data.sample if size == SAMPLE_ROWS else data.rows.sample(size))
    columns = (block.X.minus() + absorbed.columns.anchor[:-1]).T.copy()
    absorbed.layout.take_out(-absorbed.explained.values[:, :-1], block, columns)
    of_levels = np.setdiff1d(np.arange(len(columns)), dense)
    columns[of_levels] = columns[of_levels].round(6)  # Most are 0 or 1, and are read as a level.
    as_read = replace(block, X=Dense(columns.T))
    fitted = line.predict(block.X)
    working = working_block(family, fitted, block) if family else block
    leverage = working.weighted(basis.leverage(block.X)) + block.keys[LEVERAGE]
    kept = np.flatnonzero(leverage < 1 - ALONE)
    with np.errstate(all="ignore"):
        moved = fitted - (working.y - fitted) * leverage / (1 - leverage)
        residual = block.y - (family.mean(moved) if family else moved)
    sample = Residuals.of(as_read, residual, 0 * leverage, kept, with_inputs=False)
    sample = replace(sample, inputs=as_read.X[kept])
    return Trials([sample], max(len(kept), 1), widens=False)
