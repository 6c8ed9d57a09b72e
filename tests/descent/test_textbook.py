import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import slopes

AREA = "`Area in sq ft`"
F = "price ~ area + age"


def words(result):
    return " ".join(result.summary().split())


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
    slow = slopes.descend("x2 ~ x1", shared("tables/points.csv"), **recipe)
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
    gd, _, cg, _ = (run.converged_at for run in descent.race)
    assert cg <= 3 < gd


def test_a_long_trace_is_thinned(houses):
    trace = slopes.descend("price ~ area", houses, 1e-6, steps=50_001).trace
    assert 5000 < len(trace.step) <= 10_002
    assert {0, 500, 49_500, 50_001} <= set(trace.step)


def test_a_long_trace_keeps_what_is_printed_within_its_room(houses):
    trace = slopes.descend("price ~ area", houses, 1e-6, steps=30_000, every=7).trace
    assert len(trace.step) <= 10_002 and set(range(0, 30_000, 7)) <= set(trace.step)


@pytest.mark.parametrize("method", ["gd", "momentum", "cg", "adam", "sgd"])
def test_exactly_the_steps_asked_for(houses, method):
    descent = slopes.descend(F, houses, rate=0.1, steps=1000, method=method)
    assert descent.trace.step.tolist() == list(range(1001))
    assert descent.trace.gradient.shape == descent.trace.parameters.shape == (1001, 3)


def test_a_diverging_run_takes_its_steps_until_they_would_overflow(houses):
    short, long = (slopes.descend("price ~ area", houses, 3, steps) for steps in (200, 2000))
    assert short.steps == 200 < long.steps < 2000 and short.verdict == long.verdict == "diverged"
    assert_allclose(short.cost - short.minimum, (0.5 - short.minimum) * 4.0**200, rtol=1e-10)
    assert np.isfinite(long.trace.cost).all() and "before the numbers overflow" in words(long)


def test_epochs(houses):
    descent = slopes.descend(F, houses, 0.01, method=["sgd", "gd"], epochs=3, batch_size=64)
    assert [run.steps for run in descent.race] == [30, 3]


def test_arrays_descend_as_their_table_does(houses):
    options = {"rate": 0.01, "steps": 150, "start": [-1, 2, 0.5], "scale": "inputs"}
    table = slopes.descend(F, houses, weights="area", **options)
    X = houses[["area", "age"]]
    arrays = slopes.descend_arrays(X.to_numpy(), houses.price, weights=houses.area, **options)
    assert list(arrays.coef) == ["Intercept", "x1", "x2"]
    assert_allclose(arrays.trace.parameters, table.trace.parameters, rtol=1e-10)
    by_hand = table.original["Intercept"] + X @ [table.original[name] for name in X]
    assert_allclose(table.predict(houses), by_hand)
    assert_allclose(arrays.predict(X.to_numpy()), by_hand)


def test_the_published_run_on_plain_arrays(shared):
    x, y = np.loadtxt(shared("tables/points.csv"), delimiter=",").T
    descent = slopes.descend_arrays(x, y, 1e-4, 1000, raw=True, cost="mse", ladder=True)
    assert list(descent.coef.values()) == pytest.approx([0.0889365199374, 1.47774408519])
    assert descent.cost == pytest.approx(112.614810116)
    assert [run.verdict == "diverged" for run in descent.ladder] == [False] * 7 + [True]
    assert descent.ladder[-2].rate < descent.stable_rate < descent.ladder[-1].rate


def test_a_ladder_of_ones_own(houses):
    for rates in [0.5, 0.7], np.array([0.5, 0.7]):
        assert [run.rate for run in slopes.descend(F, houses, ladder=rates).ladder] == [0.5, 0.7]


def test_the_cost_and_the_gradient_as_functions(houses):
    descent, w = slopes.descend("price ~ area", houses, raw=True, steps=1), np.array([9e3, 2e3])
    error = w[0] + w[1] * houses.area - houses.price
    assert descent.cost_at(w) == pytest.approx((error**2).mean() / 2)
    assert_allclose(descent.gradient_at(w), [error.mean(), (error * houses.area).mean()])
    assert descent.cost_at(descent.coef) == pytest.approx(descent.cost)
    first = [
        f"{-value:,.0f}" for value in (houses.price.mean(), (houses.price * houses.area).mean())
    ]
    assert (
        f"∂J/∂Intercept ∂J/∂area 0 {descent.cost_at([0, 0]):,.0f} 0 0 {' '.join(first)}"
        in words(descent)
    )


@pytest.mark.parametrize("scaling", [{}, {"scale": "inputs"}])
@pytest.mark.parametrize("method", ["gd", "momentum", "cg"])
@pytest.mark.parametrize(
    "options",
    [
        {"loss": "huber"},
        {"loss": "huber", "penalty": "ridge", "strength": 1},
        {"penalty": "lasso", "strength": 12_000},
        {"penalty": "elasticnet", "strength": 0.3},
        {"penalty": "ridge"},
    ],
)
def test_it_ends_on_the_line_that_fit_finds(houses, options, method, scaling):
    formula = F + " + district"
    descent = slopes.descend(formula, houses, start=1, method=method, **options, **scaling)
    assert descent.verdict == "converged"
    assert descent.original == pytest.approx(slopes.fit(formula, houses, **options).coef, rel=1e-5)


def test_a_quantile_settles_at_the_peers_minimum(houses):
    z = houses[["area", "age", "price"]].apply(lambda v: (v - v.mean()) / v.std(ddof=0))
    peer = QuantileRegressor(quantile=0.8, alpha=0).fit(z[["area", "age"]], z.price)
    least = mean_pinball_loss(z.price, peer.predict(z[["area", "age"]]), alpha=0.8)
    descent = slopes.descend(F, houses, loss="quantile", quantile=0.8)
    assert descent.minimum == pytest.approx(least, rel=1e-9) and descent.verdict == "converged"


def test_the_london_formulas_in_one_call(flats):
    terms = AREA, f"poly({AREA}, 3) + sqrt({AREA})", f"poly({AREA}, 2)", f"poly({AREA}, 3)"
    formulas = [f"Price ~ {each}" for each in terms]
    descents = slopes.descend(formulas, rate=0.003, steps=10_000, start=1, **flats)
    assert [round(each.cost, 5) for each in descents] == [0.17533, 0.15511, 0.15507, 0.15481]
    assert "0.1548146 0.143764" in words(descents)
    curves = descents.plot().axes[0].lines[1:]
    assert "cost 0.15511, true minimum 0.14215" in curves[1].get_label()
    for descent, curve in zip(descents, curves, strict=True):
        area, price = curve.get_data()
        assert_allclose(price[1:-1], descent.predict({"Area in sq ft": area[1:-1]}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [1, 2]}, "must be 3 numbers"),
        ({"start": [1, "a", 2]}, "start must be a number"),
        ({"ladder": [0.1, -1]}, "rate of the ladder"),
        ({"ladder": 0.5}, "list of rates"),
        ({"steps": 5, "epochs": 5}, "not both"),
        ({"epochs": 10**6, "method": "sgd"}, "19,000,000 steps"),
        ({"momentum": 0.5}, 'needs method "momentum"'),
        ({"momentum": 1, "method": "momentum"}, "under 1"),
        ({"half_life": 5}, "needs schedule"),
        ({"schedule": "invrse"}, 'Did you mean "inverse"'),
        ({"schedule": lambda step: -1}, "value at step 0"),
        ({"raw": True, "scale": "inputs"}, "raw scales nothing"),
        ({"cost": "mse", "loss": "huber"}, "needs squared loss"),
        ({"method": lambda w: w}, r"function of \(w, gradient\)"),
        ({"method": lambda w, g: None}, "What your rule returns must be 3 numbers"),
        ({"method": lambda w, g: w, "rate": 1}, "holds its own rate"),
        ({"loss": object()}, '"value", "gradient", each'),
    ],
)
def test_what_is_refused(houses, options, message):
    with pytest.raises(slopes.InputError, match=message):
        slopes.descend(F, houses, **options)


def test_integers_that_floats_would_round():
    first, ticks = 1_700_000_000 * 10**9, np.arange(20)
    for descent in (
        slopes.descend_arrays(first + ticks, 3.0 * ticks),
        slopes.descend("y ~ x1", {"x1": first + ticks, "y": 3.0 * ticks}),
    ):
        assert descent.original["x1"] == pytest.approx(3)
        assert descent.scaling["x1"] == pytest.approx((first, ticks.std()))
