"""Whitening: the change of variables that makes the cost's contours round.

Z-scoring divides each column by its spread. Whitening also takes out what the columns share, so
that the curvature is 1 in every direction and the right step size is 1.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, Indices, beside, dot, namespace, on_host, times
from slopes.errors import InputError
from slopes.moments.gather import gather
from slopes.moments.margins import anchor_of, centre_of
from slopes.moments.moments import Moments, outer
from slopes.moments.triangle import triangle_of
from slopes.rows.block import Block, Rows, rebase
from slopes.rows.source import grain_for

USABLE_INFLATION = 1e10
"""Up to this variance inflation, the moments alone give a good preconditioner."""
REDUNDANT = 1e-12
"""A mix of z-scored columns that varies by no more than this is taken to be constant."""
_SHARED = 100
"""The inflations together may come to so many times the limit on each."""
_PANEL = 64
"""Gram–Schmidt takes so many columns at once, which makes most of its work matrix products."""


@dataclass(frozen=True)
class Whitening:
    """A basis `root` with rootᵀ H root = I. A redundant column has a row of zeros in it."""

    root: Floats
    inflation: Floats
    """How many times larger each slope's variance is than if the columns were uncorrelated."""
    redundant: dict[int, Floats] = field(default_factory=dict)
    """For each redundant column, its combination with earlier ones that is constant."""
    from_rows: bool = False
    """Whether a second pass made this accurate where the moments alone were not."""

    @property
    def kept(self) -> Indices:
        """The columns that are not redundant."""
        return np.delete(np.arange(len(self.root)), list(self.redundant))

    def is_within(self, limit: float) -> bool:
        """Whether no inflation passes `limit`, and no flat direction hides by sharing it out.

        One that runs through many columns, as the sum of a category's does, adds little to each.
        """
        total = self.inflation.sum()
        return bool(total <= limit or (total <= _SHARED * limit and self.inflation.max() <= limit))

    def solve(self, gradient: Floats) -> Floats:
        """H⁻¹ gradient: the gradient in whitened variables, as a step in the original ones."""
        return times(self.root, times(self.root.mT, gradient))

    def norm(self, gradient: Floats) -> Floats:
        whitened = times(self.root.mT, gradient)
        return dot(whitened, whitened) ** 0.5


def invert_lower(lower: Floats) -> Floats:
    """The inverse of a lower-triangular matrix, or of each in a stack, by halves."""
    size = lower.shape[-1]
    if size <= (1 if lower.ndim > 2 else 32):
        return np.asarray(1 / lower if size <= 1 else np.linalg.inv(lower), dtype=np.float64)
    if lower.ndim == 2 and size <= 128:
        from scipy.linalg.lapack import dtrtri

        return dtrtri(lower.T)[0].T
    top, bottom = slice(0, size // 2), slice(size // 2, size)
    inverse = np.zeros_like(lower)
    first = inverse[..., top, top] = invert_lower(lower[..., top, top])
    second = inverse[..., bottom, bottom] = invert_lower(lower[..., bottom, bottom])
    inverse[..., bottom, top] = -second @ (lower[..., bottom, top] @ first)
    return inverse


def factor(H: Floats, ridge: Floats | float = 0.0) -> Whitening:
    """Whiten H + diag(ridge), or each in a stack, by its Cholesky factor.

    The factor is taken at unit diagonal, so the scale of a column never matters. Where it does not
    exist, that of a slightly shifted matrix stands in, and the inflation shows it.
    """
    return _factor(H, ridge)[0]


def _factor(H: Floats, ridge: Floats | float) -> tuple[Whitening, Floats]:
    squares = H.diagonal(axis1=-2, axis2=-1) + ridge
    inverse_scale = (squares > 0) / np.sqrt(np.maximum(squares, 1e-307))
    unit = outer(inverse_scale, inverse_scale)
    unit *= H
    diagonal = np.einsum("...ii->...i", unit)
    for shift in (0.0, 1e-14 * len(unit.T), 1e-9, 1e-4, 1.0):
        diagonal[...] = 1 + shift
        try:
            lower: Any = np.linalg.cholesky(unit)
            break
        except np.linalg.LinAlgError:
            continue
    else:
        raise InputError("No rows could have these sums of products, so the model is damaged.")
    del unit, diagonal
    root = invert_lower(lower).swapaxes(-1, -2)
    inflation = np.vecdot(root, root)
    if shift:  # Where the shift is all that curves some direction, rounding is all that would.
        inflation[inflation.sum(axis=-1) * shift > 0.5] *= shift / EPSILON
    root *= inverse_scale[..., None]
    return Whitening(root, inflation), lower


def whiten(
    moments: Moments,
    rows: Rows | None,
    intercept: bool,
    ridge: Floats | float = 0.0,
    limit: float = USABLE_INFLATION,
) -> Whitening:
    """Whiten the inputs and find the redundant ones, reading `rows` if inflation passes `limit`."""
    H = moments.normal_equations(intercept)[0]
    squares = H.diagonal() + ridge
    # A column is known only to the rounding of its values, however little they differ.
    rounding = 4 * EPSILON**2 * (moments.squares + moments.weight * moments.mean**2)[:-1]
    constant = squares <= rounding
    if not np.count_nonzero(constant):
        whitening = factor(H, ridge)
        if whitening.is_within(limit):
            return whitening

    H, ridge = H * np.outer(~constant, ~constant), ridge * ~constant
    whitening, lower = _factor(H, ridge)
    scale = np.sqrt(np.where(constant, 1, squares))
    columns, noise = lower.T * ~constant, REDUNDANT + 2 * np.sqrt(rounding) / scale

    # Most often the moments show some columns to be repeats, and the rest to be well apart.
    suspects = np.flatnonzero(constant).tolist()
    if not whitening.is_within(limit):
        suspects = list(_orthogonalise(columns, np.maximum(noise, 1e-5))[1])
    rest = _without(H, ridge, scale, suspects)
    apart = rest.is_within(limit)
    if rows is None or (apart and _confirmed(rest, rows, moments, intercept, ridge, noise * scale)):
        return rest

    root, centre = whitening.root, centre_of(moments, intercept)
    if whitening.is_within(1e13 / len(H)):
        # Rows whitened by the rough factor have well-conditioned moments, which correct it.
        rough = gather(rebase(rows, centre[:-1], root)).normal_equations(intercept)[0]
        values, vectors = np.linalg.eigh(rough + (root.T * ridge) @ root)
        columns = (vectors * np.sqrt(np.abs(values))).T @ columns
    else:  # The rough factor is only rounding in its flattest directions.
        exact = triangle_of(rows, centre, intercept)[int(intercept) :, int(intercept) : -1]
        columns = np.vstack([exact, np.diag(np.sqrt(ridge))[ridge > 0]]) * ~constant / scale
    basis, repeats = _orthogonalise(columns, noise)
    redundant = {j: _cleaned(mix) / scale for j, mix in repeats.items()}
    return Whitening(basis / scale[:, None], np.vecdot(basis, basis), redundant, from_rows=True)


def _without(H: Floats, ridge: Floats, scale: Floats, suspects: list[int]) -> Whitening:
    """Whiten the other columns, and write each suspect as the nearest mix of them."""
    kept = np.delete(np.arange(len(H)), suspects)
    part = factor(H[np.ix_(kept, kept)], ridge[kept])
    root = np.zeros((len(H), len(kept)))
    root[kept] = part.root
    mixes = np.eye(len(H))[suspects] - H[suspects] @ root @ root.T
    redundant = {
        int(j): _cleaned(mix * scale) / scale for j, mix in zip(suspects, mixes, strict=True)
    }
    return Whitening(root, np.vecdot(root, root) * scale**2, redundant)


def _confirmed(
    guess: Whitening, rows: Rows, moments: Moments, intercept: bool, ridge: Floats, noise: Floats
) -> bool:
    """Whether each mix that the moments take for constant is so in the rows, up to their noise."""
    repeats = [mix for mix in guess.redundant.values() if np.count_nonzero(mix) > 1]
    if not repeats:
        return True
    mixes, anchor = np.array(repeats).T, anchor_of(moments, intercept)
    middle = (centre_of(moments, intercept)[:-1] - anchor) @ mixes

    def squares(block: Block) -> Floats:
        values = block.X.times(mixes, anchor)
        return on_host(
            namespace(values).sum(block.weighted((values - beside(middle, values)).T ** 2), axis=1)
        )

    left = rows.cut(min(rows.grain, grain_for(len(repeats)))).reduce(squares) + ridge @ mixes**2
    return bool((left <= noise**2 @ mixes**2).all())


def _cleaned(mix: Floats) -> Floats:
    """A mix of z-scored columns without the parts that are only rounding."""
    return mix * (np.abs(mix) > 1e-9 * np.abs(mix).max())


def _orthogonalise(columns: Floats, noise: Floats) -> tuple[Floats, dict[int, Floats]]:
    """Gram–Schmidt from left to right, passing over a column if no more than noise is left of it.

    Returns the combinations of the columns that are orthonormal, and those that vanish.
    """
    size = columns.shape[1]
    directions, recipes = np.zeros((size, len(columns))), np.zeros((size, size))
    rank, vanishing = 0, {}

    def take_out(earlier: slice, left: Floats, recipe: Floats) -> None:
        for _ in range(2):  # The second round removes the rounding error of the first.
            shared = left @ directions[earlier].T
            left -= shared @ directions[earlier]
            recipe -= shared @ recipes[earlier]

    for start in range(0, size, _PANEL):
        lefts = columns[:, start : start + _PANEL].T.copy()
        mixes, before = np.eye(len(lefts), size, start), rank
        take_out(slice(before), lefts, mixes)
        for j, (left, recipe) in enumerate(zip(lefts, mixes, strict=True), start):
            whole = np.linalg.norm(left)
            take_out(slice(before, rank), left, recipe)
            length = np.linalg.norm(left)
            if length <= np.linalg.norm(recipe * noise):
                vanishing[j] = recipe
                continue
            if length < 1e-2 * whole:  # What cancelled left its rounding in the earlier directions.
                take_out(slice(before), left, recipe)
            directions[rank], recipes[rank] = left / length, recipe / length
            rank += 1
    basis = recipes[:rank].T
    if np.abs(basis).max(initial=0) > 1e6:  # Large recipes that cancel leave their rounding behind.
        Q, R = np.linalg.qr(columns @ basis)
        basis = basis @ invert_lower(R.T).T
        vanishing = {j: mix - basis @ (columns @ mix @ Q) for j, mix in vanishing.items()}
    return basis, vanishing
