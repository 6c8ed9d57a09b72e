"""Prepared rows put by on disk, so that text is parsed only once."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from slopes.columns import Labels
from slopes.data.row_spec import Prepared
from slopes.errors import InputError, quoted


class Spool:
    """A temporary file with no name: however the process ends, nothing is left behind."""

    def __init__(self) -> None:
        self._file: Any = None
        self._shells: list[Prepared] = []

    def close(self) -> None:
        if self._file:
            self._file.close()

    def add(self, part: Prepared) -> None:
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._shells.append(_with_arrays(part, self._write))
        except OSError as error:
            raise InputError(
                f"Cannot put the rows by in {quoted(tempfile.gettempdir())}: {error.strerror}. "
                "Free some space, or set TMPDIR to a larger disk."
            ) from error

    def __iter__(self) -> Iterator[Prepared]:
        return (_with_arrays(shell, self._read) for shell in self._shells)

    def _write(self, array: Any) -> tuple[int, np.dtype[Any], int]:
        start, rest = self._file.tell(), np.ascontiguousarray(array).view(np.uint8)
        while len(rest):
            rest = rest[self._file.write(rest) :]
        return start, array.dtype, len(array)

    def _read(self, where: tuple[int, np.dtype[Any], int]) -> Any:
        start, dtype, size = where
        self._file.seek(start)
        self._file.readinto((array := np.empty(size, dtype)).view(np.uint8))
        return array


def _with_arrays(part: Prepared, change: Callable[[Any], Any]) -> Prepared:
    """The part with each of its arrays replaced."""
    numbers = part.place.numbers
    return replace(
        part,
        numbers={source: change(values) for source, values in part.numbers.items()},
        labels={source: Labels(change(c.codes), c.levels) for source, c in part.labels.items()},
        weights=None if part.weights is None else change(part.weights),
        place=replace(
            part.place, numbers=numbers if isinstance(numbers, range) else change(numbers)
        ),
    )
