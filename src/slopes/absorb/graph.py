"""The normal equations of the effects alone, solved on the graph of their levels.

The largest effect is eliminated exactly, and conjugate gradient solves for the rest. Where many
rows link their levels it needs few steps. Where few do, the matrix is sparse, and is factorised.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, hstack

from slopes.absorb.factors import DENSE_LEVELS, factorised
from slopes.absorb.layout import LevelLayout
from slopes.absorb.pairs import links_in
from slopes.compute.arrays import Floats
from slopes.compute.policy import use_kernels
from slopes.compute.threads import each_side_by_side
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.quadratic import QuadraticForm, RidgeObjective
from slopes.descent.rules import ConjugateGradient, Preconditioned
from slopes.moments.scaling import Scaling
from slopes.rows.source import merge_all

TOLERANCE = 1e-10
"""Of a column's length. Without factors, any direction that curves by as much is within 1e-5."""
_FACTORED_TOLERANCE, _FACTORED_STEPS = 1e-9, 500
"""With them, optimality is the distance itself."""
_TRIAL_STEPS, _PROMISING, _PLAIN_STEPS, _MOST_STEPS = 6, 0.1, 60, 20_000
"""Plain steps go on for as long as each so many cut the gradient by so much."""
_FEW_PAIRS = 2**15
"""A graph of no more, and of few levels, is factorised at once."""
_SHARES = 8
"""A product is summed in up to so many parts, however many threads there are."""


@dataclass(frozen=True)
class _Factors:
    """The metric of the factorised Hessian, for a vector that holds a row for each level."""

    inverse: Callable[[Floats], Floats]
    hessian: Callable[[Floats], Floats]
    levels: int

    def solve(self, gradient: Floats) -> Floats:
        return self.inverse(gradient.reshape(self.levels, -1)).ravel()

    def norm(self, gradient: Floats) -> Floats:
        """How far the step moves the rows. Rounding makes it long where that moves none."""
        step = self.solve(gradient)
        return np.sqrt(abs(step @ self.hessian(step)))


@dataclass(frozen=True)
class LevelGraph:
    layout: LevelLayout
    weights: Floats
    """Each level's. It is 0 for one that has no rows."""
    pairs: dict[tuple[int, int], Any]
    compiled: bool

    def solve(self, sums: Floats, tolerance: float) -> tuple[Floats, bool]:
        """The values of the levels that best fit some columns of length 1, from their sums.

        They may be written over the sums. With them comes whether they are certified.
        """
        first, rest = np.split(sums, [self.layout.effects[0].count])
        if not self.pairs:
            return first * self._inverse[:, None], True
        reduced = rest - self._through_first(0 * rest, first.copy())
        run = self._descend(reduced.ravel(), tolerance)
        rest[:] = run.point.w.reshape(rest.shape)
        self._through_first(-rest, first)
        return sums, run.status is Status.CONVERGED

    def _descend(self, sums: Floats, tolerance: float) -> Run:
        hessian: Any = self
        form, rest = QuadraticForm(hessian, -sums, 0.5), self._inverse[self.layout.slices[0].stop :]
        plain = RidgeObjective(form, Scaling(rest.repeat(len(sums) // len(rest))))
        point, rule = plain.at(0 * sums, -sums), ConjugateGradient(plain.metric)
        is_large = self._pair_count > _FEW_PAIRS or len(rest) > DENSE_LEVELS
        if is_large and not self.is_factorised:
            run = minimise(plain, rule, point, _WhilePromising(tolerance, _PLAIN_STEPS, seen=[]))
            if run.status is Status.CONVERGED:
                return run
            point = run.point
        if self._factors is None:
            return minimise(plain, rule, point, Stop(tolerance, _MOST_STEPS))
        metric = _Factors(self._factors, self.dot, len(rest))
        stop = Stop(max(tolerance, _FACTORED_TOLERANCE), _FACTORED_STEPS)
        return minimise(
            RidgeObjective(form, metric),
            Preconditioned(metric),
            replace(point, optimality=1.0),
            stop,
        )

    def dot(self, flat: Floats) -> Floats:
        """The product with the Hessian of the rest, once the largest effect is eliminated."""
        v = flat.reshape(self._among_rest.shape[1], -1)
        return (self._among_rest @ v - self._through_first(v)).ravel()

    def _through_first(self, v: Floats, sums: Floats | None = None) -> Floats:
        """Bᵀ t, for the links B, where t is (sums + B v) over the weights. It replaces the sums."""
        inverse = self._inverse[self.layout.slices[0]]
        if not use_kernels(self.compiled):
            means = self._links @ v if sums is None else np.add(sums, self._links @ v, out=sums)
            means *= inverse[:, None]
            return self._links.T @ means
        from slopes.absorb.kernels.pairs import through
        from slopes.moments.kernels.intrinsics import LANES

        padded = np.pad(v, ((0, 0), (0, -v.shape[1] % LANES)))
        lanes = {j: padded[:, j : j + LANES].copy() for j in range(0, v.shape[1], LANES)}

        def of_share(rows: slice) -> Floats:
            share = partial(through, self._blocks, rows.start, inverse[rows])
            own = (None if sums is None else sums[rows, j : j + LANES] for j in lanes)
            return np.hstack(list(map(share, lanes.values(), own)))[:, : v.shape[1]]

        count = min(self._pair_count // max(_FEW_PAIRS, 32 * len(v)) + 1, _SHARES)
        ends = pairwise(len(inverse) * k // count for k in range(count + 1))
        return merge_all(each_side_by_side(of_share, list(starmap(slice, ends)), count > 1))

    @property
    def is_factorised(self) -> bool:
        return vars(self).get("_factors") is not None

    @property
    def _pair_count(self) -> int:
        return sum(own.nnz for own in self.pairs.values())

    @cached_property
    def _blocks(self) -> tuple[tuple[Floats, Any, Any, int], ...]:
        """The links as the kernel takes them, which spares joining them."""
        first, *rest = self.layout.slices
        return tuple(
            (
                own.data,
                own.indices.astype(np.int32, copy=False),
                own.indptr.astype(np.int64),
                where.start - first.stop,
            )
            for g, where in enumerate(rest, 1)
            for own in [self.pairs[0, g]]
        )

    @cached_property
    def _inverse(self) -> Floats:
        return np.divide(1, self.weights, out=0 * self.weights, where=self.weights > 0)

    @cached_property
    def _links(self) -> Any:
        """The pairs of the largest effect with all the rest."""
        return hstack([own for (f, _), own in self.pairs.items() if not f], format="csr")

    @cached_property
    def _among_rest(self) -> Any:
        def block(f: int, g: int) -> Any:
            if f == g:
                return diags_array(self.weights[self.layout.slices[f]])
            return self.pairs[f, g] if f < g else self.pairs[g, f].T

        rest = range(1, len(self.layout.effects))
        return csr_array(block_array([[block(f, g) for g in rest] for f in rest]))

    @cached_property
    def _factors(self) -> Callable[[Floats], Floats] | None:
        return factorised(self._among_rest, self._links, self._inverse[: self._links.shape[0]])

    def rank(self, among: Collection[int]) -> int:
        """Of some effects. Of three or more it may be too high, since it goes by their pairs."""
        return sum(
            min((self._added[f, g] for f in among if f < g), default=0)
            if g > min(among)
            else int(np.count_nonzero(self.weights[self.layout.slices[g]]))
            for g in among
        )

    @cached_property
    def _added(self) -> dict[tuple[int, int], int]:
        return {pair: links_in(matrix, self.compiled) for pair, matrix in self.pairs.items()}

    def flat_direction(self) -> Floats:
        """A random change to the levels' values, of about 1, that changes no row's sum of them."""
        values = np.random.default_rng(0).normal(size=(self.layout.size, 1))
        sums, slices = values * self.weights[:, None], self.layout.slices
        for (f, g), matrix in self.pairs.items():
            sums[slices[f]] += matrix @ values[slices[g]]
            sums[slices[g]] += matrix.T @ values[slices[f]]
        length = np.sqrt(self.weights.sum())
        return (values - self.solve(sums / length, TOLERANCE)[0] * length)[:, 0]


@dataclass(frozen=True, kw_only=True)
class _WhilePromising(Stop):
    seen: list[float]

    def status(self, step: int, point: Any) -> Status | None:
        self.seen.append(point.optimality)
        slow = step >= _TRIAL_STEPS and self.seen[-1] > _PROMISING * self.seen[-_TRIAL_STEPS - 1]
        return super().status(step, point) or (Status.OUT_OF_STEPS if slow else None)
