"""Print how many pass, and why the others fail. Arguments go to pytest, as in `-k ridge`."""

import os
import sys

import pytest

_MODULES = """
    tests.test_base tests.test_common tests.test_coordinate_descent tests.test_huber
    tests.test_logistic tests.test_quantile tests.test_ransac tests.test_ridge
    tests.test_sparse_coordinate_descent _glm.tests.test_glm
"""
_OPTIONS = ["-c", os.devnull, "-p", "no:cacheprovider", "-p", "benchmarks.conformance.swap"]
_QUIET = ["-q", "--tb=no", "-rN", "--disable-warnings"]

if __name__ == "__main__":
    modules = [f"sklearn.linear_model.{name}" for name in _MODULES.split()]
    sys.exit(pytest.main([*_OPTIONS, *_QUIET, "--pyargs", *modules, *sys.argv[1:]]))
