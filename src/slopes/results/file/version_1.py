"""What version 1 of the model file does not record, worked out from what it does."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from math import inf

from slopes.columns import Convention
from slopes.formula.design import Design
from slopes.formula.quantities import category_field
from slopes.inference.advice import on_unidentified
from slopes.inference.identify import Identification, by_algebra, with_overlap, with_terms_left_out
from slopes.inference.null_space import NullSpace
from slopes.moments.whiten import whiten
from slopes.results.file.soundness import require
from slopes.results.fit import FitResult
from slopes.rows.keys import Clusters
from slopes.tables import MARKERS


def conventions_for(levels: Mapping[str, Collection[str]]) -> dict[str, Convention]:
    """Numbers were labelled by their value, and a word such as NA among text was a category."""
    return {
        name: Convention(by_value=True, spellings={w: w for w in own if w.lower() in MARKERS})
        for name, own in levels.items()
    }


def migrated(model: FitResult, of_groups: Mapping[str, Convention]) -> FitResult:
    return _with_clusters(_with_identification(_with_conventions(model, of_groups)))


def _with_clusters(model: FitResult) -> FitResult:
    """Clustered errors were CR1, with one degree of freedom less than there were clusters."""
    sure = model.uncertainty
    if sure is None or not model.options.clusters:
        return model
    require(sure.freedom < inf, "the clusters cannot be counted")
    clusters = (Clusters(model.options.clusters[0], round(sure.freedom) + 1),)
    return replace(model, clusters=clusters, options=replace(model.options, errors="hc1"))


def _with_identification(model: FitResult) -> FitResult:
    """The moments, where they were kept, show what a fit that dropped columns cannot say."""
    design, moments = model.design, model.moments
    if not model.redundant or moments is None or model.options.penalty:
        return model
    whitening = whiten(moments, None, design.intercept)
    null = NullSpace.of_whitening(moments, design.intercept, whitening)
    if null is None or set(whitening.redundant) != set(model.redundant):
        return model
    predictor = replace(model.predictor, row_space=null.row_space())
    found = Identification()
    if isinstance(design, Design) and design.levels:
        found = with_terms_left_out(found, design, null, by_algebra)
        if not set(found.left_out) <= set(model.redundant):  # Other columns went in their place.
            found = Identification()
        found = with_overlap(found, design, null.without(found.left_out))
    warnings = list(on_unidentified(design, found))
    warnings += [old for old in model.warnings if not (warnings and "can be computed from" in old)]
    redundant = tuple(j for j in model.redundant if j + 1 not in found.unidentified)
    model = replace(model, predictor=predictor, redundant=redundant)
    return replace(model.without_estimates(found.unidentified), warnings=tuple(warnings))


def _with_conventions(model: FitResult, of_groups: Mapping[str, Convention]) -> FitResult:
    if not isinstance(model.design, Design):
        return model
    levels = {category_field(source).name: own for source, own in model.design.levels.items()}
    conventions = conventions_for(levels) | dict(of_groups)
    return replace(model, options=replace(model.options, conventions=conventions))
