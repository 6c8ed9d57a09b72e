import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import slopes
from slopes import InputError

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")


def separated_rows(X, side):
    """By linear programming: the most rows that one direction takes towards their limits."""
    X, count, free = np.column_stack([np.ones(len(X)), X]), len(side), side == 0
    found = linprog(
        np.append(np.zeros(X.shape[1]), -np.ones(count)),
        A_ub=np.hstack([-side[:, None] * X, np.eye(count)]),
        b_ub=np.zeros(count),
        A_eq=np.hstack([X, np.zeros((count, count))])[free],
        b_eq=np.zeros(free.sum()),
        bounds=[(None, None)] * X.shape[1] + [(0, 1)] * count,
    )
    return found.x[X.shape[1] :] > 0.5


@pytest.mark.parametrize("seed", range(60))
def test_it_is_found_exactly_where_a_linear_program_finds_it(seed):
    random, loss = np.random.default_rng(seed), ["logistic", "poisson"][seed % 2]
    count, width = random.integers(8, 60), random.integers(1, 6)
    X = np.where(
        random.uniform(size=width) < 0.5,
        random.normal(size=(count, width)),
        random.uniform(size=(count, width)) < 0.2,
    )
    line = X @ random.normal(size=width) * (3 if loss == "logistic" else 1) - 0.7
    y = (
        random.poisson(np.exp(line))
        if loss == "poisson"
        else 1 * (random.logistic(size=count) < line)
    )
    y[:2] = 0, 1
    rows = separated_rows(X, 2 * y - 1 if loss == "logistic" else -1 * (y == 0))
    model = slopes.fit_arrays(X * 10.0 ** random.integers(-4, 5, width), y, loss=loss)
    assert (model.separated, model.converged) == (rows.any(), not rows.any())
    if rows.any():
        assert np.isnan(list(model.coef.values())).any()
        assert (
            "Complete" in model.warnings[0]
            if rows.all()
            else f" {rows.sum()} row" in model.warnings[0]
        )


@pytest.mark.parametrize("options", [{}, {"cluster": "firm"}, {"errors": "classical"}], ids=str)
@pytest.mark.parametrize(
    ("loss", "value"), [("logistic", 0), ("logistic", 1), ("poisson", 0), ("tweedie", 0)]
)
def test_a_level_that_never_varies_leaves_the_others_their_own_fit(
    table, loss, value, options, tmp_path
):
    flat = table.g == "c"
    data = table.assign(y=table[loss].where(~flat, value))
    slopes.fit("y ~ x + g", data, loss=loss, **options).save(tmp_path / "m.json")
    model, rest = (
        slopes.load(tmp_path / "m.json"),
        slopes.fit("y ~ x + g", data[~flat], loss=loss, **options),
    )
    assert model.coef == pytest.approx(rest.coef | {"g[c]": np.nan}, nan_ok=True, rel=1e-7)
    assert model.stderr == pytest.approx(rest.stderr, rel=1e-6)
    assert model.deviance == pytest.approx(rest.deviance)
    assert not model.converged and "NOT converged" in model.summary()
    assert model.warnings[0].startswith(f'Separation: "g[c]" picks out {flat.sum()} rows')
    assert_allclose(model.predict(data), np.where(flat, value, rest.predict(data)), atol=1e-7)
    lower = model.interval(data, kind="mean")[0]
    assert_allclose(lower, rest.interval(data, kind="mean")[0], rtol=1e-2)
    assert dict(model.effects(data).select("term", "effect").rows())["g[c]"] is None
    with pytest.raises(InputError):
        model.test("g[c] = 0")


def test_a_separated_baseline_takes_its_contrasts_with_it(table):
    model = slopes.fit(
        "y ~ x + g", table.assign(y=table.poisson * (table.g != "a")), loss="poisson"
    )
    assert list(model.stderr) == ["x"]
    assert [term for term, value in model.coef.items() if np.isnan(value)] == [
        "Intercept",
        "g[b]",
        "g[c]",
    ]


@pytest.mark.parametrize("copies", [1, 60])
def test_complete_separation_still_predicts(table, copies, tmp_path):
    data = pd.concat([table] * copies).assign(y=lambda rows: rows.x > 0.3)
    model = slopes.fit("y ~ x + z", data, loss="logistic")
    assert model.warnings[0].startswith('Complete separation: "x"')
    assert np.isnan(list(model.coef.values())).all() and model.stderr == {}
    assert_allclose(model.predict(data), data.y, atol=1e-12)
    assert slopes.fit("y ~ x + z", data, loss="logistic", penalty="ridge", strength=0.01).converged
    model.report(tmp_path / "page.html", data)


def test_one_far_row_is_no_separation(table):
    data = table.assign(x=table.x.where(table.index != table.logistic.idxmax(), 1e7))
    model, rest = (
        slopes.fit("logistic ~ x", rows, loss="logistic") for rows in (data, data[data.x < 10])
    )
    assert model.converged and model.coef == pytest.approx(rest.coef, rel=1e-6)


def test_among_thousands_of_levels(random):
    data = pd.DataFrame({"id": np.arange(8400) % 2100, "x": random.normal(size=8400)})
    data["y"] = random.poisson(np.exp(data.x / 2)) + (data.index == 0)
    empty = data.groupby("id").y.transform("sum") == 0
    model, rest = (
        slopes.fit("y ~ x + C(id)", rows, loss="poisson") for rows in (data, data[~empty])
    )
    assert model.coef["x"] == pytest.approx(rest.coef["x"], rel=1e-6)
    assert np.isnan(list(model.coef.values())).sum() == empty.sum() / 4


def test_a_descent_never_arrives():
    descent = slopes.descend_arrays([1, 2, 3, 4], [0, 0, 1, 1], loss="logistic", method="cg")
    assert descent.verdict == "too slow" and "no minimum" in descent.summary()


@pytest.mark.parametrize("levels", ["abc", "cba"])
@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_a_term_with_an_infinite_coefficient_has_no_test(levels, loss, random):
    data = {"g": np.repeat(list(levels), 50), "y": [0, 1] * 50 + [0] * 50, "x": random.random(150)}
    p = dict(slopes.fit("y ~ g + x", data, loss=loss).anova().select("term", "p").rows())
    assert p["g"] is None or np.isnan(p["g"])
    assert 0 < p["x"] < 1
