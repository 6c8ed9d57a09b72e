import json
import re

import numpy as np
import pytest
from sklearn.linear_model import lasso_path

import slopes
from slopes.columns import Place
from slopes.fitting.path import penalty_path
from slopes.rows.block import Block
from slopes.rows.matrix import Dense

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
        ("price ~ area", {"penalty": "ridge"}, ["price against area", "The path"]),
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


def text_of(html):
    return " ".join(re.sub(r"<(svg|style).*?</\1>|<[^>]*>", " ", html, flags=re.S).split())


def test_a_page_leads_with_average_effects_and_slopes_within_levels(page):
    x, b = np.arange(40.0), np.arange(40) % 4 == 0
    data = {"x": x, "g": np.where(b, "b", "a"), "y": 2 * x + 4 * x * b + 1e-9 * np.sin(x)}
    text = text_of(page(slopes.fit("y ~ x * g", data), data))
    sentences = [
        "Each extra unit of x raises the predicted y by 3 on average.",
        "Where g is a, each extra unit of x raises the predicted y by 2 on average.",
        "Where g is b, each extra unit of x raises the predicted y by 6 on average.",
        "Going from a to b raises the predicted y by 78 on average.",
        "R²",
    ]
    places = [text.index(sentence) for sentence in sentences]
    assert places == sorted(places)


def test_a_percentile_is_named_throughout_and_has_its_own_checks(page, houses):
    model = slopes.fit("price ~ area + age", houses, loss="quantile", quantile=0.9)
    html = page(model, houses)
    assert titles(html)[-3:] == ["Residuals", "Share below the fit", "Interval coverage"]
    for text in text_of(html), model.summary():
        assert "90th percentile of price = " in text and "R²" not in text
    assert "predicted price by" not in html and "predicted 90th percentile of price by" in html


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_a_lasso_has_effects_of_what_it_kept_and_its_path(page, loss, tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 9))
    data = {f"x{j}": X[:, j] for j in range(8)} | {"y": 5 * X[:, 6] - 4 * X[:, 7] + X[:, 8]}
    shown = titles(page(slopes.fit("y ~ .", data, loss=loss, penalty="lasso", strength=0.4), data))
    assert shown[1:5] == ["Effect of x6", "Effect of x7", "The path", "Residuals"]
    slopes.fit("y ~ x0 + x6", data, loss=loss, penalty="lasso").save(tmp_path / "model.json")
    assert "Cross-validation" in titles(page(slopes.load(tmp_path / "model.json"), data))


def test_a_lassos_path_is_scikit_learns():
    X = np.random.default_rng(0).normal(size=(100, 4)) * [1, 10, 0.1, 1]
    y = X[:, :3] @ [1, 0.2, -5] + np.sin(np.arange(100))
    model = slopes.fit_arrays(X, y, penalty="lasso")
    path = penalty_path(model, Block(Dense(X), y, None, range(100), Place(range(100))))
    scored = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = lasso_path(scored, y - y.mean(), alphas=path.strengths, tol=1e-10)[1]
    np.testing.assert_allclose(path.slopes, expected.T, atol=1e-4)


def test_splines_conditions_and_parts_of_dates_are_drawn(page, houses):
    data = {**houses, "sold": np.datetime64("2024-01-01") + 3 * np.arange(120)}
    formula = "price ~ spline(area, 3) + month(sold) + I(district == 'Meadows')"
    shown = titles(page(slopes.fit(formula, data), data))
    assert shown[1:4] == ["Effect of area", "Effect of month(sold)", "Effect of district"]


def test_a_page_says_what_it_leaves_out(page):
    X = np.random.default_rng(0).normal(size=(12_000, 101))
    html = page(slopes.fit_arrays(X[:, 1:], X[:, 0]), X[:, 1:], X[:, 0])
    for words in "of the 12,000 rows", "first 15 of 100 inputs", "70 further inputs", ">x99<":
        assert words in html
    assert len(html) < 3e6


@pytest.mark.parametrize("method", ["gd", "cg"])
def test_the_rate_slider_holds_every_verdict_and_the_run_itself(page, houses, method):
    html = page(slopes.descend("price ~ area", houses, method=method, steps=300))
    player = json.loads(re.search('application/json">(.*?)</script>', html)[1])["methods"][0]
    verdicts = [re.match(r"[\w ]+", run["verdict"])[0] for run in player["runs"]]
    assert {"Too slow", "Converged", "Oscillating", "Diverged"} == set(verdicts)
    assert f"{method}, your run" in player["runs"][player["own"]]["rate"]
