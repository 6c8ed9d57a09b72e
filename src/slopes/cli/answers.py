"""What `slopes show` finds and prints: of one model, or of each group's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from slopes.cli.records import formatted, json_of
from slopes.cli.streams import print_json
from slopes.cli.terminal import show
from slopes.errors import InputError, quoted
from slopes.options import Options
from slopes.questions.effects import Effect, average_effects, lacks
from slopes.questions.wald import TermTest, WaldTest, anova_of, wald_test
from slopes.report.questions import anova_lines, effects_lines, noise_lines, wald_lines
from slopes.report.summary import summarise
from slopes.report.text import screen, wrapped
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

_EFFECT_KEYS = ("term", "kind", "baseline", "effect", "stderr", "p", "lower", "upper")


@dataclass
class Answers:
    """Those of one model. What was not asked, or has no answer, is None."""

    test: WaldTest | None = None
    anova: list[TermTest] | None = None
    effects: list[Effect] | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Asked:
    test: str | None
    anova: bool
    effects: str | None
    """The file of rows."""
    by: str | None
    where: str | None
    level: float
    options: Options

    def of(self, result: FitResult | GroupResults) -> dict[str | None, Answers]:
        """By group, or under None. A group that cannot answer says why, unless none can."""
        answers, refusals = dict[str | None, Answers](), []
        for name, model in _models(result).items():
            try:
                answers[name] = self._tests(model)
            except InputError as refusal:
                answers[name] = Answers(warnings=[str(refusal)])
                refusals.append(refusal)
        if len(refusals) == len(answers):
            raise refusals[0]
        if self.effects is not None:
            found: dict[str | None, list[Effect]] = {name: [] for name in answers}
            arguments = self.effects, self.options, self.by, self.where, self.level
            for effect in average_effects(result, *arguments):
                found[None if None in found else effect.group].append(effect)
            for name, own in found.items():
                answers[name].effects = own
                answers[name].warnings += lacks(own)
        return answers

    def _tests(self, model: FitResult) -> Answers:
        test = None if self.test is None else wald_test(model, self.test, self.level)
        anova, warnings = anova_of(model) if self.anova else (None, [])
        return Answers(test, anova, warnings=warnings)


def print_whole(result: FitResult | GroupResults, json: bool) -> None:
    if json:
        print_json(json_of(result))
        return
    blocks = []
    for name, model in _models(result).items():
        blocks += [_heading(result, name), [summarise(model, terms="all")], noise_lines(model)]
    if isinstance(result, GroupResults):
        skipped = (f"! Skipped {quoted(name)}: {why}" for name, why in result.skipped.items())
        blocks.append(wrapped(*skipped))
    show(screen(*blocks))


def print_answers(
    result: FitResult | GroupResults, asked: Asked, answers: dict[str | None, Answers], json: bool
) -> None:
    if json:
        records = {name: _record(asked, own) for name, own in answers.items()}
        by = result.by if isinstance(result, GroupResults) else None
        print_json(formatted(records[None] if by is None else {"by": by, "groups": records}))
        return
    blocks = []
    for name, model in _models(result).items():
        blocks += [_heading(result, name), *_blocks(model, asked, answers[name])]
    show(screen(*blocks))


def _models(result: FitResult | GroupResults) -> dict[str | None, FitResult]:
    return {None: result} if isinstance(result, FitResult) else {**result}


def _heading(result: FitResult | GroupResults, name: str | None) -> list[str]:
    return wrapped(f"Where {result.by} is {name}:") if isinstance(result, GroupResults) else []


def _blocks(model: FitResult, asked: Asked, answers: Answers) -> Iterator[list[str]]:
    if answers.test is not None:
        yield wald_lines(asked.test or "", answers.test, asked.level)
    if answers.anova is not None:
        yield anova_lines(answers.anova)
    if answers.effects is not None:
        yield effects_lines(model, answers.effects, asked.by, asked.level)
    yield wrapped(*(f"! {warning}" for warning in answers.warnings))


def _record(asked: Asked, answers: Answers) -> dict[str, Any]:
    record: dict[str, Any] = {}
    if asked.test is not None:
        record["test"] = answers.test
    if asked.anova:
        record["anova"] = answers.anova
    if answers.effects is not None:
        keys = _EFFECT_KEYS if asked.by is None else ("group", *_EFFECT_KEYS)
        record["effects"] = [{key: getattr(each, key) for key in keys} for each in answers.effects]
    return record | {"warnings": answers.warnings}
