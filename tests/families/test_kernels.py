import numpy as np
import pytest
from numpy.testing import assert_allclose

from slopes.losses.kernels.terms import compiled_terms
from slopes.losses.logistic import Logistic
from slopes.losses.tweedie import Gamma, Poisson, Tweedie


@pytest.mark.parametrize("family", [Logistic(), Poisson(), Gamma(), Tweedie(1.3)], ids=repr)
@pytest.mark.parametrize("y", [0.0, 1.0])
def test_the_compiled_terms_are_those_of_the_c_library(family, y, random):
    sizes = 10 ** random.uniform(-12, 2.8, 5000)
    prediction = np.concatenate([sizes, -sizes, [0.0, -0.0, np.nan]])
    y = np.full(len(prediction), y)
    ours, theirs = compiled_terms(family, y, prediction), family.terms(y, prediction)
    assert_allclose(ours.curvature, theirs.curvature, rtol=2e-15)
    assert_allclose(ours[:2], theirs[:2], rtol=4e-15, atol=0 if family == Logistic() else 2e-15)
