"""Which effects a model has: the way in which each of its variables is moved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopes.data.matrices import ArrayDesign
from slopes.formula.design import Design
from slopes.formula.expression import Name, Node, is_condition, tree, written
from slopes.questions.contrasts import has_whole_covariance
from slopes.questions.derivatives import derivative
from slopes.questions.link import InverseLink, inverse_link
from slopes.questions.moves import Levels, Move, Slope, Steps
from slopes.questions.reading import Predicted
from slopes.questions.tally import EffectSums, Tally
from slopes.questions.variables import Scenario, Setting, Variables, compared_in
from slopes.results.fit import FitResult
from slopes.results.prediction_tables import table_design
from slopes.rows.source import Held, grain_for

_FEW_LEVELS = 100
"""It takes little time to go through the rows once for each of so many."""
_LEAST_SLICE = 4096
"""Each variable costs some calls in each slice, so slices stay long however wide they are."""


@dataclass(frozen=True)
class EffectPlan:
    """A number that may be 0/1 gets both a slope and a switch, as only the last row settles it."""

    model: FitResult

    @cached_property
    def design(self) -> Design:
        return table_design(self.model)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.design)

    @cached_property
    def link(self) -> InverseLink:
        return inverse_link(self.design, self.model.predictor)

    @cached_property
    def moves(self) -> dict[int, Move]:
        """Each under the number of its first effect."""
        moves, number = {}, 0
        for variable in self.variables.spans:
            for move in self._moves_of(variable):
                moves[number], number = move, number + move.size
        return {number: move for number, move in moves.items() if move.size}

    @cached_property
    def size(self) -> int:
        return sum(move.size for move in self.moves.values())

    def _moves_of(self, variable: Node) -> Iterator[Move]:
        variables, spans = self.variables, self.variables.spans[variable]
        if is_condition(variable):
            sides = variables.across(variable)
            yield Steps(variable, variables.spans[sides[0].variable], sides, "jump")
            return
        if variable in variables.categories:
            settings = variables.at_levels(variable)
            kind = Levels if self._all_at_once(variable, len(settings)) else Steps
            yield kind(variable, spans, settings, "level")
            if variables.numbers_of_levels(variable):
                return
        sources = {f.source for span in spans for f in span.term if f.power}
        moved = [source for source in sources if variable in variables.in_quantity[source]]
        if moved:
            offset = self.design.formula.offset
            of_offset = derivative(tree(offset), variable) if offset else 0.0
            yield Slope(
                variable, spans, {s: derivative(tree(s), variable) for s in moved}, of_offset
            )
            if self._may_be_binary(variable):
                ends = [Setting(variable, end, compared=end) for end in (0.0, 1.0)]
                yield Steps(variable, spans, ends, "switch")

    def _all_at_once(self, category: Node, levels: int) -> bool:
        """Whether `Levels` serves. It is far quicker than `Steps`, but can leave out no row."""
        spans = self.variables.spans[category]
        if category in self.variables.numeric:
            return False
        if len(spans) == 1 and len(spans[0].term) == 1:
            return bool(self.link.straight or self.link.growth)
        in_doubt = self.model.predictor.row_space is not None and levels <= _FEW_LEVELS
        return bool(self.link.straight) and not in_doubt

    def _may_be_binary(self, variable: Node) -> bool:
        """The range that the fit saw is known only for a column that is in a term as it is."""
        if not isinstance(variable, Name) or isinstance(self.model.design, ArrayDesign):
            return False
        return self.design.ranges.get(written(variable), (0, 1)) == (0, 1)

    def sums(self, rows: Predicted) -> EffectSums:
        grain = max(grain_for(len(self.design.spans)), _LEAST_SLICE)
        return Held([rows]).reduce(self._sums_of_slice, grain, threaded=True)

    def _sums_of_slice(self, rows: Predicted) -> EffectSums:
        gathered = not self.link.straight and has_whole_covariance(self.model)
        gradients = np.zeros((self.size, len(self.model.estimates) if gathered else 0))
        left_out, totals = np.zeros((2, self.size))
        with np.errstate(all="ignore"):
            scenario = Scenario.of(self.variables, rows.batch.columns)
            tally = Tally(scenario, len(rows), self.model, self.link, left_out, totals, gradients)
            for first, move in self.moves.items():
                move.add_to(tally, first)
            return tally.sums()

    def shown(self, sums: list[EffectSums]) -> dict[int, Move]:
        """The moves to report, once it is known which variables are 0/1."""
        not_binary = frozenset[Node]().union(*(own.not_binary for own in sums))
        steps = (move for move in self.moves.values() if move.kind in ("switch", "level"))
        stepped = {move.variable for move in steps} - not_binary
        binary = {m.variable for m in self.moves.values() if m.kind == "switch"} & stepped

        def is_shown(first: int, move: Move) -> bool:
            if move.kind == "jump":  # A hinge has none, and a category's steps take theirs in.
                jumps = any(own.changes[[first]].count_nonzero() for own in sums)
                return jumps and not stepped.issuperset(compared_in(move.variable))
            return move.kind == "level" or (move.kind == "switch") == (move.variable in binary)

        return {first: move for first, move in self.moves.items() if is_shown(first, move)}
