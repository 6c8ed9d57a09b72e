"""A plain sentence on what each coefficient means."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from math import expm1, isnan, log, nan

from slopes.formula.design import Design, Span
from slopes.formula.expression import Call, label, tree, written
from slopes.formula.functions import FUNCTIONS
from slopes.formula.quantities import smooth_columns
from slopes.formula.terms import Factor, Term
from slopes.report.aim import aimed_at, fitted_name, multiplies
from slopes.report.text import moves, number
from slopes.results.fit import FitResult

_UNKNOWN = "The rows cannot tell its effect from that of other terms."
_ABSORBED = "The rows cannot tell its effect from the fixed effects, or from other terms."
_SEPARATED = "The rows give it no finite estimate: see the warnings."
_MOST_CONDITIONS = 3
"""A sentence names the values of so many other inputs, and sums up the rest."""


def meanings(model: FitResult, names: list[str]) -> list[str]:
    """What the named coefficients do to the prediction while the other inputs stay fixed."""
    design, coef = model.design, model.coef
    target = aimed_at(model.options, design.target)
    rows = "of every row" if len(coef) == 1 else "where every other term is zero"
    sentences = {"Intercept": f"The fitted {fitted_name(design, model.options)} {rows}."}
    if isinstance(design, Design):
        reader, wanted = _TermReader(model, design.with_baselines), set(names)
        for name, column in zip(reader.design.names, reader.design.columns(), strict=True):
            if name in wanted:
                sentences[name] = reader.meaning(*column, coef[name])
    else:
        for name in set(names) - {"Intercept"}:
            does = moves(target, coef[name])
            if model.options.loss.family:
                does = multiplies(design, model.options, coef[name])
            sentences[name] = f"Each extra unit of {name} {does}."
    unknown = _SEPARATED if model.separated else _UNKNOWN
    unknown = _ABSORBED if design.effects else unknown
    return [unknown if isnan(coef[name]) else sentences[name] for name in names]


class _TermReader:
    """Reads each term as the effect of one of its factors, at given values of the others."""

    def __init__(self, model: FitResult, design: Design) -> None:
        self.model, self.design = model, design
        self.spans: dict[Factor, list[Span]] = defaultdict(list)
        self.factors: dict[str, set[Factor]] = defaultdict(set)
        for span in design.spans:
            for factor in span.term:
                self.spans[factor].append(span)
                for column in smooth_columns(factor.source):
                    self.factors[column].add(factor)

    @cached_property
    def coef(self) -> dict[tuple[Term, tuple[str, ...]], float]:
        by_name, columns = self.model.coef, self.design.columns()
        return {
            (term, tuple(levels.values())): by_name.get(name, nan)
            for name, (term, levels) in zip(self.design.names, columns, strict=True)
        }

    def meaning(self, term: Term, levels: dict[str, str], value: float) -> str:
        shared = [
            c
            for f in term
            for c in smooth_columns(f.source)
            if f.spline or len(self.factors[c]) > 1
        ]
        if shared:
            where = " and ".join(f"{label(source)} is {level}" for source, level in levels.items())
            return (
                f"Part of the effect of {shared[0]}{f' where {where}' if where else ''}, which "
                "other terms share. Not readable alone."
            )
        span = next(span for span in self.spans[term[0]] if span.term == term)
        focus = min(term, key=lambda factor: self._rank(factor, span))
        others = [factor for factor in term if factor != focus]
        if not focus.power and self.design.has_every_level(span):
            rows = " and ".join(f"{label(source)} is {level}" for source, level in levels.items())
            base = "less the Intercept" if self.design.intercept else ""
            return f"The intercept of the rows whose {rows}{f', {base}' if base else ''}."
        if continuous := [f for f in others if f.power and not self._is_switch(f)]:
            where = self._where(focus, term, levels, leaving=continuous[0])
            verb = "adds" if value >= 0 else "takes"
            return _sentence(
                where,
                f"each extra unit of {continuous[0].name} {verb} {number(abs(value), 4)} "
                f"{'to' if value >= 0 else 'from'} the slope of {focus.name}",
            )
        total = self._total(focus, term, levels)
        if not focus.power:
            first = {focus.source: self.design.levels[focus.source][0]}
            total -= self._total(focus, term, levels | first)
        if others and (isnan(total) or self._is_effect(focus)) and self.design.effects:
            return self._difference(focus, others, levels, value)
        if isnan(total):
            return _UNKNOWN
        sentence = _sentence(self._where(focus, term, levels), self._effect(focus, levels, total))
        if others and total != value:
            sentence += (
                f" The coefficient is what {':'.join(_named(f, levels) for f in others)} adds."
            )
        return sentence

    def _is_effect(self, factor: Factor) -> bool:
        return factor.source in self.design.formula.effect_categories

    def _difference(
        self, focus: Factor, others: list[Factor], levels: Mapping[str, str], value: float
    ) -> str:
        """Where fixed effects hold the focus's own effect, only its change is known."""
        where = " and ".join(self._value_of(f, (focus, *others), levels) for f in others)
        effect = self._effect(focus, levels, value)
        return _sentence(where, f"{effect}, beyond what it does at the baseline")

    def _rank(self, factor: Factor, span: Span) -> tuple[bool, bool]:
        """Which factor a term is read by: a slope, else a switch, else a level with a baseline."""
        if factor.power:
            return False, self._is_switch(factor)
        return True, span.levels[factor.source] == self.design.levels[factor.source]

    def _is_switch(self, factor: Factor) -> bool:
        return self.design.ranges[factor.source] == (0, 1)

    def _total(self, focus: Factor, term: Term, levels: Mapping[str, str]) -> float:
        """The sum of the coefficients of `focus` that apply at the values that `_where` gives."""
        total = 0.0
        for span in self.spans[focus]:
            at = tuple(levels.get(source, self.design.levels[source][0]) for source in span.levels)
            if all(factor in term for factor in span.term if factor.power):
                total += self.coef.get((span.term, at), 0.0)  # A baseline has none.
        return total

    def _where(
        self, focus: Factor, term: Term, levels: Mapping[str, str], leaving: Factor | None = None
    ) -> str:
        """The values of the factors that `focus` interacts with: the term's own, or else 0."""
        spans = [s for s in self.spans[focus] if leaving is None or leaving in s.term]
        partners = [f for span in spans for f in span.term if f not in (focus, leaving)]
        partners.sort(key=lambda factor: factor not in term)
        said = list(dict.fromkeys(self._value_of(factor, term, levels) for factor in partners))
        most = max(_MOST_CONDITIONS, len(term))
        if len(said) > most:
            said[most:] = ["its other partners are 0 or at their baselines"]
        return " and ".join(said)

    def _value_of(self, factor: Factor, term: Term, levels: Mapping[str, str]) -> str:
        name = label(factor.source)
        if not factor.power:
            return f"{name} is {levels.get(factor.source, self.design.levels[factor.source][0])}"
        if factor.spline:
            return f"{name} is at its least"
        return f"{name} is {int(factor in term)}"

    def _effect(self, focus: Factor, levels: Mapping[str, str], value: float) -> str:
        design, source = self.design, focus.source
        logged, log_of_base = _under_log(source)
        if not focus.power:
            change = f"{levels[source]}, against {design.levels[source][0]},"
        elif focus.power == 1 and logged:
            change, value = f"a rise of 10% in {logged}", value * log(1.1) / log_of_base
        elif source in design.conditions:
            change = f"{focus.name[1:]}, against the rest,"
        elif any(f.kind == "date" and f.name == focus.name for f in design.smooth_inputs):
            change = f"each later day of {focus.name}"
        elif design.ranges.get(source) == (0, 1):
            change = f"going from 0 to 1 in {focus.name}"
        else:
            change = f"each extra unit of {focus.name}"
        options, (target, log_of_base) = self.model.options, _under_log(design.formula.target)
        if options.loss.family:
            return f"{change} {multiplies(design, options, value)}"
        if target and abs(value * log_of_base) < 100:
            percentage = 100 * expm1(value * log_of_base)
            return f"{change} {moves(aimed_at(options, target), percentage, '%')}"
        return f"{change} {moves(aimed_at(options, design.target), value)}"


def _sentence(where: str, clause: str) -> str:
    if not clause.startswith(
        ("each extra unit ", "each later day ", "a rise of 10% ", "going from ")
    ):
        return f"{clause}, where {where}." if where else f"{clause}."  # A level keeps its case.
    return f"Where {where}, {clause}." if where else f"{clause[0].upper()}{clause[1:]}."


def _named(factor: Factor, levels: Mapping[str, str]) -> str:
    return factor.name if factor.power else f"{factor.name}[{levels[factor.source]}]"


def _under_log(source: str) -> tuple[str, float]:
    """What an expression is the logarithm of, and the natural log of its base; or nothing."""
    match tree(source):
        case Call(function, (argument,)) if function in FUNCTIONS:
            if function == "log1p":
                argument = Call("+", (1.0, argument))
            if log_of_base := FUNCTIONS[function].log_of_base:
                return written(argument, str), log_of_base
    return "", 0.0
