"""The changes to the slopes that no training row can see, and the new rows that would see them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Array, Floats, Indices, beside, namespace, on_host
from slopes.hessians.data import Data
from slopes.moments.margins import AnyMoments, centre_of
from slopes.moments.whiten import Whitening
from slopes.rows.block import Block
from slopes.rows.matrix import Dense, Matrix
from slopes.solvers.specification import Solution, Specification

NEGLIGIBLE = 1e-7
"""A column's part in a null vector, both z-scored, is rounding if it is under this share."""
_OFF = 1e-6
"""A row is off the training rows' space if it is so many standard deviations from it."""
_NORMALS = 3
"""A row that is off the space is all but sure to be off along one of so many random normals."""


@dataclass(frozen=True)
class RowSpace:
    """The flat on which all the training rows lie. The data says nothing of a row off it."""

    centre: Floats
    normals: Floats
    """One in each column, of such a length that no row on the flat reaches 1 along it."""

    def outside(self, X: Matrix) -> Array:
        along = X.times(self.normals, self.centre)
        xp, limit = namespace(along), np.ones(along.shape[1])
        if isinstance(X, Dense) and X.values.dtype == xp.float32:
            limit += np.finfo(np.float32).eps * (np.abs(self.centre) @ np.abs(self.normals))
        return xp.any(abs(along) > beside(limit, along), axis=1)

    def inside(self, block: Block) -> Block:
        return block.where(on_host(self.outside(block.X)) == 0)


@dataclass(frozen=True)
class NullSpace:
    centre: Floats
    """The mean of the inputs, or zero if there is no intercept."""
    units: Floats
    """What each column is divided by to z-score it."""
    constant: Indices
    """The columns that never leave the centre."""
    vectors: Floats
    """Mixes of the other z-scored columns that never do, one in each column."""
    whole: bool
    """Whether those span all such mixes. Of wide data there is only one, drawn at random."""

    @classmethod
    def of(cls, data: Data, spec: Specification, solution: Solution) -> NullSpace | None:
        """None if there is none, or if a penalty decides what the rows leave open."""
        if not spec.penalty.absent:
            return None
        if solution.whitening is not None:
            return cls.of_whitening(data.moments, spec.intercept, solution.whitening)
        squares = data.quadratic_form(spec.intercept).hessian.diagonal()
        mixes = [] if solution.null is None else [solution.null]
        return cls._made(data.moments, spec.intercept, np.flatnonzero(squares == 0), mixes, False)

    @classmethod
    def of_whitening(
        cls, moments: AnyMoments, intercept: bool, whitening: Whitening
    ) -> NullSpace | None:
        if not (redundant := whitening.redundant):
            return None
        constant = [j for j, mix in redundant.items() if np.count_nonzero(mix) == 1]
        mixes = [mix for mix in redundant.values() if np.count_nonzero(mix) > 1]
        return cls._made(moments, intercept, np.array(constant, dtype=np.intp), mixes, True)

    @classmethod
    def _made(
        cls,
        moments: AnyMoments,
        intercept: bool,
        constant: Indices,
        mixes: list[Floats],
        whole: bool,
    ) -> NullSpace | None:
        if not len(constant) and not mixes:
            return None
        mean = moments.mean[:-1]
        centre = centre_of(moments, intercept)[:-1]
        units = np.sqrt(moments.squares[:-1] / moments.weight + (mean - centre) ** 2)
        units = np.maximum(units, 1e-8 * np.abs(mean))  # Below this is the rounding of its values.
        units[units == 0] = 1
        vectors = np.reshape(mixes, (len(mixes), len(units))).T * units[:, None]
        vectors[constant] = 0
        return cls(centre, units, constant, np.linalg.qr(vectors)[0], whole)

    @cached_property
    def touched(self) -> NDArray[np.bool_]:
        """Which columns take part in a mix."""
        return np.abs(self.vectors).max(axis=1, initial=0) > NEGLIGIBLE

    @property
    def moves_intercept(self) -> bool:
        """Whether a mix is constant at some value other than zero."""
        parts = np.where(np.abs(self.vectors) > NEGLIGIBLE, self.vectors, 0)
        centre = self.centre / self.units
        return bool(
            (np.abs(centre @ parts) > NEGLIGIBLE * (1 + np.abs(centre) @ np.abs(parts))).any()
        )

    def without(self, columns: Indices) -> NullSpace:
        """The mixes that make no use of these columns."""
        assert self.whole
        used = columns[self.touched[columns]]
        _, lengths, directions = np.linalg.svd(self.vectors[used], full_matrices=False)
        lost = directions[lengths > NEGLIGIBLE]
        return replace(self, vectors=self.vectors - self.vectors @ lost.T @ lost)

    def row_space(self) -> RowSpace:
        random = np.random.default_rng(0)
        normals = self.vectors @ random.normal(size=(self.vectors.shape[1], _NORMALS))
        normals[self.constant] = random.normal(size=(len(self.constant), _NORMALS))
        normals /= _OFF * np.linalg.norm(normals, axis=0)
        return RowSpace(self.centre, normals / self.units[:, None])
