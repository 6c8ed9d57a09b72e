"""From a function's annotated parameters to a Click command."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from inspect import getdoc, signature
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import click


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
