"""Mean intervals, diagnostics, scores, sigma and AIC."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy.integrate import quad
from scipy.sparse import csr_array
from scipy.special import huber
from scipy.stats import laplace_asymmetric

import slopes
from slopes import InputError, SlopesWarning


def test_the_answers_of_r(wages):
    answers, data, model = wages
    lower, upper = model.interval(data[:1], 0.95, kind="mean")
    assert [*lower, *upper] == approx(answers["mean_interval_95_first_row"], rel=1e-10)
    assert (model.sigma, model.aic) == approx((answers["sigma"], answers["aic"]), rel=1e-10)


def test_mean_intervals_match_statsmodels(rows):
    model = slopes.fit("y ~ poly(x, 2) + z * g", rows, weights="w", errors="hc1")
    peer = smf.wls("y ~ x + I(x**2) + z * g", rows, weights=rows.w).fit(cov_type="HC1", use_t=True)
    expected = peer.get_prediction(rows).conf_int(alpha=0.2).T
    assert np.array(model.interval(rows, 0.8, kind="mean")) == approx(expected)
    lazy = dd.from_pandas(rows, npartitions=2)
    assert np.array(model.interval(lazy, 0.8, kind="mean")) == approx(expected)


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"cluster": "k"}], ids=str)
def test_a_mean_interval_is_that_of_its_contrast(rows, options):
    model = slopes.fit("y ~ x + g", rows, **options)
    bounds = model.interval({"x": [7], "g": ["b"]}, 0.95, kind="mean")
    assert np.ravel(bounds) == approx(model.test("Intercept + 7*x + g[b]").interval)


def test_a_mean_interval_is_undone_as_the_prediction_is(rows):
    logged = slopes.fit("y ~ x", rows.assign(y=np.log(rows.y)))
    model = slopes.fit("I(-log(y)) ~ x", rows)
    factor = model.predict(rows) / np.exp(logged.predict(rows))
    expected = factor * np.exp(logged.interval(rows, kind="mean"))
    assert np.array(model.interval(rows, kind="mean")) == approx(expected, rel=0.002)


def test_a_mean_interval_allows_for_the_doubt_in_undoing_a_log():
    random, covered = np.random.default_rng(0), []
    for _ in range(400):
        x = random.normal(size=300)
        model = slopes.fit("log(y) ~ x", {"x": x, "y": np.exp(x / 2 + random.normal(size=300))})
        lower, upper = model.interval({"x": [0]}, 0.95, kind="mean")
        covered.append(lower[0] < np.exp(0.5) < upper[0])
    assert 0.92 < np.mean(covered) < 0.98


def test_mean_intervals_of_arrays_and_groups(rows):
    own, X = rows[rows.h == "v"], rows[["x", "z"]][rows.h == "v"].to_numpy()
    expected = np.array(slopes.fit("y ~ x + z", own).interval(own, kind="mean"))
    model = slopes.fit_arrays(X, own.y)
    for given in X, csr_array(X), da.from_array(X, chunks=50):
        assert np.array(model.interval(given, kind="mean")) == approx(expected)
    groups = slopes.fit_groups("y ~ x + z", rows, by="h")
    assert np.array(groups.interval(rows, kind="mean"))[:, rows.h == "v"] == approx(expected)


def test_a_mean_interval_needs_the_covariance(rows, houses, version_1, wide):
    for model, why in [
        (version_1("plain.json"), "Fit it again"),
        (version_1("grouped.json"), "Fit it again"),
        (slopes.fit("price ~ area", houses, penalty="ridge", strength=1), "penalty"),
        (wide[1], "levels that were absorbed"),
    ]:
        with pytest.raises(InputError, match=why):
            model.interval(houses, kind="mean")
    with pytest.raises(InputError, match="The choices are new, mean"):
        slopes.fit("y ~ x", rows).interval(rows, kind="confidence")


def test_weighted_diagnostics_match_statsmodels(rows, tmp_path):
    model, roots = slopes.fit("log(y) ~ x + z", rows, weights="w"), np.sqrt(rows.w.to_numpy())
    X, y = rows[["x", "z"]].to_numpy(), np.log(rows.y.to_numpy())
    peer = sm.OLS(y * roots, sm.add_constant(X) * roots[:, None]).fit()
    influence = peer.get_influence()
    parts = peer.fittedvalues / roots, peer.resid / roots
    expected = np.column_stack([*parts, influence.hat_matrix_diag, influence.cooks_distance[0]])
    assert model.diagnostics(rows).columns == ["fitted", "residual", "leverage", "cooks"]
    assert model.sigma == approx(np.sqrt(peer.scale / rows.w.mean()))

    rows[:150].to_parquet(tmp_path / "1.parquet"), rows[150:].to_parquet(tmp_path / "2.parquet")
    for data in rows, str(tmp_path / "*.parquet"), dd.from_pandas(rows, npartitions=3):
        assert model.diagnostics(data).to_numpy() == approx(expected)
    assert model.diagnostics(rows[5:9]).to_numpy() == approx(expected[5:9])
    of_arrays = slopes.fit_arrays(X, y, rows.w)
    for given in X, da.from_array(X, chunks=150):
        assert of_arrays.diagnostics(given, y, rows.w).to_numpy() == approx(expected)


def test_rows_that_a_fit_would_not_use_are_null(rows):
    rows = rows.assign(y=rows.y.where(rows.k != 8), w=rows.w * (rows.k != 9))
    model = slopes.fit("y ~ x + g", rows, where="k != 10", weights="w")
    with pytest.warns(SlopesWarning, match='"y" is missing'):
        found = model.diagnostics(rows)
    assert found["leverage"].is_null().to_list() == (rows.k <= 10).tolist()
    assert found["leverage"].sum() == approx(4)


def test_a_row_that_fits_itself_has_no_cooks_distance(rows):
    rows = rows.assign(g=["alone", *rows.g[1:]])
    first = slopes.fit("y ~ x + g", rows).diagnostics(rows).row(0, named=True)
    assert (first["leverage"], first["cooks"]) == (approx(1), None)


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_an_outlier_has_little_influence_under_a_robust_loss(rows, loss):
    rows = rows.assign(y=[1e4, *rows.y[1:]])
    assert slopes.fit("y ~ x", rows).diagnostics(rows)["cooks"][0] > 0.4
    found = slopes.fit("y ~ x", rows, loss=loss, weights="w").diagnostics(rows)
    assert found["cooks"][0] < 0.05
    assert found["leverage"].sum() == approx(2)


def test_under_median_loss_influence_goes_by_leverage_alone(rows):
    found = slopes.fit("y ~ x", rows, loss="quantile").diagnostics(rows)
    h = found["leverage"].to_numpy()
    assert found["cooks"].to_numpy() == approx(h / (2 * (1 - h) ** 2) * 398 / 400)


def test_a_wide_fit_has_residuals_alone(wide):
    table, model = wide
    with pytest.warns(SlopesWarning, match="No leverage"):
        found = model.diagnostics(table)
    assert found["residual"].to_numpy() == approx(table.y - model.predict(table))
    assert found["cooks"].null_count() == len(table)
    assert model.sigma == approx(np.sqrt((found["residual"] ** 2).sum() / (8400 - 2101)))


@pytest.mark.filterwarnings("ignore:.*outside the range")
def test_the_score_is_the_error_of_predict(rows, tmp_path):
    model, new = slopes.fit("log(y) ~ x + g", rows, where="k < 12", weights="w"), rows[rows.k >= 12]
    squares = (new.y - model.predict(new)) ** 2
    new.to_csv(tmp_path / "new.csv")
    for data in new, tmp_path / "new.csv", dd.from_pandas(new, npartitions=2):
        assert model.score(data) == approx(np.sqrt(np.average(squares, weights=new.w)))
    assert model.score(rows.drop(columns="w"), where="k >= 12") == approx(np.sqrt(squares.mean()))
    with pytest.raises(InputError, match='no column "y"'):
        model.score(new.drop(columns="y"))
    with pytest.raises(InputError, match="No rows are left"):
        model.score(new.assign(y=np.nan))


def test_the_score_of_arrays(rows):
    X, y = rows[["x", "z"]].to_numpy(), rows.y.to_numpy()
    model = slopes.fit_arrays(X[:200], y[:200], penalty="ridge", strength=0.1)
    squares = (y - model.predict(X)) ** 2
    assert model.score(da.from_array(X, chunks=90), y) == approx(np.sqrt(squares.mean()))
    assert model.score(X, y, rows.w) == approx(np.sqrt(np.average(squares, weights=rows.w)))
    assert (model.sigma, model.aic) == (None, None)
    with pytest.raises(InputError, match="Give X and y"):
        model.score(X)
    with pytest.raises(InputError, match="NaN or infinity on row 1"):
        model.score(X[:2], [1, np.nan])


def test_what_needs_no_covariance_works_on_a_version_1_file(houses, version_1):
    model = version_1("plain.json")
    assert model.score(houses) == approx(
        np.sqrt(np.mean((houses.price - model.predict(houses)) ** 2))
    )
    assert model.diagnostics(houses)["cooks"].null_count() == 0
    assert model.sigma > model.rmse and model.aic > 0


@pytest.mark.filterwarnings("ignore:The design matrix")
@pytest.mark.parametrize("terms", ["x + g", "x - 1", "x + z + I(x + z)", "1"])
def test_sigma_and_aic_count_the_parameters_that_were_fitted(rows, terms):
    peer = smf.ols(f"y ~ {terms}", rows[rows.h == "v"]).fit()
    model = slopes.fit_groups(f"y ~ {terms}", rows, by="h")["v"]
    assert (model.sigma**2, model.aic) == approx((peer.scale, peer.aic + 2))


def test_aic_under_robust_losses_is_that_of_their_densities(rows):
    model = slopes.fit("y ~ x", rows, loss="quantile", quantile=0.8)
    residual = rows.y - model.predict(rows)
    scale = np.mean(residual * (0.8 - (residual < 0))) / np.sqrt(0.8 * 0.2)
    density = laplace_asymmetric(np.sqrt(0.8 / 0.2), scale=scale)
    assert model.aic == approx(6 - 2 * density.logpdf(residual).sum())

    model = slopes.fit("y ~ x", rows, loss="huber")
    area = quad(lambda r: np.exp(-huber(1.35, r / model.scale)), -np.inf, np.inf)[0]
    logs = -huber(1.35, (rows.y - model.predict(rows)) / model.scale) - np.log(area)
    assert model.aic == approx(6 - 2 * logs.sum())


class LogCosh:
    def value(self, y, prediction):
        return np.log(np.cosh(y - prediction))

    def gradient(self, y, prediction):
        return np.tanh(prediction - y)

    def curvature(self, y, prediction):
        return 1 / np.cosh(prediction - y) ** 2


def test_a_file_lacks_the_code_for_cooks_distance_under_a_loss_of_one_s_own(rows, tmp_path):
    model = slopes.fit("y ~ x", rows, loss=LogCosh())
    assert model.aic is None and model.diagnostics(rows)["cooks"].null_count() == 0
    model.save(tmp_path / "model.json")
    with pytest.warns(SlopesWarning, match="No Cook's distance"):
        found = slopes.load(tmp_path / "model.json").diagnostics(rows)
    assert found["cooks"].null_count() == 400 and found["leverage"].sum() == approx(2)
