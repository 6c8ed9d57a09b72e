"""What students' own code is told when it goes wrong."""

import numpy as np
import pytest

import slopes

FORMULA = "price ~ area + age"


def said(descent):
    return " ".join(descent.summary().split())


def test_a_rule_that_settles_elsewhere_is_not_called_oscillating(houses):
    descent = slopes.descend(FORMULA, houses, method=lambda w, g: 0.9 * w - 0.1 * g, steps=2000)
    assert descent.verdict == "too slow"
    assert "no longer move it" in said(descent)


def test_a_rule_that_climbs_is_told_so(houses):
    assert "uphill" in said(slopes.descend(FORMULA, houses, method=lambda w, g: w + 1e-4 * g))


def test_a_rule_with_a_memory_is_not_carried_to_the_next_formula(houses):
    steps = []

    def slowing(w, gradient):
        steps.append(None)
        return w - gradient / len(steps)

    formulas = ["price ~ area", "price ~ age"]
    with pytest.raises(slopes.InputError, match="keeps state"):
        slopes.descend(formulas, houses, method=slowing, steps=5)
    assert len(slopes.descend(formulas, houses, method=lambda w, g: w - g / 2, steps=5)) == 2


def test_a_loss_with_no_minimum_is_refused(houses):
    class Logistic:
        def value(self, y, prediction):
            return np.logaddexp(0, prediction) - y * prediction

        def gradient(self, y, prediction):
            return (1 + np.tanh(prediction / 2)) / 2 - y

    houses["dear"] = 1.0 * (houses.price > houses.price.median())
    with pytest.raises(slopes.InputError, match="no minimum"):
        slopes.descend("dear ~ area", houses, loss=Logistic())
    assert slopes.descend("dear ~ area", houses, loss=Logistic(), scale="inputs").converged_at


def test_two_rows_leave_two_readings_of_a_slip_and_a_bias_may_be_last():
    descent = slopes.descend_arrays([1, 2], [300, 500], raw=True)
    message = descent.check_gradient(lambda w: 2 * descent.gradient_at(w)).message
    assert "1/m is lost" in message
    assert "factor of 2" in message
    X = np.array([[1, 1], [2, 1]])
    assert "last" in descent.check_gradient(lambda w: X.T @ (X @ w - [300, 500]) / 2).message


def test_sgd_leaves_a_lassos_corner_by_its_own_batch(random):
    X, y = random.normal(size=(40, 3)), random.normal(size=40)
    options = {"penalty": "lasso", "strength": 0.2, "method": "sgd", "batch_size": 4, "raw": True}
    descent = slopes.descend_arrays(X, y, 0.05, 10, intercept=False, **options)
    l1, w = 0.2 * np.sqrt((X**2).mean(axis=0)), np.zeros(3)
    for step, rows in enumerate(np.random.default_rng(0).permutation(40).reshape(10, 4), 1):
        slope = X[rows].T @ (X[rows] @ w - y[rows]) / 4
        new = w - 0.05 * (slope + np.where(w == 0, -slope.clip(-l1, l1), l1 * np.sign(w)))
        w = np.where(new * w < 0, 0, new)
        assert descent.trace.parameters[step] == pytest.approx(w)


def test_a_rate_that_dies_away_promises_no_arrival(houses):
    descent = slopes.descend(FORMULA, houses, 0.01, 100, schedule="exponential", half_life=50)
    assert descent.more_steps is None
    assert "may never get there" in said(descent)
