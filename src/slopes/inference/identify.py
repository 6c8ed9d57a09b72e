"""Which coefficients the rows determine, where some columns can be computed from others.

A term that the others make up in full is left out, and the rest mean what they would without it.
Whatever overlap remains can be shared out in many ways, so the coefficients in it have no estimate.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design, Span
from slopes.formula.terms import Factor
from slopes.hessians.data import Data
from slopes.inference.null_space import NEGLIGIBLE, NullSpace, RowSpace
from slopes.inference.separated import Separated
from slopes.losses.squared import Squared
from slopes.moments.whiten import REDUNDANT
from slopes.rows.block import Block
from slopes.solvers.choose import solve
from slopes.solvers.specification import Solution, Specification

FEW_REPEATS = 32
"""In wide data each numeric column costs a descent to sort out, so no more than these are."""


@dataclass(frozen=True)
class Identification:
    """Columns count from 0. A column's partners are those that it can be computed from."""

    constant: tuple[int, ...] = ()
    repeats: dict[int, Indices] = field(default_factory=dict)
    """Numeric columns that are left out, with their numeric partners."""
    baselines: tuple[int, ...] = ()
    """In a term with a column for every combination of levels, the one left out as its baseline."""
    absorbed: dict[range, Indices] = field(default_factory=dict)
    """The columns of each term that is left out, where it or a partner is a category."""
    confounded: tuple[int, ...] = ()
    """The columns of an overlap that has a category in it, and that no one term accounts for."""
    intercept_confounded: bool = False
    sharing: tuple[int, ...] = ()
    """Numeric columns of wide data that overlap, and are too many to choose among."""
    row_space: RowSpace | None = None
    separated: Separated | None = None
    by_effects: tuple[int, ...] = ()
    """The columns that fixed effects make up in full."""

    def beside_effects(self, gone: Indices) -> Identification:
        """Those columns are all zeros in the rows that the effects leave."""
        constant = tuple(np.setdiff1d(self.constant, gone).astype(int).tolist())
        return replace(self, constant=constant, by_effects=tuple(gone.tolist()))

    @property
    def dropped(self) -> tuple[int, ...]:
        """The columns that are not reported."""
        return tuple(sorted({*self.constant, *self.repeats, *self.baselines}))

    @property
    def left_out(self) -> Indices:
        """The columns that the fit must do without."""
        absorbed = [j for columns in self.absorbed for j in columns]
        return np.array([*self.repeats, *self.baselines, *absorbed], dtype=np.intp)

    @property
    def unidentified(self) -> list[int]:
        """The estimates, counting the intercept as 0, that are reported as NaN."""
        columns = [
            *(j for columns in self.absorbed for j in columns),
            *self.confounded,
            *self.by_effects,
        ]
        intercept = [0] if self.intercept_confounded else []
        infinite = self.separated.estimates if self.separated else ()
        return sorted({*intercept, *(j + 1 for j in columns), *infinite})


def solve_identified(
    data: Data, spec: Specification, design: AnyDesign
) -> tuple[Data, Solution, Identification]:
    """The fit, with zeros in place of the columns that it has to leave out."""
    solution = solve(data, spec)
    if not spec.penalty.absent:
        squares = data.quadratic_form(spec.intercept).hessian.diagonal()
        constant = design.dense[squares[design.dense] == 0]
        return data, solution, Identification(tuple(constant.tolist()))
    null = NullSpace.of(data, spec, solution)
    if null is None:
        return data, solution, Identification()

    found = Identification(tuple(null.constant.tolist()), row_space=null.row_space())
    if solution.whitening and not null.touched[_delicate(design)].any():
        mixes = solution.whitening.redundant.items()
        partners = {j: np.setdiff1d(np.flatnonzero(mix), j) for j, mix in mixes}
        repeats = {j: own for j, own in partners.items() if len(own)}
        return data, solution, replace(found, repeats=repeats)

    partners_of = by_algebra if null.whole else partial(_by_descent, data, spec)
    found = with_terms_left_out(found, design, null, partners_of)
    if len(found.left_out):
        data = data.without(found.left_out)
        solution = solve(data, spec)
        null = NullSpace.of(data, spec, solution) or null
    return data, solution, with_overlap(found, design, null)


def _delicate(design: AnyDesign) -> list[int]:
    """The columns that cannot just be dropped: those of categories, and centred powers."""
    if not isinstance(design, Design):
        return []
    return [j for s in design.spans if s.levels or _is_centred(design, s) for j in s.columns]


def _is_centred(design: Design, span: Span) -> bool:
    return len(span.term) == 1 and span.term[0].source in design.centres


def with_terms_left_out(
    found: Identification,
    design: AnyDesign,
    null: NullSpace,
    partners_of: Callable[[NullSpace, Indices, Indices], Indices | None],
) -> Identification:
    """Leave out, from the last term to the first, each that the others make up in full."""
    if not isinstance(design, Design):
        design = design.as_formula
    varies = np.ones(design.width, dtype=np.bool_)
    varies[null.constant] = False
    numeric = set(design.dense.tolist())
    crowded = not null.whole and null.touched[design.dense].sum() > FEW_REPEATS

    baselines = [
        np.array(s.columns)[varies[s.columns]][-1:] for s in _spans_lacking_baselines(design)
    ]
    found = replace(found, baselines=tuple(int(j) for own in baselines for j in own))
    varies[found.left_out] = False
    for span in reversed(design.spans):
        columns = np.array(span.columns, dtype=np.intp)[varies[span.columns]]
        if not len(columns) or not null.touched[columns].all() or (crowded and not span.levels):
            continue
        others = [j for other in design.spans if _bound(design, span, other) for j in other.columns]
        if _is_centred(design, span) and varies[_higher_powers(design, span)].any():
            continue
        partners = partners_of(null, columns, np.union1d(found.left_out, others).astype(np.intp))
        if partners is None:
            continue
        varies[columns] = False
        null = null.without(columns) if null.whole else null
        if numeric.issuperset([span.start, *partners.tolist()]) and not span.levels:
            found = replace(found, repeats={span.start: partners} | found.repeats)
        else:
            found = replace(found, absorbed={span.columns: partners} | found.absorbed)
    return found


def _spans_lacking_baselines(design: Design) -> list[Span]:
    """Terms such as g:h, whose columns add up to the intercept or to an earlier term."""
    sums: set[frozenset[Factor]] = {frozenset(s.term) for s in design.spans if not s.levels}
    sums |= {frozenset()} if design.formula.holds_constant else set()
    lacking = []
    for span in design.spans:
        if span.levels and design.has_every_level(span):
            total = frozenset(factor for factor in span.term if factor.power)
            lacking += [span] if total in sums else []
            sums.add(total)
    return lacking


def _bound(design: Design, span: Span, other: Span) -> bool:
    """Whether one is part of the other's interaction with a category: they are read together."""
    own, theirs = set(span.term), set(other.term)
    return bool(span.levels or other.levels) and (own < theirs or theirs < own)


def _higher_powers(design: Design, span: Span) -> list[int]:
    """Once centred, each of these holds some of the term, which so cannot be left out."""
    (factor,) = span.term
    same = (s for s in design.spans if len(s.term) == 1 and s.term[0].source == factor.source)
    return [s.start for s in same if (s.term[0].power or 0) > (factor.power or 0)]


def by_algebra(null: NullSpace, columns: Indices, barred: Indices) -> Indices | None:
    """The columns that make up all of these, with no help from the barred; None if none do."""
    vectors = null.without(barred).vectors
    if np.linalg.matrix_rank(vectors[columns], NEGLIGIBLE) < len(columns):
        return None
    mix = np.linalg.lstsq(vectors[columns], _random_mix(len(columns)), rcond=NEGLIGIBLE)[0]
    return _partners(vectors @ mix, columns)


def _by_descent(
    data: Data, spec: Specification, null: NullSpace, columns: Indices, barred: Indices
) -> Indices | None:
    """The same without the whole null space: fit a random mix of the columns by the others."""
    mix = np.zeros(data.rows.width)
    mix[columns] = _random_mix(len(columns)) / null.units[columns]

    def as_target(block: Block) -> Block:
        return block.with_y(block.X.times(mix, null.centre * (mix != 0)))

    others = data.read(data.rows.map(as_target)).without(np.append(columns, barred))
    solution = solve(others, replace(spec, loss=Squared(), method="auto"))
    left = others.rows.reduce(solution.line.squares)
    vector = (mix - solution.line.slopes) * null.units
    if left > REDUNDANT**2 * data.moments.weight * (vector @ vector):
        return None
    return _partners(vector, columns)


def _random_mix(size: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, size)


def _partners(vector: Floats, columns: Indices) -> Indices:
    return np.setdiff1d(np.flatnonzero(np.abs(vector) > NEGLIGIBLE), columns)


def with_overlap(found: Identification, design: AnyDesign, null: NullSpace) -> Identification:
    """Account for the mixes that remain once the terms are left out."""
    touched, delicate = null.touched.copy(), _delicate(design)
    if not touched[delicate].any():
        return replace(found, sharing=tuple(np.flatnonzero(touched).tolist()))
    assert isinstance(design, Design)
    intercept = null.moves_intercept
    for reported, fitted in design.conversion.items():
        if touched[[j - 1 for j in fitted if j]].any():
            intercept |= reported == 0
            touched[reported - 1] |= reported > 0
    confounded = tuple(np.flatnonzero(touched).tolist())
    return replace(found, confounded=confounded, intercept_confounded=intercept)
