"""After the first pass: what to tell of how a table was read, and what a model keeps of that."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from slopes.columns import Account, Convention, WholeNumbers
from slopes.data.provenance import Provenance
from slopes.data.row_spec import ColumnStats, RowSpec
from slopes.errors import InputError, counted, listed, quoted
from slopes.formula.terms import Factor
from slopes.formula.tokens import backticked
from slopes.tables import CLOCK, MARKERS, Findings, signs_in

_MOST_REMARKS = 8
"""A glob may have something to note of every file, and a wide table of every column."""
_FIRST_SERIAL, _LAST_SERIAL = 18_264, 54_789
"""A spreadsheet's numbers for the first days of 1950 and 2050."""
_OF_DATES = re.compile(
    r"(?:(?<![A-Za-z])|(?=[A-Z]))"
    r"(?i:(?:birth|start|end)?date(?:s|time)?|day|week|month|timestamp|dob|datum|fecha)(?![a-z])"
)


def provenance_of(findings: Findings, stats: ColumnStats, row_spec: RowSpec) -> Provenance:
    notes = [*findings.notes, *_on_numbers(findings, row_spec), *_on_serial_dates(stats)]
    warnings = list(_on_codes(stats))
    has_codes = bool(warnings)
    for source, column in row_spec.categories.items():
        levels = _worth_a_look(stats.levels.get(source, {}))
        notes += _on_markers(column.name, levels)
        notes += _on_letter_case(column.name, levels)
        warnings += _on_lost_letters(column.name, levels)
    account = Account(dict(findings.skipped), _few(notes), _few(warnings))
    return Provenance(dict(stats.dropped), account, has_codes)


def conventions_of(
    findings: Findings, stats: ColumnStats, earlier: Mapping[str, Convention]
) -> dict[str, Convention]:
    """Those of the columns that have any, added to a model's earlier ones."""
    conventions = dict(earlier)
    for name, notation in findings.notations.items():
        if len(notation.units) > 1:  # Dask's partitions are read apart, and meet only here.
            raise InputError(
                f"{quoted(name)} is in both {listed(sorted(notation.units))}. "
                "Convert its numbers to one currency or unit, or remove their signs."
            )
        notation.check_one_scale(name)
        levels = _worth_a_look(stats.levels.get(backticked(name), {}))
        convention = notation.convention(earlier.get(name, Convention()), levels)
        if convention != Convention():
            conventions[name] = convention
    return conventions


def _worth_a_look(levels: Collection[str]) -> Collection[str]:
    """There is nothing to say of IDs that are all digits, and they come by the million."""
    return () if isinstance(levels, WholeNumbers) or "".join(levels).isdecimal() else set(levels)


def _few(remarks: list[str]) -> tuple[str, ...]:
    if len(remarks) <= _MOST_REMARKS + 1:
        return tuple(remarks)
    return *remarks[:_MOST_REMARKS], f"There are {len(remarks) - _MOST_REMARKS:,} more like these."


def _on_numbers(findings: Findings, row_spec: RowSpec) -> Iterator[str]:
    factors = {factor for formula in row_spec.formulas for term in formula.terms for factor in term}
    for column in row_spec.numbers:
        notation, source = findings.notations[column.name], backticked(column.name)
        if notation.digits_as_text and Factor(source) in factors:
            yield (
                f"{quoted(column.name)} is stored as text, but was read as numbers. "
                f"If they are codes for categories, write C({source})."
            )
        if notation.short_years:
            yield (
                f"{quoted(column.name)} was read as months, and the figure in "
                f"{quoted(min(notation.short_years))} as a year, not a day. "
                f"If they are categories, write C({source})."
            )
        for unit in notation.units:
            if unit == CLOCK:
                yield f"{quoted(column.name)} holds lengths of time, which were read as days."
            elif not signs_in(unit):
                yield f"{quoted(column.name)} was read as numbers, without its unit {quoted(unit)}."


def _on_serial_dates(stats: ColumnStats) -> Iterator[str]:
    for name, found in stats.extremes.items():
        if _FIRST_SERIAL <= found.low <= found.high <= _LAST_SERIAL and _OF_DATES.search(name):
            yield (
                f"{quoted(name)} was taken as plain numbers, though they look like a spreadsheet's "
                "serial dates. Those count days from 1899-12-30, and dates count from 1970-01-01. "
                "To read them as dates, format the cells as dates and save again."
            )


def _on_codes(stats: ColumnStats) -> Iterator[str]:
    for name, extremes in stats.extremes.items():
        for code, rows in extremes.codes().items():
            yield (
                f"{quoted(name)} is {code} in {counted(rows, 'row')}, far from its other values. "
                f"If that marks a missing value, pass --missing {code}."
            )


def _on_markers(name: str, levels: Collection[str]) -> Iterator[str]:
    # "None" is as often a true category as any other word.
    if found := MARKERS.intersection(map(str.lower, levels)) - {"none"}:
        words = sorted(level for level in levels if level.lower() in found)
        yield (
            f"{quoted(name)} is text, so {listed(words)} was taken as a category. "
            f"If it marks a missing cell, pass --missing {quoted(words[0])}."
        )


def _on_letter_case(name: str, levels: Collection[str]) -> Iterator[str]:
    # Levels come by the thousand, and one long text is far quicker to go through.
    together = _plainly("\0".join(levels)).replace(".\0", "\0").split("\0")
    if len(set(together)) == len(together):
        return
    spellings = defaultdict(list)
    for level in sorted(levels):
        spellings[_plainly(level)].append(level)
    if not (alike := [each for each in spellings.values() if len(each) > 1]):
        return
    more = f", and {len(alike) - 1:,} more such" if len(alike) > 1 else ""
    yield (
        f"{quoted(name)} has categories that differ only in letter case, letter width or a final "
        f"point: {listed(alike[0])}{more}. They were kept apart."
    )


def _plainly(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")


def _on_lost_letters(name: str, levels: Collection[str]) -> Iterator[str]:
    if "\ufffd" in "".join(levels):
        spoilt = [level for level in levels if "\ufffd" in level]
        yield (
            f"{quoted(name)} has letters that could not be read, as in {quoted(min(spoilt))}, so "
            "categories may have been merged. Name the file's encoding with --encoding."
        )
