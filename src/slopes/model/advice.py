"""The warnings on a fit, gravest first. Each names what it is about and what to do."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from slopes.errors import counted, listed, quoted
from slopes.formula.design import Design
from slopes.formula.expression import Name, label, tree, written
from slopes.inference.diagnostics import near_duplicates, spread_ratio
from slopes.intake.options import Options
from slopes.model.evidence import AnyDesign, Evidence
from slopes.moments.moments import Moments
from slopes.moments.wide import AnyMoments
from slopes.solvers.problem import Solution


def advise(
    design: AnyDesign, options: Options, moments: AnyMoments, solution: Solution, evidence: Evidence
) -> tuple[str, ...]:
    return (
        *_on_descent(options, solution),
        *_on_rank(design, options, moments, solution, evidence),
        *_on_rows(design, options, moments, solution, evidence),
        *_on_columns(design, options, moments, solution, evidence),
    )


def _on_descent(options: Options, solution: Solution) -> Iterator[str]:
    if not solution.converged:
        run = solution.runs[-1]
        remedy = "Use fewer terms, or add a ridge penalty."
        yield (
            f"Not at the minimum: descent {run.status} after {counted(solution.steps, 'step')}, at "
            f"optimality {run.point.optimality:.1e}. "
            + (remedy if options.method == "auto" else 'Use method "auto" to get there.')
        )


def _on_rank(
    design: AnyDesign, options: Options, moments: AnyMoments, solution: Solution, evidence: Evidence
) -> Iterator[str]:
    if not moments.squares[-1]:
        yield f"{quoted(design.target)} is the same in every row. Check the column and the filter."
    if evidence.parameters >= moments.count and not options.penalty:
        yield (
            f"With {counted(design.width + design.intercept, 'coefficient')} for "
            f"{counted(moments.count, 'row')} the fit passes through every row, and says nothing "
            "of new ones. Use fewer terms, or a penalty."
        )
    if evidence.tied:
        yield (
            f"Many values of {quoted(design.target)} lie exactly on the fit, so this loss can give "
            "no standard errors. With few rows or many ties, use squared loss."
        )
    redundant = solution.whitening.redundant if solution.whitening else {}
    repeats = {j: np.setdiff1d(np.flatnonzero(mix), j) for j, mix in redundant.items()}
    constant = [design.names[j] for j, others in repeats.items() if not len(others)]
    if not isinstance(moments, Moments):
        constant = [design.names[j] for j in np.flatnonzero(moments.squares[:-1] == 0)]
    if isinstance(design, Design):
        constant += [label(source) for source, levels in design.levels.items() if len(levels) == 1]
    if repeated := [j for j, others in repeats.items() if len(others)]:
        originals = sorted({int(k) for j in repeated for k in repeats[j]})
        yield (
            f"Dropped {listed([design.names[j] for j in repeated])}, which can be computed from "
            f"{listed([design.names[j] for j in originals])}. Keep only the ones you want to read."
        )
    if constant:
        yield f"Dropped {listed(constant)}: the same in every row used. Leave such terms out."
    if not isinstance(moments, Moments) and not options.penalty:
        yield (
            f"With {design.width:,} columns, repeats among them are not looked for, and only a few "
            "numeric terms can have standard errors. Merge rare categories to get all of them."
        )


def _on_rows(
    design: AnyDesign, options: Options, moments: AnyMoments, solution: Solution, evidence: Evidence
) -> Iterator[str]:
    if evidence.sample is None or evidence.squares <= 1e-20 * moments.squares[-1]:
        return
    freedom = moments.count - evidence.parameters
    if evidence.influence and options.loss == "squared" and freedom >= 8 and evidence.parameters:
        cook = evidence.influence.shift / (evidence.parameters * evidence.squares / freedom)
        if cook > 1:
            yield (
                f"One row, {evidence.influence.place}, decides much of the fit to "
                f"{quoted(design.target)} (Cook's distance {cook:.3g}). Check it, or use "
                "Huber loss."
            )
    if ratio := spread_ratio(evidence.sample):
        remedy = "The intervals allow for it."
        if evidence.uncertainty and evidence.uncertainty.kind == "classical":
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


def _on_columns(
    design: AnyDesign, options: Options, moments: AnyMoments, solution: Solution, evidence: Evidence
) -> Iterator[str]:
    if evidence.curved is not None:
        remedy = "Add its square as a column."
        if isinstance(design, Design):
            term = next(s.term for s in design.spans if s.start == evidence.curved and not s.levels)
            lone = [t[0].power or 0 for t in design.formula.terms if t[0].source == term[0].source]
            remedy = f"Try poly({term[0].source}, {max(lone) + 1})."
        column = quoted(design.names[evidence.curved])
        yield f"{quoted(design.target)} curves against {column}. {remedy}"
    if isinstance(moments, Moments) and solution.whitening and not options.penalty:
        alike = np.flatnonzero(solution.whitening.inflation > 100)
        if len(alike) > 1 and (pair := near_duplicates(moments, alike, design.families)):
            first, second = (quoted(design.names[j]) for j in pair[:2])
            yield (
                f"{first} and {second} are nearly the same (correlation {pair[2]:.4f}), so their "
                "effects cannot be told apart. Keep one."
            )
    if evidence.alone and evidence.uncertainty:
        single = []
        if isinstance(design, Design) and isinstance(moments, Moments):
            share = moments.mean[:-1] * moments.count
            indicators = np.setdiff1d(np.flatnonzero(np.abs(share - 1) < 1e-6), design.dense)
            single = [design.names[j] for j in indicators]
        yield (
            f"{counted(evidence.alone, 'coefficient')} had only one row to go by"
            f"{f' ({listed(single, 2)})' if single else ''}, so the errors must assume "
            "typical noise. Merge rare categories."
        )
