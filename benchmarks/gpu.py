"""Tensors that are already on a GPU. It needs PyTorch, and uses cuML if that is installed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import sklearn
import torch
from sklearn.linear_model import Ridge

from benchmarks.timing import Job, Race
from slopes.compute.arrays import on_host
from slopes.estimators import LinearRegression

SHAPES = [(50_000_000, 8), (20_000_000, 40), (4_000_000, 128), (500_000, 1024)]


def race(rows: int, width: int, dtype: torch.dtype, reading: bool, device: str = "cuda") -> Race:
    """Every contender brings its result to the host, and so waits for the device."""
    torch.manual_seed(0)
    X = torch.randn(rows, width, dtype=dtype, device=device)
    y = X[:, 0] + torch.randn(rows, dtype=dtype, device=device)

    def normal_equations() -> Any:
        centred = X - X.mean(0)
        return on_host(torch.linalg.solve(centred.T @ centred, centred.T @ (y - y.mean())))

    def ridge() -> Any:
        with sklearn.config_context(array_api_dispatch=True):
            return on_host(Ridge(1e-12, solver="svd").fit(X, y).coef_)

    def cuml() -> Any:
        from cuml import LinearRegression as Peer

        return Peer(output_type="numpy").fit(X, y).coef_

    def ours() -> Any:
        return LinearRegression().fit(X, y).coef_

    if reading:
        return Race(ours, {"reading X once": lambda: on_host(X.sum())}, 0.5)
    peers = {
        "lstsq": lambda: on_host(
            torch.linalg.lstsq(X - X.mean(0), (y - y.mean())[:, None]).solution
        ),
        "normal equations": normal_equations,
        "scikit-learn": ridge,
    }
    return Race(
        ours,
        peers | ({"cuML": cuml} if find_spec("cuml") else {}),
        1 if width > 1000 else 2,
        same=on_host,
    )


def jobs() -> Iterator[Job]:
    if not torch.cuda.is_available():
        raise SystemExit("The GPU table needs an NVIDIA GPU, and a build of PyTorch for it.")
    for rows, width in SHAPES:
        for dtype in torch.float64, torch.float32:
            name = f"{torch.cuda.get_device_name()}, {rows:,} × {width:,}, {dtype}"
            yield name, partial(race, rows, width, dtype, reading=False)
            if width <= 40:
                yield f"{name}, beside reading", partial(race, rows, width, dtype, reading=True)
