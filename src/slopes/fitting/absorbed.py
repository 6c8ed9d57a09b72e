"""A fit with fixed effects: they are absorbed, and the one pipeline fits what they leave."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from slopes.absorb.deviance import best_slopes
from slopes.absorb.graph import LevelGraph
from slopes.absorb.within import Absorbed, absorb
from slopes.compute.arrays import Floats, Indices
from slopes.compute.deferred import Deferred
from slopes.compute.threads import own_threads
from slopes.data.dataset import Dataset
from slopes.errors import InputError
from slopes.fitting.build_result import coefficients
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import Problem, pose
from slopes.formula.design import Design
from slopes.formula.effects import FixedEffects, Unseen, effect_source
from slopes.hessians.kinds import require_dense
from slopes.inference.null_space import RowSpace
from slopes.inference.standard_errors import check_clusters
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.keyed import KeyedSums, compact
from slopes.results.fit import FitResult
from slopes.rows.block import Block, Rows
from slopes.rows.keys import Clusters, FixedEffect, Keys
from slopes.rows.line import Line

MAX_SUMS = 2**28
"""Of every column over every level. They then take 2 GB."""
_OFF = 1e4
"""What the solver leaves of a flat direction of size 1 is well under 1 / this."""
_SENSITIVITY = 1e6
"""A row is off the others' space where an absorbed input is 1 / this of its spread from it."""


def fit_absorbed(
    dataset: Dataset, design: Design, keys: Keys, spelt_out: bool = False
) -> FitResult:
    sources = list(map(effect_source, design.formula.effects))
    named = tuple(FixedEffect(source, len(dataset.stats.levels[source])) for source in sources)
    _check_size(design.width, sum(effect.count for effect in named))
    rows = dataset.rows(design, replace(keys, effects=named))
    with own_threads():  # Between passes, BLAS's threads would spin on the cores that those need.
        absorbed = absorb(rows, dataset.stats.used, named, dataset.options.loss.family, spelt_out)
        result = fit_problem(_within_problem(dataset, design, keys, absorbed)).result

    line = Line(absorbed.columns.anchor[:-1], 0.0, result.predictor.line.slopes)
    layout = absorbed.layout
    places = dict(zip((effect.name for effect in layout.effects), layout.slices, strict=True))
    order = np.concatenate([np.arange(places[s].start, places[s].stop) for s in sources])
    graph, values = absorbed.explained.graph, absorbed.values(line.slopes)
    normal = _normal(absorbed, result.predictor.row_space)
    of_levels = -absorbed.explained.values[:, :-1] @ normal if normal.any() else None
    effects = FixedEffects(
        design.formula.effects,
        tuple(dataset.stats.levels[source] for source in sources),
        np.where(graph.weights > 0, values, np.nan)[order],
        float(coefficients(design, line)[0]),
        Deferred(partial(_unseen, graph, order, normal, of_levels)),
    )
    predictor = replace(result.predictor, line=line, root=None, row_space=None, finite_space=None)
    return replace(
        result, design=replace(design, effects=effects), predictor=predictor, moments=None
    )


def _check_size(width: int, levels: int) -> None:
    remedy = "Put any large category after the bar too."
    require_dense(
        width,
        f"Beside fixed effects the limit is {MAX_WIDTH:,} columns; here are {width:,}. {remedy}",
    )
    if width * levels > MAX_SUMS:
        raise InputError(
            f"{levels:,} levels times {width:,} columns is past the limit, 2²⁸. {remedy}"
        )


def _within_problem(dataset: Dataset, design: Design, keys: Keys, absorbed: Absorbed) -> Problem:
    rows, provenance = absorbed.rows, dataset.provenance
    if absorbed.kept.dropped:
        dropped = Counter(provenance.dropped) + absorbed.kept.dropped
        provenance = replace(provenance, dropped=dict(dropped))
        rows, keys = _recounted(rows, keys)
    problem = pose(rows, design, dataset.options, provenance, absorbed.moments, keys)
    guess = Line(np.zeros(design.width), 0.0, best_slopes(absorbed.explained))
    return replace(problem, spec=replace(problem.spec, guess=guess), absorbed=absorbed)


def _recounted(rows: Rows, keys: Keys) -> tuple[Rows, Keys]:
    """Without the clusters that have no rows left."""
    clusters = []
    for way in keys.clusters:
        present = np.zeros(way.count, dtype=np.bool_)
        met, counts = rows.reduce(partial(_counts, way)).total()
        present[met] = counts[:, 0] > 0
        rows = rows.map(partial(_renumbered, way.key, np.cumsum(present) - 1))
        clusters.append(replace(way, count=int(present.sum())))
    keys = replace(keys, clusters=tuple(clusters))
    check_clusters(keys)
    return rows, keys


def _counts(way: Clusters, block: Block) -> KeyedSums:
    keys, places = compact(block.keys[way.key], way.count)
    counts = np.bincount(places, minlength=len(keys)).astype(np.float64)
    return KeyedSums(((keys, counts[:, None]),))


def _renumbered(key: str, numbers: Indices, block: Block) -> Block:
    return block.with_key(key, numbers.take(block.keys[key]))


def _normal(absorbed: Absorbed, within: RowSpace | None) -> Floats:
    """A change to the slopes that the effects can make up for in every training row."""
    explained, anchor = absorbed.explained, absorbed.columns.anchor[:-1]
    if within is None:
        return 0 * anchor
    weights, gone = explained.graph.weights, explained.absorbed[:-1]
    spread = np.sqrt(weights @ explained.values[:, :-1] ** 2 / weights.sum()) + 1e-8 * abs(anchor)
    random = np.random.default_rng(0).uniform(1, 2, len(anchor))
    return np.where(gone, _SENSITIVITY * random / (spread + (spread == 0)), within.normals[:, 0])


def _unseen(
    graph: LevelGraph, order: Indices, normal: Floats, of_levels: Floats | None
) -> Unseen | None:
    """The first column changes the levels alone. The second is the `normal`, if there is one."""
    flat = graph.flat_direction() * _OFF
    if of_levels is None:
        parts = (flat[own][graph.weights[own] > 0] for own in graph.layout.slices)
        if all(np.ptp(part) < 0.1 for part in parts):  # It only moves a constant among the effects.
            return None
    levels = np.column_stack([flat, 0 * flat if of_levels is None else of_levels])
    return Unseen(np.column_stack([0 * normal, normal]), levels[order])
