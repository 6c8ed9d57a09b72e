"""The arrays of other libraries, for a type checker that may not have those libraries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol, TypeVar

from slopes.compute.arrays import Floats


class DeviceArray(Protocol):
    """A CuPy array or a PyTorch tensor."""

    @property
    def __cuda_array_interface__(self) -> Mapping[str, object]: ...


class DaskArray(Protocol):
    def __dask_graph__(self) -> object: ...
    def compute(self) -> Floats: ...


class DaskFrame(Protocol):
    def __dask_graph__(self) -> object: ...
    @property
    def divisions(self) -> object: ...


ForeignArray = TypeVar("ForeignArray", bound=DeviceArray | DaskArray)
"""One whose predictions are an array of the same kind."""
