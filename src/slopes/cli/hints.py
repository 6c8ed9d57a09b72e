"""Pointing from other libraries' names for options to the command line's own."""

from __future__ import annotations

from typing import Any

from typer.core import TyperGroup

from slopes.checks import our_name_for
from slopes.errors import InputError


class HintingCommands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        own = [str(parameter.name) for parameter in command.params] if command else []
        for flag in (word.partition("=")[0] for word in words if word.startswith("--")):
            option = flag[2:].replace("-", "_")
            if option not in own and (hint := our_name_for(option, own, prefix="--")):
                raise InputError(f"There is no option {flag} here.{hint}")
        return name, command, words
