"""Every group's least-squares fit at once: a stack of moments goes down the same loop as one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.data.dataset import Dataset
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.penalised import TOLERANCE
from slopes.descent.point import Point
from slopes.descent.quadratic import QuadraticForm, RidgeObjective
from slopes.descent.rules import Preconditioned
from slopes.descent.trace import Trace
from slopes.errors import InputError
from slopes.fitting.build_result import build_result
from slopes.formula.design import Design
from slopes.inference.covariance import Uncertainty, reported
from slopes.inference.findings import Inference, levels_make_constant, tested_slopes
from slopes.inference.identify import Identification
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import ALONE, Residuals
from slopes.inference.sandwich import Errors, standard_errors
from slopes.moments.grouped import for_groups, grouped_leverage, grouped_moments, grouped_products
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening, factor
from slopes.options import Options
from slopes.results.fit import FitResult
from slopes.results.groups import Figures
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.rows.source import SAMPLE_ROWS, merge_all, scatter
from slopes.solvers.problem import Solution
from slopes.solvers.squares import relative_error

STACK_CELLS = 2**23
KEPT_ROWS = 500_000


def stackable(dataset: Dataset, design: Design, count: int) -> bool:
    options = dataset.options
    special = options.penalty or options.cluster or options.device == "cuda"
    plain = options.loss.quadratic and options.method == "auto" and not special
    return plain and 0 < design.width <= 32 and count * (design.width + 2) ** 2 <= STACK_CELLS


@dataclass(frozen=True)
class BatchedFit:
    """Every group's least-squares fit. Those that are not `sound` need a fit of their own."""

    design: Design
    options: Options
    moments: Moments
    whitening: Whitening
    run: Run
    sound: Any
    findings: Any = None

    @classmethod
    def fit(cls, dataset: Dataset, design: Design, count: int) -> BatchedFit:
        rows = for_groups(dataset.rows(design, grouping=0), count)
        moments = rows.reduce(partial(grouped_moments, count=count))
        form = QuadraticForm.of(moments, design.intercept)
        if not np.isfinite(moments.cross).all():
            raise InputError("Some values are too large to square. Rescale those past 1e150.")
        squares = form.hessian.diagonal(axis1=1, axis2=2)
        varies = squares > 1e-24 * moments.weight[:, None] * moments.mean[:, :-1] ** 2
        whitening = factor(form.hessian, 1e-13 * squares)
        sound = varies.all(axis=1) & (whitening.inflation.max(axis=1) < 1e4)
        sound &= moments.count > design.width + design.intercept
        if not (design.intercept or levels_make_constant(design)):
            # A group whose columns may add up to a constant has its R² about the mean.
            centred = factor(moments.cross[:, :-1, :-1], 1e-13 * moments.squares[:, :-1])
            sound &= (centred.inflation < 1e9).all(axis=1) & moments.squares[:, :-1].all(axis=1)
        whitening = Whitening(whitening.root * sound[:, None, None], whitening.inflation)

        objective = RidgeObjective(form, whitening)
        start = objective.at(np.zeros((count, design.width)))
        run = minimise(objective, Preconditioned(whitening), start, Stop(1e-14, 2))
        sound &= whitening.norm(run.point.gradient) <= TOLERANCE * objective.spread
        sound &= (
            relative_error(moments, whitening, run.point.w, run.point.cost, design.intercept)
            <= TOLERANCE
        )
        stack = cls(design, dataset.options, moments, whitening, run, sound)
        findings = rows.reduce(stack.audit)
        return replace(stack, findings=findings, sound=sound & (findings[0][2] == 0))

    @cached_property
    def centre(self) -> Floats:
        return self.moments.mean * self.design.intercept

    @property
    def freedom(self) -> Floats:
        return np.maximum(self.moments.count - self.design.width - self.design.intercept, 1)

    def audit(self, block: Block) -> tuple[Floats, Floats, list[tuple[Indices, Residuals]]]:
        """Each group's sums of squared residuals, its sandwich's meat, and some residuals."""
        groups, X, count = block.groups, block.X.minus(), len(self.sound)
        assert groups is not None
        inputs = groups, self.centre[:, :-1], self.run.point.w, self.whitening.root, block.compiled
        fitted, leverage = grouped_leverage(X, *inputs)
        fitted += self.centre[:, -1].take(groups)
        leverage = block.weighted(
            leverage + (self.design.intercept / self.moments.weight).take(groups)
        )
        residual = block.y - fitted
        squares = block.weighted(residual**2)
        heldout = squares / (1 - leverage) ** 2
        variance = block.weighted(heldout if self.options.errors == "robust" else squares)
        meat = grouped_products(X, block.y, variance, groups, self.centre, block.compiled)
        sums = [np.bincount(groups, values, count) for values in (squares, heldout)]
        sums.append(np.bincount(groups[leverage > 1 - ALONE], minlength=count))

        kept = np.empty(0, dtype=np.intp)
        if self._kept_share.any():
            kept = np.flatnonzero(scatter(block.positions) < self._kept_share.take(groups))
        return np.array(sums), meat, [(groups[kept], Residuals(fitted, residual, leverage)[kept])]

    @cached_property
    def _kept_share(self) -> Floats:
        """Of each group's residuals. If all would be too many, small groups go without."""
        counts = self.moments.count
        wanted = np.minimum(counts, SAMPLE_ROWS)
        if wanted.sum() > KEPT_ROWS:
            wanted = np.minimum(wanted, max(KEPT_ROWS // len(counts), 500)) * (counts >= 1000)
        return wanted / counts

    @cached_property
    def root(self) -> Floats:
        """Each group's whitening basis of (1, x − centre)."""
        root = np.zeros((len(self.sound), self.design.width + 1, self.design.width + 1))
        root[:, 0, 0], root[:, 1:, 1:] = (
            np.sqrt(self.design.intercept / self.moments.weight),
            self.whitening.root,
        )
        return root

    @cached_property
    def covariance(self) -> Floats:
        """In whitened variables."""
        (squares, *_), meat, _ = self.findings
        if self.options.errors == "classical":
            return np.eye(self.design.width + 1) * (squares / self.freedom)[:, None, None]
        order = np.arange(-1, self.design.width)
        with np.errstate(all="ignore"):
            whitened = self.root.mT @ meat[:, order[:, None], order] @ self.root
        more = Errors(self.options.errors).small_sample(self.moments.count, self.freedom)
        return whitened * np.reshape(more, (-1, 1, 1))

    @cached_property
    def stderr(self) -> Floats:
        with np.errstate(all="ignore"):
            return standard_errors(
                reported(self.design, self.centre[:, :-1], self.root), self.covariance
            )

    def figures(self, names: tuple[str, ...]) -> Figures:
        at, design = np.flatnonzero(self.sound), self.design
        fitted = np.column_stack([self.centre[:, -1], self.run.point.w])[..., None]
        coef = reported(design, self.centre[:, :-1], fitted)[at, not design.intercept :, 0]
        total = self.moments.normal_equations(design.intercept or levels_make_constant(design))[2][
            at
        ]
        r2 = 1 - np.divide(self.findings[0][0, at], total, out=np.ones(len(at)), where=total > 0)
        terms = ["Intercept", *design.names][not design.intercept :]
        stderr = self.stderr[at, not design.intercept :]
        return Figures(
            [names[k] for k in at.tolist()], terms, self.moments.count[at], r2, coef, stderr
        )

    @cached_property
    def _samples(self) -> tuple[Residuals, Indices]:
        """All the groups' samples in the order of the groups, and where each begins."""
        groups = np.concatenate([groups for groups, _ in self.findings[2]])
        order = np.argsort(groups, kind="stable")
        starts = np.searchsorted(groups[order], np.arange(len(self.sound) + 1))
        return merge_all(sample for _, sample in self.findings[2])[order], starts

    def model(self, numbers: dict[str, int], name: str) -> FitResult:
        k, (samples, starts) = numbers[name], self._samples
        moments, point = self.moments[k], self.run.point
        line = Line(self.centre[k, :-1], float(self.centre[k, -1]), point.w[k])
        trace = Trace()
        for step, stacked in self.run.trace.points.items():
            trace.finish(step, replace(stacked, cost=stacked.cost[k]))
        whitening = Whitening(self.whitening.root[k], self.whitening.inflation[k])
        form = QuadraticForm.of(moments, self.design.intercept)
        own: Point = RidgeObjective(form, whitening).at(point.w[k])
        solution = Solution(line, (Run(own, Status.CONVERGED, self.run.steps, trace),), whitening)

        squares, heldout, _ = self.findings[0][:, k]
        test = tested_slopes(
            self.design, moments, whitening, line.slopes, self.covariance[k, 1:, 1:]
        )
        uncertainty = Uncertainty(
            self.options.errors, self.stderr[k], float(self.freedom[k]), *test
        )
        inference = Inference(
            float(squares),
            self.design.width + self.design.intercept,
            Basis(line.anchor, self.root[k]),
            uncertainty,
            float(heldout / moments.weight),
            samples[starts[k] : starts[k + 1]],
        )
        return build_result(
            self.design, self.options, moments, solution, inference, Identification(), {}
        )
