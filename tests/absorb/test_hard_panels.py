"""What fixed effects cannot fit, and graphs that are hard to solve on."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, hstack
from scipy.sparse.linalg import splu

import slopes
from slopes import InputError, SlopesWarning
from slopes.absorb import factors, graph

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_an_absorbed_input_is_named_and_has_no_estimate(panel, loss):
    table = panel().eval("age = year - 1950 - worker / 7")
    model = slopes.fit(f"{loss} ~ age + x + C(state) | worker + year", table, loss=loss)
    plain = slopes.fit(f"{loss} ~ x | worker + year", table, loss=loss)
    assert np.isnan([model.coef["age"], model.coef["state[1]"]]).all()
    assert model.stderr == pytest.approx(plain.stderr) and '"age"' in model.warnings[0]
    assert_allclose(model.predict(table), plain.predict(table), rtol=1e-7)
    with pytest.warns(SlopesWarning, match="No prediction"):
        assert np.isnan(model.predict(table.eval("age = age + 1"))).all()


def test_inputs_that_differ_by_an_effect(panel):
    table = panel().eval("twin = 2 * x + firm")
    model = slopes.fit("squared ~ x + twin | worker + firm", table)
    assert model.coef == pytest.approx(slopes.fit("squared ~ x | worker + firm", table).coef)
    assert np.isfinite(model.predict(table)).all()


def test_readings_seconds_apart_in_groups_years_apart(random):
    g, second = np.divmod(np.arange(1500), 5)
    t, y = 3.2e7 * g + second, second + random.normal(size=300)[g]
    model = slopes.fit("y ~ t | g + h", {"y": y, "t": t, "g": g, "h": random.integers(0, 9, 1500)})
    assert model.coef["t"] == pytest.approx(1, abs=1e-6)


def test_singletons_are_dropped_until_none_is_left(panel):
    table = panel()
    chain = table[:3].assign(worker=[100, 100, 101], firm=[0, 50, 50])
    formula, options = "squared ~ x | worker + firm", {"cluster": "worker"}
    model = slopes.fit(formula, pd.concat([table, chain]), **options)
    assert model.dropped == {"were alone in their level": 3} and model.clusters[0].count == 40
    assert model.stderr == pytest.approx(slopes.fit(formula, table, **options).stderr)
    assert "100" not in model.fixed_effects["worker"]
    with pytest.warns(SlopesWarning, match="whose rows the fit dropped"):
        assert np.isnan(model.predict(chain)).all()
    with pytest.raises(InputError, match="leave no rows to fit: 2 rows were alone"):
        slopes.fit(formula, chain)


@pytest.mark.parametrize(("loss", "value"), [("poisson", 0), ("logistic", 0), ("logistic", 1)])
@pytest.mark.parametrize("by", ["level", "input", "levels together"])
def test_rows_that_are_fitted_perfectly_are_dropped_and_counted(panel, loss, value, by):
    table = panel(3, years=9, firms=3, islands=1 + (by == "levels together")).assign(d=0)
    if by == "level":
        certain = table.worker < 2
    elif by == "input":
        table["d"] = certain = (table.index < 5) * 1
    else:  # The only rows that link two islands.
        certain = table.index.isin(table.index[table.worker % 2 == 0][:3])
        table.loc[certain, "firm"] = 4
    table.loc[certain == 1, loss] = value
    formula = f"{loss} ~ x + d | worker + firm"
    model, others = (slopes.fit(formula, own, loss=loss) for own in (table, table[certain == 0]))
    assert model.converged and model.rows_used == others.rows_used < len(table)
    assert model.coef["x"] == pytest.approx(others.coef["x"]) and np.isnan(model.coef["d"])
    assert model.stderr == pytest.approx(others.stderr)


def test_unseen_levels_and_unlinked_pairs_have_no_prediction(panel, tmp_path):
    slopes.fit("squared ~ x | worker + firm", panel(islands=2)).save(tmp_path / "model.json")
    rows = {"x": 0, "worker": [0, 0, 999, None], "firm": [1, 9, 1, 1]}
    with pytest.warns(SlopesWarning, match="level not seen in training"):
        predicted = slopes.load(tmp_path / "model.json").predict(rows)
    assert np.isnan(predicted).tolist() == [False, True, True, True]


def test_age_period_and_cohort_leave_a_trend_open(random):
    age, year = random.integers(20, 30, 900), random.integers(0, 10, 900)
    rows = {"y": random.normal(size=900), "age": age, "year": year, "born": year - age}
    model = slopes.fit("y ~ 1 | age + year + born", rows)
    assert model.sigma == pytest.approx(
        slopes.fit("y ~ C(age) + C(year) + C(born)", rows).sigma, 0.01
    )
    assert np.isnan(model.predict({"age": 25, "year": 5, "born": [-20, -22]})).tolist() == [0, 1]


def chain_of_firms(random, firms):
    """Each firm is linked to the next by one worker alone."""
    worker = np.arange(3 * firms).repeat(3)
    firm = np.minimum(worker // 3 + (np.arange(len(worker)) % 9 == 8), firms - 1)
    x = random.normal(size=len(worker)) + firm / 10
    return {"y": x + firm + random.normal(size=len(x)), "x": x, "worker": worker, "firm": firm}


@pytest.mark.parametrize("factorised", [True, False])
def test_a_chain_of_firms_reaches_the_minimum(random, monkeypatch, factorised):
    rows = chain_of_firms(random, 12_000 if factorised else 500)
    monkeypatch.setattr(factors, "_MOST_WORK", 1e9 * factorised)
    model, count = slopes.fit("y ~ x | worker + firm", rows), len(rows["y"])
    worker, firm = (
        csr_array((np.ones(count), (np.arange(count), rows[k]))) for k in ("worker", "firm")
    )
    X = hstack([rows["x"][:, None], worker, firm[:, 1:]], format="csc")
    solve, w = splu((X.T @ X).tocsc(), "MMD_AT_PLUS_A").solve, np.zeros(X.shape[1])
    for _ in range(4):
        w += solve(X.T @ (rows["y"] - X @ w))
    assert model.converged and model.coef["x"] == pytest.approx(w[0], rel=1e-10)
    assert_allclose(model.predict(rows), X @ w, atol=1e-5)


def test_a_solve_that_falls_short_is_not_called_converged(random, monkeypatch):
    monkeypatch.setattr(factors, "_MOST_WORK", 0)
    monkeypatch.setattr(graph, "_MOST_STEPS", 30)
    model = slopes.fit("y ~ x | worker + firm", chain_of_firms(random, 500))
    assert not model.converged and "not at the minimum" in model.warnings[0]


def test_a_colon_in_a_level_does_not_merge_combinations():
    rows = {"y": [1, 2, 5, 6], "a": ["p:q", "p:q", "p", "p"], "b": ["r", "r", "q:r", "q:r"]}
    [values] = slopes.fit("y ~ 1 | a:b", rows).fixed_effects.values()
    assert values == pytest.approx({r"p\:q:r": 1.5, r"p:q\:r": 5.5})


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("squared ~ x | worker | z ~ w", {}, "A formula is a target"),
        ("squared ~ x | worker | year", {}, "follow one bar"),
        ("squared ~ x | log(w)", {}, "follow one bar"),
        ("squared ~ x | worker^year", {}, "such as firm:year"),
        ("squared ~ x |", {}, "ends where a term"),
        ("squared ~ x + (1 | worker)", {}, "outside brackets"),
        ("poisson ~ I(1e200 * x) | worker", {"loss": "poisson"}, "too large to square"),
        ("squared ~ x | workr", {}, "worker"),
        ("squared ~ x | squared", {}, "also a fixed effect"),
        ("squared ~ x | worker", {"penalty": "ridge"}, r"under a penalty.*C\(g\)"),
        ("squared ~ x | worker", {"loss": "huber"}, "under huber loss"),
    ],
)
def test_refusals(panel, formula, options, message):
    with pytest.raises(InputError, match=message):
        slopes.fit(formula, panel(), **options)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("firms", [50, 150, 300, 1000, 3001, 20_000])
def test_the_parts_of_a_difference_in_differences_are_absorbed_at_any_size(random, firms, weights):
    firm, year = np.divmod(np.arange(10 * firms), 10)
    treated, post, y = 1 * (firm < firms / 3), 1 * (year >= 5), random.normal(size=len(firm))
    rows = {"firm": firm, "year": year, "treated": treated, "post": post, "y": y, "w": 0.1}
    model = slopes.fit("y ~ treated*post | firm + year", rows, weights=weights)
    means = pd.Series(y).groupby([treated, post]).mean().to_numpy()
    assert model.converged and np.isnan([model.coef["treated"], model.coef["post"]]).all()
    assert model.coef["treated:post"] == pytest.approx(means @ [1, -1, -1, 1], rel=1e-9)
    assert list(model.fixed_effects["year"].values())[1] == pytest.approx(
        y[1::10].mean() - y[::10].mean()
    )
    bare = slopes.fit("y ~ treated:post | firm + year", rows, weights=weights)
    assert bare.converged and np.isnan(bare.effects(rows)["effect"].to_numpy()).all()
