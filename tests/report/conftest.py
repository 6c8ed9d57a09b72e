import os
import shutil

import pytest

import slopes
from slopes.fitting.groups import fit_by_group
from slopes.options import Options

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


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


@pytest.fixture(scope="session")
def houses():
    return slopes.houses(120)


@pytest.fixture(scope="session")
def hostile(houses):
    """The houses, under names that would break a page or a figure that did not escape them."""
    kinds = {"Harbour": "</script><img src=x>", "Meadows": "$\\nope{$", "Old Town": "\x1b[31m東京"}
    return {
        "_$a^$<b>": houses["area"],
        "<i>kind": [kinds[name] for name in houses["district"]],
        "$価格_$": houses["price"],
    }


@pytest.fixture(scope="session")
def hostile_pages(hostile, tmp_path_factory):
    from slopes.report.plots.draw import write_report

    folder, line = tmp_path_factory.mktemp("pages"), "`$価格_$` ~ `_$a^$<b>`"
    both = f"{line} + `<i>kind`"
    slopes.fit(both, hostile).report(folder / "fit.html", hostile)
    slopes.descend(both, hostile, steps=60).report(folder / "descent.html")
    slopes.compare([line, both], hostile).report(folder / "comparison.html")
    groups = fit_by_group(line, hostile, "<i>kind", Options())
    write_report(groups, folder / "groups.html", command="slopes fit '</pre><img src=x>\x1b[0m'")
    return folder
