"""A table of a report. It is drawn as text here, and as HTML by templates/parts.html."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from slopes.report.text import shortened


@dataclass(frozen=True)
class FoldedRows:
    """Rows that a page keeps behind their caption until the reader opens it, or prints."""

    rows: range
    caption: str


@dataclass(frozen=True)
class ReportTable:
    head: list[str]
    rows: list[list[str]]
    prose: tuple[int, ...] = (0,)
    """The columns that hold words, and are aligned to the left. The rest hold numbers."""
    title: str = ""
    note: str = ""
    """What a reader needs in order to read it. A page shows this, and the title, beside it."""
    folds: tuple[FoldedRows, ...] = ()
    """In order, and apart."""

    @classmethod
    def of(
        cls,
        records: Sequence[Mapping[str, str]],
        prose: tuple[int, ...] = (0,),
        title: str = "",
        note: str = "",
    ) -> ReportTable:
        """From one or more rows, each of which has its cells under the same headings."""
        return cls(list(records[0]), [list(row.values()) for row in records], prose, title, note)

    def blocks(self, limit: int | None = None) -> Iterator[tuple[str, list[list[str]]]]:
        """The first rows in runs, each with the caption that it is folded behind, if any."""
        rows, done = self.rows[:limit], 0
        for fold in self.folds:
            yield "", rows[done : fold.rows.start]
            yield fold.caption, rows[fold.rows.start : fold.rows.stop]
            done = fold.rows.stop
        yield "", rows[done:]

    def lines(self) -> list[str]:
        """The head and the rows, aligned."""
        rows = [self.head, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [
            "  ".join(
                cell.ljust(width) if k in self.prose else cell.rjust(width)
                for k, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        ]

    def narrowed(self, limit: int, columns: Container[int]) -> ReportTable:
        """With a user's text in these columns made printable, and cut to `limit` characters."""
        head, *rows = (
            [shortened(cell, limit) if k in columns else cell for k, cell in enumerate(row)]
            for row in (self.head, *self.rows)
        )
        return replace(self, head=head, rows=rows)

    def without(self, heading: str) -> ReportTable:
        """Less one column."""
        k = self.head.index(heading)
        prose = tuple(j - (j > k) for j in self.prose if j != k)
        head, *rows = ([*row[:k], *row[k + 1 :]] for row in (self.head, *self.rows))
        return replace(self, head=head, rows=rows, prose=prose)
