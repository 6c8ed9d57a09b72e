"""The types of scikit-learn's parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike


class Splitter(Protocol):
    def split(self, X: Any, y: Any, /) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...


Numbers: TypeAlias = float | Sequence[float] | np.ndarray[Any, Any]
Folds: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None
Scoring: TypeAlias = str | Callable[..., float] | None
Seed: TypeAlias = int | np.random.RandomState | None
Selection: TypeAlias = Literal["cyclic", "random"]
Precompute: TypeAlias = Literal["auto"] | bool | np.ndarray[Any, Any]
RidgeSolver: TypeAlias = Literal[
    "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"
]
ProgramSolver: TypeAlias = Literal[
    "highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"
]


DevianceSolver: TypeAlias = Literal["lbfgs", "newton-cholesky"]
LogisticSolver: TypeAlias = Literal[
    "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"
]
