"""Whitening: the change of variables that makes the cost's bowl round.

Z-scoring divides each column by its spread. Whitening also takes out what the columns share, so
that the curvature is 1 in every direction and the right step size is 1.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from slopes.arrays import EPSILON, Floats, Indices
from slopes.moments.gather import gather
from slopes.moments.moments import Moments, outer
from slopes.rows.block import Rows, rebase

USABLE_INFLATION = 1e10
"""Up to this variance inflation, the moments alone give a good preconditioner."""


@dataclass(frozen=True)
class Scaling:
    """The metric of z-scoring, for data too wide to whiten."""

    inverse_squares: Floats

    @classmethod
    def of(cls, squares: Floats) -> Scaling:
        return cls(np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0))

    def solve(self, gradient: Floats) -> Floats:
        return gradient * self.inverse_squares

    def norm(self, gradient: Floats) -> Floats:
        return np.sqrt(gradient @ self.solve(gradient))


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

    def solve(self, gradient: Floats) -> Floats:
        """H⁻¹ gradient: the gradient in whitened variables, as a step in the original ones."""
        return np.matvec(self.root, np.vecmat(gradient, self.root))

    def norm(self, gradient: Floats) -> Floats:
        whitened = np.vecmat(gradient, self.root)
        return np.sqrt(np.vecdot(whitened, whitened))


def invert_lower(lower: Floats) -> Floats:
    """The inverse of a lower-triangular matrix, or of each in a stack, by halves."""
    size = lower.shape[-1]
    if size <= (1 if lower.ndim > 2 else 32):
        return 1 / lower if size <= 1 else np.linalg.inv(lower)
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
            lower = np.linalg.cholesky(unit)
            break
        except np.linalg.LinAlgError:
            continue
    del unit, diagonal
    root = invert_lower(lower).swapaxes(-1, -2)
    inflation = np.vecdot(root, root)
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
    rounding = 2 * EPSILON * np.sqrt(moments.squares[:-1] + moments.weight * moments.mean[:-1] ** 2)
    varies = squares > rounding**2
    if varies.all():
        whitening, lower = _factor(H, ridge)
        if whitening.inflation.max(initial=0) <= limit:
            return whitening
    kept = np.flatnonzero(varies)
    ridge = np.broadcast_to(ridge, squares.shape)[kept]
    whitening, lower = _factor(H[np.ix_(kept, kept)], ridge)
    root = np.zeros((len(H), len(kept)))
    root[kept] = whitening.root
    repeats: dict[int, Floats] = {}
    unsure = whitening.inflation.max(initial=0) > limit
    if unsure:
        scale = np.sqrt(squares[kept])
        if rows is None:
            square_root, resolution = lower.T, 1e-5
        else:
            centre = moments.mean[:-1] * intercept
            rough = gather(rebase(rows, centre, root)).normal_equations(intercept)[0]
            values, vectors = np.linalg.eigh(rough + (root[kept].T * ridge) @ root[kept])
            square_root, resolution = (vectors * np.sqrt(np.abs(values))).T @ lower.T, 1e-12
        basis, repeats = _orthogonalise(square_root, resolution + 2 * rounding[kept] / scale)
        root = np.zeros((len(H), basis.shape[1]))
        root[kept] = basis / scale[:, None]

    redundant = {int(j): np.eye(1, len(H), j)[0] for j in np.flatnonzero(~varies)}
    for j, combination in repeats.items():
        redundant[int(kept[j])] = np.zeros(len(H))
        redundant[int(kept[j])][kept] = combination / scale
    inflation = np.vecdot(root, root) * squares
    return Whitening(root, inflation, dict(sorted(redundant.items())), unsure and rows is not None)


def _orthogonalise(columns: Floats, noise: Floats) -> tuple[Floats, dict[int, Floats]]:
    """Gram–Schmidt from left to right, passing over a column if no more than noise is left of it.

    Returns the combinations of the columns that are orthonormal, and those that vanish.
    """
    size = columns.shape[1]
    directions, recipes = np.zeros((size, len(columns))), np.zeros((size, size))
    rank, vanishing = 0, {}
    for j in range(size):
        left, recipe = columns[:, j].copy(), np.eye(1, size, j)[0]
        for _ in range(2):  # The second round removes the rounding error of the first.
            shared = directions[:rank] @ left
            left -= shared @ directions[:rank]
            recipe -= shared @ recipes[:rank]
        length = np.linalg.norm(left)
        if length <= np.linalg.norm(recipe * noise):
            vanishing[j] = recipe * (np.abs(recipe) > 1e-9 * np.abs(recipe).max())
        else:
            directions[rank], recipes[rank] = left / length, recipe / length
            rank += 1
    return recipes[:rank].T, vanishing
