"""The one way in to the solvers, and the only place that pairs a problem with one of them.

A loss that has no solver of its own takes `fit_smooth`, so a new loss needs no line here. Most fits
are least squares, so the other solvers are imported when they are chosen.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats, on_host
from slopes.descent.hessian import FLAT
from slopes.errors import InputError
from slopes.hessians import sampled
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.hessians.implicit import ImplicitData
from slopes.hessians.kinds import kind_for, require_dense
from slopes.hessians.rough import FEWEST_ROWS, ROWS_A_COLUMN, RoughData
from slopes.hessians.sampled import SampledData
from slopes.losses.huber import Huber
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import Loss
from slopes.losses.quantile import Quantile
from slopes.losses.squared import Squared
from slopes.moments.gather import MAX_WIDTH
from slopes.rows.block import collect, hold
from slopes.rows.line import Line
from slopes.solvers.apart import Apart
from slopes.solvers.on_rows import START_ROWS, RowSolver
from slopes.solvers.path import flattening_strength, ridge_path, warm_path
from slopes.solvers.rotate import Rotation, with_sparse_columns_merged
from slopes.solvers.specification import Solution, Specification
from slopes.solvers.squares import fit_squares
from slopes.solvers.textbook import fit_by_method, for_textbook
from slopes.solvers.ties import pull_from_moments, pull_from_rows, with_shortest_tie

NARROW = 256
"""The moments of up to so many columns cost little, however few the rows."""
_FEW_ROWS_FOR_SWEEPS = 32
"""An elastic net on so few rows may use thousands of columns, which sweeps are slow to settle."""
_FEW_ROWS_FOR_NEWTON = 64
"""With no more rows than this, Newton's steps under a lasso stray over thousands of columns."""
_PASSES = 50
"""Conjugate gradient most often takes about so many."""
_PASS_OVERHEAD, _A_MOMENT = 50_000, 40
"""Starting a pass, and whitening each moment, take as long as a pass over so many entries."""
_FEW_STRENGTHS = 12
"""Whitening for so many takes less time than the decomposition that serves them all."""
_ROTATED_CELLS = 2**25
"""A rotation writes out the rows, so it is for data of up to so many numbers."""


def solve(data: Data, spec: Specification) -> Solution:
    """The line that minimises the mean loss plus the penalty."""
    if isinstance(data, SampledData):
        from slopes.solvers.from_sample import fit_from_sample

        return fit_from_sample(data, spec) or solve(DenseData.read(data.rows.densely_cut()), spec)
    solution = _solve(data, spec)
    optional = isinstance(data, ImplicitData) and data.rows.width <= min(
        MAX_WIDTH, data.moments.count
    )
    if optional and not (solution.converged or solution.edges):  # Passes were only the quicker way.
        return _solve(DenseData.read(data.rows), spec)
    return solution


def _solve(data: Data, spec: Specification) -> Solution:
    with data.limit_blas():
        if spec.method != "auto":
            return fit_by_method(for_textbook(data), spec)
        if _worth_rotating(data, spec):
            rotation = Rotation.of(data, replace(spec, guess=None))
            return rotation.undone(solve(rotation.data, rotation.spec))
        match spec.loss:
            case Squared():
                return _solve_squared(data, spec)
            case Huber():
                return _solve_huber(data, spec, spec.loss)
            case Quantile():
                return _solve_quantile(data, spec, spec.loss)
        return _solve_deviance(data, spec) if spec.loss.family else _solve_smooth(data, spec)


def _solve_squared(data: Data, spec: Specification) -> Solution:
    if spec.penalty.smooth:
        if isinstance(data, DenseData):
            return fit_squares(data, spec)
        from slopes.solvers.conjugate import fit_by_conjugate_gradient

        return fit_by_conjugate_gradient(data, spec)
    from slopes.solvers.lasso import fit_lasso, fit_lasso_exactly

    crowded = data.rows.width > MAX_WIDTH and data.moments.count <= _FEW_ROWS_FOR_SWEEPS
    fit = fit_lasso_exactly if crowded and spec.penalty.l2.any() else fit_lasso
    return with_shortest_tie(data, spec, fit(data, spec), pull_from_moments)


def _solve_huber(data: Data, spec: Specification, loss: Huber) -> Solution:
    from slopes.solvers.huber import can_finish_exactly, fit_huber, fit_huber_exactly
    from slopes.solvers.plateau import with_least_squares_on_plateau

    crowded = isinstance(data, ImplicitData) and data.moments.count <= _FEW_ROWS_FOR_NEWTON
    exactly = crowded and spec.penalty.pure_lasso and can_finish_exactly(data, spec)
    descend = partial(fit_huber_exactly if exactly else fit_huber, loss)
    solution = _on_rows(data, spec, RowSolver(descend), of_residual=True)
    assert solution.scale is not None
    pull = partial(pull_from_rows, replace(loss, scale=solution.scale))
    solution = with_shortest_tie(data, spec, solution, pull)
    return with_least_squares_on_plateau(data, spec, loss, solution)


def _solve_quantile(data: Data, spec: Specification, loss: Quantile) -> Solution:
    """Interior-point steps end in the middle of a lasso's ties, whatever the columns' order."""
    from slopes.solvers.plateau import with_least_squares_on_plateau
    from slopes.solvers.quantile import fit_quantile

    require_dense(
        data.rows.width,
        f"Quantile loss takes at most {MAX_WIDTH:,} columns; here are {data.rows.width:,}. "
        "Merge rare categories, or use Huber loss.",
    )
    solver = RowSolver(partial(fit_quantile, loss), loss.quantile)
    solution = _on_rows(data, spec, solver, of_residual=True)
    return with_least_squares_on_plateau(data, spec, loss, solution)


def _solve_smooth(data: Data, spec: Specification) -> Solution:
    from slopes.solvers.smooth import fit_smooth

    solution = _on_rows(data, spec, RowSolver(fit_smooth))
    return with_shortest_tie(data, spec, solution, partial(pull_from_rows, spec.loss))


def _solve_deviance(data: Data, spec: Specification) -> Solution:
    from slopes.solvers.deviance import fit_deviance

    fit = partial(fit_deviance, solve)
    if isinstance(data, RoughData):
        with suppress(InputError):  # The rows that the sample lacks may hold anything.
            if (solution := fit(data, spec)).converged or solution.edges:
                return solution
        data = DenseData.read(data.rows)
    if not spec.penalty.absent:
        return with_shortest_tie(data, spec, fit(data, spec), partial(pull_from_rows, spec.loss))
    if isinstance(data, DenseData):
        return Apart(fit).fit_whitened(data, spec)
    hessian = data.quadratic_form(spec.intercept).hessian
    return fit(data, spec, found=hessian.conditioning(spec.penalty.l2))


def _on_rows(
    data: Data, spec: Specification, solver: RowSolver, of_residual: bool = False
) -> Solution:
    if not isinstance(data, DenseData):
        return replace(solver, tries_least_squares=False).fit(data, spec)
    if spec.penalty.absent:
        return Apart(solver.fit, of_residual).fit_whitened(data, spec)
    return solver.fit(data, spec)


def _worth_rotating(data: Data, spec: Specification) -> bool:
    count, squares = data.moments.count, data.moments.squares[:-1]
    if count >= len(squares) or count > MAX_WIDTH or not (data.whole and spec.penalty.smooth):
        return False
    squares = squares[squares > 0]
    width = len(squares)
    if isinstance(data, DenseData):
        # A ridge that is lost in the rounding of the moments cannot pick among the exact fits.
        faint = spec.penalty.l2.max() * data.moments.weight < FLAT * squares.min(initial=np.inf)
        quicker = width > max(2 * count, NARROW)
        return (
            quicker or (faint and spec.minimum_norm and count < width)
        ) and not spec.penalty.absent
    if count >= width or count * data.rows.width > _ROTATED_CELLS:
        return False
    # Where a large squared fit is well scaled, conjugate gradient is quicker than the rotation.
    easy = isinstance(spec.loss, Squared) and squares.max() <= 100 * squares.min()
    return not (easy and count * count * width > 2**30)


def solve_path(data: Data, spec: Specification, strengths: Floats) -> list[Line]:
    """The fit under each multiple of the penalty, near enough to choose among them."""
    if spec.loss.family and not spec.breaks_ties:
        from slopes.solvers.deviance import deviance_path

        return deviance_path(data, spec, strengths)
    if not isinstance(spec.loss, Squared):
        lines: list[Line] = []
        for strength in strengths:
            guess = lines[-1] if lines else None
            own = replace(spec, penalty=spec.penalty * strength, rough=True, guess=guess)
            lines.append(solve(data, own).line)
        return lines
    if _worth_rotating(data, spec):
        rotation = Rotation.of(data, spec)
        return list(map(rotation.line, solve_path(rotation.data, rotation.spec, strengths)))
    if isinstance(data, DenseData) and spec.penalty.smooth:
        weakest = strengths.min() * spec.penalty.l2 * data.moments.weight
        few = data.rows.width > NARROW and len(strengths) <= _FEW_STRENGTHS
        if not (few and (weakest > FLAT * data.moments.squares[:-1]).all()):
            return ridge_path(data, spec, strengths)
    return warm_path(data, spec, strengths)


def strengths_to_try(data: Data, spec: Specification, lasso_share: float) -> Floats:
    """Multiples of a penalty on z-scored slopes, strongest first: as many as a path can afford."""
    squared, dense = isinstance(spec.loss, Squared), isinstance(data, DenseData)
    decades = (
        (4 if data.moments.count > data.rows.width else 2) if lasso_share else 9 if dense else 5
    )
    if spec.loss.family:
        from slopes.solvers.deviance import at_flat_line

        gradient, curvature = at_flat_line(data, spec)
        strongest = spec.penalty.flattening(gradient) if lasso_share else 1e3 * curvature
    elif not lasso_share:
        strongest = 1e3
    elif squared:
        strongest = flattening_strength(data, spec)
    else:
        y = on_host(collect(data.rows.sample(START_ROWS)).y)
        strongest = (spec.loss.largest_pull(y) or 1.0) / lasso_share
    return (strongest or 1.0) * np.logspace(0, -decades, 100 if squared and dense else 16)


def kind_for_coefficients(
    shape: tuple[int, int], loss: Loss, entries: int | None = None
) -> type[Data]:
    """With no standard errors to give, moments that cost more than passes are left implicit.

    A sparse matrix has so many `entries`.
    """
    count, width = shape
    by_passes = width > count or (entries is not None and _passes_cost_less(count, width, entries))
    if by_passes and width > NARROW and not isinstance(loss, Quantile):
        return ImplicitData
    tall = count >= 10 * max(FEWEST_ROWS, ROWS_A_COLUMN * width)
    if loss.family and width <= MAX_WIDTH and (tall or (width > NARROW and entries is None)):
        return RoughData
    return kind_for(width)


def kind_for_refits(data: Data, spec: Specification) -> type[Data]:
    """With few rows, a penalised fit to a fold need not write out the moments of every column."""
    few_rows = data.rows.width > 2 * max(data.moments.count, NARROW)
    penalised = spec.loss.quadratic and spec.method == "auto" and not spec.penalty.absent
    return ImplicitData if few_rows and penalised else kind_for(data.rows.width)


def kind_for_float32_ridge(shape: tuple[int, int]) -> type[Data] | None:
    """That for least squares or ridge on dense rows, if coefficients in float32 allow a quicker."""
    count, width = shape
    tall = count >= 2.5 * sampled.ROWS_A_COLUMN * width
    return SampledData if tall and NARROW < width <= MAX_WIDTH else None


def _passes_cost_less(count: int, width: int, entries: int) -> bool:
    """Costs are in the time that a pass takes over one entry. Moments pair those of each row."""
    return _PASSES * (entries + _PASS_OVERHEAD) < _A_MOMENT * width**2 + 2 * entries**2 / count


def dense_for_ridge(targets: list[Data], intercept: bool, refusal: str) -> list[DenseData]:
    """Each target's data with its moments written out, and the same fits under any uniform ridge.

    The targets share their inputs, so one rotation serves them all.
    """
    if dense := [data for data in targets if isinstance(data, DenseData)]:
        return dense
    if targets[0].moments.count > MAX_WIDTH:
        raise InputError(refusal)
    data = with_sparse_columns_merged(targets[0])
    ridge = Specification(Penalty.uniform(data.rows.width, l2=1), intercept=intercept)
    first = Rotation.of(data, ridge).data
    X = collect(first.rows).X
    others = (hold(replace(collect(own.rows), X=X)) for own in targets[1:])
    return [first, *map(DenseData.read, others)]
