"""One pass over the rows that a question is asked about: a frame, a file, or a Dask frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from slopes import progress
from slopes.columns import Batch, Field, Numbering, Selection, renumber
from slopes.compute.arrays import Floats, is_dask
from slopes.data.dataset import table_of
from slopes.data.partitioned import current_client
from slopes.data.row_spec import check_weights
from slopes.errors import InputError, quoted
from slopes.formula.filters import Filter, parse_filter
from slopes.formula.terms import mentioned
from slopes.options import Options
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.notes import Notes
from slopes.results.prediction_tables import fields_read, forecast_batch
from slopes.rows.source import merge, merge_all
from slopes.tables import Table

R = TypeVar("R")


@dataclass(frozen=True)
class Predicted:
    """Rows of a table that have a prediction."""

    batch: Batch
    prediction: Floats
    weights: Floats | None
    positions: Numbering
    """Where each stands among all the rows of its table, or of its partition."""

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Selection) -> Predicted:
        weights = None if self.weights is None else self.weights[rows]
        positions = renumber(self.positions, rows)
        return Predicted(_rows_of(self.batch, rows), self.prediction[rows], weights, positions)


def predicted(
    result: FitResult | GroupResults, batch: Batch, notes: Notes, positions: Numbering | None = None
) -> Predicted:
    """Those of the batch's rows that have a prediction. The others go into the notes."""
    prediction = forecast_batch(result, batch, None, notes).prediction
    rows = Predicted(batch, prediction, None, range(len(batch)) if positions is None else positions)
    known = np.isfinite(prediction)
    return rows if known.all() else rows[np.flatnonzero(known)]


@dataclass(frozen=True)
class Answer(Generic[R]):
    """What some work made of one table, or of one partition."""

    value: R | None
    """None if no row was left."""
    rows: int
    """How many there were, used or not."""
    notes: Notes


@dataclass(frozen=True)
class Reading:
    """Which rows a question is about, and what it needs of them beside the model's inputs."""

    result: FitResult | GroupResults
    options: Options
    """How to read the table."""
    where: str | None
    """None is the fit's own filter, if the table has its columns. An empty one passes every row."""
    fields: Sequence[Field] = ()
    needs_weights: bool = False
    """Whether a weighted fit's column must be there. If it is, a row of weight 0 is left out."""

    def answers(self, data: Any, work: Callable[[Predicted, Notes], R]) -> list[Answer[R]]:
        """One for each partition, from the merged results of `work`. It warns of rows left out."""
        if not isinstance(self.where, str | None):
            raise InputError("where must be a filter, as text.")
        if is_dask(data):
            import dask

            answer = dask.delayed(partial(self._answer, work))
            answers = dask.compute(*map(answer, data.to_delayed()), scheduler=current_client())
        else:
            answers = [self._answer(work, data)]
        notes = Notes()
        for each in (answer.notes for answer in answers):
            notes.counts += each.counts
            notes.skipped += each.skipped
            notes.firsts = each.firsts | notes.firsts
        if all(answer.value is None for answer in answers):
            raise InputError(self._no_rows(notes, any(answer.rows for answer in answers)))
        notes.warn()
        return list(answers)

    def total(self, data: Any, work: Callable[[Predicted, Notes], R | None]) -> R:
        return merge_all(answer.value for answer in self.answers(data, work))

    def _answer(self, work: Callable[[Predicted, Notes], R], data: Any) -> Answer[R]:
        fields = [*fields_read(self.result), *self.fields]
        notes, value, count = Notes(), None, 0
        with table_of(data, self.options, [f.name for f in fields], predicting=True) as table:
            where, weights = self._filter(table), self._weights(table)
            fields += [*(where.fields if where else ()), *filter(None, [weights])]
            for batch in table.batches(list(dict.fromkeys(fields))):
                progress.report("Reading", table.fraction_read)
                rows = self._chosen(batch, range(count, count + len(batch)), where, weights, notes)
                count += len(batch)
                if len(rows):
                    value = merge(value, work(rows, notes))
            notes.skipped += table.findings.passed_over
        return Answer(value, count, notes)

    def _chosen(
        self,
        batch: Batch,
        positions: Numbering,
        where: Filter | None,
        weights: Field | None,
        notes: Notes,
    ) -> Predicted:
        kept = np.ones(len(batch), dtype=np.bool_)
        if where:
            kept &= where.truth(batch.columns) == 1
        if weights:
            kept &= batch.columns[weights] != 0
        if not kept.all():
            chosen = np.flatnonzero(kept)
            batch, positions = _rows_of(batch, chosen), renumber(positions, chosen)
        rows = predicted(self.result, batch, notes, positions)
        own: Any = rows.batch.columns[weights] if weights else None
        return replace(rows, weights=own)

    def _filter(self, table: Table) -> Filter | None:
        text = self.where
        if text is None and (own := self.options.where):
            text = own if all(map(table.has, mentioned(own))) else None
        return parse_filter(text, table) if text else None

    def _weights(self, table: Table) -> Field | None:
        name = self.options.weights
        if name is None or not (self.needs_weights or table.has(name)):
            return None
        return Field(table.resolve(name), "number")

    def _no_rows(self, notes: Notes, any_rows: bool) -> str:
        reasons = notes.messages()
        if not any_rows:
            return "The table has no rows."
        if self.where:
            reasons.append(f"Only rows that pass {quoted(self.where)} are used.")
        elif self.where is None and self.options.where:
            reasons.append(
                f"Only rows that pass the fit's filter, {quoted(self.options.where)}, are used. "
                'Give where="" to use all.'
            )
        return " ".join(["No rows are left.", *(reasons or ["Every weight is zero."])])


def with_target(rows: Predicted, y: Floats, name: str, notes: Notes) -> tuple[Predicted, Floats]:
    """The rows that have a value of `y`, and those values. Their weights are checked."""
    known = np.isfinite(y)
    notes.add(f"Left out where {quoted(name)} is missing or undefined", ~known, rows.batch.place)
    if not known.all():
        rows, y = rows[np.flatnonzero(known)], y[known]
    if rows.weights is not None:
        check_weights(rows.weights, rows.batch.place)
    return rows, y


def _rows_of(batch: Batch, rows: Selection) -> Batch:
    return Batch({field: cells[rows] for field, cells in batch.columns.items()}, batch.place[rows])
