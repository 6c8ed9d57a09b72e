"""A large fit's page in a browser: on a phone and a tablet, in the dark, and on paper."""

import re

import pytest

import slopes

AMES = (
    "log(SalePrice) ~ `Gr Liv Area` * `Central Air` + Neighborhood + `Overall Qual` + "
    "`Overall Cond` + `Year Built` + log(`Lot Area`) + `Total Bsmt SF` + `Garage Cars` + "
    "Fireplaces + `Bldg Type` + `Kitchen Qual`"
)
A4_WIDTH = 718
"""In CSS pixels, within margins of 1 cm."""
CLIPPED = """() => [...document.querySelectorAll('html, .sheet, td')]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText)"""


@pytest.fixture(scope="module")
def ames(shared, tmp_path_factory):
    data, path = shared("tables/AmesHousing.txt"), tmp_path_factory.mktemp("ames") / "p.html"
    model = slopes.fit(AMES, data)
    model.report(path, data)
    return model, path.as_uri()


def names_in_view(page):
    return set(page.locator("td:first-child:visible").all_inner_texts())


@pytest.mark.parametrize("width", [375, 768, 1280])
def test_every_term_can_be_read_on_a_screen(page, ames, width):
    model, address = ames
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(address)
    assert page.locator("h2").first.inner_text() == "What each input does"
    folded = set(model.coef) - names_in_view(page)
    assert len(folded) == 27 and all(name.startswith("Neighborhood[") for name in folded)
    for summary in page.locator("summary").all():
        summary.click()
    assert set(model.coef) <= names_in_view(page)
    assert page.evaluate(CLIPPED) == []


def test_every_term_is_printed_whole_and_on_white(page, ames):
    model, address = ames
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    page.emulate_media(media="print", color_scheme="dark")
    page.goto(address)
    assert set(model.coef) <= names_in_view(page)
    assert page.evaluate(CLIPPED) == []
    assert brightness(page, "td", "color") < 80


def brightness(page, selector, name):
    colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{name}")
    return max(map(int, re.findall(r"\d+", colour)[:3]))


def test_the_page_follows_dark_mode(page, ames):
    page.emulate_media(color_scheme="dark")
    page.goto(ames[1])
    assert brightness(page, "body", "backgroundColor") < 50 < 200 < brightness(page, "td", "color")
    assert "invert" in page.locator("figure svg").first.evaluate("e => getComputedStyle(e).filter")


@pytest.mark.parametrize("name", ["groups", "comparison", "descent"])
@pytest.mark.parametrize(("media", "width"), [("screen", 768), ("print", A4_WIDTH)])
def test_the_other_pages_are_whole_too(page, hostile_pages, name, media, width):
    page.set_viewport_size({"width": width, "height": 1000})
    page.emulate_media(media=media)
    page.goto((hostile_pages / f"{name}.html").as_uri())
    assert page.evaluate(CLIPPED) == []
