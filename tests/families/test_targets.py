"""What a family takes as its target, and what it says of one that it cannot."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import slopes
from slopes import InputError


@pytest.mark.parametrize(
    ("labels", "event"),
    [
        (("no", "yes"), "yes"),
        (("no", "Yes"), "Yes"),
        ((False, True), "true"),
        ((1, 2), 2),
        ((-1, 1), 1),
        (("it's not", "o'clock"), "o'clock"),
    ],
)
def test_any_two_labels(table, labels, event, tmp_path):
    labelled = table.assign(y=np.array(labels)[table.logistic])
    labelled.to_csv(tmp_path / "rows.csv", index=False)
    plain = slopes.fit("logistic ~ x", table, loss="logistic")
    for data in labelled, pl.from_pandas(labelled), tmp_path / "rows.csv":
        model = slopes.fit("y ~ x", data, loss="logistic")
        assert model.coef == pytest.approx(plain.coef)
        assert model.score(data) == pytest.approx(plain.score(table))
        assert model.event in (event, labels[1]) and "The event is y == " in model.summary()
    arrays = slopes.fit_arrays(table[["x"]], labelled.y, loss="logistic")
    arrays.save(tmp_path / "m.json")
    loaded = slopes.load(tmp_path / "m.json")
    assert loaded.coef == pytest.approx(plain.coef) and loaded.event == labels[1]
    assert loaded.score(table[["x"]], labelled.y) == pytest.approx(plain.score(table))


def test_a_declared_order_chooses_the_event(table):
    y = pd.Categorical.from_codes(table.logistic, ["stayed", "left"], ordered=True)
    assert slopes.fit("y ~ x", table.assign(y=y), loss="logistic").event == "left"
    assert slopes.fit_arrays(table.x, pd.Series(y), loss="logistic").event == "left"


def test_only_the_rows_used_need_have_two_labels(table):
    model = slopes.fit("g ~ x", table, where="g != 'c'", loss="logistic")
    assert model.event == "b"
    with pytest.raises(InputError, match=r"has 3 labels.*I\(g == 'c'\)"):
        slopes.fit("g ~ x", table, loss="logistic")


@pytest.mark.parametrize(
    ("loss", "value"), [("logistic", 2), ("poisson", -1), ("gamma", 0), ("tweedie", -0.5)]
)
def test_a_target_out_of_range_is_refused_with_its_row(table, loss, value, tmp_path):
    spoilt = table.assign(y=table[loss].where(table.index != 41, value))
    spoilt.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match=f"is {value} on line 43, and {loss} loss.* takes"):
        slopes.fit("y ~ x", tmp_path / "rows.csv", loss=loss)
    with pytest.raises(InputError, match=f"is {value} on row 41"):
        slopes.fit_arrays(table.x, spoilt.y, loss=loss)
    with pytest.raises(InputError, match=f"is {value} on row 41"):
        slopes.fit("y ~ x", table.assign(y=table[loss]), loss=loss).score(spoilt)


@pytest.mark.parametrize(
    ("loss", "value"), [("logistic", 0), ("logistic", 1), ("logistic", "yes"), ("poisson", 0)]
)
def test_a_target_that_never_varies_is_refused(table, loss, value):
    with pytest.raises(InputError, match="is the same in every row"):
        slopes.fit("y ~ x", table.assign(y=value), loss=loss)


def test_a_straight_line_through_a_yes_or_no_suggests_logistic_loss(table):
    assert 'use loss "logistic"' in slopes.fit("logistic ~ x", table).warnings[0]
    assert "logistic" not in str(slopes.fit("I(z / 3) ~ x", table).warnings)
    with pytest.raises(InputError, match="logistic"):
        slopes.fit("y ~ x", table.assign(y=np.where(table.logistic, "yes", "no")))


def test_a_yes_or_no_has_only_the_interval_of_its_mean(table):
    with pytest.raises(InputError, match='kind="mean"'):
        slopes.fit("logistic ~ x", table, loss="logistic").interval(table)


def test_a_file_sorted_by_its_target_has_no_streaks(table):
    assert (
        slopes.fit("logistic ~ x + z", table.sort_values("logistic"), loss="logistic").warnings
        == ()
    )


@pytest.mark.parametrize("options", [{"power": 1.5}, {"loss": "tweedie", "power": 2.5}])
def test_a_power_is_tweedies(table, options):
    with pytest.raises(InputError, match="power"):
        slopes.fit("gamma ~ x", table, **options)


@pytest.mark.parametrize(("labels", "others"), [(("N", "Y"), ("n", "y")), ((1, 2), (0, 1))])
def test_a_label_that_the_fit_did_not_see_is_refused(table, labels, others, tmp_path):
    y, other = (np.array(pair)[table.logistic] for pair in (labels, others))
    slopes.fit("y ~ x", table.assign(y=y), loss="logistic").save(tmp_path / "table.json")
    slopes.fit_arrays(table.x, y, loss="logistic").save(tmp_path / "arrays.json")
    with pytest.raises(InputError, match="the model's labels are"):
        slopes.load(tmp_path / "table.json").score(table.assign(y=other))
    with pytest.raises(InputError, match="the model's labels are"):
        slopes.load(tmp_path / "arrays.json").diagnostics(table.x, other)


def test_labels_that_differ_in_case_are_not_offered_as_one_against_the_rest():
    with pytest.raises(InputError, match="differ only in letter case"):
        slopes.fit("y ~ x", {"y": ["no", "Yes", "yes"], "x": [1, 2, 3]}, loss="logistic")


def test_a_two_by_two_table_has_woolfs_errors():
    counts = {"won": [30, 55], "n": [100, 100], "g": ["a", "b"]}
    model = slopes.fit("I(won / n) ~ g", counts, loss="logistic", weights="n", errors="classical")
    assert model.stderr["g[b]"] == pytest.approx(np.sqrt(1 / 30 + 1 / 70 + 1 / 55 + 1 / 45))
    assert "is a share" in model.summary() and not model.warnings
    robust = slopes.fit("I(won / n) ~ g", counts, loss="logistic", weights="n")
    assert 'use errors "classical"' in robust.summary().replace("\n ", "")


@pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")
@pytest.mark.parametrize("events", [1, 2, 5])
def test_a_few_events_raise_few_false_alarms(events, random):
    y = np.arange(300) < events
    fits = [slopes.fit_arrays(random.normal(size=300), y, loss="logistic") for _ in range(100)]
    assert sum(model.pvalue.get("x1", 1) < 0.05 for model in fits) <= 10
