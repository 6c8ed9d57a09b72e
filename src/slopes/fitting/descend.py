"""Gradient descent exactly as it is taught."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from slopes.checks import check_choice, check_flag, check_range
from slopes.data.dataset import open_dataset
from slopes.data.plot_sample import plot_sample_of
from slopes.descent.verdict import Spectrum
from slopes.errors import InputError
from slopes.inference.null_space import NullSpace
from slopes.losses.penalty import Penalty
from slopes.losses.squared import Squared
from slopes.options import Options, markers_of
from slopes.results.descent import DescentResult, DescentSetup
from slopes.selection.folds import mean_errors
from slopes.solvers.choose import solve
from slopes.solvers.problem import Specification
from slopes.solvers.textbook import METHODS, Textbook

LADDER = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
MAX_STEPS = 10_000_000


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
) -> DescentResult:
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
    check_flag("raw", raw)
    if isinstance(ladder, str):
        check_flag("ladder", ladder)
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
        [formula],
        data,
        Options(missing=markers_of(options.pop("missing", ())), **options),
        for_pictures=True,
    ) as dataset:
        design = dataset.design(raw_powers=True)
        rows = dataset.data(design, dataset.rows(design))
        book = Textbook.of(rows, design.intercept, raw, gain=2 if cost == "mse" else 1)
        spec = Specification(Penalty.uniform(design.width), intercept=design.intercept)
        best = solve(rows, spec)
        null = NullSpace.of(rows.moments, spec, best)
        squares = mean_errors(rows, [best.line], Squared())[0]
        squares = squares if best.squares is None else best.squares / rows.moments.weight
        minimum = float(book.gain * squares / (2 * book.scale[-1] ** 2))
        spectrum = Spectrum(*book.spectrum, minimum, float(book.form.height))
        if not len(spectrum.curvatures):
            raise InputError(
                "Every term is zero in every row, so the cost has no slope to descend."
            )
        setup = DescentSetup(
            book,
            design,
            spectrum,
            book.parameters(best.line),
            plot_sample_of(dataset, 2000),
            dict(dataset.stats.dropped),
            dataset.account,
            tuple(np.flatnonzero(null.touched).tolist()) if null else (),
            raw,
            start,
            int(steps),
            stop_below,
            int(every),
            int(batch_size),
            int(seed),
        )
        return replace(
            setup.run(methods[0], rate),
            ladder=tuple(setup.run(methods[0], rung, timed=True) for rung in LADDER if ladder),
            race=tuple(setup.run(name, rate, timed=True) for name in methods if len(methods) > 1),
        )
