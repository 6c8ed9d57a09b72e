"""Files and frames as batches of typed columns.

A `RawTable` knows one format and yields each `RawBatch` of cells as it finds them. A `ColumnReader`
turns raw cells into numbers, dates or labels, by the same rules for every format. A `Table` joins
the two.
"""

from slopes.tables.ambiguity import UnsettledError
from slopes.tables.column_type import CLOCK
from slopes.tables.findings import Findings
from slopes.tables.numerals import MARKERS, signs_in
from slopes.tables.opening import open_table
from slopes.tables.predictions import write_predictions
from slopes.tables.storage import expand
from slopes.tables.table import Table

__all__ = [
    "CLOCK",
    "MARKERS",
    "Findings",
    "Table",
    "UnsettledError",
    "expand",
    "open_table",
    "signs_in",
    "write_predictions",
]
