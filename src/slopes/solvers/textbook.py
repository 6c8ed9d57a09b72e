"""The cost as the textbook sets it up, over a bias and weights, and a fit by its rules."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from slopes.compute.arrays import Floats, widened
from slopes.descent.loop import Rule, Stop, minimise
from slopes.descent.quadratic import QuadraticForm, RidgeObjective, extremes, principal_axes
from slopes.descent.rules import Adam, ConjugateGradient, GradientDescent, Momentum, Stochastic
from slopes.descent.schedule import InverseDecay
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData, DenseHessian
from slopes.hessians.kinds import as_dense
from slopes.losses.custom import DifferentiableLoss
from slopes.losses.squared import Squared
from slopes.moments.gather import with_ones
from slopes.moments.margins import centre_of
from slopes.moments.scaling import Scaling
from slopes.moments.whiten import factor, whiten
from slopes.objectives.textbook import RowLoss, sampled_batches
from slopes.rows.block import Rows, collect
from slopes.rows.line import Line
from slopes.solvers.specification import Solution, Specification

Method: TypeAlias = Literal["gd", "momentum", "cg", "adam", "sgd"]
METHODS: tuple[Method, ...] = get_args(Method)
BATCH_SIZE = 32


@dataclass(frozen=True)
class Textbook:
    """J = (gain/2m) Σ residual² on the columns (z − centre)/scale. Any bias comes first."""

    intercept: bool
    centre: Floats
    scale: Floats
    gain: float
    hessian: Floats
    form: QuadraticForm

    @classmethod
    def of(
        cls,
        data: DenseData,
        intercept: bool,
        scales_inputs: bool = True,
        scales_target: bool = True,
        gain: float = 1,
        ridge: Floats | float = 0,
    ) -> Textbook:
        moments = data.moments
        scaled = np.append(np.full(data.rows.width, scales_inputs), scales_target)
        centre = np.where(scaled, centre_of(moments, intercept), 0)
        products = with_ones(moments, centre) / moments.weight
        scale = np.where(np.append(scaled, False), np.sqrt(products.diagonal()), 1)
        scale[scale == 0] = 1
        inputs = np.arange(len(centre) - 1)
        products[inputs, inputs] += ridge
        products *= gain / np.outer(scale, scale)
        order = np.append(-1, inputs) if intercept else inputs
        hessian = products[np.ix_(order, order)]
        form = QuadraticForm(DenseHessian(hessian), -products[order, -2], products[-2, -2] / 2)
        return cls(intercept, centre, scale[:-1], gain, hessian, form)

    def line(self, w: Floats) -> Line:
        """The parameters as a line in the original units."""
        level, weights = 0.0, w
        if self.intercept:
            level, weights = float(self.centre[-1] + self.scale[-1] * w[0]), w[1:]
        return Line(self.centre[:-1], level, weights * self.scale[-1] / self.scale[:-1])

    def parameters(self, line: Line) -> Floats:
        """The inverse of `line`."""
        weights = line.slopes * self.scale[:-1] / self.scale[-1]
        bias = line.level + (self.centre[:-1] - line.anchor) @ line.slopes - self.centre[-1]
        return np.append(bias / self.scale[-1], weights) if self.intercept else weights

    def scaled(self, rows: Rows, loss: DifferentiableLoss) -> RowLoss:
        """The mean loss of these rows, which are brought into memory in the units descended in."""
        block = collect(rows)
        X = block.X.minus(self.centre[:-1]) / self.scale[:-1]
        X = np.column_stack([np.ones(len(X)), X]) if self.intercept else X
        weights = block.weighted(np.ones(len(X)))
        y = (widened(block.y) - self.centre[-1]) / self.scale[-1]
        offset = None if block.X.offset is None else block.X.offset / self.scale[-1]
        return RowLoss(X, y, self.gain * weights / weights.mean(), loss, offset)

    def adams_rate(self) -> float:
        """Its steps are about as long as its rate, so that is sized to the parameters."""
        steepest = principal_axes(self.hessian)[0][-1]
        return 0.05 * float(np.sqrt(2 * self.form.height / steepest) or 1)


def conjugate_gradient(width: int) -> ConjugateGradient:
    """The textbook's, with no preconditioner."""
    return ConjugateGradient(Scaling(np.ones(width)), recheck_below=1e-9)


def safe_batch_rate(rows: RowLoss, batch_size: int, steepest: float, curvature: float = 1) -> float:
    """One at which not even the batch with the farthest row overshoots."""
    farthest = float((rows.weights * np.vecdot(rows.X, rows.X)).max())
    return 0.5 / (steepest + curvature * farthest / batch_size)


def fit_by_method(data: DenseData, spec: Specification) -> Solution:
    """Fit by one of the textbook's rules on z-scored columns, judged in the whitened metric."""
    moments = data.moments
    whitening = whiten(moments, data.rows, spec.intercept, spec.penalty.l2 * moments.weight)
    kept = whitening.kept
    data_kept = data.select(kept)
    book = Textbook.of(data_kept, spec.intercept, ridge=spec.penalty.l2[kept])
    objective = RidgeObjective(book.form, factor(book.hessian))
    start = objective.at(np.zeros(len(book.form.slope)))
    stop = Stop(1e-9, 20_000 if spec.method == "sgd" else 100_000, above=1e9)
    run = minimise(objective, _tuned_rule(book, data_kept, spec.method), start, stop)
    line = book.line(run.point.w).spread_over(kept, data.rows.width)
    return Solution(line, (run,), whitening, cost_unit=moments.weight * book.scale[-1] ** 2)


def _tuned_rule(book: Textbook, data: DenseData, method: str) -> Rule:
    """The named rule, with the constants that suit the cost's curvatures."""
    flattest, steepest = extremes(principal_axes(book.hessian)[0])
    match method:
        case "gd":  # The largest rate that overshoots in no direction.
            return GradientDescent(1 / steepest)
        case "momentum":  # The most momentum that does not swing about in the flattest one.
            return Momentum(1 / steepest, (1 - (flattest / steepest) ** 0.5) ** 2)
        case "cg":
            return conjugate_gradient(len(book.hessian))
        case "adam":
            return Adam(book.adams_rate())
    sample = book.scaled(data.sample, Squared())
    rate = safe_batch_rate(sample, BATCH_SIZE, steepest)
    batches = partial(sampled_batches, sample, BATCH_SIZE, 0)
    return Stochastic(rate, batches, InverseDecay(2 / (rate * flattest)))


def for_textbook(data: Data) -> DenseData:
    """The same data, if it has few enough columns."""
    return as_dense(data, "The textbook methods take")
