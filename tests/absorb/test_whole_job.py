"""Fixed effects from every kind of table, and through all that a model can do."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopes
from slopes import InputError
from slopes.absorb import pairs
from slopes.data import stream

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_files_and_dask_give_the_frames_fit(panel, loss, tmp_path, monkeypatch):
    table = panel(workers=900, firms=800, years=4)
    monkeypatch.setattr(stream, "HELD_CELLS", 100)
    monkeypatch.setattr(pairs, "_MOST_WAITING", 0)
    for k, rows in enumerate(np.array_split(table.index, 7)):
        table.loc[rows].to_csv(tmp_path / f"{k}.csv", index=False)
        table.loc[rows].to_parquet(tmp_path / f"{k}.parquet")
    formula = f"{loss} ~ x + z | worker + firm + state:year"
    options = {"loss": loss, "cluster": "worker", "weights": "w"}
    whole = slopes.fit(formula, table, **options)
    for data in tmp_path / "*.csv", tmp_path / "*.parquet", dd.from_pandas(table, npartitions=2):
        model = slopes.fit(formula, data, **options)
        assert model.dropped == whole.dropped != {}
        assert model.coef == pytest.approx(whole.coef, rel=1e-8)
        assert model.stderr == pytest.approx(whole.stderr, rel=1e-6)
        assert_allclose(model.predict(table), whole.predict(table), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_kernels_agree_with_the_plain_code(panel, weights, monkeypatch):
    table, models = panel(workers=900, firms=200, islands=3), []
    for compiled in True, False:
        monkeypatch.setattr(stream, "worth_compiling", lambda *_, own=compiled: own)
        formula = "squared ~ poly(x, 4) + z | worker + firm + year"
        models.append(slopes.fit(formula, table, weights=weights, errors="classical"))
    assert models[0].coef == pytest.approx(models[1].coef, rel=1e-9)
    assert models[0].stderr == pytest.approx(models[1].stderr, rel=1e-9)


@pytest.mark.parametrize("loss", ["squared", "poisson", "logistic"])
def test_a_saved_model_answers_as_the_fit_does(panel, loss, tmp_path):
    table = panel(islands=2, years=9)
    model = slopes.fit(f"{loss} ~ x + z | worker + firm", table, loss=loss, cluster="state")
    model.save(tmp_path / "model.json")
    loaded = slopes.load(tmp_path / "model.json")
    assert loaded.summary() == model.summary() and loaded.fixed_effects == model.fixed_effects
    assert "Fixed effects: worker (40 levels), firm (16 levels)." in " ".join(
        model.summary().split()
    )
    assert loaded.test("x = 0").p == pytest.approx(model.pvalue["x"])
    assert loaded.anova()["term"].to_list() == ["x", "z"]
    own = model.deviance / model.rows_used
    assert loaded.score(table) == pytest.approx(own**0.5 if loss == "squared" else own)
    assert_allclose(loaded.diagnostics(table)["fitted"], model.predict(table))
    with pytest.raises(InputError, match="levels that were absorbed"):
        loaded.interval(table, kind="mean")
    loaded.report(tmp_path / "page.html", table)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_prediction_intervals_cover_new_rows_of_known_levels(panel, loss):
    table = panel(workers=1500, years=6)
    known, new = table[table.year != 2004], table[table.year == 2004]
    lower, upper = slopes.fit(f"{loss} ~ x + z | worker + firm", known, loss=loss).interval(new)
    shift = new[loss] - (new[loss].mean() - known[loss].mean()) * (loss == "squared")
    assert 0.85 < ((lower <= shift) & (shift <= upper)).mean() < 0.98


def test_groups_each_absorb_their_own(panel):
    table = panel(workers=90)
    groups = slopes.fit_groups("squared ~ x | worker + year", table, by="state")
    alone = slopes.fit("squared ~ x | worker + year", table[table.state == 4])
    assert groups[4].stderr == pytest.approx(alone.stderr)
    assert_allclose(groups.predict(table)[table.state == 4], alone.predict(table[table.state == 4]))


def test_what_takes_no_fixed_effects_says_so(panel):
    table, formula = panel(), "squared ~ x | worker"
    for refused in (
        lambda: slopes.compare([formula], table),
        lambda: slopes.descend(formula, table),
        lambda: slopes.fit(formula, table).update(table),
    ):
        with pytest.raises(InputError, match="fixed effects"):
            refused()


@pytest.mark.parametrize("term", ["C(year, ref=2003)*treated", "C(year, ref=2003):treated"])
def test_an_event_study_draws_its_coefficients_about_the_base_period(panel, term, tmp_path):
    table = panel().eval("treated = (state < 4) * 1")
    model = slopes.fit(f"squared ~ {term} | worker + year", table, cluster="state")
    years = [2001, 2002, 2004, 2005, 2006]
    by_hand = table.assign(**{f"d{k}": table.treated * (table.year == k) for k in years})
    formula = f"squared ~ {' + '.join(f'd{k}' for k in years)} + C(worker) + C(year)"
    coef = slopes.fit(formula, by_hand).coef
    axes = model.plot(table).axes[0]
    *_, dots, base = axes.lines
    assert_allclose(dots.get_ydata()[[0, 1, 3, 4, 5]], [coef[f"d{k}"] for k in years])
    assert base.get_xydata().tolist() == [[2003, 0]] and "base period" in base.get_label()
    model.report(tmp_path / "page.html", table)
    assert "Event study: treated by year" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize("intercept", ["", "- 1"])
def test_a_large_category_keeps_its_terms_and_its_interactions_have_errors(
    panel, loss, intercept, tmp_path
):
    table = panel(workers=2100, years=4).eval("poisson = poisson + 1")
    table = pd.concat([table, table[:1].assign(worker=9999)])
    options = {"loss": loss, "cluster": "worker"}
    formula = f"{loss} ~ C(worker) + x * C(year) + poly(z, 2) {intercept}"
    slopes.fit(formula, table, **options).save(tmp_path / "model.json")
    wide = slopes.load(tmp_path / "model.json")
    barred = slopes.fit(f"{loss} ~ x * C(year) + poly(z, 2) | worker", table, **options)
    assert wide.rows_used == len(table) and wide.stderr == pytest.approx(barred.stderr, rel=1e-3)
    values = barred.fixed_effects["worker"]
    assert wide.coef["worker[7]"] + wide.coef.get("Intercept", 0) == pytest.approx(values["7"])
    assert_allclose(wide.predict(table)[:-1], barred.predict(table)[:-1], rtol=1e-7)
    assert wide.predict(table[-1:]) == pytest.approx(table[loss].iloc[-1])
    assert_allclose(
        np.diff(wide.interval(table[:9]), axis=0),
        np.diff(barred.interval(table[:9]), axis=0),
        rtol=0.3,
    )
