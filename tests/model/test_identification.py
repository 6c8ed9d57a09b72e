"""What the rows cannot say is not said, and no result depends on what the levels are called."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import slopes

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")


def made_up(random, rows, sizes=(3, 4, 2)):
    table = {
        name: np.array([f"{name}{k}" for k in random.integers(0, size, rows)])
        for name, size in zip("ghk", sizes, strict=True)
    }
    table["x"] = random.normal(size=rows)
    effects = sum(np.unique(table[name], return_inverse=True)[1] for name in "ghk")
    return table | {"y": 5 + effects + table["x"] * effects + random.normal(size=rows)}


@pytest.mark.parametrize(
    "formula", ["x + g", "g*h*k", "x*g + h", "g + h - 1", "h + g:h + g:k", "x:g + x:h"]
)
def test_penalised_coefficients_are_read_against_the_baselines(random, formula):
    table = made_up(random, 400)
    model = slopes.fit(f"y ~ {formula}", table, penalty="ridge", strength=0.5)
    # Least squares on the penalised predictions states the same surface in the usual way.
    restated = slopes.fit(f"y ~ {formula}", table | {"y": model.predict(table)})
    assert list(model.coef) == list(restated.coef)
    assert_allclose(list(model.coef.values()), list(restated.coef.values()), atol=1e-9)
