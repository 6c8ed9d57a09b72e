"""Frames and arrays of other libraries, given to `fit_arrays` and the estimators."""

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import slopes
from slopes.estimators import LassoCV, LinearRegression


class Frame(pd.DataFrame):
    pass


class Series(pd.Series):
    pass


def as_dask(frame):
    return dask.dataframe.from_pandas(frame, npartitions=3)


KINDS = [Frame, pa.table, pa.record_batch, pl.LazyFrame, as_dask]


@pytest.fixture
def table(random):
    X = pd.DataFrame(random.normal(size=(30, 2)), columns=["a", "b"])
    return X, 1 + 2 * X.a - 5 * X.b


@pytest.mark.parametrize("kind", KINDS)
def test_columns_are_matched_by_name(table, kind):
    X, y = table
    model = slopes.fit_arrays(kind(X), y.to_numpy())
    assert model.coef == pytest.approx({"Intercept": 1, "a": 2, "b": -5})
    assert_allclose(model.predict(kind(X[["b", "a"]])), y)
    assert model.update(kind(X[["b", "a"]]), y.to_numpy()).coef == pytest.approx(model.coef)


@pytest.mark.parametrize("kind", [Frame, pa.table, as_dask])
def test_an_estimator_refuses_columns_in_another_order(table, kind):
    X, y = table
    model = LinearRegression().fit(kind(X), y.to_numpy())
    assert_allclose(model.predict(kind(X)), y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(kind(X[["b", "a"]]))


def test_columns_of_one_name_cannot_be_matched(table):
    X, y = table
    with pytest.raises(slopes.InputError, match="More than one column"):
        slopes.fit_arrays(X, y).predict(X[["a", "b", "a"]])


@pytest.mark.parametrize("kinds", [(Frame, Series), (as_dask, Series)])
def test_rows_labelled_differently_are_not_paired(table, kinds):
    with pytest.raises(slopes.InputError, match="indexes"):
        slopes.fit_arrays(kinds[0](table[0]), kinds[1](table[1][::-1]))


@pytest.mark.parametrize("of_X", [as_dask, np.asarray, lambda X: as_dask(X).values])
@pytest.mark.parametrize("of_y", [as_dask, lambda y: dask.array.from_array(y.to_numpy(), 7)])
def test_dask_frames_and_series(table, of_X, of_y):
    X, y, weights = of_X(table[0]), of_y(table[1]), of_y(table[1].abs())
    assert_allclose(slopes.fit_arrays(X, y, weights).estimates, [1, 2, -5])
    assert_allclose(LinearRegression().fit(X, y, weights).coef_, [2, -5])
    assert_allclose(LassoCV(alphas=[1e-9], cv=2).fit(X, y).coef_, [2, -5], rtol=1e-6)


def test_a_dask_frame_of_text_is_refused(table):
    with pytest.raises(slopes.InputError, match="real numbers"):
        slopes.fit_arrays(as_dask(table[0].assign(c="text")), table[1].to_numpy())


def test_text_is_not_taken_for_true(table):
    with pytest.raises(slopes.InputError, match="intercept must be True or False"):
        slopes.fit_arrays(*table, intercept="False")
    with pytest.raises(slopes.InputError, match="raw must be True or False"):
        slopes.descend("a ~ b", table[0], raw="False")
