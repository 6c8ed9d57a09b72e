"""Conditions, chosen baselines, parts of dates and habits, against columns made by pandas."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import slopes
from slopes.formula.expression import tree, written

pytestmark = pytest.mark.filterwarnings("error::slopes.SlopesWarning")

_random = np.random.default_rng(5)
ROWS = 600
TABLE = pd.DataFrame(
    {
        "y": _random.uniform(1, 2, ROWS),
        "x": _random.integers(0, 20, ROWS),
        "a": _random.uniform(1, 2, ROWS),
        "b": _random.uniform(1, 2, ROWS),
        "g": _random.choice(["north", "south", "it's"], ROWS),
        "n": _random.choice([-1, 2004, 2005], ROWS),
        "flag": _random.random(ROWS) < 0.5,
        "d": pd.Timestamp("1968-06-01") + pd.to_timedelta(_random.integers(0, 30_000, ROWS), "h"),
    }
)


def names(terms, **options):
    return list(slopes.fit(f"y ~ {terms}", TABLE, **options).coef)[1:]


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I(x > 12)", TABLE.x > 12),
        ("I(3 < x and x <= 12)", (TABLE.x > 3) & (TABLE.x <= 12)),
        ("I(g == 'south')", TABLE.g == "south"),
        ('I(g != "it\'s")', TABLE.g != "it's"),
        ("I(g in ['north', 'south'])", TABLE.g != "it's"),
        ("I(g.startswith('s') or not x > 3)", (TABLE.g == "south") | (TABLE.x <= 3)),
        ("I((x > 12) * (x - 12))", np.maximum(TABLE.x - 12, 0)),
        ("I(a * (flag == 'true'))", TABLE.a * TABLE.flag),
        ("I(d > '1970-03-01')", TABLE.d >= "1970-03-02"),
        ("I(month(d) in [6, 7, 'Aug'])", TABLE.d.dt.month.isin([6, 7, 8])),
        ("I(weekday(d) in ['Sat', 'Sun'])", TABLE.d.dt.day_of_week >= 5),
        ("year(d)", TABLE.d.dt.year),
        ("I(hour(d))", TABLE.d.dt.hour),
        ("sin(2 * pi * month(d) / 12)", np.sin(2 * np.pi * TABLE.d.dt.month / 12)),
        ("cos(pi * a)", np.cos(np.pi * TABLE.a)),
        ("log10(a)", np.log10(TABLE.a)),
        ("log2(a)", np.log2(TABLE.a)),
        ("log1p(x)", np.log(1 + TABLE.x)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_term_is_the_column_that_pandas_makes(term, column, tmp_path):
    slope, intercept = np.polyfit(column.astype(float), TABLE.y, 1)
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    model = slopes.fit(f"y ~ {term}", tmp_path / "table.csv")
    assert model.coef == pytest.approx({"Intercept": intercept, term: slope})
    model.save(tmp_path / "model.json")
    predicted = slopes.load(tmp_path / "model.json").predict(TABLE.drop(columns="y"))
    assert_allclose(predicted, intercept + slope * column)


@pytest.mark.parametrize(
    "text",
    [
        "not (a > 1 or b > 1) and c != 'x\\\\y'",
        "(a > 1) * 2 + (b in [1, -2])",
        "not a.contains('\\n')",
        "a or (b or c)",
        "-(a > 1)^2",
    ],
)
def test_a_condition_is_written_so_that_it_reads_back(text):
    assert tree(written(tree(text))) == tree(text)


def test_a_condition_can_be_the_target():
    model = slopes.fit("I(g == 'south') ~ a", TABLE)
    assert model.coef["a"] == pytest.approx(np.polyfit(TABLE.a, TABLE.g == "south", 1)[0])


@pytest.mark.parametrize(
    ("term", "column"), [("I(x > 12)", "x"), ("I(g == 'south')", "g"), ("month(d)", "d")]
)
def test_a_missing_cell_is_dropped_and_not_predicted(term, column):
    gappy = TABLE.assign(**{column: TABLE[column].where(TABLE.index >= 5)})
    model = slopes.fit(f"y ~ {term}", gappy)
    assert model.dropped == {f'had no value in "{column}"': 5}
    with pytest.warns(slopes.SlopesWarning, match="has no value: 5 rows"):
        assert np.flatnonzero(np.isnan(model.predict(gappy))).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("(a + b + x)^2", "a b x a:b a:x b:x"),
        ("(a + b + x)**3 - a:b", "a b x a:x b:x a:b:x"),
        ("(poly(a, 2) + b)^2", "a a^2 b a:b a^2:b"),
        ("factor(n) + np.log(a) + numpy.sqrt(b)", "n[2004] n[2005] log(a) sqrt(b)"),
        ("as.factor(n)", "n[2004] n[2005]"),
        ("C(g, ref='south')", "g[it's] g[north]"),
        ("C(n, ref=2005)*a", "n[-1] n[2004] a n[-1]:a n[2004]:a"),
        ("factor(n, ref = -1)", "n[2004] n[2005]"),
        ("C(flag, ref=True)", "flag[false]"),
        ("C(year(d), ref=1970)", "year(d)[1968] year(d)[1969] year(d)[1971]"),
        (
            "weekday(d)",
            " ".join(f"weekday(d)[{d}]" for d in ("Tue", "Wed", "Thu", "Fri", "Sat", "Sun")),
        ),
    ],
)
def test_terms(terms, expected):
    assert names(terms) == expected.split()


def test_a_column_called_pi_comes_before_the_number():
    table = TABLE.assign(pi=TABLE.a)
    model = slopes.fit("y ~ I(2 * pi) + I(np.pi * b)", table)
    assert_allclose(model.predict(table), smf.ols("y ~ a + b", TABLE).fit().fittedvalues)


def test_a_chosen_baseline_equals_patsys_and_lasts(tmp_path):
    expected = smf.ols("y ~ C(g, Treatment('south')) * a", TABLE).fit().params
    formula, elsewhere = "y ~ C(g, ref='south') * a", TABLE.g != "south"
    first = TABLE[~elsewhere | (TABLE.g == "north") | (TABLE.index < 50)]
    slopes.fit(formula, first).save(tmp_path / "model.json")
    updated = slopes.load(tmp_path / "model.json").update(TABLE.drop(first.index))
    for model in slopes.fit(formula, TABLE), updated:
        assert_allclose(list(model.coef.values()), expected)
        assert "g[south]" in model.summary()


def test_each_formula_and_every_group_has_the_chosen_baseline():
    comparison = slopes.compare(["y ~ C(g, ref='south')", "y ~ C(g, ref='north')"], TABLE)
    assert [list(c.model.coef)[2] for c in comparison.candidates] == ["g[north]", "g[south]"]
    groups = slopes.fit_groups("y ~ C(g, ref='south')", TABLE, by="n", loss="huber")
    assert all(list(model.coef)[1:] == ["g[it's]", "g[north]"] for model in groups.values())


def test_a_baseline_does_not_change_a_penalised_fit():
    one, other = (
        slopes.fit(f"y ~ {g} + a", TABLE, penalty="ridge", strength=1)
        for g in ("g", "C(g, ref='south')")
    )
    assert_allclose(one.predict(TABLE), other.predict(TABLE))


def test_parts_of_dates_are_pandas_categories():
    parts = TABLE.assign(m=TABLE.d.dt.month, w=TABLE.d.dt.day_of_week, h=TABLE.d.dt.hour)
    expected = smf.ols("y ~ C(m) + C(w) + C(h)", parts).fit()
    model = slopes.fit("y ~ month(d) + weekday(d) + hour(d)", TABLE)
    assert_allclose(list(model.coef.values()), expected.params, atol=1e-12)
    assert list(model.coef)[1:3] == ["month(d)[Feb]", "month(d)[Mar]"]
    assert model.predict(TABLE[:1]) == pytest.approx(expected.fittedvalues[:1].tolist())
    assert "month(d)[Jan]" in names("C(month(d), ref=7)")


def test_a_filter_takes_parts_of_dates():
    wanted = (TABLE.d.dt.year >= 1970) & (TABLE.d.dt.day_of_week != 6)
    where = "year(d) >= 1970 and weekday(d) != 'Sun'"
    assert slopes.fit("y ~ a", TABLE, where=where).rows_used == wanted.sum()


def test_an_hour_is_that_of_the_times_own_zone(tmp_path):
    zoned = TABLE[["y"]].assign(d=TABLE.d.dt.tz_localize("UTC").dt.tz_convert("America/New_York"))
    zoned.to_csv(tmp_path / "zoned.csv", index=False)
    zoned.to_parquet(tmp_path / "zoned.parquet")
    slope = np.polyfit(zoned.d.dt.hour, zoned.y, 1)[0]
    for data in zoned, pl.from_pandas(zoned), pa.table(zoned), *tmp_path.iterdir():
        assert slopes.fit("y ~ I(hour(d))", data).coef["I(hour(d))"] == pytest.approx(slope)
    comparison = slopes.compare(["y ~ I(hour(d))", "y ~ d"], zoned)
    assert comparison.candidates[0].model.coef["I(hour(d))"] == pytest.approx(slope)


@pytest.mark.parametrize("target", ["log10(y)", "log2(y)", "log1p(y - 1)"])
@pytest.mark.parametrize("spread", [0.3, 3])
def test_every_log_of_a_target_is_undone_alike(target, spread):
    table = TABLE.assign(y=np.exp(TABLE.a + spread * np.random.default_rng(0).normal(size=ROWS)))
    first, rest = table[:400], table[400:]
    one, natural = slopes.fit(f"{target} ~ b", first), slopes.fit("log(y) ~ b", first)
    assert_allclose(one.predict(table), natural.predict(table), rtol=1e-6)
    assert_allclose(one.interval(table), natural.interval(table), rtol=1e-6)
    assert_allclose(one.update(rest).predict(table), natural.update(rest).predict(table), rtol=1e-6)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("C(g, ref='South')", '"g" has no level "South" in the rows used. Did you mean "south"?'),
        ("C(n, ref=7)", 'no level "7" in the rows used. It has "-1", "2004", "2005".'),
        ("I(g in ['north', 'east'])", '"g" has no level "east"'),
        ("C(g, ref='north') + C(g, ref='south'):a", "two baselines"),
        ("C(g, Treatment('south'))", "C(g, ref='level')"),
        ("C(x > 3)", "write I(x > 12)"),
        ("x > 12", "conditions go inside I(…)"),
        ("I(x = 12)", "compares with =="),
        ("I((x > 1) == (a > 1))", "cannot be compared"),
        ("(x)^2", "write I((a + b)^2)"),
        ("(a + b)^0.5", "write I((a + b)^2)"),
        ("month(x)", 'month(…) takes dates, and "x" holds numbers'),
        ("I(weekday(d) >= 5)", "Compare a weekday with names"),
        ("I(month(d) == 'Sept')", '"Sept" is no month'),
        ("log(spline(x, 3))", "spline(…) makes terms"),
        ("log(a, base=2)", "is not something"),
        ("ln(a)", "The natural logarithm is log."),
        ("i(g)", "For a category, write C(g)"),
    ],
)
def test_faults_are_named(terms, message):
    with pytest.raises(slopes.InputError, match=re.escape(message)):
        names(terms)


@pytest.mark.parametrize(
    ("terms", "options", "hint"),
    [
        ("lag(x)", {}, "There are log"),
        ("bs(x, 3)", {}, "There are log"),
        ("x", {"errors": "hac"}, "The choices are"),
        ("x", {"errors": "hc4"}, "The choices are"),
        ("x", {"alpha": 1}, 'For a penalty\'s weight, use "strength".'),
        ("x", {"family": "binomial"}, 'use "loss".'),
    ],
)
def test_no_hint_leads_to_another_model(terms, options, hint):
    with pytest.raises(slopes.InputError, match=re.escape(hint)) as caught:
        names(terms, **options)
    assert "Did you mean" not in str(caught.value)


@pytest.mark.parametrize("name", ["alpha", "learning_rate"])
def test_a_courses_name_for_the_rate_points_to_ours(name):
    with pytest.raises(slopes.InputError, match='For the learning rate, use "rate"'):
        slopes.descend("y ~ x", TABLE, **{name: 0.1})


@pytest.mark.parametrize("band", ["3+", "<5", "10-19", "3 or more"])
def test_a_band_among_numbers_is_not_called_missing(band, tmp_path):
    (tmp_path / "t.csv").write_text("y,kids\n" + "1,0\n2,1\n4,2\n" * 9 + f"5,{band}\n")
    with pytest.raises(slopes.InputError, match=re.escape("fit it as C(kids)")) as caught:
        slopes.fit("y ~ kids", tmp_path / "t.csv")
    assert "--missing" not in str(caught.value)
    assert len(slopes.fit("y ~ C(kids)", tmp_path / "t.csv").coef) == 4


@pytest.mark.parametrize(
    ("terms", "old", "new"),
    [
        ("I(g == 'south')", '"texts":["g"]', '"texts":[]'),
        ("month(d)", '"kind":"date"', '"kind":"number"'),
        ("spline(x, 2)", '"column":2', '"column":3'),
        ("spline(x, 2)", '"knots":[0.0,', '"knots":[50.0,'),
    ],
)
def test_a_saved_design_that_does_not_agree_is_refused(terms, old, new, tmp_path):
    slopes.fit(f"y ~ {terms}", TABLE).save(path := tmp_path / "model.json")
    text = json.dumps(json.loads(path.read_text()), separators=(",", ":"))
    path.write_text(text.replace(old, new))
    with pytest.raises(slopes.InputError, match=r"model\.json"):
        slopes.load(path)


def test_the_command_line_points_to_our_names_too():
    words = ["-m", "slopes", "descend", "houses.csv", "price ~ area", "--learning-rate=0.1"]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    assert done.returncode == 2 and 'For the learning rate, use "--rate".' in done.stderr
