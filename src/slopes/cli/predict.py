"""Writing a table's rows back with their predictions, a batch at a time."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from slopes import progress
from slopes.cli.streams import standard_output, tell
from slopes.columns import Batch
from slopes.compute.arrays import Floats
from slopes.data.dataset import table_of
from slopes.options import Options
from slopes.output import replacing
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.notes import Notes
from slopes.results.prediction import check_level
from slopes.results.prediction_tables import fields_read, forecast_batch, weight_field
from slopes.tables import write_predictions


def predict_file(
    result: FitResult | GroupResults,
    file: str,
    level: float | None,
    options: Options,
    output: Path | None,
) -> None:
    """Write to `output`, or else to standard output, and then tell of the rows that need it."""
    check_level(result, level)
    fields, notes = fields_read(result), Notes()

    def predicted(batch: Batch) -> dict[str, Floats]:
        progress.report("Predicting", table.fraction_read)
        return forecast_batch(result, batch, level, notes).columns

    rows_on_screen = not output and standard_output().isatty()
    with (
        nullcontext() if rows_on_screen else progress.bar(),
        table_of(file, options, [field.name for field in fields], predicting=True) as table,
        _opened(output) as out,
    ):
        write_predictions(table, [*fields, *weight_field(result, level, table)], predicted, out)
        out.flush()
    notes.skipped += table.findings.passed_over
    for message in notes.messages():
        tell(message)


def _opened(output: Path | None) -> AbstractContextManager[BinaryIO]:
    return replacing(output, is_table=True) if output else nullcontext(standard_output().buffer)
