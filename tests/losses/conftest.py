import numpy as np
import pytest


class LogCosh:
    """A loss that slopes knows nothing of."""

    def value(self, y, prediction):
        return np.logaddexp(prediction - y, y - prediction) - np.log(2)

    def gradient(self, y, prediction):
        return np.tanh(prediction - y)

    def curvature(self, y, prediction):
        return 1 - np.tanh(prediction - y) ** 2


@pytest.fixture
def log_cosh():
    return LogCosh()


@pytest.fixture
def rows(random):
    """Made-up rows with heavy-tailed noise: X, y and weights."""
    X = random.normal(size=(80, 2)) * [1, 3] + [0, 2]
    return X, 1 + X @ [2, -1] + random.standard_t(3, 80), random.uniform(0.5, 2, 80)
