"""One table over one or more files, or a frame."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from slopes.columns import Batch, Convention, Field
from slopes.errors import InputError, quoted
from slopes.tables.ambiguity import Ambiguity, shown_by
from slopes.tables.cells import UnusableTypeError, cells_of, declared_order
from slopes.tables.column_type import ColumnType, infer_type, without_unit
from slopes.tables.findings import Findings, Notation
from slopes.tables.numerals import PLAIN
from slopes.tables.options import ReadOptions
from slopes.tables.raw import RawBatch, RawTable
from slopes.tables.reader import ColumnReader
from slopes.tables.threads import read_ahead


@dataclass(frozen=True)
class Shard:
    """One of a table's files, or its frame, which is opened when its turn comes."""

    open: Callable[[], RawTable]
    label: str = ""
    size: int = 1
    """Its share of the table, by which progress is measured."""


class Table:
    """Named columns that can be read, any number of times, as batches. Close it when done."""

    def __init__(
        self,
        shards: Sequence[Shard],
        options: ReadOptions,
        *,
        in_memory: bool,
        resources: ExitStack,
    ) -> None:
        self._shards, self._options, self._resources = shards, options, resources
        self._types: dict[str, ColumnType] = {}
        self._shown: dict[tuple[int, str, Ambiguity, bool], str | None] = {}
        self.first = shards[0].open()
        """The first shard, which sets the names and the dialect of any output."""
        self.names = self.first.names
        self.unnamed = self.first.unnamed.union(
            name for name in self.names if name.startswith(("Unnamed: ", "__index_level_"))
        )
        """Columns that had no name of their own, such as a saved index."""
        self.in_memory = in_memory
        self.parses_text = self.first.parses_text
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
        return self.names[self.first.index.position(name)]

    def has(self, name: str) -> bool:
        """Whether `resolve` finds a column by this name."""
        try:
            self.resolve(name)
        except InputError:
            return False
        return True

    def field(self, name: str) -> Field:
        """The column, with the kind that its type or its first cells show."""
        name = self.resolve(name)
        found = self._type_of(name)
        return Field(name, found.kind, found.origin)

    def declared_order(self, name: str) -> tuple[str, ...]:
        """A column's categories in the order that its type gives them; none if it gives none."""
        with _usable(name):
            cells = declared_order(self.first.typed_head(self.first.index.position(name)))
        if cells is None:
            return ()
        reader = self._reader(0, self.first, Field(name, "text"), Notation())
        labels = reader.label_reader.labels(cells)
        return tuple(dict.fromkeys(labels.levels[code] for code in labels.codes if code >= 0))

    def batches(self, fields: Sequence[Field]) -> Iterator[Batch]:
        """All rows, in order. A frame is one batch."""
        return (batch for batch, _ in self.read(fields))

    def read(
        self, fields: Sequence[Field], *, raw: bool = False
    ) -> Iterator[tuple[Batch, RawBatch]]:
        """Each batch with its raw one, which for `raw` holds all of `names` as written."""
        self.fraction_read, self.findings = 0.0, Findings()
        pairs = self._read_shards(fields, raw)
        if len(self._shards) > 1 or self.first.head.progress < 1:
            pairs = read_ahead(pairs)
            self._resources.callback(pairs.close)
        with closing(pairs):
            for batch, raw_batch in pairs:
                self.fraction_read = raw_batch.progress
                yield batch, raw_batch
        self.fraction_read = 1.0

    def _read_shards(self, fields: Sequence[Field], raw: bool) -> Generator[tuple[Batch, RawBatch]]:
        total, done = sum(shard.size for shard in self._shards), 0
        for number, shard in enumerate(self._shards):
            for batch, raw_batch in self._read_shard(number, fields, raw):
                progress = (done + shard.size * raw_batch.progress) / total
                yield batch, replace(raw_batch, progress=progress)
            done += shard.size

    def _read_shard(
        self, number: int, fields: Sequence[Field], raw: bool
    ) -> Iterator[tuple[Batch, RawBatch]]:
        raw_table = self._open(number)
        places = {field: self._position(number, raw_table, field.name) for field in fields}
        findings = self.findings
        readers = {
            f: self._reader(number, raw_table, f, findings.notations[f.name]) for f in fields
        }
        kept = self._all_positions(number, raw_table) if raw else []
        wanted = dict.fromkeys([*places.values(), *kept]) if raw else _marks(places, readers)
        for field, index in places.items():
            if field.kind != "text" and raw_table.stated_units and raw_table.stated_units[index]:
                readers[field].state_unit(raw_table.stated_units[index], self._shards[number].label)
        for raw_batch in raw_table.raw_batches(wanted or {0: None}):
            place = replace(raw_batch.place, file=self._shards[number].label)
            findings.skipped.update(raw_batch.skipped)
            findings.notes |= dict.fromkeys(raw_batch.notes)
            if len(place.numbers) or self.in_memory:
                written = (raw_table.as_written(raw_batch.columns[index]) for index in kept)
                shown = RawBatch(dict(enumerate(written)), place, raw_batch.progress)
                columns = {}
                for field, index in places.items():
                    with _usable(field.name):
                        columns[field] = readers[field].read(raw_batch.columns[index], shown)
                yield Batch(columns, place), shown

    def _open(self, number: int) -> RawTable:
        return self._shards[number].open() if number else self.first

    def _position(self, number: int, raw_table: RawTable, name: str) -> int:
        try:
            return raw_table.index.position(name)
        except InputError as error:
            label = self._shards[number].label
            raise InputError(f"In {quoted(label, 200)}: {error}" if label else error) from None

    def _all_positions(self, number: int, raw_table: RawTable) -> list[int]:
        if raw_table.names == self.names:
            return list(range(len(self.names)))
        return [self._position(number, raw_table, name) for name in self.names]

    def _reader(
        self, number: int, raw_table: RawTable, field: Field, notation: Notation
    ) -> ColumnReader:
        found = self._type_in(number, raw_table, field.name) if number else None
        if found is None or found.empty:
            found = self._type_of(field.name)
        disambiguate = partial(self._disambiguate, number, field.name)
        return ColumnReader(field, found, raw_table, self._options, disambiguate, notation)

    def _type_in(self, number: int, raw_table: RawTable, name: str) -> ColumnType:
        with _usable(name):
            return infer_type(raw_table, self._position(number, raw_table, name), self._options)

    def _type_of(self, name: str) -> ColumnType:
        """That of the first shard in which the column holds anything."""
        if name not in self._types:
            for number in range(len(self._shards)):
                found = self._type_in(number, self._open(number), name)
                if not found.empty:
                    break
            self._types[name] = found
        return self._types[name]

    def _disambiguate(
        self, number: int, name: str, ambiguity: Ambiguity, *, thorough: bool
    ) -> str | None:
        """The reading shown by the shard's later rows, else the other shards, else the model."""
        if thorough and (own := self._shown_by(number, name, ambiguity, thorough)):
            return own
        key = -1, name, ambiguity, thorough
        if key not in self._shown:
            numbers = range(len(self._shards))
            readings = {self._shown_by(other, name, ambiguity, thorough) for other in numbers}
            carried = getattr(self._options.conventions.get(name, Convention()), ambiguity)
            readings = (readings - {None}) or {carried}
            self._shown[key] = readings.pop() if len(readings) == 1 else None
        return self._shown[key]

    def _shown_by(self, number: int, name: str, ambiguity: Ambiguity, thorough: bool) -> str | None:
        """The reading that one shard's cells show, in its head or if `thorough` anywhere."""
        key = number, name, ambiguity, thorough
        if key not in self._shown:
            raw_table = self._open(number)
            found = self._type_in(number, raw_table, name)
            index = self._position(number, raw_table, name)
            shown = "," if ambiguity == "decimal" and raw_table.decimal == "," else None
            for raw_batch in raw_table.raw_batches({index: None}) if thorough else [raw_table.head]:
                text = cells_of(raw_batch.columns[index]).text
                cells = [without_unit(c.strip(), found.unit) for c in (text.levels if text else ())]
                if shown := shown_by(cells, ambiguity, found.has_year_first) or shown:
                    break
            self._shown[key] = shown
        return self._shown[key]


def _marks(places: dict[Field, int], readers: dict[Field, ColumnReader]) -> dict[int, str | None]:
    """What `RawTable.raw_batches` takes. A column asked for under two kinds has to stay text."""
    marks: dict[int, str | None] = {}
    for field, index in places.items():
        plain = index not in marks and _looks_plain(readers[field])
        marks[index] = readers[field].decimal if plain else None
    return marks


def _looks_plain(reader: ColumnReader) -> bool:
    """Whether the format's own parser is likely to manage the column, and would read it rightly."""
    field, found = reader.field, reader.column_type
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
