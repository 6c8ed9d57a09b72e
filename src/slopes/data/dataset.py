"""From formulas and a table, wherever it is, to rows that solvers can read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from slopes.columns import Account, Field
from slopes.compute.arrays import is_dask
from slopes.compute.policy import Reuse
from slopes.data.account import conventions_of, provenance_of
from slopes.data.devices import gpu, on_device
from slopes.data.early_moments import EarlyMoments
from slopes.data.encoding import KeyReaders, as_read, numbered, rows_of
from slopes.data.knots import knots_of
from slopes.data.provenance import Provenance
from slopes.data.row_spec import FILTERED, ColumnStats, RowSpec
from slopes.data.stream import first_pass
from slopes.data.targets import takes_labels, with_labels_read, with_target_settled
from slopes.data.times import possible_times
from slopes.errors import InputError, counted, quoted
from slopes.formula.coding import Coder, in_order
from slopes.formula.design import Design
from slopes.formula.expression import label
from slopes.formula.filters import parse_filter
from slopes.formula.levels import check_levels
from slopes.formula.parser import parse, read_alike
from slopes.formula.schema import as_number, on_one_clock
from slopes.formula.terms import Formula, mentioned
from slopes.formula.tokens import backticked
from slopes.hessians.kinds import ready_for_passes
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.rows.block import Rows, settled_if_small
from slopes.rows.keys import GROUP, NO_KEYS, Clusters, Keys, TimeColumn
from slopes.rows.source import Store
from slopes.tables import Table, expand, open_table

_COLUMNS_SEARCHED = 200
"""For a date to name in a warning."""
_FEW_NUMBERS = 2**16
"""So few are encoded once and for all."""
AS_CATEGORIES = "In place of | g, add C(g)."


def refuse_effects(dataset: Dataset, job: str) -> None:
    if any(formula.effects for formula in dataset.row_spec.formulas):
        raise InputError(f"{job} does not absorb fixed effects. {AS_CATEGORIES}")


def table_of(
    data: Any, options: Options, expect: Sequence[str] = (), *, predicting: bool = False
) -> Any:
    """A context that gives the table. One that is open already stays open."""
    if isinstance(data, Table):
        return nullcontext(data)
    return open_table(
        data,
        missing=options.missing,
        sheet=options.sheet,
        decimal=options.decimal,
        dates=options.dates,
        encoding=options.encoding,
        expect=expect,
        conventions=options.conventions,
        predicting=predicting,
    )


@dataclass(frozen=True)
class Dataset:
    """The usable rows of a table, and what is known of them after one pass."""

    store: Store
    stats: ColumnStats
    row_spec: RowSpec
    options: Options
    reuse: Reuse
    provenance: Provenance
    early: EarlyMoments = field(default_factory=lambda: EarlyMoments(None))

    @property
    def account(self) -> Account:
        return self.provenance.account

    def design(self, number: int = 0, raw_powers: bool = False) -> Design:
        formula, stats = self.row_spec.formulas[number], self.stats
        knots, orders = knots_of(formula, self.store, stats), self.row_spec.orders
        return Design.of(formula, stats.levels, stats.ranges, raw_powers, orders, knots)

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """The names of the groups, in the order that they are numbered."""
        assert self.row_spec.by is not None
        return in_order(self.stats.levels[self.row_spec.by])

    def keys(self) -> Keys:
        """The clusters and the time. The default errors look for a time among the inputs."""
        spec, stats = self.row_spec, self.stats
        clusters = tuple(Clusters(label(s), len(stats.levels[s])) for s in spec.clusters)
        if spec.time:
            return Keys(clusters, TimeColumn(spec.time.name))
        if clusters or self.options.errors != "robust":
            return Keys(clusters)
        return Keys(possible_times=possible_times(spec.inputs, self.store, stats.used))

    def rows(self, design: Design, keys: Keys = NO_KEYS, grouped: bool = False) -> Rows:
        """Their blocks carry these `keys`, and each row's group if they are `grouped`."""
        readers = self.key_readers(keys, grouped)
        rows = ready_for_passes(rows_of(self.store, design, self.reuse, readers), len(design.dense))
        few = self.stats.used * design.width <= _FEW_NUMBERS
        if (self.options.loss.family or few) and not (keys.effects or grouped):
            rows = settled_if_small(rows, self.stats.used)
        return on_device(rows, self.options.device)

    def key_readers(self, keys: Keys, grouped: bool = False) -> KeyReaders:
        sources = {GROUP: self.row_spec.by} if grouped and self.row_spec.by else {}
        sources |= {clusters.key: backticked(clusters.name) for clusters in keys.clusters}
        # An effect's levels may be millions, and need no order.
        coders = {e.name: Coder(self.stats.levels[e.name]) for e in keys.effects}
        for source in set(sources.values()) - set(coders):
            is_group = source == self.row_spec.by
            coders[source] = Coder(self.groups if is_group else in_order(self.stats.levels[source]))
        sources |= {effect.key: effect.name for effect in keys.effects}
        readers: dict[str, Any] = {k: partial(numbered, s, coders[s]) for k, s in sources.items()}
        return readers | {time.key: partial(as_read, backticked(time.name)) for time in keys.times}

    def gathered(self, design: Design) -> Moments | None:
        """The moments, if the first pass was able to gather them."""
        return self.early.for_design(design)


@contextmanager
def open_dataset(
    formulas: Sequence[str | Formula],
    data: Any,
    options: Options,
    *,
    by: str | None = None,
    one_pass: bool = False,
    for_pictures: bool = False,
    least: int = 2,
) -> Iterator[Dataset]:
    """Read a table for some formulas. `one_pass` says that its moments may be enough."""
    if options.device == "cuda":
        gpu()  # Fail before reading anything.
    expect = [name for formula in formulas for name in _names_in(formula)]
    with ExitStack() as resources:
        pieces = _pieces(data, options)
        first = _first_rows(data) if is_dask(data) else pieces[0] if pieces else data
        table = resources.enter_context(table_of(first, options, expect))
        row_spec = _row_spec(formulas, table, options, by, for_pictures)
        for_one_fit = not by and not for_pictures
        gathers_early = for_one_fit and _may_gather_early(row_spec.formulas, table, options)
        early = EarlyMoments(row_spec.formulas[0] if gathers_early else None, row_spec.orders)
        reuse = _reuse(table, options)
        store: Store
        if pieces:
            from slopes.data.partitioned import connect, spread

            client = connect(options.scheduler, resources)
            opening = partial(table_of, expect=expect)
            store, stats, findings = spread(pieces, opening, options, row_spec, client)
        else:
            read_again = not one_pass or (for_one_fit and not gathers_early)
            store, stats = first_pass(table, row_spec, reuse, resources, read_again, early)
            findings = table.findings
        if stats.used < least:
            raise InputError(_too_few(stats, row_spec, table, least))
        row_spec.check(stats)
        if family := options.loss.family:
            store, stats, row_spec = with_target_settled(family, store, stats, row_spec)
        for given, formula in zip(formulas, row_spec.formulas, strict=True):
            if isinstance(given, str):  # A model's later rows need not have every level.
                check_levels(formula, stats.levels)
        conventions = conventions_of(findings, stats, options.conventions)
        options = replace(options, conventions=conventions)
        provenance = provenance_of(findings, stats, row_spec)
        provenance = replace(provenance, date_column=partial(_date_column, table))
        yield Dataset(store, stats, row_spec, options, reuse, provenance, early)


def _date_column(table: Table) -> str | None:
    for name in table.names[:_COLUMNS_SEARCHED]:
        with suppress(InputError):  # A column that the fit does not use may be unreadable.
            if table.field(name).kind == "date":
                return name
    return None


def _may_gather_early(formulas: Sequence[Formula], table: Table, options: Options) -> bool:
    """Whether moments from the first pass would be those that the fit wants, and save it a read."""
    if len(formulas) > 1 or options.cross_validated or options.device or table.in_memory:
        return False
    if formulas[0].effects:
        return False
    # Powers are centred, and knots are placed, by what the first pass has yet to find.
    factors = (factor for term in formulas[0].terms for factor in term)
    return not any((factor.power or 0) > 1 or factor.spline for factor in factors)


def _reuse(table: Table, options: Options) -> Reuse:
    if options.only_job:
        return Reuse.COMMAND
    return Reuse.FRAME if table.in_memory else Reuse.FILE


def _names_in(formula: str | Formula) -> list[str]:
    """Those that the table's header can be expected to hold."""
    return [f.name for f in formula.fields] if isinstance(formula, Formula) else mentioned(formula)


def _first_rows(frame: Any) -> Any:
    """The top of a Dask frame, from which the kinds of its columns are told."""
    heads = (partition.compute() for partition in frame.partitions)
    return next((head for head in heads if len(head)), {name: [] for name in frame.columns})


def _pieces(data: Any, options: Options) -> list[Any]:
    """The partitions or files for Dask to read. None if the table is read here."""
    if is_dask(data):
        return data.to_delayed()
    if options.scheduler is None:
        return []
    if not isinstance(data, str | os.PathLike) or data == "-":
        raise InputError("A scheduler needs a path or a glob that its workers can read.")
    return [str(path.absolute()) for path in expand(data)]


def _row_spec(
    formulas: Sequence[str | Formula],
    table: Table,
    options: Options,
    by: str | None,
    pictures: bool,
) -> RowSpec:
    by = None if by is None else table.resolve(by)
    clusters = [table.resolve(name) for name in options.clusters]
    if len(set(clusters)) < len(clusters):
        raise InputError(f"cluster names {quoted(clusters[0])} twice. Name it once.")
    time = None if options.time is None else as_number(table.field(options.time))
    weights = None if options.weights is None else Field(table.resolve(options.weights), "number")
    reserved = [*filter(None, [by]), *clusters, *(f.name for f in (weights, time) if f)]
    every_level = options.penalty is not None and options.strength != 0
    parsed = [
        replace(parse(f, table, reserved), every_level=every_level) if isinstance(f, str) else f
        for f in formulas
    ]
    for formula in parsed:
        _check_effects(formula, options)
    if takes_labels(options.loss.family):
        parsed = [with_labels_read(formula, table) for formula in parsed]
    if time:
        time = on_one_clock([time, *(field for f in parsed for field in f.numbers)])[time]
    row_spec = RowSpec(
        read_alike(parsed),
        None if options.where is None else parse_filter(options.where, table),
        weights,
        None if by is None else backticked(by),
        tuple(map(backticked, clusters)),
        time,
        pictures,
    )
    orders = {source: table.declared_order(f.name) for source, f in row_spec.categories.items()}
    return replace(row_spec, orders={source: order for source, order in orders.items() if order})


def _check_effects(formula: Formula, options: Options) -> None:
    if formula.effects and (obstacle := options.against_effects):
        raise InputError(f"Fixed effects cannot be absorbed {obstacle}. {AS_CATEGORIES}")


def _too_few(stats: ColumnStats, row_spec: RowSpec, table: Table, least: int) -> str:
    left = "No rows are" if not stats.used else "Only 1 row is"
    reasons = ", ".join(
        f"{counted(count, 'row')} {reason}" for reason, count in stats.dropped.items()
    )
    if not reasons:
        return (
            f"The table has {counted(stats.used, 'row')} of data, and at least {least} are needed."
        )
    hint = ""
    if row_spec.where and FILTERED in stats.dropped:
        hint = row_spec.where.hint(next(table.batches(row_spec.where.fields)))
    return f"{left} left to fit: {reasons}.{hint}"
