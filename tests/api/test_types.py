"""What a type checker makes of a user's script."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import slopes

pytest.importorskip("mypy")

README = (Path(__file__).parents[2] / "README.md").read_text()
ACCEPTED = """
from typing import assert_type

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import slopes
from slopes.report import save_figure

Floats = NDArray[np.float64]


class LogCosh:
    def value(self, y: Floats, prediction: Floats) -> Floats:
        return np.log(np.cosh(prediction - y))

    def gradient(self, y: Floats, prediction: Floats) -> Floats:
        return np.tanh(prediction - y)

    def curvature(self, y: Floats, prediction: Floats) -> Floats:
        return np.subtract(1, np.square(np.tanh(prediction - y)))


class Tensor:
    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        return {}


class Lazy:
    def __dask_graph__(self) -> dict[str, object]:
        return {}

    def compute(self) -> Floats:
        return np.zeros(1)


houses = slopes.houses()
model = slopes.fit("price ~ area", houses, loss=LogCosh(), missing=[-200, "unknown"])
assert_type(model, slopes.Model)
assert_type(model.predict(houses), Floats)
assert_type(model.predict("houses.csv", decimal=","), Floats)
assert_type(model.predict(np.ones((2, 1), np.float32)), Floats)
assert_type(model.predict(Tensor()), Tensor)
assert_type(model.predict(Lazy()), Lazy)
assert_type(model.interval(houses, 0.8), tuple[Floats, Floats])
assert_type(model.interval(Tensor()), tuple[Tensor, Tensor])
assert_type(model.covariance(), Floats)
assert_type(model.update(houses).coef, dict[str, float])
assert_type(model.plot(houses), Figure)
save_figure(model.plot(houses), "fit.png")
assert_type(slopes.load("model.json"), slopes.Model | slopes.Groups)

groups = slopes.fit_groups("price ~ area", houses, by="district", penalty="ridge", strength=1)
assert_type(dict(groups.items()), dict[str, slopes.Model])
assert_type(list(groups.values()), list[slopes.Model])
assert_type(groups.predict(houses), Floats)
comparison = slopes.compare(["price ~ area"], houses, "loo")
assert_type([each.model for each in list(comparison)], list[slopes.Model])
assert_type(comparison.chosen.model, slopes.Model)
descent = slopes.descend("price ~ area", houses, method=["gd", "cg"], ladder=True)
assert_type([*descent.ladder, *descent.race], list[slopes.Descent])
slopes.estimators.Ridge()
"""
REJECTED = {
    "slopes.fitt": "attr-defined",
    "slopes.report.save_figur": "attr-defined",
    "slopes.fit('y ~ x', 'a.csv', penalty='ridge', strenght=1)": "call-arg",
    "slopes.fit('y ~ x', 'a.csv', loss='hubre')": "arg-type",
    "slopes.fit('y ~ x', 'a.csv', loss=object())": "arg-type",
    "slopes.fit_arrays([1], [1], where='x > 0')": "call-arg",
    "slopes.descend('y ~ x', 'a.csv', method='newton')": "arg-type",
    "slopes.fit('y ~ x', 'a.csv').predict('b.csv', shet=1)": "call-overload",
}


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """Each error's script, line and code, from one run over all the scripts."""
    folder = tmp_path_factory.mktemp("scripts")
    scripts = {
        "readme.py": "\n".join(re.findall(r"^```python\n(.*?)^```", README, re.S | re.M)),
        "accepted.py": ACCEPTED,
        "rejected.py": "\n".join(["import slopes, slopes.report", *REJECTED]),
    }
    for name, text in scripts.items():
        (folder / name).write_text(text)
    # As for an installed package, errors inside slopes are not the user's to see.
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *scripts],
        cwd=folder,
        env=os.environ | {"MYPYPATH": str(Path(slopes.__file__).parents[1]), "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stdout + done.stderr
    return re.findall(r"^(\S+):(\d+): error: (.*)  \[([a-z-]+)\]$", done.stdout, re.M)


def test_right_calls_pass_and_have_their_types(errors):
    assert [error for error in errors if error[0] != "rejected.py"] == []


def test_each_mistake_is_caught(errors):
    calls = list(REJECTED)
    caught = {
        calls[int(line) - 2]: code for script, line, _, code in errors if script == "rejected.py"
    }
    assert caught == REJECTED
