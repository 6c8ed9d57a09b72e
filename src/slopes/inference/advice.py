"""The warnings on a fit, gravest first. Each names what it is about and what to do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from slopes.compute.arrays import Floats
from slopes.data.matrices import AnyDesign, estimate_name
from slopes.data.provenance import Provenance
from slopes.data.targets import takes_labels
from slopes.descent.loop import Status
from slopes.errors import counted, listed, quoted
from slopes.formula.design import Design
from slopes.formula.effects import effect_name
from slopes.formula.expression import Name, label, tree, written
from slopes.formula.terms import MAX_SPLINE_COLUMNS, Factor
from slopes.hessians.data import Data
from slopes.inference.covariance import reported
from slopes.inference.diagnostics import is_exact, near_duplicates, spread_ratio
from slopes.inference.findings import Inference
from slopes.inference.identify import Identification
from slopes.inference.residuals import Residuals
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.margins import AnyMoments
from slopes.options import Options
from slopes.rows.keys import Clusters
from slopes.solvers.specification import Solution

_FEW_BEYOND = (
    "too few rows lie beyond the line to show how sure it is. "
    "Use more rows, or a quantile nearer 0.5."
)
_SURE_T = 3
_SHORT_PANEL = 50
_FEW_SPARE_ROWS = 5
_STREAK = 0.15
"""A correlation from row to row that can make a standard error a seventh too small."""


def advise(
    design: AnyDesign,
    options: Options,
    data: Data,
    solution: Solution,
    inference: Inference,
    found: Identification,
    provenance: Provenance,
    clusters: tuple[Clusters, ...],
) -> tuple[str, ...]:
    return (
        *(on_separation(design, found) if found.separated else _on_descent(options, solution)),
        *_on_yes_or_no(design, options, data.moments),
        *_on_rank(design, options, data.moments, inference),
        *on_unidentified(design, found),
        *_on_dropped(design, found),
        *_on_lacking_errors(design, options, inference, found, clusters),
        *_on_short_panel(design, options, data.moments, inference),
        *_on_few_totals(options, data.moments, inference),
        *_on_streaks(options, data.moments, inference, provenance),
        *_on_width(design, options, inference),
        *_on_rows(design, options, data.moments, inference),
        # A code such as -999 bends the residuals, and no polynomial is the cure for that.
        *(() if provenance.has_codes else _on_curvature(design, inference)),
        *_on_columns(design, options, data, solution, inference),
    )


def _on_descent(options: Options, solution: Solution) -> Iterator[str]:
    if not solution.converged:
        run = solution.runs[-1]
        remedy = "Use fewer terms, or add a ridge penalty."
        if run.status is Status.UNCERTIFIED:
            yield (
                "Perhaps not at the minimum: too many columns are nearly the same for descent to "
                f"show it. Subtract a round number from any column far from zero. {remedy}"
            )
            return
        yield (
            f"Not at the minimum: descent {run.status} after {counted(solution.steps, 'step')}, at "
            f"optimality {run.point.optimality:.1e}. "
            + (remedy if options.method == "auto" else 'Use method "auto" to get there.')
        )


def on_separation(design: AnyDesign, found: Identification) -> Iterator[str]:
    assert found.separated is not None
    names = [estimate_name(design, k) for k in found.separated.estimates]
    terms = [name for name in names if name != "Intercept"] or names
    rows, target = counted(found.separated.rows, "row"), quoted(design.target)
    if found.separated.finite_space is None:
        yield (
            f"Complete separation: {listed(terms)} predict{'s' * (len(terms) == 1)} {target} "
            "perfectly, so the best coefficients are infinite and none has an estimate. Leave out "
            "a term that gives the answer away, or add a ridge penalty and choose its strength."
        )
        return
    has = (
        "its best coefficient is infinite, and it has"
        if len(names) == 1
        else "their best coefficients are infinite, and they have"
    )
    of_levels = not set(found.separated.estimates) <= {0, *(design.dense + 1).tolist()}
    remedy = "Merge such levels, leave" if of_levels else "Leave"
    at_baseline = of_levels and 0 in found.separated.estimates
    baseline = "Those rows include a baseline's. " if at_baseline else ""
    yield (
        f"Separation: {listed(names)} pick{'s' * (len(names) == 1)} out {rows} in which {target} "
        f"never varies. So {has} no estimate. {baseline}The other terms are fitted to the other "
        f"rows. {remedy} those rows out, or add a penalty."
    )


def _on_yes_or_no(design: AnyDesign, options: Options, moments: AnyMoments) -> Iterator[str]:
    """Of all the targets with its mean, only one of 0s and 1s has this variance."""
    mean, variance = moments.mean[-1], moments.squares[-1] / moments.weight
    if options.loss.quadratic and 0 < mean < 1 and abs(variance / (mean - mean**2) - 1) < 1e-9:
        yield (
            f"{quoted(design.target)} is 0 or 1, and a straight line can predict values outside "
            'those. For probabilities, use loss "logistic".'
        )


def _on_rank(
    design: AnyDesign, options: Options, moments: AnyMoments, inference: Inference
) -> Iterator[str]:
    if not moments.squares[-1] and not options.loss.family:
        where = " of a level" if isinstance(design, Design) and design.formula.effects else ""
        yield f"{quoted(design.target)} is the same in every row{where}. Check it and any filter."
    if inference.parameters >= moments.count and not options.penalty and not options.loss.family:
        coefficients = max(design.width + int(design.intercept), int(inference.parameters))
        yield (
            f"With {counted(coefficients, 'coefficient')} for "
            f"{counted(moments.count, 'row')} the fit passes through every row, and says nothing "
            "of new ones. Use fewer terms, or a penalty."
        )
    share = options.loss.share_below or 0.5
    beyond = min(share, 1 - share) * moments.count
    if inference.tied and share != 0.5 and beyond < 3 * inference.parameters:
        yield f"There are no standard errors: {_FEW_BEYOND}"
    elif inference.tied:
        yield (
            f"Many values of {quoted(design.target)} lie exactly on the fit, so this loss can give "
            "no standard errors. With few rows or many ties, use squared loss."
        )


def on_unidentified(design: AnyDesign, found: Identification) -> Iterator[str]:
    if found.by_effects:
        yield _on_absorbed(design, set(found.by_effects))
    for columns, partners in found.absorbed.items():
        term = listed(_terms_of(design, columns))
        yield (
            f"{term} is not identified, and has no estimate: it can be computed from "
            f"{listed(_terms_of(design, partners))}, whose coefficients include its effect. "
            "Leave out one or the other."
        )
    if found.confounded:
        names = ["Intercept"] if found.intercept_confounded else []
        names += [design.names[j] for j in found.confounded]
        why = (
            f"some combinations of {listed(_terms_of(design, found.confounded))} have too few "
            "rows, or none, to tell them apart. Merge levels, or use fewer terms."
        )
        if isinstance(design, Design) and design.formula.effects:
            why = (
                "the fixed effects absorb some mix of them. In place of g:d, write g*d. An event "
                "study needs units that are never treated, or a second period merged into its base."
            )
        yield f"{listed(names)} are not identified, and have no estimates: {why}"


def _on_absorbed(design: AnyDesign, columns: set[int]) -> str:
    assert isinstance(design, Design)
    names = []
    for span in design.spans:
        own = [j for j in span.columns if j in columns]
        whole = len(own) == span.size
        names += _terms_of(design, own) if whole else [design.names[j] for j in own]
    effects = listed(list(map(effect_name, design.formula.effects)))
    has = "is not identified, and has" if len(names) == 1 else "are not identified, and have"
    crossed = any(len(term) > 1 for term in design.formula.terms)
    return f"{listed(names)} {has} no estimate: absorbed by the effects of {effects}. " + (
        "That is to be expected of the parts of a difference in differences."
        if crossed
        else "Leave out one or the other."
    )


def _on_dropped(design: AnyDesign, found: Identification) -> Iterator[str]:
    def named(columns: Iterable[int]) -> list[str]:
        return [design.names[j] for j in columns]

    if found.repeats:
        originals = sorted({int(j) for partners in found.repeats.values() for j in partners})
        yield (
            f"Dropped {listed(named(found.repeats))}, which can be computed from "
            f"{listed(named(originals))}. Keep only the ones you want to read."
        )
    if found.sharing:
        yield (
            f"{listed(named(found.sharing))} can be computed from one another, so other "
            "coefficients would fit as well. Use fewer terms, or a penalty."
        )
    for name in named(found.baselines):
        yield f"Dropped {quoted(name)}: it is the baseline of the other combinations in its term."
    numeric = set(design.dense.tolist())
    if empty := named(j for j in found.constant if j not in numeric):
        yield f"Dropped {listed(empty)}: no row has such a combination, so it has no estimate."
    constant = named(j for j in found.constant if j in numeric)
    if isinstance(design, Design):
        constant += [label(source) for source, levels in design.levels.items() if len(levels) == 1]
    if constant:
        yield f"Dropped {listed(constant)}: the same in every row used. Leave such terms out."


def _terms_of(design: AnyDesign, columns: Iterable[int]) -> list[str]:
    assert isinstance(design, Design)
    wanted = set(columns)
    spans = (span for span in design.spans if not wanted.isdisjoint(span.columns))
    return [":".join(factor.name for factor in span.term) for span in spans]


def _on_lacking_errors(
    design: AnyDesign,
    options: Options,
    inference: Inference,
    found: Identification,
    clusters: tuple[Clusters, ...],
) -> Iterator[str]:
    sure, serial = inference.uncertainty, inference.serial
    if sure is None or sure.covariance is None:
        return
    lacking = sure.covariance.terms[np.isnan(sure.stderr[sure.covariance.terms])].tolist()
    unreported = {*found.unidentified, *(j + 1 for j in found.dropped)}
    unreported |= set() if design.intercept else {0}
    names = [estimate_name(design, k) for k in lacking if k not in unreported]
    if not names:
        return
    lack = "has no standard error" if len(names) == 1 else "have no standard errors"
    has = f"{listed(names, 3)} {lack}"
    units = [f"cluster of {quoted(way.name)}" for way in clusters]
    units += [f"stretch of {quoted(serial.time)}"] if serial and serial.stretches else []
    if inference.events == 1:
        yield f"{has}: {quoted(design.target)} is the same in every row but one."
    elif not units or (
        sure.covariance.lost is None and options.loss.share_below not in (None, 0.5)
    ):
        yield f"{has}: {_FEW_BEYOND}"
    else:
        yield (
            f"{has}: what is known comes from one {' or '.join(units)}, or from too few, so "
            "nothing can tell an effect from their own noise."
        )


def _on_short_panel(
    design: AnyDesign, options: Options, moments: AnyMoments, inference: Inference
) -> Iterator[str]:
    """The incidental parameter problem. Poisson loss does not have it."""
    trials = (
        moments.weight if inference.deviance and inference.deviance.of_shares else moments.count
    )
    rows = trials / max(inference.parameters, 1)
    has_effects = isinstance(design, Design) and design.formula.effects and design.width
    if has_effects and takes_labels(options.loss.family) and rows < _SHORT_PANEL:
        yield (
            f"With {rows:.2g} rows for each fixed effect, logistic coefficients are too large by "
            f"about {1 / max(rows - 1, 1):.0%}, and their intervals do not allow for it. Squared "
            "and Poisson loss have no such bias."
        )


def _on_few_totals(options: Options, moments: AnyMoments, inference: Inference) -> Iterator[str]:
    """A small table of counts has too few rows for robust errors to learn much from."""
    family, is_table = options.loss.family, moments.count - inference.parameters < _FEW_SPARE_ROWS
    if (
        family
        and family.dispersion
        and is_table
        and options.errors == "robust"
        and not options.penalty
    ):
        yield (
            f"Robust errors have only {counted(moments.count, 'row')} to go by. If each row counts "
            'independent events or trials, use errors "classical".'
        )


def _on_streaks(
    options: Options, moments: AnyMoments, inference: Inference, provenance: Provenance
) -> Iterator[str]:
    sample, streak = inference.sample, inference.streak
    allowed_for = inference.serial.shared if inference.serial else 0.0
    if sample is None or streak - allowed_for < max(_STREAK, 3.5 / np.sqrt(moments.count)):
        return
    # Sorting a file by its target makes streaks, and so does sorting it along a curve.
    by_curve = inference.curved is not None and _is_sorted(sample.fitted)
    by_sorting = by_curve or _is_sorted(sample.fitted + sample.residual)
    if by_sorting or is_exact(inference.squares, moments):
        return
    remedy = "If the rows come in groups, such as people or firms, pass cluster=."
    if options.time is None and not allowed_for:
        date = provenance.date_column()
        time = f"time={quoted(date)}" if date else "time= with the column that orders them"
        remedy = f"{remedy} If they are in order of time, pass {time}."
    yield (
        f"The residuals run in streaks down the rows (correlation {streak:.2f}), so the standard "
        f"errors are too small. {remedy}"
    )


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    rounding = 1e-9 * np.abs(steps).max()
    return bool(steps.min() >= -rounding or steps.max() <= rounding)


def _on_width(design: AnyDesign, options: Options, inference: Inference) -> Iterator[str]:
    if inference.basis is None and inference.parameters and not options.penalty:
        yield (
            f"With {design.width:,} columns there are no standard errors; the limit is "
            f"{MAX_WIDTH:,}. Fixed effects do not count towards it: y ~ x | g + g:h."
        )


def _on_rows(
    design: AnyDesign, options: Options, moments: AnyMoments, inference: Inference
) -> Iterator[str]:
    if inference.sample is None or is_exact(inference.squares, moments):
        return
    freedom = moments.count - inference.parameters
    variance = inference.squares / freedom if options.loss.quadratic and freedom > 0 else None
    variance = inference.deviance.dispersion if inference.deviance else variance
    if inference.influence and variance and freedom >= 8 and inference.parameters:
        cook = inference.influence.shift / (inference.parameters * variance)
        if cook > 1:
            yield (
                f"One row, {inference.influence.place}, decides much of the fit to "
                f"{quoted(design.target)} (Cook's distance {cook:.3g}). Check it"
                + ("." if inference.deviance else ", or use Huber loss.")
            )
    if inference.deviance:
        yield from _on_overdispersion(
            options, inference.deviance.dispersion, freedom, inference.sample
        )
    elif ratio := spread_ratio(inference.sample):
        remedy = "The intervals allow for it."
        if inference.uncertainty and inference.uncertainty.kind == "classical":
            remedy = "Classical errors do not allow for it; use the robust ones."
        if isinstance(design, Design) and design.ranges[design.formula.target][0] > 0:
            target = tree(design.formula.target)
            remedy = (
                f"Try log({written(target)}) as the target." if isinstance(target, Name) else remedy
            )
        yield (
            f"The spread of {quoted(design.target)} grows with the fit: it is {ratio:.1f} times as "
            f"wide in the top third as in the bottom. {remedy}"
        )


def _on_overdispersion(
    options: Options, dispersion: float | None, freedom: float, sample: Residuals
) -> Iterator[str]:
    """A yes or a no cannot be overdispersed."""
    assert options.loss.family is not None
    y = (sample.fitted + sample.residual).round(9)
    assumed = options.errors == "classical" and options.loss.family.dispersion is not None
    if assumed and dispersion and dispersion > 1.1 + 4 / np.sqrt(freedom) and (y * (1 - y)).any():
        yield (
            f"The variance is {dispersion:.2g} times what {options.loss.name} loss assumes, so "
            "classical errors are too small. Use the robust ones."
        )


def _on_curvature(design: AnyDesign, inference: Inference) -> Iterator[str]:
    if inference.curved is not None:
        remedy = "Add its square as a column."
        if isinstance(design, Design):
            term = next(
                s.term for s in design.spans if s.start == inference.curved and not s.levels
            )
            remedy = _more_bends(design, term[0])
        column = quoted(design.names[inference.curved])
        yield f"{quoted(design.target)} curves against {column}. {remedy}"


def _more_bends(design: Design, factor: Factor) -> str:
    """A square is the first thing to try. Past that a spline bends better, and stays tame."""
    source, terms = factor.source, design.formula.terms
    if factor.spline:
        return f"Try spline({source}, {min(2 * factor.spline, MAX_SPLINE_COLUMNS)})."
    degree = max(term[0].power or 0 for term in terms if term[0].source == source)
    if degree == 1:
        return f"Try poly({source}, 2), or spline({source}, 4)."
    return f"Try spline({source}, {degree + 2}) in place of its powers."


def _is_sure(design: AnyDesign, solution: Solution, inference: Inference, column: int) -> bool:
    """Whether a column's coefficient is plainly not zero, however like another the column is."""
    if inference.uncertainty is None:
        return False
    line = solution.line
    estimates = reported(design, line.anchor, np.append(line.level, line.slopes)[:, None])
    return bool(abs(estimates[column + 1, 0]) > _SURE_T * inference.uncertainty.stderr[column + 1])


def _on_columns(
    design: AnyDesign, options: Options, data: Data, solution: Solution, inference: Inference
) -> Iterator[str]:
    if solution.whitening and not options.penalty:
        alike = np.flatnonzero(solution.whitening.inflation > 100)
        if len(alike) > 1 and (pair := near_duplicates(data, alike, design)):
            first, second = (quoted(design.names[j]) for j in pair[:2])
            if not all(_is_sure(design, solution, inference, j) for j in pair[:2]):
                yield (
                    f"{first} and {second} are nearly the same (correlation {pair[2]:.4f}), so "
                    "their effects cannot be told apart. Keep one."
                )
    sure = inference.uncertainty
    if inference.alone and sure and not (sure.covariance and sure.covariance.clusters):
        single = []
        if isinstance(design, Design):
            share = data.moments.mean[:-1] * data.moments.count
            indicators = np.setdiff1d(np.flatnonzero(np.abs(share - 1) < 1e-6), design.dense)
            single = [design.names[j] for j in indicators]
        yield (
            f"{counted(inference.alone, 'coefficient')} had only one row to go by"
            f"{f' ({listed(single, 2)})' if single else ''}, so the errors must assume "
            "typical noise. Merge rare categories."
        )
