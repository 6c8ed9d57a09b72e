"""Sending host rows to a GPU, a slice at a time."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from slopes.compute.arrays import Array
from slopes.errors import InputError, MissingExtraError, import_extra
from slopes.rows.block import Block, Rows
from slopes.rows.matrix import Dense


def gpu() -> Callable[[Array], Array]:
    """What sends an array to the GPU: by CuPy or else PyTorch, unless only PyTorch is loaded."""
    senders = {"cupy": _by_cupy, "torch": _by_torch}
    installed = [name for name in senders if sys.modules.get(name) or find_spec(name)]
    if not installed:
        raise MissingExtraError(
            "device cuda needs PyTorch, or CuPy, which comes with slopes[gpu]. "
            'In a clone of slopes, run: pip install ".[gpu]"'
        )
    for name in sorted(installed, key=lambda name: name not in sys.modules):
        if (module := import_extra(name, "gpu")).cuda.is_available():
            return partial(senders[name], module)
    raise InputError(
        f"device cuda needs an NVIDIA GPU, and {' and '.join(installed)} found none. Check the "
        "driver, and that PyTorch is a build for CUDA; or install slopes[gpu]."
    )


def _by_cupy(cupy: Any, array: Array) -> Array:
    return cupy.asarray(array)


def _by_torch(torch: Any, array: Array) -> Array:
    return torch.asarray(np.require(array, requirements=["C", "W"]), device="cuda")


def on_device(rows: Rows, device: str | None) -> Rows:
    """The rows, passed through the GPU if `device` asks for it and they are not there already."""
    if device != "cuda" or rows.on_device:
        return rows
    return replace(rows.densely_cut().map(partial(_upload, gpu())), on_device=True)


def _upload(send: Any, block: Block) -> Block:
    X = block.X.values if isinstance(block.X, Dense) else block.X.minus()
    weights = None if block.weights is None else send(block.weights)
    offset = None if block.X.offset is None else send(block.X.offset)
    return replace(block, X=Dense(send(X), offset), y=send(block.y), weights=weights)
