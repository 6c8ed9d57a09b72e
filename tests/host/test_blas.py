"""The caller's BLAS settings. Each test has a process of its own, as they belong to the process."""

PRELUDE = """
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import ExitStack
    import numpy as np, slopes
    from threadpoolctl import threadpool_info, threadpool_limits
    from slopes.compute.threads import own_threads

    def blas():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def on(thread, function, *arguments):
        return thread.submit(function, *arguments).result()

    import scipy.linalg
    first, second, fitter = ThreadPoolExecutor(1), ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    with ThreadPoolExecutor(1) as passing:
        on(passing, threadpool_limits, 3)
"""


def test_the_fit_that_starts_first_may_end_first(python):
    script = """
    early, late = ExitStack(), ExitStack()
    on(first, early.enter_context, own_threads())
    print(blas())
    on(second, late.enter_context, own_threads())
    on(first, early.close)
    on(second, late.close)
    print(blas())
    """
    assert python(PRELUDE + script).split() == ["{1}", "{3}"]


def test_any_thread_can_set_a_limit_after_fits_at_once(python):
    script = """
    X = np.random.default_rng(0).normal(size=(100_000, 8))
    fit = lambda: slopes.fit_arrays(X, 2 * X[:, 0]).coef["x1"]
    fits = [thread.submit(fit) for thread in (first, second) * 4]
    print({round(each.result(), 9) for each in fits}, blas())
    with threadpool_limits(2):
        print(blas())
    """
    assert python(PRELUDE + script).split() == ["{2.0}", "{3}", "{2}"]


def test_a_limit_that_ends_during_a_fit_is_not_brought_back(python):
    script = """
    fit = ExitStack()
    with threadpool_limits(2):
        on(fitter, fit.enter_context, own_threads())
    on(fitter, fit.close)
    print(blas())
    """
    assert python(PRELUDE + script).split() == ["{3}"]
