import numpy as np
import pytest


@pytest.fixture(scope="session")
def by_refits():
    """Hansen's standard errors and degrees of freedom, from the n × n matrices that define them."""

    def jackknife(X, y, clusters, weights=None):
        if weights is not None:
            X, y = X * np.sqrt(weights)[:, None], y * np.sqrt(weights)
        whole, moves = np.linalg.pinv(X), []
        for cluster in np.unique(clusters):
            without = np.zeros_like(whole)
            without[:, clusters != cluster] = np.linalg.pinv(X[clusters != cluster], rcond=1e-11)
            moves.append(without - whole)
        stderr, freedom = [], []
        for own, fitted in zip(np.moveaxis(moves, 1, 0), whole, strict=True):
            gram = own @ own.T
            stderr.append(np.sqrt(((own @ y) ** 2).sum() * (fitted @ fitted) / np.trace(gram)))
            freedom.append(np.trace(gram) ** 2 / (gram**2).sum())
        return np.array(stderr), np.array(freedom)

    return jackknife
