"""What became of a descent and why, in sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import floor, inf, log10

import numpy as np

from slopes.compute.arrays import EPSILON, Floats
from slopes.descent.loop import Status
from slopes.descent.verdict import CLOSE, Verdict
from slopes.errors import counted, listed
from slopes.report.text import joined, number
from slopes.results.descent import DescentResult, DescentSetup

_NARROW = 100
"""A ratio of the steepest curvature to the flattest that explains a failure to converge."""
_STRENGTHS = {
    "gd": "gd needs nothing but a rate that suits every direction.",
    "momentum": "Momentum keeps part of each step, so its speed builds up along a flat direction.",
    "cg": "cg goes to the lowest point along each direction, and picks the next so as not to undo "
    "that.",
    "adam": "Adam divides each step by the recent size of its gradient, so a gentle slope does not "
    "slow it.",
    "sgd": "sgd reads only a batch of the rows in each step.",
}


def explanation(descent: DescentResult) -> Iterator[str]:
    setup, settings = descent.setup, descent.settings
    yield verdict_in_words(descent)
    if setup.separated:
        yield (
            "The cost has no minimum: some terms separate some rows perfectly, so ever larger "
            "weights fit them ever better. More steps only grow the weights. A ridge penalty "
            "gives it one."
        )
    paced = settings.method in ("gd", "momentum", "sgd") and setup.options.loss.quadratic
    if paced and descent.verdict is not Verdict.CONVERGED and _narrowness(setup) > _NARROW:
        yield (
            f"{_shape(setup)}: the steep direction limits the rate, and the flat one sets the "
            "pace. "
            + ("Z-scoring makes it rounder." if settings.raw else "Its terms are much alike.")
        )
    if setup.null and setup.null.touched.any():
        overlapping = listed([setup.design.names[j] for j in np.flatnonzero(setup.null.touched)])
        yield (
            f"{overlapping} are not identified: some can be computed from the others, so the "
            "minimum is a valley. Their values are one point in it, and another start would end "
            "at another."
        )
    if setup.null and len(setup.null.constant):
        constant = listed([setup.design.names[j] for j in setup.null.constant])
        ones = " The bias needs no column of ones." if setup.design.intercept else ""
        yield f"The rows say nothing of a weight for {constant}, whose value never changes.{ones}"
    if settings.stop_below is not None and settings.stop_below <= descent.minimum:
        yield (
            f"The cost can never get below {settings.stop_below:g}: the lowest possible is "
            f"{number(descent.minimum, 7)}."
        )


def verdict_in_words(descent: DescentResult) -> str:
    if descent.verdict is Verdict.CONVERGED:
        return _converged(descent)
    limit = ""
    if descent.stable_rate:
        limit = f"The largest stable rate is {_rounded_down(descent.stable_rate)}."
    if descent.verdict is Verdict.DIVERGED:
        return joined(_diverged(descent), limit or _against_diverging(descent))
    if descent.verdict is Verdict.OSCILLATING:
        there = descent.cost - descent.minimum <= descent.setup.spectrum.margin
        dip = "That is a passing dip, which further steps would leave." if there else ""
        return joined(f"Oscillating: {_state(descent)}", dip, _swinging(descent), limit)
    return joined(f"Too slow: {_state(descent)}", _outlook(descent), limit)


def steps_needed(run: DescentResult) -> str:
    """For a table."""
    if run.converged_at is not None:
        return f"{run.converged_at:,}"
    if run.more_steps:
        return f"about {_roughly(run.steps + run.more_steps):,}"
    return "never" if run.verdict is Verdict.DIVERGED else "not reached"


def race_in_words(race: Sequence[DescentResult]) -> str:
    """Who won, and why."""
    setup = race[0].setup
    arrivals = [run.converged_at for run in race if run.converged_at is not None]
    if not arrivals:
        nearest = min(race, key=lambda run: run.cost)
        return f"No method converged. The lowest cost is that of {nearest.method}. {_shape(setup)}."
    winners = [run for run in race if run.converged_at == min(arrivals)]
    names = " and ".join(run.method for run in winners)
    outcome = "won" if len(winners) == 1 else "tied"
    sentences = [f"The race: {names} {outcome}, in {counted(min(arrivals), 'step')}."]
    plain = min((_arrival(run) for run in race if run.method == "gd"), default=min(arrivals))
    if min(arrivals):
        quick = (run for run in race if _arrival(run) == min(arrivals) or _arrival(run) < plain)
        methods = (run.method for run in quick if run.method != "momentum" or not _is_round(setup))
        sentences += [f"{_shape(setup)}.", *(_STRENGTHS.get(method, "") for method in methods)]
    for run in race:
        if _arrival(run) > plain and _overshoots_everywhere(run):
            kept = number(run.constants["momentum"])
            sentences.append(f"With a momentum of {kept}, steps swing past the minimum and back.")
    if len({run.rate for run in race} - {None}) > 1:
        sentences.append("Each has a rate of its own; give one to compare them at the same.")
    return joined(*sentences)


def _arrival(run: DescentResult) -> float:
    return inf if run.converged_at is None else run.converged_at


def _converged(descent: DescentResult) -> str:
    spectrum = descent.setup.spectrum
    if descent.cost - spectrum.minimum > spectrum.margin:
        below = descent.settings.stop_below
        return f"Converged as far as asked, to under {below:g}: {_state(descent)}"
    assert descent.converged_at is not None
    if descent.cost < spectrum.minimum - spectrum.margin:  # Only where that was not certain.
        return (
            f"Converged: after {counted(descent.converged_at, 'step')} the cost is as low as a "
            f"search had found, {number(spectrum.minimum, 7)}, and it ends lower still."
        )
    # Adam and sgd can leave the minimum again at any later step.
    may_leave = descent.settings.has_own_steps or descent.settings.method in ("adam", "sgd")
    until = " to the end of this run" if may_leave else ""
    relative = spectrum.margin <= CLOSE * abs(spectrum.minimum)
    near = f"{CLOSE:.2%}" if relative else number(1.01 * spectrum.margin, 3)  # Never rounded down.
    return (
        f"Converged: after {counted(descent.converged_at, 'step')} the cost is within {near} of "
        f"{_minimum(descent)}, and it stays there{until}."
    )


def _diverged(descent: DescentResult) -> str:
    after, costs = f"after {counted(descent.steps, 'step')}", descent.trace.cost
    cause = f"the cost has gone from {number(costs[0], 3)} to {number(costs[-1], 3)}"
    if descent.stable_rate and descent.rate and descent.rate > descent.stable_rate:
        cause = "each step overshoots the valley by more than the last"
    elif descent.status is Status.DIVERGED and costs[-1] <= costs[0]:
        cause = "the next step leads to a cost that is not a finite number"
    if descent.status is not Status.DIVERGED:
        return f"Diverged: {_state(descent)} {cause.capitalize()}."
    overflow = ", before the numbers overflow" if descent.settings.exact else ""
    return f"Diverged, and stopped {after}{overflow}: {cause}."


def _against_diverging(descent: DescentResult) -> str:
    trace = descent.trace
    if callable(descent.settings.method) and len(trace.step) > 1:
        step = trace.parameters[1] - trace.parameters[0]
        if step @ trace.gradient[0] > 0:
            return "Its first step goes uphill, as the gradient does. Subtract the gradient."
    return "Take smaller steps."


def _swinging(descent: DescentResult) -> str:
    setup, falling = descent.setup, 'lower the rate, or let it fall by schedule "inverse".'
    if descent.rate is None:
        return "Steps jump across the valley."
    if descent.settings.schedule != "constant":
        falling = "lower the rate, or take more steps."
    if descent.settings.method == "sgd":
        return f"Each batch pulls its own way; {falling}"
    if setup.taught.cornered:
        return f"The cost has corners, and steps jump across them; {falling}"
    if descent.settings.method == "momentum":
        return "Steps carry it past the minimum; lower the momentum or the rate."
    return "Steps jump across the valley; lower the rate."


def _outlook(descent: DescentResult) -> str:
    last = descent.trace.parameters[-2:]
    if descent.status is Status.STALLED or (len(last) == 2 and _all_but_equal(*last)):
        return "Its steps no longer move it."
    if descent.settings.schedule == "exponential":
        return "Its rate keeps halving, so it may never get there. Raise the rate or half_life."
    if not descent.more_steps:
        return ""
    more = counted(_roughly(descent.more_steps), "more step")
    foreseen = descent.settings.method == "gd" and descent.stable_rate
    return f"{'About' if foreseen else 'If it kept this pace, about'} {more} would get there."


def _all_but_equal(w: Floats, later: Floats) -> bool:
    return bool(np.abs(later - w).max() <= 4 * EPSILON * np.abs(w).max())


def _state(descent: DescentResult) -> str:
    excess = number(max(descent.cost - descent.minimum, 0), 3)
    return f"after {counted(descent.steps, 'step')} the cost is {excess} above {_minimum(descent)}."


def _minimum(descent: DescentResult) -> str:
    name = "the true minimum" if descent.setup.certain else "the lowest found"
    name = "what it falls towards" if descent.setup.separated else name
    return f"{name}, {number(descent.minimum, 7)}"


def _narrowness(setup: DescentSetup) -> float:
    return float(setup.spectrum.curvatures[-1] / setup.spectrum.curvatures[0])


def _is_round(setup: DescentSetup) -> bool:
    return _narrowness(setup) < 1.5


def _shape(setup: DescentSetup) -> str:
    if _is_round(setup):
        return "The bowl is about as steep in every direction"
    return f"The bowl is {number(_narrowness(setup), 2)} times steeper across than along"


def _overshoots_everywhere(run: DescentResult) -> bool:
    """Whether it is momentum that is underdamped even in the flattest direction."""
    if run.settings.method != "momentum" or not run.stable_rate or run.verdict is Verdict.DIVERGED:
        return False
    pull = run.constants["rate"] * run.setup.spectrum.curvatures[0]
    return bool(run.constants["momentum"] and pull > (1 - run.constants["momentum"] ** 0.5) ** 2)


def _rounded_down(rate: float) -> str:
    """So that the rate as printed is stable too."""
    unit = 10.0 ** (floor(log10(rate)) - 3)
    return number(floor(rate / unit * (1 + 1e-12)) * unit, 5)


def _roughly(count: int) -> int:
    return int(float(f"{count:.2g}"))
