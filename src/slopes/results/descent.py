"""A textbook run: the ground that it was run on, its course, and an account of what happened."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from slopes.columns import Account
from slopes.compute.arrays import Floats, Indices
from slopes.data.plot_sample import PlotSample
from slopes.descent.loop import Status, Stop, minimise
from slopes.descent.quadratic import RidgeObjective
from slopes.descent.verdict import Spectrum, Verdict, judge
from slopes.errors import counted, listed
from slopes.fitting.build_result import coefficients
from slopes.formula.design import Design
from slopes.moments.whiten import Scaling
from slopes.report.text import account_lines, equation, number, table, wrapped
from slopes.solvers.textbook import Textbook

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class History:
    """The run as arrays, a row for each step kept. A long run keeps about 10,000 of them."""

    step: Indices
    cost: Floats
    parameters: Floats
    gradient_norm: Floats


@dataclass(frozen=True)
class DescentSetup:
    """A cost, a start and a time limit: the ground on which any rule can be run at any rate."""

    book: Textbook
    design: Design
    spectrum: Spectrum
    best: Floats
    """The parameters at the true minimum."""
    plot_sample: PlotSample
    dropped: dict[str, int]
    account: Account
    overlapping: tuple[int, ...]
    """The columns that can be computed from one another."""
    raw: bool
    start: float
    steps: int
    stop_below: float | None
    every: int
    batch_size: int
    seed: int

    @property
    def names(self) -> tuple[str, ...]:
        return ("Intercept", *self.design.names)[not self.design.intercept :]

    def original(self, w: Floats) -> dict[str, float]:
        """Parameters as coefficients in the user's units."""
        estimates = coefficients(self.design, self.book.line(w))[not self.design.intercept :]
        return dict(zip(self.names, estimates.tolist(), strict=True))

    def run(self, method: str, rate: float | None, timed: bool = False) -> DescentResult:
        """A `timed` run stops on reaching the minimum, so that its steps can be compared."""
        form, spectrum = self.book.form, self.spectrum
        objective = RidgeObjective(form, Scaling.of(form.hessian.diagonal().copy()))
        rule = self.book.rule(method, rate, self.batch_size, self.seed)
        below = max(self.stop_below or -inf, spectrum.minimum + spectrum.margin if timed else -inf)
        with np.errstate(all="ignore"):
            start = objective.at(np.full(len(self.best), float(self.start)))
            stop = Stop(1e-12, self.steps, below, above=1e6 * max(start.optimality, 1))
            run = minimise(objective, rule, start, stop, self.every)
            judgement = judge(run, rule, spectrum)
            points = run.trace.points
            history = History(
                np.array(list(points)),
                np.maximum([point.cost for point in points.values()], 0),
                np.array([point.w for point in points.values()]),
                np.linalg.norm([point.gradient for point in points.values()], axis=1),
            )
        rate, limit = getattr(rule, "rate", None), spectrum.stable_rate(rule)
        return DescentResult(
            self, method, rate, judgement.verdict, run.status, judgement.more_steps, limit, history
        )


@dataclass(frozen=True, repr=False)
class DescentResult:
    """One run, with those that were run beside it."""

    setup: DescentSetup
    method: str
    rate: float | None
    """None for conjugate gradient, which finds the length of each step."""
    verdict: Verdict
    status: Status
    more_steps: int | None
    """About how many more steps would reach the minimum, if any number would."""
    stable_rate: float | None
    """The largest rate at which this rule does not diverge."""
    trace: History
    ladder: tuple[DescentResult, ...] = ()
    race: tuple[DescentResult, ...] = ()

    @property
    def steps(self) -> int:
        return int(self.trace.step[-1])

    @property
    def cost(self) -> float:
        return float(self.trace.cost[-1])

    @property
    def minimum(self) -> float:
        """The lowest cost possible."""
        return self.setup.spectrum.minimum

    @property
    def coef(self) -> dict[str, float]:
        """The final parameters, in the units descended in."""
        return dict(zip(self.setup.names, self.trace.parameters[-1].tolist(), strict=True))

    @property
    def original(self) -> dict[str, float]:
        """The same line in the user's units."""
        return self.setup.original(self.trace.parameters[-1])

    def explanation(self) -> Iterator[str]:
        """What happened and why, as sentences."""
        setup, curvatures = self.setup, self.setup.spectrum.curvatures
        yield self._verdict_in_words().rstrip()
        if self.verdict is not Verdict.CONVERGED and curvatures[-1] > 100 * curvatures[0]:
            yield (
                f"The bowl is {number(curvatures[-1] / curvatures[0], 2)} times steeper across "
                "than along: the steep direction limits the rate, and the flat one sets the pace. "
                + ("Z-scoring makes it rounder." if setup.raw else "Its terms are much alike.")
            )
        if setup.overlapping:
            yield (
                f"{listed([setup.design.names[j] for j in setup.overlapping])} are not "
                "identified: some can be computed from the others, so the minimum is a valley. "
                "Their values are one point in it, and another start would end at another."
            )
        if setup.stop_below is not None and setup.stop_below <= self.minimum:
            yield (
                f"The cost can never get below {setup.stop_below:g}: the lowest possible is "
                f"{number(self.minimum, 7)}."
            )

    def _verdict_in_words(self) -> str:
        after, excess = f"after {counted(self.steps, 'step')}", max(self.cost - self.minimum, 0)
        minimum = f"the true minimum, {number(self.minimum, 7)}"
        state = f"{after} the cost is {number(excess, 3)} above {minimum}."
        limit = f"The largest stable rate is {number(self.stable_rate, 3)}." * bool(
            self.stable_rate
        )
        match self.verdict:
            case Verdict.DIVERGED:
                cause = "each step overshoots the valley by more than the last"
                return f"Diverged, and stopped {after}: {cause}. {limit or 'Lower the rate.'}"
            case Verdict.OSCILLATING if self.method == "sgd":
                return f"Oscillating: {state} Each batch pulls its own way; lower the rate."
            case Verdict.OSCILLATING:
                return f"Oscillating: {state} Steps jump across the valley; lower the rate. {limit}"
            case Verdict.TOO_SLOW if self.more_steps:
                more = counted(_roughly(self.more_steps), "more step")
                return f"Too slow: {state} About {more} would get there. {limit}"
            case Verdict.TOO_SLOW:
                return f"Too slow: {state} At this rate it would never get there. {limit}"
        if excess > self.setup.spectrum.margin:
            return f"Converged as far as asked, to under {self.setup.stop_below:g}: {state}"
        return f"Converged: {after} the cost is within 0.01% of {minimum}."

    def heading(self) -> str:
        setup = self.setup
        cost = "J = (1/2m) Σ residual²" if setup.book.gain == 1 else "E = (1/n) Σ residual²"
        rate = "" if self.rate is None else f" at rate {self.rate:.4g}"
        columns = "raw" if setup.raw else "z-scored" if setup.design.intercept else "scaled"
        return f"{self.method}{rate} on {cost}, with {columns} columns, from {setup.start:g}"

    def summary(self) -> str:
        setup, history = self.setup, self.trace
        shown = np.flatnonzero((history.step % setup.every == 0) | (history.step == self.steps))
        costs = [
            ["step", "cost"],
            *([f"{history.step[k]:,}", number(history.cost[k], 8)] for k in shown),
        ]
        lines = account_lines(setup.plot_sample.total, setup.dropped, setup.account)
        lines += [self.heading(), "", *table(costs, left=()), ""]
        ends = [("Original units", self.original), ("True minimum", setup.original(setup.best))]
        for title, coef in ends if setup.raw else [("Scaled units", self.coef), *ends]:
            lines += wrapped(f"{title + ':':16}{equation(setup.design.target, coef, digits=8)}")
        lines += ["", *(line for sentence in self.explanation() for line in wrapped(sentence))]
        for runs in filter(None, (self.ladder, self.race)):
            lines += ["", *table(standings(runs), left=(0, 4))]
        return "\n".join(lines)

    def plot(self) -> Figure:
        """The cost against the step, and the path over the cost's contours."""
        from slopes.report import descent_figure

        return descent_figure(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page on which the descent can be played."""
        from slopes.report import descent_page

        descent_page(self, path)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from slopes.report import notebook_html

        return notebook_html(self)


def standings(runs: Sequence[DescentResult]) -> list[list[str]]:
    """A ladder or a race as a table's heading and rows."""
    rows = [["method", "rate", "steps to converge", "final cost", "verdict"]]
    for run in runs:
        needed = f"about {_roughly(run.steps + run.more_steps):,}" if run.more_steps else "never"
        needed = f"{run.steps:,}" if run.verdict is Verdict.CONVERGED else needed
        rows.append([run.method, number(run.rate, 4), needed, number(run.cost, 7), run.verdict])
    return rows


def _roughly(count: int) -> int:
    return int(float(f"{count:.2g}"))
