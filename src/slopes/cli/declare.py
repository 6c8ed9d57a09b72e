"""From a function's annotated parameters to a Click command."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from inspect import getdoc, signature
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import click

from slopes.errors import InputError


@dataclass(frozen=True)
class Parameter:
    """What a parameter's annotation says besides its type."""

    help: str
    section: str = "Arguments"
    """Its heading in the help. Under any other than this it is an option."""
    names: tuple[str, ...] = ()
    metavar: str | None = None


class Command(click.Command):
    def __init__(self, name: str, function: Callable[..., None]) -> None:
        hints = get_type_hints(function, include_extras=True)
        self._described: dict[str, Parameter] = {}
        params = []
        for own in signature(function).parameters.values():
            kind, self._described[own.name] = get_args(hints[own.name])
            params.append(_for_click(own.name, kind, own.default, self._described[own.name]))
        text = getdoc(function) or ""
        super().__init__(name, None, function, params, text, short_help=text.partition("\n")[0])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would keep only the last of a repeated option, and take a flag for a value."""
        options = {n: p for p in self.params if isinstance(p, click.Option) for n in p.opts}
        args = [re.sub(r"^(-\w)=", r"\1", word) if word[:2] in options else word for word in args]
        words, seen = iter(args), set()
        for word in words:
            if word == "--":
                break
            flag = word.partition("=")[0] if word.startswith("--") else word[:2]
            if (option := options.get(flag)) is None or option.is_flag:
                continue
            if option.name in seen and not option.multiple:
                raise InputError(f"{flag} is given more than once. Keep one.")
            if word == flag and (value := next(words, "")).partition("=")[0] in options:
                raise InputError(f"{flag} needs a value, and is followed by {value}.")
            seen.add(option.name)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if "extra argument" not in error.message:
                raise
            ctx.fail(f"{error.message}. Put a formula, a filter or a glob in single quotes.")

    def invoke(self, ctx: click.Context) -> Any:
        """Click gives a tuple for what may be repeated, even where it was not given."""
        for name, value in ctx.params.items():
            if isinstance(value, tuple):
                ctx.params[name] = list(value) or None
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for param in self.params:
            described = self._described[str(param.name)]
            record = param.get_help_record(ctx) if isinstance(param, click.Option) else None
            term = record[0] if record else param.human_readable_name
            sections[described.section].append((term, described.help))
        sections["Output"].append(("-h, --help", "Show this text."))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _for_click(name: str, kind: Any, default: Any, described: Parameter) -> click.Parameter:
    kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
    repeats = get_origin(kind) is list
    kind = str if repeats else click.Path(readable=False, path_type=Path) if kind is Path else kind
    settings = {"type": kind, "metavar": described.metavar}
    if described.section == "Arguments":
        return click.Argument([name], required=True, nargs=-1 if repeats else 1, **settings)
    names = [*(described.names or ["--" + name.replace("_", "-")]), name]
    if kind is bool:
        return click.Option(names, is_flag=True)
    return click.Option(names, multiple=repeats, default=default, **settings)
