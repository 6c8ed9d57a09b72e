import numpy as np
import pytest
from numpy.testing import assert_allclose

import slopes

AREA = "`Area in sq ft`"


def by_hand(X, y, rate, steps, start, gain=1):
    w, b, path = np.full(X.shape[1], float(start)), float(start), []
    for _ in range(steps + 1):
        errors = np.array([row @ w + b - target for row, target in zip(X, y, strict=True)])
        path.append([gain * (errors**2).mean() / 2, b, *w])
        w, b = w - rate * gain * errors @ X / len(y), b - rate * gain * errors.mean()
    return np.array(path)


@pytest.mark.parametrize(("raw", "cost", "rate"), [(False, "half-mse", 0.05), (True, "mse", 2e-5)])
def test_iterates_are_the_textbooks(houses, raw, cost, rate):
    table = houses[["area", "age", "price"]][:80].to_numpy(float)
    table = table if raw else (table - table.mean(axis=0)) / table.std(axis=0)
    expected = by_hand(table[:, :2], table[:, 2], rate, 200, 1, gain=2 if cost == "mse" else 1)
    trace = slopes.descend(
        "price ~ area + age", houses[:80], rate, 200, 1, raw=raw, cost=cost
    ).trace
    assert_allclose(
        np.column_stack([trace.cost, trace.parameters]), expected, rtol=1e-10, atol=1e-10
    )


def test_sgd_on_a_batch_of_every_row_is_gd(houses):
    gd, sgd = (
        slopes.descend("price ~ area", houses, 0.1, 30, method=m, batch_size=600)
        for m in ("gd", "sgd")
    )
    assert_allclose(sgd.trace.parameters, gd.trace.parameters, atol=1e-12)


def test_sgd_is_seeded(houses):
    a, b, c = (
        slopes.descend("price ~ area", houses, steps=50, method="sgd", seed=s).coef
        for s in (1, 1, 2)
    )
    assert a == b != c


def test_the_london_line(flats):
    descent = slopes.descend(f"Price ~ {AREA}", rate=0.003, steps=5000, start=1, **flats)
    assert descent.coef["Area in sq ft"] == pytest.approx(0.80581624, abs=5e-9)
    assert descent.coef["Intercept"] == pytest.approx(0, abs=1e-6)
    assert descent.minimum == pytest.approx(0.175330, abs=5e-7)
    assert (descent.verdict, descent.steps) == ("converged", 5000)


@pytest.mark.parametrize(
    ("terms", "cost", "minimum", "verdict"),
    [
        (f"poly({AREA}, 2)", 0.1550746, 0.155073, "converged"),
        (f"poly({AREA}, 3)", 0.1548146, 0.143764, "too slow"),
        (f"poly({AREA}, 3) + sqrt({AREA})", 0.1551093, 0.142150, "too slow"),
    ],
)
def test_the_london_curves(flats, terms, cost, minimum, verdict):
    descent = slopes.descend(f"Price ~ {terms}", rate=0.003, steps=10_000, start=1, **flats)
    assert descent.cost == pytest.approx(cost, abs=1e-7)
    assert descent.minimum == pytest.approx(minimum, abs=5e-7)
    assert descent.verdict == verdict


def test_one_raw_recipe_crawls_on_one_file_and_diverges_on_another(shared, flats):
    recipe = {"raw": True, "cost": "mse", "rate": 1e-4, "steps": 1000}
    slow = slopes.descend("x2 ~ x1", shared / "tables" / "points.csv", **recipe)
    assert list(slow.coef.values()) == pytest.approx([0.0889365, 1.4777441], abs=5e-8)
    assert slow.verdict == "too slow"
    assert "7.99102" in slow.summary()
    wild = slopes.descend(f"Price ~ {AREA}", **recipe, **flats)
    assert wild.verdict == "diverged" and np.isfinite(wild.cost)
    assert wild.stable_rate == pytest.approx(7.2e-7, rel=0.01)


@pytest.mark.parametrize(
    ("rate", "verdict"),
    [
        (0.001, "too slow"),
        (0.5, "converged"),
        (1.99, "oscillating"),
        (2, "oscillating"),
        (2.001, "diverged"),
    ],
)
def test_verdicts_on_a_cost_of_curvature_one(houses, rate, verdict):
    descent = slopes.descend("price ~ area", houses, rate, steps=100)
    assert descent.verdict == verdict
    assert descent.stable_rate == pytest.approx(2)


def test_the_estimate_of_more_steps_comes_true(houses):
    first = slopes.descend("price ~ poly(area, 2)", houses, 0.01, steps=300)
    later = (
        slopes.descend("price ~ poly(area, 2)", houses, 0.01, 300 + k * first.more_steps)
        for k in (0.9, 1)
    )
    assert [descent.verdict for descent in later] == ["too slow", "converged"]


def test_stop_below(houses):
    descent = slopes.descend("price ~ area", houses, 0.01, stop_below=0.2)
    assert descent.trace.cost[-1] < 0.2 <= descent.trace.cost[-2]
    assert (
        "never get below 0.01" in slopes.descend("price ~ area", houses, stop_below=0.01).summary()
    )


def test_ladder_and_race(houses):
    methods = ["gd", "momentum", "cg", "adam"]
    descent = slopes.descend(
        "price ~ poly(area, 2)", houses, ladder=True, method=methods, steps=3000
    )
    assert [run.rate for run in descent.ladder] == [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]
    assert [run.verdict for run in descent.ladder[::7]] == ["too slow", "diverged"]
    assert [run.verdict for run in descent.race] == ["converged"] * 4
    assert descent.race[2].steps <= 3 < descent.race[1].steps < descent.race[0].steps


def test_a_long_trace_is_thinned(houses):
    trace = slopes.descend("price ~ area", houses, 1e-6, steps=50_001).trace
    assert 5000 < len(trace.step) <= 10_002
    assert {0, 500, 49_500, 50_001} <= set(trace.step)
