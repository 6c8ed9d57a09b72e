"""The group of commands. It points from other libraries' names for options to its own."""

from __future__ import annotations

import signal
import sys
from typing import Any

import click

from slopes.checks import our_name_for
from slopes.cli.streams import abandon
from slopes.errors import InputError

_CLOSED_PIPE = 141
"""What a shell reports for SIGPIPE."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """For either of these Click would exit with 1, which says that a fit did not converge."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            abandon(sys.stdout)
            sys.exit(_CLOSED_PIPE)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        own = [str(parameter.name) for parameter in command.params] if command else []
        for flag in (word.partition("=")[0] for word in words if word.startswith("--")):
            option = flag[2:].replace("-", "_")
            if option not in own and (hint := our_name_for(option, own, prefix="--")):
                raise InputError(f"There is no option {flag} here.{hint}")
        return name, command, words
