"""The levels that a formula names: its chosen baselines, and the text in its conditions."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from slopes.errors import InputError, listed, near_match, quoted
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.expression import is_condition, is_date_part, label, tree
from slopes.formula.filters import condition
from slopes.formula.quantities import among, pieces
from slopes.formula.terms import Formula
from slopes.formula.tokens import backticked


def declared_orders(
    formula: Formula, of_table: Mapping[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    """The levels that go first in each category: its baseline, then any order that it has."""
    baselines, orders = dict(formula.baselines), {}
    for source in formula.categories:
        node = tree(source)
        order = DATE_PARTS[node.function].levels if is_date_part(node) else of_table.get(source, ())
        if source in baselines:
            order = tuple(dict.fromkeys([baselines[source], *order]))
        if order:
            orders[source] = order
    return orders


def check_levels(formula: Formula, seen: Mapping[str, Collection[str]]) -> None:
    """Refuse a level that no row has. It is most likely misspelt."""
    for source, level in (*formula.baselines, *_in_conditions(formula)):
        if level not in seen[source]:
            levels = sorted(seen[source])
            hint = near_match(level, levels[:10_000]) or f" It has {listed(levels, 12)}."
            raise InputError(
                f"{quoted(label(source))} has no level {quoted(level)} in the rows used.{hint}"
            )


def _in_conditions(formula: Formula) -> Iterator[tuple[str, str]]:
    field_of = among(formula.fields)
    for source in (formula.target, *formula.quantities) if formula.texts else ():
        for piece in filter(is_condition, pieces(tree(source))):
            for field, level in condition(piece, field_of).named_levels():
                yield backticked(field.name), level
