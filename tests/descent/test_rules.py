"""What every step rule must do, each on an objective of its own kind."""

import re
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.linear_model import Lasso, QuantileRegressor

import slopes
from slopes.data.matrices import rows_from
from slopes.descent import rules
from slopes.descent.active_set import ActiveSet
from slopes.descent.coordinate import Coordinate
from slopes.descent.factored import Factored
from slopes.descent.interior import InteriorPoint
from slopes.descent.linear_program import LinearProgram
from slopes.descent.loop import Status, Stop, minimise
from slopes.descent.newton import Newton
from slopes.descent.point import Point
from slopes.descent.quadratic import LassoObjective, QuadraticForm, RidgeObjective
from slopes.descent.schedule import InverseDecay
from slopes.hessians.dense import DenseHessian
from slopes.hessians.implicit import ImplicitData
from slopes.hessians.working_set import WorkingSet
from slopes.losses.penalty import Penalty
from slopes.moments.scaling import Scaling
from slopes.objectives.residual import RowSquares
from slopes.solvers.conjugate import Restarted

RANDOM = np.random.default_rng(3)
X = RANDOM.normal(size=(41, 4)) + 0.5 * RANDOM.normal(size=(41, 1))
X /= np.linalg.norm(X, axis=0)
Y = X @ [3, -2, 0, 1] + 0.1 * RANDOM.normal(size=41)
ZERO, LASSO = np.zeros(4), Penalty.uniform(4, l1=0.3)
FORM = QuadraticForm(DenseHessian(X.T @ X), -Y @ X, Y @ Y / 2)
LEAST_SQUARES = np.linalg.lstsq(X, Y)[0]


@dataclass
class Case:
    rule: object
    objective: object
    optimum: np.ndarray
    start: object = None

    def first(self):
        return self.objective.at(ZERO if self.start is None else self.start)

    def run(self, steps=5000):
        return minimise(self.objective, self.rule, self.first(), Stop(1e-9, steps))


class Squares:
    """The least that Newton's rule needs. Its step is too long, so the rule has to back up."""

    def at(self, w, damping=0):
        gradient = (X @ w - Y) @ X
        return Point(w, np.sum((X @ (w - LEAST_SQUARES)) ** 2), gradient, np.linalg.norm(gradient))

    def after(self, point, step, damping):
        return self.at(point.w + step)

    def newton_step(self, point, damping):
        return -2.5 * np.linalg.solve(X.T @ X, point.gradient)

    def improves(self, point, trial, step):
        return trial.cost < point.cost


def smooth(rule):
    return Case(rule, RidgeObjective(FORM, Scaling.of(np.ones(4))), LEAST_SQUARES)


def kinked(rule, objective):
    peer = Lasso(0.3 / len(Y), fit_intercept=False, tol=1e-14).fit(X, Y)
    return Case(rule, objective, peer.coef_)


def on_rows():
    data = ImplicitData.read(rows_from(X, Y, None, {}))
    metric = data.quadratic_form(False).hessian.conditioning(ZERO).metric
    rule = Restarted(Penalty.uniform(4), 1e-10)
    return Case(rule, RowSquares(data, False, metric, ZERO), LEAST_SQUARES)


def median():
    program = LinearProgram(X, Y, 0.5, np.zeros((0, 4)), ZERO, np.abs(Y).sum())
    peer = QuantileRegressor(alpha=0, fit_intercept=False).fit(X, Y)
    return Case(InteriorPoint(1e-10), program, peer.coef_, program.start())


CASES = [
    smooth(rules.GradientDescent(0.5)),
    smooth(rules.Momentum(0.5, 0.3)),
    smooth(rules.Adam(0.05)),
    smooth(rules.Stochastic(0.5, lambda: repeat(lambda point: point.gradient), InverseDecay(1000))),
    smooth(rules.OwnRule(lambda w, gradient: w - 0.5 * gradient)),
    smooth(rules.NonlinearConjugateGradient(lambda w: FORM.at(w)[1])),
    smooth(rules.ConjugateGradient(Scaling.of(np.ones(4)))),
    smooth(rules.Preconditioned(FORM.hessian.preconditioner(ZERO))),
    kinked(Coordinate(X.T @ X, 1e-10, compiled=False), LassoObjective(FORM, LASSO)),
    kinked(WorkingSet(1e-10, compiled=False), LassoObjective(FORM, LASSO)),
    kinked(ActiveSet(), Factored(X, Y, LASSO, 1e-16)),
    Case(Newton(0.01), Squares(), LEAST_SQUARES),
    on_rows(),
    median(),
]
every_rule = pytest.mark.parametrize("case", CASES, ids=lambda case: type(case.rule).__name__)


def line_of(point):
    return getattr(point.w, "line", point.w)


def test_no_rule_is_left_out():
    source = "\n".join(path.read_text() for path in Path(slopes.__file__).parent.rglob("*.py"))
    classes = re.split(r"^class ", source, flags=re.MULTILINE)[1:]
    found = {re.match(r"\w+", text)[0] for text in classes if "def steps(self, " in text}
    assert found - {"Rule"} == {type(case.rule).__name__ for case in CASES}


@every_rule
def test_it_descends_to_the_optimum(case):
    run = case.run()
    assert run.status is Status.CONVERGED
    assert run.point.cost < case.first().cost
    assert_allclose(line_of(run.point), case.optimum, atol=1e-6)


@every_rule
def test_it_keeps_no_state_between_runs(case):
    first, second = case.run(steps=3), case.run(steps=3)
    assert_equal(line_of(first.point), line_of(second.point))


@every_rule
def test_it_changes_no_point_that_it_was_given_or_gave(case):
    start = case.first()
    seen = [(start, deepcopy((start.w, start.gradient)))]
    for point in islice(case.rule.steps(case.objective, start), min(case.run().steps, 4)):
        seen.append((point, deepcopy((point.w, point.gradient))))
    assert len(seen) > 1
    for point, copy in seen:
        assert_equal((point.w, point.gradient), copy)


@every_rule
def test_each_point_is_the_objectives_own(case):
    point = case.run(steps=2).point
    afresh = case.objective.at(point.w)
    assert point.cost == pytest.approx(afresh.cost)
    assert_allclose(point.gradient, afresh.gradient, atol=1e-12)
