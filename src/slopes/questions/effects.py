"""Each input's average effect on the prediction, over some rows or within groups of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from slopes.checks import check_range
from slopes.columns import Batch
from slopes.compute.arrays import Floats, runs_of
from slopes.data.matrices import ArrayDesign, rows_from
from slopes.errors import InputError, counted, listed, quoted
from slopes.formula.coding import in_order
from slopes.formula.expression import columns_in, is_condition, label, tree, written
from slopes.formula.quantities import category_field, labels_of
from slopes.formula.tokens import backticked
from slopes.options import Options
from slopes.questions.contrasts import (
    ABSORBED,
    NO_VARIANCE,
    Contrasts,
    covariance_of,
    estimable,
    estimated,
    has_whole_covariance,
    without_estimate,
)
from slopes.questions.moves import EffectKind, Move, Steps
from slopes.questions.plan import EffectPlan
from slopes.questions.reading import Predicted, Reading, predicted
from slopes.questions.tally import EffectSums
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.notes import Notes
from slopes.results.prediction_tables import table_design
from slopes.rows.block import Block, Rows
from slopes.rows.source import merge

MAX_GROUPS = 10_000
_MOST_LEFT_OUT = 0.05
"""An average over all but this share of the rows still stands for them. A rare level with a slope
of its own would otherwise cost that input its whole effect."""
_MOST_SUMS = 2**27
"""Of all the groups' gradients together, which then take 1 GB."""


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
    """Whether a jump is that of a variable which crosses a value, as in x > 12."""
    group: str | None
    effect: float
    stderr: float
    p: float
    lower: float
    upper: float
    lack: str = ""
    """What the figures lack, and why, as a sentence with {} for the term. See `lacks`."""


def effects_on(
    model: FitResult, given: Batch | Rows, by: str | None = None, level: float = 0.95
) -> list[Effect]:
    """Over rows already read, or within each level of the category whose source is `by`.

    A model that was fitted to arrays takes its own kind of rows.
    """
    if not isinstance(given, Batch):
        plan = EffectPlan(model)
        return list(_effects(plan, _sums_of_columns(model, given), plan.moves, None, level))
    averaging, rows = _Averaging(model, by), predicted(model, given, Notes())
    return averaging.effects(averaging.sums(rows, Notes()), level) if len(rows) else []


def _sums_of_columns(model: FitResult, rows: Rows) -> EffectSums:
    """Each column's effect is its slope times the mean of g′. Without a link it needs no rows."""
    line, family, width = model.predictor.line, model.predictor.family, model.design.width
    changes, nothing = eye_array(width, width + 1, k=1, format="csr"), np.zeros(width)
    if family is None:
        return EffectSums(1, nothing, changes, nothing, np.zeros(0))

    def sums(block: Block) -> tuple[int, float, Floats]:
        fitted = line.predict(block.X)
        bend = family.mean_bend(fitted)
        bent = np.append(block.total(bend), block.X.transposed_times(bend, line.anchor))
        return len(block), block.total(family.mean_slope(fitted)), bent

    count, slope, bent = rows.reduce(sums)
    if not np.isfinite(slope):
        raise InputError("X contains NaN or infinity.")
    gradients = np.zeros((width, 0))
    if has_whole_covariance(model):
        gradients = np.outer(line.slopes, bent) + slope * changes.toarray()
    return EffectSums(count, nothing, changes, slope * line.slopes, gradients)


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
    """Without a link they are the slopes, whatever the rows."""
    assert isinstance(model.design, ArrayDesign)
    check_range("level", level, 0, 1)
    if by is not None or where is not None:
        raise InputError(
            "A model that was fitted to arrays takes neither by nor where. Choose the rows of X "
            "by indexing it."
        )
    if model.uncertainty is not None:
        covariance_of(model)
    X = model.design.aligned(X)
    if not X.shape[0]:
        raise InputError("X has no rows.")
    rows = rows_from(X, np.broadcast_to(0.0, X.shape[0]), None, model.design.origins)
    return effects_on(model, rows, level=level)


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
    _plans: dict[str | None, EffectPlan] = field(default_factory=dict)

    def plan(self, group: str | None) -> EffectPlan:
        own = group if isinstance(self.result, GroupResults) else None
        if own not in self._plans:
            result = self.result
            self._plans[own] = EffectPlan(
                result[own] if isinstance(result, GroupResults) else result
            )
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
            effects += _effects(plan, sums[name], own, name, level)
        return effects


def _effects(
    plan: EffectPlan, sums: EffectSums, shown: dict[int, Move], group: str | None, level: float
) -> Iterator[Effect]:
    identified = _identified(plan, sums.changes) & (sums.left_out <= _MOST_LEFT_OUT * sums.count)
    figures = _figures(plan, sums, identified, level)
    no_error = NO_VARIANCE if has_whole_covariance(plan.model) else ABSORBED
    for first, move in shown.items():
        for k, named in enumerate(_named(plan, move), first):
            effect, stderr, p, lower, upper = figures[k].tolist()
            lack = ""
            if not identified[k]:
                lack = "No estimate for {}: the rows of the fit do not identify its effect."
            elif isnan(effect):
                lack = "No estimate for {}: in some rows its effect is infinite or undefined."
            elif isnan(stderr) and plan.model.uncertainty is not None:
                lack = f"No standard error for the effect of {{}}: {no_error}."
            elif sums.left_out[k]:
                rows = counted(int(sums.left_out[k]), "row")
                lack = f"The effect of {{}} leaves out {rows}, where the fit does not identify it."
            yield named(group, effect, stderr, p, lower, upper, lack)


def _figures(
    plan: EffectPlan, sums: EffectSums, identified: NDArray[np.bool_], level: float
) -> Floats:
    """A row for each effect: its value, standard error, p-value and two bounds."""
    shares = 1 / np.maximum(sums.count - sums.left_out, 1)
    if plan.link.straight:
        gradients = csr_array(sums.changes * (shares[:, None] * plan.link.straight))
        values = gradients @ np.append(0, plan.model.predictor.line.slopes)
        values += sums.totals * shares
    else:
        values, gradients = sums.totals * shares, csr_array(sums.gradients * shares[:, None])
    given = np.flatnonzero(identified & np.isfinite(values))
    figures = np.full((plan.size, 5), np.nan)
    figures[given, 0] = values[given]
    if gradients.shape[1]:
        own = estimated(plan.model, values[given], gradients[given])
        figures[given, 1:] = np.column_stack([own.stderr, own.p, *own.bounds(level)])
    return figures


def _identified(plan: EffectPlan, changes: Contrasts) -> NDArray[np.bool_]:
    """An effect that involves a coefficient with no estimate must not depend on its value."""
    model = plan.model
    if model.options.penalty and model.strength:
        return np.ones(plan.size, dtype=np.bool_)
    identified = (abs(changes) @ without_estimate(model) == 0) | estimable(model, changes)
    absorbed = plan.design.formula.effects
    for first, move in plan.moves.items() if absorbed else ():
        identified[first : first + move.size] &= _has_own_term(plan, move)
    if model.predictor.row_space is None and not (model.redundant or model.separated or absorbed):
        # This is a group that lacks a baseline. Only the steps between levels need that.
        for first, move in plan.moves.items():
            identified[first] |= move.kind != "level"
    return identified


def _has_own_term(plan: EffectPlan, move: Move) -> bool:
    """Otherwise fixed effects may hold the rest of its effect, as they do that of "treated"."""
    if move.variable in map(tree, plan.design.formula.effect_categories):
        return False
    own = set(columns_in(move.variable))
    return any(plan.design.made_from(span.start) == own for span in move.spans if span.size)


def _named(plan: EffectPlan, move: Move) -> Iterator[Callable[..., Effect]]:
    """Each of the move's effects, lacking only its group and its figures."""
    variable, name = move.variable, written(move.variable, str)
    if move.kind == "level":
        baseline, *levels = plan.design.levels[plan.variables.categories[variable]]
        for level in levels:
            yield partial(Effect, f"{name}[{level}]", name, "level", level, baseline, False)
    elif isinstance(move, Steps) and is_condition(variable):
        crosses = move.settings[0].compared is not None and variable.function[0] in "<>"
        yield partial(Effect, f"I({name})", f"I({name})", "jump", None, None, crosses)
    else:
        yield partial(Effect, name, name, move.kind, None, None, False)
