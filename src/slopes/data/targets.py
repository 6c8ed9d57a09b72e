"""A family's target: two labels become 0 and 1, and a value outside its range is refused."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from slopes.columns import Batch, Field, Labels, Place
from slopes.compute.arrays import Array, namespace, on_host
from slopes.data.row_spec import ColumnStats, Prepared, RowSpec
from slopes.errors import InputError, listed, quoted
from slopes.formula.coding import in_order
from slopes.formula.expression import Call, Name, label, tree, written
from slopes.formula.schema import Schema
from slopes.formula.terms import Formula
from slopes.formula.tokens import backticked
from slopes.losses.protocol import Family
from slopes.rows.source import Held, Source, Store

R = TypeVar("R")
Event: TypeAlias = str | float
"""A label of a target that has two."""
TwoLabels: TypeAlias = tuple[Event, Event | None]
"""The one that counts as 1; and the other, if any row has it."""

_UNDECIDED = ""
"""No cell holds this. It stands in for the event until the labels have been seen."""


def takes_labels(family: Family | None) -> bool:
    return family is not None and family.limits == (0, 1)


def event_among(labels: Collection[str], name: str, declared: Sequence[str] = ()) -> TwoLabels:
    """The later of two, whatever their letter case: so "yes" and not "no", and "true"."""
    ordered = in_order(labels, declared)
    if len({own.casefold() for own in labels}) < len(labels):
        raise InputError(
            f"{quoted(name)} has labels that differ only in letter case, among {listed(ordered)}. "
            "Write each in one way."
        )
    if len(labels) > 2:
        raise InputError(
            f"{quoted(name)} has {len(labels):,} labels ({listed(ordered)}), and logistic loss "
            f"takes two. For one against the rest, write I({backticked(name)} == {ordered[-1]!r}) "
            "as the target."
        )
    if not set(labels) <= set(declared):
        ordered = tuple(sorted(labels, key=str.casefold))
    return ordered[-1], ordered[0] if len(ordered) > 1 else None


def with_labels_read(formula: Formula, schema: Schema) -> Formula:
    """If its target is a column of text, the formula reads that as labels."""
    target = tree(formula.target)
    if isinstance(target, Name) and schema.field(target.column).kind == "text":
        return _with_event(formula, target.column, (_UNDECIDED, None))
    return formula


def event_of(formula: Formula) -> tuple[str, Event] | None:
    """The column and the label, of a target that tests one for the other."""
    match tree(formula.target):
        case Call("I", (Call("==", (Name(column), str() | float() as event)),)):
            return column, event
    return None


def _with_event(formula: Formula, column: str, labels: TwoLabels) -> Formula:
    event, formula = labels[0], replace(formula, non_event=labels[1])
    target = written(Call("I", (Call("==", (Name(column), event)),)))
    if isinstance(event, float):
        return replace(formula, target=target)
    numbers = tuple(field for field in formula.numbers if field.name != column)
    texts = tuple(dict.fromkeys([*formula.texts, Field(column, "text")]))
    return replace(formula, target=target, numbers=numbers, texts=texts)


def with_target_settled(
    family: Family, store: Store, stats: ColumnStats, row_spec: RowSpec
) -> tuple[Store, ColumnStats, RowSpec]:
    """The same three, after the first pass, with each formula's target in the family's range."""
    for target in dict.fromkeys(formula.target for formula in row_spec.formulas):
        formula = next(own for own in row_spec.formulas if own.target == target)
        if (found := _event_in(formula, family, store, stats, row_spec)) is None:
            continue
        column, (event, _) = found
        settled = _with_event(formula, *found).target
        formulas = (_with_event(f, *found) if f.target == target else f for f in row_spec.formulas)
        row_spec = replace(row_spec, formulas=tuple(formulas))
        store = _mapped(store, partial(_with_events, settled, backticked(column), event))
        stats = replace(stats, ranges=stats.ranges | {settled: (0.0, 1.0)})
    return store, stats, row_spec


def _event_in(
    formula: Formula, family: Family, store: Store, stats: ColumnStats, row_spec: RowSpec
) -> tuple[str, TwoLabels] | None:
    """None if the target can stay as it is."""
    target, tested = formula.target, event_of(formula)
    if tested and tested[1] == _UNDECIDED:
        source = backticked(tested[0])
        declared = row_spec.orders.get(source, ())
        return tested[0], event_among(stats.levels[source], tested[0], declared)
    ends = np.array(stats.ranges[target])
    if family.allows(ends).all():
        return None
    parts: Source[Prepared] = Source(store, 0, 2**18)
    values = parts.map(lambda part: _Targets(part.numbers[target], part.place))
    node = tree(target)
    event = numeric_event(family, values, label(target), labels=isinstance(node, Name))
    return (node.column, event) if isinstance(node, Name) and event is not None else None


@dataclass(frozen=True)
class _Targets:
    y: Array
    place: Place

    def __len__(self) -> int:
        return len(self.place.numbers)


def numeric_event(
    family: Family, targets: Source[Any], name: str, labels: bool = True
) -> TwoLabels | None:
    """Refuse a value outside the family's range, unless there are just two: they are labels.

    Then the greater is the event. Each part of `targets` has a `y` and a `place`.
    """
    faults = targets.reduce(partial(_first_outside, family))
    if not faults:
        return None
    if labels and takes_labels(family):
        values = set(targets.reduce(lambda part: np.unique(on_host(part.y))[:3].tolist()))
        if len(values) == 2 and np.isfinite(list(values)).all():
            return float(max(values)), float(min(values))
    raise _refusal(family, name, *faults[0])


def check_targets(family: Family, y: Array, place: Place, name: str) -> None:
    for fault in _first_outside(family, _Targets(y, place)) or ():
        raise _refusal(family, name, *fault)


def check_labels(labels: TwoLabels, values: Array, place: Place, name: str) -> None:
    """Refuse a label that the model's own rows did not have."""
    if len(others := np.flatnonzero((values != labels[0]) & (values != labels[1]))):
        [found] = values[others[:1]].tolist()
        raise InputError(
            f"{quoted(name)} is {written(found)} on {place.describe(others[0])}, and the model's "
            f"labels are {' and '.join(written(own) for own in labels if own is not None)}."
        )


def check_labels_in(batch: Batch, formula: Formula) -> None:
    """The same, for rows of a table that all have a target."""
    if formula.non_event is not None and (tested := event_of(formula)):
        (name, event), kind = tested, "text" if isinstance(tested[1], str) else "number"
        cells = next(v for f, v in batch.columns.items() if (f.name, f.kind) == (name, kind))
        if isinstance(cells, Labels):
            cells = np.array(cells.levels, dtype=object).take(cells.codes)
        check_labels((event, formula.non_event), cells, batch.place, name)


def _refusal(family: Family, name: str, value: float, place: str) -> InputError:
    return InputError(
        f"{quoted(name)} is {value:.15g} on {place}, and {family.wording.loss} takes "
        f"{family.wording.targets}. Correct such rows or leave them out, or use another loss."
    )


def _first_outside(family: Family, part: Any) -> list[tuple[float, str]] | None:
    xp = namespace(part.y)
    if xp.all(family.allows(xp.stack([xp.min(part.y), xp.max(part.y)]))):
        return None
    y = on_host(part.y)
    row = int(np.argmin(family.allows(y)))
    return [(float(y[row]), part.place.describe(row))]


def _with_events(target: str, source: str, event: Event, part: Prepared) -> Prepared:
    if isinstance(event, str):
        labels: Labels = part.labels[source]
        events = np.array([level == event for level in labels.levels]).take(labels.codes)
    else:
        events = part.numbers[source] == event
    return replace(part, numbers=part.numbers | {target: events.astype(np.float64)})


def _mapped(store: Store, step: Callable[[Prepared], Prepared]) -> Store:
    if isinstance(store, Held):
        return Held([step(part) for part in store.parts])  # type: ignore[arg-type]
    return _Mapped(store, step)


@dataclass(frozen=True)
class _Mapped:
    """A store whose rows each take a step as they are read."""

    store: Store
    step: Callable[[Prepared], Prepared]

    def reduce(self, function: Callable[[Any], R], grain: int, threaded: bool) -> R:
        step = self.step  # Dask would send the whole store along with a method of it.
        return self.store.reduce(lambda part: function(step(part)), grain, threaded)

    def sample(self, size: int) -> Store:
        return _mapped(self.store.sample(size), self.step)
