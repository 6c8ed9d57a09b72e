"""Each input's average effect, in plain words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from math import isnan

from slopes.columns import Batch
from slopes.errors import counted, quoted
from slopes.formula.design import Design
from slopes.formula.expression import label, tree, walk, written
from slopes.questions.effects import Effect, effects_on
from slopes.report.aim import aimed_at, predicted
from slopes.report.folding import FEW_LEVELS
from slopes.report.summary import span_of
from slopes.report.table import FoldedRows, ReportTable
from slopes.report.text import bounds, moves, number
from slopes.results.fit import FitResult
from slopes.rows.block import Rows

MAX_TERMS = 2500
"""Past so many, a page gives the coefficients alone."""
MAX_OPEN_INPUTS = 30
_MOST_LEVELS = 200
"""Slopes are given within the levels of the categories that they vary with, up to so many."""


def effects_table(
    model: FitResult, batch: Batch | Rows, count: int, total: int
) -> ReportTable | None:
    """Averaged over these `count` rows, which are drawn from `total`."""
    effects = effects_on(model, batch) if model.design.width <= MAX_TERMS else []
    if model.design.effects:  # What they absorb is no news, and would bury the rest.
        effects = [effect for effect in effects if not isnan(effect.effect)]
    if not effects:
        return None
    lines: dict[str, list[tuple[Effect, str]]] = defaultdict(list)
    for effect, where in [*((effect, "") for effect in effects), *_within_levels(model, batch)]:
        if not (model.design.effects and isnan(effect.effect)):
            lines[effect.input].append((effect, where))
    in_use = {name: own for name, own in lines.items() if any(e.effect for e, _ in own)}
    rows, folds = list[list[str]](), list[FoldedRows]()
    for name, own in list(in_use.items())[:MAX_OPEN_INPUTS]:
        # An input's own average stays in view, above its slopes within levels.
        first = int(own[0][0].kind != "level")
        if len(levels := own[first:]) > FEW_LEVELS:
            folds.append(_fold(len(rows) + first, len(levels), _caption(levels)))
        rows += [_row(model, *line) for line in own]
        del lines[name]
    if rest := [_row(model, *line) for own in lines.values() for line in own]:
        which = "" if len(in_use) > MAX_OPEN_INPUTS else " with no effect"
        inputs = counted(len(lines), "further input" if rows else "input")
        folds.append(_fold(len(rows), len(rest), inputs + which))
    table = ReportTable(
        ["input", "effect", "95% interval", "in words"],
        [*rows, *rest],
        prose=(0, 3),
        title="What each input does",
        note=_note(count if isinstance(batch, Batch) or model.predictor.family else None, total),
        folds=tuple(folds),
    )
    return table if model.stderr else table.without("95% interval")


def _fold(first: int, count: int, caption: str) -> FoldedRows:
    return FoldedRows(range(first, first + count), caption)


def _within_levels(model: FitResult, batch: Batch | Rows) -> Iterator[tuple[Effect, str]]:
    """The slope of each input that interacts with a category, among each level's rows."""
    design = model.design
    if not isinstance(design, Design):
        return
    room = _MOST_LEVELS
    for source, levels in design.levels.items():
        factors = (f for span in design.spans if source in span.levels for f in span.term)
        nodes = {node for factor in factors if factor.power for node in walk(tree(factor.source))}
        if nodes and len(levels) <= room:
            room -= len(levels)
            partners = {written(node, str) for node in nodes}
            for effect in effects_on(model, batch, by=source):
                if effect.input in partners and effect.kind != "level":
                    yield effect, f"{label(source)} is {effect.group}"


def _caption(lines: list[tuple[Effect, str]]) -> str:
    first, values = lines[0][0], [effect.effect for effect, _ in lines]
    if first.kind == "level":
        return f"{first.input}, against {first.baseline}: {span_of(values, 'effect')}"
    return f"{first.input} within levels: {span_of(values, 'effect')}"


def _row(model: FitResult, effect: Effect, where: str) -> list[str]:
    ends = "" if isnan(effect.lower) else bounds(effect.lower, effect.upper)
    name = f"{effect.term}, where {where}" if where else effect.term
    return [name, number(effect.effect, 4), ends, _in_words(model, effect, where)]


def _in_words(model: FitResult, effect: Effect, where: str) -> str:
    if isnan(effect.effect):
        return effect.lack.format(quoted(effect.term))
    design, name, unit = model.design, effect.input, "extra unit"
    inputs = design.inputs if isinstance(design, Design) else []
    if any(field.name == name and field.kind == "date" for field in inputs):
        unit = "later day"
    target = predicted(design, model.options)
    if model.event is None:
        does = moves(aimed_at(model.options, target), effect.effect)
    else:
        does = moves(f"probability of {target}", 100 * effect.effect, " points")
    change = {
        "slope": f"each {unit} of {name}",
        "switch": f"going from 0 to 1 in {name}",
        "level": f"going from {effect.baseline} to {effect.level}",
        "jump": f"{'crossing over to' if effect.threshold else 'meeting'} {name[2:-1]}",
    }[effect.kind]
    clause = f"{change} {does}"
    clause += " on average." if effect.effect else "."
    if effect.lower < 0 < effect.upper:
        clause += " Its sign is in doubt."
    return f"Where {where}, {clause}" if where else clause[0].upper() + clause[1:]


def _note(count: int | None, total: int) -> str:
    caution = "holds with the other inputs fixed, and need not be a cause."
    if count is None:
        return f"Each effect {caution}"
    rows = "all" if count == total else f"{count:,} of the"
    return f"Each effect is an average over {rows} {counted(total, 'row')}. It {caution}"
