"""From results to the structs of the model file."""

from __future__ import annotations

import numpy as np

from slopes.columns import Convention
from slopes.data.matrices import AnyDesign, ArrayDesign
from slopes.formula.effects import FixedEffects
from slopes.inference.covariance import Covariance
from slopes.inference.deviance import Deviance
from slopes.inference.intervals import Calibration
from slopes.inference.null_space import RowSpace
from slopes.inference.outcomes import Outcomes
from slopes.inference.serial import Serial
from slopes.inference.spread import SpreadFactor
from slopes.inference.uncertainty import Uncertainty
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.file import structs as saved
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.predictor import Predictor
from slopes.rows.line import Line
from slopes.selection.strengths import Validation

_STATUS_WORDS = {status: words for words, status in saved.STATUSES.items()}


def saved_groups(groups: GroupResults) -> saved.SavedGroups:
    account = groups.account
    return saved.SavedGroups(
        groups.by,
        {name: saved_model(model) for name, model in groups.items()},
        groups.skipped,
        groups.dropped,
        saved.SavedAccount(account.skipped, account.notes, account.warnings),
    )


def saved_model(model: FitResult) -> saved.SavedModel:
    quality, outcome = model.quality, model.outcome
    return saved.SavedModel(
        design=_design(model.design),
        options=_options(model.options),
        predictor=_predictor(model.predictor),
        estimates=model.estimates,
        redundant=model.redundant,
        uncertainty=_uncertainty(model.uncertainty, model.predictor),
        quality=saved.SavedQuality(
            quality.r2,
            quality.adjusted_r2,
            quality.rmse,
            quality.heldout_rmse,
            quality.implied_constant,
            quality.heldout_by,
            quality.mean_log_weight,
            _deviance(quality.deviance),
            quality.within_r2,
            quality.parameters,
            quality.weight,
        ),
        outcome=saved.SavedOutcome(
            _STATUS_WORDS[outcome.status], outcome.steps, outcome.optimality, outcome.history
        ),
        rows_used=model.rows_used,
        dropped=model.dropped,
        warnings=model.warnings,
        strength=model.strength,
        scale=model.scale,
        moments=_moments(model.moments),
        skipped=model.skipped,
        notes=model.notes,
        validation=_validation(model.validation),
        clusters={way.name: way.count for way in model.clusters},
        serial=_serial(model.serial),
    )


def _design(design: AnyDesign) -> saved.SavedFormulaDesign | saved.SavedArrayDesign:
    if isinstance(design, ArrayDesign):
        return saved.SavedArrayDesign(
            design.width,
            design.intercept,
            design.columns,
            design.origins,
            design.target,
            design.labels,
        )
    own = design.formula
    formula = saved.SavedFormula(
        own.text,
        own.target,
        [
            [saved.SavedFactor(f.source, f.power, f.spline, f.column) for f in term]
            for term in own.terms
        ],
        own.intercept,
        [saved.SavedField(f.name, f.kind, f.origin, f.local) for f in own.numbers],
        own.swept,
        own.every_level,
        tuple(field.name for field in own.texts),
        own.offset,
        own.non_event,
        own.effects,
    )
    splines = tuple(saved.SavedSpline(source, knots) for (source, _), knots in design.knots.items())
    return saved.SavedFormulaDesign(
        formula,
        design.levels,
        design.ranges,
        design.centres,
        design.orders,
        splines,
        _effects(design.effects),
    )


def _effects(own: FixedEffects | None) -> saved.SavedEffects | None:
    if own is None:
        return None
    unseen = own.unseen.get()
    flat = None if unseen is None else saved.SavedUnseen(unseen.slopes, unseen.levels)
    return saved.SavedEffects(tuple(map(tuple, own.levels)), own.values, own.constant, flat)


def _options(options: Options) -> saved.SavedOptions:
    return saved.SavedOptions(
        where=options.where,
        weights=options.weights,
        missing=options.missing,
        loss=options.loss.name,
        loss_parameters=options.loss.parameters,
        penalty=options.penalty,
        strength=options.strength,
        l1_ratio=options.l1_ratio,
        errors=options.errors,
        cluster=options.cluster,
        time=options.time,
        lags=options.lags,
        method=options.method,
        conventions={name: _convention(own) for name, own in options.conventions.items()},
    )


def _convention(own: Convention) -> saved.SavedConvention:
    return saved.SavedConvention(
        own.decimal, own.dates, own.unit, own.by_value, own.spellings, own.stated_unit
    )


def _predictor(predictor: Predictor) -> saved.SavedPredictor:
    return saved.SavedPredictor(
        line=_line(predictor.line),
        root=predictor.root,
        calibration=_calibration(predictor.calibration),
        smear=predictor.smear,
        row_space=_row_space(predictor.row_space),
        finite_space=_row_space(predictor.finite_space),
        smear_error=predictor.smear_error,
    )


def _row_space(own: RowSpace | None) -> saved.SavedRowSpace | None:
    return None if own is None else saved.SavedRowSpace(own.centre, own.normals)


def _deviance(own: Deviance | None) -> saved.SavedDeviance | None:
    if own is None:
        return None
    return saved.SavedDeviance(
        own.total, own.null, own.dispersion, own.log_likelihood, own.heldout, own.of_shares
    )


def _outcomes(own: Outcomes | None) -> saved.SavedOutcomes | None:
    if own is None:
        return None
    return saved.SavedOutcomes(
        own.counts, own.power, own.excess, own.by_weight, own.zeros, own.dispersion
    )


def _line(own: Line) -> saved.SavedLine:
    return saved.SavedLine(own.anchor, own.level, own.slopes)


def _calibration(own: Calibration | None) -> saved.SavedCalibration | None:
    if own is None:
        return None
    return saved.SavedCalibration(
        own.freedom,
        own.knots,
        own.centre,
        own.scale,
        own.correction,
        own.positive_from,
        tuple(map(_spread_factor, own.spread.factors)),
        own.spread.power,
        own.deviation,
        _calibration(own.given_weight),
        None if own.shift is None else _line(own.shift),
        _outcomes(own.outcomes),
    )


def _spread_factor(own: SpreadFactor) -> saved.SavedSpreadFactor:
    columns = own.followed.columns
    ends = None if columns is None else (columns.start, columns.stop)
    return saved.SavedSpreadFactor(ends, own.followed.by_level, own.knots, own.sizes)


def _serial(own: Serial | None) -> saved.SavedSerial | None:
    if own is None:
        return None
    return saved.SavedSerial(own.time, own.correlation, own.stretches, own.runs_on)


def _validation(own: Validation | None) -> saved.SavedValidation | None:
    return None if own is None else saved.SavedValidation(own.strengths, own.errors)


def _moments(own: Moments | None) -> saved.SavedMoments | None:
    if own is None:
        return None
    return saved.SavedMoments(own.count, own.weight, own.origin, own.offset, own.cross)


def _uncertainty(own: Uncertainty | None, predictor: Predictor) -> saved.SavedUncertainty | None:
    if own is None:
        return None
    covariance = None if own.covariance is None else _covariance(own.covariance, predictor)
    rebased = tuple(saved.SavedSum(k, *each) for each, k in own.rebased_freedom.items())
    return saved.SavedUncertainty(
        own.kind, own.stderr, own.freedom, own.f, own.tested, covariance, own.own_freedom, rebased
    )


def _covariance(own: Covariance, predictor: Predictor) -> saved.SavedCovariance:
    lower = np.tril_indices_from(own.whitened)
    shared = predictor.root is not None and np.array_equal(own.root, predictor.root)
    return saved.SavedCovariance(
        None if shared else own.terms.tolist(),
        None if shared else own.root,
        own.whitened[lower],
        None if own.bias is None else own.bias[lower],
        own.lost,
        own.clusters,
    )
