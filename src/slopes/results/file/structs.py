"""The keys of the model file, as docs/model-file.md describes them.

Users' files hold these names, so none may change. Nothing else in slopes is bound by them:
`writing.py` and `reading.py` translate. A key with a default is one that version 1 lacks.
"""

from __future__ import annotations

from msgspec import Struct

from slopes.columns import Kind
from slopes.compute.arrays import Floats
from slopes.descent.loop import Status
from slopes.options import DateOrder, DecimalMark, ErrorsName, MethodName, PenaltyName
from slopes.selection.folds import HeldOutBy

FORMAT, VERSION = "slopes model", 2

STATUSES = {
    "converged": Status.CONVERGED,
    "reached the cost asked for": Status.LOW_ENOUGH,
    "ran out of steps": Status.OUT_OF_STEPS,
    "could not lower the cost further": Status.STALLED,
    "could not be shown to be at the minimum": Status.UNCERTIFIED,
    "diverged": Status.DIVERGED,
    "found that the cost falls for ever": Status.SEPARATED,
}


class SavedFactor(Struct, omit_defaults=True):
    source: str
    power: int | None
    spline: int = 0
    column: int = 0


class SavedField(Struct, omit_defaults=True):
    name: str
    kind: Kind
    origin: int
    local: bool = False


class SavedFormula(Struct):
    text: str
    target: str
    terms: list[list[SavedFactor]]
    intercept: bool
    numbers: list[SavedField]
    swept: tuple[str, ...]
    every_level: bool = False
    texts: tuple[str, ...] = ()
    offset: str | None = None
    non_event: str | float | None = None
    effects: tuple[tuple[str, ...], ...] = ()


class SavedSpline(Struct):
    source: str
    knots: tuple[float, ...]


class SavedUnseen(Struct):
    slopes: Floats
    levels: Floats


class SavedEffects(Struct):
    levels: tuple[tuple[str, ...], ...]
    values: Floats
    constant: float
    unseen: SavedUnseen | None


class SavedFormulaDesign(Struct, tag="formula", tag_field="kind"):
    formula: SavedFormula
    levels: dict[str, tuple[str, ...]]
    ranges: dict[str, tuple[float, float]]
    centres: dict[str, tuple[float, float]]
    orders: dict[str, tuple[str, ...]] = {}
    splines: tuple[SavedSpline, ...] = ()
    effects: SavedEffects | None = None


class SavedArrayDesign(Struct, tag="arrays", tag_field="kind"):
    width: int
    intercept: bool
    columns: tuple[str, ...] | None
    origins: dict[int, int]
    target: str
    labels: tuple[str | float, str | float | None] | None = None


class SavedConvention(Struct):
    decimal: DecimalMark | None
    dates: DateOrder | None
    unit: str | None
    by_value: bool
    spellings: dict[str, str]
    stated_unit: str | None


class SavedOptions(Struct):
    where: str | None
    weights: str | None
    missing: tuple[str, ...]
    loss: str
    penalty: PenaltyName | None
    strength: float | None
    l1_ratio: float | None
    errors: ErrorsName
    cluster: str | tuple[str, ...] | None
    method: MethodName
    time: str | None = None
    lags: int | None = None
    quantile: float | None = None
    """Only version 1 has this here."""
    loss_parameters: dict[str, float | str] = {}
    conventions: dict[str, SavedConvention] = {}


class SavedLine(Struct):
    anchor: Floats
    level: float
    slopes: Floats


class SavedSpreadFactor(Struct):
    columns: tuple[int, int] | None
    """The first, and the one after the last. None is the fitted value."""
    by_level: bool
    knots: Floats
    sizes: Floats


class SavedOutcomes(Struct):
    counts: bool
    power: float
    excess: float
    by_weight: bool
    zeros: float | None
    dispersion: float


class SavedCalibration(Struct, omit_defaults=True):
    freedom: float
    knots: Floats
    centre: Floats
    scale: Floats
    correction: Floats
    positive_from: float | None
    factors: tuple[SavedSpreadFactor, ...] = ()
    weight_power: float = 0.0
    deviation: float | None = None
    given_weight: SavedCalibration | None = None
    shift: SavedLine | None = None
    outcomes: SavedOutcomes | None = None


class SavedRowSpace(Struct):
    centre: Floats
    normals: Floats


class SavedPredictor(Struct):
    line: SavedLine
    root: Floats | None
    calibration: SavedCalibration | None
    smear: float
    row_space: SavedRowSpace | None = None
    smear_error: float = 0.0
    finite_space: SavedRowSpace | None = None


class SavedCovariance(Struct, omit_defaults=True):
    terms: list[int] | None
    """None is all of them."""
    root: Floats | None
    """None is the predictor's."""
    triangle: Floats
    """The lower one of the whitened covariance, row by row."""
    bias: Floats | None = None
    """A triangle too."""
    lost: Floats | None = None
    clusters: int | None = None


class SavedSum(Struct, array_like=True, omit_defaults=True):
    freedom: float | None
    places: tuple[int, ...]
    levels: tuple[int, int] | None = None


class SavedUncertainty(Struct):
    kind: str
    stderr: Floats
    freedom: float | None
    """None is infinite."""
    f: float | None
    tested: int
    covariance: SavedCovariance | None = None
    own_freedom: Floats | None = None
    rebased: tuple[SavedSum, ...] = ()


class SavedSerial(Struct):
    time: str
    correlation: float | None
    stretches: int
    runs_on: bool


class SavedDeviance(Struct):
    total: float
    null: float
    dispersion: float | None
    log_likelihood: float | None
    heldout: float | None
    of_shares: bool


class SavedQuality(Struct):
    r2: float
    adjusted_r2: float | None
    rmse: float
    heldout_rmse: float | None
    implied_constant: bool = False
    heldout_by: HeldOutBy = "rows"
    mean_log_weight: float = 0.0
    deviance: SavedDeviance | None = None
    within_r2: float | None = None
    parameters: int | None = None
    weight: float | None = None


class SavedOutcome(Struct):
    status: str
    steps: int
    optimality: float
    history: Floats


class SavedMoments(Struct):
    count: int
    weight: float
    origin: Floats
    offset: Floats
    cross: Floats


class SavedValidation(Struct):
    strengths: Floats
    errors: Floats


class SavedModel(Struct):
    design: SavedFormulaDesign | SavedArrayDesign
    options: SavedOptions
    predictor: SavedPredictor
    estimates: Floats
    redundant: tuple[int, ...]
    uncertainty: SavedUncertainty | None
    quality: SavedQuality
    outcome: SavedOutcome
    rows_used: int
    dropped: dict[str, int]
    warnings: tuple[str, ...]
    strength: float | None
    scale: float | None
    moments: SavedMoments | None
    skipped: dict[str, int] = {}
    notes: tuple[str, ...] = ()
    validation: SavedValidation | None = None
    clusters: dict[str, int] = {}
    serial: SavedSerial | None = None


class SavedAccount(Struct):
    skipped: dict[str, int]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


class SavedGroups(Struct):
    by: str
    models: dict[str, SavedModel]
    skipped: dict[str, str]
    dropped: dict[str, int]
    account: SavedAccount | None = None


class Header(Struct):
    format: str
    version: int


class SavedFile(Header, omit_defaults=True):
    model: SavedModel | None = None
    groups: SavedGroups | None = None
