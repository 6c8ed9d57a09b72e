"""Each input's average effect on the prediction, over some rows or within groups of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from slopes.checks import check_range
from slopes.columns import Batch
from slopes.compute.arrays import runs_of
from slopes.data.matrices import ArrayDesign
from slopes.errors import InputError, listed, quoted
from slopes.formula.design import in_order
from slopes.formula.expression import Name, Node, is_condition, label, tree, written
from slopes.formula.quantities import category_field, labels_of
from slopes.formula.tokens import backticked
from slopes.options import Options
from slopes.questions.contrasts import (
    NO_VARIANCE,
    TOO_WIDE,
    covariance_of,
    estimable,
    estimated,
    has_whole_covariance,
    without_estimate,
)
from slopes.questions.derivatives import derivative
from slopes.questions.link import InverseLink
from slopes.questions.moves import EffectKind, EffectSums, Levels, Move, Slope, Steps, Tally
from slopes.questions.reading import Predicted, Reading, predicted
from slopes.questions.terms import table_design
from slopes.questions.variables import Scenario, Setting, Variables, compared_in
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.notes import Notes
from slopes.rows.source import Held, grain_for, merge

MAX_GROUPS = 10_000
_MOST_SUMS = 2**27
"""Of all the groups' gradients together, which then take 1 GB."""
_LEAST_SLICE = 4096
"""Each variable costs some calls in each slice, so slices stay long however wide they are."""


@dataclass(frozen=True)
class Effect:
    """In the units of a prediction. A figure that cannot be given is NaN."""

    term: str
    input: str
    kind: EffectKind
    """A slope per unit; a switch from 0 to 1; a level against the baseline; a condition's jump."""
    level: str | None
    baseline: str | None
    threshold: bool
    """Whether a jump is measured where its variable meets the value that it is compared with."""
    group: str | None
    effect: float
    stderr: float
    p: float
    lower: float
    upper: float
    lack: str = ""
    """Why the effect or its standard error is NaN, unless the whole fit has none."""


def effects_on(
    model: FitResult, batch: Batch | None, by: str | None = None, level: float = 0.95
) -> list[Effect]:
    """Over rows already read, or within each level of the category whose source is `by`.

    A model that was fitted to arrays needs no rows.
    """
    if batch is None:
        plan = _Plan(model)
        size = len(model.estimates)
        changes = eye_array(size - 1, size, k=1, format="csr")
        sums = EffectSums(1, changes, np.zeros(0), np.zeros(0), frozenset(plan.variables.numeric))
        return list(plan.effects(sums, plan.shown([sums]), None, level))
    averaging, rows = _Averaging(model, by), predicted(model, batch, Notes())
    return averaging.effects(averaging.sums(rows, Notes()), level) if len(rows) else []


def average_effects(
    result: FitResult | GroupResults,
    data: Any,
    options: Options,
    by: str | None = None,
    where: str | None = None,
    level: float = 0.95,
) -> list[Effect]:
    """Over a table's rows, in one pass. Each of several groups' fits has its own group's rows."""
    check_range("level", level, 0, 1)
    if not isinstance(by, str | None):
        raise InputError("by must be the name of one column, as text.")
    if isinstance(result, GroupResults):
        if by is not None:
            raise InputError(f"This model's effects are by its own groups, {quoted(result.by)}.")
        by = result.by
    first = result.first if isinstance(result, GroupResults) else result
    if first.uncertainty is not None:
        covariance_of(first)  # Only a fit that never had errors gives effects without them.
    categories = {label(source): source for source in table_design(first).levels}
    source = None if by is None else categories.get(by, backticked(by))
    averaging = _Averaging(result, source)
    reading = Reading(result, options, where, [category_field(source)] if source else [])
    return averaging.effects(reading.total(data, averaging.sums), level)


def effects_of_arrays(
    model: FitResult, X: Any, by: object, where: object, level: float
) -> list[Effect]:
    """They are the slopes, whatever the rows."""
    assert isinstance(model.design, ArrayDesign)
    check_range("level", level, 0, 1)
    if by is not None or where is not None:
        raise InputError(
            "A model that was fitted to arrays has the same effects in every row, so it takes "
            "neither by nor where."
        )
    if model.uncertainty is not None:
        covariance_of(model)
    model.design.aligned(X)
    return effects_on(model, None, level=level)


def lacks(effects: list[Effect]) -> list[str]:
    """A sentence for each reason why some figures are missing."""
    terms: dict[str, dict[str, None]] = defaultdict(dict)
    for effect in (effect for effect in effects if effect.lack):
        terms[effect.lack][effect.term] = None
    return [lack.format(listed(list(own))) for lack, own in terms.items()]


@dataclass(frozen=True)
class _GroupSums:
    """The sums of each group of rows. With no groups, they are under None."""

    sums: dict[str | None, EffectSums]

    def __add__(self, other: _GroupSums) -> _GroupSums:
        both = {name: merge(self.sums.get(name), own) for name, own in other.sums.items()}
        _check_groups(len(self.sums | both), next(iter(both.values())).gradients.size)
        return _GroupSums(self.sums | both)


def _check_groups(count: int, sums_in_each: int) -> None:
    if count > (limit := min(MAX_GROUPS, _MOST_SUMS // max(sums_in_each, 1))):
        raise InputError(
            f"The column in by has more than {limit:,} different values, which is the limit for "
            "this model. Give one that names a few groups."
        )


@dataclass(frozen=True)
class _Averaging:
    result: FitResult | GroupResults
    by: str | None
    """The source of a category, as it would be written in a formula."""
    _plans: dict[str | None, _Plan] = field(default_factory=dict)

    def plan(self, group: str | None) -> _Plan:
        own = group if isinstance(self.result, GroupResults) else None
        if own not in self._plans:
            result = self.result
            self._plans[own] = _Plan(result[own] if isinstance(result, GroupResults) else result)
        return self._plans[own]

    def sums(self, rows: Predicted, notes: Notes) -> _GroupSums | None:
        if self.by is None:
            return _GroupSums({None: self.plan(None).sums(rows)})
        labels = labels_of(self.by, rows.batch.columns)
        trouble = f"Left out where {quoted(label(self.by))} has no value"
        notes.add(trouble, labels.codes < 0, rows.batch.place)
        runs = [run for run in runs_of(labels.codes.astype(np.intp)) if labels.codes[run[0]] >= 0]
        sums: dict[str | None, EffectSums] = {}
        for run in runs:
            name = labels.levels[labels.codes[run[0]]]
            sums[name] = self.plan(name).sums(rows[run])
            _check_groups(len(runs), sums[name].gradients.size)
        return _GroupSums(sums) if sums else None

    def effects(self, total: _GroupSums | None, level: float) -> list[Effect]:
        sums = total.sums if total else {}
        names: list[str | None] = list(sums)
        if self.by is not None:
            declared = self.plan(names[0]).design.levels.get(self.by, ()) if names else ()
            names = list(in_order([name for name in names if name is not None], declared))
        every, effects = list(sums.values()), list[Effect]()
        shown = None if isinstance(self.result, GroupResults) else self.plan(None).shown(every)
        for name in names:
            plan = self.plan(name)
            own = plan.shown([sums[name]]) if shown is None else shown
            effects += plan.effects(sums[name], own, name, level)
        return effects


@dataclass(frozen=True)
class _Plan:
    """The moves that give one model's effects."""

    model: FitResult

    @cached_property
    def design(self) -> Any:
        return table_design(self.model)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.design)

    @cached_property
    def link(self) -> InverseLink:
        return InverseLink(self.design, self.model.predictor.smear)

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
            settings = variables.across(variable)
            yield Steps(variable, variables.spans[settings[0].variable], settings, "jump")
            return
        if variable in variables.categories:
            alone = len(spans) == 1 and len(spans[0].term) == 1
            at_once = self.link.straight or (alone and self.link.growth)
            kind = Levels if at_once and variable not in variables.numeric else Steps
            yield kind(variable, spans, variables.at_levels(variable), "level")
            if variables.numbers_of_levels(variable):
                return
        sources = {f.source for span in spans for f in span.term if f.power}
        moved = [source for source in sources if variable in variables.in_quantity[source]]
        if moved:
            yield Slope(variable, spans, {s: derivative(tree(s), variable) for s in moved})
            if self._may_be_binary(variable):
                ends = [Setting(variable, end, compared=end) for end in (0.0, 1.0)]
                yield Steps(variable, spans, ends, "switch")

    def _may_be_binary(self, variable: Node) -> bool:
        """The range that the fit saw is known only for a column that is in a term as it is."""
        if not isinstance(variable, Name) or isinstance(self.model.design, ArrayDesign):
            return False
        return bool(self.design.ranges.get(written(variable), (0, 1)) == (0, 1))

    def sums(self, rows: Predicted) -> EffectSums:
        grain = max(grain_for(len(self.design.spans)), _LEAST_SLICE)
        return Held([rows]).reduce(self._sums_of_slice, grain, threaded=True)

    def _sums_of_slice(self, rows: Predicted) -> EffectSums:
        gathered = not self.link.straight and has_whole_covariance(self.model)
        gradients = np.zeros((self.size, len(self.model.estimates) if gathered else 0))
        with np.errstate(all="ignore"):
            scenario, line = (
                Scenario.of(self.variables, rows.batch.columns),
                self.model.predictor.line,
            )
            tally = Tally(scenario, len(rows), line, self.link, np.zeros(self.size), gradients)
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

    def effects(
        self, sums: EffectSums, shown: dict[int, Move], group: str | None, level: float
    ) -> Iterator[Effect]:
        model, changes = self.model, sums.changes / sums.count
        if self.link.straight:
            gradients = changes * self.link.straight
            values = gradients @ np.append(0, model.predictor.line.slopes)
        else:
            values, gradients = sums.totals / sums.count, csr_array(sums.gradients / sums.count)
        identified = self._identified(changes)
        given = np.flatnonzero(identified & np.isfinite(values))
        figures = np.full((5, self.size), np.nan)
        figures[0, given] = values[given]
        if gradients.shape[1]:
            own = estimated(model, values[given], gradients[given])
            figures[1:, given] = own.stderr, own.p, *own.bounds(level)

        no_error = NO_VARIANCE if has_whole_covariance(model) else TOO_WIDE
        for first, move in shown.items():
            for k, names in enumerate(self._names(move), first):
                lack = ""
                if not identified[k]:
                    lack = "No effect of {}: the rows of the fit do not identify it."
                elif np.isnan(figures[0, k]):
                    lack = "No effect of {}: in some rows it is infinite or undefined."
                elif np.isnan(figures[1, k]) and model.uncertainty is not None:
                    lack = f"No standard error for the effect of {{}}: {no_error}."
                effect, stderr, p, lower, upper = figures[:, k].tolist()
                yield Effect(*names, group, effect, stderr, p, lower, upper, lack)

    def _identified(self, changes: Any) -> Any:
        """An effect that involves a coefficient with no estimate must not depend on its value."""
        model = self.model
        if model.options.penalty and model.strength:
            return np.ones(self.size, dtype=np.bool_)
        identified = (abs(changes) @ without_estimate(model) == 0) | estimable(model, changes)
        if model.predictor.row_space is None and not model.redundant:
            # This is a group that lacks a baseline. Only the steps between levels need that.
            for first, move in self.moves.items():
                identified[first] |= move.kind != "level"
        return identified

    def _names(self, move: Move) -> Iterator[tuple[str, str, EffectKind, Any, Any, bool]]:
        name = written(move.variable, str)
        if move.kind == "level":
            baseline, *levels = self.design.levels[self.variables.categories[move.variable]]
            yield from ((f"{name}[{own}]", name, "level", own, baseline, False) for own in levels)
        elif isinstance(move, Steps) and move.kind == "jump":
            at_value = move.settings[0].compared is not None
            yield f"I({name})", f"I({name})", "jump", None, None, at_value
        else:
            yield name, name, move.kind, None, None, False
