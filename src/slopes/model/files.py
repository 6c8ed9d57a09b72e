"""The model file: versioned JSON that holds no rows, and is checked in full when it is read."""

from __future__ import annotations

import os
from math import inf
from typing import Any

import msgspec
import numpy as np

from slopes.columns import Account
from slopes.errors import InputError, quoted
from slopes.formula.baselines import baseline_columns
from slopes.formula.design import MAX_COLUMNS, Design
from slopes.formula.expression import Name, check_arithmetic, columns_in, tree
from slopes.formula.terms import MAX_DEGREE
from slopes.inference.intervals import PROBABILITIES
from slopes.inputs import note_input
from slopes.model.groups import Groups
from slopes.model.model import Model
from slopes.model.version_1 import conventions_for, migrated
from slopes.output import replacing
from slopes.paths import expanded, near_file

FORMAT, VERSION = "slopes model", 2
MAX_BYTES = 256 * 2**20


class _Header(msgspec.Struct):
    format: str
    version: int


class _Grouped(msgspec.Struct):
    by: str
    models: dict[str, Model]
    skipped: dict[str, str]
    dropped: dict[str, int]
    account: Account = msgspec.field(default_factory=Account)


class _File(_Header, omit_defaults=True):
    model: Model | None = None
    groups: _Grouped | None = None


def save(fitted: Model | Groups, path: str | os.PathLike[str]) -> None:
    if isinstance(fitted, Model):
        content = _File(FORMAT, VERSION, model=fitted)
    else:
        grouped = _Grouped(fitted.by, dict(fitted), fitted.skipped, fitted.dropped, fitted.account)
        content = _File(FORMAT, VERSION, groups=grouped)
    text = to_json(content) + b"\n"
    if len(text) > MAX_BYTES:
        raise InputError(
            f"The model would take {len(text) >> 20} MB; the limit is {MAX_BYTES >> 20} MB."
        )
    with replacing(path, may_replace="model") as file:
        file.write(text)


def to_json(value: Any) -> bytes:
    """NaN and infinity become null, so that any JSON parser can read the result."""
    return msgspec.json.encode(value, enc_hook=lambda numpy_value: numpy_value.tolist())


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote: a `Model`, or `Groups`. Nothing in the file is ever run."""
    name, file = quoted(path, 200), expanded(path)
    try:
        with file.open("rb") as stream:
            if (
                os.fstat(stream.fileno()).st_size > MAX_BYTES
                or len(text := stream.read(MAX_BYTES + 1)) > MAX_BYTES
            ):
                raise InputError(
                    f"{name} is larger than a model file can be ({MAX_BYTES >> 20} MB)."
                )
    except OSError as error:
        hint = near_file(file, ".json") if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"Cannot read {name}: {error.strerror}.{hint}") from None
    fitted = from_json(text, name)
    note_input(file, "model")
    return fitted


def from_json(text: bytes, name: str) -> Model | Groups:
    try:
        text = text.removeprefix(b"\xef\xbb\xbf")
        header = msgspec.json.decode(text, type=_Header)
        _require(header.format == FORMAT and header.version >= 1, "its format is another")
        if header.version <= VERSION:
            return _checked(msgspec.json.decode(text, type=_File, dec_hook=_array), header.version)
    except (msgspec.DecodeError, ValueError, LookupError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{name} is not a slopes model, or is damaged: {quoted(error, 150)}. "
            "Make it again with slopes fit --save."
        ) from None
    raise InputError(f"{name} has format version {header.version}. A newer slopes can read it.")


def _array(kind: type, value: Any) -> Any:
    return np.array(value, dtype=np.float64)


def _checked(content: _File, version: int) -> Model | Groups:
    if content.model is not None:
        _check(content.model)
        return migrated(content.model, {}) if version == 1 else content.model
    _require(content.groups and content.groups.models, "it holds no model")
    assert content.groups is not None
    formulas = set()
    for model in content.groups.models.values():
        _check(model)
        formulas.add(model.design.formula if isinstance(model.design, Design) else None)
    _require(len(formulas) == 1 and None not in formulas, "its groups' formulas differ")
    groups = content.groups
    if version == 1:
        own = conventions_for({groups.by: groups.models})
        groups.models = {name: migrated(m, own) for name, m in groups.models.items()}
    return Groups.of(**msgspec.structs.asdict(groups))


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _check(model: Model) -> None:
    """What types alone cannot say: that the sizes agree and the numbers are numbers."""
    design, predictor = model.design, model.predictor
    if isinstance(design, Design):
        _check_design(design)
    width = design.width
    _require(
        0 <= width <= 100 * MAX_COLUMNS and 0 < model.rows_used < 2**63, "a count is out of range"
    )
    shapes: list[tuple[Any, tuple[int, ...]]] = [
        (np.where(np.isnan(model.estimates), 0, model.estimates), (width + 1,)),
        (predictor.line.slopes, (width,)),
    ]
    shapes += [(predictor.line.anchor, (width,)), (model.history, model.history.shape[:1] or (0,))]
    if predictor.root is not None:
        shapes.append((predictor.root, (width + 1, max(predictor.root.shape[-1:] or (1,)) or 1)))
    if space := predictor.row_space:
        shapes += [(space.centre, (width,)), (space.normals, (width, space.normals.shape[-1]))]
    if calibration := predictor.calibration:
        knots = calibration.knots.size or 1
        shapes += [
            (part, (knots,)) for part in (calibration.knots, calibration.centre, calibration.scale)
        ]
        shapes.append((calibration.correction, (knots, len(PROBABILITIES))))
        _require(calibration.freedom > 0, "the degrees of freedom are not positive")
    if moments := model.moments:
        shapes += [(moments.origin, (width + 1,)), (moments.offset, (width + 1,))]
        shapes.append((moments.cross, (width + 1, width + 1)))
        sound = type(moments.count) is int and isinstance(moments.weight, float | int)
        sound = sound and moments.count == model.rows_used and 0 < moments.weight < inf
        # A whole number past 2⁶³ is none that was written, and NumPy cannot compute with it.
        sound = sound and (isinstance(moments.weight, float) or moments.weight < 2**63)
        _require(sound, "the moments' counts are wrong")
    for array, shape in shapes:
        _require(
            array.shape == shape and np.isfinite(array).all(),
            "an array has the wrong size or a gap",
        )
    if sure := model.uncertainty:
        _require(
            sure.stderr.shape == (width + 1,) and sure.freedom > 0, "the standard errors are wrong"
        )
        _require(0 <= sure.tested <= width, "more slopes are tested than there are")
        _require(np.isnan(sure.stderr[np.isnan(model.estimates)]).all(), "an estimate is missing")
    _require(all(abs(origin) < 2**64 for origin in design.origins.values()), "an origin is too far")
    if isinstance(design, Design):
        _require(set(baseline_columns(design)) <= set(model.redundant), "a baseline is reported")
    else:
        named = design.columns is None or len(design.columns) == width
        _require(named and all(0 <= j < width for j in design.origins), "the columns do not agree")


def _check_design(design: Design) -> None:
    formula = design.formula
    fields = {field.name for field in formula.numbers if field.kind != "text"}
    for source in formula.target, *formula.quantities:
        used = set(columns_in(check_arithmetic(tree(source))))
        _require(used and used <= fields and source in design.ranges, f"{source} is not described")
    for term in formula.terms:
        powers = [factor.power for factor in term if factor.power is not None]
        _require(term and all(1 <= power <= MAX_DEGREE for power in powers), "a term is malformed")
    _require(set(design.levels) == set(formula.categories), "the categories do not agree")
    for source, levels in design.levels.items():
        _require(
            isinstance(tree(source), Name) and 0 < len(levels) == len(set(levels)), "bad levels"
        )
    _require(all(len(o) == len(set(o)) for o in design.orders.values()), "an order repeats")
    _require(all(scale > 0 for _, scale in design.centres.values()), "a scale is not positive")
    _require(design.checked().conversion is not None, "the powers do not agree")
