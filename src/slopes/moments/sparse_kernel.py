"""XᵀX v for sparse rows, compiled, so that each entry is fetched once for both products."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.arrays import Floats
from slopes.jit import compiled
from slopes.rows.matrix import Mixed


def there_and_back(X: Mixed, v: Floats, anchor: Floats, weights: Floats | None) -> Floats:
    """(X − anchor)ᵀ weights (X − anchor) v, where the anchor is zero in the sparse columns."""
    sparse, product = X.sparse, np.zeros(len(v))
    fitted = X.dense.times(v[X.at], anchor[X.at]) if len(X.at) else np.zeros(X.shape[0])
    weights = np.empty(0) if weights is None else np.array(weights, dtype=np.float64)
    _both(sparse.indptr, sparse.indices, sparse.data, np.array(v), weights, fitted, product)
    product[X.at] = X.dense.transposed_times(fitted, anchor[X.at])
    return product


@compiled("contract", "reassoc")
def _both(
    starts: Any,
    columns: Any,
    values: Floats,
    v: Floats,
    weights: Floats,
    fitted: Floats,
    product: Floats,
) -> None:
    """Add the sparse part to `fitted`, weigh it, and carry it back into `product`."""
    for row in range(len(fitted)):
        entries, height = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), fitted[row]
        for k in entries:
            height += values[k] * v[np.uint64(columns[k])]
        fitted[row] = height = height * weights[row] if len(weights) else height
        for k in entries:
            product[np.uint64(columns[k])] += values[k] * height
