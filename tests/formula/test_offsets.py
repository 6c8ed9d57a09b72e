import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopes
from slopes import InputError


@pytest.fixture
def rows(random):
    table = pd.DataFrame(
        {"x": random.normal(size=300), "o": random.uniform(1, 9, 300), "g": list("abc") * 100}
    )
    return table.assign(y=table.x + table.o + random.normal(size=300), net=lambda t: t.y - t.o)


class LogCosh:
    def value(self, y, prediction):
        return np.logaddexp(prediction - y, y - prediction)

    def gradient(self, y, prediction):
        return np.tanh(prediction - y)

    def curvature(self, y, prediction):
        return 1 - np.tanh(prediction - y) ** 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "huber"},
        {"loss": "quantile", "quantile": 0.8},
        {"loss": LogCosh()},
        {"penalty": "lasso"},
        {"cluster": "g"},
        {"method": "sgd"},
        {"weights": "o"},
    ],
    ids=lambda options: "-".join(options) or "plain",
)
def test_without_a_link_it_is_taken_off_the_target(rows, options):
    ours, net = (
        slopes.fit("y ~ x + offset(o)", rows, **options),
        slopes.fit("net ~ x", rows, **options),
    )
    assert ours.coef == pytest.approx(net.coef, rel=1e-6)
    assert ours.stderr == pytest.approx(net.stderr, rel=1e-5)
    assert (ours.r2, ours.heldout_rmse) == pytest.approx((net.r2, net.heldout_rmse), rel=1e-5)
    assert_allclose(ours.predict(rows), net.predict(rows) + rows.o, rtol=1e-6)
    lower, upper = ours.interval(rows)
    assert 0.84 < ((lower < rows.y) & (rows.y < upper)).mean() < 0.97


def test_groups_updates_comparisons_and_descents_take_it(rows):
    def both(call):
        return call("y ~ x + offset(o)"), call("net ~ x")

    for call in (
        lambda formula: slopes.fit_groups(formula, rows, by="g")["b"].coef,
        lambda formula: slopes.fit(formula, rows[:100]).update(rows[100:]).coef,
        lambda formula: slopes.compare([formula], rows, folds="loo")[0].heldout_rmse,
        lambda formula: slopes.compare([formula], rows)[0].heldout_rmse,
        lambda formula: slopes.descend(formula, rows, method="sgd", rate=0.1, steps=20).original,
    ):
        ours, net = both(call)
        assert ours == pytest.approx(net, rel=1e-9)


def test_several_add_up_and_a_dot_passes_over_them(rows):
    model = slopes.fit("y ~ . + offset(o / 4) + offset(3 * o / 4)", rows[["x", "o", "y"]])
    assert model.coef == pytest.approx(slopes.fit("net ~ x", rows).coef)


def test_an_effect_includes_the_offsets_part(rows):
    ours, plain = (
        slopes.fit(f"y ~ o{more}", rows).effects(rows) for more in (" + offset(2 * o)", "")
    )
    assert_allclose(ours.drop("term").to_numpy(), plain.drop("term").to_numpy(), rtol=1e-6)


@pytest.mark.parametrize(
    "terms", ["x - offset(o)", "x:offset(o)", "offset(o)*x", "(x + offset(o))^2", "log(offset(o))"]
)
def test_it_stands_alone(rows, terms):
    with pytest.raises(InputError, match="offset"):
        slopes.fit(f"y ~ {terms}", rows)
