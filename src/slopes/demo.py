"""Made-up house prices to try things on."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_DISTRICTS = {"Harbour": 60_000, "Meadows": 0, "Old Town": 35_000}


def houses(rows: int = 600, seed: int = 0) -> dict[str, NDArray[Any]]:
    """Made-up houses: `area` in square metres, `age` in years, `district`, and `price`.

    On average a price is 40,000 + 3,000 × area − 800 × age, plus 60,000 in Harbour and 35,000 in
    Old Town. As with real houses, the spread grows with the size, and is skewed upwards.
    """
    random = np.random.default_rng(seed)
    area = (25 + random.gamma(3, 25, rows)).round()
    age = random.integers(0, 90, rows)
    district = random.integers(0, len(_DISTRICTS), rows)
    noise = 600 * area * (random.gamma(9, 1 / 3, rows) - 3)
    price = 40_000 + 3000 * area - 800 * age + np.array([*_DISTRICTS.values()])[district] + noise
    return {
        "area": area.astype(np.int64),
        "age": age,
        "district": np.array([*_DISTRICTS])[district],
        "price": price.round(-2).astype(np.int64),
    }
