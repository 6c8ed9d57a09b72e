"""How a descent was set up, in full: enough to do it again by hand."""

from __future__ import annotations

from collections.abc import Iterator

from slopes.errors import counted
from slopes.formula.design import Design
from slopes.formula.expression import label
from slopes.report.table import ReportTable
from slopes.report.text import first_of, number
from slopes.results.descent import DescentResult, DescentSetup

MAX_TERMS = 50
_DIGITS = 12
_UPDATES = {
    "gd": "w ← w − rate × gradient.",
    "momentum": "v ← momentum × v − rate × gradient, then w ← w + v. v starts at 0.",
    "adam": "a ← beta1 × a + (1 − beta1) × gradient and s ← beta2 × s + (1 − beta2) × gradient², "
    "then w ← w − rate × (a / (1 − beta1^t)) / (√(s / (1 − beta2^t)) + epsilon). "
    "a and s start at 0, and t counts the steps from 1.",
    "sgd": "w ← w − rate × the gradient on the next batch_size rows. Each epoch takes the rows in "
    "the order of the next permutation(m) of one numpy.random.default_rng(seed), and its last "
    "batch has those that are left.",
    "cg": "d ← beta × d − gradient, then w moves along d to where the cost is lowest. d starts at "
    "0, and with g the gradient before, beta is ",
}
_SCHEDULES = {
    "inverse": "rate / (1 + k / half_life)",
    "exponential": "rate × 0.5^(k / half_life)",
}


def heading(descent: DescentResult) -> str:
    settings, setup = descent.settings, descent.setup
    rate = "" if descent.rate is None else f" at rate {exactly(descent.rate)}"
    if settings.raw:
        columns = "raw columns"
    else:
        scaled = "z-scored" if setup.design.intercept else "scaled"
        columns = f"{scaled} {'columns' if settings.scale == 'both' else 'inputs'}"
    if isinstance(settings.start, tuple):
        start = f"[{', '.join(map(exactly, settings.start))}]"
    else:
        start = exactly(settings.start)
    return f"{descent.method}{rate} on {cost_formula(descent)}, with {columns}, from {start}"


def cost_formula(descent: DescentResult) -> str:
    setup = descent.setup
    text = "E = (1/n) Σ residual²" if descent.settings.cost == "mse" else setup.taught.formula
    if setup.cost.penalty.l1.any():
        text += " + Σ l1 × |w|"
    return text + (" + Σ l2 × w²/2" if setup.cost.penalty.l2.any() else "")


def recipe(descent: DescentResult) -> Iterator[str]:
    """The gradient, the update and the constants, a paragraph each."""
    yield _gradient(descent)
    yield update(descent)
    if descent.constants:
        yield f"Constants: {constants(descent)}."
    if descent.setup.strength is not None:
        options = descent.setup.options
        how = ", chosen by cross-validation" if options.cross_validated else ""
        yield (
            f"Penalty: {options.penalty} of strength {exactly(descent.setup.strength)}{how}. "
            "The table has it in the units descended in."
        )


def constants(descent: DescentResult) -> str:
    return ", ".join(f"{name} = {exactly(value)}" for name, value in descent.constants.items())


def exactly(value: float) -> str:
    """The shortest text that reads back as this very number."""
    return repr(value if isinstance(value, int) else float(value)).removesuffix(".0")


def update(descent: DescentResult, title: str = "Each step") -> str:
    settings, setup = descent.settings, descent.setup
    if callable(settings.method):
        return f"{title}: w ← what {descent.method} returns for (w, gradient).{_corner(setup)}"
    text = f"{title}: {_UPDATES[settings.method]}"
    if settings.method == "cg":
        beta = "|gradient|²" if setup.quadratic else "max(gradient · (gradient − g), 0)"
        return f"{text}{beta} / |g|².{_corner(setup)}"
    if settings.method == "sgd" and setup.rows is not None:
        text += f" An epoch is {counted(settings.steps_in_epoch(setup.count), 'step')}."
        if len(setup.rows) < setup.count:
            text += (
                f" Here the batches come from an even sample of {len(setup.rows):,} rows, and the "
                "gradient on all the rows less that on the sample is added to each."
            )
    if callable(settings.schedule):
        text += " After k steps, the rate used is rate × your schedule(k)."
    elif settings.schedule in _SCHEDULES:
        text += f" After k steps, the rate used is {_SCHEDULES[settings.schedule]}."
    return text + _corner(setup)


def _corner(setup: DescentSetup) -> str:
    if setup.cost.penalty.smooth:
        return ""
    return " A weight that would cross zero stops there, and leaves it only against its gradient."


def _gradient(descent: DescentResult) -> str:
    setup, penalty = descent.setup, descent.setup.cost.penalty
    mean, rows = ("(2/n)", "n") if descent.settings.cost == "mse" else ("(1/m)", "m")
    text = f"Gradient: {mean} Σ {setup.taught.derivative} × x"
    text += " + l2 × w" if penalty.l2.any() else ""
    text += " + l1 × sign(w)" if penalty.l1.any() else ""
    text += f", where {setup.taught.where} and {rows} = {setup.count:,}"
    text += ". The bias comes first, and its x is 1." if setup.design.intercept else "."
    if isinstance(setup.design, Design) and setup.design.formula.offset:
        text += f" Each prediction has {label(setup.design.formula.offset)} added"
        unit = float(setup.book.scale[-1])
        text += "." if unit == 1 else ", over the target's scale. The target is scaled net of it."
    if setup.weight is not None:
        text += " Each row counts by its weight over the mean weight."
    if penalty.l1.any():
        text += " Where w is 0, the l1 part moves the rest towards 0 by up to l1."
    return text


def columns_table(descent: DescentResult) -> ReportTable | None:
    """What each column is scaled by, and the penalty on its weight. None if there is neither."""
    setup, penalty = descent.setup, descent.setup.cost.penalty
    scaling, names = descent.scaling, setup.design.names[:MAX_TERMS]
    scales_target = not descent.settings.raw and descent.settings.scale == "both"
    records = [{"column": name} for name in [*names, *[setup.design.target] * scales_target]]
    for record in [] if descent.settings.raw else records:
        centre, scale = (number(value, _DIGITS) for value in scaling[record["column"]])
        record |= {"subtract": centre, "divide by": scale}
    for heading, strengths in ("l1", penalty.l1), ("l2", penalty.l2):
        if strengths.any():
            slopes = dict(zip(setup.names, strengths.tolist(), strict=True))
            for record in records:
                record[heading] = number(slopes.get(record["column"]), _DIGITS)
    if not records or len(records[0]) == 1:
        return None
    note = first_of(len(names), setup.design.width, "term")
    return ReportTable.of(records, title="The columns", note=note).narrowed(40, (0,))
