"""Every kind of result, for what can show any of them."""

from __future__ import annotations

from typing import TypeAlias

from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult, DescentsResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

Result: TypeAlias = FitResult | GroupResults | ComparisonResult | DescentResult | DescentsResult
