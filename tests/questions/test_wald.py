import re

import mpmath
import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from statsmodels.stats.anova import anova_lm

import slopes
from benchmarks.public_data import Certified
from slopes import InputError, SlopesWarning


def by_term(frame):
    return {term: rest for term, *rest in frame.rows()}


def test_the_answers_of_r(wages):
    answers, _, model = wages
    test = model.test(answers["test"]["restrictions"])
    assert (test.f, test.p) == approx((answers["test"]["f"], answers["test"]["p"]), rel=1e-9)
    assert (test.freedom, test.estimate, test.stderr, test.interval) == (2, None, None, None)
    assert by_term(model.anova())[answers["anova"]["term"]][1] == approx(answers["anova"]["f"])


@pytest.mark.parametrize("errors", ["hc3", "hc1", "classical"])
def test_weighted_tests_match_statsmodels(rows, errors):
    model = slopes.fit("y ~ x + z + on", rows, weights="w", errors=errors)
    kind = "nonrobust" if errors == "classical" else errors.upper()
    peer = smf.wls("y ~ x + z + on", rows, weights=rows.w).fit(cov_type=kind, use_t=True)
    joint = "Intercept + 10*x = 4, z = on"
    assert model.test(joint).f == approx(peer.f_test(joint).fvalue)
    assert model.test(joint).p == approx(peer.f_test(joint).pvalue)
    one, theirs = model.test("2*x + on/4 = 1", level=0.8), peer.t_test("2*x + 0.25*on = 1")
    assert (one.estimate + 1, one.stderr, one.p) == approx(
        (theirs.effect.item(), theirs.sd.item(), theirs.pvalue.item())
    )
    assert np.add(one.interval, 1) == approx(theirs.conf_int(0.2)[0])


@pytest.mark.parametrize(
    "options",
    [{}, {"cluster": "k"}, {"loss": "huber"}, {"loss": "quantile", "quantile": 0.8}],
    ids=str,
)
def test_one_coefficient_is_tested_as_in_the_table(rows, options, tmp_path):
    slopes.fit("y ~ poly(x, 2) + z * g", rows, **options).save(tmp_path / "model.json")
    model = slopes.load(tmp_path / "model.json")
    table = model.table(level=0.9)
    assert table.columns == ["term", "coef", "stderr", "t", "p", "lower", "upper"]
    assert table["term"].to_list() == list(model.coef)
    for term, coef, stderr, t, p, lower, upper in table.rows():
        test = model.test(f"{term} = 0", level=0.9)
        assert (test.estimate, test.stderr, test.f, test.p) == approx((coef, stderr, t * t, p))
        assert test.interval == approx((lower, upper)) == model.confint(0.9)[term]


@pytest.mark.parametrize("options", [{}, {"errors": "hc1"}, {"loss": "huber"}], ids=str)
def test_no_test_changes_with_the_baseline(rows, options):
    one = slopes.fit("y ~ x * g + g * h", rows, **options)
    other = slopes.fit("y ~ x * C(g, ref='c d') + C(g, ref='c d') * C(h, ref='v')", rows, **options)
    assert list(one.coef) != list(other.coef)
    for text in ["x:g[a] = x:g[b]", "x:g[a] = x:g[b] = x:g[c d]", "x + x:g[b] = 0.3", "x:g"]:
        assert one.test(text).f == approx(other.test(text).f, rel=1e-6)
        assert one.test(text).p == approx(other.test(text).p, rel=1e-4, abs=0)
    assert one.anova()["f"].to_numpy() == approx(other.anova()["f"].to_numpy(), rel=1e-6)
    assert one.overall_test == approx(other.overall_test, rel=1e-4, abs=0)
    assert one.anova()["p"].to_numpy() == approx(other.anova()["p"].to_numpy(), rel=1e-4)


def test_nor_with_a_large_category_or_a_rare_baseline(random):
    g = np.append(random.integers(1, 30, 900), [0, 0])
    x, y = random.normal(size=(2, len(g)))
    rows = {"x": x, "g": g, "y": np.exp(x / 10 + (g == 5) + y)}
    one, other = (slopes.fit(f"log(y) ~ x + C(g, ref={ref})", rows) for ref in (0, 7))
    assert one.anova()["p"].to_numpy() == approx(other.anova()["p"].to_numpy(), rel=1e-6, abs=0)
    assert one.overall_test == approx(other.overall_test, rel=1e-6, abs=0)
    assert one.effects(rows).row(0)[1:] == approx(other.effects(rows).row(0)[1:], rel=1e-6, abs=0)


def test_a_rare_level_does_not_hide_what_the_others_show(random):
    g = np.append(random.integers(1, 4, 900), [0, 0])
    model = slopes.fit("y ~ C(g)", {"g": g, "y": (g == 2) + random.normal(size=len(g))})
    assert model.overall_test[1] < 1e-15
    assert model.anova()["p"].item() < 1e-15


def test_nor_do_rare_levels_raise_false_alarms(random):
    g = np.append(np.arange(100) % 3, [3, 3, 3, 4, 4, 4, 5, 5, 5, 5])
    tables = ({"g": g, "y": random.normal(size=len(g))} for _ in range(300))
    assert (
        np.mean([slopes.fit("y ~ C(g)", table).overall_test[1] < 0.05 for table in tables]) < 0.08
    )


def test_classical_anova_is_that_of_type_two(rows):
    ours = slopes.fit("y ~ x * g * h + z", rows, errors="classical").anova()
    theirs = anova_lm(smf.ols("y ~ x * g * h + z", rows).fit(), typ=2)
    assert ours.columns == ["term", "freedom", "f", "p"]
    for term, figures in by_term(ours).items():
        assert figures == approx(theirs.loc[term, ["df", "F", "PR(>F)"]].tolist())


def test_a_polynomial_or_a_spline_is_one_term(rows):
    formula = "y ~ poly(x, 2) * h + spline(z, 3) + w + w^2 + month(d)"
    model = slopes.fit(formula, rows, errors="hc3")
    assert model.anova().select("term", "freedom").rows() == [
        ("poly(x, 2)", 2), ("h", 1), ("poly(x, 2):h", 2), ("spline(z, 3)", 3), ("w", 1),
        ("w^2", 1), ("month(d)", 11),
    ]  # fmt: skip
    for term in "spline(z, 3)", "month(d)", "poly(x, 2):h":
        assert model.test(f"{term} = 0").f == approx(by_term(model.anova())[term][1])


def extra_squares_f(rows, full, larger, smaller):
    """The classical F of what `larger` adds to `smaller`, by least squares that cannot alias."""
    full, larger, smaller = (smf.ols(f"y ~ {text}", rows).fit() for text in (full, larger, smaller))
    freedom = smaller.df_resid - larger.df_resid
    return [freedom, (smaller.ssr - larger.ssr) / freedom / full.scale]


@pytest.mark.filterwarnings("ignore:The design matrix")
@pytest.mark.parametrize("empty", [("a", "u"), ("b", "u"), ("b", "v")])
def test_an_empty_cell_costs_the_interaction_a_degree_of_freedom(rows, empty):
    rows = rows[(rows.g != empty[0]) | (rows.h != empty[1])]
    tests = by_term(slopes.fit("y ~ g * h", rows, errors="classical").anova())
    assert tests["g:h"][:2] == approx(extra_squares_f(rows, "g*h", "g*h", "g + h"))
    assert tests["g"][:2] == approx(extra_squares_f(rows, "g*h", "g + h", "h"))
    assert tests["h"][:2] == approx(extra_squares_f(rows, "g*h", "g + h", "g"))


def exact_f(X, y, R, q):
    """Wald's F under HC3, in 100-digit arithmetic."""
    with mpmath.workdps(100):
        X, y, R = mpmath.matrix(X), mpmath.matrix(y), mpmath.matrix(R)
        pulls = (X.T * X) ** -1 * X.T
        b = pulls * y
        left = [(y[i] - (X[i, :] * b)[0]) / (1 - (X[i, :] * pulls[:, i])[0]) for i in range(len(y))]
        root, gap = R * pulls * mpmath.diag(left), R * b - mpmath.matrix(q)
        return float((gap.T * (root * root.T) ** -1 * gap)[0] / len(q))


@pytest.mark.parametrize(
    ("name", "terms", "certified"),
    [("Longley", ".", 330.285339234588), ("Filip", "poly(x, 10)", 2162.43954511489)],
)
def test_nist(shared, name, terms, certified):
    table = Certified.read(shared(f"nist/{name}.dat")).table
    model = slopes.fit(f"y ~ {terms}", table, errors="classical")
    names = list(model.coef)
    assert model.test(", ".join(names[1:])).f == approx(certified, rel=1e-10)

    model = slopes.fit(f"y ~ {terms}", table, errors="hc3")
    with mpmath.workdps(100):
        X = [[1, *row] for row in table.drop(columns="y").to_numpy().tolist()]
        X = [[mpmath.mpf(x) ** k for k in range(11)] for _, x in X] if name == "Filip" else X
    for chosen in [range(len(names)), range(1, len(names)), range(5), [0, 2, 4, 6], [1]]:
        claims = [float(f"{model.coef[names[k]]:.2g}") for k in chosen]
        text = ", ".join(f"{names[k]} = {q}" for k, q in zip(chosen, claims, strict=True))
        R = np.eye(len(names))[list(chosen)].tolist()
        expected = exact_f(X, table.y.tolist(), R, list(map(str, claims)))
        assert model.test(text).f == approx(expected, rel=1e-8)


def test_names_may_be_spelt_loosely_and_may_hold_anything(rows):
    odd = rows.rename(columns={"z": "a-b, c", "w": "2020"})
    odd = odd.assign(g=odd.g.map({"a": "(0, 1]", "b": "(1, 2]", "c d": "x=y"}))
    model = slopes.fit("y ~ I(x + k) * h + `a-b, c` + `2020` + g + x^2 + I(k > 12)", odd)
    coef = model.coef
    for text, expected in {
        "a-b, c = 1": coef["a-b, c"] - 1,
        "`a-b, c` == -`2020`": coef["a-b, c"] + coef["2020"],
        "g[(1, 2]] - g[x=y]": coef["g[(1, 2]]"] - coef["g[x=y]"],
        "g[(0, 1]] = g[x=y]": -coef["g[x=y]"],
        "C(h)[v] : I(x+k) = 2020": coef["I(x + k):h[v]"] - 2020,
        " (x**2 + h)/2 - -1e-3*I(k>12)": (coef["x^2"] + coef["h[v]"]) / 2 + coef["I(k > 12)"] / 1e3,
    }.items():
        assert model.test(text).estimate == approx(expected), text


def test_a_restriction_that_follows_from_others_is_not_counted(rows):
    model = slopes.fit("y ~ x + z + on", rows)
    assert model.test("x = z, z = on, 0.1*x = 0.1*on") == model.test("x = z = on")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zz = 0", 'no coefficient "zz". Did you mean "z"?'),
        ("g[e] = 0", '"g" has no level "e". Its levels are "a", "b", "c d".'),
        ("x:g[e] = x", '"g" has no level "e"'),
        ("x = 1, g[a] = 0", '"g[a] = 0" says nothing of any coefficient: "g[a]" is a baseline'),
        ("x = x", '"x = x" says nothing'),
        ("g = 1", '"g" has 2 coefficients'),
        ("x * z = 0", '"x * z" is not linear'),
        ("1 / x = 2", '"1 / x" is not linear'),
        ("x / 0 = 2", "divides by zero"),
        ("x = 1, x = 2", '"x = 2" contradicts'),
        ("x > 0", 'has "> 0" where it cannot'),
        ("x z", 'no coefficient "x z"'),
        ("(x) z", 'has "z" where it cannot'),
        ("x = ", "ends too soon"),
        ("x = 0,", "ends too soon"),
        ("x = 1e999", "too large"),
        ("(" * 500 + "x", "where it cannot"),
        ("__import__('os') = 0", "no coefficient"),
        ("", "as text"),
        (["x = 0"], "as text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_restriction_is_named(rows, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        slopes.fit("y ~ x * g + z", rows).test(text)


def test_only_what_the_rows_identify_is_tested(rows):
    model = slopes.fit("y ~ x + odd + C(k)", rows.assign(odd=rows.k % 2))
    with pytest.raises(InputError, match='"odd = 0" is not identified'):
        model.test("x = 0, odd = 0")
    with pytest.warns(SlopesWarning, match='No test of "odd": the rows do not identify it'):
        assert by_term(model.anova())["odd"] == [0, None, None]

    rows = rows[(rows.g != "a") | (rows.h != "u")]
    model = slopes.fit("y ~ g * h", rows)
    with pytest.raises(InputError, match=r'"g\[b\] = 0" is not identified'):
        model.test("g[b] = 0")
    means = rows.groupby(["g", "h"]).y.mean()
    assert model.test("g[b] = g[c d]").estimate == approx(means["b", "u"] - means["c d", "u"])


def test_more_restrictions_than_clusters(rows):
    model = slopes.fit("y ~ x + month(d)", rows, cluster="k")
    with pytest.raises(InputError, match="clusters are too few"):
        model.test("month(d) = 0")
    with pytest.warns(SlopesWarning, match=r'No test of "month\(d\)"'):
        assert by_term(model.anova())["month(d)"] == [11, None, None]


def test_arrays_groups_and_updates_give_the_same_tests(rows):
    own = rows[rows.h == "v"]
    expected = slopes.fit("y ~ x + z", own, errors="classical")
    for model in (
        slopes.fit_arrays(own[["x", "z"]], own.y, errors="classical"),
        slopes.fit_groups("y ~ x + z", rows, by="h", errors="classical")["v"],
        slopes.fit("y ~ x + z", own[:50]).update(own[50:]),
    ):
        assert model.test("x = z, Intercept = 2").f == approx(expected.test("x=z,Intercept=2").f)
        assert model.anova()["p"].to_numpy() == approx(expected.anova()["p"].to_numpy())


def test_a_wide_fit_tests_its_numeric_terms(wide):
    _, model = wide
    assert model.test("x = 0").p == approx(model.pvalue["x"])
    with pytest.raises(InputError, match="levels that were absorbed"):
        model.test("id[3] = 0")
    with pytest.warns(SlopesWarning, match='No test of "id"'):
        assert by_term(model.anova())["id"] == [2099, None, None]


def test_a_model_with_no_covariance_says_why(rows, version_1):
    old, ridge = version_1("plain.json"), slopes.fit("y ~ x", rows, penalty="ridge", strength=1)
    assert old.table()["stderr"].to_list() == list(old.stderr.values())
    assert ridge.table()["stderr"].to_list() == [None, None]
    for model, why in (old, "version 1 .* Fit it again"), (ridge, "penalty"):
        for question in model.anova, lambda model=model: model.test("Intercept = 0"):
            with pytest.raises(InputError, match=why):
                question()
