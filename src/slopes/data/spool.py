"""Prepared rows put by on disk, so that text is parsed only once."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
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
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)
        """One numbering of each category's levels, so that no part needs a list of its own."""

    def close(self) -> None:
        if self._file:
            self._file.close()

    def add(self, part: Prepared) -> None:
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            labels = {s: Labels(self._codes(s, own), ()) for s, own in part.labels.items()}
            self._shells.append(_with_arrays(replace(part, labels=labels), self._write))
        except OSError as error:
            raise InputError(
                f"Cannot put the rows by in {quoted(tempfile.gettempdir())}: {error.strerror}. "
                "Free some space, or set TMPDIR to a larger disk."
            ) from error

    def __iter__(self) -> Iterator[Prepared]:
        for shell in self._shells:
            labels = {s: Labels(own.codes, self._levels[s]) for s, own in shell.labels.items()}
            yield _with_arrays(replace(shell, labels=labels), self._read)

    @cached_property
    def _levels(self) -> dict[str, tuple[str, ...]]:
        """Nothing is added once the parts have been read."""
        return {source: tuple(own) for source, own in self._numbers.items()}

    def _codes(self, source: str, labels: Labels) -> Any:
        numbers = self._numbers[source]
        table = [numbers.setdefault(level, len(numbers)) for level in labels.levels]
        return np.array(table, dtype=np.int32).take(labels.codes)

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
