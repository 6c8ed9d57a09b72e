"""What the rows cannot say is not said, and no result depends on what the levels are called."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import slopes

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version-1"
CELLS = {"g": list("ppppqq"), "h": list("uuvvuu"), "y": [10, 11, 20, 21, 30, 31]}
EVERY_CELL = {"g": list("ppqq"), "h": list("uvuv")}


def made_up(random, rows, sizes=(3, 4, 2)):
    table = {
        name: np.array([f"{name}{k}" for k in random.integers(0, size, rows)])
        for name, size in zip("ghk", sizes, strict=True)
    }
    table["x"] = random.normal(size=rows)
    effects = sum(np.unique(table[name], return_inverse=True)[1] for name in "ghk")
    return table | {"y": 5 + effects + table["x"] * effects + random.normal(size=rows)}


def panel(random, people, visits=4):
    person = np.arange(people * visits) % people
    x, born = random.normal(size=len(person)), random.integers(1950, 2000, people)[person]
    y = 2 * x + random.normal(size=people)[person] + random.normal(size=len(person))
    sex = np.where(person % 3 == 1, "m", "f")
    return pd.DataFrame({"person": person, "sex": sex, "born": born, "x": x, "y": y})


def unidentified(model):
    return [name for name, value in model.coef.items() if math.isnan(value)]


@pytest.mark.parametrize("formula", ["g*h", "h*g", "g:h", "g:h - 1", "g + g:h", "g*h - 1"])
@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"method": "cg"}])
def test_an_empty_cell_has_no_prediction(tmp_path, formula, options):
    slopes.fit(f"y ~ {formula}", CELLS, **options).save(tmp_path / "m.json")
    model = slopes.load(tmp_path / "m.json")
    with pytest.warns(slopes.SlopesWarning, match="say nothing about: 1 row, first on row 3"):
        assert_allclose(model.predict(EVERY_CELL), [10.5, 20.5, 30.5, np.nan], rtol=1e-6)
    assert np.isnan(model.interval(EVERY_CELL)).tolist() == [[False, False, False, True]] * 2


def test_an_update_can_fill_the_cell():
    model = slopes.fit("y ~ g*h", CELLS)
    still = model.update({"g": ["q"], "h": ["u"], "y": [32]})
    assert_allclose(still.predict(EVERY_CELL), [10.5, 20.5, 31, np.nan])
    filled = still.update({"g": ["q"], "h": ["v"], "y": [7]})
    assert_allclose(filled.predict(EVERY_CELL), [10.5, 20.5, 31, 7])


def test_what_is_measured_from_an_empty_cell_has_no_estimate():
    model = slopes.fit("y ~ g*h", CELLS | {"g": list("ppppaa")})
    assert model.coef["g[p]"] == pytest.approx(-20)
    assert unidentified(model) == ["h[v]", "g[p]:h[v]"]
    assert list(model.pvalue) == ["Intercept", "g[p]"]
    assert "not identified" in model.warnings[0]


def test_files_of_version_1_say_no_more_than_their_rows_did():
    assert_allclose(
        slopes.load(FIXTURES / "empty-cell.json").predict(EVERY_CELL), [10.5, 20.5, 30.5, np.nan]
    )
    nested = slopes.load(FIXTURES / "nested.json")
    assert "sex[m]" in unidentified(nested) and "sex[m]" not in nested.stderr
    assert nested.coef["person[1]"] == pytest.approx(2)
    assert_allclose(nested.predict({"person": [4, 4], "sex": ["m", "f"]}), [9.5, np.nan])


@pytest.mark.parametrize("people", [12, 2500])
@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize(
    ("formula", "absorbed"),
    [
        ("sex + x + C(person)", ["sex[m]"]),
        ("C(person) + x + sex", ["sex[m]"]),
        ("born + x + sex + C(person)", ["born", "sex[m]"]),
    ],
)
def test_a_term_that_is_constant_within_people(random, people, loss, formula, absorbed):
    table = panel(random, people)
    model, without = (slopes.fit(f"y ~ {f}", table, loss=loss) for f in (formula, "x + C(person)"))
    assert model.converged and sorted(unidentified(model)) == absorbed
    assert {name: model.coef[name] for name in without.coef} == pytest.approx(
        without.coef, abs=1e-4
    )
    assert model.stderr == pytest.approx(without.stderr, rel=1e-4)
    assert any(re.search('"sex" (is|are) not identified.*"person"', w) for w in model.warnings)
    assert "not identified" in model.summary()
    new = table[:2].assign(sex="f")
    assert np.isnan(model.predict(new)).tolist() == [False, True]


def test_a_difference_in_differences_keeps_its_interaction(random):
    table = panel(random, 20, 6).assign(year=np.arange(120) // 20)
    table = table.assign(treated=1 * (table.person < 8), post=1 * (table.year > 2))
    model = slopes.fit("y ~ treated*post + C(person) + C(year)", table)
    peer = smf.ols("y ~ treated:post + C(person) + C(year)", table).fit(cov_type="HC3")
    assert unidentified(model) == ["treated", "post"]
    assert model.coef["treated:post"] == pytest.approx(peer.params["treated:post"])
    assert model.stderr["treated:post"] == pytest.approx(peer.bse["treated:post"])


def test_age_period_and_cohort(random):
    year, born = random.integers(0, 6, (2, 300))
    table = pd.DataFrame({"year": year, "born": born, "age": 30 + year - born})
    table["y"] = table.age**2 + random.normal(size=300)
    model = slopes.fit("y ~ poly(age, 2) + C(year) + C(born)", table)
    peer = smf.ols("y ~ I(age**2) + C(year) + C(born)", table).fit()
    assert model.coef["age^2"] == pytest.approx(peer.params["I(age ** 2)"])
    assert list(model.stderr) == ["age^2"]


@pytest.mark.parametrize("workers", [20, 2400])
def test_two_labour_markets_with_no_mover_between_them(random, workers):
    worker = np.arange(6 * workers) % workers
    firm = 3 * (worker % 2) + random.integers(0, 3, len(worker))
    x = random.normal(size=len(worker))
    table = {"worker": worker, "firm": firm, "x": x, "y": 2 * x + worker % 5 + firm}
    model = slopes.fit("y ~ x + C(worker) + C(firm)", table)
    assert model.coef["x"] == pytest.approx(2) and model.coef["firm[2]"] == pytest.approx(2)
    assert {"firm[3]", "worker[1]"} <= set(unidentified(model))
    new = {"worker": [2, 2, 3], "firm": [1, 4, 4], "x": [0, 0, 0]}
    assert_allclose(model.predict(new), [3, np.nan, 7], rtol=1e-6)


@pytest.mark.parametrize("width", [4, 2100])
def test_repeated_columns_predict_only_where_they_agree(random, width):
    X = random.normal(size=(30, width))
    X[:, 1], X[:, 2] = 2 * X[:, 0], 7
    model, new = slopes.fit_arrays(X, X[:, 0] + X[:, 3]), X[:3].copy()
    new[1, 1] += 0.01
    new[2, 2] = 8
    with pytest.warns(slopes.SlopesWarning, match="2 rows, first on row 1"):
        assert_allclose(model.predict(new), [X[0, 0] + X[0, 3], np.nan, np.nan])
    new[2, 0] = np.nan
    with pytest.raises(slopes.InputError, match="NaN or infinity, first at row 2"):
        model.predict(new)


FORMULAS = ["x + g + h", "g*h", "x*g + k", "g:h + k", "g + h - 1", "g*h*k", "x:g + h", "g + g:h:k"]
OPTIONS = [
    {},
    {"loss": "huber"},
    {"loss": "quantile"},
    {"penalty": "ridge"},
    {"penalty": "ridge", "strength": 0.3, "loss": "huber"},
    {"penalty": "elasticnet", "strength": 0.1},
    {"penalty": "lasso", "strength": 0.05},
    {"penalty": "lasso", "strength": 0.05, "loss": "huber"},
    {"penalty": "lasso"},
]


def renamed(random, tables):
    """The same tables with the levels of each category in another alphabetical order."""
    tables = [dict(table) for table in tables]
    for name in "ghk":
        old = np.unique(np.concatenate([table[name] for table in tables]))
        new = random.permutation(old)
        for table in tables:
            table[name] = new[np.searchsorted(old, table[name])]
    return tables


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("formula", FORMULAS)
def test_renaming_levels_changes_no_prediction(formula, options):
    for seed, rows in enumerate([12, 30, 100]):
        random = np.random.default_rng(seed)
        tables = made_up(random, rows), made_up(random, 60)
        first, second = (
            slopes.fit(f"y ~ {formula}", old, **options).predict(new)
            for old, new in (tables, renamed(random, tables))
        )
        assert_allclose(first, second, atol=1e-4)
        assert np.isfinite(first).any()


@pytest.mark.parametrize("folds", [5, "loo"])
def test_renaming_levels_changes_no_held_out_error(random, folds):
    table = made_up(random, 30, (9, 3, 2))
    errors = [
        [c.heldout_rmse for c in slopes.compare(["y ~ g", "y ~ g + h*k"], own, folds)]
        for own in (table, *(renamed(random, [table])[0] for _ in range(3)))
    ]
    assert_allclose(errors[1:], [errors[0]] * 3)


@pytest.mark.parametrize(
    "formula", ["x + g", "g*h*k", "x*g + h", "g + h - 1", "h + g:h + g:k", "x:g + x:h"]
)
def test_penalised_coefficients_are_read_against_the_baselines(random, formula):
    table = made_up(random, 400)
    model = slopes.fit(f"y ~ {formula}", table, penalty="ridge", strength=0.5)
    # Least squares on the penalised predictions states the same surface in the usual way.
    restated = slopes.fit(f"y ~ {formula}", table | {"y": model.predict(table)})
    assert list(model.coef) == list(restated.coef)
    assert_allclose(list(model.coef.values()), list(restated.coef.values()), atol=1e-9)


def test_a_penalised_update_is_the_fit_to_all_the_rows(random):
    table = pd.DataFrame(made_up(random, 200)).sort_values("g", ascending=False)
    options = {"formula": "y ~ x*g + h", "penalty": "ridge", "strength": 0.2}
    early = table.g > "g0"
    updated = slopes.fit(data=table[early], **options).update(table[~early])
    assert updated.coef == pytest.approx(slopes.fit(data=table, **options).coef)


@pytest.mark.parametrize("formula", ["g + h - 1", "x + g:h - 1", "x + one - 1"])
def test_columns_that_make_up_a_constant_count_as_an_intercept(random, formula):
    table = pd.DataFrame(made_up(random, 300)).assign(one=1.0)
    peer = smf.ols(f"y ~ {formula}", table).fit()
    model = slopes.fit(f"y ~ {formula}", table, errors="classical")
    assert (model.r2, model.adjusted_r2) == pytest.approx((peer.rsquared, peer.rsquared_adj))
    assert model.overall_test[0] == pytest.approx(peer.fvalue)
    assert "about zero" not in model.summary()
    groups, peer = (
        slopes.fit_groups(f"y ~ {formula}", table, "k"),
        smf.ols(f"y ~ {formula}", table[table.k == "k0"]),
    )
    assert [groups["k0"].r2, groups.table()["r2"][0]] == pytest.approx([peer.fit().rsquared] * 2)


def test_a_full_set_of_indicators_in_arrays_counts_as_an_intercept(random):
    g, y = np.arange(90) % 3, 10 + random.normal(size=90)
    model = slopes.fit_arrays(np.eye(3)[g], y, intercept=False)
    assert model.r2 == pytest.approx(
        smf.ols("y ~ C(g)", pd.DataFrame({"y": y, "g": g})).fit().rsquared
    )


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"penalty": "ridge", "strength": 1e-9}])
def test_all_groups_share_one_baseline(random, options):
    table = pd.DataFrame(made_up(random, 400))
    table["y"] = table.x + 10 * table.h.str[1].astype(int) + 1e-3 * random.normal(size=400)
    table = table[~(table.g + table.h).isin(["g1h0", "g2h2"])]
    groups = slopes.fit_groups("y ~ x + h", table, "g", **options)
    shown = groups.table().select("Intercept", "x", "h[h1]", "h[h2]", "h[h3]").to_numpy()
    blank = np.nan
    expected = [[0, 1, 10, 20, 30], [blank, 1, blank, blank, blank], [0, 1, 10, blank, 30]]
    assert_allclose(shown, expected, atol=0.01)
    assert "h[h0]" in groups["g1"].warnings[0] and "Baseline" not in groups["g1"].summary()
    assert_allclose(groups.predict(table), table.y, atol=0.01)


def test_a_page_says_what_is_not_identified(random, tmp_path):
    table = panel(random, 12)
    slopes.fit("y ~ sex + x + C(person)", table).report(tmp_path / "page.html", table)
    assert "cannot tell its effect" in (tmp_path / "page.html").read_text()


def test_a_descent_says_that_its_minimum_is_a_valley(random):
    text = " ".join(slopes.descend("y ~ sex + C(person)", panel(random, 6)).summary().split())
    assert '"sex[m]"' in text and "not identified" in text


def test_rows_rounded_to_float32_are_still_predicted(random):
    X = 1000 + random.normal(size=(50, 3))
    X[:, 2] = X[:, 0] + X[:, 1]
    predicted = slopes.fit_arrays(X, X[:, 0]).predict(X.astype(np.float32))
    assert_allclose(predicted, X[:, 0], rtol=1e-6)


@pytest.mark.parametrize("loss", ["quantile", "huber"])
@pytest.mark.parametrize("seed", range(8))
def test_choosing_among_tied_lines_revives_no_dropped_column(loss, seed):
    random = np.random.default_rng(seed)
    g, h = random.integers(0, 3, (2, 200))
    h[(g == 1) & (h == 1)] = 2
    x, z, y = random.normal(size=(3, 200))
    table = {"g": g, "h": h, "x": x, "z": z, "total": x + z, "y": y}
    model = slopes.fit("y ~ C(g)*C(h) + x + z + total", table, loss=loss)
    assert not {"g[1]:h[1]", "total"} & set(model.coef)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("count", "levels"), [(2000, 150), (5000, 250), (3000, 700)])
def test_a_relation_through_many_columns_is_found(seed, count, levels):
    random = np.random.default_rng(seed)
    g, x = random.integers(0, levels, count), random.normal(size=count)
    g[:levels] = np.arange(levels)
    y, X = x + random.normal(size=count), np.column_stack([np.eye(levels)[g], x])
    model = slopes.fit_arrays(X, y, errors="classical")
    assert f"x{levels}" not in model.coef
    with pytest.warns(slopes.SlopesWarning):
        assert np.isnan(model.predict(np.zeros((1, levels + 1)))).all()
    assert np.isnan(
        slopes.fit("y ~ C(g) + z + x", {"g": g, "z": 1.0 * (g > 0), "x": x, "y": y}).coef["z"]
    )
