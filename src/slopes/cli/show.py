"""`slopes show`."""

from __future__ import annotations

from typing import Annotated

from slopes import progress
from slopes.cli import arguments as a
from slopes.cli.given import checked
from slopes.errors import InputError

_OF_THE_FILE = ("by", "where", "missing", "sheet", "decimal", "dates", "encoding")


def show_model(
    model: a.ModelFile,
    test: Annotated[
        str | None, a.question("Test these together, such as 'a = b, c = 0'.", metavar="TEXT")
    ] = None,
    anova: Annotated[bool, a.question("Test each term of the formula.", "--anova")] = False,
    effects: Annotated[
        str | None, a.question("Average each input's effect over these rows.", metavar="FILE")
    ] = None,
    level: Annotated[
        float | None, a.question("Of the intervals in those answers. 0.95 if not given.")
    ] = None,
    by: Annotated[
        str | None, a.rows("Average the effects within each group.", metavar="COLUMN")
    ] = None,
    where: a.Where = None,
    missing: a.Missing = None,
    sheet: a.Sheet = None,
    decimal: a.Decimal = None,
    dates: a.Dates = None,
    encoding: a.Encoding = None,
    json: a.Json = False,
) -> None:
    """Print a saved model's whole table, or answer questions about it.

    Example: slopes show model.json --anova --effects houses.csv
    """
    given = checked(locals())
    from slopes.cli.answers import Asked, print_answers, print_whole
    from slopes.cli.options import all_of, reading_of
    from slopes.results.file.store import load

    if effects is None and (stray := [name for name in _OF_THE_FILE if name in given]):
        raise InputError(f"--{stray[0]} is for the file of --effects, and none is given.")
    if test is None and effects is None and level is not None:
        raise InputError("--level is for --test and --effects, and neither is given.")
    result = load(model)
    if test is None and effects is None and not anova:
        print_whole(result, json)
        return
    options = reading_of({k: v for k, v in given.items() if k != "where"}, result.options)
    asked = Asked(test, anova, effects, by, all_of(where or []), given.get("level", 0.95), options)
    with progress.bar():
        answers = asked.of(result)
    print_answers(result, asked, answers, json)
