import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy import sparse

import slopes
from slopes.report import save_figure
from slopes.report.plots.diagnostics import diagnostics
from slopes.report.plots.sample import read_sample
from slopes.report.plots.style import Compact

pytestmark = pytest.mark.filterwarnings("error")


def line(axes, name):
    return next(a for a in axes.lines if name in (a.get_label(), a.get_gid())).get_xydata().T


def check(model, data, title):
    panels = diagnostics(model, read_sample(model, data, None))
    next(panel for panel in panels if panel.title == title).draw(axes := Figure().add_subplot())
    return axes


def test_the_curve_is_numpys_polynomial_over_the_rows(houses):
    (axes,) = slopes.fit("price ~ poly(area, 2)", houses).plot(houses).axes
    x, y = line(axes, "fit")
    np.testing.assert_allclose(y, np.polyval(np.polyfit(houses["area"], houses["price"], 2), x))
    np.testing.assert_array_equal(axes.lines[0].get_data(), [houses["area"], houses["price"]])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("area", "price")


def test_the_band_is_the_models_interval_in_the_targets_own_units(houses):
    model = slopes.fit("log(price) ~ area", houses)
    corners = model.plot(houses).axes[0].collections[0].get_paths()[0].vertices
    at_edge = np.unique(corners[corners[:, 0] == houses["area"].max(), 1])
    np.testing.assert_allclose(at_edge, np.ravel(model.interval({"area": [houses["area"].max()]})))


def test_an_effect_holds_the_other_inputs_at_typical_values():
    x, z, kind = np.arange(7.0), np.array([1, 9, 2, 8, 3, 7, 5]), np.array([*"abbabbb"])
    data = {"x": x, "z": z, "kind": kind, "y": 2 * x + 10 * z + 100 * (kind == "b")}
    _, along_x, _, along_kind = slopes.fit("y ~ x + z + kind", data).plot(data).axes
    grid, curve = line(along_x, "fit")
    np.testing.assert_allclose(curve, 2 * grid + 50 + 100)
    np.testing.assert_allclose(along_x.lines[0].get_ydata(), 2 * x + 150)
    np.testing.assert_allclose(line(along_kind, "fit")[1], [56, 156])


def test_weighted_leverage_is_the_hat_matrixs_diagonal(houses):
    data = houses | {"w": houses["age"] + 1.0}
    X = np.column_stack([np.ones(120), data["area"]]) * np.sqrt(data["w"])[:, None]
    axes = check(slopes.fit("price ~ area", data, weights="w"), data, "Influence")
    np.testing.assert_allclose(axes.lines[0].get_xdata(), np.diag(X @ np.linalg.pinv(X)))


def test_coverage_counts_the_rows_inside_their_intervals(houses):
    model, area = slopes.fit("price ~ area", houses), np.linspace(40, 200, 100)
    lower, upper = model.interval({"area": area})
    data = {"area": area, "price": np.where(np.arange(100) < 90, (lower + upper) / 2, upper + 1)}
    shares = [bar.get_height() for bar in check(model, data, "Interval coverage").patches]
    assert shares == [1, 1, 1, 1, 0.5]


def test_dates_are_drawn_as_dates():
    data = {"day": np.datetime64("2019-06-01") + 30 * np.arange(50), "y": np.arange(50) ** 1.1}
    (axes,) = slopes.fit("y ~ day", data).plot(data).axes
    assert "2021" in [tick.get_text() for tick in axes.get_xticklabels()]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_model_of_arrays_is_drawn_from_x_and_y(kind):
    X = np.random.default_rng(0).poisson(0.5, (41, 2)).astype(float)
    y = 1 + X @ [2, 3]
    model = slopes.fit_arrays(kind(X), y)
    x, curve = line(model.plot(kind(X), y).axes[2], "fit")
    np.testing.assert_allclose(curve, 1 + 2 * np.median(X[:, 0]) + 3 * x)
    with pytest.raises(slopes.InputError, match="both X and y"):
        model.plot(X)


def test_rows_of_an_unseen_category_are_not_drawn(houses):
    model = slopes.fit("price ~ district", houses)
    figure = model.plot({"district": ["Harbour", "Moon", "Meadows"], "price": [1, 2, 3]})
    assert list(figure.axes[0].lines[0].get_ydata()) == [1, 3]
    assert "left out" in figure.get_supxlabel()
    with pytest.raises(slopes.InputError, match="not seen in training"):
        model.plot({"district": ["Moon"], "price": [1]})


def test_the_path_follows_the_update_rule(houses):
    # On z-scored columns each step closes the gap to (0, correlation) by the rate.
    figure = slopes.descend("price ~ area", houses, rate=0.5, steps=4, start=2.0).plot()
    r, left = np.corrcoef(houses["area"], houses["price"])[0, 1], 0.5 ** np.arange(5)
    np.testing.assert_allclose(line(figure.axes[1], "path-trail"), [2 * left, r + (2 - r) * left])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("price ~ 1", {"start": 1}),
        ("price ~ area - 1", {"rate": 1e20, "raw": True}),
        ("price ~ district", {"steps": 0}),
        ("log(price) ~ area", {"rate": 3, "ladder": True, "method": ["gd", "cg"], "steps": 99}),
    ],
)
def test_any_descent_can_be_drawn(houses, formula, options):
    figure = slopes.descend(formula, houses, **options).plot()
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == (5 if "ladder" in options else 3)


def test_a_comparison_draws_each_candidate(houses):
    comparison = slopes.compare(["price ~ area", "price ~ 1"], houses)
    curves, errors = comparison.plot().axes
    np.testing.assert_allclose(line(curves, "2. 1")[1], houses["price"].mean())
    assert line(errors, "training")[1][1] == pytest.approx(houses["price"].std())


def test_only_the_largest_groups_are_drawn():
    group = np.repeat(np.arange(25), np.arange(25) + 4)
    x = np.arange(len(group)) % 4
    groups = slopes.fit_groups("y ~ x", {"g": group, "x": x, "y": group * x + 1}, by="g")
    figure = groups.plot()
    np.testing.assert_allclose(figure.axes[1].lines[1].get_xdata(), np.arange(5, 25))
    assert "20 largest of 25 groups" in figure.get_supxlabel()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 5e5, 1e6], ["0", "0.5M", "1M"]),
        ([-0.1, 1e-17, 0.1], ["-0.1", "0", "0.1"]),
        ([1990, 2000], ["1990", "2000"]),
        ([1e9 + 1, 1e9 + 2], ["1,000,000,001", "1,000,000,002"]),
    ],
)
def test_ticks_are_short_and_distinct(values, expected):
    assert Compact().format_ticks(values) == expected


def test_a_figure_is_saved_by_its_suffix_and_leaves_the_settings_alone(houses, tmp_path):
    before = dict(dict.items(matplotlib.rcParams))
    figure = slopes.fit("price ~ area", houses).plot(houses)
    save_figure(figure, tmp_path / "a.PNG")
    save_figure(figure, tmp_path / "a.svg")
    with pytest.raises(slopes.InputError, match=r"\.png or \.svg"):
        save_figure(figure, tmp_path / "a.pdf")
    assert imread(tmp_path / "a.PNG").std() > 0 and ">area<" in (tmp_path / "a.svg").read_text()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert not (tmp_path / "a.pdf").exists() and dict(dict.items(matplotlib.rcParams)) == before


def test_a_png_warns_once_of_letters_that_it_lacks(hostile, tmp_path):
    figure = slopes.fit("`$価格_$` ~ `<i>kind`", hostile).plot(hostile)
    with pytest.warns(slopes.SlopesWarning, match="svg") as caught:
        save_figure(figure, tmp_path / "a.png")
    assert len(caught) == 1
