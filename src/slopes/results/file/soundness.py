"""What types alone cannot say of a loaded model: that its sizes agree, and its numbers are such."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

import numpy as np

from slopes.compute.arrays import Floats
from slopes.formula.baselines import baseline_columns
from slopes.formula.design import MAX_COLUMNS, Design
from slopes.formula.expression import Name, is_date_part, tree
from slopes.formula.quantities import among, category_field, fields_in
from slopes.formula.splines import are_knots
from slopes.formula.terms import MAX_DEGREE
from slopes.inference.intervals import PROBABILITIES, Calibration
from slopes.inference.uncertainty import Uncertainty
from slopes.results.fit import FitResult


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_model(model: FitResult) -> None:
    design = model.design
    if isinstance(design, Design):
        _check_design(design)
    width = design.width
    countable = 0 <= width <= 100 * MAX_COLUMNS and 0 < model.rows_used < 2**63
    require(countable, "a count is out of range")
    for array, shape in _arrays_with_shapes(model):
        whole = array.shape == shape and np.isfinite(array).all()
        require(whole, "an array has the wrong size or a gap")
    linked = model.options.loss.family is not None
    require(linked == (model.quality.deviance is not None), "the loss and the deviance disagree")
    for calibration in _calibrations(model):
        outcomes = calibration.outcomes
        sound = outcomes is None or min(outcomes.excess, outcomes.zeros or 1) > 0
        require(sound and linked == (outcomes is not None), "the intervals do not suit the loss")
        require(calibration.freedom > 0, "the degrees of freedom are not positive")
        for columns in (factor.followed.columns for factor in calibration.spread.factors):
            among = columns is None or 0 <= columns.start < columns.stop <= width
            require(among, "the intervals follow no column")
    if moments := model.moments:
        agree = moments.count == model.rows_used and 0 < moments.weight < inf
        require(agree, "the moments' counts are wrong")
        # No product exceeds the larger of two sums of squares, but for the rounding of the means.
        with np.errstate(all="ignore"):
            most = 2 * moments.squares.max() + moments.weight * (moments.mean**2).max()
        require(np.abs(moments.cross).max() <= most, "no rows could have these moments")
    if model.uncertainty:
        _check_uncertainty(model.uncertainty, model.estimates)
        if model.uncertainty.covariance:  # It is restated in raw powers with these, as floats.
            multiples = (m for own in design.conversion.values() for m in own.values())
            require(all(abs(m) < 2**1023 for m in multiples), "a centre is too far")
    require(all(abs(origin) < 2**64 for origin in design.origins.values()), "an origin is too far")
    if isinstance(design, Design):
        require(set(baseline_columns(design)) <= set(model.redundant), "a baseline is reported")
    else:
        named = design.columns is None or len(design.columns) == width
        require(named and all(0 <= j < width for j in design.origins), "the columns do not agree")


def _calibrations(model: FitResult) -> list[Calibration]:
    own = model.predictor.calibration
    return [each for each in (own, own and own.given_weight) if each]


def _arrays_with_shapes(model: FitResult) -> Iterator[tuple[Floats, tuple[int, ...]]]:
    width, predictor = model.design.width, model.predictor
    yield np.where(np.isnan(model.estimates), 0, model.estimates), (width + 1,)
    yield predictor.line.slopes, (width,)
    yield predictor.line.anchor, (width,)
    yield model.history, (model.history.size,)
    if predictor.root is not None:
        yield predictor.root, (width + 1, max(predictor.root.size // (width + 1), 1))
    for space in filter(None, [predictor.row_space, predictor.finite_space]):
        yield space.centre, (width,)
        yield space.normals, (width, space.normals.shape[-1])
    for calibration in _calibrations(model):
        if shift := calibration.shift:
            yield from ((part, (width,)) for part in (shift.anchor, shift.slopes))
        for factor in calibration.spread.factors:
            yield from ((part, (factor.knots.size or 1,)) for part in (factor.knots, factor.sizes))
        knots = calibration.knots.size or 1
        for part in calibration.knots, calibration.centre, calibration.scale:
            yield part, (knots,)
        yield calibration.correction, (knots, len(PROBABILITIES))
    if effects := model.design.effects:
        size = sum(map(len, effects.levels))
        yield np.where(np.isnan(effects.values), 0, effects.values), (size,)
        require(all(effects.counts.values()), "an effect has no value")
        if unseen := effects.unseen.get():
            yield from ((unseen.slopes, (width, 2)), (unseen.levels, (size, 2)))
    if curve := model.validation:
        for part in curve.strengths, np.nan_to_num(curve.errors):
            yield part, (curve.strengths.size or 1,)
    if moments := model.moments:
        yield moments.origin, (width + 1,)
        yield moments.offset, (width + 1,)
        yield moments.cross, (width + 1, width + 1)


def _check_uncertainty(own: Uncertainty, estimates: Floats) -> None:
    size = len(estimates)
    require(own.stderr.shape == (size,) and own.freedom > 0, "the standard errors are wrong")
    require(0 <= own.tested < size, "more slopes are tested than there are")
    require(np.isnan(own.stderr[np.isnan(estimates)]).all(), "an estimate is missing")
    each = own.each_freedom
    require(each.shape == (size,) and (each[~np.isnan(own.stderr)] > 0).all(), "a t has no freedom")
    for (places, levels), freedom in own.rebased_freedom.items():
        whole = own.covariance is not None and len(own.covariance.terms) == size
        among = all(0 < abs(place) < size for place in places)
        among &= levels is None or 0 < levels[0] < levels[1] <= size
        require(whole and among and not freedom <= 0, "a sum of slopes is wrong")
    if covariance := own.covariance:
        lost = covariance.lost
        fits = lost is None or (lost.ndim == 2 and lost.shape[1] == covariance.root.shape[1])
        require(fits and (covariance.clusters or 2) > 1, "the clusters do not agree")
        terms = covariance.terms
        among = np.array_equal(terms, np.intersect1d(terms, np.arange(size)))
        require(among and len(terms) == len(covariance.root), "the covariance's terms are wrong")
        fitted = covariance.root[1:].any(axis=1).sum()
        require(own.f is None or fitted == covariance.root.shape[1] - 1, "a slope has no direction")


def _check_design(design: Design) -> None:
    formula = design.formula
    fields, field_of = set(formula.fields), among(formula.fields)
    require(all(field.kind != "text" for field in formula.numbers), "a number is read as text")
    for source in formula.target, *formula.quantities:
        used = set(fields_in(tree(source), field_of))
        require(used and used <= fields and source in design.ranges, f"{source} is not described")
    for term in formula.terms:
        powers = [factor.power for factor in term if factor.power is not None]
        require(term and all(1 <= power <= MAX_DEGREE for power in powers), "a term is malformed")
        splined = (factor for factor in term if factor.spline)
        require(all(f.power == 1 and 1 <= f.column <= f.spline for f in splined), "bad spline")
    require(set(design.knots) == set(formula.splines), "the splines do not agree")
    require(all(map(are_knots, design.knots.values())), "a spline's knots are out of order")
    require(set(design.levels) == set(formula.categories), "the categories do not agree")
    for source in *design.levels, *formula.effect_categories:
        dated = is_date_part(tree(source)) and category_field(source) in fields
        require(dated or isinstance(tree(source), Name), f"{source} is no category")
    of_effects = design.effects.levels if design.effects else ()
    require(
        len(of_effects) == len(formula.effects) and all(formula.effects), "the effects do not agree"
    )
    for levels in *design.levels.values(), *of_effects:
        require(0 < len(levels) == len(set(levels)), "bad levels")
    require(all(len(o) == len(set(o)) for o in design.orders.values()), "an order repeats")
    require(all(scale > 0 for _, scale in design.centres.values()), "a scale is not positive")
    require(design.checked().conversion is not None, "the powers do not agree")
