"""Print how many pass, and why the others fail. Arguments go to pytest, as in `-k ridge`."""

import os
import sys

import pytest

MODULES = [
    *(
        f"tests.test_{name}"
        for name in ("base", "common", "ridge", "huber", "quantile", "logistic")
    ),
    *("tests.test_coordinate_descent", "tests.test_sparse_coordinate_descent", "tests.test_ransac"),
    "_glm.tests.test_glm",
]
_OPTIONS = ["-c", os.devnull, "-p", "no:cacheprovider", "-p", "benchmarks.conformance.swap"]
_QUIET = ["-q", "--tb=no", "-rN", "--disable-warnings"]

if __name__ == "__main__":
    modules = [f"sklearn.linear_model.{name}" for name in MODULES]
    sys.exit(
        pytest.main(
            [
                *_OPTIONS,
                "-q",
                "--tb=short",
                "--disable-warnings",
                "--pyargs",
                *modules,
                *sys.argv[1:],
            ]
        )
    )
