import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx

import slopes
from slopes.data import stream
from slopes.inference import jackknife


def values(named):
    return np.array(list(named.values()))


def made_up(random, count=25, rows=400):
    g = (count * random.random(rows) ** 2).astype(int)
    t, h = random.integers(0, 8, rows), random.choice(list("abc"), rows)
    x, d = random.normal(size=rows) + random.normal(size=count)[g], 1.0 * (g % 6 == 1)
    y = x + random.normal(size=count)[g] + random.normal(size=8)[t] + random.normal(size=rows)
    return pd.DataFrame(
        {"y": y, "x": x, "d": d, "g": g, "t": t, "h": h, "w": random.uniform(0.2, 3, rows)}
    )


def columns(formula, table):
    return smf.ols(formula, table).exog


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "formula", ["y ~ x + d", "y ~ x + d - 1", "y ~ h + x + h:x", "y ~ x + I(x**2) + I(x**3)"]
)
def test_the_jackknife_is_that_of_explicit_refits(random, by_refits, formula, weights):
    table = made_up(random)
    X, w = columns(formula, table), table.w.to_numpy() if weights else None
    stderr, freedom = by_refits(X, table.y.to_numpy(), table.g.to_numpy(), w)
    model = slopes.fit(formula, table, cluster="g", weights=weights)
    sparse = slopes.fit_arrays(
        scipy.sparse.csr_array(X), table.y, w, intercept=False, cluster=table.g
    )
    for own in model, sparse:
        assert_allclose(values(own.stderr), stderr, rtol=1e-8)
        assert_allclose(values(own.freedom), freedom, rtol=1e-8)
    assert_allclose(np.diag(model.covariance()), stderr**2, rtol=1e-8)
    t = values(model.coef) / stderr
    assert_allclose(values(model.pvalue), 2 * scipy.stats.t.sf(abs(t), freedom), rtol=1e-6)


def test_timestamps_and_twins_cost_the_jackknife_no_digits(random):
    table = made_up(random).assign(x=lambda t: (t.x * 1000).round())
    table["twin"] = table.x + table.d / 1024
    plain = slopes.fit("y ~ x + d", table, cluster="g")
    far = slopes.fit("y ~ x + d", table.assign(x=table.x + 1.7e12), cluster="g")
    twins = slopes.fit("y ~ x + twin", table, cluster="g")
    assert far.stderr["x"] == approx(plain.stderr["x"], rel=1e-7)
    assert twins.stderr["twin"] == approx(1024 * plain.stderr["d"], rel=1e-6)


def test_effects_within_the_clusters_cost_nothing_and_have_no_errors(random, by_refits):
    table = made_up(random)
    within = table[["x", "y"]] - table.groupby("g")[["x", "y"]].transform("mean")
    stderr, freedom = by_refits(within[["x"]].to_numpy(), within.y.to_numpy(), table.g.to_numpy())
    dummies = columns("y ~ C(g) + x", table)[:, :0:-1]
    for model in (
        slopes.fit("y ~ x + C(g)", table, cluster="g"),
        slopes.fit_arrays(dummies, table.y, cluster=table.g),
    ):
        assert values(model.stderr) == approx(stderr)
        assert values(model.freedom) == approx(freedom)
        assert model.overall_test is None
        assert "no standard errors" in model.warnings[0]
        assert model.heldout_rmse == approx(slopes.fit("y ~ x + C(g)", table).heldout_rmse)


def test_so_it_is_past_2048_columns(random):
    g = np.repeat(np.arange(2100), 2)
    x, y = random.normal(size=(2, len(g)))
    wide = slopes.fit("y ~ x + C(g)", {"x": x, "y": y, "g": g}, cluster="g")
    differenced = slopes.fit_arrays(np.diff(x)[::2], np.diff(y)[::2], intercept=False)
    assert wide.stderr["x"] == approx(differenced.stderr["x1"], rel=0.005)


@pytest.mark.parametrize("errors", ["robust", "hc1"])
def test_a_state_cannot_be_tested_against_its_own_cluster(random, errors):
    model = slopes.fit("y ~ C(g)", made_up(random), cluster="g", errors=errors)
    assert (model.stderr, model.pvalue, model.overall_test) == ({}, {}, None)
    assert 'one cluster of "g"' in model.warnings[0]


def test_one_treated_cluster_has_no_error_past_2048_columns(random):
    unit, t = np.divmod(np.arange(4200), 2)
    table = {"y": random.normal(size=4200), "d": 1.0 * t * (unit % 10 == 0), "u": unit, "t": t}
    model = slopes.fit("y ~ d + t + C(u)", table | {"state": unit % 10}, cluster="state")
    assert list(model.stderr) == ["t"]


def test_one_treated_cluster_costs_only_its_own_error(random):
    model = slopes.fit("y ~ x + I(g == 3)", made_up(random), cluster="g")
    assert list(model.stderr) == ["Intercept", "x"]


@pytest.mark.parametrize("errors", ["robust", "hc1"])
def test_there_is_no_test_of_as_many_restrictions_as_clusters(random, errors):
    table = made_up(random)
    model = slopes.fit("y ~ x + d + w", table, cluster="h", errors=errors)
    assert model.overall_test is None
    assert model.test("x = 0, d = 0").p > 0
    with pytest.raises(slopes.InputError, match="no test"):
        model.test("x = 0, d = 0, w = 0")


def test_two_way_cr1_is_that_of_statsmodels(random):
    table = made_up(random)
    groups = {"groups": table[["g", "t"]].to_numpy()}
    peer = smf.ols("y ~ x + d", table).fit(cov_type="cluster", cov_kwds=groups, use_t=True)
    for model in (
        slopes.fit("y ~ x + d", table, cluster=["g", "t"], errors="hc1"),
        slopes.fit_arrays(table[["x", "d"]], table.y, cluster=[table.g, table.t], errors="hc1"),
        slopes.fit_arrays(table[["x", "d"]], table.y, cluster=table[["g", "t"]], errors="hc1"),
    ):
        assert_allclose(values(model.stderr), peer.bse)
        assert_allclose(values(model.pvalue), peer.pvalues)


def test_two_ways_are_about_as_unsure_as_either_at_least(random):
    table = made_up(random)
    both, swapped, *each = (
        values(slopes.fit("y ~ x + d", table, cluster=cluster).stderr)
        for cluster in (["g", "t"], ["t", "g"], "g", "t")
    )
    assert both == approx(swapped)
    assert (both > 0.9 * np.maximum(*each)).all()


@pytest.mark.parametrize("largest", [0, 600])
def test_many_light_clusters_are_within_2_percent_of_refits(random, by_refits, largest):
    g = np.append(np.arange(1200) // 2, np.zeros(largest, dtype=int))
    X = random.normal(size=(len(g), 1)) + random.normal(size=(600, 1))[g]
    y = random.normal(size=len(g)) + random.normal(size=600)[g]
    stderr, freedom = by_refits(np.insert(X, 0, 1, axis=1), y, g)
    widths = np.ptp(values(slopes.fit_arrays(X, y, cluster=g).confint()), axis=1)
    assert_allclose(widths, 2 * stderr * scipy.stats.t.ppf(0.975, freedom), rtol=0.02)


def test_the_formula_for_large_jobs_is_near_the_exact_one(random, monkeypatch):
    table = made_up(random, 120, 3000).assign(one=lambda t: 1.0 * (t.g == 5))
    exact = slopes.fit("y ~ x + d + h + one", table, cluster="g").confint()
    monkeypatch.setattr(jackknife, "_MOST_WORK", 0)
    quick = slopes.fit("y ~ x + d + h + one", table, cluster="g").confint()
    assert list(quick) == list(exact) == ["Intercept", "x", "d", "h[b]", "h[c]"]
    assert_allclose(np.ptp(values(quick), axis=1), np.ptp(values(exact), axis=1), rtol=0.15)


@pytest.mark.parametrize(
    "options",
    [
        {"cluster": "g"},
        {"cluster": ["g", "t"]},
        {"cluster": ["g", "t"], "errors": "hc1"},
        {"cluster": "g", "time": "t"},
        {"cluster": "g", "loss": "huber"},
    ],
    ids=str,
)
def test_shuffled_streamed_and_partitioned_rows_agree(random, monkeypatch, tmp_path, options):
    table, formula = made_up(random), "y ~ x + d + h"
    expected = slopes.fit(formula, table, **options)
    expected.save(tmp_path / "m.json")
    table.to_parquet(tmp_path / "t.parquet", row_group_size=70)
    monkeypatch.setattr(stream, "HELD_CELLS", 100)
    others = table.sample(frac=1, random_state=0), tmp_path / "t.parquet", dd.from_pandas(table, 5)
    models = [slopes.fit(formula, data, **options) for data in others]
    for model in *models, slopes.load(tmp_path / "m.json"):
        assert_allclose(values(model.confint()), values(expected.confint()), rtol=1e-6)
        assert model.heldout_rmse == approx(expected.heldout_rmse, rel=1e-6)
        assert model.test("x = d").p == approx(expected.test("x = d").p, rel=1e-5)


def test_whole_clusters_are_held_out(random):
    table = made_up(random)
    errors = [
        own.y - smf.ols("y ~ x + d", table.drop(own.index)).fit().predict(own)
        for _, own in table.groupby("g")
    ]
    expected = np.sqrt((pd.concat(errors) ** 2).mean())
    assert slopes.fit("y ~ x + d", table, cluster="g").heldout_rmse == approx(expected)
    comparison = slopes.compare(["y ~ x + d"], table, "loo", cluster="g")
    assert comparison[0].heldout_rmse == approx(expected)
    assert "whole clusters of g" in comparison.summary()


def test_inputs_that_only_name_the_cluster_are_not_chosen(random):
    g = np.repeat(np.arange(30), 20)
    table = {f"x{j}": random.normal(size=30)[g] for j in range(20)}
    table |= {"y": random.normal(size=30)[g] + 0.3 * random.normal(size=600), "g": g}
    assert slopes.compare(["y ~ 1", "y ~ ."], table, cluster="g").chosen.formula == "y ~ 1"
    strengths = (slopes.fit("y ~ . - g", table, penalty="ridge", cluster=c) for c in ("g", None))
    assert next(strengths).strength > 10 * next(strengths).strength


def test_an_update_gives_no_errors_that_would_not_hold(random):
    table = made_up(random)
    model = slopes.fit("y ~ x", table, cluster="g").update(table).update(table)
    assert model.stderr == {}
    assert "share their noise" in model.warnings[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cluster": ["g", "t", "h"]}, "a list of two"),
        ({"cluster": ["g", "G"]}, "twice"),
        ({"cluster": 3}, "column's name"),
        ({"cluster": "g", "errors": "hc3"}, "cannot be clustered"),
        ({"cluster": ["g", "h"], "time": "t"}, "not all three"),
        ({"cluster": "g", "where": "g == 1"}, "at least 2 clusters"),
    ],
)
def test_clusters_that_cannot_serve_are_refused(random, options, words):
    with pytest.raises(slopes.InputError, match=words):
        slopes.fit("y ~ x", made_up(random), **options)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_label_is_refused(gap):
    with pytest.raises(slopes.InputError, match="none missing"):
        slopes.fit_arrays(
            [1, 2, 3, 4], [1, 3, 2, 5], cluster=np.array(["a", "b", gap, "a"], object)
        )


@pytest.mark.parametrize("count", [12, 700])
@pytest.mark.parametrize("kind", [np.int64, np.uint64, float, str, object, bytes, "M8[s]"])
def test_labels_of_any_type_are_the_same_clusters(random, kind, count):
    x, y, codes = *random.normal(size=(2, 3000)), random.integers(0, count, 3000)
    weights = 1.0 * (codes != 5)
    peer = sm.OLS(y[codes != 5], sm.add_constant(x[codes != 5]))
    right = peer.fit(cov_type="cluster", cov_kwds={"groups": codes[codes != 5]}).bse
    labels = (codes * 1_000_003).astype(kind)
    model = slopes.fit_arrays(x, y, weights, cluster=labels, errors="hc1")
    assert list(model.stderr.values()) == pytest.approx(right)


@pytest.mark.parametrize(
    "labels", [["a", "b", np.nan] * 10, np.ma.masked_equal([1, 2, 3] * 10, 3), [1, 2, np.nan] * 10]
)
def test_a_gap_is_no_cluster(random, labels):
    with pytest.raises(slopes.InputError, match="none missing"):
        slopes.fit_arrays(*random.normal(size=(2, 30)), cluster=labels)
