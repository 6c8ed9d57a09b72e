import doctest
import inspect
import re

import pytest

import slopes
from slopes import estimators
from slopes.api.questions import Questions
from slopes.report import save_figure

FUNCTIONS = [
    slopes.fit, slopes.fit_arrays, slopes.fit_groups, slopes.compare, slopes.descend, slopes.load,
    slopes.descend_arrays, save_figure,
]  # fmt: skip
CLASSES = [
    slopes.Model,
    Questions,
    slopes.Groups,
    slopes.Comparison,
    slopes.Descent,
    slopes.Descents,
]
METHODS = [
    method
    for kind in CLASSES
    for name, method in vars(kind).items()
    if inspect.isfunction(method) and not name.startswith("_")
] + [slopes.Model.confint, slopes.Model.covariance]
ESTIMATORS = [getattr(estimators, name) for name in estimators.__all__]
PUBLIC = FUNCTIONS + CLASSES + METHODS + ESTIMATORS
WITH_EXAMPLES = [each for each in PUBLIC if ">>>" in (each.__doc__ or "")]


def name_of(public):
    return public.__qualname__


@pytest.mark.parametrize("public", WITH_EXAMPLES, ids=name_of)
def test_an_example_prints_what_it_says(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, name_of(public), None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_every_function_has_an_example():
    assert set(FUNCTIONS + ESTIMATORS) <= set(WITH_EXAMPLES)


@pytest.mark.parametrize("public", FUNCTIONS + METHODS + ESTIMATORS, ids=name_of)
def test_every_parameter_is_named_and_explained(public):
    assert public.__doc__
    for name, parameter in inspect.signature(public).parameters.items():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert name == "self" or re.search(rf"\b{name}[`,:]", public.__doc__), name
