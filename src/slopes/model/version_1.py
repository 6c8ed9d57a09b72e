"""How a model read its labels when its file was written in version 1, which does not record it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from slopes.columns import Convention
from slopes.formula.design import Design
from slopes.intake.recipe import text_field
from slopes.model.model import Model
from slopes.tables import MARKERS


def conventions_for(levels: Mapping[str, Collection[str]]) -> dict[str, Convention]:
    """Numbers were labelled by their value, and a word such as NA among text was a category."""
    return {
        name: Convention(by_value=True, spellings={w: w for w in own if w.lower() in MARKERS})
        for name, own in levels.items()
    }


def with_conventions(model: Model, of_groups: Mapping[str, Convention]) -> Model:
    if not isinstance(model.design, Design):
        return model
    levels = {text_field(source).name: own for source, own in model.design.levels.items()}
    conventions = conventions_for(levels) | dict(of_groups)
    return replace(model, options=replace(model.options, conventions=conventions))
