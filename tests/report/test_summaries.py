import numpy as np
import pandas as pd
import pytest

import slopes
from slopes.options import Options
from slopes.report.aim import percentile
from slopes.report.markup import notebook_html


def made_up(inputs, levels, rows=1000):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, inputs))).add_prefix("input_")
    table["place"] = [f"p{k % levels:03}" for k in range(rows)]
    return table.assign(y=table.input_0 + random.normal(size=rows))


def terms_in(summary, model):
    return [line.split()[0] for line in summary.splitlines() if line.split(" ")[0] in model.coef]


def flowing(text):
    return " ".join(text.split())


def test_a_moderate_fit_shows_every_term():
    model = slopes.fit("y ~ .", made_up(18, 28))
    assert len(model.coef) == 46 and terms_in(model.summary(), model) == list(model.coef)


def test_a_large_category_folds_and_can_be_opened():
    model = slopes.fit("y ~ place + .", made_up(18, 100))
    assert terms_in(model.summary(), model) == ["Intercept", *(f"input_{j}" for j in range(18))]
    assert "place: 99 coefficients, from" in model.summary()
    assert "Not shown: 99 terms" in model.summary()
    assert terms_in(model.summary(terms="all"), model) == list(model.coef)
    assert all(f">{name}<" in notebook_html(model) for name in model.coef)
    with pytest.raises(slopes.InputError, match="The choices are all"):
        model.summary(terms=20)


def test_long_names_are_whole_when_all_terms_are_asked_for():
    name = "a_very_long_name_" * 5
    model = slopes.fit(f"y ~ {name}", made_up(1, 2).rename(columns={"input_0": name}))
    assert terms_in(model.summary(terms="all"), model) == ["Intercept", name]
    assert max(map(len, model.summary().splitlines())) <= 100


def test_every_warning_and_baseline_is_given():
    table = made_up(2, 3).assign(one=1, twice=lambda t: 2 * t.input_0, same=lambda t: t.place)
    table = table.assign(**{f"c{k}": np.arange(1000) // 2**k % 2 for k in range(4)})
    table.loc[:9, "input_1"] = -999
    model = slopes.fit("y ~ . - c0 - c1 - c2 - c3 + C(c0) + C(c1) + C(c2) + C(c3)", table)
    text = flowing(model.summary())
    assert len(model.warnings) > 3 and all(warning in text for warning in model.warnings)
    assert all(f'"c{k}[0]"' in text for k in range(4))


@pytest.mark.parametrize(
    ("quantile", "words"),
    [
        (0.9, "90th"),
        (0.01, "1st"),
        (0.11, "11th"),
        (0.22, "22nd"),
        (0.975, "97.5th"),
        (0.07, "7th"),
    ],
)
def test_a_quantile_is_named(quantile, words):
    model = slopes.fit("y ~ 1", made_up(1, 2, 50), loss="quantile", quantile=quantile)
    assert percentile(model.options) == f"{words} percentile" and not percentile(Options())


def test_groups_have_the_loss_the_notes_and_the_warnings_of_a_single_fit():
    table = made_up(5, 3, 300).assign(day=pd.date_range("2024-01-01", periods=300))
    table.loc[table.place != "p000", "input_4"] = 1
    groups = slopes.fit_groups("y ~ .", table, by="place", loss="quantile", quantile=0.9)
    for text in flowing(groups.summary()), groups._repr_html_().replace("&#34;", '"'):
        assert "90th percentile of y" in text and "R²" not in text
        assert '"day": time in days' in text
        assert 'In "p001": Dropped "input_4"' in text and 'Likewise in "p002"' in text
        assert all(term in text for term in groups["p000"].coef)
