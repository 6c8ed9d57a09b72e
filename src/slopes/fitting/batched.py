"""Fitting all the groups in two passes: the stages of one fit, each with a leading axis."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats, Indices
from slopes.data.dataset import Dataset
from slopes.data.provenance import Provenance
from slopes.fitting.batched_time import with_time
from slopes.fitting.group_results import FromRows, FromSums, GroupSetting
from slopes.formula.design import Design
from slopes.hessians.data import check_finite
from slopes.hessians.dense import DenseData
from slopes.inference.covariance import reported
from slopes.inference.diagnostics import curved_columns, is_exact
from slopes.inference.findings import Estimands, levels_make_constant
from slopes.inference.grouped import GroupedFit
from slopes.inference.residual_pass import ResidualPass
from slopes.inference.sandwich import Bread
from slopes.inference.standard_errors import of_independent_rows
from slopes.moments.grouped import for_groups, grouped_moments
from slopes.moments.moments import Moments
from slopes.results.fit import FitResult
from slopes.results.groups import Figures
from slopes.rows.block import Block, collect
from slopes.rows.keys import Keys
from slopes.rows.source import SAMPLE_ROWS, Held, Source
from slopes.solvers.grouped import GroupSolutions, may_span_constant, solve_groups

_MOST_COLUMNS = 32
_MOST_SUMS = 2**23
"""Of all the groups' moments together."""
_KEPT_CELLS = 2**26
"""Rows that are in memory anyway are kept, up to so many numbers, for the groups' own results."""
_SAMPLE_NUMBERS = 2**22
"""Of other rows, a sample of about so many numbers is kept, with its residuals."""
_FEWEST_SAMPLED = 40


def can_batch(dataset: Dataset, design: Design, groups: int) -> bool:
    options = dataset.options
    special = options.penalty or options.cluster or options.time or options.device == "cuda"
    plain = options.loss.quadratic and options.method == "auto" and not special
    narrow = 0 < design.width <= _MOST_COLUMNS and groups * (design.width + 2) ** 2 <= _MOST_SUMS
    own_knots = bool(design.knots)  # Each group places them.
    return (
        plain and narrow and not own_knots and not (design.formula.offset or design.formula.effects)
    )


def keeps_rows(dataset: Dataset, design: Design) -> bool:
    return isinstance(dataset.store, Held) and dataset.stats.used * design.width <= _KEPT_CELLS


@dataclass(frozen=True)
class BatchedFit:
    """Every group's main figures. A group's whole result is made only when it is asked for."""

    design: Design
    moments: Moments
    sound: NDArray[np.bool_]
    """The groups that this serves. The others need a fit of their own."""
    squares: Floats
    estimates: Floats
    stderr: Floats
    result: Callable[[int], FitResult]

    @classmethod
    def of(cls, dataset: Dataset, design: Design, count: int, keys: Keys) -> BatchedFit:
        options, keep = dataset.options, keeps_rows(dataset, design)
        rows = for_groups(dataset.rows(design, keys, grouped=True), count)
        moments, blocks = rows.reduce(partial(_moments_and_rows, count, keep))
        check_finite(rows, moments.squares)
        if keep:
            rows = Source(Held(blocks), rows.width, rows.grain, reuse=rows.reuse)

        solved = solve_groups(DenseData(rows, moments), design.intercept)
        parameters = design.width + int(design.intercept)
        freedom = np.maximum(moments.count - parameters, 1)
        # Cook's distance is the shift over this, and a row is named once that passes 1.
        typical_shift = parameters * 2 * solved.run.point.cost / freedom
        fit = _grouped_fit(solved, moments, design.intercept, None if keep else typical_shift / 2)
        errors = of_independent_rows(options.errors, moments.count)
        with np.errstate(all="ignore"):  # The groups that are not sound have no figures.
            estimands = Estimands.of(design, fit.anchor, fit.root)
            if keep:
                squares, alone, meat = rows.reduce(ResidualPass(fit, errors).for_errors)
            else:
                errors = errors.along(estimands.directions, fit)
                shares = _shares(moments.count, design, options.weights is not None)
                sums = rows.reduce(ResidualPass(fit, errors, shares))
                squares, alone, meat = sums.squares, sums.alone, sums.meat
            sandwich = errors.covariance(
                meat, Bread(fit, moments.count, freedom, squares / freedom)
            )
            covariance, sound = estimands.covariance(sandwich), solved.sound & (alone == 0)
            if keys.times:
                covariance, unserved = with_time(covariance, collect(rows), fit, keys.times)
                sound &= ~unserved & ~is_exact(squares, moments)
            stderr = covariance.stderr(design, fit.anchor)
        fitted = np.column_stack([fit.level, fit.slopes])[..., None]
        estimates = reported(design, fit.anchor, fitted)[..., 0]

        if not (design.intercept or levels_make_constant(design)):
            sound &= ~may_span_constant(moments)  # Such a group has its R² about the mean.
        shared = GroupSetting(
            design, options, Provenance(has_codes=dataset.provenance.has_codes), keys
        )
        result: Callable[[int], FitResult]
        if keep:
            result = FromRows(shared, rows, moments)
        else:
            curved = curved_columns(rows, moments, fit, design.dense)
            nothing = Source[Block](Held([]), rows.width, rows.grain)
            result = FromSums(
                shared,
                DenseData(nothing, moments),
                solved,
                sums,
                estimands,
                errors.kind,
                sandwich,
                curved,
            )
        return cls(design, moments, sound, squares, estimates, stderr, result)

    def figures(self, names: tuple[str, ...]) -> Figures:
        at, design = np.flatnonzero(self.sound), self.design
        centred = design.intercept or levels_make_constant(design)
        total = self.moments.normal_equations(centred)[2][at]
        r2 = 1 - np.divide(self.squares[at], total, out=np.ones(len(at)), where=total > 0)
        shown = slice(0 if design.intercept else 1, None)
        return Figures(
            [names[k] for k in at.tolist()],
            ["Intercept", *design.names][shown],
            self.moments.count[at],
            r2,
            self.estimates[at, shown],
            self.stderr[at, shown],
        )


def _moments_and_rows(count: int, keep: bool, block: Block) -> tuple[Moments, list[Block]]:
    if not keep:
        return grouped_moments(block, count), []
    # The target and the weights may be the caller's own arrays, which can change later.
    weights = None if block.weights is None else block.weights.copy()
    block = replace(block, y=block.y.copy(), weights=weights)
    return grouped_moments(block, count), [block]


def _grouped_fit(
    solved: GroupSolutions, moments: Moments, intercept: bool, notable_shift: Floats | None
) -> GroupedFit:
    count, size = solved.centre.shape
    root = np.zeros((count, size, size))
    root[:, 1:, 1:] = solved.whitening.root
    if intercept:
        root[:, 0, 0] = 1 / np.sqrt(moments.weight)
    anchor, level = solved.centre[:, :-1], solved.centre[:, -1]
    return GroupedFit(anchor, level, solved.run.point.w, root, notable_shift)


def _shares(counts: Indices, design: Design, weighted: bool) -> Floats:
    """Of each group's rows to keep. Too few would show nothing, except of the weights."""
    room = _SAMPLE_NUMBERS / (design.width + 4)
    wanted = np.maximum(room / len(counts), room * counts / counts.sum())
    wanted[wanted < np.minimum(counts, _FEWEST_SAMPLED)] = _FEWEST_SAMPLED if weighted else 0
    return np.minimum(wanted, SAMPLE_ROWS) / counts
