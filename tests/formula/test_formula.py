import contextlib
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import slopes

_random = np.random.default_rng(3)
TABLE = pd.DataFrame(
    {
        "y": _random.uniform(1, 2, 60),
        "a": np.arange(1.0, 61),
        "b": _random.uniform(1, 2, 60),
        "g": np.tile(["up", "down", "flat"], 20),
        "h": np.tile(["p", "q"], 30),
        "n": np.repeat([10, 9, 100], 20),
    }
)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("b + a", "Intercept b a"),
        ("a*b", "Intercept a b a:b"),
        ("a*b:n", "Intercept a b:n a:b:n"),
        ("(a + b):n - 1", "a:n b:n"),
        ("0 + g", "g[down] g[flat] g[up]"),
        (". - g - h - a", "Intercept b n"),
        ("a + a^2 + a**2 + poly(a, 3)", "Intercept a a^2 a^3"),
        ("C(n)", "Intercept n[10] n[100]"),
        (
            "log(a) + sqrt(`a`) + exp(b) + abs(b) + b^-1",
            "Intercept log(a) sqrt(a) exp(b) abs(b) b^-1",
        ),
        ("1", "Intercept"),
        ("A + ` B`", "Intercept a b"),
    ],
)
def test_terms(terms, names):
    assert list(slopes.fit(f"y ~ {terms}", TABLE).coef) == names.split()


@pytest.mark.parametrize(
    "terms",
    [
        "g*h",
        "a*g",
        "a:g",
        "g:h",
        "g + h - 1",
        "g + g:a - 1",
        "g*h*b",
        "I(a/(b - 3)**2) + I(-b**2)",
        "I(a - (b - n))",
    ],
)
def test_fitted_values_equal_statsmodels(terms):
    expected = smf.ols(f"y ~ {terms}", TABLE).fit().fittedvalues
    assert_allclose(slopes.fit(f"y ~ {terms}", TABLE).predict(TABLE), expected, rtol=1e-9)


def test_polynomials_are_reported_as_raw_powers():
    table = {"x": np.arange(2000, 2030), "g": np.tile(["a", "b"], 15)}
    table["y"] = 7 - 3 * table["x"] + 0.5 * table["x"] ** 2 + (table["g"] == "b") * table["x"]
    assert list(slopes.fit("y ~ poly(x, 2) + g:x", table).coef.values()) == pytest.approx(
        [7, -3, 0.5, 1], rel=1e-9
    )


def test_unusual_names():
    table = {
        "class": [1, 2, 4, 3],
        "Sepal.Length": [1, 3, 2, 9],
        "a`b": [0, 1, 1, 5],
        "Intercept": [5, 1, 2, 2],
        "größe": [1, 1, 2, 1],
    }
    assert list(slopes.fit("class ~ Sepal.Length + `a``b`", table).coef) == [
        "Intercept",
        "Sepal.Length",
        "a`b",
    ]
    assert list(slopes.fit("größe ~ Intercept", table).coef) == ["Intercept", "Intercept'"]


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("a > 50", 10),
        ("10 < a <= 20", 10),
        ("g == 'up' and not h == 'p'", 10),
        ("g in ['up', 'flat'] or a == 2", 41),
        ("n not in (9, 10)", 20),
        ("g.startswith('d') or `g`.endswith('at')", 40),
        ("g.contains('.') or g.contains('ow')", 20),
        ("n.startswith('10')", 40),
        ("a * 2 > n + 100", 0),
        ("g != h", 60),
    ],
)
def test_filters(where, rows):
    with (
        contextlib.nullcontext()
        if rows
        else pytest.raises(slopes.InputError, match="No rows are left")
    ):
        assert slopes.fit("y ~ b", TABLE, where=where).rows_used == rows


def test_a_condition_on_a_missing_cell_is_not_true():
    table = TABLE.assign(a=TABLE.a.where(TABLE.a > 5))
    assert slopes.fit("y ~ b", table, where="not a > 50").dropped == {
        'had no value in "a"': 5,
        "did not pass the filter": 10,
    }
    assert slopes.fit("y ~ b", table, where="a > 50 or n == 10").rows_used == 30


def test_dates_are_days():
    table = {"day": pd.date_range("2024-01-01", periods=30), "y": 2.0 * np.arange(30)}
    model = slopes.fit("y ~ day", table, where="day >= '2024-01-11'")
    assert (model.rows_used, model.coef["day"]) == (20, pytest.approx(2))
    with pytest.raises(slopes.InputError, match="a date in quotes"):
        slopes.fit("y ~ day", table, where="day >= 2024-01-11")
    assert "days since 1970" in " ".join(model.summary().split())


@pytest.mark.parametrize(
    ("formula", "where", "message"),
    [
        ("y a", None, '"~"'),
        ("y ~ a +", None, "ends where a term"),
        ("y ~ log(a", None, "do not match"),
        ("y ~ aa", None, 'Did you mean "a"?'),
        ("y ~ Log(a)", None, "Write it as log."),
        ("y ~ a*a", None, "x^2"),
        ("y ~ a b", None, "backticks"),
        ("y ~ a / b", None, "I(…)"),
        ("y ~ y + a", None, "also a term"),
        ("g ~ a", None, '"g" should be numeric'),
        ("y ~ log(a - 3)", None, '"log(a - 3)" is undefined for 3 rows'),
        ("y ~ poly(a, 1000000000)", None, "1 to 30"),
        ("y ~ " + "(" * 99 + "a" + ")" * 99, None, "nested"),
        ("y ~ I(" + "+".join("a" * 999) + ")", None, "deep"),
        ("y ~ " + "a + " * 99_999, None, "characters"),
        ("y ~ " + "*".join(f"I(a+{k})" for k in range(40)), None, "50,000 terms"),
        ("y ~ C(a):C(b):C(n):g:h:C(y)", None, "the limit is 200,000"),
        ("y ~ __import__('os').system('echo no')", None, "no function"),
        ("y ~ I(a.__class__)", None, "no column"),
        ("y ~ a", "open('x').read() == 1", "not something"),
        ("y ~ a", "[x for x in a]", "Cannot read"),
        ("y ~ a", "a = 3", "=="),
        ("y ~ a", "a", "compares columns"),
        ("y ~ a", "g == 'Flat'", 'Did you mean "flat"?'),
        ("y ~ a", "a == 1", "Only 1 row"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named(formula, where, message):
    with pytest.raises(slopes.InputError, match=re.escape(message)):
        slopes.fit(formula, TABLE, where=where)


def test_an_id_column_caught_by_the_dot_is_named():
    table = TABLE.assign(code=[f"id{k}" for k in range(60)])
    with pytest.raises(slopes.InputError, match=r'"code" has 60 different .* - code'):
        slopes.fit("y ~ .", table)
    assert len(slopes.fit("y ~ . - code", table).coef) == 7


PIECES = [
    *"abgy~+-*:^.,()[]`'01 ",
    "log(",
    "I(",
    "C(",
    "poly(",
    "spline(",
    "month(",
    ",ref=",
    "pi",
    "2",
    "1e999",
    "==",
    "<",
    " in ",
    " not ",
    " or ",
    "'up'",
    ".contains(",
    "True",
    "\\",
    "\0",
]
TEXTS = st.text(max_size=20) | st.lists(st.sampled_from(PIECES), max_size=9).map("".join)


@settings(max_examples=600)
@given(TEXTS, st.sampled_from(["{}", "y ~ {}", "{} ~ a", "y ~ I({})", None]))
def test_any_text_gives_a_fit_or_an_input_error(text, frame):
    with contextlib.suppress(slopes.InputError):
        model = slopes.fit(
            frame.replace("{}", text) if frame else "y ~ b", TABLE, where=None if frame else text
        )
        assert np.isfinite(model.estimates).all()


@pytest.mark.parametrize("target", ["y + b", "(y + b)", "y + b - n", "log(y) + log(b)"])
def test_a_sum_of_targets_is_refused(target):
    with pytest.raises(slopes.InputError, match=r"write I\(.* \+ "):
        slopes.fit(f"{target} ~ a", TABLE)


def test_a_sum_inside_i_is_one_target():
    slope = np.polyfit(TABLE.a, TABLE.y + TABLE.b, 1)[0]
    assert slopes.fit("I(y + b) ~ a", TABLE).coef["a"] == pytest.approx(slope)


@pytest.mark.parametrize(
    ("where", "hours"),
    [
        ("t <= '2024-03-03'", 72),
        ("t < '2024-03-03'", 48),
        ("t > '2024-03-03'", 48),
        ("t >= '2024-03-03'", 72),
        ("t == '2024-03-03'", 24),
        ("t != '2024-03-03'", 96),
        ("'2024-03-02' <= t <= '2024-03-03'", 48),
        ("t in ['2024-03-01', '2024-03-04 06:00']", 25),
        ("t not in ['2024-03-01']", 96),
        ("t <= '2024-03-03 00:00'", 49),
    ],
)
def test_a_date_with_no_time_is_the_whole_day(where, hours):
    table = {"t": pd.date_range("2024-03-01", periods=120, freq="h"), "y": np.sin(np.arange(120))}
    assert slopes.fit("y ~ t", table, where=where).rows_used == hours
