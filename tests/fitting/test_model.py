import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import slopes

FORMULA = "price ~ area + age + district"


def values(model):
    return list(model.coef.values())


def test_every_kind_of_table_gives_the_same_fit(houses, tmp_path, exact):
    dummies = pd.get_dummies(houses.district, drop_first=True, dtype=int)
    expected = exact(pd.concat([houses[["area", "age"]], dummies], axis=1), houses.price)
    houses.to_csv(tmp_path / "h.csv")
    houses.to_parquet(tmp_path / "h.parquet")
    frames = houses, pl.from_pandas(houses), pa.Table.from_pandas(houses), houses.to_dict("list")
    for data in *frames, tmp_path / "h.csv", str(tmp_path / "h.parquet"):
        assert_allclose(values(slopes.fit("price ~ .", data)), expected, rtol=1e-11)


def test_gaps_are_counted_by_reason_and_only_in_used_columns(houses):
    houses.loc[:2, "area"], houses.loc[2:6, "district"], houses["unused"] = np.nan, None, np.nan
    model = slopes.fit(FORMULA, houses)
    assert model.dropped == {'had no value in "area"': 3, 'had no value in "district"': 4}
    assert_allclose(values(model), values(slopes.fit(FORMULA, houses[7:])))


def test_predicting_one_row_or_reordered_columns(houses):
    model = slopes.fit("log(price) ~ poly(area, 3) + district*age", houses)
    whole = model.predict(houses)
    assert_allclose(model.predict(houses[["district", "age", "area"]]), whole)
    assert model.predict(houses.iloc[5].to_dict()) == pytest.approx(whole[5:6], rel=1e-14)
    assert len(model.predict(houses[:0])) == 0
    arrays = slopes.fit_arrays(houses[["area", "age"]], houses.price)
    assert_allclose(
        arrays.predict(houses[["age", "area"]]), arrays.predict(houses[["area", "age"]].to_numpy())
    )
    with pytest.raises(slopes.InputError, match='lacks "age"'):
        arrays.predict(houses[["area", "price"]])


def test_rows_that_cannot_be_predicted_are_empty_and_reported(houses):
    model = slopes.fit("price ~ log(area) + district", houses)
    new = {
        "area": [100, 100, None, -1, 9000],
        "district": ["Meadows", "Moon", "Meadows", "Meadows", "Meadows"],
    }
    with pytest.warns(slopes.SlopesWarning) as caught:
        found = model.predict(new)
    coef = model.coef
    assert found[0] == pytest.approx(
        coef["Intercept"] + coef["log(area)"] * np.log(100) + coef["district[Meadows]"]
    )
    assert np.isnan(found).tolist() == [False, True, True, True, False]
    for warning, part in zip(
        caught, ['"Moon" on row 1', "no value", "undefined", "outside the range"], strict=True
    ):
        assert part in str(warning.message)


def test_many_rows_are_predicted_in_order(random):
    X = random.normal(size=(200_001, 2))
    model = slopes.fit_arrays(X, X @ [1, 2] + 3)
    assert_allclose(model.predict(X), X @ [1, 2] + 3, atol=1e-12)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [3, np.nan], [4, 5]], [1, 2, 3], "X contains NaN, first at row 1, column 1"),
        ([1, 2, 3], [1, 2, np.inf], "y contains infinity, first at row 2"),
        ([1, 2, 3], [1, 2], "3 rows"),
        ([1], [1], "1 usable row"),
        (np.empty((0, 2)), [], "0 usable rows"),
        (["a", "b"], [1, 2], "real numbers"),
        ([1e200, 2e200, -1e200], [1, 2, 3], "too large"),
        (pd.Series([1, 2, 3]), pd.Series([1, 2, 3], index=[2, 0, 1]), "indexes"),
    ],
)
def test_bad_arrays(X, y, message):
    with pytest.raises(slopes.InputError, match=message):
        slopes.fit_arrays(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hubber"}, 'Did you mean "huber"'),
        ({"clustr": "age"}, 'Did you mean "cluster"'),
        ({"loss": "quantile", "quantile": 90}, "between 0 and 1"),
        ({"quantile": 0.9}, "needs loss"),
        ({"strength": 1}, "needs a penalty"),
        ({"penalty": "lasso", "method": "gd"}, "no lasso"),
    ],
)
def test_bad_options(houses, options, message):
    with pytest.raises(slopes.InputError, match=message):
        slopes.fit(FORMULA, houses, **options)


def test_the_summary_fits_a_screen(london):
    lines = (
        slopes.fit("Price ~ `Area in sq ft` + `City/County` + `House Type`", london)
        .summary()
        .split("\n")
    )
    assert len(lines) <= 36 and max(map(len, lines)) <= 110
    assert sum(line.startswith("!") for line in lines) <= 3


def test_the_history_falls_to_the_final_cost(houses):
    model = slopes.fit(FORMULA, houses)
    assert model.history[0] == pytest.approx(houses.price.var(ddof=0) / 2)
    assert model.history[-1] == pytest.approx(
        ((houses.price - model.predict(houses)) ** 2).mean() / 2
    )


@pytest.mark.parametrize("options", [{}, {"weights": "age"}, {"penalty": "lasso", "strength": 900}])
@pytest.mark.parametrize(
    "formula",
    [
        FORMULA,
        "log(price) ~ poly(area, 3)",
        "price ~ district*area",
        "price ~ district*old - 1",
        "price ~ poly(area, 2) + district:area",
    ],
)
@pytest.mark.parametrize("late", ["Harbour", "Meadows"])
def test_an_update_is_the_fit_to_all_the_rows(houses, formula, options, late):
    houses["old"] = np.where(houses.age > 40, "yes", "no")
    later = (houses.district == late) | (houses.index > 500)
    updated = slopes.fit(formula, houses[~later], **options).update(houses[later])
    whole = slopes.fit(formula, houses, errors="classical", **options)
    assert updated.coef == pytest.approx(whole.coef, rel=1e-8)
    assert updated.stderr == pytest.approx(whole.stderr, rel=1e-8)
    assert (updated.rows_used, updated.r2) == (whole.rows_used, pytest.approx(whole.r2))
    assert updated.heldout_rmse is None and "After an update" in updated.warnings[0]
    assert "HC3" not in updated.summary()


def test_updating_arrays_and_refusing_other_losses(houses):
    X, y = houses[["area", "age"]], houses.price
    assert slopes.fit_arrays(X[:599], y[:599]).update(X[599:], y[599:]).coef == pytest.approx(
        slopes.fit_arrays(X, y).coef
    )
    with pytest.raises(slopes.InputError, match="squared-loss"):
        slopes.fit(FORMULA, houses, loss="huber").update(houses)


def test_an_update_that_would_lose_a_column_is_refused(random):
    t, g = 1.7e9 + random.uniform(0, 14_400, 300), np.tile(["a", "b"], 150)
    table = pd.DataFrame(
        {"t": t, "g": g, "y": (t - t.mean()) * (g == "a") + random.normal(size=300)}
    )
    with pytest.raises(slopes.InputError, match="lose digits"):
        slopes.fit("y ~ t*g", table[:299]).update(table[299:])


def test_a_reciprocal_is_predicted_as_written(houses):
    model = slopes.fit("I(1/price) ~ area", houses)
    assert model.predict(houses).mean() == pytest.approx((1 / houses.price).mean())
    assert "Predictions are of 1 / price" in " ".join(model.summary().split())


@pytest.mark.parametrize(("scale", "weight"), [(1e-200, 1), (1, 1e-170), (1, 1e160)])
def test_sizes_that_cannot_be_squared_are_refused(houses, scale, weight):
    with pytest.raises(slopes.InputError, match="Rescale"):
        slopes.fit_arrays(houses.area * scale, houses.price, np.full(600, weight))
