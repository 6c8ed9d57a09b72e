"""One fit, of a formula to a table."""

from __future__ import annotations

from slopes.data.dataset import Dataset, open_dataset
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import pose
from slopes.inference.standard_errors import check_clusters
from slopes.moments.gather import MAX_WIDTH
from slopes.options import Options
from slopes.results.fit import FitResult


def fit_table(formula: str, data: object, options: Options) -> FitResult:
    one_pass = options.loss.quadratic and not options.cross_validated
    one_pass &= options.errors == "classical" or options.penalty is not None
    one_pass &= not options.cluster and options.time is None
    with open_dataset([formula], data, options, one_pass=one_pass) as dataset:
        return fit_dataset(dataset)


def fit_dataset(dataset: Dataset) -> FitResult:
    options = dataset.options
    design = dataset.design(raw_powers=options.penalty is not None)  # The penalty is on raw powers.
    keys = dataset.keys()
    check_clusters(keys)
    if design.formula.effects:
        from slopes.fitting.absorbed import fit_absorbed

        return fit_absorbed(dataset, design, keys)
    if design.width > MAX_WIDTH and not options.against_effects:
        from slopes.fitting.spelt_out import fit_spelt_out

        if result := fit_spelt_out(dataset, design, keys):
            return result
    rows, gathered = dataset.rows(design, keys), dataset.gathered(design)
    return fit_problem(pose(rows, design, options, dataset.provenance, gathered, keys)).result
