"""Hard numbers, against certified values and 80-digit arithmetic."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import slopes
from benchmarks.public_data import NIST, Certified, correct_digits
from slopes.estimators import LinearRegression

LOSSES = [{}, {"loss": "huber"}, {"loss": "quantile", "quantile": 0.8}]


def values(model):
    return np.array(list(model.coef.values()))


@pytest.mark.parametrize("name", NIST)
def test_nist(shared, name, tmp_path):
    right = Certified.read(shared(f"nist/{name}.dat"))
    right.table.to_csv(tmp_path / "rows.csv", index=False)
    model = slopes.fit(right.formula, tmp_path / "rows.csv", errors="classical")
    assert model.converged
    assert correct_digits(model.coef.values(), right.coef) >= 12
    assert correct_digits(model.stderr.values(), right.stderr) >= 9
    assert model.r2 == pytest.approx(right.r2, rel=1e-9)

    estimator = LinearRegression(fit_intercept=right.intercept).fit(*right.arrays)
    for found in (
        values(slopes.fit_arrays(*right.arrays, intercept=right.intercept)),
        [estimator.intercept_, *estimator.coef_] if right.intercept else estimator.coef_,
    ):
        assert correct_digits(found, right.coef) >= (7 if name == "Filip" else 13)


@pytest.mark.parametrize("number", range(11))
def test_public_tables_as_they_are(shared, number):
    right = json.loads(shared("answers.json").read_text())[number]
    target, *terms = (
        f"x{n + 1}" if isinstance(n, int) else f"`{n}`"
        for n in (right["target"], *right["features"])
    )
    formula, path = f"{target} ~ {' + '.join(terms)}", shared(right["file"])
    missing = ["-200"] if "-200" in right["missing_markers"] else []
    for errors, key in ("robust", "stderr_hc3"), ("classical", "stderr_classical"):
        model = slopes.fit(formula, path, missing=missing, errors=errors)
        assert model.rows_used == right["rows_used"]
        assert_allclose(values(model), [right["intercept"], *right["coef"]], rtol=1e-8)
        assert_allclose(list(model.stderr.values()), right[key], rtol=1e-8)
        assert model.r2 == pytest.approx(right["r2"], rel=1e-9)


def test_the_london_flats(flats, exact):
    table = pd.read_csv(flats["data"])
    used = table[
        (table["House Type"] == "Flat / Apartment") & table["Postal Code"].str.startswith("SW")
    ]
    model = slopes.fit("Price ~ `Area in sq ft`", **flats)
    assert model.rows_used == 660
    assert_allclose(values(model), exact(used["Area in sq ft"], used["Price"]), rtol=1e-11)


@pytest.mark.parametrize("noise", [0, 1e-7, 1])
def test_columns_of_very_different_size(random, exact, noise):
    X = random.normal(size=(500, 2)) * [1e-4, 1e6]
    y = 3 + X @ [2, 5] + noise * random.normal(size=500)
    assert_allclose(values(slopes.fit_arrays(X, y)), exact(X, y), rtol=1e-9)
    assert_allclose(LinearRegression().fit(X, y).coef_, exact(X, y)[1:], rtol=1e-9)


@pytest.mark.parametrize("rows", [300, 9000])
def test_raw_powers_predict_as_rescaled_ones_do(random, rows):
    x = random.uniform(100, 900, rows)
    y, weights = np.sin(x / 150) + 0.1 * random.normal(size=rows), random.uniform(1, 2, rows)
    X = x[:, None] ** np.arange(1, 8)
    expected = np.polynomial.Polynomial.fit(x, y, 7, w=np.sqrt(weights))(x)
    assert_allclose(slopes.fit_arrays(X, y, weights).predict(X), expected, atol=1e-9)


def test_ordinary_data_takes_one_pass_and_one_step(random):
    X = random.normal(size=(5000, 10))
    assert slopes.fit_arrays(X, X[:, 0] + random.normal(size=5000)).outcome.steps == 1


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("unit", [1, 10**3, 10**9])
def test_timestamps(random, loss, unit):
    elapsed = np.sort(random.integers(0, 1000 * unit if unit < 10**9 else unit, 400))
    stamps, y = 1_700_000_000 * unit + elapsed, elapsed / elapsed.max() + random.normal(size=400)
    near = slopes.fit_arrays(elapsed, y, **loss)
    table = {"t": stamps, "y": y}
    for model, data in (
        (slopes.fit("y ~ t", table, **loss), table),
        (slopes.fit_arrays(stamps, y, **loss), stamps),
    ):
        assert values(model)[1] == pytest.approx(values(near)[1], rel=1e-8)
        assert_allclose(model.predict(data), near.predict(elapsed), atol=1e-8)


def test_float32_years_and_their_squares(random, exact):
    years = np.arange(1990, 2030, dtype=np.float32)
    heights = (0.01 * (years - 2000) ** 2 + random.normal(size=40)).astype(np.float32)
    X = np.column_stack([years, years**2])
    model = LinearRegression().fit(np.tile(X, (25_000, 1)), np.tile(heights, 25_000))
    right = exact(X.astype(float), heights)
    assert [model.intercept_, *model.coef_] == np.float32(right).tolist()
    assert_allclose(model.predict(X.astype(float)), right[0] + X @ right[1:], atol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ x^3", "y ~ poly(x, 3)", "y ~ I(x*x*x)"])
def test_integers_do_not_wrap_around(formula):
    x = np.arange(1000, 90_000, 1000, dtype=np.int32)
    assert values(slopes.fit(formula, {"x": x, "y": 2 * x.astype(float) ** 3}))[
        -1
    ] == pytest.approx(2)


@pytest.mark.parametrize("factor", [1e-7, 1e7])
@pytest.mark.parametrize("penalty", [None, "ridge", "lasso", "elasticnet"])
@pytest.mark.parametrize("loss", LOSSES[:2])
def test_scaling_the_target_scales_the_coefficients(random, loss, penalty, factor):
    X = random.normal(size=(80, 3))
    y = X @ [1, 0, -0.5] + random.normal(size=80)
    plain, scaled = (slopes.fit_arrays(X, y * k, penalty=penalty, **loss) for k in (1, factor))
    assert_allclose(values(scaled) / factor, values(plain), atol=1e-7)


@pytest.mark.parametrize("factor", [1e-7, 1e7])
def test_scaling_the_target_scales_a_quantile_fit(random, factor):
    X, y = random.normal(size=(9001, 3)), random.normal(size=9001)
    plain, scaled = (slopes.fit_arrays(X, y * k, **LOSSES[2]) for k in (1, factor))
    assert_allclose(values(scaled) / factor, values(plain), atol=1e-9)


@given(st.integers(0, 99), st.floats(-1e4, 1e4), st.sampled_from([1e-9, 1e-3, -1, 7, 1e9]))
def test_shifting_scaling_and_reordering(seed, shift, scale):
    random = np.random.default_rng(seed)
    X, y, order = random.normal(size=(200, 3)), random.normal(size=200), random.permutation(200)
    b, *w = np.linalg.lstsq(np.column_stack([np.ones(200), X]), y)[0]
    moved = slopes.fit_arrays((X * [scale, 1, 1] + [0, shift, 0])[order][:, ::-1], y[order])
    expected = [b - shift * w[1], w[2], w[1], w[0] / scale]
    assert_allclose(values(moved), expected, rtol=1e-7)


def test_redundant_columns_are_dropped_and_named(random):
    a, b, kind = random.normal(size=60), random.normal(size=60) * 1e6, np.arange(60) % 2
    table = {"a": a, "b": b, "same": 0.1, "again": a, "mix": a + b, "on": kind, "off": 1 - kind}
    table["y"] = a + random.normal(size=60)
    for loss in LOSSES:
        model = slopes.fit("y ~ .", table, **loss)
        assert_allclose(
            model.predict(table),
            slopes.fit("y ~ a + b + on", table, **loss).predict(table),
            atol=1e-7,
        )
        assert list(model.coef) == list(model.stderr) == ["Intercept", "a", "b", "on"]
        assert (
            '"again", "mix", "off", which can be computed from "a", "b", "on"' in model.warnings[0]
        )
        assert '"same"' in model.warnings[1]


def test_more_columns_than_rows(random):
    X, y = random.normal(size=(5, 8)), random.normal(size=5)
    model = slopes.fit_arrays(X, y)
    assert_allclose(model.predict(X), y, atol=1e-10)
    assert "9 coefficients for 5 rows" in model.warnings[0]
    assert '"x5", "x6", "x7", "x8"' in model.warnings[1]
    with pytest.raises(slopes.InputError, match="no interval"):
        model.interval(X)


@pytest.mark.parametrize(
    "options", [*LOSSES, {"penalty": "lasso"}, {"penalty": "ridge"}, {"method": "gd"}]
)
@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_target_gives_a_flat_fit(random, options, level):
    model = slopes.fit_arrays(random.normal(size=(40, 2)), np.full(40, level), **options)
    assert_allclose(values(model), [level, 0, 0], atol=1e-12)
    assert "same in every row" in model.warnings[0]
    assert "nan" not in model.summary().lower()


def test_no_intercept_measures_r2_about_zero():
    model = slopes.fit("y ~ x - 1", {"x": [1, 2, 3], "y": [2, 2, 2]})
    assert model.coef == pytest.approx({"x": 12 / 14})
    assert model.r2 == pytest.approx(12 / 14)
    assert "about zero" in model.summary()
