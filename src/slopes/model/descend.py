"""Gradient descent exactly as it is taught, with an account of what happened."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from slopes.arrays import Floats, Indices
from slopes.descent.loop import Status, Stop, minimise
from slopes.descent.verdict import Terrain, Verdict, judge
from slopes.errors import InputError, counted
from slopes.formula.design import Design
from slopes.model.conclude import coefficients
from slopes.model.dataset import open_dataset
from slopes.model.options import ROW_CHOICE, Options, check_choice, check_range
from slopes.model.scene import Scene, scene_of
from slopes.model.text import equation, number, rows_line, table, wrapped
from slopes.moments.whiten import Scaling
from slopes.objectives.losses import Squared
from slopes.objectives.penalty import Penalty
from slopes.objectives.quadratic import Quadratic
from slopes.selection.folds import mean_errors
from slopes.solvers.problem import Goal
from slopes.solvers.solve import solve
from slopes.solvers.textbook import METHODS, Textbook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LADDER = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
MAX_STEPS = 10_000_000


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
        """A `timed` run stops as soon as it is at the minimum, so that its steps can be compared."""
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
        lesson, steps = self.lesson, counted(self.steps, "step")
        excess = max(self.cost - self.minimum, 0)
        gap = f"{number(excess, 3)} above the true minimum, {number(self.minimum, 7)}"
        more = "No number of steps at this rate would get there in practice."
        if self.more_steps is not None:
            more = f"About {counted(int(float(f'{self.more_steps:.2g}')), 'more step')} would get there."
        limit = (
            f"The largest stable rate is {number(self.stable_rate, 3)}." if self.stable_rate else ""
        )
        if self.verdict is Verdict.DIVERGED:
            yield (
                f"Diverged, and stopped after {steps}: each step overshoots the valley by more than "
                f"the last. {limit or 'Lower the rate.'}"
            )
        elif self.verdict is Verdict.OSCILLATING:
            cause = (
                "Each batch pulls its own way"
                if self.method == "sgd"
                else "Steps jump across the valley"
            )
            yield f"Oscillating: after {steps} the cost is {gap}. {cause}; lower the rate. {limit}".rstrip()
        elif self.verdict is Verdict.TOO_SLOW:
            yield f"Too slow: after {steps} the cost is {gap}. {more} {limit}".rstrip()
        elif excess > lesson.terrain.margin:
            yield f"Converged as far as asked: after {steps} the cost is under {lesson.stop_below:g}, and {gap}."
        else:
            yield f"Converged: after {steps} the cost is within 0.01% of the true minimum, {number(self.minimum, 7)}."
        curvatures = lesson.terrain.curvatures
        if (
            self.verdict is not Verdict.CONVERGED
            and (ratio := curvatures[-1] / curvatures[0]) > 100
        ):
            cure = (
                "Z-scoring the columns makes it rounder."
                if lesson.raw
                else "Its terms are much alike."
            )
            yield (
                f"The bowl is {number(ratio, 2)} times steeper across than along: the steep direction "
                f"limits the rate, and the flat one sets the pace. {cure}"
            )
        if lesson.stop_below is not None and lesson.stop_below <= self.minimum:
            yield (
                f"The cost can never get below {lesson.stop_below:g}: the lowest possible is "
                f"{number(self.minimum, 7)}."
            )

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
        lines = [*wrapped(rows_line(lesson.scene.total, lesson.dropped)), self.heading(), ""]
        lines += [*table(costs, left=()), ""]
        ends = [("Original units", self.original), ("True minimum", lesson.original(lesson.best))]
        for title, coef in ends if lesson.raw else [("Scaled units", self.coef), *ends]:
            lines += wrapped(f"{title + ':':16}{equation(lesson.design.target, coef, digits=8)}")
        lines += ["", *(line for sentence in self.explanation() for line in wrapped(sentence))]
        for runs in filter(None, (self.ladder, self.race)):
            rows = [["method", "rate", "steps to converge", "final cost", "verdict"]]
            for run in runs:
                needed = f"about {run.steps + run.more_steps:,}" if run.more_steps else "never"
                needed = f"{run.steps:,}" if run.verdict is Verdict.CONVERGED else needed
                rows.append(
                    [run.method, number(run.rate, 4), needed, number(run.cost, 7), run.verdict]
                )
            lines += ["", *table(rows, left=(0, 4))]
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


def descend(
    formula: str,
    data: Any,
    rate: float | None = None,
    steps: int = 10_000,
    start: float = 0.0,
    *,
    raw: bool = False,
    cost: str = "half-mse",
    stop_below: float | None = None,
    method: str | Sequence[str] = "gd",
    ladder: bool = False,
    batch_size: int = 32,
    seed: int = 0,
    every: int = 500,
    **options: Any,
) -> Descent:
    """Run textbook descent on a formula, updating the bias and all the weights at once.

    Args:
        rate: The learning rate. With none, a good one is chosen from the curvature.
        steps: The most steps to take. It stops sooner on convergence or divergence.
        start: The first value of every parameter.
        raw: Leave the terms and the target as they are, not z-scored.
        cost: "half-mse" is J = (1/2m) Σ residual². "mse" is twice that, and so is its gradient.
        stop_below: Stop once the cost is under this.
        method: "gd", "momentum", "cg", "adam" or "sgd". Several give a `.race`.
        ladder: Also run the rates 0.001, 0.003, … 3, as `.ladder`.
        batch_size: The rows in each step of "sgd", which shuffles them from `seed`.
        every: The summary shows the cost after every so many steps.
        **options: Those of `fit` that choose and read rows.
    """
    methods = [method] if isinstance(method, str) else list(method) or ["gd"]
    for name in methods:
        check_choice("method", name, METHODS)
    check_choice("cost", cost, ("half-mse", "mse"))
    check_range("steps", steps, 0, MAX_STEPS, closed=True)
    check_range("start", start, -1e100, 1e100, closed=True)
    for name, value, least in ("batch_size", batch_size, 1), ("every", every, 1), ("seed", seed, 0):
        check_range(name, value, least, closed=True)
    if rate is not None:
        check_range("rate", rate, 0, 1e30)
    if stop_below is not None:
        check_range("stop_below", stop_below, -inf)
    if ladder and methods[0] == "cg":
        raise InputError("cg has no rate, so it has no ladder of rates.")

    with open_dataset(
        [formula], data, Options.parse(options, ROW_CHOICE), for_pictures=True
    ) as dataset:
        design = dataset.design(raw_powers=True)
        rows = dataset.data(design, dataset.rows(design))
        book = Textbook.of(rows, design.intercept, raw, gain=2 if cost == "mse" else 1)
        best = solve(rows, Goal(Penalty.uniform(design.width), intercept=design.intercept))
        squares = mean_errors(rows, [best.line], Squared())[0]
        squares = squares if best.squares is None else best.squares / rows.moments.weight
        minimum = float(book.gain * squares / (2 * book.scale[-1] ** 2))
        terrain = Terrain(*book.spectrum, minimum, float(book.bowl.height))
        if not len(terrain.curvatures):
            raise InputError(
                "Every term is zero in every row, so the cost has no slope to descend."
            )
        lesson = Lesson(
            book,
            design,
            terrain,
            book.parameters(best.line),
            scene_of(dataset, 2000),
            dict(dataset.census.dropped),
            raw,
            start,
            int(steps),
            stop_below,
            int(every),
            int(batch_size),
            int(seed),
        )
        return replace(
            lesson.run(methods[0], rate),
            ladder=tuple(lesson.run(methods[0], rung, timed=True) for rung in LADDER if ladder),
            race=tuple(lesson.run(name, rate, timed=True) for name in methods if len(methods) > 1),
        )
