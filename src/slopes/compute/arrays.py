"""Which array library holds the data, and moving small arrays between it and NumPy."""

from __future__ import annotations

import sys
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slopes.errors import InputError

Array: TypeAlias = Any
"""An array of any library that follows the array API. It may be on a GPU."""
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

EPSILON = float(np.finfo(np.float64).eps)
_NUMPY = np.ndarray, np.generic
_LIBRARIES = "pandas", "polars", "pyarrow", "dask", "dask_expr", "cupy", "torch"


def namespace(array: Array) -> Any:
    """The array-API functions of the library that holds `array`."""
    if isinstance(array, _NUMPY):
        return np
    import array_api_compat

    return array_api_compat.array_namespace(array)


def library(value: object) -> str:
    """The name of the package that defines the type of `value`, or the type that it extends."""
    return _library_of(type(value))  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _library_of(kind: type) -> str:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((package for package in packages if package in _LIBRARIES), packages[0])


def is_dask(value: object) -> bool:
    return library(value) in ("dask", "dask_expr")


def is_sparse(value: object) -> bool:
    """Whether `value` is a SciPy sparse matrix. Asking does not import SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def is_foreign(value: object) -> bool:
    """Whether `value` is an array that another library holds and computes on."""
    return type(value) is not np.ndarray and library(value) in ("cupy", "torch", "array_api_strict")


def adopt(array: Array) -> Array:
    """A foreign array as the passes read it. A CPU tensor becomes NumPy's, without a copy.

    The passes need float64, so from a device that has none, such as Apple's, it is copied.
    """
    if library(array) == "torch":
        array = array.detach()
        if array.layout != sys.modules["torch"].strided:
            raise InputError(
                "A sparse tensor is not taken. Pass a SciPy sparse matrix, or .to_dense()."
            )
        if array.dtype == sys.modules["torch"].bfloat16:  # NumPy has no such type.
            array = array.float()
        if array.device.type == "cpu":
            return array.numpy(force=True)
    xp = namespace(array)
    if xp.isdtype(array.dtype, "complex floating"):
        raise TypeError(f"its type is {array.dtype}")
    if not _has_float64(array):
        return on_host(array)
    return xp.astype(array, xp.uint8) if array.dtype == xp.bool else array


def _has_float64(array: Array) -> bool:
    info = namespace(array).__array_namespace_info__()
    return "float64" in info.dtypes(device=array.device, kind="real floating")


def handed_back(values: Array, like: Array) -> Array:
    """Floats on the device of `like`, in float32 if it has no other."""
    if not is_foreign(like):
        return values
    return beside(values if _has_float64(like) else narrowed(values), like)


def narrowed(values: Array) -> Array:
    """As float32, where they are."""
    xp = namespace(values)
    return xp.astype(values, xp.float32)


def on_host(array: Array) -> Floats:
    """`array` as NumPy float64, copied from its device if need be."""
    return np.asarray(fetched_whole(array) if is_foreign(array) else array, dtype=np.float64)


def fetched_whole(array: Array) -> NDArray[Any]:
    """A foreign array as NumPy's, with every digit: float64 would round large integers."""
    match library(array):
        case "cupy":
            return array.get()
        case "torch":
            array = array.detach().cpu()
            return (array.double() if array.is_floating_point() else array).numpy()
    return np.from_dlpack(array, device="cpu")


def beside(values: Array, like: Array) -> Array:
    """`values` in the library, and on the device, of `like`."""
    xp = namespace(like)
    return values if xp is np else xp.asarray(values, device=like.device)


def widened(array: Array) -> Array:
    """`array` in float64, where it is. It is not copied if it is float64 already."""
    if type(array) is np.ndarray:  # The method takes a fraction of the function's time.
        return array.astype(np.float64, copy=False)
    xp = namespace(array)
    return xp.astype(array, xp.float64, copy=False)


def total_of(array: Array) -> float:
    return float(array.sum() if type(array) is np.ndarray else namespace(array).sum(array))


def largest_of(array: Array) -> float:
    return float(array.max() if type(array) is np.ndarray else namespace(array).max(array))


def pick(array: Array, rows: slice | Indices) -> Array:
    """Some rows of an array."""
    if isinstance(rows, slice):
        return array[rows, ...]
    if isinstance(array, np.ndarray) and not array.flags.c_contiguous:
        # `take` would first copy the whole array into row order.
        return array.T.take(rows, axis=-1).T if array.flags.f_contiguous else array[rows]
    return namespace(array).take(array, beside(rows, array), axis=0)


def runs_of(codes: Indices) -> list[Indices]:
    """For each distinct code, the rows that have it."""
    order = order_of(codes)
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def order_of(codes: Indices) -> Indices:
    """The rows by their codes, which are −1 or more. Those of one code keep their order."""
    smallest = np.min_scalar_type(-1 - codes.max(initial=0))  # NumPy sorts small types by radix.
    return np.argsort(codes.astype(smallest), kind="stable")


def lower_quantile(values: Floats, share: float) -> float:
    """The value with about this share of the others below it, far sooner than `np.quantile`."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def median(values: Floats) -> float:
    """Of numbers with no NaN, far sooner than `np.median`."""
    middle = [(len(values) - 1) // 2, len(values) // 2]
    low, high = np.partition(values, middle)[middle].tolist()
    return (low + high) / 2


def dot(a: Floats, b: Floats) -> Any:
    """a · b, or that of each pair in two stacks. One pair takes NumPy's quickest call."""
    return a.dot(b) if a.ndim == 1 else np.vecdot(a, b)


def times(matrix: Any, vector: Floats) -> Floats:
    """matrix · vector, or that of each pair in two stacks."""
    return matrix.dot(vector) if vector.ndim == 1 else np.matvec(matrix, vector)
