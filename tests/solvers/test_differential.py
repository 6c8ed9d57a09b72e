"""Random hard problems: every fit must converge, and no outside method may find a lower cost.

SLOPES_TRIALS=20000 runs that many in place of a few hundred.
"""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from reference import Problem, excess
from sklearn.exceptions import ConvergenceWarning

import slopes
from slopes import estimators

TRIALS = int(os.environ.get("SLOPES_TRIALS", 300))
BATCH = 25
RARE = (632, 3047, 3847, 5463, 6266, 9658, 9757, 11487, 12545, 13451, 13738, 16351, 18692, 19391)
"""Each of these needs a safeguard that the first few hundred do not."""


def draw_rows(random, count, width):
    X = random.normal(size=(count, width))
    if random.random() < 0.4:  # Ties.
        X = random.integers(0, random.choice([2, 4]), (count, width)).astype(float)
    if width > 1 and random.random() < 0.4:  # Columns that are nearly or quite the same.
        gap = random.choice([0, 0, 1e-2, 1e-4, 1e-6, 1e-8])
        X[:, -1] = X[:, :-1][:, :2].sum(axis=1) + gap * random.normal(size=count)
    slopes = random.normal(size=width) * (np.arange(width) < 8)
    noise = random.standard_t(2, count) * random.choice([0, 1e-6, 0.1, 1, 1])
    y = X @ slopes + noise + random.normal()
    if random.random() < 0.3:
        y = y.round()
    if random.random() < 0.5:  # A group of rows on another scale.
        group, scale = random.random(count) < random.random(), 10.0 ** random.integers(1, 10)
        kind = random.integers(3)
        y = np.where(group, y * scale, y)
        if kind == 1:
            X[group] *= scale
        if kind == 2:
            X[:, 0] = group
    if random.random() < 0.4:
        X *= 10.0 ** random.integers(-4, 5, width)
    if random.random() < 0.15:
        X[:, 0] += 1e6 * X[:, 0].std()
    weights = np.ones(count)
    if random.random() < 0.4:
        weights = np.exp(random.normal(size=count) * random.choice([0.5, 3]))
    return X, y * 10.0 ** random.choice([0, 0, -7, 7]), weights


def by_fit_arrays(random, problem):
    """The problem with the penalty that the reference gives for `fit`, and a way to fit it."""
    penalty = [None, None, "ridge", "lasso", "elasticnet"][random.integers(5)]
    options = {"loss": problem.loss, "intercept": problem.intercept}
    if problem.loss == "quantile":
        options["quantile"] = problem.quantile
    if penalty:
        values = np.column_stack([problem.X, problem.y])
        if problem.intercept:
            values = values - values[0]
            values -= np.average(values, axis=0, weights=problem.weights)
        *spread, unit = np.sqrt(np.average(values**2, axis=0, weights=problem.weights))
        share, spread = {"ridge": 0, "lasso": 1, "elasticnet": 0.5}[penalty], np.array(spread)
        strength = 10 ** random.uniform(-6, 0)
        if problem.loss == "squared":
            strength, unit = (strength * (unit or 1), unit) if share else (strength, 1)
        l1, l2 = strength * share * spread, strength * (1 - share) * spread**2 / (unit or 1)
        problem = replace(problem, l1=l1, l2=l2)
        options |= {"penalty": penalty, "strength": strength}

    def fit(X, y, weights):
        model = slopes.fit_arrays(X, y, weights, **options)
        return model.estimates, model.converged

    return problem, fit


def by_estimator(random, problem, total_weight):
    alpha, ones = 10 ** random.uniform(-4, 1) * (random.random() < 0.7), np.ones(len(problem.l1))
    if problem.loss == "quantile":
        estimator = estimators.QuantileRegressor(quantile=problem.quantile, alpha=alpha)
        problem = replace(problem, l1=alpha * ones)
    elif problem.loss == "huber":
        estimator = estimators.HuberRegressor(alpha=alpha)
        problem = replace(problem, l2=2 * alpha / total_weight * ones)
    else:
        share, positive = random.choice([0, 0.5, 1]), bool(random.random() < 0.3)
        estimator = estimators.ElasticNet(alpha, l1_ratio=share, positive=positive)
        l1, l2 = alpha * share * ones, alpha * (1 - share) * ones
        problem = replace(problem, l1=l1, l2=l2, positive=positive)

    def fit(X, y, weights):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            estimator.set_params(fit_intercept=problem.intercept).fit(X, y, weights)
        return np.append(estimator.intercept_, estimator.coef_), not caught

    return problem, fit


def trial(seed):
    """The kind of problem, whether its fit converged, and its `excess`."""
    random = np.random.default_rng(seed)
    shape = random.choice(
        ["tall", "square", "long", "padded", "wide"], p=[0.5, 0.32, 0.05, 0.1, 0.03]
    )
    count, width = {
        "tall": (random.integers(6, 40), random.integers(1, 6)),
        "square": (random.integers(2, 12), random.integers(2, 14)),
        "long": (random.integers(500, 1200), random.integers(1, 4)),
        "padded": (random.integers(6, 30), random.integers(1, 6)),
        "wide": (random.integers(3, 7), random.integers(2049, 2100)),
    }[shape]
    losses = ["squared", "huber"] + ["quantile"] * (shape not in ("padded", "wide"))
    X, y, weights = draw_rows(random, count, width)
    none, quantile = np.zeros(width), random.choice([0.5, 0.5, 0.1, 0.75, 0.99])
    intercept = bool(random.random() < 0.8)
    problem = Problem(X, y, weights, intercept, str(random.choice(losses)), quantile, none, none)

    if shape == "wide" and problem.loss == "huber":
        X[:, 300:] = 0  # An elastic net on thousands of columns takes minutes under this loss.
    copies = 1
    if shape == "padded":  # The same problem, on the route for data that is both tall and wide.
        copies = 2200 // count + 1
        X = scipy.sparse.csr_array(np.tile(X, (copies, 1)))
        X.resize((count * copies, 2100))
        y, weights = np.tile(y, copies), np.tile(weights, copies)
    if random.random() < 0.5:
        problem, fit = by_fit_arrays(random, problem)
    else:
        problem, fit = by_estimator(random, problem, weights.sum())
    line, converged = fit(X, y, weights)
    penalty = "l1" * bool(problem.l1.any()) + "l2" * bool(problem.l2.any()) + "+" * problem.positive
    return f"{shape} {problem.loss} {penalty}", converged, excess(problem, line[: width + 1])


@pytest.mark.parametrize("seeds", [RARE, *(range(k, k + BATCH) for k in range(0, TRIALS, BATCH))])
def test_every_fit_converges_to_the_minimum(seeds):
    results = {seed: trial(seed) for seed in seeds}
    assert {seed: r for seed, r in results.items() if not (r[1] and r[2] <= 1)} == {}
