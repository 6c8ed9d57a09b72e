import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import slopes

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")


@pytest.mark.parametrize("rows", [600, 500_000])
@pytest.mark.parametrize(
    ("errors", "kind"), [("robust", "HC3"), ("hc1", "HC1"), ("classical", "nonrobust")]
)
def test_each_group_equals_statsmodels(rows, errors, kind):
    table = pd.DataFrame(slopes.houses(rows)).assign(w=lambda t: 1 / t.area)
    groups = slopes.fit_groups(
        "price ~ poly(area, 2) + age", table, "district", weights="w", errors=errors
    )
    peer = smf.wls(
        "price ~ area + I(area**2) + age",
        part := table[table.district == "Meadows"],
        weights=part.w,
    ).fit(cov_type=kind)
    name, used, r2, *figures = groups.table().row(1)
    assert (name, used, r2) == ("Meadows", len(part), pytest.approx(peer.rsquared))
    model = groups["Meadows"]
    for found in figures, [*model.coef.values(), *model.stderr.values()]:
        assert_allclose(found, [*peer.params, *peer.bse], rtol=1e-7)
    assert model.overall_test[0] == pytest.approx(peer.fvalue, rel=1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("price ~ area - 1", {}),
        ("log(price) ~ area + size", {}),
        ("price ~ 1", {}),
        ("price ~ area", {"loss": "huber"}),
        ("price ~ area + age", {"penalty": "lasso"}),
        ("price ~ area", {"cluster": "age"}),
    ],
)
def test_a_group_is_the_fit_to_its_own_rows_even_after_saving(houses, tmp_path, formula, options):
    houses["size"] = (
        np.where(houses.district == "Meadows", houses.age % 2 * 2, houses.age % 3)
        .astype(str)
        .astype(object)
        + "L"
    )
    slopes.fit_groups(formula, houses, "district", **options).save(tmp_path / "g.json")
    groups = slopes.load(tmp_path / "g.json")
    for name, part in houses.groupby("district"):
        own = slopes.fit(formula, part, **options)
        assert groups[name].coef == pytest.approx(own.coef)
        assert groups[name].stderr == pytest.approx(own.stderr)
        assert_allclose(groups.predict(houses)[part.index], own.predict(part))
        assert_allclose(groups.interval(houses)[1][part.index], own.interval(part)[1], rtol=1e-3)


def test_small_london_districts_are_listed_and_the_rest_go_on(london):
    table = pd.read_csv(london)
    table["district"] = table["Postal Code"].str.split().str[0]
    groups = slopes.fit_groups("Price ~ `Area in sq ft`", table, by="district")
    assert (len(groups), len(groups.skipped)) == (154 - 39, 39)
    with pytest.warns(slopes.SlopesWarning, match="group with no fit"):
        assert np.array_equal(np.isnan(groups.predict(table)), table.district.isin(groups.skipped))
    assert all(np.isfinite([*m.coef.values(), *m.stderr.values()]).all() for m in groups.values())


def test_groups_named_by_numbers(houses):
    groups = slopes.fit_groups("price ~ area", houses.assign(decade=houses.age // 10 * 5), "decade")
    assert list(groups)[:3] == ["0", "5", "10"]
    assert groups[5] is groups["5"] is groups[5.0] and 7 not in groups
