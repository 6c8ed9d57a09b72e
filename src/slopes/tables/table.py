"""One table over one or more sources."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from slopes.columns import Batch, Convention, Field
from slopes.errors import InputError, quoted
from slopes.tables.cells import UnusableTypeError, cells_of, declared_order
from slopes.tables.doubts import Doubt, shown_by
from slopes.tables.findings import Findings, Habits
from slopes.tables.numerals import PLAIN
from slopes.tables.reader import ColumnReader
from slopes.tables.source import Block, Rules, Source
from slopes.tables.survey import ColumnType, survey, without_unit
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
        self._surveys: dict[str, ColumnType] = {}
        self._shown: dict[tuple[int, str, Doubt, bool], str | None] = {}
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
        self.findings = Findings()
        """Those of the latest pass, which are complete when it ends."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop any pass that is under way, and free the copy of a pipe's data."""
        self._resources.close()

    def resolve(self, name: str) -> str:
        """The column's exact name, given one that may differ in letter case or stray spaces."""
        return self.names[self.source.index.position(name)]

    def field(self, name: str) -> Field:
        """The column, with the kind that its type or its first cells show."""
        name = self.resolve(name)
        found = self._first_survey(name)
        return Field(name, found.kind, found.origin)

    def declared_order(self, name: str) -> tuple[str, ...]:
        """A column's categories in the order that its type gives them; none if it gives none."""
        with _usable(name):
            cells = declared_order(self.source.typed_head(self.source.index.position(name)))
        if cells is None:
            return ()
        labels = self._reader(0, self.source, Field(name, "text"), Habits()).speller.labels(cells)
        return tuple(dict.fromkeys(labels.levels[code] for code in labels.codes if code >= 0))

    def batches(self, fields: Sequence[Field]) -> Iterator[Batch]:
        """All rows, in order. A frame is one batch."""
        return (batch for batch, _ in self.read(fields))

    def read(self, fields: Sequence[Field], *, raw: bool = False) -> Iterator[tuple[Batch, Block]]:
        """Each batch with its block, which for `raw` holds all of `names` as they were written."""
        self.fraction_read, self.findings = 0.0, Findings()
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
        findings = self.findings
        readers = {f: self._reader(number, source, f, findings.habits[f.name]) for f in fields}
        kept = self._all_positions(number, source) if raw else []
        wanted = dict.fromkeys([*places.values(), *kept]) if raw else _marks(places, readers)
        for field, index in places.items():
            if field.kind != "text" and source.stated_units and source.stated_units[index]:
                readers[field].state_unit(source.stated_units[index], self._parts[number].label)
        for block in source.blocks(wanted or {0: None}):
            place = replace(block.place, file=self._parts[number].label)
            findings.skipped.update(block.skipped)
            findings.notes |= dict.fromkeys(block.notes)
            if len(place.numbers) or self.in_memory:
                written = (source.as_written(block.columns[index]) for index in kept)
                shown = Block(dict(enumerate(written)), place, block.progress)
                columns = {}
                for field, index in places.items():
                    with _usable(field.name):
                        columns[field] = readers[field].read(block.columns[index], shown)
                yield Batch(columns, place), shown

    def _open(self, number: int) -> Source:
        return self._parts[number].open() if number else self.source

    def _position(self, number: int, source: Source, name: str) -> int:
        try:
            return source.index.position(name)
        except InputError as error:
            label = self._parts[number].label
            raise InputError(f"In {quoted(label, 200)}: {error}" if label else error) from None

    def _all_positions(self, number: int, source: Source) -> list[int]:
        if source.names == self.names:
            return list(range(len(self.names)))
        return [self._position(number, source, name) for name in self.names]

    def _reader(self, number: int, source: Source, field: Field, habits: Habits) -> ColumnReader:
        found = self._survey(number, source, field.name) if number else None
        if found is None or found.empty:
            found = self._first_survey(field.name)
        precedent = partial(self._precedent, number, field.name)
        return ColumnReader(field, found, source, self._rules, precedent, habits)

    def _survey(self, number: int, source: Source, name: str) -> ColumnType:
        with _usable(name):
            return survey(source, self._position(number, source, name), self._rules)

    def _first_survey(self, name: str) -> ColumnType:
        """That of the first part in which the column holds anything."""
        if name not in self._surveys:
            for number in range(len(self._parts)):
                found = self._survey(number, self._open(number), name)
                if not found.empty:
                    break
            self._surveys[name] = found
        return self._surveys[name]

    def _precedent(self, number: int, name: str, doubt: Doubt, *, thorough: bool) -> str | None:
        """What settles a doubt: the part's later rows, else the other parts, else the model."""
        if thorough and (own := self._shown_by(number, name, doubt, thorough)):
            return own
        key = -1, name, doubt, thorough
        if key not in self._shown:
            numbers = range(len(self._parts))
            readings = {self._shown_by(other, name, doubt, thorough) for other in numbers} - {None}
            carried = getattr(self._rules.conventions.get(name, Convention()), doubt)
            readings = readings or {carried}
            self._shown[key] = readings.pop() if len(readings) == 1 else None
        return self._shown[key]

    def _shown_by(self, number: int, name: str, doubt: Doubt, thorough: bool) -> str | None:
        """The reading that one part's cells show, in its head or if `thorough` anywhere."""
        key = number, name, doubt, thorough
        if key not in self._shown:
            source = self._open(number)
            found, index = self._survey(number, source, name), self._position(number, source, name)
            shown = "," if doubt == "decimal" and source.decimal == "," else None
            for block in source.blocks({index: None}) if thorough else [source.head]:
                text = cells_of(block.columns[index]).text
                cells = [without_unit(c.strip(), found.unit) for c in (text.levels if text else ())]
                if shown := shown_by(cells, doubt, found.has_year_first) or shown:
                    break
            self._shown[key] = shown
        return self._shown[key]


def _marks(places: dict[Field, int], readers: dict[Field, ColumnReader]) -> dict[int, str | None]:
    """What `Source.blocks` takes. A column asked for under two kinds has to stay text."""
    marks: dict[int, str | None] = {}
    for field, index in places.items():
        plain = index not in marks and _looks_plain(readers[field])
        marks[index] = readers[field].decimal if plain else None
    return marks


def _looks_plain(reader: ColumnReader) -> bool:
    """Whether the format's own parser is likely to manage the column, and would read it rightly."""
    field, found = reader.field, reader.survey
    if field.kind != "number" or field.origin or found.has_markers or found.unit:
        return False
    return all(PLAIN.fullmatch(cell.replace(",", ".")) for cell in found.written)


@contextmanager
def _usable(name: str) -> Iterator[None]:
    try:
        yield
    except UnusableTypeError as error:
        raise InputError(
            f"{quoted(name)} holds {error}. A column must hold numbers, dates or text."
        ) from None
