"""A textbook descent, or several formulas', as a screen of text and as a page's digest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from slopes.descent.recording import History
from slopes.formula.design import Design
from slopes.report.aim import fitted_name
from slopes.report.descent_recipe import (
    MAX_TERMS,
    columns_table,
    constants,
    cost_formula,
    exactly,
    heading,
    recipe,
    update,
)
from slopes.report.descent_verdict import explanation, race_in_words, steps_needed
from slopes.report.digest import Digest
from slopes.report.table import ReportTable
from slopes.report.text import (
    WIDTH,
    account_lines,
    equation,
    first_of,
    number,
    rows_line,
    screen,
    shortened,
    wrapped,
)
from slopes.results.descent import DescentResult, DescentSetup, DescentsResult

_FEW_PARAMETERS = 2
_STEP_AND_COST, _NUMBER = 24, 12
"""The characters that those two columns of the log take, and those that any other needs."""


def summarise_descent(descent: DescentResult) -> str:
    setup, columns = descent.setup, columns_table(descent)
    ends = _ends(descent, "Scaled units:", "Original units:", "True minimum:")
    fitted = fitted_name(setup.design, setup.options)
    equations = [f"{title:16}{equation(fitted, coef, digits=8)}" for title, coef in ends.items()]
    return screen(
        [*_account(setup), *wrapped(heading(descent), *recipe(descent))],
        *map(_lines, [*([columns] if columns else []), *_log(descent)]),
        wrapped(*equations),
        wrapped(*explanation(descent)),
        *(table.lines() for table in _contests(descent)),
        wrapped(*_winner(descent), *_other_recipes(descent)),
    )


def descent_digest(descent: DescentResult) -> Digest:
    setup, columns = descent.setup, columns_table(descent)
    ends = _ends(descent, "scaled units", "your units", "true minimum")
    ends["gradient"] = dict(zip(setup.names, descent.trace.gradient[-1].tolist(), strict=True))
    rows = [
        [name, *(number(coef.get(name), 7) for coef in ends.values())]
        for name in setup.names[:MAX_TERMS]
    ]
    note = first_of(len(rows), len(setup.names), "term")
    return Digest(
        kind="Descent",
        title=formula_text(setup),
        headline=heading(descent),
        rows=rows_line(setup.count, setup.dropped, setup.account.skipped),
        sentences=[
            *explanation(descent),
            *_winner(descent),
            *recipe(descent),
            *_other_recipes(descent),
            *setup.account.notes,
        ],
        tables=[
            ReportTable(["term", *ends], rows, title="Where it ended", note=note),
            *_contests(descent),
            *([columns] if columns else []),
        ],
        warnings=setup.account.warnings,
    )


def summarise_descents(result: DescentsResult) -> str:
    descents = result.descents
    contests = (
        [*wrapped(f"Formula {k}:"), *table.lines()]
        for k, descent in enumerate(descents, 1)
        for table in _contests(descent)
    )
    return screen(
        [*_account(descents[0].setup), *wrapped(_shared_heading(descents), update(descents[0]))],
        wrapped(*(f"{k}. {formula_text(each.setup)}" for k, each in enumerate(descents, 1))),
        _formulas(descents).without("formula").lines(),
        wrapped(*_each_verdict(descents)),
        *contests,
    )


def descents_digest(result: DescentsResult) -> Digest:
    descents, setup = result.descents, result.descents[0].setup
    return Digest(
        kind="Descents",
        title=f"Formulas for {setup.design.target}",
        headline=_shared_heading(descents),
        rows=rows_line(setup.count, setup.dropped, setup.account.skipped),
        sentences=[update(descents[0]), *_each_verdict(descents), *setup.account.notes],
        tables=[_formulas(descents)],
        warnings=setup.account.warnings,
    )


def formula_text(setup: DescentSetup) -> str:
    return setup.design.formula.text if isinstance(setup.design, Design) else "y ~ X"


def logged(descent: DescentResult) -> History:
    """The steps that the summary prints: each multiple of `every`, and the last."""
    steps = descent.trace.step
    return descent.trace[(steps % int(descent.settings.every) == 0) | (steps == steps[-1])]


def _account(setup: DescentSetup) -> list[str]:
    return account_lines(setup.count, setup.dropped, setup.account)


def _lines(table: ReportTable) -> list[str]:
    return [*table.lines(), *wrapped(table.note)]


def _ends(
    descent: DescentResult, scaled: str, original: str, best: str
) -> dict[str, dict[str, float]]:
    """The final line in each of its units, and then the true minimum, under the titles given."""
    ends = {original: descent.original}
    if not descent.setup.separated:
        ends[best] = descent.setup.best_original
    return ends if descent.settings.raw else {scaled: descent.coef} | ends


def _log(descent: DescentResult) -> Iterator[ReportTable]:
    """The cost and each partial derivative. Where there is room, the parameters too."""
    log, names = logged(descent), [shortened(name, 24) for name in descent.setup.names[:MAX_TERMS]]
    symbol = cost_formula(descent)[0]
    heads, values = [f"∂{symbol}/∂{name}" for name in names], log.gradient[:, : len(names)]
    if len(names) <= _FEW_PARAMETERS:
        heads, values = names + heads, np.hstack([log.parameters, values])
    across = (WIDTH - _STEP_AND_COST) // (max(_NUMBER, *map(len, heads)) + 2)
    for first in range(0, len(heads), across):
        part = slice(first, first + across)
        rows = [
            [f"{step:,}", number(cost, 8), *(number(value, 6) for value in own[part])]
            for step, cost, own in zip(log.step, log.cost, values, strict=True)
        ]
        ends = part.stop >= len(heads)
        note = first_of(len(names), len(descent.setup.names), "derivative") if ends else ""
        yield ReportTable(["step", "cost", *heads[part]], rows, prose=(), note=note)


def _contests(descent: DescentResult) -> Iterator[ReportTable]:
    for title, runs in ("The ladder", descent.ladder), ("The race", descent.race):
        if runs:
            records = [{"method": run.method} | _standing(run) for run in runs]
            yield ReportTable.of(records, (0, 4), title)


def _standing(run: DescentResult) -> dict[str, str]:
    return {
        "rate": "" if run.rate is None else exactly(run.rate),
        "steps to converge": steps_needed(run),
        "final cost": number(run.cost, 7),
        "verdict": run.verdict,
    }


def _winner(descent: DescentResult) -> list[str]:
    return [race_in_words(descent.race)] if descent.race else []


def _other_recipes(descent: DescentResult) -> Iterator[str]:
    """The rules and constants of the other runs, where their tables do not give them."""
    for run in descent.race[1:]:
        numbers = f" Constants: {constants(run)}." if run.constants else ""
        yield update(run, f"Each step of {run.method}") + numbers
    if descent.ladder and "half_life" in descent.constants and not descent.settings.half_life:
        lives = ", ".join(exactly(run.constants["half_life"]) for run in descent.ladder)
        yield f"Down the ladder, half_life is {lives}."


def _shared_heading(descents: Sequence[DescentResult]) -> str:
    if len(headings := set(map(heading, descents))) == 1:
        return headings.pop()
    return heading(descents[0]) + ", for the first formula. Each has constants of its own"


def _formulas(descents: Sequence[DescentResult]) -> ReportTable:
    records = []
    for k, descent in enumerate(descents, 1):
        standing = _standing(descent)
        verdict = standing.pop("verdict")
        least = {"true minimum": number(descent.minimum, 7), "formula": formula_text(descent.setup)}
        records.append({"": str(k), "verdict": verdict} | standing | least)
    return ReportTable.of(records, (0, 1, 6), "Where each ended")


def _each_verdict(descents: Sequence[DescentResult]) -> Iterator[str]:
    for k, descent in enumerate(descents, 1):
        numbers = f" Constants: {constants(descent)}." if len(descent.constants) > 1 else ""
        yield f"{k}. {' '.join(explanation(descent))}{numbers}"
