"""One form for a raw column, whichever library holds it."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Labels
from slopes.compute.arrays import library
from slopes.errors import quoted

if TYPE_CHECKING:
    import polars as pl


_FEW_ROWS = 4096
"""Python codes so few labels in less time than Polars takes to wake its threads."""
_YEAR_1000 = int(np.datetime64("1000-01-01", "us").astype(np.int64))


class UnusableTypeError(Exception):
    """A column holds things that are not numbers, dates or text. The message says what."""


@dataclass(frozen=True)
class Cells:
    """Each row holds its `text` if it has one, and otherwise its entry of `values`."""

    values: NDArray[Any] | None = None
    """Integers, floats or datetime64."""
    text: Labels | None = None
    """Cells as they were written. Levels may be padded, empty or repeated."""


def cells_of(raw: Any) -> Cells:
    """The cells of a list, an array, or a pandas or Polars series. Nothing is written to."""
    if isinstance(raw, np.ndarray):
        return _from_array(raw)
    if isinstance(raw, list):
        return _from_list(raw)
    return _from_pandas(raw) if library(raw) == "pandas" else _from_polars(raw)


def _with_gaps(values: NDArray[Any], gaps: NDArray[np.bool_]) -> Cells:
    """Integers cannot hold NaN, so their gaps are empty text."""
    return Cells(values, Labels(gaps.astype(np.int32) - 1, ("",)))


def _from_array(array: NDArray[Any]) -> Cells:
    if isinstance(array, np.ma.MaskedArray):
        return _from_list(array.tolist())
    match array.dtype.kind:
        case "f" | "i" | "u" | "M":
            return Cells(array)
        case "m":
            return Cells(array / np.timedelta64(1, "D"))
        case "b":
            return Cells(text=Labels(array.astype(np.int32), ("false", "true")))
    return _from_list(array.tolist())


def _from_list(items: list[Any]) -> Cells:
    if set(map(type, items)) <= {float, int} and (array := np.array(items)).dtype != object:
        return Cells(array)
    try:
        index = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError:
        raise UnusableTypeError("nested values") from None
    codes = np.fromiter(map(index.__getitem__, items), np.int32, len(items))
    return _from_distinct(codes, list(index))


def _from_distinct(codes: NDArray[Any], distinct: Sequence[object]) -> Cells:
    """Cells from Python objects, where row i holds `distinct[codes[i]]`, or nothing for -1."""
    codes = codes.astype(np.int32, copy=False)
    distinct = [item if isinstance(item, str) else _as_float(item) for item in distinct]
    floats = [isinstance(item, float) for item in distinct]
    levels = tuple(
        "" if real else _spelt(item) for item, real in zip(distinct, floats, strict=True)
    )
    if not any(floats):
        return Cells(text=Labels(codes, levels))
    values = np.array([item if isinstance(item, float) else np.nan for item in (*distinct, None)])
    return Cells(
        values[codes], Labels(np.where(np.array([*floats, True])[codes], -1, codes), levels)
    )


def _as_float(item: object) -> object:
    """A fraction as a float, as its spelling could be misread under another decimal mark."""
    if isinstance(item, timedelta | np.timedelta64):
        return float(np.timedelta64(item) / np.timedelta64(1, "D"))
    if isinstance(item, np.floating) or (isinstance(item, Decimal) and "." in f"{item:f}"):
        return float(str(item))
    return item


def _spelt(item: object) -> str:
    if isinstance(item, str):
        return item
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, Collection | complex):
        raise UnusableTypeError("complex numbers" if isinstance(item, complex) else "nested values")
    if item is None or str(item) in ("<NA>", "NaT", "nan"):
        return ""
    return f"{item:f}" if isinstance(item, Decimal) else str(item)


def _from_pandas(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(series.to_numpy())
    if dtype.name == "category":
        return _from_distinct(series.array.codes, dtype.categories.tolist())
    if dtype.kind in "iu":
        return _with_gaps(series.to_numpy(f"{dtype.kind}8", na_value=0), series.isna().to_numpy())
    if dtype.kind == "f":
        return Cells(series.to_numpy(np.float64, na_value=np.nan))
    if dtype.name.startswith("datetime64"):
        return Cells(series.dt.tz_convert(None).to_numpy())
    try:
        codes, distinct = series.array.factorize()
    except (TypeError, NotImplementedError):
        raise UnusableTypeError("nested values") from None
    return _from_distinct(codes, distinct.tolist())


def _from_polars(series: pl.Series) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return Cells(series.to_numpy())
    if dtype.is_nested() or dtype == pl.Binary:
        raise UnusableTypeError("nested values" if dtype.is_nested() else "binary data")
    if isinstance(dtype, pl.BaseExtension):
        if periods := _arrow_periods(series):
            return periods
        raise UnusableTypeError(f"values of the type {quoted(dtype.ext_name())}")
    if dtype in (pl.Object, pl.Int128, pl.UInt128):
        return _from_list(series.to_list())
    if dtype.is_integer() and series.has_nulls():
        return _with_gaps(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype.is_decimal():
        return Cells(series.cast(pl.String).cast(pl.Float64).to_numpy())
    if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _from_array(series.to_numpy())
    return Cells(text=_labels(series.cast(pl.String)))


def _arrow_periods(series: Any) -> Cells | None:
    """Periods as pandas spells them. It saves each as the number of periods since 1970."""
    if series.dtype.ext_name() != "pandas.period":
        return None
    frequency = re.search(r'"(D|M|Q-DEC|[AY]-DEC)"', series.dtype.ext_metadata() or "")
    if frequency is None:
        return None
    unit, counts = frequency[1][0], _labels(series.ext.storage().cast(str))

    def spelt(count: int) -> str:
        if unit == "Q":
            return f"{1970 + count // 4}Q{count % 4 + 1}"
        return str(np.array(count, f"datetime64[{unit.replace('A', 'Y')}]"))

    return Cells(text=Labels(counts.codes, tuple(spelt(int(level)) for level in counts.levels)))


def period_starts(raw: Any) -> Any:
    """A pandas series of periods as the dates that they start on. Any other column as it is."""
    is_periods = library(raw) == "pandas" and type(raw.dtype).__name__ == "PeriodDtype"
    return raw.dt.start_time if is_periods else raw


def without_zone(raw: Any) -> Any:
    """A series of times in a zone as that zone's clock shows them. Any other column as it is."""
    package = library(raw)
    if package == "pandas" and getattr(raw.dtype, "tz", None):
        return raw.dt.tz_localize(None)
    if package == "polars" and getattr(raw.dtype, "time_zone", None):
        return raw.dt.replace_time_zone(None)
    return raw


def declared_order(raw: Any) -> Cells | None:
    """The categories of an ordered pandas Categorical or a Polars Enum, in their order."""
    package = library(raw)
    if package == "pandas" and getattr(raw.dtype, "ordered", False):
        return _from_list(raw.dtype.categories.tolist())
    if package == "polars" and type(raw.dtype).__name__ == "Enum":
        return _from_list(raw.dtype.categories.to_list())
    return None


def _labels(text: pl.Series) -> Labels:
    import polars as pl

    if len(text) < _FEW_ROWS:
        own = _from_list(text.to_list()).text
        return own or Labels(np.empty(0, np.int32), ())
    kind = pl.Categorical(categories := pl.Categories.random())
    if len(text) < 100_000:
        coded = text.cast(kind)
    else:  # The streaming engine uses every core, but takes longer to start.
        coded = text.to_frame().lazy().cast(kind).collect(engine="streaming").to_series()
    codes = coded.to_physical()
    if codes.has_nulls():
        codes = codes.fill_null(2**32 - 1)  # As a signed integer it is -1.
    return Labels(codes.to_numpy().view(np.int32), tuple([level or "" for level in categories]))


def is_float(raw: Any) -> bool:
    """Whether the column's type is floating point, so that its cells need no looking at."""
    dtype: Any = getattr(raw, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype.char in "df"
    return library(raw) == "polars" and dtype.is_float()


def is_polars_text(raw: Any) -> bool:
    """Whether `with_numbers` and `with_dates` apply."""
    return library(raw) == "polars" and str(raw.dtype) == "String"


def with_numbers(text: pl.Series, decimal: str | None, *, integers: bool) -> Cells:
    """Cells whose plain numbers are already parsed, which leaves few for the slow grammar."""
    import polars as pl

    plain = text.str.strip_chars()
    if integers or decimal is None:
        return _split(text, plain.cast(pl.Int64, strict=False))
    if decimal == ",":
        plain = plain.str.replace_many([",", "."], [".", ","])
    return _split(text, plain.cast(pl.Float64, strict=False))


def with_dates(text: pl.Series) -> Cells:
    """Cells whose ISO dates are already parsed, if they are all laid out like the first."""
    first = str(text.drop_nulls().first())
    zone = "Z" if first.endswith("Z") else ""
    time = f"{first[10]}%H:%M:%S%.f{zone}" if len(first) > 10 else ""
    if first[4:5] != "-" or time[:1] not in " T":
        return cells_of(text)
    parsed = text.str.to_datetime(f"%F{time}", time_unit="us", strict=False)
    # Polars takes the 31 of "31-01-24" for a year.
    if (parsed.to_physical() < _YEAR_1000).any():
        parsed = parsed.set(parsed.to_physical() < _YEAR_1000, None)
    return _split(text, parsed)


def _split(text: pl.Series, parsed: pl.Series) -> Cells:
    if not parsed.has_nulls():
        return Cells(parsed.to_numpy())
    gaps = parsed.is_null()
    rest = _labels(text.filter(gaps).fill_null(""))
    codes = np.full(len(text), -1, np.int32)
    codes[gaps.to_numpy()] = rest.codes
    filled = parsed.fill_null(0) if parsed.dtype.is_integer() else parsed
    return Cells(filled.to_numpy(), Labels(codes, rest.levels))
