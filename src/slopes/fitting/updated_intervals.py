"""The prediction intervals of an updated model, whose earlier rows are gone."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design, Span
from slopes.inference.calibrate import Trials, calibrate
from slopes.inference.intervals import Calibration
from slopes.inference.spread import Followed, Spread, SpreadFactor
from slopes.results.fit import FitResult


def updated_calibration(
    earlier: FitResult, updated: FitResult, added: Trials, weighted: bool
) -> Calibration | None:
    """The textbook's, unless the noise is known to differ from row to row.

    Then its shape comes from whichever rows are more, the earlier or the `added`.
    """
    textbook, old = updated.predictor.calibration, earlier.predictor.calibration
    if textbook is None:
        return None
    deviation, freedom = float(textbook.scale[0]), textbook.freedom
    if 2 * earlier.rows_used < updated.rows_used or old is None or not earlier.rmse:
        found = calibrate(added, updated.design, freedom, deviation) if len(added) > 1 else textbook
    else:
        ratio = _deviation(updated) / _deviation(earlier)
        found = _in_columns_of(updated.design, earlier.design, old.rescaled(ratio))
    if not weighted:
        return found if found.varies else textbook
    given_weight = found.given_weight
    if given_weight is None:  # A version 1 file has none.
        exact = Calibration.textbook(_deviation(updated), freedom)
        given_weight = replace(exact, spread=Spread(power=1.0))
    given_weight = replace(given_weight, deviation=deviation)
    return replace(found, deviation=deviation, given_weight=given_weight)


def _deviation(model: FitResult) -> float:
    """Of the noise in a row of weight 1."""
    assert model.moments is not None
    parameters = len(model.coef)
    return model.rmse * float(np.sqrt(model.moments.weight / max(model.rows_used - parameters, 1)))


def _in_columns_of(new: AnyDesign, old: AnyDesign, calibration: Calibration) -> Calibration:
    """New levels move the columns. Their own noise is taken to be of the usual size."""
    if not isinstance(old, Design) or not isinstance(new, Design) or old.levels == new.levels:
        return calibration
    spans = {span.columns: (span, moved) for span, moved in zip(old.spans, new.spans, strict=True)}

    def moved(factor: SpreadFactor) -> SpreadFactor:
        if factor.followed.columns is None:
            return factor
        before, after = spans[factor.followed.columns]
        followed = Followed(after.columns, factor.followed.by_level)
        if not followed.by_level:
            return replace(factor, followed=followed)
        sizes = factor.at(np.arange(before.size + 1.0))
        known = dict(zip(_cells(old, before), sizes.tolist(), strict=True))
        own = [known.get(cell, 1.0) for cell in _cells(new, after)]
        return SpreadFactor(followed, np.arange(after.size + 1.0), np.array(own))

    def with_moved(own: Calibration) -> Calibration:
        return replace(
            own, spread=replace(own.spread, factors=tuple(map(moved, own.spread.factors)))
        )

    given_weight = calibration.given_weight and with_moved(calibration.given_weight)
    return replace(with_moved(calibration), given_weight=given_weight)


def _cells(design: Design, span: Span) -> list[tuple[str, ...]]:
    """The levels of a term's baseline, and then those of each of its columns."""
    return [
        tuple(design.levels[source][0] for source in span.levels),
        *product(*span.levels.values()),
    ]
