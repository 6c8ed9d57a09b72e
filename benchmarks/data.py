"""Made-up data for the benchmarks."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd


def arrays(rows: int, width: int, dtype: str = "float64", order: Any = "C") -> tuple[Any, Any]:
    """Gaussian inputs, of which every third has an effect, and heavy-tailed noise."""
    random = np.random.default_rng(rows + width)
    X = random.standard_normal((rows, width), dtype=np.dtype(dtype))
    X += 1
    slopes = (random.standard_normal(width) * (np.arange(width) % 3 == 0)).astype(dtype)
    return np.asarray(X, order=order), X @ slopes + random.standard_t(4, rows).astype(dtype)


def frame(rows: int, width: int, levels: int = 0) -> pd.DataFrame:
    """The columns x0, x1, … and y, and a text column g if it is given levels."""
    X, y = arrays(rows, width)
    table = pd.DataFrame(X, columns=inputs(width)).assign(y=y)
    if levels:
        codes = np.random.default_rng(levels).integers(0, levels, rows)
        table["g"] = pd.Series([f"g{k:05}" for k in range(levels)]).take(codes).array
        table["y"] += np.sin(codes)
    return table


def inputs(width: int) -> list[str]:
    return [f"x{j}" for j in range(width)]


def formula(width: int, more: str = "") -> str:
    return "y ~ " + " + ".join(inputs(width)) + more
