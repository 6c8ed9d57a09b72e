"""A plain sentence on what each coefficient means."""

from __future__ import annotations

from collections import Counter
from math import expm1, isnan, log

from slopes.columns import Field
from slopes.formula.design import Design
from slopes.formula.expression import Call, columns_in, label, tree, written
from slopes.formula.terms import Term
from slopes.report.text import number
from slopes.results.fit import FitResult


def meanings(model: FitResult, names: list[str]) -> list[str]:
    """What the named coefficients do to the prediction while the other inputs stay fixed."""
    design, coef = model.design, model.coef
    sentences = {"Intercept": f"The fitted {design.target} where every other term is zero."}
    if len(coef) == 1:
        sentences["Intercept"] = f"The fitted {design.target} of every row."
    if isinstance(design, Design):
        design = design.with_baselines
        uses = Counter(column for term in design.formula.terms for column in _columns(term))
        for name, (term, levels) in zip(design.names, design.columns(), strict=True):
            if name in names:
                shared = [column for column in _columns(term) if uses[column] > 1]
                sentences[name] = _entangled(term, shared) or _alone(
                    design, name, term, levels, coef[name]
                )
    else:
        for name in set(names) - {"Intercept"}:
            sentences[name] = f"Each extra unit of {name} {_moves(design.target, coef[name])}."
    unknown = "The rows cannot tell its effect from that of other terms."
    return [unknown if isnan(coef[name]) else sentences[name] for name in names]


def _columns(term: Term) -> list[str]:
    return list(dict.fromkeys(name for f in term for name in columns_in(tree(f.source))))


def _entangled(term: Term, shared: list[str]) -> str:
    """Why the term cannot be read alone, or nothing if it can."""
    if len(term) > 1:
        first, *others = (label(factor.source) for factor in term)
        return f"How the effect of {first} varies with {' and '.join(others)}. Not readable alone."
    if shared:
        return (
            f"Part of the effect of {shared[0]}, which is in other terms too. Not readable alone."
        )
    return ""


def _alone(design: Design, name: str, term: Term, levels: dict[str, str], value: float) -> str:
    source, power = term[0].source, term[0].power
    if not power:
        span = next(span for span in design.spans if span.term == term)
        if span.levels[source] == design.levels[source]:  # No level is the baseline.
            return f"The intercept of the rows whose {label(source)} is {levels[source]}."
        change = f"{levels[source]}, against {design.levels[source][0]},"
    elif power == 1 and (logged := _under_log(source)):
        change, value = f"A rise of 10% in {logged}", value * log(1.1)
    elif Field(name, "date") in design.formula.numbers:
        change = f"Each later day of {name}"
    else:
        change = f"Each extra unit of {name}"
    if (target := _under_log(design.formula.target)) and abs(value) < 100:
        return f"{change} {_moves(target, 100 * expm1(value), '%')}."
    return f"{change} {_moves(design.target, value)}."


def _under_log(source: str) -> str:
    """What an expression is the logarithm of, if it is one."""
    match tree(source):
        case Call("log", (argument,)):
            return written(argument, str)
    return ""


def _moves(target: str, amount: float, unit: str = "") -> str:
    if not amount:
        return f"leaves the predicted {target} unchanged"
    verb = "raises" if amount > 0 else "lowers"
    return f"{verb} the predicted {target} by {number(abs(amount), 3 if unit else 4)}{unit}"
