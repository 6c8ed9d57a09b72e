"""A wide formula's large categories are absorbed too, and their levels written out as terms."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from slopes.columns import Labels
from slopes.compute.arrays import Floats, Indices
from slopes.compute.deferred import Deferred
from slopes.data.dataset import Dataset
from slopes.data.matrices import estimate_name
from slopes.errors import listed
from slopes.fitting.absorbed import MAX_SUMS, fit_absorbed
from slopes.formula.coding import Coder
from slopes.formula.design import Design, Span
from slopes.formula.effects import FixedEffects
from slopes.inference.intervals import Calibration
from slopes.inference.null_space import RowSpace
from slopes.inference.uncertainty import Uncertainty
from slopes.moments.gather import MAX_WIDTH
from slopes.results.fit import FitResult
from slopes.rows.keys import Keys
from slopes.rows.line import Line

_MANY_LEVELS = 64


def fit_spelt_out(dataset: Dataset, design: Design, keys: Keys) -> FitResult | None:
    """None if the formula would still be wide without its large categories."""
    large, formula = _large_categories(design), design.formula
    others = [span for span in design.spans if span not in large]
    terms, effects = tuple(s.term for s in others), tuple(tuple(s.levels) for s in large)
    narrow = replace(
        design, formula=replace(formula, terms=terms, effects=effects, intercept=False)
    )
    same = [s.levels for s in narrow.spans] == [s.levels for s in others]
    constant = formula.intercept or any(map(design.has_every_level, large))
    if not (same and constant) or narrow.width > min(
        MAX_WIDTH, MAX_SUMS / (design.width + len(large))
    ):
        return None
    levels = {source: design.levels[source] for source in narrow.formula.categories}
    fitted = fit_absorbed(dataset, replace(narrow, levels=levels), keys, spelt_out=True)
    columns = np.array([j for span in others for j in span.columns], dtype=np.intp)
    return _written_out(fitted, design, large, columns)


def _large_categories(design: Design) -> list[Span]:
    """Those in no interaction. With no intercept, the one that stands for it counts as large."""
    uses = Counter(source for span in design.spans for source in span.levels)
    lone = (
        s for s in design.spans if len(s.term) == 1 and s.levels and uses[s.term[0].source] == 1
    )
    return [span for span in lone if span.size > _MANY_LEVELS or design.has_every_level(span)]


def _written_out(
    fitted: FitResult, design: Design, large: list[Span], columns: Indices
) -> FitResult:
    """The fit in the terms of the wide `design`, where its own are these `columns`."""
    assert isinstance(fitted.design, Design) and fitted.design.effects is not None
    effects, own = fitted.design.effects, fitted.predictor.line
    values = _as_terms(design, large, effects, np.nan_to_num(effects.values))
    line = own.spread_over(columns, design.width)
    line = Line(line.anchor, float(values[0]), line.slopes + values[1:])
    estimates = _as_terms(design, large, effects, np.nan_to_num(effects.values), effects.constant)
    estimates[columns + 1] = fitted.estimates[1:]
    lacking = [np.isnan(estimates[1:][span.columns]) for span in design.spans if span not in large]
    in_part = any(own.any() and not own.all() for own in lacking)
    row_space, unidentified = _unidentified(design, large, effects, line, columns, in_part)
    names = [span.term[0].name for span in large]
    warnings = [
        f"With {design.width:,} columns, the levels of {listed(names)} have no standard errors. "
        f"To keep them out of the table, write them after a bar: | {' + '.join(names)}."
    ]
    if unidentified:
        named = [estimate_name(design, k) for k in unidentified]
        warnings.append(
            f"{listed(named)} are not identified, and have no estimates: their rows were dropped, "
            "or no rows link them to the baselines. Merge levels, or use fewer terms."
        )
    calibrating = fitted.predictor.calibrating
    result = replace(
        fitted,
        design=design,
        predictor=replace(
            fitted.predictor,
            line=line,
            row_space=row_space,
            calibrating=calibrating and Deferred(lambda: _moved(calibrating.get(), columns)),
        ),
        estimates=estimates,
        redundant=tuple(columns[list(fitted.redundant)].tolist()),
        uncertainty=_among(fitted.uncertainty, columns, design.width),
        quality=replace(fitted.quality, within_r2=None, implied_constant=not design.intercept),
        warnings=(*fitted.warnings, *warnings),
    )
    return result.without_estimates(unidentified)


def _as_terms(
    design: Design, large: list[Span], effects: FixedEffects, values: Floats, constant: float = 0.0
) -> Floats:
    """The intercept and the slopes that add what these values of the levels do."""
    terms, holder = np.zeros((design.width + 1, *values.shape[1:])), slice(0, 1)
    parts = np.split(values, np.cumsum(list(map(len, effects.levels)))[:-1])
    for span, met, part in zip(large, effects.levels, parts, strict=True):
        ordered = design.levels[span.term[0].source]
        own = part[Coder(met)(Labels(np.arange(len(ordered), dtype=np.int32), ordered))]
        places = slice(span.start + 1, span.start + span.size + 1)
        if design.has_every_level(span):
            terms[places], holder = own, places
        else:
            terms[places], constant = own[1:] - own[0], constant + own[0]
    terms[holder] += constant
    return terms


def _unidentified(
    design: Design,
    large: list[Span],
    effects: FixedEffects,
    line: Line,
    columns: Indices,
    in_part: bool,
) -> tuple[RowSpace | None, list[int]]:
    """The rows that have a prediction, and the estimates that have no value.

    A term that the levels make up in full is left out. One that they do `in_part` confounds them.
    """
    dropped = np.isnan(effects.values)
    unseen = effects.unseen.get()
    if unseen is None and not dropped.any():
        return None, []
    of_dropped = dropped * np.random.default_rng(0).uniform(1e4, 1e8, len(dropped))
    levels = (np.zeros((len(dropped), 2)) if unseen is None else unseen.levels) + of_dropped[
        :, None
    ]
    flat = _as_terms(design, large, effects, levels)
    moved = (abs(flat[:, : 1 + in_part]) > 0.1).any(axis=1)
    if unseen is not None:
        flat[columns + 1] = unseen.slopes
    # The centre is moved to where it makes up for the intercept's part.
    normals = flat[1:]
    centre = line.anchor - np.linalg.lstsq(normals.T, flat[0])[0]
    return RowSpace(centre, normals), np.flatnonzero(moved).tolist()


def _among(sure: Uncertainty | None, columns: Indices, width: int) -> Uncertainty | None:
    if sure is None or sure.covariance is None or not len(columns):
        return None

    def spread(values: Floats) -> Floats:
        wide = np.full(width + 1, np.nan)
        wide[columns + 1] = values[1:]
        return wide

    covariance = replace(sure.covariance, terms=columns + 1, root=sure.covariance.root[1:])
    own = None if sure.own_freedom is None else spread(sure.own_freedom)
    return Uncertainty(sure.kind, spread(sure.stderr), sure.freedom, None, 0, covariance, own)


def _moved(calibration: Calibration, columns: Indices) -> Calibration:
    """The same intervals, for inputs that have moved to these columns."""
    factors = []
    for factor in calibration.spread.factors:
        if own := factor.followed.columns:
            start = int(columns[own.start])
            followed = replace(factor.followed, columns=range(start, start + len(own)))
            factor = replace(factor, followed=followed)
        factors.append(factor)
    weighted = calibration.given_weight and _moved(calibration.given_weight, columns)
    spread = replace(calibration.spread, factors=tuple(factors))
    return replace(calibration, spread=spread, given_weight=weighted)
