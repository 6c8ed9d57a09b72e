"""The elementary functions of one number, in a form that LLVM can vectorise.

Those of the C library take one number at a time, and would be half of a pass. These are within two
units in the last place of them.
"""

from __future__ import annotations

from math import copysign, factorial, log
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from slopes.losses import elementary

_LOG_2_HIGH, _LOG_2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
"""log 2 in two parts, of which the first can be multiplied by an exponent exactly."""
_ROUNDER = 1.5 * 2.0**52
"""Adding it leaves a number's nearest whole one in the lowest bits."""
_LEAST, _MOST = -708.0, 709.0
_OF_EXP = np.array([1 / factorial(k) for k in range(13, -1, -1)])
_OF_ATANH = 1 / np.arange(31, 0, -2)
_PER_OCTAVE = 1 / log(2)
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}


@register_jitable(inline="always")
def _polynomial(coefficients: Any, x: float) -> float:
    """From the highest power down. The odd and the even ones are apart, so neither waits."""
    odd = even = 0.0
    for k in range(len(coefficients) // 2):
        odd = odd * (x * x) + coefficients[2 * k]
        even = even * (x * x) + coefficients[2 * k + 1]
    return odd * x + even


@overload(elementary.exp, jit_options=_OPTIONS, strict=False)
def _exp(x: Any) -> Any:
    def of_number(x: float) -> float:
        """2ᵏ times Taylor's series of what is left."""
        shifted = x * _PER_OCTAVE + _ROUNDER
        k = shifted - _ROUNDER
        series = _polynomial(_OF_EXP, (x - k * _LOG_2_HIGH) - k * _LOG_2_LOW)
        bits = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52)
        value = series * bits.view(np.float64)
        return np.inf if x > _MOST else 0.0 if x < _LEAST else value

    return of_number


@overload(elementary.log1p_of_share, jit_options=_OPTIONS, strict=False)
def _log1p_of_share(x: Any) -> Any:
    def of_number(x: float) -> float:
        """2 atanh(x / (2 + x)), whose argument is at most a third."""
        ratio = x / (2 + x)
        return 2 * ratio * _polynomial(_OF_ATANH, ratio * ratio)

    return of_number


@overload(elementary.sign, jit_options=_OPTIONS, strict=False)
def _sign(x: Any) -> Any:
    return lambda x: copysign(1.0, x)
