"""A family works wherever squared loss does."""

import array_api_strict as strict
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import slopes
from slopes.compute.arrays import on_host
from slopes.data import stream

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")


def values(by_term):
    return np.array(list(by_term.values()))


def inputs_of(table):
    return np.column_stack([np.ones(len(table)), table.g == "b", table.g == "c", table.x, table.z])


@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_fit_is_statsmodels(table, loss, peer, weighted, offset):
    formula, more = f"{loss} ~ g + x + z", " + offset(log(years))" * offset
    ours = slopes.fit(
        formula + more, table, weights="w" if weighted else None, loss=loss, errors="classical"
    )
    theirs = peer(
        formula,
        table,
        loss,
        var_weights=table.w if weighted else None,
        offset=np.log(table.years) * offset,
    )
    assert_allclose(values(ours.coef), theirs.params, atol=1e-9)
    assert_allclose(values(ours.stderr), theirs.bse, rtol=1e-7)
    assert_allclose(ours.predict(table), theirs.fittedvalues, rtol=1e-8)
    figures = theirs.deviance, theirs.null_deviance, theirs.pearson_chi2 / theirs.df_resid
    assert (ours.deviance, ours.null_deviance, ours.dispersion) == pytest.approx(figures, rel=1e-7)
    assert ours.score(table) * (table.w.sum() if weighted else 900) == pytest.approx(
        theirs.deviance
    )
    influence, found = theirs.get_influence(observed=False), ours.diagnostics(table)
    assert_allclose(found["leverage"], influence.hat_matrix_diag, rtol=1e-6)
    assert_allclose(found["cooks"], influence.cooks_distance[0], rtol=1e-5)
    assert_allclose(found["residual"], theirs.resid_response, atol=1e-8)
    if loss in ("logistic", "poisson"):
        assert ours.aic == pytest.approx(theirs.aic, rel=1e-9)
        assert_allclose(values(ours.pvalue), theirs.pvalues, rtol=1e-5)
        assert ours.test("x = 0, z = 0").p == pytest.approx(
            theirs.wald_test("x = 0, z = 0", scalar=True).pvalue, rel=1e-4
        )
        bounds = theirs.get_prediction(table, offset=np.log(table.years) * offset).conf_int(
            alpha=0.1
        )
        assert_allclose(np.transpose(ours.interval(table, kind="mean")), bounds, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"errors": "hc1"},
        {"cluster": "firm"},
        {"cluster": "firm", "errors": "hc1"},
        {"cluster": ["firm", "w"]},
        {"time": "years", "errors": "newey-west"},
        {"time": "firm"},
    ],
    ids=str,
)
def test_every_kind_of_error_is_that_of_the_working_rows(table, loss, peer, options):
    theirs = peer(f"{loss} ~ g + x + z", table, loss)
    information = theirs.family.weights(theirs.mu)
    working = table.assign(t=inputs_of(table) @ theirs.params + theirs.resid_working, i=information)
    linear = slopes.fit("t ~ g + x + z", working, weights="i", **options)
    ours = slopes.fit(f"{loss} ~ g + x + z", table, loss=loss, **options)
    assert ours.stderr == pytest.approx(linear.stderr, rel=1e-6)
    events = min((table[loss] > 0).sum(), (table[loss] < 1).sum() if loss == "logistic" else 900)
    most = np.inf if "errors" in options else (2 * events - 1) / 3
    assert values(ours.freedom) == pytest.approx(values(linear.freedom).clip(max=most), rel=1e-6)


def test_the_held_out_deviance_is_near_that_of_refits(table, loss, peer):
    few, formula = table[:60], f"{loss} ~ x + z"
    fits = [peer(formula, few.drop(index=k), loss) for k in range(60)]
    means = np.concatenate([fit.predict(few[k : k + 1]) for k, fit in enumerate(fits)])
    refitted = fits[0].family.deviance(few[loss].to_numpy(), means) / 60
    model = slopes.fit(formula, few, loss=loss)
    assert model.heldout_deviance == pytest.approx(refitted, rel=0.02)
    assert model.deviance / 60 < 0.95 * refitted


def test_effects_are_changes_in_the_prediction(table, loss):
    model = slopes.fit(f"{loss} ~ x*g + z + years + offset(log(years))", table, loss=loss)
    effects = dict(model.effects(table).select("term", "effect").rows())
    for name in "x", "years":
        up, down = (model.predict(table.assign(**{name: table[name] + h})) for h in (1e-5, -1e-5))
        assert effects[name] == pytest.approx((up - down).mean() / 2e-5, rel=1e-6)
    step = model.predict(table.assign(g="c")) - model.predict(table.assign(g="a"))
    assert effects["g[c]"] == pytest.approx(step.mean(), rel=1e-9)


def test_the_effects_of_arrays_are_those_of_a_formula(table, loss):
    X = table[["x", "z"]]
    ours = slopes.fit_arrays(X, table[loss], loss=loss).effects(X)
    theirs = slopes.fit(f"{loss} ~ x + z", table, loss=loss).effects(table)
    assert_allclose(ours.drop("term").to_numpy(), theirs.drop("term").to_numpy(), rtol=1e-7)


@pytest.mark.parametrize("penalty", [None, "lasso"])
def test_every_kind_of_array_gives_the_same(table, loss, penalty):
    X, y, w = inputs_of(table)[:, 1:], table[loss].to_numpy(float), table.w.to_numpy(float)
    plain, device = slopes.fit_arrays(X, y, w, loss=loss, penalty=penalty), strict.Device("device1")
    kinds = [
        (scipy.sparse.csr_array(X), y, w),
        [strict.asarray(each, device=device) for each in (X, y, w)],
        *([[da.from_array(each, chunks=500) for each in (X, y, w)]] if penalty is None else []),
    ]
    for arrays in kinds:
        model = slopes.fit_arrays(*arrays, loss=loss, penalty=penalty)
        assert model.coef == pytest.approx(plain.coef, rel=1e-7, abs=1e-9)
        assert model.stderr == pytest.approx(plain.stderr, rel=1e-6)
        assert model.heldout_deviance == pytest.approx(plain.heldout_deviance, rel=1e-6)
        assert_allclose(on_host(model.predict(arrays[0])), plain.predict(X), rtol=1e-7)


def test_a_stream_and_a_dask_frame_give_the_same(table, loss, tmp_path, monkeypatch):
    table = table.assign(logistic=table.logistic.map({0: "no", 1: "yes"})).sort_values(loss)
    formula = f"{loss} ~ g + x + z + offset(log(years))"
    held = slopes.fit(formula, table, loss=loss)
    table.to_csv(tmp_path / "rows.csv", index=False)
    monkeypatch.setattr(stream, "HELD_CELLS", 100)
    for data in tmp_path / "rows.csv", dd.from_pandas(table.reset_index(drop=True), npartitions=3):
        model = slopes.fit(formula, data, loss=loss)
        assert model.coef == pytest.approx(held.coef, rel=1e-8)
        assert model.stderr == pytest.approx(held.stderr, rel=1e-7)
        assert model.null_deviance == pytest.approx(held.null_deviance)


def test_many_rows_start_from_a_sample_and_end_at_the_same_fit(table, loss):
    few = table.assign(g=table.g.where(table.index >= 12, "rare"))
    formula = f"{loss} ~ g + x + z + offset(log(years))"
    many = slopes.fit(formula, pd.concat([few] * 60), loss=loss)
    assert many.coef == pytest.approx(slopes.fit(formula, few, loss=loss).coef, abs=1e-6)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_thousands_of_levels(loss, random):
    """For two rows a level, each level's effect can be solved for."""
    levels, x = 2100, random.normal(size=(2, 2100))
    y = 1.0 + random.poisson(np.exp(2 + x / 2 + random.normal(size=levels) / 2))
    data = {"id": np.tile(np.arange(levels), 2), "x": x.ravel(), "y": y.ravel()}
    model = slopes.fit("y ~ x + C(id)", data, loss=loss)
    pull = (y.ravel() / model.predict(data) - 1) * (model.predict(data) if loss == "poisson" else 1)
    assert model.converged
    assert abs(pull @ x.ravel()) < 1e-5 and np.abs(pull.reshape(2, -1).sum(axis=0)).max() < 1e-5
    assert 0 < model.stderr["x"] < 0.02


def test_groups_are_fitted_each_alone(table, loss):
    groups = slopes.fit_groups(f"{loss} ~ x", table, by="g", loss=loss)
    alone = slopes.fit(f"{loss} ~ x", table[table.g == "b"], loss=loss)
    assert groups["b"].coef == pytest.approx(alone.coef)
    assert_allclose(groups.predict(table)[table.g == "b"], alone.predict(table[table.g == "b"]))
    assert "deviance explained" in groups.summary()


def test_compare_goes_by_held_out_deviance(table, loss, peer):
    formulas = [f"{loss} ~ z", f"{loss} ~ x + z + g", f"{loss} ~ poly(x, 6) + z + g"]
    comparison = slopes.compare(formulas, table, folds="loo", cluster="w", loss=loss)
    total = 0
    for _, test in table.groupby("w"):
        fit = peer(formulas[1], table.drop(index=test.index), loss)
        total += fit.family.deviance(test[loss].to_numpy(), fit.predict(test).to_numpy())
    assert comparison[1].heldout_deviance == pytest.approx(total / 900, rel=1e-7)
    assert comparison.chosen.formula == formulas[1]
    assert "held-out deviance" in comparison.summary()


@pytest.mark.parametrize("penalty", ["lasso", "ridge", "elasticnet"])
def test_cross_validation_scores_true_fits(table, loss, penalty):
    options = {"loss": loss, "penalty": penalty, "cluster": "w"}
    curve = slopes.fit(f"{loss} ~ x + z + years", table, **options).validation
    for k in 3, 9:
        fixed = slopes.compare(
            [f"{loss} ~ x + z + years"], table, strength=curve.strengths[k], **options
        )
        assert curve.errors[k] == pytest.approx(fixed[0].heldout_deviance, rel=1e-4)


@pytest.mark.parametrize("factor", [1e-7, 1e7])
@pytest.mark.parametrize("penalty", [None, "elasticnet"])
@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_the_targets_units_move_only_the_intercept(table, loss, penalty, factor):
    plain, scaled = (
        slopes.fit("y ~ x + z", table.assign(y=table[loss] * f), loss=loss, penalty=penalty)
        for f in (1, factor)
    )
    assert_allclose(values(scaled.coef) - [np.log(factor), 0, 0], values(plain.coef), rtol=1e-6)
    assert scaled.stderr == pytest.approx(plain.stderr, rel=1e-6)


def test_timestamps_and_mixed_scales_need_no_preparation(table, loss):
    ticks = (table.z * 1e9).round().astype(np.int64)
    awkward = table.assign(
        x=table.x * 1e-6, z=ticks + 1_700_000_000_000_000_000, years=table.years + 2000
    )
    ours = slopes.fit(f"{loss} ~ x + z + years + I(years^2)", awkward, loss=loss)
    plain = slopes.fit(
        f"{loss} ~ x + z + years + I(years^2)", table.assign(z=ticks / 1e9), loss=loss
    )
    assert ours.converged
    for term, unit in {"x": 1e-6, "z": 1e9, "I(years^2)": 1}.items():
        assert ours.coef[term] * unit == pytest.approx(plain.coef[term], rel=1e-6)
        assert ours.stderr[term] * unit == pytest.approx(plain.stderr[term], rel=1e-5)


def test_a_repeated_column_is_dropped(table, loss):
    model = slopes.fit(f"{loss} ~ x + twice", table.assign(twice=2 * table.x), loss=loss)
    alone = slopes.fit(f"{loss} ~ x", table, loss=loss)
    assert (model.coef, model.stderr) == (pytest.approx(alone.coef), pytest.approx(alone.stderr))


def test_a_saved_model_answers_as_before(table, loss, tmp_path):
    model = slopes.fit(
        f"{loss} ~ x + g + offset(log(years))", table, weights="w", loss=loss, errors="classical"
    )
    model.save(tmp_path / "m.json")
    loaded = slopes.load(tmp_path / "m.json")
    assert (loaded.summary(), loaded.aic) == (model.summary(), model.aic)
    for kind in ["mean"] if loss == "logistic" else ["mean", "new"]:
        assert_allclose(loaded.interval(table, kind=kind), model.interval(table, kind=kind))
    with pytest.raises(slopes.InputError, match="Only a squared-loss fit"):
        loaded.update(table)


def test_descend_takes_the_textbooks_steps(table, loss):
    X, y = np.column_stack([np.ones(900), table.x, table.z]), table[loss].to_numpy()
    formula, w = f"{loss} ~ x + z + offset(log(years))", np.zeros(3)
    for _ in range(40):
        line = X @ w + np.log(table.years.to_numpy())
        mean = 1 / (1 + np.exp(-line)) if loss == "logistic" else np.exp(line)
        power = {"gamma": 1, "tweedie": 0.5}.get(loss, 0)
        w = w - 0.05 * (mean - y) / mean**power @ X / 900
    descent = slopes.descend(formula, table, loss=loss, rate=0.05, steps=40, raw=True)
    assert_allclose(values(descent.coef), w, rtol=1e-10)
    model = slopes.fit(formula, table, loss=loss)
    for method in "gd", "momentum", "cg", "adam":
        descent = slopes.descend(formula, table, loss=loss, method=method)
        assert descent.verdict == "converged"
        assert_allclose(descent.predict(table), model.predict(table), rtol=0.02)


def test_pages_speak_in_ratios(table, loss, tmp_path):
    model = slopes.fit(f"{loss} ~ x + g + offset(log(years))", table, loss=loss)
    model.report(tmp_path / "page.html", table)
    page, what = (
        (tmp_path / "page.html").read_text(),
        {"logistic": "odds", "poisson": "rate"}.get(loss, "mean"),
    )
    assert f"{what} ratio" in model.summary() and "R²" not in model.summary()
    assert f"multiplies the {what} of {loss} by {np.exp(model.coef['x']):.4g}" in page
    assert "Calibration" in page and "Quantile against quantile" not in page
    assert (" points on average" in page) == (loss == "logistic")


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("size", [3, 300])
def test_prediction_intervals_hold_small_and_large_rows(loss, size, random):
    x = random.normal(size=30_000)
    mean = size * np.exp(x)
    y = random.gamma(2, mean / 2)
    if loss != "gamma":
        y = random.poisson(y) if loss == "poisson" else y * (random.uniform(size=len(x)) < 0.8)
    model = slopes.fit_arrays(x[:3000], y[:3000], loss=loss)
    lower, upper = model.interval(x)
    assert lower.min() >= 0
    for rows in np.split(np.argsort(x), 4):
        # A count or a zero on a bound may hold more than its share.
        assert (y >= upper)[rows].mean() > 0.03 and (y > upper)[rows].mean() < 0.07
        assert (y <= lower)[rows].mean() > 0.03 and (y < lower)[rows].mean() < 0.07
