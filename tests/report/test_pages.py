import json
import re

import numpy as np
import pytest

import slopes

pytestmark = pytest.mark.filterwarnings("error")
CHECKS = ["Residuals", "Quantile against quantile", "Influence", "Interval coverage"]
INTERVALS = "How sure each coefficient is"


@pytest.fixture
def page(tmp_path):
    def write(result, *data):
        result.report(tmp_path / "page.html", *data)
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return write


def titles(html):
    return re.findall("<h3>(.*)</h3>", html)


@pytest.mark.parametrize(
    ("formula", "options", "first"),
    [
        ("price ~ 1", {}, ["price against row", INTERVALS]),
        ("price ~ district", {"loss": "huber"}, ["price against district", INTERVALS]),
        ("price ~ area", {"loss": "quantile"}, ["price against area", INTERVALS]),
        ("price ~ area", {"penalty": "ridge"}, ["price against area", "Residuals"]),
        ("log(price) ~ area * district", {}, ["Observed against predicted", "Effect of area"]),
    ],
)
def test_each_kind_of_fit_has_its_pictures(page, houses, formula, options, first):
    shown = titles(page(slopes.fit(formula, houses, **options), houses))
    assert shown[:2] == first and shown[-1] == "Interval coverage"


def test_an_exact_fit_has_no_band_and_no_checks_of_its_noise(page):
    data = {"x": [1, 2], "y": [3, 5]}
    html = page(slopes.fit("y ~ x", data), data)
    assert "y = 1 + 2 × x" in html and "prediction interval" not in html
    assert titles(html) == ["y against x", "Residuals"]


def test_a_loaded_and_updated_model_has_a_page(page, houses, tmp_path):
    slopes.fit("price ~ area", houses).save(tmp_path / "model.json")
    html = page(slopes.load(tmp_path / "model.json").update(houses), houses)
    assert "Rows: 240 used" in html and titles(html)[-4:] == CHECKS


def test_a_page_says_what_it_leaves_out(page):
    X = np.random.default_rng(0).normal(size=(12_000, 101))
    html = page(slopes.fit_arrays(X[:, 1:], X[:, 0]), X[:, 1:], X[:, 0])
    for words in "of the 12,000 rows", "first 5 of 100 inputs", "first 20 of 101 terms":
        assert words in html
    assert len(html) < 3e6


@pytest.mark.parametrize("method", ["gd", "cg"])
def test_the_rate_slider_holds_every_verdict_and_the_run_itself(page, houses, method):
    html = page(slopes.descend("price ~ area", houses, method=method, steps=300))
    player = json.loads(re.search('application/json">(.*?)</script>', html)[1])
    verdicts = [re.match(r"[\w ]+", run["verdict"])[0] for run in player["runs"]]
    assert {"Too slow", "Converged", "Oscillating", "Diverged"} == set(verdicts)
    assert f"{method}, your run" in player["runs"][player["own"]]["rate"]
