import html
import io
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from PIL import Image

import slopes
from slopes.report.calls import python_call
from slopes.report.plots.player import player_section
from slopes.report.plots.strokes import cut


@pytest.fixture(scope="module")
def descent(houses):
    return slopes.descend("price ~ area", houses, 0.01, 900, [-1, 2])


def stroke(axes, name):
    return np.column_stack(next(line for line in axes.lines if line.get_gid() == name).get_data())


@pytest.mark.parametrize("kind", ["scatter", "cost", "path", "surface", "line"])
def test_a_picture_alone_or_on_the_callers_axes(descent, kind):
    assert len(descent.plot(kind).axes) == 1
    figure = Figure()
    axes = figure.add_subplot(projection="3d" if kind == "surface" else None)
    assert descent.plot(kind, ax=axes) is figure and axes.has_data() and figure.axes == [axes]


def test_the_marks_on_the_path_are_steps_and_shrink(descent):
    figure = descent.plot("path")
    marks, axes = stroke(figure.axes[0], "path-marks")[::3], figure.axes[0]
    assert "every 10 steps" in figure.get_supxlabel() and axes.get_aspect() == 1
    assert_allclose(marks[:20], descent.trace.parameters[:200:10])
    assert (np.diff(np.linalg.norm(np.diff(marks[:20], axis=0), axis=1)) < 0).all()


def test_runs_share_the_callers_axes(houses):
    axes = Figure().add_subplot()
    for rate, steps in (0.01, 300), (0.5, 10):
        slopes.descend("price ~ area", houses, rate, steps).plot("cost", ax=axes)
    assert len({line.get_color() for line in axes.lines if line.get_gid() == "cost-trail"}) == 2
    assert axes.get_xlim()[1] >= 300
    assert axes.get_legend_handles_labels()[1] == [
        "the lowest possible",
        "gd, rate 0.01",
        "gd, rate 0.5",
    ]


@pytest.mark.parametrize(
    ("kind", "ax", "message"),
    [
        ("bowl", None, "The choices are"),
        ("race", None, "No race was run"),
        ("surface", Figure().add_subplot(), 'projection="3d"'),
        (None, Figure().add_subplot(), "Say which"),
        ("cost", Figure().subplots(2), "one Matplotlib Axes"),
    ],
)
def test_what_cannot_be_drawn(descent, kind, ax, message):
    with pytest.raises(slopes.InputError, match=message):
        descent.plot(kind, ax=ax)


@pytest.mark.parametrize(
    "options",
    [
        {"rate": 50, "steps": 500},
        {"loss": "quantile", "penalty": "lasso", "strength": 0.1, "steps": 20},
        {"method": lambda w, g: w * np.nan, "steps": 5},
    ],
)
def test_any_descent_of_arrays_is_drawn_and_played(houses, options):
    descent = slopes.descend_arrays(houses["area"], houses["price"], **options)
    for kind in None, "surface":
        descent.plot(kind).savefig(io.BytesIO(), dpi=30)
    for run in player_section(descent).player["methods"][0]["runs"]:
        assert not re.search("nan|inf", str(run["strokes"]))


def test_a_stroke_that_is_cut_keeps_its_direction():
    axes = Figure().add_subplot(xlim=(-1, 1), ylim=(-1, 1))
    ends = cut(axes, np.array([[4e99, 1e99], [0, 0], [-5, 1e3], [1e3, 1e3]]))
    assert_allclose(ends[np.isfinite(ends[:, 0])], [[10, 2.5], [0, 0], [0, 0], [-0.05, 10]])


def test_the_animation_moves(houses, tmp_path):
    descent = slopes.descend("price ~ area", houses, 0.2, 8, [-1, 2])
    descent.animate(tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames == 9
    with pytest.raises(slopes.InputError, match=r"End it in \.gif"):
        descent.animate(tmp_path / "run.mp4")


def test_the_call_at_the_foot_reproduces_the_page(houses, tmp_path):
    descent = slopes.descend(
        "price ~ area\n    + age", houses, steps=7, start=np.arange(3), scale="inputs",
        where="age > 3\n and area > 40", weights="area", loss="huber", method=["momentum", "cg"],
        momentum=0.5,
    )  # fmt: skip
    descent.report(tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text(encoding="utf-8"))
    call = re.search("<pre>(.*)</pre>", page)[1]
    assert "\\n" not in call and "price ~ area + age</h1>" in page
    again = eval(call, {"slopes": slopes, "data": houses})  # noqa: S307
    assert again.summary() == descent.summary()
    assert python_call(descent.race[1]).endswith(
        "method='cg', where='age > 3 and area > 40', weights='area', loss='huber')"
    )


def test_several_formulas_have_a_page(houses, tmp_path):
    slopes.descend(["price ~ area", "log(price) ~ area + district"], houses).report(
        tmp_path / "p.html"
    )
    page = html.unescape((tmp_path / "p.html").read_text(encoding="utf-8"))
    assert (
        "true minimum" in page
        and "slopes.descend(['price ~ area', 'log(price) ~ area + district'], data)" in page
    )


def test_many_rows_with_a_category():
    descent = slopes.descend("price ~ area + district", slopes.houses(300), steps=3)
    assert len(stroke(descent.plot("line").axes[0], "line")) == 3 * 100
    assert len(descent.plot("scatter").axes) == 2
