import inspect
import subprocess
import sys

import numpy as np
import pytest

import slopes

HOUSES, FORMULA = slopes.houses(90), "price ~ area"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: slopes.fit(FORMULA, HOUSES, strenght=1),
            '"strenght" here. Did you mean "strength"?',
        ),
        (lambda: slopes.fit(FORMULA, HOUSES, only_job=True), '"only_job" here.'),
        (lambda: slopes.fit_arrays([1, 2], [1, 2], where="x"), '"where" here.'),
        (
            lambda: slopes.fit_groups(FORMULA, HOUSES, "age", los=""),
            '"los" here. Did you mean "loss"?',
        ),
        (lambda: slopes.compare([FORMULA], HOUSES, errors="hc1"), '"errors" here.'),
        (lambda: slopes.descend(FORMULA, HOUSES, rat=1), '"rat" here. Did you mean "rate"?'),
        (lambda: slopes.fit(FORMULA, HOUSES).predict(HOUSES, level=0.9), '"level" here.'),
        (lambda: slopes.fit(FORMULA, HOUSES).update(HOUSES, loss="huber"), '"loss" here.'),
    ],
)
def test_an_unknown_option_is_bad_input(call, message):
    with pytest.raises(slopes.InputError) as refusal:
        call()
    assert str(refusal.value) == f"There is no option {message}"


@pytest.mark.parametrize(
    ("function", "order"),
    [
        (slopes.fit, "formula data where weights missing loss penalty errors method device"),
        (slopes.fit_arrays, "X y weights"),
        (slopes.fit_groups, "formula data by"),
        (slopes.compare, "formulas data folds"),
        (slopes.descend, "formula data rate steps start"),
        (slopes.Model.interval, "self data level"),
        (slopes.Model.update, "self data y weights"),
    ],
)
def test_the_released_order_of_arguments(function, order):
    parameters = inspect.signature(function).parameters.values()
    assert [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD] == order.split()


def test_a_warning_points_at_the_callers_line():
    unseen = {"area": [80], "district": ["Nowhere"]}
    X = np.column_stack([HOUSES["area"], 2 * HOUSES["area"]])
    for result, new in [
        (slopes.fit("price ~ area + district", HOUSES), unseen),
        (slopes.fit_groups(FORMULA, HOUSES, "district"), unseen),
        (slopes.fit_arrays(X, HOUSES["price"]), np.array([[80.0, 1.0]])),
    ]:
        for method in result.predict, result.interval:
            with pytest.warns(slopes.SlopesWarning) as seen:
                _, line = method(new), inspect.currentframe().f_lineno
            assert [(w.filename, w.lineno) for w in seen] == [(__file__, line)]


def test_only_what_is_used_is_loaded():
    script = """
import sys, slopes

assert not {"numpy", "slopes.api"} & sys.modules.keys()
houses, formula = slopes.houses(60), "price ~ area"
slopes.fit(formula, houses).summary()
slopes.fit_groups(formula, houses, "district").summary()
slopes.compare([formula], houses).summary()
slopes.descend(formula, houses).summary()
assert not {"matplotlib", "jinja2", "msgspec"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
