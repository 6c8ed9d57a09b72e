import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import slopes

HOUSES, FORMULA = slopes.houses(90), "price ~ area"
MAKERS = {
    slopes.Model: lambda: slopes.fit(FORMULA, HOUSES),
    slopes.Groups: lambda: slopes.fit_groups(FORMULA, HOUSES, "district"),
    slopes.Comparison: lambda: slopes.compare([FORMULA, "price ~ age"], HOUSES),
    slopes.Descent: lambda: slopes.descend(FORMULA, HOUSES, steps=20, ladder=True),
    slopes.Descents: lambda: slopes.descend(
        [FORMULA, "price ~ age"], HOUSES, method="sgd", steps=9
    ),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_result_pickles_and_shows_its_summary(kind):
    result = MAKERS[kind]()
    copy = pickle.loads(pickle.dumps(result))  # noqa: S301
    assert type(result) is type(copy) is kind
    assert repr(copy) == result.summary() == repr(result.summary())
    assert isinstance(result.summary(), str)


def test_every_way_to_a_fit_gives_a_model(tmp_path):
    model, groups, comparison, *_ = (make() for make in MAKERS.values())
    model.save(tmp_path / "model.json")
    groups.save(tmp_path / "groups.json")
    models = [
        slopes.fit_arrays(HOUSES["area"], HOUSES["price"]),
        model.update(HOUSES),
        slopes.load(tmp_path / "model.json"),
        *groups.values(),
        *slopes.load(tmp_path / "groups.json").values(),
        *(each.model for each in (*comparison, comparison.chosen)),
    ]
    assert {type(each) for each in models} == {slopes.Model}


def test_the_runs_beside_a_descent_are_descents():
    descent = slopes.descend(FORMULA, HOUSES, steps=20, ladder=True, method=["gd", "cg"])
    assert [type(run) for run in (*descent.ladder, *descent.race)] == [slopes.Descent] * 10


def test_a_groups_model_is_made_once_and_only_on_demand(monkeypatch):
    made, make = [], slopes.Model.from_record
    monkeypatch.setattr(slopes.Model, "from_record", lambda fit: made.append(fit) or make(fit))
    groups = slopes.fit_groups(FORMULA, HOUSES | {"rooms": np.arange(90) % 3}, "rooms")
    assert groups.summary() and len(groups.table()) == 3 and not made
    assert groups["1"] is groups[1] is groups[1.0] and len(made) == 1
    assert 3 not in groups


def test_a_falling_transform_keeps_the_bounds_in_order():
    plain, negated = (slopes.fit(f"{y} ~ area", HOUSES) for y in ("price", "I(-price)"))
    lower, upper = negated.interval(HOUSES)
    assert_allclose(negated.predict(HOUSES), plain.predict(HOUSES))
    assert (lower < upper).all()


def test_many_rows_are_predicted_as_a_few_are():
    model, many = slopes.fit("log(price) ~ area + district", HOUSES), 3000
    table = {name: np.tile(values, many) for name, values in HOUSES.items()}
    assert_allclose(model.predict(table), np.tile(model.predict(HOUSES), many), rtol=1e-13)
    assert_allclose(model.interval(table), np.tile(model.interval(HOUSES), many), rtol=1e-13)


def test_a_group_that_can_give_no_interval_has_blank_bounds():
    table = {"g": list("aabbbbbb"), "x": [1, 2, 1, 2, 3, 4, 5, 6], "y": [1, 3, 2, 1, 4, 3, 6, 5]}
    groups = slopes.fit_groups("y ~ x", table, "g", penalty="ridge", strength=0)
    lower, _ = groups.interval(table)
    assert np.isfinite(groups.predict(table)).all()
    assert np.isnan(lower).tolist() == [True] * 2 + [False] * 6
