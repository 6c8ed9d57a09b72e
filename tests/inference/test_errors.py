import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
import statsmodels.api as sm
from numpy.testing import assert_allclose

import slopes


def values(named):
    return list(named.values())


@pytest.mark.parametrize("rows", [200, 70_000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["HC3", "HC1", "nonrobust", "cluster"])
def test_everything_equals_statsmodels(kind, weighted, rows):
    table = pd.DataFrame(slopes.houses(rows))
    table["w"] = 1000 / table.area if weighted else 1.0
    dummies = pd.get_dummies(table.district, drop_first=True, dtype=float)
    X = np.column_stack([np.ones(rows), dummies, table.area, dummies.mul(table.area, axis=0)])
    extra = {"cov_kwds": {"groups": table.age}} if kind == "cluster" else {}
    peer = sm.WLS(table.price, X, table.w).fit(cov_type=kind, use_t=True, **extra)

    errors = {"errors": {"HC3": "hc3", "nonrobust": "classical"}.get(kind, "hc1")}
    named, given = (errors | {"cluster": c} if extra else errors for c in ("age", table.age))
    weights = table.w if weighted else None
    for model in (
        slopes.fit("price ~ district * area", table, weights="w" if weighted else None, **named),
        slopes.fit_arrays(X[:, 1:], table.price, weights, **given),
        slopes.fit_arrays(scipy.sparse.csr_array(X[:, 1:]), table.price, weights, **given),
    ):
        assert_allclose(values(model.stderr), peer.bse, rtol=1e-8)
        assert_allclose(values(model.pvalue), peer.pvalues, rtol=1e-5, atol=1e-200)
        assert_allclose(values(model.confint(0.9)), peer.conf_int(0.1), rtol=1e-7)
        assert model.overall_test == pytest.approx((peer.fvalue, peer.f_pvalue), rel=1e-5)
        assert (model.r2, model.adjusted_r2) == pytest.approx((peer.rsquared, peer.rsquared_adj))


def test_held_out_rmse_is_that_of_leaving_each_row_out(houses):
    peer = sm.OLS(houses.price, sm.add_constant(houses.area)).fit().get_influence()
    assert slopes.fit("price ~ area", houses).heldout_rmse == pytest.approx(
        np.sqrt(peer.ess_press / 600)
    )


def test_a_category_of_one_row_spreads_no_nan(houses):
    houses.loc[0, "district"] = "Zoo"
    model, without = (
        slopes.fit("price ~ area + district", table) for table in (houses, houses[1:])
    )
    assert model.stderr["area"] == pytest.approx(without.stderr["area"])
    assert model.stderr["district[Zoo]"] == pytest.approx(model.rmse, rel=0.05)
    assert np.isfinite([model.heldout_rmse, *model.interval(houses)[0]]).all()
    assert any("district[Zoo]" in warning for warning in model.warnings)


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"loss": "quantile", "quantile": 0.8}])
def test_robust_losses_errors_match_the_spread_over_many_samples(random, options):
    x = np.linspace(1, 5, 400)
    models = [slopes.fit_arrays(x, x + x * random.normal(size=400), **options) for _ in range(120)]
    claimed, seen = (
        np.mean([m.stderr["x1"] for m in models]),
        np.std([m.coef["x1"] for m in models]),
    )
    assert claimed == pytest.approx(seen, rel=0.2)


@pytest.mark.parametrize(
    "options", [{}, {"loss": "huber"}, {"loss": "quantile"}, {"penalty": "lasso"}]
)
def test_only_the_ratios_of_weights_matter_and_zero_is_absent(houses, random, options):
    houses["w"] = random.uniform(1, 5, 600) * (np.arange(600) % 5 > 0)
    kept = houses[houses.w > 0]
    expected = slopes.fit("price ~ area", kept.assign(w=kept.w * 1000), weights="w", **options)
    for model in (
        slopes.fit("price ~ area", houses, weights="w", **options),
        slopes.fit_arrays(houses.area, houses.price, houses.w, **options),
    ):
        assert model.rows_used == 480
        assert_allclose(values(model.coef), values(expected.coef), rtol=1e-8)
        assert_allclose(values(model.stderr), values(expected.stderr), rtol=1e-4)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_is_refused_with_its_row(houses, bad):
    houses["w"] = np.where(np.arange(600) == 41, bad, 1)
    with pytest.raises(slopes.InputError, match="row 41"):
        slopes.fit("price ~ area", houses, weights="w")
    with pytest.raises(slopes.InputError, match="row 41"):
        slopes.fit_arrays(houses.area, houses.price, houses.w)


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_a_small_category_with_no_row_near_the_line_spoils_no_other_error(random, loss):
    x, g = random.normal(size=62), np.repeat(["a", "b", "c"], [30, 30, 2])
    y = x + 0.1 * random.normal(size=62) + np.append(np.zeros(60), [-4, 4])
    table = {"x": x, "g": g, "y": y}
    stderr = slopes.fit("y ~ x + g", table, loss=loss).stderr
    without = slopes.fit("y ~ x + g", table, loss=loss, where="g != 'c'").stderr
    assert stderr["g[b]"] == pytest.approx(without["g[b]"], rel=0.3)
    assert 4 < stderr["g[c]"] < 100


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_a_far_row_of_high_leverage_is_held_out_as_a_refit_would(houses, loss):
    houses = houses[:100].astype({"age": float})
    houses.loc[5, "age"] = 1200
    X, y = houses[["area", "age"]].to_numpy(), houses.price.to_numpy()
    refits = (slopes.fit_arrays(np.delete(X, k, 0), np.delete(y, k), loss=loss) for k in range(100))
    left_out = [y[k] - refit.predict(X[k : k + 1])[0] for k, refit in enumerate(refits)]
    expected = np.sqrt(np.mean(np.square(left_out)))
    assert slopes.fit_arrays(X, y, loss=loss).heldout_rmse == pytest.approx(expected, rel=0.5)


@pytest.mark.parametrize(("rows", "tolerance"), [(300, 1e-9), (100_000, 0.02)])
def test_each_coefficient_counts_the_rows_that_carry_it(random, rows, tolerance):
    X = np.column_stack([random.lognormal(size=rows), np.arange(rows) < 4])
    y, weights = random.normal(size=rows), random.uniform(1, 3, rows)
    U = np.insert(X, 0, 1, axis=1) * np.sqrt(weights)[:, None]
    pull = np.linalg.pinv(U)
    a = pull / (1 - np.vecdot(U, pull.T))
    t = scipy.stats.t.ppf(0.975, (a**2).sum(axis=1) ** 2 / (a**4).sum(axis=1))
    model, plain = (slopes.fit_arrays(X, y, weights, errors=name) for name in ("robust", "hc3"))
    assert model.stderr == plain.stderr
    widths = np.ptp(values(model.confint()), axis=1)
    assert_allclose(widths, 2 * t * values(plain.stderr), rtol=tolerance)


def test_the_test_of_a_lone_slope_is_its_own(random):
    model = slopes.fit_arrays(random.lognormal(size=40), random.normal(size=40))
    assert model.overall_test[1] == pytest.approx(model.pvalue["x1"])


@pytest.mark.parametrize("rows", [40, 100])
def test_a_quantile_with_too_few_rows_beyond_it_has_no_errors(random, rows):
    model = slopes.fit_arrays(*random.normal(size=(2, rows)), loss="quantile", quantile=0.99)
    assert model.stderr == {}
    assert "too few rows lie beyond the line" in model.warnings[0]


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_a_fit_that_nearly_interpolates_is_held_out_by_folds(random, penalty):
    X = random.normal(size=(2060, 200))
    y = X[:, :5].sum(axis=1) + random.normal(size=len(X))
    model = slopes.fit_arrays(X[:60], y[:60], penalty=penalty, strength=1e-3)
    truth = np.sqrt(np.mean((y[60:] - model.predict(X[60:])) ** 2))
    assert model.heldout_rmse == pytest.approx(truth, rel=0.3)
