import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import slopes

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")

NOISES = {
    "constant": lambda random, x: random.normal(size=len(x)),
    "growing": lambda random, x: 0.3 * x * random.normal(size=len(x)),
    "skewed": lambda random, x: random.exponential(size=len(x)) - 1,
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("rows", "repeats"), [(30, 150), (100, 80), (1000, 15), (10_000, 3)])
def test_coverage_in_simulation(random, noise, rows, repeats):
    covered = []
    for _ in range(repeats):
        x, new = random.uniform(1, 10, rows), np.linspace(1, 10, 4000)
        lower, upper = slopes.fit_arrays(x, 2 * x + NOISES[noise](random, x)).interval(new, 0.9)
        y = 2 * new + NOISES[noise](random, new)
        covered.append(((lower <= y) & (y <= upper)).reshape(4, -1).mean(axis=1))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04 if rows < 100 else 0.025)
    if rows >= 1000:
        assert_allclose(np.mean(covered, axis=0), 0.9, atol=0.025)


def test_a_small_sample_gets_the_t_interval(random):
    x, new = np.arange(9.0), np.array([-3, 4, 20.0])
    y = x + random.normal(size=9)
    peer = sm.OLS(y, sm.add_constant(x)).fit().get_prediction(sm.add_constant(new))
    assert_allclose(
        np.transpose(slopes.fit_arrays(x, y).interval(new, 0.8)), peer.conf_int(obs=True, alpha=0.2)
    )


@pytest.mark.parametrize("folds", [2, 5])
def test_coverage_of_held_out_london_homes(london, random, folds):
    table = pd.read_csv(london)
    fold, bounds = random.permutation(len(table)) % folds, np.empty((2, len(table)))
    for k in range(folds):
        bounds[:, fold == k] = slopes.fit("Price ~ `Area in sq ft`", table[fold != k]).interval(
            table[fold == k]
        )
    covered = ((bounds[0] <= table.Price) & (table.Price <= bounds[1])).to_numpy()
    covered = covered[np.argsort(table["Area in sq ft"].to_numpy())]
    assert_allclose(covered.reshape(4, -1).mean(axis=1), 0.9, atol=0.04)
    assert covered[-174:].mean() >= 0.85
    assert bounds.min() >= 0


def test_each_category_gets_its_own_width(random):
    wide = np.arange(2000) % 2
    table = {
        "kind": np.where(wide, "b", "a"),
        "y": 50 * wide + (1 + 4 * wide) * random.normal(size=2000),
    }
    lower, upper = slopes.fit("y ~ kind", table).interval({"kind": ["a", "b"]})
    assert_allclose(upper - lower, [2 * 1.645, 10 * 1.645], rtol=0.1)


@pytest.mark.parametrize(
    ("target", "forward", "mean"),
    [
        ("log(y)", np.exp, np.exp(3 + 0.125)),
        ("log(y + 1)", np.expm1, np.exp(3 + 0.125) - 1),
        ("sqrt(y)", np.square, 9.25),
        ("I(y / 1000)", lambda v: 1000 * v, 3000),
    ],
)
def test_a_transformed_target_is_predicted_in_its_own_units_without_bias(
    random, target, forward, mean
):
    x = random.uniform(2.5, 3.5, 20_000)
    model = slopes.fit(
        f"{target} ~ x", {"x": x, "y": forward(x + 0.5 * random.normal(size=len(x)))}
    )
    assert model.predict({"x": 3}) == pytest.approx([mean], rel=0.012)
    assert_allclose(
        np.ravel(model.interval({"x": 3})), forward(3 + 0.5 * np.array([-1.645, 1.645])), rtol=0.04
    )


def test_londons_mean_price_is_recovered_from_logs(london):
    model = slopes.fit("log(Price) ~ log(`Area in sq ft`)", london)
    assert model.predict(london).mean() == pytest.approx(pd.read_csv(london).Price.mean(), rel=0.01)


def half_widths(bounds):
    return (bounds[1] - bounds[0]) / 2


def test_a_calibration_line_has_the_width_of_its_weights(random, tmp_path):
    x = np.repeat([1.0, 3, 10, 30, 100, 300, 1000], 4)
    table = pd.DataFrame({"x": x, "w": 1 / x**2, "y": 20 * x + x * random.normal(size=len(x))})
    new = pd.DataFrame({"x": [1, 100, 700], "w": [1, 1e-4, 700.0**-2]})
    peer = sm.WLS(table.y, sm.add_constant(x), table.w).fit()
    expected = peer.get_prediction(sm.add_constant(new.x), weights=new.w).conf_int(True, 0.1).T
    model = slopes.fit("y ~ x", table, weights="w")
    model.save(tmp_path / "m.json")
    assert not model.warnings
    for bounds in (
        model.interval(new),
        model.interval(new[["x"]]),
        model.interval(new.assign(w=[1, np.nan, 0])),
        slopes.load(tmp_path / "m.json").interval(new),
        slopes.fit_arrays(x, table.y, table.w).interval(new.x, weights=new.w),
        slopes.fit("y ~ x", table[::2], weights="w").update(table[1::2]).interval(new),
        slopes.fit_groups("y ~ x", table.assign(g=1), "g", weights="w").interval(new.assign(g=1)),
    ):
        assert_allclose(half_widths(bounds), half_widths(expected), rtol=0.15)
    with pytest.raises(slopes.InputError, match="row 1"):
        model.interval(new.assign(w=[1, -1, 1]))


def test_an_update_keeps_what_the_noise_follows_as_levels_are_added(random):
    def table(levels, rows):
        g, a, b = random.choice(list(levels), rows), *random.normal(size=(2, rows))
        size = (1 + 2 * (g == "d")) * (1 + 3 * (b > 0))
        return {"g": g, "a": a, "b": b, "y": 30 * a + size * random.normal(size=rows)}

    model = slopes.fit("y ~ g + a + b", table("bcd", 6000)).update(table("abcd", 500))
    new = {"g": list("abdd"), "a": np.zeros(4), "b": [-1, 1, -1, 1]}
    assert_allclose(half_widths(model.interval(new))[1:], 1.645 * np.array([4, 3, 12]), rtol=0.12)


def test_a_copy_holds_no_rows_and_later_changes_to_the_arrays_do_not_show(random):
    X, y, weights = random.normal(size=(5000, 3)), *random.uniform(1, 2, (2, 5000))
    expected = slopes.fit_arrays(X, y, weights).interval(np.eye(3))
    model = slopes.fit_arrays(X, y, weights)
    X[:], y[:], weights[:] = 0, 0, 0
    assert len(pickle.dumps(model)) < 20_000
    assert_allclose(model.interval(np.eye(3)), expected)


@pytest.mark.parametrize(
    ("penalty", "strength"), [("lasso", 0.1), ("elasticnet", 0.1), ("ridge", 0.1), ("ridge", 1e-6)]
)
def test_idle_columns_leave_a_wide_fits_heldout_error_as_it_was(random, penalty, strength):
    X = random.normal(size=(60, 500))
    y, padded = X[:, :5].sum(axis=1) + random.normal(size=60), np.hstack([X, np.zeros((60, 20))])
    narrow, wide = (
        slopes.fit_arrays(Z, y, penalty=penalty, strength=strength) for Z in (X, padded)
    )
    assert wide.heldout_rmse == pytest.approx(narrow.heldout_rmse, rel=1e-3)
