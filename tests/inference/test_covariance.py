from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import slopes

FORMULA = "price ~ area + age + district"
THEIR_ORDER = ["Intercept", "area", "age", "district[T.Meadows]", "district[T.Old Town]"]


def close(ours, theirs, rtol=1e-8):
    size = np.sqrt(np.outer(np.diag(theirs), np.diag(theirs)))
    assert_allclose(ours / size, theirs / size, atol=rtol)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["HC3", "HC1", "nonrobust", "cluster"])
def test_it_is_that_of_statsmodels_before_and_after_saving(houses, tmp_path, kind, weighted):
    houses["w"] = 1 / houses.area if weighted else 1.0
    names = {"HC3": "robust", "HC1": "hc1", "nonrobust": "classical"}
    options = {"errors": names[kind]} if kind in names else {"cluster": "age", "errors": "hc1"}
    more = {} if kind in names else {"cov_kwds": {"groups": houses.age.astype(int)}}
    peer = smf.wls(FORMULA, houses, weights=houses.w).fit(cov_type=kind, **more)
    expected = peer.cov_params().loc[THEIR_ORDER, THEIR_ORDER].to_numpy()

    model = slopes.fit(FORMULA, houses, weights="w", **options)
    model.save(tmp_path / "m.json")
    close(model.covariance(), expected)
    close(slopes.load(tmp_path / "m.json").covariance(), expected)


def test_it_is_of_the_raw_powers(houses):
    peer = smf.ols("price ~ age + I(age**2) + I(age**3)", houses).fit(cov_type="HC3")
    close(slopes.fit("price ~ poly(age, 3)", houses).covariance(), peer.cov_params().to_numpy())


def test_a_group_has_its_own(houses):
    peer = smf.ols("price ~ area - 1", houses[houses.district == "Harbour"]).fit(cov_type="HC3")
    groups = slopes.fit_groups("price ~ area - 1", houses, by="district")
    close(groups["Harbour"].covariance(), peer.cov_params().to_numpy())


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_its_diagonal_gives_the_errors(houses, loss):
    model = slopes.fit(FORMULA, houses, loss=loss)
    assert_allclose(np.sqrt(model.covariance().diagonal()), list(model.stderr.values()))


def test_a_term_with_no_error_is_blank(random):
    table = {"x": random.normal(size=9000), "g": np.arange(9000) % 2100}
    table["y"] = table["x"] + random.normal(size=9000)
    model = slopes.fit("y ~ x + C(g)", table, errors="classical")
    within = {
        name: values - (np.bincount(table["g"], values) / np.bincount(table["g"]))[table["g"]]
        for name, values in table.items()
    }
    peer = smf.ols("y ~ x - 1", pd.DataFrame(within)).fit()
    matrix = model.covariance()
    assert matrix[1, 1] == pytest.approx(peer.bse["x"] ** 2 * 8999 / (8999 - 2100), rel=1e-5)
    assert np.isnan(matrix[5]).all()


def test_a_fit_with_none_says_why(houses):
    with pytest.raises(slopes.InputError, match="penalty biases"):
        slopes.fit(FORMULA, houses, penalty="ridge").covariance()
    with pytest.raises(slopes.InputError, match=r"version 1.*Fit it again"):
        slopes.load(Path(__file__).parents[1] / "fixtures/version-1/plain.json").covariance()


def test_an_exact_fit_has_no_overall_test():
    assert slopes.fit("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [2, 4, 6, 8, 10]}).overall_test is None
