"""Wald's tests: of restrictions that the caller writes, and of each term of the formula."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import isnan, nan

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slopes.checks import check_range
from slopes.compute.arrays import Floats
from slopes.data.matrices import estimate_name
from slopes.errors import InputError, listed, quoted
from slopes.inference.null_space import NEGLIGIBLE, NullSpace
from slopes.moments.whiten import whiten
from slopes.questions.contrasts import (
    ABSORBED,
    NO_VARIANCE,
    Contrasts,
    Estimates,
    covariance_of,
    covered,
    directions_of,
    estimable,
    freedoms_of,
    without_estimate,
)
from slopes.questions.restrictions import CONSTANT, Restriction, Sum, added, parse_restrictions
from slopes.questions.terms import formula_terms
from slopes.results.fit import FitResult
from slopes.results.prediction_tables import table_design

_UNIDENTIFIED = "the rows do not identify it"
_SEPARATED = "some of its coefficients are infinite (see the fit's warnings)"


@dataclass(frozen=True)
class WaldTest:
    """The test of one or more restrictions together."""

    f: float
    p: float
    freedom: int
    """How many independent restrictions there are."""
    estimate: float | None = None
    """Of a single restriction's left side less its right, as are `stderr` and `interval`."""
    stderr: float | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class TermTest:
    """The test that a term adds nothing. Where there is none, `f` and `p` are NaN."""

    term: str
    freedom: int
    f: float
    p: float


def wald_test(model: FitResult, text: str, level: float = 0.95) -> WaldTest:
    check_range("level", level, 0, 1)
    covariance_of(model)
    fit, restrictions = _ExactFit(model), parse_restrictions(text, model)
    fit.check(restrictions)
    hypothesis = fit.hypothesis(restrictions)
    f, p = hypothesis.f_and_p(model)
    if isnan(p):
        raise InputError(f"There is no test of {quoted(text)}: {NO_VARIANCE}.")
    if len(hypothesis.gaps) > 1:
        return WaldTest(f, p, len(hypothesis.gaps))
    one = hypothesis.estimates(model)
    lower, upper = one.bounds(level)
    return WaldTest(f, p, 1, one.value.item(), one.stderr.item(), (lower.item(), upper.item()))


def anova_of(model: FitResult) -> tuple[list[TermTest], list[str]]:
    """Each term, given all those that do not contain it (type II); and why some have no test."""
    known = set(covariance_of(model).terms.tolist())
    fit, terms = _ExactFit(model), formula_terms(table_design(model))
    interactions = [term for term in terms if len(term.parts) > 1]
    tests, untested = [], defaultdict(list)
    for term in terms:
        above = [k for other in interactions if term.parts < other.parts for k in other.places]
        freedom, f, p, why = int(fit.fitted[term.places].sum()), nan, nan, ABSORBED
        if model.separated and np.isnan(model.estimates[term.places + above]).any():
            why = _SEPARATED
        elif known.issuperset(k for k in (*term.places, *above) if fit.fitted[k]):
            hypothesis = fit.all_zero(term.places + above).beyond(fit.all_zero(above))
            freedom, (f, p) = len(hypothesis.gaps), hypothesis.f_and_p(model)
            why = NO_VARIANCE if freedom else _UNIDENTIFIED
        if isnan(p):
            untested[why].append(term.name)
        tests.append(TermTest(term.name, freedom, f, p))
    return tests, [f"No test of {listed(names)}: {why}." for why, names in untested.items()]


@dataclass(frozen=True)
class _Hypothesis:
    """Independent restrictions, a row for each."""

    directions: Floats
    gaps: Floats
    """How far the fit is from each."""

    def mixed(self, multiples: Floats) -> _Hypothesis:
        return _Hypothesis(*(multiples @ part for part in vars(self).values()))

    def beyond(self, inner: _Hypothesis) -> _Hypothesis:
        """What this claims beyond one that it implies: the part at right angles to that one."""
        if not len(inner.gaps) or not len(self.gaps):
            return self
        basis, triangle = np.linalg.qr(self.directions.T)
        rest = np.linalg.qr((inner.directions @ basis).T, mode="complete")[0][:, len(inner.gaps) :]
        return self.mixed(np.linalg.solve(triangle, rest).T)

    def estimates(self, model: FitResult) -> Estimates:
        return Estimates.along(self.directions, self.gaps, covariance_of(model), freedoms_of(model))

    def f_and_p(self, model: FitResult) -> tuple[float, float]:
        """NaN where there is no such test."""
        if len(self.gaps) == 1:
            one = self.estimates(model)
            if not one.stderr.item() > 0:
                return nan, nan
            t = one.value.item() / one.stderr.item()
            return t * t, one.p.item()
        if not len(self.gaps):
            return nan, nan
        basis, triangle = np.linalg.qr(self.directions.T)
        basis[0] *= self.directions[:, 0].any()  # Without the level it is only rounding.
        gaps = np.linalg.solve(triangle.T, self.gaps)
        if (f := covariance_of(model).wald(lambda matrix: basis.T @ matrix, gaps)) is None:
            return nan, nan
        return f, freedoms_of(model).joint_pvalue(basis, gaps, f, len(gaps))


@dataclass(frozen=True)
class _ExactFit:
    """A fit's coefficients as exact sums of its level and slopes.

    Restrictions on raw powers, or on an intercept far from the rows, are all but parallel. Exact
    elimination turns them into an equivalent set that is not, before anything is rounded.
    """

    model: FitResult

    @cached_property
    def sizes(self) -> Floats:
        """About how far the level and each slope can move. It is 0 for a dropped column."""
        covariance, sizes = covariance_of(self.model), np.zeros(len(self.model.estimates))
        sizes[covariance.terms] = np.abs(covariance.root).max(axis=1, initial=0)
        return sizes

    @cached_property
    def fitted(self) -> NDArray[np.bool_]:
        """Which of the level and the slopes the fit did not leave out."""
        return (self.sizes > 0) | ~without_estimate(self.model)

    @cached_property
    def values(self) -> Floats:
        line = self.model.predictor.line
        return np.append(line.level, line.slopes)

    def restated(self, reported: Sum) -> Sum:
        conversion, plain = self.model.design.conversion, dict[int, Fraction]()
        for k, multiple in reported.items():
            for j, part in conversion.get(k, {k: Fraction(1)}).items():
                plain[j] = plain.get(j, 0) + multiple * part
        anchor = self.model.predictor.line.anchor.tolist() if 0 in plain else []
        shift = {j + 1: Fraction(x) for j, x in enumerate(anchor) if x}
        return added(plain, shift, -plain.get(0, Fraction(0)))

    def check(self, restrictions: Sequence[Restriction]) -> None:
        """Refuse a restriction that the rows or the covariance say nothing of."""
        model, lacking = self.model, without_estimate(self.model)
        contrasts = self.matrix([self.restated(each.sum) for each in restrictions])
        verdicts = estimable(model, contrasts), covered(model, contrasts)
        for each, agreed, known in zip(restrictions, *verdicts, strict=True):
            places = [k for k in each.sum if k != CONSTANT and lacking[k]]
            if places and not agreed:
                names = [estimate_name(model.design, k) for k in places]
                raise InputError(
                    f"{quoted(each.text)} is not identified: the rows give no estimate of "
                    f"{listed(names)}. The fit's warnings say why."
                )
            if not known:
                raise InputError(f"There is no test of {quoted(each.text)}: {ABSORBED}.")

    def hypothesis(self, restrictions: Sequence[Restriction]) -> _Hypothesis:
        """Without those that follow from the ones before."""
        rows: dict[int, Sum] = {}
        order: dict[int, int] = {}
        for each in restrictions:
            row = self.restated(each.sum)
            while pivots := [k for k in row if k in rows]:
                first = min(pivots, key=order.__getitem__)
                row = added(row, rows[first], -row[first] / rows[first][first])
            if places := row.keys() - {CONSTANT}:
                pivot = max((abs(row[k]) * Fraction(self.sizes.item(k)), k) for k in places)[1]
                rows[pivot], order[pivot] = row, len(order)
            elif row:
                raise InputError(f"{quoted(each.text)} contradicts itself or another restriction.")
        directions = directions_of(self.model, self.matrix(list(rows.values())))
        gaps = np.array([self._gap(row) for row in rows.values()])
        return _Hypothesis(directions, gaps)

    def all_zero(self, places: list[int]) -> _Hypothesis:
        """As much as the rows identify of the claim that these coefficients are zero."""
        fitted = [k for k in places if self.fitted[k]]
        if self.model.predictor.row_space and np.isnan(self.model.estimates[fitted]).any():
            return self._agreed_among(places)
        return self.hypothesis([Restriction("", {k: Fraction(1)}) for k in fitted])

    def _agreed_among(self, places: list[int]) -> _Hypothesis:
        """The contrasts of these slopes that are at right angles to the null space."""
        contrasts, columns = np.zeros((0, len(self.values))), np.array(places) - 1
        if (null := self._null_space) is not None:
            columns = np.setdiff1d(columns, null.constant)
            mixes, lengths, _ = np.linalg.svd(null.vectors[columns])
            agreed = mixes[:, np.count_nonzero(lengths > NEGLIGIBLE) :].T
            contrasts = np.zeros((len(agreed), len(self.values)))
            contrasts[:, columns + 1] = agreed * null.units[columns]
        directions = directions_of(self.model, csr_array(contrasts))
        return _Hypothesis(directions, contrasts @ self.values)

    @cached_property
    def _null_space(self) -> NullSpace | None:
        """None if the model did not keep the moments that it is found from."""
        moments, intercept = self.model.moments, self.model.design.intercept
        if moments is None:
            return None
        return NullSpace.of_whitening(moments, intercept, whiten(moments, None, intercept))

    def _gap(self, row: Sum) -> float:
        parts = (m if k == CONSTANT else m * Fraction(self.values[k]) for k, m in row.items())
        return _rounded(sum(parts, Fraction(0)))

    def matrix(self, sums: Sequence[Sum]) -> Contrasts:
        cells = [(i, k) for i, row in enumerate(sums) for k in row if k != CONSTANT]
        places = np.array(cells, dtype=np.intp).reshape(-1, 2).T
        multiples = np.array([_rounded(sums[i][k]) for i, k in cells])
        return csr_array((multiples, tuple(places)), shape=(len(sums), len(self.values)))


def _rounded(number: Fraction) -> float:
    try:
        return float(number)
    except OverflowError:
        raise InputError("A restriction's numbers are too large to hold. Rescale them.") from None
