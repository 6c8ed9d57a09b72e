"""Gathering moments while a file is first read, so that it may need no second pass."""

from __future__ import annotations

from dataclasses import dataclass, field

from slopes.compute.policy import Reuse
from slopes.data.encoding import rows_of
from slopes.data.recoding import recoded
from slopes.data.row_spec import ColumnStats, Prepared
from slopes.formula.design import Design
from slopes.formula.terms import Formula
from slopes.hessians.kinds import worth_gathering_early
from slopes.moments.gather import gather
from slopes.moments.moments import Moments
from slopes.rows.source import Held, merge

_NARROW = 12
"""Reading so few columns takes longer than their moments, so it keeps the other threads."""


@dataclass
class EarlyMoments:
    """Moments gathered during the first pass, in the columns of the categories seen so far.

    It gives up, and leaves them to a pass of their own, if the columns grow too many to recode.
    """

    formula: Formula | None
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    design: Design | None = None
    moments: Moments | None = None

    def __call__(self, part: Prepared, stats: ColumnStats) -> None:
        if self.formula is None or not len(part) or stats.undefined:
            return
        design = self.design
        if design is None or any(
            len(stats.levels[s]) > len(old) for s, old in design.levels.items()
        ):
            design = Design.of(self.formula, stats.levels, stats.ranges, orders=self.orders)
            if not worth_gathering_early(design.width, may_be_recoded=bool(design.levels)):
                self.formula = self.moments = None
                return
            if self.design and self.moments:
                self.moments = recoded(self.moments, self.design, design)
            self.design = design
        rows = rows_of(Held([part]), design, Reuse.FILE)
        if design.width <= _NARROW:
            rows = rows.cut(len(part))
        self.moments = merge(self.moments, gather(rows))

    def for_design(self, design: Design) -> Moments | None:
        """The moments, if they are those of this design's columns."""
        own = self.design
        same = own is not None and (own.levels, own.centres) == (design.levels, design.centres)
        same = same and self.formula is not None and self.formula.target == design.formula.target
        return self.moments if same else None
