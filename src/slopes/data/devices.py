"""Sending host rows to a GPU, a slice at a time."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from slopes.errors import InputError, import_extra
from slopes.rows.block import Block, Rows
from slopes.rows.matrix import Dense


def gpu() -> Any:
    """CuPy, if it has a GPU to use."""
    cupy = import_extra("cupy", "gpu")
    if not cupy.cuda.is_available():
        raise InputError("device cuda needs an NVIDIA GPU, and slopes[gpu] found none.")
    return cupy


def on_device(rows: Rows, device: str | None) -> Rows:
    """The rows, passed through the GPU if `device` asks for it and they are not there already."""
    if device != "cuda" or rows.on_device:
        return rows
    return replace(rows.densely_cut().map(partial(_upload, gpu().asarray)), on_device=True)


def _upload(send: Any, block: Block) -> Block:
    X = block.X.values if isinstance(block.X, Dense) else block.X.minus()
    weights = None if block.weights is None else send(block.weights)
    offset = None if block.X.offset is None else send(block.X.offset)
    return replace(block, X=Dense(send(X), offset), y=send(block.y), weights=weights)
