import subprocess
import sys

import numpy as np
import pytest

import slopes
from slopes.report.calls import python_call
from slopes.report.markup import notebook_html
from slopes.report.meaning import meanings

X, Z = np.arange(1.0, 13), np.array([3.0, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8])
KIND, B = np.array(["a", "b"] * 6), np.arange(12) % 2
DAY = np.datetime64("2024-01-01") + np.arange(12)


@pytest.mark.parametrize(
    ("formula", "y", "term", "expected"),
    [
        ("y ~ x + z", 3 * X - 2 * Z, "z", "Each extra unit of z lowers the predicted y by 2."),
        ("log(y) ~ x", 1.5**X, "x", "Each extra unit of x raises the predicted y by 50%."),
        ("log(y) ~ log(x)", X**2, "log(x)", "A rise of 10% in x raises the predicted y by 21%."),
        ("y ~ log(x)", np.log(X) / np.log(1.1), "log(x)", "10% in x raises the predicted y by 1."),
        ("sqrt(y) ~ x", 4 * X**2, "x", "raises the predicted sqrt(y) by 2."),
        ("y ~ kind", 5 + 7 * B, "kind[b]", "b, against a, raises the predicted y by 7."),
        ("y ~ kind - 1", 5 + 7 * B, "kind[b]", "The intercept of the rows whose kind is b."),
        ("y ~ day", 4 * X, "day", "Each later day of day raises the predicted y by 4."),
        ("y ~ poly(x, 2)", X**2, "x", "Not readable alone."),
        ("y ~ x + log(x)", X, "x", "Not readable alone."),
        ("y ~ spline(x, 2)", X**2, "spline(x, 2)[1]", "Not readable alone."),
        (
            "y ~ x * kind",
            X + 2 * X * B,
            "x",
            "Where kind is a, each extra unit of x raises the predicted y by 1.",
        ),
        (
            "y ~ x * kind",
            X + 2 * X * B,
            "x:kind[b]",
            "Where kind is b, each extra unit of x raises the predicted y by 3.",
        ),
        (
            "y ~ kind:x",
            X + 2 * X * B,
            "kind[b]:x",
            "Where kind is b, each extra unit of x raises the predicted y by 3.",
        ),
        (
            "y ~ x * kind",
            X * B + 4 * B,
            "kind[b]",
            "b, against a, raises the predicted y by 4, where x is 0.",
        ),
        (
            "y ~ x * b",
            X - 3 * X * B,
            "x:b",
            "Where b is 1, each extra unit of x lowers the predicted y by 2.",
        ),
        ("y ~ x:z", -2 * X * Z, "x:z", "Each extra unit of z takes 2 from the slope of x."),
        (
            "y ~ kind * I(x > 6)",
            (1 + 4 * B) * (X > 6),
            "kind[b]:I(x > 6)",
            "(x > 6), against the rest, raises the predicted y by 5, where kind is b.",
        ),
        (
            "y ~ kind * half",
            B * (2 + 3 * (X > 6)),
            "kind[b]:half[late]",
            "b, against a, raises the predicted y by 5, where half is late.",
        ),
        (
            "y ~ half + half:kind",
            B * (2 + 3 * (X > 6)),
            "half[late]:kind[b]",
            "b, against a, raises the predicted y by 5, where half is late.",
        ),
        (
            "log10(y) ~ log2(x)",
            X**2,
            "log2(x)",
            "A rise of 10% in x raises the predicted y by 21%.",
        ),
        ("log1p(y) ~ x", 1.5**X - 1, "x", "raises the predicted 1 + y by 50%."),
        (
            "y ~ day + weekday(day)",
            X + 2 * (X % 7 == 2),
            "weekday(day)[Tue]",
            "Tue, against Mon, raises the predicted y by 2.",
        ),
    ],
)
def test_a_meaning_is_true_of_its_term(formula, y, term, expected):
    half = np.where(X > 6, "late", "early")
    table = {"x": X, "z": Z, "b": B, "kind": KIND, "half": half, "day": DAY, "y": y}
    model = slopes.fit(formula, table)
    assert expected in meanings(model, [term])[0]


def test_the_python_call_holds_the_options_given(houses):
    model = slopes.fit("price ~ area", houses, loss="huber", where="age > 3")
    assert python_call(model) == "slopes.fit('price ~ area', data, where='age > 3', loss='huber')"
    race = slopes.descend("price ~ area", houses, steps=9, method=["gd", "cg"])
    assert python_call(race) == "slopes.descend('price ~ area', data, steps=9, method=['gd', 'cg'])"


def test_a_notebook_shows_names_as_text(hostile):
    html = notebook_html(slopes.fit("`$価格_$` ~ .", hostile))
    assert "&lt;/script&gt;" in html and "mathjax_ignore" in html
    assert not any(raw in html for raw in ("<img", "<b>", "<i>", "\x1b"))


def test_a_notebook_display_does_not_load_matplotlib():
    script = (
        "import sys, slopes; h = slopes.houses(60); f = 'price ~ area';"
        "results = slopes.fit(f, h), slopes.compare([f], h);"
        "assert all('<table' in result._repr_html_() for result in results);"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
