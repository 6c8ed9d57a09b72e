"""A student's gradient, rule, schedule and loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.optimize import minimize

import slopes

HOUSES, F = slopes.houses(), "price ~ area + age"
AREA, AGE, Y = ((v - v.mean()) / v.std() for v in map(HOUSES.get, ("area", "age", "price")))
X = np.column_stack([np.ones(600), AREA, AGE])


def gradient(w):
    return X.T @ (X @ w - Y) / 600


class LogCosh:
    def value(self, y, prediction):
        return np.logaddexp(prediction - y, y - prediction) - np.log(2)

    def gradient(self, y, prediction):
        return np.tanh(prediction - y)


class Absolute:
    def value(self, y, prediction):
        return np.abs(prediction - y)

    def gradient(self, y, prediction):
        return np.sign(prediction - y)


@pytest.fixture(scope="module")
def descent():
    return slopes.descend(F, HOUSES)


def test_a_right_gradient_passes(descent):
    def by_differences(w):
        return [(descent.cost_at(w + h) - descent.cost_at(w - h)) / 2e-5 for h in 1e-5 * np.eye(3)]

    for right in gradient, by_differences, lambda w: gradient(w)[:, None]:
        assert descent.check_gradient(right) is True


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (lambda w: 600 * gradient(w), "the 1/m is lost"),
        (lambda w: 2 * gradient(w), "a factor of 2 is too many"),
        (lambda w: gradient(w) / 2, "a factor of 2 is missing"),
        (lambda w: -gradient(w), "the sign is wrong"),
        (lambda w: -1200 * gradient(w), "mean; and a factor of 2 is too many; and the sign"),
        (lambda w: gradient(w) * 600 / 599, "m − 1"),
        (lambda w: gradient(w) * 3, "is 3 times the true one."),
        (lambda w: gradient(w) * [600, 1, 1], 'except for "Intercept", where it is 600 times'),
        (lambda w: np.roll(gradient(w), -1), "the bias comes first"),
        (lambda w: gradient(w)[1:], "must be 3 numbers"),
        (lambda w: None, "must be 3 numbers"),
        (lambda w: w * np.nan, "NaN"),
        (lambda w: 0 * w, "is not that of"),
        (lambda w: gradient(np.roll(w, 1)), "is not that of"),
    ],
)
def test_a_slip_is_named(descent, wrong, named):
    result = descent.check_gradient(wrong)
    assert not result and named in str(result)
    assert_allclose(result.expected, gradient(result.w))


def test_slips_in_a_penalty_are_named():
    check = slopes.descend(F, HOUSES, penalty="ridge", strength=0.5).check_gradient
    assert check(lambda w: gradient(w) + [0, 0.5, 0.5] * w) is True
    assert "leaves out the penalty" in str(check(gradient))
    assert "bias has no penalty" in str(check(lambda w: gradient(w) + 0.5 * w))
    assert "factor of 2" in str(check(lambda w: gradient(w) + [0, 1, 1] * w))


@pytest.mark.parametrize("options", [{}, {"loss": "huber", "penalty": "lasso", "strength": 0.5}])
def test_a_rule_of_ones_own_is_run_as_ours_is(options):
    calls = []

    def in_place(w, gradient):
        calls.append(w)
        gradient *= 0.1
        w -= gradient
        return w

    own = slopes.descend(F, HOUSES, 0.1, 300, 1, method=[in_place, "gd"], **options)
    assert_equal(own.trace.parameters, own.race[1].trace.parameters)
    assert_equal(own.trace.gradient, own.race[1].trace.gradient)
    assert own.converged_at == own.race[1].converged_at and len(calls) == 300
    assert (own.method, own.rate) == ("your in_place", None)


@pytest.mark.parametrize(
    ("rate", "verdict"),
    [
        (0, "too slow"),
        (0.001, "too slow"),
        (1.99, "oscillating"),
        (2.1, "diverged"),
        (-0.1, "diverged"),
    ],
)
def test_a_rule_of_ones_own_gets_a_true_verdict(rate, verdict):
    descent = slopes.descend("price ~ area", HOUSES, steps=40, method=lambda w, g: w - rate * g)
    assert descent.verdict == verdict


def test_a_rule_that_gives_nan_has_diverged():
    descent = slopes.descend(F, HOUSES, method=lambda w, g: w * np.nan)
    assert (descent.verdict, descent.steps) == ("diverged", 0)
    assert "not a finite number" in " ".join(descent.summary().split())


@pytest.mark.parametrize(("rate", "factor"), [(None, 1), (0.5, 0.5)])
def test_a_schedule_of_ones_own(rate, factor):
    rates = [0.3, 0.2]
    descent = slopes.descend(F, HOUSES, rate, 2, schedule=lambda step: rates[step])
    w = -factor * 0.3 * gradient(np.zeros(3))
    assert_allclose(descent.trace.parameters[2], w - factor * 0.2 * gradient(w), atol=1e-14)


def test_a_loss_of_ones_own_needs_no_curvature():
    descent, w = slopes.descend(F, HOUSES, 0.5, 100, loss=LogCosh()), np.zeros(3)
    for _ in range(100):
        w = w - 0.5 * X.T @ np.tanh(X @ w - Y) / 600
    assert_allclose(descent.trace.parameters[-1], w, atol=1e-12)
    least = minimize(lambda w: np.log(np.cosh(X @ w - Y)).mean(), w).fun
    assert descent.minimum == pytest.approx(least) and descent.verdict == "converged"


def test_a_loss_with_a_corner_has_its_minimum():
    median = slopes.descend(F, HOUSES, steps=0, loss="quantile")
    own = slopes.descend(F, HOUSES, steps=0, loss=Absolute())
    assert own.minimum == pytest.approx(2 * median.minimum, rel=1e-6)


@pytest.mark.parametrize("kind", [ZeroDivisionError, ValueError, TypeError, OSError, StopIteration])
def test_what_their_code_raises_reaches_them_unchanged(descent, kind):
    error = kind("mine")

    def broken(first, second=None, third=None):
        raise error

    class BrokenValue(LogCosh):
        value = broken

    class BrokenGradient(LogCosh):
        gradient = broken

    for call in (
        lambda: descent.check_gradient(broken),
        lambda: slopes.descend(F, HOUSES, method=broken),
        lambda: slopes.descend(F, HOUSES, schedule=broken),
        lambda: slopes.descend(F, HOUSES, loss=BrokenValue()),
        lambda: slopes.descend_arrays(AREA, Y, loss=BrokenGradient()),
    ):
        with pytest.raises(kind) as caught:
            call()
        assert caught.value is error


def test_a_loss_that_is_not_convex_is_judged_by_the_lowest_found():
    class Cauchy:
        def value(self, y, prediction):
            return np.log1p((prediction - y) ** 2)

        def gradient(self, y, prediction):
            return 2 * (prediction - y) / (1 + (prediction - y) ** 2)

    descent = slopes.descend(F, HOUSES, loss=Cauchy())
    least = minimize(lambda w: np.log1p((X @ w - Y) ** 2).mean(), np.zeros(3)).fun
    assert descent.cost == pytest.approx(least) and descent.minimum == pytest.approx(least)
    assert "of the lowest found" in descent.summary()


def test_a_loss_with_a_wrong_gradient_is_refused_in_the_units_that_it_saw():
    class Backwards(LogCosh):
        def gradient(self, y, prediction):
            return np.tanh(y - prediction)

    with pytest.raises(slopes.InputError, match=f"not the derivative.*At y = {Y[0]:.6g} "):
        slopes.descend(F, HOUSES, loss=Backwards())
