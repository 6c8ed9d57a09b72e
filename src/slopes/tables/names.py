"""Names of columns and sheets, which match whatever their letter case or stray spaces."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from slopes.errors import InputError, listed, near_match, quoted


class NameIndex:
    """Finds a name exactly, or else as the only loose match."""

    def __init__(self, names: Sequence[str], noun: str = "column") -> None:
        self._names, self._noun = names, noun
        self._exact: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self._exact[name].append(position)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self._names):
            positions[loosely(name)].append(position)
        return positions

    def position(self, name: str) -> int:
        found, noun = self._exact.get(name, []), self._noun
        if len(found) != 1:
            found = self._loose.get(loosely(name), [])
        if len(found) == 1:
            return found[0]
        if found:
            places = " and ".join(str(index + 1) for index in found[:5])
            raise InputError(f"{quoted(name)} is the name of {noun}s {places}. Rename all but one.")
        hint = near_match(name, self._names) or f" The {noun}s are {listed(self._names, 12)}."
        raise InputError(f"There is no {noun} {quoted(name)}.{hint}")


def loosely(name: str) -> str:
    """A name without its letter case, stray spaces, or the # of a commented header."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split()).removeprefix("# ")


def unique_name(name: str, taken: Sequence[str]) -> str:
    """The name, with the lowest suffix that sets it apart from those taken."""
    keys = {loosely(other) for other in taken}
    choices = (name, *(f"{name}_{number}" for number in range(2, len(keys) + 2)))
    return next(choice for choice in choices if loosely(choice) not in keys)
