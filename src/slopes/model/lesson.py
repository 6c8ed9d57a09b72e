"""A textbook run: the ground that it was run on, its course, and an account of what happened."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from slopes.arrays import Floats, Indices
from slopes.columns import Account
from slopes.descent.loop import Status, Stop, minimise
from slopes.descent.verdict import Terrain, Verdict, judge
from slopes.errors import counted, listed
from slopes.formula.design import Design
from slopes.intake.scene import Scene
from slopes.model.conclude import coefficients
from slopes.model.text import account_lines, equation, number, table, wrapped
from slopes.moments.whiten import Scaling
from slopes.objectives.quadratic import Quadratic
from slopes.solvers.textbook import Textbook

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Course:
    """The run as arrays, a row for each step kept. A long run keeps about 10,000 of them."""

    step: Indices
    cost: Floats
    parameters: Floats
    gradient_norm: Floats


@dataclass(frozen=True)
class Lesson:
    """A cost, a start and a time limit: the ground on which any rule can be run at any rate."""

    book: Textbook
    design: Design
    terrain: Terrain
    best: Floats
    """The parameters at the true minimum."""
    scene: Scene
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

    def run(self, method: str, rate: float | None, timed: bool = False) -> Descent:
        """A `timed` run stops on reaching the minimum, so that its steps can be compared."""
        bowl, terrain = self.book.bowl, self.terrain
        objective = Quadratic(bowl, Scaling.of(bowl.hessian.diagonal().copy()))
        rule = self.book.rule(method, rate, self.batch_size, self.seed)
        below = max(self.stop_below or -inf, terrain.minimum + terrain.margin if timed else -inf)
        with np.errstate(all="ignore"):
            start = objective.at(np.full(len(self.best), float(self.start)))
            stop = Stop(1e-12, self.steps, below, above=1e6 * max(start.optimality, 1))
            run = minimise(objective, rule, start, stop, self.every)
            judgement = judge(run, rule, terrain)
            points = run.trace.points
            course = Course(
                np.array(list(points)),
                np.maximum([point.cost for point in points.values()], 0),
                np.array([point.w for point in points.values()]),
                np.linalg.norm([point.gradient for point in points.values()], axis=1),
            )
        rate, limit = getattr(rule, "rate", None), terrain.stable_rate(rule)
        return Descent(
            self, method, rate, judgement.verdict, run.status, judgement.more_steps, limit, course
        )


@dataclass(frozen=True, repr=False)
class Descent:
    """One run, with those that were run beside it."""

    lesson: Lesson
    method: str
    rate: float | None
    """None for conjugate gradient, which finds the length of each step."""
    verdict: Verdict
    status: Status
    more_steps: int | None
    """About how many more steps would reach the minimum, if any number would."""
    stable_rate: float | None
    """The largest rate at which this rule does not diverge."""
    trace: Course
    ladder: tuple[Descent, ...] = ()
    race: tuple[Descent, ...] = ()

    @property
    def steps(self) -> int:
        return int(self.trace.step[-1])

    @property
    def cost(self) -> float:
        return float(self.trace.cost[-1])

    @property
    def minimum(self) -> float:
        """The lowest cost possible."""
        return self.lesson.terrain.minimum

    @property
    def coef(self) -> dict[str, float]:
        """The final parameters, in the units descended in."""
        return dict(zip(self.lesson.names, self.trace.parameters[-1].tolist(), strict=True))

    @property
    def original(self) -> dict[str, float]:
        """The same line in the user's units."""
        return self.lesson.original(self.trace.parameters[-1])

    def explanation(self) -> Iterator[str]:
        """What happened and why, as sentences."""
        lesson, curvatures = self.lesson, self.lesson.terrain.curvatures
        yield self._verdict_in_words().rstrip()
        if self.verdict is not Verdict.CONVERGED and curvatures[-1] > 100 * curvatures[0]:
            yield (
                f"The bowl is {number(curvatures[-1] / curvatures[0], 2)} times steeper across "
                "than along: the steep direction limits the rate, and the flat one sets the pace. "
                + ("Z-scoring makes it rounder." if lesson.raw else "Its terms are much alike.")
            )
        if lesson.overlapping:
            yield (
                f"{listed([lesson.design.names[j] for j in lesson.overlapping])} are not "
                "identified: some can be computed from the others, so the minimum is a valley. "
                "Their values are one point in it, and another start would end at another."
            )
        if lesson.stop_below is not None and lesson.stop_below <= self.minimum:
            yield (
                f"The cost can never get below {lesson.stop_below:g}: the lowest possible is "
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
        if excess > self.lesson.terrain.margin:
            return f"Converged as far as asked, to under {self.lesson.stop_below:g}: {state}"
        return f"Converged: {after} the cost is within 0.01% of {minimum}."

    def heading(self) -> str:
        lesson = self.lesson
        cost = "J = (1/2m) Σ residual²" if lesson.book.gain == 1 else "E = (1/n) Σ residual²"
        rate = "" if self.rate is None else f" at rate {self.rate:.4g}"
        columns = "raw" if lesson.raw else "z-scored" if lesson.design.intercept else "scaled"
        return f"{self.method}{rate} on {cost}, with {columns} columns, from {lesson.start:g}"

    def summary(self) -> str:
        lesson, course = self.lesson, self.trace
        shown = np.flatnonzero((course.step % lesson.every == 0) | (course.step == self.steps))
        costs = [
            ["step", "cost"],
            *([f"{course.step[k]:,}", number(course.cost[k], 8)] for k in shown),
        ]
        lines = account_lines(lesson.scene.total, lesson.dropped, lesson.account)
        lines += [self.heading(), "", *table(costs, left=()), ""]
        ends = [("Original units", self.original), ("True minimum", lesson.original(lesson.best))]
        for title, coef in ends if lesson.raw else [("Scaled units", self.coef), *ends]:
            lines += wrapped(f"{title + ':':16}{equation(lesson.design.target, coef, digits=8)}")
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


def standings(runs: Sequence[Descent]) -> list[list[str]]:
    """A ladder or a race as a table's heading and rows."""
    rows = [["method", "rate", "steps to converge", "final cost", "verdict"]]
    for run in runs:
        needed = f"about {_roughly(run.steps + run.more_steps):,}" if run.more_steps else "never"
        needed = f"{run.steps:,}" if run.verdict is Verdict.CONVERGED else needed
        rows.append([run.method, number(run.rate, 4), needed, number(run.cost, 7), run.verdict])
    return rows


def _roughly(count: int) -> int:
    return int(float(f"{count:.2g}"))
