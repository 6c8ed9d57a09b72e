"""Expected effects come from `predict`, on rows that are changed by hand."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import slopes
from slopes import InputError, SlopesWarning
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.functions import FUNCTIONS
from slopes.questions.derivatives import DERIVATIVES

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the range")


def slope(name, step=1e-5):
    def of(model, rows):
        ends = (model.predict(rows.assign(**{name: rows[name] + d})) for d in (-step, step))
        return np.diff(list(ends), axis=0).mean() / (2 * step)

    return of


def change(name, start, end):
    def of(model, rows):
        ends = (model.predict(rows.assign(**{name: value})) for value in (start, end))
        return np.diff(list(ends), axis=0).mean()

    return of


def delta_method(model, effect, rows):
    """Move the line along each whitened direction, and see how far the effect goes."""
    covariance, line = model.uncertainty.covariance, model.predictor.line

    def moved(step):
        there = replace(line, level=line.level + step[0], slopes=line.slopes + step[1:])
        return effect(replace(model, predictor=replace(model.predictor, line=there)), rows)

    direction = [(moved(1e-3 * d) - moved(-1e-3 * d)) / 2e-3 for d in covariance.root.T]
    shift = 1e-4 * np.eye(len(covariance.root))[0]
    of_smear = (moved(shift) - moved(-shift)) / 2e-4 * model.predictor.smear_error
    return np.sqrt(covariance.variances(np.array([direction])) + of_smear**2).item()


def by_term(frame):
    return {term: rest for term, *rest in frame.rows()}


def figures(frame):
    return frame.select("effect", "stderr", "p", "lower", "upper").to_numpy()


G = {"g[b]": change("g", "a", "b"), "g[c d]": change("g", "a", "c d")}
H = {"h[v]": change("h", "u", "v")}
ON = {"on": change("on", 0, 1)}
X, Z = {"x": slope("x")}, {"z": slope("z")}
CASES = {
    "poly(x, 3) + x:z + on * g": X | Z | ON | G,
    "spline(x, 3):h + log(x):on + g": X | H | ON | G,
    "g:h + sqrt(x):g - 1": G | H | X,
    "g + I(x / w) + abs(z) - 1": G | X | {"w": slope("w")} | Z,
    "sin(x) + I(cos(z)^2 - log10(x) * exp(z / 3)) + I(x^(z / 9)) + log2(x):log1p(x)": X | Z,
    "x * I(x > 12) + z": X | {"I(x > 12)": change("x", 12, 12 + 1e-11)} | Z,
    "x + I((x > 12) * (x - 12))": X,
    "I(k >= 12):z + I(k == 8)": {
        "I(k >= 12)": change("k", 12 - 1e-11, 12), **Z, "I(k == 8)": change("k", 8.1, 8),
    },
    "I(k == 12) + I(k > 12)": {"I(k == 12)": change("k", 11, 12), "I(k > 12)": change("k", 12, 13)},
    "I(k == 12) + I(k < 12)": {"I(k == 12)": change("k", 13, 12), "I(k < 12)": change("k", 12, 11)},
    "I(g == 'a') * z + I(g != 'b')": {
        "I(g == 'a')": change("g", "c d", "a"), **Z, "I(g != 'b')": change("g", "b", "c d"),
    },
    "g + on + I(g == 'b' and on == 1):z": G | ON | Z,
    "C(on) + on:z": {"on[1]": change("on", 0, 1)} | Z,
}  # fmt: skip


@pytest.mark.parametrize("target", ["y", "log(y)"])
@pytest.mark.parametrize("terms", CASES)
def test_effects_are_those_of_predict(rows, target, terms):
    model, some = slopes.fit(f"{target} ~ {terms}", rows), rows[:40]
    found, expected = by_term(model.effects(some)), CASES[terms]
    assert found.keys() == expected.keys()
    for term, effect in expected.items():
        assert found[term][0] == approx(effect(model, some), rel=1e-6), term
    term = sorted(expected)[0]
    assert found[term][1] == approx(delta_method(model, expected[term], some), rel=1e-4)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("sqrt(y)", {"weights": "w"}),
        ("log10(y + 1)", {"loss": "huber"}),
        ("log(y)", {"loss": "quantile", "quantile": 0.7}),
        ("I(-y / 100)", {"errors": "hc1", "cluster": "k"}),
        ("log(log(y + 2))", {}),
        ("log(y / w)", {}),
    ],
    ids=str,
)
def test_any_target_and_loss(rows, target, options):
    model, some = slopes.fit(f"{target} ~ x * on + g", rows, **options), rows[:40]
    found = by_term(model.effects(some))
    for term, effect in (X | ON | G).items():
        expected = effect(model, some), delta_method(model, effect, some)
        assert found[term][:2] == approx(expected, rel=1e-4), term


def test_the_answer_of_r(wages):
    answers, data, model = wages
    effects, expected = model.effects(data), answers["effect"]
    assert effects.columns == ["term", "effect", "stderr", "p", "lower", "upper"]
    assert effects["term"].to_list() == ["educ", "exper", "tenure", "female", "married"]
    effect, stderr, *_ = by_term(effects)[expected["input"]]
    assert effect == approx(expected["effect"], rel=1e-8)
    assert stderr == approx(expected["stderr"], rel=1e-4)


def test_every_function_has_a_derivative():
    assert FUNCTIONS.keys() - DATE_PARTS.keys() <= DERIVATIVES.keys()


@pytest.mark.parametrize("options", [{}, {"cluster": "k"}], ids=str)
def test_plain_terms_have_their_coefficients(rows, options):
    formula = "y ~ x + on + g + d + year(d) + month(d) + I(k > 12) + I(z > 0 or h == 'u')"
    model = slopes.fit(formula, rows, **options)
    effects, table = model.effects(rows, level=0.8), model.table(level=0.8)[1:]
    assert effects["term"].to_list() == table["term"].to_list()
    assert figures(effects) == approx(figures(table.rename({"coef": "effect"})))


def test_a_part_of_a_date_takes_its_conditions_with_it(rows):
    model = slopes.fit("log(y) ~ month(d) + I(month(d) == 'Mar'):x", rows)
    march = change("d", pd.Timestamp("2022-01-09"), pd.Timestamp("2022-03-09"))
    assert by_term(model.effects(rows))["month(d)[Mar]"][0] == approx(march(model, rows))


def test_a_jump_in_time_is_measured_where_it_happens(rows):
    model = slopes.fit("y ~ d * I(d > '2022-06-30')", rows)
    midnight = pd.Timestamp("2022-07-01")
    jump = change("d", midnight - pd.Timedelta("1ms"), midnight)(model, rows)
    assert by_term(model.effects(rows))["I(d > '2022-06-30')"][0] == approx(jump)


def test_a_share_is_not_taken_for_a_switch(rows):
    shares = rows.assign(x=(rows.x - rows.x.min()) / np.ptp(rows.x))
    model = slopes.fit("log(y) ~ x + z", shares)
    assert by_term(model.effects(shares))["x"][0] == approx(slope("x")(model, shares))
    zero = rows.assign(z=0.0)
    assert by_term(model.effects(zero))["z"][0] == approx(slope("z")(model, zero))


def test_huge_integers_keep_their_digits(rows):
    late = rows.assign(t=1_700_000_000_000_000_000 + rows.k)
    expected = slopes.fit("log(y) ~ poly(k, 2)", rows).effects(rows)
    assert figures(slopes.fit("log(y) ~ poly(t, 2)", late).effects(late)) == approx(
        figures(expected)
    )


def test_by_averages_within_each_group(rows):
    model = slopes.fit("log(y) ~ x * C(g, ref='b') + on", rows)
    for by, groups in ("g", ["b", "a", "c d"]), ("k", list(map(str, range(8, 16)))):
        effects = model.effects(rows, by=by)
        assert effects[by].unique(maintain_order=True).to_list() == groups
        for (group,), own in effects.group_by(by):
            assert figures(own) == approx(
                figures(model.effects(rows[rows[by].astype(str) == group]))
            )
    assert model.effects(rows.assign(p=rows.h), by="p").columns[:2] == ["p'", "term"]
    with pytest.raises(InputError, match='no column "nothing"'):
        model.effects(rows, by="nothing")


def test_too_many_groups_are_refused(rows):
    many = {"x": np.arange(10_001.0)}
    with pytest.raises(InputError, match="more than 10,000 different values"):
        slopes.fit("y ~ x", rows).effects(many, by="x")


def test_files_and_dask_give_what_a_frame_does(rows, tmp_path):
    model, rows = slopes.fit("log(y) ~ x * on + g", rows), rows.sort_values("on")
    rows = rows.assign(on=np.append(rows.on[:-1], 0.5))  # Only the last part shows it to be no 0/1.
    for number, start in enumerate(range(0, 400, 150)):
        rows[start : start + 150].to_csv(tmp_path / f"{number}.csv", index=False)
    expected = model.effects(rows, by="h")
    for data in str(tmp_path / "*.csv"), dd.from_pandas(rows.reset_index(), npartitions=3):
        assert figures(model.effects(data, by="h")) == approx(figures(expected))


def test_the_rows_are_those_that_a_fit_would_use(rows):
    rows = rows.assign(w=rows.w * (rows.k > 8), x=rows.x.where(rows.k != 9))
    model = slopes.fit("y ~ poly(x, 2)", rows, where="h == 'u'", weights="w")
    used = rows[rows.k > 9]
    for where, data, expected in [
        (None, rows, used[used.h == "u"]),
        ("z > 0", rows, used[used.z > 0]),
        ("", rows, used),
        (None, rows[["x"]], rows.dropna()),
    ]:
        with pytest.warns(SlopesWarning, match='"x" has no value'):
            assert model.effects(data, where=where)["effect"][0] == approx(
                slope("x")(model, expected)
            )
    with pytest.raises(InputError, match="Only rows that pass the fit's filter"):
        model.effects(rows[rows.h == "v"])


@pytest.mark.parametrize("empty", [("a", "u"), ("b", "v")])
def test_an_effect_that_needs_an_empty_cell_has_no_figure(rows, empty):
    rows = rows[(rows.g != empty[0]) | (rows.h != empty[1])]
    model = slopes.fit("log(y) ~ x + g * h", rows)
    with pytest.warns(SlopesWarning, match=r'No estimate for "g\[b\]".*do not identify'):
        found = by_term(model.effects(rows))
    assert found["g[b]"] == found["h[v]"] == [None] * 5
    assert found["x"][0] == approx(slope("x")(model, rows))
    both = rows[rows.g == "c d"]
    with pytest.warns(SlopesWarning):
        assert by_term(model.effects(both))["h[v]"][0] == approx(H["h[v]"](model, both))


@pytest.mark.parametrize("target", ["y", "log(y)"])
def test_a_rare_level_costs_an_average_only_its_own_rows(rows, target):
    rows = rows.assign(g=["rare", *rows.g[1:]])
    model = slopes.fit(f"{target} ~ (x + h) * g", rows)
    with (
        pytest.warns(SlopesWarning, match=r'No estimate for "g\[rare\]"'),
        pytest.warns(SlopesWarning, match=r'effect of "x", "h\[v\]" leaves out 1 row,'),
    ):
        found = by_term(model.effects(rows))
    for term, effect, used in (
        ("x", X["x"], rows[1:]),
        ("h[v]", H["h[v]"], rows[1:]),
        ("g[b]", G["g[b]"], rows),
    ):
        expected = effect(model, used), delta_method(model, effect, used)
        assert found[term][:2] == approx(expected, rel=1e-4), term


def test_an_infinite_slope_has_no_figure(rows):
    rows = rows.assign(k=rows.k - 8)
    with pytest.warns(
        SlopesWarning, match='No estimate for "k": in some rows its effect is infinite'
    ):
        assert by_term(slopes.fit("y ~ sqrt(k)", rows).effects(rows))["k"] == [None] * 5


@pytest.mark.parametrize("target", ["y", "log(y)"])
def test_a_penalised_fit_has_effects_but_no_errors(rows, target):
    model = slopes.fit(f"{target} ~ x * h + g", rows, penalty="ridge", strength=0.1)
    for term, (effect, *rest) in by_term(model.effects(rows)).items():
        assert (effect, rest) == (approx((X | H | G)[term](model, rows)), [None] * 4)


def test_arrays_have_their_slopes(rows):
    model = slopes.fit_arrays(rows[["x", "on"]], rows.y)
    table = model.table()[1:].rename({"coef": "effect"})
    assert figures(model.effects(rows[["x", "on"]].to_numpy())) == approx(figures(table))
    with pytest.raises(InputError, match="takes neither by nor where"):
        model.effects(rows, by="g")


def test_a_group_that_lacks_the_baseline_has_only_its_slopes(rows):
    rows = rows[(rows.g != "a") | (rows.h != "v")]
    model, own = slopes.fit_groups("y ~ x * g", rows, by="h")["v"], rows[rows.h == "v"]
    with pytest.warns(SlopesWarning, match="No estimate for"):
        found = by_term(model.effects(own))
    assert (found["x"][0], found["g[c d]"][0]) == (approx(slope("x")(model, own)), None)


def test_thousands_of_levels(wide):
    table, plain = wide
    for model in plain, slopes.fit("log(y) ~ x + C(id)", table):
        with pytest.warns(SlopesWarning, match="levels that were absorbed"):
            found = by_term(model.effects(table))
        assert found["id[77]"][0] == approx(change("id", 0, 77)(model, table))
        assert found["x"][1] == (approx(model.stderr["x"]) if model is plain else None)


def test_a_version_1_file_needs_a_refit(houses, version_1):
    with pytest.raises(InputError, match=r"version 1 .* Fit it again"):
        version_1("plain.json").effects(houses)
