import numpy as np
import pytest

import slopes


@pytest.fixture
def clean(random):
    x, z = random.uniform(1, 10, (2, 400))
    return {"x": x, "z": z, "y": 50 + 2 * x + z + random.normal(size=400)}


def only_warning(table, formula="y ~ x + z"):
    (warning,) = slopes.fit(formula, table).warnings
    return warning


@pytest.mark.parametrize("rows", [25, 100, 3000])
def test_clean_data_is_seldom_warned_about(random, rows):
    fits = (
        slopes.fit_arrays(X := random.normal(size=(rows, 3)), X[:, 0] + random.normal(size=rows))
        for _ in range(60)
    )
    assert sum(bool(model.warnings) for model in fits) <= 3


def test_growing_spread(clean, random):
    clean["y"] += clean["x"] ** 2 / 20 * random.normal(size=400)
    assert "Try log(y)" in only_warning(clean)


def test_curvature(clean):
    clean["y"] += 0.2 * clean["z"] ** 2
    assert "poly(z, 2)" in only_warning(clean)
    assert not slopes.fit("y ~ x + poly(z, 2)", clean).warnings


def test_one_decisive_row_is_given_by_its_line(clean, tmp_path):
    clean["x"][17] = 100
    np.savetxt(
        tmp_path / "t.csv",
        np.column_stack(list(clean.values())),
        delimiter=",",
        header="x,z,y",
        comments="",
    )
    assert "line 19" in slopes.fit("y ~ x + z", tmp_path / "t.csv").warnings[0]


def test_near_duplicates(clean, random):
    clean["twin"] = clean["x"] + 0.01 * random.normal(size=400)
    assert '"x" and "twin" are nearly the same' in only_warning(clean, "y ~ .")


@pytest.mark.parametrize("formula", ["y ~ year * g", "y ~ year + I(year * year)"])
def test_no_one_is_told_to_drop_an_input_for_being_like_its_own_product(random, formula):
    year, g = random.integers(1990, 2020, 300), random.choice(["a", "b"], 300)
    model = slopes.fit(formula, {"y": random.normal(size=300), "year": year, "g": g})
    assert model.warnings == ()


def test_weights_that_explain_the_spread_and_many_zeros_give_no_warning_of_it(random):
    x = random.uniform(1, 100, 400)
    weighted = slopes.fit_arrays(x, x + x * random.normal(size=400), 1 / x**2)
    zeros = slopes.fit_arrays(x > 40, (x > 40) * random.lognormal(size=400), loss="quantile")
    assert not any("times as wide" in warning for warning in weighted.warnings + zeros.warnings)


@pytest.mark.parametrize(
    ("term", "hint"),
    [("x", "spline(x, 4)"), ("poly(x, 2)", "spline(x, 4)"), ("spline(x, 1)", "spline(x, 2)")],
)
def test_a_curve_suggests_a_spline(random, term, hint):
    x = random.uniform(0, 1, 500)
    model = slopes.fit(f"y ~ {term}", {"x": x, "y": np.exp(6 * x) + random.normal(size=500)})
    assert hint in " ".join(model.warnings)
