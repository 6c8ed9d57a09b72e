import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import slopes

MOVING = ("cost-trail", "cost-head", "path-trail", "path-head", "line")
TEXT_DROP = 3.6
"""How far the baseline of a tick's text lies under the tick."""


def strokes(page):
    return [page.locator(f"#{name} path").get_attribute("d") for name in MOVING]


def all_differ(before, after):
    return all(a != b for a, b in zip(before, after, strict=True))


@pytest.mark.parametrize("name", ["fit", "descent", "comparison", "groups"])
def test_names_stay_text_and_the_page_fits_a_phone(page, hostile_pages, name):
    page.goto((hostile_pages / f"{name}.html").as_uri())
    assert page.locator("img, b, i").count() == 0
    assert "\x1b" not in page.content() and "$価格_$" in page.inner_text("h1")
    drawn = " ".join(page.locator("svg text").all_text_contents())
    assert ("$\\nope{$" if name == "groups" else "$価格_$") in drawn
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize(("formula", "rate"), [("price ~ area", 0.05), ("price ~ .", 50)])
def test_the_sliders_and_play_change_the_picture(page, houses, tmp_path, formula, rate):
    slopes.descend(formula, houses, rate, steps=100, start=1).report(tmp_path / "page.html")
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.goto((tmp_path / "page.html").as_uri())
    own = strokes(page)
    page.fill("#rate", "0")
    assert all_differ(own, slow := strokes(page))
    assert page.inner_text("#verdict").startswith("Too slow")
    page.fill("#step", "0")
    assert all_differ(slow, first := strokes(page))
    page.click("#play")
    page.clock.run_for(20_000)
    assert strokes(page) == slow != first and page.inner_text("#play") == "Play"


def drawn(page, name):
    """A stroke's points in the units of its axes, as a reader would find them from the ticks."""
    figure = page.locator("figure", has=page.locator(f"#{name}"))
    points = np.array(
        re.findall(r"([-\d.]+),([-\d.]+)", figure.locator(f"#{name} path").get_attribute("d")),
        float,
    )
    for k, axis in enumerate("xy"):
        ticks = figure.locator(f"[id^={axis}tick] text").evaluate_all(
            f"texts => texts.map(text => [text.getAttribute('{axis}'), text.textContent])"
        )
        places, values = np.array([[place, text.strip()] for place, text in ticks], float).T
        places -= TEXT_DROP if axis == "y" else 0
        points[:, k] = np.polyval(np.polyfit(places, values, 1), points[:, k])
    return points


def show(page, descent, folder):
    descent.report(folder / "page.html")
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.goto((folder / "page.html").as_uri())


def step_shown(page):
    return int(page.inner_text("#step-shown").split(", ")[0].replace(",", ""))


def test_a_diverging_run_is_played_by_keyboard_along_its_true_path(page, houses, tmp_path):
    descent = slopes.descend("price ~ area", houses, 2.1, start=[-1, 1.3])
    show(page, descent, tmp_path)
    assert page.inner_text("#verdict").startswith("Diverged")
    assert page.inner_text("#away") == "Out of the picture: the cost, the path, most of the line."
    # Each step lies on the line from the start through the minimum, in view or not.
    trail, (start, first) = drawn(page, "path-trail"), descent.trace.parameters[:2]
    (x, y), (dx, dy) = (trail - start).T, first - start
    assert len(trail) > 30 and (np.abs(x * dy - y * dx) < 0.05 + 0.002 * np.abs(x)).all()

    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    for step in range(12):
        assert step_shown(page) == step and "path" not in page.inner_text("#away")
        assert_allclose(drawn(page, "path-head")[0], descent.trace.parameters[step], atol=0.03)
        page.keyboard.press("ArrowRight")
    marks = [*dict.fromkeys(map(tuple, drawn(page, "path-marks")))]
    assert_allclose(marks, descent.trace.parameters[:13], atol=0.03)

    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    page.clock.run_for(20_000)
    assert step_shown(page) == descent.steps and page.inner_text("#play") == "Play"
    page.get_by_role("slider", name="Rate", exact=True).press("ArrowLeft")
    assert page.inner_text("#verdict").startswith("Oscillating") and not page.inner_text("#away")


def test_each_method_of_a_race_is_played_by_keyboard(page, houses, tmp_path):
    methods = ["gd", "momentum", "cg"]
    descent = slopes.descend("price ~ area", houses, 0.2, 30, [-1, 2], method=methods)
    show(page, descent, tmp_path)
    assert "cg won, in 1 step" in page.inner_text("body")
    for run in descent.race:
        assert f"{run.method}, your run" in page.inner_text("#rate-shown")
        assert page.inner_text("#verdict").lower().startswith(run.verdict)
        page.get_by_role("button", name="Play").press("Enter")
        page.clock.run_for(700)
        step = step_shown(page)
        assert 0 < step < 30
        assert_allclose(drawn(page, "path-head")[0], run.trace.parameters[step], atol=0.01)
        assert_allclose(drawn(page, "cost-head")[0], [step, run.trace.cost[step]], atol=0.04)
        page.get_by_role("slider", name="Step", exact=True).press("End")
        gaps = drawn(page, "path-trail")[:, None] - run.trace.parameters
        distances = np.linalg.norm(gaps, axis=2)
        assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 0.01
        page.get_by_role("combobox", name="Method").press("ArrowDown")


def test_the_player_follows_dark_mode(page, houses, tmp_path):
    page.emulate_media(color_scheme="dark")
    show(page, slopes.descend("price ~ area", houses, steps=5), tmp_path)
    ground, ink = (
        np.mean(
            [
                *map(
                    int,
                    re.findall(
                        r"\d+", page.locator(where).evaluate(f"e => getComputedStyle(e).{what}")
                    ),
                )
            ]
        )
        for where, what in ((".controls", "backgroundColor"), ("#step-shown", "color"))
    )
    assert ground < 64 and ink > 192


def test_a_real_notebook_shows_the_pictures_and_two_players(browser, tmp_path):
    nbformat, nbconvert = map(pytest.importorskip, ("nbformat", "nbconvert"))
    cells = [
        "import slopes\nd = slopes.descend('price ~ area', slopes.houses(), 0.1, 30, [-1, 2])\nd",
        "slopes.descend('price ~ age', slopes.houses(), 0.5, 4)",
        "d.summary()",
        *(f"d.plot({kind!r})" for kind in ("scatter", "cost", "path", "surface", "line")),
        "import matplotlib.pyplot as plt\nfigure, ax = plt.subplots()\nd.plot('path', ax=ax);",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbconvert.preprocessors.ExecutePreprocessor(timeout=120).preprocess(notebook)
    first, second, summary, *pictures = (cell.outputs[-1].data for cell in notebook.cells)
    assert summary["text/plain"].startswith("Rows: 600 used, none dropped\ngd at rate 0.1")
    assert all(len(picture["image/png"]) > 10_000 for picture in pictures)

    page = browser.new_page()
    page.set_content(first["text/html"] + second["text/html"])
    one, other = (page.frame_locator(f"iframe >> nth={k}") for k in (0, 1))
    one.get_by_role("slider", name="Step").press("Home")
    assert one.locator("#step-shown").inner_text().startswith("0, cost")
    assert other.locator("#step-shown").inner_text().startswith("4, cost")
    assert one.locator("svg").count() == 3
    page.close()
