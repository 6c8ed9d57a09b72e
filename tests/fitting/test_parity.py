"""Every way in gives the same coefficients, errors and warnings."""

import re

import numpy as np
import pandas as pd
import pytest

import slopes
from slopes import estimators
from slopes.data import stream
from slopes.fitting import batched

FORMULA = "y ~ x1 + x2"
TROUBLES = {
    "none": None,
    "curve": "curves against",
    "influence": "decides much of the fit",
    "spread": "grows with the fit",
    "twins": "nearly the same",
}
OPTIONS = [
    {}, {"errors": "hc1"}, {"errors": "classical"}, {"weights": "w"}, {"cluster": "c"},
    {"loss": "huber"}, {"loss": "quantile", "quantile": 0.7},
]  # fmt: skip


def made_up(trouble, seed=0, count=400):
    random = np.random.default_rng(seed)
    x1, x2, noise = random.uniform(1, 5, count), *random.normal(size=(2, count))
    if trouble == "twins":
        x2 = x1 + 0.01 * x2
    y = 20 + 3 * x1 - x2 + noise * (x1**2 / 4 if trouble == "spread" else 1)
    if trouble == "curve":
        y += 2 * x2**2
    if trouble == "influence":
        x2[17], y[17] = 9, 60
    weights, cluster = random.uniform(0.5, 2, count), random.integers(0, 40, count)
    return pd.DataFrame({"y": y, "x1": x1, "x2": x2, "w": weights, "c": cluster, "g": "ours"})


@pytest.fixture(params=["arrays", "stream", "groups", "groups from sums", "streamed groups"])
def other_way(request, monkeypatch, tmp_path):
    way = request.param

    def fit(table, **options):
        if way == "arrays":
            for name in {"weights", "cluster"} & set(options):
                options[name] = table[options[name]]
            return slopes.fit_arrays(table[["x1", "x2"]], table.y, **options)
        if "groups" in way:
            table = pd.concat([table, made_up("none", seed=1).assign(g="other")], ignore_index=True)
        if way == "groups from sums":
            monkeypatch.setattr(batched, "_KEPT_CELLS", 0)
        if "stream" in way:
            monkeypatch.setattr(stream, "HELD_CELLS", 100)
            table.to_parquet(tmp_path / "t.parquet", row_group_size=150)
            table = tmp_path / "t.parquet"
        if "groups" in way:
            return slopes.fit_groups(FORMULA, table, by="g", **options)["ours"]
        return slopes.fit(FORMULA, table, **options)

    return fit


def findings(warnings):
    """Without the remedy, or where a row is: each way in words those to suit itself."""
    firsts = (re.split(r"\. [A-Z]", warning)[0] for warning in warnings)
    return [re.sub(r"[Rr]ow \d+( of \S+)?", "a row", first) for first in firsts]


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_way_in_gives_the_fit_of_a_formula(other_way, trouble, options):
    table = made_up(trouble)
    expected, model = slopes.fit(FORMULA, table, **options), other_way(table, **options)
    assert model.coef == pytest.approx(expected.coef, rel=1e-7)
    assert model.stderr == pytest.approx(expected.stderr, rel=1e-6)
    assert model.freedom == pytest.approx(expected.freedom, rel=1e-6)
    assert model.heldout_rmse == pytest.approx(expected.heldout_rmse, rel=1e-6)
    assert findings(model.warnings) == findings(expected.warnings)


@pytest.mark.parametrize(("trouble", "words"), TROUBLES.items())
def test_the_trouble_is_found(trouble, words):
    warnings = slopes.fit(FORMULA, made_up(trouble)).warnings
    assert words in " ".join(warnings) if words else not warnings


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (estimators.LinearRegression(), {}),
        (estimators.HuberRegressor(alpha=0), {"loss": "huber"}),
        (estimators.QuantileRegressor(quantile=0.7, alpha=0), OPTIONS[-1]),
    ],
    ids=["squared", "huber", "quantile"],
)
def test_an_estimator_gives_the_same(trouble, estimator, options):
    table = made_up(trouble)
    X, y = table[["x1", "x2"]], table.y
    expected = slopes.fit(FORMULA, table, **options)
    fitted = estimator.fit(X, y)
    assert [fitted.intercept_, *fitted.coef_] == pytest.approx(list(expected.coef.values()))
    assert fitted.summary(X, y) == slopes.fit_arrays(X, y, **options).summary()
