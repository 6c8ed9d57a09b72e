"""Files and frames as batches of typed columns.

A `Source` knows one format and yields blocks of raw cells. A `ColumnReader` turns raw cells into
numbers, dates or labels, by the same rules for every format. A `Table` joins the two.
"""

from slopes.tables.doubts import UnsettledError
from slopes.tables.findings import Findings
from slopes.tables.numerals import MARKERS, signs_in
from slopes.tables.opening import open_table
from slopes.tables.predictions import write_predictions
from slopes.tables.storage import expand
from slopes.tables.survey import CLOCK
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
