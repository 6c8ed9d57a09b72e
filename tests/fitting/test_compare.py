import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import slopes
from slopes.selection.folds import fold_of

AREA = "`Area in sq ft`"


def test_london_chooses_the_line(flats):
    terms = [AREA, f"poly({AREA}, 2)", f"poly({AREA}, 3)", f"poly({AREA}, 3) + sqrt({AREA})"]
    result = slopes.compare([f"Price ~ {t}" for t in terms], folds="loo", **flats)
    assert [c.chosen for c in result] == [True, False, False, False]
    assert_allclose([c.heldout_cost for c in result], [0.1815, 0.2164, 0.2318, 0.2816], atol=5e-5)
    assert_allclose([c.cost for c in result], [0.175330, 0.155073, 0.143764, 0.142150], atol=5e-7)
    assert "overfitting" in result.summary()


def test_published_leave_one_out_errors(shared):
    right = json.loads(shared("answers.json").read_text())[1]["loo_mse_degree_1_to_3"]
    result = slopes.compare(
        [f"mpg ~ poly(horsepower, {k})" for k in (1, 2, 3)], shared("tables/Auto.csv"), "loo"
    )
    assert_allclose([c.heldout_rmse**2 for c in result], right, rtol=1e-10)
    assert result.chosen is result[1]


@pytest.mark.parametrize("folds", [5, "loo"])
def test_held_out_errors_equal_those_of_refitting(houses, folds):
    table = houses[:90].assign(w=np.linspace(1, 3, 90))
    fold = np.arange(90) if folds == "loo" else fold_of(range(90), 5)
    errors = np.empty(90)
    for k in set(fold):
        train, test = table[fold != k], table[fold == k]
        errors[fold == k] = test.price - np.polyval(
            np.polyfit(train.area, train.price, 2, w=train.w**0.5), test.area
        )
    (found,) = slopes.compare(["price ~ poly(area, 2)"], table, folds, weights="w")
    assert found.heldout_rmse == pytest.approx(
        np.sqrt(np.average(errors**2, weights=table.w)), rel=1e-9
    )


def test_formulas_share_their_rows_and_the_targets_units(houses):
    houses.loc[:9, "age"] = np.nan
    result = slopes.compare(["price ~ area", "log(price) ~ log(area)", "price ~ age"], houses)
    assert result.rows_used == 590
    assert result[1].heldout_rmse == pytest.approx(result[0].heldout_rmse, rel=0.05)
    with pytest.raises(slopes.InputError, match="predict both"):
        slopes.compare(["price ~ area", "age ~ area"], houses)


@pytest.mark.parametrize(
    "options", [{"loss": "huber"}, {"loss": "quantile", "quantile": 0.9}, {"penalty": "lasso"}]
)
def test_other_objectives_prefer_the_true_formula(houses, options):
    result = slopes.compare(["price ~ age", "price ~ area + age + district"], houses, 4, **options)
    assert result.chosen is result[1]
