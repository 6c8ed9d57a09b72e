"""From the structs of the model file to results. A fault raises `ValueError` or `LookupError`."""

from __future__ import annotations

import numpy as np

from slopes.columns import Account, Convention, Field
from slopes.compute.arrays import Floats
from slopes.compute.deferred import Deferred
from slopes.data.matrices import AnyDesign, ArrayDesign
from slopes.formula.design import Design
from slopes.formula.effects import FixedEffects, Unseen
from slopes.formula.terms import Factor, Formula
from slopes.inference.contrasts import Rebased
from slopes.inference.covariance import Covariance
from slopes.inference.deviance import Deviance
from slopes.inference.intervals import Calibration
from slopes.inference.null_space import RowSpace
from slopes.inference.outcomes import Outcomes
from slopes.inference.serial import Serial
from slopes.inference.spread import Followed, Spread, SpreadFactor
from slopes.inference.uncertainty import Uncertainty
from slopes.losses.names import loss_restored
from slopes.losses.protocol import Family
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.file import structs as saved
from slopes.results.file.soundness import check_model, require
from slopes.results.file.version_1 import conventions_for, migrated
from slopes.results.fit import FitResult, Outcome, Quality
from slopes.results.groups import GroupResults
from slopes.results.predictor import Predictor
from slopes.rows.keys import Clusters
from slopes.rows.line import Line
from slopes.selection.strengths import Validation


def restored(file: saved.SavedFile) -> FitResult | GroupResults:
    if file.model is not None:
        model = _model(file.model)
        return migrated(model, {}) if file.version == 1 else model
    if file.groups is None or not file.groups.models:
        raise ValueError("it holds no model")
    return _groups(file.groups, file.version)


def _groups(groups: saved.SavedGroups, version: int) -> GroupResults:
    models = {name: _model(model) for name, model in groups.models.items()}
    designs = [model.design for model in models.values()]
    formulas = {design.formula if isinstance(design, Design) else None for design in designs}
    require(len(formulas) == 1 and None not in formulas, "its groups' formulas differ")
    if version == 1:
        conventions = conventions_for({groups.by: models})
        models = {name: migrated(model, conventions) for name, model in models.items()}
    own = groups.account
    account = Account() if own is None else Account(own.skipped, own.notes, own.warnings)
    return GroupResults.of(groups.by, models, groups.skipped, groups.dropped, account)


def _model(model: saved.SavedModel) -> FitResult:
    quality, outcome, curve = model.quality, model.outcome, model.validation
    require(outcome.status in saved.STATUSES, "the status is not known")
    options = _options(model.options)
    result = FitResult(
        design=_design(model.design),
        options=options,
        predictor=_predictor(model.predictor, options.loss.family),
        estimates=model.estimates,
        redundant=model.redundant,
        uncertainty=_uncertainty(model.uncertainty, model.predictor.root),
        quality=Quality(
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
        outcome=Outcome(
            saved.STATUSES[outcome.status], outcome.steps, outcome.optimality, outcome.history
        ),
        rows_used=model.rows_used,
        dropped=model.dropped,
        warnings=model.warnings,
        strength=model.strength,
        scale=model.scale,
        moments=_moments(model.moments),
        skipped=model.skipped,
        notes=model.notes,
        validation=None if curve is None else Validation(curve.strengths, curve.errors),
        clusters=tuple(Clusters(name, count) for name, count in model.clusters.items()),
        serial=_serial(model.serial),
    )
    check_model(result)
    return result


def _design(design: saved.SavedFormulaDesign | saved.SavedArrayDesign) -> AnyDesign:
    if isinstance(design, saved.SavedArrayDesign):
        return ArrayDesign(
            design.width,
            design.intercept,
            design.columns,
            design.origins,
            design.target,
            design.labels,
        )
    own = design.formula
    formula = Formula(
        own.text,
        own.target,
        tuple(
            tuple(Factor(f.source, f.power, f.spline, f.column) for f in term) for term in own.terms
        ),
        own.intercept,
        tuple(Field(f.name, f.kind, f.origin, f.local) for f in own.numbers),
        own.swept,
        own.every_level,
        tuple(Field(name, "text") for name in own.texts),
        offset=own.offset,
        non_event=own.non_event,
        effects=own.effects,
    )
    knots = {(each.source, len(each.knots) - 1): each.knots for each in design.splines}
    effects = _effects(formula, design.effects)
    return Design(
        formula, design.levels, design.ranges, design.centres, design.orders, knots, effects
    )


def _effects(formula: Formula, own: saved.SavedEffects | None) -> FixedEffects | None:
    if own is None:
        return None
    unseen = None if own.unseen is None else Unseen(own.unseen.slopes, own.unseen.levels)
    return FixedEffects(formula.effects, own.levels, own.values, own.constant, Deferred.of(unseen))


def _options(options: saved.SavedOptions) -> Options:
    parameters = {} if options.quantile is None else {"quantile": options.quantile}
    return Options(
        where=options.where,
        weights=options.weights,
        missing=options.missing,
        loss=loss_restored(options.loss, parameters | options.loss_parameters),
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


def _convention(own: saved.SavedConvention) -> Convention:
    return Convention(
        own.decimal, own.dates, own.unit, own.by_value, own.spellings, own.stated_unit
    )


def _predictor(predictor: saved.SavedPredictor, family: Family | None) -> Predictor:
    line, calibration = predictor.line, predictor.calibration
    return Predictor(
        line=_line(line),
        root=predictor.root,
        calibrating=None if calibration is None else Deferred.of(_calibration(calibration)),
        smear=predictor.smear,
        row_space=_row_space(predictor.row_space),
        family=family,
        finite_space=_row_space(predictor.finite_space),
        smear_error=predictor.smear_error,
    )


def _row_space(own: saved.SavedRowSpace | None) -> RowSpace | None:
    return None if own is None else RowSpace(own.centre, own.normals)


def _deviance(own: saved.SavedDeviance | None) -> Deviance | None:
    if own is None:
        return None
    return Deviance(
        own.total, own.null, own.dispersion, own.log_likelihood, own.heldout, own.of_shares
    )


def _outcomes(own: saved.SavedOutcomes | None) -> Outcomes | None:
    if own is None:
        return None
    return Outcomes(own.counts, own.power, own.excess, own.by_weight, own.zeros, own.dispersion)


def _line(own: saved.SavedLine) -> Line:
    return Line(own.anchor, own.level, own.slopes)


def _calibration(own: saved.SavedCalibration) -> Calibration:
    weighted = own.given_weight
    require(weighted is None or weighted.given_weight is None, "the intervals are nested")
    return Calibration(
        own.freedom,
        own.knots,
        own.centre,
        own.scale,
        own.correction,
        own.positive_from,
        Spread(tuple(map(_spread_factor, own.factors)), own.weight_power),
        own.deviation,
        None if weighted is None else _calibration(weighted),
        None if own.shift is None else _line(own.shift),
        _outcomes(own.outcomes),
    )


def _spread_factor(own: saved.SavedSpreadFactor) -> SpreadFactor:
    columns = None if own.columns is None else range(*own.columns)
    return SpreadFactor(Followed(columns, own.by_level), own.knots, own.sizes)


def _serial(own: saved.SavedSerial | None) -> Serial | None:
    return None if own is None else Serial(own.time, own.correlation, own.stretches, own.runs_on)


def _moments(own: saved.SavedMoments | None) -> Moments | None:
    if own is None:
        return None
    return Moments(own.count, own.weight, own.origin, own.offset, own.cross)


def _uncertainty(own: saved.SavedUncertainty | None, root: Floats | None) -> Uncertainty | None:
    if own is None:
        return None
    covariance = None if own.covariance is None else _covariance(own.covariance, root)
    rebased = {
        Rebased(s.places, s.levels): np.nan if s.freedom is None else s.freedom for s in own.rebased
    }
    freedom = np.inf if own.freedom is None else own.freedom
    return Uncertainty(
        own.kind, own.stderr, freedom, own.f, own.tested, covariance, own.own_freedom, rebased
    )


def _covariance(own: saved.SavedCovariance, of_predictor: Floats | None) -> Covariance:
    root = of_predictor if own.root is None else own.root
    if root is None or root.ndim != 2:
        raise ValueError("the covariance has no root")
    size = root.shape[1]
    terms = np.arange(len(root)) if own.terms is None else np.array(own.terms, dtype=np.intp)
    bias = None if own.bias is None else _symmetric(own.bias, size)
    return Covariance(terms, root, _symmetric(own.triangle, size), bias, own.lost, own.clusters)


def _symmetric(triangle: Floats, size: int) -> Floats:
    whole = triangle.shape == (size * (size + 1) // 2,) and np.isfinite(triangle).all()
    require(whole, "the covariance has the wrong size or a gap")
    matrix, lower = np.empty((size, size)), np.tril_indices(size)
    matrix[lower] = matrix.T[lower] = triangle
    return matrix
