import os
import re
import shutil

import numpy as np
import pytest

import slopes

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MOVING = ("cost-trail", "cost-head", "path-trail", "path-head", "line")


@pytest.fixture(scope="module")
def browser():
    stop = pytest.fail if os.environ.get("SLOPES_FULL_TESTS") else pytest.skip
    if not (chromium := shutil.which("chromium")):
        stop("there is no chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        stop("Playwright is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A phone-sized tab, in which any error, or any request beyond the file, fails the test."""
    page, errors, requests = browser.new_page(viewport={"width": 375, "height": 800}), [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert errors == []
    page.close()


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
    page.clock.install()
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


def test_the_player_draws_where_matplotlib_does(page, houses, tmp_path):
    slopes.descend("price ~ area", houses, 0.1, steps=9, start=1).report(tmp_path / "page.html")
    still = (tmp_path / "page.html").read_text(encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    for name, played in zip(MOVING, strokes(page), strict=True):
        drawn = re.search(f'id="{name}">\\s*<path d="([^"]*)"', still)[1]
        starts = [[*map(float, re.findall(r"[\d.]+", path)[:2])] for path in (drawn, played)]
        np.testing.assert_allclose(*starts, atol=0.1)
