"""One table over one or more sources."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Self

from slopes.columns import Batch, Field
from slopes.errors import InputError, quoted
from slopes.tables.cells import UnusableTypeError
from slopes.tables.numerals import PLAIN
from slopes.tables.reader import ColumnReader
from slopes.tables.source import Block, Rules, Source, position
from slopes.tables.survey import Survey, survey
from slopes.tables.threads import read_ahead


@dataclass(frozen=True)
class Part:
    """A source that is opened when its turn comes, and its share of the table."""

    open: Callable[[], Source]
    label: str = ""
    size: int = 1


class Table:
    """Named columns that can be read, any number of times, as batches. Close it when done."""

    def __init__(
        self, parts: Sequence[Part], rules: Rules, *, in_memory: bool, resources: ExitStack
    ) -> None:
        self._parts, self._rules, self._resources = parts, rules, resources
        self._surveys: dict[int, Survey] = {}
        self.source = parts[0].open()
        """The first source, which sets the names and the dialect of any output."""
        self.names = self.source.names
        self.unnamed = self.source.unnamed.union(
            name for name in self.names if name.startswith(("Unnamed: ", "__index_level_"))
        )
        """Columns that had no name of their own, such as a saved index."""
        self.in_memory = in_memory
        self.parses_text = self.source.parses_text
        """Whether a pass costs enough that its batches are worth keeping."""
        self.fraction_read = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop any pass that is under way, and free the copy of a pipe's data."""
        self._resources.close()

    def resolve(self, name: str) -> str:
        """The column's exact name, given one that may differ in letter case or stray spaces."""
        return self.names[position(name, self.names)]

    def field(self, name: str) -> Field:
        """The column, with the kind that its type or its first cells show."""
        name = self.resolve(name)
        for number in range(len(self._parts)):
            source = self._open(number)
            found = self._survey(number, source, self._position(number, source, name))
            if not found.empty:
                break
        return Field(name, found.kind, found.origin)

    def batches(self, fields: Sequence[Field]) -> Iterator[Batch]:
        """All rows, in order. A frame is one batch."""
        return (batch for batch, _ in self.read(fields))

    def read(self, fields: Sequence[Field], *, raw: bool = False) -> Iterator[tuple[Batch, Block]]:
        """Each batch with its block, which for `raw` holds all of `names` as they were written."""
        self.fraction_read = 0.0
        pairs = self._read_parts(fields, raw)
        if len(self._parts) > 1 or self.source.head.progress < 1:
            pairs = read_ahead(pairs)
            self._resources.callback(pairs.close)
        with closing(pairs):
            for batch, block in pairs:
                self.fraction_read = block.progress
                yield batch, block
        self.fraction_read = 1.0

    def _read_parts(self, fields: Sequence[Field], raw: bool) -> Generator[tuple[Batch, Block]]:
        total, done = sum(part.size for part in self._parts), 0
        for number, part in enumerate(self._parts):
            for batch, block in self._read_part(number, fields, raw):
                yield batch, replace(block, progress=(done + part.size * block.progress) / total)
            done += part.size

    def _read_part(
        self, number: int, fields: Sequence[Field], raw: bool
    ) -> Iterator[tuple[Batch, Block]]:
        source = self._open(number)
        places = {field: self._position(number, source, field.name) for field in fields}
        readers = {
            field: ColumnReader(field, self._survey(number, source, index), source, self._rules)
            for field, index in places.items()
        }
        kept = self._all_positions(number, source) if raw else []
        wanted = dict.fromkeys([*places.values(), *kept]) if raw else _marks(places, readers)
        for block in source.blocks(wanted or {0: None}):
            place = replace(block.place, file=self._parts[number].label)
            if len(place.numbers) or self.in_memory:
                shown = Block(
                    dict(enumerate(block.columns[i] for i in kept)), place, block.progress
                )
                columns = {}
                for field, index in places.items():
                    with _usable(field.name):
                        columns[field] = readers[field].read(block.columns[index], shown)
                yield Batch(columns, place), shown

    def _open(self, number: int) -> Source:
        return self._parts[number].open() if number else self.source

    def _position(self, number: int, source: Source, name: str) -> int:
        try:
            return position(name, source.names)
        except InputError as error:
            label = self._parts[number].label
            raise InputError(f"In {quoted(label, 200)}: {error}" if label else error) from None

    def _all_positions(self, number: int, source: Source) -> list[int]:
        if source.names == self.names:
            return list(range(len(self.names)))
        return [self._position(number, source, name) for name in self.names]

    def _survey(self, number: int, source: Source, index: int) -> Survey:
        known = {} if number else self._surveys
        if index not in known:
            with _usable(source.names[index]):
                known[index] = survey(source, index, self._rules)
        return known[index]


def _marks(places: dict[Field, int], readers: dict[Field, ColumnReader]) -> dict[int, str | None]:
    """What `Source.blocks` takes. A column asked for under two kinds has to stay text."""
    marks: dict[int, str | None] = {}
    for field, index in places.items():
        plain = index not in marks and _looks_plain(readers[field])
        marks[index] = readers[field].decimal if plain else None
    return marks


def _looks_plain(reader: ColumnReader) -> bool:
    """Whether the format's own parser is likely to manage the column, and would read it rightly."""
    if reader.field.kind != "number" or reader.field.origin or reader.survey.has_markers:
        return False
    return all(PLAIN.fullmatch(cell.replace(",", ".")) for cell in reader.survey.written)


@contextmanager
def _usable(name: str) -> Iterator[None]:
    try:
        yield
    except UnusableTypeError as error:
        raise InputError(
            f"{quoted(name)} holds {error}. A column must hold numbers, dates or text."
        ) from None
