"""A textbook descent, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from slopes.descent.verdict import Verdict
from slopes.errors import counted, listed
from slopes.report.digest import MAX_TABLE_TERMS, Digest
from slopes.report.table import ReportTable
from slopes.report.text import (
    account_lines,
    equation,
    first_of,
    joined,
    number,
    rows_line,
    screen,
    wrapped,
)
from slopes.results.descent import DescentResult

_NARROW = 100
"""A ratio of the steepest curvature to the flattest that explains a failure to converge."""


def summarise_descent(descent: DescentResult) -> str:
    setup = descent.setup
    rows = account_lines(setup.plot_sample.total, setup.dropped, setup.account)
    ends = _ends(descent, "Scaled units:", "Original units:", "True minimum:")
    equations = [
        f"{title:16}{equation(setup.design.target, coef, digits=8)}" for title, coef in ends.items()
    ]
    return screen(
        [*rows, _heading(descent)],
        _costs(descent).lines(),
        wrapped(*equations),
        wrapped(*explanation(descent)),
        *(_standings(title, runs, (0, 4)).lines() for title, runs in _contests(descent).items()),
    )


def descent_digest(descent: DescentResult) -> Digest:
    setup = descent.setup
    ends = _ends(descent, "scaled units", "your units", "true minimum")
    rows = [
        [name, *(number(coef[name], 7) for coef in ends.values())]
        for name in setup.names[:MAX_TABLE_TERMS]
    ]
    note = first_of(len(rows), len(setup.names), "term")
    return Digest(
        kind="Descent",
        title=setup.design.formula.text,
        headline=_heading(descent),
        rows=rows_line(setup.plot_sample.total, setup.dropped, setup.account.skipped),
        sentences=[*explanation(descent), *setup.account.notes],
        tables=[
            ReportTable(["term", *ends], rows, title="Where it ended", note=note),
            *(_standings(title, runs, (0,)) for title, runs in _contests(descent).items()),
        ],
        warnings=setup.account.warnings,
    )


def explanation(descent: DescentResult) -> Iterator[str]:
    """What happened and why, as sentences."""
    setup, settings = descent.setup, descent.setup.settings
    flattest, steepest = setup.spectrum.curvatures[[0, -1]]
    yield verdict_in_words(descent)
    if descent.verdict is not Verdict.CONVERGED and steepest > _NARROW * flattest:
        yield (
            f"The bowl is {number(steepest / flattest, 2)} times steeper across "
            "than along: the steep direction limits the rate, and the flat one sets the pace. "
            + ("Z-scoring makes it rounder." if settings.raw else "Its terms are much alike.")
        )
    if setup.overlapping:
        yield (
            f"{listed([setup.design.names[j] for j in setup.overlapping])} are not "
            "identified: some can be computed from the others, so the minimum is a valley. "
            "Their values are one point in it, and another start would end at another."
        )
    if settings.stop_below is not None and settings.stop_below <= descent.minimum:
        yield (
            f"The cost can never get below {settings.stop_below:g}: the lowest possible is "
            f"{number(descent.minimum, 7)}."
        )


def verdict_in_words(descent: DescentResult) -> str:
    after = f"after {counted(descent.steps, 'step')}"
    excess = max(descent.cost - descent.minimum, 0)
    minimum = f"the true minimum, {number(descent.minimum, 7)}"
    state = f"{after} the cost is {number(excess, 3)} above {minimum}."
    limit = ""
    if descent.stable_rate:
        limit = f"The largest stable rate is {number(descent.stable_rate, 3)}."
    match descent.verdict:
        case Verdict.DIVERGED:
            cause = "each step overshoots the valley by more than the last"
            return f"Diverged, and stopped {after}: {cause}. {limit or 'Lower the rate.'}"
        case Verdict.OSCILLATING if descent.method == "sgd":
            return f"Oscillating: {state} Each batch pulls its own way; lower the rate."
        case Verdict.OSCILLATING:
            advice = "Steps jump across the valley; lower the rate."
            return joined(f"Oscillating: {state}", advice, limit)
        case Verdict.TOO_SLOW if descent.more_steps:
            more = counted(_roughly(descent.more_steps), "more step")
            return joined(f"Too slow: {state} About {more} would get there.", limit)
        case Verdict.TOO_SLOW:
            return joined(f"Too slow: {state} At this rate it would never get there.", limit)
    if excess > descent.setup.spectrum.margin:
        stop_below = descent.setup.settings.stop_below
        return f"Converged as far as asked, to under {stop_below:g}: {state}"
    return f"Converged: {after} the cost is within 0.01% of {minimum}."


def _heading(descent: DescentResult) -> str:
    settings = descent.setup.settings
    cost = "E = (1/n) Σ residual²" if settings.cost == "mse" else "J = (1/2m) Σ residual²"
    rate = "" if descent.rate is None else f" at rate {descent.rate:.4g}"
    scaling = "z-scored" if descent.setup.design.intercept else "scaled"
    columns = "raw" if settings.raw else scaling
    return f"{descent.method}{rate} on {cost}, with {columns} columns, from {settings.start:g}"


def _ends(
    descent: DescentResult, scaled: str, original: str, best: str
) -> dict[str, dict[str, float]]:
    """The final line in each of its units, and then the true minimum, under the titles given."""
    ends = {original: descent.original, best: descent.setup.best_original}
    return ends if descent.setup.settings.raw else {scaled: descent.coef} | ends


def _costs(descent: DescentResult) -> ReportTable:
    steps, costs = descent.trace.step, descent.trace.cost
    shown = np.flatnonzero((steps % int(descent.setup.settings.every) == 0) | (steps == steps[-1]))
    rows = [[f"{steps[k]:,}", number(costs[k], 8)] for k in shown]
    return ReportTable(["step", "cost"], rows, prose=())


def _contests(descent: DescentResult) -> dict[str, Sequence[DescentResult]]:
    contests = {"The ladder": descent.ladder, "The race": descent.race}
    return {title: runs for title, runs in contests.items() if runs}


def _standings(title: str, runs: Sequence[DescentResult], prose: tuple[int, ...]) -> ReportTable:
    records = [
        {
            "method": run.method,
            "rate": number(run.rate, 4),
            "steps to converge": _steps_needed(run),
            "final cost": number(run.cost, 7),
            "verdict": run.verdict,
        }
        for run in runs
    ]
    return ReportTable.of(records, prose, title)


def _steps_needed(run: DescentResult) -> str:
    if run.verdict is Verdict.CONVERGED:
        return f"{run.steps:,}"
    return f"about {_roughly(run.steps + run.more_steps):,}" if run.more_steps else "never"


def _roughly(count: int) -> int:
    return int(float(f"{count:.2g}"))
