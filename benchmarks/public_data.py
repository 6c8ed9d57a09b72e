"""The public data that lies beside the checkout, and NIST's certified problems in it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parents[2] / "shared" / "data"
NIST = [
    *("Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"),
    *(f"Wampler{k}" for k in range(1, 6)),
]


def how_to_get(name: str) -> str:
    return (
        f'../shared/data/{name} is absent. "Public data" in docs/accuracy.md says where to get it.'
    )


@dataclass(frozen=True)
class Certified:
    """One of NIST's problems: a polynomial in x, or a plane in x1, x2, …"""

    table: pd.DataFrame
    intercept: bool
    coef: list[float]
    stderr: list[float]
    r2: float

    @classmethod
    def read(cls, path: Path) -> Certified:
        """From NIST's own file, whose rows follow a second line that starts with "Data:"."""
        head, _, rows = path.read_text().rpartition("Data:")
        names, *cells = (line.split() for line in rows.strip().splitlines())
        terms, coef, stderr = zip(*re.findall(r"^ +B(\d+) +(\S+) +(\S+)", head, re.M), strict=True)
        (r2,) = re.findall(r"R-Squared +(\S+)", head)
        table = pd.DataFrame(np.array(cells, dtype=float), columns=names)
        return cls(table, "0" in terms, [*map(float, coef)], [*map(float, stderr)], float(r2))

    @property
    def formula(self) -> str:
        terms = f"poly(x, {self._width})" if "x" in self.table else "."
        return f"y ~ {terms}" if self.intercept else f"y ~ {terms} - 1"

    @property
    def arrays(self) -> tuple[Any, Any]:
        X, y = self.table.drop(columns="y").to_numpy(), self.table["y"].to_numpy()
        return X ** np.arange(1, self._width + 1) if "x" in self.table else X, y

    @property
    def _width(self) -> int:
        return len(self.coef) - int(self.intercept)


def correct_digits(found: Any, certified: list[float]) -> float:
    """In the worst of the figures. The certified ones have 15."""
    error = max(abs(a - b) / (abs(b) or 1) for a, b in zip(found, certified, strict=True))
    return float(np.clip(-np.log10(error + 1e-300), 0, 15)) + 0.0
