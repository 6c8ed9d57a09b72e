"""A model file of each kind that version 2 added, fitted to made-up rows. None is ever rewritten.

The expected predictions are those of statsmodels, scikit-learn and SciPy. The errors and bounds are
those that each model gave before it was saved.
"""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopes

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version-2"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_it_opens_whole(name):
    fitted, expected = slopes.load(FIXTURES / f"{name}.json"), EXPECTED["models"][name]
    rows = pd.DataFrame(EXPECTED["rows"])
    assert_allclose(fitted.predict(rows), expected["predictions"], rtol=1e-6)
    for kind in {"new", "mean"} & set(expected):
        assert_allclose(fitted.interval(rows, kind=kind), expected[kind], rtol=1e-9)
    model = fitted["b"] if isinstance(fitted, slopes.Groups) else fitted
    assert model.stderr == pytest.approx(expected["stderr"], rel=1e-12)
    assert " used" in fitted.summary()
