"""The cost as the textbook sets it up, over a bias and weights, and each method's own rate."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.descent.loop import Rule, Stop, minimise
from slopes.descent.point import Point
from slopes.descent.quadratic import QuadraticForm, RidgeObjective
from slopes.descent.rules import Adam, ConjugateGradient, GradientDescent, Momentum, Stochastic
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData, DenseHessian
from slopes.hessians.kinds import as_dense
from slopes.moments.gather import with_ones
from slopes.moments.margins import centre_of
from slopes.moments.scaling import Scaling
from slopes.moments.whiten import factor, whiten
from slopes.rows.block import collect
from slopes.rows.line import Line
from slopes.solvers.specification import Solution, Specification

Method: TypeAlias = Literal["gd", "momentum", "cg", "adam", "sgd"]
METHODS: tuple[Method, ...] = get_args(Method)


@dataclass(frozen=True)
class Textbook:
    """J = (gain/2m) Σ residual² on the columns (z − centre)/scale. Any bias comes first."""

    data: DenseData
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
        raw: bool = False,
        gain: float = 1,
        ridge: Floats | float = 0,
    ) -> Textbook:
        moments = data.moments
        centre = centre_of(moments, intercept and not raw)
        products = with_ones(moments, centre) / moments.weight
        scale = np.ones(len(products)) if raw else np.sqrt(products.diagonal())
        scale[scale == 0] = 1
        inputs = np.arange(len(centre) - 1)
        products[inputs, inputs] += ridge
        products *= gain / np.outer(scale, scale)
        order = np.append(-1, inputs) if intercept else inputs
        hessian = products[np.ix_(order, order)]
        form = QuadraticForm(DenseHessian(hessian), -products[order, -2], products[-2, -2] / 2)
        return cls(data, intercept, centre, scale[:-1], gain, hessian, form)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The cost's curvatures, flattest first, and their directions. Level ones are left out."""
        curvatures, directions = np.linalg.eigh(self.hessian)
        curved = curvatures > 1e-14 * curvatures[-1]
        return curvatures[curved], directions[:, curved]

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

    def rule(
        self, method: str, rate: float | None = None, batch_size: int = 32, seed: int = 0
    ) -> Rule:
        """The named rule. With no rate, one is chosen from the cost's curvatures."""
        flattest, steepest = self.spectrum[0][[0, -1]].tolist()
        flattest = max(flattest, 1e-8 * steepest)
        match method:
            case "gd":  # The largest rate that overshoots in no direction.
                return GradientDescent(rate or 1 / steepest)
            case "momentum":  # The most momentum that does not swing about in the flattest one.
                damped = (1 - np.sqrt(flattest / steepest)) ** 2
                return Momentum(rate, 0.9) if rate else Momentum(1 / steepest, float(damped))
            case "cg":
                return ConjugateGradient(Scaling(np.ones(len(self.form.slope))), 1e-9)
            case "adam":  # Its steps are as long as its rate, so that is sized to the parameters.
                return Adam(rate or 0.05 * float(np.sqrt(2 * self.form.height / steepest) or 1))
        batches = partial(self._batches, batch_size, seed)
        if rate:
            return Stochastic(rate, batches)
        X, _, weights = self._sample
        rate = 0.5 / (steepest + self.gain * float((weights * np.vecdot(X, X)).max()) / batch_size)
        return Stochastic(rate, batches, patience=2 / (rate * flattest))

    @cached_property
    def _sample(self) -> tuple[Floats, Floats, Floats]:
        block = collect(self.data.sample)
        X = block.X.minus(self.centre[:-1]) / self.scale[:-1]
        X = np.column_stack([np.ones(len(X)), X]) if self.intercept else X
        weights = block.weighted(np.ones(len(X)))
        return X, (block.y - self.centre[-1]) / self.scale[-1], weights / weights.mean()

    def _batches(self, size: int, seed: int) -> Iterator[Callable[[Point], Floats]]:
        """Shuffle the rows and deal them into mini-batches, again and again.

        A batch's gradient is the whole gradient plus the batch's departure from the sample that it
        is drawn from. Where the sample is all the rows, that is just the batch's own gradient.
        """
        X, y, weights = self._sample
        xx, xy = (X.T * weights) @ X / len(y), (weights * y) @ X / len(y)

        def gradient(rows: Indices, point: Point) -> Floats:
            own = (weights[rows] * (X[rows] @ point.w - y[rows])) @ X[rows] / len(rows)
            return point.gradient + self.gain * (own - (xx @ point.w - xy))

        random = np.random.default_rng(seed)
        while True:
            for rows in np.array_split(random.permutation(len(y)), -(-len(y) // size)):
                yield partial(gradient, rows)


def fit_by_method(data: DenseData, spec: Specification) -> Solution:
    """Fit by one of the textbook's rules on z-scored columns, judged in the whitened metric."""
    moments = data.moments
    whitening = whiten(moments, data.rows, spec.intercept, spec.penalty.l2 * moments.weight)
    kept = whitening.kept
    book = Textbook.of(data.select(kept), spec.intercept, ridge=spec.penalty.l2[kept])
    objective = RidgeObjective(book.form, factor(book.hessian))
    start = objective.at(np.zeros(len(book.form.slope)))
    stop = Stop(1e-9, 20_000 if spec.method == "sgd" else 100_000, above=1e9)
    run = minimise(objective, book.rule(spec.method), start, stop)
    line = book.line(run.point.w).spread_over(kept, data.rows.width)
    return Solution(line, (run,), whitening, cost_unit=moments.weight * book.scale[-1] ** 2)


def for_textbook(data: Data) -> DenseData:
    """The same data, if it has few enough columns."""
    return as_dense(data, "The textbook methods take")
